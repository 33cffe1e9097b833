"""Put spec files in the canonical style."""

import os
import shutil
from pathlib import Path

from ..base.arguments import Paths, paths_of
from ..base.errors import AuditError, UsageError
from ..base.writing import drafted
from ..compiler import limits
from ..compiler.problems import Mistake, Problems
from ..compiler.project.files import Project
from ..dsl.format import format_source
from ..dsl.source import Source
from ..dsl.tree import NOWHERE
from .folders import Folder


def format_text(text: str) -> str:
    """Put a spec's text in the canonical style. Raises SpecError if it has syntax errors."""
    return format_source(Source("", "<text>", text))


def format_files(paths: Paths, write: bool = True) -> list[Path]:
    """Format files, and list those that were not in the style. A folder stands for the specs below it.

    Raises SpecError, and writes nothing, if any has syntax errors.
    """
    files = dict.fromkeys(file for path in paths_of(paths) for file in _spec_files(path))
    formatted = {file: _formatted(file) for file in files}
    changed = [file for file, content in formatted.items() if content != file.read_bytes()]
    if write:
        for file in changed:
            _replace(file, formatted[file])
    return changed


def _spec_files(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise UsageError(f"there is no file or folder {path}")
    found: list[Path] = []
    for folder, below, names in os.walk(path):
        below[:] = [name for name in below if not name.startswith(".")]
        found += [Path(folder, name) for name in names if name.endswith(".audit") and name[0] != "."]
    # A link in a stranger's folder could lead anywhere.
    return sorted(file for file in found if file.is_file() and not file.is_symlink())


def _formatted(file: Path) -> bytes:
    real = file.resolve()
    try:
        text = Project(Folder(real.parent), Problems()).text(real.name, NOWHERE, limits.SPEC_BYTES)
    except Mistake as mistake:
        raise AuditError(mistake.diagnostic.message, mistake.diagnostic.fix) from None
    return format_source(Source(file.name, str(file), text)).encode()


def _replace(file: Path, content: bytes) -> None:
    """Replace a file all at once, so that a full disk or an interruption loses nothing."""
    real = file.resolve()
    try:
        with drafted(real) as draft:
            with draft.open("wb") as output:
                output.write(content)
                output.flush()
                os.fsync(output.fileno())
            shutil.copymode(real, draft)
    except OSError as error:
        raise AuditError(f"cannot write {file}: {error.strerror}", "It has been left as it was.") from None
