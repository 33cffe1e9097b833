"""Lay out text for a terminal, where a Chinese character is two columns wide."""

from collections.abc import Collection, Sequence

from rich.cells import cell_len, chop_cells

from ..dsl.diagnostics import printable

WIDTH = 80


def columns(rows: Sequence[Sequence[str]], right: Collection[int] = (), indent: str = "  ") -> list[str]:
    """`right` holds the positions of the columns that align right. Empty columns are left out."""
    rows = [[" ".join(printable(cell).replace("\t", " ").splitlines()) for cell in row] for row in rows]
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
    return [(rest if position else first) + line for position, line in enumerate(_wrapped(text, room))]


def under(headings: Sequence[str], table: list[list[str]], right: Collection[int]) -> list[str]:
    """A table's rows under their headings. A first cell too long for its column gets a line of its own."""
    indent = "    " if any(headings) else "  "
    room = WIDTH - max(map(cell_len, columns([row[1:] for row in table], indent=indent))) - 2
    fits = [cell_len(row[0]) <= room for row in table]
    header, *rows = columns(
        [[row[0] * fit, *row[1:]] for row, fit in zip(table, fits, strict=True)], right, indent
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
    """Any table. If it is too wide, its first columns become headings, and at worst each row a paragraph."""
    words = [
        _wrapped(name, max(8, *(cell_len(row[at]) for row in rows), *map(cell_len, name.split())))
        for at, name in enumerate(header)
    ]
    depth = max(map(len, words))
    heads = list(zip(*([""] * (depth - len(parts)) + parts for parts in words), strict=True))
    for lifted in range(len(header)):
        shifted = [at - lifted for at in right]
        lines = columns([row[lifted:] for row in (*heads, *rows)], shifted, "    " if lifted else "  ")
        if max(map(cell_len, lines)) <= WIDTH:
            laid, last = [line for line in lines[:depth] if line], ""
            for row, line in zip(rows, lines[depth:], strict=True):
                heading = ", ".join(filter(None, row[:lifted]))
                laid += [*paragraph(heading * (heading != last), "  "), line]
                last = heading
            return laid
        if lifted in right:
            break  # A number means nothing without its column's name.
    described = (
        "; ".join(f"{name} {cell}" for name, cell in zip(header, row, strict=True) if cell) for row in rows
    )
    return [line for text in described for line in paragraph(text, "  ", "    ")]


def _wrapped(text: str, room: int) -> list[str]:
    lines: list[str] = []
    for word in printable(text).split():
        if lines and cell_len(lines[-1]) + 1 + cell_len(word) <= room:
            lines[-1] += f" {word}"
        else:
            lines += chop_cells(word, room)
    return lines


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
