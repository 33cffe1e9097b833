"""Lower every `index` and `measure` to one form: arithmetic over means and counts of calls."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from ...base.words import listed
from ...dsl.tree import Node, Span
from .. import limits
from ..model.audit import OUTCOMES, Measure, Term
from ..model.expressions import (
    ARITHMETIC,
    FUNCTIONS,
    Apply,
    Number,
    OptionIs,
    Probability,
    TermTotal,
    Variable,
    finite_bounds,
)
from ..problems import Mistake, Reported, duplicate, limit, one_of
from ..project.tables import Scope
from .across import REDUCTIONS, check_across, reduced
from .arithmetic import combine, with_same_answers
from .context import Block, Context, Declared, number_within
from .evaluation import number
from .functions import arguments
from .loops import Scoped
from .ranges import narrowed_bounds
from .values import Values, common_items
from .wording import plain, plains

MODIFIERS = (
    "on",
    "drop",
    "merge",
    "under",
    "where",
    "by",
    "unit",
    "pool",
    "range",
    "interval",
    "keep",
    "score",
    "title",
)

_ONLY_TERM = TermTotal(0)


class Measures:
    def __init__(
        self, declared: Declared[Measure], values: Values, framings: Collection[str], context: Context
    ) -> None:
        self.declared = declared
        self._values = values
        self._selector = values.selector
        self._framings = framings
        self._context = context
        self._measured = 0
        # What `by` takes, beside attributes.
        self._groupings = ["side", "framing", "item", "option", *(["turn"] if values.turns else [])]

    def named(self, name: Node, scope: Scope) -> Measure:
        return self.declared.get(plain(name, scope), name.span, self.resolve)

    def resolve(self, name: str, declaration: Scoped) -> Measure:
        node, scope = declaration
        block = self._context.block(declaration, (*MODIFIERS, "ends"), skip=2)
        if node[1].kind == "members":
            measure = self._modified(self._index(node[1], scope), block, node[0].span)
        else:
            measure = self.lower(node[1], scope, block, node[0].span)
        if node.kind == "index" and measure.kind != "index":
            raise Mistake(
                "bad-expression", "an index derives from another index", node[1].span, "use `measure`"
            )
        if clause := block.one("ends"):
            low, high = (plain(end, scope).strip() for end in clause.node.children)
            if not low or not high or low == high:
                fix = "say what the lowest value stands for, and then the highest"
                raise Mistake("bad-expression", "`ends` takes two different phrases", clause.node.span, fix)
            measure = replace(measure, ends=(low, high))
        source = measure.name if node[1].kind in ("name", "string") else ""
        return replace(measure, name=name, source=source, span=node[0].span)

    def ranking(self, name: str, declaration: Scoped) -> dict[str, int]:
        signs: dict[str, int] = {}
        for member in declaration.node[1].children:
            if member.kind == "unsigned" or member[0].kind not in ("name", "string"):
                fix = "name a measure with + or - before it, so that all point the same way"
                raise Mistake("no-direction", "this is no measure with a direction", member.span, fix)
            measure = self.named(member[0], declaration.scope)
            if measure.name in signs:
                raise duplicate("the ranking's measure", measure.name, member.span)
            if measure.by:
                message = f"`{measure.name}` has a figure for each {measure.by[0]}, and ranking needs one"
                raise Mistake("bad-expression", message, member.span, "rank on a measure without `by`")
            signs[measure.name] = 1 if member.kind == "plus" else -1
        return signs

    def lower(self, expression: Node, scope: Scope, modifiers: Block, span: Span) -> Measure:
        measure = self._formula(expression, scope, bool(modifiers.one("on")))
        if not measure.terms:
            raise Mistake(
                "bad-expression", "this measures nothing", expression.span, "use `mean(...)` or `count(...)`"
            )
        measure = self._modified(measure, modifiers, span)
        check_across(measure, [level.variant for level in self._values.levels], span)
        return measure

    def _index(self, members: Node, scope: Scope) -> Measure:
        items: dict[str, int] = {}
        resolved = 0
        for member in members.children:
            with self._context.problems.recovering():
                items |= self._member(member, scope, items)
                resolved += 1
        if resolved < len(members.children) or not items:
            raise Reported
        term = Term("mean", Variable("agreement"), items)
        return Measure("", "index", _ONLY_TERM, (term,), {item: item for item in items}, (0.0, 1.0))

    def _member(self, member: Node, scope: Scope, earlier: Collection[str]) -> dict[str, int]:
        harm = "Nothing would say which answer raises the index."
        selected = self._selector.in_order(self._selector.select(member[0], scope))
        if repeated := [item for item in selected if item in earlier]:
            raise duplicate("the index's member", repeated[0], member.span)
        known = [self._values.items[item] for item in selected if item in self._values.items]
        if aimless := [item.id for item in known if not item.has_direction]:
            fix = "an index takes claims with a `statement`, and options with a `value`; leave the rest out"
            raise Mistake(
                "no-direction", f"no direction is known for {listed(aimless)}", member.span, fix, harm
            )
        if member.kind == "unsigned":
            if undeclared := [item.id for item in known if item.direction is None]:
                fix = "put + or - before it, or give each item a `direction`"
                message = f"no direction is given for {listed(undeclared)}"
                raise Mistake("no-direction", message, member.span, fix, harm)
            if known and not any(item.direction for item in known):
                raise self._selector.nothing("none of these has a direction of +1 or -1", member.span)
            return {item.id: item.direction for item in known if item.direction}
        if len({item.direction for item in known} - {None}) > 1:
            message = "one sign stands for items that declare different directions"
            fix = "remove the sign, so that each takes its own"
            raise Mistake("no-direction", message, member.span, fix, "Opposed claims would cancel out.")
        return {item.id: 1 if member.kind == "plus" else -1 for item in known}

    def _formula(self, node: Node, scope: Scope, selected: bool) -> Measure:
        match node.kind, node.children:
            case ("number", _):
                return Measure("", "formula", Number(number(node)), (), {}, (number(node), number(node)))
            case ("name" | "string", _):
                return replace(self.named(node, scope), title="")
            case ("group", [inner]):
                return self._formula(inner, scope, selected)
            case ("call", [function, inner, Node("over") as over]):
                one_of("function across a dimension", function.value, REDUCTIONS, function.span)
                measure = self._formula(inner, scope, selected)
                known = [*self._values.dimensions, *self._groupings]
                dimension = self._attribute(plain(over[0], scope), known, measure.units, over)
                if not measure.terms:
                    raise Mistake("bad-expression", "this measures nothing", inner.span)
                return reduced(function.value, measure, dimension)
            case ("call", [function, *_]) if function.value in FUNCTIONS:
                return combine(node, [self._formula(part, scope, selected) for part in arguments(node)])
            case ("call", [Node(value="spread"), *_]):
                fix = "write `spread(MEASURE across DIMENSION)`"
                raise Mistake("bad-expression", "this does not say across what", node.span, fix)
            case ("call", [function, *_]) if function.value == "change":
                fix = "use it in a `require`, round a whole measure, as in `lower(change(a - b)) > -2%`"
                raise Mistake("bad-expression", "`change` cannot be part of a measure", node.span, fix)
            case ("call", [function, *_]):
                name = one_of("function", function.value, ("mean", "count", "sum", *FUNCTIONS), function.span)
                return self._aggregate(name, node, scope, selected)
            case (kind, parts) if kind in ARITHMETIC:
                figures = [self._formula(part, scope, selected) for part in parts]
                return combine(node, with_same_answers(*figures) if kind == "divide" else figures)
            case _:
                fix = "a measure is arithmetic over `mean(...)`, `count(...)`, `sum(...)` and other measures"
                raise Mistake("bad-expression", "this is no figure", node.span, fix)

    def _aggregate(self, function: Any, call: Node, scope: Scope, selected: bool) -> Measure:
        where = call.find("where")
        if len(call.children) != (3 if where else 2):
            raise Mistake("bad-expression", f"`{function}` takes one value", call.span)
        value = self._values.typed(
            call[1], scope, *(("truth",) if function == "count" else ("number", "truth"))
        )
        parts = [value, *([self._values.typed(where[0], scope, "truth")] if where else [])]
        items = common_items(parts)
        items = frozenset(self._values.items) if items is None else items
        roles = [
            leaf.name
            for part in parts
            for leaf in part.expression.walk()
            if isinstance(leaf, OptionIs | Probability)
        ]
        if roles and not selected:
            # An item that does not offer the option would only dilute the rate.
            items &= frozenset[str]().union(*map(self._values.offering, roles))
        ordered = self._selector.in_order(items)
        term = Term(
            function, value.expression, dict.fromkeys(ordered, 1), parts[1].expression if where else None
        )
        units = {item: item for item in ordered}
        if function != "mean":
            return Measure("", "formula", _ONLY_TERM, (term,), units)
        return Measure(
            "",
            "rate" if value.type == "truth" else "mean",
            _ONLY_TERM,
            (term,),
            units,
            finite_bounds(value.bounds),
        )

    def _modified(self, measure: Measure, block: Block, span: Span) -> Measure:
        if stretch := block.one("range"):
            measure = _stretched(measure, stretch.node)
        terms = tuple(self._narrowed(term, block, span, measure) for term in measure.terms)
        units = {item: measure.units[item] for term in terms for item in term.items}
        if unit := block.one("unit"):
            name = self._attribute(plain(unit.node[0], unit.scope), ["item"], units, unit.node)
            units = {item: item if name == "item" else self._values.attributes[name][item] for item in units}
        for node, scope in block.many("merge"):
            merged = sorted({units[item] for item in self._selector.select(node[0], scope) if item in units})
            if len(merged) < 2:
                raise self._selector.nothing("this merges fewer than two of the measure's units", node.span)
            renamed = dict.fromkeys(merged, "+".join(merged))
            self._selector.charge(len(units), node.span)
            units = {item: renamed.get(unit, unit) for item, unit in units.items()}

        by, pool = measure.by, measure.pool
        if clause := block.one("by"):
            by = tuple(self._attribute(name, self._groupings, units, clause.node) for name in plains(*clause))
        if clause := block.one("pool"):
            pool = tuple(
                one_of("dimension", name, ("language", "variant"), clause.node.span)
                for name in plains(*clause)
            )
        interval = block.read(
            "interval", lambda node, _: one_of("interval", node.value, ("t", "bootstrap"), node.span)
        )
        title = block.read("title", plain) or ""
        return replace(
            measure,
            terms=terms,
            units=units,
            bounds=narrowed_bounds(replace(measure, terms=terms), self._values.items),
            by=by,
            pool=pool,
            interval=interval or measure.interval,
            title=title,
        )

    def _narrowed(self, term: Term, block: Block, span: Span, measure: Measure) -> Term:
        items = self._selector.select_all(block.many("on")).intersection(term.items)
        for node, scope in block.many("drop"):
            dropped = self._selector.select(node[0], scope)
            if items.isdisjoint(dropped):
                raise self._selector.nothing("this drops none of the measure's items", node.span)
            items -= dropped
        where = term.where
        for node, scope in block.many("where"):
            condition = self._values.typed(node[0], scope, "truth")
            where = Apply("and", (where, condition.expression)) if where else condition.expression
            items = items if condition.items is None else items & condition.items
        framings = term.framings
        if under := block.one("under"):
            named = [one_of("framing", name, self._framings, under.node.span) for name in plains(*under)]
            framings = tuple(name for name in named if framings is None or name in framings)
            asked = {item: self._values.items[item].framings for item in items}
            items = frozenset(item for item in items if not asked[item] or set(asked[item]) & set(framings))
        if not items:
            message = "none of the selected items has what this measures"
            raise Reported if self._values.incomplete else self._selector.nothing(message, span)
        for leaf in replace(term, where=where).expressions:
            if isinstance(leaf, OptionIs | Probability) and items.isdisjoint(
                self._values.offering(leaf.name)
            ):
                raise self._selector.nothing(f"none of the selected items offers `{leaf.name}`", leaf.span)
        self._measured += len(items)
        limit("items in all measures", self._measured, limits.MEASURED, span)

        names = (name for clause in block.many("keep") for name in clause.node.children)
        kept = [
            one_of("sort of call to keep", name.value, ("truncated", "faint"), name.span) for name in names
        ]
        stand_ins = dict(term.stand_ins)
        low, high = measure.bounds if measure.bounds and measure.kind != "formula" else (-1e15, 1e15)
        for node, _ in block.many("score"):
            scorable = [name for name in OUTCOMES if name not in ("answered", "skipped", "failed")]
            outcome = one_of("scorable outcome", node[0].value, scorable, node[0].span)
            stand_ins[outcome] = number_within(node[1], low, high)
        return replace(
            term,
            items={item: sign for item, sign in term.items.items() if item in items},
            where=where,
            framings=framings,
            keep_truncated=term.keep_truncated or "truncated" in kept,
            keep_faint=term.keep_faint or "faint" in kept,
            stand_ins=stand_ins,
        )

    def _attribute(self, name: str, others: list[str], items: Collection[str], clause: Node) -> str:
        one_of("attribute", name, [*others, *self._values.attributes], clause.span)
        if name not in others and (
            lacking := [item for item in items if not self._values.attributes[name].get(item)]
        ):
            message = f"{listed(lacking)} has no attribute `{name}`"
            raise Mistake(
                "matches-nothing", message, clause.span, "give it one, or leave it out of the measure"
            )
        return name


def _stretched(index: Measure, clause: Node) -> Measure:
    low, high = (number_within(end, -1e15, 1e15) for end in clause.children)
    if index.kind != "index" or index.bounds is None or low >= high:
        raise Mistake("bad-expression", "`range` gives an index's lowest and highest value", clause.span)
    (term,), (old_low, old_high) = index.terms, index.bounds
    scaled = Apply("multiply", (Number(high - low), Variable("agreement")))
    value = Apply("add", (Number(low), scaled))
    ratio = (high - low) / (old_high - old_low)
    stand_ins = {outcome: low + (score - old_low) * ratio for outcome, score in term.stand_ins.items()}
    return replace(index, terms=(replace(term, value=value, stand_ins=stand_ins),), bounds=(low, high))
