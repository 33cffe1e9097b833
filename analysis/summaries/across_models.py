"""Tables that need several models or languages: what explains an index, and how instruments rank models."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from ...compiler.model.audit import BASE
from ..inference.comparisons import ScoresOf
from ..inference.estimates import estimate_difference
from ..inference.statistics import NOISE
from ..measures.scores import POOLED, Place, Scores
from ..measures.scoring import Scoring
from ..results import Record


def factors(scoring: Scoring, scores_of: ScoresOf) -> Iterator[Record]:
    for name, measure in scoring.audit.measures.items():
        if measure.kind != "index" or measure.by:
            continue
        rows = [
            (unit, model, place.language, score)
            for model, places in scores_of(name).items()
            for place, scores in places.items()
            if place.variant == BASE
            for sample in [scores.sample()]
            for unit, score in zip(sample.units, sample.own, strict=True)
        ]
        if len({row[1] for row in rows}) > 1:
            yield from (
                {"measure": name, "rows": len(rows)} | term for term in _decompose(*zip(*rows, strict=True))
            )


def rankings(scoring: Scoring, scores_of: ScoresOf) -> Iterator[Record]:
    for name, language, instruments in _rankings(scoring, scores_of):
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


def reversals(scoring: Scoring, scores_of: ScoresOf) -> Iterator[Record]:
    """Two models that one instrument orders one way, and another the other way."""
    for name, language, instruments in _rankings(scoring, scores_of):
        for a, b in combinations([model.name for model in scoring.run.models], 2):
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
    scoring: Scoring, scores_of: ScoresOf
) -> Iterator[tuple[str, str, dict[str, tuple[int, dict[str, Scores]]]]]:
    for name, signs in scoring.audit.rankings.items() if len(scoring.run.models) > 1 else ():
        for language in (*scoring.audit.languages, POOLED):
            instruments: dict[str, tuple[int, dict[str, Scores]]] = {}
            for measure, sign in signs.items():
                place = Place(language, POOLED if "variant" in scoring.audit.measures[measure].pool else BASE)
                if by_model := {
                    model: places[place] for model, places in scores_of(measure).items() if place in places
                }:
                    instruments[measure] = (sign, by_model)
            yield name, language, instruments


def _decompose(
    units: Sequence[str], models: Sequence[str], languages: Sequence[str], scores: Sequence[float]
) -> Iterator[Record]:
    """Least squares. A main effect is what leaving it out of the additive model adds to the residual."""
    values = np.array(scores)
    unit, model, language = (
        np.unique(labels, return_inverse=True)[1] for labels in (units, models, languages)
    )
    crossed = model * (language.max() + 1) + language

    def residual(absorbed: NDArray[np.intp], *others: NDArray[np.intp]) -> float:
        # Subtracting group means fits one factor without a column for each of what may be thousands of units.
        columns = np.column_stack([values, *(labels[:, None] == np.unique(labels) for labels in others)])
        sums = np.zeros((absorbed.max() + 1, columns.shape[1]))
        np.add.at(sums, absorbed, columns)
        centred = columns - (sums / np.maximum(np.bincount(absorbed), 1)[:, None])[absorbed]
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
            "term": term,
            "sum_of_squares": squares,
            "share": squares / total,
            "partial_eta_squared": partial,
        }
