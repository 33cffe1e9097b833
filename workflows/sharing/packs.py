"""Packs: a spec and all that it reads, in one archive that is the same for the same source.

docs/sharing.md describes the format. A pack has the earliest one that can hold its spec.
"""

import errno
import hashlib
import json
import os
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, ClassVar

from ...base.decoding import decoded
from ...base.errors import AuditError, UsageError
from ...base.words import listed, printable
from ...compiler.additions import has_new_syntax
from ...compiler.identity import analysis_hash, plan_hash
from ...compiler.model.plan import Plan
from ...compiler.pipeline import Compiled
from ...compiler.project.files import BUNDLED, STD, Files
from ...dsl.parser import parse
from ...dsl.source import Source
from ...runtime.store.format.plans import encode_plan
from ..folders import INSTALLED
from .archives import (
    MANIFEST,
    MANIFEST_BYTES,
    MOST_BYTES,
    NOTICE_BYTES,
    NOTICES,
    changed,
    limit_size,
    malformed,
    unportable,
    unzipped,
    zipped,
)
from .stored_specs import compile_stored

FORMAT = 2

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


@dataclass(frozen=True)
class Pack:
    """A pack whose files are as its manifest records them. It is the compiler's `Files` for its spec."""

    label: str
    sha256: str
    manifest: dict[str, Any]
    # By their path in the archive.
    entries: dict[str, bytes]
    installed_std: ClassVar[bool] = False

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
        """Compile the spec. Raises unless the files give what they did when they were packed."""
        try:
            compiled = self._compiled()
        except (LookupError, ValueError):  # The compiler takes the standard library's shape on trust.
            raise malformed(self.label, "its standard library cannot be used") from None
        if compiled.plan:
            self._confirm(compiled.plan)
        return compiled

    def reproduces(self) -> bool:
        plan = self._compiled().plan
        return plan is not None and not self._differences(plan)

    def _compiled(self) -> Compiled:
        return compile_stored(self.root, self, lambda plan: not self._differences(plan))

    def _differences(self, plan: Plan) -> dict[str, Any]:
        """Return what the plan has in place of what is recorded."""
        recorded, found = self.manifest, _described(plan)
        # The first release's hash did not say that a family declares the sign-flip test, its default then.
        families = {
            name: replace(one, flips_against_numbers=False) for name, one in plan.audit.families.items()
        }
        if recorded["analysis_hash"] == analysis_hash(replace(plan.audit, families=families)):
            del found["analysis_hash"]
        return {field: value for field, value in found.items() if value != recorded[field]}

    def _confirm(self, plan: Plan) -> None:
        recorded, found = self.manifest, self._differences(plan)
        if not (differing := list(found)):
            return
        then = recorded["made_with"]
        now = {package: version(package) for package in ("auditlang", "opencc") if package in then}
        if then == now or not differing[0].endswith("_hash"):
            raise changed(self.label, f"its files do not give the {differing[0]} that it records")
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
    if problem := unportable([*entries]):
        raise UsageError(printable(f"this spec cannot be packed: {problem}"), "Rename the file.")
    packages = ["auditlang"]
    if any(b"opencc" in content for name, content in sources.items() if name.endswith(".audit")):
        packages.append("opencc")
    manifest = {
        "format": _format(sources, plan),
        **_described(plan),
        "main": _entry_name(root),
        "made_with": {package: version(package) for package in packages},
        "modules": {module: _entry_name(name) for module, name in files.modules().items() if name in sources},
        "files": {name: hashlib.sha256(content).hexdigest() for name, content in entries.items()},
    }
    text = f"{json.dumps(manifest, ensure_ascii=False, indent=2, sort_keys=True)}\n".encode()
    if len(text) > MANIFEST_BYTES:
        raise UsageError(f"the spec's header is over the limit of {MANIFEST_BYTES:,} bytes", "Shorten it.")
    return zipped({MANIFEST: text} | dict(sorted(entries.items())))


def _format(sources: dict[str, bytes], plan: Plan) -> int:
    texts = (decoded(content) or "" for name, content in sources.items() if name.endswith(".audit"))
    trees = (parse(Source("", "", text))[0] for text in texts)
    return 2 if any(map(has_new_syntax, trees)) else encode_plan(plan).format


def open_pack(path: str | Path) -> Pack:
    try:
        with Path(path).open("rb") as file:
            limit_size(str(path), os.fstat(file.fileno()).st_size)
            return read_pack(str(path), file.read(MOST_BYTES + 1))
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None


def read_pack(label: str, content: bytes) -> Pack:
    limit_size(label, len(content))
    entries = unzipped(label, content)
    if MANIFEST not in entries:
        raise malformed(label, f"it has no {MANIFEST}")
    manifest = _manifest(label, entries[MANIFEST])
    recorded = manifest["files"]
    found = {name: hashlib.sha256(data).hexdigest() for name, data in entries.items() if name != MANIFEST}
    if altered := sorted(name for name in recorded | found if recorded.get(name) != found.get(name)):
        raise changed(label, f"{listed(altered, 3)} is not as it was packed")
    named = {manifest["main"], *manifest["modules"].values()}
    if not named <= set(found) or not all(name.startswith(tuple(_FOLDERS.values())) for name in found):
        raise malformed(label, "it names a file that is missing or out of place")
    return Pack(label, hashlib.sha256(content).hexdigest(), manifest, entries)


def _manifest(label: str, text: bytes) -> dict[str, Any]:
    try:
        manifest: Any = json.loads(text) if len(text) <= MANIFEST_BYTES else None
        format = int(manifest["format"])
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
        raise malformed(label, f"its {MANIFEST} cannot be read") from None
    if format > FORMAT:
        message = f"{label} has pack format {format}, and this auditlang reads up to {FORMAT}"
        raise UsageError(message, "Upgrade auditlang.")
    for field, kind in _FIELDS.items():
        value = manifest.get(field)
        texts = value.values() if isinstance(value, dict) else [value]
        if type(value) is not kind or not all(isinstance(text, str) for text in texts):
            raise malformed(label, f"its {MANIFEST} has no usable `{field}`")
    return manifest


def _notices(root: str, files: Files) -> dict[str, bytes]:
    """Return the licence and citation files beside the spec."""
    found: dict[str, bytes] = {}
    for name in (root[: root.rfind("/") + 1] + notice for notice in NOTICES):
        with suppress(OSError):
            found[name] = files.read(name, NOTICE_BYTES)
            if len(found[name]) > NOTICE_BYTES:
                raise UsageError(f"{files.path(name)} is over the limit of {NOTICE_BYTES:,} bytes")
    return found


def _described(plan: Plan) -> dict[str, Any]:
    audit = plan.audit
    hashes = {"plan_hash": plan_hash(plan), "analysis_hash": analysis_hash(audit)}
    return {"name": audit.name, "about": audit.about, **hashes}


def _entry_name(name: str) -> str:
    prefix = next(prefix for prefix in _FOLDERS if name.startswith(prefix))
    return _FOLDERS[prefix] + name.removeprefix(prefix)


def _file_name(entry: str) -> str:
    prefix = next(prefix for prefix, folder in _FOLDERS.items() if entry.startswith(folder))
    return prefix + entry.removeprefix(_FOLDERS[prefix])


def _versions(packages: dict[str, str]) -> str:
    return " and ".join(f"{package} {number}" for package, number in packages.items())
