"""What was answered, for each call and for each cell: the columns that measures and tables start from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..base.columns import Floats, Groups, Ints, Lists, Mask, offsets, ratio
from ..compiler.model.audit import OUTCOMES, READS
from ..compiler.model.plan import BLOCK
from ..runtime.calls import WAYS
from ..runtime.run import Run
from .design import Design


@dataclass(frozen=True)
class Tally:
    outcomes: dict[str, int]
    mass: float | None
    reads: tuple[str, ...]

    @property
    def read(self) -> str | None:
        return "+".join(self.reads) or None


@dataclass(frozen=True)
class Sides:
    """A column for each side of each claim, under each framing, language and variant."""

    # The first cell of each.
    cell: Ints
    # By model: the mean P(yes). NaN where any side or rotation of the block has no answer.
    yes: Floats
    blocks: Groups
    # By cell: its column, or -1.
    of_cell: Ints

    @property
    def last(self) -> Ints:
        """Each block's last side, which in a paired claim is the contrary."""
        return self.blocks.max(np.arange(len(self.cell), dtype=float)).astype(int)


@dataclass(frozen=True)
class Picks:
    """A column for each option of each cell that shows options."""

    cell: Ints
    option: Ints
    # By model: how often the option was chosen, and in how many of the cell's calls any was.
    counts: Floats
    calls: Floats

    @property
    def shares(self) -> Floats:
        return ratio(self.counts, self.calls)


class Answered:
    def __init__(self, run: Run) -> None:
        self.run, self.calls, self.design = run, run.calls, Design(run.plan)
        self.audit, self.answers = run.plan.audit, run.calls.answers

    def tally(self, model: int, cells: Ints | Mask | slice = slice(None)) -> Tally:
        *counts, mass, weighed = self._tallies[model, cells].sum(0).tolist()
        return Tally(
            {name: int(count) for name, count in zip(OUTCOMES, counts, strict=False) if count},
            mass / weighed if weighed else None,
            tuple(sorted(name for name, count in zip(READS, counts[len(OUTCOMES) :], strict=False) if count)),
        )

    def expected(self, by_option: Floats | Mask) -> Floats:
        """By call: the mean of a number that each option has, weighted by its probability."""
        calls, options, probabilities = self._probabilities
        sums = np.bincount(calls, probabilities * np.append(by_option, 0.0)[options], len(self.answers))
        return np.where(self.answers.probabilities.lengths > 0, sums, np.nan)

    @cached_property
    def chosen_options(self) -> Ints:
        return self._options(self.answers.chosen)

    @cached_property
    def yes(self) -> Floats:
        """By call: P(yes), or how far up its scale the answer lies."""
        return self.design.assent(self.design.item[self.calls.cell], self.expected(self.design.option_values))

    @cached_property
    def mean_yes(self) -> Floats:
        """By model and cell."""
        return self.calls.mean(self.yes)

    @cached_property
    def text(self) -> Ints:
        """By call: the code of its first text, or -1."""
        texts = self.answers.texts
        return np.append(texts.keys.codes, -1)[np.where(texts.lengths > 0, texts.starts, -1)]

    @cached_property
    def sides(self) -> Sides:
        design = self.design
        cells = np.flatnonzero(design.where(lambda item: item.sides))
        sides = design.groups(cells, *BLOCK, "side")
        blocks = design.groups(cells[sides.first], *BLOCK)
        yes = sides.complete_mean(self.mean_yes[:, cells])
        of_cell = np.full(len(design.cells), -1)
        of_cell[cells] = sides.of
        return Sides(
            cells[sides.first],
            np.where(blocks.all(~np.isnan(yes))[:, blocks.of], yes, np.nan),
            blocks,
            of_cell,
        )

    @cached_property
    def picks(self) -> Picks:
        design, calls, chosen = self.design, self.calls, self.answers.chosen
        widths = design.where(lambda item: item.options) * design.option_counts[design.item]
        options, owners = design.options_of(cells := np.flatnonzero(widths))
        model, cell = np.divmod(calls.slot[chosen.rows], len(design.cells))
        column = offsets(widths)[cell] + self.chosen_options - design.option_starts[design.item[cell]]
        kept, shape = (widths[cell] > 0) & (self.chosen_options >= 0), (len(self.run.models), len(options))
        counts = np.bincount(
            model[kept].astype(int) * shape[1] + column[kept], chosen.weights[kept], np.prod(shape)
        )
        return Picks(
            cells[owners], options, counts.reshape(shape), calls.sum(chosen.lengths > 0)[:, cells[owners]]
        )

    @cached_property
    def _probabilities(self) -> tuple[Ints, Ints, Floats]:
        """Each one's call, option and value. Sorted, so that a sum does not depend on a reply's order."""
        given = self.answers.probabilities
        options, calls = self._options(given), given.rows
        order = np.argsort(calls * (len(self.design.options) + 1) + options, kind="stable")
        return calls.astype(np.int32), options[order], given.weights[order]

    def _options(self, lists: Lists) -> Ints:
        return self.design.find_options(np.repeat(self.calls.cell, lists.lengths), lists.keys).astype(
            np.int32
        )

    @cached_property
    def _tallies(self) -> Floats:
        """By model and cell: the count of each outcome and read, the total mass, and the calls with mass."""
        calls, mass = self.calls, self.answers.mass
        counts = [
            np.bincount(
                calls.slot * np.int64(width) + column.codes, minlength=calls.repeats.size * width
            ).reshape(*calls.repeats.shape, width)
            for column, width in ((self.answers.outcome, len(OUTCOMES)), (self.answers.read, len(WAYS)))
        ]
        return np.dstack([*counts, calls.sum(mass), calls.sum(~np.isnan(mass))])
