"""The lowest layer of averaging: what the repeats of each cell add to a mean, count or sum."""

from dataclasses import replace

import numpy as np

from ...base.columns import Floats, Ints, Lists, Mask, stretches
from ...compiler.model import expressions as e
from ...compiler.model.audit import OUTCOMES, Term
from ...runtime.calls import ANSWERED
from .values import Subjects, Valuer

# With less of its probability on valid answers, a model would mostly have said something else.
LEAST_MASS = 0.5
# Scoring this many calls at a time keeps the work in the processor's cache.
_CALLS_AT_ONCE = 30_000

# What is summed over a cell's calls. A sample counts for its share of a call.
TOTALS = np.dtype(
    [
        ("total", float),
        # How many had a value.
        ("weight", float),
        # How many had a value, or were known to be filtered out.
        ("settled", float),
        # How many were unanswered or had no value.
        ("lost", float),
    ]
)


class TermScorer:
    """Terms that differ only in their items share one, so that no cell is scored twice."""

    def __init__(self, term: Term, valuer: Valuer) -> None:
        self._term, self._valuer, self._answers = term, valuer, valuer.answered.answers
        parts = term.expressions
        self._asks_mass = e.Variable("mass") in parts
        self._asks_pick = e.Variable("correct") in parts or any(
            isinstance(part, e.OptionIs) for part in parts
        )
        self._scored = np.isin(OUTCOMES, list(_scored_outcomes(term)))
        self._stand_ins = np.array([term.stand_ins.get(outcome, np.nan) for outcome in OUTCOMES])
        models, cells = valuer.answered.calls.repeats.shape
        # By direction and cell.
        self._known, self._totals = np.zeros((2, cells), bool), np.empty((2, cells, models), TOTALS)

    def totals(self, members: Subjects) -> np.ndarray:
        """TOTALS by model and member."""
        place = (members.direction < 0).astype(int), members.cell
        # A cell that stands in for a rewording is scored under another item's name.
        borrowed = members.item != self._valuer.answered.design.item[members.cell]
        totals, new = self._totals[place], np.flatnonzero(borrowed | ~self._known[place])
        calls = self._valuer.answered.calls.repeats[:, members.cell[new]].sum()
        for part in np.array_split(new, 1 + calls // _CALLS_AT_ONCE) if len(new) else ():
            totals[part] = self._score(members[part]).T
        if not borrowed.any():
            self._known[place], self._totals[place] = True, totals
        return totals.T

    def _score(self, members: Subjects) -> np.ndarray:
        calls, answers, term = self._valuer.answered.calls, self._answers, self._term
        totals = np.empty((len(calls.repeats), len(members.cell)), TOTALS)
        call, slot = calls.rows(cells=members.cell)
        outcome, share, unsaid = answers.outcome.codes[call], np.ones(len(call)), self._unsaid(call)

        # Samples stand apart if the term scores one that has no answer. Else the answered stand for all.
        if self._scored.sum() > 1 and (mixture := answers.mixture[call]).lengths.any():
            outcomes = mixture.keys.map(OUTCOMES.index, int)
            row, entry = _entries(mixture, mixture.dot(self._scored[outcomes] & (outcomes != ANSWERED)) > 0)
            whole, slot = entry < 0, slot[row]
            outcome = np.where(whole, outcome[row], outcomes[entry])
            share, unsaid = np.where(whole, 1.0, mixture.weights[entry]), unsaid[row] * whole
            call = np.where(whole | (outcome == ANSWERED), call[row], -1)
        pick = -1
        if self._asks_pick:
            row, entry = _entries(answers.chosen, (call >= 0) & (answers.chosen.lengths[call] > 0), call)
            call, slot, outcome, unsaid, share = call[row], slot[row], outcome[row], unsaid[row], share[row]
            picked, pick = entry >= 0, entry.copy()
            pick[picked] = self._valuer.answered.chosen_options[entry[picked]]
            share[picked] *= answers.chosen.weights[entry[picked]]

        scored = self._scored[outcome]
        model, member = np.divmod(slot, len(members.cell))
        subjects = replace(
            members[member], model=model, call=np.where(scored, call, -1), outcome=outcome, pick=pick
        )
        passes = self._valuer.evaluate(term.where or e.Truth(True), subjects)
        value = self._valuer.evaluate(term.value, subjects)
        if term.stand_ins:
            value = np.where(np.isnan(stand_in := self._stand_ins[outcome]), value, stand_in)
        counted = scored & (passes == 1) & ~np.isnan(value)
        settled = counted | (scored & (passes == 0))
        for name, values in (
            ("total", np.where(counted, value, 0.0)),
            ("weight", counted),
            ("settled", settled),
            ("lost", np.where(settled, unsaid, 1.0)),
        ):
            totals[name] = np.bincount(slot, share * values, totals.size).reshape(totals.shape)
        return totals

    def _unsaid(self, call: Ints) -> Floats:
        """How much of each call, if it is scored, was no answer."""
        answers, mass = self._answers, self._answers.mass[call]
        if self._asks_mass:
            return np.zeros(len(call))
        in_samples = np.where(answers.mixture.lengths[call] > 0, np.nan_to_num(1 - mass), 0.0)
        return np.where(answers.read[call].holds("sampled"), in_samples, mass < LEAST_MASS)


def _scored_outcomes(term: Term) -> set[str]:
    outcomes = {"answered", *term.stand_ins, *(["truncated"] if term.keep_truncated else [])}
    for part in term.expressions:
        if isinstance(part, e.Apply) and e.Variable("outcome") in part.parts:
            # The model did not choose to fail or be skipped, so those count only where they are asked about.
            outcomes |= set(OUTCOMES) - {"failed", "skipped"}
            outcomes |= {other.value for other in part.parts if isinstance(other, e.String)}
    return outcomes


def _entries(lists: Lists, apart: Mask, rows: Ints | slice = slice(None)) -> tuple[Ints, Ints]:
    """Copy each row that stands `apart` once for each key. Gives each copy's row, and its key or -1."""
    entry, row = stretches(lists.starts[rows], np.where(apart, lists.lengths[rows], 1))
    return row, np.where(apart[row], entry, -1)
