"""Read the answers in some recorded calls, by column. Texts go through the same reader as live replies."""

import functools
from dataclasses import replace
from typing import Any

import numpy as np

from ...base.columns import Coded, Floats, Ints, Lists, Mask, either
from ...base.errors import UsageError
from ...base.words import listed
from ...compiler.model.audit import OUTCOMES, READS, Read
from ...compiler.model.plan import Plan
from ...runtime.answers import Answer
from ...runtime.calls import ANSWERED, WAYS, AnswerColumns
from ...runtime.reading.readers import Readers
from ...runtime.replies import Reply
from . import values
from .batches import Batch
from .matching import matching

# Rounded probabilities sum to about 1.
_MOST_MASS = 1.05
_TIE = 1e-9
_UNPARSED = OUTCOMES.index("unparsed")
_YES_NO = ("yes", "no")


class AnswerReader:
    """A row's answer is the first that it has of `probabilities`, `p_yes`, `option`, `samples` and `text`."""

    def __init__(self, plan: Plan) -> None:
        # The answers that each cell takes: none for an open question.
        self._keys: Coded[tuple[str, ...]] = Coded.of(cell.prompt.kind.keys for cell in plan.cells)
        self._readers = Readers(plan)
        # For each cell, the first that reads replies as it does.
        alike = np.array(self._readers.alike)
        self._first_alike = np.unique(alike, return_index=True)[1][alike]
        self._read_text = functools.lru_cache(maxsize=20_000)(self._read_new_text)

    def read(self, batch: Batch, cells: Ints, matched: Mask) -> tuple[AnswerColumns, list[Coded[str]]]:
        """An answer for each row, and columns of reasons why a row's answer does not fit its cell."""
        keys, texts = self._keys[cells].compact(), _texts(batch)
        outcome = batch.read("outcome", values.one_of, OUTCOMES).map(_outcome_code, np.int32)
        read = Coded(batch.read("read", values.one_of, READS).map(WAYS.index, np.int32), WAYS)
        left_to_read = matched & (outcome == ANSWERED)
        is_open = ~keys.map(bool, bool)

        given, named = _given(batch), batch.read("option", values.text)
        has_option = named.map(bool, bool)
        options = Coded.zipped(named, keys).each(_option)
        meant = Coded.zipped(given.keys, keys[given.rows]).each(_option)
        weights = replace(given, keys=meant)
        overfull = is_open & ((given.lengths > 0) | has_option | (texts.lengths > 1))
        misnamed = has_option & options.holds(None)
        stray = np.bincount(given.rows, meant.holds(None), len(cells)) > 0
        misfits = [
            _reasons(left_to_read & overfull, "the item is an open question, which takes one text"),
            _reasons(left_to_read & misnamed, "the item has no option `{1}`: it has {0}", keys, named),
            _reasons(left_to_read & stray, "a probability is for none of the item's options, {}", keys),
        ]
        left_to_read &= ~(overfull | misnamed | stray)

        picked = Lists(np.ones(len(cells), np.int32), options, np.ones(len(cells)))
        picked = _entries(picked, left_to_read & has_option)
        weights = either(given.lengths > 0, _entries(weights, left_to_read[given.rows]), picked)
        if (excess := _sums(weights) > _MOST_MASS).any():
            place = batch.place(excess.argmax())
            raise UsageError(f"{place}: the probabilities add up to more than 1", "Nothing was written.")
        shares = _normalised(_with_other_side(weights, keys.holds(_YES_NO)))
        # Samples chose in their shares. Otherwise the row's own option wins over the likeliest.
        chosen = either(has_option & (shares.lengths > 0), picked, _likeliest(shares))
        chosen = either(read.holds("sampled"), _entries(shares, shares.weights > 0), chosen)

        written = left_to_read & (weights.lengths == 0) & (is_open | (texts.lengths > 0))
        unanswered = left_to_read & (shares.lengths == 0)
        why = Coded(unanswered * (1 + (weights.lengths > 0)), _WHY_UNANSWERED)
        answers = AnswerColumns(
            outcome=Coded(np.where(unanswered, _UNPARSED, outcome), OUTCOMES),
            read=read,
            probabilities=shares,
            chosen=chosen,
            mass=np.full(len(cells), np.nan),
            texts=texts,
            thinking=Lists.unweighted([()])[np.zeros(len(cells), int)],
            judge=Coded.constant(None, len(cells)),
            reason=either(outcome == ANSWERED, why, batch.read("reason", values.text)),
            seconds=np.full(len(cells), np.nan),
            cost=np.full(len(cells), np.nan),
            served_model=Coded.constant(None, len(cells)),
            mixture=Lists.unweighted([()])[np.zeros(len(cells), int)],
        )
        # A text without its logprobs is one draw from the model.
        stated = read.holds("stated")
        ways: dict[Read | None, Mask] = {
            None: is_open,
            "stated": stated & ~is_open,
            "sampled": ~stated & ~is_open,
        }
        for way, rows in ways.items():
            if (rows := rows & written).any():
                answers = _put(answers, rows, self._read_texts(cells[rows], texts[rows], way))
        if {"thinking", "judge"} <= batch.columns.keys():
            # In an export, an open answer is already the text of its JSON field.
            taken = (
                written & is_open & (texts.lengths > 0) & batch.read("outcome", values.text).holds("answered")
            )
            answers = replace(
                answers,
                outcome=Coded(np.where(taken, ANSWERED, answers.outcome.codes), OUTCOMES),
                reason=either(taken, Coded.constant("", len(cells)), answers.reason),
            )
        thoughts = batch.read("thinking", _thoughts)
        thinking = Lists.unweighted(thoughts.values)[thoughts.codes]
        mass = batch.read("mass", values.number, 0, 1).map(_same)
        return replace(
            answers,
            thinking=either(thinking.lengths > 0, thinking, answers.thinking),
            judge=batch.read("judge", lambda cell: values.text(cell) or None),
            mass=np.where(np.isnan(mass), answers.mass, mass),
            seconds=batch.read("seconds", values.number).map(_same),
            cost=batch.read("cost", values.number).map(_same),
            served_model=batch.read("served_model", lambda cell: values.text(cell) or None),
        ), misfits

    def _read_texts(self, cells: Ints, texts: Lists, way: Read | None) -> AnswerColumns:
        texts = either(texts.lengths > 0, texts, Lists.unweighted([("",)])[np.zeros(len(cells), int)])
        readers = Coded(self._first_alike[cells[texts.rows]], range(len(self._first_alike)))
        replies = Coded.zipped(readers, texts.keys)
        answers = AnswerColumns.of([self._read_text(cell, text, way) for cell, text in replies.values])
        samples = answers[replies.codes]
        if way == "sampled":
            return samples.pooled(texts.lengths)
        several = texts.lengths > 1
        return (
            either(several, samples.pooled(texts.lengths), samples[texts.starts])
            if several.any()
            else samples
        )

    def _read_new_text(self, cell: int, text: str, way: Read | None) -> Answer:
        return self._readers.made[self._readers.position(cell, way)].read(Reply("", text=text))


_WHY_UNANSWERED = ("", "the row holds no answer", "no probability on any answer")


def _same(value: Any) -> Any:
    return value


def _outcome_code(outcome: str | None) -> int:
    return OUTCOMES.index(outcome or "answered")


def _option(pair: tuple[str, tuple[str, ...]]) -> str | None:
    return matching(*pair)


def _texts(batch: Batch) -> Lists:
    samples = batch.read("samples", lambda cell: list(map(str, values.nested(cell, list))))
    text = batch.read("text", values.text)
    alone = Lists(np.ones(len(text.codes), np.int32), text, np.ones(len(text.codes), np.float16))
    several = Lists.unweighted(samples.values)[samples.codes]
    return either(several.lengths > 0, several, _entries(alone, text.map(bool, bool)))


def _thoughts(cell: object) -> list[str]:
    """An export has a list, and any other table a text."""
    if isinstance(cell, str) and cell != "[]" and not cell.startswith('["'):
        return [cell] if cell else []
    return list(map(str, values.nested(cell, list)))


def _given(batch: Batch) -> Lists:
    """The probabilities, under the table's names."""
    named = batch.read("probabilities", values.probabilities)
    yes = batch.read("p_yes", values.number, 0, 1).map(_same)
    alone = Lists(np.ones(len(yes), np.int32), Coded.constant("yes", len(yes)), yes)
    several = Lists.of(named.values)[named.codes]
    return either(several.lengths > 0, several, _entries(alone, ~np.isnan(yes)))


def _reasons(rows: Mask, reason: str, keys: Coded[Any] | None = None, *details: Coded[Any]) -> Coded[str]:
    if keys is None or not rows.any():
        return Coded(rows.astype(int), ("", reason))
    worded = Coded.zipped(keys.each(listed), *details).each(lambda parts: reason.format(*parts))
    return either(rows, worded, Coded.constant("", len(rows)))


def _entries(lists: Lists, kept: Mask) -> Lists:
    lengths = np.bincount(lists.rows[kept], minlength=len(lists.lengths)).astype(np.int32)
    return Lists(lengths, lists.keys[kept], lists.weights[kept])


def _per_row(operation: np.ufunc, lists: Lists, numbers: Floats) -> Floats:
    """0 for an empty row."""
    results = np.zeros(len(lists.lengths))
    results[lists.lengths > 0] = operation.reduceat(numbers, lists.starts[lists.lengths > 0])
    return results


def _sums(lists: Lists) -> Floats:
    """With extra digits, so that the order of the options makes no difference."""
    return _per_row(np.add, lists, lists.weights.astype(np.longdouble))


def _with_other_side(weights: Lists, yes_no: Mask) -> Lists:
    """A probability of yes alone implies that of no, and the other way round."""
    alone = yes_no & (weights.lengths == 1)
    if not alone.any():
        return weights
    first = np.where(alone, weights.starts, 0)
    own, is_yes = weights.weights[first], weights.keys.holds("yes")[first]
    both = np.column_stack([np.where(is_yes, own, 1 - own), np.where(is_yes, 1 - own, own)]).ravel()
    sides = Coded[str](np.arange(len(both), dtype=np.int32) % 2, _YES_NO)
    return either(alone, Lists(np.full(len(own), 2, np.int32), sides, both), weights)


def _normalised(weights: Lists) -> Lists:
    """Empty where no answer has any probability."""
    sums = _sums(weights)[weights.rows]
    kept = _entries(weights, sums > 0)
    return replace(kept, weights=kept.weights / sums[sums > 0])


def _likeliest(shares: Lists) -> Lists:
    best = _entries(
        shares, shares.weights >= _per_row(np.maximum, shares, shares.weights)[shares.rows] - _TIE
    )
    return replace(best, weights=1 / best.lengths[best.rows])


def _put(answers: AnswerColumns, rows: Mask, new: AnswerColumns) -> AnswerColumns:
    return either(rows, new[np.maximum(np.cumsum(rows) - 1, 0)], answers)
