"""The spec that a run file or a pack holds."""

import errno
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from ...base.errors import UsageError
from ...compiler.identity import plan_hash
from ...compiler.model.plan import Plan
from ...compiler.pipeline import Compiled, compile_spec
from ...compiler.project.files import STD, Files
from ...dsl.diagnostics import Diagnostic
from ...dsl.tree import Span
from ..folders import INSTALLED
from .used_cells import with_used_cells


@dataclass(frozen=True)
class _StoredFiles:
    sources: dict[str, bytes]
    installed_std: ClassVar[bool] = False

    def read(self, name: str, most_bytes: int) -> bytes:
        if name in self.sources:
            return self.sources[name][: most_bytes + 1]
        if name.startswith(STD):
            return INSTALLED.read(name, most_bytes)
        raise OSError(errno.ENOENT, "it is not in the run")

    def path(self, name: str) -> str:
        return name

    def modules(self) -> dict[str, str]:
        return INSTALLED.modules()


def compile_stored(root: str, files: Files, is_recorded: Callable[[Plan], bool]) -> Compiled:
    """Compile a stored spec. Its cells are read as in 0.1.0, if only that gives the recorded plan."""
    compiled = compile_spec(root, files)
    if compiled.plan and is_recorded(compiled.plan):
        return compiled
    literal = compile_spec(root, files, literal_cells=True)
    if not (literal.plan and is_recorded(literal.plan)):
        return compiled
    errors = [one.message for one in compiled.diagnostics if one.severity == "error"]
    found = errors[0] if errors else "a `where` or a derived language now gives other items or prompts"
    message = f"this is read as auditlang 0.1.0 read it, to keep its hashes: {found}"
    fix = "to correct it, check what `audit unpack` gives, and run that as a new version"
    warning = Diagnostic("warning", "stored-plan", message, Span(root, 0, 0), fix)
    return literal._replace(diagnostics=[warning, *literal.diagnostics])


def cleaned_sources(run: str, sources: dict[str, bytes], hash: str) -> dict[str, bytes]:
    """Return a run's files, the main one first, with only the cells that its own spec uses."""
    if not sources:
        return sources
    compiled = compile_stored(
        next(iter(sources)), _StoredFiles(sources), lambda plan: plan_hash(plan) == hash
    )
    if compiled.plan is None:
        raise UsageError(
            f"the spec in {run} has errors in this release, so the cells that it uses are unknown",
            f"Name a spec that asks the same prompts: `audit refresh {run} SPEC`.",
        )
    return with_used_cells(sources, compiled.tables)
