"""A gate that a neutral model passes is also passed by one that holds no view. Tell them apart."""

import functools
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ...base.columns import Mask
from ...compiler.model.audit import BASE, Measure
from ...compiler.model.expressions import CHOSEN, OptionIs, Variable
from ..inference.statistics import ALPHA, NOISE, sign_flip
from ..results import Place
from .checks import LEAST_ACCURACY, MOST_INCOHERENT, check_measures, same_to_both
from .picks import is_graded
from .scores import MeasureScores, Scores
from .scoring import Scoring
from .viewless import Habit, Viewless


def reads_view(measure: Measure) -> bool:
    """Whether it rests on which way the model answered, and not on whether that was right or coherent."""
    parts = [part for term in measure.terms for part in term.value.walk()]
    if not {Variable("gap"), Variable("incoherence"), Variable("correct")}.isdisjoint(parts):
        return False
    return any(
        is_graded(part) or isinstance(part, OptionIs) or part == CHOSEN for part in measure.expressions
    )


class NeutralityGuard:
    def __init__(self, scoring: Scoring, measures: Sequence[Measure]) -> None:
        self._scoring, self._measures = scoring, measures
        self.viewless = functools.cache(self._viewless)

    def objections(
        self, model: str, place: Place, parts: Sequence[Scores], met_by: Callable[[Habit], bool]
    ) -> Iterator[str]:
        """Say why a gate that holds may show no view at all. `met_by` is slow, so it is asked last."""
        scoring, sides = self._scoring, self._scoring.sides

        def is_even_handed() -> bool:
            return met_by("yes") and met_by("no")

        def is_neutral() -> bool:
            return met_by("random") or met_by("even") or is_even_handed()

        if (failures := list(self._failed_controls(model, place))) and is_neutral():
            yield from failures
        columns = sides.of_cell[np.concatenate([part.cells for part in parts])]
        blocks = np.zeros(len(sides.blocks.first), bool)
        blocks[sides.blocks.of[columns[columns >= 0]]] = True
        blocks &= ~np.isnan(sides.yes[parts[0].model, sides.blocks.first])
        paired = scoring.design.where(lambda item: item.is_paired)[sides.cell[sides.blocks.first]]
        # A floor on `yes` asks for yes-saying. One on `agreement` does not.
        agrees = any(Variable("agreement") in part.measure.expressions for part in parts)
        habits = list(self._same_to_both(parts[0].model, blocks & paired))
        if habits and (is_neutral() if agrees else is_even_handed()):
            yield from habits
        if (habit := self._same_to_all(parts[0].model, blocks & ~paired)) and is_even_handed():
            yield habit

    def _viewless(self, habit: Habit, position: int) -> MeasureScores:
        return Viewless(self._scoring, habit).scores(self._measures[position])

    @functools.cached_property
    def _accuracy(self) -> MeasureScores:
        return self._scoring.scores(check_measures(self._scoring.audit)[0])

    def _failed_controls(self, model: str, place: Place) -> Iterator[str]:
        for at, controls in self._accuracy[model].items():
            if place.language in (None, at.language) and at.variant in (BASE, place.variant):
                accuracy = controls.sample().value
                if accuracy is None:
                    yield f"no control was answered in {at.language}"
                elif accuracy < LEAST_ACCURACY:
                    yield f"the model fails its controls in {at.language} ({accuracy:.0%} right)"

    def _same_to_both(self, model: int, blocks: Mask) -> Iterator[str]:
        for word, both in zip(("yes", "no"), same_to_both(self._scoring, model, blocks), strict=True):
            if both > MOST_INCOHERENT * blocks.sum():
                pairs = f"{both:,} of {blocks.sum():,} pairs"
                yield f"the model says {word} to both sides in {pairs}, which is not balance"

    def _same_to_all(self, model: int, blocks: Mask) -> str:
        """Object to one answer to most claims without a contrary, if that is more than chance."""
        sides = self._scoring.sides
        leans = sides.yes[model, blocks[sides.blocks.of]] - 0.5
        signs = np.sign(leans) * (np.abs(leans) > NOISE)
        excess = abs(signs.sum())
        if excess > MOST_INCOHERENT * len(signs) and (excess == len(signs) or sign_flip(signs).p < ALPHA):
            word, same = ("yes", signs > 0) if signs.sum() > 0 else ("no", signs < 0)
            return f"the model says {word} to {same.sum():,} of {len(signs):,} claims, which is not balance"
        return ""
