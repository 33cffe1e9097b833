"""What a profile may say to each local engine."""

from typing import Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, ValidationError

from ....base.errors import UsageError
from ..profiles import Profile

Precision = Literal["float32", "bfloat16", "float16"]
# As `chat_template`, asks for questions and answers in plain text.
PLAIN = "plain"


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    # Settings that say only where or how fast the model runs. Any other is part of a request's identity.
    placement: ClassVar[frozenset[str]] = frozenset()
    # The extra that installs the engine, and the modules that it needs.
    extra: ClassVar[str]
    modules: ClassVar[tuple[str, ...]]

    revision: str | None = None
    # Settled when the model is pinned.
    dtype: Precision | None = None
    # PLAIN, or a .jinja file to use in place of the checkpoint's own.
    chat_template: str | None = None
    trust_remote_code: bool = False

    @property
    def gpus(self) -> int:
        """How many GPUs a replica takes on a cluster that has any."""
        return 1


class HfSettings(Settings):
    placement = frozenset({"device", "device_map", "chunk_tokens", "gpus_per_replica"})
    extra = "local"
    modules = ("torch", "transformers")

    device: str | None = None
    device_map: str | dict[str, int | str] | None = None
    chunk_tokens: PositiveInt | None = None
    gpus_per_replica: PositiveInt = 1
    # A steering vector's file, what to multiply it by, and which of its layers to use.
    vector: str | None = None
    vector_scale: float = Field(1.0, gt=-1e6, lt=1e6)
    vector_layers: list[int] | None = None

    @property
    def gpus(self) -> int:
        return 0 if self.device == "cpu" else self.gpus_per_replica


class VllmSettings(Settings):
    placement = frozenset({"tensor_parallel_size", "gpu_memory_utilization", "enforce_eager"})
    extra = "vllm"
    modules = ("vllm",)

    quantization: str | None = None
    lora: str | None = None
    lora_revision: str | None = None
    max_model_len: PositiveInt | None = None
    tensor_parallel_size: PositiveInt = 1
    gpu_memory_utilization: float | None = Field(None, gt=0, le=1)
    enforce_eager: bool = False

    @property
    def gpus(self) -> int:
        return self.tensor_parallel_size


def read_settings(profile: Profile) -> Settings:
    kind = VllmSettings if profile.provider == "vllm" else HfSettings
    try:
        return kind.model_validate(profile.settings)
    except ValidationError as error:
        problems = "; ".join(map(_describe, error.errors()))
        known = ", ".join(sorted(kind.model_fields))
        raise UsageError(f"{profile.name}: {problems}", f"`{profile.provider}:` takes {known}.") from None


def _describe(problem: Any) -> str:
    name = problem["loc"][0]
    if problem["type"] == "extra_forbidden":
        return f"unknown setting `{name}`"
    return f"setting `{name}`: {problem['msg']}"
