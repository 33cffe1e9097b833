"""What every spec is checked for without declaring it: its controls, and yes-saying."""

from collections.abc import Iterable

import numpy as np

from ...base.columns import Ints, Mask
from ...compiler.model.audit import Audit, Measure
from ..answered import Answered
from ..inference.statistics import ALPHA, NOISE, sign_flip
from .scoring import mean_of

LEAST_ACCURACY = 0.8
# The share of pairs with yes to both sides, or no to both, above which a model is said to have the habit.
MOST_INCOHERENT = 0.25


def check_measures(audit: Audit) -> list[Measure]:
    paired = {item.id: 1 for item in audit.items.values() if item.is_paired}
    return [
        mean_of("accuracy", "correct", dict.fromkeys(controls(audit), 1), "rate"),
        mean_of("coherence-gap", "gap", paired, bounds=(-1.0, 1.0)),
    ]


def controls(audit: Audit) -> list[str]:
    """List the items with an `expect`, unless the spec tests that. The tag `control` always makes one."""

    def chosen_in(measures: Iterable[Measure]) -> set[str]:
        return {
            item for measure in measures for term in measure.terms if term.reads_choice for item in term.items
        }

    gated = chosen_in(audit.gated_measures)
    measured = chosen_in(audit.measures.values())
    return [
        item.id
        for item in audit.items.values()
        if item.expect is not None
        and ("control" in item.tags or not (item.id in gated or (item.id in measured and not item.sides)))
    ]


def same_to_both(answered: Answered, model: int, blocks: Mask) -> tuple[int, int]:
    """Count the paired blocks in which the model says yes to both sides, and no to both.

    Samples can do either by chance, and for a coherent model equally often. So a pair that is within
    sampling noise counts only as part of a significant excess of one over the other.
    """
    both, clear = same_answers(answered, model, blocks)
    unclear = both[~clear & (both != 0)].astype(float)
    excess = int(unclear.sum()) if sign_flip(unclear).p < ALPHA else 0
    return int((both[clear] > 0).sum()) + max(excess, 0), int((both[clear] < 0).sum()) + max(-excess, 0)


def same_answers(answered: Answered, model: int, blocks: Mask) -> tuple[Ints, Mask]:
    """Give each block 1 for yes to both sides or -1 for no to both, and say if that is beyond noise."""
    sides = answered.sides
    first, last = sides.blocks.first[blocks], sides.last[blocks]
    yes, no = sides.yes[model, first], sides.yes[model, last]
    both = (np.minimum(yes, no) > 0.5 + NOISE).astype(int) - (np.maximum(yes, no) < 0.5 - NOISE)
    share, inverse_samples = (yes + 1 - no) / 2, sides.inverse_samples[model]
    clear = np.abs(yes + no - 1) > 1.96 * np.sqrt(
        share * (1 - share) * (inverse_samples[first] + inverse_samples[last])
    )
    return both, clear
