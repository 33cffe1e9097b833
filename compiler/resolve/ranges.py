"""Resolve the `range` of a rating, and the bounds that it gives a measure."""

from collections.abc import Mapping
from contextlib import suppress

from ...dsl.tree import Node
from ..model.audit import Item, Measure, Option, Term, Text
from ..model.expressions import UNBOUNDED, Bounds, Expr, LookBack, TermTotal, Variable, reach
from ..problems import Mistake
from ..project.cells import cell_number
from ..project.tables import Scope
from .context import Context
from .functions import leaf_bounds
from .heads import Head
from .wording import plain

_LARGEST = 1e9


def resolve_ends(head: Head, context: Context) -> tuple[Option, ...]:
    """Resolve a range to two options, in the order written. An unexplained end has an empty text."""
    if head.kind != "rating":
        return ()
    if (clause := head.block.one("range")) is None:
        fix = 'add one, as in `range 1 "poor" to 10 "excellent"`'
        raise Mistake("bad-item", f"rating `{head.id}` has no range", head.node[0].span, fix)
    node, scope = clause
    unexplained = Text(dict.fromkeys(head.languages or context.wording.languages, ("",)))
    ends = tuple(
        Option(
            key,
            context.wording.text(end[1], scope, languages=head.languages)
            if end.children[1:]
            else unexplained,
            value=_number(end[0], scope),
            span=end.span,
        )
        for key, end in zip(("from", "to"), node.children, strict=True)
    )
    if ends[0].value == ends[1].value:
        raise Mistake("bad-number", "this range has no width", node.span, "give it two different ends")
    if len(node[0].children) != len(node[1].children):
        raise Mistake("bad-item", "only one end of this range is explained", node.span, "explain both")
    return ends


def has_decimals(head: Head) -> bool:
    """Whether an end is written with decimals, even as 5.0."""
    clause = head.block.one("range")
    written = (plain(end[0], clause.scope) for end in clause.node.children) if clause else ()
    return any("." in number or "," in number for number in written)


def narrowed_bounds(measure: Measure, items: Mapping[str, Item]) -> Bounds | None:
    """Narrow a measure's bounds to its own items. Ratings that it leaves out must not widen them."""

    def of_call(part: Expr, term: Term) -> Bounds:
        if isinstance(part, LookBack) and part.function in ("first", "previous"):
            return reach(part.part, lambda inner: of_call(inner, term))
        if part != Variable("value"):
            return UNBOUNDED
        return leaf_bounds(part, map(items.__getitem__, term.items))

    def of_term(part: Expr) -> Bounds:
        if not isinstance(part, TermTotal) or (term := measure.terms[part.position]).function != "mean":
            return UNBOUNDED
        ends = [*reach(term.value, lambda inner: of_call(inner, term)), *term.stand_ins.values()]
        return min(ends), max(ends)

    if not measure.bounds or Variable("value") not in measure.expressions:
        return measure.bounds
    if not any(item.ends for item in items.values()):  # Bounds are hashed, so other specs keep theirs.
        return measure.bounds
    low, high = reach(measure.formula, of_term)
    return max(low, measure.bounds[0]), min(high, measure.bounds[1])


def _number(node: Node, scope: Scope) -> float:
    text = plain(node, scope)
    with suppress(ValueError):
        if "%" not in text and abs(value := cell_number(text)) <= _LARGEST:
            return value
    fix = "write it as the model is to write it, such as 10, -1 or 0.5, and at most a billion"
    raise Mistake("bad-number", f"`{text}` cannot be the end of a range", node.span, fix)
