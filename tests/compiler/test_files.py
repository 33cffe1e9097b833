"""Files as people save them give the plan of a clean one, or a message that names the cause."""

import io
import json
import os
import subprocess
import sys
from datetime import date
from pathlib import Path

import openpyxl
import pytest

from auditlang.base.errors import UsageError
from auditlang.workflows.specs import load_spec

SPEC = """languages en, zh-TW
table t from "FILE"
for r in t {
  open "{{ r.id }}" { ask "{{ r.short-name }}" }
}
"""
ROWS = [
    ["id", "short-name.en", "short-name.zh-TW"],
    ["007", "Café, small", "小館"],
    ["b", "Two\nlines", "兩行"],
]
ASKED = [("007", "Café, small"), ("007", "小館"), ("b", "Two\nlines"), ("b", "兩行")]
CSV = 'id,short-name.en,short-name.zh-TW\n007,"Café, small",小館\nb,"Two\nlines",兩行\n'


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def separated(delimiter):
    return CSV.replace(",", delimiter).replace(f"{delimiter} small", ", small")


TABLES = {
    "clean.csv": CSV,
    "excel.CSV": "\ufeff" + CSV.replace("\n", "\r\n"),
    "old-mac.csv": CSV.replace("\n", "\r"),
    "semicolons.csv": separated(";"),
    "hinted.csv": "sep=;\n" + separated(";"),
    "tabs.tsv": separated("\t"),
    "empty-rows.csv": "\n,,\n" + CSV.replace("\nb,", "\n\n,,\nb,") + ",,\n\n",
    "title.csv": "Places, 2026\n\n".replace(",", "") + CSV,
    "padded-title.csv": "Places,,\n" + CSV,
    "header.csv": CSV.replace("id,short-name.en,short-name.zh-TW", " ID , Short Name.EN,short_name.ZH-tw "),
    "spare-columns.csv": CSV.replace("TW\n", "TW,,\n"),
    "joined.csv": CSV.replace("\nb,", "\nid,short-name.en,short-name.zh-TW\nb,"),
    "flat.jsonl": "\n\n".join(json.dumps(dict(zip(ROWS[0], row, strict=True))) for row in ROWS[1:]),
    "nested.jsonl": "\r\n".join(
        json.dumps({"id": id, "short_name": {"en": f" {en} ", "zh_tw": zh}}) for id, en, zh in ROWS[1:]
    ),
    "clean.xlsx": workbook(Items=ROWS),
    "title.xlsx": workbook(Items=[["Places"], [], *([None, *row] for row in ROWS)]),
}


def asked(plan):
    return [(cell.item, cell.prompt.question) for cell in plan.cells]


@pytest.mark.parametrize("name", TABLES)
def test_a_table_however_saved(plan, name):
    assert asked(plan(SPEC.replace("FILE", name), {name: TABLES[name]})) == ASKED


@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("  ", "\t").replace("\n", " \n\n"),
        lambda text: text.rstrip() + " # the end",
        lambda text: text.replace("data/", "data\\\\"),
        lambda text: text.replace("data/", "data\\"),
    ],
)
def test_a_spec_however_saved(plan, save):
    assert (
        asked(plan("", {"spec.audit": save(SPEC.replace("FILE", "data/t.csv")), "data/t.csv": CSV})) == ASKED
    )


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv", CSV.encode("utf-16"), "is not UTF-8"),
        ("t.csv", CSV.replace('"Café, small"', "Café, small"), "line 2 has more cells than the header"),
        ("t.csv", CSV.replace('"Café, small"', '"Café" means small'), "line 2 opens a quote"),
        ("t.csv", CSV.replace('lines"', "lines"), "line 3 opens a quote"),
        ("t.csv", CSV.replace("兩行", ""), "line 3 has nothing in column `short-name.zh-TW`"),
        ("t.csv", CSV.replace("zh-TW", "EN"), "two columns are called `short-name.en`"),
        ("t.csv", CSV.partition("\n")[0], "has no rows"),
        ("t.csv", "", "it is empty"),
        ("t.jsonl", '{"id": 1}\n[1]', "line 2 is not a JSON object"),
        ("t.xlsx", CSV, "not an Excel workbook"),
        ("t.xlsx", workbook(One=ROWS, Two=ROWS), "its sheets are Sheet, One, Two"),
        ("t.xls", CSV, "a table is a .csv"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 60 else "",
)
def test_an_ambiguous_table_gets_its_cause_named(checked, name, content, cause):
    (found,) = checked(SPEC.replace("FILE", name), {name: content}).diagnostics
    assert cause in found.message


def test_a_single_column_keeps_its_commas_and_semicolons(plan):
    spec = 'table t from "t.csv"\nfor r in t { open "{{ r.text }}" { ask "?" } }'
    assert list(plan(spec, {"t.csv": 'text\n"a, b"\n"c; d"\ne'}).audit.items) == ["a, b", "c; d", "e"]


def test_a_workbooks_cells_read_as_they_are_typed(plan):
    spec = 'table t from "t.xlsx" sheet "Two"'
    spec += 'for r in t { open o { ask "{{ r.a }} {{ r.b }} {{ r.c }} {{ r.d }}" } }'
    book = workbook(One=ROWS, Two=[list("abcd"), [12, 0.1 + 0.2, True, date(2026, 3, 4)]])
    assert asked(plan(spec, {"t.xlsx": book})) == [("o", "12 0.3 true 2026-03-04")]


def test_a_cell_merged_downwards_stands_in_each_of_its_rows(plan):
    book = openpyxl.load_workbook(io.BytesIO(workbook(Items=[["id", "group"], ["a", "x"], ["b"], ["c"]])))
    book["Items"].merge_cells("B2:B3")
    book.save(content := io.BytesIO())
    spec = 'table t from "t.xlsx"\nfor r in t { open "{{ r.id }}" { ask "?" tags "{{ r.group }}" } }'
    items = plan(spec, {"t.xlsx": content.getvalue()}).audit.items
    assert [item.tags for item in items.values()] == [("x",), ("x",), ()]


def test_a_list_in_a_json_table(plan):
    spec = 'table t from "t.jsonl"'
    spec += 'for r in t where "x" in r.tags { open "{{ r.id }}" { ask "{{ r.tags.0 }}" } }'
    rows = '{"id": 1.10, "tags": ["w", "x"]}\n{"id": 2, "tags": ["y"]}'
    assert asked(plan(spec, {"t.jsonl": rows})) == [("1.10", "w")]


def test_a_spec_is_found_by_its_folder_or_suggested(write):
    write('open o { ask "?" }')
    assert load_spec(".").audit.name == "spec"
    with pytest.raises(UsageError, match=r"Did you mean spec\.audit"):
        load_spec("spce.audit")


def test_the_command_under_an_ascii_locale(write):
    write("", {"題.audit": 'languages zh-TW\nopen 問 { ask "这是什麼？" }'})
    command = [Path(sys.executable).with_name("audit"), "check", "題.audit"]
    environment = {**os.environ, "LC_ALL": "C", "PYTHONIOENCODING": "ascii"}

    def run(*options):
        return subprocess.run([*command, *options], env=environment, capture_output=True, encoding="utf-8")

    shown, strict = run(), run("--strict", "--json")
    assert (shown.returncode, strict.returncode) == (0, 1)
    assert "題.audit: 0 errors, 1 warning" in shown.stdout
    (found,) = json.loads(strict.stdout)["diagnostics"]
    assert (found["severity"], found["code"], found["line"], found["column"]) == (
        "warning",
        "wrong-script",
        2,
        14,
    )
