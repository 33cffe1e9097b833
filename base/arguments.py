"""Where a command's option may be repeated, its function takes one value or a list."""

from collections.abc import Iterable
from pathlib import Path

Names = str | Iterable[str]
Paths = str | Path | Iterable[str | Path]


def names_of(given: Names) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def paths_of(*given: Paths) -> list[Path]:
    return [Path(path) for each in given for path in ([each] if isinstance(each, str | Path) else each)]
