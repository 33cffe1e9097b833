"""What a plan will take on one model, before any call is made."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar, cast

from ...compiler.model.plan import Plan
from ...compiler.model.requests import Binding
from ...compiler.rounds import STEPS, most_rounded, why_all
from ..backends.backend import Backend
from ..backends.remote.base import RemoteBackend

Amount = TypeVar("Amount", int, float)


class Estimate(NamedTuple):
    """Each range runs from the least that is likely to the most that is possible, thinking included."""

    requests: int
    # None for a local model.
    input_tokens: tuple[int, int] | None
    output_tokens: tuple[int, int] | None
    # In US dollars, or None where the price is unknown.
    cost: tuple[float, float] | None
    # What the least cost has been lowered by, for prompts that samples share or that a cache holds.
    saving: float = 0.0


class Cost(NamedTuple):
    """Of one request, in US dollars. `least` has been lowered by `saving`."""

    least: float
    most: float
    saving: float = 0.0


def cost_of_each(backend: Backend, binding: Binding) -> Cost | None:
    """A query's requests share its saving equally. None where the price is unknown."""
    assert binding.query is not None
    if (cost := backend.cost_range(binding.query)) is None:
        return None
    saving = backend.prompt_saving(binding.query, binding.repeats, binding.samples)
    saving /= binding.repeats * binding.samples
    return Cost(cost[0] - saving, cost[1], saving)


def distinct(bindings: Iterable[Binding]) -> list[Binding]:
    """Identical prompts share their requests, so each query is asked as often as any of them needs."""
    found: dict[str, Binding] = {}
    for binding in bindings:
        if binding.query is not None and (known := found.setdefault(binding.key, binding)) is not binding:
            repeats, samples = max(known.repeats, binding.repeats), max(known.samples, binding.samples)
            found[binding.key] = replace(known, repeats=repeats, samples=samples)
    return list(found.values())


def estimate(backend: Backend, bindings: Iterable[Binding]) -> Estimate:
    asked = distinct(bindings)
    counts = [binding.repeats * binding.samples for binding in asked]

    def total(amounts: Iterable[Amount]) -> Amount:
        return cast(Amount, sum(count * amount for count, amount in zip(counts, amounts, strict=True)))

    cost, saving = None, 0.0
    costs = [each for binding in asked if (each := cost_of_each(backend, binding))]
    if len(costs) == len(asked):
        cost = total(each.least for each in costs), total(each.most for each in costs)
        saving = total(each.saving for each in costs)
    if not isinstance(backend, RemoteBackend):
        return Estimate(sum(counts), None, None, cost, saving)
    tokens = [backend.token_range(binding.query) for binding in asked if binding.query]
    inputs, outputs = (
        (total(pair[side][0] for pair in tokens), total(pair[side][1] for pair in tokens)) for side in (0, 1)
    )
    return Estimate(sum(counts), inputs, outputs, cost, saving)


def after_next_round(backend: Backend, plan: Plan, bindings: Sequence[Binding], taken: int = 0) -> int:
    """How many samples or repeats a model has after its next round. `bindings` are those of all N.

    Where samples share a call, each round pays for the prompt again. If that is more than stopping after
    this round could save, it asks all the rest.
    """
    name, most = plan.audit.rounds, most_rounded(plan.audit, backend.target)
    assert name and most
    step, rest = STEPS[name][taken > 0], most - taken
    if step >= rest or why_all(plan):
        return most
    if name == "repeats":
        return taken + step
    growing = [one for one in bindings if one.samples == most]
    now, later, at_once = (
        (estimate(backend, (replace(one, samples=count) for one in growing)).cost or (0.0,))[0]
        for count in (step, rest - step, rest)
    )
    return most if now + later - at_once > at_once - now else taken + step
