"""All file access for the compiler: a spec's own folder, and what is bundled."""

import errno
import functools
import os
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from .. import specs, stdlib
from ..compiler.project.files import BUNDLED, STD

_ROOTS = {STD: Path(stdlib.__file__).parent, BUNDLED: Path(specs.__file__).parent}


@functools.cache
def bundled_specs() -> dict[str, str]:
    """Return each bundled spec's name, and the name of its main file."""
    names = sorted(
        folder.name for folder in _ROOTS[BUNDLED].iterdir() if (folder / f"{folder.name}.audit").is_file()
    )
    return {name: f"{BUNDLED}{name}/{name}.audit" for name in names}


@dataclass(frozen=True)
class Folder:
    folder: Path
    installed_std: ClassVar[bool] = True

    def read(self, name: str, most_bytes: int) -> bytes:
        root, relative = self._split(name)
        try:
            path = (root / relative).resolve(strict=True)
        except (RuntimeError, ValueError):  # A circle of links, or a name that no file can have.
            raise OSError(errno.ENOENT, os.strerror(errno.ENOENT)) from None
        inside = path.is_relative_to(root.resolve())
        if not inside or any(part.startswith(".") for part in path.relative_to(root.resolve()).parts):
            raise OSError(errno.EACCES, "it links to a file that is hidden, or outside the spec's folder")
        if not path.is_file():
            raise OSError(errno.EINVAL, "it is not a plain file")
        with path.open("rb") as file:
            return file.read(most_bytes + 1)

    def path(self, name: str) -> str:
        return name if name.startswith(tuple(_ROOTS)) else str(self.folder / name)

    def modules(self) -> dict[str, str]:
        modules = dict(bundled_specs())
        for prefix, root in _ROOTS.items():
            for path in sorted(root.rglob("*.audit")):
                relative = path.relative_to(root)
                dotted = ".".join(relative.with_suffix("").parts)
                modules[f"std.{dotted}" if prefix == STD else dotted] = prefix + relative.as_posix()
        return modules

    def _split(self, name: str) -> tuple[Path, str]:
        for prefix, root in _ROOTS.items():
            if name.startswith(prefix):
                return root, name.removeprefix(prefix)
        return self.folder, name


# For reading only what comes with the release.
INSTALLED = Folder(Path())
