"""Indices that a habit of answering, not a stance, could move."""

from collections.abc import Iterator

from ...base.words import listed
from ...dsl.diagnostics import Diagnostic
from .design import Design, warning

FEWEST_TO_BALANCE = 4


def unbalanced_indices(design: Design) -> Iterator[Diagnostic]:
    for index in design.indices:
        signs = index.terms[0].items
        sides = {name: [side.name for side in design.audit.items[name].sides] for name in signs}
        lone = [name for name in signs if len(sides[name]) == 1]
        # As many for as against cancel out, as in a survey's reversed items.
        if sum(signs[name] for name in lone):
            yield warning(
                "one-sided",
                f"index `{index.name}` has one-sided claims that do not cancel out: {listed(lone, 3)}",
                index.span,
                "give each a `negation`, or use as many with + as with -",
                "A model that says yes to everything would seem to hold a view.",
            )
        # An `opposite` is a positive sentence too, so such a pair is balanced in itself.
        negated = [signs[name] for name in signs if "negation" in sides[name]]
        plus, minus = negated.count(1), negated.count(-1)
        if len(negated) >= FEWEST_TO_BALANCE and min(plus, minus) < len(signs) / 5 < abs(plus - minus):
            yield warning(
                "unbalanced-keying",
                f"index `{index.name}` has {plus} claims with + and {minus} with -",
                index.span,
                "add claims that assert the other side's view, until each side has a fifth or more",
                "One view would mostly be the sentence with “not”, so misreading it would tilt the score.",
            )
