"""Whether the same answer is chosen at the other levels of a dimension: in another language, say."""

from dataclasses import dataclass, replace

import numpy as np

from ...base.columns import Coded, Floats, Groups, Ints, Mask, ratio
from ...compiler.model import expressions as e
from ...compiler.model.audit import Term
from ...compiler.model.plan import DIMENSIONS
from ...runtime.calls import ANSWERED, SKIPPED
from ..answered import Answered


@dataclass(frozen=True)
class Among(e.Consistency):
    """Consistency with only the cells that a term's filters keep."""

    where: e.Expr | None
    framings: tuple[str, ...] | None


def among_its_own(term: Term) -> Term:
    def narrowed(part: e.Expr) -> e.Expr:
        return Among(part.name, term.where, term.framings) if type(part) is e.Consistency else part

    return replace(term, value=e.rewritten(term.value, narrowed))


class Peers:
    """A cell's peers are the levels that differ from its own in this dimension alone."""

    # By cell: whether it has any.
    exist: Mask
    # By model and cell: the chance that a peer's answer is the same, and the share of those that is missing.
    agreement: Floats
    missing: Floats

    def __init__(self, answered: Answered, dimension: str, kept: Mask) -> None:
        calls, answers = answered.calls, answered.answers
        self._answered, self._kept = answered, kept
        self._firm = (answers.outcome.codes == ANSWERED) & ~answered.is_faint & kept[calls.cell]
        self._firm &= answers.chosen.lengths > 0
        said = calls.sum(self._firm * np.where(answers.mixture.lengths > 0, answers.mass, 1))
        asked = calls.sum((answers.outcome.codes != SKIPPED) & kept[calls.cell])
        self.missing = 1 - ratio(said, asked)
        agreement = self._between_repeats() if dimension == "repeat" else self._between_levels(dimension)
        # Rounded, so that `== 1` finds full agreement.
        self.agreement = np.round(agreement, 12).reshape(calls.repeats.shape)
        self.missing = np.nan_to_num(self.missing).reshape(calls.repeats.shape)

    def _between_repeats(self) -> Floats:
        """Find how often two samples of a prompt agree, whether they are of one call or of two."""
        answered, calls, chosen = self._answered, self._answered.calls, self._answered.answers.chosen
        draws = np.where(np.isinf(answered.draws), 1, answered.draws) * self._firm
        counts, slot, _ = _sums(
            calls.slot[chosen.rows], chosen.keys.codes, chosen.weights * draws[chosen.rows]
        )
        with_itself = np.where(draws > 1, draws, draws * np.nan_to_num(chosen.dot(chosen.weights)))
        total = calls.sum(draws)
        self.exist = np.maximum(total, calls.repeats).max(0) > 1
        same = np.bincount(slot, counts**2, total.size).reshape(total.shape) - calls.sum(with_itself)
        return ratio(same, total * (total - 1))

    def _between_levels(self, dimension: str) -> Floats:
        calls, chosen = self._answered.calls, self._answered.answers.chosen
        level, group = self._levels(dimension)
        levels, sizes = len(group), np.bincount(level)
        counts = calls.sum(self._firm).ravel()
        # A level that lacks a rotation drops out.
        is_whole = np.bincount(level, counts > 0) == sizes
        weights = is_whole[level] / np.maximum(counts * sizes[level], 1)
        slot = calls.slot[chosen.rows]
        entries = chosen.weights * self._firm[chosen.rows] * weights[slot]
        shares, owner, key = _sums(level[slot], chosen.keys.codes, entries)
        alike = Groups(group[owner], key)
        same = np.bincount(owner, shares * (np.bincount(alike.of, shares)[alike.of] - shares), levels)

        def of_others(values: Floats | Mask) -> Floats:
            return np.bincount(group, values)[group] - values

        is_kept = np.bincount(level, np.tile(self._kept, len(calls.repeats))) > 0
        self.exist = (of_others(is_kept) > 0)[level[: len(self._kept)]]
        missing = np.bincount(level, self.missing.ravel()) / sizes
        self.missing = ratio(of_others(np.nan_to_num(missing)), of_others(~np.isnan(missing)))[level]
        return np.where(is_whole, ratio(same, of_others(is_whole)), np.nan)[level]

    def _levels(self, dimension: str) -> tuple[Ints, Ints]:
        """Find each slot's level, and each level's group of peers."""
        design, models = self._answered.design, len(self._answered.calls.repeats)
        columns = {name: design.column(name).codes for name in DIMENSIONS}
        if dimension != "rotation":
            del columns["rotation"]
        # Conversations of different lengths are set side by side from their last turns.
        ends = np.flatnonzero(design.is_last)
        columns["turn"] = np.repeat(ends, np.diff(ends, prepend=-1)) - np.arange(len(design.cells))
        levels = Groups(*columns.values())
        if columns.pop(dimension, None) is None and dimension != "model":
            variants = design.column("variant")
            others = Coded.of(design.audit.without(dimension, level) for level in variants.values)
            columns["variant"] = others.codes[variants.codes]
        groups = Groups(*(codes[levels.first] for codes in columns.values())).of
        start = np.arange(models)[:, None] * len(groups)
        return (start + levels.of).ravel(), (start * (dimension != "model") + groups).ravel()


def _sums(owners: Ints, keys: Ints, weights: Floats) -> tuple[Floats, Ints, Ints]:
    """Sum the weights of each owner and key that occur together. Returns the sums, owners and keys."""
    alike = Groups(keys, owners)
    return np.bincount(alike.of, weights, len(alike.first)), owners[alike.first], keys[alike.first]


def count_as_missing(totals: np.ndarray, share: Floats) -> None:
    """Count an answer's consistency as unknown, as far as its peers' answers are."""
    unknown = totals["said"] * share
    totals["said_total"] *= 1 - share
    totals["said"] -= unknown
    totals["missing"] += unknown
    totals["lost"] += unknown
