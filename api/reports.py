"""Results and exports, rebuilt from run files with no call and no network."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, TextIO

from ..analysis.analyse import analyse
from ..analysis.changes.registration import against_registration
from ..analysis.export import call_records
from ..analysis.inference.estimates import IntervalMethod
from ..analysis.narrowing import narrowed
from ..analysis.results import Record, Results
from ..base.arguments import Names, Paths, names_of, paths_of
from ..base.errors import UsageError
from ..base.words import listed
from ..compiler.model.plan import Plan
from ..report.spreadsheet import write_csv
from ..runtime.answers import Run
from ..runtime.store.loading import load_runs

Format = Literal["csv", "jsonl"]


class Report(Results):
    """What `report` returns. Printing it gives what `audit report` prints."""

    def records(self, table: str = "measures") -> list[Record]:
        """One table, unrounded, as `pandas.DataFrame` takes it. `table_names` lists them."""
        from .publishing import table_records

        return table_records(self, table)

    def __str__(self) -> str:
        from ..report.terminal.results import render

        return render(self)

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        from ..report.notebook import render

        return render(self)


def report(
    *runs: Paths,
    models: Names = (),
    reference: str | None = None,
    interval: IntervalMethod | None = None,
    measures: Names = (),
    families: Names = (),
    registered: str | Path | None = None,
) -> Report:
    """The results of one run, or of several that ask the same prompts.

    `models` keeps only those named. `reference` is the model that others are compared with: by default the
    one whose profile says so, or else the first. `interval` overrides each measure's own method.

    `measures` and `families` narrow the report to those named. A family is corrected as one, so it is kept
    whole or not at all. The gate and the cautions are always kept.

    `registered` is a pack or a git address. Each result is then marked as planned or exploratory.
    """
    results = analyse(load(runs, models, reference), interval)
    if measures or families:
        results = narrowed(results, names_of(measures), names_of(families))
    if registered is not None:
        results = against_registration(results, *_registration(registered), interval)
    return Report(**vars(results))


def calls(*runs: Paths, models: Names = ()) -> Iterator[Record]:
    """A record for each call, as `audit export` writes them."""
    return call_records(load(runs, models))


def write_records(records: Iterable[Record], file: TextIO, format: Format) -> None:
    if format == "csv":
        write_csv(records, file)
    else:
        file.writelines(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def load(paths: Sequence[Paths], models: Names = (), reference: str | None = None) -> Run:
    runs, models = load_runs(paths_of(*paths)), names_of(models)
    if len(runs) > 1 and len({(run.plan.audit.name, run.plan_hash) for run in runs}) == 1:
        analyses = listed(f"{run.plan.analysis_hash[:12]} in {_files(run)}" for run in runs)
        raise UsageError(
            f"these runs ask the same prompts, but their analyses differ: {analyses}",
            "Choose one spec, and apply it to a copy of each other run with `audit refresh RUN SPEC`.",
        )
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


def _files(run: Run) -> str:
    return ", ".join(dict.fromkeys(file for model in run.models for file in model.provenance["files"]))


def _registration(registered: str | Path) -> tuple[Plan, str]:
    from ..workflows.sharing.packs import Pack
    from ..workflows.sharing.repositories import Commit
    from ..workflows.specs import load_spec

    spec = load_spec(registered)
    if not isinstance(spec.files, Pack | Commit):
        raise UsageError(
            f"{registered} can be edited at any time, so it registers nothing",
            "Give the pack that you deposited (see `audit pack`), or a git address with its commit.",
        )
    return spec.plan(), spec.files.origin
