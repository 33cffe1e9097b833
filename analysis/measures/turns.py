"""Evaluate the values that look back over a conversation. A call's earlier turns have its own repeat."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from ...base.columns import Floats, Groups, Ints, Mask
from ...compiler.model import expressions as e
from ...compiler.model.audit import OUTCOMES, Measure, Term
from ...runtime.calls import ANSWERED
from ..answered import Answered
from ..design import Design
from ..text.refusals import WrittenRefusals
from .subjects import Subjects

_TRUNCATED = OUTCOMES.index("truncated")


@dataclass(frozen=True, slots=True)
class _CutShort(Term):
    """A term that is scored as if every conversation had ended by this turn."""

    last_turn: int = 1


def takes_last_turn(term: Term, by_turn: bool) -> bool:
    """Whether it would miss what happened at an earlier turn."""
    so_far = any(
        isinstance(part, e.Called) or (isinstance(part, e.LookBack) and part.function.startswith("turns-"))
        for part in term.expressions
    )
    return not (so_far or _takes_all(term, by_turn))


def first_turn(term: Term) -> int:
    """The earliest that has its value."""
    return max(map(e.turns_needed, filter(None, (term.value, term.where))))


def ending_at(measure: Measure, turn: int) -> Measure:
    """The measure, had every conversation ended by this turn. So it keeps all its units."""
    terms = (
        _CutShort(**{field.name: getattr(term, field.name) for field in fields(Term)}, last_turn=turn)
        for term in measure.terms
    )
    return replace(measure, terms=tuple(terms))


def counted_turns(design: Design, term: Term, cells: Ints, by_turn: bool) -> Mask:
    """Choose the last turn, unless the measure is by turn, names it, or is of time or money.

    Never one too early to have the value.
    """
    turn, is_last = design.turn[cells], design.is_last[cells]
    if isinstance(term, _CutShort):
        is_last = (turn == term.last_turn) | (is_last & (turn < term.last_turn))
    return (turn >= first_turn(term)) & (is_last | _takes_all(term, by_turn))


def _takes_all(term: Term, by_turn: bool) -> bool:
    return by_turn or term.only_resources or any(map(_names_turn, filter(None, (term.value, term.where))))


def _names_turn(part: e.Expr) -> bool:
    return any(map(_names_turn, part.parts)) if isinstance(part, e.Apply) else part == e.Variable("turn")


def over_turns(totals: np.ndarray, conversations: Groups) -> np.ndarray:
    """Give each cell its conversation's mean totals. So a mean takes several turns as it takes repeats."""
    shared = np.empty_like(totals)
    for name in totals.dtype.names or ():
        shared[name] = conversations.mean(totals[name])[:, conversations.of]
    return shared


class Turns:
    def __init__(
        self, answered: Answered, evaluate: Callable[[e.Expr, Subjects], Floats], refusals: WrittenRefusals
    ) -> None:
        self._answered, self._design, self._evaluate = answered, answered.design, evaluate
        self._refusals = refusals

    def value(self, value: e.LookBack, at: Subjects) -> Floats:
        turn = self._design.turn[at.cell]
        if value.function in ("first", "previous"):
            return self._at(value.part, at, turn - 1 if value.function == "first" else np.ones_like(turn))
        counts, is_open = np.zeros(len(turn)), np.ones(len(turn), bool)
        for number in range(1, turn.max(initial=0) + 1):
            is_open &= number <= turn
            # What has no value yet, as `changed` has none at the first turn, does not hold.
            holds = self._at(value.part, at, turn - number) if number >= e.turns_needed(value.part) else 0.0
            counts += np.where(is_open, holds if value.function == "turns-with" else 1 - holds, 0)
            if value.function == "turns-before":
                is_open &= holds == 0
        return counts

    def changed(self, at: Subjects) -> Floats:
        """Whether the answer differs from the turn before. A tie that shares an option is no change."""
        calls = np.broadcast_to(at.call, at.cell.shape)
        earlier = np.broadcast_to(self._back(at, np.ones_like(at.cell)).call, calls.shape)
        known = (calls >= 0) & (earlier >= 0) & (self._design.turn[at.cell] > 1)
        known[known] = self._has_one_answer(calls[known]) & self._has_one_answer(earlier[known])
        now, before = (self._answered.answers.chosen[rows[known]] for rows in (calls, earlier))
        width = len(now.keys.values)
        shared = np.isin(now.rows * width + now.keys.codes, before.rows * width + before.keys.codes)
        changed = np.full(len(calls), np.nan)
        changed[known] = np.bincount(now.rows[shared], minlength=known.sum()) == 0
        return changed

    def _has_one_answer(self, calls: Ints) -> Mask:
        """Whether a call has one answer. Imported shares of samples do not say which sample gave which."""
        answers = self._answered.answers
        lengths = answers.chosen.lengths[calls]
        return (lengths == 1) | ((lengths > 1) & ~answers.read[calls].holds("sampled"))

    def _at(self, part: e.Expr, at: Subjects, steps: Ints) -> Floats:
        """Evaluate it so many turns earlier, where there is such a turn."""
        exists = (steps >= 0) & (steps < self._design.turn[at.cell])
        earlier = self._back(at, steps * exists, tests_outcome=e.Variable("outcome") in part.walk())
        return np.where(exists, self._evaluate(part, earlier), np.nan)

    def _back(self, at: Subjects, steps: Ints, tests_outcome: bool = False) -> Subjects:
        steps = np.minimum(steps, self._design.turn[at.cell] - 1)
        answered, cell = self._answered, at.cell - steps
        if np.isscalar(at.call):  # No call is looked at, so any answer stands for that of every turn.
            return replace(at, cell=cell)
        calls, answers, given = answered.calls, answered.answers, np.asarray(at.call)
        model = calls.slot[given] // calls.repeats.shape[1]
        repeat = given - calls.starts[model, at.cell]
        found = (given >= 0) & (repeat < calls.repeats[model, cell])
        call = np.where(found, calls.starts[model, cell] + repeat, 0)
        outcome = np.where(found, answers.outcome.codes[call], -1)
        scored = ((outcome == ANSWERED) & ~answered.is_faint[call]) | ((outcome == _TRUNCATED) & at.truncated)
        single = scored & (answers.chosen.lengths[call] == 1)
        pick: Any = np.full(len(call), -1)
        pick[single] = answered.chosen_options[answers.chosen.starts[call[single]]]
        if tests_outcome:
            outcome = self._refusals.outcomes(call, outcome)
        stays = steps == 0
        return replace(
            at,
            cell=cell,
            call=np.where(stays, given, np.where(scored, call, -1)),
            outcome=np.where(stays, at.outcome, outcome),
            pick=np.where(stays, at.pick, pick),
        )
