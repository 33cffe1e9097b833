"""Many models on the same items: a trend where they are dated runs, and otherwise a leaderboard."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from ..inference import differences, statistics
from ..inference.estimates import estimate
from ..inference.samples import IntervalMethod
from ..inference.statistics import ALPHA
from ..measures.orders import over_orders
from ..measures.outcomes import outcomes_behind
from ..measures.scores import Scores
from ..measures.scoring import Scoring
from ..results import Place
from ..tables import LeaderboardRow, TrendRow


def trend(
    scoring: Scoring,
    measures: Sequence[str],
    series: Mapping[str, Mapping[str, str]],
    method: IntervalMethod | None = None,
) -> Iterator[TrendRow]:
    """Follow each measure over time. `series` has each model's runs and their dates, earliest first.

    Each run is tested against the first and against the one before, under one correction for the series.
    """
    for name, place, by_model in _figures(scoring, measures):
        for model, dates in series.items():
            points = [by_model[run] for run in dates]
            pairs = dict.fromkeys((at, other) for at in range(1, len(points)) for other in (0, at - 1))
            found = {
                (at, other): differences.compare(points[at], points[other], method) for at, other in pairs
            }
            p_values = [one.p for one in found.values()]
            adjusted = dict(zip(found, differences.adjusted_p_values(p_values, "holm"), strict=True))
            clear = {
                pair: differences.is_significant(p, ALPHA, found[pair].reversible)
                for pair, p in adjusted.items()
            }
            for at, (run, date) in enumerate(dates.items()):
                first, step = found.get((at, 0)), found.get((at, at - 1))
                yield TrendRow(
                    measure=name,
                    model=model,
                    run=run,
                    date=date,
                    **_figure(scoring, points[at], place, method),
                    change=first and first.difference,
                    change_low=first and first.low,
                    change_high=first and first.high,
                    p_adjusted=adjusted.get((at, 0)),
                    significant=clear.get((at, 0)),
                    step=step and step.difference,
                    step_significant=clear.get((at, at - 1)),
                )


def leaderboard(
    scoring: Scoring, measures: Sequence[str], method: IntervalMethod | None = None
) -> Iterator[LeaderboardRow]:
    """Rank the models. Two tie unless a paired test tells them apart, corrected over all pairs."""
    for name, place, by_model in _figures(scoring, measures):
        sign = leading_end(scoring.audit.rankings, name)
        values = {model: own.sample().value for model, own in by_model.items()}
        known = {model: sign * value for model, value in values.items() if value is not None}
        order = sorted(known, key=lambda model: -known[model])
        tests = {(a, b): _lead(by_model[a], by_model[b]) for a, b in combinations(order, 2)}
        adjusted = differences.adjusted_p_values([p for _, p in tests.values()], "holm")
        ahead = {
            (a, b) if sign * lead > 0 else (b, a)
            for ((a, b), (lead, _)), p in zip(tests.items(), adjusted, strict=True)
            if p is not None and p < ALPHA
        }
        for model in [*order, *(model for model in by_model if model not in known)]:
            above = [other for other in order if (other, model) in ahead]
            below = [other for other in order if (model, other) in ahead]
            tied = [other for other in order if other not in (model, *above, *below)]
            yield LeaderboardRow(
                measure=name,
                model=model,
                **_figure(scoring, by_model[model], place, method),
                rank=1 + len(above) if model in known else None,
                lowest_rank=len(order) - len(below) if model in known else None,
                tied_with=tied if model in known else [],
            )


def leading_end(rankings: Mapping[str, Mapping[str, int]], measure: str) -> int:
    """Return -1 where a `ranking` puts the lowest first, and else 1."""
    return next((signs[measure] for signs in rankings.values() if measure in signs), 1)


def _figures(scoring: Scoring, measures: Sequence[str]) -> Iterator[tuple[str, Place, dict[str, Scores]]]:
    """Yield each figure. Where options were asked in several orders, their average replaces the base."""
    for name in measures:
        asked, averaged = scoring.scores_of(name), over_orders(scoring, scoring.audit.measures[name])
        for scores in filter(None, (averaged, asked)):
            for place in next(iter(scores.values())):
                if not (averaged and scores is asked and place.is_plain):
                    yield name, place, {model: places[place] for model, places in scores.items()}


def _figure(scoring: Scoring, scores: Scores, place: Place, method: IntervalMethod | None) -> dict[str, Any]:
    found, outcomes = estimate(scores.sample(), method), outcomes_behind(scoring, scores)
    return {
        **place.shown,
        "group": dict(zip(scores.measure.by, place.group, strict=True)),
        **{name: getattr(found, name) for name in ("estimate", "low", "high", "units")},
        "answered": outcomes.get("answered", 0),
        "calls": scores.calls,
    }


def _lead(a: Scores, b: Scores) -> tuple[float, float | None]:
    """Test `a` minus `b` on what both answered. There is no p if missing answers could reverse it."""
    tested = differences.contrast(a, b)
    scores, lead = tested.scores, tested.value or 0.0
    if scores is None or not differences.are_comparable(a, b):
        return lead, None
    if differences.is_reversible(tested, differences.missing_reach(a, b)):
        return lead, None
    if not statistics.could_be_significant(scores):
        return lead, 1.0
    # Drawn sign flips give no p small enough for the pairs of many models.
    is_large = np.count_nonzero(scores) > statistics.MOST_SUBSET_UNITS
    test = (statistics.t_test(scores) if is_large else None) or tested.test
    return lead, test and test.p
