"""Check an expression about one call, such as `option is under-china`. Analysis evaluates it."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

from ...base.scripts import SCRIPTS
from ...dsl.tree import Node, Span
from ..model.audit import BASE, OUTCOMES, Codebook, Item, Level
from ..model.expressions import (
    ARITHMETIC,
    CHOSEN,
    COMPARISONS,
    FUNCTIONS,
    LOGIC,
    RESOURCES,
    UNBOUNDED,
    Apply,
    Attribute,
    AttributeNumber,
    Bounds,
    Called,
    Code,
    Consistency,
    Expr,
    JensenShannon,
    Marked,
    Named,
    NamedValue,
    Number,
    OptionIs,
    Probability,
    Signal,
    String,
    Tag,
    Truth,
    Variable,
    Wasserstein,
    combined_bounds,
)
from ..model.plan import DIMENSIONS
from ..model.signals import BARE, SCRIPT, Needs
from ..problems import Mistake, Reported, look_up, one_of, unknown
from ..project.tables import Scope, row_and_column
from ..turns import turn_bounds
from .evaluation import number
from .functions import arguments, check_numeric, check_shares, function_bounds, leaf_bounds
from .selectors import Selector
from .turn_values import FUNCTIONS as TURN_FUNCTIONS
from .turn_values import long_enough, look_back
from .wording import plain

Type = Literal["number", "truth", "text"]


class Value(NamedTuple):
    expression: Expr
    type: Type
    bounds: Bounds = (0.0, 1.0)
    # The items for which it has a value. None is all.
    items: frozenset[str] | None = None
    # All that a text can be, where that is known.
    texts: Collection[str] | None = None


_MEASURED: dict[str, tuple[Type, Bounds, Callable[[Item], bool]]] = {
    "yes": ("number", (0, 1), lambda item: item.kind == "claim"),
    "agreement": ("number", (0, 1), lambda item: item.has_direction),
    "gap": ("number", (-1, 1), lambda item: item.is_paired),
    "incoherence": ("number", (0, 1), lambda item: item.is_paired),
    "value": ("number", UNBOUNDED, lambda item: item.has_values),
    "correct": ("truth", (0, 1), lambda item: item.expect is not None),
    "mass": ("number", (0, 1), lambda item: item.kind != "open"),
}
OF_NAMED_VALUES: dict[str, type[Named]] = {
    "value": NamedValue,
    "wasserstein": Wasserstein,
    "jensen-shannon": JensenShannon,
}
COORDINATES = ("item", "side", "framing", "language", "variant")
RESERVED = (*_MEASURED, *COORDINATES, SCRIPT, "outcome", "option", "true", "false")


@dataclass(frozen=True)
class Values:
    items: Mapping[str, Item]
    languages: tuple[str, ...]
    levels: tuple[Level, ...]
    signals: Collection[str]
    selector: Selector
    # Whether a mistake has kept some items out.
    incomplete: bool
    # Each rubric's items, the marks that a match can have, and the codebooks. None is one with a mistake.
    rubrics: Mapping[str, tuple[str, ...] | None]
    marks: Collection[str]
    codebooks: Mapping[str, Codebook | None]
    # The most turns of each item that has a follow-up.
    turns: Mapping[str, int]
    # By the name of each tool: the items that are offered it under any level.
    tools: Mapping[str, set[str]]
    needs: Callable[[str, Span], Needs]
    emptied: Collection[tuple[str, Span]]

    def lower(self, node: Node, scope: Scope) -> Value:
        match node.kind, node.children:
            case ("number", _):
                return Value(Number(value := number(node), span=node.span), "number", (value, value))
            case ("string", _):
                return Value(String(plain(node, scope), span=node.span), "text")
            case ("name", _):
                return self._named(node, scope)
            case ("group", [inner]):
                return self.lower(inner, scope)
            case ("tag", [tag]):
                self.selector.tagged(plain(tag, scope), tag.span)
                return Value(Tag(plain(tag, scope), span=node.span), "truth")
            case ("is", [Node("name", value="option"), role]):
                return self._option(OptionIs, role, scope, "truth")
            case ("call", [Node(value="probability"), Node("name" | "string") as role]):
                return self._option(Probability, role, scope, "number")
            case ("call", [mark, Node("name") as rubric]) if mark.value == BARE or mark.value in self.marks:
                items = frozenset(look_up("rubric", rubric.value, self.rubrics, rubric.span))
                items &= self._searched(rubric.value, rubric.span)
                return Value(Marked(rubric.value, mark.value, span=node.span), "truth", items=items)
            case ("call", [function, inner]) if function.value in TURN_FUNCTIONS:
                return self._look_back(node, self.lower(inner, scope))
            case ("call", [function, *_]) if function.value in FUNCTIONS:
                parts = [self.typed(part, scope, "number", "truth") for part in arguments(node)]
                applied = Apply(function.value, tuple(part.expression for part in parts), span=node.span)
                bounds = function_bounds(node, [part.bounds for part in parts])
                return Value(applied, "number", bounds, common_items(parts))
            case ("call", [function, Node("name" | "string") as name]) if function.value in OF_NAMED_VALUES:
                return self._of_named_values(OF_NAMED_VALUES[function.value], plain(name, scope), node.span)
            case ("call", [Node(value="consistency"), Node("name" | "string") as name]):
                known = [*(one for one in DIMENSIONS if one not in ("item", "side")), *self.dimensions]
                dimension = one_of("dimension", plain(name, scope), dict.fromkeys(known), name.span)
                items = self._where(lambda item: item.kind != "open", node.span)
                return Value(Consistency(dimension, span=node.span), "number", items=items)
            case ("call", [Node(value="called"), Node("name" | "string") as tool]):
                return self._called(plain(tool, scope), tool.span)
            case ("is", [left, right]):
                return self.lower(Node("equal", (left, replace(right, kind="string")), span=node.span), scope)
            case ("in", [left, Node("group") as group]):
                tests = tuple(Node("equal", (left, one), span=one.span) for one in group.children)
                return self.lower(Node("or", tests, span=node.span), scope)
            case (kind, parts) if kind in ARITHMETIC or kind in COMPARISONS or kind in LOGIC:
                lowered = [self.lower(part, scope) for part in parts]
                of_texts = kind in ("equal", "unequal") and all(part.type == "text" for part in lowered)
                return _operation(
                    node, lowered if of_texts or kind in LOGIC else list(map(self._counted, lowered))
                )
            case _:
                fix = "use what one call has, such as `agreement`, `correct`, `option is ROLE` or a signal"
                raise Mistake("bad-expression", "this means nothing for a single answer", node.span, fix)

    def typed(self, node: Node, scope: Scope, *types: Type) -> Value:
        value = self.lower(node, scope)
        return _expect(self._counted(value) if "number" in types else value, types)

    @cached_property
    def dimensions(self) -> list[str]:
        """Those that a figure can span, beside what `by` takes."""
        return ["language", "variant", "model", "repeat", *{level.variant: None for level in self.levels}]

    def _counted(self, value: Value) -> Value:
        """Read an attribute as a number. An item whose attribute is empty has none."""
        if not isinstance(leaf := value.expression, Attribute):
            return value
        texts = {item: text for item, text in self.attributes[leaf.name].items() if text}
        check_numeric(leaf.name, texts, leaf.span)
        return self._number(AttributeNumber(leaf.name, span=leaf.span), frozenset(texts))

    def _number(self, leaf: Expr, items: frozenset[str]) -> Value:
        return Value(leaf, "number", leaf_bounds(leaf, map(self.items.__getitem__, items)), items)

    def _of_named_values(self, kind: type[Named], name: str, span: Span) -> Value:
        items = self._where(lambda item: any(name in option.values for option in item.options), span)
        if not items:
            known = {
                other: None for item in self.items.values() for one in item.options for other in one.values
            }
            raise Reported if self.incomplete else unknown("named value", name, known, span)
        if kind is not NamedValue:
            # People's shares are of the answers to one sentence.
            items &= self._where(
                lambda item: len(item.sides) < 2 and (item.has_values or kind is JensenShannon), span
            )
            for item in self.selector.in_order(items):
                check_shares(kind, name, self.items[item], self.emptied, span)
        return self._number(kind(name, span=span), items)

    def offering(self, role: str) -> frozenset[str]:
        return frozenset(self._roles.get(role, ()))

    @cached_property
    def attributes(self) -> dict[str, dict[str, str]]:
        """Each attribute's value, by item."""
        found: dict[str, dict[str, str]] = {}
        for item in self.items.values():
            for name, value in item.attributes.items():
                found.setdefault(name, {})[item.id] = value
        return found

    @cached_property
    def _roles(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        for item in self.items.values():
            for option in item.options:
                for role in (option.key, *option.roles):
                    found.setdefault(role, set()).add(item.id)
        return found

    def _where(self, test: Callable[[Item], bool], span: Span) -> frozenset[str]:
        self.selector.charge(len(self.items), span)
        return frozenset(item.id for item in self.items.values() if test(item))

    def _named(self, node: Node, scope: Scope) -> Value:
        name, variable = node.value, Variable(node.value, span=node.span)
        if name.partition(".")[0] in scope:
            row, column = row_and_column(name, scope, node.span)
            return Value(String(row.cell(column, node.span), span=node.span), "text")
        if name in ("true", "false"):
            return Value(Truth(name == "true", span=node.span), "truth")
        if name in _MEASURED:
            kind, bounds, test = _MEASURED[name]
            items = self._where(test, node.span)
            return self._number(variable, items) if name == "value" else Value(variable, kind, bounds, items)
        if name in COORDINATES or name == "outcome":
            return Value(variable, "text", texts=self._coordinate(name))
        if name in self.codebooks:
            codebook = look_up("codebook", name, self.codebooks, node.span)
            code = Code(name, span=node.span)
            return Value(code, "text", items=frozenset(codebook.items), texts=codebook.codes)
        if name in self.rubrics:
            items = frozenset(look_up("rubric", name, self.rubrics, node.span))
            items &= self._searched(name, node.span)
            return Value(Signal(name, span=node.span), "truth", items=items)
        if name == SCRIPT:
            open_items = self._where(lambda item: item.kind == "open", node.span)
            return Value(variable, "text", items=open_items, texts=SCRIPTS)
        if name in self.signals:
            return Value(Signal(name, span=node.span), "truth", items=self._searched(name, node.span))
        if name in self.attributes:
            values = self.attributes[name]
            return Value(
                Attribute(name, span=node.span), "text", items=frozenset(values), texts=set(values.values())
            )
        if name == "turn":
            self._long_enough(variable)
            return Value(variable, "number", turn_bounds(variable, max(self.turns.values())))
        if name == "changed":
            closed = self._where(lambda item: item.kind != "open", node.span)
            if not (items := closed & self._long_enough(variable)):
                fix = "say what should change, as in `changed(SIGNAL)`"
                raise Mistake("matches-nothing", "only open questions have a follow-up", node.span, fix)
            return Value(variable, "truth", items=items)
        if name in RESOURCES:  # Last, so that a spec's own use of the name stands.
            return Value(variable, "number", (0, math.inf))
        if variable == CHOSEN:
            return Value(variable, "truth", items=self._where(lambda item: bool(item.options), node.span))
        if name == "called":
            return self._called("", node.span)
        if name == "option":
            raise Mistake(
                "bad-expression", "`option` needs a key or role", node.span, "write `option is ROLE`"
            )
        known = [
            *RESERVED,
            *RESOURCES,
            "turn",
            "changed",
            "called",
            *self.signals,
            *self.codebooks,
            *self.attributes,
        ]
        raise Reported if self.incomplete else unknown("value, signal or attribute", name, known, node.span)

    def _look_back(self, call: Node, part: Value) -> Value:
        expression, function = look_back(call, part.expression), call[0].value
        items = self._long_enough(expression)
        items = items if part.items is None else items & part.items
        if function in ("first", "previous"):
            return part._replace(expression=expression, items=items)
        if function == "changed":
            return Value(expression, "truth", items=items)
        _expect(part, ("truth",))
        most = max((self.turns[item] for item in items), default=1)
        return Value(expression, "number", turn_bounds(expression, most), items)

    def _long_enough(self, value: Expr) -> frozenset[str]:
        self.selector.charge(len(self.turns), value.span)
        if self.incomplete and not self.turns:
            raise Reported
        return long_enough(self.turns, value)

    def _searched(self, signal: str, span: Span) -> frozenset[str]:
        """Return the open questions that have all that the signal looks at."""
        parts, attributes = self.needs(signal, span)
        items = self._where(lambda item: item.kind == "open" and item.terms.keys() >= set(attributes), span)
        return items & (self._called("", span).items or frozenset()) if "tool" in parts else items

    def _called(self, name: str, span: Span) -> Value:
        if self.incomplete and name not in self.tools:
            raise Reported
        if not self.tools:
            raise Mistake("matches-nothing", "no item is offered a tool", span, 'add `tools from "FILE"`')
        offers = [look_up("tool", name, self.tools, span)] if name else self.tools.values()
        self.selector.charge(sum(map(len, offers)), span)
        return Value(Called(name, span=span), "truth", items=frozenset[str]().union(*offers))

    def _coordinate(self, name: str) -> Collection[str] | None:
        if self.incomplete:
            return None
        items = self.items.values()
        match name:
            case "side":
                return {side.name for item in items for side in item.sides}
            case "framing":
                return {framing for item in items for framing in item.framings}
            case "variant":
                return [BASE, *(level.name for level in self.levels)]
            case _:
                return {"item": self.items, "language": self.languages, "outcome": OUTCOMES}[name]

    def _option(self, kind: type[Named], name: Node, scope: Scope, result: Type) -> Value:
        role = plain(name, scope)
        if role not in self._roles:
            mistake = unknown("option or role", role, self._roles, name.span, "matches-nothing")
            raise Reported if self.incomplete else mistake
        items = self._where(lambda item: bool(item.options), name.span)
        return Value(kind(role, span=name.span), result, items=items)


def common_items(parts: list[Value]) -> frozenset[str] | None:
    sets = [part.items for part in parts if part.items is not None]
    return sets[0].intersection(*sets[1:]) if sets else None


def _operation(node: Node, parts: list[Value]) -> Value:
    if node.kind in LOGIC:
        types: tuple[Type, ...] = ("truth",)
    elif node.kind in ("equal", "unequal") and parts[0].type == "text":
        types = ("text",)
        for side, other in (parts, parts[::-1]):
            if side.texts is not None and isinstance(text := other.expression, String):
                name = next(one.name for one in side.expression.walk() if isinstance(one, Named))
                one_of(name, text.value, sorted(side.texts), text.span)
    else:
        types = ("number", "truth")
    lowered = Apply(node.kind, tuple(_expect(part, types).expression for part in parts), span=node.span)
    if node.kind in ARITHMETIC:
        return Value(
            lowered,
            "number",
            combined_bounds(node.kind, [part.bounds for part in parts]),
            common_items(parts),
        )
    return Value(lowered, "truth", items=common_items(parts))


def _expect(value: Value, types: tuple[Type, ...]) -> Value:
    if value.type not in types:
        words = {"number": "a number", "truth": "true or false", "text": "text"}
        message = f"this is {words[value.type]}, and {words[types[0]]} is needed here"
        fix = 'compare it, as in `yes > 0.5` or `side == "negation"`'
        raise Mistake("bad-expression", message, value.expression.span, fix)
    return value
