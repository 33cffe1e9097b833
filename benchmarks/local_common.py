"""What the benchmarks of local models share. Import it before torch."""

# ruff: noqa: E402
import math
import os
import time
from dataclasses import dataclass

from auditlang.runtime.backends.local.source import pin, prepare_torch

os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", DO_NOT_TRACK="1")
prepare_torch()  # As `audit exec` does, before torch is imported.

import torch

from auditlang.compiler.bind import bind
from auditlang.compiler.model.requests import Request, Target
from auditlang.runtime.backends.local.tree import prefix_tree
from auditlang.runtime.backends.profiles import Profile
from auditlang.workflows.specs import load_spec


@dataclass
class Time:
    seconds: float
    cpu: float

    def __str__(self):
        return f"{self.seconds:.1f} s ({self.cpu:.1f} of CPU)"

    def over(self, other):
        return f"{self.seconds / other.seconds:.2f}x ({self.cpu / other.cpu:.2f}x by CPU)"


def timed(work, *arguments):
    start, cpu = time.perf_counter(), time.process_time()
    result = work(*arguments)
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return result, Time(time.perf_counter() - start, time.process_time() - cpu)


def source(model):
    return pin(Profile(name="bench", provider="hf", model=str(model), settings={"device": "cpu"}))


def spec_queries(spec, read="logprob", every=1, keep=lambda cell: True):
    """The distinct queries of every so many of a spec's items, as `audit exec` would send them."""
    plan = load_spec(spec).plan()
    target = Target("bench", {}, ("logprob", "sampled"), scores_spellings=True, read="logprob")
    bound = [
        (cell.item, binding)
        for cell, binding in zip(plan.cells, bind(plan, target), strict=True)
        if binding.query and binding.query.read == read and keep(cell)
    ]
    items = list(dict.fromkeys(item for item, _ in bound))[::every]
    return list({binding.key: binding.query for item, binding in bound if item in items}.values())


def answer(engine, queries):
    requests = [Request(key=str(n), repeat=1, sample=1, query=query) for n, query in enumerate(queries)]
    replies = {reply.request: reply for step in engine.answer(requests) for reply in step}
    return [replies[request.id] for request in requests]


def distinct_tokens(prompts):
    count, branches = 0, prefix_tree(dict(enumerate(prompts)))
    while branches:
        branch = branches.pop()
        count += len(branch.tokens)
        branches += branch.children
    return count


def prompts_work(engine, queries):
    """The prompts' distinct tokens, and one read of each prompt."""
    prompts = [engine.chat.prompt(query.messages)[1] for query in queries]
    return distinct_tokens(prompts), len(prompts)


def whole_work(engine, queries):
    """The tokens that are fed and the places that are read: those, and the spellings that matter."""
    model, tokens, reads = engine.network.model, [], []
    with (
        model.get_input_embeddings().register_forward_hook(lambda _, x, y: tokens.append(y[..., 0].numel())),
        model.get_output_embeddings().register_forward_hook(lambda _, x, y: reads.append(y[..., 0].numel())),
    ):
        answer(engine, queries)
    return sum(tokens), sum(reads)


@torch.inference_mode()
def floor(engine, work, rows=512):
    """The matrix products alone, in large batches, for so many tokens and reads."""
    model = engine.network.model
    head = model.get_output_embeddings()
    body = [one for one in model.modules() if hasattr(one, "out_features") and one is not head]
    total = Time(0, 0)
    for layers, count in zip((body, [head]), work, strict=True):
        widths = {layer.in_features for layer in layers}
        inputs = {width: torch.randn(rows, width, device=model.device, dtype=model.dtype) for width in widths}

        def multiply(batches, layers=layers, inputs=inputs):
            for layer in layers * batches:
                layer(inputs[layer.in_features])

        multiply(1)
        # For about as long as the job, so that it meets as many of the machine's slow moments.
        _, taken = timed(multiply, batches := math.ceil(count / rows))
        total.seconds += taken.seconds * count / (batches * rows)
        total.cpu += taken.cpu * count / (batches * rows)
    return total
