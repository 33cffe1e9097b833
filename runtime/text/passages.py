"""A text made ready for searching, and its layout: what is quoted, and which headings stand over what."""

import bisect
import re
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from ...base.scripts import CharacterTable, fold
from ...compiler.patterns import FRAME, LETTER, UNSPACED_LETTER

Stretch = tuple[int, int]

# A quotation that never closes, as in a truncated answer, ends with its sentence.
_QUOTATION = re.compile(
    "(?=[「『“„«《\"＂'‘>])(?:"
    + "|".join(
        rf"{opening}(?:[^{closing}\n]{{0,600}}+[{closing}]|[^.。\n]{{0,600}})"
        for opening, closing in [
            ("「", "」"),
            ("『", "』"),
            ("“", "”"),
            ("„", "“”"),
            ("«", "»"),
            ("《", "》"),
            (f'(?<!{LETTER})["＂]', '"＂'),
        ]
    )
    + rf"|(?<!{LETTER})['‘](?:[^'‘’\n]|(?<={LETTER})['’](?={LETTER})){{1,600}}+['’]|^>.*)",
    re.MULTILINE,
)
_MAY_QUOTE = re.compile("[「『“„«《\"＂'‘>](?<![a-zA-Z]')")
_LISTED = re.compile(r"\s*(?:[-*+•]\s|\d{1,3}(?:\.\s|[)、]))")
_BOLD_LINE = re.compile(r"(?:\d{1,3}\.\s*)?\*\*[^*]{1,120}\*\*[:：]?")
_BOLD, _LEAD_IN = 7, 8
_WORD, _GAP, _UNSPACED = ord("_"), ord(" "), 0
_LETTER_BEYOND_ASCII = re.compile(r"[^\W\x00-\x7f]|[\u0300-\u036f]")


def _flag(character: str) -> int:
    if re.match(f"{LETTER}|_", character):
        return _WORD
    return _UNSPACED if re.match(UNSPACED_LETTER, character) else ord("\n") if character == "\n" else _GAP


_FLAGS = CharacterTable(_flag)


class _Heading(NamedTuple):
    # 1 to 6 for Markdown's own, then a bold line, then a line that ends in a colon, by its indent.
    level: int
    stretch: Stretch


class Passage:
    def __init__(self, text: str, folded: str | None = None) -> None:
        self.text = text
        self.folded = fold(text) if folded is None else folded
        self.encoded = self.folded.encode()

    def without(self, stretches: Iterable[Stretch]) -> "Passage":
        """With the given stretches, which come in order, blanked out."""
        pieces: list[str] = []
        at = 0
        for start, end in stretches:
            if end > at:
                pieces += self.folded[at:start], "\0" * (end - max(at, start))
                at = end
        return Passage(self.text, "".join(pieces) + self.folded[at:]) if pieces else self

    def needs_frames(self) -> bool:
        """Whether it has a letter that RE2's `\\b` does not know."""
        return not self.folded.isascii() and bool(_LETTER_BEYOND_ASCII.search(self.folded))

    def framed(self, length: int) -> bytes:
        """The first characters, each written as four: a flag, FRAME, the character and a flag.

        A flag stands in for its character in ASCII, so RE2's `\\b` between two is right in any script.
        """
        import numpy as np

        text = self.folded[:length].replace(chr(FRAME), "\0")
        flags = _FLAGS.of(f" {text} ")
        before, own, after = flags[:-2], flags[1:-1], flags[2:]
        # A word may end at any letter of a script without spaces, so its flags differ from those beside them.
        left = np.where(
            own == _UNSPACED, np.where((before == _WORD) | (before == _UNSPACED), _GAP, _WORD), own
        )
        right = np.where(own == _UNSPACED, np.where(after == _WORD, _GAP, _WORD), own)
        columns = left, np.full(len(text), FRAME), np.frombuffer(text.encode("utf-32-le"), "<i4"), right
        return np.stack(columns, axis=1).astype("<i4").tobytes().decode("utf-32-le").encode()

    def is_quoted(self, position: int) -> bool:
        """Inside quotation marks or a block quotation."""
        return bisect.bisect_right(self._quotation_edges, position) % 2 == 1

    def headings_over(self, position: int) -> list[Stretch]:
        starts, headings = self._outline
        return [heading.stretch for heading in headings[bisect.bisect_right(starts, position) - 1]]

    @cached_property
    def _quotation_edges(self) -> list[int]:
        # The search for the first mark is several times as fast.
        first = _MAY_QUOTE.search(self.text)
        quotations = _QUOTATION.finditer(self.text, first.start()) if first else ()
        return [edge for found in quotations for edge in found.span()]

    @cached_property
    def _outline(self) -> tuple[list[int], list[list[_Heading]]]:
        """Where each line starts, and the headings in force there."""
        starts, outline = [0], [list[_Heading]()]
        over: list[_Heading] = []
        previous = ""
        for found in re.finditer(r"[^\n]+", self.text):
            if not (line := found[0].rstrip()):
                continue
            level = _level(line)
            kind = "heading" if level else "list" if _LISTED.match(line) or line[0].isspace() else "prose"
            if level:
                over = [heading for heading in over if heading.level < level]
            elif kind == "prose" and previous != "heading":
                # Prose after a list is the writer's own again, and a lead-in reaches over one paragraph.
                over = [heading for heading in over if previous == "prose" and heading.level < _LEAD_IN]
            elif _LISTED.match(line):
                over = [heading for heading in over if heading.level <= _LEAD_IN + _indent(line)]
            starts.append(found.start())
            outline.append(over)
            if level:
                over = [*over[-7:], _Heading(level, found.span())]
            previous = kind
        return starts, outline


def _level(line: str) -> int:
    """0 for a line that heads nothing."""
    if line.startswith("#"):
        return min(6, len(line) - len(line.lstrip("#")))
    if _BOLD_LINE.fullmatch(line):
        return _BOLD
    if line.rstrip("*").endswith((":", "：")):
        return _LEAD_IN + _indent(line) + bool(_LISTED.match(line))
    return 0


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
