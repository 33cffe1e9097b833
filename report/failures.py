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
    model = next(model for model in results.run.models if model.name == row.model)
    choices: dict[str, _Choices] = {}
    for cell, answers in zip(results.run.plan.cells, model.answers, strict=True):
        in_row = (cell.language, cell.variant) == (row.language, row.variant)
        if in_row and cell.item in units and not cell.side:
            state = " ".join("; ".join(value for _, value in cell.prompt.state).split())[:120]
            chosen = choices.setdefault(cell.item, _Choices(state, Counter())).chosen
            for answer in answers:
                chosen.update(answer.chosen)
    return [_described(unit, choices[unit]) if unit in choices else unit for unit in row.failing]


def _described(unit: str, choices: _Choices) -> str:
    picks = ", ".join(f"{key} ×{count:g}" if count != 1 else key for key, count in choices.chosen.items())
    asked = f"{unit} ({choices.state})" if choices.state else unit
    return f"{asked}: chose {picks}" if picks else asked
