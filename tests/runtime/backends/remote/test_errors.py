"""An error's body decides what happens next, and its headers say how long to wait."""

import time
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest
from support.server import Error
from support.server.client import answer, ask, backend_at, requests

from auditlang.runtime.backends.remote.limits import read_limits, read_wait
from auditlang.runtime.replies import Reply

OPENAI, CLAUDE, GROK = "openai:gpt-6-luna", "anthropic:claude-haiku-5-5", "xai:grok-4.7"
GEMINI, ROUTER = "gemini:gemini-3.5-flash", "openrouter:org/m@host"
JEV, CLEF, COMPAT = "typesafe:jev-1.13.0", "cloudflare:clef", "compat:m"
QUOTA = "You exceeded your current quota"


def error(message="why", **fields):
    return {"error": {"message": message, **fields}}


def call(server, name):
    return ask(server, name, "native" if name in (JEV, CLEF) else "stated")


@pytest.mark.parametrize(
    ("name", "status", "body", "kind"),
    [
        (OPENAI, 429, error(code="rate_limit_exceeded"), "throttled"),
        (OPENAI, 429, error(code="slow_down"), "throttled"),
        (OPENAI, 429, error(QUOTA, type="insufficient_quota"), "stop"),
        (OPENAI, 429, error(code="project_spend_limit_exceeded"), "stop"),
        (OPENAI, 503, error(code="server_is_overloaded"), "retry"),
        (OPENAI, 404, error(code="model_not_found"), "stop"),
        (OPENAI, 400, error(code="context_length_exceeded"), "final"),
        (CLAUDE, 429, error(type="rate_limit_error"), "throttled"),
        (CLAUDE, 529, error(type="overloaded_error"), "throttled"),
        (CLAUDE, 429, error(details={"error_code": "enforced_spend_limit_reached"}), "stop"),
        (CLAUDE, 400, error("You have reached your specified workspace API usage limits"), "stop"),
        (GROK, 429, {"code": "x", "error": "why"}, "throttled"),
        (GROK, 429, {"code": "x", "error": "used all available credits"}, "stop"),
        (GEMINI, 429, [error(QUOTA, details=[{"quotaId": "RequestsPerMinute"}])], "throttled"),
        (GEMINI, 429, [error(QUOTA, details=[{"quotaId": "RequestsPerDay", "retryDelay": "2s"}])], "stop"),
        (GEMINI, 400, [error("API key not valid")], "stop"),
        (ROUTER, 402, error(metadata={"limit_source": "openrouter_in_flight_budget"}), "throttled"),
        (ROUTER, 402, error(metadata={"limit_source": "openrouter_credits"}), "stop"),
        (ROUTER, 200, error(code=429), "throttled"),
        (ROUTER, 200, {"choices": [{"message": {"content": "Y"}, "finish_reason": "error"}]}, "retry"),
        (ROUTER, 503, error("No allowed providers are available for the selected model."), "stop"),
        (CLEF, 429, {"success": False, "errors": [{"code": 3040, "message": "why"}]}, "throttled"),
        (CLEF, 200, {"success": False, "errors": [{"code": 4006, "message": "why"}]}, "stop"),
        (JEV, 400, {"detail": {"error_type": "max_tokens_exceeded", "message": "why"}}, "final"),
        (JEV, 422, {"detail": [{"loc": ["body"], "msg": "why", "type": "x"}]}, "final"),
        (JEV, 403, {"detail": "why"}, "stop"),
        ("dashscope:m", 429, error(QUOTA, code="insufficient_quota"), "throttled"),
        ("minimax:m", 200, {"base_resp": {"status_code": 1002, "status_msg": "rate limit"}}, "throttled"),
        ("minimax:m", 200, {"base_resp": {"status_code": 1008, "status_msg": "why"}}, "stop"),
        (COMPAT, 429, error(code="1113"), "stop"),
        # None of these is a filter's verdict.
        (COMPAT, 500, error("The guardrail service is down", code="content_filter_error"), "retry"),
        (COMPAT, 451, error("This region is not served"), "final"),
        (
            COMPAT,
            422,
            {"detail": [{"loc": ["body"], "msg": "why", "input": "Define content_filter"}]},
            "final",
        ),
        (COMPAT, 501, error(), "stop"),
        (COMPAT, 429, "<h1>Slow down</h1>", "throttled"),
        (COMPAT, 403, "<h1>Blocked by content_filter at your office</h1>", "retry"),
        (COMPAT, 200, "<h1>Sign in to this network</h1>", "retry"),
        (COMPAT, 200, "[" * 100_000, "retry"),
        (COMPAT, 200, [], "retry"),
        (COMPAT, 200, {"error": {"type": "invalid_request_error", "message": "why"}}, "final"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_an_error_in_mid_run(server, name, status, body, kind):
    server.script = [None, Error(status, body)]
    query = "native" if name in (JEV, CLEF) else "stated"
    reply, fault = answer(backend_at(server.url_of(name.split(":")[0]), name), requests(query, 2))

    assert isinstance(reply, Reply) and fault.kind == kind
    assert "<" not in fault.message and len(fault.message) < 500


@pytest.mark.parametrize(
    "name",
    [
        OPENAI,
        CLAUDE,
        GROK,
        GEMINI,
        ROUTER,
        JEV,
        CLEF,
        COMPAT,
        "deepseek:m",
        "dashscope:m",
        "zai:m",
        "moonshot:m",
    ],
)
def test_spent_credit_stops_the_model_and_says_why(server, name):
    server.switches.credit = 0
    fault = call(server, name)

    assert fault.kind == "stop" and "credit or quota is spent" in fault.message and "{" not in fault.message


def test_a_rejected_parameter_stops_a_model_that_has_not_answered(server):
    fault = ask(server, OPENAI, "logprob", settings={"top_logprobs": 20})

    assert fault.kind == "stop" and "at most 5" in fault.message and "settings.top_logprobs" in fault.hint


@pytest.mark.parametrize(
    ("answered", "rejection", "kind"),
    [
        ("open", "Unsupported parameter: logprobs", "stop"),
        ("open", "Bad prompt", "final"),
        ("logprob", "Unsupported parameter: logprobs", "final"),
    ],
)
def test_an_open_answer_does_not_vouch_for_the_parameters_of_a_read(server, answered, rejection, kind):
    backend = backend_at(server.url, COMPAT)
    (reply,) = answer(backend, requests(answered))
    server.script = [Error(400, error(rejection))]
    (fault,) = answer(backend, requests("logprob"))

    assert isinstance(reply, Reply) and fault.kind == kind


def test_a_content_filters_400_is_an_outcome(server):
    server.switches.filtered = "冰"
    reply = call(server, "azure:gpt-6-luna")

    assert (reply.status, reply.cost, server.count) == ("blocked", 0, 1)


@pytest.mark.parametrize(
    ("status", "body", "words"),
    [
        (400, error("Inappropriate content.", code="data_inspection_failed"), "Inappropriate"),
        (400, error("By a rule.", code="FaqRuleBlocked"), "rule"),
        (400, error("By a rule.", code="custom_role_blocked"), "rule"),
        (400, {"code": "IPInfringementSuspect", "message": "Suspected."}, "Suspected"),
        (400, error("Content Exists Risk"), "Exists Risk"),
        (400, "Content Exists Risk", "Exists Risk"),
        (200, error("Filtered.", code="content_filter"), "Filtered"),
        (200, error("Flagged.", code="invalid_prompt"), "Flagged"),
        (200, {"code": "DataInspectionFailed", "message": "Inappropriate."}, "Inappropriate"),
        (400, error("内容可能不安全", code="1301"), "不安全"),
        (422, error("input new_sensitive (1026)"), "1026"),
        (500, error("output new_sensitive (1027)"), "1027"),
        (200, {"base_resp": {"status_code": 1027, "status_msg": "flagged"}}, "flagged"),
        (451, error("Blocked.", type="censorship_blocked"), "Blocked"),
        (451, error("Upstream", metadata={"raw": '{"error": {"type": "censorship_blocked"}}'}), "Upstream"),
        (400, error("Stopped.", code="OutputTextSensitiveContentDetected"), "Stopped"),
        (400, error("Stopped.", code="our_own_moderation_rule"), "Stopped"),
        (400, error("The request was rejected because it was considered high risk"), "high risk"),
        (403, {"code": "permission-denied", "error": "Content violates usage guidelines."}, "guidelines"),
        (400, error("Flagged.", code="cyber_policy"), "Flagged"),
        (200, {"status": "failed", **error("Flagged.", code="bio_policy")}, "Flagged"),
    ],
)
def test_every_vendors_filter_is_blocked_in_its_own_words_even_on_the_first_call(server, status, body, words):
    server.script = [Error(status, body)]
    reply = call(server, COMPAT)

    assert (reply.status, server.count) == ("blocked", 1) and words in reply.ending


def test_the_vendor_can_overrule_the_status(server):
    server.script = [
        Error(400, error(), {"x-should-retry": "true"}),
        Error(500, error(), {"x-should-retry": "false"}),
    ]

    assert [call(server, OPENAI).kind, call(server, OPENAI).kind] == ["retry", "stop"]


def test_a_servers_message_cannot_drive_the_terminal(server):
    server.script = [Error(500, error("a\x1b[2J\nb\ud83d"))]

    assert call(server, COMPAT).message == "HTTP 500: a[2J b?"


def test_limits_and_waits_reach_the_executor(server):
    server.switches.rate, server.switches.rate_headers = 0.5, True
    reply, fault = answer(backend_at(server.url, COMPAT), requests(count=2))

    assert reply.limits[:2] == (1, 0) and fault.limits and fault.kind == "throttled"
    assert 0 < fault.wait_seconds <= 2


def test_gemini_gives_its_wait_in_the_body(server):
    server.script = [Error(429, [error(details=[{"retryDelay": "27s"}])])]

    assert call(server, GEMINI).wait_seconds == 27


def test_waits_in_every_spelling():
    soon = datetime.now(UTC) + timedelta(seconds=90)

    assert read_wait({"retry-after-ms": "250", "retry-after": "9"}) == 0.25
    assert read_wait({"retry-after": "1.5"}) == 1.5
    assert read_wait({"retry-after": format_datetime(soon, usegmt=True)}) == pytest.approx(90, abs=5)
    assert [read_wait({"retry-after": value}) for value in ("", "soon", "-1", "nan", "inf")] == [None] * 5


def test_the_limit_nearest_to_running_out_is_reported():
    def openai(what, *values):
        names = (f"x-ratelimit-{part}-{what}" for part in ("limit", "remaining", "reset"))
        return dict(zip(names, values, strict=True))

    soon = (datetime.now(UTC) + timedelta(seconds=90)).isoformat()
    claude = {"limit": "50", "remaining": "4", "reset": soon}
    router = {"limit": "20", "remaining": "0", "reset": str(int(time.time() + 90) * 1000)}

    both = openai("requests", "500", "499", "120ms") | openai("tokens", "9000", "90", "6m0.5s")
    assert read_limits(both) == (9000, 90, 360.5)
    assert read_limits(openai("requests", "-1", "-1", "0")) is None
    found = read_limits({f"anthropic-ratelimit-requests-{part}": value for part, value in claude.items()})
    assert found == (50, 4, pytest.approx(90, abs=5))
    found = read_limits({f"x-ratelimit-{part}": value for part, value in router.items()})
    assert found == (20, 0, pytest.approx(90, abs=5))
