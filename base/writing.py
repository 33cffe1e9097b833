"""Write a file whole or not at all, and over nothing but an earlier output."""

import hashlib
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
    """Yield a path to write, which takes the place of `target` once all has gone well. Raises OSError."""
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
# Nobody's own table has this many of an output's columns, in the same order, and no other.
_TELLING_COLUMNS = 10
# What marks a file as one of our verdicts.
SUMMARY_SIGN, JUNIT_SIGN = b"<!-- auditlang summary -->", b'name="plan_hash"'


@contextmanager
def replacing(path: str | Path, sign: bytes = b"") -> Generator[Path]:
    """Yield a draft for an output that the user has named.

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
        unchanged = _is_unchanged(target) if opening else None
        doubtful = opening and not unchanged
        if unchanged is False and not sign:
            raise UsageError(
                f"{path} has been edited since it was written", "Choose another name, or delete it first."
            )
        if doubtful and sign and sign not in opening + _ending(target):
            raise _foreign(path)
        with drafted(target) as draft:
            yield draft
            if doubtful and not sign and not _begins_alike(opening, _opening(draft)):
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


def remove_output(path: str | Path, sign: bytes) -> None:
    """If it is an earlier output, which has `sign` near its start. Anything else is left for `replacing`."""
    with suppress(OSError):
        if Path(path).is_file() and sign in _opening(Path(path)):
            Path(path).resolve().unlink()


def file_stem(name: str) -> str:
    """Turn a spec's name into a file's name. A stranger's spec must not choose the folder."""
    stem = re.sub(r"[^\w.-]", "-", name).lstrip(".-")[:60] or "audit"
    return os.fsdecode(stem.encode())  # The same bytes under a locale that lacks these characters.


def _foreign(path: Path) -> UsageError:
    return UsageError(
        f"{path} exists, and is not known to be an earlier output",
        "Choose another name, or delete it first. A figure or text from another version may need this once.",
    )


def _opening(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_OPENING_BYTES)


def _ending(path: Path) -> bytes:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 4 * _OPENING_BYTES))
        return file.read()


def _begins_alike(old: bytes, new: bytes) -> bool:
    """Whether the first lines are the same, or those of a table that has since gained columns."""
    if (old := _heading(old)) == (new := _heading(new)):
        return True
    # The keys of a JSON record, or the cells of a heading in CSV or Markdown.
    name = rb'"([^"]+)": ' if old.startswith(b"{") else rb"[^,|]+"
    known, columns = re.findall(name, old), iter(re.findall(name, new))
    return len(known) >= _TELLING_COLUMNS and all(column in columns for column in known)


def _heading(opening: bytes) -> bytes:
    """Return the first line, or more where that is too short to tell anything."""
    return opening[:24] + opening[24:].partition(b"\n")[0].rstrip()


def _spec_that_reads(target: Path) -> Path | None:
    """Find a spec that reads this file. Specs read only from their own folder and below."""
    for folder in target.parents:
        quoted = os.fsencode(f'"{target.relative_to(folder).as_posix()}"').lower()
        with suppress(OSError):
            for spec in filter(Path.is_file, folder.glob("*.audit")):
                if quoted in spec.read_bytes().lower().replace(b'"./', b'"').replace(b"\\", b"/"):
                    return spec
    return None


def _note_of(target: Path) -> Path:
    """Where it is noted what was written to this output."""
    home = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state")
    return home / "auditlang" / "written" / digest(os.fsencode(target).hex())


def _hash(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _stamp(target: Path) -> None:
    with suppress(OSError, RuntimeError):  # There may be no home folder.
        (note := _note_of(target)).parent.mkdir(parents=True, exist_ok=True)
        note.write_bytes(_hash(target))


def _is_unchanged(target: Path) -> bool | None:
    """None if this user is not known to have written it."""
    with suppress(OSError, RuntimeError):
        return _note_of(target).read_bytes() == _hash(target)
    return None
