"""A spreadsheet's cell gives the clean file's result, or a message that names it."""

import io

import openpyxl
import pytest
import xlsxwriter

CLAIMS = """table t from "t.csv"
for r in t WHERE {
  claim "{{ r.id }}" { CLAUSE statement "{{ r.id }} is so." negation "{{ r.id }} is not so." }
}"""


def spec(clause="", where=""):
    return CLAIMS.replace("CLAUSE", clause).replace("WHERE", where and f"where {where}")


def table(*cells):
    return {"t.csv": "id;x\n" + "".join(f"c{at};{cell}\n" for at, cell in enumerate(cells))}


def error(found):
    (message,) = [one.message for one in found.diagnostics if one.severity == "error"]
    return message


def book(*cells):
    content, workbook = io.BytesIO(), openpyxl.Workbook()
    workbook.active.append(["#REF!", "=1/0"])
    sheet = workbook.create_sheet("claims")
    for row in (["id", "unused", "x"], *([f"c{at}", "#DIV/0!", cell] for at, cell in enumerate(cells))):
        sheet.append(row)
    workbook.save(content)
    return {"t.xlsx": content.getvalue()}


def in_workbook(text):
    return text.replace('"t.csv"', '"t.xlsx" sheet "claims"')


USES = [
    spec('direction "{{ r.x }}"'),
    spec('tags "{{ r.x }}"'),
    spec('state about "{{ r.x }}"'),
    spec(where='r.x == "1"'),
    spec() + '\nopen o { ask "Why?" }\nsignal s = contains(t.x)',
]


@pytest.mark.parametrize("text", USES)
def test_an_error_or_a_formula_without_a_value_is_named_wherever_it_is_read(text, checked):
    assert checked(in_workbook(text), book(1, 1)).ok
    assert "line 3 has the error #N/A in column `x`" in error(checked(in_workbook(text), book(1, "#N/A")))
    assert "line 3 has a formula with no saved value" in error(checked(in_workbook(text), book(1, "=2-1")))
    assert "line 3 has the error #WERT!" in error(checked(text, table(1, "#WERT!")))


def test_a_formula_s_saved_value_is_read_and_a_stand_in_zero_is_not(checked, plan):
    def written(*value):
        content = io.BytesIO()
        with xlsxwriter.Workbook(content) as workbook:
            sheet = workbook.add_worksheet("claims")
            sheet.write_row(0, 0, ["id", "x"])
            sheet.write(1, 0, "c0")
            sheet.write_formula(1, 1, "=1-2", None, *value)
        return {"t.xlsx": content.getvalue()}

    assert plan(in_workbook(USES[0]), written(-1)).audit.items["c0"].direction == -1
    assert "no saved value" in error(checked(in_workbook(USES[0]), written()))


@pytest.mark.parametrize(
    ("where", "cells", "kept"),
    [
        ('r.x == "pro"', ["pro", "Pro", "ｐｒｏ", "pro\u200b", "con", "pro."], [0, 1, 2, 3, 5]),
        ('r.x in ("café", "tea")', ["cafe\u0301", "TEA", "cafe"], [0, 1]),
        ('r.x == "US" and r.x != "us"', ["US", "us"], [0]),
        ("r.x > 0.4", ["0,5", "0,3", "50%", "−1", "１"], [0, 2, 4]),
        ('r.x == "0.5"', ["0,5", "0.5", "5"], [0, 1]),
        ('r.x != "#N/A"', ["1", "#N/A"], [0]),
        ('r.x != "" and r.x != "—"', ["a", "—", ""], [0]),
    ],
)
def test_a_condition_reads_cells_as_they_are_meant(where, cells, kept, plan):
    assert list(plan(spec(where=where), table(*cells)).audit.items) == [f"c{at}" for at in kept]


@pytest.mark.parametrize(
    ("text", "cells", "message"),
    [
        (spec(where="r.x > 2"), ["800", "1.200"], "line 3 has `1.200`, whose point could mark"),
        (spec(where="r.x > 2"), ["1.234", "2,5"], "line 2 has `1.234`, whose point could mark"),
        (spec(where="r.x > 2"), ["3", "1,200"], "decimals or thousands (t.csv, line 3)"),
        (spec(where="r.x > 2"), ["3", "NaN"], "`NaN` is not a number (t.csv, line 3)"),
        (spec(where='r.x != ""'), ["a", "-"], "line 3 has only a dash"),
        (spec(where='r.x == "-"'), ["-", "–"], "different dashes"),
        (USES[2], ["a", "—"], "line 3 has only a dash"),
        (USES[4], ["a", "-"], "line 3 has only a dash"),
        (spec('attribute topic "{{ r.x }}"'), ["a", "–"], "line 3 has only a dash"),
        (USES[0], ["-", "+1", "-1"], "could mean minus or none (t.csv, line 2)"),
        (USES[0], ["+", "-", "–"], "could mean minus or none (t.csv, line 4)"),
        (USES[0], ["+", "—"], "could mean minus or none (t.csv, line 3)"),
        (USES[1], ["pro", "pro", "pro."], "line 4 has `pro.`"),
        (USES[1], ["Pro", "pro", "old, pro"], "line 2 has `Pro` in column `x`"),
        (USES[1], ["pro", "pro", "old, ｐｒｏ"], "line 4 has `ｐｒｏ`"),
        (spec('tags "{{ r.x }}"') + '\nopen o { tags Pro ask "Why?" }', ["pro", "pro"], "line 2 has `pro`"),
        (spec('attribute topic "{{ r.x }}"'), ["tax", "tax", "Tax"], "line 4 has `Tax`"),
    ],
)
def test_a_cell_that_could_mean_two_things_is_named(text, cells, message, checked):
    assert message in error(checked(text, table(*cells)))


def test_a_dash_among_signs_is_a_minus(plan):
    items = plan(USES[0], table("+", "–", "")).audit.items
    assert [item.direction for item in items.values()] == [1, -1, 0]
