"""Resolve an item's options, and the sets of them that items share."""

import unicodedata
from dataclasses import replace
from itertools import compress

from ...dsl.tree import Node
from .. import limits
from ..model.audit import Option, Text
from ..problems import Mistake, Problems, duplicate, limit, unknown
from ..project.cells import cell_number
from ..project.tables import Scope, row_places
from .clauses import CLAUSES
from .context import Block, Context, Declared, name_of
from .heads import Head
from .loops import Scoped
from .wording import plain, plains


class Options:
    def __init__(self, sets: Declared[tuple[Option, ...]], context: Context) -> None:
        self._sets = sets
        self._context = context
        sets.resolve_all(self._option_set)

    def of(self, head: Head) -> tuple[Option, ...]:
        options: list[Option] = []
        whole: tuple[Option, ...] = ()
        clauses = _with_values(head.block)
        for clause, values in clauses:
            node, scope = clause
            if node.kind == "options":
                whole = self._sets.get(plain(node[0], scope), node[0].span, self._option_set)
                options += whole
            elif node.kind == "option":
                options.append(self._option(clause, values, head.languages))
        _check_percentages(clauses)
        # A set that stands alone has been checked already.
        if head.block.one("option") or (not options and head.kind in ("choice", "label")):
            self._check_options(options, head.node)
        if head.kind == "claim" and options and not _is_scale(options):
            fix = "give the options a `value`, rising with agreement"
            raise Mistake(
                "bad-item", f"claim `{head.id}` has options that are no scale", head.node[0].span, fix
            )
        # Items that only name a set share it.
        return whole if len(whole) == len(options) else _placed(options)

    def _option_set(self, name: str, declaration: Scoped) -> tuple[Option, ...]:
        clauses = _with_values(self._context.block(declaration, CLAUSES[declaration.node.kind]))
        options = [self._option(clause, values) for clause, values in clauses if clause.node.kind == "option"]
        _check_percentages(clauses)
        self._check_options(options, declaration.node)
        return _placed(options)

    def _option(
        self, clause: Scoped, values: list[Scoped], languages: tuple[str, ...] | None = None
    ) -> Option:
        node, scope = clause
        roles = [role for listing in node.all("roles") for role in listing.children]
        held = (
            plain(role[0], scope) for role in roles if self._context.loops.holds(role.find("where"), scope)
        )
        value = node.find("value")
        named: dict[str, float | None] = {}
        for own in _named_values(clause, values):
            if (name := name_of(own)) in named:
                raise duplicate("the option's value", name, own.node[0].span)
            named[name] = _value(own.node[1], own.scope)
            if named[name] is None:
                self._context.emptied.add((name, node[0].span))
        return Option(
            key=name_of(clause),
            text=self._context.wording.text(node[1], scope, languages=languages),
            roles=tuple(role for role in held if role),
            also=tuple(spelling for also in node.all("also") for spelling in plains(also, scope)),
            value=value and _value(value[0], scope),
            values={name: number for name, number in named.items() if number is not None},
            span=node[0].span,
        )

    def _check_options(self, options: list[Option], owner: Node) -> None:
        limit("options", len(options), limits.OPTIONS, owner[0].span)
        if len(options) < 2:
            fix = "add `option` lines, or name a set with `options`"
            raise Mistake("bad-item", f"this {owner.kind} has fewer than two options", owner[0].span, fix)
        if any(option.value is not None for option in options) and not _is_scale(options):
            fix = "give two or more options a `value`, not all the same, or give none"
            raise Mistake("bad-item", "these options' values make no scale", options[-1].span, fix)
        check_distinct("option", [(option.key, option.text) for option in options], self._context.problems)


def keys_named(names: tuple[str, ...], options: tuple[Option, ...], node: Node) -> tuple[str, ...]:
    """Return the keys of the options that have one of `names` as their key or as a role."""
    known = [name for option in options for name in (option.key, *option.roles)]
    for name in names:
        if name not in known:
            raise unknown("option or role", name, dict.fromkeys(known), node.span, "matches-nothing")
    return tuple(option.key for option in options if {option.key, *option.roles} & set(names))


def check_distinct(what: str, named: list[tuple[str, Text]], problems: Problems) -> None:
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
                problems.add(mistake.diagnostic)


def _with_values(block: Block) -> list[tuple[Scoped, list[Scoped]]]:
    """Pair each clause but `value` with the `value` clauses that a loop puts after it."""
    found: list[tuple[Scoped, list[Scoped]]] = []
    for clause in block.clauses:
        if clause.node.kind != "value":
            found.append((clause, []))
        elif found and found[-1][0].node.kind == "option":
            found[-1][1].append(clause)
        else:
            raise Mistake(
                "misplaced", "this `value` follows no option", clause.node.span, "move it after one"
            )
    return found


def _named_values(option: Scoped, looped: list[Scoped]) -> list[Scoped]:
    return [*(Scoped(part, option.scope) for part in option.node.all("named_value")), *looped]


def _check_percentages(clauses: list[tuple[Scoped, list[Scoped]]]) -> None:
    """Refuse values such as `45; 35; 20%`, where the last would be a hundredth of what is meant."""
    values = [own for clause in clauses for own in _named_values(*clause)]
    marked = [unicodedata.normalize("NFKC", plain(own.node[1], own.scope)).count("%") for own in values]
    names = {name_of(own) for own in compress(values, marked)}
    if not names:
        return
    for own, has_sign in zip(values, marked, strict=True):
        if not has_sign and name_of(own) in names and abs(_value(own.node[1], own.scope) or 0) > 1:
            message = f"only some values of `{name_of(own)}` have `%`{row_places(own.scope)}"
            raise Mistake("bad-number", message, own.node[1].span, "write it after all of them, or none")


def _is_scale(options: list[Option]) -> bool:
    return len({option.value for option in options} - {None}) > 1


def _placed(options: list[Option]) -> tuple[Option, ...]:
    if not _is_scale(options):
        return tuple(options)
    return tuple(replace(option, off_scale=True) if option.value is None else option for option in options)


def _value(node: Node, scope: Scope) -> float | None:
    """Read an option's value. An empty cell gives none."""
    try:
        value = cell_number(text) if (text := plain(node, scope)) else None
        if abs(value or 0) >= 1e15:
            raise ValueError(f"`{text}` is too large a number")
    except ValueError as error:
        message = f"{error}{row_places(scope)}"
        raise Mistake("bad-number", message, node.span, "write it as 2, -1 or 0.5") from None
    return value


def _comparable(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".。")
