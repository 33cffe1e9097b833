"""Run a half-precision model in float32 for a moment, with no second copy of its weights."""

from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map  # pyright: ignore[reportPrivateUsage]

from .mapped import MappedWeight

HALF = (torch.float16, torch.bfloat16)
# A larger tensor is converted in parts, since the device may be nearly full.
_MOST_COPIED = 2**26


class InFloat32(TorchDispatchMode):
    """Within this context, each operation converts the half-precision tensors that it is given."""

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        # A view, such as one expert of many, is converted when it is used. PyTorch calls `to` a view too.
        if not func.is_view or func.overloadpacket is torch.ops.aten.to:
            args, kwargs = tree_map(_widened, (args, kwargs))
        return func(*args, **kwargs or {})


def _widened(argument: Any) -> Any:
    if isinstance(argument, Tensor) and argument.dtype in HALF:
        return MappedWeight(argument) if argument.numel() > _MOST_COPIED else argument.float()
    return torch.float32 if isinstance(argument, torch.dtype) and argument in HALF else argument
