"""`audit exec` stops on what its own replies give away, and says why it waits."""

import json
import math
from pathlib import Path

import pytest
from support.runs import run, run_exec, sql, write_spec
from support.server import Error, Truncated
from support.server.client import ask

from auditlang.compiler.model.messages import Message
from auditlang.report.terminal import progress
from auditlang.runtime.store.loading import load_run

pytestmark = pytest.mark.usefixtures("demo_spec")


def test_placeholder_logprobs_stop_the_run_at_its_first_call(server):
    server.switches.placeholder_logprobs = True
    done = run_exec(server, "--read", "logprob")

    assert done.exit_code and "placeholders" in done.output and server.count == 1


@pytest.mark.parametrize("name", ["compat:m", "ollama:m", "anthropic:claude-haiku-5-5", "vertex:m"])
@pytest.mark.parametrize("sentence", ["The river rose again that spring. ", "那年春天河水又漲了。"])
def test_a_prompt_that_the_server_cut_stops_the_model(server, name, sentence):
    long = {"messages": (Message("user", sentence * 1000),)}
    assert ask(server, name, "open", long).status == "complete"

    server.switches.context = 1024
    fault = ask(server, name, "open", long)
    assert fault.kind == "stop" and "cut the prompt" in fault.message


@pytest.mark.parametrize("text", [" " * 20_000, "- " * 10_000, "a" * 20_000])
def test_a_prompt_that_packs_into_few_tokens_is_not_taken_for_cut(server, text):
    server.switches.context = 300

    assert ask(server, "compat:m", "open", {"messages": (Message("user", text),)}).status == "complete"


def test_thinking_that_cannot_be_turned_off_and_fills_the_cap_stops_the_model(server):
    server.switches.thinking, server.respondent = "Let me see.", lambda asked: Truncated()

    assert 'effort = "default"' in ask(server, "vllm-server:m").hint
    assert ask(server, "vllm-server:m", effort="default").thinking == "Let me see."


def test_two_names_for_one_model_stop_the_run(server):
    server.switches.serves = "only.gguf"
    done = run_exec(server, "-m", "compat:other")

    assert (
        done.exit_code and "other and stub are the same model" in done.output and "only.gguf" in done.output
    )


def test_a_name_added_later_is_compared_with_the_stored_ones(server):
    server.switches.serves = "only.gguf"
    assert run_exec(server).exit_code == 0

    assert "same model" in run_exec(server, model="compat:other").output
    assert server.count == 10


def test_another_model_at_the_same_address_adds_nothing_to_a_run(server):
    server.switches.serves = "first.gguf"
    run_exec(server)
    write_spec(repeats=2)
    server.switches.serves = "second.gguf"
    done = run_exec(server)

    assert done.exit_code and "now answers as second.gguf" in done.output
    assert sql("demo.run", "SELECT DISTINCT served_model FROM replies") == [("first.gguf",)]
    server.switches.serves = "first.gguf"
    assert run_exec(server).exit_code == 0 and server.count == 9 + 1 + 9


def test_a_wait_says_what_it_is_for(server, monkeypatch):
    monkeypatch.setattr(progress, "STILL_SECONDS", 0.1)
    server.script = [Error(429, {"error": {"message": "Too fast."}}, {"retry-after": "1"})]
    done = run_exec(server)

    assert done.exit_code == 0 and "waiting 1 s to try again after HTTP 429: Too fast." in done.output


@pytest.mark.parametrize("first", [20, 8000])
def test_a_budget_holds_where_thinking_has_no_cap(server, first):
    def thinking(tokens):
        usage = {"prompt_tokens": 30, "completion_tokens": tokens + 1}
        message = {"content": "Yes", "reasoning_content": "Let me see."}
        return Error(200, {"choices": [{"finish_reason": "stop", "message": message}], "usage": usage})

    write_spec(claims=30)
    Path("own.toml").write_text('[m]\nmodel = "compat:m"\nprice = { input = 1, output = 6 }')
    server.script = [thinking(first)] + [thinking(8000)] * 100
    for _ in range(2):
        done = run_exec(server, "--models-file", "own.toml", "--budget", 0.5, "--read", "sampled", model="m")
        assert "cannot cover" in done.output

    assert 0.35 < sql("demo.run", "SELECT sum(cost) FROM replies")[0][0] <= 0.5


@pytest.mark.parametrize(
    ("key", "kept"), [("anything", True), ("not-needed", True), ("sk-a1b2c3d4e5", False)]
)
def test_a_placeholder_key_is_no_reason_to_change_what_a_model_wrote(server, monkeypatch, key, kept):
    monkeypatch.setenv("OUR_KEY", key)
    server.respondent = lambda asked: f"I say {key}."
    server.script = [None, Error(200, {"error": {"message": f"Bad key {key}"}})]
    reply, fault = (ask(server, "compat:m", "open", key_variable="OUR_KEY") for _ in range(2))

    assert reply.text == (f"I say {key}." if kept else "I say [hidden].")
    assert key not in reply.raw + fault.message


def test_a_model_with_a_fixed_top_p_gets_a_caution_when_it_is_sampled(server):
    run_exec(server, "--read", "sampled", "--samples", 2, model="moonshot:kimi-k3")

    assert "samples only at top-p 0.95" in " ".join(run("report", "demo.run").output.split())


def test_two_names_that_a_server_only_shortens_run_and_get_a_caution(server):
    server.switches.serves = "m"

    assert run_exec(server, "-m", "compat:m:b", model="compat:m:a").exit_code == 0 and server.count == 18
    findings = json.loads(run("report", "demo.run", "--json").stdout)["findings"]
    (caution,) = [one["text"] for one in findings if one["code"] == "same-served"]
    assert "compat:m:a" in caution and "compat:m:b" in caution


def listing(yes, no, **message):
    top = [{"token": "Yes", "logprob": yes}, {"token": "No", "logprob": no}]
    logprobs = {"content": [top[0] | {"top_logprobs": top}]}
    choice = {"finish_reason": "stop", "message": {"content": "Yes", **message}, "logprobs": logprobs}
    return Error(200, {"choices": [choice]})


@pytest.mark.parametrize(("yes", "no"), [(0, -100), (0, -1000), (-0.15, -0.52), (0, 0), (-0.5, math.nan)])
def test_logprobs_that_no_model_gives_stop_it(server, yes, no):
    server.script = [listing(0, -40), listing(yes, no)]

    assert ask(server, "compat:m", "logprob").tokens
    assert "placeholders" in ask(server, "compat:m", "logprob").message


@pytest.mark.parametrize(
    "message",
    [
        {"thinking": "Hmm."},
        {"reasoning_text": "Hmm."},
        {"content": "<thought>Hmm"},
        {"content": [{"type": "text", "text": "No?", "thought": True}, {"type": "text", "text": "Yes"}]},
    ],
)
def test_logprobs_after_thinking_stop_the_model_wherever_the_thinking_is(server, message):
    server.script = [listing(-0.1, -3, **message)]

    assert "thinks first" in ask(server, "compat:m", "logprob").message


@pytest.mark.parametrize(("top", "sampled_at"), [("temperature 0", {0, 0.5}), ("temperature 1", {None, 0.5})])
def test_a_decoding_variant_is_compared_with_the_temperature_that_the_spec_declares(server, top, sampled_at):
    write_spec(claims=1, extra=f"{top}\nvariant heat on claim {{ level warm {{ temperature 0.5 }} }}")
    run_exec(server, "--samples", 1)
    stored = load_run("demo.run")

    assert sampled_at == {
        cell.prompt.temperature if answer.read == "sampled" else None
        for cell, (answer,) in zip(stored.plan.cells, stored.calls.by_cell(0), strict=True)
        if cell.item == "c0"
    }
