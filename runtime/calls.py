"""The one table of a run's calls, which is all that analysis sees of the replies."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import chain
from operator import attrgetter
from typing import Any

import numpy as np

from ..base.columns import (
    Coded,
    Floats,
    Groups,
    Ints,
    Lists,
    Mask,
    Rows,
    offsets,
    or_none,
    ratio,
    stretches,
    sums_in_parts,
)
from ..compiler.model.audit import OUTCOMES, READS, Outcome, Read
from .answers import Answer

# The values of `read`, in the order of their codes.
WAYS: tuple[Read | None, ...] = (*READS, None)
ANSWERED, FAILED, SKIPPED = map(OUTCOMES.index, ("answered", "failed", "skipped"))


@dataclass(frozen=True, kw_only=True)
class AnswerColumns:
    """Many Answers, with a column for each field. The codes of `outcome` follow OUTCOMES."""

    outcome: Coded[Outcome]
    read: Coded[Read | None]
    probabilities: Lists
    chosen: Lists
    mass: Floats
    texts: Lists
    thinking: Lists
    tool_calls: Lists
    called: Lists
    judge: Coded[str | None]
    reason: Coded[str]
    seconds: Floats
    cost: Floats
    served_model: Coded[str | None]
    mixture: Lists

    @staticmethod
    def of(answers: Sequence[Answer]) -> "AnswerColumns":
        return AnswerColumns.from_lists({name: list(map(attrgetter(name), answers)) for name in _FIELDS})

    @staticmethod
    def from_lists(values: Mapping[str, Sequence[Any]]) -> "AnswerColumns":
        columns: dict[str, Any] = {
            "outcome": Coded.of(values["outcome"], OUTCOMES),
            "read": Coded.of(values["read"], WAYS),
            **{name: Lists.unweighted(values[name]) for name in ("texts", "thinking", "tool_calls")},
            **{name: Lists.of(values[name]) for name in ("probabilities", "chosen", "mixture", "called")},
            **{name: np.array(values[name], float) for name in ("mass", "seconds", "cost")},
            **{name: Coded.of(values[name]) for name in ("judge", "reason", "served_model")},
        }
        return AnswerColumns(**columns)

    @staticmethod
    def joined(parts: "Sequence[AnswerColumns]") -> "AnswerColumns":
        def column(name: str) -> Any:
            pieces = [getattr(part, name) for part in parts]
            return getattr(pieces[0], "joined", np.concatenate)(pieces)

        return AnswerColumns(**{name: column(name) for name in _FIELDS})

    def __len__(self) -> int:
        return len(self.mass)

    def __getitem__(self, rows: Rows) -> "AnswerColumns":
        return AnswerColumns(**{name: getattr(self, name)[rows] for name in _FIELDS})

    def to_lists(self) -> dict[str, list[Any]]:
        return {
            "texts": self.texts.tuples(),
            "thinking": self.thinking.tuples(),
            "tool_calls": self.tool_calls.tuples(),
            "judge": self.judge.tolist(),
            **{
                name: getattr(self, name).dicts() for name in ("probabilities", "chosen", "mixture", "called")
            },
            **{name: or_none(getattr(self, name)) for name in ("mass", "seconds", "cost")},
            **{name: getattr(self, name).tolist() for name in ("outcome", "read", "reason", "served_model")},
        }

    def tolist(self) -> list[Answer]:
        values = self.to_lists()
        return [Answer(**dict(zip(values, row, strict=True))) for row in zip(*values.values(), strict=True)]

    def pooled(self, sizes: Ints) -> "AnswerColumns":
        """Make one `sampled` call of each run of `sizes` samples.

        An answer's probability is its share among the samples that gave one. A failed sample fails its call.
        """
        calls, starts = len(sizes), offsets(sizes)
        call, outcomes = np.repeat(np.arange(calls), sizes), self.outcome.codes
        counts = np.bincount(call * len(OUTCOMES) + outcomes, minlength=calls * len(OUTCOMES))
        counts = counts.reshape(calls, len(OUTCOMES))
        alphabetical = np.argsort(OUTCOMES)
        commonest = alphabetical[counts[:, alphabetical].argmax(1)]
        failed = counts[:, FAILED] > 0
        outcome = np.where(failed, FAILED, np.where(counts[:, ANSWERED], ANSWERED, commonest))
        # The first sample with the call's outcome gives the reason.
        typical = np.flatnonzero(outcomes == outcome[call])
        typical = typical[np.searchsorted(typical, starts)]

        voters, callers = call[self.chosen.rows], call[self.called.rows]
        shares = _shares(voters[~failed[voters]], self.chosen.keys[~failed[voters]], calls)
        mixed = (~failed & (counts.max(1) < sizes))[call]
        judged, by_judge = starts.copy(), np.flatnonzero(self.judge.map(bool, bool))
        judged[call[by_judge]] = by_judge
        timed = ~np.isnan(self.seconds)
        return AnswerColumns(
            outcome=self.outcome[typical],
            read=Coded(np.full(calls, WAYS.index("sampled"), np.int32), WAYS),
            probabilities=shares,
            chosen=shares,
            mass=np.where(outcome == ANSWERED, counts[:, ANSWERED] / sizes, np.nan),
            texts=replace(self.texts, lengths=np.add.reduceat(self.texts.lengths, starts)),
            thinking=replace(self.thinking, lengths=np.add.reduceat(self.thinking.lengths, starts)),
            tool_calls=replace(self.tool_calls, lengths=np.add.reduceat(self.tool_calls.lengths, starts)),
            called=_shares(callers[~failed[callers]], self.called.keys[~failed[callers]], calls),
            judge=self.judge[judged],
            reason=self.reason[typical],
            seconds=ratio(
                np.bincount(call[timed], self.seconds[timed], calls), np.bincount(call, timed, calls)
            ),
            cost=np.bincount(call, self.cost, calls),
            served_model=self.served_model[starts],
            mixture=_shares(call[mixed], self.outcome[mixed], calls),
        )


_FIELDS = [field.name for field in fields(AnswerColumns)]


def _shares(call: Ints, keys: Coded[Any], calls: int) -> Lists:
    """For each call, the share of its rows that have each key."""
    alike = Groups(keys.codes, call)
    owner = call[alike.first]
    shares = np.bincount(alike.of, minlength=len(owner)) / np.bincount(call, minlength=calls)[owner]
    return Lists(np.bincount(owner, minlength=calls).astype(np.int32), keys[alike.first], shares)


@dataclass(frozen=True)
class Calls:
    """A row for each model, cell and repeat, in that order. A slot is one model's rows for one cell."""

    # By model and cell: how many rows.
    repeats: Ints
    answers: AnswerColumns
    # Where conversations were sampled: the same table with a row for each sample, since each is its own.
    samples: "Calls | None" = None

    @staticmethod
    def of(answers: Sequence[Sequence[Sequence[Answer]]]) -> "Calls":
        """From a list of Answers for each model and cell."""
        repeats = np.array([list(map(len, cells)) for cells in answers], int)
        return Calls(repeats, AnswerColumns.of(list(chain.from_iterable(chain.from_iterable(answers)))))

    @staticmethod
    def joined(parts: "Sequence[Calls]") -> "Calls":
        """The models of tables that have the same cells."""
        repeats = np.concatenate([part.repeats for part in parts])
        has_samples = any(part.samples for part in parts)
        samples = Calls.joined([part.samples or part for part in parts]) if has_samples else None
        return Calls(repeats, AnswerColumns.joined([part.answers for part in parts]), samples)

    @cached_property
    def starts(self) -> Ints:
        """By model and cell: the first row."""
        return offsets(self.repeats.ravel()).reshape(self.repeats.shape)

    @cached_property
    def slot(self) -> Ints:
        return np.repeat(np.arange(self.repeats.size, dtype=np.int32), self.repeats.ravel())

    @cached_property
    def cell(self) -> Ints:
        cells = np.arange(self.repeats.shape[1], dtype=np.int32)
        return np.repeat(np.tile(cells, len(self.repeats)), self.repeats.ravel())

    def rows(self, models: Any = slice(None), cells: Any = slice(None)) -> tuple[Ints, Ints]:
        """The rows of some models and cells, and the position of each row's slot among those."""
        return stretches(self.starts[models][..., cells].ravel(), self.repeats[models][..., cells].ravel())

    def select(self, models: Any = slice(None), cells: Any = slice(None)) -> "Calls":
        """Consecutive rows are not copied."""
        starts, repeats = self.starts[models][:, cells].ravel(), self.repeats[models][:, cells]
        first = int(starts[0]) if len(starts) else 0
        is_run = np.array_equal(starts, first + offsets(repeats.ravel()))
        rows = slice(first, first + int(repeats.sum())) if is_run else stretches(starts, repeats.ravel())[0]
        return Calls(repeats, self.answers[rows], self.samples and self.samples.select(models, cells))

    def sum(self, values: Floats | Mask) -> Floats:
        """By model and cell. NaN is left out."""

        def known(rows: slice) -> tuple[Ints, Floats]:
            return self.slot[rows], np.where(np.isnan(values[rows]), 0, values[rows])

        return sums_in_parts(len(values), known, self.repeats.size).reshape(self.repeats.shape)

    def mean(self, values: Floats) -> Floats:
        return ratio(self.sum(values), self.sum(~np.isnan(values)))

    def by_cell(self, model: int, cells: Any = slice(None)) -> list[list[Answer]]:
        answers = iter(self.answers[self.rows(model, cells)[0]].tolist())
        return [[next(answers) for _ in range(count)] for count in self.repeats[model][cells]]
