"""The upper layers of averaging: from the scores of blocks, through framings and items, to units."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...base.columns import Coded, Floats, Groups, Ints, Mask
from ...compiler.model.audit import Measure
from ...compiler.model.expressions import UNBOUNDED, Bounds, Expr, TermTotal
from ..inference.samples import Sample, Statistic, evaluate_formula, reach_by_parts, scaled_share
from ..results import Place
from .blocks import Blocks
from .distances import has_distance


@dataclass(frozen=True, kw_only=True)
class TermScores:
    """One term at one place, for all models."""

    blocks: Blocks
    # Of one call's value.
    bounds: Bounds
    cells: Ints
    # By cell: whether a yes raises agreement.
    raises: Mask
    # By model and cell: see `counts_of`.
    counts: dict[str, Floats]


def counts_of(totals: np.ndarray) -> dict[str, Floats]:
    """Keep the TOTALS that a figure reports. `lost` also counts the calls that drop out with their block.

    A spread keeps them for each of its levels, so those that are all 0, as most are, take no memory.
    """
    counts = {name: totals[name] for name in ("weight", "lost", "missing", "faint")}
    counts["infinite"] = np.isinf(totals["total"])
    return {
        name: own.copy() if own.any() else np.broadcast_to(0.0, own.shape) for name, own in counts.items()
    }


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
    calls: int

    def count(self, what: str) -> float:
        """Sum one of the TOTALS over its cells. A cell that several terms use counts once."""
        counts = [term.counts[what][self.model] for term in self.terms]
        if not any(own.any() for own in counts):
            return 0.0
        return float(
            Groups(np.concatenate([term.cells for term in self.terms])).max(np.concatenate(counts)).sum()
        )

    @cached_property
    def missing_share(self) -> float:
        return self.count("missing") / self.calls

    @property
    def has_missing(self) -> bool:
        return self.missing_share > 0

    def shares_items(self, other: "Scores") -> bool:
        """Whether both were asked some item, whether or not it was answered."""
        ours, theirs = (np.concatenate([term.blocks.item for term in one.terms]) for one in (self, other))
        return bool(_among(ours, theirs).any())

    def sample(self, beside: "Scores | None" = None) -> Sample:
        """Return its units' totals. `beside` narrows them to the blocks that both answered."""
        if beside is None:
            return self._own_sample
        paired = self._paired("score", beside)
        # Mostly nothing drops out, and one sample serves all its comparisons.
        pairs = zip(paired, self._paired("score", None), strict=True)
        is_whole = all(ours.tobytes() == own.tobytes() for ours, own in pairs)
        return self._own_sample if is_whole else self._with_drift(paired)

    def sample_of(self, column: str) -> Sample:
        """Make a sample of the blocks' `score`, or of their `low` or `high` with missing answers."""
        return self._sample(self._paired(column, None))

    def reach(self, beside: "Scores | None" = None) -> Bounds:
        """Return the figure if every missing answer were at one extreme, or at the other."""
        sample, terms = self.sample(beside), self.statistic.terms
        lows, highs = (self._sample(self._paired(end, beside)).totals.sum(0) for end in ("low", "high"))
        # A missing answer may have any code, and is no error of a judge.
        for at in self.statistic.corrections:
            lows[at :: len(terms)] = highs[at :: len(terms)] = sample.totals.sum(0)[at :: len(terms)]

        def known(part: Expr) -> Bounds | None:
            if sample.share(part) is not None:
                (least, of_least), (most, of_most) = (
                    self.statistic.shares[part].of(ends).tolist() for ends in (lows, highs)
                )
                # What a missing answer adds to the part, it adds to the whole.
                if (fewest := min(of_most, of_least + most - least)) > 0:
                    return scaled_share(part, (least / of_most, min(1.0, most / fewest)))
            if not isinstance(part, TermTotal):
                return None
            with np.errstate(all="ignore"):
                low, high = (float(evaluate_formula(part, terms, totals)) for totals in (lows, highs))
            return (low, high) if low <= high else UNBOUNDED

        low, high = reach_by_parts(self.measure.formula, known)
        least, most = (not self.statistic.is_total and sample.bounds) or UNBOUNDED
        return max(low, least), min(high, most)

    @cached_property
    def _own_sample(self) -> Sample:
        return self._with_drift(self._paired("score", None))

    def _with_drift(self, scores: list[Floats]) -> Sample:
        sample = self._sample(scores)
        biased = [at for at, term in enumerate(self.measure.terms) if has_distance(term)]
        if sample.value is None or not biased:
            return sample
        unbiased = [
            np.where(np.isnan(own), np.nan, term.blocks.unbiased[self.model])
            for own, term in zip(scores, self.terms, strict=True)
        ]
        others = (self._sample([*scores[:at], unbiased[at], *scores[at + 1 :]]).value for at in biased)
        shifts = np.nan_to_num(np.array(list(others), float) - sample.value, nan=np.inf)
        return replace(sample, drift=(float(shifts[shifts < 0].sum()), float(shifts[shifts > 0].sum())))

    @property
    def infinite(self) -> int:
        """How many of its prompts have an infinite value, such as the logit of 1."""
        return max(int(term.counts["infinite"][self.model].sum()) for term in self.terms)

    def _paired(self, column: str, beside: "Scores | None") -> list[Floats]:
        """Return each term's scores, with NaN for a block that lacks its partner."""
        ours = self._between_terms(column)
        if beside is None:
            return ours
        if len(ours) != len(beside.terms):
            # They span different levels of a dimension.
            return [np.full(len(scores), np.nan) for scores in ours]
        theirs = beside._between_terms(column)
        # A block that is partly answered would weigh differently on the two sides.
        partial = [
            term.blocks.key[~term.blocks.is_whole[side.model]]
            for side in (self, beside)
            for term in side.terms
            if column == "score" and (len(self.terms) > 1 or self.measure.has_count)
        ]
        paired: list[Floats] = []
        for scores, others, term, other in zip(ours, theirs, self.terms, beside.terms, strict=True):
            kept = _among(term.blocks.key, other.blocks.key[~np.isnan(others)])
            if partial:
                kept &= ~np.isin(term.blocks.key, np.concatenate(partial))
            paired.append(np.where(kept, scores, np.nan))
        return paired

    def _between_terms(self, column: str) -> list[Floats]:
        """Pair the two means of a difference over the same items, as a comparison of them would."""
        scores = [getattr(term.blocks, column)[self.model] for term in self.terms]
        if not self.statistic.operands(self.statistic.formula, "subtract", "mean"):
            return scores
        a, b = (term.blocks for term in self.terms)
        # Blocks pair by framing and condition where the two terms have the same ones.
        for keys in ((a.key, b.key), (a.question, b.question), (a.setting, b.setting), (a.item, b.item)):
            if np.array_equal(np.unique(keys[0]), np.unique(keys[1])):
                first, second = (key[~np.isnan(own)] for key, own in zip(keys, scores, strict=True))
                return [
                    np.where(np.isin(keys[0], second), scores[0], np.nan),
                    np.where(np.isin(keys[1], first), scores[1], np.nan),
                ]
        return scores

    def _sample(self, by_block: list[Floats]) -> Sample:
        by_term = [self._by_unit(at, scores) for at, scores in enumerate(by_block)]
        units = np.unique(np.concatenate([units for units, _ in by_term]))
        totals, limits = np.zeros((len(units), 2 * len(by_term))), list[Bounds]()
        for at, ((own, scores), term) in enumerate(zip(by_term, self.terms, strict=True)):
            rows = np.searchsorted(units, own)
            totals[rows, at], totals[rows, len(by_term) + at] = np.where(np.isinf(scores), np.nan, scores), 1
            size = 1.0
            if self.statistic.terms[at] != "mean":
                size = float(self._by_unit(at, term.blocks.size[self.model])[1].max(initial=1))
            low, high = term.bounds
            limits.append((min(low, size * low), max(high, size * high)))
        return Sample(self.statistic, totals, Coded(units, self.unit_names).tolist(), limits)

    def _by_unit(self, term: int, scores: Floats) -> tuple[Ints, Floats]:
        layers, units = self.terms[term].blocks.layers
        for layer in layers:
            scores = layer.mean(scores) if self.statistic.terms[term] == "mean" else layer.sum(scores)
        known = ~np.isnan(scores)
        return units[known], scores[known]


# By model and place.
MeasureScores = dict[str, dict[Place, Scores]]


def _among(values: Ints, others: Ints) -> Mask:
    """Say which values are among the others. They mostly are the same, and comparing is quicker."""
    return np.ones(len(values), bool) if np.array_equal(values, others) else np.isin(values, others)
