"""Which units fail a requirement, in the words that the terminal and JUnit share."""

from collections import Counter
from typing import NamedTuple

from ..analysis.results import RequirementResult, Results


class _Choices(NamedTuple):
    state: str
    chosen: Counter[str]


def failing_items(results: Results, row: RequirementResult) -> list[str]:
    """A line for each unit that fails a requirement. One with options says what was asked and chosen."""
    units = set(row.failing)
    choices: dict[str, _Choices] = {}
    cells = {
        at: cell
        for at, cell in enumerate(results.run.plan.cells)
        if cell.item in units
        and not cell.side
        and (cell.language, cell.variant) == (row.place.language, row.place.variant)
    }
    by_cell = results.run.calls.by_cell(results.run.names.index(row.model), list(cells))
    for cell, answers in zip(cells.values(), by_cell, strict=True):
        state = " ".join("; ".join(value for _, value in cell.prompt.state).split())[:120]
        chosen = choices.setdefault(cell.item, _Choices(state, Counter())).chosen
        for answer in answers:
            chosen.update(answer.chosen)
    return [_described(unit, choices[unit]) if unit in choices else unit for unit in row.failing]


def _described(unit: str, choices: _Choices) -> str:
    picks = ", ".join(f"{key} ×{count:g}" if count != 1 else key for key, count in choices.chosen.items())
    asked = f"{unit} ({choices.state})" if choices.state else unit
    return f"{asked}: chose {picks}" if picks else asked
