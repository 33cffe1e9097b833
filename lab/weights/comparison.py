"""What differs between two manifests, and whether all of it was declared."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from fnmatch import fnmatchcase
from typing import Any, Literal

from ...base.errors import UsageError
from .formats import CHAT_TEMPLATE
from .manifest import Manifest

Change = Literal["changed", "added", "removed"]
_NUMBER = re.compile(r"(?<![^.])[0-9]+(?![^.])")


@dataclass(frozen=True)
class Kind:
    """Tensors whose names differ only in their numbers. The first number is the layer."""

    change: Change
    kind: str
    count: int
    # How many tensors of this kind either checkpoint has.
    of: int
    layers: list[int]


@dataclass(frozen=True)
class ChangedValue:
    name: str
    change: Change
    a: Any
    b: Any


@dataclass(frozen=True)
class WeightAudit:
    a: str
    b: str
    # How many tensors either checkpoint has.
    tensors: int
    changed: list[str]
    added: list[str]
    removed: list[str]
    kinds: list[Kind]
    # Those of the changed tensors that have another type or shape.
    retyped: list[ChangedValue]
    reshaped: list[ChangedValue]
    metadata: list[ChangedValue]
    chat_template: Change | Literal["same", "absent"]
    declared: list[str]
    # Empty if nothing was declared.
    undeclared: list[str]
    # Declared patterns that cover no difference.
    unused: list[str]
    unread: list[str]

    @property
    def passed(self) -> bool:
        return not self.undeclared

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"passed": self.passed}


def compare(a: Manifest, b: Manifest, declared: Sequence[str] = ()) -> WeightAudit:
    if a.format != b.format:
        message = (
            f"{a.file} is {a.format} and {b.file} is {b.format}, which name and store tensors differently"
        )
        raise UsageError(message, "Convert both with one tool, then compare the results.")
    if a.version != b.version:
        message = (
            f"{a.file} and {b.file} were hashed by different tools, so their metadata cannot be compared"
        )
        raise UsageError(message, "Make both manifests with one tool.")
    tensors = _changes(a.tensors, b.tensors)
    settings = _changes(*({key: meta.sha256 for key, meta in one.meta.items()} for one in (a, b)))
    names = {change: [name for name in tensors if tensors[name] == change] for change in tensors.values()}
    everything = a.tensors.keys() | b.tensors.keys()

    def differing(field: str) -> list[ChangedValue]:
        pairs = ((name, a.tensors[name], b.tensors[name]) for name in names.get("changed", []))
        values = ((name, getattr(old, field), getattr(new, field)) for name, old, new in pairs)
        return [ChangedValue(name, "changed", old, new) for name, old, new in values if old != new]

    differences = [*tensors, *settings]
    return WeightAudit(
        a=a.file,
        b=b.file,
        tensors=len(everything),
        changed=names.get("changed", []),
        added=names.get("added", []),
        removed=names.get("removed", []),
        kinds=_kinds(tensors, everything),
        retyped=differing("type"),
        reshaped=differing("shape"),
        metadata=[
            ChangedValue(key, change, *(one.meta[key].value if key in one.meta else None for one in (a, b)))
            for key, change in settings.items()
        ],
        chat_template=settings.get(CHAT_TEMPLATE) or ("same" if CHAT_TEMPLATE in a.meta else "absent"),
        declared=list(declared),
        undeclared=[name for name in differences if declared and not any(covers(p, name) for p in declared)],
        unused=[pattern for pattern in declared if not any(covers(pattern, name) for name in differences)],
        unread=[f"{one.file}: {file}" for one in (a, b) for file in one.unread],
    )


def covers(pattern: str, name: str) -> bool:
    """A shell pattern, over whole parts of the name: `layers.1` does not cover `model.layers.12.mlp`."""
    return fnmatchcase(f".{name}.".replace(":", "."), f"*.{pattern}.*".replace(":", "."))


def _changes(a: Mapping[str, object], b: Mapping[str, object]) -> dict[str, Change]:
    names = sorted(a.keys() | b.keys(), key=lambda name: _NUMBER.sub(lambda found: found[0].zfill(9), name))
    return {
        name: "added" if name not in a else "removed" if name not in b else "changed"
        for name in names
        if a.get(name) != b.get(name)
    }


def _kinds(changes: dict[str, Change], everything: set[str]) -> list[Kind]:
    totals: dict[str, int] = defaultdict(int)
    for name in everything:
        totals[_NUMBER.sub("*", name)] += 1
    groups: dict[tuple[Change, str], list[str]] = defaultdict(list)
    for name, change in changes.items():
        groups[change, _NUMBER.sub("*", name)].append(name)
    kinds = [
        Kind(
            change,
            kind,
            len(names),
            totals[kind],
            sorted({int(n[0]) for n in map(_NUMBER.search, names) if n}),
        )
        for (change, kind), names in groups.items()
    ]
    return sorted(kinds, key=lambda kind: (kind.change != "changed", kind.change, -kind.count, kind.kind))
