"""Codes that were recorded beside open answers, each marked by the person or the model that gave it."""

import functools
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...analysis.text.coding import RANDOM_SAMPLE, question_of, row_id, wording_of
from ...analysis.text.written import has_text, unrecorded
from ...base.columns import Coded, Ints, Mask, either
from ...base.errors import UsageError
from ...base.words import counted
from ...compiler.model.audit import Audit, Codebook
from ...compiler.model.plan import Plan
from ...compiler.project.cells import is_dash, loose, without_full_stop
from ...runtime.answers import Answer
from ...runtime.calls import AnswerColumns
from ...runtime.store.codes import Coding, Standing
from . import values
from .answers import with_rows
from .batches import Batch
from .values import WrongValueError, key

# A column with this after a codebook's name holds a person's codes, also in a row that has a judge's.
BY_RATER = "-by-rater"


def code_fields(audit: Audit) -> list[str]:
    own = [name + ending for name in audit.codebooks for ending in ("", BY_RATER)]
    return [*own, "rater", "rater-sample"] if own else []


class _Rating(NamedTuple):
    codebook: str
    rater: str
    row: str
    standing: Standing
    note: str


class RecordedCodes:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._given: dict[_Rating, Counter[str]] = defaultdict(Counter)
        self._unanswered = 0

    def read(
        self, batch: Batch, cells: Ints, answers: AnswerColumns, matched: Mask
    ) -> tuple[AnswerColumns, list[Coded[str]]]:
        """Keep the rows' codes. Returns their answers, and reasons why a code does not fit its row."""
        misfits: list[Coded[str]] = []
        for book in self._plan.audit.codebooks.values():
            for name in (name for name in (book.name, book.name + BY_RATER) if key(name) in batch.columns):
                codes = batch.read(name, _code, book)
                given = matched & codes.map(bool, bool)
                is_covered = self._items[cells].map(set(book.items).__contains__, bool)
                reasons = ("", f"codebook `{book.name}` does not cover the item")
                misfits.append(Coded((given & ~is_covered).astype(int), reasons))
                answers = self._with_stand_ins(batch, cells, answers, given := given & is_covered)
                self._unanswered += int((given & ~has_text(answers)).sum())
                self._keep(
                    batch, book, name, np.flatnonzero(given & has_text(answers)), codes, cells, answers
                )
        return answers, misfits

    def codings(self) -> Iterator[Coding]:
        """Give identical answers one code. Where a rater gave them several, the commonest stands."""
        now = time.time()
        wordings = {name: wording_of(book) for name, book in self._plan.audit.codebooks.items()}
        for (book, rater, row, standing, note), codes in self._given.items():
            commonest = (code for code, count in codes.items() if count == max(codes.values()))
            for at, code in enumerate(commonest):
                name = f"{rater} ({at + 1})" if at else rater
                yield Coding(book, name, row, code, standing, note, wordings[book], now)

    def notes(self) -> Iterator[str]:
        totals = Counter[tuple[str, str, str]]()
        for rating, codes in self._given.items():
            person = "a person, on a random sample" if rating.note else "a person"
            kind = "model-labelled" if rating.standing == "model" else person
            totals[rating.codebook, rating.rater, kind] += codes.total()
        for (book, rater, kind), count in totals.items():
            yield f"Codebook {book}: {counted(count, 'code')} by {rater} ({kind})."
        if mixed := sum(len(codes) > 1 for codes in self._given.values()):
            yield (
                f"One rater gave different codes to copies of {counted(mixed, 'answer')}. "
                "The commonest stands for all copies, and a tie is disputed."
            )
        if self._unanswered:
            yield f"Left out: {counted(self._unanswered, 'code')} on calls that have no answer."

    @functools.cached_property
    def _items(self) -> Coded[str]:
        return Coded.of(cell.item for cell in self._plan.cells)

    def _with_stand_ins(
        self, batch: Batch, cells: Ints, answers: AnswerColumns, coded: Mask
    ) -> AnswerColumns:
        """Give a stand-in text to each reply that was coded and not kept: a code belongs to a text."""
        # Here `judge` says who gave the code. No judge read the reply in place of the rules.
        answers = replace(answers, judge=either(coded, Coded.constant(None, len(cells)), answers.judge))
        lacking = coded & ~has_text(answers) & ~batch.read("text", values.text).map(str.strip, bool)
        lacking &= batch.read("outcome", values.text).map(lambda name: key(name) in ("", "answered"), bool)
        rows = np.flatnonzero(lacking)
        if not len(rows):
            return answers
        models, repeats = (batch.read(name, values.text)[rows].tolist() for name in ("model", "repeat"))
        calls = (
            [
                loose(model),
                *self._plan.cells[cells[row]].coordinates,
                repeat or [batch.path.name, int(batch.numbers[row])],
            ]
            for row, model, repeat in zip(rows, models, repeats, strict=True)
        )
        made = AnswerColumns.of([Answer(outcome="answered", texts=(unrecorded(call),)) for call in calls])
        return with_rows(answers, lacking, made)

    def _keep(
        self,
        batch: Batch,
        book: Codebook,
        column: str,
        rows: Ints,
        codes: Coded[str],
        cells: Ints,
        answers: AnswerColumns,
    ) -> None:
        judges, raters = (batch.read(name, values.text)[rows].tolist() for name in ("judge", "rater"))
        samples = batch.read("rater-sample", values.one_of, ("random", "chosen"))[rows].tolist()
        texts = answers.texts.keys[answers.texts.starts[rows]].tolist()
        for row, code, judge, rater, sample, text in zip(
            rows, codes[rows].tolist(), judges, raters, samples, texts, strict=True
        ):
            judge, rater = judge.strip() * (column == book.name), rater.strip()
            if judge and rater and key(book.name + BY_RATER) not in batch.columns:
                hint = f"Give the person's code a column of its own: --column {book.name}{BY_RATER}=COLUMN."
                raise UsageError(f"{batch.place(row)} has one code, and both a judge and a rater", hint)
            if not (judge or rater):
                hint = "Name a person with --set rater=NAME"
                hint += (
                    f", or a model with --set judge=MODEL. --set {column}= passes over the column."
                    if column == book.name
                    else "."
                )
                raise UsageError(f"{batch.place(row)} does not say who gave its `{column}`", hint)
            answer = row_id(book.name, question_of(self._plan.cells[cells[row]]), text)
            note = RANDOM_SAMPLE if sample == "random" and not judge else ""
            self._given[_Rating(book.name, judge or rater, answer, "model" if judge else "person", note)][
                code
            ] += 1


def _code(cell: object, book: Codebook) -> str:
    """Read a code. A program writes 1.0 for the code 1 in a column that has gaps."""
    typed = loose(values.text(cell))
    codes = {loose(code): code for code in book.codes}
    if code := codes.get(typed) or codes.get(without_full_stop(typed).removesuffix(".0")):
        return code
    if typed and not is_dash(typed):
        raise WrongValueError(cell, f"one of the codes {', '.join(book.codes)} (see --rename)")
    return ""
