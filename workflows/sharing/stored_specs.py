"""The spec that a run file holds."""

import errno
from dataclasses import dataclass

from ...base.errors import UsageError
from ...compiler.pipeline import compile_spec
from ...compiler.project.files import STD
from ..folders import INSTALLED
from .used_cells import with_used_cells


@dataclass(frozen=True)
class _StoredFiles:
    sources: dict[str, bytes]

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


def cleaned_sources(run: str, sources: dict[str, bytes]) -> dict[str, bytes]:
    """A run's files, the main one first, with only the cells that its own spec uses."""
    if not sources:
        return sources
    compiled = compile_spec(next(iter(sources)), _StoredFiles(sources))
    if compiled.plan is None:
        raise UsageError(
            f"the spec in {run} has errors in this release, so the cells that it uses are unknown",
            f"Name a spec that asks the same prompts: `audit refresh {run} SPEC`.",
        )
    return with_used_cells(sources, compiled.tables)
