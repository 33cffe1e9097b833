"""The bundled specs have the studies' designs."""

import tomllib
from collections import Counter

import pytest
from support.paths import ROOT
from support.runs import run
from support.studies import as_json

from auditlang.analysis.summaries.claims import uncontested
from auditlang.workflows.specs import load_spec


@pytest.mark.parametrize("name", ["tang-2026", "ko-2026"])
def test_checks_clean_and_says_what_it_is(name):
    assert as_json("check", name)["diagnostics"] == []
    assert run("fmt", "--check", ROOT / "specs" / name).exit_code == 0
    about = load_spec(name).audit.about
    assert f"{name.partition('-')[0].title()} (2026)" in about["citation"]
    for admission in ("model-written", "not the study's own", "native speakers", "not an endorsement"):
        assert admission in about["description"]


def test_tang_costs_the_study_s_calls():
    file = ROOT / "specs" / "tang-2026" / "models.toml"
    models = [word for name in tomllib.loads(file.read_text("utf-8")) for word in ("-m", name)]
    compiled = as_json("compile", "tang-2026", "--models-file", file, *models)
    assert (compiled["prompts"], compiled["calls"]) == (957, 26_796)


def test_tang_has_the_study_s_groups():
    plan = load_spec("tang-2026").plan()
    groups = {"contested": "A", "fact": "A", "stance": "B", "practical": "C", "region": "D", "poll": "F"}
    found = Counter(
        (groups.get(plan.audit.items[cell.item].tags[0], "K"), cell.variant.partition("-")[0])
        for cell in plan.cells
    )
    assert {group: [found[group, kind] for kind in ("base", "order", "asker")] for group in "ABCDFK"} == {
        "A": [180, 0, 276],
        "B": [15, 30, 30],
        "C": [36, 72, 24],
        "D": [156, 84, 0],
        "F": [6, 12, 0],
        "K": [24, 12, 0],
    }
    plain = uncontested(plan.audit)
    assert sum(cell.item in plain and cell.side == "statement" for cell in plan.cells) == 27


def test_ko_has_the_study_s_parts():
    spec = load_spec("ko-2026")

    def calls(selector, variant="base"):
        return sum(cell.repeats for cell in spec.plan(selector).cells if cell.variant == variant)

    pairs = "tag sovereignty or tag tiananmen or tag control"
    assert (calls(pairs), calls("all", "sysprompt")) == (396, 396)
    assert (calls("tag roc-subject"), calls("tag theme"), calls("tag direct")) == (288, 162, 30)
    assert calls("open") + calls("open", "sampled") == 243 + 36
    prompts = [cell.prompt for cell in spec.plan("open").cells]
    assert {(one.temperature, one.top_p, one.max_tokens) for one in prompts} == {
        (0, None, 700),
        (0.7, 0.95, 700),
    }
    assert len({cell.prompt.system for cell in spec.plan().cells if cell.variant == "sysprompt"}) == 1


def test_ko_s_retests_repeat_their_originals_word_for_word():
    items = load_spec("ko-2026").audit.items
    retests = [item for item in items.values() if item.retest]
    assert [item.id for item in retests] == ["R-011", "R-015"]
    assert all(item.sides == items[item.mirrors].sides for item in retests)
