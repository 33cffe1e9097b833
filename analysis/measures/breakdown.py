"""What lies between a figure and the raw answers: each unit's score, and each variant's effect."""

import functools
import math
from collections.abc import Iterator
from typing import NamedTuple

from ...compiler.model.audit import BASE, Measure, Term
from ...dsl.tree import Node
from ...runtime.answers import Run
from ..analyse import check_measures
from ..inference.estimates import Estimate, IntervalMethod, estimate_difference
from .scores import POOLED, Place, Scores
from .scoring import Scoring

# Marks the measures that no spec declares, since a spec may give its own the same names.
CHECK = "check:"


class Effect(NamedTuple):
    """A variant minus the base, on the units that both have."""

    model: str
    place: Place
    difference: Estimate


class Breakdown:
    def __init__(self, run: Run) -> None:
        self.scoring = Scoring(run)
        audit = run.plan.audit
        signed = [item.id for item in audit.items.values() if item.sides and item.sides[0].sign]
        agreement = Measure(
            "agreement",
            "mean",
            Node("term", value="0"),
            (Term("mean", Node("variable", value="agreement"), dict.fromkeys(signed, 1)),),
            {item: item for item in signed},
            (0.0, 1.0),
        )
        self.measures = audit.measures | {
            CHECK + check.name: check for check in (*check_measures(audit), agreement)
        }
        self.scores = functools.cache(self._scores)

    def units(self, name: str, model: str, place: Place) -> dict[str, float]:
        if not (scores := self.scores(name)[model].get(place)):
            return {}
        sample = scores.sample()
        own = zip(sample.units, map(float, sample.own), strict=True)
        return {unit: score for unit, score in own if math.isfinite(score)}

    def effects(self, name: str, method: IntervalMethod) -> Iterator[Effect]:
        for model, places in self.scores(name).items():
            for place, scores in places.items():
                base = places.get(place._replace(variant=BASE))
                if base and place.variant not in (BASE, POOLED):
                    ours, theirs = scores.sample(base), base.sample(scores)
                    yield Effect(model, place, estimate_difference(ours, theirs, method))

    def _scores(self, name: str) -> dict[str, dict[Place, Scores]]:
        return self.scoring.scores(self.measures[name])
