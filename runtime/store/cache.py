"""Keep a large run's table of calls beside the run, so that only the first report reads its replies.

The cache is never the record. It is used only for the very files and the very code that made it.
"""

import hashlib
import json
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import fields, is_dataclass
from importlib.resources import files as package_files
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np

from ...base.digests import digest
from ...base.writing import drafted
from ..calls import Calls
from .format.models import ModelRecord
from .lifecycle import cache_of
from .snapshot import Snapshot

# A smaller run is read in under a second.
FEWEST_REQUESTS = 100_000
# All that reading a reply can depend on.
_PACKAGES = ("base", "compiler", "runtime", "stdlib")

# The calls, and each model's totals.
Gathered = tuple[Calls, list[dict[str, Any]]]


def is_large(models: Sequence[ModelRecord]) -> bool:
    bindings = (binding for model in models for binding in model.bindings)
    return sum(repeats * max(samples, 1) for _, repeats, samples in bindings) >= FEWEST_REQUESTS


def cached(
    files: Sequence[Snapshot], models: Sequence[ModelRecord], plan: Snapshot, gather: Callable[[], Gathered]
) -> Gathered:
    """`files` are one run, or its shards. `plan` is the file whose plan the calls follow."""
    names = [(model.name, model.target is None) for model in models]
    path, key = cache_of(files[0].path), digest([_code(), names, [file.state for file in (*files, plan)]])
    # Damage can make zipfile and numpy raise almost anything.
    with suppress(Exception), np.load(path) as stored:
        if _from_json(stored["key"]) == key:
            return _rebuilt(Calls, "calls", stored), _from_json(stored["totals"])
    calls, totals = gather()
    with suppress(OSError), drafted(path) as draft, draft.open("wb") as file:
        shutil.copymode(files[0].path, draft)
        np.savez(
            file,
            allow_pickle=False,
            key=_to_json(key),
            totals=_to_json(totals),
            **dict(_arrays("calls", calls)),
        )
    return calls, totals


def _code() -> str:
    folders = (Path(str(package_files(f"auditlang.{name}"))) for name in _PACKAGES)
    paths = sorted(
        path for folder in folders for path in folder.rglob("*") if path.suffix in (".py", ".audit", ".toml")
    )
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()


def _arrays(name: str, part: Any) -> Iterator[tuple[str, np.ndarray]]:
    if is_dataclass(part):
        for field in fields(part):
            yield from _arrays(f"{name}.{field.name}", getattr(part, field.name))
    elif part is not None:
        yield name, part if isinstance(part, np.ndarray) else _to_json(part)


def _rebuilt(hint: Any, name: str, stored: Any) -> Any:
    kind = get_origin(hint) or hint
    if kind is UnionType:  # A part that may be None.
        is_stored = any(key.startswith(f"{name}.") for key in stored)
        return _rebuilt(get_args(hint)[0], name, stored) if is_stored else None
    if isinstance(kind, type) and is_dataclass(kind):
        hints = get_type_hints(kind).items()
        return kind(**{field: _rebuilt(inner, f"{name}.{field}", stored) for field, inner in hints})
    return _from_json(stored[name]) if kind is Sequence else stored[name]


def _to_json(data: object) -> np.ndarray:
    return np.frombuffer(json.dumps(data).encode(), np.uint8)


def _from_json(stored: np.ndarray) -> Any:
    return json.loads(stored.tobytes())
