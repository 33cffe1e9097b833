"""The lowest layer of averaging: what the repeats of one cell add to a mean, count or sum."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ...compiler.model.audit import Term
from ...compiler.resolve.values import OUTCOMES
from ...runtime.answers import Answer
from .values import Call, Valuer

# With less of its probability on valid answers, a model would mostly have said something else.
LEAST_MASS = 0.5


class Totals(NamedTuple):
    """Of one cell's calls."""

    total: float
    # How many were summed.
    weight: float
    # False if none had a value, or was known to be filtered out.
    scored: bool
    # How many were unanswered or had no value. A sample counts for its share of a call.
    lost: float


class TermScorer:
    """Scores the calls of one cell. Terms that differ only in their items share one."""

    def __init__(self, term: Term, valuer: Valuer) -> None:
        self.value = valuer.function(term.value)
        self.where = valuer.function(term.where) if term.where else lambda _: True
        self.stand_ins = term.stand_ins
        self.outcomes = {"answered", *term.stand_ins, *(["truncated"] if term.keep_truncated else [])}
        named = {node.value for part in (term.value, term.where) if part for node in part.walk()}
        if "outcome" in named:
            # The model did not choose to fail or be skipped, so those count only where they are asked about.
            self.outcomes |= {
                outcome for outcome in OUTCOMES if outcome not in ("failed", "skipped") or outcome in named
            }
        self.asks_mass = "mass" in named
        self.known: dict[tuple[str, int, int, str], Totals] = {}

    def totals(self, call: Call, answers: Sequence[Answer]) -> Totals:
        cell, item, direction, _, _, incoherence, contrary = call
        values: list[float] = []
        weights: list[float] = []
        scored, lost = False, 0.0
        for whole in answers:
            for answer, share in self._parts(whole) if whole.mixture else ((whole, 1.0),):
                if answer.outcome not in self.outcomes:
                    lost += share
                    continue
                stand_in = self.stand_ins.get(answer.outcome)
                for pick, weight in answer.chosen.items() if answer.chosen else ((None, 1.0),):
                    # Call(...) takes twice as long, and this runs for every answer under every term.
                    call = tuple.__new__(Call, (cell, item, direction, answer, pick, incoherence, contrary))
                    passes = self.where(call)
                    value = (self.value(call) if stand_in is None else stand_in) if passes else None
                    if value is not None:
                        values.append(value * weight * share)
                        weights.append(weight * share)
                    if value is None and passes is not False:
                        lost += weight * share
                    else:
                        scored = True
                        if answer.mass is not None and (answer.mass < LEAST_MASS or answer.mixture):
                            lost += weight * share * self._unsaid(answer)
        return Totals(math.fsum(values), math.fsum(weights), scored, lost)

    def _parts(self, answer: Answer) -> list[tuple[Answer, float]]:
        """Samples stand apart if the term scores one that has no answer. Else the answered stand for all."""
        mixture = answer.mixture or {}
        if self.outcomes.isdisjoint(mixture.keys() - {"answered"}):
            return [(answer, 1.0)]
        return [
            (answer._replace(mixture=None) if outcome == "answered" else Answer(outcome, answer.read), share)
            for outcome, share in mixture.items()
        ]

    def _unsaid(self, answer: Answer) -> float:
        """How much of a scored call was no answer."""
        if self.asks_mass or answer.mass is None:
            return 0.0
        if answer.read == "sampled":
            return 1 - answer.mass if answer.mixture else 0.0
        return float(answer.mass < LEAST_MASS)
