"""Real and tiny local models, and the plainest possible way to get their numbers."""

import asyncio
import functools
import io
from dataclasses import replace
from itertools import chain

import PIL.Image
import torch
import transformers

from auditlang.base.digests import digest
from auditlang.compiler.identity import query_fields
from auditlang.compiler.model.messages import Message
from auditlang.compiler.model.requests import Query, Request
from auditlang.compiler.project.images import described
from auditlang.runtime.backends.local.chat import Chat
from auditlang.runtime.backends.local.cpu import pack_linear_layers
from auditlang.runtime.backends.local.weights import find_weights
from auditlang.runtime.backends.profiles import Profile

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TINY = {
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 8,
    "max_position_embeddings": 256,
    "vocab_size": 49152,
    "bos_token_id": 1,
    "eos_token_id": 2,
    "pad_token_id": 2,
    # Large enough that attending to one wrong token moves the result far past any tolerance.
    "initializer_range": 0.3,
}


def profile(model=SMALL, provider="hf", ray=None, replicas=1, **settings):
    return Profile(
        name="tested", provider=provider, model=str(model), settings=settings, ray=ray, replicas=replicas
    )


def tokenizer(template=None):
    found = transformers.AutoTokenizer.from_pretrained(find_weights(SMALL, None).description())
    found.chat_template = template or found.chat_template
    return found


@functools.cache
def chat():
    return Chat(tokenizer())


def tiny(architecture="llama", **changes):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(architecture, **TINY | changes)
    return transformers.AutoModelForCausalLM.from_config(config, dtype=torch.float32).eval()


def placed(model):
    """As `hf:` would hold it on this machine."""
    if accelerator := torch.accelerator.current_accelerator(check_available=True):
        return model.to(accelerator)
    if model.dtype == torch.float32:
        pack_linear_layers(model)
    return model


def save(model, folder):
    model.save_pretrained(folder)
    chat().tokenizer.save_pretrained(folder)
    return folder


def ask(text, *spellings, system=None, read=None, repeat=1, sample=1, **decoding):
    messages = (*([Message("system", system)] if system else []), Message("user", text))
    query = Query(
        form="yes-no",
        read="logprob" if spellings else read,
        messages=messages,
        spellings=spellings,
        **decoding,
    )
    return Request(key=digest(query_fields(query)), repeat=repeat, sample=sample, query=query)


def image(colour, size=(32, 32), mode="RGB"):
    PIL.Image.new(mode, size, colour).save(file := io.BytesIO(), "PNG")
    return described("a.png", "a.png", file.getvalue(), None)


def about(images, request):
    *earlier, last = request.query.messages
    query = replace(request.query, messages=(*earlier, replace(last, images=images)))
    return replace(request, key=digest(query_fields(query)), query=query)


def in_order(requests, results):
    assert sorted(result.request for result in results) == sorted(request.id for request in requests)
    by_id = {result.request: result for result in results}
    return [by_id[request.id] for request in requests]


def answer(engine, requests):
    return in_order(requests, list(chain.from_iterable(engine.answer(requests))))


def run(backend, requests):
    async def main():
        await backend.start()
        try:
            return [result async for result in backend.answer(requests)]
        finally:
            await backend.close()

    return in_order(requests, asyncio.run(main()))


def tokens_fed(model):
    counts = []
    model.get_input_embeddings().register_forward_pre_hook(lambda _, inputs: counts.append(inputs[0].numel()))
    return counts


def finish(steps):
    results = list(chain.from_iterable(steps))
    assert len(results) == len(dict(results))
    return [result for _, result in sorted(results)]


@torch.inference_mode()
def next_logprobs(model, tokens):
    logits = model(input_ids=torch.tensor([tokens], device=model.device), use_cache=False).logits
    return logits[0].float().log_softmax(-1)


def unbatched(model, prompt, path):
    rows = next_logprobs(model, prompt + path[:-1])[len(prompt) - 1 :]
    return sum(row[token].item() for row, token in zip(rows, path, strict=True))


def greedy(model, prompt, length):
    tokens = prompt
    for _ in range(length):
        tokens += (next_logprobs(model, tokens)[-1].argmax().item(),)
        if tokens[-1] in chat().stops:
            break
    return tokens[len(prompt) :]
