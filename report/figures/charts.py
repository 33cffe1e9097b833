"""Choose the charts that a spec's results call for, and fill in its rankings and its heat map."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal

from ...analysis.measures.breakdown import CHECK, Breakdown
from ...analysis.results import POOLED, Place, Results
from ...compiler.model.audit import BASE
from ..findings.results import headline
from ..wording import CHECK_TITLES, family_method, figure, grouped, short_names, shown_as, standing
from .drawing import Drawn
from .forests import Forests
from .plots import Rank, Tile, heat_map, slopes

# A heat map past this size cannot be read. It says what it leaves out, and the tables have it all.
MOST_CLAIMS = 60

Section = Literal["measures", "rankings", "claims", "variants", "tests", "checks", "calls"]


@dataclass(frozen=True)
class Chart:
    name: str
    section: Section
    title: str
    caption: str
    draw: Callable[[], Drawn]


class Charts:
    def __init__(self, results: Results, breakdown: Breakdown) -> None:
        self._results, self._breakdown = results, breakdown
        self._audit = results.run.plan.audit
        self._names = short_names([model.name for model in results.models])
        self._series = {language: at for at, language in enumerate(self._audit.languages)}

    def __iter__(self) -> Iterator[Chart]:
        results, audit, forests = self._results, self._audit, Forests(self._results, self._breakdown)
        by_name, leading = grouped(results.measures, lambda row: row.name), headline(results)
        for name in sorted(by_name, key=lambda name: name not in leading):
            rows, title = by_name[name], audit.measures[name].title
            key = f"measure:{name}" if name in ("heatmap", "latency", "cost") else name
            yield Chart(key, "measures", name + standing(rows), title, partial(forests.measure, name, rows))
            if BASE in (variants := {row.variant for row in rows}) and len(variants) > 1:
                yield Chart(
                    f"variants:{name}",
                    "variants",
                    name + standing(rows),
                    title,
                    partial(forests.variants, name, rows),
                )
        for name in grouped(results.tables["rankings"], lambda row: row["ranking"]):
            ends = [f"{'high' if sign > 0 else 'low'} {by}" for by, sign in audit.rankings[name].items()]
            caption = f"At the top: {', '.join(ends)}"
            yield Chart(f"ranking:{name}", "rankings", name, caption, partial(self._ranking, name))
        if self._claims():
            caption = "A wedge grows with the coherence gap: at the top for yes to both, at the foot for no"
            yield Chart("heatmap", "claims", "Agreement with each claim", caption, self._heat_map)
        for name, tests in grouped(results.comparisons, lambda row: row.family).items():
            caption = family_method(audit.families[name], tests)
            yield Chart(
                f"family:{name}", "tests", name + standing(tests), caption, partial(forests.family, tests)
            )
        for name, rows in grouped(results.checks, lambda row: row.name).items():
            draw = partial(forests.measure, CHECK + name, rows)
            yield Chart(CHECK + name, "checks", name, CHECK_TITLES.get(name, ""), draw)
        if any(model.latency_p50 is not None for model in results.models):
            yield Chart("latency", "calls", "Latency", "The median, with a line to p95", forests.latency)
        if any(model.cost_per_thousand for model in results.models):
            yield Chart("cost", "calls", "Cost", "US dollars for 1,000 calls", forests.cost)

    def _ranking(self, name: str) -> Drawn:
        kinds = {row.name: shown_as(row) for row in self._results.measures}
        positions = {model: at for at, model in enumerate(self._names)}
        panels: dict[str, dict[str, dict[int, Rank]]] = {}
        for row in self._results.tables["rankings"]:
            if row["ranking"] == name:
                text = figure(row["estimate"], kinds.get(row["measure"], "mean"))
                tip = f"{row['model']} is number {row['rank']} on {row['measure']}: {text}"
                address = {"measure": row["measure"], "model": row["model"]}
                if row["language"] != POOLED:
                    address["language"] = row["language"]
                column = panels.setdefault(row["language"], {}).setdefault(row["measure"], {})
                column[positions[row["model"]]] = Rank(row["rank"], text, tip, address)
        return [slopes(title, list(self._names.values()), columns) for title, columns in panels.items()], ""

    def _claims(self) -> list[str]:
        """Where the report is narrowed to some measures, only theirs."""
        claims = self._breakdown.measures[f"{CHECK}agreement"].units
        asked = {cell.item for cell in self._results.run.plan.cells}
        shown = {row.name for row in self._results.measures}
        if self._results.narrowed:
            asked &= {item for name in shown for item in self._audit.measures[name].units}
        return [claim for claim in claims if claim in asked]

    def _by_claim(self, check: str) -> dict[tuple[str, str], dict[str, float]]:
        """For each language and model."""
        return {
            (language, model): self._breakdown.units(CHECK + check, model, Place(language, BASE))
            for language in self._audit.languages
            for model in self._names
        }

    def _heat_map(self) -> Drawn:
        agreement, gaps = self._by_claim("agreement"), self._by_claim("coherence-gap")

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
        notes: list[str] = []
        if claims != every:
            notes.append(f"The {len(claims)} of {len(every):,} claims on which answers differ most.")
        if any(len(self._audit.items[name].sides) == 1 for name in claims):
            notes.append("A one-sided claim shows P(yes).")
        return drawings, " ".join(notes)
