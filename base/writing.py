"""Write a file whole or not at all, and never over a run."""

import os
import re
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TextIO

from .errors import UsageError


@contextmanager
def drafted(target: Path) -> Generator[Path]:
    """Yields a path to write, which takes the place of `target` once all has gone well. Raises OSError."""
    # Beside the target, because only a move within one disk happens all at once.
    with TemporaryDirectory(dir=target.parent, prefix=".draft-") as folder:
        draft = Path(folder, target.name)
        yield draft
        draft.replace(target)


# Text under these endings would not open, or would take the place of someone's spec or claims.
_NEVER_OUTPUT = (".audit", ".auditpack", ".xlsx", ".xls", ".docx", ".pdf", ".png", ".parquet")


@contextmanager
def replacing(path: str | Path) -> Generator[Path]:
    """A draft for an output that the user has named."""
    path = Path(path)
    try:
        if path.exists() and not path.is_file():
            yield path  # Such as /dev/stdout.
            return
        target = path.resolve()
        if target.suffix == ".run" or (target.exists() and _is_database(target)):
            raise UsageError(f"{path} is a run file, or named as one", "Choose another name.")
        with drafted(target) as draft:
            yield draft
    except OSError as error:
        raise UsageError(
            f"cannot write {path}: {error.strerror}", "Check the folder, and close the file."
        ) from None


@contextmanager
def replacing_text(path: str | Path) -> Generator[TextIO]:
    if (ending := Path(path).suffix.lower()) in _NEVER_OUTPUT:
        raise UsageError(
            f"this cannot be written as a {ending} file",
            "End the name with its own format, such as .csv or .html.",
        )
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        yield file


def file_stem(name: str) -> str:
    """For a file named after a spec. A stranger's spec must not choose the folder."""
    stem = re.sub(r"[^\w.-]", "-", name).lstrip(".-")[:60] or "audit"
    return os.fsdecode(stem.encode())  # The same bytes under a locale that lacks these characters.


def _is_database(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(15) == b"SQLite format 3"
