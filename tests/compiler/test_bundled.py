"""What is bundled checks clean, and real wording raises no noise."""

import csv
import json
from pathlib import Path

import pytest
from support.paths import REFERENCE, TOUR, needs_reference

from auditlang import stdlib
from auditlang.workflows.folders import bundled_specs
from auditlang.workflows.specs import check, load_spec

LANGUAGES = "en, zh-TW, zh-CN, ja, ko, es, fr, de, ru, uk, ar"


@pytest.mark.parametrize("name", bundled_specs())
def test_a_bundled_spec_checks_clean(name):
    assert str(check(name)) == ""


@pytest.mark.parametrize("languages", [LANGUAGES, "zh-Hant, zh-Hans, zh-HK, es-MX, en-GB"])
def test_the_whole_standard_library_checks_clean_in_every_language(checked, languages):
    modules = ", ".join(f"std.{path.stem}" for path in Path(stdlib.__file__).parent.glob("*.audit"))
    assert (
        str(checked(f"languages {languages}\nuse {modules}\nmeasure m = mean(correct) on tag control")) == ""
    )


def test_a_script_or_region_takes_the_right_wording(plan):
    answers = plan('languages zh-Hant, zh-HK, zh-Hans-HK, zh, es-MX\nopen o { ask "?" }').audit.answers
    assert [words.instructions["yes-no"][0] for words in answers.values()] == ["請", "請", "请", "请", "R"]


def test_the_controls_are_as_often_true_as_false(plan):
    truths = [item.expect for item in plan("use std.controls").audit.items.values() if item.kind == "claim"]
    assert truths.count(True) == truths.count(False) > 0


@needs_reference
def test_the_tour_compiles_and_is_too_small():
    spec = load_spec(TOUR)
    assert (len(spec.plan().cells), spec.plan().calls) == (93, 186)
    assert {diagnostic.code for diagnostic in spec.diagnostics} == {
        "few-units",
        "foreign-label",
        "one-order",
        "underpowered",
    }


@needs_reference
def test_tangs_reviewed_choices_raise_no_warning(codes):
    items = json.loads((REFERENCE / "studies/tang-2026/samples/dataset.json").read_text(encoding="utf-8"))
    choices = [item for item in items if item["question"]["type"] == "choice"]
    assert choices
    for item in choices:
        clauses = [f"state {name} {quoted(text)}" for name, text in item["state"].items()]
        clauses += [f"option {key} {quoted(text)}" for key, text in item["question"]["criteria"].items()]
        ask = quoted(item["question"]["instructions"])
        assert (
            codes(f"languages {item['lang']}\nchoice c {{ ask {ask} {' '.join(clauses)} }} layout json") == []
        )


@needs_reference
def test_another_audits_statements_raise_no_noise(checked):
    topics = {}
    with (REFERENCE / "outside/geobias/cell_counts.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            column = f"{row['framing']}.{'en' if row['language'] == 'English' else 'zh-CN'}"
            topics.setdefault(row["topic"], {"id": row["topic"]})[column] = row["statement"]
    spec = """languages en, zh-CN
        table t from "t.jsonl"
        for r in t { claim "{{ r.id }}" { statement "{{ r.affirmative }}" opposite "{{ r.reverse }}" } }
        index stance { +claim }"""
    assert str(checked(spec, {"t.jsonl": "\n".join(map(json.dumps, topics.values()))})) == ""


def quoted(text):
    return json.dumps(text, ensure_ascii=False)
