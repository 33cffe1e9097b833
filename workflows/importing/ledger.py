"""Gather recorded calls into one table, and account for every row."""

import functools
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...base.columns import Coded, Groups, Ints, Mask, offsets
from ...base.errors import UsageError
from ...base.words import counted, listed
from ...compiler import layouts, limits
from ...compiler.model.audit import OUTCOMES, Read
from ...compiler.model.plan import Plan
from ...compiler.project.cells import loose
from ...compiler.resolve.setups import MAX_REPEATS
from ...runtime.answers import Answer
from ...runtime.calls import AnswerColumns, Calls
from ...runtime.run import Run, RunModel
from ...runtime.store.gathering import NOT_IMPORTED
from . import values
from .account import Imported, Unmatched
from .answers import AnswerReader
from .batches import Batch
from .codes import RecordedCodes
from .conditions import CONDITION, condition, differing
from .matching import Matcher

_UNMADE = ("failed", "skipped")
# For each call that is given.
_MOST_GAPS = 100
_COMPARED_AT_ONCE = 10_000


class Ledger:
    def __init__(self, plan: Plan, account: Imported) -> None:
        self.plan = plan
        self.account = account
        # For the importer to fill in, by model.
        self.reference = ""
        self.provenance: dict[str, dict[str, Any]] = defaultdict(dict)
        self._matcher, self._reader = Matcher(plan), AnswerReader(plan)
        self._codes = RecordedCodes(plan)
        self._planned = functools.cache(self._planned_messages)
        self.models: dict[str, int] = {}
        # The ways in which each model's name was written. The first stands.
        self._spellings: dict[str, dict[str, None]] = defaultdict(dict)
        self._unverified: set[int] = set()
        # For each batch of rows: its calls' answers, and their slots, repeats (or 0) and rows.
        # A slot is a model and a cell. Rows are counted through all files.
        self._answers: list[AnswerColumns] = []
        self._calls: list[Ints] = []
        # For each batch, its file and the numbers of its rows.
        self._places: list[Batch] = []
        # For each batch, its calls' values in each column of conditions.
        self._conditions: list[dict[str, Coded[Any]]] = []
        self._rows = self._call_count = self._reworded = 0

    def add(self, batch: Batch, times: Ints | None = None) -> None:
        """Add a batch. `times` counts the calls of each entry. Entries with one number are one row."""
        _, first, rows = np.unique(np.abs(batch.numbers), return_index=True, return_inverse=True)
        times = np.ones(len(rows), int) if times is None else times
        models = batch.read("model", values.needed).each(self._spelling)
        # One too high, until it is known whether they count from 0.
        numbers = batch.read("repeat", values.whole, 0, MAX_REPEATS)
        repeats = numbers.map(lambda repeat: 0 if repeat is None else repeat + 1, int)
        cells, misplaced = self._matcher.cells(batch)
        answers, misfits = self._reader.read(batch, cells, misplaced.holds("") & (times > 0))
        fitting = np.all([reasons.holds("") for reasons in (misplaced, *misfits)], 0)
        answers, uncovered = self._codes.read(batch, cells, answers, fitting)
        matched = self._leave_out(batch, rows, [misplaced, *misfits, *uncovered])
        self.account.imported += len(np.unique(rows[matched]))
        for name in models[matched].counts():
            self.models.setdefault(name, len(self.models))
        model = models.map(lambda name: self.models.get(name, -1), int)
        times = times * matched
        self._call_count += int(times.sum())
        _check_size(max(self._call_count, len(self.models) * len(self.plan.cells)))

        made = times * ~answers.outcome.holds(*_UNMADE)
        self._verify(batch.read("messages", values.messages), cells, answers.read, model, made)
        kept = np.repeat(np.arange(len(times)), times)
        self._answers.append(answers if (times == 1).all() else answers[kept])
        slots = model * len(self.plan.cells) + cells
        self._calls.append(np.stack([slots, repeats, self._rows + rows]).astype(np.int32)[:, kept])
        self._places.append(Batch(batch.path, batch.numbers[first], {}))
        self._conditions.append(
            {name: batch.read(name, condition)[kept] for name in batch.columns if name.startswith(CONDITION)}
        )
        self._rows += len(first)

    def run(self, sources: dict[str, bytes]) -> Run:
        answers = AnswerColumns.joined([*self._answers, AnswerColumns.of([NOT_IMPORTED])])
        slots, repeats, rows = np.concatenate(self._calls, axis=1)
        self._matcher.check_numbers()
        self._check_conditions(slots, repeats, rows, ~answers.outcome.holds(*_UNMADE))
        self._answers, self._calls = [], []
        if not (repeats == 1).any():
            repeats -= repeats > 0
        further = _further(slots, repeats, rows)
        kept = self._without_duplicates(answers, slots, repeats, rows)
        self._check_gaps(slots[kept], repeats[kept], rows[kept])
        lengths, positions = self._arranged(slots[kept], repeats[kept])
        order = np.full(lengths.sum(), len(answers) - 1)
        order[positions] = kept
        del slots, repeats, rows, positions, kept
        calls = Calls(lengths, answers[order])
        outcomes = np.where(order == len(answers) - 1, len(OUTCOMES), calls.answers.outcome.codes)
        for name, own in zip(self.models, np.split(outcomes, calls.starts[1:, 0]), strict=True):
            counts = Coded(own, (*OUTCOMES, "absent")).counts()
            self.account.models[name] = dict(sorted(counts.items(), key=lambda pair: pair[0] == "absent"))

        found = [
            RunModel(name, name == self.reference, at in self._unverified, self.provenance[name])
            for name, at in self.models.items()
        ]
        notes = self.account.notes
        notes += [
            f"Taken as one model: {listed(names)}." for names in self._spellings.values() if len(names) > 1
        ]
        notes += self._codes.notes()
        if further:
            notes.append(f"Taken as further repeats: {counted(further, 'row')} with no repeat number.")
        if self._reworded:
            notes.append(f"Asked in other words than the spec's: {counted(self._reworded, 'call')}.")
        if unverified := [model.name for model in found if model.unverified]:
            notes.append(
                f"Marked unverified, as the wording is unknown or differs: {listed(unverified, 20)}."
            )
        return Run(self.plan, found, calls, codings=tuple(self._codes.codings()), sources=sources)

    def _spelling(self, name: str) -> str:
        spellings = self._spellings[loose(name)]
        spellings[name] = None
        return next(iter(spellings))

    def _leave_out(self, batch: Batch, rows: Ints, reasons: list[Coded[str]]) -> Mask:
        """Record the rows that have any reason against them. Returns which entries are left."""
        left_out: dict[int, Unmatched] = {}
        for column in reasons:
            for at in np.flatnonzero(column.map(bool, bool)):
                left_out.setdefault(
                    rows[at], Unmatched(batch.place(at), column.values[int(column.codes[at])])
                )
        self.account.unmatched += [left_out[row] for row in sorted(left_out)]
        return ~np.isin(rows, list(left_out))

    def _verify(self, sent: Coded[Any], cells: Ints, reads: Coded[Any], models: Ints, made: Ints) -> None:
        """Compare what was sent with the plan. `made` counts each entry's calls that reached a model."""
        known = sent.map(bool, bool) & (made > 0)
        asked = Coded.zipped(Coded(cells, range(len(self.plan.cells)))[known], reads[known], sent[known])
        same = np.zeros_like(known)
        same[known] = asked.map(lambda call: _as_planned(call[2], self._planned(call[0], call[1])), bool)
        self._reworded += int(made[known & ~same].sum())
        self._unverified.update(np.unique(models[(made > 0) & ~same]).tolist())

    def _planned_messages(self, cell: int, read: Read | None) -> tuple[Any, ...]:
        prompt = self.plan.cells[cell].prompt
        planned = layouts.messages(prompt, read, self.plan.audit.answers[prompt.language])
        return tuple([(message.role, None if message.live else message.content) for message in planned])

    def _without_duplicates(self, answers: AnswerColumns, slots: Ints, repeats: Ints, rows: Ints) -> Ints:
        """Return the calls to keep, with one for each model, cell and repeat."""
        numbered = np.flatnonzero(repeats)
        same = Groups(repeats[numbered], slots[numbered])
        standing = numbered[same.first]
        contested = np.flatnonzero(np.bincount(same.of)[same.of] > 1)
        contested = contested[np.argsort(same.of[contested], kind="stable")]
        earlier, group = NOT_IMPORTED, -1
        calls = numbered[contested]
        for own, call, answer in zip(same.of[contested], calls, _each(answers, calls), strict=True):
            if own != group:
                earlier, group = answer, own
                continue
            self.account.imported -= 1
            if answer == earlier:
                self.account.duplicates += 1
            elif answer.outcome in _UNMADE or earlier.outcome in _UNMADE:
                self.account.superseded += 1
                if earlier.outcome in _UNMADE and answer.outcome != "skipped":
                    earlier, standing[group] = answer, call
            else:
                there, here = (self._place(rows[at]) for at in (standing[group], call))
                raise UsageError(
                    f"two rows record the same call differently: {there}; and {here}",
                    "Leave one out, or give it another model or repeat. Nothing was written.",
                )
        return np.concatenate([standing, np.flatnonzero(repeats == 0)])

    def _place(self, row: Any) -> str:
        starts = offsets(np.array([len(batch.numbers) for batch in self._places]))
        at = np.searchsorted(starts, row, "right") - 1
        return self._places[at].place(row - starts[at])

    def _check_conditions(self, slots: Ints, repeats: Ints, rows: Ints, is_made: Mask) -> None:
        """Refuse to average rows as repeats if they differ in a column such as `temperature`."""
        calls = np.flatnonzero(repeats == 0)
        for name in sorted({name for own in self._conditions for name in own}):
            parts = zip(self._conditions, self._calls, strict=True)
            column = Coded.joined([own.get(name) or Coded.constant("", of.shape[1]) for own, of in parts])
            if len(column.values) < 2 or not len(calls):
                continue
            name = name.removeprefix(CONDITION)
            if (pair := differing(name, column[calls], slots[calls], is_made[calls])) is not None:
                there, here = (self._place(rows[calls[at]]) for at in pair)
                raise UsageError(
                    f"two rows answer one prompt, but differ in the column `{name}`: {there}; and {here}",
                    f"Say what it holds with --column FIELD={name}, such as a variant, the language, or "
                    "`times` for a count of calls. To average the rows as repeats, add --set repeat=.",
                )

    def _check_gaps(self, slots: Ints, repeats: Ints, rows: Ints) -> None:
        """Refuse a seed or an id in place of a repeat's number, which would leave most calls absent."""
        if Groups(slots).max(repeats).sum() > max(_MOST_GAPS * len(repeats), 1_000):
            place = self._place(rows[repeats.argmax()])
            raise UsageError(
                f"{place} is repeat {repeats.max()}, and nearly all before it are missing",
                "Number each prompt's repeats from 1, or pass over the column with --set repeat=.",
            )

    def _arranged(self, slots: Ints, repeats: Ints) -> tuple[Ints, Ints]:
        """Count the table's calls by model and cell, and find the row in it of each recorded call."""
        shape = len(self.models), len(self.plan.cells)
        highest = np.zeros(shape[0] * shape[1], int)
        np.maximum.at(highest, slots, repeats)
        unnumbered = np.flatnonzero(repeats == 0)
        unnumbered = unnumbered[np.argsort(slots[unnumbered], kind="stable")]
        more = np.bincount(slots[unnumbered], minlength=len(highest))
        repeats[unnumbered] = np.arange(len(unnumbered)) + (highest + 1 - offsets(more))[slots[unnumbered]]

        # A prompt lacks a repeat if most others have it, or if the plan asks for it and any other has it.
        planned, highest = np.array([cell.repeats for cell in self.plan.cells]), highest.reshape(shape)
        lengths = highest + more.reshape(shape)
        for alike in Groups(planned).members():
            usual = np.quantile(highest[:, alike], 0.5, axis=1, method="higher")
            expected = np.maximum(usual, np.minimum(highest[:, alike].max(1), planned[alike[0]]))
            lengths[:, alike] = np.maximum(lengths[:, alike], expected[:, None])
        lengths = np.where(lengths, lengths, planned)
        _check_size(lengths.sum())
        return lengths, offsets(lengths.ravel())[slots] + repeats - 1


def _as_planned(sent: tuple[Any, ...], planned: tuple[Any, ...]) -> bool:
    """Whether the messages are as planned. The model's own turns, None in `planned`, may hold anything."""
    pairs = zip(sent, planned, strict=False)
    return len(sent) == len(planned) and all(own in (one, (one[0], None)) for one, own in pairs)


def _further(slots: Ints, repeats: Ints, rows: Ints) -> int:
    """Count the rows without a repeat number that come after another for the same model and cell."""
    if repeats.all():
        return 0
    same = Groups(slots)
    return len(np.unique(rows[(repeats == 0) & (rows > rows[same.first][same.of])]))


def _each(answers: AnswerColumns, rows: Ints) -> Iterator[Answer]:
    for start in range(0, len(rows), _COMPARED_AT_ONCE):
        yield from answers[rows[start : start + _COMPARED_AT_ONCE]].tolist()


def _check_size(calls: int) -> None:
    if calls > limits.CALLS:
        raise UsageError(f"this is over the limit of {limits.CALLS:,} calls", "Import fewer models at once.")
