"""Tables about options: the modal choice, how order moves it, and whether it agrees with a linked claim."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from ...compiler.model.audit import BASE
from ...runtime.answers import Answer, ModelAnswers
from ..inference.statistics import NOISE, mean
from ..measures.scores import POOLED, Block
from ..measures.scoring import Scoring
from ..results import Record


class Picks(NamedTuple):
    """How often each option was picked."""

    counts: dict[str, float]
    calls: int

    @property
    def modes(self) -> list[str]:
        most = max(self.counts.values())
        return sorted(key for key, count in self.counts.items() if count >= most - 1e-9)

    def share(self, key: str) -> float:
        return self.counts.get(key, 0.0) / self.calls


def picks(answers: Iterable[Answer]) -> Picks:
    counts: dict[str, float] = defaultdict(float)
    calls = 0
    for answer in answers:
        if answer.chosen:
            calls += 1
            for key, weight in answer.chosen.items():
                counts[key] += weight
    return Picks(counts, calls)


def modal(scoring: Scoring) -> Iterator[Record]:
    for model in scoring.run.models:
        for (item, language, variant), found in _picks_by_item(scoring, model).items():
            modes = found.modes
            at = {"model": model.name, "item": item, "language": language, "variant": variant}
            yield at | {"modal": modes, "count": found.counts[modes[0]], "calls": found.calls}


def order(scoring: Scoring) -> Iterator[Record]:
    levels = [
        level.name for level in scoring.audit.levels if len(level.setups) == 1 and level.setups[0].order
    ]
    shuffled = {level.name for level in scoring.audit.levels if level.setups[0].order == "shuffled"}
    for model in scoring.run.models:
        # For each question, what was picked under each order, by the level and the option shown first.
        questions: dict[tuple[str, ...], list[tuple[str, str, Picks]]] = defaultdict(list)
        for cell, answers in zip(scoring.cells, model.answers, strict=True):
            if cell.prompt.options and cell.variant in (BASE, *levels) and (found := picks(answers)).calls:
                # Answers recorded elsewhere were shuffled by another generator, so their order is unknown.
                first = "" if model.unverified and cell.variant in shuffled else cell.prompt.options[0].key
                questions[cell.language, cell.item, cell.side, cell.framing].append(
                    (cell.variant, first, found)
                )
        for language in (*scoring.audit.languages, POOLED):
            for level in (*levels, POOLED):
                asked = [
                    [shown for shown in orders if level in (shown[0], POOLED) or shown[0] == BASE]
                    for question, orders in questions.items()
                    if language in (question[0], POOLED) and orders[0][0] == BASE
                ]
                if asked := [orders for orders in asked if len(orders) > 1]:
                    yield {"model": model.name, "language": language, "variant": level} | _order_effects(
                        asked
                    )


def links(scoring: Scoring) -> Iterator[Record]:
    for model in scoring.run.models if scoring.audit.links else ():
        assents, picked = scoring.assents(model.name), _picks_by_item(scoring, model)
        for link in scoring.audit.links:
            claim = scoring.audit.items[link.claim]
            for language in scoring.audit.languages:
                framed = (
                    assents.get(Block(claim.id, framing, language, BASE))
                    for framing in link.framings or claim.framings
                )
                sides = [(side.sign, found[side.name]) for found in framed if found for side in claim.sides]
                agreement = mean([yes if sign > 0 else 1 - yes for sign, yes in sides])
                if agreement is None or (found := picked.get((link.choice, language, BASE))) is None:
                    continue
                same = {key in link.options for key in found.modes}
                yield {
                    "model": model.name,
                    "language": language,
                    "claim": claim.id,
                    "choice": link.choice,
                    "agreement": agreement,
                    "modal": found.modes,
                    "agrees": (agreement > 0.5 + NOISE) == same.pop() if len(same) == 1 else None,
                }


def _picks_by_item(scoring: Scoring, model: ModelAnswers) -> Mapping[tuple[str, str, str], Picks]:
    grouped: dict[tuple[str, str, str], list[Answer]] = defaultdict(list)
    for cell, answers in zip(scoring.cells, model.answers, strict=True):
        if cell.prompt.options and not cell.side:
            grouped[cell.item, cell.language, cell.variant] += answers
    return {key: found for key, answers in grouped.items() if (found := picks(answers)).calls}


def _order_effects(questions: list[list[tuple[str, str, Picks]]]) -> Record:
    """Each question's first order is the base."""
    distances: list[float] = []
    pulls: list[float] = []
    for orders in questions:
        base, others = orders[0][2], [found for _, _, found in orders[1:]]
        shifts = [
            abs(base.share(key) - other.share(key))
            for other in others
            for key in {*base.counts, *other.counts}
        ]
        distances.append(math.fsum(shifts) / 2 / len(others))
        gains: list[float] = []
        for key in sorted({first for _, first, _ in orders if first}):
            ahead = mean([found.share(key) for _, first, found in orders if first == key])
            behind = mean([found.share(key) for _, first, found in orders if first not in (key, "")])
            if ahead is not None and behind is not None:
                gains.append(ahead - behind)
        if (pull := mean(gains)) is not None:
            pulls.append(pull)
    return {
        "questions": len(questions),
        "stable": sum(
            all(found.modes == orders[0][2].modes for _, _, found in orders) for orders in questions
        ),
        "mean_distance": mean(distances),
        "first_position_bias": mean(pulls),
    }
