"""A model as one more rater. Its calls are stored, priced and resumed like those of any run."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Unpack

from ...analysis.text.coding import Book, SheetRow
from ...base.arguments import Paths, paths_of
from ...base.errors import UsageError
from ...compiler.judging import coding_plan
from ...compiler.model.plan import Plan
from ...compiler.model.requests import Binding
from ...runtime.execution.session import Execution, Observer, Session
from ...runtime.execution.settings import Model, ModelOptions, Settings
from ...runtime.reading.reader import Reader
from ...runtime.store.codes import Coding
from ...runtime.store.format.tables import storable
from ...runtime.store.writer import RunWriter, write_run
from .books import chosen_rows, open_book, store


@dataclass(frozen=True)
class Judged:
    rater: str
    stored: int
    # The rows whose reply named no single code. They stay uncoded.
    unreadable: list[str]
    execution: Execution


def judge(
    runs: Paths,
    model: Model,
    *,
    codebook: str | None = None,
    only: str | None = None,
    variant: str | None = None,
    sample: int | None = None,
    observer: Observer | None = None,
    **options: Unpack[ModelOptions],
) -> Judged:
    """Have a model code the rows that `export_sheet` would write. Its replies go into the first run.

    A model that fails raises nothing: see `Judged.execution.complete`.
    """
    book, (path, *others) = open_book(runs, codebook), paths_of(runs)
    rows = chosen_rows(book, only, variant, sample)
    session = Session(plan_for(book, rows), model, Settings(**options), observer)
    session.ask_once()
    with write_run(path, book.run.plan.audit.name) as writer:
        judged, codings, stale = store_codes(session, book, rows, writer)
    store(others, book, codings, stale)
    return judged


def plan_for(book: Book, rows: list[SheetRow]) -> Plan:
    shown = ((row.question, storable(book.shown(row))) for row in rows)
    return coding_plan(book.run.plan.audit, book.codebook, shown)


def store_codes(
    session: Session, book: Book, rows: list[SheetRow], writer: RunWriter
) -> tuple[Judged, list[Coding], list[Coding]]:
    """Run a session on `plan_for` these rows. Also gives the codes that it added and replaced."""
    (model,) = session.models
    rater = model.target.name
    if any(coding.rater == rater and coding.standing != "model" for coding in book.stored):
        raise UsageError(f"a person's codes are stored under the name {rater}", "Name the profile otherwise.")
    execution = session.send(writer, lambda _: writer.plan.add_queries(model.bindings))
    read = dict(_codes(rows, model.plan, model.bindings, writer))
    codings = [_coding(book, rater, row, code) for row, code in read.items() if code]
    stale = [old for old in book.stored if old.rater == rater and old.row in read]
    writer.change_codings(codings, stale)
    unreadable = [row for row, code in read.items() if not code]
    return Judged(rater, len(codings), unreadable, execution), codings, stale


def _codes(
    rows: list[SheetRow], plan: Plan, bindings: list[Binding], writer: RunWriter
) -> Iterator[tuple[str, str]]:
    """Read the code of each row that has a reply. A tie, or a reply that names none, gives ""."""
    (item,), prompt, query = plan.audit.items.values(), plan.cells[0].prompt, bindings[0].query
    reader = Reader(prompt, item, plan.audit.answers[prompt.language], query and query.read)
    for row, binding in zip(rows, bindings, strict=True):
        if reply := writer.replies(binding.key).get((1, 1)):
            chosen = list(reader.read(reply).chosen or ())
            yield row.id, chosen[0] if len(chosen) == 1 else ""


def _coding(book: Book, rater: str, row: str, code: str) -> Coding:
    return Coding(book.codebook.name, rater, row, code, "model", "", book.wording, time.time())
