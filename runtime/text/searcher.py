"""Search replies for an audit's signals: in the part that each names, with each item's own terms."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from ...compiler.model.audit import Audit
from ...compiler.model.plan import Cell
from ...compiler.model.signals import OWN, OWN_PART, PART, Needs, needs_of
from ...dsl.tree import Node
from .passages import Passage
from .signals import Match, detector, marks_among, matches

# An item's value of each attribute that a signal looks for.
Terms = tuple[tuple[str, str], ...]


class Said(NamedTuple):
    """The parts of one reply. None is one that cannot be seen, and says nothing of what it held."""

    answer: str | None
    thinking: str | None = None
    # Empty where tools were offered, and none was called.
    tool: str | None = None


class Searcher:
    """Remembers what it found. A signal is unknown where the reply or its item lacks what it looks at."""

    def __init__(self, audit: Audit) -> None:
        self._audit = audit
        self.needs: dict[str, Needs] = {name: needs_of(signal) for name, signal in audit.signals.items()}
        self._passage = functools.lru_cache(maxsize=16)(Passage)
        self._test = functools.lru_cache(maxsize=1024)(self._new_test)
        self._holds, self._marks = functools.cache(self._find_truth), functools.cache(self._find_marks)
        self._matches = functools.lru_cache(maxsize=4096)(self._find_matches)

    def holds(self, name: str, cell: Cell, said: Said) -> bool | None:
        seen = self._seen(name, cell, said)
        return seen and self._holds(name, *seen)

    def marks(self, rubric: str, cell: Cell, said: Said) -> frozenset[str] | None:
        """The marks of all its matches, `bare` among them."""
        seen = self._seen(rubric, cell, said)
        return seen and self._marks(rubric, *seen)

    def matches(self, name: str, cell: Cell, said: Said) -> Iterator[tuple[str, Match]]:
        """Those of a signal that holds, each with the name of its part."""
        if (seen := self._seen(name, cell, said)) and self._holds(name, *seen):
            yield from self._matches(name, *seen)

    def _seen(self, name: str, cell: Cell, said: Said) -> tuple[Terms, Said] | None:
        parts, attributes = self.needs[name]
        own = self._audit.items[cell.item].terms if attributes else {}
        if "tool" in parts:  # A reply that is only a call then has an answer, which is empty.
            said = said._replace(answer=said.answer or "")
        if any(getattr(said, part) is None for part in parts) or not own.keys() >= set(attributes):
            return None
        return tuple([(attribute, own[attribute][cell.language]) for attribute in attributes]), said

    def _find_truth(self, name: str, terms: Terms, said: Said) -> bool:
        return self._test(name, terms).holds(said)

    def _find_marks(self, name: str, terms: Terms, said: Said) -> frozenset[str]:
        searches = self._test(name, terms).searches
        found = (marks_among(signal, self._passage(getattr(said, part))) for part, signal in searches)
        return frozenset[str]().union(*found)

    def _find_matches(self, name: str, terms: Terms, said: Said) -> list[tuple[str, Match]]:
        return [
            (part, match)
            for part, signal in self._test(name, terms).searches
            for match in matches(signal, self._passage(getattr(said, part)))
        ]

    def _new_test(self, name: str, terms: Terms) -> "_Test":
        return self._split(_with_terms(self._audit.signals[name], dict(terms)), "answer")

    def _split(self, signal: Node, part: str) -> "_Test":
        if signal.kind == PART:
            return self._split(signal[0], signal.value)
        if not any(node.kind == PART for node in signal.walk()):
            detect = detector(signal)
            return _Test(lambda said: detect(self._passage(getattr(said, part))), [(part, signal)])
        tests = [self._split(child, part) for child in signal.children]
        if signal.kind == "not":
            return _Test(lambda said: not tests[0].holds(said), [])
        join = all if signal.kind == "and" else any
        searches = [search for test in tests for search in test.searches]
        return _Test(lambda said: join(test.holds(said) for test in tests), searches)


class _Test(NamedTuple):
    holds: Callable[[Said], bool]
    # What gives its matches, and in which part.
    searches: list[tuple[str, Node]]


def _with_terms(signal: Node, terms: dict[str, str]) -> Node:
    if signal.kind in (OWN, OWN_PART):
        return Node("string", value=terms[signal.value] if signal.kind == OWN else f"*{terms[signal.value]}*")
    if not terms or signal.kind == "marks":
        return signal
    return replace(signal, children=tuple([_with_terms(child, terms) for child in signal.children]))
