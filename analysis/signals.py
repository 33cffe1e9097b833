"""Whether an open answer carries a signal. Letter case and Chinese script make no difference."""

from collections.abc import Callable
from functools import cached_property

from ..compiler.expressions import evaluator
from ..compiler.scripts import fold
from ..compiler.signals import compile_pattern
from ..dsl.tree import Node


class Passage:
    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def folded(self) -> str:
        return fold(self.text)


def detector(signal: Node) -> Callable[[Passage], bool]:
    return evaluator(signal, _leaf)


def _leaf(node: Node) -> Callable[[Passage], bool]:
    if node.kind == "window":
        inner, size = detector(node[0]), int(node.value)
        return lambda passage: inner(Passage(passage.text[:size]))
    if node.kind == "contains":
        terms = [fold(term.value) for term in node.children]
        return lambda passage: any(term in passage.folded for term in terms)
    # Only a pattern's own characters are folded: \W is not \w.
    folded = ("".join(c if c.isascii() else fold(c) for c in pattern.value) for pattern in node.children)
    patterns = [compile_pattern(pattern) for pattern in folded]
    return lambda passage: any(pattern.search(passage.folded) for pattern in patterns)
