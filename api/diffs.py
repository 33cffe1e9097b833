"""Compare two runs, as when a model is upgraded."""

from pathlib import Path

from ..analysis.changes.diff import Arm, Diff, Role, compare
from ..analysis.inference.samples import IntervalMethod
from ..base.arguments import Names, names_of
from ..base.errors import UsageError
from ..base.words import listed, pick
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
) -> list[Diff]:
    """A Diff for each pair of models: the two that are named, the only two, or those that share a name.

    `bridge` is a run of the old model from the day of the new one. It may be the same file as `new`.
    """
    before = load_run(old, models=[old_model] if old_model else ())
    after = load_run(new, models=[new_model] if new_model else ())
    between = None if bridge is None else load_run(bridge)
    measures = names_of(measures)
    for name in measures:
        pick("measure", name, after.plan.audit.measures)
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
        arms: dict[Role, Arm] = {"old": first, "new": second}
        if between:
            bridges = _arms(between)
            name = next(iter(bridges)) if len(bridges) == len(pairs) == 1 else first.model.name
            if name not in bridges:
                raise UsageError(f"the bridge has no model {name}", f"It has {listed(bridges, 20)}.")
            arms["bridge"] = bridges[name]
        found = compare(arms, measures, interval)
        if not found.prompts["same"]:
            raise UsageError(
                "these runs have no prompt in common, so nothing can be compared",
                "Run both models on one spec, with the same wording, options and system prompt.",
            )
        diffs.append(found.model_copy(update={"findings": diff_findings(found, arms)}))
    return diffs


def _arms(run: Run) -> dict[str, Arm]:
    return {name: Arm(run, at) for at, name in enumerate(run.names)}
