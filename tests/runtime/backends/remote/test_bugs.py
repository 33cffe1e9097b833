"""A reply of the wrong shape is the server's fault, and is retried. A bug of ours is never paid for twice."""

import copy
import json

import pytest
from support.runs import run_exec, write_spec
from support.server.client import answer, ask, backend_at, requests

from auditlang.runtime.backends.remote import batch_apis, batches, chat, llamacpp, messages
from auditlang.runtime.backends.remote.wire import Bug, Failure
from auditlang.runtime.replies import Reply

JUNK = [None, True, -1, 1.5, 10**400, float("nan"), "", "x", "\ud800", [], [None], [[1]], {}, {"x": 1}]


def bug(*_):
    raise KeyError("our own")


def damaged(value):
    """Yield each copy of a JSON value in which one part is missing or is junk."""
    yield from JUNK
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            without = copy.copy(value)
            del without[key]
            yield without
            for part in damaged(value[key]):
                changed = copy.copy(value)
                changed[key] = part
                yield changed


@pytest.mark.parametrize(
    ("name", "query"),
    [
        ("openai:gpt-6-luna", "logprob"),
        ("openrouter:org/m@host", "sampled"),
        ("anthropic:claude-haiku-4-5", "stated"),
        ("openai-responses:gpt-6-luna", "logprob"),
        ("vertex:gemini-2.5-flash", "logprob"),
        ("ollama:m", "logprob"),
        ("openai-decisions:gpt-6-luna", "native"),
        ("openai-decisions:gpt-6-luna", "choice"),
        ("cloudflare:clef-flash", "native"),
        ("typesafe:jev-1.13.0", "choice"),
    ],
)
def test_no_damage_to_a_reply_is_taken_for_a_bug(server, name, query):
    backend, (request,) = backend_at(server.url, name), requests(query)
    retried = 0
    for body in damaged(json.loads(ask(server, name, query).raw)):
        try:
            backend.result(request, 200, json.dumps(body))
        except Failure as failure:
            assert not isinstance(failure, Bug), body
            retried += failure.kind == "retry" and "not in the API's shape" in failure.message
    assert retried > 50


def test_a_bug_in_a_decoder_stops_the_model_after_one_call(server, monkeypatch):
    monkeypatch.setattr(chat, "_usage", bug)
    write_spec()
    result = run_exec(server)

    assert (result.exit_code, len(server.log)) == (3, 1)
    assert "a bug in auditlang kept it from reading the reply: KeyError('our own') in bug" in result.stderr


def test_a_bug_in_the_llamacpp_walk_stops_the_model(server, monkeypatch):
    monkeypatch.setattr(llamacpp.LlamaCppBackend, "_post", bug)
    fault = ask(server, "llamacpp:m", "logprob")

    assert fault.kind == "stop" and "a bug in auditlang" in fault.message


@pytest.mark.parametrize(
    ("name", "owner", "function"),
    [
        ("openai:gpt-6-luna", chat, "decode"),
        ("openai:gpt-6-luna", batch_apis.OpenAIBatches, "has_ended"),
        ("openai:gpt-6-luna", batch_apis.OpenAIBatches, "refusal"),
        ("anthropic:claude-haiku-5-5", messages, "decode"),
        ("anthropic:claude-haiku-5-5", batch_apis.AnthropicBatches, "results"),
    ],
)
def test_a_batch_that_met_a_bug_is_collected_later_for_free(server, monkeypatch, name, owner, function):
    monkeypatch.setattr(batches, "FIRST_WAIT", 0.001)
    first, second = (backend_at(server.url, name, batch=True) for _ in range(2))
    second.notes = first.notes
    with monkeypatch.context() as broken:
        broken.setattr(owner, function, bug)
        faults = answer(first, requests(count=3))

    assert [(fault.kind, "a bug in auditlang" in fault.message) for fault in faults] == [("stop", True)] * 3
    assert [type(result) for result in answer(second, requests(count=3))] == [Reply] * 3
    assert (len(server.batches.created), server.answered) == (1, 3)
