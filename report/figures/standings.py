"""Draw a trend as a line over dates, and a leaderboard as a forest plot with ranks."""

import math
from collections.abc import Sequence
from datetime import datetime

from ...analysis.results import POOLED, Results
from ...analysis.tables import LeaderboardRow, TrendRow
from ..findings.standings import kinds, place_of, ranks, without_variants
from ..wording import figure, grouped, interval, label, short_names
from .drawing import MUTED, Drawing, Drawn, Label, Link, Mark, Path, box, colour, fitted, line, marker
from .forests import MOST_PANELS
from .plots import WIDTH, Axis, ForestRow, forest, round_ends, toward

_LEFT, _RIGHT, _TOP, _BOTTOM = 44, WIDTH - 12, 32, 172


def scale(results: Results, rows: Sequence[TrendRow | LeaderboardRow]) -> tuple[float, float]:
    """Return the measure's own limits, or else round ones."""
    low, high = results.run.plan.audit.measures[rows[0]["measure"]].bounds or (0, 0)
    values = [value for row in rows for value in (row["estimate"], row["low"], row["high"])]
    return (low, high) if low < high else round_ends(values)


def trend(results: Results, measure: str) -> Drawn:
    rows = without_variants([row for row in results.tables.get("trend", []) if row["measure"] == measure])
    kind, axis = _axis(results, rows)
    times = [_time(row) for row in rows]
    models = short_names(list(grouped(rows, lambda row: row["model"])))
    panels = grouped(rows, lambda row: label(models[row["model"]], place_of(row), separator=" · "))
    span = min(times), max(times)
    return _some([_line(title, own, kind, axis, span) for title, own in panels.items()])


def leaderboard(results: Results, measure: str) -> Drawn:
    rows = without_variants(
        [row for row in results.tables.get("leaderboard", []) if row["measure"] == measure]
    )
    (kind, axis), names = _axis(results, rows), short_names(results.run.names)
    axis = axis._replace(ends=toward(results.run.plan.audit.measures[measure].ends))

    def shown(row: LeaderboardRow) -> ForestRow:
        name, text = label(ranks(row), names[row["model"]], separator="  "), figure(row["estimate"], kind)
        tip = f"{row['model']}: {text}, {interval(row['low'], row['high'], kind)}"
        tip += f". It ties with {', '.join(row['tied_with'])}" if row["tied_with"] else ""
        ends, address = (row["low"], row["high"]), _address(row, row["model"])
        return ForestRow(
            "", name, 0, row["estimate"], *ends, text, tip, address, row["rank"] != 1, interval(*ends, kind)
        )

    return _some(
        [forest(title, list(map(shown, own)), axis) for title, own in grouped(rows, place_of).items()]
    )


def _axis(results: Results, rows: Sequence[TrendRow | LeaderboardRow]) -> tuple[str, Axis]:
    kind = kinds(results).get(rows[0]["measure"], "mean")
    return kind, Axis(*_zoomed(results, rows), lambda tick: f"{tick:.0%}" if kind == "rate" else f"{tick:g}")


def _zoomed(results: Results, rows: Sequence[TrendRow | LeaderboardRow]) -> tuple[float, float]:
    """Choose four round steps that take in every interval. The whole scale would hide small gaps."""
    least, most = scale(results, rows)
    values = [
        value for row in rows for value in (row["estimate"], row["low"], row["high"]) if value is not None
    ]
    if values:
        for parts in (50, 20, 10, 5):
            step = (most - least) / parts
            low = min(least + math.floor((min(values) - least) / step) * step, most - 4 * step)
            if low + 4 * step >= max(values):
                return round(low, 12), round(low + 4 * step, 12)
    return least, most


def _line(title: str, rows: Sequence[TrendRow], kind: str, axis: Axis, span: tuple[float, float]) -> Drawing:
    def x(time: float) -> float:
        share = (time - span[0]) / (span[1] - span[0]) if span[0] < span[1] else 0.5
        return _LEFT + 8 + (_RIGHT - _LEFT - 16) * share

    def y(value: float) -> float:
        return _BOTTOM - (_BOTTOM - _TOP) * min(1, max(0, (value - axis.low) / (axis.high - axis.low)))

    marks: list[Mark] = [Label(0, 14, fitted(title, WIDTH, 13.5), size=13, bold=True)]
    for tick in (axis.low + (axis.high - axis.low) * step / 4 for step in range(5)):
        marks.append(line(_LEFT, y(tick), _RIGHT, y(tick)))
        marks.append(Label(_LEFT - 6, y(tick) + 4, axis.show(tick), "end", 11, MUTED))
    points = [(row, x(_time(row)), y(value)) for row in rows if (value := row["estimate"]) is not None]
    if len(points) > 1:
        marks.append(Path(tuple((across, up) for _, across, up in points), colour(0), 1.4))
    for row, across, up in points:
        low, high = row["low"], row["high"]
        parts: list[Mark] = [marker(across, up, 0, hollow=not row["significant"])]
        if low is not None and high is not None:
            parts.insert(0, line(across, y(low), across, y(high), colour(0), 2))
        tip = f"{row['run']}: {figure(row['estimate'], kind)}, {interval(low, high, kind)}"
        marks.append(Link(_address(row, row["run"]), tip, box(across - 6, _TOP, 12, _BOTTOM - _TOP), parts))
    # A date is named where there is room, and the last one always.
    free = float("inf")
    for row in reversed(rows):
        if (middle := min(max(x(_time(row)), 34), WIDTH - 34)) <= free:
            marks.append(Label(middle, _BOTTOM + 16, row["date"][:10], "middle", 11, MUTED))
            free = middle - 80
    return Drawing(title, WIDTH, _BOTTOM + 24, marks)


def _time(row: TrendRow) -> float:
    return datetime.fromisoformat(row["date"]).timestamp()


def _address(row: TrendRow | LeaderboardRow, model: str) -> dict[str, str]:
    place = {"language": row["language"], "variant": row["variant"]}
    known = {name: value for name, value in place.items() if value != POOLED}
    return {"measure": row["measure"], "model": model, **known}


def _some(panels: list[Drawing]) -> Drawn:
    note = f"The first {MOST_PANELS} of {len(panels):,} panels." if len(panels) > MOST_PANELS else ""
    return panels[:MOST_PANELS], note
