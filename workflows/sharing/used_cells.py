"""Write a spec's tables again with only the cells that it read, for runs and packs.

Other sheets, columns and cells, titles, comments and authors' names are left behind. The spec reads the
result as it read the original, and doing this twice changes nothing.
"""

import csv
import gzip
import io
import json
import zipfile
from collections.abc import Sequence
from datetime import datetime

from ...compiler.project.files import BUNDLED, STD
from ...compiler.project.sheets import format_of
from ...compiler.project.tables import Table
from .archives import zipped

# The header, and then each row.
Grid = list[list[str]]


def with_used_cells(contents: dict[str, bytes], tables: Sequence[Table]) -> dict[str, bytes]:
    """Keep only the used cells in a spec's files. Bundled tables are public, so they stay as they are."""
    files: dict[str, dict[str | None, list[Table]]] = {}
    for table in sorted(tables, key=lambda table: table.sheet is None):
        if table.file and not table.file.startswith((STD, BUNDLED)):
            sheets = files.setdefault(table.file, {})
            # A workbook's only sheet may be named by one table and not by another.
            same = (name for name, (other, *_) in sheets.items() if other.lines == table.lines)
            sheets.setdefault(table.sheet or next(same, None), []).append(table)
    return contents | {
        name: _written(name, {sheet: _grid(readers) for sheet, readers in sheets.items()})
        for name, sheets in files.items()
    }


def _grid(readers: list[Table]) -> Grid:
    """Collect the cells that these tables, which read one sheet, have used."""
    first = readers[0]
    used = {
        column: set[int]().union(*(table.used.get(column, ()) for table in readers))
        for column in first.positions
        if any(table.used.get(column) for table in readers)
    }
    columns = [(first.positions[column], lines) for column, lines in used.items()]
    header = list(used)
    rows = [[cells[at] if line in lines else "" for at, lines in columns] for line, cells in first.lines]
    if all(any(row) and row != header for row in rows):
        return [header, *rows]
    # Readers skip a row that is empty or repeats the header, and a loop would then run less often.
    numbers = "row-number"
    while numbers in header:
        numbers += "-2"
    return [[*header, numbers], *([*row, str(number)] for number, row in enumerate(rows, 1))]


def _written(name: str, sheets: dict[str | None, Grid]) -> bytes:
    ending, is_packed = format_of(name)
    if ending == ".xlsx":
        return _workbook(sheets)
    header, *rows = grid = next(iter(sheets.values()))
    if ending == ".parquet":
        return _parquet(header, rows)
    text = io.StringIO()
    if ending in (".jsonl", ".ndjson"):
        text.writelines(
            f"{json.dumps(dict(zip(header, row, strict=True)), ensure_ascii=False)}\n" for row in rows
        )
    else:
        # With every cell in quotes, no other character can pass for the delimiter.
        csv.writer(text, delimiter="\t" if ending == ".tsv" else ",", quoting=csv.QUOTE_ALL).writerows(grid)
    content = text.getvalue().encode("utf-8" if ending in (".jsonl", ".ndjson") else "utf-8-sig")
    return gzip.compress(content, mtime=0) if is_packed else content


def _parquet(header: list[str], rows: Grid) -> bytes:
    import pyarrow as pa
    import pyarrow.parquet as pq

    content = io.BytesIO()
    pq.write_table(
        pa.table(dict(zip(header, zip(*rows, strict=True), strict=True))), content, store_schema=False
    )
    return content.getvalue()


def _workbook(sheets: dict[str | None, Grid]) -> bytes:
    from xlsxwriter import Workbook

    content = io.BytesIO()
    with Workbook(content, {"in_memory": True}) as workbook:
        workbook.set_properties({"created": datetime(1980, 1, 1)})
        for number, (name, grid) in enumerate(sheets.items(), 1):
            sheet = workbook.add_worksheet(f"Sheet{number}")
            # Other programs allow names that the library would refuse.
            sheet.name = name or sheet.name
            for row, cells in enumerate(grid):
                for column, cell in enumerate(cells):
                    if cell:
                        # The library would take <r>...</r> for markup of its own.
                        sheet.write_string(row, column, f"{cell} " if cell.endswith("</r>") else cell)
    with zipfile.ZipFile(content) as archive:
        return zipped({name: archive.read(name) for name in archive.namelist()})
