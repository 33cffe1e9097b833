"""Resolve framings, which are averaged, and variants, which are reported apart."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

from ...base.digests import digest
from ...dsl.tree import Node
from .. import limits
from ..model.audit import BASE, Level, Setup
from ..model.comparisons import BUILT_IN_AXES
from ..problems import Mistake, duplicate, limit, look_up
from .clauses import CLAUSES
from .context import Context, name_of, number_within, whole_within
from .heads import Head
from .loops import Scoped
from .selectors import Selector
from .setups import resolve_setup
from .wording import plain, plains


class Framing(NamedTuple):
    setup: Setup
    claims: frozenset[str]


def resolve_framing(
    declaration: Scoped, claims: frozenset[str], selector: Selector, context: Context
) -> Framing:
    block = context.block(declaration, CLAUSES["framing"])
    selected = selector.select_all(block.many("on")) & claims
    selector.charge(len(selected), declaration.node.span)
    if not selected:
        raise selector.nothing("this framing applies to no claim", declaration.node[0].span)
    return Framing(resolve_setup(block, context, ["sentence"]), selected)


class Variants:
    def __init__(
        self,
        heads: Mapping[str, Head],
        framings: Mapping[str, Framing | None],
        seed: int,
        selector: Selector,
        context: Context,
    ) -> None:
        self._heads = heads
        self._framings = framings
        self._seed = seed
        self._selector = selector
        self._context = context
        self._names = {BASE}

    def resolve(self, name: str, declaration: Scoped) -> tuple[Level, ...]:
        span = declaration.node[0].span
        if name in BUILT_IN_AXES:
            raise Mistake(
                "duplicate-name", f"`{name}` means something else after `across`", span, "rename it"
            )
        block = self._context.block(declaration, CLAUSES["variant"])
        limit("levels", len(self._names) + len(block.many("level")), limits.LEVELS, span)
        if not block.many("level"):
            raise Mistake("bad-item", f"variant `{name}` has no level", span, "add `level NAME { ... }`")
        setups: list[Setup] = []
        titles: list[str] = []
        for level in block.many("level"):
            clauses = self._context.block(level, CLAUSES["level"])
            setups.append(resolve_setup(clauses, self._context, ["sentence", "question"]))
            titles.append(clauses.read("title", plain) or "")

        selected = self._selector.select_all(block.many("on"))
        self._selector.charge(len(selected) * len(setups), span)
        framings = None
        if under := block.one("under"):
            framings = plains(*under)
            selected = self._under(selected, framings, under.node)
        if any(setup.order for setup in setups):
            selected = frozenset(item for item in selected if self._heads[item].has_options)
        if any(setup.apart for setup in setups):
            selected = frozenset(item for item in selected if self._heads[item].block.one("together"))
        if not selected:
            raise self._selector.nothing(f"variant `{name}` applies to no item that it could change", span)
        if sample := block.one("sample"):
            selected = self._sample(selected, sample.node[0])
        items = self._selector.in_order(selected)
        return tuple(
            self._named(
                Level(name_of(level), name, (setup,), items, framings, title=title, span=level.node[0].span)
            )
            for level, setup, title in zip(block.many("level"), setups, titles, strict=True)
        )

    def cross(self, declaration: Scoped, variants: Mapping[str, Sequence[Level] | None]) -> list[Level]:
        node, scope = declaration
        names = [plain(name, scope) for name in node.children]
        parts = [
            look_up("variant", name, variants, at.span) for name, at in zip(names, node.children, strict=True)
        ]
        if len(set(names)) != len(names) or len(names) < 2:
            raise Mistake("bad-item", "`cross` takes two or more different variants", node.span)
        count = math.prod(map(len, parts))
        limit("levels", len(self._names) + count, limits.LEVELS, node.span)
        firsts = [levels[0] for levels in parts]
        selected = frozenset(firsts[0].items).intersection(*(level.items for level in firsts))
        framings = None
        if restricted := [level.framings for level in firsts if level.framings is not None]:
            framings = tuple(name for name in restricted[0] if all(name in other for other in restricted))
            selected = self._under(selected, framings, node)
        if not selected:
            raise self._selector.nothing("these variants have no item in common", node.span)
        self._selector.charge(len(selected) * count, node.span)
        crossed = Level("", "+".join(names), (), self._selector.in_order(selected), framings, span=node.span)
        return [
            self._named(
                replace(
                    crossed,
                    name="+".join(level.name for level in levels),
                    title=" and ".join(level.title or level.name for level in levels)
                    if any(level.title for level in levels)
                    else "",
                    setups=tuple(setup for level in levels for setup in level.setups),
                )
            )
            for levels in product(*parts)
        ]

    def _named(self, level: Level) -> Level:
        """Claim the level's name. Reports name a level without its variant, so no two may share one."""
        if level.name in self._names:
            raise duplicate("level", level.name, level.span)
        self._names.add(level.name)
        return level

    def _under(self, selected: frozenset[str], framings: Sequence[str], node: Node) -> frozenset[str]:
        framed: set[str] = set()
        for name in framings:
            framed |= look_up("framing", name, self._framings, node.span).claims
        return frozenset(item for item in selected if item in framed or self._heads[item].kind != "claim")

    def _sample(self, selected: frozenset[str], size: Node) -> frozenset[str]:
        """Draw items by a random key for each id, so that adding one displaces at most one other."""
        if size.value.endswith("%"):
            count = math.ceil(round(number_within(size, 0.0001, 1) * len(selected), 9))
        else:
            count = whole_within(size, 1, limits.ITEMS)
        return frozenset(sorted(selected, key=lambda item: digest(["sample", self._seed, item]))[:count])
