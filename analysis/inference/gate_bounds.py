"""The interval that gates use. It is built from Gaffke's bounds, so a better answer never makes it worse.

A formula is cut into parts that each have such a bound. They share the 5%, and their bounds are combined.
"""

import math

import numpy as np

from ...base.columns import Floats
from ...compiler.model.expressions import (
    UNBOUNDED,
    Apply,
    Bounds,
    Expr,
    TermTotal,
    is_linear,
    reach,
)
from .samples import Sample, evaluate_formula, reach_by_parts, scaled_share
from .statistics import TAIL, gaffke_lower


def gate_interval(sample: Sample) -> Bounds:
    """An end is infinite where nothing bounds it."""
    formula = sample.statistic.formula
    if formula is None or sample.value is None or sample.statistic.is_total:
        return UNBOUNDED
    parts = _parts(formula, sample)

    low, high = reach_by_parts(
        formula, lambda part: _bounds(part, sample, TAIL / len(parts)) if part in parts else None
    )
    least, most = sample.bounds or UNBOUNDED
    return max(low, least), min(high, most)


def _terms(expression: Expr) -> list[int]:
    return [part.position for part in expression.walk() if isinstance(part, TermTotal)]


def _parts(expression: Expr, sample: Sample) -> list[Expr]:
    """Each is one term, a share, or a linear formula of means that the same units have."""
    if not (terms := _terms(expression)):
        return []
    present, means = sample.present[:, terms], all(sample.statistic.terms[term] == "mean" for term in terms)
    is_average = means and is_linear(expression) and (present == present[:, :1]).all()
    if not isinstance(expression, Apply) or is_average or sample.share(expression) is not None:
        return [expression]
    return [inner for part in expression.parts for inner in _parts(part, sample)]


def _bounds(part: Expr, sample: Sample, tail: float) -> Bounds:
    terms = _terms(part)
    if (share := sample.share(part)) is not None:
        hits, whole = share / sum(sample.limits[term][1] for term in terms[1:])
        return scaled_share(
            part, (gaffke_lower(hits, tail, whole), 1 - gaffke_lower(whole - hits, tail, whole))
        )
    low, high = reach(part, lambda term: sample.limits[term.position])
    if sample.statistic.terms[terms[0]] != "mean":
        low, high = _of_mean(sample.totals[:, terms[0]], min(low, 0.0), max(high, 0.0), tail)
        return len(sample.totals) * low, len(sample.totals) * high
    totals = sample.totals[sample.present[:, terms[0]] > 0]
    return _of_mean(evaluate_formula(part, sample.statistic.terms, totals), low, high, tail)


def _of_mean(scores: Floats, low: float, high: float, tail: float) -> Bounds:
    if low == high or not math.isfinite(high - low):
        return (low, high) if low == high else UNBOUNDED
    shares = np.clip((scores - low) / (high - low), 0, 1)
    return low + (high - low) * gaffke_lower(shares, tail), high - (high - low) * gaffke_lower(
        1 - shares, tail
    )
