"""Two one-sided tests that a difference lies within a margin (Schuirmann 1987).

A claim of no gap must allow for a rare unit with a large one, which the sample missed. So bounded scores get
Gaffke's bound, as gates do: the mean with random weights, over the scores and one more at the worst value.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from ...base.columns import Floats
from ...compiler.model.expressions import Bounds
from . import statistics
from .between import MANY_UNITS, Between, Split, draws_for
from .estimates import Contrast, widened
from .samples import Sample
from .statistics import SEED, TAIL


class Equivalence(NamedTuple):
    p: float
    # The 95% interval of the test's own method, where that is not the comparison's usual one.
    ends: Bounds | None = None


def equivalence(tested: Contrast | Between, margin: float) -> Equivalence | None:
    """Test that the difference lies within the margin. Returns None where that cannot be run."""
    if tested.value is None:
        return None
    difference, bounds = tested.value - tested.null, None if tested.method == "t" else tested.bounds
    drift = down, up = tested.sample.drift_from(tested.minus)
    if isinstance(tested, Between):
        if tested.split is None:
            return None
        if bounds:
            return _between(tested, tested.split, margin, drift)
        return tested.error and Equivalence(by_t(difference, *tested.error, margin, drift))
    if tested.evidence < 2:
        return None
    if tested.pieces and (tested.pieces.count > 1 or not bounds):
        ends = (tested.pieces.test(tested.null + end).p / 2 for end in (-margin, margin))
        return Equivalence(max(ends) if abs(difference) < margin else 1.0)
    if (scores := tested.scores) is None:
        return None
    if bounds:
        low, high = _extremes(scores, bounds, tested.evidence, tested.sample.checked is not None)
        shares = (scores - low) / (high - low)
        lower, upper = ((tested.null + end - low) / (high - low) for end in (-margin - down, margin - up))
        p = max(statistics.gaffke_tail(shares, lower), statistics.gaffke_tail(1 - shares, 1 - upper))
        least, most = widened(statistics.gaffke_interval(scores, low, high), drift)
        return Equivalence(p, (max(bounds[0], least) - tested.null, min(bounds[1], most) - tested.null))
    if not statistics.has_spread(scores):
        return None
    error = float(scores.std(ddof=1)) / math.sqrt(len(scores))
    return Equivalence(by_t(difference, error, tested.evidence - 1, margin, drift))


def by_t(difference: float, error: float, freedom: float, margin: float, drift: Bounds = (0.0, 0.0)) -> float:
    return float(stdtr(freedom, (max(abs(difference + end) for end in drift) - margin) / error))


def _extremes(scores: Floats, bounds: Bounds, evidence: int, is_corrected: bool) -> Bounds:
    """Score one more unit at each bound. It weighs more where only some units are evidence."""
    mean, (low, high) = float(scores.mean()), bounds
    # One more error of a judge could be as large as the whole scale, wherever the figure lies.
    down, up = (high - low, high - low) if is_corrected else (mean - low, high - mean)
    stretch = len(scores) / evidence
    return min(mean - stretch * down, float(scores.min())), max(mean + stretch * up, float(scores.max()))


def _between(tested: Between, split: Split, margin: float, drift: Bounds) -> Equivalence:
    """Meld the two groups' bounds (Fay, Proschan and Brittain 2015). A shared unit has one weight."""

    def extremes(sample: Sample, scores: Floats) -> Bounds:
        assert sample.bounds
        return _extremes(scores, sample.bounds, sample.evidence, sample.checked is not None)

    a, b, shared = split
    # For each unit, what it adds to the total and to the weight of each group. Like units are drawn as one.
    adds = np.zeros((len(a) + len(b) - shared, 4))
    adds[: len(a), :2] = np.column_stack([a, np.ones(len(a))])
    adds[np.r_[:shared, len(a) : len(adds)], 2:] = np.column_stack([b, np.ones(len(b))])
    generator, draws = np.random.default_rng(SEED), draws_for(len(adds))
    if min(len(a), len(b)) >= MANY_UNITS and len(np.unique(adds, axis=0)) >= MANY_UNITS:
        sums = generator.multivariate_normal(adds.sum(0), adds.T @ adds, draws)
    else:
        kinds, counts = np.unique(adds, axis=0, return_counts=True)
        parts = np.array_split(np.arange(draws), 1 + draws * len(kinds) // 1_000_000)
        sums = np.concatenate(
            [generator.standard_gamma(counts, (len(part), len(kinds))) @ kinds for part in parts]
        )
    extra_a, extra_b = generator.standard_exponential((2, draws))
    lows, highs = (
        (sums[:, 0] + extra_a * ours) / (sums[:, 1] + extra_a)
        - (sums[:, 2] + extra_b * theirs) / (sums[:, 3] + extra_b)
        for ours, theirs in zip(extremes(tested.sample, a), extremes(tested.minus, b)[::-1], strict=True)
    )
    lows, highs = lows + drift[0], highs + drift[1]
    beyond = max(int((lows <= -margin).sum()), int((highs >= margin).sum()))
    return Equivalence(
        (1 + beyond) / (1 + draws), (float(np.quantile(lows, TAIL)), float(np.quantile(highs, 1 - TAIL)))
    )
