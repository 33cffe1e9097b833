"""The interval of a figure that the jackknife would get wrong.

`abs`, `min` and `max` have corners: the largest of eight equal rates is too high in every sample. So a
formula with one is cut into smooth pieces, which share the 5%, and their intervals are combined.

A ratio is skewed, and cannot be negative. So odds, and the ratio of two groups' rates, are cut too.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ...compiler.model.expressions import (
    FUNCTIONS,
    UNBOUNDED,
    Apply,
    Bounds,
    Expr,
    TermTotal,
    finite_bounds,
    grows,
    is_linear,
    reach,
    rewritten,
)
from .samples import Sample, Share, Statistic, evaluate_formula, reach_by_parts
from .statistics import NOISE, TAIL, Test

# From the share that may lie beyond each end, to the ends.
Ends = Callable[[float], Bounds]
# Of two terms, with ratios from 1 : 1,000 to 1,000 : 1.
_TRIAL_TOTALS = np.array([[ratio, 1, 1, 1] for ratio in np.geomspace(1e-3, 1e3, 50)])


class Pieces:
    def __init__(self, sample: Sample, ends_of: Callable[[Sample], Ends]) -> None:
        assert sample.statistic.formula
        self._sample, self._formula = sample, sample.statistic.formula
        self._ends: dict[Expr, Ends] = {}
        for piece in _pieces(self._formula):
            ratio = _as_ratio(own := _sample_of(piece, sample), ends_of)
            self._ends[piece] = ratio.interval if ratio else ends_of(own)
        self.method = "padded" if self._formula in self._ends and sample.bounds else "piecewise"
        self.count = len(self._ends)

    def interval(self, tail: float = TAIL) -> Bounds:
        ends = {piece: own(tail / len(self._ends)) for piece, own in self._ends.items()}
        return self._sample.allowing_for_drift(reach_by_parts(self._formula, ends.get))

    def test(self, against: float) -> Test:
        """Find the least share of error at which the interval leaves the number out."""

        def holds(exponent: float) -> bool:
            low, high = self.interval(10**exponent / 2)
            return low - NOISE <= against <= high + NOISE

        wide, narrow = -16.0, 0.0
        if holds(narrow):
            return Test(1.0, False)
        for _ in range(24):
            middle = (wide + narrow) / 2
            wide, narrow = (middle, narrow) if holds(middle) else (wide, middle)
        return Test(10**narrow, False)


class Odds(Pieces):
    """A figure of two counts, such as a / b. It has one piece: the share a / (a + b)."""

    def __init__(self, sample: Sample, ends_of: Callable[[Sample], Ends]) -> None:
        a, b = TermTotal(0), TermTotal(1)
        share = Apply("divide", (a, Apply("add", (a, b))))
        statistic = replace(sample.statistic, shares={share: Share(0, [0, 1])})
        self._sample, self._share_ends = (
            sample,
            ends_of(_sample_of(share, replace(sample, statistic=statistic))),
        )
        self.method, self.count = "padded", 1

    def interval(self, tail: float = TAIL) -> Bounds:
        totals = np.array([[share, 1 - share, 1, 1] for share in self._share_ends(tail)])
        low, high = sorted(self._sample.statistic(totals).tolist())
        return low, high


class GroupRatio(Pieces):
    """A figure of two means on different units, such as a / b. Their own intervals are combined.

    This is MOVER-R, the method of variance estimates recovery (Donner and Zou 2012, equation 9).
    """

    def __init__(self, sample: Sample, ends_of: Callable[[Sample], Ends]) -> None:
        groups = [_sample_of(TermTotal(at), sample) for at in (0, 1)]
        self._sample, self._groups = sample, [(group.value or 0.0, ends_of(group)) for group in groups]
        self.method, self.count = "MOVER", 1

    def interval(self, tail: float = TAIL) -> Bounds:
        (a, a_low, a_high), (b, b_low, b_high) = ((mean, *ends(tail)) for mean, ends in self._groups)
        least, least_inverse = _least_ratio(a, a_low, b, b_high), _least_ratio(b, b_low, a, a_high)
        totals = np.array([[least, 1, 1, 1], [1, least_inverse, 1, 1]])
        low, high = sorted(self._sample.statistic(totals).tolist())
        return low, high


def _least_ratio(a: float, a_low: float, b: float, b_high: float) -> float:
    """Solve the method's quadratic, in the form that also holds where `bottom` is 0."""
    top, bottom = a_low * (2 * a - a_low), b_high * (2 * b - b_high)
    return top / (a * b + math.sqrt(max(0.0, (a * b) ** 2 - top * bottom))) if top > 0 else 0.0


def _merging_terms(sample: Sample) -> Sample:
    """Make one term of those that a formula repeats, as (a - b) / b does."""
    formula, terms = sample.statistic.formula, sample.statistic.terms
    if formula is None or len(terms) <= 2 or sample.statistic.corrections:
        return sample
    own = [(term, sample.totals[:, at :: len(terms)].tobytes()) for at, term in enumerate(terms)]
    merged = rewritten(
        formula, lambda one: TermTotal(own.index(own[one.position])) if isinstance(one, TermTotal) else one
    )
    return _sample_of(merged, sample)


def _follows_ratio(sample: Sample) -> bool:
    """Whether it rests only on the ratio of two terms, and always rises with it or always falls."""
    if len(sample.statistic.terms) != 2:
        return False
    once, doubled = (sample.statistic(_TRIAL_TOTALS * [size, size, 1, 1]) for size in (1, 2))
    if not (np.isfinite(once).all() and np.allclose(once, doubled)):
        return False
    return bool((np.diff(once) > 0).all() or (np.diff(once) < 0).all())


def _is_of_two_groups(sample: Sample) -> bool:
    """Whether its terms are means from 0 to some limit, which share no unit."""
    are_apart = sample.statistic.terms == ("mean", "mean") and not sample.present.all(1).any()
    return are_apart and all(low == 0 < high < math.inf for low, high in sample.limits)


def pieces_of(sample: Sample, ends_of: Callable[[Sample], Ends]) -> Pieces | None:
    """Cut a figure into its pieces. Returns None if it needs no cutting."""
    statistic = sample.statistic
    if statistic.formula is None:
        return None
    if any(sample.drift) or _pieces(statistic.formula) != [statistic.formula]:
        return Pieces(sample, ends_of)
    return _as_ratio(sample, ends_of)


def _as_ratio(sample: Sample, ends_of: Callable[[Sample], Ends]) -> Pieces | None:
    if sample.statistic.is_total or sample.bounds or sample.value is None:
        return None
    if not _follows_ratio(pair := _merging_terms(sample)):
        return None
    if pair.statistic.terms == ("count", "count"):
        return Odds(pair, ends_of)
    return GroupRatio(pair, ends_of) if _is_of_two_groups(pair) else None


def _pieces(formula: Expr) -> list[Expr]:
    """Cut a formula into smooth pieces. The `log` or `logit` of one mean is cut down to that mean."""
    parts = list(formula.walk())
    if not any(isinstance(part, TermTotal) for part in parts):
        return []
    functions = {part.operator for part in parts if isinstance(part, Apply)} & FUNCTIONS.keys()
    if not functions or not isinstance(formula, Apply):
        return [formula]
    inner = list(dict.fromkeys(piece for part in formula.parts for piece in _pieces(part)))
    is_lone = len(inner) == 1 and is_linear(inner[0])
    return [formula] if functions <= {"log", "logit"} and not is_lone else inner


def _sample_of(piece: Expr, sample: Sample) -> Sample:
    """With only the piece's own terms, numbered anew: a spread may have hundreds of others."""
    whole, parts = sample.statistic, set(piece.walk())
    if piece == whole.formula:
        return sample
    used = sorted(part.position for part in parts if isinstance(part, TermTotal))

    def renumbered(expression: Expr) -> Expr:
        return rewritten(
            expression, lambda one: TermTotal(used.index(one.position)) if isinstance(one, TermTotal) else one
        )

    formula, terms = renumbered(piece), tuple(whole.terms[at] for at in used)
    limits = sample.limits and [sample.limits[at] for at in used]
    totals = sample.totals.take([*used, *(len(whole.terms) + at for at in used)], 1)
    bounds = reach(formula, lambda one: limits[one.position] if terms[one.position] == "mean" else UNBOUNDED)
    statistic = Statistic(
        lambda totals: evaluate_formula(formula, terms, totals),
        bounds=finite_bounds(bounds),
        interval=whole.interval,
        is_total=grows(formula, terms),
        is_linear=is_linear(formula),
        formula=formula,
        terms=terms,
        shares={
            renumbered(part): Share(used.index(share.part), list(map(used.index, share.whole)))
            for part in parts
            if (share := whole.shares.get(part))
        },
        checks=tuple(used.index(at) for at in whole.checks if at in used),
    )
    return Sample(statistic, totals[sample.present[:, used].any(1)], limits=limits)
