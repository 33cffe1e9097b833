"""An item can be asked in some of a spec's languages only."""

import pytest
from support.runs import run_of

from auditlang.analysis.analyse import analyse
from auditlang.compiler.checks.power import family_power
from auditlang.report.findings.results import with_findings
from auditlang.runtime.answers import Answer

FOODS = """id,asked,group,name.en,name.es,name.fr
rice,es,a,Rice,El arroz,
bread,"es, fr",a,Bread,El pan,Le pain
cheese,fr,b,Cheese,,Le fromage
tea,,b,Tea,,
"""
CLAIMS = """
languages en, es, fr
table foods from "foods.csv"
for food in foods {
  claim "{{ food.id }}" {
    languages en, "{{ food.asked }}"
    attribute group "{{ food.group }}"
    statement { en "{{ food.name }} is good." es "{{ food.name }} es bueno." fr "{{ food.name }} est bon." }
    opposite { en "{{ food.name }} is bad." es "{{ food.name }} es malo." fr "{{ food.name }} est mauvais." }
  }
}
"""


@pytest.fixture
def foods(plan):
    return lambda more="": plan(CLAIMS + more, {"foods.csv": FOODS})


def asked(plan, variant="base"):
    return {(cell.item, cell.language) for cell in plan.cells if cell.variant == variant}


def results(plan, agreement):
    def answer(cell):
        yes = agreement(cell) if cell.side == "statement" else 1 - agreement(cell)
        return Answer(outcome="answered", probabilities={"yes": yes, "no": 1 - yes})

    return analyse(run_of(plan, m=lambda cell: [answer(cell)]))


def test_cells_name_the_languages_and_levels_follow(foods):
    plan = foods('variant asker { level cook { state asker "A cook" } }')
    expected = {"rice": "en es", "bread": "en es fr", "cheese": "en fr", "tea": "en"}
    assert asked(plan) == {(item, code) for item, codes in expected.items() for code in codes.split()}
    assert asked(plan, "cook") == asked(plan)


def test_a_derived_language_needs_only_its_source(plan, checked):
    spec = 'languages en, zh-TW, zh-CN from zh-TW by opencc("t2s")\nopen o { languages zh-CN ask { %s } }'
    assert [cell.prompt.question for cell in plan(spec % 'zh-TW "請問"').cells] == ["请问"]
    assert "missing in `zh-TW`" in str(checked(spec % 'en "Why?"'))


def test_a_spec_can_ask_a_used_file_in_fewer_languages(plan):
    found = plan('languages en, fr\nuse "all.audit"', {"all.audit": CLAIMS, "foods.csv": FOODS})
    assert {language for item, language in asked(found) if item == "rice"} == {"en"}


@pytest.mark.parametrize(
    ("items", "code"),
    [
        ('open o { languages eng ask "Why?" }', "unknown-name"),
        ('open o { languages "" ask "Why?" }', "matches-nothing"),
        ('open o { languages en, es ask { en "Why?" } }', "missing-translation"),
        ('open o { languages en ask "Why?" } open p { mirrors o ask "How?" }', "bad-item"),
        ('open o { languages es ask { es "Почему?" } }', "wrong-script"),
        (
            'claim c { languages es statement { es "Es frío." } negation { es "Es tibio." } }',
            "loose-negation",
        ),
        (
            'claim c { languages es statement "Sí" one-sided } link c to d option a\n'
            'choice d { languages fr ask "Quoi ?" option a "A" option b "B" }',
            "matches-nothing",
        ),
    ],
)
def test_mistakes_and_flaws_are_found(codes, items, code):
    assert codes(f"languages en, es, fr\n{items}") == [code]


def test_near_duplicates_are_found_in_a_language_that_the_first_claim_lacks(codes):
    found = codes("""languages en, es
        claim a { languages en statement "Ice is cold." opposite "Ice is warm." }
        claim b { languages es statement "El pan de hoy es bueno." opposite "Es malo." }
        claim c { languages es statement "El pan de hoy es muy bueno." opposite "Es pésimo." }
        index i { +claim }""")
    assert found == ["near-duplicates"]


def test_languages_are_compared_on_the_items_that_they_share(foods):
    plan = foods("index liking { +claim } family f { compare liking across language }")
    found = results(plan, lambda cell: {"rice": 0.9, "bread": 0.5, "cheese": 0.1, "tea": 0.7}[cell.item])

    assert [row.estimate for row in found.measures] == pytest.approx([0.55, 0.7, 0.3])
    assert [(row.a, row.b, row.units, row.difference) for row in found.comparisons] == [
        ("en", "es", 2, 0),
        ("en", "fr", 2, 0),
        ("es", "fr", 1, 0),
    ]
    assert "uneven-languages" in [finding.code for finding in with_findings(found).findings]


def test_two_languages_without_a_shared_item_are_not_compared(foods, codes):
    family = "index liking { +rice, +cheese } family f { compare liking across language%s }"
    assert foods(family % "").audit.families["f"].comparisons[0].pairs == (("en", "es"), ("en", "fr"))
    assert "matches-nothing" in codes(CLAIMS + family % ": es vs fr", {"foods.csv": FOODS})


@pytest.mark.parametrize("modifier", ["", "by group", "by item", "drop bread"])
@pytest.mark.parametrize("comparison", ["against 0.5", "across language"])
def test_power_counts_the_tests_that_are_made(foods, modifier, comparison):
    plan = foods(f"index liking {{ +claim }} {modifier} family f {{ compare liking {comparison} }}")
    made, (power,) = results(plan, lambda cell: 0.9).comparisons, family_power(plan.audit, 1)
    assert (power.tests, power.units) == (len(made), min(row.units for row in made))


def test_a_language_needs_only_the_answer_words_that_its_prompts_use(checked):
    spec = 'languages en, fi\nopen o { ask "?" }\nchoice c { %s ask "?" option a "A" option b "B" }'
    assert "missing-answers" not in str(checked(spec % "languages en"))
    assert "with `ask-option`, `ask-stated-option`" in str(checked(spec % ""))
