"""Read what a file says of itself, through its format's own library. No tensor is loaded."""

import hashlib
import json
import struct
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from gguf import GGUFReader, GGUFValueType
from pydantic import BaseModel
from safetensors import SafetensorError, safe_open

from ...base.errors import UsageError

CHAT_TEMPLATE = "tokenizer.chat_template"
SHOWN_CHARACTERS = 200
# A larger JSON file is a vocabulary, whose keys would be too many to list.
_SETTINGS_BYTES = 2_000_000
_AGAIN = "Compare its size with the original's, and copy or download it again."


class Stored(NamedTuple):
    name: str
    type: str
    shape: tuple[int, ...]
    file: Path
    offset: int
    size: int


class Meta(BaseModel, frozen=True):
    """One setting, or one file beside the tensors."""

    sha256: str
    # Only a number, a truth or a short text.
    value: bool | int | float | str | None = None


Contents = tuple[list[Stored], dict[str, Meta]]


def is_gguf(file: Path) -> bool:
    with file.open("rb") as stream:
        return file.suffix == ".gguf" or stream.read(4) == b"GGUF"


def read_safetensors(file: Path) -> Contents:
    try:
        # It checks that the tensors fill the file exactly, but does not tell where they lie.
        with safe_open(file, "numpy") as opened:
            metadata: dict[str, str] = opened.metadata() or {}
    except SafetensorError as error:
        raise _damaged(file, "safetensors", error) from None
    with file.open("rb") as stream:
        header = json.loads(stream.read(int.from_bytes(stream.read(8), "little")))
        data = stream.tell()
    header.pop("__metadata__", None)
    tensors: list[Stored] = []
    for name, entry in header.items():
        start, end = entry["data_offsets"]
        tensors.append(Stored(name, entry["dtype"], tuple(entry["shape"]), file, data + start, end - start))
    return tensors, {f"safetensors:{key}": _setting(value) for key, value in metadata.items()}


def read_gguf(file: Path) -> Contents:
    try:
        reader = _Reader(file)
        settings = {
            key: Meta(sha256=_sha256(b"".join(part.tobytes() for part in field.parts[3:])))
            if field.types[0] == GGUFValueType.ARRAY
            else _setting(field.contents())
            # The rest say only how the tensors are dealt into files.
            for key, field in reader.fields.items()
            if not key.startswith(("GGUF.", "split."))
        }
    except (ValueError, LookupError, OverflowError, RecursionError, struct.error) as error:
        raise _damaged(file, "GGUF", error) from None
    tensors = [
        Stored(one.name, one.tensor_type.name, tuple(one.shape.tolist()), file, one.data_offset, one.n_bytes)
        for one in reader.tensors
    ]
    return tensors, settings


def read_sidecars(files: list[Path]) -> dict[str, Meta]:
    """A chat template goes by one name wherever it is kept. A file of its own wins, as in transformers."""
    settings: dict[str, Meta] = {}
    for file in sorted(files, key=lambda file: file.stem == "chat_template"):
        if file.name == "chat_template.jinja":
            settings[CHAT_TEMPLATE] = _setting(file.read_text("utf-8", "surrogateescape"))
        elif file.suffix == ".json" and file.stat().st_size <= _SETTINGS_BYTES and "config" in file.name:
            for key, value in _json_object(file).items():
                is_template = (file.name, key) == ("tokenizer_config.json", "chat_template")
                settings[CHAT_TEMPLATE if is_template else f"{file.name}:{key}"] = _setting(value)
        else:
            with file.open("rb") as stream:
                settings[file.name] = Meta(sha256=hashlib.file_digest(stream, "sha256").hexdigest())
    return settings


class _Reader(GGUFReader):
    """Takes an array as one run of bytes. The library's object for each token costs seconds and gigabytes."""

    def _get(self, offset: int, dtype: Any, count: int = 1, override_order: Any = None) -> Any:
        end = offset + np.dtype(dtype).itemsize * int(count)
        if end > len(self.data):
            raise ValueError(f"it ends at byte {len(self.data):,}, and needs at least {end:,}")
        return super()._get(offset, dtype, count, override_order)

    def _get_field_parts(self, orig_offs: int, raw_type: int) -> Any:
        if raw_type != GGUFValueType.ARRAY:
            return super()._get_field_parts(orig_offs, raw_type)
        kind = GGUFValueType(self._get(orig_offs, np.uint32)[0])
        count, end = int(self._get(orig_offs + 4, np.uint64)[0]), orig_offs + 12
        if kind == GGUFValueType.STRING:
            length, data = struct.Struct(">Q" if self.endianess.name == "BIG" else "<Q"), self.data.data
            for _ in range(count):
                end += 8 + length.unpack_from(data, end)[0]
        elif kind in self.gguf_scalar_to_np:
            end += count * np.dtype(self.gguf_scalar_to_np[kind]).itemsize
        else:
            return super()._get_field_parts(orig_offs, raw_type)
        size = end - orig_offs
        return size, [self._get(orig_offs, np.uint8, size)], [0], [GGUFValueType.ARRAY]


def _json_object(file: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(file.read_bytes()))
    except (ValueError, TypeError, RecursionError) as error:
        raise _damaged(file, "JSON", error) from None


def _setting(value: Any) -> Meta:
    text = json.dumps(value, sort_keys=True)
    if isinstance(value, float) and not np.isfinite(value):
        value = text
    short = isinstance(value, int | float) or (isinstance(value, str) and len(value) < SHOWN_CHARACTERS)
    return Meta(sha256=_sha256(text.encode()), value=value if short else None)


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _damaged(file: Path, kind: str, error: Exception) -> UsageError:
    with file.open("rb") as stream:
        if stream.read(23) == b"version https://git-lfs":
            return UsageError(f"{file} is a Git LFS pointer, not the file itself", "Run `git lfs pull`.")
    return UsageError(f"{file} is truncated, damaged or not a {kind} file: {error}", _AGAIN)
