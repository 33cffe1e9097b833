"""Tables that need several models or languages: what explains an index, and how instruments rank models."""

from collections.abc import Collection, Iterator, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from ...base.columns import Coded, Groups, Ints
from ...compiler.model.audit import BASE
from ..inference.estimates import estimate_difference
from ..inference.statistics import NOISE
from ..measures.scores import Scores
from ..measures.scoring import Scoring
from ..results import POOLED, Place
from ..tables import FactorRow, RankingRow, ReversalRow


def factors(scoring: Scoring, measures: Collection[str]) -> Iterator[FactorRow]:
    for name in measures if len(scoring.run.models) > 1 else ():
        measure = scoring.audit.measures[name]
        if measure.kind != "index" or measure.by:
            continue
        rows = [
            (unit, model, place.language, score)
            for model, places in scoring.scores_of(name).items()
            for place, scores in places.items()
            if place.variant == BASE
            for sample in [scores.sample()]
            for unit, score in zip(sample.units, sample.own.tolist(), strict=True)
        ]
        if len({row[1] for row in rows}) > 1:
            yield from _decompose(name, *zip(*rows, strict=True))


def rankings(scoring: Scoring, measures: Collection[str]) -> Iterator[RankingRow]:
    for name, language, instruments in _rankings(scoring, measures):
        for measure, (sign, by_model) in instruments.items():
            values = {
                model: value
                for model, scores in by_model.items()
                if (value := scores.sample().value) is not None
            }
            for model in sorted(values, key=lambda model: -sign * values[model]):
                rank = 1 + sum(sign * (other - values[model]) > NOISE for other in values.values())
                yield {
                    "ranking": name,
                    "language": language,
                    "measure": measure,
                    "model": model,
                    "estimate": values[model],
                    "rank": rank,
                }


def reversals(scoring: Scoring, measures: Collection[str]) -> Iterator[ReversalRow]:
    """Two models that one instrument orders one way, and another the other way."""
    for name, language, instruments in _rankings(scoring, measures):
        for a, b in combinations(scoring.run.names, 2):
            leads: dict[str, tuple[float, bool]] = {}
            for measure, (sign, by_model) in instruments.items():
                found = estimate_difference(by_model[a].sample(by_model[b]), by_model[b].sample(by_model[a]))
                if found.estimate is not None and abs(found.estimate) > NOISE:
                    clear = found.low is not None and found.high is not None and found.low * found.high > 0
                    leads[measure] = (sign * found.estimate, clear)
            for first, second in combinations(leads, 2):
                if leads[first][0] * leads[second][0] < 0:
                    ahead, behind = (a, b) if leads[first][0] > 0 else (b, a)
                    yield {
                        "ranking": name,
                        "language": language,
                        "model": ahead,
                        "other": behind,
                        "ahead_on": first,
                        "ahead_by": abs(leads[first][0]),
                        "behind_on": second,
                        "behind_by": abs(leads[second][0]),
                        "clear": leads[first][1] and leads[second][1],
                    }


def _rankings(
    scoring: Scoring, measures: Collection[str]
) -> Iterator[tuple[str, str, dict[str, tuple[int, dict[str, Scores]]]]]:
    for name, signs in scoring.audit.rankings.items() if len(scoring.run.models) > 1 else ():
        for language in (*scoring.audit.languages, None) if set(signs) <= set(measures) else ():
            instruments: dict[str, tuple[int, dict[str, Scores]]] = {}
            for measure, sign in signs.items():
                place = Place(language, None if "variant" in scoring.audit.measures[measure].pool else BASE)
                if by_model := {
                    model: places[place]
                    for model, places in scoring.scores_of(measure).items()
                    if place in places
                }:
                    instruments[measure] = (sign, by_model)
            yield name, language or POOLED, instruments


def _decompose(measure: str, *columns: Sequence[Any]) -> Iterator[FactorRow]:
    """Least squares. A main effect is what leaving it out of the additive model adds to the residual."""
    *labels, scores = columns
    values, (unit, model, language) = np.array(scores), (Coded.of(column).codes for column in labels)
    crossed = model * (language.max() + 1) + language

    def residual(absorbed: Ints, *others: Ints) -> float:
        # Subtracting group means fits one factor without a column for each of what may be thousands of units.
        columns = np.column_stack([values, *(labels[:, None] == np.unique(labels) for labels in others)])
        groups = Groups(absorbed)
        centred = columns - groups.complete_mean(columns.T).T[groups.of]
        fitted = centred[:, 1:] @ np.linalg.lstsq(centred[:, 1:], centred[:, 0], rcond=1e-9)[0]
        return float(((centred[:, 0] - fitted) ** 2).sum())

    total, additive, rest = (
        float(values.var() * len(values)),
        residual(unit, model, language),
        residual(unit, crossed),
    )
    effects = {
        "unit": residual(model, language) - additive,
        "model": residual(unit, language) - additive,
        "language": residual(unit, model) - additive,
        "model x language": additive - rest,
        "residual": rest,
    }
    for term, squares in effects.items() if total > NOISE else ():
        squares = max(squares, 0.0)
        partial = squares / (squares + rest) if term != "residual" and squares + rest > NOISE else None
        yield {
            "measure": measure,
            "rows": len(values),
            "term": term,
            "sum_of_squares": squares,
            "share": squares / total,
            "partial_eta_squared": partial,
        }
