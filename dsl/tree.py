"""The syntax tree. A node's kind is the name of its rule in `grammar.lark`."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple


class Span(NamedTuple):
    """Characters `start` to `end` of the source called `file`."""

    file: str
    start: int
    end: int

    def contains(self, other: "Span") -> bool:
        return self.file == other.file and self.start <= other.start and other.end <= self.end


NOWHERE = Span("", 0, 0)

# Field metadata for where a thing was written, which is no part of what a run file stores.
UNSTORED = {"exclude": True}


@dataclass(frozen=True, slots=True)
class Located:
    span: Span = field(default=NOWHERE, compare=False, kw_only=True, metadata=UNSTORED)


# Never changed, but not frozen: that would make each one three times as slow to build.
@dataclass(slots=True, unsafe_hash=True)
class Node:
    """Keywords and punctuation are gone. Only `name`, `string` and `number` nodes have a value."""

    kind: str
    children: tuple["Node", ...] = ()
    value: str = ""
    span: Span = field(default=NOWHERE, compare=False, metadata=UNSTORED)

    def __getitem__(self, position: int) -> "Node":
        return self.children[position]

    def all(self, *kinds: str) -> list["Node"]:
        return [child for child in self.children if child.kind in kinds]

    def find(self, *kinds: str) -> "Node | None":
        for child in self.children:
            if child.kind in kinds:
                return child
        return None

    def walk(self) -> Iterator["Node"]:
        waiting: list[Node] = [self]
        while waiting:
            yield (node := waiting.pop())
            waiting += reversed(node.children)
