"""Decide whether more samples or repeats would still narrow one model's planned figures.

A unit's score varies with the unit, and with the luck of the draws. More calls remove only the second part.
Drawing the stored answers again shows how large that part is, for any kind of figure.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...base.columns import Floats, Ints, Lists, stretches
from ...runtime.calls import Calls
from ...runtime.run import Run
from ..measures.orders import over_orders
from ..measures.scoring import Scoring
from . import statistics
from .differences import contrast
from .estimates import Contrast
from .trials import Trials

REDRAWS = 16
# How much wider than with every call an interval may be.
MOST_WIDER = 1.05
# In standard errors. Few samples inflate some figures, such as the absolute gap between two sides.
MOST_BIAS = 0.2


def is_settled(run: Run, taken: int, most: int) -> bool:
    """Whether more would not help. The run's one model had `taken` of the `most` samples or repeats."""
    audit = run.plan.audit
    figures = list(_figures(run))
    if not figures or any(figure.scores is None or len(figure.scores) < 2 for figure, _ in figures):
        return False
    redraw = _with_other_samples if audit.rounds == "samples" else _with_other_repeats
    generator = np.random.default_rng(statistics.SEED)
    redrawn = [list(_figures(replace(run, calls=redraw(run, taken, generator)))) for _ in range(REDRAWS)]
    return all(len(own) == len(figures) for own in redrawn) and all(
        _is_narrow(figure, [own[at][0] for own in redrawn], is_padded, taken, most)
        for at, (figure, is_padded) in enumerate(figures)
    )


def _figures(run: Run) -> Iterator[tuple[Contrast, bool]]:
    """Yield each planned figure, and whether its padded interval or its standard error judges it."""
    scoring, audit = Scoring(run), run.plan.audit
    for measure in audit.all_measures:
        for by_model in (scoring.scores(measure), over_orders(scoring, measure) or {}):
            for scores in (scores for places in by_model.values() for scores in places.values()):
                if scoring.tally(0, scores.cells).outcomes.keys() != {"skipped"}:
                    yield contrast(scores, 0.0), measure.interval == "default"
    trials = Trials(scoring, run.reference)
    for comparison in audit.comparisons:
        for trial in trials.of(comparison, audit.measures[comparison.measure]):
            if isinstance(tested := trial.tested("default"), Contrast):
                yield tested, False
            else:
                yield from ((Contrast(group), False) for group in (tested.sample, tested.minus))


def _is_narrow(figure: Contrast, redrawn: list[Contrast], is_padded: bool, taken: int, most: int) -> bool:
    scores, others = figure.scores, [other.scores for other in redrawn]
    assert scores is not None and figure.value is not None
    if any(own is None or len(own) != len(scores) for own in others):
        return False
    units, share_left = len(scores), 1 - taken / most
    luck = float(np.mean((np.array(others) - scores) ** 2)) * taken / (taken - 1)
    # Less spread than luck alone gives is itself luck. To stop for it would keep too narrow an interval.
    now = max(float(scores.var(ddof=1)), luck)
    with_all = now - luck * share_left

    def width(variance: float) -> float:
        if not (is_padded and figure.bounds):
            return math.sqrt(variance)
        (low, high), value = figure.bounds, figure.value or 0.0
        mean = min(1.0, max(0.0, (value - low) / (high - low)))
        ends = statistics.Padded(mean, variance * (units - 1) / units / (high - low) ** 2, units).interval()
        return ends[1] - ends[0]

    moves = np.array([other.value for other in redrawn], float) - figure.value
    bias = (abs(moves.mean()) - 3 * math.sqrt(luck / units / REDRAWS)) * share_left
    allowed = MOST_BIAS * math.sqrt(with_all / units) + statistics.NOISE
    return width(now) <= MOST_WIDER * width(with_all) + statistics.NOISE and bias <= allowed


def _with_other_samples(run: Run, taken: int, generator: np.random.Generator) -> Calls:
    answers = run.calls.answers
    sampled = answers.read.holds("sampled")
    answered = np.rint(np.nan_to_num(answers.mass) * taken).astype(int)
    shares = _drawn(answers.probabilities, answered * sampled, generator)
    chosen = answers.chosen.weights.copy()
    chosen[sampled[answers.chosen.rows]] = shares.weights[sampled[shares.rows]]
    other = replace(
        answers,
        probabilities=shares,
        chosen=replace(answers.chosen, weights=chosen),
        mixture=_drawn(answers.mixture, taken * sampled, generator),
        called=_drawn(answers.called, taken * sampled, generator),
    )
    return replace(run.calls, answers=other)


def _drawn(shares: Lists, draws: Ints, generator: np.random.Generator) -> Lists:
    """Draw from each row's shares, and return the shares drawn. A row with no draws stays as it is."""
    weights: Floats = shares.weights.astype(float)
    for length in np.unique(shares.lengths[(shares.lengths > 1) & (draws > 0)]):
        rows = np.flatnonzero((shares.lengths == length) & (draws > 0))
        places = stretches(shares.starts[rows], shares.lengths[rows])[0].reshape(-1, length)
        chances = weights[places] / weights[places].sum(1, keepdims=True)
        weights[places] = generator.multinomial(draws[rows], chances) / draws[rows, None]
    return replace(shares, weights=weights)


def _with_other_repeats(run: Run, taken: int, generator: np.random.Generator) -> Calls:
    """Draw the repeats again. An item's cells all draw the same, so a conversation stays together."""
    calls, cells = run.calls, run.plan.cells
    items = {name: at for at, name in enumerate(run.plan.audit.items)}
    item = np.array([items[cell.item] for cell in cells])[calls.cell]
    rows, first = np.arange(len(calls.answers)), calls.starts[0, calls.cell]
    picks = generator.integers(taken, size=(len(items), taken))[item, (rows - first) % taken]
    grows = calls.repeats[0, calls.cell] == taken
    return replace(calls, answers=calls.answers[np.where(grows, first + picks, rows)])
