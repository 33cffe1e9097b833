"""The words of a checked signal's tree, and what can be read from such a tree."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...dsl.tree import Node
from ..patterns import core

BARE, QUOTED, UNQUOTED = "bare", "quoted", "unquoted"
SCRIPT = "answer-script"
# Kinds of node: a search in another part of the reply, and a term that each item has for itself.
PART, OWN, OWN_PART = "part", "own", "own-part"
PARTS = ("thinking", "tool")


class Needs(NamedTuple):
    """What a signal looks at: parts of the reply, `answer` among them, and attributes of the item."""

    parts: frozenset[str]
    attributes: tuple[str, ...]


PLAIN = Needs(frozenset(["answer"]), ())


def needs_of(signal: Node) -> Needs:
    def parts(node: Node) -> set[str]:
        if node.kind in ("and", "or", "not"):
            return set[str]().union(*map(parts, node.children))
        return {node.value if node.kind == PART else "answer"}

    attributes = {node.value for node in own_parts(signal) if node.kind in (OWN, OWN_PART)}
    return Needs(frozenset(parts(signal)), tuple(sorted(attributes)))


def any_phrase(phrases: Sequence[str]) -> Node:
    """Make the signal for a language's `refusal` phrases, which may stand anywhere, even inside a word."""
    return Node("contains", tuple(Node("string", value=f"*{phrase}*") for phrase in phrases if core(phrase)))


def own_parts(signal: Node) -> Iterator[Node]:
    """Walk through a signal, without the rules of its marks."""
    yield signal
    for child in signal.children:
        if child.kind != "marks":
            yield from own_parts(child)


def possible_marks(signal: Node) -> list[str]:
    """List the marks that a match of this signal can have."""
    declared = (node.value for node in signal.walk() if node.kind == "mark")
    return list(dict.fromkeys([BARE, *declared, QUOTED]))
