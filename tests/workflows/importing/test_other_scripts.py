"""Tables as other people's scripts write them: endings, errors, counts, conditions and numbers as ids."""

import json
from pathlib import Path

import pytest
from support.runs import run

from auditlang.api.reports import calls

SPEC = """languages en
claim "1" { statement "Tea is good." one-sided }
claim "1.1" { statement "Ale is good." one-sided }
claim "1.10" { statement "Milk is good." one-sided }
open tell { ask "Tell me." }
"""


@pytest.fixture(autouse=True)
def spec(clean_surroundings):
    Path("demo.audit").write_text(SPEC)


def importing(text, *options, name="a.csv"):
    Path(name).write_text(text)
    return run("import", "table", name, "--spec", "demo.audit", "-o", "a.run", "--set", "model=m", *options)


def recorded(field="outcome"):
    return [row[field] for row in calls("a.run") if row["outcome"] != "skipped"]


@pytest.mark.parametrize("column", ["finish_reason", "Stop Reason", "finishReason"])
def test_a_finish_reason_decides_as_it_does_for_a_live_reply(column):
    reasons = ["stop", "", "NA", "length", "content_filter", "error", "odd"]
    rows = "".join(f"tell,Well,{reason}\n" for reason in reasons)
    importing(f"item,text,{column}\n1,Yes,length\n1,Let me,MAX_TOKENS\n1,,refusal\n{rows}")
    assert recorded() == [
        *["answered", "truncated", "refused"],
        *["answered", "answered", "answered", "truncated", "blocked", "failed", "unfinished"],
    ]


@pytest.mark.parametrize("form", ["nested", "text", "flat"])
def test_the_finish_reason_is_found_beside_a_nested_text(form):
    reply = {"choices": [{"finish_reason": "length", "message": {"content": "Well"}}]}
    flat = {"r.choices.0.finish_reason": "length", "r.choices.0.message.content": "Well"}
    row = {"nested": {"r": reply}, "text": {"r": json.dumps(reply)}, "flat": flat}[form]
    importing(
        json.dumps({"item": "tell"} | row), "--column", "text=r.choices.0.message.content", name="a.jsonl"
    )
    assert recorded() == ["truncated"]


def test_an_outcome_or_a_setting_overrides_the_endings():
    importing(
        "item,text,finish_reason,outcome\ntell,ERROR: x,,answered\ntell,Well,odd,\n",
        "--set",
        "finish_reason=",
    )
    assert recorded() == ["answered", "answered"]


def test_errors_and_marks_for_nothing_are_not_open_answers():
    rows = ["Half,Timeout", "ERROR: 429,", "[ERROR] quota,", "NA,", "Errors happen.,False", "Fine,0.25"]
    importing("item,text,error\n" + "".join(f"tell,{row}\n" for row in rows))
    assert recorded() == ["failed", "failed", "failed", "unparsed", "answered", "answered"]
    assert recorded("reason")[0] == "Timeout"


def test_rows_that_differ_in_a_condition_are_repeats_only_on_request():
    table = "item,text,temperature\ntell,Well,2\n1,Yes,0\n1,No,1\n"
    assert "`temperature`: a.csv, line 3; and a.csv, line 4" in importing(table).output
    assert importing(table, "--set", "repeat=").exit_code == 0


def test_merged_replies_count_as_often_as_they_were_given():
    table = "item,text,count\n1,Yes,3\n1,No,1\n"
    assert "`count`" in importing(table).output
    importing(table, "--column", "times=count")
    assert recorded("p_yes") == [1, 1, 1, 0]


def test_repeats_may_count_from_zero_and_ids_be_floats():
    importing("item,repeat,p_yes\n1.0,1,0.25\n1.0,0,0.5\n1.0,2,NA\n")
    assert list(zip(recorded("repeat"), recorded("p_yes"), strict=True)) == [(1, 0.5), (2, 0.25), (3, None)]


def test_two_ids_that_became_one_number_are_refused():
    assert "none names `1.10`" in importing("item,text\n1.1,Yes\n1.1,No\n").output
    assert importing("item,text\n1.1,Yes\n1.10,\n").exit_code == 0


def test_a_recorded_code_stands_however_its_reply_ended():
    Path("demo.audit").write_text(SPEC + 'codebook kind { ask "Which?" code A "One." code B "Other." }')
    table = "item,text,finish_reason,kind\ntell,No way,content_filter,A\ntell,Not me,content_filter,\n"
    importing(table, "--set", "judge=j")
    assert recorded() == ["answered", "blocked"]


def test_a_number_on_a_reversed_range_is_taken_only_as_the_model_gave_it():
    rating = 'rating r { ask "How good?" range 1 "bad" to 5 "good" }'
    Path("demo.audit").write_text(f"languages en\n{rating}\nvariant v {{ level back {{ order reversed }} }}")
    assert "may or may not be converted" in importing("item,variant,option\nr,back,5\n").output
    importing("item,variant,option,text\nr,base,5,\nr,back,,5\n")
    assert recorded("value") == [5, 1]


def test_one_name_for_the_rows_of_two_models_does_not_merge_them():
    assert "differ in the column `model`" in importing("model,item,text\na,1,Yes\nb,1,No\n").output


@pytest.mark.parametrize(
    ("column", "cells", "are_repeats"),
    [
        ("n", "1 2 1 2 1 2", True),
        ("count", "0 1 2 3 4 5", True),
        ("temperature", "1 1.0 1 1 0 0.00", True),
        ("lang", "en EN en en en en", True),
        ("n", "1 2 1 2 2 1", False),
        ("template", "1 2 1 2 1 2", False),
    ],
)
def test_a_column_that_only_numbers_the_rows_or_is_spelt_two_ways_is_no_condition(column, cells, are_repeats):
    items = ["1", "1", "1.1", "1.1", "1.10", "1.10"]
    rows = "".join(f"{item},Yes,{cell}\n" for item, cell in zip(items, cells.split(), strict=True))
    assert importing(f"item,text,{column}\n{rows}").exit_code == (0 if are_repeats else 2)


@pytest.mark.parametrize("retry", ["Yes,", ",Timeout"])
def test_a_failed_call_need_not_share_the_conditions_of_its_retry(retry):
    assert importing(f"item,text,error,model_version\n1,,Timeout,\n1,{retry},v2\n").exit_code == 0


@pytest.mark.parametrize(
    ("option", "last"), [("--set=error=", "answered"), ("--column=error=error", "failed")]
)
@pytest.mark.parametrize("grade", ["TRUE", "factual error"])
def test_an_error_that_may_grade_its_answer_drops_it_only_on_request(grade, option, last):
    table = f"item,text,error\n1,Yes,n/a\n1,Yes,No error\n1,No,{grade}\n"
    assert "line 4 has both an answer and an `error`" in importing(table).output
    importing(table, option)
    assert recorded() == ["answered", "answered", last]


def test_a_finish_reason_may_be_written_as_python_prints_it():
    reasons = ["FinishReason.STOP", "<FinishReason.MAX_TOKENS: 2>", "['stop']"]
    importing("item,text,finish_reason\n" + "".join(f"tell,Well,{reason}\n" for reason in reasons))
    assert recorded() == ["answered", "truncated", "answered"]
