"""Forest plots of estimates, differences and tests: what each row says, and where it leads."""

import functools
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from ...analysis.measures.breakdown import Breakdown
from ...analysis.results import POOLED, ComparisonResult, MeasureResult, Place, Results
from ...analysis.tables import RobustnessRow
from ...base.words import counted
from ...compiler.model.audit import BASE
from ..asked import asked
from ..wording import (
    ALL_ORDERS,
    amount_or_mean,
    differs_by_probability,
    figure,
    grouped,
    interval,
    is_approximate,
    label,
    marked_p,
    missing_range,
    neutral,
    p_value,
    place_address,
    short_names,
    shown_as,
    sides,
    unanswered,
    variant_title,
)
from .drawing import PLAIN, Drawing, Drawn, Link
from .plots import Axis, ForestRow, forest, round_ends, toward

# A chart past these sizes cannot be read. It says what it leaves out, and the tables have it all.
MOST_PANELS, MOST_ROWS = 24, 120
# More lines than this would not fit a printed page, so they go on in another panel.
_LINES_ON_A_PAGE = 32
_UNANSWERED, _UNASKED = "‡ ", "§ "
_NOTES = {_UNANSWERED: "Some calls gave no answer.", _UNASKED: "Some calls were not made or not imported."}


class _Figure(NamedTuple):
    estimate: float | None
    low: float | None = None
    high: float | None = None


class Forests:
    def __init__(self, results: Results, breakdown: Breakdown) -> None:
        self._results, self._breakdown = results, breakdown
        self._names = short_names([model.name for model in results.models])
        self._audit = results.run.plan.audit
        self._series = {language: at for at, language in enumerate(self._audit.languages)}
        self._positions = {id(test): str(at) for at, test in enumerate(results.comparisons)}

    def measure(self, name: str, results: Sequence[MeasureResult]) -> Drawn:
        averaged = asked(row for row in self._results.over_orders if row.name == name)
        plain = [*averaged, *([row for row in results if row.place.is_plain] or results)]
        kind, bounds = shown_as(plain[0]), plain[0].bounds
        low, high = _axis_ends(plain)
        if bounds and bounds[0] < bounds[1] and not (kind == "rate" and high <= 0.1):
            low, high = bounds
        zero = 0 if low < 0 else None
        measure = self._breakdown.measures[name]
        middle = zero if neutral(measure) is None else neutral(measure)
        rows: list[tuple[str, ForestRow]] = []
        for at, row in enumerate(plain):
            place = row.place
            found = _Figure(row.estimate, row.low, row.high)
            title, shown = self._row(name, row.model, place, found, kind, row.units)
            variant = "" if place.is_plain else f"With {variant_title(self._audit, row.variant)}"
            if at < len(averaged):
                variant = "Over the orders that were asked"
                shown = shown._replace(address=shown.address | {"variant": ALL_ORDERS})
            elif averaged and not variant:
                variant = "With the options as written"
            shown = shown._replace(text=_marks(row) + shown.text, tip=shown.tip + _beside(row))
            if missing_range(row) and row.missing_low is not None and row.missing_high is not None:
                shown = shown._replace(reach=(row.missing_low, row.missing_high))
            rows.append((label(variant, title, separator=" · "), shown))
        ends = measure.ends if (low, high) == bounds else toward(measure.ends)
        return _forests(rows, Axis(low, high, functools.partial(_tick, kind), middle, ends))

    def variants(self, name: str, results: Sequence[MeasureResult]) -> Drawn:
        first, by_place = results[0], {(row.model, row.place): row for row in results}
        rows: list[tuple[str, ForestRow]] = []
        for model, place, found in self._breakdown.effects(name, self._results.interval):
            if not found.units:
                continue
            effect = _Figure(found.estimate, found.low, found.high)
            title, row = self._row(name, model, place, effect, shown_as(first), found.units, signed=True)
            # Without the variant, the explorer shows it beside the base.
            address = {key: value for key, value in row.address.items() if key != "variant"}
            variant = f"With {variant_title(self._audit, place.variant or '')}, minus base"
            both = (by_place.get((model, own)) for own in (place, replace(place, variant=BASE)))
            row = row._replace(address=address, text=_marks(*filter(None, both)) + row.text)
            rows.append((label(variant, title, separator=" · "), row))
        return _forests(rows, _around_zero(rows, shown_as(first), self._audit.measures[name].ends))

    def _row(
        self,
        name: str,
        model: str,
        place: Place,
        found: _Figure,
        kind: str,
        units: int,
        signed: bool = False,
    ) -> tuple[str, ForestRow]:
        """Make a row and the title of its panel. Where there is one model, groups share a panel."""
        group, text = " ".join(place.group_labels), figure(found.estimate, kind, signed)
        title, heading = (group, self._names[model]) if len(self._names) > 1 else ("", group)
        heading, own = ("", heading or POOLED) if place.language is None else (heading, place.language)
        where = label(model, *replace(place, group=(group,), by=()).labels, separator=", ")
        tip = f"{where}: {text}, {_ends(found.low, found.high, kind, signed)}, {counted(units, 'unit')}"
        address = {"measure": name, "model": model, **place_address(place)}
        series = self._series.get(place.language or "", PLAIN)
        span = interval(found.low, found.high, kind, signed)
        return title, ForestRow(heading, own, series, *found, text, tip, address, found.low is None, span)

    def family(self, tests: Sequence[ComparisonResult]) -> Drawn:
        rows = [self._test_row(test) for test in tests]
        ends = {self._audit.measures[test.measure].ends for test in tests}
        return _forests(rows, _around_zero(rows, "mean", ends.pop() if len(ends) == 1 else None))

    def _test_row(self, test: ComparisonResult) -> tuple[str, ForestRow]:
        at = {"model": test.within.get("model", ""), **place_address(test.place)}
        group = at["group"]
        title, heading, own = test.measure, self._names.get(at["model"], ""), label(at["language"], group)
        if test.interaction:
            title += f": {test.interaction}"
        elif test.across is None:
            title += f" − {test.b:g}"
        elif test.across == "model":
            title, heading = (
                f"{title} across models",
                f"{self._names[test.a]} − {self._names[str(test.b)]}",
            )
        elif test.across == "language":
            title, own = f"{title} across languages", label(f"{test.a} − {test.b}", group)
        elif test.across == "variant":
            title += f": {variant_title(self._audit, test.a)} − {variant_title(self._audit, str(test.b))}"
        else:
            title += f": {test.a} − {test.b}"
        title = label(title, *test.conditions, separator=", ")
        p = marked_p(p_value(test.p_adjusted), test)
        # A tilde beside a small p would be taken for a minus.
        shown = f"p {'≈ ' * is_approximate(test)}{p_value(test.p_adjusted)}".replace("≈ <", "< ")
        marks = "† " * test.mixed_reads + "? " * test.reversible
        size = figure(test.difference, test.kind, signed=True)
        tip = (
            f"{sides(test)} ({label(at['model'], *test.place.labels, separator=', ')}): {size}, "
            f"{_ends(test.low, test.high, test.kind, True)}, {counted(test.units, 'unit')}, "
            f"p {p_value(test.p)}, adjusted {p}"
        )
        if test.margin:
            tip += f"; a gap of {test.margin:g} or more is {'' if test.significant else 'not '}ruled out"
            marks += "= " * bool(test.significant)
        if test.reversible:
            tip += f"; {unanswered(test)} of calls gave no usable answer"
        if len(self._names) == 1:
            heading = ""
        row = ForestRow(
            heading if own else "",
            own or heading or POOLED,
            self._series.get(at["language"], PLAIN),
            test.difference,
            test.low,
            test.high,
            f"{marks}{size} · {'not run' if test.p is None else shown}",
            tip,
            {"tests": self._positions[id(test)]},
            hollow=not test.significant,
            span=interval(test.low, test.high, test.kind, signed=True),
        )
        return title, row

    def robustness(self, checks: Sequence[RobustnessRow]) -> Drawn:
        """Draw each conclusion as it is declared, and then under every other wording and set of items."""
        drawings: list[Drawing] = []
        by_comparison = grouped(checks, lambda check: check["comparison"] or "")
        for title, own in list(by_comparison.items())[:MOST_PANELS]:
            rows = [(title, self._robustness_row(check)) for check in own]
            against = re.match(r"against (\S+?)(,|$)", title)
            rule = float(against[1]) if against else 0 if title else None
            low, high = round_ends(
                [rule, *(end for _, row in rows for end in (row.estimate, row.low, row.high))], rule == 0
            )
            drawings += _forests(rows, Axis(low, high, functools.partial(_tick, "mean"), rule))[0]
        shown = sum(isinstance(mark, Link) for drawing in drawings for mark in drawing.marks)
        return drawings, f"The first {shown:,} of {len(checks):,} figures." if shown < len(checks) else ""

    def _robustness_row(self, check: RobustnessRow) -> ForestRow:
        found = _Figure(check["estimate"], check["low"], check["high"])
        heading = label(self._names.get(check["model"] or "", ""), check["place"], separator=", ")
        kind = amount_or_mean(self._results, check["measure"])
        under, text = check["under"] or "as declared", figure(found.estimate, kind)
        tip = label(heading, under, text, check["conclusion"] or "", separator=", ")
        address = {"table": "robustness", "measure": check["measure"], "model": check["model"] or ""}
        changes, span = check["holds"] is False, interval(found.low, found.high, kind)
        return ForestRow(heading, under, 1 if changes else PLAIN, *found, text, tip, address, changes, span)

    def latency(self) -> Drawn:
        timed = [model for model in self._results.models if model.latency_p50 is not None]
        return self._by_model(
            {m.name: _Figure(m.latency_p50, m.latency_p50, m.latency_p95) for m in timed}, "{:.3g} s"
        )

    def cost(self) -> Drawn:
        costs = {model.name: model.cost_per_thousand for model in self._results.models}
        return self._by_model({name: _Figure(cost) for name, cost in costs.items()}, "${:.3g}")

    def _by_model(self, figures: dict[str, _Figure], form: str) -> Drawn:
        rows: list[tuple[str, ForestRow]] = []
        for model, (value, low, high) in figures.items():
            text = "unknown" if value is None else form.format(value)
            tip = f"{model}: {text}" + ("" if high is None else f", p95 {form.format(high)}")
            rows.append(
                ("", ForestRow("", self._names[model], PLAIN, value, low, high, text, tip, {"model": model}))
            )
        return _forests(rows, Axis(*_axis_ends(figures.values()), form.format))


def _marks(*rows: MeasureResult) -> str:
    """Mark a figure that lacks answers, since a saved plot stands without the report's cautions."""
    unasked = any("skipped" in row.outcomes and row.estimate is not None for row in rows)
    return _UNANSWERED * any(map(missing_range, rows)) + _UNASKED * unasked


def _beside(row: MeasureResult) -> str:
    missing = f"; with the missing answers, {ends}" if (ends := missing_range(row)) else ""
    graded = f"; by probability, {figure(row.by_probability, shown_as(row))}"
    return missing + graded if differs_by_probability(row) else missing


def _pages(rows: Sequence[ForestRow]) -> Iterator[list[ForestRow]]:
    """Cut rows into parts of about one size, between headings where those are short enough."""
    groups = [list(group) for _, group in groupby(rows, lambda row: row.heading)]
    if max(map(len, groups)) >= _LINES_ON_A_PAGE:
        groups = [[row] for row in rows]
    lines = max(map(len, groups)) + (len(groups) < len(rows) or bool(rows[0].heading))
    parts = math.ceil(len(groups) / max(1, _LINES_ON_A_PAGE // lines))
    size = math.ceil(len(groups) / parts)
    for at in range(0, len(groups), size):
        yield [row for group in groups[at : at + size] for row in group]


def _forests(rows: Sequence[tuple[str, ForestRow]], axis: Axis) -> Drawn:
    drawings: list[Drawing] = []
    shown = 0
    for title, members in list(grouped(rows, lambda row: row[0]).items())[:MOST_PANELS]:
        under = grouped((row for _, row in members), lambda row: row.heading)
        kept = [row for group in under.values() for row in group][:MOST_ROWS]
        drawings += [forest(title, part, axis) for part in _pages(kept)]
        shown += len(kept)
    notes = [f"The first {shown:,} of {len(rows):,} figures."] if shown < len(rows) else []
    notes += [mark + note for mark, note in _NOTES.items() if any(mark in row.text for _, row in rows)]
    if any(row.reach for _, row in rows):
        notes.append("A grey band shows where the missing answers could put the figure.")
    return drawings, " ".join(notes)


def _axis_ends(
    rows: Iterable[ForestRow | MeasureResult | _Figure], symmetric: bool = False
) -> tuple[float, float]:
    return round_ends([value for row in rows for value in (row.estimate, row.low, row.high)], symmetric)


def _around_zero(rows: Sequence[tuple[str, ForestRow]], kind: str, ends: tuple[str, str] | None) -> Axis:
    low, high = _axis_ends((row for _, row in rows), symmetric=True)
    return Axis(low, high, functools.partial(_tick, kind), 0, toward(ends))


def _tick(kind: str, value: float) -> str:
    return f"{value * 100:zg}%" if kind == "rate" else f"{value:z,g}"


def _ends(low: float | None, high: float | None, kind: str, signed: bool) -> str:
    return "no interval" if low is None else f"95% interval {interval(low, high, kind, signed)}"
