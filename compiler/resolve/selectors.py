"""Resolve a selector, such as `claim and not tag control`, to item ids."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

from ...dsl.tree import Node, Span
from .. import limits
from ..model.audit import KINDS, ItemKind
from ..problems import Mistake, Reported, limit, matches_nothing, unknown
from ..project.tables import Scope
from .evaluation import constant, evaluator, set_operators
from .wording import plain


class Selectable(Protocol):
    @property
    def id(self) -> str: ...
    @property
    def kind(self) -> ItemKind: ...
    @property
    def tags(self) -> tuple[str, ...]: ...


class Selector:
    def __init__(self, items: Iterable[Selectable], incomplete: bool = False) -> None:
        """`incomplete` says that a mistake has kept some items out, which may be why a name is missing."""
        self._incomplete = incomplete
        self._work = 0
        self._positions: dict[str, int] = {}
        kinds: dict[str, set[str]] = {kind: set() for kind in KINDS}
        tags: dict[str, set[str]] = defaultdict(set)
        for item in items:
            self._positions[item.id] = len(self._positions)
            kinds[item.kind].add(item.id)
            for tag in item.tags:
                tags[tag].add(item.id)
        self.everything = frozenset(self._positions)
        self._kinds = {kind: frozenset(ids) for kind, ids in kinds.items()} | {"all": self.everything}
        if not kinds["rating"] and "rating" in self.everything:
            del self._kinds["rating"]  # In a spec with no ratings, the word is free to name an item.
        self._tags = {tag: frozenset(ids) for tag, ids in tags.items()}

    def select(self, expression: Node, scope: Scope) -> frozenset[str]:
        """Find the items that it selects. To select none is a mistake."""
        self.charge(
            sum(node.kind == "not" for node in expression.walk()) * len(self.everything), expression.span
        )
        operators = set_operators(self.everything)
        evaluate = evaluator(expression, lambda node: self._leaf(node, scope), operators)
        selected: frozenset[str] = evaluate(None)
        if not selected:
            raise self.nothing("this selects no item", expression.span)
        return selected

    def select_all(self, clauses: Sequence[tuple[Node, Scope]]) -> frozenset[str]:
        """Return the items that every `on` clause selects."""
        selected = self.everything
        for clause, scope in clauses:
            selected &= self.select(clause[0], scope)
        return selected

    def in_order(self, ids: Iterable[str]) -> tuple[str, ...]:
        return tuple(sorted(ids, key=self._positions.__getitem__))

    def tagged(self, tag: str, span: Span) -> frozenset[str]:
        if tag not in self._tags:
            if self._incomplete:
                raise Reported
            raise unknown("item tagged", tag, self._tags, span, "matches-nothing")
        return self._tags[tag]

    def item(self, name: Node, scope: Scope) -> str:
        if (item := plain(name, scope)) not in self.everything:
            raise Reported if self._incomplete else unknown("item", item, self._positions, name.span)
        return item

    def nothing(self, message: str, span: Span, fix: str = "widen it, or remove it") -> Exception:
        return Reported() if self._incomplete else matches_nothing(message, span, fix)

    def charge(self, items: int, span: Span) -> None:
        self._work += items
        limit("items in all selections", self._work, limits.SELECTED, span)

    def _leaf(self, node: Node, scope: Scope) -> Callable[[None], frozenset[str]]:
        if node.kind == "tag":
            selected = self.tagged(plain(node[0], scope), node[0].span)
        elif node.kind == "name" and node.value in self._kinds:
            selected = self._kinds[node.value]
            if node.value in self.everything and selected != frozenset([node.value]):
                message = f"`{node.value}` could mean the item of that name, or every item of that kind"
                fix = f'write "{node.value}" in quotes for the item, or rename the item'
                raise Mistake("duplicate-name", message, node.span, fix)
        elif node.kind == "name" and node.value in self._tags and node.value not in self.everything:
            raise Mistake("unknown-name", f"`{node.value}` is a tag", node.span, f"write `tag {node.value}`")
        elif node.kind in ("name", "string"):
            selected = frozenset([self.item(node, scope)])
        else:
            fix = "join kinds, `tag`s and item names with `and`, `or` and `not`"
            raise Mistake("bad-expression", "this cannot select items", node.span, fix)
        self.charge(len(selected), node.span)
        return constant(selected)
