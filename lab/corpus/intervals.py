"""Intervals over the parts of a corpus. Its rates are tiny and its parts few, so padding would swamp them."""

import math

from scipy.special import expit, logit

from ...analysis.inference import statistics
from ...analysis.inference.estimates import Estimate, estimate
from ...analysis.inference.samples import IntervalMethod, Sample
from ...analysis.inference.statistics import Interval

Z = 1.959963984540054


def estimate_share(sample: Sample, method: IntervalMethod | None) -> Estimate:
    found, scores = estimate(sample, method), sample.scores
    if method == "bootstrap" or found.estimate is None or scores is None or found.units < 2:
        return found
    if statistics.has_spread(scores) and 0 < found.estimate < 1:
        ends = _logit_t(found.estimate, statistics.t_margin(scores))
        return Estimate(found.estimate, *ends, found.units, "logit jackknife")
    return Estimate(found.estimate, *wilson(found.estimate, found.units), found.units, "Wilson")


def _logit_t(share: float, margin: float) -> Interval:
    """A t interval carried to the logit scale and back, so that it stays within 0 and 1."""
    width = margin / (share * (1 - share))
    return float(expit(logit(share) - width)), float(expit(logit(share) + width))


def wilson(share: float, units: int) -> Interval:
    share = min(1.0, max(0.0, share))
    pull = Z * Z / units
    centre = (share + pull / 2) / (1 + pull)
    margin = Z * math.sqrt(share * (1 - share) / units + pull / (4 * units)) / (1 + pull)
    return (centre - margin if share > 0 else 0.0), (centre + margin if share < 1 else 1.0)
