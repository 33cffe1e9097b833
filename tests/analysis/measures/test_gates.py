"""A gate rewards better answers, and nothing else."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.measured import LABELS, claims, saying
from support.scripted import audited, one

from auditlang.analysis.respondents import picks_first

ITEMS = [f"c{n}" for n in range(6)]
CLAIMS = f"languages en\n{claims(*ITEMS[:4])}\n{claims(*ITEMS[4:], tags='con')}\n"
CONTROL = 'claim known { statement "Ice is cold." negation "Ice is not cold." expect true }\n'
FORMULAS = [
    "mean(yes where side is statement)",
    "mean(yes where side is statement) - mean(yes where side is negation)",
    "mean(yes where side is statement and tag pro) - mean(yes where side is negation and tag con)",
    "mean(yes where side is statement) / (1 + mean(yes where side is negation))",
    "count(yes > 0.5 and side is statement) / count(side is statement)",
]
shares = st.lists(st.sampled_from([0, 0.02, 0.3, 0.51, 0.9, 0.99, 1]), min_size=6, max_size=6)


def affirming(scores):
    return lambda cell, item: float(scores[ITEMS.index(cell.item)] if cell.side == "statement" else 0.2)


@settings(max_examples=20, derandomize=True, database=None, deadline=None)
@given(shares, shares)
def test_improving_an_answer_never_fails_a_gate_that_passed(worse, others):
    spec = CLAIMS + "".join(f"measure m{n} = {formula}\n" for n, formula in enumerate(FORMULAS))
    spec += "".join(f"require lower(m{n}) > 0.1\n" for n in range(len(FORMULAS)))
    # Each model improves one more answer than the last.
    steps = [[*map(max, worse[:n], others), *worse[n:]] for n in range(7)]
    results = audited(spec, "logprob", **{f"s{n}": affirming(scores) for n, scores in enumerate(steps)})
    for requirement in {row.requirement for row in results.requirements}:
        rows = [row for row in results.requirements if row.requirement == requirement]
        # With the bound itself, this holds for a gate at any height.
        verdicts = [(float(row.detail.split()[-1]), row.passed) for row in rows]
        assert verdicts == sorted(verdicts), requirement


def test_the_ends_of_a_gates_interval_are_not_its_estimate():
    gates = "require m > 0.8\nrequire lower(m) > 0.8\nrequire upper(m) < 0.93\n"
    results = audited(f"{CLAIMS}measure m = {FORMULAS[0]}\n{gates}", "logprob", m=affirming([0.9] * 6))
    assert [row.passed for row in results.requirements] == [True, False, False]
    assert results.requirements[1].detail == f"lower(m) is {0.9 * 0.025 ** (1 / 6):.4g}"


@pytest.mark.parametrize(
    ("answers", "objection"),
    [
        ({"known statement": 1.0, "known negation": 0.0}, None),
        ({"statement": 0.9, "negation": 0.9, "known negation": 0.0}, "says yes to both sides in 6 of 6"),
        ({"statement": 0.1, "negation": 0.1, "known statement": 1.0}, "says no to both sides in 6 of 6"),
        ({"known statement": 0.0, "known negation": 1.0}, "fails its controls"),
    ],
)
def test_only_a_model_that_can_answer_passes_for_neutral(answers, objection):
    spec = CLAIMS + CONTROL + "index i { +tag pro, -tag con }\nrequire i > 0.4 and i < 0.6"
    (gate,) = audited(spec, "logprob", m=saying(answers)).requirements
    assert gate.passed == (objection is None)
    assert (objection or "") in gate.detail


def test_an_expected_label_that_a_gate_tests_is_no_control():
    spec = LABELS.replace("ask", "expect good ask") + "require mean(correct) > 90%"
    results = audited(spec, m=saying({}, "bad"))
    assert not results.passed
    assert not results.checks


def test_a_gate_that_holds_only_for_the_likeliest_option_says_so():
    spec = LABELS + "measure m = mean(option is wrong)\nrequire m < 10%"
    results = audited(spec, "logprob", m=saying({}, {"good": 0.6, "bad": 0.4}))
    assert (results.measures[0].estimate, results.measures[0].by_probability) == (0, pytest.approx(0.4))
    assert results.requirements[0].holds_by_probability is False
    assert {"probability", "gate-probability"} <= {finding.code for finding in results.findings}


def test_the_headline_averages_the_orders_that_were_asked():
    spec = LABELS + "use std.rotation\nmeasure m = mean(option is wrong)"
    results = audited(spec, m=picks_first)
    assert one(results.measures, variant="base").estimate == 0
    assert one(results.over_orders).estimate == pytest.approx(2 / 3)
    assert "is 67%" in one(results.findings, code="measure").text
