"""Set many runs side by side, on the items that they share: over time, or as a leaderboard."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import combinations, groupby
from pathlib import Path
from typing import NamedTuple

from ..analysis.analyse import analyse
from ..analysis.changes import standings
from ..analysis.changes.pairing import Arm
from ..analysis.changes.sharing import Shared, shared
from ..analysis.inference.samples import IntervalMethod
from ..analysis.measures.corrected import with_corrections
from ..analysis.measures.scoring import Scoring
from ..base.arguments import Names, Paths, names_of, paths_of
from ..base.errors import UsageError
from ..base.words import listed, pick
from ..compiler.identity import analysis_hash
from ..compiler.model.plan import Plan
from ..report.findings.results import with_findings
from ..report.findings.standings import standing_findings
from ..runtime.store.loading import load_run
from .reports import Report


class Standings(Report, frozen=True):
    """A Report on the shared items, with the table `trend` or `leaderboard`, and no gate or family."""

    def __str__(self) -> str:
        from ..report.terminal.standings import render

        return render(self)


class _Entry(NamedTuple):
    path: Path
    arm: Arm
    # In UTC, as ISO 8601. Empty for imported answers that came without one.
    date: str


def trend(
    *runs: Paths,
    models: Names = (),
    measures: Names = (),
    dates: Mapping[str | Path, str] | None = None,
    by_id: bool = False,
    interval: IntervalMethod | None = None,
) -> Standings:
    """Follow each measure over time, for each model. The latest run's spec scores all runs.

    A run has the date of its last reply, unless `dates` gives its file another. `by_id` also compares the
    prompts that were reworded.
    """
    entries = sorted(_entries(runs, models, dates or {}), key=lambda entry: entry.date)
    if undated := [str(entry.path) for entry in entries if not entry.date]:
        hint = f"Give it one, as in --date {undated[0]}=2026-01-31."
        raise UsageError(f"the answers in {listed(dict.fromkeys(undated))} have no date", hint)
    named = _named(entries, always_dated=True)
    periods = [model for model, _ in groupby(entry.arm.model.name for entry in entries)]
    # Models that take over from one another, day after day, make one line.
    is_one_line = len(set(periods)) == len(periods) and len({one.date[:10] for one in entries}) == len(
        entries
    )
    series: dict[str, dict[str, str]] = {}
    for name, entry in named.items():
        line = " → ".join(periods) if is_one_line else entry.arm.model.name
        series.setdefault(line, {})[name] = entry.date
    if all(len(line) < 2 for line in series.values()):
        raise UsageError(
            "a trend takes two runs of a model, or more", "To compare models: `audit leaderboard`."
        )
    found, names = _shared(named, measures, by_id)
    rows = list(standings.trend(Scoring(with_corrections(found.run)), names, series, interval))
    return _standings(found, names, interval, {"trend": rows})


def leaderboard(
    *runs: Paths,
    models: Names = (),
    measures: Names = (),
    by_id: bool = False,
    interval: IntervalMethod | None = None,
) -> Standings:
    """Rank the models on each measure, with intervals and ties. The latest run's spec scores all runs."""
    entries = _entries(runs, models, {})
    if len(entries) < 2:
        raise UsageError("a leaderboard takes two models, or more", "Name more runs.")
    found, names = _shared(_named(entries), measures, by_id)
    rows = list(standings.leaderboard(Scoring(with_corrections(found.run)), names, interval))
    return _standings(found, names, interval, {"leaderboard": rows})


def _entries(runs: Sequence[Paths], models: Names, dates: Mapping[str | Path, str]) -> list[_Entry]:
    paths = {Path(path).resolve(): Path(path) for path in paths_of(*runs)}
    given = {Path(path).resolve(): _date(text) for path, text in dates.items()}
    if stray := [str(path) for path in dates if Path(path).resolve() not in paths]:
        raise UsageError(f"a date is given for {listed(stray)}, which is not among the runs")
    entries = [
        _Entry(path, Arm(run, at), given.get(resolved) or model.provenance.get("last_reply", ""))
        for resolved, path in paths.items()
        for run in [load_run(path)]
        for at, model in enumerate(run.models)
    ]
    known, wanted = {entry.arm.model.name: None for entry in entries}, names_of(models)
    for name in wanted:
        pick("model", name, known)
    entries = [entry for entry in entries if not wanted or entry.arm.model.name in wanted]
    for first, second in combinations(entries, 2):
        if first.path != second.path and first.date == second.date and first.arm.is_copy_of(second.arm):
            raise UsageError(f"{second.path} is a copy of {first.path}", "Leave one out.")
    return entries


def _date(text: str) -> str:
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        raise UsageError(f"`{text}` is no date", "Write it as in 2026-01-31.") from None
    return time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC).isoformat(timespec="seconds")


def _named(entries: list[_Entry], always_dated: bool = False) -> dict[str, _Entry]:
    """Name each entry. Models of one name are told apart by their dates, or else by their files."""
    names = [entry.arm.model.name for entry in entries]
    bearers = Counter(names)
    dated = [
        f"{name} ({entry.date[:10]})" if entry.date and (always_dated or bearers[name] > 1) else name
        for name, entry in zip(names, entries, strict=True)
    ]
    bearers = Counter(dated)
    # A report is passed on, so it names a file's folder only where it must.
    whole = len({entry.path.name for entry in entries}) < len({entry.path for entry in entries})
    files = [f"{one.path.parent.name}/{one.path.name}" if whole else one.path.name for one in entries]
    distinct = [
        f"{name} ({file})" if bearers[label] > 1 else label
        for name, label, file in zip(names, dated, files, strict=True)
    ]
    if len(set(distinct)) < len(distinct):
        raise UsageError("two runs of one model have the same date and file name", "Rename one.")
    return dict(zip(distinct, entries, strict=True))


def _shared(entries: dict[str, _Entry], measures: Names, by_id: bool) -> tuple[Shared, list[str]]:
    newest = max(reversed(entries), key=lambda name: entries[name].date)
    found = shared({name: entry.arm for name, entry in entries.items()}, newest, by_id, skips_differ=True)
    audit, cells = found.run.plan.audit, found.run.plan.cells
    if not cells:
        reworded = "Give --by-id to compare the reworded prompts of the same items."
        hint = reworded if found.prompts["reworded"] else "Name runs of one spec, which may have grown."
        raise UsageError("no prompt is common to all of these runs", hint)
    if not (names := [pick("measure", name, audit.measures).name for name in names_of(measures)]):
        names = list(audit.measures)
    if not names:
        raise UsageError(
            "the latest run's spec has no measure", "Add one, then run `audit refresh RUN SPEC`."
        )
    return found, names


def _standings(
    found: Shared, measures: list[str], interval: IntervalMethod | None, table: Mapping[str, object]
) -> Standings:
    # A gate or a planned test speaks of the whole spec, and these are only some of its items.
    audit = found.run.plan.audit
    plan = Plan(replace(audit, requirements=(), families={}), found.run.plan.cells)
    results = with_findings(analyse(replace(found.run, plan=plan), interval, measures))
    spec = results.spec | {"analysis_hash": analysis_hash(audit)}
    results = results.model_copy(update={"spec": spec, "tables": {**table, **results.tables}})
    cautions = [
        finding for finding in results.findings if finding.kind == "caution" or finding.code == "reused"
    ]
    findings = standing_findings(results, found) + cautions
    return Standings.model_construct(**dict(results.model_copy(update={"findings": findings})))
