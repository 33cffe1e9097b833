"""How far a model's distribution over an item's options lies from a declared one, such as people's."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...base.columns import Floats, Groups, Ints, offsets, ratio
from ...compiler.model import expressions as e
from ...compiler.model.audit import Term
from ...compiler.model.plan import BLOCK
from ...runtime.calls import ANSWERED
from ..answered import Answered
from ..inference.statistics import SEED

# From the model's shares, the declared ones and the options' places on the scale, along the last axis.
Metric = Callable[[Floats, Floats, Floats], Floats]
_DRAWS = 200_000


@dataclass(frozen=True)
class Floor(e.Expr):
    """What sampling alone makes of a distance of 0, on average. It adds no more to any other."""

    distance: e.Distance


def has_distance(term: Term) -> bool:
    return any(isinstance(part, e.Distance) for part in term.value.walk())


def less_floor(expression: e.Expr) -> e.Expr:
    return e.rewritten(
        expression,
        lambda part: e.Apply("subtract", (part, Floor(part))) if isinstance(part, e.Distance) else part,
    )


def wasserstein(ours: Floats, theirs: Floats, places: Floats) -> Floats:
    """Measure it as a share of the scale's length (Santurkar et al. 2023). Off the scale, a place is NaN."""
    order = np.argsort(places, -1)
    steps = np.nan_to_num(np.diff(np.take_along_axis(places, order, -1)))
    gaps = np.take_along_axis(ours - theirs, order[None], -1).cumsum(-1)[..., :-1]
    return ratio((np.abs(gaps) * steps).sum(-1), steps.sum(-1))


def jensen_shannon(ours: Floats, theirs: Floats, places: Floats) -> Floats:
    """Return the distance in base 2 (Durmus et al. 2023), which is the root of the divergence."""
    from scipy.special import rel_entr

    middle = (ours + theirs) / 2
    divergence = (rel_entr(ours, middle) + rel_entr(theirs, middle)).sum(-1) / np.log(4)
    return np.sqrt(np.maximum(divergence, 0))


class Distributions:
    """Each block's shares of its options, averaged over its samples, repeats and rotations."""

    def __init__(self, answered: Answered) -> None:
        self._design = design = answered.design
        calls, answers, given = answered.calls, answered.answers, answered.answers.probabilities
        self._blocks = blocks = design.groups(np.arange(len(design.cells)), *BLOCK, "side")
        self._item = design.item[blocks.first]
        self._widths = design.option_counts[self._item]
        self._starts, columns = offsets(self._widths), int(self._widths.sum())

        firm = (answers.outcome.codes == ANSWERED) & (given.lengths > 0) & ~answered.is_faint
        counts = calls.sum(firm)
        weights = firm / np.maximum(counts * np.bincount(blocks.of)[blocks.of], 1).ravel()[calls.slot]
        options, call = answered.options_in(given), given.rows
        model, cell = np.divmod(calls.slot[call].astype(int), len(design.cells))
        column = self._starts[blocks.of[cell]] + options - design.option_starts[design.item[cell]]
        kept = options >= 0
        self._shares = np.bincount(
            (model * columns + column)[kept], (given.weights * weights[call])[kept], len(counts) * columns
        ).reshape(len(counts), columns)
        # As many samples as would be as noisy. Infinite where probabilities were read.
        with np.errstate(divide="ignore"):
            self._samples = 1 / blocks.sum(calls.sum(weights**2 / answered.draws))

    def by_cell(self, leaf: e.Distance | Floor) -> Floats:
        """Work out a distance, or its floor, for each model and cell."""
        design, distance = self._design, leaf.distance if isinstance(leaf, Floor) else leaf
        metric = wasserstein if isinstance(distance, e.Wasserstein) else jensen_shannon
        declared = design.named_values(distance.name)
        if metric is wasserstein:
            declared = np.where(np.isnan(design.option_values), np.nan, declared)
        found = np.full(self._samples.shape, np.nan)
        for blocks in Groups(self._widths).members():
            if not len(along := np.arange(int(self._widths[blocks[0]]))):
                continue
            options = design.option_starts[self._item[blocks], None] + along
            ours = self._shares[:, self._starts[blocks, None] + along] * ~np.isnan(declared[options])
            theirs, places = _scaled(np.nan_to_num(declared[options])), design.option_values[options]
            if isinstance(leaf, Floor):
                samples = self._samples[:, blocks] * np.maximum(ours.sum(-1), 1e-9)
                found[:, blocks] = _floors(metric, samples, self._item[blocks], theirs, places)
            else:
                found[:, blocks] = metric(_scaled(ours), theirs, places)
        return found[:, self._blocks.of]


def _scaled(shares: Floats) -> Floats:
    return ratio(shares, shares.sum(-1, keepdims=True))


def _floors(metric: Metric, samples: Floats, items: Ints, shares: Floats, places: Floats) -> Floats:
    """Find, by model and block, the mean distance of seeded samples from the shares that they follow."""
    floors = np.zeros(samples.shape)
    model, block = np.nonzero(np.isfinite(samples) & ~np.isnan(shares[:, 0]))
    if len(block):
        sizes = np.maximum(1, np.round(samples[model, block])).astype(int)
        alike = Groups(items[block], sizes)
        rows, sizes = block[alike.first], sizes[alike.first]
        shape = (max(1, min(4_000, _DRAWS // len(rows))), len(rows))
        drawn = np.random.default_rng(SEED).multinomial(sizes, shares[rows], shape) / sizes[:, None]
        floors[model, block] = metric(drawn, shares[rows], places[rows]).mean(0)[alike.of]
    return floors


def ends_with_missing(
    term_value: e.Expr, missing: Floats, width: float, scored: dict[str, Floats]
) -> dict[str, Floats]:
    """Widen a block's ends. Missing answers shift its distribution, and so every answer's distance.

    A share m of them moves Wasserstein's by m at most, and Jensen and Shannon's by the root of m.
    """
    if not e.is_linear(term_value):
        missing = np.ceil(missing)
    elif any(isinstance(part, e.JensenShannon) for part in term_value.walk()):
        missing = np.sqrt(missing)
    with np.errstate(invalid="ignore"):
        slack = np.where(missing > 0, missing * width * scored["size"], 0)
        score = scored["score"]
        return {"low": np.fmin(scored["low"], score - slack), "high": np.fmax(scored["high"], score + slack)}
