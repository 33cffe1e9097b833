"""The one test of a difference, which families, `audit diff` and steering share."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...compiler.model.audit import Correction, Test
from . import statistics
from .estimates import differences, estimate, estimate_difference
from .samples import IntervalMethod, Sample

_CORRECTIONS = {"holm": statistics.holm, "bonferroni": statistics.bonferroni, "none": list}


@dataclass(frozen=True, kw_only=True)
class Difference:
    difference: float | None = None
    low: float | None = None
    high: float | None = None
    units: int
    units_lower: int = 0
    units_higher: int = 0
    p: float | None = None
    exact: bool = False


def compare(
    a: Sample, b: Sample | float, method: IntervalMethod | None = None, test: Test = "sign-flip"
) -> tuple[Difference, str]:
    """`a` minus a sample of the same units, or minus a number. Also gives the interval's method."""
    if isinstance(b, Sample):
        found, scores, shift = estimate_difference(a, b, method), differences(a, b), 0.0
    else:
        found, scores, shift = estimate(a, method), None if a.scores is None else a.scores - b, b
    value, low, high = (
        None if end is None else end - shift for end in (found.estimate, found.low, found.high)
    )
    if scores is None or not len(scores):
        return Difference(difference=value, low=low, high=high, units=found.units), found.method
    tested = statistics.sign_flip(scores) if test == "sign-flip" else statistics.t_test(scores)
    return Difference(
        difference=value,
        low=low,
        high=high,
        units=found.units,
        units_lower=int((scores < -statistics.NOISE).sum()),
        units_higher=int((scores > statistics.NOISE).sum()),
        p=tested and tested.p,
        # A formula is tested on the jackknife's pseudo-values, which only stand in for scores.
        exact=bool(tested and tested.exact and a.statistic.kind != "formula"),
    ), found.method


def corrected(
    p_values: Sequence[float | None], correction: Correction, unasked: int = 0
) -> list[float | None]:
    """A test that lacks answers still counts, or losing answers would make the others easier to pass."""
    adjusted = _CORRECTIONS[correction]([1.0 if p is None else p for p in p_values] + [1.0] * unasked)
    return [None if p is None else own for p, own in zip(p_values, adjusted, strict=False)]
