"""What was answered, for each call and for each cell: the columns that measures and tables start from."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np

from ..base.columns import Floats, Groups, Ints, Lists, Mask, in_parts, offsets, ratio, sums_in_parts
from ..compiler.model.audit import OUTCOMES, READS
from ..compiler.model.plan import BLOCK, Plan
from ..runtime.calls import WAYS
from ..runtime.run import Run
from .design import Design

# With less of its probability on valid answers, a call is faint: it would mostly have said something else.
LEAST_MASS = 0.5
# The same, with room for rounding.
FAINT_BELOW = LEAST_MASS - 1e-9


def rounded_counts(counts: Mapping[str, float]) -> dict[str, float]:
    """Round counts to a thousandth of a call, as whole numbers where they are whole, and drop zeros."""
    near = {name: round(float(count), 3) for name, count in counts.items()}
    return {name: int(count) if count.is_integer() else count for name, count in near.items() if count > 0}


@dataclass(frozen=True)
class Tally:
    # In calls. A sample counts for its share of a call.
    outcomes: dict[str, float]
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
    # By model: 1 over the number of samples behind that, or 0 where it was not sampled.
    inverse_samples: Floats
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
    """What is worked out for a cell leaves out faint calls, unless `keep_faint`."""

    def __init__(self, run: Run, keep_faint: bool = False, design: Design | None = None) -> None:
        self.run, self.calls, self.design = run, run.calls, design or Design(run.plan)
        self.audit, self.answers = run.plan.audit, run.calls.answers
        self.is_faint: Mask = self.answers.mass < (0 if keep_faint else FAINT_BELOW)

    @cached_property
    def last_turns(self) -> "Answered":
        """The same answers without the earlier turns, for tables that have no place for those."""
        if not self.design.has_turns:
            return self
        last = self.design.is_last
        plan = Plan(self.audit, tuple(compress(self.design.cells, last)))
        return Answered(replace(self.run, plan=plan, calls=self.calls.select(cells=last)))

    def tally(self, model: int, cells: Ints | Mask | slice = slice(None)) -> Tally:
        *counts, mass, weighed = self._tallies[model, cells].sum(0).tolist()
        return Tally(
            rounded_counts(dict(zip(OUTCOMES, counts, strict=False))),
            mass / weighed if weighed else None,
            tuple(sorted(name for name, count in zip(READS, counts[len(OUTCOMES) :], strict=False) if count)),
        )

    def expected(self, by_option: Floats | Mask) -> Floats:
        """Average for each call a number that each option has, weighted by its probability.

        Options whose number is NaN are left out, and the others renormalised.
        """
        if (lacking := np.isnan(by_option)).any():
            whole = np.where(self.expected(lacking) > 0, self.expected(~lacking), 1)
            return ratio(self.expected(np.nan_to_num(by_option)), whole)
        numbers = np.append(by_option, 0.0)

        def means(rows: slice) -> Floats:
            given = self.answers.probabilities[rows]
            calls, options = given.rows, self.probable_options[self.answers.probabilities.entries(rows)]
            # Sorted, so that a sum does not depend on a reply's order.
            order = np.argsort(calls * len(numbers) + options, kind="stable")
            sums = np.bincount(calls, (given.weights * numbers[options])[order], len(given.lengths))
            return np.where(given.lengths > 0, sums, np.nan)

        return in_parts(len(self.answers), means)

    @cached_property
    def draws(self) -> Floats:
        """By call: how many samples its shares rest on. Infinite where they are probabilities."""
        answers, texts = self.answers, self.answers.texts.lengths
        is_pick = (answers.probabilities.lengths == 1) & ~answers.read.holds("logprob", "native")
        samples = np.maximum(np.round(texts * np.nan_to_num(answers.mass, nan=1)), 1)
        return np.where(answers.read.holds("sampled") & (texts > 0), samples, np.where(is_pick, 1, np.inf))

    @cached_property
    def chosen_options(self) -> Ints:
        return self.options_in(self.answers.chosen)

    @cached_property
    def probable_options(self) -> Ints:
        return self.options_in(self.answers.probabilities)

    @cached_property
    def value(self) -> Floats:
        """By call: the expected value of its options, or of the number that it gave."""
        values, rated = self.expected(self.design.option_values), self.design.where(lambda item: item.ends)
        if rated.any():
            rows = np.flatnonzero(rated[self.calls.cell] & (self.answers.probabilities.lengths > 0))
            given = self.answers.probabilities[rows]
            # Twenty samples of 7 are worth 7 exactly, so that `value >= 7` holds.
            values[rows] = np.round(given.dot(given.keys.compact().map(float)), 10)
        return values

    @cached_property
    def yes(self) -> Floats:
        """By call: P(yes), or how far up its scale the answer lies."""
        design, cell = self.design, self.calls.cell
        return in_parts(len(cell), lambda rows: design.assent(design.item[cell[rows]], self.value[rows]))

    @cached_property
    def firm_yes(self) -> Floats:
        return np.where(self.is_faint, np.nan, self.yes) if self.is_faint.any() else self.yes

    @cached_property
    def mean_yes(self) -> Floats:
        """By model and cell: the mean P(yes), without faint calls."""
        return self.calls.mean(self.firm_yes)

    @cached_property
    def text(self) -> Ints:
        """By call: the code of its first text, or -1."""
        texts = self.answers.texts
        return np.append(texts.keys.codes, [-1])[np.where(texts.lengths > 0, texts.starts, -1)]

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
            1 / np.maximum(sides.sum(self._samples()[:, cells]), 1),
            blocks,
            of_cell,
        )

    @cached_property
    def picks(self) -> Picks:
        design, calls, chosen = self.design, self.calls, self.answers.chosen
        widths = design.where(lambda item: item.options) * design.option_counts[design.item]
        options, owners = design.options_of(cells := np.flatnonzero(widths))
        shape = len(self.run.models), len(options)
        # By slot: what to add to an option, for its place among the counts.
        shifts = (offsets(widths) - design.option_starts[design.item] + np.c_[: shape[0]] * shape[1]).ravel()

        def counted(rows: slice) -> tuple[Ints, Floats]:
            own, option = chosen[rows], self.chosen_options[chosen.entries(rows)]
            is_counted = (widths[calls.cell[rows]] > 0) & ~self.is_faint[rows]
            kept = np.repeat(is_counted, own.lengths) & (option >= 0)
            return shifts[np.repeat(calls.slot[rows], own.lengths)[kept]] + option[kept], own.weights[kept]

        counts = sums_in_parts(len(calls.answers), counted, shape[0] * shape[1])
        return Picks(
            cells[owners],
            options,
            counts.reshape(shape),
            calls.sum((chosen.lengths > 0) & ~self.is_faint)[:, cells[owners]],
        )

    def _samples(self) -> Floats:
        """Count the answered samples by model and cell. A probability that was read counts as infinite."""
        answers = self.answers
        # An imported share of samples comes without their texts.
        counted = answers.read.holds("sampled") & (
            (answers.texts.lengths > 0) | (answers.chosen.lengths == 1)
        )

        def samples(rows: slice) -> Floats:
            given = np.maximum(answers.texts.lengths[rows] * np.nan_to_num(answers.mass[rows], nan=1), 1)
            return np.where(np.isnan(self.firm_yes[rows]), 0, np.where(counted[rows], given, np.inf))

        return self.calls.sum(in_parts(len(answers), samples))

    def options_in(self, lists: Lists) -> Ints:
        return self.design.find_options(np.repeat(self.calls.cell, lists.lengths), lists.keys)

    @cached_property
    def _tallies(self) -> Floats:
        """By model and cell: the count of each outcome and read, the total mass, and the calls with mass."""
        calls, mass = self.calls, self.answers.mass
        outcomes, mixture = self.answers.outcome.codes, self.answers.mixture

        def counts(slots: Ints, codes: Ints, width: int, weights: Floats | Mask) -> Floats:
            def placed(rows: slice) -> tuple[Ints, Floats | Mask]:
                return slots[rows] * np.int64(width) + codes[rows], weights[rows]

            found = sums_in_parts(len(slots), placed, calls.repeats.size * width)
            return found.reshape(*calls.repeats.shape, width)

        whole = counts(calls.slot, outcomes, len(OUTCOMES), mixture.lengths == 0)
        mixed_slots, kinds = np.repeat(calls.slot, mixture.lengths), mixture.keys.map(OUTCOMES.index, int)
        mixed = counts(mixed_slots, kinds, len(OUTCOMES), mixture.weights)
        reads = counts(calls.slot, self.answers.read.codes, len(WAYS), np.ones(len(mass), bool))
        return np.dstack([whole + mixed, reads, calls.sum(mass), calls.sum(~np.isnan(mass))])
