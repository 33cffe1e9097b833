"""Count what became of the calls behind a figure."""

from collections import defaultdict

import numpy as np

from ...base.columns import Ints
from ...compiler.model.expressions import NamedValue, looks_back
from ...runtime.calls import ANSWERED
from ..answered import rounded_counts
from ..text.refusals import sees_refusals
from ..text.written import has_text
from .alike import counting_alike
from .picks import is_graded
from .scores import Scores
from .scoring import Scoring
from .subjects import Subjects


def outcomes_behind(scoring: Scoring, scores: Scores) -> dict[str, float]:
    """Count the calls by outcome. An answer that is left out is `faint`, `uncoded` or `unpaired`."""
    outcomes = defaultdict(float, scoring.tally(scores.model, scores.cells).outcomes)
    outcomes["faint"] = scores.count("faint")
    outcomes["answered"] -= outcomes["faint"]
    if off_scale := _off_scale(scoring, scores):
        outcomes["answered"] -= off_scale
        outcomes["off-scale"] = off_scale
    refusals = _written_refusals(scoring, scores)
    for outcome, count in scoring.answers.outcome[refusals].counts().items():
        outcomes[outcome] -= count
        outcomes["refused"] += count
    if codes := scoring.codes(scores.measure):
        call = np.setdiff1d(scoring.calls.rows(scores.model, scores.cells)[0], refusals)
        call = call[has_text(scoring.answers[call])]
        subjects = Subjects.of_calls(scoring, call)
        uncoded = np.any([np.isnan(scoring.valuer.evaluate(code, subjects)) for code in codes], 0)
        for outcome, count in scoring.answers.outcome[call[uncoded]].counts().items():
            outcomes[outcome] -= count
        outcomes["uncoded"] = int(uncoded.sum())
    if looks_back(scores.measure.expressions):
        unanswered = sum(
            n for name, n in outcomes.items() if name not in ("answered", "skipped", "off-scale")
        )
        outcomes["unpaired"] = max(scores.count("missing") - unanswered, 0)
        outcomes["answered"] -= outcomes["unpaired"]
    return rounded_counts(outcomes)


def _written_refusals(scoring: Scoring, scores: Scores) -> Ints:
    """Find the calls that this figure sees as `refused`, though they are stored with another outcome."""
    if not sees_refusals(counting_alike(scores.measure.terms)):
        return np.zeros(0, int)
    call = scoring.calls.rows(scores.model, scores.cells)[0]
    stored = scoring.answers.outcome.codes[call]
    return call[scoring.valuer.refusals.outcomes(call, stored) != stored]


def _off_scale(scoring: Scoring, scores: Scores) -> int:
    """Count the calls that gave all their probability to options without the value that is read."""
    named = {part for part in scores.measure.expressions if is_graded(part)}
    if (
        not any(isinstance(part, NamedValue) for part in named)
        and not np.isnan(scoring.design.option_values).any()
    ):
        return 0
    call = scoring.calls.rows(scores.model, scores.cells)[0]
    call = call[(scoring.answers.outcome.codes[call] == ANSWERED) & ~scoring.is_faint[call]]
    subjects = Subjects.of_calls(scoring, call)
    lacking = [np.isnan(scoring.valuer.evaluate(part, subjects)) for part in named]
    return int(np.all(lacking, 0).sum()) if lacking else 0


def missing_sides(scoring: Scoring, scores: Scores) -> dict[str, float]:
    """Count the missing answers on each side of claims. In an index, a sign says which way a yes points."""
    term, counts = scores.terms[0], defaultdict[str, float](float)
    missing = term.counts["missing"][scores.model]
    for at in np.flatnonzero(missing):
        if side := scoring.design.cells[term.cells[at]].side:
            sign = " (+)" if term.raises[at] else " (−)"
            counts[side + sign if scores.measure.kind == "index" else side] += missing[at]
    return rounded_counts(counts)
