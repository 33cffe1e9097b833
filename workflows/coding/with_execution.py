"""An execution that ends with its judge coding the open answers, so that one command can gate on codes."""

from collections.abc import Callable
from dataclasses import replace

from ...runtime.execution.second_reader import JudgedSession
from ...runtime.execution.session import Execution
from ...runtime.store.writer import RunWriter
from .books import open_books
from .judging import plan_for, store_codes


class CodingSession(JudgedSession):
    def send(self, writer: RunWriter, on_ready: Callable[[bool], object]) -> Execution:
        execution = super().send(writer, on_ready)
        # Coding half a run would spend the budget that the other half needs.
        if execution.complete:
            for book in open_books(writer.path, None):
                if rows := list(book.rows.values()):
                    judging = self.consulting(plan_for(book, rows), execution, writer)
                    judged = store_codes(judging, book, rows, writer)[0].execution
                    writer.commit()
                    execution = replace(execution, models=execution.models + judged.models)
        return execution
