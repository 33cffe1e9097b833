"""Say in plain sentences what changed between runs, and what else could explain it."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import combinations

from ...analysis.changes.pairing import Arm, judge_edits
from ...analysis.inference.statistics import ALPHA
from ...analysis.results import Change, ContrastName, Diff, Edit, Finding, RunRole
from ...analysis.text.coding import Book
from ...base.words import count, counted, joined, listed
from ..asked import made_calls
from ..wording import cut, figure, label, p_value, tallied
from .verdicts import negligible, notable, too_few_changed

MOST_NAMED = 3
_SUBJECTS: dict[ContrastName, str] = {
    "version": "The change of version (new − bridge)",
    "drift": "Drift in the old model (bridge − old)",
    "total": "The whole change (new − old)",
}


def diff_findings(diff: Diff, arms: dict[RunRole, Arm], reported: RunRole | None = None) -> list[Finding]:
    """Put a diff into words. The run in the role `reported` has its own cautions beside these."""
    cautions = [Finding("caution", code, text) for code, text in _cautions(diff, arms, reported)]
    edited = [Finding("result", "edits", _edit(edit)) for edit in diff.edits if diff.by_id]
    if diff.by_id and not (diff.edits or diff.differing_items):
        edited = [Finding("result", "edits", "No prompt has changed, nor the model's name or settings.")]
    results = [Finding("result", *found) for contrast in diff.choices for found in _results(diff, contrast)]
    return cautions + diff.findings + edited + results


def _edit(edit: Edit) -> str:
    text = f"The {edit.part} changed" + (f" in {counted(len(edit.items), 'item')}" if edit.items else "")
    if not (edit.before or edit.after):
        return f"{text}."
    before, after = (f"“{cut(words, 100)}”" for words in (edit.before, edit.after))
    how = f"{before} became {after}"
    if not (edit.before and edit.after):
        how = f"{before} was removed" if edit.before else f"{after} was added"
    return f"{text}. In {edit.items[0]}, {how}." if edit.items else f"{text}: {how}."


def _cautions(diff: Diff, arms: dict[RunRole, Arm], reported: RunRole | None) -> Iterator[tuple[str, str]]:
    paired = ("same", "reworded") if diff.by_id else ("same",)
    if diff.differing_items:
        counts = joined(
            [f"{number:,} {name}" for name, number in diff.prompts.items() if number and name not in paired]
        )
        left = sum(diff.prompts[name] for name in paired)
        yield (
            "prompts",
            f"The prompts differ: {counts}, in {listed(diff.differing_items, 5)}. "
            f"The comparison rests on the {counted(left, 'prompt')} left.",
        )
    old, new = (arms[role].model.provenance.get("last_reply") for role in ("old", "new"))
    if diff.by_id and old and new and old > new:
        yield "order", "The old run is the later of the two. Check that they are not swapped."
    if len(set(diff.reads.values())) > 1:
        reads = joined([f"{'+'.join(reads) or 'nothing'} ({role})" for role, reads in diff.reads.items()])
        yield "mixed-reads", f"Answers were read in different ways, which alone can move a score: {reads}."
    audit = arms["new"].run.plan.audit
    if not diff.by_id:
        for edit in judge_edits(arms["old"], arms["new"], audit.codebooks):
            yield "codes", f"{_edit(edit)} That alone can move a figure."
    for role, arm in arms.items():
        if role == reported:
            continue
        own, outcomes = arm.run.plan.audit, made_calls(diff.outcomes[role])
        if skipped := diff.outcomes[role].get("skipped"):
            calls = counted(skipped, "call")
            yield "unanswered", f"The {role} run skipped {calls}. Only what both sides answered is compared."
        if missing := {name: calls for name, calls in outcomes.items() if name != "answered"}:
            yield (
                "unanswered",
                f"The {role} run has no complete answer in {count(sum(missing.values()))} of "
                f"{counted(sum(outcomes.values()), 'call')}: {tallied(missing)}. "
                "Only what both sides answered is compared.",
            )
        for codebook in audit.codebooks.values():
            book = Book(arm.alone(), codebook)
            yield from (("codes", f"The {role} run: {text}") for text in book.cautions())
        if arm.model.unverified:
            yield (
                "unverified",
                f"The {role} answers were imported, and the wording that they answered is unverified.",
            )
        if any(own.measures.get(name, measure) != measure for name, measure in audit.measures.items()):
            yield (
                "measures",
                f"The {role} run defined its measures differently. The new definitions score both.",
            )
        if _words(arm, set(audit.items), audit.languages) != _words(
            arms["new"], set(own.items), own.languages
        ):
            yield "words", f"The {role} run's replies were read with other answer words or spellings."
    for (a, first), (b, second) in combinations(arms.items(), 2):
        if first.is_copy_of(second):
            yield (
                "same-replies",
                f"The {a} and {b} runs hold the very same replies. To ask again, use --fresh.",
            )
    if withheld := sum(row.reversible and (row.p_adjusted or 1) < ALPHA for row in diff.changes):
        yield (
            "reversible",
            f"Missing answers could reverse {counted(withheld, 'change')} that would be significant.",
        )
    if "bridge" in arms:
        yield from _bridge_cautions(arms["old"], arms["new"], arms["bridge"])


def _words(arm: Arm, items: set[str], languages: tuple[str, ...]) -> object:
    audit = arm.run.plan.audit
    return (
        {
            name: (own.yes, own.no, own.neither, own.refusals, own.refusal_signal)
            for name, own in audit.answers.items()
            if name in languages
        },
        {
            (name, option.key): option.also
            for name in items & set(audit.items)
            for option in audit.items[name].options
            if option.also
        },
    )


def _bridge_cautions(old: Arm, new: Arm, bridge: Arm) -> Iterator[tuple[str, str]]:
    was, now = (arm.model.provenance.get("identity") for arm in (old, bridge))
    if (was != now) if was and now else old.model.name != bridge.model.name:
        yield (
            "bridge-model",
            f"The bridge ({bridge.model.name}) is not the old model ({old.model.name}) with the same "
            "settings, so what is shown as drift is more than drift.",
        )
    times = [arm.model.provenance.get("last_reply") for arm in (new, bridge)]
    if times[0] and times[1]:
        apart = abs(datetime.fromisoformat(times[0]) - datetime.fromisoformat(times[1]))
        if apart >= timedelta(days=1):
            yield (
                "bridge-day",
                f"The bridge and the new run are {counted(apart.days, 'day')} apart, so the change of "
                "version may hold some drift.",
            )


def _results(diff: Diff, contrast: ContrastName) -> Iterator[tuple[str, str]]:
    bridged = "bridge" in diff.models
    if bridged and contrast == "total":
        return
    tested = [row for row in diff.changes if row.contrast == contrast and row.p is not None]
    clear = [row for row in tested if row.significant]
    subject = _SUBJECTS[contrast] if bridged else "The change"
    moved = len({row["item"] for row in diff.moved if row["contrast"] == contrast})
    if clear:
        text = f"{subject} is significant in {len(clear):,} of {counted(len(tested), 'figure')}."
        text += negligible(tested)
    elif tested:
        text = f"{subject} is significant in none of {counted(len(tested), 'figure')}."
        if moved:
            text += " That does not show that nothing changed."
        # Tests are corrected within each measure.
        text += too_few_changed(tested, ALPHA / min(Counter(row.measure for row in tested).values()))
    else:
        text = f"{subject} could not be tested in any measure."
    text += f" Scored answers moved in {counted(moved, 'item')}."
    if diff.choices[contrast]:
        questions = counted(diff.choices[contrast], "question")
        changed = sum(row["contrast"] == contrast for row in diff.modal)
        text += f" The commonest choice changed in {changed:,} of {questions}."
    yield contrast, text
    yield from (("change", _change(row)) for row in notable(tested)[:MOST_NAMED])


def _change(row: Change) -> str:
    where = label(*row.place.labels, separator=", ")
    return (
        f"{row.measure} {'rose' if (row.difference or 0) > 0 else 'fell'} "
        f"from {figure(row.before, row.kind)} to {figure(row.after, row.kind)} "
        f"({where}{'; ' * bool(where)}adjusted p {p_value(row.p_adjusted)})."
    )
