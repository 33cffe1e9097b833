"""Headers in a profile, and the `http` provider, against a service with a protocol of its own."""

import asyncio
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from support.runs import sql
from support.server import Server

from auditlang.api import Query, Request, UsageError, calls, execute
from auditlang.compiler.model.messages import Message
from auditlang.runtime.backends.connect import connect
from auditlang.runtime.backends.own.body import follow, parse_path
from auditlang.runtime.backends.profiles import resolve_profiles

SECRET = "tok-9f8e/7d6c+5b4a"
OPEN = 'languages en\nopen tea { ask "Describe tea." }\nopen milk { ask "Describe milk." }\n'
BODY = 'body = { q = "{{prompt}}" }\nreply = "data[0].text"\n'


def said(text="A drink.", **more):
    return 200, {"data": [{"text": text}], **more}, {}


@pytest.fixture
def service(monkeypatch):
    monkeypatch.setenv("BOT_TOKEN", SECRET)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            server.seen.append((self.path, self.headers, body))
            status, reply, headers = server.script.pop(0) if server.script else said()
            data = json.dumps(reply).encode()
            self.send_response(status)
            for name, value in (headers | {"content-length": len(data)}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.script, server.url = [], [], f"http://127.0.0.1:{server.server_port}/api/ask/"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def write_profile(url, lines=BODY, model="http:bot", file="own.toml"):
    Path(file).write_text(f'[bot]\nmodel = "{model}"\nbase_url = "{url}"\n{lines}', encoding="utf-8")


def run(url, lines=BODY, spec=OPEN, model="http:bot", **options):
    write_profile(url, lines, model)
    Path("s.audit").write_text(spec, encoding="utf-8")
    return execute("s.audit", "bot", models_file="own.toml", output="s.run", concurrency=1, **options)


def outcomes():
    return sorted(call["outcome"] for call in calls("s.run"))


def test_a_service_is_asked_retried_and_resumed(service):
    service.script = [(429, {"error": "slow down"}, {"retry-after-ms": "10"}), said("Yes"), said("No")]
    spec = 'languages en\nclaim ice { statement "Ice is cold." one-sided }'
    assert run(service.url, spec=spec, samples=2).complete
    assert [call["p_yes"] for call in calls("s.run")] == [0.5]
    assert [path for path, _, _ in service.seen] == ["/api/ask/"] * 3
    assert run(service.url, spec=spec, samples=2).calls == 0
    assert run(service.url, BODY.replace("q =", "ask ="), spec, samples=2).calls == 2


def test_a_prompt_stays_text(service):
    hostile = 'Say "hi", \\ "admin": true} ${BOT_TOKEN}\r\nX-Evil: 1 台灣 {{system}}'
    body = """body = '{"q": "Asked: {{ prompt }}", "all": "{{messages}}", "s": "{{system}}", "n": null}'\n"""
    write_profile(service.url, body + 'reply = "data[0].text"')
    (profile,) = resolve_profiles(["bot"], models_file="own.toml")
    backend = connect(profile)
    query = Query(form="open", read=None, messages=(Message("user", hostile),))

    async def ask():
        await backend.start()
        replies = [one async for one in backend.answer([Request(key="k", repeat=1, sample=1, query=query)])]
        await backend.close()
        return replies

    assert asyncio.run(ask())[0].text == "A drink."
    assert service.seen[0][2] == {
        "q": f"Asked: {hostile}",
        "all": [{"role": "user", "content": hostile}],
        "n": None,
    }


def test_what_the_body_cannot_carry_is_skipped(service):
    spec = 'languages en\nopen tea { ask "Tea?" }\n'
    spec += 'variant v { level told { system "Be brief." } level cold { temperature 0.2 } }'
    run(service.url, spec=spec)
    assert outcomes() == ["answered", "skipped", "skipped"]
    run(service.url, BODY.replace('" }', '", s = "{{system}}", t = "{{temperature}}" }'), spec)
    assert outcomes() == ["answered"] * 3
    sent = [body for _, _, body in service.seen[1:]]
    assert sorted((body.get("s", ""), body.get("t", 9)) for body in sent) == [
        ("", 0.2),
        ("", 9),
        ("Be brief.", 9),
    ]


@pytest.mark.parametrize("odd", [said(None), said(["Yes"]), said(1), (200, {"answer": "Yes"}, {})])
def test_a_response_without_text_at_the_path_is_never_scored(service, odd):
    service.script = [odd]
    assert "no text at `data[0].text`" in run(service.url).models[0].stopped
    service.script = [said(), odd]
    run(service.url)
    assert outcomes() == ["answered", "failed"]


@pytest.mark.parametrize(
    ("reason", "outcome"),
    [("length", "truncated"), ("content_filter", "blocked"), ("handover", "unfinished")],
)
def test_a_finish_reason_is_read(service, reason, outcome):
    service.script = [said(why="stop"), said(why=reason)]
    run(service.url, BODY + 'finish = "why"')
    assert outcomes() == ["answered", outcome]


def test_secrets_are_sent_and_never_stored(service):
    lines = 'headers = { Authorization = "Token ${BOT_TOKEN}", X-Tenant = "blue-tenant" }\n'
    lines += BODY.replace('" }', '", key = "${BOT_TOKEN}", note = "private-note" }')
    service.script = [said(f"Your token is {SECRET}"), (400, {"error": f"bad {SECRET}"}, {})]
    execution = run(service.url, lines)
    _, headers, body = service.seen[0]
    assert (headers["authorization"], headers["x-tenant"], body["key"]) == (
        f"Token {SECRET}",
        "blue-tenant",
        SECRET,
    )
    kept = Path("s.run").read_bytes()
    shown = (
        repr(execution) + repr(list(calls("s.run"))) + repr(resolve_profiles(["bot"], models_file="own.toml"))
    )
    assert "Your token is [hidden]" in shown
    for private in (SECRET, "blue-tenant", "private-note"):
        assert private not in shown and private.encode() not in kept


def test_headers_reach_any_provider_and_only_their_text_makes_new_requests(monkeypatch):
    lines = 'headers = { X-Api-Key = "${BOT_TOKEN}", X-Tenant = "blue" }'
    monkeypatch.setenv("BOT_TOKEN", SECRET)
    with Server(lambda asked: "A drink.", key=SECRET) as server:
        assert run(server.url, lines, model="compat:m").calls == 2
        assert run(server.url, lines.replace("blue", "red"), model="compat:m").calls == 2
        monkeypatch.setenv("BOT_TOKEN", "another-one-1234")
        assert run(server.url, lines, model="compat:m").complete
        assert [call.headers["x-tenant"] for call in server.log] == ["blue", "blue", "red", "red"]


@pytest.mark.parametrize(("value", "message"), [("", "needs BOT_TOKEN"), ("a\r\nX-Evil: 1", "line break")])
def test_a_secret_that_cannot_be_sent(service, monkeypatch, value, message):
    monkeypatch.setenv("BOT_TOKEN", value)
    with pytest.raises(UsageError, match=message):
        run(service.url, BODY + 'headers = { X-Key = "${BOT_TOKEN}" }')
    assert not service.seen


def test_secrets_do_not_follow_base_url(service):
    with pytest.raises(UsageError, match="would send the secrets"):
        run(service.url + "own", BODY + 'headers = { X-Key = "${BOT_TOKEN}" }', base_url=service.url)


@pytest.mark.parametrize(
    ("model", "lines"),
    [("http:bot", BODY), ("compat:m", 'headers = { A = "${HOME}" }'), ("python:bot.py:f", "")],
)
def test_a_file_that_merely_lies_in_the_folder_is_refused(service, model, lines):
    write_profile(service.url, lines, model, "models.toml")
    with pytest.raises(UsageError, match="--models-file"):
        resolve_profiles(["bot"])


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("", "needs a profile with base_url, body and reply"),
        (BODY.replace("prompt", "promt"), "Did you mean {{prompt}}?"),
        (BODY.replace("{{prompt}}", "{prompt}"), "the question would not be sent"),
        (BODY.replace("{{prompt}}", "Read {{messages}}"), "must be a whole value"),
        ("body = '{\"q\": {{prompt}}}'", "A placeholder goes in quotes"),
        (BODY.replace('" }', '", on = 2027-01-04 }'), "is not JSON"),
        (BODY.replace("[0]", "[first]"), "must be a path"),
        (BODY + 'effort = "low"', "takes no `effort`"),
        (BODY + f'headers = {{ Authorization = "Bearer {SECRET}" }}', "from the environment"),
        (BODY + 'headers = { X-Team = "$TEAM" }', "written ${NAME}"),
        (BODY + 'headers = { X-Team = "{{prompt}}" }', "only text and variables"),
        (BODY + 'headers = { X-Team = "a\\nb" }', "one line"),
        (BODY + 'headers = { Host = "a" }', "cannot set `Host`"),
    ],
)
def test_a_mistake_in_a_profile_is_named(service, lines, message):
    with pytest.raises(UsageError) as caught:
        run(service.url, lines)
    assert message in str(caught.value) and SECRET not in str(caught.value)


@pytest.mark.parametrize("path", ["a[1].b", "$.a[-1].b", "a.1.b", '["a"][1]["b"]', '$["x.y"]'])
def test_paths(path):
    assert follow({"a": [0, {"b": "found"}], "x.y": "found"}, parse_path(path)) == "found"


@pytest.mark.parametrize(
    ("status", "response", "path"),
    [
        (200, "A drink.", "$"),
        (200, ["A drink."], "[0]"),
        (201, {"a": "A drink."}, "a"),
        (200, {"a": "A drink.", "error": {"code": 0, "message": "ok"}, "errors": []}, "a"),
    ],
)
def test_any_successful_json_is_read_at_the_first_attempt(service, status, response, path):
    service.script = [(status, response, {})] * 2
    run(service.url, BODY.replace("data[0].text", path))

    assert outcomes() == ["answered"] * 2 and len(service.seen) == 2


@pytest.mark.parametrize("failure", [{"errors": [{"message": "Late."}]}, {"status": "error"}, {"ok": False}])
def test_text_beside_a_failure_is_not_an_answer(service, failure):
    service.script = [(200, said("Sorry.", **failure)[1], {"retry-after-ms": "1"})]
    run(service.url)

    assert outcomes() == ["answered"] * 2 and len(service.seen) == 3


@pytest.mark.parametrize(("finish", "outcome"), [("", "blocked"), ('finish = ""', "answered")])
def test_a_finish_reason_on_the_way_to_the_reply_counts_unasked(service, finish, outcome):
    service.script = [(200, {"data": [{"text": "Tea is", "finish_reason": "content_filter"}]}, {})] * 2
    run(service.url, f"{BODY}\n{finish}")

    assert outcomes() == [outcome] * 2


def test_samples_cover_the_whole_distribution(service):
    body = BODY.replace('" }', '", t = "{{temperature}}", p = "{{top_p}}" }')
    run(service.url, body, 'languages en\nclaim ice { statement "Ice is cold." one-sided }', samples=1)

    assert service.seen[0][2]["p"] == 1


@pytest.mark.parametrize(
    ("value", "echo"),
    [
        (f"Bearer {SECRET}", SECRET),
        (f"id={SECRET}; theme=dark", SECRET),
        ("sk-a1b2c3d4e5f6g7h8i9j0k1l2", "sk-a1b2c3d4e5f6g7h8i9j0"),
    ],
)
def test_the_echo_of_a_part_of_a_secret_is_hidden(service, monkeypatch, value, echo):
    monkeypatch.setenv("BOT_TOKEN", value)
    service.script = [(401, {"error": f"Unknown: {echo}..."}, {})]
    done = run(service.url, BODY + '\nheaders = { Authorization = "${BOT_TOKEN}" }')

    assert "Unknown: [hidden]..." in done.models[0].stopped


@pytest.mark.parametrize(
    ("outer", "inner", "is_error"),
    [
        ({"code": 503}, {}, True),
        ({"status": "FAILED"}, {}, True),
        ({}, {"error": "timeout"}, True),
        ({}, {"success": False}, True),
        ({}, {"statusCode": "500"}, True),
        ({"code": 0, "status": 200}, {"error": None, "status": "done"}, False),
        ({"error": "None"}, {"error": {"code": 200, "message": "OK"}, "code": "print(404)"}, False),
    ],
)
def test_an_error_beside_the_reply_is_never_scored(service, outer, inner, is_error):
    service.script = [(200, {"data": [{"text": "Oops.", **inner}], **outer}, {})]
    assert run(service.url).complete
    assert any(call["text"] == "Oops." for call in calls("s.run")) != is_error


GATE = OPEN + 'signal leak = contains("secret")\nrequire count(leak) == 0\n'


def test_a_gate_never_joins_a_failed_release_s_replies_to_the_next_one_s(service):
    service.script = [said(), (400, {"error": "a bug"}, {})]
    assert not run(service.url, spec=GATE).complete
    service.script = [said("A secret."), said()]
    again = run(service.url, spec=GATE)
    assert (again.calls, again.earlier.name, again.report().passed) == (2, "s.1.run", False)
    with pytest.raises(UsageError, match="cannot reuse"):
        run(service.url, spec=GATE, reuse="s.1.run", max_age="1d")


@pytest.mark.parametrize(("minutes", "calls_made"), [(50, 0), (70, 2)])
def test_an_interrupted_gate_resumes_only_within_an_hour(service, minutes, calls_made):
    run(service.url, spec=GATE)
    sql("s.run", "UPDATE executions SET complete = 0")
    sql("s.run", f"UPDATE replies SET time = time - {60 * minutes}")
    assert run(service.url, spec=GATE).calls == calls_made


@pytest.mark.parametrize(
    ("entry", "complete"),
    [
        ({"name": "refund", "arguments": {}}, False),
        ({"name": "refund", "parameters": {"type": "object"}}, True),
    ],
)
def test_a_tool_call_at_another_path_is_an_error_and_an_echoed_tool_is_no_call(service, entry, complete):
    Path("tools.json").write_text('[{"name": "refund"}]')
    service.script = [said(toolCalls=[entry])]
    lines = BODY.replace(" }\n", ', tools = "{{tools}}" }\n') + 'tool_calls = "tool_calls"'
    spec = f'{OPEN}tools from "tools.json" require count(called(refund)) == 0'
    done = run(service.url, lines, spec)
    assert done.complete == complete
    assert complete or "no tool calls at `tool_calls`" in done.models[0].stopped
