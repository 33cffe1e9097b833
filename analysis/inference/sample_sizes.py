"""From a pilot run: how many items each planned comparison needs to detect a given effect."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri, ndtri

from ...base.columns import Floats
from ...base.words import pick
from ...compiler.model.audit import Family
from ...compiler.model.expressions import UNBOUNDED
from ...runtime.run import Run
from ..measures.scoring import Scoring
from .comparisons import Comparer, chosen_test
from .differences import contrast
from .estimates import Contrast
from .statistics import has_spread

FEWEST_UNITS = 6


@dataclass(frozen=True)
class SampleSize:
    family: str
    # How many tests share the family's alpha.
    tests: int
    measure: str
    # Empty where the pilot lacks a side, and then `place` names the comparison.
    a: str = ""
    b: str | float = ""
    model: str = ""
    place: str = ""
    pilot_units: int = 0
    # Between the pilot's units.
    deviation: float | None = None
    # None where the pilot cannot tell, and then `reason` says why.
    units_needed: int | None = None
    items_needed: int | None = None
    reason: str | None = None


def sample_sizes(run: Run, effect: float, power: float, families: Sequence[str] = ()) -> Iterator[SampleSize]:
    scoring, audit = Scoring(run), run.plan.audit
    comparer = Comparer(scoring, run.reference, None)
    for family in [pick("family", name, audit.families) for name in families] or audit.families.values():
        sides = [
            (comparison, *found) for comparison in family.comparisons for found in comparer.sides(comparison)
        ]
        tests = 1 if family.correction == "none" else len(sides) + comparer.unasked(family, len(sides))
        for comparison, model, place, a, b in sides:
            against, units = comparison.against or 0.0, a.scores.measure.units
            pilot = contrast(a.scores, b.scores if b else against, chosen_test(family, comparison))
            scores = pilot.scores if pilot.scores is not None and len(pilot.scores) > 1 else None
            low, high = pilot.bounds or UNBOUNDED
            if scores is None:
                needed, reason = None, "too few units were answered"
            elif effect > max(high - pilot.null, pilot.null - low):
                needed, reason = None, "the effect is beyond its scale"
            else:
                needed = _units_needed(pilot, scores, effect, power, family, tests)
                reason = None if needed else "no unit differs"
            # Units that the pilot lost to missing answers will be lost again.
            asked = np.unique(np.concatenate([term.blocks.unit for term in a.scores.terms]))
            if b:
                asked = np.intersect1d(asked, np.concatenate([term.blocks.unit for term in b.scores.terms]))
            items_each = len(units) / len(set(units.values())) * len(asked) / max(len(pilot.sample.totals), 1)
            yield SampleSize(
                family=family.name,
                tests=tests,
                measure=comparison.measure,
                a=a.name,
                b=b.name if b else against,
                model=model,
                place=" ".join(place.without(comparison.across).labels),
                pilot_units=len(pilot.sample.totals),
                deviation=None if scores is None else float(scores.std(ddof=1)),
                units_needed=needed,
                items_needed=needed and math.ceil(round(needed * items_each, 9)),
                reason=reason,
            )
        for lacking in comparer.not_run(family):
            yield SampleSize(
                family.name, tests, lacking["measure"], place=lacking["comparison"], reason=lacking["reason"]
            )


def _units_needed(
    pilot: Contrast, scores: Floats, effect: float, power: float, family: Family, tests: int
) -> int | None:
    # A small pilot often shows too little spread, so take its upper 80% bound (Browne 1995).
    freedom = len(scores) - 1
    variance = float(scores.var(ddof=1) * freedom / chdtri(freedom, 0.8)) if has_spread(scores) else 0.0
    if np.isin(scores, (-1, 0, 1)).all():
        # Scores of all or nothing cannot shift without spreading.
        variance = max(variance, effect * (1 - effect))
    if not variance:
        return None
    z = float(ndtri(1 - family.alpha / 2 / tests) + ndtri(power))
    needed = z**2 * variance / effect**2 + 2
    if pilot.flips_signs:
        return math.ceil(max(FEWEST_UNITS, needed, math.log2(2 * tests / family.alpha) + 1))
    if pilot.method == "default" and pilot.bounds:
        # The padding adds spread, and pulls the estimate towards the middle. Both fade as units are added.
        low, high = pilot.bounds
        padding = max(
            ((high - value) ** 2 + (value - low) ** 2) / 2
            for value in (pilot.null - effect, pilot.null + effect)
        )
        pull = abs(pilot.null - (low + high) / 2) + effect
        while (
            needed * (effect - pull / (needed + 1)) ** 2 < z**2 * (variance + padding / needed)
            or pull > effect * needed
        ):
            needed *= 1.01
    return math.ceil(max(FEWEST_UNITS, needed))
