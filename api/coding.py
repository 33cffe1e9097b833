"""Blind coding of open answers: write a sheet, read it back, and see how far the raters agree."""

import re
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ..analysis.coding import MODEL_LABELLED, Book, SheetRow
from ..analysis.results import Record
from ..compiler.pipeline import narrow
from ..compiler.scripts import fold
from ..dsl.diagnostics import counted, listed
from ..dsl.errors import UsageError
from ..report import coding_sheet
from ..report.coding_sheet import ANSWER, CODE, NOTE, QUESTION, ROW, SHEET
from ..runtime.codes import Coding, Standing
from ..runtime.writer import write_run
from .importers.rows import Row, read_rows
from .reports import load
from .writing import replacing

Runs = str | Path | Sequence[str | Path]

_FORMATS = {".csv": coding_sheet.as_csv, ".xlsx": coding_sheet.as_workbook}


@dataclass(frozen=True)
class CodingStatus:
    """`answers` counts calls. A sheet has fewer `rows` where several calls gave the same answer."""

    codebook: str
    codes: dict[str, str]
    rows: int
    answers: int
    coded: int
    disputed: int
    uncoded: int
    model_labelled: int
    raters: list[Record]
    agreement: list[Record]
    disagreements: list[Record]
    cautions: list[str]


@dataclass(frozen=True)
class ImportedSheet:
    rater: str
    stored: int
    # Where in the file: rows left without a code, and rows whose answer is not in the run.
    uncoded: list[str]
    unmatched: list[str]


class _Entry(NamedTuple):
    place: str
    code: str
    note: str


def export_sheet(
    runs: Runs,
    output: str | Path,
    *,
    codebook: str | None = None,
    only: str | None = None,
    variant: str | None = None,
    sample: int | None = None,
    disputed: bool = False,
) -> int:
    """Write a shuffled .csv or .xlsx sheet that hides the model. Returns how many rows it has.

    `only` is a selector of items. `sample` keeps that many rows, the same for every rater. `disputed` keeps
    the rows on which the raters are split. An existing file is never replaced: it may hold someone's work.
    """
    output, book = Path(output), open_book(runs, codebook)
    if (write := _FORMATS.get(output.suffix.lower())) is None:
        raise UsageError(f"cannot write a sheet to {output}", "Name a .csv or .xlsx file.")
    if output.exists():
        raise UsageError(
            f"{output} exists, and may hold a rater's work", "Name a new file, or delete that one."
        )
    rows = chosen_rows(book, only, variant, sample, disputed)
    with replacing(output) as draft:
        draft.write_bytes(write(book, rows))
    return len(rows)


def import_sheet(
    runs: Runs,
    file: str | Path,
    *,
    codebook: str | None = None,
    rater: str | None = None,
    standing: Standing = "person",
    overwrite: bool = False,
) -> ImportedSheet:
    """Store a filled sheet's codes under `rater`, or else the file's name. A mistake stores nothing.

    `standing` is `model` for codes that a model gave, and `final` for those that settle disputes.
    """
    file, lines = Path(file), read_rows(Path(file), SHEET)
    rater = (rater or file.stem).strip()
    if not rater or not rater.isprintable():
        raise UsageError("the rater needs a name", "Give one with --rater.")
    column = _code_column(lines[0], file)
    book = _book_of(lines, open_books(runs, codebook), file)
    known = [line for line in lines if _id(line) in book.rows]
    _refuse_strays(known, book)
    entries = _entries(known, column, book)
    now = time.time()
    codings = [
        Coding(book.codebook.name, rater, row, entry.code, standing, entry.note, book.wording, now)
        for row, entry in entries.items()
    ]
    if not codings:
        raise UsageError(f"{file} has no codes", f"Fill in its `{CODE}` column, and save it.")
    if not overwrite:
        _refuse_changes(codings, book)
    store(runs, book, codings)
    return ImportedSheet(
        rater,
        len(codings),
        uncoded=[line.place for line in known if _id(line) not in entries],
        unmatched=[line.place for line in lines if _id(line) not in book.rows],
    )


def forget_rater(runs: Runs, rater: str, *, codebook: str | None = None) -> int:
    """Remove a rater's codes from the runs. Returns how many there were."""
    book = open_book(runs, codebook)
    if not (given := [coding for coding in book.stored if coding.rater == rater]):
        raters = listed(dict.fromkeys(coding.rater for coding in book.stored), 20)
        raise UsageError(f"no rater is called {rater}", f"The run has {raters or 'none'}.")
    store(runs, book, [], given)
    return len(given)


def coding_status(runs: Runs, *, codebook: str | None = None) -> list[CodingStatus]:
    """For each codebook, or the one named."""
    return [
        CodingStatus(
            book.codebook.name,
            book.codebook.codes,
            len(book.rows),
            sum(len(row.answers) for row in book.rows.values()),
            book.tally["coded"],
            book.tally["disputed"],
            book.tally["uncoded"],
            book.tally[MODEL_LABELLED],
            list(_raters(book)),
            list(book.agreement()),
            list(book.disagreements()),
            list(book.cautions()),
        )
        for book in open_books(runs, codebook)
    ]


def paths_of(runs: Runs) -> list[Path]:
    return [Path(runs)] if isinstance(runs, str | Path) else [Path(run) for run in runs]


def open_books(runs: Runs, name: str | None) -> list[Book]:
    run = load(paths_of(runs))
    codebooks = run.plan.audit.codebooks
    if not codebooks:
        raise UsageError("this run's spec has no codebook", "Add one, then run `audit refresh RUN SPEC`.")
    if name is not None and name not in codebooks:
        raise UsageError(f"the run has no codebook {name}", f"It has {listed(codebooks, 20)}.")
    return [Book(run, codebook) for codebook in codebooks.values() if name in (None, codebook.name)]


def open_book(runs: Runs, name: str | None) -> Book:
    book, *others = books = open_books(runs, name)
    if others:
        names = listed(book.codebook.name for book in books)
        raise UsageError("the run has several codebooks", f"Name one of {names} with --codebook.")
    return book


def chosen_rows(
    book: Book, only: str | None, variant: str | None, sample: int | None, disputed: bool = False
) -> list[SheetRow]:
    plan = book.run.plan if only is None else narrow(book.run.plan, only)
    variants = dict.fromkeys(cell.variant for cell in plan.cells)
    if variant is not None and variant not in variants:
        raise UsageError(f"the run has no variant {variant}", f"It has {listed(variants, 20)}.")
    places = {cell[:6] for cell in plan.cells if variant in (None, cell.variant)}
    split = {row for row, verdict in book.verdicts.items() if verdict.code is None}
    rows = [
        row
        for row in book.rows.values()
        if any(answer.cell[:6] in places for answer in row.answers) and (row.id in split or not disputed)
    ]
    if not rows:
        raise UsageError(f"codebook {book.codebook.name} has no such answer to code in this run")
    return rows[:sample]


def store(runs: Runs, book: Book, add: Sequence[Coding], drop: Sequence[Coding] = ()) -> None:
    for path in paths_of(runs):
        with write_run(path, book.run.plan.audit.name) as writer:
            writer.change_codings(add, drop)


def _raters(book: Book) -> Iterator[Record]:
    given = Counter((one.rater, one.standing) for codings in book.codings.values() for one in codings)
    for (rater, standing), count in sorted(given.items()):
        kind = MODEL_LABELLED if standing == "model" else standing
        yield {"rater": rater, "standing": kind, "coded": count, "uncoded": len(book.rows) - count}


def _id(line: Row) -> str:
    return line.text(ROW).casefold()


def _code_column(line: Row, path: Path) -> str:
    columns = [column for column in line.cells if re.match(rf"{CODE}\b", column)]
    if ROW not in line.cells or len(columns) != 1:
        message = f"{path} needs one column called `{ROW}`, and one whose name begins with `{CODE}`"
        raise UsageError(
            message, f"It has {listed(line.cells)}. Keep each rater's codes in a file of its own."
        )
    return columns[0]


def _book_of(lines: list[Row], books: list[Book], path: Path) -> Book:
    """A row's id covers its codebook."""
    found = [book for book in books if any(_id(line) in book.rows for line in lines)]
    if len(found) != 1:
        fault = "mixes rows of several codebooks" if found else "has no row that is an answer in this run"
        raise UsageError(f"{path} {fault}", "Give the run and the codebook that the sheet was exported from.")
    return found[0]


def _refuse_strays(lines: list[Row], book: Book) -> None:
    """Sorting only some columns parts a row's id from the text that the rater read.

    Text that is no other row's was changed by a spreadsheet or annotated, and there the id still holds.
    """
    sheet = {row.id: coding_sheet.cells(book, row) for row in book.rows.values()}
    for column in (ANSWER, QUESTION):
        own = {row: _gist(cells[column]) for row, cells in sheet.items()}
        every = set(own.values()) - {""}
        for line in lines:
            if (text := _gist(line.text(column))) != own[_id(line)] and text in every:
                raise UsageError(
                    f"{line.place} has the id of one row and the {column} of another",
                    "Only some columns were sorted or moved. Undo that, and sort whole rows.",
                )


def _gist(text: str) -> str:
    return "".join(re.findall(r"\w+", text))


def _entries(lines: list[Row], column: str, book: Book) -> dict[str, _Entry]:
    codes = {fold(code): code for code in book.codebook.codes}
    entries: dict[str, _Entry] = {}
    unknown: list[str] = []
    for line in lines:
        if not (typed := line.text(column).strip()):
            continue
        if (code := codes.get(fold(typed)) or codes.get(fold(typed).removeprefix("'"))) is None:
            unknown.append(f"{line.place}: {listed([typed[:40]])}")
            continue
        entry = entries.setdefault(_id(line), _Entry(line.place, code, line.text(NOTE)))
        if entry.code != code:
            raise UsageError(f"{entry.place} and {line.place} give one answer two codes", "Keep one of them.")
    if unknown:
        places = "".join(f"\n  {place}" for place in unknown[:20]) + "\n  ..." * (len(unknown) > 20)
        hint = f"Use one of {listed(book.codebook.codes, 50)}, or leave the cell empty. Nothing was stored."
        raise UsageError(
            f"{counted(len(unknown), 'code')} not in codebook {book.codebook.name}:{places}", hint
        )
    return entries


def _refuse_changes(codings: list[Coding], book: Book) -> None:
    """Two raters may well hand in files of the same name."""
    rater = codings[0].rater
    earlier = {coding.row: (coding.code, coding.standing) for coding in book.stored if coding.rater == rater}
    given = ((earlier.get(coding.row), (coding.code, coding.standing)) for coding in codings)
    if changed := sum(old not in (None, new) for old, new in given):
        raise UsageError(
            f"this would change {counted(changed, 'code')} that {rater} has given",
            "If this is another rater, name them with --rater. If it is a correction, add --overwrite.",
        )
