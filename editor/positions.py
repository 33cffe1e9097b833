"""Convert between the compiler's offsets and an editor's positions.

The compiler counts characters in text that has plain line feeds and no byte-order mark. An editor counts
code units, mostly of UTF-16, in the text as it holds it.
"""

from bisect import bisect_right
from itertools import accumulate

from lsprotocol.types import Position, Range
from pygls.workspace import PositionCodec

from ..dsl.source import Source

BOM = "\ufeff"


class Positions:
    def __init__(self, text: str, codec: PositionCodec) -> None:
        self.text = text.removeprefix(BOM).replace("\r\n", "\n").replace("\r", "\n")
        self._source = Source("", "", self.text)
        self._units = codec.client_num_units
        self._mark = self._units(BOM) if text.startswith(BOM) else 0

    def offset(self, position: Position) -> int:
        """Convert a position to an offset. One past the end of its line means that end."""
        *before, line = self.text.split("\n")[: position.line + 1]
        if len(before) < position.line:
            return len(self.text)
        units = position.character - (0 if before else self._mark)
        column = bisect_right(list(accumulate(map(self._units, line))), units)
        return sum(map(len, before)) + len(before) + column

    def range(self, start: int, end: int) -> Range:
        return Range(self._position(start), self._position(end))

    def _position(self, offset: int) -> Position:
        line, column = self._source.position(offset)
        units = self._units(self.text[offset - column + 1 : offset])
        return Position(line - 1, units + (self._mark if line == 1 else 0))
