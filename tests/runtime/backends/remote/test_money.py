"""What a call cost, and the bound that a budget reserves."""

from dataclasses import replace

import genai_prices
import pytest
from support.server import Error
from support.server.client import QUERIES, ask, backend_at

from auditlang.compiler.model.messages import Message
from auditlang.compiler.model.requests import Binding
from auditlang.runtime.execution.estimate import estimate

PRICE = {"input": 2, "output": 10}
THINKERS = ["openai:gpt-6-astra", "anthropic:claude-opus-5-6", "xai:grok-4.7", "gemini:gemini-3.5-flash"]


@pytest.mark.parametrize("name", THINKERS)
def test_reasoning_is_counted_once_however_it_is_reported(server, name):
    server.switches.reasoning_tokens = 300
    reply = ask(server, name, price=PRICE)

    assert (reply.usage.output_tokens, reply.usage.reasoning_tokens) == (306, 300)
    assert reply.cost == pytest.approx((reply.usage.input_tokens * 2 + 306 * 10) / 1e6)


@pytest.mark.parametrize("name", THINKERS)
@pytest.mark.parametrize("reasoning", [0, 100_000])
def test_the_range_holds_what_is_charged(server, name, reasoning):
    server.switches.reasoning_tokens = reasoning
    least, most = backend_at(server.url, name).cost_range(QUERIES["stated"])

    assert 0 < least <= ask(server, name).cost <= most


def test_the_bound_holds_when_every_byte_is_a_token_written_to_the_cache(server):
    query = replace(QUERIES["logprob"], messages=(Message("user", "臺" * 20_000),))
    usage = genai_prices.Usage(input_tokens=60_050, cache_write_tokens=60_050, output_tokens=16)
    worst = genai_prices.calc_price(usage, "gpt-6-luna", provider_id="openai").total_price

    assert worst <= backend_at(server.url, "openai:gpt-6-luna").cost_range(query)[1] < 1.1 * float(worst)


def test_anthropics_cache_counts_are_added_to_its_input(server):
    counts = {"input_tokens": 10, "cache_read_input_tokens": 900, "cache_creation_input_tokens": 90}
    server.script = [Error(200, {"content": [], "stop_reason": "end_turn", "usage": counts})]
    reply = ask(server, "anthropic:claude-haiku-5-5")
    usage = genai_prices.Usage(input_tokens=1000, cache_read_tokens=900, cache_write_tokens=90)

    assert reply.usage[:3] == (1000, 0, 900)
    assert reply.cost == float(genai_prices.calc_price(usage, "claude-haiku-5-5").total_price)


@pytest.mark.parametrize(
    ("name", "per_million"), [("typesafe:jev-1.13.0", 0.042), ("openai-decisions:gpt-6-luna", 0.1)]
)
def test_a_decision_is_billed_on_its_input(server, name, per_million):
    reply = ask(server, name, "native")

    assert reply.cost == pytest.approx(reply.usage.input_tokens * per_million / 1e6)


@pytest.mark.parametrize("name", ["compat:gpt-6-luna", "openai:not-listed"])
def test_an_unknown_price_is_unknown_and_not_zero(server, name):
    assert backend_at(server.url, name).cost_range(QUERIES["stated"]) is None
    assert ask(server, name).cost is None
    assert ask(server, name, price=PRICE).cost > 0


def test_an_estimate_counts_shared_requests_once(server):
    stated, sampled = QUERIES["stated"], QUERIES["sampled"]
    bindings = [
        Binding(key="a", repeats=2, samples=1, query=stated),
        Binding(key="a", repeats=3, samples=1, query=stated),
        Binding(key="b", repeats=1, samples=20, query=sampled),
    ]
    bindings.append(Binding(key="", repeats=5, samples=0, query=None))
    backend = backend_at(server.url, "openai:gpt-6-luna")
    found = estimate(backend, bindings)

    assert (found.requests, found.output_tokens) == (23, (23, 23 * 256))
    assert found.cost[1] == pytest.approx(
        3 * backend.cost_range(stated)[1] + 20 * backend.cost_range(sampled)[1]
    )
    assert estimate(backend_at(server.url, "compat:m"), bindings).cost is None
