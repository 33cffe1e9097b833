"""All that it takes to load one model, pinned, and small enough to send to another machine."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ....base.extras import require
from ....compiler.model.requests import Target
from ..profiles import Profile
from .settings import HfSettings, Settings, VllmSettings, read_settings

if TYPE_CHECKING:
    from .engine import Engine
    from .steering import Steering
    from .weights import Weights


@dataclass(frozen=True)
class Source:
    provider: str
    settings: Settings
    weights: "Weights"
    adapter: "Weights | None" = None
    steering: "Steering | None" = None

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
            "dtype": self.settings.dtype,
        }

    def target(self, profile: Profile) -> Target:
        return Target(
            profile.name,
            self.identity,
            reads=("logprob", "sampled", "stated"),
            scores_spellings=True,
            read=profile.read,
            repeats=profile.repeats,
            samples=profile.samples,
        )

    def load(self) -> "Engine":
        require(f"`{self.provider}:`", self.settings.extra, *self.settings.modules)
        if isinstance(self.settings, VllmSettings):
            from .vllm import load_vllm

            return load_vllm(self.weights, self.adapter, self.settings)
        from .hf import load_hf

        assert isinstance(self.settings, HfSettings)
        engine = load_hf(self.weights, self.settings)
        if self.steering:
            self.steering.attach(engine.network)
        return engine


def pin(profile: Profile) -> Source:
    share_cores()
    settings = read_settings(profile)
    require(f"`{profile.provider}:`", settings.extra, "huggingface_hub")
    from .weights import find_weights

    weights = find_weights(profile.model, settings.revision)
    if isinstance(settings, VllmSettings) and settings.lora:
        return Source(
            profile.provider, settings, weights, find_weights(settings.lora, settings.lora_revision)
        )
    if isinstance(settings, HfSettings) and any(name.startswith("vector") for name in profile.settings):
        from .steering import read_vector

        return Source(profile.provider, settings, weights, steering=read_vector(settings))
    return Source(profile.provider, settings, weights)


def share_cores() -> None:
    """Takes effect only before torch is imported.

    Its threads spin for milliseconds while they wait for each other. On a machine that is busy with anything
    else, that made scoring nine times as slow.
    """
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", "3000")
