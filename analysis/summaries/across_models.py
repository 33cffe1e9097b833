"""Tables that need several models or languages: what explains an index, and how instruments rank models."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, groupby
from typing import Any

import numpy as np

from ...base.columns import Coded, Groups, Ints
from ...compiler.model.audit import BASE
from ..inference.differences import adjusted_p_values, contrast, is_reversible, missing_reach
from ..inference.estimates import Contrast
from ..inference.statistics import ALPHA, NOISE, could_be_significant
from ..measures.scores import Scores
from ..measures.scoring import Scoring
from ..results import POOLED, Place
from ..tables import FactorRow, RankingRow, ReversalRow


def factors(scoring: Scoring, measures: Collection[str]) -> Iterator[FactorRow]:
    if len(scoring.run.models) < 2:
        return
    for name in measures:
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
    """Find two models that one instrument orders one way, and another the other way."""
    for name, found in groupby(_rankings(scoring, measures), lambda ranking: ranking[0]):
        leads = [
            _Lead(language, a, b, measure, sign * (tested.value or 0.0), tested, (by_model[a], by_model[b]))
            for _, language, instruments in found
            for a, b in combinations(scoring.run.names, 2)
            for measure, (sign, by_model) in instruments.items()
            for tested in [contrast(by_model[a], by_model[b])]
        ]
        pairs = [
            (first, second)
            for _, own in groupby(leads, lambda lead: (lead.language, lead.a, lead.b))
            for first, second in combinations((lead for lead in own if abs(lead.size) > NOISE), 2)
            if first.size * second.size < 0
        ]
        # Every lead could have been in a reversal, so all count in the correction.
        involved = list({lead: None for pair in pairs for lead in pair if lead.may_be_clear})
        p_values = [lead.contrast.test and lead.contrast.test.p for lead in involved]
        adjusted = adjusted_p_values(p_values, "holm", len(leads) - len(involved))
        clear = {
            lead
            for lead, p in zip(involved, adjusted, strict=True)
            if p is not None and p < ALPHA and not is_reversible(lead.contrast, missing_reach(*lead.sides))
        }
        for first, second in pairs:
            ahead, behind = (first.a, first.b) if first.size > 0 else (first.b, first.a)
            yield ReversalRow(
                ranking=name,
                language=first.language,
                model=ahead,
                other=behind,
                ahead_on=first.measure,
                ahead_by=abs(first.size),
                behind_on=second.measure,
                behind_by=abs(second.size),
                clear=first in clear and second in clear,
            )


@dataclass(frozen=True, eq=False)
class _Lead:
    """How far model `a` is ahead of `b` on one measure."""

    language: str
    a: str
    b: str
    measure: str
    size: float
    contrast: Contrast
    sides: tuple[Scores, Scores]

    @property
    def may_be_clear(self) -> bool:
        scores = self.contrast.scores
        return scores is not None and could_be_significant(scores)


def _rankings(
    scoring: Scoring, measures: Collection[str]
) -> Iterator[tuple[str, str, dict[str, tuple[int, dict[str, Scores]]]]]:
    if len(scoring.run.models) < 2:
        return
    for name, signs in scoring.audit.rankings.items():
        if not set(signs).issubset(measures):
            continue
        for language in (*scoring.audit.languages, None):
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
    """Fit by least squares. A main effect is what the additive model's residual gains without it."""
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
    if not (total > NOISE):
        return
    for term, squares in effects.items():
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
