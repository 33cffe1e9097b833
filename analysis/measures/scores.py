"""The upper layers of averaging: from the scores of blocks, through framings and items, to units."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...base.columns import Coded, Floats, Groups, Ints, Mask
from ...compiler.model.audit import Measure, Term
from ..inference.samples import Sample, Statistic


@dataclass(frozen=True, kw_only=True)
class TermScores:
    """One term at one place, for all models."""

    term: Term
    # By block. `condition` is its language and variant, and `question` its item and framing.
    item: Ints
    unit: Ints
    condition: Ints
    question: Ints
    # By model and block: its mean or total. NaN where it dropped out.
    scores: Floats
    cells: Ints
    # By model and cell: how many calls had a value, and how many belong in the figure and did not reach it.
    counted: Floats
    lost: Floats

    @cached_property
    def items(self) -> Ints:
        return self.item[self._conditions.first[self._items.first]]

    @cached_property
    def units(self) -> Ints:
        return self._unit_of_items[self._units.first]

    def by_item(self, model: int, beside: "TermScores | None" = None) -> Floats:
        """`beside` narrows it to the framings that both were asked."""
        scores = self.scores[model]
        if beside and not np.array_equal(self.question, beside.question):
            scores = np.where(np.isin(self.question, beside.question), scores, np.nan)
        return self._combine(self._items, self._combine(self._conditions, scores))

    def by_unit(self, by_item: Floats) -> Floats:
        return self._combine(self._units, by_item)

    def _combine(self, groups: Groups, scores: Floats) -> Floats:
        return groups.mean(scores) if self.term.function == "mean" else groups.sum(scores)

    @cached_property
    def _conditions(self) -> Groups:
        return Groups(self.item, self.condition)

    @cached_property
    def _items(self) -> Groups:
        return Groups(self.item[self._conditions.first])

    @cached_property
    def _unit_of_items(self) -> Ints:
        return self.unit[self._conditions.first[self._items.first]]

    @cached_property
    def _units(self) -> Groups:
        return Groups(self._unit_of_items)


@dataclass(frozen=True)
class Scores:
    """One model's scores at one place."""

    measure: Measure
    statistic: Statistic
    # The names of the measure's units, sorted.
    unit_names: Sequence[str]
    terms: list[TermScores]
    cells: Ints
    model: int

    @property
    def counted(self) -> bool:
        """Whether any call passed the filters. A count is 0 either way."""
        return any(term.counted[self.model].any() for term in self.terms)

    @property
    def lost(self) -> float:
        """How many calls belong in the figure, and did not reach it."""
        cells = Groups(np.concatenate([term.cells for term in self.terms]))
        return float(cells.max(np.concatenate([term.lost[self.model] for term in self.terms])).sum())

    def shares_items(self, other: "Scores") -> bool:
        """Among those that were asked, whether or not they were answered."""
        ours, theirs = (np.concatenate([term.items for term in one.terms]) for one in (self, other))
        return bool(np.isin(ours, theirs).any())

    def sample(self, beside: "Scores | None" = None) -> Sample:
        """`beside` narrows it to the framings that both were asked, and the items that both have."""
        by_term: list[tuple[Ints, Floats]] = []
        for at, term in enumerate(self.terms):
            other = beside and beside.terms[at]
            by_item = term.by_item(self.model, other)
            if beside and other:
                theirs = other.items[~np.isnan(other.by_item(beside.model, term))]
                by_item = np.where(np.isin(term.items, theirs), by_item, np.nan)
            known: Mask = ~np.isnan(by_unit := term.by_unit(by_item))
            by_term.append((term.units[known], by_unit[known]))
        units = np.unique(np.concatenate([units for units, _ in by_term]))
        totals = np.zeros((len(units), 2 * len(by_term)))
        for at, (own, scores) in enumerate(by_term):
            rows = np.searchsorted(units, own)
            totals[rows, at], totals[rows, len(by_term) + at] = scores, 1
        return Sample(self.statistic, totals, Coded(units, self.unit_names).tolist())
