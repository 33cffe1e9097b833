"""How far variants move the choices that a model makes on the base prompts."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from ...base.columns import Coded, Floats, Groups, Mask
from ...compiler.model.audit import Audit
from ..answered import Answered
from ..inference.statistics import mean
from ..results import POOLED
from ..tables import OrderRow, Record, ShiftRow
from .choices import TIE


def order_levels(audit: Audit) -> list[str]:
    return [level.name for level in audit.levels if len(level.setups) == 1 and level.setups[0].order]


def other_levels(audit: Audit) -> list[str]:
    return [level.name for level in audit.levels if not any(setup.order for setup in level.setups)]


def order(answered: Answered) -> Iterator[OrderRow]:
    """Measure how far option order moves choices. A model's last row pools every language and order."""
    if not (levels := order_levels(answered.audit)):
        return
    questions = Questions(answered)
    for at, model in enumerate(answered.run.names):
        effects = {level: questions.effect(at, [level] if level else levels) for level in (*levels, None)}
        for code, level in product((*answered.audit.languages, None), effects):
            distance, stable, pull = effects[level]
            asked = ~np.isnan(distance) & (questions.language.holds(code) if code else True)
            if asked.any():
                yield OrderRow(
                    model=model,
                    language=code or POOLED,
                    variant=level or POOLED,
                    questions=int(asked.sum()),
                    stable=int(stable[asked].sum()),
                    mean_distance=mean(distance[asked]),
                    first_position_bias=mean(pull[asked]),
                )


def shifts(answered: Answered) -> Iterator[ShiftRow]:
    """Count the changed choices under each variant that leaves the options in their order."""
    levels = other_levels(answered.audit)
    if not levels or not len(answered.picks.cell):
        return
    questions = Questions(answered)
    for (at, model), level in product(enumerate(answered.run.names), levels):
        distance, stable, _ = questions.effect(at, [level])
        if (asked := ~np.isnan(distance)).any():
            changed = int((asked & ~stable).sum())
            yield ShiftRow(model=model, variant=level, questions=int(asked.sum()), changed=changed)


class Effect(NamedTuple):
    """By question."""

    # How far its shares move. NaN where it lacks an answer on the base prompt, or under every level.
    distance: Floats
    # Whether its commonest choice stays.
    stable: Mask
    # What an option gains by standing first.
    pull: Floats


class Questions:
    """The prompts with options, grouped into those that differ only in their variant."""

    def __init__(self, answered: Answered) -> None:
        self._answered = answered
        design, picks = answered.design, answered.picks
        self._variant, self._base = design.column("variant")[picks.cell], design.is_base[picks.cell]
        self._cells = Groups(picks.cell)
        self._questions = design.groups(picks.cell, "language", "item", "side", "framing")
        self._options = Groups(self._questions.of, picks.option)
        self._by_option = Groups(self._questions.of[self._options.first])
        cells = picks.cell[self._cells.first]
        leading = Coded.of(design.cells[at].prompt.kind.keys[0] for at in cells)
        self._first = design.find_options(cells, leading)[self._cells.of] == picks.option
        self.language = design.column("language")[picks.cell[self._questions.first]]

    def effect(self, model: int, levels: Sequence[str]) -> Effect:
        answered, base, options, questions = self._answered, self._base, self._options, self._by_option
        shares, modes = self._shares(model, levels), self._modes(model)
        # Answers recorded elsewhere were shuffled by another generator, so their order is unknown.
        shuffled = (level.name for level in answered.audit.levels if level.setups[0].order == "shuffled")
        unknown = self._variant.holds(*shuffled) & answered.run.models[model].unverified
        first = np.where(unknown, np.nan, self._first)

        def at_base(values: Floats | Mask) -> Floats:
            return options.max(np.where(base, values, np.nan))[options.of]

        distance = questions.sum(options.mean(np.where(base, np.nan, np.abs(shares - at_base(shares))))) / 2
        stable = questions.all(options.all(np.isnan(shares) | (modes == at_base(modes))))
        ahead, behind = (options.mean(np.where(first == shown, shares, np.nan)) for shown in (1, 0))
        return Effect(distance, stable, questions.mean(ahead - behind))

    def changed(self, model: int, levels: Sequence[str]) -> Iterator[Record]:
        """List each question whose commonest choice changes, with that choice under each variant."""
        design, picks = self._answered.design, self._answered.picks
        distance, stable, _ = self.effect(model, levels)
        chosen = self._modes(model) & ~np.isnan(self._shares(model, levels))
        chosen &= (~np.isnan(distance) & ~stable)[self._questions.of]
        records: dict[int, Record] = {}
        rows = np.column_stack([self._questions.of, picks.cell, picks.option])[chosen]
        for question, at, option in rows.tolist():
            cell = design.cells[at]
            place = {name: getattr(cell, name) for name in ("item", "side", "framing", "language")}
            choices = records.setdefault(question, place | {"choices": {}})["choices"]
            choices.setdefault(cell.variant, {})[design.options[option].text[cell.language]] = None
        return iter(records.values())

    def _shares(self, model: int, levels: Sequence[str]) -> Floats:
        return np.where(self._base | self._variant.holds(*levels), self._all_shares[model], np.nan)

    @cached_property
    def _all_shares(self) -> Floats:
        return self._answered.picks.shares

    def _modes(self, model: int) -> Mask:
        counts = self._answered.picks.counts[model]
        return counts >= self._cells.max(counts)[self._cells.of] - TIE
