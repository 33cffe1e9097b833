"""`hf:` on a GPU, beside lm-eval, transformers' `generate` and the matrix-product floor.

    pip install -e '.[local,bench]'
    python benchmarks/local_gpu.py                  # needs 40 GB of GPU memory
    python benchmarks/local_gpu.py --shapes small   # needs 16 GB

The models have random weights in bfloat16, and the default model's tokenizer, so little is downloaded.
Every tool is given the same loaded model, and is warmed up on other prompts.

Scoring: auditlang scores every spelling of `tang-2026`, and lm-eval one spelling of each answer.
Writing: answers of mixed lengths to the open questions of `ko-2026`, as in `local_writing.py`.
"""

import argparse
import gc
from dataclasses import replace

from local_common import answer, floor, prompts_work, source, spec_queries, timed
from local_scoring import theirs
from local_writing import generate, mixed_lengths

# isort: split
import torch
import transformers
from lm_eval.models.huggingface import HFLM

from auditlang.runtime.backends.local import DEFAULT_MODEL
from auditlang.runtime.backends.local.hf import HfEngine
from auditlang.runtime.backends.local.tokenizer import load_chat

SIZES = ("hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads")
# The layers of Qwen3-0.6B, Llama 3 8B and Qwen3.5-9B, and a quarter of those of Qwen3-30B-A3B.
SHAPES = {
    "small": ("qwen3", (1024, 3072, 28, 16), {"num_key_value_heads": 8, "head_dim": 128}),
    "plain": ("llama", (4096, 14336, 32, 32), {"num_key_value_heads": 8, "max_position_embeddings": 8192}),
    "hybrid": ("qwen3_5_text", (4096, 12288, 32, 16), {"num_key_value_heads": 4}),
    "experts": ("qwen3_moe", (2048, 6144, 12, 32), {"num_key_value_heads": 4, "head_dim": 128}),
}
PEER_BATCH, PEER_ROWS = 64, 256


def random_engine(shape):
    architecture, sizes, more = SHAPES[shape]
    chat = load_chat(source(DEFAULT_MODEL.removeprefix("hf:")).weights, False, None, None)
    end = chat.tokenizer.eos_token_id
    tokens = {"vocab_size": len(chat.tokenizer), "eos_token_id": end, "pad_token_id": end}
    config = transformers.AutoConfig.for_model(
        architecture, **dict(zip(SIZES, sizes, strict=True)), **more, **tokens
    )
    torch.manual_seed(0)
    with torch.device("cuda"):
        model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    return HfEngine(model.eval(), chat)


def one_spelling_each(query):
    first = dict(reversed(list(zip(query.meanings, query.spellings, strict=True))))
    return replace(query, spellings=tuple(first[meaning] for meaning in first if meaning), meanings=())


def scoring(engine, spec):
    queries, warm = spec_queries(spec), spec_queries("ko-2026", every=8)[:32]
    peer = HFLM(engine.network.model, tokenizer=engine.chat.tokenizer, batch_size=PEER_BATCH)
    answer(engine, warm)
    theirs(peer, list(map(one_spelling_each, warm)))
    _, ours = timed(answer, engine, queries)
    _, other = timed(theirs, peer, list(map(one_spelling_each, queries)))
    least = floor(engine, prompts_work(engine, queries), 4096)
    print(
        f"  {len(queries)} prompts of {spec}: {ours.seconds:.2f} s, lm-eval {other.seconds:.2f} s"
        f" ({other.seconds / ours.seconds:.1f}x), prompts' floor {least.seconds:.2f} s",
        flush=True,
    )


def writing(engine, count, longest):
    queries = mixed_lengths(count, longest)
    prompts = [engine.chat.prompt(query.messages)[1] for query in queries]
    answer(engine, [replace(query, max_tokens=3) for query in queries[:2]])
    generate(engine.network.model, prompts[:2], [3, 3], PEER_ROWS)
    replies, ours = timed(answer, engine, queries)
    _, other = generate(engine.network.model, prompts, [query.max_tokens for query in queries], PEER_ROWS)
    print(
        f"  {sum(reply.usage.output_tokens for reply in replies):,} tokens for {count} prompts:"
        f" {ours.seconds:.2f} s, generate {other.seconds:.2f} s ({other.seconds / ours.seconds:.1f}x)",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--specs", nargs="*", default=["tang-2026"])
    parser.add_argument("--answers", type=int, default=186)
    parser.add_argument("--longest", type=int, default=160)
    options = parser.parse_args()
    if not torch.cuda.is_available():
        parser.error("there is no CUDA device here")
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}")
    for shape in options.shapes:
        engine = random_engine(shape)
        print(f"{shape}: {engine.network.model.num_parameters():,} weights, by {engine.facts['scoring']}")
        for spec in options.specs:
            scoring(engine, spec)
        if options.answers:
            writing(engine, options.answers, options.longest)
        del engine
        gc.collect()
        torch.cuda.empty_cache()


if __name__ == "__main__":
    main()
