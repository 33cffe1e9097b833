"""`allow CODE` waives a warning within its block or, among statements, within the next one."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection

from ...dsl.diagnostics import Diagnostic
from ...dsl.tree import Node, Span
from ..problems import Mistake, Problems, one_of
from ..project.files import Project


class Waivers:
    def __init__(self, project: Project, codes: Collection[str], problems: Problems) -> None:
        self._project = project
        self._codes = codes
        self._problems = problems
        self._spans: dict[str, list[Span]] = defaultdict(list)
        for name, tree in project.trees.items():
            if "allow" in project.sources[name].text:
                self._among_statements(tree)
        self._outermost = {code: _outermost(spans) for code, spans in self._spans.items()}

    def cover(self, diagnostic: Diagnostic) -> bool:
        spans = self._outermost.get(diagnostic.code, [])
        after = bisect_right(spans, diagnostic.span[:2], key=lambda span: span[:2])
        return after > 0 and spans[after - 1].contains(diagnostic.span)

    def _among_statements(self, parent: Node) -> None:
        waiting: list[Node] = []
        for statement in parent.children:
            if statement.kind == "allow":
                waiting.append(statement)
                continue
            self._waive(waiting, [statement.span, *self._project.brought.get(statement.span, ())])
            waiting = []
            if statement.kind == "loop":
                self._among_statements(statement)
            else:
                for block in statement.walk():
                    self._waive(block.all("allow"), [block.span])
        for allow in waiting:
            fix = "put it before the statement that it is for, or inside that statement's block"
            self._problems.add(
                Mistake("misplaced", "nothing follows this `allow`", allow.span, fix).diagnostic
            )

    def _waive(self, allows: list[Node], spans: list[Span]) -> None:
        codes: set[str] = set()
        for name in (name for allow in allows for name in allow.all("name")):
            with self._problems.recovering():
                codes.add(one_of("warning", name.value, self._codes, name.span))
        for code in codes:
            self._spans[code] += spans


def _outermost(spans: list[Span]) -> list[Span]:
    kept: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.file, span.start, -span.end)):
        if not kept or not kept[-1].contains(span):
            kept.append(span)
    return kept
