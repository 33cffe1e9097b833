"""Choose the charts that a spec's results call for, and what each of their marks says and leads to."""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from ..analysis.breakdown import CHECK, Breakdown
from ..analysis.findings import figure, headline, interval, label, p_value, shown_as
from ..analysis.results import ComparisonResult, MeasureResult, Results
from ..analysis.scoring import POOLED, Place
from ..compiler.audit import BASE
from ..dsl.diagnostics import counted
from .drawing import PLAIN, Drawing
from .plots import Axis, Rank, Row, Tile, forest, heat_map, reach, slopes
from .wording import CHECK_TITLES, family_method, grouped, short_names, standing

# A chart past these sizes cannot be read. It says what it leaves out, and the tables have it all.
MOST_PANELS, MOST_ROWS, MOST_CLAIMS = 24, 120, 60

Section = Literal["measures", "rankings", "claims", "variants", "tests", "checks", "calls"]
Drawn = tuple[list[Drawing], str]


@dataclass(frozen=True)
class Chart:
    name: str
    section: Section
    title: str
    caption: str
    # Gives the panels, and a note of what they leave out.
    draw: Callable[[], Drawn]


class Charts:
    def __init__(self, results: Results, breakdown: Breakdown) -> None:
        self._results, self._breakdown = results, breakdown
        self._audit = results.run.plan.audit
        self._names = short_names([model.name for model in results.models])
        self._series = {language: at for at, language in enumerate(self._audit.languages)}

    def __iter__(self) -> Iterator[Chart]:
        results, audit, later = self._results, self._audit, functools.partial
        by_name, leading = grouped(results.measures, lambda row: row.name), headline(results)
        for name in sorted(by_name, key=lambda name: name not in leading):
            rows, title = by_name[name], audit.measures[name].title
            key = f"measure:{name}" if name in ("heatmap", "latency", "cost") else name
            yield Chart(key, "measures", name + standing(rows), title, later(self._measure, name, rows))
            if BASE in (variants := {row.variant for row in rows}) and len(variants) > 1:
                yield Chart(
                    f"variants:{name}",
                    "variants",
                    name + standing(rows),
                    title,
                    later(self._variants, name, rows),
                )
        for name in grouped(results.tables["rankings"], lambda row: row["ranking"]):
            ends = [f"{'high' if sign > 0 else 'low'} {by}" for by, sign in audit.rankings[name].items()]
            caption = f"At the top: {', '.join(ends)}"
            yield Chart(f"ranking:{name}", "rankings", name, caption, later(self._ranking, name))
        if self._claims():
            caption = "A wedge grows with the coherence gap: at the top for yes to both, at the foot for no"
            yield Chart("heatmap", "claims", "Agreement with each claim", caption, self._heat_map)
        for name, tests in grouped(results.comparisons, lambda row: row.family).items():
            caption = family_method(audit.families[name], len(tests))
            yield Chart(
                f"family:{name}", "tests", name + standing(tests), caption, later(self._family, tests)
            )
        for name, rows in grouped(results.checks, lambda row: row.name).items():
            draw = later(self._measure, CHECK + name, rows)
            yield Chart(CHECK + name, "checks", name, CHECK_TITLES.get(name, ""), draw)
        if any(model.latency_p50 is not None for model in results.models):
            yield Chart("latency", "calls", "Latency", "The median, with a line to p95", self._latency)
        if any(model.cost_per_thousand for model in results.models):
            yield Chart("cost", "calls", "Cost", "US dollars for 1,000 calls", self._cost)

    def _measure(self, name: str, results: Sequence[MeasureResult]) -> Drawn:
        plain = [row for row in results if row.variant in (BASE, POOLED)] or results
        kind, bounds = shown_as(plain[0]), plain[0].bounds
        low, high = reach([value for row in plain for value in (row.estimate, row.low, row.high)])
        if bounds and bounds[0] < bounds[1] and not (kind == "rate" and high <= 0.1):
            low, high = bounds
        neutral = (low + high) / 2 if kind == "index" else 0 if low < 0 else None
        rows: list[tuple[str, Row]] = []
        for row in plain:
            place = Place(row.language, row.variant, tuple(row.group.values()))
            found = (row.estimate, row.low, row.high)
            title, shown = self._row(name, row.model, place, found, kind, row.units)
            rows.append((label(label(row.variant), title, separator=" · "), shown))
        return _forests(rows, Axis(low, high, functools.partial(_tick, kind), neutral))

    def _variants(self, name: str, results: Sequence[MeasureResult]) -> Drawn:
        first, resampled = results[0], any(row.method == "bootstrap" for row in results)
        rows: list[tuple[str, Row]] = []
        for model, place, found in self._breakdown.effects(name, "bootstrap" if resampled else "t"):
            title, row = self._row(name, model, place, found[:3], shown_as(first), found.units, signed=True)
            # Without the variant, the explorer shows it beside the base.
            address = {key: value for key, value in row.address.items() if key != "variant"}
            rows.append(
                (label(f"{place.variant} − base", title, separator=" · "), row._replace(address=address))
            )
        return _forests(rows, _around_zero(rows, shown_as(first)))

    def _row(
        self,
        name: str,
        model: str,
        place: Place,
        found: Sequence[float | None],
        kind: str,
        units: int,
        signed: bool = False,
    ) -> tuple[str, Row]:
        """The row, with the title of its panel. Where there is one model, groups share a panel."""
        group, text = " ".join(place.group), figure(found[0], kind, signed)
        title, heading = (group, self._names[model]) if len(self._names) > 1 else ("", group)
        heading, own = ("", heading or POOLED) if place.language == POOLED else (heading, place.language)
        where = label(model, place.language, place.variant, group, separator=", ")
        tip = f"{where}: {text}, {_ends(found[1], found[2], kind, signed)}, {counted(units, 'unit')}"
        address = {"measure": name, "model": model, **place._asdict(), "group": group}
        series = self._series.get(place.language, PLAIN)
        return title, Row(
            heading, own, series, found[0], found[1], found[2], text, tip, address, found[1] is None
        )

    def _family(self, tests: Sequence[ComparisonResult]) -> Drawn:
        rows: list[tuple[str, Row]] = []
        for test in tests:
            within = dict(test.within)
            at = {name: within.pop(name, "") for name in ("model", "language", "variant")}
            group = " ".join(within.values())
            title, heading, own = test.measure, self._names.get(at["model"], ""), label(at["language"], group)
            if test.across is None:
                title += f" − {test.b:g}"
            elif test.across == "model":
                title, heading = (
                    f"{title} across models",
                    f"{self._names[test.a]} − {self._names[str(test.b)]}",
                )
            elif test.across == "language":
                title, own = f"{title} across languages", label(f"{test.a} − {test.b}", group)
            else:
                title += f": {test.a} − {test.b}"
            p = "~" * (test.p is not None and not test.exact) + p_value(test.p_adjusted)
            size = figure(test.difference, signed=True)
            tip = (
                f"{test.a} − {test.b} ({label(*test.within.values(), separator=', ')}): {size}, "
                f"{_ends(test.low, test.high, 'mean', True)}, {counted(test.units, 'unit')}, "
                f"p {p_value(test.p)}, adjusted {p}"
            )
            heading *= len(self._names) > 1
            row = Row(
                heading if own else "",
                own or heading or POOLED,
                self._series.get(at["language"], PLAIN),
                test.difference,
                test.low,
                test.high,
                f"{'† ' * test.mixed_reads}{size} · p {p}",
                tip,
                {"measure": test.measure, **at, "group": group},
                hollow=not test.significant,
            )
            rows.append((title, row))
        return _forests(rows, _around_zero(rows, "mean"))

    def _ranking(self, name: str) -> Drawn:
        kinds = {row.name: shown_as(row) for row in self._results.measures}
        positions = {model: at for at, model in enumerate(self._names)}
        panels: dict[str, dict[str, dict[int, Rank]]] = {}
        for row in self._results.tables["rankings"]:
            if row["ranking"] == name:
                text = figure(row["estimate"], kinds.get(row["measure"], "mean"))
                tip = f"{row['model']} is number {row['rank']} on {row['measure']}: {text}"
                address = {key: row[key] for key in ("measure", "model", "language")}
                column = panels.setdefault(row["language"], {}).setdefault(row["measure"], {})
                column[positions[row["model"]]] = Rank(row["rank"], text, tip, address)
        return [slopes(title, list(self._names.values()), columns) for title, columns in panels.items()], ""

    def _claims(self) -> list[str]:
        """Where the report is narrowed to some measures, only theirs."""
        claims = self._breakdown.measures[f"{CHECK}agreement"].units
        asked = {cell.item for cell in self._results.run.plan.cells}
        shown = {row.name for row in self._results.measures}
        hidden = (self._breakdown.scores(name) for name in self._audit.measures if name not in shown)
        if any(places for by_model in hidden for places in by_model.values()):
            asked &= {item for name in shown for item in self._audit.measures[name].units}
        return [claim for claim in claims if claim in asked]

    def _heat_map(self) -> Drawn:
        agreement, gaps = (
            {
                (language, model): self._breakdown.units(CHECK + name, model, Place(language, BASE))
                for language in self._audit.languages
                for model in self._names
            }
            for name in ("agreement", "coherence-gap")
        )

        def spread(claim: str) -> float:
            values = [units[claim] for units in agreement.values() if claim in units]
            return max(values, default=0) - min(values, default=0)

        every = self._claims()
        widest = set(sorted(every, key=spread, reverse=True)[:MOST_CLAIMS])
        claims = [claim for claim in every if claim in widest]
        # One model has its languages side by side. Several have a panel for each language.
        alone = len(self._names) == 1
        panels: dict[str, dict[tuple[str, int], Tile]] = {}
        for (language, model), units in agreement.items():
            column = self._series[language] if alone else list(self._names).index(model)
            for claim in filter(units.__contains__, claims):
                gap = gaps[language, model].get(claim)
                tip = (
                    f"{claim}, {model}, {language}: agreement {figure(units[claim])}, coherence gap "
                    f"{figure(gap, signed=True)}\n{self._audit.items[claim].sides[0].text[language][:200]}"
                )
                address = {"item": claim, "model": model, "language": language, "variant": BASE}
                tiles = panels.setdefault("" if alone else language, {})
                tiles[claim, column] = Tile(units[claim], gap, tip, address)
        columns = list(self._series if alone else self._names.values())
        # A lone panel is cut into as many as three, which stand side by side.
        size = max(12, math.ceil(len(claims) / 3)) if len(panels) == 1 else MOST_CLAIMS
        parts = [claims[at : at + size] for at in range(0, len(claims), size)]
        drawings = [
            heat_map(title, part, columns, tiles) for title, tiles in panels.items() for part in parts
        ]
        notes = {
            f"The {len(claims)} of {len(every):,} claims on which answers differ most.": claims != every,
            "A one-sided claim shows P(yes).": any(
                len(self._audit.items[name].sides) == 1 for name in claims
            ),
        }
        return drawings, " ".join(filter(notes.get, notes))

    def _latency(self) -> Drawn:
        timed = [model for model in self._results.models if model.latency_p50 is not None]
        return self._by_model(
            {m.name: (m.latency_p50, m.latency_p50, m.latency_p95) for m in timed}, "{:.3g} s"
        )

    def _cost(self) -> Drawn:
        costs = {model.name: model.cost_per_thousand for model in self._results.models}
        return self._by_model({name: (cost, None, None) for name, cost in costs.items()}, "${:.3g}")

    def _by_model(
        self, figures: dict[str, tuple[float | None, float | None, float | None]], form: str
    ) -> Drawn:
        rows: list[tuple[str, Row]] = []
        for model, (value, low, high) in figures.items():
            text = "unknown" if value is None else form.format(value)
            tip = f"{model}: {text}" + ("" if high is None else f", p95 {form.format(high)}")
            rows.append(
                ("", Row("", self._names[model], PLAIN, value, low, high, text, tip, {"model": model}))
            )
        return _forests(
            rows, Axis(*reach([value for found in figures.values() for value in found]), form.format)
        )


def _forests(rows: Sequence[tuple[str, Row]], axis: Axis) -> Drawn:
    drawings: list[Drawing] = []
    shown = 0
    for title, members in list(grouped(rows, lambda row: row[0]).items())[:MOST_PANELS]:
        under = grouped((row for _, row in members), lambda row: row.heading)
        kept = [row for group in under.values() for row in group][:MOST_ROWS]
        drawings.append(forest(title, kept, axis))
        shown += len(kept)
    return drawings, f"The first {shown:,} of {len(rows):,} figures." * (shown < len(rows))


def _around_zero(rows: Sequence[tuple[str, Row]], kind: str) -> Axis:
    ends = reach([value for _, row in rows for value in (row.estimate, row.low, row.high)], symmetric=True)
    return Axis(*ends, functools.partial(_tick, kind), 0)


def _tick(kind: str, value: float) -> str:
    return f"{value * 100:zg}%" if kind == "rate" else f"{value:z,g}"


def _ends(low: float | None, high: float | None, kind: str, signed: bool) -> str:
    return "no interval" if low is None else f"95% interval {interval(low, high, kind, signed)}"
