"""Start a project: the commented example, or a spec that reads the claims in a spreadsheet."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...base.errors import UsageError
from ...compiler.problems import Mistake, Problems
from ...compiler.project.files import Project as Reader
from ...compiler.project.tables import Table, load_table
from ...dsl.tree import NOWHERE, Node
from ..folders import Folder
from ..formatting import format_text
from ..specs import Checked, check
from .claim_sheets import ClaimSheet
from .drafting import draft

_STARTER = Path(__file__).with_name("starter")


@dataclass(frozen=True)
class Project:
    spec: Path
    written: list[Path]
    # How the spreadsheet was understood, and what was left out.
    notes: list[str]
    checked: Checked

    def to_json(self) -> dict[str, Any]:
        paths = {"spec": str(self.spec), "written": [str(path) for path in self.written]}
        return paths | {"notes": self.notes, "diagnostics": self.checked.records()}


def init(
    folder: str | Path = ".",
    *,
    table: str | Path | None = None,
    sheet: str | None = None,
    language: str | None = None,
    columns: Mapping[str, str] | None = None,
) -> Project:
    """Write FOLDER/NAME.audit, named after the folder. If any file is in the way, nothing is written.

    With a `table`, the spec reads its claims from that file whenever it is compiled. `sheet` names a
    workbook's sheet, `language` is that of columns whose headings name none, and `columns` names the column
    for a field such as `id` or `statement.de`.
    """
    folder = Path(folder)
    if folder.suffix.lower() in (".audit", ".xlsx", ".csv", ".tsv") and not folder.is_dir():
        hint = "Write `audit init FOLDER`, or for a spreadsheet `audit init FOLDER --from FILE`."
        raise UsageError(f"{folder} is a file's name, and a folder's belongs here", hint)
    name = re.sub(r"\W+", "-", folder.resolve().name).strip("-")[:60] or "study"
    written_name = name if re.match(r"[^\W\d]", name) else f'"{name}"'
    notes: list[str] = []
    if table is None:
        if sheet or language or columns:
            raise UsageError(
                "--sheet, --language and --column describe a spreadsheet", "Name it with --from."
            )
        text = (_STARTER / "starter.audit").read_text(encoding="utf-8")
        text = text.replace("audit starter", f"audit {written_name}")
        files = {"claims.csv": (_STARTER / "claims.csv").read_bytes()}
    else:
        real = Path(table).resolve()
        loaded, content = _load(real, sheet)
        claims = ClaimSheet(loaded, language, columns or {})
        reference = (
            real.relative_to(folder.resolve()).as_posix() if real.is_relative_to(folder.resolve()) else "."
        )
        files = {}
        if re.search(r"(^|/)\.|[:\\]", reference):
            # A spec reads nothing outside its folder.
            reference = real.name
            files[reference] = content
            notes.append(f"The spec reads the copy, {folder / reference}: make your changes there.")
        text = draft(written_name, reference, sheet, claims)
        notes += claims.notes
    spec = folder / f"{name}.audit"
    contents = {spec: format_text(text).encode()} | {folder / file: data for file, data in files.items()}
    _create(folder, contents)
    return Project(spec, list(contents), notes, check(spec))


def _load(path: Path, sheet: str | None) -> tuple[Table, bytes]:
    """Load a table by the compiler's own reader, so that the spec will see the same columns."""
    if not path.is_file():
        raise UsageError(f"there is no file {path}")
    reader = Reader(Folder(path.parent), Problems())
    parts = [("file", path.name), *([("sheet", sheet)] if sheet else [])]
    clauses = (Node(kind, (Node("string", value=value),)) for kind, value in parts)
    try:
        table = load_table(Node("table", (Node("name"), *clauses)), reader)
    except Mistake as mistake:
        hint = mistake.diagnostic.fix.replace('after the file: sheet "..."', "with --sheet")
        if mistake.diagnostic.code == "outside-project":
            hint = "Rename it without a colon or a leading dot."
        raise UsageError(mistake.diagnostic.message, hint) from None
    return table, reader.read(path.name, NOWHERE)


def _create(folder: Path, contents: dict[Path, bytes]) -> None:
    if taken := [str(path) for path in contents if os.path.lexists(path)]:
        raise UsageError(f"{taken[0]} exists already", "Nothing was written. Name another folder.")
    made: list[Path] = []
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for path, content in contents.items():
            with path.open("xb") as file:
                made.append(path)
                file.write(content)
    except OSError as error:
        for path in made:
            path.unlink()
        raise UsageError(f"cannot write to {folder}: {error.strerror}", "Name another folder.") from None
