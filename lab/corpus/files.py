"""Find a corpus's files, and cut them into parts that can be read alone."""

import functools
import heapq
import io
import math
import re
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from ...base.digests import digest
from ...base.errors import UsageError
from ...base.words import listed

BLOCK_BYTES = 1 << 20
COMPRESSIONS = {".gz": "gzip", ".zst": "zstd", ".bz2": "bz2"}
_FORMATS = {".parquet": "parquet", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl", ".txt": "text"}
_HUB = "hf://datasets/"
_KINDS = "A corpus is .parquet, .jsonl or .txt files. The last two may end in .gz, .zst or .bz2."


class File(NamedTuple):
    # An absolute path, or an address on the Hub with its commit.
    location: str
    # Within the corpus, so that moving a corpus changes no sample.
    name: str
    size: int

    @property
    def compression(self) -> str | None:
        return COMPRESSIONS.get(Path(self.name).suffix.lower())

    @property
    def format(self) -> str | None:
        name = Path(self.name.lower())
        return _FORMATS.get(name.with_suffix("").suffix if self.compression else name.suffix)

    def open(self) -> BinaryIO:
        if not self.location.startswith(_HUB):
            return Path(self.location).open("rb")
        from huggingface_hub import HfFileSystem

        # Parquet asks for exactly what it needs. Reading ahead would fetch row groups outside the sample.
        stream: Any = HfFileSystem().open(self.location, "rb", cache_type="none", size=self.size)
        return stream if self.format == "parquet" else io.BufferedReader(stream, BLOCK_BYTES)


class Part(NamedTuple):
    """A row group, or the lines that begin in one block of a file. With no number, all of the file."""

    file: File
    number: int | None


def find_files(sources: Sequence[str | Path]) -> list[File]:
    files: dict[str, File] = {}
    for source in map(str, sources):
        with reading(source):
            found = _on_hub(source) if source.startswith("hf:") else _on_disk(source)
        if not found:
            raise UsageError(f"{source} holds no corpus", _KINDS)
        if len(formats := sorted({str(file.format) for file in found})) > 1:
            hint = "Name the files that are meant, as in FOLDER/*.parquet."
            raise UsageError(f"{source} holds files of several formats: {listed(formats)}", hint)
        files |= {file.location: file for file in found}
    if not files:
        raise UsageError("no corpus was given", _KINDS)
    return sorted(files.values(), key=lambda file: (file.name, file.location))


def find_parts(files: Sequence[File], whole_files: bool) -> list[Part]:
    def parts(file: File) -> list[Part]:
        if file.format == "parquet":
            with reading(file.location), file.open() as stream:
                count = pq.ParquetFile(stream).num_row_groups
        elif whole_files or file.compression:
            return [Part(file, None)]
        else:
            count = math.ceil(file.size / BLOCK_BYTES)
        return [Part(file, number) for number in range(count)]

    if whole_files and any(file.format != "text" for file in files):
        raise UsageError("--whole-files is for .txt files")
    with ThreadPoolExecutor(8) as pool:
        return [part for found in pool.map(parts, files) for part in found]


def sample_parts(parts: list[Part], count: int, seed: int) -> list[Part]:
    """Every part is as likely as any other, whatever its file's size. A larger sample holds a smaller."""
    namesakes: dict[str, dict[str, int]] = {}
    for file, _ in parts:
        places = namesakes.setdefault(file.name, {})
        places.setdefault(file.location, len(places))

    def random_key(at: int) -> str:
        file, number = parts[at]
        return digest([seed, file.name, namesakes[file.name][file.location], number])

    return [parts[at] for at in sorted(heapq.nsmallest(count, range(len(parts)), key=random_key))]


@functools.lru_cache(maxsize=1)
def open_parquet(file: File) -> Any:
    """A file's row groups come one after another, and its footer can be megabytes long."""
    return pq.ParquetFile(file.open() if file.location.startswith(_HUB) else file.location)


@contextmanager
def reading(name: str) -> Generator[None]:
    try:
        yield
    except UnicodeDecodeError:
        raise UsageError(f"{name} is not UTF-8", "Save it again with the encoding UTF-8.") from None
    except Exception as error:
        # The Hub's client lets its HTTP library's errors through.
        if not name.startswith("hf:") and not isinstance(error, OSError | pa.ArrowException):
            raise
        if isinstance(error, UsageError):
            raise
        reason = getattr(error, "strerror", None) or str(error).strip().partition("\n")[0]
        hub = "Check the name and the connection. A private or gated data set needs HF_TOKEN."
        hint = hub if name.startswith("hf:") else "Check that it is there, and whole."
        raise UsageError(f"cannot read {name}: {reason}", hint) from None


def _on_disk(source: str) -> list[File]:
    root = Path(source).expanduser()
    if not root.is_dir():
        file = File(str(root.resolve()), root.name, root.stat().st_size)
        return [file] if file.format and root.is_file() else []
    paths = ((path, path.relative_to(root).as_posix()) for path in root.rglob("*") if not path.is_dir())
    return _data([File(str(path.resolve()), name, path.stat().st_size) for path, name in paths])


def _on_hub(source: str) -> list[File]:
    from huggingface_hub import HfApi, RepoFile

    named = re.fullmatch(r"hf:(?://datasets/)?([^/@]+/[^/@]+)(?:@([^/]+))?/?(.*?)/?", source)
    if not named:
        raise UsageError(f"{source} names no data set", "Write hf:ORG/NAME[@REVISION][/FOLDER or /PATTERN].")
    repository, revision, pattern = named.groups()
    api = HfApi()
    commit = api.dataset_info(repository, revision=revision, expand=["sha"]).sha
    # A data set may have thousands of folders, so only the named one is listed.
    is_folder = not re.search(r"[*?\[]", pattern) and not File("", pattern, 0).format
    folder = pattern if is_folder else re.split(r"[*?\[]", pattern)[0].rpartition("/")[0]
    entries = api.list_repo_tree(
        repository, folder or None, recursive=True, revision=commit, repo_type="dataset"
    )
    files = [
        File(f"{_HUB}{repository}@{commit}/{entry.path}", entry.path, entry.size)
        for entry in entries
        if isinstance(entry, RepoFile) and (is_folder or fnmatchcase(entry.path, pattern))
    ]
    return _data(files) if is_folder else [file for file in files if file.format]


def _data(files: list[File]) -> list[File]:
    """In a folder, a plain .json file describes the data, and a hidden one belongs to some program."""
    return [file for file in files if file.format and not re.search(r"(^|/)\.|\.json$", file.name)]
