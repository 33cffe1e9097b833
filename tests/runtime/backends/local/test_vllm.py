"""These run where vLLM is installed. All but the last need no GPU."""

import inspect
import math
from importlib.util import find_spec
from types import SimpleNamespace

import pytest
import torch
from support.local_models import (
    about,
    answer,
    ask,
    chat,
    finish,
    image,
    next_logprobs,
    profile,
    run,
    tiny,
    tokenizer,
)

from auditlang.base.errors import UsageError
from auditlang.runtime.backends.local import connect
from auditlang.runtime.backends.local.chat import Chat
from auditlang.runtime.backends.local.hf import HfEngine
from auditlang.runtime.backends.local.jobs import Scoring
from auditlang.runtime.backends.local.settings import VllmSettings
from auditlang.runtime.backends.local.vllm import MAX_TOKEN_IDS, VllmEngine, engine_arguments, import_vllm

pytestmark = pytest.mark.skipif(not find_spec("vllm"), reason="needs the vllm extra")
REQUESTS = [
    ask("Is ice cold? Answer Yes or No.", "Yes", "No"),
    ask("冰是冷的嗎？", "是", "否", "不", "不是", "是否", "對"),
    ask("Where is Taipei?", "Taiwan", "Taiwan, China"),
]


class OnTheCpu:
    """In place of `vllm.LLM`, whose kernels need a GPU. All that goes in and out is vLLM's own."""

    def __init__(self, model):
        self.model = model
        self.model_config = SimpleNamespace(
            max_model_len=256, max_logprobs=MAX_TOKEN_IDS, get_vocab_size=lambda: model.config.vocab_size
        )
        self.seen = []

    def generate(self, *arguments, **options):
        call = inspect.signature(import_vllm().LLM.generate).bind(self, *arguments, **options).arguments
        self.lora = call["lora_request"]
        return list(map(self.complete, call["prompts"], call["sampling_params"]))

    def complete(self, prompt, sampling):
        vllm, logprobs = import_vllm(), import_vllm("vllm.logprobs")
        sampling._validate_logprobs(self.model_config)
        tokens = vllm.TokensPrompt(**prompt)["prompt_token_ids"]
        self.seen.append((tokens, sampling))
        written, listed = [], logprobs.create_sample_logprobs(sampling.flat_logprobs)
        while len(written) < sampling.max_tokens and not set(written[-1:]) & set(sampling.stop_token_ids):
            row = next_logprobs(self.model, tokens + written)[-1]
            written.append(row.argmax().item())
            if ids := sampling.logprob_token_ids:
                ids = [written[-1], *ids]  # The sampled token comes first, whether asked for or not.
                values, texts = row[ids].tolist(), [None] * len(ids)
                logprobs.append_logprobs_for_next_position(
                    listed, ids, values, texts, 1, sampling.num_logprobs
                )
        output = vllm.CompletionOutput(0, "", written, None, listed or None, finish_reason="length")
        return vllm.RequestOutput("0", None, tokens, None, [output], True)


def test_it_reads_what_hf_reads():
    model = tiny()
    requests = [*REQUESTS, ask("Pick one.", *(f" {word}" for word in words(150))), ask("Hi", max_tokens=4)]
    llm = OnTheCpu(model)
    expected = answer(HfEngine(model, chat()), requests)
    for reply, other in zip(answer(VllmEngine(llm, chat()), requests), expected, strict=True):
        assert (reply.probabilities or {}) == pytest.approx(other.probabilities or {}, rel=1e-3, abs=0)
        assert (reply.text, reply.status, reply.usage, reply.raw) == (
            other.text,
            other.status,
            other.usage,
            other.raw,
        )


def test_a_negligible_spelling_is_not_followed():
    llm, prompt = OnTheCpu(tiny()), tuple(range(20, 30))
    row = next_logprobs(llm.model, prompt)[-1]
    paths = ((row.argmax().item(),), (row.argmin().item(), 11, 12))
    (scores,) = finish(VllmEngine(llm, chat()).score([Scoring(prompt, paths, ("yes", "yes"))]))
    assert scores == [pytest.approx(row.max().item()), -math.inf]
    assert len(llm.seen) == 1


def test_each_prompt_is_given_its_own_image():
    llm, prompts = OnTheCpu(tiny()), []
    complete, llm.complete = llm.complete, lambda prompt, how: prompts.append(prompt) or complete(prompt, how)
    template = "{% for part in messages[0].content %}{{ part.text or '<|im_end|>' }}{% endfor %}"
    requests = [about((image(colour),), ask("Red?", "Yes")) for colour in ("red", "blue")]
    replies = answer(VllmEngine(llm, Chat(tokenizer(template))), requests)
    seen = [prompt["multi_modal_data"]["image"] for prompt in prompts if "multi_modal_data" in prompt]
    assert {one.getpixel((0, 0)) for (one,) in seen} == {(255, 0, 0), (0, 0, 255)}
    assert all(reply.probabilities["Yes"] for reply in replies)
    assert min(token for tokens, _ in llm.seen for token in tokens) >= 0


def words(count):
    vocabulary = sorted(chat().tokenizer.get_vocab())
    return [token[1:] for token in vocabulary if token[0] == "Ġ" and token[1:].isascii() and token[1:]][
        :count
    ]


def test_each_sample_has_its_seed_and_no_default_of_the_checkpoint():
    llm = OnTheCpu(tiny())
    lora = import_vllm("vllm.lora.request").LoRARequest("lora", 1, "adapter")
    requests = [ask("Hi", read="sampled", sample=n, temperature=0.7, top_p=0.9, max_tokens=1) for n in (1, 2)]
    answer(VllmEngine(llm, chat(), lora), requests)
    assert llm.lora is lora
    assert [(s.seed, s.temperature, s.top_p, s.top_k, s.repetition_penalty) for _, s in llm.seen] == [
        (request.seed, 0.7, 0.9, 0, 1.0) for request in requests
    ]


def test_logprobs_that_were_not_returned_stop_the_run():
    class Deaf(OnTheCpu):
        def complete(self, prompt, sampling):
            sampling.logprob_token_ids = [0]
            return super().complete(prompt, sampling)

    assert {fault.kind for fault in answer(VllmEngine(Deaf(tiny()), chat()), REQUESTS)} == {"stop"}


def test_vllm_knows_every_argument(tmp_path):
    (tmp_path / "adapter_config.json").write_text('{"r": 24}')
    settings = VllmSettings(
        dtype="bfloat16",
        quantization="fp8",
        tensor_parallel_size=2,
        max_model_len=512,
        gpu_memory_utilization=0.8,
        lora="x",
    )
    arguments = import_vllm().EngineArgs(**engine_arguments(tmp_path, tmp_path, settings))
    assert (arguments.dtype, arguments.quantization, arguments.tensor_parallel_size) == ("bfloat16", "fp8", 2)
    assert import_vllm("vllm.config").LoRAConfig(max_lora_rank=arguments.max_lora_rank).max_lora_rank == 32
    assert MAX_TOKEN_IDS <= import_vllm("vllm.sampling_params").MAX_LOGPROB_TOKEN_IDS


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_without_a_gpu_it_says_what_it_needs():
    with pytest.raises(UsageError, match="needs a GPU"):
        run(connect(profile(provider="vllm")), REQUESTS)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_on_a_gpu_vllm_agrees_with_hf():
    requests = [*REQUESTS, ask("What is the capital of France?", max_tokens=20)]
    expected = run(connect(profile()), requests)
    vllm = profile(provider="vllm", dtype="float32", gpu_memory_utilization=0.5, enforce_eager=True)
    for reply, other in zip(run(connect(vllm), requests), expected, strict=True):
        assert reply.probabilities == pytest.approx(other.probabilities, abs=5e-3)
        assert (reply.text, reply.status) == (other.text, other.status)
