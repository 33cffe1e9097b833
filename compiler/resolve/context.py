"""What resolving any declaration needs: the wording, the loops, and a checked view of its block."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Generic, NamedTuple, TypeVar

from ...base.words import listed
from ...dsl.tree import Node, Span
from .. import limits
from ..problems import Mistake, Problems, Reported, duplicate, limit, look_up
from ..project.tables import Scope, row_places
from .clauses import TURNS
from .evaluation import number
from .loops import Loops, Scoped
from .wording import Wording, plain

T = TypeVar("T")

# Clauses that a block may have more than once.
_REPEATABLE = {
    *TURNS,
    "allow",
    "attribute",
    "compare",
    "regress",
    "image",
    "include",
    "keep",
    "level",
    "on",
    "option",
    "side",
    "state",
    "tags",
    "value",
    "drop",
    "merge",
    "score",
    "where",
}


class Block:
    """A declaration's clauses by kind, with loops expanded."""

    def __init__(self, clauses: Iterable[Scoped]) -> None:
        self.clauses = list(clauses)
        self._by_kind: dict[str, list[Scoped]] = {}
        for clause in self.clauses:
            self._by_kind.setdefault(clause.node.kind, []).append(clause)

    def many(self, kind: str) -> Sequence[Scoped]:
        return self._by_kind.get(kind, ())

    def has_any(self, kinds: frozenset[str]) -> bool:
        return not kinds.isdisjoint(self._by_kind)

    def one(self, kind: str) -> Scoped | None:
        return self._by_kind[kind][0] if kind in self._by_kind else None

    def read(self, kind: str, how: Callable[[Node, Scope], T]) -> T | None:
        """Return the first part of the clause, read by `how`."""
        clause = self.one(kind)
        return clause and how(clause.node[0], clause.scope)


class Context(NamedTuple):
    problems: Problems
    loops: Loops
    wording: Wording
    # The options whose value of a name is an empty cell in some row: the name, and the option's span.
    emptied: set[tuple[str, Span]]

    def block(self, declaration: Scoped, allowed: Sequence[str], skip: int = 1) -> Block:
        """Collect a declaration's clauses. `skip` counts the parts before them, such as its name."""
        node, scope = declaration
        kept: list[Scoped] = []
        seen: set[str] = set()
        for clause in self.loops.expand(node.children[skip:], scope, declaration):
            kind, span = clause.node.kind, clause.node.span
            if kind not in allowed and kind not in ("allow", "together"):
                fix = f"`{node.kind}` takes {listed(map(_keyword, allowed), most=20)}"
                message = f"`{_keyword(kind)}` does not belong in `{node.kind}`"
                self.problems.add(Mistake("misplaced", message, span, fix).diagnostic)
            elif kind in seen and kind not in _REPEATABLE:
                self.problems.add(duplicate("the clause", _keyword(kind), span).diagnostic)
            else:
                seen.add(kind)
                kept.append(clause)
        block = Block(kept)
        limit("options", len(block.many("option")), limits.OPTIONS, node[0].span)
        return block


class Declared(Generic[T]):
    """Declarations of one sort. Each is resolved when first named, so their order means nothing."""

    def __init__(self, what: str, declarations: Iterable[Scoped], problems: Problems) -> None:
        self.what = what
        self.by_name: dict[str, Scoped] = {}
        self._problems = problems
        self._resolved: dict[str, T | None] = {}
        self._under_way: list[str] = []
        for declaration in declarations:
            with problems.recovering():
                name = name_of(declaration)
                if name in self.by_name:
                    raise duplicate(what, name, declaration.node[0].span)
                self.by_name[name] = declaration

    def get(self, name: str, span: Span, resolve: Callable[[str, Scoped], T]) -> T:
        declaration = look_up(self.what, name, self.by_name, span)
        if name in self._under_way:
            raise Mistake("recursion", f"{self.what} `{name}` is defined by itself", span, "break the circle")
        limit("declarations that name one another", len(self._under_way), 12, span)
        if name not in self._resolved:
            self._resolved[name] = None
            self._under_way.append(name)
            with self._problems.recovering():
                self._resolved[name] = resolve(name, declaration)
            self._under_way.pop()
        return look_up(self.what, name, self._resolved, span)

    def resolve_all(self, resolve: Callable[[str, Scoped], T]) -> dict[str, T]:
        """Resolve every declaration, and return those without a mistake, in their order."""
        resolved: dict[str, T] = {}
        for name, declaration in self.by_name.items():
            try:
                resolved[name] = self.get(name, declaration.node.span, resolve)
            except Reported:
                continue
        return resolved

    def with_broken(self, resolved: Mapping[str, T]) -> dict[str, T | None]:
        """Add None for each declaration that had a mistake, as `look_up` takes them."""
        return {name: resolved.get(name) for name in self.by_name}


def name_of(declaration: Scoped) -> str:
    node = declaration.node[0]
    name = plain(node, declaration.scope)
    if not name.strip() or not name.isprintable():
        places = row_places(declaration.scope)
        raise Mistake("empty-text", f"this name is empty or unprintable{places}", node.span, "give it a name")
    return name


def number_within(node: Node, low: float, high: float) -> float:
    if not low <= (value := number(node)) <= high:
        raise Mistake("bad-number", f"this must be from {low:,} to {high:,}", node.span)
    return value


def whole_within(node: Node, low: int, high: int) -> int:
    if not node.value.lstrip("+-").isdigit():
        raise Mistake("bad-number", "this must be a whole number", node.span)
    return int(number_within(node, low, high))


def _keyword(kind: str) -> str:
    return kind.replace("_", "-")
