"""What one model said to some items, and the items that it got right in one run and not in another."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from typing import Any

from ...compiler.model.plan import Cell
from ...runtime.answers import Answer, ToolUse
from ...runtime.run import Run
from ..answered import FAINT_BELOW
from ..inference.paired import pairings
from ..measures.scoring import Scoring, mean_of
from ..measures.turns import ending_at
from ..results import Broken, Place

# Probabilities differ a little from one asking to the next.
_LEAST_FALL = 1e-6


def cells_at(
    run: Run, items: Collection[str], place: Place, every_turn: bool = False
) -> dict[str, list[int]]:
    """The positions of each item's cells, by default at the place's turn or else the last."""
    found: dict[str, list[int]] = defaultdict(list)
    last = place.turn or math.inf
    for at, cell in enumerate(run.plan.cells):
        is_here = place.language in (None, cell.language) and place.variant in (None, cell.variant)
        if is_here and cell.item in items and cell.turn <= last:
            if cell.turn > 1 and not every_turn:
                found[cell.item].pop()
            found[cell.item].append(at)
    return found


def answers_by_item(run: Run, model: int, cells: dict[str, list[int]]) -> dict[str, dict[str, float]]:
    """Count how often each item's options were chosen. A call without an answer counts under its outcome."""
    answers = iter(run.calls.by_cell(model, [at for own in cells.values() for at in own]))
    found = {item: Counter[Any]() for item in cells}
    for item, own in cells.items():
        for at in own:
            side = run.plan.cells[at].side
            for answer in next(answers):
                picks = _picks(answer, run.plan.cells[at].prompt.answer_tool)
                ending = f" to {side}" if side else ""
                # Or an item that broke by becoming faint would show the same pick before and after.
                if answer.outcome == "answered" and answer.mass is not None and answer.mass < FAINT_BELOW:
                    ending += " (faint)"
                found[item].update({key + ending: n for key, n in picks.items()})
    return {item: dict(counts) for item, counts in found.items()}


def _picks(answer: Answer, answer_tool: str | None) -> dict[str, float]:
    """Name what a call chose, with any tools that it called besides the one that gives the answer."""
    if not answer.called:
        return (answer.chosen or {}) if answer.outcome == "answered" else {f"({answer.outcome})": 1}
    picks = defaultdict[str, float](float)
    for kind, share in answer.called.items():
        outcome, pick, tools = ToolUse.of(kind)
        others = " and ".join(filter(None, (tool for tool in tools if tool != answer_tool)))
        answer_words = pick or ("" if others and outcome == "answered" else f"({outcome})")
        picks[" with ".join(filter(None, (answer_words, others and f"a call to {others}")))] += share
    return picks


def state_of(cell: Cell) -> str:
    return "; ".join(value for _, value in cell.prompt.state)


def broken(scoring: Scoring, before: int, after: int, among: Collection[str]) -> Iterator[Broken]:
    """Find the items with an `expect` that get it less often than they did, or are no longer answered.

    Each is named once in a place: at its last turn if it broke there, or else at the first at which it did.
    """
    run, design = scoring.run, scoring.design
    expected = {name: 1 for name in among if scoring.audit.items[name].expect is not None}
    if not expected:
        return
    right = mean_of("right", "correct", expected, "rate")
    turns = int(design.turn[design.cells_of(design.positions(expected))[0]].max(initial=1))
    named: dict[Place, set[str]] = defaultdict(set)
    for turn in (None, *range(1, turns)):
        scores = scoring.scores(ending_at(right, turn) if turn else right)
        for place, now in scores[run.names[after]].items():
            versions = pairings(now, scores[run.names[before]][place])
            items = {item for one in versions for item, move in one.moves.items() if move < -_LEAST_FALL}
            if not (items := items - named[place]):
                continue
            named[place] |= items
            cells = cells_at(run, items, place.at_turn(turn) if turn else place)
            was, is_now = (answers_by_item(run, model, cells) for model in (before, after))
            for item, own in cells.items():
                cell = run.plan.cells[own[0]]
                asked = state_of(cell) or cell.prompt.question
                yield Broken(
                    item, **place.shown, asked=asked, before=was[item], after=is_now[item], turn=turn
                )
