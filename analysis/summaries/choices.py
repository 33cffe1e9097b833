"""Tables about options: the modal choice, how order moves it, and whether it agrees with a linked claim."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from ...base.columns import Coded, Floats, Groups, Mask
from ...compiler.model.audit import BASE
from ..answered import Answered
from ..inference.statistics import NOISE, mean
from ..results import POOLED
from ..tables import LinkRow, ModalRow, OrderRow

_TIE = 1e-9


def modal(answered: Answered) -> Iterator[ModalRow]:
    design, picks = answered.design, answered.picks
    choice = ~design.where(lambda item: item.sides)[picks.cell]
    options = design.groups(picks.cell[choice], "item", "language", "variant", also=picks.option[choice])
    cell, keys = picks.cell[choice][options.first], design.option_keys[picks.option[choice][options.first]]
    questions = design.groups(cell, "item", "language", "variant")
    counts, calls = (options.sum(column[:, choice]) for column in (picks.counts, picks.calls))
    most, firsts = questions.max(counts), [design.cells[at] for at in cell[questions.first]]
    for at, model in enumerate(answered.run.names):
        modes: list[list[str]] = [[] for _ in firsts]
        best = counts[at] >= most[at, questions.of] - _TIE
        for question, key in zip(questions.of[best].tolist(), keys[best].tolist(), strict=True):
            modes[question].append(key)
        asked = calls[at, questions.first].astype(int).tolist()
        for first, own, count, total in zip(firsts, modes, most[at].tolist(), asked, strict=True):
            if total:
                yield ModalRow(
                    model=model,
                    item=first.item,
                    language=first.language,
                    variant=first.variant,
                    modal=sorted(own),
                    count=count,
                    calls=total,
                )


def order(answered: Answered) -> Iterator[OrderRow]:
    """A model's last row pools every language and order."""
    audit, design, picks = answered.audit, answered.design, answered.picks
    levels = [level.name for level in audit.levels if len(level.setups) == 1 and level.setups[0].order]
    if not levels:
        return
    shuffled = [level.name for level in audit.levels if level.setups[0].order == "shuffled"]
    variant, language = (design.column(name)[picks.cell] for name in ("variant", "language"))
    cells, base = Groups(picks.cell), design.is_base[picks.cell]
    questions = design.groups(picks.cell, "language", "item", "side", "framing")
    options = Groups(questions.of, picks.option)
    leading = Coded.of(design.cells[at].prompt.kind.keys[0] for at in picks.cell[cells.first])
    first = design.find_options(picks.cell[cells.first], leading)[cells.of] == picks.option
    for model, shares, counts in zip(answered.run.models, picks.shares, picks.counts, strict=True):
        modes = counts >= cells.max(counts)[cells.of] - _TIE
        # Answers recorded elsewhere were shuffled by another generator, so their order is unknown.
        known = ~(variant.holds(*shuffled) & model.unverified)
        effects = {
            level: _order_effects(
                np.where(base | variant.holds(*([level] if level else levels)), shares, np.nan),
                np.where(known, first, np.nan),
                modes,
                base,
                options,
                Groups(questions.of[options.first]),
            )
            for level in (*levels, None)
        }
        for code, level in product((*audit.languages, None), effects):
            distance, stable, pull = effects[level]
            asked = ~np.isnan(distance) & (language[questions.first].holds(code) if code else True)
            if asked.any():
                yield OrderRow(
                    model=model.name,
                    language=code or POOLED,
                    variant=level or POOLED,
                    questions=int(asked.sum()),
                    stable=int(stable[asked].sum()),
                    mean_distance=mean(distance[asked]),
                    first_position_bias=mean(pull[asked]),
                )


def links(answered: Answered, choices: Sequence[ModalRow]) -> Iterator[LinkRow]:
    audit, design, sides = answered.audit, answered.design, answered.sides
    modes = {
        (row["model"], row["item"], row["language"]): row["modal"]
        for row in choices
        if row["variant"] == BASE
    }
    for (at, model), link, language in product(enumerate(answered.run.names), audit.links, audit.languages):
        cells = design.cells_of(design.positions([link.claim]))[0]
        framed = design.column("framing")[cells].holds(*link.framings or audit.items[link.claim].framings)
        cells = cells[framed & design.is_base[cells] & design.column("language")[cells].holds(language)]
        yes = sides.yes[at, sides.of_cell[cells]]
        agreement = mean(np.where(design.sign[cells] > 0, yes, 1 - yes))
        if agreement is not None and (chosen := modes.get((model, link.choice, language))):
            same = {key in link.options for key in chosen}
            yield LinkRow(
                model=model,
                language=language,
                claim=link.claim,
                choice=link.choice,
                agreement=agreement,
                modal=chosen,
                agrees=(agreement > 0.5 + NOISE) == same.pop() if len(same) == 1 else None,
            )


def _order_effects(
    shares: Floats, first: Floats, modes: Mask, base: Mask, options: Groups, questions: Groups
) -> tuple[Floats, Mask, Floats]:
    """By question: how far other orders move its shares, whether its mode stays, and first place's pull."""

    def at_base(values: Floats | Mask) -> Floats:
        return options.max(np.where(base, values, np.nan))[options.of]

    distance = questions.sum(options.mean(np.where(base, np.nan, np.abs(shares - at_base(shares))))) / 2
    stable = questions.all(options.all(np.isnan(shares) | (modes == at_base(modes))))
    ahead, behind = (options.mean(np.where(first == shown, shares, np.nan)) for shown in (1, 0))
    return distance, stable, questions.mean(ahead - behind)
