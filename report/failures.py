"""The items that fail a requirement or that broke, in the words that every format shares."""

from collections.abc import Mapping

import numpy as np

from ..analysis.changes.items import answers_by_item, cells_at, state_of
from ..analysis.results import Broken, Place, RequirementResult, Results
from ..runtime.run import Run
from .wording import cut, figure, label, one_line

_MOST_ASKED = 120


def failing_items(results: Results, row: RequirementResult) -> list[str]:
    """Describe each unit that fails a requirement, with what it was asked and what the model said."""
    run = results.run
    cells = cells_at(run, set(row.failing), row.place) if row.failing else {}
    cells = {item: own for item, own in cells.items() if not run.plan.cells[own[0]].side}
    chosen = answers_by_item(run, run.names.index(row.model), cells)
    before = {
        one.item: one.before
        for diff in results.baseline
        for one in diff.broke
        if (diff.models["new"], one.language, one.variant) == (row.model, row.language, row.variant)
        and one.turn == row.place.turn
    }
    gates = (one for one in run.plan.audit.requirements if one.text == row.requirement)
    terms = [term for gate in gates for measure in gate.measures for term in measure.terms]
    took = _took(run, row) if row.failing and terms and all(term.only_resources for term in terms) else {}
    lines: list[str] = []
    for unit in row.failing:
        state = cut(state_of(run.plan.cells[cells[unit][0]]), _MOST_ASKED) if unit in cells else ""
        line = f"{unit} ({state})" if state else unit
        if unit in took:
            line += f": {took[unit]}"
        elif unit in row.passages:
            line += _wrote(row, unit)
        elif chosen.get(unit):
            line += f": chose {picks(chosen[unit])}"
        lines.append(f"{line}, and before {picks(before[unit])}" if unit in before else line)
    return lines


def _took(run: Run, row: RequirementResult) -> dict[str, str]:
    """Describe the time of each item's slowest call, and the cost of its most expensive one."""
    found: dict[str, str] = {}
    for item, cells in cells_at(run, set(row.failing), row.place, every_turn=True).items():
        calls, answers = run.calls.rows(run.names.index(row.model), np.array(cells))[0], run.calls.answers
        seconds, cost = (float(np.fmax.reduce(column[calls])) for column in (answers.seconds, answers.cost))
        time = f"{seconds:.2f} s" if seconds >= 0 else ""
        price = f"${figure(cost, 'amount')}" if cost >= 0 else ""
        amounts = label(time, price, separator=" and ") or "an unknown time and cost"
        found[item] = f"took up to {amounts}" if len(calls) > 1 else f"took {amounts}"
    return found


def failing_units(row: RequirementResult) -> list[str]:
    """Describe each unit that fails a requirement of a diff, which keeps no run."""
    return [unit + _wrote(row, unit) for unit in row.failing]


def _wrote(row: RequirementResult, unit: str) -> str:
    return f": wrote “{one_line(row.passages[unit])}”" if unit in row.passages else ""


def broken_item(one: Broken) -> str:
    asked = label(where(one), cut(one.asked, _MOST_ASKED), separator=": ")
    return f"{one.item} ({asked}): {picks(one.before)} → {picks(one.after)}"


def where(one: Broken) -> str:
    place = Place(one.language, one.variant)
    return label(*(place.at_turn(one.turn) if one.turn else place).labels, separator=", ")


def picks(counts: Mapping[str, float]) -> str:
    return ", ".join(f"{key} ×{count:g}" if count != 1 else key for key, count in counts.items())
