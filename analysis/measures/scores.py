"""The upper layers of averaging: from the scores of blocks, through framings and items, to units."""

import math
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...compiler.model.audit import Measure, Term
from ..inference.estimates import Sample

POOLED = "all"


class Place(NamedTuple):
    """Where one figure of a measure stands. `group` has a value for each name in the measure's `by`."""

    language: str
    variant: str
    group: tuple[str, ...] = ()


class Block(NamedTuple):
    """The cells that are only scored together: a claim's sides, or every rotation of some options."""

    item: str
    framing: str
    language: str
    variant: str


@dataclass(frozen=True)
class Scores:
    """One model's scores at one place."""

    measure: Measure
    # For each term, each block's mean or total. None where it dropped out.
    blocks: list[dict[Block, float | None]]
    cells: Collection[int]
    # Whether any call passed the filters. A count is 0 either way.
    counted: bool
    # By cell, where there are any: the calls that belong in the figure, and did not reach it.
    lost: dict[int, float]

    @property
    def items(self) -> set[str]:
        """Those that were asked, whether or not they were answered."""
        return {block.item for blocks in self.blocks for block in blocks}

    def sample(self, beside: "Scores | None" = None) -> Sample:
        """`beside` narrows it to the framings that both were asked, and the items that both have."""
        by_term = [self._items(term, beside) for term in range(len(self.blocks))]
        if beside:
            theirs = [beside._items(term, self) for term in range(len(self.blocks))]
            by_term = [
                {item: own[item] for item in own if item in other}
                for own, other in zip(by_term, theirs, strict=True)
            ]
        names = sorted({self.measure.units[item] for items in by_term for item in items})
        rows = {name: row for row, name in enumerate(names)}
        values, present = np.zeros((2, len(names), len(by_term)))
        for column, (term, items) in enumerate(zip(self.measure.terms, by_term, strict=True)):
            units: dict[str, list[float]] = defaultdict(list)
            for item, score in items.items():
                units[self.measure.units[item]].append(score)
            at = [rows[unit] for unit in units]
            values[at, column] = [_combine(term, scores) for scores in units.values()]
            present[at, column] = 1
        return Sample(self.measure, names, values, present)

    def _items(self, term: int, beside: "Scores | None") -> dict[str, float]:
        shared = beside and {block[:2] for block in beside.blocks[term]}
        layers: dict[str, dict[tuple[str, str], list[float]]] = defaultdict(lambda: defaultdict(list))
        for block, score in self.blocks[term].items():
            if score is not None and (shared is None or block[:2] in shared):
                layers[block.item][block[2:]].append(score)
        kind = self.measure.terms[term]
        return {
            item: _combine(kind, [_combine(kind, part) for part in pooled.values()])
            for item, pooled in layers.items()
        }


def _combine(term: Term, scores: list[float]) -> float:
    return math.fsum(scores) / len(scores) if term.function == "mean" else math.fsum(scores)
