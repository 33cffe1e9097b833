"""Tables, and the rows that a loop's names stand for. A cell is text, and never a template."""

import io
import re
from collections import Counter, defaultdict
from collections.abc import Container
from typing import NamedTuple

from ...base.words import counted
from ...dsl.tree import Node, Span
from .. import limits
from ..problems import Mistake, duplicate, limit, unknown
from . import sheets
from .cells import ERRORS, describe_error, is_dash
from .files import Project
from .parquet import parquet_rows
from .sheets import Sheet, SheetError, column_key

ONLY_A_DASH = ("only a dash", "if it means that there is none, empty the cell")


class Table(NamedTuple):
    # The file or name to blame for a bad cell.
    origin: str
    positions: dict[str, int]
    lines: list[sheets.Line]
    # The lines at which each column was read. Runs and packs hold these cells and no others.
    used: defaultdict[str, set[int]]
    # Its file's name in the project, and the sheet that the spec names.
    file: str | None = None
    sheet: str | None = None
    # See `Project.literal_cells`.
    literal: bool = False


class TableRow(NamedTuple):
    table: Table
    line: int
    cells: list[str]

    def get(self, column: str) -> str | None:
        """Read a cell, and note that it was used. A spec reads cells in no other way."""
        if (position := self.table.positions.get(column)) is None:
            return None
        self.table.used[column].add(self.line)
        return self.cells[position]

    def cell(self, column: str, span: Span, expected: Container[str] = ()) -> str:
        """Read a cell. A spreadsheet's error is a mistake, unless it is among the `expected` texts."""
        if (cell := self.get(column)) is not None:
            if cell in ERRORS and cell not in expected and not self.table.literal:
                raise self.mistake(column, *describe_error(cell), span)
            return cell
        if parts := [other for other in self.table.positions if other.startswith(f"{column}.")]:
            message = f"column `{column}` has several parts or languages, and one value is needed here"
            raise Mistake("unknown-name", message, span, f"name one, such as `{parts[0]}`")
        raise unknown(f"column in {self.table.origin} called", column, self.table.positions, span)

    def words(self, column: str, span: Span) -> str:
        """Read a cell that is sent to a model, or looked for in a reply."""
        if is_dash(cell := self.cell(column, span)) and self.table.file and not self.table.literal:
            raise self.mistake(column, *ONLY_A_DASH, span)
        return cell

    def mistake(self, column: str, holding: str, fix: str, span: Span) -> Mistake:
        message = f"{self.place} has {holding} in column `{column}`"
        return Mistake("bad-cell", message, span, fix, "A figure would change, and nothing would show why.")

    @property
    def place(self) -> str:
        return f"{self.table.origin}, line {self.line}"


Scope = dict[str, TableRow]


def is_literal(scope: Scope) -> bool:
    return any(row.table.literal for row in scope.values())


def row_and_column(reference: str, scope: Scope, span: Span) -> tuple[TableRow, str]:
    name, _, column = reference.partition(".")
    if name not in scope:
        raise unknown("loop name", name, scope, span)
    return scope[name], column_key(column)


def load_table(declaration: Node, project: Project) -> Table:
    path, sheet_clause = None, declaration.find("sheet")
    if file := declaration.find("file"):
        path = project.locate(file[0].value, file.span)
        origin = project.files.path(path)
        try:
            sheet = _read(path, sheet_clause, project, file.span)
        except SheetError as error:
            raise Mistake("bad-table", f"{origin}: {error.message}", file.span, error.fix) from None
    else:
        origin, sheet = f"table `{declaration[0].value}`", _inline(declaration, project)
    if not sheet.rows:
        raise Mistake("bad-table", f"{origin} has no rows", declaration[0].span, "add rows below the header")
    positions: dict[str, int] = {}
    names = Counter(map(nameable, sheet.columns))
    for position, column in enumerate(sheet.columns):
        if column:
            name = nameable(column)
            positions[name if name and names[name] == 1 else column] = position
    name = sheet_clause and sheet_clause[0].value
    return Table(origin, positions, sheet.rows, defaultdict(set), path, name, project.literal_cells)


def nameable(column: str) -> str:
    """Spell a column so that a placeholder can name it: `Statement (zh-TW)` is `statement-zh-tw`."""
    if re.fullmatch(r"\w+([-.]\w+)*", column):
        return column
    return re.sub(r"\W+", "-", column.replace("№", "no")).strip("-")


def _read(name: str, sheet: Node | None, project: Project, span: Span) -> Sheet:
    ending, is_packed = sheets.format_of(name)
    text = project.unpacked if is_packed else project.text
    match ending:
        case ".csv" | ".tsv" | ".txt":
            return sheets.from_delimited(text(name, span))
        case ".jsonl" | ".ndjson":
            return sheets.from_json_lines(text(name, span))
        case ".parquet" if not is_packed:
            rows = parquet_rows(io.BytesIO(project.read(name, span)), limits.TABLE_CELLS, limits.DATA_BYTES)
            return sheets.from_records(enumerate(rows, 1))
        case ".xlsx" if not is_packed:
            content = project.read(name, span)
            return sheets.from_workbook(content, sheet and sheet[0].value, not project.literal_cells)
        case _:
            raise SheetError(
                "a table is a .csv, .tsv, .xlsx, .jsonl or .parquet file", "save it as one of those"
            )


def _inline(declaration: Node, project: Project) -> Sheet:
    header = declaration[1].children
    columns = [column_key(column.value) for column in header]
    positions: dict[str, int] = {}
    for position, column in enumerate(columns):
        if positions.setdefault(column, position) != position:
            raise duplicate("column", column, header[position].span)
    records: list[tuple[int, dict[str, str]]] = []
    for row in declaration.all("row"):
        if len(row.children) != len(columns):
            message = (
                f"this row has {counted(len(row.children), 'cell')} for {counted(len(columns), 'column')}"
            )
            raise Mistake("bad-table", message, row.span, 'give every column a cell; "" is an empty one')
        record: dict[str, str] = {}
        for column, cell in zip(columns, row.children, strict=True):
            texts = [(f"{column}.{column_key(part[0].value)}", part[1]) for part in cell.all("translation")]
            for key, text in texts or [(column, cell)]:
                if key in record:
                    raise duplicate("cell", key, text.span)
                record[key] = project.literal(text)
        records.append((project.sources[row.span.file].position(row.span.start)[0], record))
    keys = list({key: None for _, record in records for key in record})
    limit("cells", len(keys) * len(records), limits.TABLE_CELLS, declaration[0].span)
    return Sheet(keys, [(line, [record.get(key, "") for key in keys]) for line, record in records])


def row_places(scope: Scope) -> str:
    """Name the rows of a statement in a loop, for the end of a message."""
    return "".join(f" ({row.place})" for row in scope.values())
