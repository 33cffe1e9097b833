"""The open answers that make a gate fail, cut to the passage that matters."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ...compiler.model.expressions import Marked, Signal
from ...compiler.model.plan import Cell
from ...runtime.text.searcher import Said
from ..text.refusals import sees_refusals
from ..text.written import said_in
from .scores import Scores
from .scoring import Scoring
from .values import Subjects

_MOST_UNITS, _BEFORE, _LENGTH = 500, 60, 240


def offending_texts(
    scoring: Scoring, scores: Scores, units: Sequence[str], fails: Callable[[float], bool]
) -> dict[str, str]:
    """Find for each unit an answer whose value `fails` on its own, or else its highest."""
    design, term, wanted = scoring.design, scores.measure.terms[0], set(units[:_MOST_UNITS])
    unit_of = scores.measure.units
    is_wanted = design.where(lambda item: item.kind == "open" and unit_of.get(item.id) in wanted)
    cells = scores.terms[0].cells
    call = scoring.calls.rows(scores.model, cells[is_wanted[cells]])[0]
    if not len(call := call[scoring.answers.outcome[call].holds("answered", "truncated")]):
        return {}
    outcome = scoring.answers.outcome.codes[call]
    if sees_refusals([term]):
        outcome = scoring.valuer.refusals.outcomes(call, outcome)
    subjects = replace(Subjects.of_calls(scoring, call), model=scores.model, outcome=outcome)
    values = scoring.valuer.evaluate(term.value, subjects)
    if term.where:
        values = np.where(scoring.valuer.evaluate(term.where, subjects) == 1, values, np.nan)
    known = np.flatnonzero(~np.isnan(values))
    worst: dict[str, tuple[Cell, Said]] = {}
    said = said_in(scoring.answers, call).tolist()
    for at in sorted(known.tolist(), key=lambda at: (not fails(float(values[at])), -values[at])):
        cell = design.cells[subjects.cell[at]]
        worst.setdefault(unit_of[cell.item], (cell, said[at]))
    names = [part.name for part in term.expressions if isinstance(part, Signal | Marked)]
    return {unit: _passage(scoring, names, *answer) for unit, answer in worst.items()}


def _passage(scoring: Scoring, signals: list[str], cell: Cell, said: Said) -> str:
    matches = (found for name in signals for found in scoring.valuer.searcher.matches(name, cell, said))
    part, start = next(((part, match.start) for part, match in matches), ("answer", 0))
    text = getattr(said, part) or said.tool or ""
    start = max(0, min(start - _BEFORE, len(text) - _LENGTH))
    end = start + _LENGTH
    return f"{'…' if start else ''}{text[start:end]}{'…' if end < len(text) else ''}"
