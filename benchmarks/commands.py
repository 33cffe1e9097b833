"""Time each command and its Python function on a study's worth of prompts and answers, and on ten times that.

    python benchmarks/commands.py

The command is a whole process. The function is called again in this one, so it has no start-up.
"""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from page_size import REPEATS, Respondent, wide_spec

from auditlang import api

AUDIT = str(Path(sys.executable).with_name("audit"))
CLAIMS = (160, 1600)
SPEC, RUN, OTHER = "wide.audit", "wide.run", "other.run"
NUMBERS = itertools.count()


def new(suffix):
    return f"out-{next(NUMBERS)}.{suffix}"


def export(format, output):
    with Path(output).open("w", encoding="utf-8", newline="") as file:
        api.write_records(api.calls(RUN), file, format)


# Each command's words, with {} for the stem of a new file, and the same job in Python.
JOBS = {
    f"check {SPEC}": lambda: api.check(SPEC),
    f"fmt {SPEC}": lambda: api.format_files(SPEC),
    f"verify {SPEC}": lambda: api.verify(SPEC),
    f"compile {SPEC}": lambda: api.compile(SPEC).to_json(),
    f"compile {SPEC} -m openai:gpt-6-luna": lambda: api.compile(SPEC, "openai:gpt-6-luna").to_json(),
    f"pack {SPEC} -o {{}}.auditpack": lambda: api.pack(SPEC, new("auditpack")),
    f"refresh {RUN} {SPEC}": lambda: api.refresh(RUN, SPEC),
    f"report {RUN}": lambda: str(api.report(RUN)),
    f"report {RUN} --html {{}}.html": lambda: api.write_html(api.report(RUN), new("html")),
    f"report {RUN} --figure stance -o {{}}.svg": lambda: api.write_figure(
        api.report(RUN), "stance", new("svg")
    ),
    f"diff {RUN} {OTHER}": lambda: api.diff(RUN, OTHER),
    f"export {RUN} -o {{}}.csv": lambda: export("csv", new("csv")),
    f"export {RUN} -o {{}}.jsonl": lambda: export("jsonl", new("jsonl")),
    f"import table calls.jsonl --spec {SPEC} -o {{}}.run": lambda: api.import_files(
        "table", "calls.jsonl", spec=SPEC, output=new("run")
    ),
}


def seconds(work, *arguments, **options):
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start


def measure(claims):
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        wide_spec(Path(), claims)
        for run in (RUN, OTHER):
            api.execute(SPEC, [Respondent(*model) for model in REPEATS.items()], output=run)
        export("jsonl", "calls.jsonl")
        for words, function in JOBS.items():
            command = [AUDIT, *words.format(new("file")).split()]
            yield seconds(subprocess.run, command, check=True, capture_output=True), seconds(function)
        os.chdir("..")


def main():
    small, large = (list(measure(claims)) for claims in CLAIMS)
    print(f"{'':52}{'command':>16}{'function':>16}\n{'':52}{'1x':>8}{'10x':>8}{'1x':>8}{'10x':>8}")
    for words, (command, function), (command_10, function_10) in zip(JOBS, small, large, strict=True):
        print(f"{words:52}{command:8.2f}{command_10:8.2f}{function:8.2f}{function_10:8.2f}")


if __name__ == "__main__":
    main()
