"""From a pilot run: how many items each planned comparison needs to detect a given effect."""

import functools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri, ndtri

from ...base.columns import Floats
from ...base.words import pick
from ...compiler.least_p import PermutationTest, SignFlipTest
from ...compiler.model.audit import Family, Measure
from ...compiler.model.comparisons import BUILT_IN_AXES, Comparison
from ...compiler.model.expressions import UNBOUNDED
from ...runtime.run import Run
from ..measures.corrected import with_corrections
from ..measures.scoring import Scoring
from .between import Between
from .comparisons import Comparer, chosen_test
from .estimates import Contrast
from .regressions import Fitted
from .statistics import StandardError, has_spread
from .trials import Trial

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
    scoring, audit = Scoring(with_corrections(run)), run.plan.audit
    comparer = Comparer(scoring, run.reference, None)
    for family in [pick("family", name, audit.families) for name in families] or audit.families.values():
        made = sum(len(comparer.planned(comparison, family)) for comparison in family.comparisons)
        tests = 1 if family.correction == "none" else made + comparer.unasked(family, made)
        for comparison in family.comparisons:
            measure = audit.measures[comparison.measure]
            pilots = (
                comparer.fitted(comparison, measure)
                if comparison.terms
                else comparer.trials.of(comparison, measure)
            )
            for row, pilot in zip(comparer.planned(comparison, family), pilots, strict=True):
                deviation, needed, reason = _needed(pilot, comparison, _Goal(effect, power, family, tests))
                # Units that the pilot lost to missing answers will be lost again.
                items = _items_asked(pilot, measure) / max(row.units, 1)
                yield SampleSize(
                    family=family.name,
                    tests=tests,
                    measure=comparison.measure,
                    a=row.a,
                    b=row.b,
                    model=pilot.model,
                    place=", ".join(
                        filter(None, [" ".join(row.place.labels), row.interaction, *row.conditions])
                    ),
                    pilot_units=row.units,
                    deviation=deviation,
                    units_needed=needed,
                    items_needed=needed and math.ceil(round(needed * items, 9)),
                    reason=reason,
                )
        for lacking in comparer.not_run(family):
            yield SampleSize(
                family.name, tests, lacking["measure"], place=lacking["comparison"], reason=lacking["reason"]
            )


class _Goal(NamedTuple):
    effect: float
    power: float
    family: Family
    tests: int

    @property
    def level(self) -> float:
        return self.family.alpha / self.tests


def _items_asked(pilot: Trial | Fitted, measure: Measure) -> float:
    """Count a test's items. Sides that differ in no attribute are compared on those that they share."""
    asked = [np.unique(np.concatenate([term.blocks.item for term in side.terms])) for side in pilot.sides]
    if isinstance(pilot, Fitted) or any(axis.across not in BUILT_IN_AXES for axis in pilot.comparison.axes):
        return len(functools.reduce(np.union1d, asked))
    units = [np.concatenate([term.blocks.unit for term in side.terms]) for side in pilot.sides]
    shared = functools.reduce(np.intersect1d, units, np.unique(units[0]))
    return len(measure.units) / len(set(measure.units.values())) * len(shared)


def _needed(
    pilot: Trial | Fitted, comparison: Comparison, goal: _Goal
) -> tuple[float | None, int | None, str | None]:
    """Return the deviation between the pilot's units, the units needed, and the reason if that is unknown."""
    if isinstance(pilot, Fitted):
        return _scaled(pilot.error, pilot.difference.units, comparison.margin, goal)
    tested = pilot.tested(chosen_test(goal.family, comparison))
    low, high = tested.bounds or UNBOUNDED
    worst = max(high - tested.null, tested.null - low)
    # Where the test of equivalence has a worst unit, that is how far off it lies.
    padding = worst if tested.bounds and tested.method != "t" else 0.0
    if isinstance(tested, Between):
        units, smaller = tested.estimate().units, min(len(tested.sample.totals), len(tested.minus.totals))
        padding *= units / max(smaller, 1)
        fewest = PermutationTest().fewest_units(goal.level) * units / max(smaller, 1)
        return _scaled(tested.error, units, comparison.margin, goal, padding, fewest)
    if (scores := tested.scores) is None or len(scores) < 2:
        return None, None, "too few units were answered"
    deviation = float(scores.std(ddof=1))
    if comparison.margin is not None:
        error = StandardError(deviation / math.sqrt(len(scores)), len(scores) - 1)
        return _scaled(
            error if padding or has_spread(scores) else None, len(scores), comparison.margin, goal, padding
        )
    if goal.effect > worst:
        return deviation, None, "the effect is beyond its scale"
    # The pieces of a figure share its error.
    goal = goal._replace(tests=goal.tests * (tested.pieces.count if tested.pieces else 1))
    needed = _units_needed(tested, scores, *goal)
    return deviation, needed, None if needed else "no unit differs"


def _scaled(
    error: StandardError | None,
    units: int,
    margin: float | None,
    goal: _Goal,
    padding: float = 0.0,
    fewest: float = 0.0,
) -> tuple[float | None, int | None, str | None]:
    """Scale the pilot's standard error to a larger study of the same design.

    A test of equivalence is planned for a true difference of 0, so its margin takes the place of the effect.
    """
    if error is None:
        return None, None, "too few units differ or were answered"
    variance = _at_most(error.size**2 * units, error.freedom)
    if margin is None:
        needed = float(ndtri(1 - goal.level / 2) + ndtri(goal.power)) ** 2 * variance / goal.effect**2 + 2
    else:
        z, needed = float(ndtri(1 - goal.level)), float(FEWEST_UNITS)
        for_power = float(ndtri((1 + goal.power) / 2))
        # The worst unit's weight is exponential, so its tail is a logarithm.
        worst = -padding * math.log(goal.level)
        while (z + for_power) * math.sqrt(variance / needed) + worst / needed > margin:
            needed *= 1.01
    return error.size * math.sqrt(units), math.ceil(max(FEWEST_UNITS, needed, fewest)), None


def _at_most(variance: float, freedom: float) -> float:
    """Take a variance's upper 80% bound, since a small pilot often shows too little spread (Browne 1995)."""
    return variance * freedom / float(chdtri(freedom, 0.8))


def _units_needed(
    pilot: Contrast, scores: Floats, effect: float, power: float, family: Family, tests: int
) -> int | None:
    variance = _at_most(float(scores.var(ddof=1)), len(scores) - 1) if has_spread(scores) else 0.0
    if np.isin(scores, (-1, 0, 1)).all():
        # Scores of all or nothing cannot shift without spreading.
        variance = max(variance, effect * (1 - effect))
    if not variance:
        return None
    z = float(ndtri(1 - family.alpha / 2 / tests) + ndtri(power))
    needed = z**2 * variance / effect**2 + 2
    if pilot.flips_signs:
        return math.ceil(max(FEWEST_UNITS, needed, SignFlipTest().fewest_units(family.alpha / tests) + 1))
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
