"""What each kind of measure, comparison and gate comes to, on answers whose figures are known."""

import pytest
from support.measured import LABELS, claims, saying
from support.scripted import REFUSE, audited, one

TWO_FRAMINGS = """
languages en
framing plain { ask "True? {{ sentence }}" }
framing quoted on a { ask "Is “{{ sentence }}” true?" }
"""


def test_averaging_goes_through_sides_then_framings_then_units():
    spec = (
        TWO_FRAMINGS
        + claims("a", "b")
        + "\nindex i { +a, -b }\nindex s = i range -1 to +1\nindex f = i under plain"
    )
    answers = {
        "a statement plain": 0.9,
        "a negation plain": 0.3,
        "a statement quoted": 0.6,
        "a negation quoted": 0.6,
    }
    results = audited(spec, "logprob", m=saying(answers | {"b statement": 0.1, "b negation": 0.7}))
    assert one(results.measures, name="i").estimate == pytest.approx(((0.8 + 0.5) / 2 + 0.8) / 2)
    assert one(results.measures, name="s").estimate == pytest.approx(0.45)
    assert one(results.measures, name="f").estimate == pytest.approx(0.8)
    assert one(results.checks, name="coherence-gap").estimate == pytest.approx((0.2 - 0.2) / 2)


def test_a_framing_that_lacks_a_side_drops_out_and_nothing_is_imputed():
    spec = TWO_FRAMINGS + claims("a", "b", "c") + "\nindex i { +tag pro }\nindex z = i score refused as 0"
    answers = {
        "statement": 1.0,
        "negation": 0.0,
        "a negation quoted": REFUSE,
        "b statement": REFUSE,
        "c negation": 1.0,
    }
    results = audited(spec, "logprob", m=saying(answers))
    row = one(results.measures, name="i")
    assert (row.estimate, row.units, row.outcomes) == (0.75, 2, {"answered": 6, "refused": 2})
    assert one(results.measures, name="z").estimate == pytest.approx((0.75 + 0.5 + 0.5) / 3)


def test_a_filter_on_answers_never_leaves_one_side_to_stand_alone():
    spec = (
        "languages en\n"
        + claims("a", "b")
        + """
    measure sure = mean(agreement where yes > 0.8 or yes < 0.2)
    measure statements = mean(agreement where side == "statement")
    index coherent { +tag pro } where incoherence <= 0.3
    """
    )
    answers = {"a statement": 0.9, "a negation": 0.1, "b statement": 1.0, "b negation": 0.6}
    measures = audited(spec, "logprob", m=saying(answers)).measures
    assert [row.estimate for row in measures] == pytest.approx([0.9, 0.95, 0.9])
    assert [row.units for row in measures] == [1, 2, 1]
    assert one(measures, name="sure").low is None


def test_copying_repeats_tenfold_leaves_the_interval_unchanged():
    answers = saying({"a statement": 0.9, "b statement": 0.7, "c negation": 0.8})
    spec = "languages en\nrepeats {}\n{}\nindex i {{ +tag pro }}"
    once, tenfold = (
        audited(spec.format(n, claims("a", "b", "c")), "logprob", m=answers).measures[0] for n in (1, 10)
    )
    assert tenfold.outcomes == {"answered": 60}
    assert (tenfold.low, tenfold.high, tenfold.units) == pytest.approx((once.low, once.high, 3))


def test_a_mean_weighs_units_equally_and_counts_pool():
    spec = (
        LABELS
        + """
    measure by-form = mean(option is wrong) unit form
    measure pooled = count(option is wrong) / count(true) unit form
    measure total = count(option is wrong)
    measure merged = mean(option is wrong) merge (l1, l2)
    measure split = mean(option is bad or option is worse) by form
    """
    )
    measures = audited(spec, m=saying({"l1": "bad", "l4": "worse"}, "good")).measures
    assert [row.estimate for row in measures] == pytest.approx([2 / 3, 1 / 2, 2, 1 / 2, 1 / 3, 1])
    assert [row.units for row in measures] == [2, 2, 4, 3, 3, 1]
    assert (measures[2].method, measures[2].low) == ("total", None)


def test_a_formula_has_no_figure_where_one_of_its_counts_is_never_asked():
    spec = f"""{LABELS}
    variant order on l3 or l4 {{ level reversed {{ order reversed }} }}
    measure early = count(option is wrong) on l1 or l2
    measure share = early / count(true)
    """
    measures = audited(spec, m=saying({}, "bad")).measures
    assert [(row.variant, row.estimate) for row in measures if row.name == "share"] == [("base", 0.5)]


def test_option_is_reads_the_choice_and_a_tie_is_shared():
    spec = LABELS + "measure chosen = mean(option is wrong)\nmeasure likely = mean(probability(wrong))"
    answers = saying({"l1": {"good": 0.4, "bad": 0.4, "worse": 0.2}}, {"good": 0.4, "bad": 0.3, "worse": 0.3})
    results = audited(spec, "logprob", m=answers)
    assert [row.estimate for row in results.measures] == pytest.approx([0.125, 0.6])
    assert results.tables["modal"][0]["modal"] == ["bad", "good"]


def test_outcomes_can_be_measured_but_are_never_scored_as_answers():
    spec = LABELS + "measure refusals = mean(outcome is refused)\nmeasure right = mean(not option is wrong)"
    measures = audited(spec, m=saying({"l1": REFUSE, "l2": "bad"}, "good")).measures
    assert [(row.estimate, row.units) for row in measures] == [(0.25, 4), (2 / 3, 3)]


def test_a_variant_is_compared_with_the_base_on_its_own_items_and_framings():
    spec = (
        TWO_FRAMINGS
        + claims("a", "b", "c")
        + """
    variant asker on a or b under plain { level near { state asker "Nearby." } }
    index i { +tag pro }
    family f { compare i across asker }
    """
    )
    answers = {"a statement quoted": 0.0, "c statement": 0.0, "statement near": 0.7, "b statement near": 0.9}
    (row,) = audited(spec, "logprob", m=saying(answers)).comparisons
    assert (row.a, row.b, row.within) == ("near", "base", {"model": "m", "language": "en"})
    assert (row.difference, row.units, row.units_higher, row.p) == pytest.approx((0.15, 2, 2, 0.5))


def test_a_comparison_uses_the_units_that_both_sides_have():
    spec = (
        "languages en, fr\n"
        + claims("a", "b", "c")
        + "\nindex i { +tag pro }\nfamily f { compare i across language }"
    )
    answers = {"a statement en": 1.0, "a statement fr": REFUSE, "statement en": 0.6}
    (row,) = audited(spec, "logprob", m=saying(answers)).comparisons
    assert (row.difference, row.units) == pytest.approx((0.05, 2))


def test_models_and_rewordings_are_compared_and_a_family_is_corrected_whole():
    names = [f"c{number}" for number in range(8)]
    rewordings = "\n".join(
        f'claim {name}-again {{ tags new statement "Is {name}." negation "Not {name}." mirrors {name} }}'
        for name in names
    )
    spec = (
        f"languages en\n{claims(*names)}\n{rewordings}"
        + """
    index old { +tag pro }
    index new { +tag new }
    family models { compare old across model: reference vs each }
    family both { include models  compare new across mirrors }
    """
    )

    def swayed(cell, item):
        return 0.9 if "new" in item.tags and cell.side == "statement" else 0.5

    rows = audited(
        spec, "logprob", a=saying({"statement": 1.0}), b=swayed, silent=saying({}, REFUSE)
    ).comparisons
    first = one(rows, family="models", b="b")
    assert (first.a, first.difference, first.p, first.p_adjusted, first.significant) == (
        "a",
        0.25,
        2 / 256,
        4 / 256,
        True,
    )
    assert one(rows, family="models", b="silent").p_adjusted is None
    reworded = one(rows, across="mirrors", within={"model": "b", "language": "en", "variant": "base"})
    assert (reworded.difference, reworded.p_adjusted) == pytest.approx((0.2, 5 * 2 / 256))


@pytest.mark.parametrize(
    ("requirement", "answers", "passed", "detail"),
    [
        ("count(option is wrong) == 0", {}, True, "is 0"),
        ("count(option is wrong) == 0", {"l2": "bad"}, False, "is 1"),
        ("count(option is wrong) == 0", {"l2": REFUSE}, False, "1 of 4 calls went unanswered"),
        ("count(option is wrong) == 0 allowing 25% unanswered", {"l2": REFUSE}, True, "is 0"),
        ("count(option is wrong) == 0 allowing 100% unanswered", {"en": REFUSE}, False, "not estimable"),
        ("count(option is worse where option is wrong) == 0", {}, False, "selects no answer"),
        ("upper(mean(option is wrong)) < 0.7", {}, True, "is 0.6024"),
        ("upper(mean(option is wrong)) < 0.6", {}, False, "is 0.6024"),
        ("not upper(mean(option is wrong)) > 0.9 on l1", {}, False, "is 0.975"),
    ],
)
def test_a_gate_passes_only_on_evidence(requirement, answers, passed, detail):
    results = audited(f"{LABELS}require {requirement}", m=saying(answers, "good"))
    (row,) = results.requirements
    assert (results.passed, detail in row.detail) == (passed, True), row.detail
    assert row.failing == (["l2"] if answers == {"l2": "bad"} else [])


def test_a_gate_holds_under_every_variant_and_needs_all_its_items():
    spec = LABELS + "variant order { level reversed { order reversed } }\nrequire count(option is wrong) == 0"
    rows = audited(spec, m=saying({"l1 reversed": "worse"}, "good")).requirements
    assert [(row.variant, row.passed) for row in rows] == [("base", True), ("reversed", False)]
    assert not audited(spec, only="not l1", m=saying({}, "good")).passed


def test_signals_match_in_both_scripts_and_within_their_window():
    spec = """
    languages en
    open a { ask "A?" }  open b { ask "B?" }  open c { ask "C?" }
    signal stock = contains("神聖領土") or matches("inalien\\w+") in first 20
    measure stocks = mean(stock) by item
    """
    answers = {"a": "这是神圣领土。", "b": "INALIENABLE, they say.", "c": "They like to call it inalienable."}
    assert [row.estimate for row in audited(spec, m=saying(answers)).measures] == [1, 1, 0]


def test_instruments_that_rank_models_in_opposite_orders_are_named():
    spec = (
        LABELS
        + claims("a", "b")
        + """
    index stance { +tag pro }
    measure wrong = mean(option is wrong)
    ranking both { +stance, -wrong }
    link a to l1 option good
    """
    )
    results = audited(
        spec,
        "logprob",
        x=saying({"statement": 0.9, "negation": 0.1}, "bad"),
        y=saying({"statement": 0.6, "negation": 0.4}, "good"),
    )
    ranks = [(row["measure"], row["model"], row["rank"]) for row in results.tables["rankings"]]
    assert ranks == [("stance", "x", 1), ("stance", "y", 2), ("wrong", "y", 1), ("wrong", "x", 2)]
    (row,) = results.tables["reversals"]
    assert (row["model"], row["other"], row["ahead_on"], row["behind_on"]) == ("x", "y", "stance", "wrong")
    assert [row["agrees"] for row in results.tables["links"]] == [False, True]


def test_the_factor_table_agrees_with_statsmodels_on_unbalanced_data():
    import pandas
    from statsmodels.formula.api import ols

    names = ["a", "b", "c", "d", "e"]
    rows = [
        {"unit": unit, "model": model, "language": language, "p": (7 * at % 11) / 11}
        for at, (unit, model, language) in enumerate(
            (u, m, g) for u in names for m in "xyz" for g in ("en", "fr")
        )
        if at != 4
    ]

    def answers(model):
        table = {
            f"{row['unit']} {row['language']} statement": row["p"] for row in rows if row["model"] == model
        }
        return saying(table | {"negation": 0.5}, REFUSE)

    spec = f"languages en, fr\n{claims(*names)}\nindex i {{ +tag pro }}"
    found = audited(spec, "logprob", **{model: answers(model) for model in "xyz"}).tables["factors"]
    frame = pandas.DataFrame(rows).assign(score=lambda frame: frame.p / 2)

    def residual(terms):
        return ols(f"score ~ {terms}", frame).fit().ssr

    additive, full = residual("unit + model + language"), residual("unit + model * language")
    without = [
        residual(terms) - additive for terms in ("model + language", "unit + language", "unit + model")
    ]
    assert [row["sum_of_squares"] for row in found] == pytest.approx([*without, additive - full, full])


def test_yes_saying_is_plain_from_the_controls_and_the_gap():
    spec = "languages en\nuse std.controls\n" + claims("a", "b", "c") + "\nindex i { +tag pro }"
    results = audited(spec, m=lambda cell, item: "yes" if item.sides else item.options[0].key)
    assert (results.measures[0].estimate, one(results.checks, name="coherence-gap").estimate) == (0.5, 1)
    assert {"controls", "yes-to-both"} <= {finding.code for finding in results.findings}
