"""Rebuild Answers from run files, offline: nothing is compiled, hashed or sent.

Reports follow each file's latest plan. A file may be read-only, or still being written.
"""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import chain, takewhile
from pathlib import Path
from typing import Any, NamedTuple

from ...base.errors import UsageError
from ...compiler.model.plan import Cell, Plan
from ...compiler.model.requests import Binding
from ..answers import Answer, ModelAnswers, Run
from ..reading.reader import Reader, pool_samples
from ..replies import Usage
from .codes import Coding, newest_codings, read_codings
from .database import (
    ModelRecord,
    decode_plan,
    decode_query,
    decode_reply,
    explained,
    open_database,
    shown_models,
)
from .spool import Spool

_LEFT_OUT = Answer("skipped", reason="left out by --only")
_NOT_IMPORTED = Answer("skipped", reason="not among the imported answers")
_UNFIT = Answer("skipped", reason="the model cannot take this kind of prompt, or its temperature")

Slot = tuple[str, int, int]


class _Row(NamedTuple):
    """The columns of `replies`, in their order, without the request and the raw body."""

    status: str
    text: str
    scores: str | None
    seconds: float | None
    cost: float | None
    served_model: str | None
    fingerprint: str | None
    time: float
    input_tokens: int | None
    output_tokens: int | None
    cached_tokens: int | None
    reasoning_tokens: int | None


@dataclass
class _File:
    name: str
    time: float
    plan: Plan
    plan_hash: str
    sources: dict[str, bytes]
    queries: dict[str, str]
    imported: dict[tuple[str, str], str]
    replies: dict[Slot, _Row]
    faults: dict[Slot, str]
    records: list[ModelRecord]
    codings: list[Coding]


@dataclass
class _Model:
    """One model of a report, with the file that holds it, or a file for each of its shards."""

    record: ModelRecord
    files: list[_File]


def load_run(path: str | Path) -> Run:
    return load_runs([path])[0]


def load_runs(paths: Iterable[str | Path]) -> list[Run]:
    """A Run for each plan and analysis among the files, with all their models. Shards are joined."""
    groups: dict[tuple[str, str, str], list[_File]] = {}
    given = {Path(path).resolve(): Path(path) for path in paths}
    levels = zip(*(path.parent.parts for path in given), strict=False)
    shared = len(list(takewhile(lambda folders: len(set(folders)) == 1, levels)))
    for resolved, path in given.items():
        # Reports are passed on, so they name a file only by what tells it from the others.
        file = _read(path, Path(*resolved.parts[shared:]).as_posix())
        groups.setdefault((file.plan.audit.name, file.plan_hash, file.plan.analysis_hash), []).append(file)
    return [_join(files) for files in groups.values()]


def _read(path: Path, name: str) -> _File:
    with explained(path), closing(open_database(path)) as database:
        spooled = [tuple(row[:-1]) for row in Spool(path).read()]
        database.execute("BEGIN")  # One view of a file that may be growing.
        latest = database.execute(
            "SELECT id, time, hash, audit, cells FROM plans ORDER BY id DESC"
        ).fetchone()
        if latest is None:
            raise UsageError(f"{path} holds no run yet", "Run `audit exec` again.")
        plan_id, time, plan_hash, audit, cells = latest
        replies = database.execute(f"SELECT key, repeat, sample, {', '.join(_Row._fields)} FROM replies")
        return _File(
            name,
            time,
            decode_plan(audit, cells),
            plan_hash,
            dict(database.execute("SELECT name, content FROM sources WHERE plan = ?", (plan_id,))),
            dict(database.execute("SELECT key, query FROM queries")),
            _keyed(database.execute("SELECT model, key, answers FROM imported")),
            {row[:3]: tuple.__new__(_Row, row[3:]) for row in chain(spooled, replies)},
            _keyed(database.execute("SELECT key, repeat, sample, message FROM faults")),
            shown_models(database),
            read_codings(database),
        )


def _keyed(rows: sqlite3.Cursor) -> dict[Any, str]:
    return {row[:-1]: row[-1] for row in rows}


def _join(files: list[_File]) -> Run:
    # The files ask and analyse the same, but may list it in another order.
    newest = max(files, key=lambda file: file.time)
    plan = newest.plan
    models = _join_shards(_aligned(file, record, plan) for file in files for record in file.records)
    readers = _Readers(plan)
    names = _distinct_names(models)
    answered = [_answers(name, model, plan, readers) for name, model in zip(names, models, strict=True)]
    warnings = [
        f"{name} lacks shard {', '.join(missing)}. Its calls count as failed."
        for name, model in zip(names, models, strict=True)
        if (missing := _missing_shards(model.record))
    ]
    asked = [
        any(model.answers[at][0] is not _LEFT_OUT for model in answered) for at in range(len(plan.cells))
    ]
    if answered and not all(asked):
        warnings.append(f"Only {sum(asked):,} of the spec's {len(asked):,} prompts were asked (--only).")
        plan = Plan(plan.audit, tuple(_where(asked, plan.cells)))
        answered = [
            replace(model, answers=_where(asked, model.answers), bindings=_where(asked, model.bindings))
            for model in answered
        ]
    codings = newest_codings(coding for file in files for coding in file.codings)
    return Run(plan, answered, newest.plan_hash, newest.sources, tuple(warnings), codings)


def _where(keep: list[bool], values: Iterable[Any]) -> list[Any]:
    return [value for kept, value in zip(keep, values, strict=True) if kept]


def _aligned(file: _File, record: ModelRecord, plan: Plan) -> _Model:
    if file.plan is not plan:
        bindings = dict(zip(file.plan.cells, record.bindings, strict=True))
        record = replace(record, bindings=[bindings[cell] for cell in plan.cells])
    return _Model(record, [file])


def _join_shards(parts: Iterable[_Model]) -> list[_Model]:
    models: list[_Model] = []
    for part in parts:
        new = part.record
        for model in models:
            known = model.record
            same = (known.name, known.shard_count, known.bindings) == (
                new.name,
                new.shard_count,
                new.bindings,
            )
            if same and set(known.shards).isdisjoint(new.shards):
                model.record = replace(known, shards=known.shards + new.shards)
                model.files += part.files
                break
        else:
            models.append(part)
    return models


def _missing_shards(record: ModelRecord) -> list[str]:
    count = record.shard_count
    return [f"{shard}/{count}" for shard in range(1, count + 1) if shard not in record.shards]


def _distinct_names(models: list[_Model]) -> list[str]:
    names = [model.record.name for model in models]
    marks = (
        [model.files[0].name for model in models],
        ["run" if model.record.target else "imported" for model in models],
    )
    for mark in marks:
        bearers, kinds = Counter(names), Counter(name for name, _ in set(zip(names, mark, strict=True)))
        names = [
            f"{name} ({own})" if bearers[name] > 1 and kinds[name] > 1 else name
            for name, own in zip(names, mark, strict=True)
        ]
    return names


class _Readers:
    """Cells that invite the same answers share a Reader, and identical replies are read once."""

    def __init__(self, plan: Plan) -> None:
        self._audit = plan.audit
        self._known: dict[object, _CachedReader] = {}

    def get(self, cell: Cell, read: Any) -> "_CachedReader":
        prompt = cell.prompt
        also = tuple(option.also for option in self._audit.items[cell.item].options)
        keys = tuple(option.key for option in self._audit.items[cell.item].options)
        key = (
            read,
            prompt.language,
            prompt.form,
            prompt.options,
            prompt.layout,
            prompt.answer_field,
            keys,
            also,
        )
        if key not in self._known:
            answers = self._audit.answers[prompt.language]
            self._known[key] = _CachedReader(Reader(prompt, self._audit.items[cell.item], answers, read))
        return self._known[key]


class _CachedReader(dict[tuple[Any, ...], Answer]):
    def __init__(self, reader: Reader) -> None:
        self._reader = reader

    def __missing__(self, content: tuple[Any, ...]) -> Answer:
        answer = self[content] = self._reader.read(decode_reply(*content))
        return answer


def _answers(name: str, model: _Model, plan: Plan, readers: _Readers) -> ModelAnswers:
    record, first = model.record, model.files[0]
    provenance = record.provenance | {"files": [file.name for file in model.files]}
    if record.target is None:
        imported = [_imported(first.imported.get((record.name, key)), n) for key, n, _ in record.bindings]
        bindings = [Binding("", len(answers), 0, None) for answers in imported]
        return ModelAnswers(name, imported, record.reference, record.unverified, provenance, bindings)

    replies, faults = first.replies, first.faults
    if len(model.files) > 1:
        replies = {slot: row for file in model.files for slot, row in file.replies.items()}
        faults = {slot: message for file in model.files for slot, message in file.faults.items()}
    queries = {key: decode_query(first.queries[key]) for key, _, _ in record.bindings if key}
    bindings = [Binding(key, repeats, samples, queries.get(key)) for key, repeats, samples in record.bindings]
    only = None if record.only is None else set(record.only)
    used: dict[Slot, _Row] = {}

    def calls(cell: Cell, binding: Binding) -> Iterator[Answer]:
        key, repeats, samples, query = binding
        assert query is not None
        reader = readers.get(cell, query.read)
        numbers = range(1, samples + 1)
        for repeat in range(1, repeats + 1):
            read: list[Answer] = []
            for sample in numbers:
                slot = (key, repeat, sample)
                if row := replies.get(slot):
                    used[slot] = row
                    read.append(tuple.__new__(Answer, (*reader[row[:3]][:-4], *row[3:6], None)))
                else:
                    read.append(Answer("failed", query.read, reason=faults.get(slot, "not asked yet")))
            yield pool_samples(read) if query.read == "sampled" else read[0]

    answers: list[list[Answer]] = []
    for cell, binding in zip(plan.cells, bindings, strict=True):
        found = [_UNFIT] * binding.repeats if binding.query is None else list(calls(cell, binding))
        left_out = only is not None and cell.item not in only
        if left_out and all(answer.outcome in ("failed", "skipped") for answer in found):
            found = [_LEFT_OUT] * binding.repeats
        answers.append(found)
    return ModelAnswers(name, answers, record.reference, False, provenance | _totals(used.values()), bindings)


def _imported(stored: str | None, repeats: int) -> list[Answer]:
    if stored is None:
        return [_NOT_IMPORTED] * repeats
    answers = [Answer(*fields) for fields in json.loads(stored)]
    return [answer._replace(texts=tuple(answer.texts)) for answer in answers]


def _totals(rows: Iterable[_Row]) -> dict[str, Any]:
    """Of the replies behind a report, each counted once however many cells share it."""
    columns: dict[str, tuple[Any, ...]] = dict(zip(_Row._fields, zip(*rows, strict=True), strict=False))
    if not columns:
        return {"requests": 0}
    return {
        "requests": len(columns["time"]),
        "first_reply": _timestamp(min(columns["time"])),
        "last_reply": _timestamp(max(columns["time"])),
        "cost": None if None in columns["cost"] else sum(columns["cost"]),
        "usage": {name: sum(filter(None, columns[name])) for name in Usage._fields},
        "served_models": dict(Counter(filter(None, columns["served_model"]))),
        "fingerprints": dict(Counter(filter(None, columns["fingerprint"]))),
    }


def _timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")
