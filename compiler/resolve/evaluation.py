"""Evaluate a syntax tree while compiling: a loop's condition, a selector or a number."""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any, TypeVar

from ...dsl.tree import Node
from ..model.expressions import Operators

Context = TypeVar("Context")


def evaluator(
    expression: Node, leaf: Callable[[Node], Callable[[Context], Any]], operators: Operators
) -> Callable[[Context], Any]:
    """Compile it to a function of a context, such as a table's row. `leaf` handles all but operators."""
    if expression.kind == "group" and len(expression.children) == 1:
        return evaluator(expression[0], leaf, operators)
    if expression.kind not in operators:
        return leaf(expression)
    apply = operators[expression.kind]
    parts = [evaluator(child, leaf, operators) for child in expression.children]
    return lambda context: apply(*[part(context) for part in parts])


def constant(value: object) -> Callable[[Any], Any]:
    return lambda _: value


def number(node: Node) -> float:
    return float(node.value[:-1]) / 100 if node.value.endswith("%") else float(node.value)


def set_operators(everything: frozenset[str]) -> Operators:
    def union(*sets: frozenset[str]) -> frozenset[str]:
        return frozenset[str]().union(*sets)

    return {
        "and": lambda *sets: reduce(operator.and_, sets),
        "or": union,
        "group": union,
        "not": everything.difference,
    }
