"""The few marks that every plot is made of. `svg` paints them into the page, and `figures` into files.

Lengths are in CSS pixels, from the top left.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from rich.cells import cell_len, set_cell_size

from ..terminal.layout import wrap_words
from ..wording import one_line

INK, MUTED, RULE, WASH, PAPER = "#1c2430", "#5b6572", "#d9dde3", "#f1f3f6", "#ffffff"
# Okabe and Ito's colours, which stay apart for colour-blind readers. Each series also has its own shape.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333")
_SHAPES = (
    (),
    ((-0.88, -0.88), (0.88, -0.88), (0.88, 0.88), (-0.88, 0.88)),
    ((0, -1.25), (1.25, 0), (0, 1.25), (-1.25, 0)),
    ((0, -1.2), (1.2, 0.95), (-1.2, 0.95)),
    ((0, 1.2), (1.2, -0.95), (-1.2, -0.95)),
    ((1.2, 0), (-0.95, 1.2), (-0.95, -1.2)),
)
# The series of a figure that belongs to no one language: a black dot.
PLAIN = 6

Point = tuple[float, float]


class Path(NamedTuple):
    """A line through the points or, with a fill, the shape that they enclose."""

    points: tuple[Point, ...]
    stroke: str | None = None
    width: float = 1
    fill: str | None = None


class Circle(NamedTuple):
    x: float
    y: float
    radius: float
    fill: str
    stroke: str


class Label(NamedTuple):
    """`y` is the baseline. `angle` turns it anticlockwise."""

    x: float
    y: float
    text: str
    anchor: Literal["start", "middle", "end"] = "start"
    size: float = 12
    ink: str = INK
    bold: bool = False
    angle: float = 0


class Link(NamedTuple):
    """Marks that lead to a view of the explorer, from anywhere in `area`."""

    address: dict[str, str]
    tip: str
    area: Path
    marks: "list[Mark]"


Mark = Path | Circle | Label | Link


@dataclass(frozen=True)
class Drawing:
    title: str
    width: float
    height: float
    marks: list[Mark]


# A chart's panels, and a note of what they leave out.
Drawn = tuple[list[Drawing], str]


def line(x1: float, y1: float, x2: float, y2: float, stroke: str = RULE, width: float = 1) -> Path:
    return Path(((x1, y1), (x2, y2)), stroke, width)


def box(x: float, y: float, width: float, height: float, fill: str | None = None) -> Path:
    return Path(((x, y), (x + width, y), (x + width, y + height), (x, y + height)), fill=fill)


def colour(series: int) -> str:
    return _COLOURS[series % len(_COLOURS)]


def marker(x: float, y: float, series: int, hollow: bool = False, radius: float = 4) -> Path | Circle:
    ink = colour(series)
    fill = PAPER if hollow else ink
    if shape := _SHAPES[series % len(_SHAPES)]:
        return Path(tuple((x + dx * radius, y + dy * radius) for dx, dy in shape), ink, 1.2, fill)
    return Circle(x, y, radius, fill, ink)


def text_width(text: str, size: float = 12) -> float:
    """Estimate a text's width. The reader's fonts are unknown."""
    return cell_len(text) * size * 0.57


def fitted(text: str, room: float, size: float = 12) -> str:
    """Shorten a text in the middle, because long names tend to differ at their ends."""
    text = one_line(text)
    most = int(room / text_width("n", size) + 1e-6)
    if cell_len(text) <= most:
        return text
    tail = set_cell_size(text[::-1], (most - 1) // 2)[::-1]
    return f"{set_cell_size(text, most // 2).rstrip()}…{tail.lstrip()}"


def wrapped(text: str, room: float, size: float, most: int) -> list[str]:
    """Wrap a text into at most `most` lines. The last ends in … where text is left out."""
    width = max(2, int(room / text_width("n", size)))
    lines = wrap_words(one_line(text)[: width * most + 1], width)
    if lines[most:]:
        lines[most - 1 :] = [f"{set_cell_size(lines[most - 1], width - 1).rstrip()}…"]
    return lines
