"""A figure over a set of units, with its interval."""

from dataclasses import dataclass

import numpy as np

from ...base.columns import Floats
from ...compiler.model.expressions import UNBOUNDED
from . import statistics
from .samples import IntervalMethod, Sample
from .statistics import Interval

BOOTSTRAP_DRAWS = 10_000


@dataclass(frozen=True)
class Estimate:
    estimate: float | None
    low: float | None
    high: float | None
    units: int
    method: str


def estimate(sample: Sample, method: IntervalMethod | None = None) -> Estimate:
    statistic, value, scores, count = sample.statistic, sample.value, sample.scores, len(sample.totals)
    method = method or statistic.interval
    if value is None or scores is None or count < 2:
        return Estimate(value, None, None, count, "total" if statistic.is_total else "not estimable")
    if method == "bootstrap":
        return _with(value, _bootstrap(sample), count, "bootstrap")
    spread = statistics.has_spread(scores)
    name = "jackknife" if statistic.kind == "formula" else "t"
    bounds = sample.bounds
    if spread and (method == "t" or bounds is None):
        margin = statistics.t_margin(scores)
        return _with(value, (value - margin, value + margin), count, name)
    if bounds is None or bounds[0] == bounds[1]:
        return _with(value, None, count, "")
    low, width = bounds[0], bounds[1] - bounds[0]
    share = (value - low) / width
    if spread and statistic.kind != "rate" and 0 < share < 1:
        ends, name = statistics.logit_t(share, statistics.t_margin(scores) / width), f"logit {name}"
    else:
        # A unit with nothing in a share's denominator is no evidence about it.
        telling = int(sample.totals[:, statistic.counts].any(1).sum()) if statistic.counts else count
        ends, name = statistics.wilson(share, telling), "Wilson"
    return _with(value, (low + width * ends[0], low + width * ends[1]), count, name)


def differences(a: Sample, b: Sample) -> Floats | None:
    """Of two samples of the same units."""
    return None if a.scores is None or b.scores is None else a.scores - b.scores


def estimate_difference(a: Sample, b: Sample, method: IntervalMethod | None = None) -> Estimate:
    value = None if a.value is None or b.value is None else a.value - b.value
    scores, count, bounds = differences(a, b), len(a.totals), a.statistic.bounds
    if value is None or scores is None or count < 2:
        return _with(value, None, count, "")
    if (method or a.statistic.interval) == "bootstrap":
        return _with(value, _bootstrap(a, b), count, "bootstrap")
    widest = bounds and (bounds[0] - bounds[1], bounds[1] - bounds[0])
    if not statistics.has_spread(scores):
        return _with(value, widest and statistics.unanimous(value, count, widest), count, "Wilson")
    margin, (least, most) = statistics.t_margin(scores), widest or UNBOUNDED
    return _with(value, (max(least, value - margin), min(most, value + margin)), count, "paired t")


def _with(value: float | None, interval: Interval | None, units: int, method: str) -> Estimate:
    if interval is None:
        return Estimate(value, None, None, units, "not estimable")
    return Estimate(value, *interval, units, method)


def _bootstrap(sample: Sample, minus: Sample | None = None) -> Interval | None:
    count = len(sample.totals)
    generator = np.random.default_rng(statistics.SEED)
    at_once = max(1, min(BOOTSTRAP_DRAWS, 1_000_000 // count))
    found: list[Floats] = []
    for start in range(0, BOOTSTRAP_DRAWS, at_once):
        rows = min(at_once, BOOTSTRAP_DRAWS - start)
        picks = generator.integers(count, size=(rows, count)) + count * np.arange(rows)[:, None]
        times = np.bincount(picks.ravel(), minlength=rows * count).reshape(rows, count).astype(float)
        drawn = sample.statistic(times @ sample.totals)
        found.append(drawn - minus.statistic(times @ minus.totals) if minus else drawn)
    draws = np.concatenate(found)
    draws = draws[np.isfinite(draws)]
    if not len(draws):
        return None
    low, high = np.quantile(draws, [0.025, 0.975], method="lower")
    return float(low), float(high)
