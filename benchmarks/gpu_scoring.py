"""Tree scoring beside length-sorted batches and the matrix-product floor, with nothing to download.

    python benchmarks/gpu_scoring.py           # Llama 3 8B's architecture in bfloat16: needs a 24 GB GPU
    python benchmarks/gpu_scoring.py --tiny    # proves the script on a CPU; its figures mean nothing

The weights are random. The prompts are a spec's own, cut into a token for each word, digit, mark and
Chinese character, which is near what a multilingual tokenizer gives.

Both ways are timed on two jobs: every spelling of every answer, as `audit exec` scores them, and one token
after each prompt, which is the best case for batches. Batches get the better of two sizes.
"""

import argparse
import re
import time
from collections import defaultdict
from itertools import chain, count

import torch
import transformers

from auditlang.compiler.bind import bind
from auditlang.compiler.model.requests import Target
from auditlang.runtime.backends.local.backend import InProcess
from auditlang.runtime.backends.local.batches import score_batches
from auditlang.runtime.backends.local.hf import default_chunk_tokens
from auditlang.runtime.backends.local.jobs import Scoring
from auditlang.runtime.backends.local.network import Network
from auditlang.runtime.backends.local.tree import Tree, score_tree
from auditlang.workflows.specs import load_spec

SIZES = ("hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads", "vocab_size")
LLAMA_8B = dict(zip(SIZES, (4096, 14336, 32, 32, 128256), strict=True))
TINY = dict(zip(SIZES, (64, 128, 2, 8, 4096), strict=True))
TOKEN = re.compile(r" ?[A-Za-z]+|\s+|.", re.DOTALL)


def spec_jobs(spec):
    ids = defaultdict(count().__next__)

    def tokens(text):
        return tuple(ids[token] for token in TOKEN.findall(text))

    target = Target("bench", {}, ("logprob",), scores_spellings=True, read="logprob")
    queries = {binding.key: binding.query for binding in bind(load_spec(spec).plan(), target)}
    return [
        Scoring(
            tokens("".join(f"<{one.role}>{one.content}\n" for one in query.messages) + "<assistant>"),
            tuple(map(tokens, query.spellings)),
        )
        for query in queries.values()
        if query.read == "logprob"
    ]


def timed(work):
    wait = torch.cuda.synchronize if torch.cuda.is_available() else int
    wait()
    start = time.perf_counter()
    result = work()
    wait()
    return time.perf_counter() - start, result


def score(way, network, jobs, chunk):
    list(way(network, jobs[:64], chunk))
    size = InProcess.batch_size

    def work():
        batches = (way(network, jobs[start : start + size], chunk) for start in range(0, len(jobs), size))
        return [values[0] for steps in batches for _, values in sorted(chain.from_iterable(steps))]

    return timed(work)


@torch.inference_mode()
def floor(network, tree, rows=4096):
    """Seconds for the matrix products alone, of the distinct tokens and the rows read, in large batches."""

    def per_row(module):
        layers = [layer for layer in module.modules() if isinstance(layer, torch.nn.Linear)]
        inputs = [
            torch.randn(rows, one.in_features, device=network.device, dtype=network.dtype) for one in layers
        ]
        return (
            min(
                timed(lambda: [one(x).shape for one, x in zip(layers, inputs, strict=True)])[0]
                for _ in range(5)
            )
            / rows
        )

    body = per_row(network.model.model.layers[0]) * network.config.num_hidden_layers
    return body * len(tree.tokens) + per_row(network.model.lm_head) * len({read.node for read in tree.reads})


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--spec", default="tang-2026")
    parser.add_argument("--tiny", action="store_true")
    options = parser.parse_args()
    on_gpu = torch.cuda.is_available()
    if not (on_gpu or options.tiny):
        parser.exit(message="There is no GPU here. --tiny runs the script on the CPU.\n")

    config = transformers.LlamaConfig(**TINY if options.tiny else LLAMA_8B, num_key_value_heads=8)
    with torch.device("cuda" if on_gpu else "cpu"):
        model = transformers.AutoModelForCausalLM.from_config(
            config, dtype="bfloat16" if on_gpu else "float32"
        )
    network = Network(model.eval())
    chunk = default_chunk_tokens(network)
    full = spec_jobs(options.spec)
    simple = [Scoring(job.prompt, (job.paths[0][:1],)) for job in full]

    device = torch.cuda.get_device_name() if on_gpu else "CPU"
    print(f"{device}, {model.num_parameters():,} parameters, {network.dtype}, chunks of {chunk}")
    print(f"{options.spec}: {len(full):,} prompts, {sum(len(job.prompt) for job in full):,} tokens")
    _, best_size = min((score(score_batches, network, simple[:200], size)[0], size) for size in (2048, 8192))
    for name, jobs in (("every spelling (target 3x)", full), ("one token of each prompt", simple)):
        tree = Tree(jobs)
        batch_seconds, plain = score(score_batches, network, jobs, best_size)
        seconds, values = score(score_tree, network, jobs, chunk)
        gap = max(abs(a - b) for a, b in zip(plain, values, strict=True))
        batched = sum(len(job.prompt + stem) for job in jobs for stem in job.stems())
        print(
            f"{name}: {batched:,} tokens in batches, {len(tree.tokens):,} in the tree\n"
            f"  batches {batch_seconds:.2f} s, tree {seconds:.2f} s, floor {floor(network, tree):.2f} s\n"
            f"  {batch_seconds / seconds:.1f}x sorted batches; log probabilities differ by at most {gap:.0e}"
        )


if __name__ == "__main__":
    main()
