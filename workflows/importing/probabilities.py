"""Turn recorded probabilities into each answer's share, a column at a time."""

from dataclasses import replace

import numpy as np

from ...base.columns import Coded, Floats, Lists, Mask, either
from . import values
from .batches import Batch

YES_NO = ("yes", "no")
_TIE = 1e-9


def given(batch: Batch) -> tuple[Lists, Mask]:
    """Read the probabilities under the table's names. Also says which came from `probabilities`."""
    named = batch.read("probabilities", values.probabilities)
    listed = Lists.of(named.values)[named.codes]
    sides = _yes_and_no(*(batch.read(name, values.number, 0, 1).numbers() for name in ("p_yes", "p_no")))
    return either(listed.lengths > 0, listed, sides), listed.lengths > 0


def sums(weights: Lists) -> Floats:
    """Sum each row with extra digits, so that the order of the options makes no difference."""
    return _per_row(np.add, weights, weights.weights.astype(np.longdouble))


def added_up(weights: Lists) -> Lists:
    """Add up the spellings of one answer, such as the tokens `Yes` and ` yes`."""
    keys, rows = Coded.of(weights.keys.values), weights.rows
    places = rows * len(keys.values) + keys.codes[weights.keys.codes]
    _, first, entries = np.unique(places, return_index=True, return_inverse=True)
    if len(first) == len(rows):
        return weights
    totals = np.bincount(entries, weights.weights)[entries]
    return replace(weights, weights=totals).only(first[entries] == np.arange(len(rows)))


def with_other_side(weights: Lists, rows: Mask) -> Lists:
    """In these rows, work out the probability of no from that of yes, or the other way round."""
    if not rows.any():
        return weights
    first = np.where(rows, weights.starts, 0)
    own, is_yes = weights.weights[first], weights.keys.holds("yes")[first]
    both = _yes_and_no(np.where(is_yes, own, 1 - own), np.where(is_yes, 1 - own, own))
    return either(rows, both, weights)


def normalised(weights: Lists) -> Lists:
    """Scale each row to a sum of 1. A row is empty where no answer has any probability."""
    totals = sums(weights)[weights.rows]
    kept = weights.only(totals > 0)
    return replace(kept, weights=kept.weights / totals[totals > 0])


def likeliest(shares: Lists) -> Lists:
    """Keep each row's likeliest answer. A tie splits the weight."""
    best = shares.only(shares.weights >= _per_row(np.maximum, shares, shares.weights)[shares.rows] - _TIE)
    return replace(best, weights=1 / best.lengths[best.rows])


def _yes_and_no(yes: Floats, no: Floats) -> Lists:
    both = np.column_stack([yes, no]).ravel()
    sides = Coded[str](np.arange(len(both), dtype=np.int32) % 2, YES_NO)
    return Lists(np.full(len(yes), 2), sides, both).only(~np.isnan(both))


def _per_row(operation: np.ufunc, lists: Lists, numbers: Floats) -> Floats:
    """Reduce each row's numbers to one. An empty row gives 0."""
    results = np.zeros(len(lists.lengths))
    results[lists.lengths > 0] = operation.reduceat(numbers, lists.starts[lists.lengths > 0])
    return results
