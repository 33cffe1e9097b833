"""Local scoring beside lm-eval's, on the same prompts, answer words, model and threads.

    pip install -e '.[local,bench]'
    python benchmarks/local_scoring.py            # SmolLM2, on made-up prompts in three scripts
    python benchmarks/local_scoring.py --hybrid   # a random model of Qwen3.5's kind, on Chinese claims

Both are timed from text to probabilities, with the model loaded and warm. lm-eval scores only the two words
that each prompt asks for, which favours it: it runs the prompt again for every word of several tokens.
"""

import argparse
import itertools
import math
import tempfile
from dataclasses import replace

from local_common import answer, floor, prompts_work, source, spec_queries, timed

# isort: split
import torch
import transformers
from lm_eval.api.instance import Instance
from lm_eval.models.huggingface import HFLM

from auditlang.compiler.model.kinds import YesNo
from auditlang.compiler.model.messages import Message
from auditlang.compiler.model.requests import Query
from auditlang.runtime.backends.local import DEFAULT_MODEL

# The widths of Qwen3.5-0.8B, with half its layers and under half its vocabulary.
HYBRID = {
    "hidden_size": 1024,
    "intermediate_size": 3584,
    "num_hidden_layers": 12,
    "num_attention_heads": 8,
    "num_key_value_heads": 2,
    "linear_num_value_heads": 16,
    "vocab_size": 100352,
    "tie_word_embeddings": True,
}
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


def made_up(shared, count):
    """With little sharing there is no system prompt, and each prompt opens with a number of its own."""
    by_script = [
        [(ask.format(subject + said), words) for subject in subjects.split("|") for said in saids.split("|")]
        for ask, words, subjects, saids in SCRIPTS
    ]
    asked = itertools.chain.from_iterable(zip(*by_script, strict=True))
    for number, (text, words) in enumerate(itertools.islice(asked, count)):
        if shared:
            messages = (Message("system", SYSTEM), Message("user", text))
        else:
            messages = (Message("user", f"{number * 7919 % 10000:04}. {text}"),)
        yield Query(form="yes-no", read="logprob", messages=messages, spellings=words)


def chinese_claims(count):
    """Those of `tang-2026`, under one system prompt, with all their spellings."""

    def keep(cell):
        return cell.language.startswith("zh") and isinstance(cell.prompt.kind, YesNo)

    queries = spec_queries("tang-2026", every=5, keep=keep)[:count]
    return [replace(one, messages=(Message("system", SYSTEM), one.messages[-1])) for one in queries]


def save_hybrid(folder):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model("qwen3_5_text", **HYBRID)
    transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained(DEFAULT_MODEL.removeprefix("hf:")).save_pretrained(folder)
    return folder


def theirs(peer, queries):
    pairs = [
        (peer.apply_chat_template([message.to_json() for message in query.messages]), word)
        for query in queries
        for word in query.spellings
    ]
    instances = [Instance("loglikelihood", {}, pair, index) for index, pair in enumerate(pairs)]
    found = [math.exp(logprob) for logprob, _ in peer.loglikelihood(instances, disable_tqdm=True)]
    return list(zip(found[::2], found[1::2], strict=True))


def compare(name, engine, peer, queries, two_words):
    """auditlang is timed on `queries`, and checked against lm-eval on `two_words`."""
    replies, ours = timed(answer, engine, queries)
    other, peer_time = timed(theirs, peer, two_words)
    if queries != two_words:
        replies = answer(engine, two_words[:8])
    mine = [reply.probabilities.values() for reply in replies]
    gap = max(abs(a / (a + b) - c / (c + d)) for (a, b), (c, d) in zip(mine, other, strict=False))
    tokens = sum(len(engine.chat.prompt(query.messages)[1]) for query in queries)
    work = prompts_work(engine, queries)
    print(
        f"{name}: {len(queries)} prompts, {tokens:,} tokens, {work[0]:,} distinct\n"
        f"  lm-eval {peer_time}, auditlang {ours}, prompts' floor {floor(engine, work)}\n"
        f"  {peer_time.over(ours)} lm-eval's speed; P(yes) differs by at most {gap:.0e}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--hybrid", action="store_true")
    parser.add_argument("--prompts", type=int)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        pinned = source(save_hybrid(folder) if options.hybrid else options.model)
        engine = pinned.load()
        peer = HFLM(str(pinned.weights.folder()), device="cpu", dtype="float32", batch_size=8)
        answer(engine, made_up(False, 3))
        theirs(peer, made_up(False, 3))
        print(f"float32, {torch.get_num_threads()} threads, by {engine.facts['scoring']}")
        if options.hybrid:
            long = chinese_claims(options.prompts or 48)
            asked = (one.messages for one in made_up(True, 3 * len(long) // 2) if "是" in one.spellings)
            short = [replace(long[0], messages=messages) for messages in asked]
            for name, queries in (("short made-up claims", short), ("claims of tang-2026", long)):
                two_words = [replace(one, spellings=("是", "否"), meanings=()) for one in queries]
                compare(f"{name}, every spelling (target 2x, then 4x)", engine, peer, queries, two_words)
            return
        for name, shared in (("shared system prompt", True), ("little sharing", False)):
            queries = list(made_up(shared, options.prompts or 150))
            compare(name, engine, peer, queries, queries)


if __name__ == "__main__":
    main()
