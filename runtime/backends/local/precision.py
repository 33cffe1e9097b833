"""The precision of a model whose profile names none. It is part of a request's id, so it is settled early."""

from importlib import metadata
from importlib.util import find_spec
from typing import Any, get_args

from ..profiles import Profile
from .settings import HfSettings, Precision, Settings
from .weights import Weights


def default_precision(profile: Profile, settings: Settings, weights: Weights) -> Precision:
    """On a GPU the checkpoint's own, as a server would run it. On a CPU half precision is only slower."""
    if isinstance(settings, HfSettings) and not _on_gpu(profile, settings):
        return "float32"
    config = weights.config()
    parts: list[dict[str, Any]] = [config, config.get("text_config") or {}]
    named: list[Any] = [part.get(name) for part in parts for name in ("dtype", "torch_dtype")]
    unnamed: Precision = "float32" if isinstance(settings, HfSettings) else "bfloat16"
    known: list[Precision] = [dtype for dtype in named if dtype in get_args(Precision)]
    return known[0] if known else unnamed


def _on_gpu(profile: Profile, settings: HfSettings) -> bool:
    if settings.device:
        return not settings.device.startswith("cpu")
    if profile.ray not in (None, "local"):  # This machine says nothing of a cluster's.
        return True
    # Importing torch takes seconds, which a build for CPUs alone can be spared.
    if not find_spec("torch") or metadata.version("torch").endswith("+cpu"):
        return False
    import torch

    return torch.accelerator.current_accelerator(check_available=True) is not None
