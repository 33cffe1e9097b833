"""Make a pack of a spec, and take one apart. Neither ever writes over a file."""

import os
import shutil
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ...base.errors import UsageError
from ...base.writing import file_stem, replacing
from ..specs import PACK_SUFFIX, Spec, load_spec
from .packs import Pack, open_pack, read_pack, write_pack


@dataclass(frozen=True)
class Packed:
    # The pack that was written, or the spec's main file among those that were unpacked.
    path: Path
    name: str
    # title, version, license, citation and description, where the spec gives them.
    about: dict[str, str]
    # Of the pack's bytes, as `sha256sum` prints it.
    sha256: str
    plan_hash: str
    analysis_hash: str
    files: list[str]

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"path": str(self.path)}


def pack(spec: str | Path | Spec, output: str | Path | None = None) -> Packed:
    """Write the spec and all that it reads to one file: by default NAME-VERSION.auditpack."""
    spec = load_spec(spec)
    name = "-".join(filter(None, [spec.audit.name, spec.audit.about.get("version")]))
    path = Path(output or file_stem(name) + PACK_SUFFIX)
    if path.suffix == ".audit":
        raise UsageError(f"{path} is named as a spec", f"Give -o a name that ends in {PACK_SUFFIX}.")
    content = write_pack(spec.root, spec.files, spec.sources, spec.plan())
    written = read_pack(str(path), content)
    if not written.reproduces():
        raise UsageError(
            "this spec cannot be packed: with only the cells that it uses, its tables give another result",
            "Read each file either as a table or as a text, and not as both.",
        )
    if not os.path.lexists(path):
        with replacing(path) as draft:
            draft.write_bytes(content)
    elif not (path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content):
        raise UsageError(
            f"{path} exists, and is not this pack",
            "Others may rely on it. Raise the spec's version, name another file with -o, or delete it.",
        )
    return _packed(written, path)


def unpack(pack: str | Path, output: str | Path | None = None) -> Packed:
    """Write a pack's files into a new folder: by default one named as the pack, in the working folder."""
    opened = open_pack(pack)
    folder = Path(output or Path(pack).stem)
    try:
        folder.mkdir(parents=True)
        try:
            for name, content in opened.entries.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                with (folder / name).open("xb") as file:
                    file.write(content)
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
    except OSError as error:
        raise UsageError(
            f"cannot unpack into {folder}: {error.strerror}", "Name a folder that does not exist yet with -o."
        ) from None
    return _packed(opened, folder / opened.manifest["main"])


def _packed(pack: Pack, path: Path) -> Packed:
    fields = {field: pack.manifest[field] for field in ("name", "about", "plan_hash", "analysis_hash")}
    return Packed(path, sha256=pack.sha256, files=sorted(pack.manifest["files"]), **fields)
