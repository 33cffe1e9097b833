"""A spec as an editor has it: unsaved text in place of files, and a main file to be found for each part."""

import functools
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ..compiler import limits
from ..compiler.pipeline import Compiled, compile_spec
from ..dsl.parser import grammar
from ..dsl.tokens import terminals
from ..workflows.folders import Folder
from .trees import parse

# Outside the editor's folders, a main file is looked for this far above a part.
FOLDERS_ABOVE = 2


@dataclass(frozen=True)
class Drafts(Folder):
    """The folder, and the paths that `texts` is keyed by, have their links resolved."""

    texts: Mapping[Path, str]

    def read(self, name: str, most_bytes: int) -> bytes:
        text = self.texts.get(self.location(name))
        return super().read(name, most_bytes) if text is None else text.encode(errors="replace")

    def location(self, name: str) -> Path:
        root, relative = self._split(name)
        return root / relative

    def text(self, name: str) -> str:
        """Return a file's text, which is empty if the file cannot be read."""
        with suppress(OSError):
            return self.read(name, limits.SPEC_BYTES).decode("utf-8-sig", "replace")
        return ""


class Main(NamedTuple):
    name: str
    files: Drafts

    @property
    def path(self) -> Path:
        return self.files.location(self.name)

    def compile(self) -> Compiled:
        return compile_spec(self.name, self.files, parse)


class _Rank(NamedTuple):
    """Ranks the candidates for the main file. The most important field is first."""

    is_own_spec: bool
    titled: bool
    named_as_folder: bool
    files_reached: int
    path: Path


def find_main(path: Path, texts: Mapping[Path, str], folders: Sequence[Path]) -> Main | None:
    """Find the spec that a file belongs to, if any. A file with an `audit` block is a spec itself."""
    ranked: dict[_Rank, Main] = {}
    for main in _candidates(path, texts, folders):
        reached = _reached(main)
        if path.relative_to(main.files.folder).as_posix() in reached:
            titled = re.search(r"(?m)^audit\s.*\{", main.files.text(main.name)) is not None
            named_as_folder = main.path.stem == main.path.parent.name
            is_own_spec = titled and main.path == path
            ranked[_Rank(is_own_spec, titled, named_as_folder, len(reached), main.path)] = main
    return ranked[max(ranked)] if ranked else None


def _candidates(path: Path, texts: Mapping[Path, str], folders: Sequence[Path]) -> Iterator[Main]:
    """List the specs in the folders above a file, since a spec reads nothing outside its own folder."""
    for height, folder in enumerate(path.parents):
        if height > FOLDERS_ABOVE and not any(map(folder.is_relative_to, folders)):
            return
        unsaved = (other for other in texts if other.parent == folder and other.suffix == ".audit")
        for candidate in {*folder.glob("*.audit"), *unsaved}:
            yield Main(candidate.name, Drafts(folder, texts))


def _reached(main: Main) -> list[str]:
    names = [main.name]
    for name in names:
        if not name.endswith(".audit"):
            continue
        for path in _paths(main.files.text(name)):
            joined = posixpath.normpath(posixpath.join(posixpath.dirname(name), path.replace("\\", "/")))
            if joined not in names and len(names) < limits.FILES:
                names.append(joined)
    return names


@functools.lru_cache(maxsize=256)
def _paths(text: str) -> list[str]:
    """List the paths that a file names. It reads only tokens, so that a syntax error hides none."""
    paths: list[str] = []
    listing, previous = False, ""
    for match in terminals(grammar()).pattern.finditer(text.replace("\r", "\n")):
        listing = previous in ("use", "from") or (listing and "," in (previous, match["MARK"]))
        if listing and match["STRING"]:
            paths.append(match["STRING"].strip('"'))
        previous = match["NAME"] or match["MARK"]
    return paths
