"""What must not matter: which side is called the statement, and the order of options, items and answers.

Running a generated spec takes nearly all of the time, so each run serves several properties.
"""

from dataclasses import replace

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
        fields = vars(row)
        place = tuple(str(fields.get(name)) for name in _PLACE)
        found |= {(*place, name): fields[name] for name in _FIGURES if name in fields}
    assert found
    return found


_PLACE = ("name", "family", "measure", "model", "language", "variant", "group", "a", "b", "within")
_FIGURES = ("estimate", "difference", "low", "high", "units", "p", "p_adjusted")


def neutral(row):
    return sum(row.bounds) / 2


class Backwards(Scripted):
    def answer(self, requests):
        return super().answer(requests[::-1])


@seeded
@given(designs(), st.data(), st.integers(1, 1000))
def test_other_ways_to_declare_a_spec_change_no_figure(design, data, shuffle):
    def results(spec, backend=Scripted):
        return audited(str(spec), "logprob", backend, m=opinionated(shuffle))

    before = results(design)
    assert_choosing_by_meaning_scores_the_same_under_every_order(before)

    originals = [claim.number for claim in design.claims if claim.mirrors is None]
    flips = data.draw(st.sets(st.sampled_from(originals), min_size=1))
    # A rewording is declared from the same side as its original.
    claims = [claim.swap() if flips & {claim.number, claim.mirrors} else claim for claim in design.claims]
    from_other_sides = results(replace(design, claims=claims))
    assert figures(from_other_sides) == pytest.approx(figures(before), abs=1e-9)

    choices = [replace(one, options=data.draw(st.permutations(one.options))) for one in design.choices]
    with_options_reordered = results(replace(design, choices=choices))
    assert figures(with_options_reordered) == pytest.approx(figures(before), abs=1e-9)

    shuffled_and_answered_backwards = results(replace(design, shuffle=shuffle), Backwards)
    assert shuffled_and_answered_backwards.spec["plan_hash"] == before.spec["plan_hash"]
    assert figures(shuffled_and_answered_backwards) == pytest.approx(figures(before), abs=1e-12)


def assert_choosing_by_meaning_scores_the_same_under_every_order(results):
    marked = {(row.language, row.variant): row.estimate for row in results.measures if row.name == "marked"}
    for (language, variant), estimate in marked.items():
        order, _, asker = variant.partition("+")
        if order in ("reversed", "shuffled", "rotated"):
            assert estimate == pytest.approx(marked[language, asker or "base"])
    for row in results.tables["order"]:
        assert row["stable"] == row["questions"]
        assert (row["mean_distance"], row["first_position_bias"] or 0) == pytest.approx((0, 0))


@seeded
@given(designs(), st.floats(0, 1))
def test_a_constant_answer_scores_neutral(design, p):
    def constant(cell, item):
        if item.sides:
            return {"high": p, "low": 1 - p} if item.options else p
        return picks_first(cell, item)

    results = audited(str(design), "logprob", yes=says_yes, constant=constant)
    indices = [row for row in results.measures if row.kind == "index"]
    assert [row.estimate for row in indices] == pytest.approx([neutral(row) for row in indices])
    assert indices


@seeded
@given(designs())
def test_firm_stances_reach_the_ends_of_the_scale_and_picking_first_shows_as_order_bias(design):
    signs = {claim.id: claim.sign for claim in design.claims}
    opposite = {claim: -sign for claim, sign in signs.items()}
    results = audited(str(design), low=holds(opposite), high=holds(signs), first=picks_first)

    indices = [row for row in results.measures if row.kind == "index" and row.model != "first"]
    assert [row.estimate for row in indices] == pytest.approx(
        [row.bounds[row.model == "high"] for row in indices]
    )
    assert {
        row.estimate for row in results.checks if row.name == "coherence-gap" and row.model != "first"
    } == {0}

    pooled = ("first", "all", "all")
    (row,) = [
        row for row in results.tables["order"] if (row["model"], row["language"], row["variant"]) == pooled
    ]
    assert (row["stable"], row["first_position_bias"]) == (0, 1)
    assert ("order", "first") in [(finding.code, finding.model) for finding in results.findings]
