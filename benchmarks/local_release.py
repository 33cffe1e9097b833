"""Local scoring, loading and memory beside version 0.1.0, each in a fresh process.

    python benchmarks/local_release.py --beside FOLDER             # the default model, on two specs
    python benchmarks/local_release.py --beside FOLDER --loading   # SmolLM2-1.7B: needs 11 GB, and Linux

FOLDER holds 0.1.0 as `auditlang`.
"""

import argparse
import json
import os
import sys
import tempfile
from collections import Counter
from pathlib import Path
from statistics import median

from lab_measure import measure
from local_common import Time, floor, prompts_work, source, spec_queries, whole_work

from auditlang.runtime.backends.local import DEFAULT_MODEL

LARGE = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
# Of a long spec, only every so many items are scored.
EVERY = {"tang-2026": 10}
SMALL_MEMORY = 5_500_000_000


def run(model, queries, *prefix):
    plain = [
        ([(one.role, one.content) for one in query.messages], query.spellings, query.meanings)
        for query in queries
    ]
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        json.dump(plain, file)
        file.flush()
        measured = measure(
            *prefix, sys.executable, Path(__file__).with_name("local_worker.py"), model, file.name
        )
    return json.loads(measured.output) | {"gigabytes": measured.megabytes / 1000}


def shares(query, probabilities):
    totals = Counter()
    for spelling, meaning in zip(query.spellings, query.meanings, strict=True):
        if meaning:
            totals[meaning] += probabilities[spelling]
    return [total / totals.total() for total in totals.values()]


def gap(queries, first, second):
    """The most by which the probability of any answer differs."""
    both = zip(queries, first["probabilities"], second["probabilities"], strict=True)
    return max(
        abs(a - b) for query, x, y in both for a, b in zip(shares(query, x), shares(query, y), strict=True)
    )


def middle(times):
    return Time(median(one.seconds for one in times), median(one.cpu for one in times))


def scoring(model, released, specs, rounds):
    engine = source(model).load()
    for name in specs:
        queries = spec_queries(name, every=EVERY.get(name, 1))
        works, measured = [count(engine, queries) for count in (whole_work, prompts_work)], []
        # By turns, so that a slow minute falls on all of them.
        for _ in range(rounds):
            before, after = (run(model, queries, *prefix) for prefix in (released, ()))
            measured.append([Time(*before["time"]), Time(*after["time"]), *(floor(engine, w) for w in works)])
        was, now, least, bare = map(middle, zip(*measured, strict=True))
        print(
            f"{name}, {len(queries)} prompts: 0.1.0 {was}, now {now}: {was.over(now)} as fast (target 1.3x)\n"
            f"  {now.over(least)} the floor of {least}, for tokens and reads {works[0]} (target 1.4x)\n"
            f"  {now.over(bare)} the prompts' floor of {bare}, for {works[1]}\n"
            f"  probabilities differ by at most {gap(queries, before, after):.0e}\n"
            f"  each round: {[[round(one.seconds, 1) for one in times] for times in measured]}",
            flush=True,
        )


def loading(model, released, count):
    queries = spec_queries("quickstart")[:count]
    cases = {"0.1.0": released, "now": (), "now, in 5.5 GB": ("prlimit", f"--data={SMALL_MEMORY}")}
    first = None
    for name, prefix in cases.items():
        result = run(model, queries, *prefix)
        first = first or result
        ready = Time(*result["ready"])
        print(
            f"{name}: ready in {ready}, {ready.over(Time(*first['ready']))};"
            f" peak {result['gigabytes']:.2f} GB\n"
            f"  {len(queries)} prompts in {Time(*result['time'])};"
            f" probabilities differ by at most {gap(queries, first, result):.0e}",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--beside", required=True)
    parser.add_argument("--loading", action="store_true")
    parser.add_argument("--model")
    parser.add_argument("--specs", nargs="+", default=["quickstart", "tang-2026"])
    parser.add_argument("--rounds", type=int, default=5, help="of scoring; medians are shown")
    parser.add_argument("--prompts", type=int, default=16, help="to score after loading")
    options = parser.parse_args()
    model = options.model or (LARGE if options.loading else DEFAULT_MODEL.removeprefix("hf:"))
    for file in source(model).weights.folder().glob("*.safetensors"):
        with file.open("rb") as stream:  # So that neither version is the one to fill the page cache.
            while stream.read(2**24):
                pass
    print(f"{model}, float32, {os.environ.get('OMP_NUM_THREADS', 'all')} threads")
    released = ("env", f"PYTHONPATH={options.beside}")
    if options.loading:
        loading(model, released, options.prompts)
    else:
        scoring(model, released, options.specs, options.rounds)


if __name__ == "__main__":
    main()
