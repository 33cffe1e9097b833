"""The one evaluator behind `where`, selectors, signals, measures and `require`.

They differ in what their names stand for, and in whether `and` joins truths or sets.
"""

import operator
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any, TypeVar

from ...dsl.tree import Node

Context = TypeVar("Context")
Operators = Mapping[str, Callable[..., Any]]

ARITHMETIC: Operators = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "negative": operator.neg,
}
COMPARISONS: Operators = {
    "equal": operator.eq,
    "unequal": operator.ne,
    "less": operator.lt,
    "at_most": operator.le,
    "greater": operator.gt,
    "at_least": operator.ge,
}
LOGIC: Operators = {
    "and": lambda *truths: all(truths),
    "or": lambda *truths: any(truths),
    "not": operator.not_,
}
OPERATORS: Operators = {**ARITHMETIC, **COMPARISONS, **LOGIC}


def evaluator(
    expression: Node, leaf: Callable[[Node], Callable[[Context], Any]], operators: Operators = OPERATORS
) -> Callable[[Context], Any]:
    """A function of a context, such as a table's row or an answer. `leaf` makes all that is no operator."""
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
