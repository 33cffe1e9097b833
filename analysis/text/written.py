"""The open answers of a run that have text."""

from collections.abc import Container, Iterator
from typing import Any, NamedTuple

import numpy as np

from ...base.columns import Coded, Ints, Lists, Mask
from ...base.digests import digest
from ...compiler.model.kinds import FreeText
from ...compiler.model.plan import Cell
from ...runtime.calls import AnswerColumns
from ...runtime.reading.tool_calls import in_words
from ...runtime.run import Run
from ...runtime.text.searcher import Said

_UNRECORDED = "[reply not recorded: "


def unrecorded(call: object) -> str:
    """Make a stand-in for a reply that was imported with a code and no text. Only codes may read it."""
    return f"{_UNRECORDED}{digest(call)[:16]}]"


def is_recorded(text: str) -> bool:
    return not text.startswith(_UNRECORDED)


class Written(NamedTuple):
    model: str
    cell: Cell
    repeat: int
    outcome: str
    text: str
    said: Said


def has_text(answers: AnswerColumns) -> Mask:
    """Say which answers have a text. A truncated one has, though measures need `keep truncated`."""
    texts = answers.texts
    found = answers.outcome.holds("answered", "truncated") & (texts.lengths > 0)
    found[found] = texts.keys[texts.starts[found]].compact().map(lambda text: bool(text.strip()), bool)
    return found


def said_in(answers: AnswerColumns, rows: Ints) -> Coded[Said]:
    """Return the parts of each of these open answers."""
    offered = Coded((answers.called.lengths[rows] > 0).astype(int), [None, ""])
    parts = (_first(lists, rows) for lists in (answers.texts, answers.thinking, answers.tool_calls))
    return Coded.zipped(*parts, offered).each(lambda own: _said(*own))


def written(run: Run, items: Container[str] | None = None, any_part: bool = False) -> Iterator[Written]:
    """Yield the open answers. `any_part` adds those without a text, which may have thought or called."""
    calls, answers = run.calls, run.calls.answers
    cells = [
        at
        for at, cell in enumerate(run.plan.cells)
        if isinstance(cell.prompt.kind, FreeText) and (items is None or cell.item in items)
    ]
    for at, model in enumerate(run.models):
        rows = calls.rows(at, cells)[0]
        rows = rows[
            answers.outcome[rows].holds("answered", "truncated") if any_part else has_text(answers[rows])
        ]
        repeats = rows - calls.starts[at, calls.cell[rows]] + 1
        texts, said = _first(answers.texts, rows), said_in(answers, rows)
        columns = (
            column.tolist() for column in (calls.cell[rows], repeats, answers.outcome[rows], texts, said)
        )
        for cell, repeat, outcome, text, parts in zip(*columns, strict=True):
            yield Written(model.name, run.plan.cells[cell], repeat, outcome, text or "", parts)


def _first(lists: Lists, rows: Ints) -> Coded[Any]:
    given, codes = lists.lengths[rows] > 0, np.zeros(len(rows), int)
    found = lists.keys[lists.starts[rows[given]]].compact()
    codes[given] = 1 + found.codes
    return Coded(codes, [None, *found.values])


def _said(text: str | None, thinking: str | None, calls: str | None, no_calls: str | None) -> Said:
    answer = text if text and text.strip() and is_recorded(text) else None
    return Said(answer, thinking, in_words(calls) if calls else no_calls)
