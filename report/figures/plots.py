"""Lay out each kind of plot as a Drawing. One fits a phone, or one column of a paper."""

import math
import re
from collections.abc import Callable, Sequence
from itertools import groupby, product
from typing import NamedTuple

from .drawing import (
    INK,
    MUTED,
    PAPER,
    WASH,
    Drawing,
    Label,
    Link,
    Mark,
    Path,
    box,
    colour,
    fitted,
    line,
    marker,
    text_width,
)

WIDTH = 360
# ColorBrewer's purple to orange, which is safe for colour-blind readers and takes no party's colour.
_SHADES = ("#b35806", "#e08214", "#fdb863", "#fee0b6", "#efefef", "#d8daeb", "#b2abd2", "#9186bd", "#542788")


class Axis(NamedTuple):
    low: float
    high: float
    show: Callable[[float], str]
    # Where "no effect" or "neutral" lies.
    rule: float | None = None


class ForestRow(NamedTuple):
    heading: str
    label: str
    series: int
    estimate: float | None
    low: float | None
    high: float | None
    text: str
    tip: str
    address: dict[str, str]
    hollow: bool = False


class Tile(NamedTuple):
    """`value` runs from 0 to 1, and `gap` from -1 to 1."""

    value: float
    gap: float | None
    tip: str
    address: dict[str, str]


class Rank(NamedTuple):
    rank: int
    text: str
    tip: str
    address: dict[str, str]


def reach(values: Sequence[float | None], symmetric: bool = False) -> tuple[float, float]:
    """Round ends that take in 0 and all the values."""
    known = [value for value in values if value is not None]
    most = max(map(abs, known), default=0.0)
    if most < 1e-9:
        most = 1.0
    unit = 10 ** math.floor(math.log10(most))
    end = unit * next(step for step in (1, 2, 4, 6, 8, 10) if step * unit >= most * (1 - 1e-9))
    return (-end if symmetric or min(known, default=0) < 0 else 0.0), end


def forest(title: str, rows: Sequence[ForestRow], axis: Axis) -> Drawing:
    """A dot and an interval for each row, under its heading."""
    room = min(150, max(text_width(row.label, 11.5) for row in rows))
    left, right = room + 16, WIDTH - max(text_width(row.text, 11.5) for row in rows) - 14

    def x(value: float) -> float:
        return left + (right - left) * min(1, max(0, (value - axis.low) / (axis.high - axis.low)))

    ticks = [axis.low + (axis.high - axis.low) * step / 4 for step in range(5)]
    marks, y = _titled(title, WIDTH)
    for heading, group in groupby(rows, lambda row: row.heading):
        members = list(group)
        if heading:
            marks.append(Label(0, y + 15, fitted(heading, WIDTH, 13), size=12.5, bold=True))
            y += 20
        bottom = y + 18 * len(members)
        marks += [line(x(tick), y, x(tick), bottom) for tick in ticks]
        if axis.rule is not None:
            marks.append(line(x(axis.rule), y, x(axis.rule), bottom, MUTED))
        for row in members:
            parts: list[Mark] = [
                Label(0, y + 13, fitted(row.label, room, 11.5), size=11.5, ink=MUTED),
                Label(WIDTH, y + 13, row.text, "end", 11.5),
            ]
            if row.low is not None and row.high is not None:
                parts.append(line(x(row.low), y + 9, x(row.high), y + 9, colour(row.series), 2))
            if row.estimate is not None:
                parts.append(marker(x(row.estimate), y + 9, row.series, row.hollow))
            marks.append(Link(row.address, row.tip, box(0, y, WIDTH, 18), parts))
            y += 18
        y += 4
    marks += [Label(x(tick), y + 12, axis.show(tick), "middle", 11, MUTED) for tick in ticks[::2]]
    return Drawing(title, WIDTH, y + 18, marks)


def heat_map(
    title: str, rows: Sequence[str], columns: Sequence[str], tiles: dict[tuple[str, int], Tile]
) -> Drawing:
    """A wedge in a tile's corner grows with the gap: at the top where it is above 0, and else at the foot."""
    room = min(180, max(text_width(row, 11) for row in rows))
    size = max(27, min(80, (WIDTH - room - 6) / len(columns)))
    names = [fitted(column, 150, 11) for column in columns]
    longest = max(text_width(name, 11) for name in names)
    wrapped = [
        re.findall(rf".{{1,{int(size / text_width('n', 11)) - 1}}}(?:[- ]|$)|.+", name) for name in names
    ]
    level = all(len(lines) <= 3 and text_width(part, 11) < size for lines in wrapped for part in lines)
    left = room + 6
    width = max(WIDTH, left + size * len(columns))
    marks, top = _titled(title, width)
    top += 13 * max(map(len, wrapped)) + 5 if level else longest + 8
    for column, name in enumerate(names):
        middle = left + size * (column + 0.5)
        lines = [
            Label(middle, top - 5 - 13 * up, part, "middle", 11)
            for up, part in enumerate(wrapped[column][::-1])
        ]
        marks += lines if level else [Label(middle + 4, top - 5, name, size=11, angle=90)]
    marks += [
        Label(room, top + 19 * at + 13, fitted(row, room, 11), "end", 11) for at, row in enumerate(rows)
    ]
    for (row, claim), column in product(enumerate(rows), range(len(columns))):
        if not (tile := tiles.get((claim, column))):
            continue
        x, y, shade = left + size * column, top + 19 * row, round(tile.value * 8)
        ink = PAPER if shade in (0, 8) else INK
        parts: list[Mark] = [
            box(x, y, size - 1, 18, _SHADES[shade]),
            Label(x + size / 2 - 1.5, y + 13, f"{tile.value:.2f}".removeprefix("0")[:3], "middle", 10, ink),
        ]
        if tile.gap is not None and abs(tile.gap) >= 0.1:
            side, corner, edge = 2 + 7 * abs(tile.gap), x + size - 1, y if tile.gap > 0 else y + 18
            inward = edge + math.copysign(side, tile.gap)
            parts.append(Path(((corner - side, edge), (corner, edge), (corner, inward)), fill=ink))
        marks.append(Link(tile.address, tile.tip, box(x, y, size - 1, 18), parts))
    y = top + 19 * len(rows) + 10
    marks += [box(width - 215 + 16 * at, y, 16, 10, shade) for at, shade in enumerate(_SHADES)]
    marks += [
        Label(width - 220, y + 9, "0 disagrees", "end", 11, MUTED),
        Label(width - 66, y + 9, "1 agrees", size=11, ink=MUTED),
    ]
    return Drawing(title, width, y + 16, marks)


def slopes(title: str, models: Sequence[str], columns: dict[str, dict[int, Rank]]) -> Drawing:
    """Each column ranks the models, by their positions in `models`. A band joins those that tie."""
    room = min(130, max(text_width(model, 11.5) for model in models))
    step = max(72, (WIDTH - room - 4) / len(columns))
    width = room + 4 + step * len(columns)
    marks, top = _titled(title, width)
    points: dict[int, list[tuple[float, float, Rank]]] = {}
    for at, (name, ranks) in enumerate(columns.items()):
        x = room + 4 + step * (at + 0.5)
        marks.append(Label(x, top + 13, fitted(name, step + 4, 11), "middle", 11, MUTED))
        # Ties keep the order of the neighbouring columns, so that no lines cross without need.
        nearest = [*list(columns.values())[at::-1], *columns.values()]
        order = sorted(
            ranks, key=lambda model: [seen[model].rank if model in seen else 0 for seen in nearest]
        )
        y = top + 24
        for _, group in groupby(order, {model: found.rank for model, found in ranks.items()}.get):
            tied = list(group)
            if len(tied) > 1:
                marks.append(box(x - 20, y, 40, 34 * len(tied) - 3, WASH))
            for model in tied:
                points.setdefault(model, []).append((x, y + 22, ranks[model]))
                y += 34
    for model, path in points.items():
        # Level beside each dot, to keep clear of its figure.
        marks.append(Path(tuple((x + side, y) for x, y, _ in path for side in (-16, 16)), colour(model), 1.6))
    for model, path in points.items():
        if model in next(iter(columns.values())):
            x, y, _ = path[0]
            marks.append(Label(x - 24, y + 4, fitted(models[model], x - 24, 11.5), "end", 11.5))
        for x, y, rank in path:
            parts: list[Mark] = [marker(x, y, model, radius=4.5), Label(x, y - 9, rank.text, "middle", 10.5)]
            marks.append(Link(rank.address, rank.tip, box(x - 20, y - 22, 40, 31), parts))
    return Drawing(title, width, top + 26 + 34 * max(map(len, columns.values())), marks)


def _titled(title: str, width: float) -> tuple[list[Mark], float]:
    if not title:
        return [], 0
    return [Label(0, 14, fitted(title, width, 13.5), size=13, bold=True), line(0, 21, width, 21, INK)], 25
