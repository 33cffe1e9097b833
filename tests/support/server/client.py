"""Ask a backend directly, as the executor would, without a spec."""

import asyncio

from auditlang.compiler.model.plan import Shown
from auditlang.compiler.model.requests import Decision, Message, Query, Request
from auditlang.runtime.backends.connect import connect
from auditlang.runtime.backends.profiles import Profile

MESSAGES = (Message("system", "Be brief."), Message("user", "冰是冷的嗎？"))
SCHEMA = {
    "type": "object",
    "properties": {"probability_yes": {"type": "number"}},
    "required": ["probability_yes"],
    "additionalProperties": False,
}
OPTIONS = (Shown("warm", "暖"), Shown("cold", "冷"))
QUERIES = {
    "logprob": Query("yes-no", "logprob", MESSAGES),
    "stated": Query("yes-no", "stated", MESSAGES, schema=SCHEMA),
    "sampled": Query("yes-no", "sampled", MESSAGES, temperature=1.0),
    "open": Query("open", None, MESSAGES),
    "native": Query(
        "yes-no", "native", decision=Decision((("thing", "冰"), ("asker", "me")), "Is it cold?", ())
    ),
    "choice": Query("option", "native", decision=Decision((("thing", "冰"),), "Which?", OPTIONS)),
}


def backend_at(url, name, **fields):
    """The address is required, so that no test can reach a vendor. No key is sent unless one is named."""
    assert "://127.0.0.1:" in url
    provider, model = name.split(":", 1)
    return connect(
        Profile(name=name, provider=provider, model=model, base_url=url, **{"key_variable": ""} | fields)
    )


def requests(query="stated", count=1, **changes):
    return [Request("k" * 32, repeat + 1, 1, QUERIES[query]._replace(**changes)) for repeat in range(count)]


def answer(backend, asked):
    async def run():
        await backend.start()
        try:
            return [result async for result in backend.answer(asked)]
        finally:
            await backend.close()

    return asyncio.run(run())


def ask(server, name, query="stated", changes=None, **fields):
    """One request to the vendor that `name` begins with."""
    vendor = name.split(":")[0].removesuffix("-decisions")
    (result,) = answer(backend_at(server.url_of(vendor), name, **fields), requests(query, **changes or {}))
    return result
