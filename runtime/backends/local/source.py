"""All that it takes to load one model, pinned, and small enough to send to another machine."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ....base.digests import digest
from ....base.errors import UsageError
from ....base.extras import require
from ....compiler.model.requests import Target
from ..profiles import Profile
from .settings import PLAIN, HfSettings, Settings, VllmSettings, read_settings

if TYPE_CHECKING:
    from .chat import Chat
    from .engine import Engine
    from .steering import Steering
    from .weights import Weights

# Inside one of a chat template's own statements.
_NAMES_TOOLS = re.compile(r"\{[%{][^{}]*\btools\b")


@dataclass(frozen=True)
class Source:
    provider: str
    settings: Settings
    weights: "Weights"
    adapter: "Weights | None" = None
    steering: "Steering | None" = None
    # The text of the user's own chat template, or PLAIN.
    template: str | None = None
    effort: str | None = None

    @property
    def identity(self) -> dict[str, Any]:
        pinned = {"revision", "lora", "lora_revision", "vector", "vector_scale", "vector_layers"}
        # Defaults are left out, so that adding a setting changes no existing id.
        chosen = self.settings.model_dump(exclude={*pinned, *self.settings.placement}, exclude_defaults=True)
        adapter = {"lora": self.adapter.identity} if self.adapter else {}
        return {
            "engine": self.provider,
            **self.weights.identity,
            **adapter,
            **({"steering": self.steering.identity} if self.steering else {}),
            **chosen,
            **({"chat_template": digest(self.template)} if self.template else {}),
            **({"effort": self.effort} if self.effort else {}),
            "dtype": self.settings.dtype,
        }

    def target(self, profile: Profile) -> Target:
        template = self.template or self.weights.texts("chat_template.*", "tokenizer_config.json")
        return Target(
            profile.name,
            self.identity,
            reads=("logprob", "sampled", "stated"),
            scores_spellings=True,
            read=profile.read,
            repeats=profile.repeats,
            samples=profile.samples,
            takes_images=self._sees,
            takes_tools=bool(_NAMES_TOOLS.search(template)),
        )

    @property
    def _sees(self) -> bool:
        return '"vision_config"' in self.weights.texts("config.json") and self.template != PLAIN

    def load(self) -> "Engine":
        require(f"`{self.provider}:`", self.settings.extra, *self.settings.modules)
        from .tokenizer import load_chat

        chat = load_chat(self.weights, self.settings.trust_remote_code, self.template, self.effort)
        engine = self._engine(chat)
        if self.effort == "none" and engine.thinks:
            engine.close()
            hint = "Leave out `effort`, and use --read sampled."
            raise UsageError(f"{self.weights.name} always thinks, so its effort cannot be `none`", hint)
        return engine

    def _engine(self, chat: "Chat") -> "Engine":
        if isinstance(self.settings, VllmSettings):
            from .vllm import load_vllm

            return load_vllm(self.weights, self.adapter, self.settings, chat)
        from .hf_loader import load_hf

        assert isinstance(self.settings, HfSettings)
        engine = load_hf(self.weights, self.settings, chat)
        if self.steering:
            self.steering.attach(engine.network)
        if self._sees:
            from .vision import Vision

            engine.eyes = Vision(engine.network, chat, self.weights.folder(), self.settings.trust_remote_code)
        return engine


def pin(profile: Profile) -> Source:
    prepare_torch()
    settings = read_settings(profile)
    require(f"`{profile.provider}:`", settings.extra, "huggingface_hub")
    from .precision import default_precision
    from .weights import find_weights

    weights = find_weights(profile.model, settings.revision)
    dtype = settings.dtype or default_precision(profile, settings, weights)
    settings = settings.model_copy(update={"dtype": dtype})
    adapter = steering = None
    if isinstance(settings, VllmSettings) and settings.lora:
        adapter = find_weights(settings.lora, settings.lora_revision)
    if isinstance(settings, HfSettings) and any(name.startswith("vector") for name in profile.settings):
        from .steering import read_vector

        steering = read_vector(settings)
    template = _read_template(settings.chat_template)
    return Source(profile.provider, settings, weights, adapter, steering, template, profile.effort)


def _read_template(name: str | None) -> str | None:
    if name in (None, PLAIN):
        return name
    hint = f'Give a .jinja file in UTF-8, or "{PLAIN}" for a base model.'
    # Prompts are stored, so a stranger's models.toml must not be able to make one of any file.
    if not name.endswith(".jinja"):
        raise UsageError(f"`{name}` is no chat template", hint)
    try:
        text = Path(name).expanduser().read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise UsageError(f"cannot read the chat template {name}: {error}", hint) from None
    if not text.strip():
        raise UsageError(f"the chat template {name} is empty", hint)
    return text


def prepare_torch() -> None:
    """Takes effect only before torch is imported."""
    # Its threads spin for milliseconds while they wait for each other. On a machine that is busy with
    # anything else, that made scoring nine times as slow.
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    # Touching new memory in small pages takes longer than converting the weights that go in it.
    if Path("/sys/kernel/mm/transparent_hugepage").exists():
        os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
