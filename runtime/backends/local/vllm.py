"""The `vllm:` engine. vLLM is given token ids and returns token ids, so that all else is as on `hf:`."""

import importlib
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

from ....base.errors import UsageError
from ....compiler.model.media import Image
from .chat import Chat
from .engine import CannotRun, Engine
from .images import pixels
from .jobs import Scoring, Steps, Tokens, Writing
from .loading import loading
from .settings import VllmSettings
from .spellings import Search
from .weights import Weights

Job = TypeVar("Job", Scoring, Writing)

# Jobs in one call to vLLM: enough to fill a GPU, and all that a crash loses.
STEP_JOBS = 1024
# vLLM's limit on the `logprob_token_ids` of one request.
MAX_TOKEN_IDS = 128
_LORA_RANKS = (8, 16, 32, 64, 128, 256, 320, 512)
_ENVIRONMENT = {
    "VLLM_NO_USAGE_STATS": "1",
    # Its workers are on this machine. Left to itself, it listens on the address that faces the internet.
    "VLLM_HOST_IP": "127.0.0.1",
    # Standard output is for results.
    "VLLM_LOGGING_STREAM": "ext://sys.stderr",
    "VLLM_LOGGING_LEVEL": "WARNING",
    # A forked worker would inherit the run file's lock.
    "VLLM_WORKER_MULTIPROC_METHOD": "spawn",
}


class VllmEngine(Engine):
    sets_at_once = 64

    def __init__(self, llm: Any, chat: Chat, lora: Any = None, device: str = "") -> None:
        self._vllm = import_vllm()
        self._llm = llm
        self._lora = lora
        context = llm.model_config.max_model_len
        super().__init__(
            chat, context, {"vllm": self._vllm.__version__, "device": device, "context": context}
        )
        self.eyes = self
        # Each set of images, in the order first seen, with the pixels of the latest group's.
        self._numbers: dict[tuple[Image, ...], int] = {}
        self._pixels: dict[int, list[Any]] = {}

    def widened(self, text: str, prompt: Tokens, images: Sequence[Image]) -> Tokens:
        """vLLM widens a prompt itself. Here a negative first token stands for its images."""
        number = self._numbers.setdefault(tuple(images), -1 - len(self._numbers))
        self._pixels[number] = self._pixels.pop(number, None) or list(map(pixels, images))
        if len(self._pixels) > self.sets_at_once:
            del self._pixels[next(iter(self._pixels))]
        return (number, *prompt)

    def score(self, jobs: Sequence[Scoring]) -> Steps[list[float]]:
        for step in _steps(jobs):
            searches = [(job.prompt, Search(job)) for _, job in step]
            # In rounds. Later ones find the prompt in the prefix cache.
            while reads := [(prompt + stem, one, stem) for prompt, one in searches for stem in one.wanted()]:
                found = self._next_logprobs([(text, one.next_tokens(stem)) for text, one, stem in reads])
                for (_, search, stem), logprobs in zip(reads, found, strict=True):
                    search.record(stem, logprobs)
            yield [(index, search.result()) for (index, _), (_, search) in zip(step, searches, strict=True)]

    def write(self, jobs: Sequence[Writing]) -> Steps[Tokens]:
        for step in _steps(jobs):
            outputs = self._generate([(job.prompt, self._sampling(job)) for _, job in step])
            yield [(index, tuple(output.token_ids)) for (index, _), output in zip(step, outputs, strict=True)]

    def close(self) -> None:
        self._llm.llm_engine.engine_core.shutdown()

    def _next_logprobs(self, reads: list[tuple[Tokens, list[int]]]) -> list[list[float]]:
        """For each text, the log probability that each of these tokens comes next."""
        asked = [
            (place, text, tokens[start : start + MAX_TOKEN_IDS])
            for place, (text, tokens) in enumerate(reads)
            for start in range(0, len(tokens), MAX_TOKEN_IDS)
        ]
        outputs = self._generate(
            [(text, {"max_tokens": 1, "temperature": 0, "logprob_token_ids": ids}) for _, text, ids in asked]
        )
        found: list[list[float]] = [[] for _ in reads]
        for (place, _, tokens), output in zip(asked, outputs, strict=True):
            listed = output.logprobs[0] if output.logprobs else {}
            if not listed.keys() >= set(tokens):
                raise CannotRun("vLLM did not score the tokens that it was asked for", "Use `hf:`.")
            found[place] += [listed[token].logprob for token in tokens]
        return found

    def _sampling(self, job: Writing) -> dict[str, Any]:
        return {
            "max_tokens": job.max_tokens,
            "temperature": job.temperature,
            "top_p": job.top_p,
            "seed": job.seed,
            "stop_token_ids": sorted(self.chat.stops),
        }

    def _generate(self, requests: list[tuple[Tokens, dict[str, Any]]]) -> list[Any]:
        prompts = [
            {"prompt_token_ids": list(prompt[1:]), "multi_modal_data": {"image": self._pixels[prompt[0]]}}
            if prompt[0] < 0
            else {"prompt_token_ids": list(prompt)}
            for prompt, _ in requests
        ]
        sampling = [self._vllm.SamplingParams(**options, detokenize=False) for _, options in requests]
        hint = "Its log is above. Run the same command again to resume."
        try:
            results = self._llm.generate(prompts, sampling, lora_request=self._lora, use_tqdm=False)
        except Exception as error:  # Its workers' failures arrive as many types.
            raise CannotRun(f"vLLM failed: {error}", hint) from error
        outputs = [result.outputs[0] for result in results]
        if reasons := {output.finish_reason for output in outputs} - {"stop", "length"}:
            raise CannotRun(f"vLLM gave up on a request: {reasons.pop()}", hint)
        return outputs


def _steps(jobs: Sequence[Job]) -> list[list[tuple[int, Job]]]:
    """In the order of their tokens, so that a shared prefix is still cached when it is next needed."""
    ordered = sorted(enumerate(jobs), key=lambda pair: pair[1].prompt)
    return [ordered[start : start + STEP_JOBS] for start in range(0, len(ordered), STEP_JOBS)]


def import_vllm(module: str = "vllm") -> Any:
    for name, value in _ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    return importlib.import_module(module)


def engine_arguments(folder: Path, adapter: Path | None, settings: VllmSettings) -> dict[str, Any]:
    ours = {"revision", "lora", "lora_revision", "chat_template"}
    # -1 is the longest context that fits the cache. Left to itself, vLLM wants the model's whole context.
    arguments = {"max_model_len": -1} | settings.model_dump(exclude=ours, exclude_none=True)
    # Neither the checkpoint's sampling defaults nor a temperature may touch what is read.
    arguments |= {"model": str(folder), "generation_config": "vllm", "logprobs_mode": "raw_logprobs"}
    arguments["max_logprobs"] = MAX_TOKEN_IDS
    if settings.tensor_parallel_size > 1:
        arguments["distributed_executor_backend"] = "mp"  # Inside a Ray actor too, which holds the GPUs.
    if adapter:
        rank = json.loads((adapter / "adapter_config.json").read_bytes())["r"]
        fitting = next((size for size in _LORA_RANKS if size >= rank), rank)
        arguments |= {"enable_lora": True, "max_lora_rank": fitting}
    return arguments


def load_vllm(weights: Weights, adapter: Weights | None, settings: VllmSettings, chat: Chat) -> VllmEngine:
    with loading("vLLM"):
        platform = import_vllm("vllm.platforms").current_platform
    if not platform.device_type:
        raise UsageError(
            "`vllm:` needs a GPU and its driver, and found none",
            f"On this machine use hf:{weights.name}, or reach one that has a GPU with --ray ADDRESS.",
        )
    folder, adapter_folder = weights.folder(), adapter.folder() if adapter else None
    with loading(weights.name):
        llm = import_vllm().LLM(**engine_arguments(folder, adapter_folder, settings))
        lora = adapter_folder and import_vllm("vllm.lora.request").LoRARequest("lora", 1, str(adapter_folder))
        return VllmEngine(llm, chat, lora, platform.get_device_name())
