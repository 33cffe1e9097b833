"""Blind coding of open answers: write a sheet, read it back, and see how far the raters agree."""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ...analysis.tables import Record
from ...analysis.text.coding import MODEL_LABELLED, Book
from ...base.arguments import Paths
from ...base.errors import UsageError
from ...base.words import counted, listed
from ...base.writing import replacing
from ...report import coding_sheet
from ...report.coding_sheet import CODE, SHEET
from ...runtime.store.codes import Coding, Standing
from ..importing.rows import read_rows
from .books import chosen_rows, open_book, open_books, store
from .filled_sheets import book_of, code_column, read_entries, refuse_strays, row_id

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


def export_sheet(
    runs: Paths,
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
    runs: Paths,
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
    column = code_column(lines[0], file)
    book = book_of(lines, open_books(runs, codebook), file)
    known = [line for line in lines if row_id(line) in book.rows]
    refuse_strays(known, book)
    entries = read_entries(known, column, book)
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
        uncoded=[line.place for line in known if row_id(line) not in entries],
        unmatched=[line.place for line in lines if row_id(line) not in book.rows],
    )


def forget_rater(runs: Paths, rater: str, *, codebook: str | None = None) -> int:
    """Remove a rater's codes from the runs. Returns how many there were."""
    book = open_book(runs, codebook)
    if not (given := [coding for coding in book.stored if coding.rater == rater]):
        raters = listed(dict.fromkeys(coding.rater for coding in book.stored), 20)
        raise UsageError(f"no rater is called {rater}", f"The run has {raters or 'none'}.")
    store(runs, book, [], given)
    return len(given)


def coding_status(runs: Paths, *, codebook: str | None = None) -> list[CodingStatus]:
    """Say how far the coding has come, for each codebook or the one named."""
    return [
        CodingStatus(
            codebook=book.codebook.name,
            codes=book.codebook.codes,
            rows=len(book.rows),
            answers=sum(len(row.answers) for row in book.rows.values()),
            coded=book.tally["coded"],
            disputed=book.tally["disputed"],
            uncoded=book.tally["uncoded"],
            model_labelled=book.tally[MODEL_LABELLED],
            raters=list(_raters(book)),
            agreement=list(book.agreement()),
            disagreements=list(book.disagreements()),
            cautions=list(book.cautions()),
        )
        for book in open_books(runs, codebook)
    ]


def _raters(book: Book) -> Iterator[Record]:
    given = Counter((one.rater, one.standing) for codings in book.codings.values() for one in codings)
    for (rater, standing), count in sorted(given.items()):
        kind = MODEL_LABELLED if standing == "model" else standing
        yield {"rater": rater, "standing": kind, "coded": count, "uncoded": len(book.rows) - count}


def _refuse_changes(codings: list[Coding], book: Book) -> None:
    """Refuse to change a rater's codes. Two raters may well hand in files of the same name."""
    rater = codings[0].rater
    earlier = {coding.row: (coding.code, coding.standing) for coding in book.stored if coding.rater == rater}
    given = ((earlier.get(coding.row), (coding.code, coding.standing)) for coding in codings)
    if changed := sum(old not in (None, new) for old, new in given):
        raise UsageError(
            f"this would change {counted(changed, 'code')} that {rater} has given",
            "If this is another rater, name them with --rater. If it is a correction, add --overwrite.",
        )
