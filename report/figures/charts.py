"""Choose the charts that a spec's results call for, and fill in its rankings."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal

from ...analysis.measures.breakdown import CHECK, Breakdown
from ...analysis.results import POOLED, MeasureResult, Results
from ...compiler.model.audit import BASE
from ..asked import asked
from ..findings.results import headline
from ..wording import (
    CHECK_TITLES,
    family_method,
    figure,
    grouped,
    label,
    scale_words,
    short_names,
    shown_as,
    standing,
)
from . import standings
from .claims import ClaimMap
from .drawing import Drawn
from .forests import Forests
from .plots import Rank, slopes

Section = Literal[
    "trend",
    "leaderboard",
    "measures",
    "rankings",
    "claims",
    "variants",
    "tests",
    "robustness",
    "checks",
    "calls",
]


_KEYS = {
    "measures": "Estimates with 95% intervals",
    "checks": "Estimates with 95% intervals",
    "variants": "Paired differences with 95% intervals, uncorrected",
    "tests": (
        "Differences with 95% intervals and adjusted p. A filled dot is significant. ≈ approximate, "
        "† sides read in different ways, ? missing answers could reverse it"
    ),
    "rankings": "A grey band joins models that tie",
}


@dataclass(frozen=True)
class Chart:
    name: str
    section: Section
    title: str
    caption: str
    draw: Callable[[], Drawn]
    # The chart that this one shows in another order, and which the page can swap it for.
    instead_of: str = ""

    @property
    def key(self) -> str:
        """How to read it. The page says this above a section, but a saved figure stands alone."""
        return _KEYS.get(self.section, "")


class Charts:
    def __init__(self, results: Results, breakdown: Breakdown) -> None:
        self._results, self._breakdown = results, breakdown
        self._audit = results.run.plan.audit
        self._names = short_names([model.name for model in results.models])

    def __iter__(self) -> Iterator[Chart]:
        results, audit, forests = self._results, self._audit, Forests(self._results, self._breakdown)
        yield from self._standings()
        by_name, leading = _with_figures(results.measures), headline(results)
        for name in sorted(by_name, key=lambda name: name not in leading):
            rows, title = by_name[name], audit.measures[name].title
            key = f"measure:{name}" if name in ("heatmap", "latency", "cost") else name
            yield Chart(key, "measures", name + standing(rows), title, partial(forests.measure, name, rows))
            if (
                BASE in (variants := {row.variant for row in rows if row.estimate is not None})
                and len(variants) > 1
            ):
                yield Chart(
                    f"variants:{name}",
                    "variants",
                    name + standing(rows),
                    title,
                    partial(forests.variants, name, rows),
                )
        for name, ranks in grouped(results.tables["rankings"], lambda row: row["ranking"]).items():
            known, signs = {row["measure"] for row in ranks}, audit.rankings[name]
            # Where answers are lacking for all but one of its measures, there is nothing to compare.
            if len(known) < min(2, len(signs)):
                continue
            ends = [f"{'high' if signs[by] > 0 else 'low'} {by}" for by in signs if by in known]
            caption = f"At the top: {', '.join(ends)}"
            yield Chart(f"ranking:{name}", "rankings", name, caption, partial(self._ranking, name))
        if (claims := ClaimMap(results, self._breakdown)).claims:
            caption = "A wedge grows with the coherence gap: at the top for yes to both, at the foot for no"
            title, by_disagreement = "Agreement with each claim", partial(claims.draw, True)
            yield Chart("heatmap", "claims", title, caption, claims.draw)
            title += ", the most disputed first"
            yield Chart("heatmap:disagreement", "claims", title, caption, by_disagreement, "heatmap")
        for name, tests in grouped(results.comparisons, lambda row: row.family).items():
            caption = family_method(audit.families[name], tests)
            if any(test.margin for test in tests):
                caption += (
                    ". Under “within”, significant (=) means that a gap as large as the margin is ruled out"
                )
            if made := asked(tests):
                draw = partial(forests.family, made)
                yield Chart(f"family:{name}", "tests", name + standing(tests), caption, draw)
        for name, checks in grouped(results.tables.get("robustness", []), lambda row: row["measure"]).items():
            key = "Figures or differences with 95% intervals. At a hollow square, the test's verdict differs"
            caption = self._described(name, key)
            yield Chart(
                f"robustness:{name}", "robustness", name, caption, partial(forests.robustness, checks)
            )
        for name, rows in _with_figures(results.checks).items():
            draw = partial(forests.measure, CHECK + name, rows)
            yield Chart(CHECK + name, "checks", name, CHECK_TITLES.get(name, ""), draw)
        if any(model.latency_p50 is not None for model in results.models):
            yield Chart("latency", "calls", "Latency", "The median, with a line to p95", forests.latency)
        if any(model.cost_per_thousand for model in results.models):
            yield Chart("cost", "calls", "Cost", "US dollars for 1,000 calls", forests.cost)

    def _standings(self) -> Iterator[Chart]:
        results = self._results
        for name in grouped(results.tables.get("trend", []), lambda row: row["measure"]):
            key = "Estimates with 95% intervals. A filled dot differs significantly from the first run"
            caption = self._described(name, key)
            yield Chart(f"trend:{name}", "trend", name, caption, partial(standings.trend, results, name))
        for name in grouped(results.tables.get("leaderboard", []), lambda row: row["measure"]):
            key = "Estimates with 95% intervals, and possible ranks. A filled dot ties for first place"
            caption = self._described(name, key)
            draw = partial(standings.leaderboard, results, name)
            yield Chart(f"leaderboard:{name}", "leaderboard", name, caption, draw)

    def _described(self, name: str, key: str) -> str:
        measure = self._audit.measures[name]
        return label(measure.title, key, scale_words(measure), separator=". ")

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


def _with_figures(rows: list[MeasureResult]) -> dict[str, list[MeasureResult]]:
    """Group what was asked by measure, without the measures that have nothing to draw."""
    by_name = grouped(asked(rows), lambda row: row.name)
    return {name: own for name, own in by_name.items() if any(row.estimate is not None for row in own)}
