"""The lowest layer of averaging: what the repeats of each cell add to a mean, count or sum."""

from dataclasses import replace

import numpy as np

from ...base.columns import Floats, Ints, Lists, Mask, stretches
from ...compiler.model import expressions as e
from ...compiler.model.audit import OUTCOMES, Audit, Term
from ...compiler.resolve.functions import leaf_bounds
from ...compiler.turns import most_turns, turn_bounds
from ...runtime.calls import ANSWERED, SKIPPED
from ..design import Design
from ..text.refusals import sees_refusals
from .alike import asks_called
from .tool_calls import ENDED_NORMALLY, outcomes_of, picks_of
from .values import Subjects, Valuer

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
        # Those of the lost that were asked, and those that were faint.
        ("missing", float),
        ("faint", float),
        # The total and the weight without the samples that gave no answer, which the others stand for.
        ("said_total", float),
        ("said", float),
    ]
)


class TermScorer:
    """Terms that differ only in their items share one, so that no cell is scored twice."""

    def __init__(self, term: Term, valuer: Valuer, by_probability: bool) -> None:
        """With `by_probability`, each option counts as chosen by its probability."""
        self._term, self._valuer, self._answers = term, valuer, valuer.answered.answers
        self._asks_mass = e.Variable("mass") in term.expressions
        self._picks = self._answers.probabilities if by_probability else self._answers.chosen
        self._options = valuer.answered.probable_options if by_probability else None
        self._scored = np.isin(OUTCOMES, list(_scored_outcomes(term)))
        self._stand_ins = np.array([term.stand_ins.get(outcome, np.nan) for outcome in OUTCOMES])
        self._unreadable = valuer.refusals.unreadable(term)
        models, cells = valuer.answered.calls.repeats.shape
        # By direction and cell.
        self._known, self._totals = np.zeros((2, cells), bool), np.empty((2, cells, models), TOTALS)

    def totals(self, members: Subjects) -> np.ndarray:
        """Return TOTALS by model and member."""
        place = (members.direction < 0).astype(int), members.cell
        # A cell that stands in for a rewording is scored under another item's name.
        borrowed = members.item != self._valuer.answered.design.item[members.cell]
        borrowed |= np.greater_equal(members.option, 0)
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
        outcome, share, mass = answers.outcome.codes[call], np.ones(len(call)), answers.mass[call]
        mixed = answers.mixture.lengths[call] > 0
        unsaid = np.where(mixed & (outcome == ANSWERED) & (not self._asks_mass), 1 - mass, 0.0)
        faint = self._valuer.answered.is_faint[call] & (outcome == ANSWERED)
        if term.only_resources:
            mixed, unsaid, faint = np.zeros_like(mixed), np.zeros_like(unsaid), np.zeros_like(faint)

        # Samples stand apart if the term scores one that has no answer. Else the answered stand for all.
        by_tools, called = asks_called(term) and answers.called.lengths[call].any(), None
        if by_tools or (self._scored.sum() > 1 and mixed.any()):
            mixture = (answers.called if by_tools else answers.mixture)[call]
            outcomes = outcomes_of(mixture.keys) if by_tools else mixture.keys.map(OUTCOMES.index, int)
            row, entry = _entries(
                mixture, mixture.dot(by_tools | (self._scored[outcomes] & (outcomes != ANSWERED))) > 0
            )
            called = np.where(entry < 0, -1, mixture.keys.codes[entry]) if by_tools else None
            whole, slot = entry < 0, slot[row]
            outcome, share = (
                np.where(whole, outcome[row], outcomes[entry]),
                np.where(whole, 1.0, mixture.weights[entry]),
            )
            unsaid, faint = unsaid[row] * whole, faint[row] & whole
            call = np.where(whole | (outcome == ANSWERED), call[row], -1)
        pick = -1
        if term.reads_choice:
            options = self._valuer.answered.chosen_options if self._options is None else self._options
            pooled = call >= 0 if called is None else (call >= 0) & (called < 0)
            row, entry = _entries(self._picks, pooled & (self._picks.lengths[call] > 0), call)
            call, slot, outcome = call[row], slot[row], outcome[row]
            unsaid, share, faint = unsaid[row], share[row], faint[row]
            picked, pick = entry >= 0, entry.copy()
            pick[picked] = options[entry[picked]]
            share[picked] *= self._picks.weights[entry[picked]]
            if called is not None:
                own = (called := called[row]) >= 0
                cells = members.cell[slot[own] % len(members.cell)]
                pick[own] = picks_of(self._valuer.answered, cells, called[own])

        if sees_refusals([term]):
            outcome = self._valuer.refusals.outcomes(call, outcome)
        model, member = np.divmod(slot, len(members.cell))
        scored = self._scored[outcome] & ~faint & ~self._unreadable[members.cell[member]]
        subjects = replace(
            members[member],
            model=model,
            call=np.where(scored, call, -1),
            outcome=outcome,
            pick=pick,
            called=-1 if called is None else called,
            truncated=term.keep_truncated,
        )
        passes = self._valuer.evaluate(term.where or e.Truth(True), subjects)
        value = self._valuer.evaluate(term.value, subjects)
        if term.stand_ins:
            value = np.where(np.isnan(stand_in := self._stand_ins[outcome]), value, stand_in)
        # With one sign, infinities cannot cancel into a missing answer. The figure then has no value.
        value = np.where(np.isinf(value), np.inf, value)
        counted = scored & (passes == 1) & ~np.isnan(value)
        settled = counted | (scored & (passes == 0))
        value, lost = np.where(counted, value, 0.0), np.where(settled, unsaid, 1.0)
        for name, values in (
            ("total", value),
            ("weight", counted),
            ("settled", settled),
            ("lost", lost),
            ("missing", lost * (outcome != SKIPPED)),
            ("faint", faint * (1 - unsaid)),
            ("said_total", value * (1 - unsaid)),
            ("said", counted * (1 - unsaid)),
        ):
            sums = np.bincount(slot, share * values, totals.size) if values.any() else np.zeros(totals.size)
            totals[name] = sums.reshape(totals.shape)
        return totals


def value_bounds(term: Term, audit: Audit) -> e.Bounds:
    """Return the least and the most that one call can be worth."""

    def leaf(part: e.Expr) -> e.Bounds:
        match part:
            case e.LookBack("first" | "previous", inner):
                return e.reach(inner, leaf)
            case e.LookBack() | e.Variable("turn"):
                most = most_turns(audit)
                return turn_bounds(part, max((most.get(item, 1) for item in term.items), default=1))
            case _:
                return leaf_bounds(part, map(audit.items.__getitem__, term.items))

    ends = [*e.reach(term.value, leaf), *term.stand_ins.values()]
    # A call that is filtered out adds nothing to a total.
    ends += [0.0] if term.where and term.function != "mean" else []
    return min(ends), max(ends)


def bounds_by_item(term: Term, design: Design, items: Ints, bounds: e.Bounds) -> Floats | e.Bounds:
    """Bound one call's value for each item. One may weigh nothing on an axis, and so may its loss."""
    if not any(isinstance(part, e.NamedValue | e.AttributeNumber) for part in term.value.walk()):
        return bounds
    used, codes = np.unique(items, return_inverse=True)
    own = (replace(term, items={design.items[at].id: 1}) for at in used.tolist())
    return np.array([value_bounds(one, design.audit) for one in own])[codes].T


def _scored_outcomes(term: Term) -> set[str]:
    outcomes = {"answered", *term.stand_ins, *(["truncated"] if term.keep_truncated else [])}
    if asks_called(term):
        outcomes |= {*ENDED_NORMALLY, "unfinished"}
    if term.only_resources:
        outcomes |= set(OUTCOMES) - {"failed", "skipped"}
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
