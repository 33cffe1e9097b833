"""Results and exports, rebuilt from run files with no call and no network."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, TextIO

from ..analysis.analyse import analyse
from ..analysis.calls import call_records
from ..analysis.estimates import IntervalMethod
from ..analysis.results import Record, Results
from ..dsl.diagnostics import listed
from ..dsl.errors import UsageError
from ..report.spreadsheet import write_csv
from ..runtime.answers import Run
from ..runtime.runfile import load_runs

Format = Literal["csv", "jsonl"]


def report(
    *runs: str | Path,
    models: Sequence[str] = (),
    reference: str | None = None,
    interval: IntervalMethod | None = None,
) -> Results:
    """The results of one run, or of several that ask the same prompts.

    `models` keeps only those named. `reference` is the model that others are compared with: by default the
    one whose profile says so, or else the first. `interval` overrides each measure's own method.
    """
    return analyse(load(runs, models, reference), interval)


def calls(*runs: str | Path, models: Sequence[str] = ()) -> Iterator[Record]:
    """A record for each call, as `audit export` writes them."""
    return call_records(load(runs, models))


def write_records(records: Iterable[Record], file: TextIO, format: Format) -> None:
    if format == "csv":
        write_csv(records, file)
    else:
        file.writelines(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def load(paths: Sequence[str | Path], models: Sequence[str] = (), reference: str | None = None) -> Run:
    runs = load_runs(paths)
    if len(runs) != 1:
        plans = listed(f"{run.plan.audit.name} {run.plan_hash[:12]}" for run in runs)
        message = f"these runs ask different prompts: {plans}" if runs else "no run file was given"
        raise UsageError(message, "Their numbers do not compare. Report on each plan's runs apart.")
    (run,) = runs
    names = [model.name for model in run.models]
    if not names:
        raise UsageError(f"{paths[0]} holds no model's answers", "Run `audit exec` again.")
    for name in (*models, *filter(None, [reference])):
        if name not in names:
            raise UsageError(f"the run has no model {name}", f"It has {listed(names, 20)}.")
    kept = [model for model in run.models if not models or model.name in (*models, reference)]
    if reference:
        kept = [replace(model, reference=model.name == reference) for model in kept]
    return replace(run, models=kept)
