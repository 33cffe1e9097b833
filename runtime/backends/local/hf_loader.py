"""Load a checkpoint with transformers, for the `hf:` engine."""

import copy
from collections.abc import Generator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers.models.auto.modeling_auto import (
    MODEL_FOR_CAUSAL_LM_MAPPING_NAMES,
    MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES,
)

from ....base.errors import UsageError
from ....base.extras import require
from .chat import Chat
from .cpu import pack_linear_layers
from .hf import HfEngine
from .loading import loading
from .mapped import WeightChanged, map_checkpoint
from .network import Network
from .settings import HfSettings
from .weights import Weights


def load_hf(weights: Weights, settings: HfSettings, chat: Chat) -> HfEngine:
    if settings.device_map:
        require("device_map", "local", "accelerate")
        if settings.device:
            raise UsageError("device and device_map are both set", "Keep one of them.")
    with loading(weights.name), _no_progress_bar():
        device = torch.device(settings.device or torch.accelerator.current_accelerator(True) or "cpu")
        cpu_float32 = device.type == "cpu" and settings.dtype == "float32" and not settings.device_map
        if cpu_float32 and _is_plain(weights, settings) and (checkpoint := map_checkpoint(weights.folder())):
            # A model whose code changes its weights, as RWKV's does, is loaded whole.
            with suppress(WeightChanged):
                kind, config = _architecture(weights)
                model = _load(kind, None, weights, settings, config=config, state_dict=checkpoint.tensors)
                # The other ways would convert all of a layer's mapped experts at once.
                model.set_experts_implementation("eager")
                Network(model).run_once()
                return HfEngine(model, chat, settings.chunk_tokens, checkpoint.convert)
        model = _load(
            _model_class(weights),
            weights.folder(),
            weights,
            settings,
            device_map=settings.device_map or (None if device.type == "cpu" else device),
            trust_remote_code=settings.trust_remote_code,
        )
        if cpu_float32:
            Network(model).run_once()
            pack_linear_layers(model)
        return HfEngine(model, chat, settings.chunk_tokens)


def _load(kind: Any, folder: Path | None, weights: Weights, settings: HfSettings, **options: Any) -> Any:
    model, report = kind.from_pretrained(folder, dtype=settings.dtype, output_loading_info=True, **options)
    if missing := sorted(report["missing_keys"]):
        # transformers would fill them with random numbers and go on.
        message = f"{weights.name} lacks {len(missing)} of its tensors, such as {missing[0]}"
        raise UsageError(message, "Give a whole checkpoint of a causal language model.")
    return model


def _is_plain(weights: Weights, settings: HfSettings) -> bool:
    """Whether the tensors are the whole model, with no quantiser, adapter or code of its own."""
    special = weights.config().keys() & {"quantization_config", "transformers_weights"}
    return not (special or settings.trust_remote_code or (weights.folder() / "adapter_config.json").exists())


def _architecture(weights: Weights) -> tuple[Any, Any]:
    """The class that `_model_class` would choose and its configuration. It cannot itself be given tensors."""
    chooser = _model_class(weights)
    config = transformers.AutoConfig.from_pretrained(weights.folder(), trust_remote_code=False)
    with torch.device("meta"):
        empty = chooser.from_config(copy.deepcopy(config), trust_remote_code=False)
    return type(empty), config if type(config) is type(empty.config) else config.get_text_config()


def _model_class(weights: Weights) -> Any:
    """A model of images and text is a chat model too, but transformers lists most of them apart."""
    config = weights.config()
    kind, own_code = config.get("model_type"), config.get("auto_map") or {}
    causal = kind in MODEL_FOR_CAUSAL_LM_MAPPING_NAMES or "AutoModelForCausalLM" in own_code
    multimodal = (
        kind in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES or "AutoModelForImageTextToText" in own_code
    )
    if config.get("is_encoder_decoder"):
        raise UsageError(f"{weights.name} is an encoder-decoder model", "Give a causal language model.")
    # For some, such as Qwen3.5, the causal class leaves out the part for vision.
    if multimodal and (not causal or "vision_config" in config):
        return transformers.AutoModelForImageTextToText
    return transformers.AutoModelForCausalLM


@contextmanager
def _no_progress_bar() -> Generator[None]:
    """For a while only, since the same switch hides downloads."""
    shown = transformers.logging.is_progress_bar_enabled()
    transformers.logging.disable_progress_bar()
    try:
        yield
    finally:
        if shown:
            transformers.logging.enable_progress_bar()
