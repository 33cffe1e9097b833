"""A spec's files in, its plan and every diagnostic out: parse, resolve, expand, review."""

from contextlib import suppress
from typing import NamedTuple

from ..base.errors import UsageError
from ..dsl.diagnostics import Diagnostic
from ..dsl.parser import parse
from ..dsl.source import Source
from .checks.review import review
from .expand import expand
from .model.plan import Plan
from .problems import Abandoned, Mistake, Problems
from .project.files import Files, Parse, Project
from .project.tables import Table
from .resolve.resolver import Resolver
from .resolve.selectors import Selector
from .resolve.statements import Statements


class Compiled(NamedTuple):
    # None if there is an error.
    plan: Plan | None
    diagnostics: list[Diagnostic]
    # The .audit files as text, and every file that was read as it was.
    sources: dict[str, Source]
    contents: dict[str, bytes]
    tables: list[Table]


def compile_spec(root: str, files: Files, parse: Parse = parse, literal_cells: bool = False) -> Compiled:
    problems = Problems()
    project = Project(files, problems, parse, literal_cells)
    plan, tables = None, []
    with suppress(Abandoned), problems.recovering():
        statements = Statements(root, project, problems)
        tables = list(filter(None, statements.tables.values()))
        resolver = Resolver(statements)
        plan = expand(resolver.audit(), problems)
        review(plan, statements, resolver.incomplete)
    return Compiled(
        None if problems.failed else plan, problems.in_order(), project.sources, project.contents, tables
    )


def narrow(plan: Plan, selector: str) -> Plan:
    """Return the part of a plan that asks the selected items."""
    tree, errors = parse(Source("", "", f"measure m = {selector}"))
    if errors or len(tree.children) != 1 or len(tree[0].children) != 2:
        raise UsageError(f"`{selector}` is not a selector", "Write it as in: claim and not tag control")
    try:
        selected = Selector(plan.audit.items.values()).select(tree[0][1], {})
    except Mistake as mistake:
        raise UsageError(f"in `{selector}`, {mistake.diagnostic.message}", mistake.diagnostic.fix) from None
    return Plan(plan.audit, tuple(cell for cell in plan.cells if cell.item in selected))
