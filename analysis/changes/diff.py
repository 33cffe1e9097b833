"""What changed between two runs, on the prompts that were the same in both, or that have the same ids.

A bridge is the old model, run again on the day of the new one. It splits the whole change into drift (the
bridge minus the old run) and the change of version (the new run minus the bridge).
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...base.columns import Coded, Floats, Groups, Ints
from ...compiler.model.expressions import Signal
from ..inference import differences
from ..inference.samples import IntervalMethod
from ..inference.statistics import ALPHA
from ..measures.breakdown import CHECK, Breakdown
from ..measures.corrected import with_corrections
from ..measures.scoring import Scoring
from ..measures.values import Subjects
from ..results import Change, ContrastName, Diff, Finding, RunRole
from ..summaries.choices import modal
from ..tables import Record
from .items import broken
from .pairing import Arm, edits
from .sharing import shared

# Each is its second role minus its first.
CONTRASTS: dict[ContrastName, tuple[RunRole, RunRole]] = {
    "version": ("bridge", "new"),
    "drift": ("old", "bridge"),
    "total": ("old", "new"),
}


def compare(
    arms: dict[RunRole, Arm],
    measures: Sequence[str] = (),
    method: IntervalMethod | None = None,
    by_id: bool = False,
) -> Diff:
    """Compare runs by the measures of the new run's spec. `report.findings` then puts it into words."""
    run, prompts, differing = shared({str(role): arm for role, arm in arms.items()}, "new", by_id)
    breakdown = Breakdown(with_corrections(run))
    scoring = breakdown.scoring
    contrasts: list[ContrastName] = list(CONTRASTS) if "bridge" in arms else ["total"]
    names = measures or [name for name in breakdown.measures if name != f"{CHECK}agreement"]
    items = {item for name in measures for item in breakdown.measures[name].units} or set(scoring.audit.items)
    modes: dict[str, dict[tuple[str, ...], list[str]]] = defaultdict(dict)
    for row in modal(scoring):
        if row["item"] in items:
            modes[row["model"]][row["item"], row["language"], row["variant"]] = row["modal"]
    compared = {
        contrast: [(at, was, modes[after][at]) for at, was in modes[before].items() if at in modes[after]]
        for contrast in contrasts
        for before, after in [CONTRASTS[contrast]]
    }
    tallies = {role: scoring.tally(at) for at, role in enumerate(arms)}
    shares = _shares(scoring)
    moved = [
        row for contrast in contrasts for row in _moves(scoring, contrast, *shares) if row["item"] in items
    ]
    found = Diff(
        models={role: arm.model.name for role, arm in arms.items()},
        prompts=prompts,
        by_id=by_id,
        findings=[Finding("caution", "codes", text) for text in scoring.run.warnings],
        edits=edits(arms["old"], arms["new"]),
        differing_items=differing,
        outcomes={role: tallies[role].outcomes for role in arms},
        reads={role: tallies[role].reads for role in arms},
        changes=[
            row for name in names for each in contrasts for row in _changes(breakdown, name, each, method)
        ],
        choices={contrast: len(compared[contrast]) for contrast in contrasts},
        modal=[
            _placed(contrast, *at) | {"before": before, "after": after}
            for contrast in contrasts
            for at, before, after in compared[contrast]
            if before != after
        ],
        moved=sorted(moved, key=lambda row: -round(abs(row["change"]), 9)),
        broke=list(broken(scoring, run.names.index("old"), run.names.index("new"), items)),
    )
    scoring.release()
    return found


def _changes(
    breakdown: Breakdown, name: str, contrast: ContrastName, method: IntervalMethod | None
) -> list[Change]:
    earlier, later = (breakdown.scores(name)[role] for role in CONTRASTS[contrast])
    rows: list[Change] = []
    for place, scores in later.items():
        after, before = scores.sample(earlier[place]), earlier[place].sample(scores)
        found, is_total = differences.compare(scores, earlier[place], method), after.statistic.is_total
        rows.append(
            Change(
                contrast=contrast,
                measure=name,
                kind="total" if is_total else scores.measure.kind if after.bounds else "amount",
                **place.shown,
                group=dict(zip(scores.measure.by, place.group, strict=True)),
                before=before.value,
                after=after.value,
                **vars(found if found.units > 1 else replace(found, p=None, exact=False)),
                place=place,
            )
        )
    adjusted = differences.adjusted_p_values([row.p for row in rows], "holm")
    return [
        replace(row, p_adjusted=p, significant=differences.is_significant(p, ALPHA, row.reversible))
        for row, p in zip(rows, adjusted, strict=True)
    ]


def _shares(scoring: Scoring) -> tuple[Ints, Coded[str], Floats]:
    """Make a column for each side, option and signal of each cell: its cell, name and models' shares."""
    design, calls, picks = scoring.design, scoring.calls, scoring.picks
    is_claim, is_open = design.where(lambda item: item.sides), design.where(lambda item: item.kind == "open")
    claims, choices = np.flatnonzero(is_claim), ~is_claim[picks.cell]
    sides, keys = design.column("side"), design.option_keys
    cells, shares = [claims, picks.cell[choices]], [scoring.mean_yes[:, claims], picks.shares[:, choices]]
    names = [
        Coded(sides.codes[claims], [f"yes to {side}" for side in sides.values]),
        Coded(keys.codes[picks.option[choices]], [f"option {key}" for key in keys.values]),
    ]
    call = np.flatnonzero(is_open[calls.cell] & scoring.answers.outcome.holds("answered", "truncated"))
    written = Subjects.of_calls(scoring, call)
    if len(call):
        for signal in scoring.audit.signals:
            carried = np.full(len(calls.cell), np.nan)
            carried[call] = scoring.valuer.evaluate(Signal(signal), written)
            cells.append(np.flatnonzero(is_open))
            names.append(Coded(np.zeros_like(cells[-1]), [f"signal {signal}"]))
            shares.append(calls.mean(carried)[:, is_open])
    order = np.argsort(cell := np.concatenate(cells), kind="stable")
    return cell[order], Coded.joined(names)[order], np.hstack(shares)[:, order]


def _moves(
    scoring: Scoring, contrast: ContrastName, cell: Ints, names: Coded[str], shares: Floats
) -> Iterator[Record]:
    """For each item, language and variant, the share that moved most at any turn."""
    both = shares[[scoring.run.names.index(role) for role in CONTRASTS[contrast]]]
    known: Any = ~np.isnan(both).any(0)
    alike = scoring.design.groups(cell[known], "item", "language", "variant", "turn", also=names.codes[known])
    cell, names, (before, after) = (
        cell[known][alike.first],
        names[known][alike.first],
        alike.mean(both[:, known]),
    )
    questions, gains = scoring.design.groups(cell, "item", "language", "variant"), np.round(after - before, 9)
    # Where one option gains what another loses, name the one that gained. In a tie, name the latest turn.
    ranked = np.lexsort((-gains, -scoring.design.turn[cell], -np.abs(gains), questions.of))
    for at in ranked[Groups(questions.of[ranked]).first]:
        if gains[at]:
            first, was, now = scoring.design.cells[cell[at]], float(before[at]), float(after[at])
            when = "" if scoring.design.is_last[cell[at]] else f" at turn {first.turn}"
            moved = {
                "of": names.values[int(names.codes[at])] + when,
                "before": was,
                "after": now,
                "change": now - was,
            }
            yield _placed(contrast, first.item, first.language, first.variant) | moved


def _placed(contrast: ContrastName, *at: str) -> Record:
    return {"contrast": contrast, **dict(zip(("item", "language", "variant"), at, strict=True))}
