"""Load float32 weights on a CPU without a second copy, and run a model that is too large for that.

A checkpoint is mapped from its files, and each large tensor is given to transformers as a `MappedWeight`.
That is converted whenever it is used. If the float32 weights fit in memory, they can instead be converted
once, one at a time. Either way the arithmetic is the same.
"""

import json
import math
import mmap
import warnings
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from torch import Tensor, nn
from torch.utils._pytree import tree_map_only  # pyright: ignore[reportPrivateUsage]

from .cpu import linear, pack_linear_layers
from .memory import available_memory

_aten: Any = torch.ops.aten
_FLOATS = {"F32": torch.float32, "F16": torch.float16, "BF16": torch.bfloat16}
# Numbers converted at a time: few enough to stay in the processor's cache.
_BLOCK = 2**21
# A smaller tensor is simply read.
_LEAST_MAPPED = 2**16
# Bytes that the work needs beside the weights.
_WORKING_MEMORY = 2**30


class WeightChanged(Exception):
    pass


class MappedWeight(Tensor):
    """Acts as a float32 tensor, and holds only the checkpoint's own."""

    stored: Tensor
    __torch_function__: Any = torch._C._disabled_torch_function_impl  # pyright: ignore[reportPrivateUsage]

    @staticmethod
    def __new__(cls: Any, stored: Tensor) -> "MappedWeight":
        # As a view, it must be of the same kind as its base, and that was made outside inference mode.
        with torch.inference_mode(False):
            weight = cls._make_wrapper_subclass(
                cls, stored.shape, stored.stride(), dtype=torch.float32, device=stored.device
            )
        weight.stored = stored
        return weight

    def converted(self) -> Tensor:
        return self.stored.to(torch.float32, copy=True)

    @classmethod
    def __torch_dispatch__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func is _aten.linear.default and isinstance(args[1], cls):
            return _linear(*args, **kwargs)
        if func is _aten.embedding.default:
            return func(args[0].stored, *args[1:], **kwargs).float()
        if func.is_view and func.overloadpacket is not _aten.to:
            return tree_map_only(Tensor, cls, func(args[0].stored, *args[1:], **kwargs))
        if func in (_aten.stack.default, _aten.cat.default):  # Experts are joined as they load.
            parts: list[Any] = args[0]
            if all(isinstance(part, cls) and part.stored.dtype == parts[0].stored.dtype for part in parts):
                return cls(func([part.stored for part in parts], *args[1:], **kwargs))
        if func._schema.is_mutable and isinstance(args[0], cls):
            raise WeightChanged("a mapped weight cannot be changed")
        args, kwargs = tree_map_only(cls, cls.converted, (args, kwargs))
        return func(*args, **kwargs)


def _linear(inputs: Tensor, weight: MappedWeight, bias: Tensor | None = None) -> Tensor:
    blocks = weight.stored.split(max(_BLOCK // weight.shape[1], 1))
    buffer = inputs.new_empty(blocks[0].shape)
    parts = [linear(inputs, buffer[: len(block)].copy_(block), None) for block in blocks]
    product = torch.cat(parts, -1) if len(parts) > 1 else parts[0]
    return product if bias is None else product.add_(bias)


class Checkpoint:
    """The tensors of some safetensors files, of which nothing is read until it is used."""

    def __init__(self, files: list[Path]) -> None:
        self.tensors: dict[str, Tensor] = {}
        self._maps: list[mmap.mmap] = []
        for file in files:
            with file.open("rb") as stream:
                self._maps.append(mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ))
            self._read(file, self._maps[-1])

    def convert(self, model: Any) -> None:
        """Give a model that was made from these tensors float32 weights of its own, if they fit."""
        mapped = [one for one in model.parameters() if isinstance(one, MappedWeight)]
        # An eighth may be taken by what is kept for follow-ups.
        if sum(one.nbytes for one in mapped) + _WORKING_MEMORY > available_memory() * 7 / 8:
            return
        model.set_experts_implementation("auto")
        buffer = torch.empty(0)

        def read(weight: Tensor) -> Tensor:
            # Memory that is new to the process is slow to touch, so weights of one size share a buffer.
            nonlocal buffer
            if len(buffer) != weight.numel():
                buffer = torch.empty(weight.numel())
            plain = buffer.view(weight.shape).copy_(getattr(weight, "stored", weight).detach())
            self._release()
            return plain

        pack_linear_layers(model, read)
        for module in model.modules():
            for name, weight in list(module.named_parameters(recurse=False)):
                # Only a few rows of an embedding are ever read.
                if isinstance(weight, MappedWeight) and not isinstance(module, nn.Embedding):
                    setattr(module, name, nn.Parameter(weight.converted(), requires_grad=False))
                    self._release()

    def _release(self) -> None:
        """Pages that have been read count as the process's memory until it gives them back."""
        if hasattr(mmap, "MADV_DONTNEED"):
            for one in self._maps:
                one.madvise(mmap.MADV_DONTNEED)

    def _read(self, file: Path, mapped: mmap.mmap) -> None:
        # The library's own mapping is private, so it counts against `ulimit -d` and cannot be given back.
        with safe_open(file, "pt", backend="pread") as library, warnings.catch_warnings(action="ignore"):
            start = 8 + int.from_bytes(mapped[:8], "little")
            header = json.loads(mapped[8:start])
            for name in library.keys():  # noqa: SIM118
                dtype, shape = _FLOATS.get(header[name]["dtype"]), header[name]["shape"]
                if dtype is None or len(shape) < 2 or math.prod(shape) < _LEAST_MAPPED:
                    self.tensors[name] = library.get_tensor(name)
                    continue
                offset = start + header[name]["data_offsets"][0]
                stored = torch.frombuffer(mapped, dtype=dtype, count=math.prod(shape), offset=offset)
                self.tensors[name] = MappedWeight(stored.view(shape))


def map_checkpoint(folder: Path) -> Checkpoint | None:
    """Of the safetensors files that transformers would load, if there are any."""
    if (whole := folder / "model.safetensors").is_file():
        return Checkpoint([whole])
    if (index := folder / "model.safetensors.index.json").is_file():
        shards = json.loads(index.read_bytes())["weight_map"].values()
        return Checkpoint([folder / name for name in sorted(set(shards))])
    return None
