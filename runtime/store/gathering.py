"""Gather one model's stored replies into its rows of the table of calls, reading each as it comes."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import compress, count
from operator import attrgetter
from typing import Any

import numpy as np

from ...base.columns import Coded, Floats, Groups, Ints, Mask, offsets
from ...compiler.bind import lacking
from ...compiler.model.audit import Read
from ...compiler.model.plan import Plan
from ..answers import Answer
from ..calls import AnswerColumns, Calls
from ..reading.reader import Reader
from ..reading.readers import Readers
from ..reading.stated import PLAIN, stated_columns
from .addresses import address_remover
from .conversations import with_endings, with_imported_samples
from .fetching import Replies
from .format.imported import ANSWER_FIELDS, EXTRA_FIELDS, extras_key
from .format.models import ModelRecord
from .format.replies import decode_reply
from .format.tables import USAGE_COLUMNS
from .second_readings import reading_key
from .snapshot import Snapshot

LEFT_OUT = Answer(outcome="skipped", reason="left out by --only")
NOT_IMPORTED = Answer(outcome="skipped", reason="not among the imported answers")
_NO_EXTRAS = attrgetter(*EXTRA_FIELDS)(NOT_IMPORTED)
_UNFIT = Answer(outcome="skipped", reason="the model cannot take this kind of prompt, or its settings")
# Answers that wait long to be turned into columns make the garbage collector search the whole plan.
_MOST_WAITING = 1_000
_MOST_REMEMBERED = 20_000
_CONTENT = ("status", "text", "scores")
_NUMBERS = ("seconds", "cost", "time", *USAGE_COLUMNS)
_NAMES = ("served_model", "fingerprint")


class _Readings(dict[tuple[int, str, str, str | None], int]):
    """Numbers Answers. Given a reader's number and a reply's content, it reads each distinct reply once."""

    def __init__(self, readers: Sequence[Reader]) -> None:
        self._readers = readers
        self._parts: list[AnswerColumns] = []
        self._waiting: list[Answer | re.Match[str]] = []
        self._count = 0

    def __missing__(self, content: tuple[int, str, str, str | None]) -> int:
        position, status, text, scores = content
        reader = self._readers[position]
        plain = reader.states_probability and status == "complete" and not scores and PLAIN.fullmatch(text)
        number = self[content] = self.add(plain or reader.read(decode_reply(status, text, scores)))
        return number

    def add(self, answer: Answer | re.Match[str]) -> int:
        if len(self._waiting) == _MOST_WAITING:
            self._parts.append(self._waiting_columns())
            self._waiting = []
        if len(self) == _MOST_REMEMBERED:
            self.clear()
        self._waiting.append(answer)
        self._count += 1
        return self._count - 1

    def columns(self) -> AnswerColumns:
        return AnswerColumns.joined([*self._parts, self._waiting_columns()])

    def _waiting_columns(self) -> AnswerColumns:
        waiting: list[Any] = self._waiting
        is_read = [type(one) is Answer for one in waiting]
        answers = AnswerColumns.of(list(compress(waiting, is_read)))
        if all(is_read):
            return answers
        is_plain = ~np.array(is_read)
        both = AnswerColumns.joined([answers, stated_columns(list(compress(waiting, is_plain.tolist())))])
        return both[np.argsort(np.argsort(is_plain, kind="stable"))]


class _Requests:
    """A row for each cell, repeat and sample of one model. A cell that it cannot take has one sample."""

    def __init__(self, record: ModelRecord) -> None:
        self.keys, repeats, samples = zip(*record.bindings, strict=True)
        self.repeats, self.samples = np.array(repeats), np.maximum(samples, 1)
        self._starts = offsets(self.repeats * self.samples)
        self.cell = np.repeat(np.arange(len(repeats)), self.repeats * self.samples)
        # One more row takes the replies that the plan no longer asks for.
        rows = len(self.cell) + 1
        self.numbers = {name: np.full(rows, np.nan) for name in _NUMBERS}
        self._names = {name: np.zeros(rows, np.int32) for name in _NAMES}
        self._codes: dict[str | None, int] = defaultdict(count(1).__next__, {None: 0})

    def rows(self, cells: Ints, repeats: Ints, samples: Ints) -> Ints:
        planned = (repeats <= self.repeats[cells]) & (samples <= self.samples[cells])
        return np.where(planned, self._starts[cells] + (repeats - 1) * self.samples[cells] + samples - 1, -1)

    def note(self, rows: Ints, replies: Replies) -> None:
        for name, column in self.numbers.items():
            column[rows] = replies[name]
        for name, column in self._names.items():
            column[rows] = replies[name].map(self._codes.__getitem__, np.int32)

    def names(self, name: str) -> Coded[Any]:
        return Coded(self._names[name][:-1], list(self._codes))

    def costs(self, plan: Plan) -> Floats:
        """By row. The questions that are asked together each bear a share of their call's cost."""
        costs = self.numbers["cost"][:-1]
        if not any(item.together for item in plan.audit.items.values()):
            return costs
        calls = Coded.of(
            (key, cell.variant, plan.audit.items[cell.item].together) if cell.prompt.together else at
            for at, (key, cell) in enumerate(zip(self.keys, plan.cells, strict=True))
        )
        repeat, sample = np.divmod(np.arange(len(costs)) - self._starts[self.cell], self.samples[self.cell])
        requests = Groups(calls.codes[self.cell], repeat, sample).of
        return costs / np.bincount(requests)[requests]

    def totals(self) -> dict[str, Any]:
        """Of the replies behind a report, each counted once however many cells share it."""
        rows = np.flatnonzero(~np.isnan(self.numbers["time"][:-1]))
        if not len(rows):
            return {"requests": 0}
        keys = Coded.of(self.keys)
        if len(keys.values) < len(self.keys):
            cell = self.cell[rows]
            repeat, sample = np.divmod(rows - self._starts[cell], self.samples[cell])
            shape = len(keys.values), int(self.repeats.max()), int(self.samples.max())
            request = np.ravel_multi_index((keys.codes[cell], repeat, sample), shape)
            rows = rows[np.sort(np.unique(request, return_index=True)[1])]
        times, cost = self.numbers["time"][rows], float(self.numbers["cost"][rows].sum())
        return {
            "requests": len(rows),
            "first_reply": _timestamp(times.min()),
            "last_reply": _timestamp(times.max()),
            "cost": None if np.isnan(cost) else cost,
            "usage": {name: int(np.nansum(self.numbers[name][rows])) for name in USAGE_COLUMNS},
            "served_models": self.names("served_model")[rows].counts(),
            "fingerprints": self.names("fingerprint")[rows].counts(),
        }


class Gatherer:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._readers = Readers(plan)
        self._turn = np.array([cell.turn for cell in plan.cells])

    def gather(self, record: ModelRecord, files: Sequence[Snapshot]) -> tuple[Calls, dict[str, Any]]:
        """The model's calls, and the totals of its replies."""
        requests, readings = _Requests(record), _Readings(self._readers.made)
        keys = requests.keys
        reads: list[Any] = list(map(self._readers.read, count(), files[0].reads(keys)))
        readers = Coded.of(map(self._readers.position, count(), reads))

        unasked = {read: readings.add(_failed(read, "not asked yet")) for read in set(reads)}
        lacks = {
            what: readings.add(replace(_UNFIT, reason=f"the model takes no {what}"))
            for what in ("images", "tools", "earlier turns")
        }
        unfit = readings.add(_UNFIT)
        assert record.target is not None
        by_cell = [
            unasked[read] if key else lacks.get(lacking(cell.prompt, record.target), unfit)
            for key, read, cell in zip(keys, reads, self._plan.cells, strict=True)
        ]
        numbers = np.append(np.array(by_cell)[requests.cell], 0)
        for faults in filter(None, (file.faults(keys) for file in files)):
            public = address_remover(record)
            failures = [readings.add(_failed(reads[cell], public(message))) for cell, _, _, message in faults]
            numbers[requests.rows(*np.array([fault[:3] for fault in faults]).T)] = failures
        for replies in (
            chunk for file in files for chunk in file.replies(keys, _CONTENT + _NUMBERS + _NAMES)
        ):
            rows = requests.rows(replies["key"], replies["repeat"], replies["sample"])
            contents = Coded.zipped(readers[replies["key"]], *(replies[name] for name in _CONTENT))
            numbers[rows] = contents.map(readings.__getitem__, int)
            requests.note(rows, replies)

        answers = readings.columns()[numbers[:-1]]
        if has_turns := self._turn.max(initial=1) > 1:
            unasked_rows = np.isin(numbers[:-1], list(unasked.values()))
            before = np.arange(len(answers)) - (requests.repeats * requests.samples)[requests.cell]
            answers = with_endings(answers, self._turn[requests.cell], before, unasked_rows)
        if self._plan.audit.judges_unparsed:
            answers = self._with_second_readings(answers, requests, files)
        answers = replace(
            answers,
            seconds=requests.numbers["seconds"][:-1],
            cost=requests.costs(self._plan),
            served_model=requests.names("served_model"),
        )
        sampled = np.array([read == "sampled" for read in reads])
        calls = Calls(requests.repeats[None], _pooled(answers, requests, sampled))
        if has_turns and requests.samples.max() > 1:
            calls = replace(calls, samples=Calls((requests.repeats * requests.samples)[None], answers))
        if record.only is not None:
            # Every fault and reply was numbered after `unfit`.
            tried = np.bincount(requests.cell, numbers[:-1] > unfit, len(keys)) > 0
            calls = self._without_left_out(calls, set(record.only), keys, tried)
        return calls, requests.totals()

    def imported(self, record: ModelRecord, file: Snapshot) -> Calls:
        calls = imported_calls(record, file)
        return with_imported_samples(calls, self._turn, self._readers) if (self._turn > 1).any() else calls

    def _with_second_readings(
        self, answers: AnswerColumns, requests: _Requests, files: Sequence[Snapshot]
    ) -> AnswerColumns:
        """A judge's reading counts only while the rules find no answer in that reply."""
        keys = list(map(reading_key, requests.keys, self._plan.cells))
        found = [pair for file in files for pair in file.second_readings(keys) if pair[1].outcome]
        places = np.array([(cell, one.repeat, one.sample) for cell, one in found], int).reshape(-1, 3)
        rows = requests.rows(*places.T)
        kept = (rows >= 0) & answers.outcome[rows].holds("unparsed")
        pairs = zip(answers[rows[kept]].tolist(), compress(found, kept), strict=True)
        judged = [one.applied(answer, self._plan.cells[cell].prompt.kind) for answer, (cell, one) in pairs]
        order = np.arange(len(answers))
        order[rows[kept]] = len(answers) + np.arange(len(judged))
        return AnswerColumns.joined([answers, AnswerColumns.of(judged)])[order]

    def _without_left_out(self, calls: Calls, asked: set[str], keys: Sequence[str], tried: Mask) -> Calls:
        """`--only` leaves out whole items, and never one that has a reply or a fault of its own.

        An item may share a prompt with one that was asked. It is then kept only if it shares them all.
        """
        items = Coded.of(cell.item for cell in self._plan.cells)
        inside = np.array([item in asked for item in items.values])[items.codes]
        queries = Coded.of(keys).codes
        own = tried & ~np.isin(queries, queries[inside])
        waiting = ~tried & np.array(list(map(bool, keys)))
        has_own, has_tried, has_waiting = (
            np.bincount(items.codes, mask) > 0 for mask in (own, tried, waiting)
        )
        left_out = ~inside & ~(has_own | (has_tried & ~has_waiting))[items.codes]
        return _leaving_out(calls, left_out)


def _leaving_out(calls: Calls, cells: Mask) -> Calls:
    rows = np.where(cells[calls.cell], len(calls.answers), np.arange(len(calls.answers)))
    answers = AnswerColumns.joined([calls.answers, AnswerColumns.of([LEFT_OUT])])[rows]
    return Calls(calls.repeats, answers, calls.samples and _leaving_out(calls.samples, cells))


def imported_calls(record: ModelRecord, file: Snapshot) -> Calls:
    absent = attrgetter(*ANSWER_FIELDS)(NOT_IMPORTED)
    keys, planned, _ = zip(*record.bindings, strict=True)
    parts: list[AnswerColumns] = []
    waiting: list[Any] = []
    repeats: list[int] = []
    extras: list[Any] = []
    rows = file.imported(record.name, keys), file.imported(record.name, list(map(extras_key, keys)))
    for stored, extra, number in zip(*rows, planned, strict=True):
        waiting += (answers := json.loads(stored) if stored else [absent] * number)
        given = json.loads(extra) if extra else ()
        if len(given) == len(answers):
            extras += [(*row, *_NO_EXTRAS[len(row) :]) for row in given]
        else:
            extras += [_NO_EXTRAS] * len(answers)
        repeats.append(len(answers))
        if len(waiting) >= _MOST_WAITING or len(repeats) == len(keys):
            columns = (*zip(*waiting, strict=True), *zip(*extras, strict=True))
            parts.append(
                AnswerColumns.from_lists(dict(zip(ANSWER_FIELDS + EXTRA_FIELDS, columns, strict=True)))
            )
            waiting, extras = [], []
    return Calls(np.array([repeats]), AnswerColumns.joined(parts))


def _pooled(answers: AnswerColumns, requests: _Requests, sampled: Mask) -> AnswerColumns:
    """A row for each call. `sampled` says which cells pool their samples."""
    if not sampled.any():
        return answers
    pooled = np.repeat(sampled, requests.repeats)
    sizes = np.repeat(requests.samples, requests.repeats)[pooled]
    if sampled.all():
        return answers.pooled(sizes)
    parts = [answers[~sampled[requests.cell]], answers[sampled[requests.cell]].pooled(sizes)]
    return AnswerColumns.joined(parts)[np.argsort(np.argsort(pooled, kind="stable"))]


def _failed(read: Read | None, reason: str) -> Answer:
    return Answer(outcome="failed", read=read, reason=reason)


def _timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")
