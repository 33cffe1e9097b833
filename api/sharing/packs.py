"""Packs: a spec and all that it reads, in one archive that is the same for the same source.

A pack is a ZIP file without compression, whose output would differ between builds of zlib and could hide a
bomb. docs/sharing.md describes the format. Any change that an older reader would misread needs a new FORMAT.
"""

import errno
import hashlib
import io
import json
import os
import struct
import unicodedata
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path, PureWindowsPath
from typing import Any

from ...compiler import limits
from ...compiler.pipeline import Compiled, compile_spec
from ...compiler.plan import Plan
from ...compiler.project import BUNDLED, STD, Files
from ...dsl.diagnostics import listed, printable
from ...dsl.errors import AuditError, UsageError
from ..files import INSTALLED

FORMAT = 1
MANIFEST = "pack.json"
NOTICES = [
    stem + ending
    for stem in ("LICENSE", "LICENCE", "COPYING", "NOTICE", "CITATION")
    for ending in ("", ".txt", ".md", ".cff", ".bib")
]
NOTICE_BYTES = MANIFEST_BYTES = 1_000_000
MOST_FILES = limits.FILES + len(NOTICES) + 1
MOST_BYTES = 2 * limits.DATA_BYTES + len(NOTICES) * NOTICE_BYTES + 2 * MANIFEST_BYTES

# Where in the archive the files of the standard library, of bundled specs and of the spec's folder go.
_FOLDERS = {STD: "std/", BUNDLED: "specs/", "": "source/"}
_FIELDS = {
    "name": str,
    "about": dict,
    "main": str,
    "plan_hash": str,
    "analysis_hash": str,
    "made_with": dict,
    "modules": dict,
    "files": dict,
}
# The last record of a ZIP file: its signature, how many entries there are, and the size of their list.
_END = struct.Struct("<4s6xHL6x")


@dataclass(frozen=True)
class Pack:
    """A pack whose files are as its manifest records them. It is the compiler's `Files` for its spec."""

    label: str
    sha256: str
    manifest: dict[str, Any]
    # By their path in the archive.
    entries: dict[str, bytes]

    @property
    def root(self) -> str:
        return _file_name(self.manifest["main"])

    @property
    def origin(self) -> str:
        return f"sha256:{self.sha256}"

    def read(self, name: str, most_bytes: int) -> bytes:
        if (content := self.entries.get(_entry_name(name))) is not None:
            return content[: most_bytes + 1]
        if name.startswith(STD):
            # A later release may read a file that this pack's release lacked. `compile` sees any effect.
            return INSTALLED.read(name, most_bytes)
        raise OSError(errno.ENOENT, "it is not in the pack")

    def path(self, name: str) -> str:
        return f"{self.label}/{_entry_name(name)}"

    def modules(self) -> dict[str, str]:
        return {module: _file_name(entry) for module, entry in self.manifest["modules"].items()}

    def compile(self) -> Compiled:
        """Raises unless the files compile to what they did when they were packed."""
        try:
            compiled = compile_spec(self.root, self)
        except (LookupError, ValueError):  # The compiler takes the standard library's shape on trust.
            raise _malformed(self.label, "its standard library cannot be used") from None
        if compiled.plan:
            self._confirm(compiled.plan)
        return compiled

    def _confirm(self, plan: Plan) -> None:
        recorded, found = self.manifest, _described(plan)
        if not (differing := [field for field in found if found[field] != recorded[field]]):
            return
        then = recorded["made_with"]
        now = {package: version(package) for package in ("auditlang", "opencc") if package in then}
        if then == now or not differing[0].endswith("_hash"):
            raise _changed(self.label, f"its files do not give the {differing[0]} that it records")
        raise AuditError(
            printable(
                f"{self.label} is not reproduced here: its {differing[0]} was {recorded[differing[0]]} with "
                f"{_versions(then)}, and is {found[differing[0]]} with {_versions(now)}"
            ),
            "Its numbers would not compare. Install those versions, or run what `audit unpack` gives as a "
            "new version of the spec.",
        )


def write_pack(root: str, files: Files, sources: dict[str, bytes], plan: Plan) -> bytes:
    entries = {_entry_name(name): content for name, content in (sources | _notices(root, files)).items()}
    if problem := _unportable([*entries]):
        raise UsageError(printable(f"this spec cannot be packed: {problem}"), "Rename the file.")
    packages = ["auditlang"]
    if any(b"opencc" in content for name, content in sources.items() if name.endswith(".audit")):
        packages.append("opencc")
    manifest = {
        "format": FORMAT,
        **_described(plan),
        "main": _entry_name(root),
        "made_with": {package: version(package) for package in packages},
        "modules": {module: _entry_name(name) for module, name in files.modules().items() if name in sources},
        "files": {name: hashlib.sha256(content).hexdigest() for name, content in entries.items()},
    }
    text = f"{json.dumps(manifest, ensure_ascii=False, indent=2, sort_keys=True)}\n".encode()
    if len(text) > MANIFEST_BYTES:
        raise UsageError(f"the spec's header is over the limit of {MANIFEST_BYTES:,} bytes", "Shorten it.")
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in [(MANIFEST, text), *sorted(entries.items())]:
            # With the default date of 1980, and as a plain Unix file whichever system writes it.
            info = zipfile.ZipInfo(name)
            info.create_system, info.external_attr = 3, 0o100644 << 16
            archive.writestr(info, content)
    return buffer.getvalue()


def open_pack(path: str | Path) -> Pack:
    try:
        with Path(path).open("rb") as file:
            _limit_size(str(path), os.fstat(file.fileno()).st_size)
            return read_pack(str(path), file.read(MOST_BYTES + 1))
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None


def read_pack(label: str, content: bytes) -> Pack:
    _limit_size(label, len(content))
    entries = _entries(label, content)
    if MANIFEST not in entries:
        raise _malformed(label, f"it has no {MANIFEST}")
    manifest = _manifest(label, entries[MANIFEST])
    recorded = manifest["files"]
    found = {name: hashlib.sha256(data).hexdigest() for name, data in entries.items() if name != MANIFEST}
    if changed := sorted(name for name in recorded | found if recorded.get(name) != found.get(name)):
        raise _changed(label, f"{listed(changed, 3)} is not as it was packed")
    named = {manifest["main"], *manifest["modules"].values()}
    if not named <= set(found) or not all(name.startswith(tuple(_FOLDERS.values())) for name in found):
        raise _malformed(label, "it names a file that is missing or out of place")
    return Pack(label, hashlib.sha256(content).hexdigest(), manifest, entries)


def _entries(label: str, content: bytes) -> dict[str, bytes]:
    signature, count, listing = _END.unpack(content[-_END.size :].rjust(_END.size))
    if signature != b"PK\5\6" or not content.startswith(b"PK\3\4"):
        raise _malformed(label, "it is cut short, or no ZIP file")
    # Before the list is parsed, which for millions of entries would take long.
    if count > MOST_FILES or listing > MANIFEST_BYTES or content[-42:-38] == b"PK\6\7":
        raise _malformed(label, f"it has more than the limit of {MOST_FILES} files")
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            infos = archive.infolist()
            if problem := _unportable([info.orig_filename for info in infos]):
                raise _malformed(label, problem)
            if any(info.compress_type != zipfile.ZIP_STORED for info in infos):
                raise _changed(label, "it has been zipped again")
            if sum(max(info.file_size, info.compress_size) for info in infos) > len(content):
                raise _malformed(label, "its files overlap")
            return {info.filename: archive.read(info) for info in infos}
    except (zipfile.BadZipFile, EOFError, OverflowError, RuntimeError, ValueError) as error:
        raise _changed(label, f"it is damaged ({error})") from None


def _manifest(label: str, text: bytes) -> dict[str, Any]:
    try:
        manifest: Any = json.loads(text) if len(text) <= MANIFEST_BYTES else None
        format = int(manifest["format"])
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
        raise _malformed(label, f"its {MANIFEST} cannot be read") from None
    if format > FORMAT:
        message = f"{label} has pack format {format}, and this auditlang reads up to {FORMAT}"
        raise UsageError(message, "Upgrade auditlang.")
    for field, kind in _FIELDS.items():
        value = manifest.get(field)
        texts = value.values() if isinstance(value, dict) else [value]
        if type(value) is not kind or not all(isinstance(text, str) for text in texts):
            raise _malformed(label, f"its {MANIFEST} has no usable `{field}`")
    return manifest


def _unportable(names: list[str]) -> str | None:
    """Why these files could not be written, each to a place of its own inside one folder, on every system."""
    seen: set[str] = set()
    for name in names:
        parts = name.split("/")
        if (
            not name.isprintable()
            or len(name) > 1000
            or set(name) & set('\\:<>"|?*')
            or any(
                part[:1] in "." or part[-1] in ". " or PureWindowsPath(part).is_reserved() for part in parts
            )
        ):
            return f"`{name[:100]}` is no file name that every system takes"
        if (folded := unicodedata.normalize("NFC", name).casefold()) in seen:
            return f"two files would be called `{name}`"
        seen.add(folded)
    return None


def _notices(root: str, files: Files) -> dict[str, bytes]:
    """The licence and citation files beside the spec."""
    found: dict[str, bytes] = {}
    for name in (root[: root.rfind("/") + 1] + notice for notice in NOTICES):
        with suppress(OSError):
            found[name] = files.read(name, NOTICE_BYTES)
            if len(found[name]) > NOTICE_BYTES:
                raise UsageError(f"{files.path(name)} is over the limit of {NOTICE_BYTES:,} bytes")
    return found


def _described(plan: Plan) -> dict[str, Any]:
    audit = plan.audit
    hashes = {"plan_hash": plan.hash, "analysis_hash": plan.analysis_hash}
    return {"name": audit.name, "about": audit.about, **hashes}


def _entry_name(name: str) -> str:
    prefix = next(prefix for prefix in _FOLDERS if name.startswith(prefix))
    return _FOLDERS[prefix] + name.removeprefix(prefix)


def _file_name(entry: str) -> str:
    prefix = next(prefix for prefix, folder in _FOLDERS.items() if entry.startswith(folder))
    return prefix + entry.removeprefix(_FOLDERS[prefix])


def _versions(packages: dict[str, str]) -> str:
    return " and ".join(f"{package} {number}" for package, number in packages.items())


def _limit_size(label: str, size: int) -> None:
    if size > MOST_BYTES:
        raise _malformed(label, f"it is over the limit of {MOST_BYTES:,} bytes")


def _malformed(label: str, reason: str) -> AuditError:
    return AuditError(printable(f"{label} is not a valid pack: {reason}"), "`audit pack SPEC` makes one.")


def _changed(label: str, reason: str) -> AuditError:
    message = f"{label} has been changed since it was packed: {reason}"
    return AuditError(printable(message), "Fetch it again from where it was published.")
