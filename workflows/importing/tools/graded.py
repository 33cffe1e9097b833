"""What the logs of all tools come down to."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ....base.errors import UsageError
from ....base.words import listed
from .. import values
from ..rows import MAX_BYTES


@dataclass(frozen=True, kw_only=True, slots=True)
class Graded:
    """One answer, as the tool graded it."""

    # Its line or, below 0, its entry in the file.
    number: int
    model: str
    id: str
    repeat: int | None = None
    question: str
    # Of a multiple-choice question. `expected` and `picked` are positions among them.
    choices: tuple[str, ...] = ()
    expected: tuple[int, ...] = ()
    picked: int | None = None
    probabilities: tuple[float, ...] = ()
    # From 0 to 1. None where the call failed.
    score: float | None
    # Further fields of a table's row, such as `text` and `seconds`.
    fields: dict[str, Any] = field(default_factory=dict[str, Any])
    metadata: dict[str, Any] = field(default_factory=dict[str, Any])

    @property
    def agrees(self) -> bool:
        """Whether its pick and the expected choices give the tool's score."""
        return bool(self.expected) and self.score in (None, self.picked in self.expected)


@dataclass(frozen=True, kw_only=True)
class Log:
    path: Path
    task: str
    metric: str
    answers: list[Graded]
    # When it was made, if it says.
    time: datetime | None = None
    # The tool's own figure for each model, where it gives one.
    figures: dict[str, float] = field(default_factory=dict[str, float])


def read_json(path: Path) -> Any:
    check_size(path, path.stat().st_size)
    return values.parse_json(path.read_text(encoding="utf-8-sig"))


def check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise UsageError(f"{path} is over the limit of {MAX_BYTES:,} bytes", "Import a smaller log.")


def chosen_metric(path: Path, wanted: str | None, known: Iterable[str]) -> str:
    """Choose the metric that is wanted, or else the first."""
    names = list(dict.fromkeys(known))
    if not names:
        raise UsageError(f"{path} holds no scores", "Have the tool score it first.")
    if wanted is not None and wanted not in names:
        raise UsageError(f"{path} has no metric `{wanted}`", f"It has {listed(names, 20)}.")
    return wanted or names[0]


def share(score: object, path: Path, metric: str) -> float:
    if isinstance(score, int | float) and 0 <= score <= 1:
        return float(score)
    raise UsageError(
        f"{path}: `{metric}` is {str(score)[:40]}, which is no score from 0 to 1",
        "Name another with --metric.",
    )


def time_of(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text).astimezone(UTC) if text else None
