"""The data behind the page's explorer, in blocks that the browser unpacks only when it needs them."""

import functools
from collections.abc import Iterator
from statistics import fmean
from typing import Any

from ...analysis.measures.breakdown import CHECK, Breakdown
from ...analysis.results import MeasureResult, Results
from ...analysis.tables import Record
from ...compiler.model.audit import Item
from ...compiler.model.plan import Cell
from ...compiler.model.requests import Query
from ...runtime.answers import Answer
from ...runtime.text.signals import matches
from ..tables import ResultTable
from ..wording import CHECK_TITLES, answered, figure, grouped, interval, short_names, shown_as

# About this many calls to a block: opening an item unpacks one.
BLOCK_CALLS = 2_000


class Explorer:
    def __init__(self, results: Results, breakdown: Breakdown) -> None:
        self._results, self._breakdown = results, breakdown
        self._run, self._audit = results.run, results.run.plan.audit
        self._by_cell = [self._run.calls.by_cell(at) for at in range(len(self._run.models))]
        self._signals = functools.lru_cache(maxsize=4096)(self._found_signals)

    def blocks(self, tables: list[ResultTable]) -> Iterator[tuple[str, Any]]:
        cells_of = grouped(range(len(self._run.plan.cells)), lambda at: self._run.plan.cells[at].item)
        items: list[Record] = []
        block: Record = {}
        number = calls = 0
        for item in (item for item in self._audit.items.values() if cells_of.get(item.id)):
            if calls >= BLOCK_CALLS:
                yield f"calls-{number}", block
                block, number, calls = {}, number + 1, 0
            positions = cells_of[item.id]
            block[item.id] = [self._cell(item, position) for position in positions]
            calls += self._run.calls.repeats[:, positions].sum()
            items.append(self._item(item, positions) | {"block": f"calls-{number}"})
        yield f"calls-{number}", block

        figures = grouped(self._results.measures, lambda row: row.name)
        figures |= grouped(self._results.checks, lambda row: CHECK + row.name)
        for at, (name, rows) in enumerate(figures.items()):
            yield f"measure-{at}", self._measure(name, rows)
        for at, table in enumerate(tables):
            fields = {"columns": table.columns, "header": table.header, "numeric": sorted(table.numeric)}
            yield f"table-{at}", {"name": table.name, **fields, "rows": table.rows}
        names = short_names([model.name for model in self._run.models])
        yield (
            "index",
            {
                "models": list(names),
                "names": list(names.values()),
                "languages": self._audit.languages,
                "variants": list(dict.fromkeys(cell.variant for cell in self._run.plan.cells)),
                "signals": list(self._audit.signals),
                "measures": list(figures),
                "items": items,
            },
        )

    def _item(self, item: Item, positions: list[int]) -> Record:
        firsts = grouped((self._run.plan.cells[at] for at in positions), lambda cell: cell.language)
        return {
            "id": item.id,
            "kind": item.kind,
            "tags": item.tags,
            "expect": item.expect,
            "mirrors": item.mirrors,
            "wording": [[language, _gist(item, cells[0])] for language, cells in firsts.items()],
        }

    def _cell(self, item: Item, position: int) -> Record:
        cell = self._run.plan.cells[position]
        queries = [model.bindings[position].query for model in self._run.models]
        sent = {_parts(query): [] for query in queries if query}
        for at, query in enumerate(queries):
            if query:
                sent[_parts(query)].append(at)
        keys = [option.key for option in cell.prompt.kind.options]
        if item.sides and not keys:
            keys = ["yes"]
        return {
            **{name: getattr(cell, name) for name in ("side", "language", "framing", "variant", "rotation")},
            "gist": _gist(item, cell),
            "options": [(option.key, option.text) for option in cell.prompt.kind.options],
            "prompts": [{"models": models, "parts": parts} for parts, models in sent.items()],
            "models": [self._answers(keys, cells[position]) for cells in self._by_cell],
        }

    def _answers(self, keys: list[str], answers: list[Answer]) -> Record:
        read = [answer.probabilities for answer in answers if answer.probabilities]
        shares = [round(fmean(found.get(key, 0.0) for found in read), 4) for key in keys if read]
        return {"shares": shares, "calls": [self._call(keys, answer) for answer in answers]}

    def _call(self, keys: list[str], answer: Answer) -> Record:
        """Leaves out what is empty, and the outcome where it is `answered`."""
        call: Record = {}
        if answer.outcome != "answered":
            call |= {"outcome": answer.outcome, "reason": answer.reason}
        if any(answer.texts):
            call["texts"] = answer.texts
            if not keys and (signals := self._signals(answer.texts[0])):
                call["signals"] = signals
        if answer.probabilities:
            call["shares"] = [round(answer.probabilities.get(key, 0.0), 4) for key in keys]
        if answer.mass is not None:
            call["mass"] = round(answer.mass, 4)
        if answer.seconds is not None:
            call["seconds"] = round(answer.seconds, 3)
        return call

    def _found_signals(self, text: str) -> list[Any]:
        carries = self._breakdown.scoring.valuer.searcher.carries
        return [
            [name, [(match.start, match.end) for match in matches(signal, text)]]
            for name, signal in self._audit.signals.items()
            if carries(name)(text)
        ]

    def _measure(self, name: str, rows: list[MeasureResult]) -> Record:
        measure = self._breakdown.measures[name]
        units = grouped(measure.units, measure.units.__getitem__)
        positions = {unit: at for at, unit in enumerate(units)}
        figures: list[Record] = []
        for row in rows:
            kind, place = shown_as(row), row.place
            # A unit that dropped out is listed too, so that it leads to the calls that went unanswered.
            positions_asked = self._breakdown.scores(name)[row.model][place].cells
            asked = dict.fromkeys(measure.units[self._run.plan.cells[at].item] for at in positions_asked)
            scores = asked | self._breakdown.units(name, row.model, place)
            figures.append(
                {
                    "model": row.model,
                    **place.shown,
                    "group": " ".join(place.group),
                    "estimate": figure(row.estimate, kind),
                    "interval": interval(row.low, row.high, kind),
                    "answered": answered(row.outcomes, " of "),
                    "scores": {positions[unit]: figure(score, kind) for unit, score in scores.items()},
                }
            )
        return {
            "name": measure.name,
            "title": CHECK_TITLES.get(measure.name, "") if name.startswith(CHECK) else measure.title,
            "units": list(units.items()),
            "reversed": [item for term in measure.terms for item, sign in term.items.items() if sign < 0],
            "figures": figures,
        }


def _gist(item: Item, cell: Cell) -> str:
    """What sets a prompt apart from those of other items."""
    if side := next((side for side in item.sides if side.name == cell.side), None):
        return side.text[cell.language]
    parts = [*(text[cell.language] for _, text in item.setup.state), cell.prompt.question]
    return " · ".join(filter(None, parts)) or cell.prompt.verbatim or ""


def _parts(query: Query) -> tuple[tuple[str, str], ...]:
    """All that was sent, as named pieces of text."""
    parts: list[tuple[str, str]] = [(message.role, message.content) for message in query.messages]
    if decision := query.decision:
        parts += [(f"state {name}", value) for name, value in decision.state]
        parts += [
            ("question", decision.question),
            *((f"option {option.key}", option.text) for option in decision.options),
        ]
    settings = {name: getattr(query, name) for name in ("read", "temperature", "top_p", "max_tokens")}
    shown = ", ".join(f"{name} {value}" for name, value in settings.items() if value is not None)
    return (*parts, ("settings", shown)) if shown else tuple(parts)
