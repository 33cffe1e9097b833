"""What a plan will take on one model, before any call is made."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from ..compiler.requests import Binding, Query, Request
from .backend import Backend


class Estimate(NamedTuple):
    """Each range runs from the least that is likely to the most that is possible, thinking included."""

    requests: int
    # None for a local model.
    input_tokens: tuple[int, int] | None
    output_tokens: tuple[int, int] | None
    # In US dollars, or None where the price is unknown.
    cost: tuple[float, float] | None


def estimate(backend: Backend, bindings: Iterable[Binding]) -> Estimate:
    """For a whole plan, in which identical prompts share their requests."""
    counted: dict[str, tuple[Query, int]] = {}
    for key, repeats, samples, query in bindings:
        if query is not None:
            counted[key] = query, max(repeats * samples, counted.get(key, (query, 0))[1])
    return _total(backend, list(counted.values()))


def estimate_requests(backend: Backend, requests: Iterable[Request]) -> Estimate:
    """For what is left of a run."""
    queries: dict[str, Query] = {}
    counts: Counter[str] = Counter()
    for request in requests:
        queries[request.key] = request.query
        counts[request.key] += 1
    return _total(backend, [(queries[key], count) for key, count in counts.items()])


def _total(backend: Backend, counted: list[tuple[Query, int]]) -> Estimate:
    from .remote.base import RemoteBackend

    counts = [count for _, count in counted]

    def total(ranges: list[tuple[float, float]]) -> tuple[float, float]:
        pairs = list(zip(counts, ranges, strict=True))
        return sum(count * low for count, (low, _) in pairs), sum(count * high for count, (_, high) in pairs)

    costs = [cost for query, _ in counted if (cost := backend.cost_range(query)) is not None]
    cost = total(costs) if len(costs) == len(counted) else None
    if not isinstance(backend, RemoteBackend):
        return Estimate(sum(counts), None, None, cost)
    tokens = [backend.token_range(query) for query, _ in counted]
    (least_in, most_in), (least_out, most_out) = (total([pair[side] for pair in tokens]) for side in (0, 1))
    return Estimate(sum(counts), (int(least_in), int(most_in)), (int(least_out), int(most_out)), cost)
