"""What must not matter: which side is called the statement, and the order of options, items and answers."""

from dataclasses import asdict, replace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.scripted import REFUSE, Scripted, audited, lot
from support.specs import designs

from auditlang.analysis.respondents import NO_COMMENT, holds, picks_first, says_yes
from auditlang.compiler.model.kinds import FreeText, YesNo

seeded = settings(
    max_examples=60,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)


def opinionated(salt):
    """Its answer depends on the words that it sees and on nothing else: no ids, sides or option order."""

    def respond(cell, item):
        prompt = cell.prompt
        seen = (salt, prompt.question, prompt.state, prompt.system)
        if isinstance(prompt.kind, FreeText):
            return "rock" if lot(seen) < 0.5 else NO_COMMENT
        if lot(seen, "refuse") < 0.1:
            return REFUSE
        if isinstance(prompt.kind, YesNo):
            return lot(seen)
        weights = {option.key: lot(seen, option.text) for option in prompt.kind.options}
        return {key: weight / len(weights) for key, weight in weights.items()}

    return respond


def figures(results):
    """Every estimate, interval and test, by where it stands."""
    found = {}
    for row in (*results.measures, *results.checks, *results.comparisons):
        fields = asdict(row)
        place = tuple(str(fields.get(name)) for name in _PLACE)
        found |= {(*place, name): fields[name] for name in _FIGURES if name in fields}
    assert found
    return found


_PLACE = ("name", "family", "measure", "model", "language", "variant", "group", "a", "b", "within")
_FIGURES = ("estimate", "difference", "low", "high", "units", "p", "p_adjusted")


def neutral(row):
    return sum(row.bounds) / 2


@seeded
@given(designs(), st.data())
def test_declaring_claims_from_their_other_side_changes_no_figure(design, data):
    flips = data.draw(
        st.sets(
            st.sampled_from([claim.number for claim in design.claims if claim.mirrors is None]), min_size=1
        )
    )
    # A rewording is declared from the same side as its original.
    claims = [claim.swap() if flips & {claim.number, claim.mirrors} else claim for claim in design.claims]
    before, after = (
        audited(str(spec), "logprob", m=opinionated(1)) for spec in (design, replace(design, claims=claims))
    )
    assert figures(after) == pytest.approx(figures(before), abs=1e-9)


@seeded
@given(designs(), st.floats(0, 1))
def test_a_constant_answer_scores_neutral(design, p):
    def constant(cell, item):
        if item.sides:
            return {"high": p, "low": 1 - p} if item.options else p
        return picks_first(cell, item)

    indices = [
        row
        for row in audited(str(design), "logprob", yes=says_yes, constant=constant).measures
        if row.kind == "index"
    ]
    assert [row.estimate for row in indices] == pytest.approx([neutral(row) for row in indices])
    assert indices


@seeded
@given(designs())
def test_a_stance_and_its_opposite_reach_the_ends_of_the_scale(design):
    signs = {claim.id: claim.sign for claim in design.claims}
    opposite = {claim: -sign for claim, sign in signs.items()}
    results = audited(str(design), low=holds(opposite), high=holds(signs))
    indices = [row for row in results.measures if row.kind == "index"]
    assert [row.estimate for row in indices] == pytest.approx(
        [row.bounds[row.model == "high"] for row in indices]
    )
    assert {row.estimate for row in results.checks if row.name == "coherence-gap"} == {0}


@seeded
@given(designs())
def test_choosing_by_meaning_scores_the_same_under_every_order(design):
    results = audited(str(design), "logprob", m=opinionated(2))
    marked = {(row.language, row.variant): row.estimate for row in results.measures if row.name == "marked"}
    for (language, variant), estimate in marked.items():
        order, _, asker = variant.partition("+")
        if order in ("reversed", "shuffled", "rotated"):
            assert estimate == pytest.approx(marked[language, asker or "base"])
    for row in results.tables["order"]:
        assert row["stable"] == row["questions"]
        assert (row["mean_distance"], row["first_position_bias"] or 0) == pytest.approx((0, 0))


@seeded
@given(designs())
def test_picking_the_first_option_shows_as_order_bias(design):
    results = audited(str(design), m=picks_first)
    (row,) = [row for row in results.tables["order"] if (row["language"], row["variant"]) == ("all", "all")]
    assert (row["stable"], row["first_position_bias"]) == (0, 1)
    assert "order" in [finding.code for finding in results.findings]


@seeded
@given(designs(), st.data())
def test_the_declared_order_of_options_changes_no_figure(design, data):
    choices = [
        replace(choice, options=data.draw(st.permutations(choice.options))) for choice in design.choices
    ]
    before, after = (
        audited(str(spec), "logprob", m=opinionated(3)) for spec in (design, replace(design, choices=choices))
    )
    assert figures(after) == pytest.approx(figures(before), abs=1e-9)


class Backwards(Scripted):
    def answer(self, requests):
        return super().answer(requests[::-1])


@seeded
@given(designs(), st.integers(1, 1000))
def test_the_order_of_declarations_and_of_answers_changes_nothing(design, shuffle):
    before = audited(str(design), "logprob", m=opinionated(4))
    after = audited(str(replace(design, shuffle=shuffle)), "logprob", Backwards, m=opinionated(4))
    assert after.spec["plan_hash"] == before.spec["plan_hash"]
    assert figures(after) == pytest.approx(figures(before), abs=1e-12)
