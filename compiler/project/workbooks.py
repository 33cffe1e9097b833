"""Look through a workbook before it is read, for its size and for the cells that hold no value.

A small file can unpack to a huge one, hold one far cell that makes the whole grid huge, or put one long
text in every cell. The reader gives an error, or a formula with no value, as an empty cell.
"""

import io
import posixpath
import re
import zipfile
from collections import Counter, defaultdict
from xml.parsers import expat

from .. import limits
from .cells import ERRORS, UNCALCULATED

_POSITION = re.compile(r"([A-Za-z]{0,9})([0-9]{0,12})")


# By row and column, from 0.
_Cells = dict[tuple[int, int], str]


class Survey:
    """Raises ValueError if the content is no .xlsx workbook."""

    def __init__(self, content: bytes) -> None:
        self._scan = _Scan()
        try:
            # What it has too much of, if anything.
            self.excess = self._read(content)
        except OverflowError:
            self.excess = f"{limits.TABLE_CELLS:,} cells"
        except Exception as error:  # A damaged archive raises whatever its compression or parser does.
            raise ValueError from error

    def errors(self, sheet: str) -> _Cells:
        scan = self._scan
        target = scan.targets.get(scan.sheets.get(sheet, ""), "")
        part = posixpath.normpath(posixpath.join("/xl", target)).lstrip("/").lower()
        # A program that cannot calculate leaves 0 for a value, and asks the spreadsheet to calculate.
        return (scan.zeros.get(part, {}) if scan.asks_to_calculate else {}) | scan.errors.get(part, {})

    def _read(self, content: bytes) -> str | None:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            names = {name.lower() for name in archive.namelist()}
            # The reader goes by content, and other formats are not measured here.
            if (
                content[:2] != b"PK"
                or "xl/workbook.xml" not in names
                or {"content.xml", "xl/workbook.bin"} & names
            ):
                raise ValueError
            if sum(member.file_size for member in archive.infolist()) > limits.DATA_BYTES:
                return f"{limits.DATA_BYTES:,} bytes when unpacked"
            for member in archive.infolist():
                if b"<" in (part := archive.read(member))[:10]:
                    self._scan.read(member.filename.lower(), part)
        return f"{limits.WORDING:,} characters" if self._scan.characters() > limits.WORDING else None


class _Scan:
    def __init__(self) -> None:
        self._cells = self._row = self._column = self._width = self._height = 0
        self._lengths: list[int] = []
        self._uses = Counter[str]()
        self._part = self._tag = ""
        # Of the latest cell.
        self._type = self._value = ""
        self._has_formula = False
        # A sheet's name gives an id, and that gives its part of the archive.
        self.sheets: dict[str, str] = {}
        self.targets: dict[str, str] = {}
        self.asks_to_calculate = False
        # By part. `zeros` has the formulas whose value is 0 or empty text.
        self.errors: dict[str, _Cells] = defaultdict(dict)
        self.zeros: dict[str, _Cells] = defaultdict(dict)

    def read(self, name: str, part: bytes) -> None:
        if part.count(b"<") > 4 * limits.TABLE_CELLS:
            raise OverflowError
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.CharacterDataHandler = self._element, self._text
        parser.StartDoctypeDeclHandler = self._doctype
        self._cells += self._width * self._height
        self._row = self._column = self._width = self._height = 0
        self._part = name
        parser.Parse(part, True)
        self._end_cell()

    def characters(self) -> int:
        """Count the characters of shared texts, once for each cell that shows them."""
        known = (
            (int(text), uses) for text, uses in self._uses.items() if text.isdecimal() and len(text) < 20
        )
        return sum(self._lengths[at] * uses for at, uses in known if at < len(self._lengths))

    def _element(self, name: str, attributes: dict[str, str]) -> None:
        self._tag = tag = name.rpartition(":")[2]
        if tag in ("c", "row", "extLst"):
            self._end_cell()
        if tag == "si":
            self._lengths.append(0)
        elif tag == "sst":
            self._limit(int(attributes.get("uniqueCount", 0)))
        elif tag == "row":
            self._row, self._column = int(attributes.get("r", self._row + 1)), 0
        elif tag == "c":
            if not (position := _POSITION.fullmatch(attributes.get("r", ""))):
                raise ValueError
            letters, digits = position.groups()
            column = sum(26**place * (ord(letter) % 32) for place, letter in enumerate(reversed(letters)))
            self._column, self._row = column or self._column + 1, int(digits or self._row)
            self._type = attributes.get("t", "n")
        elif tag in ("v", "is", "f"):  # Cells that are only coloured take no room.
            self._has_formula |= tag == "f" and bool(self._type)
            self._width, self._height = max(self._width, self._column), max(self._height, self._row, 1)
            self._limit(self._width * self._height)
        elif tag == "sheet" and self._part == "xl/workbook.xml":
            ids = (value for key, value in attributes.items() if key.endswith(":id"))
            self.sheets[attributes.get("name", "")] = next(ids, "")
        elif tag == "Relationship" and self._part == "xl/_rels/workbook.xml.rels":
            self.targets[attributes.get("Id", "")] = attributes.get("Target", "")
        elif tag == "calcPr":
            self.asks_to_calculate = attributes.get("fullCalcOnLoad") in ("1", "true")

    def _end_cell(self) -> None:
        value, cell = self._value.strip(), (self._row - 1, self._column - 1)
        if self._type == "e":
            self.errors[self._part][cell] = value if value in ERRORS else "#ERROR!"
        elif self._has_formula and not value and self._type not in ("str", "inlineStr"):
            self.errors[self._part][cell] = UNCALCULATED
        elif self._has_formula and value in ("", "0") and self._type not in ("s", "inlineStr"):
            self.zeros[self._part][cell] = UNCALCULATED
        self._type, self._value, self._has_formula = "", "", False

    def _text(self, text: str) -> None:
        if self._tag == "v":
            self._value += text
            if self._type == "s":
                self._uses[text.strip()] += 1
        elif self._lengths and not self._column:
            self._lengths[-1] += len(text) if self._tag == "t" else 0

    def _doctype(self, *_: object) -> None:
        raise ValueError

    def _limit(self, cells: int) -> None:
        if self._cells + cells > limits.TABLE_CELLS:
            raise OverflowError
