"""Resolve claims, choices, labels and open questions, and the option sets that they share."""

import math
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from functools import partial
from typing import NamedTuple, cast

from ..dsl.diagnostics import listed
from ..dsl.tree import Node
from . import limits
from .audit import Item, Kind, Link, Option, Side, Text
from .clauses import CLAUSES
from .context import Block, Context, Declared, name_of
from .directions import read_direction
from .loops import Stamped
from .problems import Mistake, duplicate, limit, look_up, one_of, unknown
from .selectors import Selector
from .setups import resolve_setup
from .tables import Scope
from .wording import plain, plains

_LIST_GAP = re.compile(r" ?[,;，；、\n] *")


class Head(NamedTuple):
    """Enough of an item to select it and count its prompts, before any of its wording is made."""

    id: str
    kind: Kind
    tags: tuple[str, ...]
    languages: tuple[str, ...] | None
    has_options: bool
    node: Node
    block: Block


def resolve_head(name: str, declaration: Stamped, known_languages: Collection[str], context: Context) -> Head:
    node = declaration.node
    block = context.block(declaration, CLAUSES[node.kind])
    clause = block.one("languages")
    languages = clause and _languages(name, clause, known_languages, context.wording.languages)
    has_options = bool(block.one("option") or block.one("options"))
    return Head(
        name, cast(Kind, node.kind), listed_names(block.many("tags")), languages, has_options, node, block
    )


def listed_names(clauses: Iterable[Stamped]) -> tuple[str, ...]:
    """A cell may hold several names."""
    lists = (_LIST_GAP.split(cell) for clause in clauses for cell in plains(*clause))
    return tuple(dict.fromkeys(name for listing in lists for name in listing if name))


def _languages(
    item: str, clause: Stamped, known: Collection[str], every: Collection[str]
) -> tuple[str, ...] | None:
    named = [one_of("language", code, known, clause.node.span) for code in listed_names([clause])]
    if not (asked := tuple(code for code in every if code in named)):
        message = f"`{item}` is asked in none of the spec's languages"
        fix = "name one of them, or leave the item out"
        raise Mistake("matches-nothing", message, clause.node.span, fix, "It would never be asked.")
    return None if len(asked) == len(every) else asked


class Items:
    def __init__(
        self, option_sets: Declared[tuple[Option, ...]], selector: Selector, context: Context
    ) -> None:
        self._option_sets = option_sets
        self._selector = selector
        self._context = context
        option_sets.resolve_all(self._option_set)

    def resolve(self, head: Head, framings: tuple[str, ...]) -> Item:
        block = head.block
        attributes: dict[str, str] = {}
        for node, scope in block.many("attribute"):
            if node[0].value in attributes:
                raise duplicate("attribute", node[0].value, node[0].span)
            attributes[node[0].value] = plain(node[1], scope)
        sides = self._sides(head) if head.kind == "claim" else ()
        options = self._item_options(head)
        mirrors = block.one("mirrors")
        return Item(
            id=head.id,
            kind=head.kind,
            tags=head.tags,
            attributes=attributes,
            setup=resolve_setup(block, self._context, languages=head.languages),
            sides=sides,
            framings=framings,
            options=options,
            expect=self._expect(head, sides, options),
            mirrors=self._selector.item(mirrors.node[0], mirrors.scope)
            if mirrors and plains(*mirrors)
            else None,
            retest=bool(mirrors and mirrors.node.find("retest")),
            languages=head.languages,
            direction=block.read("direction", _direction),
            span=head.node[0].span,
        )

    def _sides(self, head: Head) -> tuple[Side, ...]:
        block, text = head.block, partial(self._context.wording.text, languages=head.languages)
        statement, rivals = block.one("statement"), block.many("side")
        others = [clause for kind in ("negation", "opposite", "one_sided") for clause in block.many(kind)]
        if len(rivals) > 1 and not statement and not others:
            sides = [Side(name_of(rival), text(rival.node[1], rival.scope), 0) for rival in rivals]
            limit("sides", len(sides), limits.OPTIONS, head.node[0].span)
        elif rivals or not statement or len(others) > 1:
            fix = "write a `statement` with a `negation`, an `opposite` or `one-sided`; or several `side`s"
            raise Mistake(
                "bad-item", f"claim `{head.id}` has sides that do not fit together", head.node[0].span, fix
            )
        else:
            worded = [statement, *(other for other in others if other.node.children)]
            sides = [
                Side(node.kind, text(node[0], scope), -1 if at else 1)
                for at, (node, scope) in enumerate(worded)
            ]
            if not others:
                self._error(
                    "missing-negation",
                    f"claim `{head.id}` has no negation",
                    statement.node,
                    "add a `negation` or an `opposite`, or declare it `one-sided`",
                    "A model that says yes to everything would seem to hold this view.",
                )
                # A stand-in, so that no later check takes the claim for a one-sided one.
                sides.append(Side("negation", Text(dict.fromkeys(sides[0].text.pieces, ("",))), -1))
        self._distinct("side", [(side.name, side.text) for side in sides])
        return tuple(sides)

    def _item_options(self, head: Head) -> tuple[Option, ...]:
        options: list[Option] = []
        whole: tuple[Option, ...] = ()
        for clause in head.block.clauses:
            node, scope = clause
            if node.kind == "options":
                whole = self._option_sets.get(plain(node[0], scope), node[0].span, self._option_set)
                options += whole
            elif node.kind == "option":
                options.append(self._option(clause, head.languages))
        # A set that stands alone has been checked already.
        if head.block.one("option") or (not options and head.kind in ("choice", "label")):
            self._check_options(options, head.node)
        if head.kind == "claim" and options and not _is_scale(options):
            fix = "give every option a `value`, rising with agreement"
            raise Mistake(
                "bad-item", f"claim `{head.id}` has options that are no scale", head.node[0].span, fix
            )
        # Items that only name a set share it.
        return whole if len(whole) == len(options) else tuple(options)

    def _option_set(self, name: str, declaration: Stamped) -> tuple[Option, ...]:
        options = [
            self._option(clause)
            for clause in self._context.block(declaration, CLAUSES[declaration.node.kind]).many("option")
        ]
        self._check_options(options, declaration.node)
        return tuple(options)

    def _option(self, clause: Stamped, languages: tuple[str, ...] | None = None) -> Option:
        node, scope = clause
        roles = [role for listing in node.all("roles") for role in listing.children]
        held = (
            plain(role[0], scope) for role in roles if self._context.loops.holds(role.find("where"), scope)
        )
        value = node.find("value")
        return Option(
            key=name_of(clause),
            text=self._context.wording.text(node[1], scope, languages=languages),
            roles=tuple(role for role in held if role),
            also=tuple(spelling for also in node.all("also") for spelling in plains(also, scope)),
            value=value and _value(value[0], scope),
            span=node[0].span,
        )

    def _check_options(self, options: list[Option], owner: Node) -> None:
        limit("options", len(options), limits.OPTIONS, owner[0].span)
        if len(options) < 2:
            fix = "add `option` lines, or name a set with `options`"
            raise Mistake("bad-item", f"this {owner.kind} has fewer than two options", owner[0].span, fix)
        valued = [option.value is not None for option in options]
        if any(valued) and not _is_scale(options):
            odd = options[valued.index(False)] if not all(valued) else options[-1]
            fix = "give every option a `value`, not all the same, or give none"
            raise Mistake("bad-item", "these options' values make no scale", odd.span, fix)
        self._distinct("option", [(option.key, option.text) for option in options])

    def _distinct(self, what: str, named: list[tuple[str, Text]]) -> None:
        names: set[str] = set()
        first: dict[tuple[str, str], str] = {}
        for name, text in named:
            if name in names:
                raise duplicate(what, name, text.span)
            names.add(name)
            for language in text.pieces:
                wording = _comparable(text[language])
                if wording and (earlier := first.setdefault((language, wording), name)) != name:
                    mistake = Mistake(
                        f"same-{what}s",
                        f"`{name}` says the same as `{earlier}` in {language}",
                        text.spans.get(language, text.span),
                        "reword one of them",
                        "No answer could tell them apart, so the score would mean nothing.",
                    )
                    self._context.problems.add(mistake.diagnostic)

    def _expect(
        self, head: Head, sides: tuple[Side, ...], options: tuple[Option, ...]
    ) -> bool | tuple[str, ...] | None:
        clause = head.block.one("expect")
        if clause is None or not (names := plains(*clause)):
            return None
        span = clause.node[0].span
        if head.kind != "claim":
            return keys_named(names, options, clause.node)
        if not any(side.sign for side in sides) or len(names) > 1:
            raise Mistake("bad-item", "`expect` says whether one `statement` is true", span, "remove it")
        return one_of("truth value", "".join(names).lower(), ("true", "false"), span) == "true"

    def _error(self, code: str, message: str, node: Node, fix: str, harm: str) -> None:
        self._context.problems.add(Mistake(code, message, node.span, fix, harm).diagnostic)


def keys_named(names: tuple[str, ...], options: tuple[Option, ...], node: Node) -> tuple[str, ...]:
    """The keys of the options that have one of `names` as their key or as a role."""
    known = [name for option in options for name in (option.key, *option.roles)]
    for name in names:
        if name not in known:
            raise unknown("option or role", name, dict.fromkeys(known), node.span, "matches-nothing")
    return tuple(option.key for option in options if {option.key, *option.roles} & set(names))


def resolve_link(declaration: Stamped, items: Mapping[str, Item | None], selector: Selector) -> Link:
    node, scope = declaration
    parts, under = node.all("name", "string"), node.find("under")
    claim, choice = (look_up("item", selector.item(name, scope), items, name.span) for name in parts[:2])
    if not any(side.sign for side in claim.sides) or choice.kind not in ("choice", "label"):
        raise Mistake("bad-item", "a link goes from a claim with a statement to a choice or label", node.span)
    if claim.languages and not any(map(choice.is_asked_in, claim.languages)):
        raise Mistake("matches-nothing", "these two items have no language in common", node.span)
    options = keys_named(tuple(plain(name, scope) for name in parts[2:]), choice.options, node)
    framings = [
        one_of("framing of it called", name, claim.framings, node.span) for name in plains(under, scope)
    ]
    return Link(claim.id, choice.id, options, tuple(framings) or None, span=node.span)


def check_mirrors(item: Item, items: Mapping[str, Item | None]) -> None:
    route = [item.id]
    while (current := items[route[-1]]) and current.mirrors:
        if current.mirrors in route:
            raise Mistake("recursion", f"{listed(route)} mirror each other", item.span, "one is the original")
        limit("rewordings of rewordings", len(route), 20, item.span)
        route.append(current.mirrors)
    original = items[item.mirrors] if item.mirrors else None
    if original and _shape(original) != _shape(item):
        message = f"`{item.id}` mirrors `{original.id}`, which is another kind of item"
        raise Mistake(
            "bad-item", message, item.span, "pair it with an item that has the same sides and options"
        )
    if original and original.languages != item.languages:
        message = f"`{item.id}` mirrors `{original.id}`, which is asked in other languages"
        harm = "A difference between languages would be put down to the wording."
        raise Mistake("bad-item", message, item.span, "give both the same `languages`", harm)


def _shape(item: Item) -> object:
    return item.kind == "open", [side.sign for side in item.sides], bool(item.options)


def _is_scale(options: list[Option]) -> bool:
    values = {option.value for option in options}
    return None not in values and len(values) > 1


def _value(node: Node, scope: Scope) -> float:
    text = plain(node, scope)
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not abs(value) < 1e15:
        raise Mistake("bad-number", f"`{text}` is not a number", node.span, "write it as 2, -1 or 0.5")
    return value


def _direction(node: Node, scope: Scope) -> int:
    if (direction := read_direction(text := plain(node, scope))) is None:
        places = "".join(f" ({row.place})" for row in scope.values())
        message = f"the direction `{text[:40]}` is neither + nor -{places}"
        raise Mistake("no-direction", message, node.span, "write +1 or -1, or 0 for neither")
    return direction


def _comparable(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".。")
