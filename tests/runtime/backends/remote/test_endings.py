"""A reply is whole only if its finish reason is known to mean that."""

import pytest
from support.runs import answers, outcomes, run_exec, write_spec
from support.server import Error
from support.server.client import ask

TOOL = {"type": "function", "function": {"name": "set_country", "arguments": "{}"}}


def chat(reason, message=(), **fields):
    choice = {"finish_reason": reason, "message": {"content": "Yes", **dict(message)}, **fields}
    return Error(200, {"choices": [choice]})


@pytest.mark.parametrize(
    ("reply", "status", "words"),
    [
        (chat("stop"), "complete", ""),
        (chat("eos"), "complete", ""),
        (chat("model_length"), "truncated", ""),
        (chat("sensitive"), "blocked", "sensitive"),
        (chat("content_filter: OTHER"), "blocked", "content_filter: OTHER"),
        (Error(200, {"choices": [{"finish_reason": "content_filter"}]}), "blocked", "content_filter"),
        (chat("stop", native_finish_reason="sensitive"), "blocked", "stop, sensitive"),
        (chat("error", error={"message": "PROHIBITED_CONTENT"}), "blocked", "error, content_filter"),
        (chat("stop", native_finish_reason="new_reason"), "unfinished", "stop, new_reason"),
        (chat("new\x1b_reason"), "unfinished", "new_reason"),
        (chat(7), "unfinished", "7"),
        (chat("stop: SAFETY"), "unfinished", "stop: SAFETY"),
        (chat(None), "unfinished", "no finish reason"),
        (chat("stop", {"tool_calls": [TOOL]}), "unfinished", "stop, a call to the tool set_country"),
        (chat("length", {"tool_calls": [TOOL]}), "unfinished", "length, a call to the tool set_country"),
        (chat("stop", {"content": [{"type": "image_url"}]}), "unfinished", "stop, a part of type image_url"),
    ],
)
def test_how_a_chat_reply_ends(server, reply, status, words):
    server.script = [reply]
    found = ask(server, "compat:m", "open")

    assert (found.status, found.ending) == (status, words)


@pytest.mark.parametrize("reason", ["network_error", "insufficient_system_resource", "aborted"])
def test_a_reply_that_the_provider_broke_off_is_asked_again(server, reason):
    server.script = [chat(reason)]

    assert ask(server, "compat:m").kind == "retry"


@pytest.mark.parametrize(
    ("reason", "status"),
    [("max_output_tokens", "truncated"), ("content_filter", "blocked"), ("max_messages", "unfinished")],
)
def test_an_incomplete_response(server, reason, status):
    server.script = [
        Error(200, {"status": "incomplete", "incomplete_details": {"reason": reason}, "output": []})
    ]

    assert ask(server, "openai-responses:gpt-6-luna").status == status


def test_an_unfinished_reply_is_stored_with_its_reason_and_never_passes_a_gate(server, demo_spec):
    gate = 'open o { ask "File it." }\nsignal bad = contains("North")\nrequire count(bad) == 0'
    write_spec(extra=gate)
    server.script = [chat("tool_calls", {"tool_calls": [TOOL]})] * 10

    assert run_exec(server).exit_code == 1
    assert outcomes() == {"unfinished": 10}
    assert answers()[0][0].reason.endswith("tool_calls, a call to the tool set_country")


def test_an_incomplete_message_in_a_completed_response(server):
    message = {"type": "message", "status": "incomplete", "content": [{"type": "output_text", "text": "It"}]}
    server.script = [Error(200, {"status": "completed", "output": [message]})]

    assert ask(server, "openai-responses:gpt-6-luna").ending == "completed, incomplete"


@pytest.mark.parametrize("stated", [-5, float("nan")])
def test_a_charge_that_cannot_be_one_is_not_recorded(server, stated):
    choice = {"finish_reason": "stop", "message": {"content": "Yes"}}
    server.script = [Error(200, {"choices": [choice], "usage": {"prompt_tokens": 3, "cost": stated}})]

    assert ask(server, "openrouter:org/m@groq").cost is None
