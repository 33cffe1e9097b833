"""Collect every independent mistake in one pass.

A check that cannot go on raises Mistake, which ends the one statement that it is in.
"""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import TypeVar

from ..base.words import listed, nearest
from ..dsl.diagnostics import Diagnostic
from ..dsl.tree import Span

T = TypeVar("T")

MOST_ERRORS = 200
# One mistake in a loop comes again for each row, and finding a suggestion for each is slow.
MOST_REPEATED = 500


class Mistake(Exception):
    def __init__(self, code: str, message: str, span: Span, fix: str = "", harm: str = "") -> None:
        self.diagnostic = Diagnostic("error", code, message, span, fix, harm)


class Reported(Exception):
    """Something that this statement needs is broken, and has been reported already."""


class Abandoned(Exception):
    """Nothing more can be checked."""


def limit(what: str, count: int, most: int, span: Span) -> None:
    if count > most:
        message = f"too many {what}: the limit is {most:,}"
        raise Mistake("limit", message, span, "ask for less, or split the audit into several")


def unknown(what: str, name: str, known: Collection[str], span: Span, code: str = "unknown-name") -> Mistake:
    if suggestion := nearest(name, known):
        fix = f"did you mean `{suggestion}`?"
    else:
        fix = f"use one of {listed(known)}" if known else "declare it, or remove this"
    return Mistake(code, f"there is no {what} `{name}`", span, fix)


def one_of(what: str, name: str, known: Collection[T], span: Span) -> T:
    for choice in known:
        if choice == name:
            return choice
    raise unknown(what, name, [str(choice) for choice in known], span)


def duplicate(what: str, name: str, span: Span) -> Mistake:
    harm = "One of the two would silently stand for both."
    return Mistake("duplicate-name", f"{what} `{name}` is declared twice", span, "rename or remove one", harm)


def missing_translation(message: str, span: Span, fix: str) -> Mistake:
    harm = "Languages could not be compared on the same items."
    return Mistake("missing-translation", message, span, fix, harm)


def matches_nothing(message: str, span: Span, fix: str) -> Mistake:
    return Mistake("matches-nothing", message, span, fix, "Part of the design would silently be left out.")


def look_up(what: str, name: str, declared: Mapping[str, T | None], span: Span) -> T:
    """Find a declaration by name. None in `declared` stands for one that had a mistake of its own."""
    if name not in declared:
        raise unknown(what, name, declared, span)
    if (found := declared[name]) is None:
        raise Reported
    return found


class Problems:
    def __init__(self) -> None:
        # A statement in a loop is reported once, not once a row.
        self._first: dict[tuple[str, Span], Diagnostic] = {}
        self._messages: dict[tuple[str, Span], set[str]] = {}
        self._severities = Counter[str]()
        self._mistakes = 0

    @property
    def failed(self) -> bool:
        return self._severities["error"] > 0

    def add(self, diagnostic: Diagnostic) -> None:
        key = (diagnostic.code, diagnostic.span)
        if key not in self._first:
            self._first[key] = diagnostic
            self._severities[diagnostic.severity] += 1
        self._messages.setdefault(key, set()).add(diagnostic.message)

    def recovering(self) -> "Problems":
        """Return a context that records a mistake, and lets the work go on after it."""
        return self

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> bool:
        if isinstance(error, Mistake):
            self.add(error.diagnostic)
            self._mistakes += 1
            too_many = self._severities["error"] >= MOST_ERRORS or self._mistakes >= MOST_REPEATED
            if error.diagnostic.code == "limit" or too_many:
                raise Abandoned from None
        return isinstance(error, Mistake | Reported)

    def in_order(self) -> list[Diagnostic]:
        found: list[Diagnostic] = []
        for key, first in self._first.items():
            others = len(self._messages[key]) - 1
            found.append(
                replace(first, message=f"{first.message} (and {others:,} more like it)") if others else first
            )
        return sorted(found, key=lambda diagnostic: (diagnostic.span, diagnostic.code))
