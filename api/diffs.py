"""Compare two runs, as when a model is upgraded."""

from dataclasses import replace
from pathlib import Path

from ..analysis.changes.baseline import Baseline
from ..analysis.changes.diff import compare
from ..analysis.changes.pairing import Arm
from ..analysis.inference.samples import IntervalMethod
from ..analysis.measures.corrected import with_corrections
from ..analysis.measures.gates import decide
from ..analysis.measures.scoring import Scoring
from ..analysis.results import Diff, Finding, RequirementResult, Results, RunRole
from ..base.arguments import Names, names_of
from ..base.errors import UsageError
from ..base.words import joined, listed, pick
from ..report.findings.diff import diff_findings
from ..runtime.run import Run
from ..runtime.store.loading import load_run


def diff(
    old: str | Path,
    new: str | Path,
    *,
    bridge: str | Path | None = None,
    old_model: str | None = None,
    new_model: str | None = None,
    measures: Names = (),
    interval: IntervalMethod | None = None,
    by_id: bool = False,
    accept_edits: bool = False,
) -> list[Diff]:
    """Compare each pair of models: the two that are named, the only two, or those that share a name.

    `bridge` is a run of the old model from the day of the new one. It may be the same file as `new`.

    `by_id` also compares the prompts that were reworded. So does a new run whose spec requires something of a
    `change`: `old` is then its baseline, and `Diff.passed` its verdict.
    """
    before = load_run(old, models=[old_model] if old_model else ())
    after = load_run(new, models=[new_model] if new_model else ())
    between = None if bridge is None else load_run(bridge)
    measures = names_of(measures)
    for name in measures:
        pick("measure", name, after.plan.audit.measures)
    by_id = by_id or any(gate.changes for gate in after.plan.audit.requirements)
    olds, news = _arms(before), _arms(after)
    if bridge is not None and Path(bridge).samefile(new):
        news = {name: arm for name, arm in news.items() if name not in olds} or news
    pairs = [(olds[name], news[name]) for name in olds if name in news]
    if len(olds) == len(news) == 1:
        pairs = list(zip(olds.values(), news.values(), strict=True))
    elif not pairs or len(pairs) < min(len(olds), len(news)) or (len(olds) == 1 and len(news) > 1):
        raise UsageError(
            "it is not clear which models to compare",
            f"Give --old-model (one of {listed(olds, 20)}) and --new-model (one of {listed(news, 20)}).",
        )

    diffs: list[Diff] = []
    for first, second in pairs:
        arms: dict[RunRole, Arm] = {"old": first, "new": second}
        if between:
            bridges = _arms(between)
            name = next(iter(bridges)) if len(bridges) == len(pairs) == 1 else first.model.name
            if name not in bridges:
                raise UsageError(f"the bridge has no model {name}", f"It has {listed(bridges, 20)}.")
            arms["bridge"] = bridges[name]
        found = compare(arms, measures, interval, by_id)
        if not (found.prompts["same"] or (by_id and found.prompts["reworded"])):
            raise UsageError(
                "these runs have no prompt in common, so nothing can be compared",
                "Give --by-id to compare the reworded prompts of the same items."
                if found.prompts["reworded"]
                else "Run both models on one spec, or on specs whose items have the same ids.",
            )
        gate = _gate(first, second, accept_edits)
        diffs.append(found.model_copy(update={"findings": diff_findings(found, arms), "requirements": gate}))
    return diffs


def with_baseline(results: Results, baseline: Baseline) -> Results:
    """Add a Diff for each model, and put its findings after those of the gate."""
    diffs: list[Diff] = []
    findings: list[Finding] = []
    models_of: dict[Finding, list[str]] = {}
    said = {finding.text for finding in results.findings}
    names = list(dict.fromkeys(row.name for row in results.measures)) if results.narrowed else []
    for model in results.run.names:
        if not (pair := baseline.arms(model)):
            text = f"The baseline has no model {model}. Choose one with --baseline-model."
            findings.append(Finding("caution", "baseline", text))
            continue
        arms: dict[RunRole, Arm] = {"old": pair[0], "new": pair[1]}
        found = compare(arms, names, results.interval, by_id=True)
        diffs.append(found := found.model_copy(update={"findings": diff_findings(found, arms, "new")}))
        for one in (one for one in found.findings if one.text not in said):
            models_of.setdefault(one, []).append(model)
    # What is true of several models is said once.
    for one, models in models_of.items():
        lead = f"{joined(models)}: " if len(results.models) > 1 else ""
        findings.append(replace(one, code=f"baseline-{one.code}", text=lead + one.text))
    if gone := [name for name in baseline.old.names if all(one.models["old"] != name for one in diffs)]:
        findings.append(
            Finding("caution", "baseline", f"Nothing is compared with the baseline's {listed(gone)}.")
        )
    ordered = sorted(results.findings, key=lambda finding: finding.code != "gate")
    lead_count = sum(finding.code == "gate" for finding in ordered)
    ordered[lead_count:lead_count] = findings
    return results.model_copy(update={"baseline": diffs, "findings": ordered})


def _gate(old: Arm, new: Arm, accept_edits: bool) -> list[RequirementResult]:
    if not any(gate.changes for gate in new.run.plan.audit.requirements):
        return []
    baseline = Baseline(old.alone(), after := new.alone(), accept_edits)
    scoring = Scoring(with_corrections(after, baseline.run))
    return list(decide(scoring, baseline))


def _arms(run: Run) -> dict[str, Arm]:
    return {name: Arm(run, at) for at, name in enumerate(run.names)}
