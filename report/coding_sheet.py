"""The sheet that raters fill in. It shows no model, item or condition, and a model's text stays text."""

import io
import math
from collections.abc import Sequence
from typing import Any

from rich.cells import cell_len

from ..analysis.text.coding import Book, SheetRow
from .spreadsheet import write_csv

SHEET = "answers"
ROW, QUESTION, ANSWER, CODE, NOTE = "row", "question", "answer", "code", "note"

# Excel holds 32,767 UTF-16 units in a cell, and lets a row be 409 points high.
_CELL_UNITS, _CUT = 32_000, " [cut short to fit this cell]"
_LINE_POINTS, _MOST_POINTS = 15, 409
_WIDTHS = (18, 36, 110, 18, 30)


def cells(book: Book, row: SheetRow) -> dict[str, str]:
    heading = f"{CODE} ({'/'.join(book.codebook.codes)})"
    return {
        ROW: row.id,
        QUESTION: _fitted(row.question),
        ANSWER: _fitted(book.shown(row)),
        heading: "",
        NOTE: "",
    }


def as_csv(book: Book, rows: Sequence[SheetRow]) -> bytes:
    text = io.StringIO(newline="")
    write_csv((cells(book, row) for row in rows), text)
    return text.getvalue().encode(errors="replace")


def as_workbook(book: Book, rows: Sequence[SheetRow]) -> bytes:
    """Write a workbook with a list to pick each code from, and the codebook on a second sheet."""
    from xlsxwriter import Workbook

    content = io.BytesIO()
    codebook = book.codebook
    with Workbook(content, {"in_memory": True}) as workbook:
        # As text, so that a code typed as 01 stays 01.
        plain = workbook.add_format({"text_wrap": True, "valign": "top", "num_format": "@"})
        bold = workbook.add_format({"bold": True, "text_wrap": True})

        def fill(name: str, lines: Sequence[Sequence[str]], widths: Sequence[int]) -> Any:
            sheet = workbook.add_worksheet(name)
            for column, width in enumerate(widths):
                sheet.set_column(column, column, width, plain)
            for at, line in enumerate(lines):
                sheet.set_row(at, min(_MOST_POINTS, _LINE_POINTS * max(map(_lines, line, widths))))
                for column, text in enumerate(line):
                    if text:
                        # The library would take <r>...</r> for markup of its own.
                        safe = f"{text} " if text.endswith("</r>") else text
                        sheet.write_string(at, column, safe, plain if at else bold)
            sheet.freeze_panes(1, 0)
            return sheet

        records = [cells(book, row) for row in rows]
        answers = fill(SHEET, [list(records[0]), *(list(record.values()) for record in records)], _WIDTHS)
        codes = f"=codebook!$A$2:$A${len(codebook.codes) + 1}"
        answers.data_validation(1, 3, len(rows), 3, {"validate": "list", "source": codes})
        answers.autofilter(0, 0, len(rows), len(_WIDTHS) - 1)
        guide = [(CODE, "meaning"), *codebook.codes.items(), ("", ""), ("", codebook.instructions)]
        fill("codebook", guide, (18, 110))
    return content.getvalue()


def _fitted(text: str) -> str:
    units = text.encode("utf-16-le", "replace")
    whole = units[: 2 * _CELL_UNITS].decode("utf-16-le", "ignore")
    return whole + _CUT if len(units) > 2 * _CELL_UNITS else whole


def _lines(text: str, width: int) -> int:
    return sum(max(1, math.ceil(cell_len(line) / width)) for line in text.split("\n"))
