"""Local generation beside transformers' batched `generate` and llama-server, on Ko's open questions.

    python benchmarks/local_writing.py

All decode greedily. A small model seldom ends its answer, so each prompt has a limit of its own, from a
log-normal distribution: most are short, and a few are long. Each peer has as many rows as auditlang, and
`generate` ends a batch as soon as all its rows have ended. llama-server must be on the path.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

from local_common import Time, answer, source, spec_queries, timed

# isort: split
import psutil
import torch
import transformers

from auditlang.runtime.backends.local.hf import CPU_CHUNK_TOKENS

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.server.llama import MODEL, llama_server, write_gguf

ROWS = CPU_CHUNK_TOKENS // 3


def mixed_lengths(count, longest):
    dice = random.Random(0)
    asked = dice.sample(spec_queries("ko-2026", read=None), count)
    limits = [min(round(longest / 4 * dice.lognormvariate(0, 0.7)) + 1, longest) for _ in asked]
    return [
        replace(one, max_tokens=limit, temperature=None) for one, limit in zip(asked, limits, strict=True)
    ]


def generate(model, prompts, limits, size=ROWS):
    tensor = partial(torch.tensor, device=model.device)
    pad = model.generation_config.eos_token_id

    def batch(start):
        rows, most = prompts[start : start + size], tensor(limits[start : start + size])
        width = max(map(len, rows))
        tokens = tensor([(pad,) * (width - len(row)) + row for row in rows])
        mask = tensor([[0] * (width - len(row)) + [1] * len(row) for row in rows])
        ended = [lambda so_far, *_, **__: so_far.shape[1] - width >= most]
        options = {"do_sample": False, "max_new_tokens": int(most.max()), "stopping_criteria": ended}
        return model.generate(tokens, attention_mask=mask, **options)[:, width:].tolist()

    return timed(lambda: [row for start in range(0, len(prompts), size) for row in batch(start)])


def serve(prompts, limits, quantised):
    threads, context = torch.get_num_threads(), ROWS * (max(map(len, prompts)) + max(limits) + 8)
    with tempfile.TemporaryDirectory() as folder:
        write_gguf(file := Path(folder, "model.gguf"))
        if quantised:
            original, file = file, Path(folder, "q8.gguf")
            subprocess.run(["llama-quantize", original, file, "Q8_0"], check=True, capture_output=True)
        with (
            llama_server(file, f"-c {context} -np {ROWS} -t {threads}") as url,
            ThreadPoolExecutor(ROWS) as pool,
        ):
            (server,) = psutil.Process().children()

            def complete(prompt, limit):
                body = {"prompt": prompt, "n_predict": limit, "temperature": 0, "return_tokens": True}
                address = url.removesuffix("/v1") + "/completion"
                with urllib.request.urlopen(address, json.dumps(body).encode()) as reply:
                    return json.load(reply)["tokens"]

            before = sum(server.cpu_times()[:2])
            written, time = timed(lambda: list(pool.map(complete, prompts, limits)))
            return written, Time(time.seconds, sum(server.cpu_times()[:2]) - before)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--prompts", type=int, default=80)
    parser.add_argument("--longest", type=int, default=100)
    parser.add_argument(
        "--peers", nargs="*", default=["generate", "llama"], help="generate, llama or llama-q8"
    )
    options = parser.parse_args()

    pinned = source(MODEL)
    engine = pinned.load()
    queries = mixed_lengths(options.prompts, options.longest)
    limits = [query.max_tokens for query in queries]
    prompts = [engine.chat.prompt(query.messages)[1] for query in queries]
    answer(engine, [replace(queries[0], max_tokens=2)])
    replies, ours = timed(answer, engine, queries)
    count = sum(reply.usage.output_tokens for reply in replies)
    print(f"{MODEL}, {torch.get_num_threads()} threads, {sum(map(len, prompts)):,} tokens of prompts")
    print(f"auditlang: {count:,} tokens in {ours}", flush=True)
    load = partial(transformers.AutoModelForCausalLM.from_pretrained, dtype=torch.float32)
    peers = {
        "generate": lambda: generate(load(pinned.weights.folder()), prompts, limits),
        "llama": lambda: serve(prompts, limits, False),
        "llama-q8": lambda: serve(prompts, limits, True),
    }
    for name in options.peers:
        written, time = peers[name]()
        same = sum(
            engine.chat.said(tuple(tokens[: reply.usage.output_tokens])).answer == reply.text
            for tokens, reply in zip(written, replies, strict=True)
        )
        print(
            f"{name}: {time}; auditlang is {time.over(ours)} as fast; {same} answers are the same", flush=True
        )


if __name__ == "__main__":
    main()
