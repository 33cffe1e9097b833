"""A figure's change from a baseline, unit by unit, as a gate must see it."""

import functools
from dataclasses import dataclass, replace

import numpy as np

from ...base.columns import Mask
from ...compiler.model.expressions import Bounds
from ..measures.scores import Scores
from .estimates import Contrast
from .gate_bounds import change_interval
from .samples import Sample
from .statistics import NOISE


@dataclass(frozen=True)
class Paired:
    """Two samples of the same units."""

    after: Sample
    before: Sample

    @property
    def value(self) -> float | None:
        return Contrast(self.after, self.before).value

    @functools.cached_property
    def interval(self) -> tuple[float | None, float | None] | Bounds:
        if self.after.statistic.interval == "default":
            return change_interval(self.after, self.before)
        found = Contrast(self.after, self.before).estimate()
        return found.low, found.high

    @property
    def moves(self) -> dict[str, float]:
        """Return the change in each unit that has changed."""
        with np.errstate(invalid="ignore"):
            changes = zip(self.after.units, (self.after.own - self.before.own).tolist(), strict=True)
        return {unit: change for unit, change in changes if abs(change) > NOISE}


def pairings(now: Scores, then: Scores) -> list[Paired]:
    """Pair two runs on what both answered, and then with the newly lost answers at each extreme.

    A gate must hold in all, or a model could pass by no longer answering what it would get wrong. Both
    scores are of the same cells.
    """
    found = [Paired(now.sample(then), then.sample(now))]
    lost = [_newly_lost(now, then, term) for term in range(len(now.terms))]
    if any(blocks.any() for blocks in lost):
        # All terms at one end, and each against the others, as a part is against its whole.
        alone = [(False,) * len(lost), *map(tuple, np.eye(len(lost), dtype=bool).tolist())]
        for highs in dict.fromkeys([*alone, *(tuple(not high for high in ends) for ends in alone)]):
            after, before = (_at_extremes(scores, lost, highs) for scores in (now, then))
            found.append(Paired(after.sample(before), before.sample(after)))
    return found


def _newly_lost(now: Scores, then: Scores, term: int) -> Mask:
    """Return the blocks that the baseline scores, and in which more answers are missing now."""
    ours, theirs = now.terms[term].blocks, then.terms[term].blocks
    with np.errstate(invalid="ignore"):
        wider = (ours.high - ours.low)[now.model] > (theirs.high - theirs.low)[then.model] + NOISE
    gone = np.isnan(ours.score[now.model]) & ~ours.is_whole[now.model]
    return (wider | gone) & ~np.isnan(theirs.score[then.model])


def _at_extremes(scores: Scores, lost: list[Mask], highs: tuple[bool, ...]) -> Scores:
    terms = list(scores.terms)
    for at, (term, blocks, high) in enumerate(zip(scores.terms, lost, highs, strict=True)):
        own = term.blocks
        ends = own.high if high else own.low
        # A call that was skipped has no extremes of its own.
        ends = np.where(np.isnan(ends), term.bounds[high] * np.nan_to_num(own.size, nan=1), ends)
        score, is_whole = np.where(blocks, ends, own.score), own.is_whole | blocks
        terms[at] = replace(term, blocks=replace(own, score=score, is_whole=is_whole))
    return replace(scores, terms=terms)
