"""The hash of every tensor's stored bytes, and of every setting. Comparing two needs no weights."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from ...base.errors import UsageError
from .checkpoints import Checkpoint
from .formats import Meta, Stored, is_gguf, read_gguf, read_safetensors, read_sidecars

# Small enough to stay in a core's cache between reading and hashing.
_BLOCK_BYTES = 1 << 18
_THREADS = 8


class Tensor(BaseModel, frozen=True):
    type: str
    shape: tuple[int, ...]
    sha256: str


class Manifest(BaseModel, frozen=True):
    """Ko (2026) wrote `file`, `meta` and `tensors`, of GGUF files. Those manifests have no `version`."""

    version: Literal[1] | None = None
    format: Literal["safetensors", "gguf"] = "gguf"
    file: str
    unread: list[str] = []
    meta: dict[str, Meta]
    tensors: dict[str, Tensor]


def make_manifest(name: str, checkpoint: Checkpoint) -> Manifest:
    gguf = is_gguf(checkpoint.shards[0])
    stored: dict[str, Stored] = {}
    settings: dict[str, Meta] = {}
    # Every header first, so that a damaged last shard is found before minutes of hashing.
    for shard in checkpoint.shards:
        tensors, own = read_gguf(shard) if gguf else read_safetensors(shard)
        settings = own | settings
        for tensor in tensors:
            if (first := stored.setdefault(tensor.name, tensor)) is not tensor:
                message = f"{first.file} and {shard} both hold the tensor {tensor.name}"
                raise UsageError(message, "These are shards of different checkpoints.")
    settings |= read_sidecars(checkpoint.sidecars)
    with ThreadPoolExecutor(_THREADS) as pool:
        in_file_order = sorted(stored.values(), key=lambda tensor: (tensor.file, tensor.offset))
        hashes = dict(zip(in_file_order, pool.map(_hash, in_file_order), strict=True))
    return Manifest(
        version=1,
        format="gguf" if gguf else "safetensors",
        file=name,
        unread=[file.name for file in checkpoint.unread],
        meta=dict(sorted(settings.items())),
        tensors={
            key: Tensor(type=tensor.type, shape=tensor.shape, sha256=hashes[tensor])
            for key, tensor in sorted(stored.items())
        },
    )


def read_manifest(file: Path) -> Manifest:
    try:
        return Manifest.model_validate_json(file.read_text("utf-8-sig", "replace"))
    except ValidationError as error:
        problem = error.errors()[0]
        reason = ": ".join([*map(str, problem["loc"]), problem["msg"]])
        hint = "Give a checkpoint, or a manifest that `audit lab weights CHECKPOINT -o FILE` wrote."
        raise UsageError(f"{file} is not a manifest ({reason})", hint) from None


def _hash(tensor: Stored) -> str:
    digest, block, left = hashlib.sha256(), memoryview(bytearray(_BLOCK_BYTES)), tensor.size
    with tensor.file.open("rb", buffering=0) as stream:
        stream.seek(tensor.offset)
        while left:
            if not (size := stream.readinto(block[:left])):
                raise UsageError(f"{tensor.file} was truncated while it was read", "Wait until it is whole.")
            digest.update(block[:size])
            left -= size
    return digest.hexdigest()
