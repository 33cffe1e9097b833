"""A project's statements, ready to resolve: what holds for the whole audit set apart, loops expanded."""

from itertools import islice

from ...dsl.tree import Node, Span
from .. import limits
from ..problems import Abandoned, Mistake, Problems, duplicate, limit
from ..project.files import STD, Project
from ..project.tables import Table, load_table
from .clauses import SETTINGS, TURNS
from .context import Block, Context, Declared, whole_within
from .loops import Loops, Scoped
from .together import with_members
from .wording import Language, Wording, declare_languages

# What holds for the whole audit. The outermost file to say it wins, so a spec can `use` another and differ.
_WHOLE = ("header", "languages", "seed", "read", "samples", "judge", "answers", "terms", *SETTINGS)


class Statements:
    """Raises Abandoned if nothing in them could be checked."""

    def __init__(self, root: str, project: Project, problems: Problems) -> None:
        self.project = project
        self.problems = problems
        self.root = root
        self.start = Span(root, 0, 0)
        statements = project.statements(root, self.start)
        if problems.failed:
            raise Abandoned
        self.whole = self._whole(statements)
        self.languages = self._languages()
        self.tables = self._tables(statements)
        self.seed = 0
        with problems.recovering():
            self.seed = self.whole.read("seed", lambda node, _: whole_within(node, 0, 2**32)) or 0
        loops = Loops(self.tables, problems, self.seed)
        self.context = Context(problems, loops, Wording(self.languages, project, problems), set())
        self._expanded = self._expand([node for node in statements if node.kind not in (*_WHOLE, "table")])

    def of(self, *kinds: str) -> list[Scoped]:
        return [statement for statement in self._expanded if statement.node.kind in kinds]

    def std(self, file: str) -> tuple[Node, ...]:
        return self.project.tree(STD + file, self.start).children

    def _whole(self, statements: list[Node]) -> Block:
        depth = self.project.depths
        chosen: dict[tuple[str, str], Node] = {}
        leading: dict[bool, Node] = {}
        for node in sorted(
            (node for node in statements if node.kind in _WHOLE), key=lambda node: depth[node.span.file]
        ):
            if node.kind in TURNS:
                # Turns keep their order, so all of one sort come from one file.
                first = leading.setdefault(node.kind == "then", node)
                if first.span.file == node.span.file:
                    chosen[node.kind, str(node.span)] = node
                elif depth[first.span.file] == depth[node.span.file]:
                    self.problems.add(duplicate("the setting", node.kind, node.span).diagnostic)
                continue
            name = node[0].value if node.kind in ("state", "answers", "terms") else ""
            first = chosen.setdefault((node.kind, name), node)
            rivals = first is not node and depth[first.span.file] == depth[node.span.file]
            if rivals and (first.span.file == node.span.file or (first != node and node.kind != "header")):
                keyword = "audit" if node.kind == "header" else node.kind.replace("_", "-")
                self.problems.add(duplicate("the setting", f"{keyword} {name}".strip(), node.span).diagnostic)
        # A used file's name, title and version are its own.
        kept = (node for node in chosen.values() if node.kind != "header" or node.span.file == self.root)
        return Block(Scoped(node, {}) for node in kept)

    def _languages(self) -> dict[str, Language]:
        if statement := self.whole.one("languages"):
            return declare_languages(statement.node)
        raise Mistake(
            "missing-languages",
            "this spec names no languages",
            self.start,
            "add a line such as `languages en`",
        )

    def _tables(self, statements: list[Node]) -> dict[str, Table | None]:
        declared = Declared[Table](
            "table", (Scoped(node, {}) for node in statements if node.kind == "table"), self.problems
        )
        return declared.with_broken(
            declared.resolve_all(lambda _, table: load_table(table.node, self.project))
        )

    def _expand(self, statements: list[Node]) -> list[Scoped]:
        self.context.loops.check_size(statements, len(self.languages))
        opened = with_members(self.context.loops.expand(statements, {}), self.context)
        expanded = list(islice(opened, limits.ITEMS + 1))
        limit("declarations", len(expanded), limits.ITEMS, self.start)
        for node, _ in expanded:
            if node.kind in (*_WHOLE, "table", "use"):
                self.problems.add(
                    Mistake("misplaced", "this cannot stand in a loop", node.span, "move it out").diagnostic
                )
        return expanded
