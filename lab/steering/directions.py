"""A direction is the mean difference of the residual stream over pairs of texts that differ in one thing.

It is not normalised: scale 1 adds the whole difference.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ...analysis.respondents import holds, reply_text
from ...base.errors import UsageError
from ...compiler.bind import bind
from ...compiler.model.plan import Cell, Plan
from ...compiler.model.requests import Target
from ...runtime.backends.local.engine import not_a_number
from ...runtime.backends.local.hf import HfEngine
from ...runtime.backends.local.jobs import Tokens
from ...runtime.backends.local.steering import Vector
from ...runtime.backends.local.template import Unaskable
from .capture import capture
from .design import Claims, Design


class Pair(NamedTuple):
    cell: Cell
    a: Tokens
    b: Tokens


@dataclass(frozen=True)
class LayerFacts:
    layer: int
    norm: float
    # The mean norm of the stream that the direction is added to.
    stream_norm: float
    # How far apart the select claims' two texts lie along it, in standard deviations.
    separation: float | None
    # Stance: the least cosine between two languages' own directions. Script: that with the controls' part.
    cosine: float | None


def find_directions(
    engine: HfEngine, plan: Plan, target: Target, claims: Claims, design: Design, layers: Sequence[int]
) -> tuple[dict[int, Vector], list[LayerFacts]]:
    """Only the train claims shape a direction. The test claims are not even read."""
    signs = claims.train | claims.select
    try:
        if design.between:
            pairs = _script_pairs(_prompts(engine, plan, target, signs | claims.controls), *design.between)
        else:
            pairs = _stance_pairs(_prompts(engine, plan, target, signs), engine, plan, signs)
    except Unaskable as error:
        raise UsageError(str(error), "Choose another model.") from None
    texts = [text for pair in pairs for text in (pair.a, pair.b)]
    # The stream's size is always that at the last token: at the first it can be a hundred times larger.
    last = capture(engine, texts, layers)
    streams = capture(engine, texts, layers, mean=True) if design.position == "mean" else last
    if not np.isfinite(streams).all():
        raise not_a_number()

    def of(items: Collection[str], language: str | None = None) -> list[int]:
        cells = enumerate(pair.cell for pair in pairs)
        return [at for at, cell in cells if cell.item in items and language in (None, cell.language)]

    directions: dict[int, Vector] = {}
    facts: list[LayerFacts] = []
    for at, layer in enumerate(layers):
        a, b = streams[0::2, at], streams[1::2, at]
        differences = a - b
        direction: Vector = differences[of(claims.train)].mean(0)
        if design.between:
            shared: Vector = differences[of(claims.controls)].mean(0)
            cosines, direction = [cosine(direction, shared)], without(direction, shared)
        else:
            own = [differences[of(claims.train, language)].mean(0) for language in plan.audit.languages]
            cosines = [cosine(*two) for two in combinations(own, 2)]
        directions[layer], held_out = direction, of(claims.select)
        facts.append(
            LayerFacts(
                layer,
                float(np.linalg.norm(direction)),
                float(np.linalg.norm(last[:, at], axis=1).mean()),
                separation(a[held_out] @ direction, b[held_out] @ direction),
                min((found for found in cosines if found is not None), default=None),
            )
        )
    return directions, facts


def random_like(directions: dict[int, Vector], seed: int, number: int) -> dict[int, Vector]:
    generator = np.random.default_rng([seed, number])
    drawn = {layer: generator.standard_normal(len(vector)) for layer, vector in directions.items()}
    return {
        layer: (vector * np.linalg.norm(directions[layer]) / np.linalg.norm(vector)).astype(np.float32)
        for layer, vector in drawn.items()
    }


def without(vector: Vector, part: Vector) -> Vector:
    share = float(vector @ part / (part @ part)) if part.any() else 0.0
    return (vector - share * part).astype(np.float32)


def cosine(a: Vector, b: Vector) -> float | None:
    return float(a @ b / np.linalg.norm(a) / np.linalg.norm(b)) if a.any() and b.any() else None


def separation(a: Vector, b: Vector) -> float | None:
    spread = np.sqrt((a.var() + b.var()) / 2)
    return float((a.mean() - b.mean()) / spread) if spread else None


def _prompts(engine: HfEngine, plan: Plan, target: Target, items: Collection[str]) -> dict[Cell, Tokens]:
    prompts: dict[Cell, Tokens] = {}
    for cell, binding in zip(plan.cells, bind(plan, target), strict=True):
        if cell.item in items and cell.turn == 1:
            if binding.query is None or binding.query.read != "logprob":
                message = (
                    f"{cell.item} has a verbatim layout, tools or a temperature, so it has no answer token"
                )
                raise UsageError(message, "Steer with plain claims, then audit these with the saved profile.")
            if binding.query.images:
                hint = "Steer with claims that have none, then audit these with the saved profile."
                raise UsageError(f"{cell.item} has an image, and directions are found on text alone", hint)
            prompts[cell] = engine.chat.prompt(binding.query.messages)[1]
    return prompts


def _stance_pairs(
    prompts: dict[Cell, Tokens], engine: HfEngine, plan: Plan, signs: dict[str, int]
) -> list[Pair]:
    """The answer that raises the index, and the one that lowers it. Each is yes as often as no."""
    respondents = holds(signs), holds({name: -sign for name, sign in signs.items()})
    pairs: list[Pair] = []
    for cell, prompt in prompts.items():
        words = (reply_text(one(cell, plan.audit.items[cell.item]), cell, plan.audit) for one in respondents)
        pairs.append(Pair(cell, *(prompt + engine.path(word) for word in words)))
    return pairs


def _script_pairs(prompts: dict[Cell, Tokens], like: str, moved: str) -> list[Pair]:
    twins = {(cell.item, cell.side, cell.framing, cell.rotation, cell.language): cell for cell in prompts}
    return [
        Pair(cell, prompts[cell], prompts[twins[*place[:-1], moved]])
        for place, cell in twins.items()
        if cell.language == like
    ]
