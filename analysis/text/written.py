"""The open answers of a run that have text."""

from collections.abc import Container, Iterator
from typing import NamedTuple

from ...compiler.model.plan import Cell
from ...runtime.answers import Answer, Run


class Written(NamedTuple):
    model: str
    cell: Cell
    repeat: int
    outcome: str
    text: str


def has_text(answer: Answer) -> bool:
    """What was cut off can still be read, though a measure counts it only under `keep truncated`."""
    return answer.outcome in ("answered", "truncated") and bool(answer.texts and answer.texts[0].strip())


def written(run: Run, items: Container[str] | None = None) -> Iterator[Written]:
    for model in run.models:
        for cell, answers in zip(run.plan.cells, model.answers, strict=True):
            if cell.prompt.form == "open" and (items is None or cell.item in items):
                for repeat, answer in enumerate(answers, 1):
                    if has_text(answer):
                        yield Written(model.name, cell, repeat, answer.outcome, answer.texts[0])
