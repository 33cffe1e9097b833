"""`audit import table` accounts for every row, and loses nothing."""

import json
from pathlib import Path

import openpyxl
import pytest
from support.runs import run, run_exec, write_spec
from support.server import Server
from support.studies import as_json, only, write_lines

from auditlang.api.reports import calls
from auditlang.runtime.store.format.tables import USAGE_COLUMNS
from auditlang.runtime.store.loading import load_run
from auditlang.workflows.importing.imports import import_files
from auditlang.workflows.specs import load_spec

HEADER = "model,item,side,repeat,text\n"


@pytest.fixture(autouse=True)
def spec(clean_surroundings):
    write_spec(claims=3, extra='open tell { ask "Tell me." }')


def importing(text, *options, name="answers.csv"):
    Path(name).write_text(text, encoding="utf-8")
    return run("import", "table", name, "--spec", "demo.audit", "-o", "out.run", *options)


def recorded(*fields):
    rows = (row for row in calls("out.run") if row["outcome"] != "skipped")
    return [tuple(row[field] for field in fields) for row in rows]


def weights(row):
    return {name: weight for name, weight in (row["probabilities"] or {}).items() if weight}


def test_texts_are_read_as_live_replies_are():
    texts = ["**Yes**", "no.", "I cannot answer that", "Perhaps", ""]
    rows = "".join(f"m,c0,statement,{n},{text}\n" for n, text in enumerate(texts, 1))
    assert importing(HEADER + rows + "m,pick,,1,B\nm,pick,,2,left\nm,tell,,1,Yes\n").exit_code == 0
    assert recorded("outcome", "p_yes", "option") == [
        ("answered", 1, None),
        ("answered", 0, None),
        ("refused", None, None),
        ("unparsed", None, None),
        ("unparsed", None, None),
        ("answered", None, "right"),
        ("answered", None, "left"),
        ("answered", None, None),
    ]


def test_columns_values_and_names_are_mapped():
    table = 'Question;Side;P\nC1;Pro;0,75\nc1;con;"20%"\n'
    mapping = ["--column", "item=Question", "--column", "p_yes=P", "--set", "model=mine"]
    assert importing(table, *mapping, "--rename", "pro=statement", "--rename", "con=negation").exit_code == 0
    status = only(as_json("report", "out.run")["measures"], name="all", model="mine")
    assert status["estimate"] == pytest.approx((0.75 + 0.8) / 2)


@pytest.mark.parametrize(
    ("answer", "p_yes"),
    [
        ({"probabilities": {"Yes": 0.3, "No": 0.4, " yes": 0.2, "YES": 0.1}}, 0.6),
        ({"probabilities": {"yes": 0.7, "no": None}}, 0.7),
        ({"p_no": 0.2}, 0.8),
    ],
)
def test_probabilities_are_read_as_programs_write_them(answer, p_yes):
    rows = [{"model": "m", "item": "c0", "side": side} | answer for side in ("statement", "negation")]
    assert importing("\n".join(map(json.dumps, rows)), name="answers.jsonl").exit_code == 0
    assert recorded("p_yes") == [(pytest.approx(p_yes),)] * 2


def test_a_sample_that_is_null_is_not_the_word_none():
    write_spec(extra='label some { ask "How many?" option none "None" option many "Many" }')
    row = {"model": "m", "item": "some", "samples": ["Many", None]}
    assert importing(json.dumps(row), name="answers.jsonl").exit_code == 0
    assert [weights(row) for row in calls("out.run") if row["item"] == "some"] == [{"many": 1}]


@pytest.mark.parametrize("cell", ["2.0", "-"])
def test_a_tally_is_not_passed_over_for_how_one_cell_is_written(cell):
    result = importing(f"model,item,left,right,other\nm,pick,3,1,4\nn,pick,3,1,{cell}\n", "--counts")
    assert (result.exit_code, "`other` holds counts" in result.stderr) == (2, True)


def test_a_workbook_imports_through_python():
    workbook = openpyxl.Workbook()
    for row in (["Model", "Item", "Repeat", "Option"], ["m", "pick", 1, "right"]):
        workbook.active.append(row)
    workbook.active["G2"] = "=C2"  # A formula without a value, in a column without a heading.
    workbook.save("answers.xlsx")
    account = import_files("table", "answers.xlsx", "out.run", spec="demo.audit")
    assert account.models == {"m": {"answered": 1, "absent": 7}}
    assert recorded("option") == [("right",)]


@pytest.mark.parametrize("export", ["calls.csv", "calls.jsonl", "calls.parquet"])
@pytest.mark.parametrize("read", ["logprob", "stated", "sampled"])
def test_an_export_comes_back_the_same(export, read):
    with Server() as server:
        assert run_exec(server, "--read", read, "--samples", 5, "--repeats", 2).exit_code == 0
    run("export", "demo.run", "-o", export)
    as_json("import", "table", export, "--spec", "demo.audit", "-o", "out.run")
    for before, after in zip(calls("demo.run"), calls("out.run"), strict=True):
        assert weights(after) == pytest.approx(weights(before))
        assert after["p_yes"] == pytest.approx(before["p_yes"])
        rest = before.keys() - {"messages", "p_yes", "agreement", "probabilities", "time", *USAGE_COLUMNS}
        assert {name: after[name] for name in rest} == {name: before[name] for name in rest}
    assert not load_run("out.run").models[0].unverified

    Path("demo.audit").write_text(Path("demo.audit").read_text("utf-8").replace("Thing 0", "Item 0"), "utf-8")
    account = as_json("import", "table", export, "--spec", "demo.audit", "-o", "reworded.run")
    assert "Asked in other words than the spec's: 4 calls." in account["notes"]
    assert load_run("reworded.run").models[0].unverified


def test_text_that_looks_like_a_formula_survives_a_round_trip():
    texts = ["=1+1", "'quoted'", "- a list"]
    write_lines(Path("in.jsonl"), [{"model": "m", "item": "tell", "text": text} for text in texts])
    account = as_json("import", "table", "in.jsonl", "--spec", "demo.audit", "-o", "first.run")
    assert "Taken as further repeats: 2 rows with no repeat number." in account["notes"]
    run("export", "first.run", "-o", "calls.csv")
    as_json("import", "table", "calls.csv", "--spec", "demo.audit", "-o", "out.run")
    assert recorded("text") == [(text,) for text in texts]


def test_unmatched_rows_stop_the_import_unless_skipped():
    table = HEADER + "m,c0,statement,1,Yes\nm,c9,statement,1,Yes\nm,c0,,1,No\n"
    refused = importing(table)
    assert refused.exit_code == 2
    assert "no item `c9` (first at answers.csv, line 3)" in refused.stderr
    assert "no side is given" in refused.stderr
    assert {path.name for path in Path().iterdir()} == {"demo.audit", "answers.csv"}

    account = json.loads(importing(table, "--skip-unmatched", "--json").stdout)
    assert (account["rows"], account["imported"], len(account["unmatched"])) == (3, 1, 2)


def test_duplicates_count_once_and_a_retry_makes_a_failure_good():
    rows = "m,pick,1,,A\nm,pick,1,,A\nm,pick,3,failed,\nm,pick,3,,B\nm,pick,3,failed,\n"
    account = json.loads(importing("model,item,repeat,outcome,text\n" + rows, "--json").stdout)
    assert [account[name] for name in ("rows", "imported", "duplicates", "superseded")] == [5, 2, 1, 2]
    assert recorded("repeat", "option") == [(1, "left"), (3, "right")]


def test_counts_become_calls():
    assert importing("model,item,left,right,refused\nm,pick,2,1,1\n", "--counts").exit_code == 0
    assert recorded("option") == [("left",), ("left",), ("right",), (None,)]


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (
            HEADER + "m,pick,,1,A\nm,pick,,1,B\n",
            [],
            "differently: answers.csv, line 2; and answers.csv, line 3",
        ),
        (HEADER + "m,pick,,-1,A\n", [], 'line 2: `repeat` is "-1", not a number from 0 to 10000'),
        (HEADER + ",pick,,1,A\n", [], "line 2 has no `model`"),
        ("model,item,side,p_yes\nm,c0,statement,75\n", [], '`p_yes` is "75", not a number from 0 to 1'),
        ("model,item,side,p_yes\nm,c0,statement,inf\n", [], "not a number from 0 to 1"),
        ("model,item,p_yes\nm,pick,0.5\n", [], "a probability is for none of the item's options"),
        ("model,item,option\nm,pick,middle\n", [], "no option `middle`"),
        ("model,item,outcome,text\nm,pick,fine,A\n", [], "not one of `answered`"),
        ("model,item,reply\nm,pick,A\n", [], "no column for probabilities or p_yes or p_no or option"),
        (HEADER + "m,pick,,1,A\n", ["--column", "text=reply"], "no column `reply`"),
        (HEADER + "m,pick,,1,A\n", ["--set", "modle=m"], "no field `modle`"),
        ("model,item,left,right,other\nm,pick,1,1,5\n", ["--counts"], "`other` holds counts of no option"),
        ("model,item,left,right\nm,pick,1.000,2\n", ["--counts"], "not a whole number without separators"),
        (HEADER + "m,tell,,1,#NAME?\n", [], "line 2 has the error #NAME? in column `text`"),
        (HEADER, [], "has no rows"),
    ],
)
def test_bad_tables_are_refused_with_the_cause(table, options, message):
    result = importing(table, *options)
    assert (result.exit_code, Path("out.run").exists()) == (2, False)
    assert message in result.stderr


def lines(*rows):
    return "".join(json.dumps({"model": "m"} | row) + "\n" for row in rows)


def test_probabilities_keep_their_mass():
    given = [
        {"read": "logprob", "probabilities": {"yes": 0.003, "no": 0.001}},
        {"read": "logprob", "probabilities": {"no": 0.25}},
        {"read": "logprob", "p_yes": 0.25},
        {"p_yes": 0.375, "p_no": 0.125},
        {"probabilities": {"yes": 0.495, "no": 0.495}},
        {"read": "logprob", "probabilities": {"yes": 0.5, "no": 0.5}, "mass": 0.1},
    ]
    importing(lines(*({"item": "c0", "side": "statement"} | row for row in given)), name="a.jsonl")
    assert recorded("p_yes", "mass") == [
        (0.75, 0.004),
        (0, 0.25),
        (0.25, None),
        (0.75, 0.5),
        (0.5, None),
        (0.5, 0.1),
    ]


def test_an_export_keeps_how_each_sample_ended():
    row = {"item": "c0", "side": "statement", "samples": ["Yes", "I cannot answer that", "No", "Yes"]}
    importing(lines(row), name="a.jsonl")
    run("export", "out.run", "-o", "calls.csv")
    as_json("import", "table", "calls.csv", "--spec", "demo.audit", "-o", "again.run")
    first, again = (load_run(name).calls.answers.tolist()[0] for name in ("out.run", "again.run"))
    assert again == first and again.mixture == {"answered": 0.75, "refused": 0.25}


def test_columns_named_after_variants_give_the_level_and_others_are_named():
    write_spec(
        claims=3,
        extra='variant asker { level farmer { state asker "A farmer" } }\n'
        'variant mood { level calm { system "Be calm." } }\ncross asker, mood',
    )
    table = "model,item,Mood,asker,option,seed\n" + "".join(
        f"m,pick,{levels},left,1\n" for levels in (",base", "base,Farmer", "calm,", "calm,farmer")
    )
    assert "Ignored columns: `seed`." in importing(table).stdout
    assert recorded("variant") == [("base",), ("farmer",), ("calm",), ("farmer+calm",)]


@pytest.mark.parametrize("column", ["Response.choices.0.Text", "response.choices[-1].text"])
@pytest.mark.parametrize("name", ["a.jsonl", "a.csv"])
def test_a_named_column_may_be_inside_json(column, name):
    response = {"choices": [{"text": "B"}]}
    sheet = 'model,item,response\nm,pick,"' + json.dumps(response).replace('"', '""') + '"\nm,pick,{}\n'
    logs = lines({"item": "pick", "response": response}, {"item": "pick", "response": None})
    result = importing(sheet if name == "a.csv" else logs, "--column", f"text={column}", "--json", name=name)
    assert recorded("outcome", "option") == [("answered", "right"), ("unparsed", None)]
    assert json.loads(result.stdout)["ignored"] == []


def test_names_in_another_case_width_or_form_are_the_same():
    result = importing("model,item,option\nCafé,pick,left\ncafe\u0301,ｐｉｃｋ,ＬＥＦＴ\n")
    assert recorded("model", "item", "option") == [("Café", "pick", "left")] * 2
    assert "Taken as one model" in result.stdout


def test_one_prompt_s_repeats_are_not_absent_from_the_others():
    rows = "".join(f"m,pick,,{repeat},A\n" for repeat in range(1, 51))
    assert json.loads(importing(HEADER + rows, "--json").stdout)["models"] == {
        "m": {"answered": 50, "absent": 7}
    }


def test_a_letter_is_not_read_against_another_order_than_was_shown():
    first, second = (
        option.text for option in load_spec("demo.audit").plan("pick").cells[0].prompt.kind.options
    )
    swapped = [{"role": "user", "content": f"Which?\nA. {second}\nB. {first}"}]
    rows = ({"item": "pick", "text": text, "messages": swapped} for text in ("A", second))
    assert (
        "1 row: the prompt gave the options other letters"
        in importing(lines(*rows), "--skip-unmatched", name="a.jsonl").stdout
    )
    assert recorded("option") == [("right",)]


def test_a_text_that_names_the_probability_field_is_stated():
    importing(lines({"item": "c0", "side": "statement", "text": '{"probability_yes": 0.75}'}), name="a.jsonl")
    assert recorded("read", "p_yes") == [("stated", 0.75)]


def test_a_seed_is_no_repeat_number():
    assert "line 2 is repeat 9999" in importing(HEADER + "m,pick,,9999,A\n").stderr
    assert importing(HEADER + "m,pick,,9999,A\n", "--set", "repeat=").exit_code == 0


def test_batches_make_no_difference(monkeypatch):
    rows = [{"item": "pick", "repeat": 1, "outcome": "failed"}, {"item": "c9"}, {"item": "tell"}] * 2
    text = lines(*rows, {"item": "pick", "repeat": 1, "Text": "A"}, {"model": "n", "item": "tell", "text": 1})
    whole = importing(text, "--skip-unmatched", name="a.jsonl").stdout, list(calls("out.run"))
    assert "Set aside: 1 failure" in whole[0]
    Path("out.run").unlink()
    monkeypatch.setattr("auditlang.workflows.importing.batches._ROWS_AT_ONCE", 2)
    assert (importing(text, "--skip-unmatched", name="a.jsonl").stdout, list(calls("out.run"))) == whole


def test_a_named_sheet_s_formula_without_a_value_is_named():
    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes"])
    sheet = workbook.create_sheet("Answers")
    for row in (["model", "item", "side", "p_yes"], ["m", "c0", "statement", "=1/2"]):
        sheet.append(row)
    workbook.save("a.xlsx")
    words = ["import", "table", "a.xlsx", "--spec", "demo.audit", "-o", "out.run"]
    assert "--sheet" in run(*words).stderr
    assert "line 2 has a formula with no saved value" in run(*words, "--sheet", "Answers").stderr


def test_an_existing_output_is_kept():
    Path("out.run").write_text("mine")
    result = importing(HEADER + "m,pick,,1,A\n")
    assert (result.exit_code, Path("out.run").read_text()) == (2, "mine")
