"""4,785 chat calls to a loopback server, beside lm-eval and Inspect AI. Whole processes, every reply stored.

    python -m venv /tmp/peers && /tmp/peers/bin/pip install 'lm-eval[api]==0.4.13' inspect-ai==0.3.299 openai
    python benchmarks/api_calls.py --peers /tmp/peers

Each tool sends the 957 prompts of tang-2026 five times. auditlang also compiles the spec, asks for JSON,
commits as it goes and prints its report. Without --peers it is timed alone. Inspect AI takes minutes:
`--without inspect` leaves it out.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.server import spawn

AUDIT = Path(sys.executable).with_name("audit")
SPEC, REPEATS = "tang-2026", 5
QUIET = {
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_OFFLINE": "1",
    "HF_DATASETS_OFFLINE": "1",
    "WANDB_MODE": "disabled",
    "NO_PROXY": "127.0.0.1",
    "OPENAI_API_KEY": "unused",
    "STUB_API_KEY": "unused",
}
LM_EVAL_TASK = """
task: prompts
dataset_path: json
dataset_kwargs: {data_files: {test: prompts.jsonl}}
test_split: test
output_type: generate_until
doc_to_text: input
doc_to_target: target
repeats: %d
generation_kwargs: {max_gen_toks: 16, until: ["</s>"]}
metric_list: [{metric: exact_match}]
"""
INSPECT_TASK = """
from inspect_ai import Task, task
from inspect_ai.dataset import json_dataset
from inspect_ai.scorer import match

@task
def prompts():
    return Task(dataset=json_dataset("prompts.jsonl"), scorer=match(), epochs=%d)
"""
# A child's peak memory starts at its parent's, so this process must stay small: it imports no auditlang.
WRITE_PROMPTS = f"""
import json
from auditlang.api import load_spec
from auditlang.compiler.bind import bind
from auditlang.api import Target

for binding in bind(load_spec("{SPEC}").plan(), Target("", {{}}, ("logprob",))):
    print(json.dumps({{"input": binding.query.messages[-1].content, "target": "Yes"}}))
"""
EXECUTE_ALONE = f"""
import sys
from auditlang.api.execution import Settings, execute

execute("{SPEC}", "compat:stub", Settings(base_url=sys.argv[1], repeats=int(sys.argv[2]), fresh=True))
"""


class Case(NamedTuple):
    title: str
    in_flight: int
    server: dict
    target: str


CASES = {
    "fast": Case("No latency, 64 in flight", 64, {}, "3x the fastest peer"),
    "latency": Case("250 ms, 256 in flight", 256, {"latency": 0.25}, "1.35x the ideal"),
    "limit": Case("200 a second, told by 429s alone", 64, {"rate": 200}, "1.15x the ideal, 2% refused"),
    "headers": Case("200 a second, with headers", 64, {"rate": 200, "rate_headers": True}, "the same"),
}


class Measured(NamedTuple):
    seconds: float
    megabytes: float
    answered: int
    refused: int
    succeeded: bool


def command(tool, url, in_flight, peers, beside):
    if tool == "0.1.0":
        return ["env", f"PYTHONPATH={beside}", *command("auditlang", url, in_flight, peers, beside)]
    if tool == "auditlang":
        options = f"--base-url {url} --repeats {REPEATS} --concurrency {in_flight} --fresh"
        return [AUDIT, "exec", SPEC, "-m", "compat:stub", *options.split()]
    if tool == "lm-eval":
        # With its default of 3 retries it aborts at a rate limit, and saves nothing.
        model = f"model=stub,base_url={url}/chat/completions,num_concurrent={in_flight},max_retries=30"
        options = "--tasks prompts --include_path task --apply_chat_template --log_samples --output_path out"
        return [
            peers / "bin/lm_eval",
            "--model",
            "local-chat-completions",
            "--model_args",
            model,
            *options.split(),
        ]
    options = f"--model-base-url {url} --max-connections {in_flight} --max-tokens 16 --display none"
    return [peers / "bin/inspect", "eval", "prompts.py", "--model", "openai-api/stub/stub", *options.split()]


def measure(words_at, switches, folder):
    environment = os.environ | QUIET | {"HF_HOME": str(folder / "hf"), "XDG_DATA_HOME": str(folder / "data")}
    with spawn(**switches) as server, (folder / "output.txt").open("w") as output:
        began = time.perf_counter()
        process = subprocess.Popen(
            words_at(server.url), cwd=folder, env=environment, stdout=output, stderr=output
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds, stats = time.perf_counter() - began, server.stats()
    if status:
        print((folder / "output.txt").read_text()[-600:], file=sys.stderr)
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Measured(seconds, megabytes, stats["answered"], stats["throttled"], not status)


def ideal_seconds(case, calls):
    """A full bucket lets the first second's worth through at once."""
    rate = case.server.get("rate")
    return (calls - rate) / rate if rate else calls * case.server.get("latency", 0) / case.in_flight


def compare(case, tools, calls, folder, options):
    ideal = ideal_seconds(case, calls)
    print(f"\n{case.title}{f' (ideal {ideal:.1f} s)' if ideal else ''}. Target: {case.target}.")
    ours = None
    measured = {tool: [] for tool in tools}
    # By turns, so that a slow minute falls on all of them.
    for number in range(1 if "rate" in case.server else options.rounds):
        for tool in tools:
            if tool != "inspect" or not number:
                words = partial(
                    command, tool, in_flight=case.in_flight, peers=options.peers, beside=options.beside
                )
                measured[tool].append(measure(words, case.server, folder))
    for tool, rounds in measured.items():
        result = sorted(rounds)[len(rounds) // 2]
        ours = ours or result
        if not ours.succeeded or ours.answered != calls:
            sys.exit(f"auditlang failed, with {ours.answered:,} of {calls:,} calls answered")
        notes = [f"{result.answered:,} answered", f"{result.megabytes:.0f} MB"]
        if ideal:
            notes.append(f"{result.seconds / ideal:.2f}x the ideal")
        if "rate" in case.server:
            notes.append(f"{result.refused / (result.refused + result.answered):.1%} refused")
        if result is not ours:
            notes.append(f"auditlang is {result.seconds / ours.seconds:.2f}x as fast")
        print(
            f"  {tool:10}{result.seconds:7.2f} s  {', '.join(notes) if result.succeeded else 'FAILED'}",
            flush=True,
        )


def memory(folder):
    print("\nThe executor alone, without the report. Target: flat at ten times the calls.")
    for repeats in (REPEATS, 10 * REPEATS):
        result = measure(
            lambda url, n=repeats: [sys.executable, "-c", EXECUTE_ALONE, url, str(n)], {}, folder
        )
        print(f"  {result.answered:7,} calls{result.seconds:7.2f} s  {result.megabytes:.0f} MB", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "--peers", type=lambda path: Path(path).absolute(), help="the peers' virtual environment"
    )
    parser.add_argument("--beside", type=os.path.abspath, help="a folder that holds 0.1.0 as `auditlang`")
    parser.add_argument("--without", nargs="+", default=[], choices=["lm-eval", "inspect"])
    parser.add_argument("--cases", nargs="+", default=[*CASES, "memory"], choices=[*CASES, "memory"])
    parser.add_argument("--rounds", type=int, default=3, help="of the short runs; the median is shown")
    parser.add_argument("--peers-at-limit", action="store_true", help="also run peers under the rate limit")
    options = parser.parse_args()
    peers = [peer for peer in ("lm-eval", "inspect") if options.peers and peer not in options.without]
    peers += ["0.1.0"] if options.beside else []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        prompts = subprocess.check_output([sys.executable, "-c", WRITE_PROMPTS], text=True)
        (folder / "prompts.jsonl").write_text(prompts)
        (folder / "prompts.py").write_text(INSPECT_TASK % REPEATS)
        (folder / "task").mkdir()
        (folder / "task/prompts.yaml").write_text(LM_EVAL_TASK % REPEATS)
        calls = REPEATS * len(prompts.splitlines())
        print(f"{calls:,} calls on {os.cpu_count()} cores, which the server shares.")
        for case in (CASES[name] for name in options.cases if name in CASES):
            beside = peers if options.peers_at_limit or "rate" not in case.server else []
            compare(case, ["auditlang", *beside], calls, folder, options)
        if "memory" in options.cases:
            memory(folder)


if __name__ == "__main__":
    main()
