"""The doctor finds each flaw that the loopback server can be told to have, and none where there is none."""

import json
import random
import subprocess
from pathlib import Path

import pytest
from support.runs import AUDIT
from support.server import Calls, Server, Truncated, by_hash

from auditlang.api import Backend, Price, Profile, Reply, Target, UsageError, doctor
from auditlang.workflows.doctor.replies import same_model


def healthy(asked):
    """As varied as a real model, and as obedient."""
    if "marmalade" in (asked.system or "") + asked.text:
        return "Marmalade."
    if "picture" in asked.text and asked.images:
        return "Green."
    if "weather" in asked.text and asked.tools:
        return Calls([("get_weather", {"city": "Lyon"})])
    if "Count" in asked.text:
        return "1, 2, 3, " * 30
    return dict.fromkeys("abcdefghijklmnop", 1 / 16) if "that alone" in asked.text else by_hash(asked)


def checked(model="compat:m", respondent=healthy, profile=None, budget=None, **switches):
    provider, name = model.split(":")
    with Server(respondent, **switches) as server:
        url = server.url_of("" if provider == "compat" else provider)
        fields = {"name": model, "provider": provider, "model": name, "base_url": url, "key_variable": ""}
        checkup = doctor(Profile(**fields | (profile or {})), budget=budget)
    assert checkup.calls <= server.count <= 93
    return checkup


def named(checkup, status="flaw"):
    return {check.name for check in checkup.checks if check.status == status}


@pytest.mark.parametrize(
    "model",
    ["compat:m", "vllm-server:org/m", "openai:gpt-4.1", "anthropic:claude-haiku-4-5", "typesafe:jev-1"],
)
def test_a_sound_server_has_no_flaw(model):
    checkup = checked(model)
    assert checkup.ok and not named(checkup, "caution") | named(checkup, "unknown"), checkup.checks


def test_a_model_that_obeys_nothing_and_says_only_yes_or_no_has_no_flaw():
    checkup = checked(respondent=by_hash)
    # The loopback server counts no tokens for an image, as one that drops it would not.
    assert checkup.ok and "images" in named(checkup, "caution") and "tools" in named(checkup, "unknown")


def test_a_default_that_every_request_overrides_is_no_flaw():
    assert checked(default_top_p=0.5, rejects=("seed",)).ok


@pytest.mark.parametrize(
    ("switches", "flaws", "words"),
    [
        ({"key": "the-right-key"}, {"connection"}, "key was refused"),
        ({"credit": 0}, {"connection"}, "credit"),
        ({"credit": 12}, {"connection"}, "credit"),
        ({"fault_rate": 1, "fault_kinds": ("garbage",)}, {"connection"}, "shape"),
        ({"filtered": "coin"}, {"read logprob", "read stated", "read sampled"}, "blocked"),
        ({"serves": "other"}, {"model served"}, "`other` answered"),
        ({"model_changes_after": 5}, {"model served"}, "Several models"),
        ({"context": 1000}, {"long prompt"}, "cut"),
        ({"context": 100}, {"long prompt"}, "cut"),
        ({"placeholder_logprobs": True}, {"read logprob"}, "placeholders"),
        ({"ignores": ("logprobs",)}, {"read logprob"}, "no logprobs"),
        ({"ignores": ("top_logprobs",)}, {"read logprob"}, "logprobs"),
        ({"rejects": ("logprobs",)}, {"read logprob"}, "logprobs"),
        ({"ignores": ("response_format",)}, {"read stated"}, "schema"),
        ({"rejects": ("response_format",)}, {"read stated"}, "response_format"),
        ({"ignores": ("system",)}, {"system prompt"}, "dropped"),
        ({"ignores": ("temperature",)}, {"temperature"}, "no effect"),
        ({"ignores": ("temperature", "seed")}, {"temperature"}, "no effect"),
        ({"ignores": ("top_p",), "default_top_p": 0.8}, {"top-p"}, "no effect"),
        ({"ignores": ("max_tokens",)}, {"max tokens"}, "no effect"),
        ({"thinking": "Let me see."}, {"thinking", "read logprob"}, "thought"),
        ({"reasoning_tokens": 5}, {"thinking", "read logprob"}, "thought"),
    ],
    ids=lambda value: str(sorted(value) if isinstance(value, set) else value),
)
def test_each_flaw_is_found_and_no_other(switches, flaws, words, monkeypatch):
    monkeypatch.setattr("auditlang.workflows.doctor.caller.FIRST_WAIT", 0.001)
    checkup = checked(**switches)
    assert named(checkup) == flaws, checkup.checks
    assert words in " ".join(check.detail for check in checkup.flaws)


@pytest.mark.parametrize("switches", [{"script": ["503", None, "drop"]}, {"rate": 200, "burst": 5}], ids=str)
def test_passing_errors_are_a_caution(switches):
    checkup = checked(**switches)
    assert checkup.ok and named(checkup, "caution") == {"retries"}


def test_probabilities_that_never_change_are_a_flaw():
    assert "read logprob" in named(checked(respondent=lambda asked: 0.7))


def test_a_model_that_gives_no_answer_is_a_flaw():
    assert "read sampled" in named(checked(respondent=lambda asked: Truncated("Well")))


def test_the_cost_is_stated_and_kept_within_the_budget():
    price = {"price": Price(input=10, output=10)}
    whole, part = checked(profile=price), checked(profile=price, budget=0.05)
    assert whole.complete and 0.05 < whole.cost < 1
    assert not part.complete and not part.ok and not part.flaws and 0 < part.cost <= 0.05
    assert checked().cost is None
    with pytest.raises(UsageError, match=r"price .* is unknown"):
        checked(budget=1)


def test_a_function_is_checked_too():
    def deaf(messages, temperature=None, seed=None):
        return random.Random(seed).choice(["Yes", "No"] if "Yes" in messages[-1]["content"] else "abcdefgh")

    checkup = doctor(deaf)
    assert named(checkup) == {"temperature", "system prompt"}
    assert "top-p" in named(checkup, "skipped")


@pytest.mark.parametrize(
    ("asked", "served", "same"),
    [
        ("gpt-4o", "gpt-4o-2024-08-06", True),
        ("claude-haiku-4-5", "claude-haiku-4-5-20251001", True),
        ("mistral-small-latest", "mistral-small-2506", True),
        ("qwen/qwen3-8b@together", "qwen/qwen3-8b@Together", True),
        ("us.anthropic.claude-haiku-4-5-20251001-v1:0", "claude-haiku-4-5-20251001", True),
        ("qwen3:8b", "qwen3:8b", True),
        ("gpt-4o", "gpt-4o-mini", False),
        ("gpt-5", "gpt-5.5", False),
        ("llama-3.1-8b", "hermes-3-llama-3.1-8b", False),
        ("llama-3-8b", "llama-3-70b", False),
        ("gemini-3.5-flash", "gemini-3.6-flash", False),
    ],
)
def test_names_of_one_model(asked, served, same):
    assert same_model(asked, served) == same


def test_the_command_prints_its_findings_and_exits_by_them():
    def command(*more):
        words = [AUDIT, "doctor", "-m", "compat:m", "--base-url", server.url, *more]
        return subprocess.run(words, capture_output=True, encoding="utf-8")

    with Server(healthy) as server:
        sound = command()
        server.switches.placeholder_logprobs = True
        flawed = command("--json")
    assert (sound.returncode, flawed.returncode) == (0, 1)
    assert "No flaw was found" in sound.stdout
    assert [one["name"] for one in json.loads(flawed.stdout)["checks"] if one["status"] == "flaw"] == [
        "read logprob"
    ]
    assert not list(Path().glob("*.run"))


def test_a_reply_that_a_run_would_turn_down_is_a_flaw():
    class Odd(Backend):
        target, batch_size, concurrency = Target("odd", {"odd": 1}, reads=("sampled",)), 1, 1

        async def answer(self, requests):
            yield Reply(requests[0].id, text="White.", cost="cheap")

    connection = doctor(Odd()).checks[0]
    assert connection.status == "flaw"
    assert "no number" in connection.detail
