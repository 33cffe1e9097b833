"""Lay out text for a terminal, where a Chinese character is two columns wide."""

import textwrap
from collections.abc import Collection, Sequence

from rich.cells import cell_len, chop_cells

from ..dsl.diagnostics import printable

WIDTH = 80


def columns(rows: Sequence[Sequence[str]], right: Collection[int] = (), indent: str = "  ") -> list[str]:
    """`right` holds the positions of the columns that align right. Empty columns are left out."""
    rows = [[printable(cell).replace("\n", " ") for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def padded(position: int, cell: str) -> str:
        gap = " " * (widths[position] - cell_len(cell))
        return gap + cell if position in right else cell + gap

    return [
        (indent + "  ".join(padded(at, cell) for at, cell in enumerate(row) if widths[at])).rstrip()
        for row in rows
    ]


def paragraph(text: str, first: str = "", rest: str | None = None) -> list[str]:
    rest = " " * cell_len(first) if rest is None else rest
    room = WIDTH - max(cell_len(first), cell_len(rest))
    lines = textwrap.wrap(printable(text), room, break_on_hyphens=False)
    pieces = [piece for line in lines for piece in chop_cells(line, room)]
    return [(rest if position else first) + piece for position, piece in enumerate(pieces)]


def bar(
    estimate: float | None, low: float | None, high: float | None, ends: tuple[float, float], width: int = 17
) -> str:
    """A dot and its interval on a scale from `ends[0]` to `ends[1]`, with a mark at the middle."""
    if estimate is None or ends[0] >= ends[1]:
        return ""

    def at(value: float) -> int:
        return min(width - 1, max(0, round((value - ends[0]) / (ends[1] - ends[0]) * (width - 1))))

    cells = ["·"] * width
    cells[width // 2] = "┊"
    if low is not None and high is not None:
        for position in range(at(low), at(high) + 1):
            cells[position] = "┼" if position == width // 2 else "─"
    cells[at(estimate)] = "●"
    return "".join(cells)
