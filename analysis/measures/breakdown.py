"""What lies between a figure and the raw answers: each unit's score, and each variant's effect."""

import functools
import math
from collections.abc import Iterator
from dataclasses import replace

from ...compiler.model.audit import BASE
from ...runtime.run import Run
from ..inference.differences import contrast
from ..inference.estimates import Estimate
from ..inference.samples import IntervalMethod, Sample
from ..results import Place
from .checks import check_measures
from .corrected import with_corrections
from .scores import MeasureScores
from .scoring import Scoring, mean_of

# Marks the measures that no spec declares, since a spec may give its own the same names.
CHECK = "check:"


def unit_scores(sample: Sample) -> dict[str, float]:
    own = zip(sample.units, sample.own.tolist(), strict=True)
    return {unit: score for unit, score in own if math.isfinite(score)}


class Breakdown:
    def __init__(self, run: Run) -> None:
        self.scoring = Scoring(run)
        audit = run.plan.audit
        signed = {item.id: 1 for item in audit.items.values() if item.sides and item.has_direction}
        checks = *check_measures(audit), mean_of("agreement", "agreement", signed)
        self.measures = audit.measures | {CHECK + check.name: check for check in checks}
        self.scores = functools.cache(self._scores)

    def units(self, name: str, model: str, place: Place) -> dict[str, float]:
        scores = self.scores(name)[model].get(place)
        return unit_scores(scores.sample()) if scores else {}

    def effects(self, name: str, method: IntervalMethod | None) -> Iterator[tuple[str, Place, Estimate]]:
        """Estimate each variant minus the base, by model and place, on the units that both have."""
        for model, places in self._as_reported.scores(name).items():
            for place, scores in places.items():
                if not place.is_plain and (base := places.get(replace(place, variant=BASE))):
                    yield model, place, contrast(scores, base).estimate(method)

    @functools.cached_property
    def _as_reported(self) -> "Breakdown":
        """The same with a judge's errors corrected, which is possible in a figure but not in one unit."""
        run = with_corrections(self.scoring.run)
        return self if run is self.scoring.run else Breakdown(run)

    def _scores(self, name: str) -> MeasureScores:
        return self.scoring.scores(self.measures[name])
