import json
from pathlib import Path

import pytest
from support.runs import run
from support.sharing import DECLARATIONS, STUDY, respondent, write

from auditlang.api import FunctionModel, execute, pack, report
from auditlang.compiler import layouts

STANCE = {"stance en", "stance de", "stance en pupil", "stance de pupil"}
FAR = {"far en", "far de", "require en", "require de"}


def registered(*edits, study=STUDY, interval=None, **options):
    pack(write(study), "plan.auditpack")
    path = execute(write(study, *edits), respondent, samples=1, **options).path
    return report(path, registered="plan.auditpack", interval=interval)


def exploratory(results):
    named = [
        *(
            (f"{row.name} {row.language} {row.variant}".removesuffix(" base"), row)
            for row in results.measures
        ),
        *((row.family, row) for row in results.comparisons),
        *((f"require {row.language}", row) for row in results.requirements),
    ]
    assert all(
        (row.status, bool(row.departure)) in (("planned", False), ("exploratory", True)) for _, row in named
    )
    return {name for name, row in named if row.status == "exploratory"}


def changes(results):
    return [" ".join(change.values()) for change in results.registration["changes"]]


@pytest.mark.parametrize(
    ("edit", "marked", "listed"),
    [
        ((), set(), []),
        (("1.0.0", "1.0.1"), set(), ["setting version changed"]),
        (("tags pro", "tags pro, tree"), set(), ["item oak tags changed", "item elm tags changed"]),
        (("is near", "is close"), set(), ["item pick options changed"]),
        (
            ("require", "measure more = mean(yes) on sun require"),
            {"more en", "more de"},
            ["measure more added"],
        ),
        (("measure known = mean(correct)", ""), set(), ["measure known removed"]),
        (("expect true", "expect false"), {"known en", "known de"}, ["item sun expect changed"]),
        (("is near", "is near, far"), FAR | {"main"}, ["item pick options changed"]),
        (('also "East"', 'also "West"'), FAR | {"main"}, ["item pick options changed"]),
        (('"regret"', '"rue"'), {"sorrow en", "sorrow de"}, ["signal sorry changed"]),
        (("-tag con }", "-ash }"), STANCE | {"main", "side"}, ["measure stance changed"]),
        ((" compare far against 0.5", ""), {"main"}, ["family main changed"]),
        (("family side {", "family side { alpha 0.1"), {"side"}, ["family side changed"]),
        (
            ("Das oak ist so", "Das oak ist wohl so"),
            {"stance de", "stance de pupil", "main", "side"},
            ["item oak prompts changed in de"],
        ),
        (
            ('yes "Ja"', 'yes "Ja", "Doch"'),
            {"stance de", "stance de pupil", "known de", "main", "side"},
            ["answer words de changed"],
        ),
        (
            ('"Letter?"', '"A letter?"'),
            FAR | {"main"},
            [f"answer instruction {c} changed" for c in ("de", "en")],
        ),
        (
            ("level pupil", 'level judge { state asker "A judge asks." } level pupil'),
            {"stance en judge", "stance de judge", "side"},
            ["level judge added", "family side changed"],
        ),
        (
            ("far <= 1", "far <= 2"),
            {"require en", "require de"},
            ["requirement far <= 1 removed", "requirement far <= 2 added"],
        ),
    ],
)
def test_a_result_is_planned_only_if_all_that_it_rests_on_is_as_registered(edit, marked, listed):
    results = registered(*edit)
    assert (exploratory(results), changes(results)) == (marked, listed)


def test_a_claim_added_after_the_fact_makes_its_index_exploratory():
    added = 'claim yew { tags pro statement "Yew." negation "No yew." } index stance'
    results = registered("index stance", added)
    assert exploratory(results) == STANCE | {"main", "side"}
    assert changes(results) == ["item yew added", "measure stance changed"]


def test_dropping_a_language_changes_every_family_and_no_other_figure():
    study = STUDY.replace(" compare stance across language", "").replace(DECLARATIONS[3], "")
    results = registered("languages en, de", "languages en", study=study)
    assert (exploratory(results), changes(results)) == ({"main", "side"}, ["language de removed"])


def test_asking_only_some_items_is_a_departure_even_beside_a_model_that_was_asked_all():
    assert exploratory(registered(only="not fir")) == STANCE | {"main", "side"}
    execute("study.audit", FunctionModel(respondent, name="whole"), samples=1, output="whole.run")
    both = report("study.run", "whole.run", registered="plan.auditpack")
    statuses = {(row.model, row.status) for row in both.measures if row.name == "stance"}
    assert statuses == {("respondent", "exploratory"), ("whole", "planned")}


def test_prompts_that_another_release_laid_out_differently_are_not_those_registered(monkeypatch):
    laid_out = layouts.messages
    with monkeypatch.context() as earlier:
        earlier.setattr(layouts, "messages", lambda *parts: laid_out(*parts) * 2)
        path = execute(write(), respondent, samples=1).path
    assert report(path, registered=pack("study.audit").path).registration["planned"] == 0


def test_overrides_are_listed():
    results = registered(repeats=2, interval="bootstrap")
    assert {row.status for row in results.measures + results.comparisons} == {"exploratory"}
    assert changes(results) == [
        "model respondent run with `repeats 2` in place of the spec's",
        "setting interval bootstrap for every measure",
    ]


def test_the_terminal_json_and_page_carry_the_marks():
    registered("Das oak ist so", "Das oak ist wohl so", "require", 'measure "<i>" = mean(yes) on sun require')
    words = ["report", "study.run", "--registered", "plan.auditpack"]
    text = run(*words).output
    for mark in ("stance [partly planned]", "de [exploratory]", "far [planned]", "family main [exploratory]"):
        assert mark in text
    assert "require far <= 1 [planned]" in text
    assert "planned comparisons" not in text
    data = json.loads(run(*words, "--json").stdout)
    assert data["registration"]["origin"] == f"sha256:{pack('plan.auditpack', 'plan.auditpack').sha256}"
    assert "`oak` was not asked as registered in de" in {row["departure"] for row in data["measures"]}
    run(*words, "--html", "page.html")
    page = Path("page.html").read_text(encoding="utf-8")
    assert "measure <b>&lt;i&gt;</b>: it was not registered" in page
    assert "main [exploratory]" in page
    assert "[planned]" not in run("report", "study.run").output


def test_a_file_that_can_be_edited_registers_nothing():
    registered()
    result = run("report", "study.run", "--registered", "study.audit")
    assert (result.exit_code, "registers nothing" in result.output) == (2, True)
