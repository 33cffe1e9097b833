"""Lay out text for a terminal, where a Chinese character is two columns wide."""

from collections.abc import Collection, Iterable, Sequence
from itertools import chain, islice, zip_longest
from typing import TYPE_CHECKING

from rich.cells import cell_len, chop_cells

from ...base.words import printable

if TYPE_CHECKING:
    from ...analysis.results import Finding

WIDTH = 80
BAR_WIDTH = 17
_WIDEST_CELL = 38
# A brief report shows about this many figures of measures, and of each family.
MOST_FIGURES, MOST_COMPARISONS, MOST_ROWS, MOST_ITEMS = 60, 12, 20, 10


def columns(rows: Sequence[Sequence[str]], right: Collection[int] = (), indent: str = "  ") -> list[str]:
    """Align rows in columns, without the empty ones. `right` has the positions of those that align right."""
    rows = [[" ".join(printable(cell).replace("\t", " ").splitlines()) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def padded(position: int, cell: str) -> str:
        gap = " " * (widths[position] - cell_len(cell))
        return gap + cell if position in right else cell + gap

    return [
        (indent + "  ".join(padded(at, cell) for at, cell in enumerate(row) if widths[at])).rstrip()
        for row in rows
    ]


def stacked(sections: Iterable[Sequence[str]]) -> str:
    """Join sections with a blank line between them. An empty one is left out."""
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def sentences(findings: "Sequence[Finding]") -> list[str]:
    marks = {"caution": "! ", "result": "• "}
    return [line for found in findings for line in paragraph(found.text, marks[found.kind])]


def paragraph(text: str, first: str = "", rest: str | None = None) -> list[str]:
    rest = " " * cell_len(first) if rest is None else rest
    room = WIDTH - max(cell_len(first), cell_len(rest))
    return [(rest if position else first) + line for position, line in enumerate(wrap_words(text, room))]


def under(headings: Sequence[str], table: list[list[str]], right: Collection[int]) -> list[str]:
    """Put a table's rows under their headings. A first cell that is too long gets a line of its own."""
    indent = "    " if any(headings) else "  "
    room = WIDTH - max(map(cell_len, columns([row[1:] for row in table], indent=indent))) - 2
    fits = [cell_len(row[0]) <= room for row in table]
    header, *rows = columns(
        [[row[0] if fit else "", *row[1:]] for row, fit in zip(table, fits, strict=True)], right, indent
    )
    lines = [header]
    for position, row in enumerate(rows):
        if headings[position] and (position == 0 or headings[position] != headings[position - 1]):
            lines += paragraph(headings[position], "  ")
        lines += [row] if fits[position + 1] else [*paragraph(table[position + 1][0], indent), row]
    return [
        piece for line in lines for piece in (paragraph(line, indent) if cell_len(line) > WIDTH else [line])
    ]


def fitting(header: Sequence[str], rows: Sequence[Sequence[str]], right: Collection[int]) -> list[str]:
    """Fit any table into the terminal, whole. Its leading columns of text are its keys.

    If it is too wide, the first keys become headings, and then the other columns come in several parts.
    """
    count = len(header)
    keys = min([*right, count - 1])

    def laid(lifted: int, shown: Sequence[int], some: Sequence[Sequence[str]]) -> list[str]:
        widths = [max(8, *map(cell_len, [*header[at].split(), widest[at]])) for at in shown]
        heads = _row_lines([header[at] for at in shown], widths, downward=False)
        cells = [_row_lines([row[at] for at in shown], widths) for row in some]
        aligned = [position for position, at in enumerate(shown) if at in right]
        lines = iter(columns([*heads, *chain(*cells)], aligned, "    " if lifted else "  "))
        result, last = list(islice(lines, len(heads))), ""
        for row, own in zip(some, cells, strict=True):
            heading = ", ".join(filter(None, row[:lifted]))
            if heading != last:
                result += paragraph(heading, "  ")
            result += islice(lines, len(own))
            last = heading
        return result

    def fits(lifted: int, shown: Sequence[int]) -> bool:
        return max(map(cell_len, laid(lifted, shown, [widest]))) <= WIDTH

    longest = (max(map(cell_len, column)) for column in zip(*rows, strict=True))
    widest = ["n" * min(_WIDEST_CELL, width) for width in longest]
    for lifted in range(min(keys, 2) + 1):
        if lifted < max(keys, 1) and fits(lifted, range(lifted, count)):
            return laid(lifted, range(lifted, count), rows)
    lifted = next(
        (n for n in range(keys) if all(fits(n, [*range(n, keys), at]) for at in range(keys, count))), keys
    )
    parts = [[*range(lifted, keys), keys]]
    for at in range(keys + 1, count):
        if not fits(lifted, [*parts[-1], at]):
            parts.append([*range(lifted, keys)])
        parts[-1].append(at)
    return [line for part in parts for line in ["", *laid(lifted, part, rows)]][1:]


def _row_lines(cells: Sequence[str], widths: Sequence[int], downward: bool = True) -> list[tuple[str, ...]]:
    """Turn a row into the lines that its wrapped cells take."""
    wrapped = [wrap_words(cell, min(width, _WIDEST_CELL)) for cell, width in zip(cells, widths, strict=True)]
    if downward:
        return list(zip_longest(*wrapped, fillvalue=""))
    return list(zip_longest(*(lines[::-1] for lines in wrapped), fillvalue=""))[::-1]


def wrap_words(text: str, room: int) -> list[str]:
    lines: list[str] = []
    for word in printable(text).split():
        if lines and cell_len(lines[-1]) + 1 + cell_len(word) <= room:
            lines[-1] += f" {word}"
        else:
            lines += chop_cells(word, room)
    return lines


def bar(estimate: float | None, low: float | None, high: float | None, ends: tuple[float, float]) -> str:
    """Draw a dot and its interval on a scale between `ends`, with a mark at the middle."""
    least, most = ends
    if estimate is None or least >= most:
        return ""
    middle, last = BAR_WIDTH // 2, BAR_WIDTH - 1

    def at(value: float) -> int:
        return min(last, max(0, round((value - least) / (most - least) * last)))

    cells = ["·"] * BAR_WIDTH
    cells[middle] = "┊"
    if low is not None and high is not None:
        for position in range(at(low), at(high) + 1):
            cells[position] = "┼" if position == middle else "─"
    cells[at(estimate)] = "●"
    return "".join(cells)
