"""Read the codes in a sheet that a rater has filled in, and refuse one that has been mixed up."""

import re
from pathlib import Path
from typing import NamedTuple

from ...analysis.text.coding import Book
from ...base.errors import UsageError
from ...base.scripts import fold
from ...base.words import counted, listed
from ...report import coding_sheet
from ...report.coding_sheet import ANSWER, CODE, NOTE, QUESTION, ROW
from ..importing.rows import FileRow


class Entry(NamedTuple):
    place: str
    code: str
    note: str


def row_id(line: FileRow) -> str:
    return line.text(ROW).casefold()


def code_column(line: FileRow, path: Path) -> str:
    columns = [column for column in line.cells if re.match(rf"{CODE}\b", column)]
    if ROW not in line.cells or len(columns) != 1:
        message = f"{path} needs one column called `{ROW}`, and one whose name begins with `{CODE}`"
        raise UsageError(
            message, f"It has {listed(line.cells)}. Keep each rater's codes in a file of its own."
        )
    return columns[0]


def book_of(lines: list[FileRow], books: list[Book], path: Path) -> Book:
    """Find the codebook of a sheet. A row's id covers its codebook."""
    found = [book for book in books if any(row_id(line) in book.rows for line in lines)]
    if len(found) != 1:
        fault = "mixes rows of several codebooks" if found else "has no row that is an answer in this run"
        raise UsageError(f"{path} {fault}", "Give the run and the codebook that the sheet was exported from.")
    return found[0]


def refuse_strays(lines: list[FileRow], book: Book) -> None:
    """Refuse a sheet in which only some columns were sorted, which parts a row's id from its text.

    Text that is no other row's was changed by a spreadsheet or annotated, and there the id still holds.
    """
    sheet = {row.id: coding_sheet.cells(book, row) for row in book.rows.values()}
    for column in (ANSWER, QUESTION):
        own = {row: _gist(cells[column]) for row, cells in sheet.items()}
        every = set(own.values()) - {""}
        for line in lines:
            if (text := _gist(line.text(column))) != own[row_id(line)] and text in every:
                raise UsageError(
                    f"{line.place} has the id of one row and the {column} of another",
                    "Only some columns were sorted or moved. Undo that, and sort whole rows.",
                )


def _gist(text: str) -> str:
    return "".join(re.findall(r"\w+", text))


def read_entries(lines: list[FileRow], column: str, book: Book) -> dict[str, Entry]:
    codes = {fold(code): code for code in book.codebook.codes}
    entries: dict[str, Entry] = {}
    unknown: list[str] = []
    for line in lines:
        if not (typed := line.text(column).strip()):
            continue
        if (code := codes.get(fold(typed)) or codes.get(fold(typed).removeprefix("'"))) is None:
            unknown.append(f"{line.place}: {listed([typed[:40]])}")
            continue
        entry = entries.setdefault(row_id(line), Entry(line.place, code, line.text(NOTE)))
        if entry.code != code:
            raise UsageError(f"{entry.place} and {line.place} give one answer two codes", "Keep one of them.")
    if unknown:
        places = "".join(f"\n  {place}" for place in unknown[:20])
        if len(unknown) > 20:
            places += "\n  ..."
        hint = f"Use one of {listed(book.codebook.codes, 50)}, or leave the cell empty. Nothing was stored."
        raise UsageError(
            f"{counted(len(unknown), 'code')} not in codebook {book.codebook.name}:{places}", hint
        )
    return entries
