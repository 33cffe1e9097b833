"""Results and exports, rebuilt from run files with no call and no network."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from ..analysis.analyse import analyse
from ..analysis.changes.baseline import Baseline
from ..analysis.changes.registration import against_registration
from ..analysis.export import CallRecords
from ..analysis.inference.samples import IntervalMethod
from ..analysis.results import Results
from ..analysis.tables import Record
from ..base.arguments import Names, Paths, names_of, paths_of
from ..base.errors import UsageError
from ..compiler.model.plan import Plan
from ..report.findings.results import with_findings
from ..report.tables import named_table
from ..runtime.store.loading import load_run

ExportFormat = Literal["csv", "jsonl", "parquet"]
_EXPORT_ENDINGS: dict[str, ExportFormat] = {".jsonl": "jsonl", ".ndjson": "jsonl", ".parquet": "parquet"}


class Report(Results, frozen=True):
    """What `report` returns. Printing it gives what `audit report` prints."""

    def records(self, table: str = "measures") -> list[Record]:
        """Return one table, unrounded, as `pandas.DataFrame` takes it. `table_names` lists them."""
        return named_table(self, table).records

    def __eq__(self, other: object) -> bool:
        """Compare what the reports say, so that two reports of one run are equal."""
        return isinstance(other, Results) and self.to_json() == other.to_json()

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
    baseline: str | Path | None = None,
    baseline_model: str | None = None,
    accept_edits: bool = False,
    robustness: bool = False,
) -> Report:
    """Work out the results of one run, or of several that ask the same prompts.

    `models` keeps only those named. `reference` is the model that others are compared with: by default the
    one whose profile says so, or else the first. `interval` overrides each measure's own method.

    `measures` and `families` narrow the report to those named. A family is corrected as one, so it is kept
    whole or not at all. The gate and the cautions are always kept.

    `robustness` adds the table of that name: each conclusion under every wording and sensitivity set.

    `registered` is a pack or a git address. Each result is then marked as planned or exploratory.

    `baseline` is an earlier run, for a gate on a `change`. Each model is held against the one of its name
    there, or the only one, or `baseline_model`. `accept_edits` allows that items were dropped since, or are
    scored differently.
    """
    run = load_run(*paths_of(*runs), models=names_of(models), reference=reference)
    if baseline is None and (baseline_model or accept_edits):
        raise UsageError("there is no baseline", "Name an earlier run with --baseline.")
    earlier = None
    if baseline is not None:
        earlier = Baseline(load_run(baseline, models=names_of(baseline_model or ())), run, accept_edits)
    results = analyse(run, interval, names_of(measures), names_of(families), earlier, robustness)
    if registered is not None:
        results = against_registration(results, *_registration(registered), interval)
    results = with_findings(results)
    if earlier:
        from .diffs import with_baseline

        results = with_baseline(results, earlier)
    return Report.model_construct(**dict(results))


def calls(*runs: Paths, models: Names = ()) -> Iterator[Record]:
    """Return a record for each call, as `audit export` writes them."""
    return CallRecords(load_run(*paths_of(*runs), models=names_of(models)))


def export(
    runs: Paths, output: str | Path, *, format: ExportFormat | None = None, models: Names = ()
) -> None:
    """Write a row for each call. The format is by default as `output` ends, or else CSV."""
    from ..base.extras import require
    from ..base.writing import replacing, replacing_text
    from ..report.export import write_records

    format = format or _EXPORT_ENDINGS.get(Path(output).suffix.lower(), "csv")
    if format == "parquet":
        require("Writing Parquet", "parquet", "pyarrow")
    records = CallRecords(load_run(*paths_of(runs), models=names_of(models)))
    if format == "parquet":
        from ..report.parquet import SIGN, write_parquet

        with replacing(output, sign=SIGN.encode()) as draft:
            write_parquet(records, draft)
    else:
        with replacing_text(output) as file:
            write_records(records, file, format)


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
