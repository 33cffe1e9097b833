"""Check `max`, `min` and `spread` across a dimension, and measures that have a figure for each option."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...dsl.tree import Span
from ..model.audit import Measure
from ..model.expressions import (
    CHOSEN,
    UNBOUNDED,
    Across,
    Apply,
    Expr,
    TermTotal,
    combined_bounds,
    finite_bounds,
)
from ..problems import Mistake

REDUCTIONS = ("max", "min", "spread")
Split = tuple[tuple[str, ...], tuple[str, ...]]


def reduced(function: str, measure: Measure, dimension: str) -> Measure:
    """Make a measure with one figure in place of those at each level of the dimension."""
    is_pooled = dimension in ("language", "variant") and dimension not in measure.pool
    return Measure(
        "",
        "rate" if measure.kind == "rate" else "formula",
        Across(function, (measure.formula,), dimension),
        measure.terms,
        measure.units,
        finite_bounds(combined_bounds(function, [measure.bounds or UNBOUNDED])),
        tuple(name for name in measure.by if name != dimension),
        (*measure.pool, dimension) if is_pooled else measure.pool,
    )


def shared_split(parts: Sequence[Measure], span: Span) -> Split:
    """Find the `by` and `pool` of their arithmetic. A figure across a dimension stands at each level."""
    if not (parts := [part for part in parts if part.terms]):
        return (), ()
    by = tuple(
        dict.fromkeys(name for part in sorted(parts, key=lambda one: -len(one.by)) for name in part.by)
    )
    pool = tuple(name for name in parts[0].pool if all(name in part.pool for part in parts))
    for part in parts:
        spanned = set[str].intersection(*(dimensions for _, dimensions in _terms(part.formula)))
        if not (set(by) - set(part.by)) | (set(part.pool) - set(pool)) <= spanned:
            raise Mistake(
                "bad-expression", "these measures differ in `by` or `pool`", span, "make them agree"
            )
    return by, pool


def is_impact_ratio(part: Measure, whole: Measure) -> bool:
    """Whether a figure that is never negative is set against the largest of its kind."""
    if not isinstance(largest := whole.formula, Across) or largest.operator != "max":
        return False
    own = part.formula
    is_same = part.terms == whole.terms and own in (largest.parts[0], replace(largest, operator="min"))
    only_adds = all(term.function == "count" for term in part.terms) and not any(
        isinstance(one, Apply) and not isinstance(one, Across) and one.operator not in ("add", "divide")
        for one in own.walk()
    )
    return is_same and (part.bounds[0] >= 0 if part.bounds else only_adds)


def check_across(measure: Measure, variants: Sequence[str], span: Span) -> None:
    by_option = [
        ("option" in (*measure.by, *dimensions), CHOSEN in measure.terms[position].expressions)
        for position, dimensions in _terms(measure.formula)
    ]
    if (False, True) in by_option:
        fix = "add `by option`, or name one with `option is KEY`"
        raise Mistake("bad-expression", "`chosen` does not say which option", span, fix)
    if (True, False) in by_option and (True, True) not in by_option:
        raise Mistake("bad-expression", "this is the same for every option", span, "use `mean(chosen)`")
    if "variant" in measure.pool:
        for _, dimensions in _terms(measure.formula):
            if "variant" not in dimensions and (named := dimensions.intersection(variants)):
                message = f"this pools every variant, and so has no figures across `{min(named)}`"
                raise Mistake("bad-expression", message, span, "remove `variant` from its `pool`")


def _terms(formula: Expr) -> Iterator[tuple[int, set[str]]]:
    """Return each term's position, and the dimensions across which it is taken."""
    if isinstance(formula, TermTotal):
        yield formula.position, set()
    own = {formula.dimension} if isinstance(formula, Across) else set[str]()
    if isinstance(formula, Apply):
        for part in formula.parts:
            yield from ((position, dimensions | own) for position, dimensions in _terms(part))
