"""Measure a workbook before it is read.

A small file can unpack to a huge one, hold one far cell that makes the whole grid huge, or put one long
text in every cell.
"""

import io
import re
import zipfile
from collections import Counter
from xml.parsers import expat

from .. import limits

_POSITION = re.compile(r"([A-Za-z]{0,9})([0-9]{0,12})")


def oversize(content: bytes) -> str | None:
    """What it has too much of, if anything. Raises ValueError if it is no .xlsx workbook."""
    try:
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
            parts = [part for part in map(archive.read, archive.infolist()) if b"<" in part[:10]]
        scan = _Scan()
        for part in parts:
            scan.read(part)
    except OverflowError:
        return f"{limits.TABLE_CELLS:,} cells"
    except Exception as error:  # A damaged archive raises whatever its compression or parser does.
        raise ValueError from error
    return f"{limits.WORDING:,} characters" if scan.characters() > limits.WORDING else None


class _Scan:
    def __init__(self) -> None:
        self._cells = self._row = self._column = self._width = self._height = 0
        self._lengths: list[int] = []
        self._uses = Counter[str]()
        self._shared = False
        self._tag = ""

    def read(self, part: bytes) -> None:
        if part.count(b"<") > 4 * limits.TABLE_CELLS:
            raise OverflowError
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.CharacterDataHandler = self._element, self._text
        parser.StartDoctypeDeclHandler = self._doctype
        self._cells += self._width * self._height
        self._row = self._column = self._width = self._height = 0
        self._shared = False
        parser.Parse(part, True)

    def characters(self) -> int:
        """Of shared texts, counted once for each cell that shows them."""
        known = (
            (int(text), uses) for text, uses in self._uses.items() if text.isdecimal() and len(text) < 20
        )
        return sum(self._lengths[at] * uses for at, uses in known if at < len(self._lengths))

    def _element(self, name: str, attributes: dict[str, str]) -> None:
        self._tag = tag = name.rpartition(":")[2]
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
            self._shared = attributes.get("t") == "s"
        elif tag in ("v", "is", "f"):  # Cells that are only coloured take no room.
            self._width, self._height = max(self._width, self._column), max(self._height, self._row, 1)
            self._limit(self._width * self._height)

    def _text(self, text: str) -> None:
        if self._tag == "v" and self._shared:
            self._uses[text.strip()] += 1
        elif self._lengths and not self._column:
            self._lengths[-1] += len(text) if self._tag == "t" else 0

    def _doctype(self, *_: object) -> None:
        raise ValueError

    def _limit(self, cells: int) -> None:
        if self._cells + cells > limits.TABLE_CELLS:
            raise OverflowError
