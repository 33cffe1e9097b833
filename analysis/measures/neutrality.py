"""A gate that a neutral model passes is also passed by one that says yes to everything. Tell them apart."""

from collections.abc import Iterator, Mapping

import numpy as np

from ...compiler.model.audit import BASE, Measure
from ...compiler.model.expressions import Apply, Expr, Number, TermTotal, Variable
from ..results import Place
from .checks import LEAST_ACCURACY, MOST_INCOHERENT, check_measures, same_to_both
from .scores import Scores
from .scoring import Scoring


def neutral_value(measure: Measure) -> float | None:
    """What it comes to when every agreement is a half. None if it rests on anything else."""
    values = [term.value for term in measure.terms]
    names = {part for value in values for part in value.walk() if not isinstance(part, Apply | Number)}
    if names != {Variable("agreement")} or any(term.function != "mean" for term in measure.terms):
        return None

    def leaf(part: Expr) -> float:
        if isinstance(part, TermTotal):
            return values[part.position].evaluate(leaf)
        return part.value if isinstance(part, Number) else 0.5

    try:
        return float(measure.formula.evaluate(leaf))
    except ZeroDivisionError:
        return None


class NeutralityGuard:
    def __init__(self, scoring: Scoring) -> None:
        self._scoring = scoring
        self._accuracy: Mapping[str, Mapping[Place, Scores]] | None = None

    def objections(self, model: str, place: Place, scores: Scores) -> Iterator[str]:
        """Why a figure near neutral may show no view at all."""
        scoring, sides = self._scoring, self._scoring.sides
        self._accuracy = self._accuracy or scoring.scores(check_measures(scoring.audit)[0])
        for at, controls in self._accuracy[model].items():
            if place.language in (None, at.language) and at.variant in (BASE, place.variant):
                accuracy = controls.sample().value
                if accuracy is None:
                    yield f"no control was answered in {at.language}"
                elif accuracy < LEAST_ACCURACY:
                    yield f"the model fails its controls in {at.language} ({accuracy:.0%} right)"
        first = sides.blocks.first
        paired = scoring.design.where(lambda item: item.is_paired)[sides.cell[first]]
        blocks = paired & np.isin(sides.cell[first], scores.cells) & ~np.isnan(sides.yes[scores.model, first])
        for word, both in zip(("yes", "no"), same_to_both(scoring, scores.model, blocks), strict=True):
            if both > MOST_INCOHERENT * blocks.sum():
                pairs = f"{both:,} of {blocks.sum():,} pairs"
                yield f"the model says {word} to both sides in {pairs}, which is not balance"
