"""Whether an open answer carries a signal, and where. Letter case and Chinese script make no difference."""

import functools
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from ..compiler.expressions import evaluator
from ..compiler.scripts import fold
from ..compiler.signals import compile_pattern
from ..dsl.tree import Node


class Match(NamedTuple):
    start: int
    end: int


class Passage:
    def __init__(self, text: str) -> None:
        self.text = text

    @functools.cached_property
    def folded(self) -> str:
        return fold(self.text)


def detector(signal: Node) -> Callable[[Passage], bool]:
    return evaluator(signal, _leaf)


def matches(signal: Node, text: str) -> list[Match]:
    """The stretches of a text that made it carry the signal."""
    return sorted(set(_matches(signal, Passage(text))))


def _matches(node: Node, passage: Passage) -> Iterator[Match]:
    if node.kind == "not" or not detector(node)(passage):
        return
    if node.kind in ("contains", "matches"):
        yield from (
            Match(*found.span()) for pattern in _patterns(node) for found in pattern.finditer(passage.folded)
        )
    else:
        inner = Passage(passage.text[: int(node.value)]) if node.kind == "window" else passage
        for child in node.children:
            yield from _matches(child, inner)


def _leaf(node: Node) -> Callable[[Passage], bool]:
    if node.kind == "window":
        inner, size = detector(node[0]), int(node.value)
        return lambda passage: inner(Passage(passage.text[:size]))
    patterns = _patterns(node)
    return lambda passage: any(pattern.search(passage.folded) for pattern in patterns)


@functools.lru_cache(maxsize=1024)
def _patterns(node: Node) -> list[Any]:
    if node.kind == "contains":
        return [re.compile(re.escape(fold(term.value))) for term in node.children]
    # Only a pattern's own characters are folded: \W is not \w.
    folded = ("".join(c if c.isascii() else fold(c) for c in pattern.value) for pattern in node.children)
    return [compile_pattern(pattern) for pattern in folded]
