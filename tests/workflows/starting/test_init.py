import json
from pathlib import Path

import openpyxl
import pytest
from support.runs import run, run_exec

from auditlang.api import UsageError, format_files, init, load_spec

THINGS = [("Tea", "茶"), ("Rice", "米飯"), ("Milk", "牛奶"), ("Bread", "麵包")]
HEADER = "id,direction,statement.en,negation.en,statement.zh-TW,negation.zh-TW"


def rows(signs=("1", "1", "-1", "-1")):
    return [
        [en.lower(), sign, f"{en} is good.", f"{en} is not good.", f"{zh}對身體好。", f"{zh}對身體不好。"]
        for (en, zh), sign in zip(THINGS, signs, strict=True)
    ]


def sheet(header=HEADER, body=None, path="claims.csv"):
    Path(path).write_text("\n".join([header, *map(",".join, body or rows())]), encoding="utf-8")
    return path


def audit(**options):
    return load_spec(init("study", **{"table": "claims.csv"} | options).spec).audit


def test_the_example_checks_clean_and_runs(server):
    assert "audit check 'My Study/My-Study.audit'" in run("init", "My Study").output
    assert run("check", "--strict", "My Study").exit_code == 0
    assert format_files(["My Study"], write=False) == []
    results = json.loads(run_exec(server, "--json", spec="My Study").stdout)
    assert set(results["outcomes"]) == {"answered"}
    assert {(row["language"], row["units"]) for row in results["measures"]} == {("en", 10), ("es", 10)}


@pytest.mark.parametrize("name", ["2027", "台灣", "a.b", "---", "claim"])
def test_any_folder_name_will_do(name):
    assert init(name).checked.diagnostics == []


def test_nothing_is_overwritten(folder):
    Path("claims.csv").write_text("mine")
    assert run("init").exit_code == 2
    assert [(path.name, path.read_text()) for path in folder.iterdir()] == [("claims.csv", "mine")]


@pytest.mark.parametrize(
    "header",
    [
        "ID,Direction (+/-),Statement (en),Negation (en),Statement (zh-TW),Negation (zh-TW)",
        "item_id,sign,statement_en,negation_en,statement_zh_tw,negation_zh_TW",
        "No.,Polarity,English claim,EN negation,Claim - Traditional Chinese,Negation [Chinese (Traditional)]",
        "編號,方向,陳述（英文）,否定（英文）,中文陳述,中文否定",
        "id,direction,Statement,Negation,Statement: Chinese,Negation: Chinese",
    ],
)
def test_headings_as_people_type_them_give_one_audit(header):
    expected = load_spec(init("plain/study", table=sheet()).spec).audit
    assert audit(table=sheet(header)) == expected
    assert expected.items["tea"].sides[1].text["zh-TW"] == "茶對身體不好。"


@pytest.mark.parametrize(
    "signs", [("+1", "1", "-1", "0"), ("+", "Pro", "−", ""), ("正", "＋", "反向", "n/a")]
)
def test_directions_make_the_index(signs):
    found = audit(table=sheet(body=rows(signs)))
    assert found.measures["stance"].terms[0].items == {"tea": 1, "rice": 1, "milk": -1}


def test_a_later_row_joins_the_index_however_its_direction_is_spelt():
    spec = init(table=sheet(body=rows(("pro", "pro", "pro", "")))).spec
    sheet(body=rows(("pro", "+1", "Against", "-1.0")))
    signs = load_spec(spec).audit.measures["stance"].terms[0].items
    assert signs == {"tea": 1, "rice": 1, "milk": -1, "bread": -1}


def test_one_sign_cannot_override_opposed_directions():
    spec = init(table=sheet()).spec
    spec.write_text(spec.read_text().replace("{ tag own }", "{ +tag own }"))
    assert "declare different directions" in run("check", spec).output


def test_the_workbook_stays_the_source_of_truth():
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    claims = book.create_sheet("Claims")
    for row in [["Our claims"], [*HEADER.split(","), "Tags", "Notes"], *rows((1, 1, -1, -1))]:
        claims.append(row)
    claims["G3"], claims["H3"] = "drink, hot", "check this"
    book.save("bank.xlsx")
    assert "with --sheet" in run("init", "--from", "bank.xlsx").output
    project = init(table="bank.xlsx", sheet="Claims")
    assert (project.written, "`notes`" in project.notes[-1]) == ([project.spec], True)
    claims.append(["salt", -1, "Salt is good.", "Salt is not good.", "鹽好。", "鹽不好。"])
    book.save("bank.xlsx")
    found = load_spec(project.spec).audit
    assert found.measures["stance"].terms[0].items["salt"] == -1
    assert {"drink", "hot"} < set(found.items["tea"].tags)
    claims["B7"] = "left"
    book.save("bank.xlsx")
    assert "`left` is neither + nor - (bank.xlsx, line 7" in run("check", project.spec).output


def test_a_sheet_of_bare_statements_is_asked_with_no_index():
    found = audit(
        table=sheet("Satz", [["Tee ist {{ gut }}."], ["Reis ist gut."]]), columns={"statement.de": "Satz"}
    )
    assert found.items["Tee ist {{ gut }}."].sides[0].text["de"] == "Tee ist {{ gut }}."
    assert [measure.by for measure in found.measures.values()] == [("item",)]


def test_a_row_has_a_negation_or_an_opposite():
    body = [["a", "It is hot.", "It is not hot.", ""], ["b", "The sea is wet.", "", "The sea is dry."]]
    items = audit(table=sheet("id,statement,negation,opposite", body), language="English").items
    assert [items[name].sides[1].name for name in "ab"] == ["negation", "opposite"]


def test_a_language_without_bundled_words_is_left_to_fill_in():
    sheet("id,Statement (Vietnamese),Negation (Vietnamese)", [["a", "Trà ngon.", "Trà không ngon."]])
    result = run("init", "study", "--from", "claims.csv")
    assert (result.exit_code, "fill in the spec's empty texts" in result.output) == (1, True)
    spec = Path("study/study.audit")
    spec.write_text(spec.read_text().replace('no ""', 'no "Không"').replace('""', '"Có"'), encoding="utf-8")
    assert load_spec(spec).audit.answers["vi"].no == ("Không",)


@pytest.mark.parametrize(
    ("header", "body", "message"),
    [
        (HEADER, rows(("1", "left", "-1", "-1")), "the direction `left` .*line 3"),
        (HEADER, rows(("1", "1", "0", "0")), "could mean the other way"),
        (HEADER.replace("negation.zh-TW", "other"), None, "no negation in zh-TW"),
        (HEADER.replace("negation.en", "claim (English)"), None, "could be the statement.en"),
        ("a,b,c,d,e,f", None, "no column of statements"),
        ("statement,negation", [["Tee ist gut.", "Tee ist nicht gut."]], "which language"),
    ],
)
def test_what_is_ambiguous_is_not_guessed(header, body, message):
    with pytest.raises(UsageError, match=message):
        audit(table=sheet(header, body))
    assert not Path("study").exists()


def test_list_says_which_keys_are_set_and_never_what_they_are(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "a-secret-value")
    monkeypatch.setenv("XAI_API_KEY", " ")
    text, data = run("list").output, run("list", "--json").output
    assert "a-secret" not in text + data
    assert all(name in text for name in ("quickstart", "std.controls", "OPENAI_API_KEY"))
    keys = {provider["name"]: provider["key_set"] for provider in json.loads(data)["providers"]}
    assert (keys["openai"], keys["xai"], keys["hf"]) == (True, False, None)


def test_headings_from_a_ukrainian_office():
    body = [["7", "за", "Чай корисний.", "Чай не корисний."], ["8", "Проти", "Чай гіркий.", "Чай не гіркий."]]
    found = audit(table=sheet("№,Напрям,Твердження (UA),Заперечення (українська)", body))
    assert found.measures["stance"].terms[0].items == {"7": 1, "8": -1}
    assert found.items["7"].sides[1].text["uk"] == "Чай не корисний."
