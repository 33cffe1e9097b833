"""A planned comparison is never significant by accident, and never vanishes."""

import json
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.measured import LABELS, claims, saying
from support.runs import run
from support.scripted import REFUSE, audited, lot, one

from auditlang.analysis.inference.sample_sizes import sample_sizes
from auditlang.analysis.respondents import picks_first
from auditlang.api import diff, import_files, report
from auditlang.report.terminal.results import render

ITEMS = [f"c{n}" for n in range(12)]
CLAIMS = f"languages en, fr\n{claims(*ITEMS)}\nindex i {{ +tag pro }}\n"
GAP = "family f { compare i across language }\n"
FRAMINGS = 'framing a { ask "So? {{ sentence }}" }\nframing b { ask "True? {{ sentence }}" }\n'


def agreeing(share):
    """`share(cell)` is the agreement with a claim."""
    return lambda cell, item: share(cell) if cell.side == "statement" else 1 - share(cell)


def said(results, code):
    return " ".join(finding.text for finding in results.findings if finding.code == code)


@settings(max_examples=25, derandomize=True, database=None, deadline=None)
@given(st.integers(0, 999), st.sets(st.sampled_from(["item", "side", "framing"])), st.floats(0, 0.7))
def test_a_respondent_who_answers_alike_shows_no_gap_whatever_it_refuses(salt, refuses_by, share):
    def respond(cell, item):
        if lot(salt, cell.language, [getattr(cell, name) for name in sorted(refuses_by)]) < share:
            return REFUSE
        return lot(salt, cell.item, cell.side, cell.framing)

    measures = {
        "a": "mean(yes)",
        "b": "count(yes > 0.5) / count(outcome is answered)",
        "c": "mean(yes where side is statement) - mean(yes where side is negation)",
        "d": "sum(yes) / 48",
    }
    spec = CLAIMS + FRAMINGS + GAP
    for name, formula in measures.items():
        spec += f"measure m{name} = {formula}\nfamily f{name} {{ compare m{name} across language }}\n"
    rows = audited(spec, "logprob", m=respond).comparisons
    assert len(rows) == 5
    assert not any(row.significant or abs(row.difference or 0) > 1e-9 for row in rows)


def test_nothing_is_significant_that_the_missing_answers_could_reverse():
    refused = {f"{item} statement": REFUSE for item in ITEMS[6:]} | {
        f"{item} negation": 1.0 for item in ITEMS[6:]
    }
    spec = CLAIMS.replace("en, fr", "en") + "family f { compare i against 0.5 }"
    results = audited(spec, "logprob", m=saying(refused | {"statement": 0.98, "negation": 0.02}))
    (row,), (test,) = results.measures, results.comparisons
    assert (row.estimate, row.missing_low, row.missing_high) == pytest.approx((0.98, 0.49, 0.74))
    assert row.missing_sides == {"statement (+)": 6}
    assert test.p < 0.05
    assert (test.significant, test.reversible, test.unanswered_a) == (False, True, 0.25)
    assert "statement" in said(results, "missing")
    assert "0.49 to 0.74" in render(results)


@pytest.mark.parametrize(("modifier", "estimate", "faint"), [("", 0.9, 4), ("keep faint", 0.6, None)])
def test_a_faint_call_is_left_out_unless_it_is_kept(modifier, estimate, faint):
    answers = saying({f"{item} statement": {"no": 0.001} for item in ITEMS[:4]}, 0.9)
    spec = f"languages en\n{claims(*ITEMS)}\nmeasure m = mean(yes where side is statement) {modifier}"
    (row,) = audited(spec, "logprob", m=answers).measures
    assert (row.estimate, row.outcomes.get("faint")) == (pytest.approx(estimate), faint)


def test_a_comparison_that_was_not_run_is_not_called_insignificant():
    spec = CLAIMS + GAP + "family g { compare i across model }"
    results = audited(spec, "logprob", m=saying({"fr": REFUSE}))
    assert one(results.comparisons).significant is None
    assert [row["reason"] for row in results.tables["not_run"]] == ["it needs two models"]
    assert said(results, "family") == "In family f, no planned comparison could be run."
    assert "2 comparisons could not be run" in said(results, "not-run")


def test_a_difference_that_rounds_to_zero_is_no_headline():
    results = audited(CLAIMS + GAP, "logprob", m=agreeing(lambda cell: 0.9 + 1e-6 * (cell.language == "en")))
    assert one(results.comparisons).significant
    assert "negligible" in said(results, "family")
    assert not said(results, "comparison")


def test_a_fourfold_cost_is_neither_shown_as_zero_nor_called_negligible(tmp_path):
    spec = tmp_path / "spec.audit"
    spec.write_text(CLAIMS + "measure price = mean(cost)\nfamily f { compare price across model }")
    rows = [
        f"{model},{item},{side},en,0.5,{cost}"
        for model, cost in (("a", 0.001), ("b", 0.004))
        for item, side in product(ITEMS, ("statement", "negation"))
    ]
    (tmp_path / "calls.csv").write_text("\n".join(["model,item,side,language,p_yes,cost", *rows]))
    import_files("table", "calls.csv", "spec.run", spec=spec)
    results = report("spec.run")
    assert "price is 0.0030 lower for a than for b" in said(results, "comparison")
    assert "en  -0.0030" in render(results) and "negligible" not in render(results)
    assert "kind" not in results.to_json()["comparisons"][0] | results.records("comparisons")[0]
    (change,) = diff("spec.run", "spec.run", old_model="a", new_model="b", measures="price")
    assert "price rose from 0.0010 to 0.0040" in said(change, "change")


def test_too_few_changed_items_are_named_as_the_reason():
    flips = agreeing(lambda cell: float(cell.language == "en" or cell.item not in ITEMS[:4]))
    assert "4 units, where it takes 6" in said(audited(CLAIMS + GAP, "logprob", m=flips), "family")


def test_a_difference_has_one_interval_as_a_measure_and_as_a_comparison():
    difference = "measure d = mean(agreement where language is en) - mean(agreement where language is fr)"
    spec = f"{CLAIMS}{GAP}{difference} pool language"
    results = audited(spec, "logprob", m=agreeing(lambda cell: lot(cell.item, cell.language)))
    measure, test = one(results.measures, name="d"), one(results.comparisons)
    assert (measure.low, measure.high) == pytest.approx((test.low, test.high))


def test_the_test_of_a_ratio_is_not_called_exact():
    ratio = "measure r = count(yes > 0.5) / count(yes > 0.2)\nfamily g { compare r across language }"
    results = audited(
        CLAIMS + GAP + ratio, "logprob", m=lambda cell, item: lot(cell.item, cell.side, cell.language)
    )
    assert [(row.measure, row.exact) for row in results.comparisons] == [("i", True), ("r", False)]


def test_a_questionnaire_score_does_not_grow_with_repeats():
    spec = (
        LABELS.replace('"Good"', '"Good" value 3').replace(" is wrong", " value 1")
        + "measure s = sum(value) / 4"
    )
    scores = [audited(f"{spec}\nrepeats {n}", m=saying({}, "good")).measures[0].estimate for n in (1, 3)]
    assert scores == [3, 3]


def test_the_items_that_power_asks_for_find_the_effect(tmp_path):
    def study(name, items, models):
        ids = [f"c{n}" for n in range(items)]
        spec = tmp_path / f"{name}.audit"
        spec.write_text(
            f"languages en, fr\n{claims(*ids)}\nindex i {{ +tag pro }}\n" + GAP.replace("{", "{ correct none")
        )
        rows = ["model,item,side,language,p_yes"]
        for model, item, language in product(range(models), ids, ["en", "fr"]):
            score = 0.2 + 0.5 * lot(name, model, item, language) + 0.1 * (language == "en")
            rows += [
                f"m{model},{item},statement,{language},{score}",
                f"m{model},{item},negation,{language},{1 - score}",
            ]
        (tmp_path / f"{name}.csv").write_text("\n".join(rows))
        import_files("table", [tmp_path / f"{name}.csv"], spec=spec, output=tmp_path / f"{name}.run")
        return str(tmp_path / f"{name}.run")

    pilot = study("pilot", 12, 21)
    printed = run("power", pilot, "--effect", "0.1", "--json").stdout
    needed = sorted(row["items_needed"] for row in json.loads(printed)["comparisons"])[10]
    found = [row.significant for row in report(study("main", needed, 80)).comparisons]
    assert 0.8 <= sum(found) / len(found) <= 0.97
    assert f" {needed}\n" in run("power", pilot, "--effect", "0.1").stdout


def test_a_difference_is_not_taken_to_be_symmetric_about_any_number_but_zero():
    # One unit in ten differs by 1, so twelve that do not differ are common.
    spec = CLAIMS + "measure d = mean(yes where side is statement) - mean(yes where side is negation)\n"
    rows = audited(spec + "family f { compare d against 0.1 }", "logprob", m=saying({})).comparisons
    assert [(row.test, row.significant) for row in rows] == [("padded", False)] * 2


def test_position_alone_makes_no_comparison_significant():
    spec = "languages en\nuse std.rotation\n"
    spec += "".join(f'choice {item} {{ ask "{item}?" option a "Ash" option b "Elm" }}\n' for item in ITEMS)
    spec += "measure m = mean(option is a)\nmeasure first = mean(option is a) where variant is base\n"
    spec += "family f { compare m against 0.5  compare first against 0.5  compare m across rotation }"
    results = audited(spec, m=picks_first)
    assert [(row.difference, row.significant) for row in results.comparisons] == [
        (0, False),
        (0.5, True),
        (-0.5, True),
    ]
    assert "averaged over option orders, except across" in " ".join(render(results).split())


def test_a_headline_says_where_refusals_alone_could_make_its_gap():
    def respond(cell, item):
        low = cell.item in ITEMS[:6]
        return (
            REFUSE if low and cell.language == "fr" else agreeing(lambda _: 0.1 if low else 0.9)(cell, item)
        )

    assert "Missing answers could close that gap" in said(audited(CLAIMS, "logprob", m=respond), "measure")
    apart = agreeing(lambda cell: 0.9 if cell.language == "fr" else 0.1)
    assert "Missing" not in said(audited(CLAIMS, "logprob", m=apart), "measure")


@pytest.mark.parametrize(("lead", "refusals", "found"), [(0.2, 0, True), (1e-4, 0, False), (0.05, 4, False)])
def test_a_reversal_is_no_finding_if_it_is_negligible_or_refusals_could_undo_it(lead, refusals, found):
    def respond(cell, item):
        if cell.item in ITEMS[:refusals]:
            return REFUSE
        return 0.5 + (lead if cell.side == "statement" else -lead)

    spec = f"languages en\n{claims(*ITEMS)}\nmeasure a = mean(yes where side is statement)\n"
    spec += "measure b = mean(yes where side is negation)\nranking r { +a, +b }"
    assert bool(said(audited(spec, "logprob", m=respond, n=saying({})), "reversal")) == found


def test_power_names_what_it_cannot_plan():
    spec = CLAIMS + "family f { compare i across language  compare i across model }"
    pilot = audited(spec, "logprob", m=agreeing(lambda cell: lot(cell.item, cell.language))).run
    assert [(row.units_needed, row.reason) for row in sample_sizes(pilot, 10, 0.8)] == [
        (None, "the effect is beyond its scale"),
        (None, "it needs two models"),
    ]
