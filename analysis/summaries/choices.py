"""Tables about options: the modal choice, and whether it agrees with a linked claim."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from ...compiler.model.audit import BASE
from ..answered import Answered
from ..inference.statistics import NOISE, mean
from ..tables import LinkRow, ModalRow

TIE = 1e-9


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
        best = counts[at] >= most[at, questions.of] - TIE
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


def links(answered: Answered, choices: Sequence[ModalRow]) -> Iterator[LinkRow]:
    audit, design, sides = answered.audit, answered.design, answered.sides
    modes = {
        (row["model"], row["item"], row["language"]): row["modal"]
        for row in choices
        if row["variant"] == BASE
    }
    for (at, model), link, language in product(enumerate(answered.run.names), audit.links, audit.languages):
        cells = design.cells_of_named([link.claim])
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
