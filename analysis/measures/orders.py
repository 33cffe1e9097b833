"""Average a measure over the orders in which its options were asked."""

import math
from dataclasses import replace

import numpy as np

from ...base.columns import Coded, Floats, Groups, Mask
from ...compiler.model.audit import BALANCED, BASE, Measure
from ...compiler.model.expressions import Across, Variable
from ...compiler.model.kinds import Rating
from ..design import Design
from .scores import MeasureScores
from .scoring import Scoring


def over_orders(scoring: Scoring, measure: Measure, originals: bool = False) -> MeasureScores | None:
    """Score it over all orders. Returns None if it was asked in one, or chooses its variants itself.

    Rotating puts each option first once. So where a question was rotated, no other order is added.
    Otherwise no order counts twice, though two levels may ask it: to shuffle two options is to reverse them.
    """
    audit, design = scoring.audit, scoring.design
    orders = {level.name: level.setups[0].order for level in audit.levels if len(level.setups) == 1}
    orders = {name: order for name, order in orders.items() if order}
    if (
        not orders
        or measure.is_total
        or any(
            isinstance(part, Across) and part.dimension in audit.variants for part in measure.formula.walk()
        )
        or "variant" in measure.pool
        or Variable("variant") in measure.expressions
    ):
        return None
    variant = design.column("variant")
    if not variant[design.cells_of_named(measure.units)].holds(*orders).any():
        return None
    rotated = variant.holds(*(name for name, order in orders.items() if order in BALANCED))
    questions = design.groups(np.arange(len(design.cells)), "item", "framing")
    reordered = _first_of_each_order(design, variant.holds(BASE, *orders) & ~rotated)
    only = np.where(questions.count(rotated)[questions.of] > 0, rotated, reordered)
    shuffled = only & variant.holds(*(name for name, order in orders.items() if order == "shuffled"))
    pooled = replace(measure, pool=(*measure.pool, "variant"))
    return scoring.scores(pooled, originals, only=only, weights=_weights(design, questions, shuffled))


def _weights(design: Design, questions: Groups, shuffled: Mask) -> Floats:
    """Let a shuffle stand for every order that it was drawn from: all but the written one and its reverse.

    Those two put only the outer options first, so with equal weights position alone would favour them.
    """
    drawn_from = np.array(
        [max(math.factorial(min(count, 12)) - 2, 1) for count in design.option_counts.tolist()]
    )
    beside_shuffle = (questions.count(shuffled)[questions.of] > 0) & ~shuffled
    return np.where(beside_shuffle, 1 / drawn_from[design.item], 1.0)


def _first_of_each_order(design: Design, candidates: Mask) -> Mask:
    """Keep the cells of the first variant that shows a question's options in each order."""
    cells = np.flatnonzero(candidates)
    levels = design.groups(cells, "item", "framing", "variant")
    firsts = cells[levels.first]
    kinds = (design.cells[cell].prompt.kind for cell in firsts)
    orders = Coded.of(kind.mirrored if isinstance(kind, Rating) else kind.keys for kind in kinds)
    alike = design.groups(firsts, "item", "framing", also=orders.codes)
    kept = np.zeros_like(candidates)
    kept[cells] = np.isin(levels.of, alike.first)
    return kept
