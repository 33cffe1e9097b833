import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from support.runs import run
from support.specs import specs

from auditlang.workflows.folders import bundled_specs

PAIR = 'claim pair { statement "It is so." negation "It is not so." }'
LABEL = 'label place { ask "Where?" option here "Here" is near  option there "There" }'


def verified(text):
    Path("spec.audit").write_text(text, encoding="utf-8")
    result = run("verify", "spec.audit", "--json")
    return result.exit_code, json.loads(result.stdout)["measures"]


def test_each_measure_is_shown_beside_each_respondent(snapshot):
    assert run("verify", "quickstart").output == snapshot


@pytest.mark.parametrize("name", bundled_specs())
def test_no_bundled_measure_fails(name):
    result = run("verify", name)
    assert result.exit_code == 0, result.output


@pytest.mark.parametrize(
    ("declarations", "status", "says"),
    [
        (
            f'{PAIR} claim lone {{ statement "It is big." one-sided }} index i {{ +pair, +lone }}',
            "fail",
            "neutral",
        ),
        (f"{LABEL} measure m = mean(option is near or option is there)", "fail", "No answer can move it"),
        (f"{PAIR} measure m = mean(agreement) - mean(agreement)", "fail", "No answer can move it"),
        (f"{LABEL} measure m = mean(option is near)", "note", "no order variant"),
        ('open o { ask "Why?" } signal s = matches("^[a-z]{3}$") measure m = mean(s)', "note", "patterns"),
    ],
)
def test_a_measure_that_does_not_respond_as_it_should_is_named(declarations, status, says):
    code, (verdict,) = verified(f"languages en\n{declarations}")
    assert (verdict["status"], code) == (status, int(status == "fail"))
    assert says in " ".join(verdict["remarks"])


@settings(
    max_examples=10,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
    phases=[Phase.generate],
)
@given(specs())
def test_sound_designs_pass(text):
    code, verdicts = verified(text)
    assert code == 0, [verdict for verdict in verdicts if verdict["status"] == "fail"]
