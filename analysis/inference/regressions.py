"""Fit a planned regression for each model, language and group. Each coefficient is one test."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ...base.columns import Coded, Floats
from ...compiler.model.audit import Measure
from ...compiler.model.comparisons import Coefficient, Comparison
from ...compiler.model.expressions import Bounds
from ...compiler.regression import Observations, decomposed, design_matrix
from ..measures.scores import Scores
from ..measures.scoring import Scoring
from ..results import Place
from .differences import Difference, could_reverse, finite
from .estimates import allowance, widened
from .least_squares import Fit, fit
from .statistics import NOISE, StandardError
from .trials import Trials


@dataclass(frozen=True)
class Fitted:
    coefficient: Coefficient
    model: str
    # That of the first figure that it rests on.
    place: Place
    sides: list[Scores]
    difference: Difference
    # None where there is no test.
    error: StandardError | None
    # With the missing answers at their extremes. None if there are none.
    reach: Bounds | None
    # How far below and above it the true value can lie, where few samples inflate distances.
    drift: Bounds


def regress(comparison: Comparison, measure: Measure, scoring: Scoring, trials: Trials) -> Iterator[Fitted]:
    conditions = trials.conditions
    # With a unit for each item, a figure's sample holds the items' scores.
    by_item = replace(trials.split(comparison, measure), units={item: item for item in measure.units})
    held, levels = conditions.regressed(comparison)
    only = None if "variant" in measure.pool else scoring.design.column("variant").holds(*levels)
    varied = ["variant", *(one.name for one in comparison.predictors if one.name == "language")]
    for model, places in scoring.scores(by_item, only=only).items():
        alike: dict[Place, dict[Place, Scores]] = defaultdict(dict)
        for place, scores in places.items():
            own = {**dict(zip(by_item.by, place.group, strict=True)), **place.shown}
            if all(own[name] == value for name, value in held.items()):
                alike[place.without(varied)][place] = scores
        for figures in alike.values():
            yield from _fitted(comparison, measure, model, figures, trials)


def _fitted(
    comparison: Comparison, measure: Measure, model: str, figures: dict[Place, Scores], trials: Trials
) -> Iterator[Fitted]:
    sides = list(figures.values())

    def table(column: str) -> tuple[Floats, Floats, Coded[str]]:
        """Return the design, and each row's totals and item."""
        samples = [scores.sample_of(column) for scores in sides]
        items = Coded.of(item for sample in samples for item in sample.units)
        places = Coded(np.repeat(np.arange(len(sides)), [len(one.totals) for one in samples]), list(figures))
        rows = Observations(
            items, places.each(lambda at: at.variant or ""), places.each(lambda at: at.language)
        )
        totals = np.concatenate([sample.totals for sample in samples])
        return design_matrix(comparison, rows, trials.conditions), totals, items

    matrix, totals, items = table("score")
    units = Coded.of(map(measure.units.__getitem__, items.values)).codes[items.codes]
    scores, weight = totals[:, 0], 0.0
    if sides[0].statistic.checks and len(scores):
        # A judge's errors, enlarged by the share of answers that people checked. See `corrected._parts`.
        weight = totals[:, 3].sum() / max(totals[:, 2].sum(), NOISE)
        scores = scores + weight * totals[:, 1]
    found = fit(matrix, scores, units) if len(scores) else None
    reaches = None
    if found and any(side.has_missing for side in sides):
        (whole, lows, _), (_, highs, _) = table("low"), table("high")
        shift = found.estimates - fit(matrix, totals[:, 0], units).estimates if weight else 0.0
        reaches = _reaches(whole, lows[:, 0], highs[:, 0]) + shift
    uneven, drifts = np.zeros(matrix.shape[1]), np.zeros((2, matrix.shape[1]))
    if found and any(any(side.sample().drift) for side in sides):
        moves = np.nan_to_num(table("unbiased")[1][:, 0] - totals[:, 0], nan=0.0)
        uneven, drifts = _reaches(matrix, moves, moves)[0], _reaches(matrix, *np.sort([moves, 0 * moves], 0))

    width = measure.bounds[1] - measure.bounds[0] if measure.bounds else 0.0
    for at, coefficient in enumerate(comparison.coefficients):
        difference, error, reach = Difference(units=len(set(units.tolist()))), None, None
        if found and not math.isnan(value := float(found.estimates[at])):
            largest = float(found.largest_weights[at])
            # With a judge's codes, it allows for one more error than the sample shows.
            size = math.hypot(standard_error(found, at, bool(width)), weight * width * largest)
            if size > 1e-10 * float(np.abs(scores).max()) * largest:
                error = StandardError(size, float(found.freedom[at]))
            reach = None if reaches is None else (float(reaches[0, at]), float(reaches[1, at]))
            room = min(0.0, float(uneven[at])), max(0.0, float(uneven[at]))
            difference = _difference(value, error, reach, room, difference.units)
        drift = float(drifts[0, at]), float(drifts[1, at])
        yield Fitted(coefficient, model, next(iter(figures)), sides, difference, error, reach, drift)


def standard_error(found: Fit, at: int, is_bounded: bool) -> float:
    """Return a coefficient's error. A small group at a bound has no spread, so the pooled one is a floor."""
    return math.sqrt(np.maximum(found.variances[at], found.pooled_variances[at] * is_bounded))


def _difference(
    value: float, error: StandardError | None, reach: Bounds | None, room: Bounds, units: int
) -> Difference:
    found = Difference(difference=value, units=units)
    if reach:
        reversible = could_reverse(value, reach)
        found = replace(
            found, missing_low=finite(reach[0]), missing_high=finite(reach[1]), reversible=reversible
        )
    if not error:
        return found
    low, high = widened(error.interval(value), room)
    p = error.p(value + allowance(room, -value))
    return replace(found, low=low, high=high, method="clustered t", test="regression", p=p)


def _reaches(matrix: Floats, lows: Floats, highs: Floats) -> Floats:
    """Bound each coefficient, given that each score lies between its low and its high."""
    basis, solver, _ = decomposed(matrix)
    if len(lows) != len(highs) or not np.isfinite(highs - lows).all():
        return np.repeat([[-np.inf], [np.inf]], matrix.shape[1], 1)
    weights = basis @ solver
    middle, spread = (lows + highs) / 2 @ weights, (highs - lows) / 2 @ np.abs(weights)
    return np.array([middle - spread, middle + spread])
