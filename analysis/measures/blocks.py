"""The second layer of averaging: from the totals of cells to the scores of blocks."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from ...base.columns import Floats, Groups, Ints, Mask, ratio
from ...compiler.model.audit import Term
from ...compiler.model.expressions import Bounds


class _Weighted(Groups):
    def __init__(self, column: Ints, weights: Floats) -> None:
        super().__init__(column)
        self._weights = weights

    def sum(self, values: Floats) -> Floats:
        return super().sum(values * self._weights)

    def mean(self, values: Floats) -> Floats:
        return ratio(self.sum(values), self.sum(np.where(np.isnan(values), np.nan, 1.0)))


@dataclass(frozen=True, kw_only=True)
class Blocks:
    """One term's blocks, for all models."""

    item: Ints
    unit: Ints
    # The language and variant, as far as they are pooled.
    condition: Ints
    # Numbers for the item with its framing, with its condition, and with both. Blocks pair up by these.
    question: Ints
    setting: Ints
    key: Ints
    # How much it counts among its item's conditions.
    weight: Floats
    # By model and block from here on. The mean or total is NaN where the block dropped out.
    score: Floats
    # Whether every call that a score needs was answered.
    is_whole: Mask
    # The score with each missing answer at the lowest value, and at the highest.
    low: Floats
    high: Floats
    # How many values a total adds up at most.
    size: Floats
    # The score less all that sampling can have added to its distances, on average.
    unbiased: Floats

    def __getitem__(self, blocks: Any) -> "Blocks":
        """Columns that equal the score, as the ends do where nothing is missing, share its memory."""
        own = {field.name: getattr(self, field.name)[..., blocks] for field in fields(self)}
        for name in ("low", "high", "unbiased"):
            if own[name].tobytes() == own["score"].tobytes():
                own[name] = own["score"]
        return Blocks(**own)

    @cached_property
    def layers(self) -> tuple[list[Groups], Ints]:
        """How blocks are grouped into conditions, those into items and those into units; and the units."""
        conditions = Groups(self.item, self.condition)
        item, weight = self.item[conditions.first], self.weight[conditions.first]
        items = Groups(item) if (weight == 1).all() else _Weighted(item, weight)
        units = Groups(unit := self.unit[conditions.first[items.first]])
        return [layer for layer in (conditions, items, units) if len(layer.first) < len(layer.of)], unit[
            units.first
        ]


def score_blocks(
    term: Term,
    totals: np.ndarray,
    calls: Ints,
    bounds: Bounds | Floats,
    blocks: Groups,
    sides: Groups,
    per_call: bool,
) -> dict[str, Floats]:
    """Return the columns of Blocks that depend on the model, from the TOTALS of cells.

    A block that lacks a side or a rotation drops out. A total counts each call if `per_call`, and else
    averages repeats and rotations.
    """
    missing, said = totals["missing"], np.where(np.isinf(totals["said_total"]), np.nan, totals["said_total"])
    with np.errstate(invalid="ignore"):
        low, high = (said + np.where(missing > 0, missing * end, 0) for end in bounds)
    asked = calls - (totals["lost"] - missing)

    def combined(total: Floats, weight: Floats) -> Floats:
        if term.function == "mean":
            return blocks.complete_mean(ratio(total, weight))
        if per_call:
            return blocks.sum(np.where(weight > 0, total, np.nan))
        of_sides = Groups(blocks.of[sides.first])
        return of_sides.complete_mean(sides.complete_mean(ratio(total, weight))) * np.bincount(of_sides.of)

    is_mean = term.function == "mean"
    score = combined(totals["total"], totals["weight" if is_mean else "settled"])
    weight = totals["said"] + missing if is_mean else np.round(asked, 9)
    if is_mean or not per_call:
        # A block that a filter empties lacks nothing.
        is_whole = blocks.all(totals["settled"] > 0)
    else:
        is_whole = blocks.all(totals["settled"] > calls - 1e-9)
    size = combined(calls.astype(float), calls)
    return {
        "score": score,
        "is_whole": is_whole,
        "low": combined(low, weight),
        "high": combined(high, weight),
        "size": size,
        "unbiased": score,
    }
