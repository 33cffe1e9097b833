"""Lay out each kind of plot as a Drawing. One fits a phone, or one column of a paper."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from .drawing import (
    INK,
    MUTED,
    RULE,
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
    wrapped,
)

WIDTH = 360
# ColorBrewer's purple to orange, which is safe for colour-blind readers and takes no party's colour.
_SHADES = ("#b35806", "#e08214", "#fdb863", "#fee0b6", "#efefef", "#d8daeb", "#b2abd2", "#9186bd", "#542788")
# A tile keeps its colour on a dark page, so its figure has inks of its own.
_ON_LIGHT, _ON_DARK = "#111111", "#fefefe"
# With less room for the dots, an interval's figures go on a second line.
_LEAST_PLOT = 150


class Axis(NamedTuple):
    low: float
    high: float
    show: Callable[[float], str]
    # Where "no effect" or "neutral" lies.
    rule: float | None = None
    # What its low and its high end stand for.
    ends: tuple[str, str] | None = None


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
    # The interval in figures.
    span: str = ""
    # Where missing answers could put the estimate.
    reach: tuple[float, float] | None = None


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


def round_ends(values: Sequence[float | None], symmetric: bool = False) -> tuple[float, float]:
    """Choose round ends for an axis that takes in 0 and all the values."""
    known = [value for value in values if value is not None]
    most = max(map(abs, known), default=0.0)
    if most < 1e-9:
        most = 1.0
    unit = 10 ** math.floor(math.log10(most))
    end = unit * next(step for step in (1, 2, 4, 6, 8, 10) if step * unit >= most * (1 - 1e-9))
    return (-end if symmetric or min(known, default=0) < 0 else 0.0), end


def toward(ends: tuple[str, str] | None) -> tuple[str, str] | None:
    """Word the ends for an axis that stops short of a measure's own, or that shows differences."""
    return ends and (f"toward {ends[0]}", f"toward {ends[1]}")


def forest(title: str, rows: Sequence[ForestRow], axis: Axis) -> Drawing:
    """Draw a dot and an interval for each row, under its heading."""
    room = min(150, max(text_width(row.label, 11.5) for row in rows))
    text, span = (
        max(text_width(row.text, 11.5) for row in rows),
        max(_span_width(row.span) for row in rows),
    )
    left = room + 14
    stacked = span > 0 and WIDTH - left - text - span - 16 < _LEAST_PLOT
    right, step = WIDTH - 12 - (max(text, span) if stacked else text + span + 4), 27 if stacked else 18

    def x(value: float) -> float:
        return left + (right - left) * min(1, max(0, (value - axis.low) / (axis.high - axis.low)))

    ticks = [axis.low + (axis.high - axis.low) * step / 4 for step in range(5)]
    marks, y = _titled(title, WIDTH)
    for heading, group in groupby(rows, lambda row: row.heading):
        members = list(group)
        if heading:
            marks.append(Label(0, y + 15, fitted(heading, WIDTH, 13), size=12.5, bold=True))
            y += 20
        bottom = y + step * len(members)
        marks += [line(x(tick), y, x(tick), bottom) for tick in ticks]
        if axis.rule is not None:
            marks.append(line(x(axis.rule), y, x(axis.rule), bottom, MUTED))
        for row in members:
            parts: list[Mark] = [
                Label(0, y + 13, fitted(row.label, room, 11.5), size=11.5, ink=MUTED),
                Label(WIDTH - (span + 4 if span and not stacked else 0), y + 13, row.text, "end", 11.5),
            ]
            if row.span:
                parts.append(Label(WIDTH, y + (24 if stacked else 13), row.span, "end", 10, MUTED))
            if row.reach:
                ends = x(row.reach[0]), x(row.reach[1])
                parts.append(box(ends[0], y + 3, ends[1] - ends[0], 12, RULE))
            if row.low is not None and row.high is not None:
                parts.append(line(x(row.low), y + 9, x(row.high), y + 9, colour(row.series), 2))
            if row.estimate is not None:
                parts.append(marker(x(row.estimate), y + 9, row.series, row.hollow))
            marks.append(Link(row.address, row.tip, box(0, y, WIDTH, step), parts))
            y += step
        y += 4
    marks += [Label(x(tick), y + 12, axis.show(tick), "middle", 11, MUTED) for tick in ticks[::2]]
    ends = _ends(axis.ends, (left + right) / 2, y + 28) if axis.ends else []
    return Drawing(title, WIDTH, max([y + 18, *(end.y + 5 for end in ends)]), [*marks, *ends])


def _span_width(span: str) -> float:
    """Estimate an interval's width. A percent sign takes half a letter more."""
    return text_width(span, 9.5) + 4 * span.count("%")


def _ends(words: tuple[str, str], middle: float, y: float) -> list[Label]:
    """Label the ends on either side of the middle of an axis, pointing outwards."""
    low, high = wrapped(words[0], middle - 26, 10.5, 4), wrapped(words[1], WIDTH - middle - 26, 10.5, 4)
    return [
        *(Label(middle - 24, y + 13 * at, text, "end", 11) for at, text in enumerate(low)),
        Label(middle, y, "←  →", "middle", 11),
        *(Label(middle + 24, y + 13 * at, text, "start", 11) for at, text in enumerate(high)),
    ]


def heat_map(
    title: str, rows: Mapping[str, str], columns: Sequence[str], tiles: dict[tuple[str, int], Tile]
) -> Drawing:
    """Draw a heat map. `rows` has the words for each key of `tiles`."""
    widest = max(text_width(words, 10) for words in rows.values())
    room = min(widest + 1, max(170, min(240, WIDTH - 6 - 27 * len(columns))))
    size, left = max(27, min(80, (WIDTH - room - 6) / len(columns))), room + 6
    width = max(WIDTH, left + size * len(columns))
    marks, y = _titled(title, width)
    heads, y = _column_names(columns, left, size, y)
    marks += heads
    for key, words in rows.items():
        lines = wrapped(words, room, 9.5, 4)
        height = max(18, 11.5 * len(lines) + 3)
        top = y + height / 2 - 5.75 * len(lines) + 9
        marks += [Label(room, top + 11.5 * at, text, "end", 10.5) for at, text in enumerate(lines)]
        marks += [
            _tile(tile, left + size * column, y, size - 1, height)
            for column in range(len(columns))
            if (tile := tiles.get((key, column)))
        ]
        y += height + 1
    y += 10
    marks += [box(width - 215 + 16 * at, y, 16, 10, shade) for at, shade in enumerate(_SHADES)]
    marks += [
        Label(width - 220, y + 9, "0 disagrees", "end", 11, MUTED),
        Label(width - 66, y + 9, "1 agrees", size=11, ink=MUTED),
    ]
    return Drawing(title, width, y + 16, marks)


def _column_names(columns: Sequence[str], left: float, size: float, y: float) -> tuple[list[Label], float]:
    """Label the columns, level if the names fit and else upright. Also returns where the columns begin."""
    names = [fitted(column, 150, 11) for column in columns]
    broken = [
        re.findall(rf".{{1,{int(size / text_width('n', 11)) - 1}}}(?:[- ]|$)|.+", name) for name in names
    ]
    middles = [left + size * (at + 0.5) for at in range(len(names))]
    if all(len(lines) <= 3 and text_width(part, 11) < size for lines in broken for part in lines):
        y += 13 * max(map(len, broken)) + 5
        return [
            Label(x, y - 5 - 13 * up, part, "middle", 11)
            for x, lines in zip(middles, broken, strict=True)
            for up, part in enumerate(lines[::-1])
        ], y
    y += max(text_width(name, 11) for name in names) + 14
    return [Label(x + 4, y - 5, name, size=11, angle=90) for x, name in zip(middles, names, strict=True)], y


def _tile(tile: Tile, x: float, y: float, width: float, height: float) -> Link:
    """Draw a tile. A wedge grows with the gap: at the top where that is above 0, and else at the foot."""
    shade = round(tile.value * 8)
    ink = _ON_DARK if shade in (0, 8) else _ON_LIGHT
    text = f"{tile.value:.2f}".removeprefix("0")[:3]
    parts: list[Mark] = [
        box(x, y, width, height, _SHADES[shade]),
        Label(x + width / 2 - 1, y + height / 2 + 4, text, "middle", 10, ink),
    ]
    if tile.gap is not None and abs(tile.gap) >= 0.1:
        side, corner, edge = 2 + 7 * abs(tile.gap), x + width, y if tile.gap > 0 else y + height
        inward = edge + math.copysign(side, tile.gap)
        parts.append(Path(((corner - side, edge), (corner, edge), (corner, inward)), fill=ink))
    return Link(tile.address, tile.tip, box(x, y, width, height), parts)


def slopes(title: str, models: Sequence[str], columns: dict[str, dict[int, Rank]]) -> Drawing:
    """Draw a column for each ranking of the models, known by their positions. A band joins ties."""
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
    lines = wrapped(title, width, 13, 3)
    y = 16 * len(lines) + 5
    marks: list[Mark] = [Label(0, 14 + 16 * at, text, size=13, bold=True) for at, text in enumerate(lines)]
    return [*marks, line(0, y, width, y, INK)], y + 4
