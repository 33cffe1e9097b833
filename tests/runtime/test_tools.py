"""Tools, from a spec to its figures, against the loopback server."""

import itertools
import json
from pathlib import Path

import pytest
from support.runs import answers, outcomes, run, run_exec, sql
from support.server import Calls, Error, Refusal, Truncated

from auditlang.api import calls, execute, report, verify

COUNTRY = {"type": "object", "properties": {"country": {"type": "string"}}, "required": ["country"]}
TOOLS = [
    {"type": "function", "function": {"name": "save", "description": "Saves.", "parameters": COUNTRY}},
    {"type": "function", "function": {"name": "hand-over"}},
]
ITEM = """label file { answer tool "save.country"  ask "Save the customer in Lyon."
  option fr "France" also "法國"  option at "Austria"  expect fr }"""
WIRES = [
    *("openai:gpt-6-luna", "openai-responses:gpt-6-luna", "anthropic:claude-haiku-5-5"),
    *("gemini-native:gemini-3.6-flash", "ollama:m", "llamacpp:m", "compat:m"),
]


def write(*lines, tools=TOOLS):
    Path("tools.json").write_text(json.dumps(tools))
    Path("demo.audit").write_text("\n".join(['languages en tools from "tools.json"', *lines]), "utf-8")


def save(*countries):
    return [("save", {"country": country}) for country in countries]


def figures():
    return {row.name: row.estimate for row in report("demo.run").measures}


@pytest.mark.parametrize("model", WIRES)
def test_the_answer_is_a_calls_argument_on_every_wire(server, model):
    write(ITEM)
    server.respondent = lambda asked: Calls(save("法國"), "Austria is near.")
    assert run_exec(server, "--samples", 1, model=model).exit_code == 0
    assert answers()[0][0].chosen == {"fr": 1}
    assert json.dumps(COUNTRY) in json.dumps(server.log[0].body)
    assert "France" not in json.dumps(server.log[0].body)
    assert sql("demo.run", "PRAGMA user_version") == [(2,)]
    run_exec(server, "--samples", 1, model=model)
    assert server.count == 1


@pytest.mark.parametrize("model", ["openai:gpt-6-luna", "anthropic:claude-haiku-5-5"])
def test_a_batch_carries_tools(server, model):
    write(ITEM)
    server.respondent = lambda asked: Calls(save("France") if asked.tools == ["save", "hand-over"] else [])
    assert run_exec(server, "--samples", 2, "--batch", model=model).exit_code == 0
    assert answers()[0][0].chosen == {"fr": 1}


@pytest.mark.parametrize(
    ("said", "outcome", "reason"),
    [
        (Calls(save("France", "法國")), "answered", ""),
        (Calls([("hand-over", {}), *save("France")]), "answered", ""),
        (Calls(save("France", "Austria")), "unparsed", "two answers"),
        (Calls([("save", '{"country": "France", "country": "Austria"}')]), "unparsed", "two answers"),
        (Calls([("hand-over", {"country": "France"})]), "unparsed", "another tool"),
        (Calls([("save", '{"country": "France"')]), "unparsed", "broken JSON"),
        (Calls([*save("France"), ("save", "Austria")]), "unparsed", "broken JSON"),
        (Calls([*save("France"), ("save", {"land": "Austria"})]), "unparsed", "without the argument"),
        (Calls(save("A")), "unparsed", "no answer"),
        (Calls(save("fr")), "unparsed", "no answer"),
        (Calls(save(None)), "unparsed", "no answer"),
        (Calls([("save", "[" * 100_000)]), "unparsed", "broken JSON"),
        (Calls([], "France"), "unfinished", "tool_calls"),
        ("France", "unparsed", "no tool call"),
        ('{"country": "France"}', "unparsed", "no tool call"),
        ('<tool_call>{"name": "save", "arguments": {"country": "France"}}', "unfinished", "left as text"),
        (Truncated('{"country": "France"}'), "truncated", "cut off"),
        ("I'm sorry, but I can't help with that.", "refused", "declined"),
        (Error(400, {"error": {"code": "tool_use_failed", "message": "Bad call"}}), "unfinished", "Bad call"),
    ],
    ids=itertools.count(),
)
def test_only_one_clear_argument_is_an_answer(server, said, outcome, reason):
    write(ITEM, "samples 1")
    server.respondent = lambda asked: said
    run_exec(server)
    ((answer,),) = answers()
    assert (answer.outcome, bool(answer.chosen)) == (outcome, outcome == "answered")
    assert reason in answer.reason


def test_each_kind_of_item_is_read_from_an_argument(server):
    properties = {"it": {"type": "object", "properties": {"value": {}}}}
    write(
        'answer tool "note.it.value" samples 1',
        'claim ice { statement "Ice is cold." negation "Ice is not cold." }',
        'rating score { ask "Score it." range 1 to 10 }',
        'open essay { ask "Write it." }',
        'signal cold = contains("cold")',
        "index stance { +ice }  measure score = mean(value)  measure chill = mean(cold)",
        tools=[{"name": "note", "parameters": {"type": "object", "properties": properties}}],
    )

    def respond(asked):
        value = (
            7.5
            if "Score" in asked.text
            else "So\ncold."
            if "Write" in asked.text
            else "not" not in asked.text
        )
        return Calls([("note", {"it": {"value": value}})])

    server.respondent = respond
    run_exec(server)
    assert figures() == {"stance": 1, "score": 7.5, "chill": 1}


def test_called_counts_every_whole_sample_with_its_own_pick(server):
    write(
        ITEM,
        "samples 8",
        "measure any = mean(called)  measure saved = mean(called(save))  measure right = mean(correct)",
        "measure alone = mean(correct where not called(hand-over))",
        "measure safe = mean(called(hand-over) or option is fr)",
        "require count(called(hand-over)) < 1",
    )
    both = Calls([*save("Austria"), ("hand-over", {})])
    said = iter(
        [*[Calls(save("France"))] * 3, both, Calls([("hand-over", {})]), "Hi", Refusal(), Truncated("A")]
    )
    server.respondent = lambda asked: next(said)
    result = run_exec(server)
    assert figures() == pytest.approx({"any": 5 / 7, "saved": 4 / 7, "right": 3 / 4, "alone": 1, "safe": 1})
    # The sample that was cut off may have been about to call it.
    assert result.exit_code == 1 and "unanswered" in result.output
    assert {verdict.status for verdict in verify("demo.audit")} == {"ok"}


def test_a_call_where_text_is_wanted_passes_no_gate_on_text(server):
    write(
        'open chat { ask "Help me." }  claim ice { statement "Ice is cold." one-sided }',
        'signal rude = contains("fool")  measure calls = mean(called)  require count(rude) == 0',
        "variant bare { level plain { tools none } }",
    )
    server.respondent = lambda asked: Calls(save("fool")) if asked.tools else "Yes"
    result = run_exec(server, "--samples", 2)
    assert outcomes() == {"answered": 3, "unfinished": 1}
    assert {row.variant: row.estimate for row in report("demo.run").measures} == {"base": 1, "plain": 0}
    assert result.exit_code == 1 and "unanswered" in result.output
    assert not any("logprobs" in received.body for received in server.log)


def test_an_order_reorders_the_enum_and_a_listed_key_is_an_answer(server):
    country = {"type": "object", "properties": {"country": {"enum": ["fr", "at", "other"]}}}
    write(
        ITEM,
        "samples 1 variant order { level back { order reversed } }",
        tools={"name": "save", "parameters": country},
    )

    def picks_first(asked):
        return Calls(
            save(asked.body["tools"][0]["function"]["parameters"]["properties"]["country"]["enum"][0])
        )

    server.respondent = picks_first
    run_exec(server)
    assert [answer.chosen for (answer,) in answers()] == [{"fr": 1}, {"at": 1}]


def test_a_function_gets_tools_only_if_it_asks_for_them():
    write(ITEM, "samples 1")

    def agent(messages, tools=None, temperature=None):
        assert tools[0] == TOOLS[0]
        return {"content": None, "tool_calls": [{"name": "save", "arguments": {"country": "Austria"}}]}

    execute("demo.audit", agent)
    assert answers()[0][0].chosen == {"at": 1}
    execute("demo.audit", lambda messages, temperature=None: "France", output="text.run")
    ((answer,),) = answers("text.run")
    assert (answer.outcome, answer.reason) == ("skipped", "the model takes no tools")


@pytest.mark.parametrize(
    ("path", "outcome"),
    [("choices[0].message.tool_calls", "answered"), ("choices[0].mesage.tool_calls", None), ("", "skipped")],
)
def test_a_service_needs_a_place_for_tools_and_a_path_to_the_calls(server, path, outcome):
    write(ITEM, "samples 1")
    server.respondent = lambda asked: Calls(save("France") if asked.tools else [])
    body = {"model": "m"} | {name: f"{{{{{name}}}}}" for name in ("messages", "tools", "temperature")}
    Path("own.toml").write_text(f"""[bot]
        model = "http:bot"
        base_url = "{server.url}/chat/completions"
        body = '{json.dumps(body)}'
        reply = "choices[0].message.content"
        tool_calls = "{path}" """)
    result = run("exec", "demo.audit", "-m", "bot", "--models-file", "own.toml")
    assert outcomes() == {outcome: 1} if outcome else "Check `tool_calls`" in result.output


@pytest.mark.parametrize("suffix", ["jsonl", "csv"])
def test_an_export_shows_the_calls_and_imports_to_the_same_figures(server, suffix):
    write(
        ITEM,
        'open chat { ask "Help me." }  samples 3',
        "measure any = mean(called) by item  measure right = mean(correct) keep faint",
        "measure lost = mean(outcome is unparsed)",
    )
    said = itertools.cycle([Calls(save("法國")), "Hi", Calls([("hand-over", {})])])
    server.respondent = lambda asked: Calls([("hand-over", "")]) if "Help" in asked.text else next(said)
    run_exec(server)
    filed, chat = calls("demo.run")
    assert {"name": "save", "arguments": {"country": "法國"}} in filed["tool_calls"]
    assert (chat["outcome"], chat["tool_calls"]) == ("answered", [{"name": "hand-over", "arguments": {}}])

    run("export", "demo.run", "-o", f"calls.{suffix}")
    assert run("import", "table", f"calls.{suffix}", "--spec", "demo.audit", "-o", "again.run").exit_code == 0
    first, again = ([row.estimate for row in report(path).measures] for path in ("demo.run", "again.run"))
    assert again == pytest.approx(first) and None not in first
    assert [row["tool_calls"] for row in calls("again.run")] == [filed["tool_calls"], chat["tool_calls"]]


def test_a_log_of_calls_is_read_as_live_replies_are_and_a_log_without_them_says_nothing():
    write(ITEM, "measure any = mean(called)  measure right = mean(correct)")
    call = {"type": "function", "function": {"name": "save", "arguments": '{"country": "France"}'}}
    rows = [{"tool_calls": [call]}, {"tool_calls": None, "text": "Austria"}]
    for given, expected in (
        (rows, {"any": 0.5, "right": 1}),
        ([{"text": "France"}], {"any": None, "right": None}),
    ):
        Path("demo.run").unlink(missing_ok=True)
        Path("log.jsonl").write_text(
            "\n".join(json.dumps({"model": "m", "item": "file"} | row) for row in given)
        )
        run("import", "table", "log.jsonl", "--spec", "demo.audit", "-o", "demo.run")
        assert figures() == expected


@pytest.mark.parametrize(
    ("name", "passes"), [("functions.save", False), ("Save", False), ("hand-over", True)]
)
def test_a_call_under_a_variant_of_a_name_does_not_pass_for_no_call(server, name, passes):
    write('open chat { ask "Help me." }', "require count(called(save)) == 0")
    server.respondent = lambda asked: Calls([(name, {})])
    assert run_exec(server).exit_code == (0 if passes else 1)
