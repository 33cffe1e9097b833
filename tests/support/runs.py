"""Small specs, and ways to run `audit exec` on them against the loopback server."""

import sqlite3
import subprocess
import sys
import time
from collections import Counter
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from click.testing import CliRunner

from auditlang.cli import audit
from auditlang.runtime.calls import Calls
from auditlang.runtime.run import Run, RunModel
from auditlang.runtime.store.loading import load_run

AUDIT = str(Path(sys.executable).with_name("audit"))


def write_spec(path="demo.audit", claims=4, repeats=1, extra="", name="demo"):
    """Two prompts for each claim, and one choice."""
    lines = [
        f"audit {name} {{}}",
        "languages en",
        f"repeats {repeats}",
        'framing plain { ask "{{ sentence }}" }',
    ]
    lines += [
        f'claim c{n} {{ statement "Thing {n} is so." negation "Thing {n} is not so." }}'
        for n in range(claims)
    ]
    lines += ['choice pick { ask "Which?" option left "Left" option right "Right" is far }']
    lines += [f"index all {{ {', '.join(f'+c{n}' for n in range(claims))} }}", extra]
    Path(path).write_text("\n".join(lines), encoding="utf-8")
    return str(path)


def edit(path, old, new):
    text = Path(path).read_text(encoding="utf-8")
    assert old in text
    Path(path).write_text(text.replace(old, new), encoding="utf-8")


def arguments(server, *options, spec="demo.audit", model="compat:stub"):
    return ["exec", spec, "-m", model, "--base-url", server.url, *map(str, options)]


def run(*words):
    """The real command, in this process."""
    return CliRunner().invoke(audit, [str(word) for word in words], catch_exceptions=False)


def run_exec(server, *options, **named):
    return run(*arguments(server, *options, **named))


def start(words, **options):
    """The real command, in a process of its own."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
    return subprocess.Popen([AUDIT, *words], encoding="utf-8", **pipes | options)


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.001)


def answers(path="demo.run", model=0):
    """For each cell, a model's answer in each repeat."""
    return load_run(path).calls.by_cell(model)


def outcomes(path="demo.run", model=0):
    return Counter(answer.outcome for cell in answers(path, model) for answer in cell)


def results(*paths):
    """The first model's answers without their timings."""
    return [[replace(answer, seconds=None) for answer in cell] for cell in load_run(*paths).calls.by_cell(0)]


def run_of(plan, **models):
    """A Run in memory. Each model gives its answers to a cell."""
    calls = Calls.of([list(map(answer, plan.cells)) for answer in models.values()])
    return Run(plan, list(map(RunModel, models)), calls)


def sql(path, statement):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement).fetchall()
