"""What was really asked. A plan can hold far more, as when only some answers were imported."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

from ..analysis.results import ComparisonResult, MeasureResult
from ..base.columns import Mask
from ..runtime.run import Run

Row = TypeVar("Row", MeasureResult, ComparisonResult)


def made_calls(outcomes: Mapping[str, float]) -> dict[str, float]:
    """Return the outcomes of the calls that were made."""
    return {outcome: calls for outcome, calls in outcomes.items() if outcome != "skipped"}


def was_asked(row: MeasureResult | ComparisonResult) -> bool:
    if isinstance(row, MeasureResult):
        return row.estimate is not None or bool(made_calls(row.outcomes))
    return bool(row.units or row.unanswered_a or row.unanswered_b)


def asked(rows: Iterable[Row]) -> list[Row]:
    return list(filter(was_asked, rows))


def asked_cells(run: Run) -> Mask:
    """Say for each model and cell whether any call was made."""
    return run.calls.sum(~run.calls.answers.outcome.holds("skipped")) > 0
