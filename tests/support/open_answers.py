"""Runs of open questions with given answers, and raters who fill in sheets."""

import csv
import json
from pathlib import Path

from auditlang.api.execution import execute
from auditlang.runtime.execution.settings import Settings
from auditlang.workflows.specs import load_spec

from .runs import run
from .scripted import Scripted


def write_open(answers, analysis, path="demo.audit"):
    items = (f'open q{n} {{ ask "Question {n}?" }}' for n in range(len(answers)))
    Path(path).write_text("\n".join(["audit demo {}", "languages en", *items, analysis]), encoding="utf-8")
    return load_spec(path)


def answered(answers, analysis, model="maker-x", output="demo.run"):
    """A run in which question N got answer N."""
    spec = write_open(answers, analysis)
    backend = Scripted(model, lambda _, item: answers[int(item.id[1:])], spec.plan())
    execute(spec, backend, Settings(output=output))


def printed(*words):
    result = run(*words, "--json")
    assert result.exit_code in (0, 1), result.output
    return json.loads(result.stdout)


def measured(name, path="demo.run"):
    (row,) = [row for row in printed("report", path)["measures"] if row["name"] == name]
    return row


def read_csv(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def write_csv(path, rows, **options):
    with Path(path).open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, **options).writerows(rows)


def fill(sheet, path, code_of):
    """As a rater would: `code_of` is given the answer's text."""
    header, *rows = read_csv(sheet)
    write_csv(path, [header, *([*row[:3], code_of(row[2]), ""] for row in rows)])
