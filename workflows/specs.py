"""Find, check and load a spec."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from ..base.errors import UsageError
from ..base.words import counted, listed, nearest
from ..compiler.model.audit import Audit
from ..compiler.model.plan import Plan
from ..compiler.pipeline import Compiled, compile_spec, narrow
from ..compiler.project.files import Files
from ..compiler.project.tables import Table
from ..dsl.diagnostics import Diagnostic, SpecError, render
from ..dsl.source import Source
from .folders import INSTALLED, Folder, bundled_specs

PACK_SUFFIX = ".auditpack"
_SHEET = ("a spreadsheet", "`audit init FOLDER --from {}` writes a spec that reads it.")
_RUN = ("a run file", "Name the .audit file. `audit report {}` shows the run's results.")
_NO_SPECS = {".run": _RUN, ".xlsx": _SHEET, ".csv": _SHEET, ".tsv": _SHEET}


@dataclass(frozen=True)
class Checked:
    """What `check` found. Printing it shows each diagnostic in its source."""

    diagnostics: list[Diagnostic]
    texts: dict[str, Source]

    @property
    def ok(self) -> bool:
        return all(diagnostic.severity != "error" for diagnostic in self.diagnostics)

    def records(self) -> list[dict[str, str | int]]:
        return [diagnostic.record(self.texts) for diagnostic in self.diagnostics]

    def __str__(self) -> str:
        return render(self.diagnostics, self.texts)

    def __repr__(self) -> str:
        return str(self) or "no problems found"


@dataclass(frozen=True)
class Spec:
    """A spec without errors."""

    # The name of its main file among `_contents`, which holds every file that it read.
    root: str
    _contents: dict[str, bytes]
    warnings: Checked
    _plan: Plan
    files: Files = field(compare=False, repr=False)
    _tables: Sequence[Table] = field(default=(), compare=False)

    def __repr__(self) -> str:
        return f"<Spec {self.audit.name}: {counted(len(self._plan.cells), 'prompt')}>"

    @cached_property
    def sources(self) -> dict[str, bytes]:
        """Its files as runs and packs hold them: each table has only the cells that the spec uses."""
        from .sharing.used_cells import with_used_cells

        return with_used_cells(self._contents, self._tables)

    @property
    def audit(self) -> Audit:
        return self._plan.audit

    @property
    def diagnostics(self) -> list[Diagnostic]:
        return self.warnings.diagnostics

    def plan(self, only: str | None = None) -> Plan:
        """Return its plan, or the part that `only` selects, as in `claim and not tag control`."""
        return self._plan if only is None else narrow(self._plan, only)


def check(spec: str | Path) -> Checked:
    """Find every error and warning in a spec, given as a path, a bundled name, a pack or a git address."""
    compiled = _compiled(*locate(spec))
    return Checked(compiled.diagnostics, compiled.sources)


def load_spec(spec: str | Path | Spec) -> Spec:
    """Compile a spec, given as `check` takes it. Raises SpecError if it has errors."""
    if isinstance(spec, Spec):
        return spec
    root, files = locate(spec)
    compiled = _compiled(root, files)
    if compiled.plan is None:
        raise SpecError(compiled.diagnostics, compiled.sources)
    warnings = Checked(compiled.diagnostics, compiled.sources)
    return Spec(root, compiled.contents, warnings, compiled.plan, files, compiled.tables)


def locate(spec: str | Path) -> tuple[str, Files]:
    if isinstance(spec, str) and re.match(r"git\+\w|\w\w+://|\w+::|git@", spec) and not Path(spec).exists():
        from .sharing.repositories import locate_in_repository

        return locate_in_repository(spec)
    path = Path(spec)
    if path.suffix.lower() in _NO_SPECS:
        what, hint = _NO_SPECS[path.suffix.lower()]
        raise UsageError(f"{spec} is {what}, and a spec belongs here", hint.format(spec))
    if path.suffix != ".audit" and path.is_file() and _is_pack(path):
        from .sharing.packs import open_pack

        return (pack := open_pack(path)).root, pack
    if path.is_dir() and str(spec) not in bundled_specs():
        if (path / "pack.json").is_file() and (path / "source").is_dir():  # As `unpack` leaves it.
            path /= "source"
        named = path / f"{path.resolve().name}.audit"
        found = [named] if named.is_file() else sorted(path.glob("*.audit"))
        if len(found) != 1:
            raise UsageError(f"{path} is a folder", "Name the spec's main .audit file.")
        path = found[0]
    if path.is_file():
        # The user named this file, so a link to it may lead anywhere. Its folder is where it really is.
        path = path.resolve() if path.is_symlink() else path
        return path.name, Folder(path.parent)
    if str(spec) in bundled_specs():
        return bundled_specs()[str(spec)], INSTALLED
    neighbours = [str(other) for other in path.parent.glob("*.audit")]
    suggestion = nearest(str(spec), [*bundled_specs(), *neighbours])
    hint = f"Give the path of an .audit file, or one of {listed(bundled_specs())}."
    raise UsageError(f"there is no spec {spec}", f"Did you mean {suggestion}?" if suggestion else hint)


def _is_pack(path: Path) -> bool:
    """Whether the file is a pack, also under another name, as an archive may give it."""
    with suppress(OSError), path.open("rb") as file:
        return path.suffix == PACK_SUFFIX or file.read(4) == b"PK\3\4"
    return False


def _compiled(root: str, files: Files) -> Compiled:
    if isinstance(files, Folder):
        return compile_spec(root, files)
    from .sharing.packs import Pack

    return files.compile() if isinstance(files, Pack) else compile_spec(root, files)
