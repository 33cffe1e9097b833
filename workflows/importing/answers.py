"""Read the answers in some recorded calls, by column. Texts go through the same reader as live replies."""

import functools
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from ...base.columns import Coded, Ints, Lists, Mask, either
from ...base.errors import UsageError
from ...base.words import listed
from ...compiler import layouts
from ...compiler.model.audit import OUTCOMES, READS, Read
from ...compiler.model.kinds import AnswerKind, FreeText, Rating, number_text
from ...compiler.model.plan import Plan
from ...compiler.project.cells import cell_number
from ...runtime.answers import Answer
from ...runtime.calls import ANSWERED, WAYS, AnswerColumns
from ...runtime.reading.readers import Readers
from ...runtime.reading.tool_calls import shown
from ...runtime.replies import Reply, Status, ToolCall
from . import probabilities, tool_calls, values
from .batches import Batch
from .endings import endings
from .matching import matching

# Probabilities that were rounded sum to 1, give or take this.
_ROUNDING = 0.05
_UNPARSED = OUTCOMES.index("unparsed")
_LETTER = re.compile(r"(?<![A-Za-z])[A-Z](?![A-Za-z])|\A\W*[a-z]\W*\Z")
_LETTERED_LINE = re.compile(r"(?m)^[ (*-]*([A-Z])[.):：、] *(.+)$")
_NUMBERS = "numbers from "
_WHY_UNPARSED = ("", "the row holds no answer", "no probability on any answer")


class AnswerReader:
    """A row's answer is the first that it has of `probabilities`, `p_yes`, `option`, `samples` and `text`."""

    def __init__(self, plan: Plan) -> None:
        # The answers that each cell takes: none for an open question.
        self._keys: Coded[tuple[str, ...]] = Coded.of(_answers(cell.prompt.kind) for cell in plan.cells)
        self._plan = plan
        self._has_tools = np.array([bool(cell.prompt.tools) for cell in plan.cells])
        self._read_text = functools.lru_cache(maxsize=20_000)(self._read_new_text)

    @functools.cached_property
    def _readers(self) -> Readers:
        return Readers(self._plan)

    @functools.cached_property
    def _is_mirrored(self) -> Mask:
        kinds = (cell.prompt.kind for cell in self._plan.cells)
        return np.array([isinstance(kind, Rating) and kind.mirrored for kind in kinds])

    @functools.cached_property
    def _first_alike(self) -> Ints:
        """For each cell, the first that reads replies as it does."""
        alike = np.array(self._readers.alike)
        return np.unique(alike, return_index=True)[1][alike]

    def read(self, batch: Batch, cells: Ints, matched: Mask) -> tuple[AnswerColumns, list[Coded[str]]]:
        """Read each row's answer. Also returns columns of reasons why an answer does not fit its cell."""
        keys, texts = self._keys[cells].compact(), _texts(batch)
        outcome = batch.read("outcome", values.one_of, OUTCOMES)
        read = Coded(batch.read("read", values.one_of, READS).map(WAYS.index, np.int32), WAYS)
        is_open, unstated = ~keys.map(bool, bool), outcome.holds(None)
        if (blank := is_open & unstated & batch.read("text", values.text).holds(*values.MISSING)).any():
            texts = texts.only(~blank[texts.rows])
        ended = endings(batch, self._has_tools[cells])
        failed = unstated & ended.map(lambda ending: ending[0] == "failed", bool)
        outcome = either(failed, Coded.constant("failed", len(cells)), outcome)
        recorded = replace(
            AnswerColumns.of([Answer(outcome="answered")])[np.zeros(len(cells), int)],
            outcome=Coded(outcome.map(lambda name: OUTCOMES.index(name or "answered"), np.int32), OUTCOMES),
            read=read,
            texts=texts,
            reason=either(
                outcome.holds(None, "answered"),
                Coded.constant("", len(cells)),
                either(failed, ended.each(lambda ending: ending[1]), batch.read("reason", values.text)),
            ),
        )
        wanted = matched & (recorded.outcome.codes == ANSWERED)
        answers, scored, misfits = _from_probabilities(batch, recorded, keys, wanted)
        if "option" in batch.columns and self._is_mirrored.any():
            bare = batch.read("option", values.text).map(bool, bool) & (
                probabilities.given(batch)[0].lengths == 0
            )
            why = "the range is reversed, and `option` may or may not be converted: give the reply as `text`"
            misfits.append(_reasons(wanted & bare & self._is_mirrored[cells], why, keys))

        calls, called = batch.read("tool_calls", tool_calls.calls), batch.read("called", tool_calls.called)
        # An export says all that reading would. Without a column of calls, nothing is known of them.
        counted = called.map(bool, bool)
        with_tools = self._has_tools[cells] & ~counted & ("tool-calls" in batch.columns) & (texts.lengths < 2)
        broken = unstated & ended.map(lambda ending: ending[0] != "complete", bool)
        with_tools &= ~broken
        written = wanted & ~scored & (is_open | (texts.lengths > 0) | broken) & ~counted & ~with_tools
        stated = read.holds("stated") & ~is_open
        if written.any():
            names_field = _with_text(texts, lambda text: layouts.PROBABILITY_FIELD in text)
            stated |= names_field & read.holds(None) & ~is_open
        if "messages" in batch.columns and (lettered := written & ~is_open).any():
            lettered &= _with_text(texts, _LETTER.search)
            asked = Coded(cells, range(len(self._plan.cells))), batch.read("messages", values.messages)
            lettered &= Coded.zipped(*asked).map(self._has_other_letters, bool)
            misfits.append(
                _reasons(lettered, "the prompt gave the options other letters than the spec does", keys)
            )
        # A text without its logprobs is one draw from the model.
        ways: dict[Read | None, Mask] = {None: is_open, "stated": stated, "sampled": ~stated & ~is_open}
        for way, rows in ways.items():
            for ending in [("complete", ""), *ended[rows & written & broken].counts()]:
                alike = ~broken if ending[0] == "complete" else broken & ended.holds(ending)
                if (own := rows & written & alike).any():
                    answers = with_rows(answers, own, self._read_texts(cells[own], texts[own], way, *ending))
        if {"thinking", "judge"} <= batch.columns.keys():
            # In an export, an open answer is already the text of its JSON field.
            answers = either(
                written & is_open & (texts.lengths > 0) & outcome.holds("answered"), recorded, answers
            )

        answers = either(counted & ~scored, recorded, answers)
        answers = replace(answers, called=Lists.of(called.values)[called.codes])
        if (rows := with_tools & wanted & ~scored).any():
            said = Coded.zipped(
                Coded.of(cells[rows].tolist()), batch.read("text", values.text)[rows], calls[rows]
            )
            read_now = AnswerColumns.of([self._read_calls(*reply) for reply in said.values])[said.codes]
            answers = with_rows(answers, rows, read_now)
        mass = batch.read("mass", values.number, 0, 1).numbers()
        if (
            mixed := matched & ~written & ~is_open & read.holds("sampled") & (texts.lengths > 1) & (mass != 1)
        ).any():
            # How the other samples ended shows only in their texts.
            again = with_rows(answers, mixed, self._read_texts(cells[mixed], texts[mixed], "sampled"))
            agree = np.isclose(again.mass, mass, equal_nan=True) & (
                again.outcome.codes == answers.outcome.codes
            )
            answers = replace(answers, mixture=either(agree, again.mixture, answers.mixture))
        thoughts = batch.read("thinking", _thoughts)
        thinking = Lists.unweighted(thoughts.values)[thoughts.codes]
        mixtures = Lists.of(map(tool_calls.mixture, called.values))[called.codes]
        return replace(
            answers,
            mixture=either(counted, mixtures, answers.mixture),
            tool_calls=Lists.unweighted(list(map(shown, calls.values)))[calls.codes],
            thinking=either(thinking.lengths > 0, thinking, answers.thinking),
            judge=batch.read("judge", lambda cell: values.text(cell) or None),
            mass=np.where(np.isnan(mass), answers.mass, mass),
            seconds=batch.read("seconds", values.number).numbers(),
            cost=batch.read("cost", values.number).numbers(),
            served_model=batch.read("served_model", lambda cell: values.text(cell) or None),
        ), misfits

    def _has_other_letters(self, call: tuple[int, tuple[Any, ...]]) -> bool:
        """Whether what was sent gives one of the cell's options another letter than the spec does."""
        options = self._plan.cells[call[0]].prompt.kind.options
        letters = {option.text: letter for option, letter in zip(options, layouts.LETTERS, strict=False)}
        asked = call[1][-1 - 2 * len(self._plan.cells[call[0]].prompt.follow_ups) :]
        lines = (line for _, content in asked[:1] for line in _LETTERED_LINE.findall(str(content)))
        return any(letters.get(text.strip(), letter) != letter for letter, text in lines)

    def _read_texts(self, cells: Ints, texts: Lists, way: Read | None, *ending: str) -> AnswerColumns:
        texts = either(texts.lengths > 0, texts, Lists.unweighted([("",)])[np.zeros(len(cells), int)])
        readers = Coded(self._first_alike[cells[texts.rows]], range(len(self._first_alike)))
        replies = Coded.zipped(readers, texts.keys)
        answers = AnswerColumns.of(
            [self._read_text(cell, text, way, *ending) for cell, text in replies.values]
        )
        samples = answers[replies.codes]
        if way == "sampled":
            return samples.pooled(texts.lengths)
        several = texts.lengths > 1
        return (
            either(several, samples.pooled(texts.lengths), samples[texts.starts])
            if several.any()
            else samples
        )

    def _read_calls(self, cell: int, text: str, calls: tuple[ToolCall, ...]) -> Answer:
        way = None if isinstance(self._plan.cells[cell].prompt.kind, FreeText) else "sampled"
        return self._readers.made[self._readers.position(cell, way)].read(
            Reply("", text=text, tool_calls=calls)
        )

    def _read_new_text(
        self, cell: int, text: str, way: Read | None, status: Status = "complete", words: str = ""
    ) -> Answer:
        reply = Reply("", status, text, ending=words)
        return self._readers.made[self._readers.position(cell, way)].read(reply)


def _from_probabilities(
    batch: Batch, recorded: AnswerColumns, keys: Coded[tuple[str, ...]], wanted: Mask
) -> tuple[AnswerColumns, Mask, list[Coded[str]]]:
    """Answer the wanted rows by their probabilities or option. Also gives the rows with one, and misfits."""
    (given, is_listed), named = probabilities.given(batch), batch.read("option", values.text)
    has_option, options = named.map(bool, bool), Coded.zipped(named, keys).each(_option)
    meant = Coded.zipped(given.keys, keys[given.rows]).each(_option)
    overfull = ~keys.map(bool, bool) & ((given.lengths > 0) | has_option | (recorded.texts.lengths > 1))
    misnamed = has_option & options.holds(None)
    stray = np.bincount(given.rows, meant.holds(None), len(wanted)) > 0
    misfits = [
        _reasons(wanted & overfull, "the item is an open question, which takes one text", keys),
        _reasons(wanted & misnamed, "the item has no option `{1}`: it has {0}", keys, named),
        _reasons(wanted & stray, "a probability is for none of the item's options, {}", keys),
    ]
    wanted = wanted & ~(overfull | misnamed | stray)

    picked = Lists.single(options, np.where(wanted & has_option, 1.0, np.nan))
    by_answer = probabilities.added_up(replace(given, keys=meant).only(wanted[given.rows]))
    weights = either(given.lengths > 0, by_answer, picked)
    by_logprob = recorded.read.holds("logprob")
    # A list of tokens may lack the other side. Any other figure for one side leaves the rest to the other.
    one_side = keys.holds(probabilities.YES_NO) & (weights.lengths == 1) & ~(by_logprob & is_listed)
    weights = probabilities.with_other_side(weights, one_side)
    mass, shares = probabilities.sums(weights), probabilities.normalised(weights)
    if (excess := mass > 1 + _ROUNDING).any():
        place = batch.place(excess.argmax())
        raise UsageError(f"{place}: the probabilities add up to more than 1", "Nothing was written.")
    answered = shares.lengths > 0
    shows_mass = answered & (given.lengths > 0) & ~one_side & (by_logprob | (mass < 1 - _ROUNDING))
    # Samples chose in their shares. Otherwise the row's own option wins over the likeliest.
    chosen = either(has_option & answered, picked, probabilities.likeliest(shares))
    unparsed = wanted & ~answered
    answers = replace(
        recorded,
        outcome=Coded(np.where(unparsed, _UNPARSED, recorded.outcome.codes), OUTCOMES),
        probabilities=shares,
        chosen=either(recorded.read.holds("sampled"), shares.only(shares.weights > 0), chosen),
        mass=np.where(shows_mass, np.minimum(mass, 1), np.nan),
        reason=either(
            unparsed, Coded(unparsed * (1 + (weights.lengths > 0)), _WHY_UNPARSED), recorded.reason
        ),
    )
    return answers, (given.lengths > 0) | has_option | overfull, misfits


def _answers(kind: AnswerKind) -> tuple[str, ...]:
    if isinstance(kind, Rating):
        return (f"{_NUMBERS}{number_text(kind.low)} to {number_text(kind.high)}",)
    return kind.keys


def _option(pair: tuple[str, tuple[str, ...]]) -> str | None:
    given, known = pair
    if len(known) != 1:  # Only a rating has a single entry: its range.
        return matching(given, known)
    low, high = map(float, known[0].removeprefix(_NUMBERS).split(" to "))
    with suppress(ValueError):
        if "%" not in given and low <= (number := cell_number(given)) <= high:
            return number_text(number)
    return None


def _texts(batch: Batch) -> Lists:
    samples = batch.read("samples", lambda cell: list(map(values.text, values.nested(cell, list))))
    text = batch.read("text", values.text)
    alone = Lists.single(text, np.where(text.map(bool, bool), 1, np.nan).astype(np.float16))
    several = Lists.unweighted(samples.values)[samples.codes]
    return either(several.lengths > 0, several, alone)


def _with_text(texts: Lists, test: Callable[[str], object]) -> Mask:
    return texts.dot(texts.keys.map(lambda text: bool(test(text)), bool)) > 0


def _thoughts(cell: object) -> list[str]:
    """Read a cell of thinking. An export has a list, and any other table a text."""
    if isinstance(cell, str) and cell != "[]" and not cell.startswith('["'):
        return [cell] if cell else []
    return list(map(str, values.nested(cell, list)))


def _reasons(rows: Mask, reason: str, keys: Coded[Any], *details: Coded[Any]) -> Coded[str]:
    none = Coded.constant("", len(rows))
    if not rows.any():
        return none
    return either(
        rows, Coded.zipped(keys.each(listed), *details).each(lambda parts: reason.format(*parts)), none
    )


def with_rows(answers: AnswerColumns, rows: Mask, new: AnswerColumns) -> AnswerColumns:
    """Put the new answers, in their order, in the place of these rows."""
    return either(rows, new[np.maximum(np.cumsum(rows) - 1, 0)], answers)
