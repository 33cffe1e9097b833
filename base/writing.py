"""Write a file whole or not at all, and over nothing but an earlier output."""

import os
import re
from collections.abc import Generator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TextIO

from .digests import digest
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
# A run, and the files that stand beside it.
_OF_A_RUN = re.compile(r"\.run(\.spool|\.lock|\.cache|-journal)?$", re.IGNORECASE)
_OPENING_BYTES = 4096


@contextmanager
def replacing(path: str | Path, sign: bytes = b"") -> Generator[Path]:
    """A draft for an output that the user has named.

    A file that is in the way must be an earlier output. Either this user wrote it and it is unchanged, or it
    looks like one: it has `sign` near one end or, for an output without a sign, begins as the draft does and
    is not known to have been edited.
    """
    path = Path(path)
    try:
        if path.exists() and not path.is_file():
            yield path  # Such as /dev/stdout.
            return
        target = path.resolve()
        opening = _opening(target) if target.exists() else b""
        if _OF_A_RUN.search(target.name) or opening.startswith(b"SQLite format 3"):
            raise UsageError(f"{path} is a run file, or named as one", "Choose another name.")
        if opening and (spec := _spec_that_reads(target)):
            raise UsageError(f"{path} is read by {spec.name}, so it is left as it is", "Choose another name.")
        then, now = _stamps(target) if opening else (None, [])
        doubtful = opening and then != now
        if then and not sign and then[0] != now[0]:
            raise UsageError(
                f"{path} has been edited since it was written", "Choose another name, or delete it first."
            )
        if doubtful and sign and sign not in opening + _ending(target):
            raise _foreign(path)
        with drafted(target) as draft:
            yield draft
            if doubtful and not sign and _heading(opening) != _heading(_opening(draft)):
                raise _foreign(path)
        _stamp(target)
    except OSError as error:
        raise UsageError(
            f"cannot write {path}: {error.strerror}", "Check the folder and the disk, and close the file."
        ) from None


@contextmanager
def replacing_text(path: str | Path, sign: bytes = b"") -> Generator[TextIO]:
    if (ending := Path(path).suffix.lower()) in _NEVER_OUTPUT:
        raise UsageError(
            f"this cannot be written as a {ending} file",
            "End the name with its own format, such as .csv or .html.",
        )
    # A file's name that is not UTF-8 may be part of the text.
    with (
        replacing(path, sign) as draft,
        draft.open("w", encoding="utf-8", errors="replace", newline="") as file,
    ):
        yield file


def file_stem(name: str) -> str:
    """For a file named after a spec. A stranger's spec must not choose the folder."""
    stem = re.sub(r"[^\w.-]", "-", name).lstrip(".-")[:60] or "audit"
    return os.fsdecode(stem.encode())  # The same bytes under a locale that lacks these characters.


def _foreign(path: Path) -> UsageError:
    return UsageError(
        f"{path} exists, and is not an earlier output", "Choose another name, or delete it first."
    )


def _opening(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_OPENING_BYTES)


def _ending(path: Path) -> bytes:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 4 * _OPENING_BYTES))
        return file.read()


def _heading(opening: bytes) -> bytes:
    """The first line, or more where that is too short to tell anything."""
    return opening[:24] + opening[24:].partition(b"\n")[0].rstrip()


def _spec_that_reads(target: Path) -> Path | None:
    """A spec reads only from its own folder and below, so it stands in one of the target's folders."""
    for folder in target.parents:
        quoted = os.fsencode(f'"{target.relative_to(folder).as_posix()}"').lower()
        with suppress(OSError):
            for spec in filter(Path.is_file, folder.glob("*.audit")):
                if quoted in spec.read_bytes().lower().replace(b'"./', b'"').replace(b"\\", b"/"):
                    return spec
    return None


def _stamp_of(target: Path) -> tuple[Path, str]:
    """Where it is noted that this output was written, and what the note says while it is unchanged."""
    home = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state")
    stat = target.stat()
    return home / "auditlang" / "written" / digest(
        os.fsencode(target).hex()
    ), f"{stat.st_size} {stat.st_mtime_ns}"


def _stamp(target: Path) -> None:
    with suppress(OSError, RuntimeError):  # There may be no home folder.
        note, text = _stamp_of(target)
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_text(text, "ascii")


def _stamps(target: Path) -> tuple[list[str] | None, list[str]]:
    """Its size and date when it was written, if that is known, and now."""
    with suppress(OSError, RuntimeError, ValueError):
        note, text = _stamp_of(target)
        return note.read_text("ascii").split(), text.split()
    return None, []
