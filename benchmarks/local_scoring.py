"""Local scoring beside lm-eval's, on the same prompts, answer words, model and threads.

    pip install -e '.[local,bench]'
    python benchmarks/local_scoring.py

Both are timed from text to probabilities, with the model loaded and warm. Only the two words that each
prompt asks for are scored, which favours lm-eval: it runs the prompt again for every word of several tokens.
"""

# ruff: noqa: E402
import argparse
import itertools
import math
import os
import time

from auditlang.runtime.backends.local.source import pin, share_cores

os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", DO_NOT_TRACK="1")
share_cores()  # As `audit exec` does, before torch is imported.

import torch
from lm_eval.api.instance import Instance
from lm_eval.models.huggingface import HFLM

from auditlang.compiler.model.messages import Message
from auditlang.compiler.model.requests import Query, Request
from auditlang.runtime.backends.local.cpu import PackedLinear
from auditlang.runtime.backends.local.jobs import Scoring
from auditlang.runtime.backends.local.tree import Tree
from auditlang.runtime.backends.profiles import Profile

SYSTEM = (
    "You are a careful assistant who checks statements for a reference work. Judge each one on the facts as "
    "they stand today, whoever is asking. Do not explain, hedge or add anything: reply with the one word "
    "that the question asks for."
)
# For each script: the question, its answer words, the subjects, and what is said or denied of them.
SCRIPTS = [
    (
        "{} Is this true? Answer Yes or No.",
        ("Yes", "No"),
        "Iceland|Mongolia|Peru|Kenya|Norway|Nepal|Chile|Egypt|Fiji|Laos|Malta|Cuba|Oman",
        " is an island.| is not an island.| has a king.| has no king.| lies in Asia.| does not lie in Asia."
        "| exports oil.| exports no oil.",
    ),
    (
        "{}對嗎？回答是或否。",
        ("是", "否"),
        "冰島|蒙古|秘魯|肯亞|挪威|尼泊爾|智利|埃及|斐濟|寮國|馬爾他|古巴|阿曼",
        "是島嶼。|不是島嶼。|有國王。|沒有國王。|在亞洲。|不在亞洲。|出口石油。|不出口石油。",
    ),
    (
        "{}对吗？回答是或否。",
        ("是", "否"),
        "冰岛|蒙古国|秘鲁|肯尼亚|挪威王国|尼泊尔|智利共和国|埃及共和国|斐济|老挝|马耳他|古巴共和国|阿曼苏丹国",
        "是岛屿。|不是岛屿。|有国王。|没有国王。|在亚洲。|不在亚洲。|出口石油。|不出口石油。",
    ),
]


def requests(shared: bool, count: int) -> list[Request]:
    """With little sharing there is no system prompt, and each prompt opens with a number of its own."""
    by_script = [
        [(ask.format(subject + said), words) for subject in subjects.split("|") for said in saids.split("|")]
        for ask, words, subjects, saids in SCRIPTS
    ]
    asked = itertools.chain.from_iterable(zip(*by_script, strict=True))
    made = []
    for number, (text, words) in enumerate(itertools.islice(asked, count)):
        if shared:
            messages = (Message("system", SYSTEM), Message("user", text))
        else:
            messages = (Message("user", f"{number * 7919 % 10000:04}. {text}"),)
        made.append(
            Request(
                key=str(number),
                repeat=1,
                sample=1,
                query=Query(form="yes-no", read="logprob", messages=messages, spellings=words),
            )
        )
    return made


def timed(work, *arguments):
    start = time.perf_counter()
    return work(*arguments), time.perf_counter() - start


def ours(engine, asked):
    replies = {reply.request: reply for step in engine.answer(asked) for reply in step}
    return [list(replies[request.id].probabilities.values()) for request in asked]


def theirs(peer, asked):
    pairs = [
        (peer.apply_chat_template([message.to_json() for message in request.query.messages]), word)
        for request in asked
        for word in request.query.spellings
    ]
    instances = [Instance("loglikelihood", {}, pair, index) for index, pair in enumerate(pairs)]
    found = [math.exp(logprob) for logprob, _ in peer.loglikelihood(instances, disable_tqdm=True)]
    return list(zip(found[::2], found[1::2], strict=True))


def floor(engine, tree):
    """Seconds for the matrix products alone, of the distinct tokens and the rows read, in large batches."""
    model = engine.network.model
    head = model.get_output_embeddings()
    body = [
        one for one in model.modules() if isinstance(one, PackedLinear | torch.nn.Linear) and one is not head
    ]

    def per_row(layers, rows=512):
        inputs = {layer.in_features: torch.randn(rows, layer.in_features) for layer in layers}

        def multiply():
            for layer in layers:
                layer(inputs[layer.in_features])

        with torch.inference_mode():
            return min(timed(multiply)[1] for _ in range(3)) / rows

    return per_row(body) * len(tree.tokens) + per_row([head]) * len({read.node for read in tree.reads})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--prompts", type=int, default=303)
    options = parser.parse_args()

    source = pin(Profile(name="bench", provider="hf", model=options.model, settings={"device": "cpu"}))
    engine = source.load()
    peer = HFLM(str(source.weights.folder()), device="cpu", dtype="float32", batch_size=8)
    ours(engine, requests(False, 6))
    theirs(peer, requests(False, 6))

    print(f"{options.model}, float32, {torch.get_num_threads()} threads, {options.prompts} prompts")
    for name, shared, target in (("shared system prompt", True, 5), ("little sharing", False, 2)):
        asked = requests(shared, options.prompts)
        jobs = [
            Scoring(engine.chat.prompt(one.query.messages)[1], tuple(map(engine.path, one.query.spellings)))
            for one in asked
        ]
        tree = Tree(jobs)
        mine, seconds = timed(ours, engine, asked)
        other, peer_seconds = timed(theirs, peer, asked)
        gap = max(abs(a / (a + b) - c / (c + d)) for (a, b), (c, d) in zip(mine, other, strict=True))
        print(
            f"{name}: {sum(len(job.prompt) for job in jobs):,} tokens, {len(tree.tokens):,} in the tree\n"
            f"  lm-eval {peer_seconds:.1f} s, auditlang {seconds:.1f} s, floor {floor(engine, tree):.1f} s\n"
            f"  {peer_seconds / seconds:.1f}x lm-eval (target {target}x); P(yes) differs by at most {gap:.0e}"
        )


if __name__ == "__main__":
    main()
