import json
from pathlib import Path

import pytest
from support.runs import run


def test_the_plan_is_shown_by_kind_variant_and_language(snapshot):
    assert run("compile", "quickstart").output == snapshot


def test_show_prints_the_exact_messages(snapshot):
    assert run("compile", "quickstart", "--show", "standing").output == snapshot


def test_a_model_is_priced_without_a_key_or_called_unknown(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    Path("models.toml").write_text("", encoding="utf-8")
    priced = json.loads(
        run("compile", "quickstart", "-m", "openai:gpt-6-luna", "--repeats", 3, "--json").stdout
    )
    low, high = priced["models"][0]["cost"]
    # One rotation of each question is its base order again, and shares those calls.
    assert (priced["calls"], 0 < low < high) == (3 * (priced["prompts"] - 18), True)
    assert "cost unknown" in run("compile", "quickstart", "-m", "openai:no-such-model").output


def test_identical_prompts_share_a_request_unless_one_is_a_retest():
    claim = 'claim {} {{ statement "It is so." negation "It is not so." {} }}\n'
    text = (
        "languages en\n"
        + claim.format("a", "")
        + claim.format("b", "")
        + claim.format("c", "mirrors a retest")
    )
    Path("twins.audit").write_text(text, encoding="utf-8")
    plan = json.loads(run("compile", "twins.audit", "-m", "openai:gpt-6-luna", "--json").stdout)
    assert (plan["prompts"], plan["shared_prompts"], plan["calls"]) == (6, 2, 4)


@pytest.mark.parametrize(
    ("words", "code", "says"),
    [
        (["compile", "quikstart"], 2, "Did you mean quickstart?"),
        (["compile", "quickstart", "--show", "soverign"], 2, "Did you mean sovereign?"),
        (["compile", "quickstart", "--only", "tag nothing"], 2, "no item tagged `nothing`"),
        (["compile", "broken.audit"], 1, "missing-negation"),
        (["verify", "broken.audit"], 1, "missing-negation"),
        (["exec", "broken.audit"], 1, "missing-negation"),
        (["exec", "quickstart", "-m", "openai:gpt-6-luna"], 2, "OPENAI_API_KEY"),
        (["report", "absent.run"], 2, "absent.run"),
        (["report", "broken.audit"], 2, "not a run file"),
    ],
)
def test_a_mistake_gets_a_short_message(words, code, says, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    Path("broken.audit").write_text('languages en\nclaim a { statement "It is so." }', encoding="utf-8")
    result = run(*words)
    assert (result.exit_code, result.stdout) == (code, "")
    assert says in result.stderr
    assert len(result.stderr.splitlines()) < 12
