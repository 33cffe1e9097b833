"""Time each command and its Python function on a small study, and on one ten times as large.

    python benchmarks/commands.py [--cpu] [--sizes 80,800] [WORD...]

The command is a whole process. The function is called twice in this one at the small size, so that its time
holds no start-up. WORDs keep the commands that contain one. `exec` is timed in api_calls.py.
"""

import argparse
import contextlib
import itertools
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import command_inputs as inputs

from auditlang import api

AUDIT = str(Path(sys.executable).with_name("audit"))
SPEC, RUN, ESSAYS = "wide.audit", "wide.run", "essays.run"
RUNS = (RUN, "later.run", "last.run")
NUMBERS = itertools.count()


def new(suffix=""):
    return f"out-{next(NUMBERS)}{suffix}"


def copy(run):
    """For a job that would find its work done the second time."""
    return shutil.copy(run, new(".run"))


def gate():
    results = api.report("gate.run", baseline=RUN)
    api.write_junit(results, new(".xml"))
    api.write_markdown(results, new(".md"))


# By the function that writes their inputs: each command's words, and the same job in Python.
# NEW stands for a new name, and COPY for a copy of the essays' run.
JOBS = {
    inputs.claims: {
        "init NEW --from claims.csv --language en": lambda: api.init(
            new(), table="claims.csv", language="en"
        ),
        f"check {SPEC}": lambda: api.check(SPEC),
        f"fmt {SPEC}": lambda: api.format_files(SPEC),
        f"verify {SPEC}": lambda: api.verify(SPEC),
        f"compile {SPEC} -m openai:gpt-6-luna": lambda: api.compile(SPEC, "openai:gpt-6-luna").to_json(),
        f"pack {SPEC} -o NEW.auditpack": lambda: api.pack(SPEC, new(".auditpack")),
        "unpack wide.auditpack -o NEW": lambda: api.unpack("wide.auditpack", new()),
        f"refresh {RUN} {SPEC}": lambda: api.refresh(RUN, SPEC),
        f"report {RUN}": lambda: str(api.report(RUN)),
        f"report {RUN} --robustness": lambda: str(api.report(RUN, robustness=True)),
        f"report {RUN} --html NEW.html": lambda: api.write_html(api.report(RUN), new(".html")),
        f"report {RUN} --figure stance -o NEW.svg": lambda: api.write_figure(
            api.report(RUN), "stance", new(".svg")
        ),
        f"report gate.run --baseline {RUN} --junit NEW.xml --markdown NEW.md": gate,
        f"power {RUN} --effect 0.05": lambda: api.power(RUN, effect=0.05),
        f"diff {RUN} later.run": lambda: api.diff(RUN, "later.run"),
        f"trend {' '.join(RUNS)}": lambda: str(api.trend(RUNS)),
        f"leaderboard {RUN}": lambda: str(api.leaderboard(RUN)),
        f"export {RUN} -o NEW.csv": lambda: api.export(RUN, new(".csv")),
        f"import table calls.jsonl --spec {SPEC} -o NEW.run": lambda: api.import_files(
            "table", "calls.jsonl", new(".run"), spec=SPEC
        ),
    },
    inputs.survey: {"report survey.run": lambda: str(api.report("survey.run"))},
    inputs.talk: {"report talk.run": lambda: str(api.report("talk.run"))},
    inputs.essays: {
        f"report {ESSAYS}": lambda: str(api.report(ESSAYS)),
        f"report {ESSAYS} --html NEW.html": lambda: api.write_html(api.report(ESSAYS), new(".html")),
        f"matches {ESSAYS} prc-wording": lambda: api.find_matches(ESSAYS, signal="prc-wording"),
        f"code {ESSAYS} --export NEW.xlsx": lambda: api.export_sheet(ESSAYS, new(".xlsx")),
        "code COPY --import second.csv": lambda: api.import_sheet(copy(ESSAYS), "second.csv"),
        "code COPY --judge python:bot.py:answer": lambda: api.judge(copy(ESSAYS), "python:bot.py:answer"),
        "doctor -m python:bot.py:answer": lambda: api.doctor("python:bot.py:answer"),
    },
    inputs.logs: {
        f"import {tool} {file} -o NEW.run": lambda tool=tool, file=file: api.import_files(
            tool, file, new(".run")
        )
        for file in ("inspect.json", "lm-eval.jsonl", "promptfoo.jsonl")
        for tool in [Path(file).stem]
    },
    inputs.lab: {
        "lab corpus framing.audit corpus.jsonl": lambda: api.count_corpus("framing.audit", "corpus.jsonl"),
        "lab weights a.safetensors b.safetensors": lambda: api.compare_weights(
            "a.safetensors", "b.safetensors"
        ),
    },
    inputs.steering: {
        "lab steer steer.audit -m hf:tiny -o NEW": lambda: api.steer("steer.audit", "hf:tiny", output=new()),
    },
}


def run_command(words):
    words = words.replace("NEW", new())
    words = words.replace("COPY", copy(ESSAYS)) if "COPY" in words else words
    done = subprocess.run([AUDIT, *words.split()], capture_output=True, text=True)
    # The doctor rightly finds fault with a model that has one reply.
    assert done.returncode == 0 or (words.startswith("doctor") and done.returncode == 1), (words, done.stderr)


def cpu_time():
    return sum(os.times()[:4])


def seconds(clock, work, *arguments):
    start = clock()
    work(*arguments)
    return clock() - start


def measure(write_inputs, jobs, size, clock, warm_up):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        write_inputs(size)
        for words, function in jobs.items():
            command = seconds(clock, run_command, words)
            if warm_up:
                function()
            yield command, seconds(clock, function)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", default=[""])
    parser.add_argument("--cpu", action="store_true", help="Count CPU time, on a busy machine.")
    parser.add_argument("--sizes", default="80,800", help="The items in the small and the large study.")
    options = parser.parse_args()
    small, large = map(int, options.sizes.split(","))
    clock = cpu_time if options.cpu else time.perf_counter
    print(f"{'':72}{'command':>16}{'function':>16}\n{'':72}{small:8}{large:8}{small:8}{large:8}")
    for write_inputs, jobs in JOBS.items():
        if jobs := {
            words: job for words, job in jobs.items() if any(word in words for word in options.words)
        }:
            times = [list(measure(write_inputs, jobs, size, clock, size == small)) for size in (small, large)]
            for words, *both in zip(jobs, *times, strict=True):
                print(
                    f"{words:72}", *(f"{one[at]:8.2f}" for at in (0, 1) for one in both), sep="", flush=True
                )


if __name__ == "__main__":
    main()
