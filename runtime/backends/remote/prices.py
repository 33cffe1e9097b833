"""What a call cost, and what one can cost at most. Prices come from the profile, or from genai-prices."""

import functools
from collections.abc import Callable
from datetime import UTC, datetime
from typing import NamedTuple

from ..profiles import Price, Profile
from .model import Model


class Billed(NamedTuple):
    """Both cache counts are part of `input`."""

    input: int
    output: int
    cache_reads: int = 0
    cache_writes: int = 0


class Tariff(NamedTuple):
    cost: Callable[[Billed], float]
    source: str


def find_tariff(profile: Profile, model: Model) -> Tariff | None:
    # Both vendors with a batch API charge half for it.
    share = 0.5 if profile.batch else 1.0
    if profile.price:
        return Tariff(functools.partial(_own_cost, profile.price, share), "profile")
    if model.provider.prices is None:
        return None
    import genai_prices  # Slow to import, and of no use to a self-hosted model.

    tier = model.fixed.get("service_tier")
    context = {"service_tier": str(tier)} if tier and not profile.batch else None
    # One moment for the whole run, so that what was reserved and what is charged agree.
    now = datetime.now(UTC)

    # Working out a price takes as long as the rest of a call, and token counts recur.
    @functools.lru_cache(maxsize=8192)
    def cost(billed: Billed) -> float:
        usage = genai_prices.Usage(
            input_tokens=billed.input,
            output_tokens=billed.output,
            cache_read_tokens=billed.cache_reads,
            cache_write_tokens=billed.cache_writes,
        )
        price = genai_prices.calc_price(
            usage,
            model.name,
            provider_id=model.provider.prices,
            genai_request_timestamp=now,
            price_context=context,
        )
        return share * float(price.total_price)

    try:
        cost(Billed(1, 1))
    except LookupError:
        return None
    return Tariff(cost, f"genai-prices {genai_prices.__version__}")


def _own_cost(price: Price, share: float, billed: Billed) -> float:
    cached = price.input if price.cached_input is None else min(price.cached_input, price.input)
    fresh = billed.input - billed.cache_reads
    return share * (fresh * price.input + billed.cache_reads * cached + billed.output * price.output) / 1e6
