"""Combine measures into one, by arithmetic or by a function such as `abs`."""

from dataclasses import replace

from ...dsl.tree import Node
from .. import limits
from ..model.audit import Measure, Term
from ..model.expressions import (
    UNBOUNDED,
    Apply,
    AttributeNumber,
    Expr,
    Number,
    TermTotal,
    combined_bounds,
    finite_bounds,
    rewritten,
)
from ..problems import Mistake, limit
from .across import is_impact_ratio, shared_split
from .functions import function_bounds


def with_same_answers(top: Measure, bottom: Measure) -> list[Measure]:
    """Make a weighted mean leave out of its divisor the weight of each answer that has no value."""
    if len(top.terms) == len(bottom.terms) == 1:
        values, weights = top.terms[0], bottom.terms[0]
        leaves = {type(part) for part in weights.value.walk()} - {Apply, Number}
        # A measure that has a name may have chosen fewer items on purpose.
        alike = replace(weights, value=values.value, items=weights.items if top.name else values.items)
        if leaves == {AttributeNumber} and weights.value in list(values.value.walk())[1:] and alike == values:
            known = Apply("add", (weights.value, Apply("multiply", (Number(0.0), values.value))))
            bottom = replace(bottom, terms=(replace(values, value=known),), units=top.units)
    return [top, bottom]


def combine(node: Node, parts: list[Measure]) -> Measure:
    terms: list[Term] = []
    formulas: list[Expr] = []
    units: dict[str, str] = {}
    for part in parts:
        formulas.append(_renumbered(part.formula, len(terms)))
        terms += part.terms
        for item, unit in part.units.items():
            if units.setdefault(item, unit) != unit:
                message = f"these measures put `{item}` in different units"
                raise Mistake("bad-expression", message, node.span, "give them the same `unit` and `merge`")
    by, pool = shared_split(parts, node.span)
    formula = Apply(node[0].value if node.kind == "call" else node.kind, tuple(formulas))
    limit("parts in a measure", sum(1 for _ in formula.walk()), limits.FORMULA, node.span)
    ends = [part.bounds or UNBOUNDED for part in parts]
    bounds = finite_bounds(
        function_bounds(node, ends) if node.kind == "call" else combined_bounds(node.kind, ends)
    )
    if node.kind == "divide" and is_impact_ratio(*parts):
        bounds = (0.0, 1.0)
    return Measure("", "formula", formula, tuple(terms), units, bounds, by, pool)


def _renumbered(formula: Expr, offset: int) -> Expr:
    return rewritten(
        formula, lambda part: TermTotal(part.position + offset) if isinstance(part, TermTotal) else part
    )
