"""A file's text, and positions in it as people count them."""

import re
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property


def decoded(content: bytes) -> str | None:
    """With plain line ends. None unless it is UTF-8: UTF-16 may decode too, but with NUL characters."""
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return None
    return None if "\0" in text else text.replace("\r\n", "\n").replace("\r", "\n")


@dataclass(frozen=True)
class Source:
    # What spans call it, and what people are shown.
    name: str
    path: str
    text: str

    def position(self, offset: int) -> tuple[int, int]:
        """Line and column, from 1, in characters."""
        line = bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1] + 1

    def line_at(self, offset: int) -> str:
        start = self.text.rfind("\n", 0, offset) + 1
        end = self.text.find("\n", offset)
        return self.text[start : end if end >= 0 else None]

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]
