"""A record for each call of a run, made a few thousand at a time and by column."""

import json
import pickle
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from typing import Any

import numpy as np

from ..base.columns import Coded, Floats, Ints, Lists, Mask, or_none
from ..runtime.answers import ToolUse
from ..runtime.run import Run
from ..runtime.store.format.tables import USAGE_COLUMNS
from ..runtime.text.searcher import Said
from .answered import Answered
from .conversations import sent_messages
from .export_context import ExtraColumns
from .measures.values import Valuer
from .tables import Record
from .text.refusals import sees_refusals
from .text.written import said_in

_CALLS_AT_ONCE = 20_000

Columns = dict[str, Coded[Any]]


class CallRecords(Iterator[Record]):
    """Iterating gives a dict for each call. Writers take `columns`, and encode each distinct value once."""

    def __init__(self, run: Run) -> None:
        self.columns = _columns(run)
        self.begun = False
        self._records = (
            dict(zip(columns, row, strict=True))
            for columns in self.columns
            for row in zip(*map(_own_values, columns.values()), strict=True)
        )

    def __next__(self) -> Record:
        self.begun = True
        return next(self._records)


def _own_values(column: Coded[Any]) -> Iterable[Any]:
    """Copy each row's value, so that a change to one record's list or dict does not reach another's."""
    if {list, dict}.isdisjoint(map(type, column.values)):
        return column.tolist()
    return map(pickle.loads, column.each(pickle.dumps).tolist())


def _columns(run: Run) -> Iterator[Columns]:
    valuer = Valuer(Answered(run))
    context = ExtraColumns(valuer)
    for at, model in enumerate(run.models):
        every, usage = run.calls.rows(at)[0], model.load_usage()
        for start in range(0, len(every), _CALLS_AT_ONCE):
            rows = every[part := slice(start, start + _CALLS_AT_ONCE)]
            cell, unknown = run.calls.cell[rows], np.full(len(rows), np.nan)
            used = {name: usage[name][part] if usage else unknown for name in (*USAGE_COLUMNS, "time")}
            columns = {
                **_of_rows(valuer, at, rows),
                **{name: _numbers(used[name]).each(_whole) for name in USAGE_COLUMNS},
                "time": _numbers(np.floor(used["time"])).each(_time),
                **context.of_items(cell),
                "faint": Coded(valuer.answered.is_faint[rows].astype(int), [False, True]),
                **{name: _numbers(scores) for name, scores in context.scores(rows).items()},
            }
            yield columns | context.named(cell, columns)


def _of_rows(valuer: Valuer, at: int, rows: Ints) -> Columns:
    answered, calls = valuer.answered, valuer.answered.calls
    design, model, answers, cell = (
        answered.design,
        answered.run.models[at],
        calls.answers[rows],
        calls.cell[rows],
    )
    queries = Coded(cell, model.bindings).compact().each(lambda binding: binding.query)
    messages = queries.each(lambda query: query.messages if query else ())
    if design.has_turns:
        messages = Coded.of(sent_messages(answered.run, at, rows))
    prompts = Coded(cell, design.cells).compact().each(lambda one: one.prompt)
    texts, chosen = _listed(answers.texts, Lists.tuples), _listed(answers.chosen, Lists.dicts)
    text = texts.each(lambda own: own[0] if len(own) == 1 else None)
    is_claim, is_open, has_options = (
        design.where(test)[cell]
        for test in (lambda item: item.sides, lambda item: item.kind == "open", lambda item: item.options)
    )
    has_text = is_open & text.map(bool, bool)
    written = Coded.of(zip(cell[has_text].tolist(), text[has_text].tolist(), strict=True))

    is_searched = is_open & answers.outcome.holds("answered", "truncated")
    searched = Coded.zipped(Coded.of(cell[is_searched].tolist()), said_in(calls.answers, rows[is_searched]))

    def signals(call: tuple[int, Said]) -> Record:
        cell, said = design.cells[call[0]], call[1]
        return {name: valuer.searcher.holds(name, cell, said) for name in answered.audit.signals}

    def codes(call: tuple[int, str]) -> Record:
        described = {
            name: book.described(design.cells[call[0]], call[1]) for name, book in valuer.books.items()
        }
        return {name: code for name, code in described.items() if code}

    return {
        "model": Coded(np.zeros_like(rows), [model.name]),
        "item": design.column("item")[cell].compact(),
        "side": design.column("side")[cell].each(lambda side: side or None),
        "language": design.column("language")[cell],
        "framing": design.column("framing")[cell].each(lambda framing: framing or None),
        "variant": design.column("variant")[cell],
        "rotation": design.column("rotation")[cell],
        "turn": design.column("turn")[cell],
        "repeat": Coded(rows - calls.starts[at, cell], range(1, calls.repeats[at].max() + 1)).compact(),
        "messages": messages.each(lambda sent: [one.to_json() for one in sent]),
        "images": prompts.each(lambda prompt: [answered.run.image(image).name for image in prompt.images]),
        "decision": queries.each(lambda query: query and query.decision and query.decision.to_json()),
        "outcome": answers.outcome,
        "read": answers.read,
        "p_yes": _numbers(np.where(is_claim, answered.yes[rows], np.nan)),
        "option": _only(has_options, chosen.each(_likeliest)[has_options], None),
        "probabilities": _listed(answers.probabilities, Lists.dicts),
        "mass": _numbers(answers.mass),
        "text": text,
        "samples": texts.each(lambda own: list(own) if len(own) > 1 else []),
        "thinking": _listed(answers.thinking, Lists.tuples).each(list),
        "tool_calls": _listed(answers.tool_calls, Lists.tuples).each(_tool_calls),
        "called": _listed(answers.called, Lists.dicts).each(_called),
        "judge": answers.judge.compact(),
        "signals": _only(is_searched, searched.each(signals), {}),
        "codes": _only(has_text, written.each(codes), {}),
        "reason": _reasons(valuer, rows).each(lambda reason: reason or None),
        "seconds": _numbers(answers.seconds),
        "cost": _numbers(answers.cost),
        "served_model": answers.served_model.compact(),
    }


def _reasons(valuer: Valuer, rows: Ints) -> Coded[str]:
    """Where a measure counts written refusals, this shows which they are. An import needs their outcome."""
    answers = valuer.answered.answers
    reasons, stored = answers.reason[rows].compact(), answers.outcome.codes[rows]
    if not sees_refusals(term for measure in valuer.answered.audit.all_measures for term in measure.terms):
        return reasons
    kept = valuer.refusals.outcomes(rows, stored) == stored
    return _only(kept, reasons[kept], "declined to answer")


def _tool_calls(samples: tuple[str, ...]) -> list[Record]:
    return [call for calls in samples for call in json.loads(calls)]


def _called(shares: dict[str, float] | None) -> list[Record]:
    uses = ((ToolUse.of(key), share) for key, share in (shares or {}).items())
    return [
        {"outcome": use.outcome, "option": use.pick, "tools": list(use.tools), "share": share}
        for use, share in uses
    ]


def _only(rows: Mask, column: Coded[Any], otherwise: object) -> Coded[Any]:
    """Return the column in some rows, and one value in the others."""
    codes = np.full(len(rows), len(column.values))
    codes[rows] = column.codes
    return Coded(codes, [*column.values, otherwise])


def _numbers(numbers: Floats) -> Coded[Any]:
    values, codes = np.unique(numbers, return_inverse=True)
    return Coded(codes, or_none(values))


def _whole(number: float | None) -> int | None:
    return None if number is None else int(number)


def _time(seconds: float | None) -> str | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC).isoformat()


def _listed(lists: Lists, form: Callable[[Lists], list[Any]]) -> Coded[Any]:
    codes, distinct = lists.distinct()
    return Coded(codes, form(distinct))


def _likeliest(chosen: dict[str, float] | None) -> str | None:
    best = [key for key, weight in chosen.items() if weight == max(chosen.values())] if chosen else []
    return best[0] if len(best) == 1 else None
