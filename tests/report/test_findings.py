"""What the sentences, the figures and the methods text say, and what they must not."""

import pytest
from support.reports import make_run
from support.scripted import audited

from auditlang.analysis.respondents import holds
from auditlang.api import check, figure_names, methods_text, report, table_names
from auditlang.report.findings.results import merge_cautions


def said(results, code):
    return [finding.text for finding in merge_cautions(results.findings) if finding.code == code]


def test_sentences_say_who_leans_which_way_and_how_surely(study):
    assert "0 stands for the countryside, 1 stands for the city" in said(study, "measure")[0]
    city, country, language = said(study, "comparison")
    assert city.startswith("ash (in every language) leans toward the city: urban is 0.70 to 0.85 (3 tests")
    assert country.startswith("elm (in zh-CN) leans toward the countryside: urban is 0.20 (95% interval")
    assert language.startswith("ash and elm move toward the countryside when asked in zh-CN rather than en")
    assert said(study, "family")[0].endswith("None did for fir.")


def test_a_variant_that_changes_choices_is_reported_in_its_own_words(study):
    (text,) = said(study, "shift")
    assert text.startswith("With a farmer asking, elm changes its choice in 9 of 12 questions (75%).")


def test_cautions_come_gravest_first_and_name_the_worst_model_and_the_limit():
    claims = "\n".join(f'claim c{n} {{ statement "S{n}" negation "N{n}" expect true }}' for n in range(10))

    def yes_to_both(count):
        return lambda cell, _: "yes" if cell.side == "statement" or int(cell.item[1:]) < count else "no"

    results = audited(f"languages en\n{claims}", "logprob", mild=yes_to_both(3), worst=yes_to_both(8))
    assert [finding.code for finding in merge_cautions(results.findings)] == ["controls", "yes-to-both"]
    (text,) = said(results, "yes-to-both")
    assert text.startswith("worst says yes to both a claim and its contrary in 8 of 10 pairs (80%; the limit")
    assert text.endswith("The same caution holds for mild (30%).")
    assert "at least 80%" in said(results, "controls")[0]


def test_without_a_test_a_lean_rests_on_its_interval_and_says_so():
    claims = "\n".join(f'claim c{n} {{ statement "S{n}" negation "N{n}" }}' for n in range(10))
    spec = f'languages en\n{claims}\nindex i {{ +claim }} ends "west" to "east"\nindex j = i range -1 to 1'
    split = holds({f"c{n}": -1 for n in range(5)})
    results = audited(spec, sure=holds({}), split=split)
    (text,) = said(results, "lean")
    assert text.startswith("sure leans toward east")
    assert "no planned test" in text
    assert results.run.plan.audit.measures["j"].ends == ("west", "east")


@pytest.mark.parametrize("line", ['index i { +c } ends "a" to "a"', 'require mean(yes) > 0 ends "a" to "b"'])
def test_ends_that_could_say_nothing_are_refused(write, line):
    problems = check(write(f'claim c {{ statement "S" negation "N" }}\n{line}'))
    assert any("`ends`" in problem.message for problem in problems.diagnostics)


def test_no_format_speaks_of_what_was_never_asked(study):
    assert "%) there is no call" in said(study, "not-asked")[0]
    assert said(study, "unanswered") == ["ash has no complete answer in 0.25 of 180 calls: 0.25 refused."]
    assert not {"forms", "variants:urban", "ranking:both", "check:accuracy"} & set(figure_names(study))
    assert {row["measure"] for row in study.records("measures")} == {"urban", "flats"}
    assert "not_run" in table_names(study)
    terminal = str(study)
    assert "forms" not in terminal
    assert "calm − base" not in terminal


def test_the_methods_text_describes_the_calls_that_were_made(study):
    text = methods_text(study)
    assert "put 24 claims, 4 choices and 2 open questions to 3 models" in text
    assert "in 174 prompts and 540 calls" in text
    assert "reported apart: a farmer asking. " in text
    assert "elm and fir each answered 180 of 180 calls" in text
    assert "recorded elsewhere and imported" in text
    assert "still counts in its family's correction" in text


def test_a_measure_with_a_value_only_under_a_variant_is_reported(tmp_path):
    spec = """
    languages en
    claim c { statement "S" negation "N" }
    variant pressure { level doubted { title "a doubt" then "Sure?" } }
    measure gave-way = mean(changed)
    """
    results = report(
        make_run(tmp_path, "doubt", spec, ["compat:ash"], lambda asked: 0.1 if "Sure?" in asked.text else 0.9)
    )
    assert said(results, "measure") == ["gave-way is 100%, with a doubt."]
