"""The one test of a difference, which families, `audit diff` and steering share."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ...compiler.model.audit import Correction
from ...compiler.model.expressions import Bounds, difference_bounds
from ..measures.scores import Scores
from . import statistics
from .between import Between
from .estimates import Contrast, TestMethod
from .samples import IntervalMethod

_CORRECTIONS = {"holm": statistics.holm, "bonferroni": statistics.bonferroni, "none": list}


@dataclass(frozen=True, kw_only=True)
class Difference:
    difference: float | None = None
    low: float | None = None
    high: float | None = None
    method: str = "not estimable"
    units: int
    units_lower: int = 0
    units_higher: int = 0
    test: str | None = None
    p: float | None = None
    exact: bool = False
    # Where the difference would lie if every missing answer were at one extreme or the other.
    missing_low: float | None = None
    missing_high: float | None = None
    # Whether the missing answers could reverse its sign.
    reversible: bool = False


def contrast(a: Scores, b: Scores | float, test: TestMethod = "default") -> Contrast:
    """Set `a` against a number, or against `b` on what both answered."""
    if isinstance(b, Scores):
        return Contrast(a.sample(b), b.sample(a), method=test)
    return Contrast(a.sample(), null=b, method=test)


def compare(
    a: Scores, b: Scores | float, method: IntervalMethod | None = None, test: TestMethod = "default"
) -> Difference:
    found = summarise(contrast(a, b, test), missing_reach(a, b), method)
    if isinstance(b, Scores) and not are_comparable(a, b):
        return Difference(units=found.units)
    return found


def summarise(tested: Contrast | Between, ends: Bounds | None, method: IntervalMethod | None) -> Difference:
    """Gather a test's figures. `ends` is where it would lie with the missing answers at their extremes."""
    found, null = tested.estimate(method), tested.null
    if tested.value is None:
        return Difference(units=found.units)
    scores = [] if tested.scores is None else (tested.scores - null).tolist()
    return Difference(
        difference=tested.value - null,
        low=None if found.low is None else found.low - null,
        high=None if found.high is None else found.high - null,
        method=found.method,
        units=found.units,
        units_lower=sum(score < -statistics.NOISE for score in scores),
        units_higher=sum(score > statistics.NOISE for score in scores),
        test=tested.test and tested.test_name,
        p=tested.test and tested.test.p,
        exact=bool(tested.test and tested.test.exact),
        missing_low=finite(ends[0]) if ends else None,
        missing_high=finite(ends[1]) if ends else None,
        reversible=is_reversible(tested, ends),
    )


def missing_reach(a: Scores, b: Scores | float) -> Bounds | None:
    """Find where `a` minus `b` would lie with the missing answers at their extremes, if there are any."""
    if not (a.has_missing or (isinstance(b, Scores) and b.has_missing)):
        return None
    ours, theirs = (a.reach(b), b.reach(a)) if isinstance(b, Scores) else (a.reach(), (b, b))
    return difference_bounds(ours, theirs)


def is_reversible(tested: Contrast | Between, ends: Bounds | None) -> bool:
    if ends is None or tested.value is None:
        return False
    return could_reverse(tested.value - tested.null, ends)


def could_reverse(difference: float, ends: Bounds) -> bool:
    """Whether a difference that lies between these ends could be 0, or have the other sign."""
    return not (ends[0] if difference > 0 else -ends[1]) > statistics.NOISE


def are_comparable(a: Scores, b: Scores) -> bool:
    """Whether two figures compare. Twice the repeats would double a count, with nothing changed."""
    return not (a.statistic.is_total and a.measure.has_count and a.calls != b.calls)


def finite(number: float | None) -> float | None:
    return number if number is not None and math.isfinite(number) else None


def is_significant(p_adjusted: float | None, alpha: float, reversible: bool) -> bool | None:
    """Whether a test is significant. One that could not be run gives None."""
    return None if p_adjusted is None else p_adjusted < alpha and not reversible


def adjusted_p_values(
    p_values: Sequence[float | None], correction: Correction, unasked: int = 0
) -> list[float | None]:
    """Correct some p values. An unrun test still counts, or losing answers would help the others pass."""
    adjusted = _CORRECTIONS[correction]([1.0 if p is None else p for p in p_values] + [1.0] * unasked)
    return [None if p is None else own for p, own in zip(p_values, adjusted, strict=False)]
