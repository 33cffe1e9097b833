"""The interval that gates use. It is built from Gaffke's bounds, so a better answer never makes it worse.

A formula is cut into parts that each have such a bound. They share the 5%, and their bounds are combined.
"""

import numpy as np

from ...base.columns import Floats
from ...compiler.model.expressions import (
    UNBOUNDED,
    Apply,
    Bounds,
    Expr,
    TermTotal,
    difference_bounds,
    is_linear,
    reach,
)
from .estimates import widened
from .samples import Sample, evaluate_formula, reach_by_parts, scaled_share
from .statistics import TAIL, gaffke_interval, gaffke_lower


def gate_interval(sample: Sample) -> Bounds:
    """Bound a figure for a gate. An end is infinite where nothing bounds it."""
    formula = sample.statistic.formula
    if formula is None or sample.value is None or sample.statistic.is_total:
        return UNBOUNDED
    return sample.allowing_for_drift(_reach(formula, sample, TAIL))


def change_interval(after: Sample, before: Sample) -> Bounds:
    """Bound a figure's change on the same units. Bounding each unit's change keeps it paired."""
    formula = after.statistic.formula
    if formula is None or None in (after.value, before.value) or after.statistic.is_total:
        return UNBOUNDED
    return widened(_moved(formula, after, before), after.drift_from(before))


def _moved(formula: Expr, after: Sample, before: Sample) -> Bounds:
    terms, parts = after.statistic.terms, _parts(formula, after)
    tail = TAIL / len(parts)

    def moved(part: Expr) -> Bounds | None:
        if part not in parts:
            return None
        own = _terms(part)
        if (now := after.share(part)) is not None and (then := before.share(part)) is not None:
            if not np.allclose(now[1], then[1]):
                return _apart(part, after, before, tail)
            size = max(sum(one.limits[term][1] for term in own[1:]) for one in (after, before))
            hits, whole = (now[0] - then[0] + now[1]) / 2 / size, now[1] / size
            low, high = _of_share(hits, whole, tail)
            return scaled_share(part, (2 * low - 1, 2 * high - 1))
        low, high = reach(part, lambda term: after.limits[term.position])
        kept = after.present[:, own[0]] > 0
        now, then = (evaluate_formula(part, terms, one.totals[kept]) for one in (after, before))
        return gaffke_interval(now - then, low - high, high - low, tail)

    averages = all(after.share(part) is not None or terms[_terms(part)[0]] == "mean" for part in parts)
    if not (averages and _is_linear_in(formula, parts)):
        return _apart(formula, after, before, TAIL)
    low, high = reach_by_parts(formula, moved)
    constant, _ = reach_by_parts(formula, lambda part: (0.0, 0.0) if part in parts else None)
    return low - constant, high - constant


def _apart(formula: Expr, after: Sample, before: Sample, tail: float) -> Bounds:
    """Bound each figure on its own, for where the units' changes do not add up to the whole change."""
    return difference_bounds(_reach(formula, after, tail / 2), _reach(formula, before, tail / 2))


def _is_linear_in(formula: Expr, parts: list[Expr]) -> bool:
    def outline(part: Expr) -> Expr:
        if part in parts:
            return TermTotal(0)
        return Apply(part.operator, tuple(map(outline, part.parts))) if isinstance(part, Apply) else part

    return is_linear(outline(formula))


def _reach(formula: Expr, sample: Sample, tail: float) -> Bounds:
    parts = set(_parts(formula, sample))
    return reach_by_parts(
        formula, lambda part: _bounds(part, sample, tail / len(parts)) if part in parts else None
    )


def _terms(expression: Expr) -> list[int]:
    return [part.position for part in expression.walk() if isinstance(part, TermTotal)]


def _parts(expression: Expr, sample: Sample) -> list[Expr]:
    """Cut a formula into single terms, shares, and linear formulas of means that the same units have."""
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
        return scaled_share(part, _of_share(hits, whole, tail))
    low, high = reach(part, lambda term: sample.limits[term.position])
    if sample.statistic.terms[terms[0]] != "mean":
        low, high = gaffke_interval(sample.totals[:, terms[0]], min(low, 0.0), max(high, 0.0), tail)
        return len(sample.totals) * low, len(sample.totals) * high
    totals = sample.totals[sample.present[:, terms[0]] > 0]
    return gaffke_interval(evaluate_formula(part, sample.statistic.terms, totals), low, high, tail)


def _of_share(hits: Floats, wholes: Floats, tail: float) -> Bounds:
    return gaffke_lower(hits, tail, wholes), 1 - gaffke_lower(wholes - hits, tail, wholes)
