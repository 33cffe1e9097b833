"""Collect every name that a spec declares, with its loops expanded. No mistake stops it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from ..compiler.checks.review import WARNINGS
from ..compiler.model.audit import BASE, KINDS, OUTCOMES, READS
from ..compiler.model.comparisons import BUILT_IN_AXES
from ..compiler.model.expressions import FUNCTIONS, RESOURCES
from ..compiler.problems import Abandoned, Problems
from ..compiler.project.files import Project
from ..compiler.project.tables import Scope, Table, load_table
from ..compiler.resolve.heads import listed_names
from ..compiler.resolve.loops import Loops, Scoped
from ..compiler.resolve.turn_values import FUNCTIONS as TURN_FUNCTIONS
from ..compiler.resolve.values import OF_NAMED_VALUES, RESERVED
from ..compiler.resolve.wording import plain
from ..dsl.tree import Node, Span
from .projects import Main
from .trees import salvage

# The sort of name that each rule begins with.
_DECLARES = {
    **dict.fromkeys(KINDS, "item"),
    **dict.fromkeys(("index", "measure"), "measure"),
    **dict.fromkeys(("signal", "rubric"), "signal"),
    **dict.fromkeys(("labels", "scale"), "option set"),
    **{kind: kind for kind in ("framing", "variant", "level", "family", "codebook", "table", "language")},
    **{kind: kind for kind in ("attribute", "option", "role", "side")},
}
_BUILT_IN: dict[str, Sequence[str]] = {
    "kind": (*KINDS, "all"),
    "value": (
        *RESERVED,
        *RESOURCES,
        *FUNCTIONS,
        *OF_NAMED_VALUES,
        "chosen",
        "consistency",
        "probability",
        "called",
        "turn",
        *TURN_FUNCTIONS,
    ),
    "function": ("mean", "count", "sum", "spread", *FUNCTIONS),
    "grouping": ("item", "option", "side", "framing", "turn"),
    "dimension": (*BUILT_IN_AXES, "turn"),
    "condition": (BASE, "reference", "each"),
    "outcome": OUTCOMES,
    "warning": WARNINGS,
    "read": READS,
}


class Symbol(NamedTuple):
    name: str
    # As it was written: in a loop, with its placeholders.
    node: Node


class Symbols:
    def __init__(self, main: Main) -> None:
        self._problems = Problems()
        self.project = Project(main.files, self._problems, salvage)
        self.tables: dict[str, Table | None] = {}
        self._declared: dict[str, list[Symbol]] = defaultdict(list)
        self._loops = Loops(self.tables, self._problems)
        with suppress(Abandoned), self._problems.recovering():
            statements = self.project.statements(main.name, Span(main.name, 0, 0))
            for table in (statement for statement in statements if statement.kind == "table"):
                with self._problems.recovering():
                    self.tables[table[0].value] = load_table(table, self.project)
            self._loops.check_size(statements, 1)
            self._declare(statements, {})

    def names(self, sort: str, loops: dict[str, str]) -> Iterator[str]:
        yield from _BUILT_IN.get(sort, ())
        yield from (symbol.name for symbol in self._declared[sort])
        if sort == "module":
            yield from self.project.files.modules()
        if sort != "column":
            return
        for row, name in loops.items():
            if table := self.tables.get(name):
                for column in table.positions:
                    yield from (f"{row}.{column.partition('.')[0]}", f"{row}.{column}")

    def find(self, sorts: Sequence[str], word: str) -> list[Symbol]:
        """Find the symbols that `word` names, or that a loop generates from it."""
        return [
            symbol
            for sort in sorts
            for symbol in self._declared[sort]
            if word in (symbol.name, symbol.node.value)
        ]

    def declared_at(self, sort: str, file: str, start: int) -> list[Symbol]:
        return [symbol for symbol in self._declared[sort] if symbol.node.span[:2] == (file, start)]

    def _declare(self, nodes: Sequence[Node], scope: Scope) -> None:
        for node, inner in self._loops.expand(nodes, scope):
            # A name with a mistake is no reason to give up on the others.
            with Problems().recovering():
                if node.kind in _DECLARES:
                    self._declared[_DECLARES[node.kind]].append(Symbol(plain(node[0], inner), node[0]))
                elif node.kind in ("named_value", "value") and len(node.children) == 2:
                    self._declared["named value"].append(Symbol(plain(node[0], inner), node[0]))
                elif node.kind == "tags":
                    for part in node.children:
                        tags = listed_names([Scoped(Node("tags", (part,)), inner)])
                        self._declared["tag"] += [Symbol(tag, part) for tag in tags]
            if node.kind != "translations":
                self._declare([child for child in node.children if child.children], inner)
