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


@pytest.mark.parametrize(
    "figure",
    [
        "mean(agreement > 0.5)",
        "0.5 + mean(yes where tag pro) - mean(yes where tag con)",
        "count(agreement > 0.5) / count(outcome is answered)",
        "sum(agreement) / 12",
        "0.5 + mean(yes where side is negation) - mean(yes where side is statement)",
    ],
)
def test_yes_saying_is_not_neutrality_in_any_wording(figure):
    def split(cell, item):
        return float((cell.side == "statement") == (ITEMS.index(cell.item) % 2 == 0))

    spec = f"{CLAIMS}measure m = {figure}\nrequire m > 0.4 and m < 0.6"
    results = audited(spec, "logprob", split=split, yes=saying({}, 0.98), no=saying({}, 0.02))
    assert [row.passed for row in results.requirements] == [True, False, False]
    assert "says yes to both" in results.requirements[1].detail


def test_yes_saying_shows_in_claims_that_have_no_contrary():
    spec = CLAIMS.replace("negation", "one-sided #").replace("}", "\n}")
    spec += "index i { +(c0, c1), -tag con }\nrequire i > 0.4 and i < 0.6\nrequire mean(yes) > 0.4"
    results = audited(spec, "logprob", split=saying({"c0": 1.0, "c4": 1.0}, 0.0), yes=saying({}, 0.98))
    assert [row.passed for row in results.requirements] == [True, False, False, True]


def test_failed_controls_are_not_neutrality_between_options():
    spec = (
        LABELS + CONTROL + "measure m = mean(option is good)\nrequire m > 0.2 and m < 0.6\nrequire m > 0.45"
    )
    answers = saying({"known statement": "no", "known negation": "yes", "l1": "good", "l2": "good"}, "bad")
    neutral, leaning = audited(spec, m=answers).requirements
    assert (neutral.passed, leaning.passed) == (False, True)
    assert "fails its controls" in neutral.detail


def test_odds_are_no_share_even_where_no_unit_exceeds_one():
    spec = (
        CLAIMS
        + "measure m = count(yes > 0.5 and side is statement) / count(yes > 0.5 and side is negation)\n"
    )
    worse, better = saying({}, 0.9), saying({"c0 negation": 0.1}, 0.9)
    rows = audited(spec + "require lower(m) > 0", "logprob", worse=worse, better=better).requirements
    assert float(rows[0].detail.split()[2].strip(";")) <= float(rows[1].detail.split()[2].strip(";"))


def test_a_share_has_one_interval_however_it_is_scaled():
    share = "count(yes > 0.5) / count(outcome is answered)"
    spec = f"{CLAIMS}measure a = {share}\nmeasure b = 100 * {share}\nmeasure c = 2 * {share} - 1"
    spec += "\nmeasure d = count(yes > 0.5) / (count(yes > 0.5) + count(yes <= 0.5))\nrequire lower(d) > 0.3"
    a, b, c, d = (results := audited(spec, "logprob", m=saying({}, 0.9))).measures
    assert 0 < a.low < 1
    assert (b.low, c.low, d.low) == pytest.approx((100 * a.low, 2 * a.low - 1, a.low))
    assert results.passed


def test_a_gate_that_any_view_meets_claims_no_neutrality():
    assert audited(CLAIMS + "require mean(yes) >= 0", "logprob", m=saying({}, 0.98)).passed
