"""Ask one model every prompt a few times, and then more, until its figures have settled."""

from collections.abc import Callable
from dataclasses import replace

from ...compiler.rounds import most_rounded, within_round
from ..run import Run, RunModel
from ..store.gathering import Gatherer
from ..store.lifecycle import covers
from ..store.snapshot import open_snapshot
from ..store.writer import RunWriter
from .bound_model import BoundModel
from .estimate import after_next_round
from .schedule import Progress, survey

# Given one model's run, how many samples or repeats it has, and the most that it may have.
Settled = Callable[[Run, int, int], bool]


class Rounds:
    """Every prompt goes on or stops together. Stopping one because its samples agree would bias a figure."""

    def __init__(self, model: BoundModel, writer: RunWriter, is_settled: Settled) -> None:
        self._model, self._writer, self._is_settled = model, writer, is_settled
        self._all, self._all_asked = model.bindings, model.job.bindings
        self._most = most_rounded(model.plan.audit, model.target) or 0
        self._is_held = False

    def survey(self) -> None:
        """Go on from the last round that was begun. The top of the cost's range allows for every round."""
        model, job = self._model, self._model.job
        whole = replace(job, progress=Progress(""))
        survey(whole, self._writer)
        job.spent_before, job.dearest_overrun = whole.spent_before, whole.dearest_overrun
        same = (model.target.name, model.target.identity)
        begun = 0
        for record in self._writer.plan.models():
            if record.target and (record.target.name, record.target.identity) == same:
                begun = record.target.taken or 0
                # Another round would leave the items that this command may not ask without all their calls.
                self._is_held = bool(begun) and not covers(model.only, record.only)
        first = self._after(0) if whole.progress.pending else self._most  # What is stored is free.
        estimate = self._begin(begun if self._is_held else max(first, begun)).estimate
        while not job.progress.pending and (taken := self._next()):
            estimate = self._begin(taken).estimate
        if job.progress.pending:
            job.progress.most_pending = whole.progress.pending
            job.progress.most_tokens, most = whole.progress.most_tokens, whole.progress.estimate
            job.progress.estimate = estimate and most and (estimate[0], most[1])
            job.next_round = self._go_on

    def _go_on(self) -> bool:
        if taken := self._next():
            self._begin(taken)
            self._writer.plan.add_model(self._model.record(self._writer))
            self._writer.commit()
        return bool(taken)

    def _begin(self, taken: int) -> Progress:
        """Calls that failed in an earlier round are tried again."""
        model, job = self._model, self._model.job
        model.taken = min(taken, self._most)
        model.ask(within_round(model.plan, self._all, model.target))
        survey(surveyed := replace(job, progress=Progress("")), self._writer)
        job.bindings, progress, found = surveyed.bindings, job.progress, surveyed.progress
        progress.stored, progress.failed = found.stored - progress.replies, 0
        progress.pending = progress.replies + found.pending
        return found

    def _next(self) -> int | None:
        """How many to have after another round, if one is needed."""
        model, taken = self._model, self._model.taken or 0
        if taken >= self._most or self._is_held:
            return None
        record = model.record(self._writer)
        self._writer.commit()
        with open_snapshot(self._writer.path, needs_plan=False) as file:
            calls, _ = Gatherer(model.plan).gather(record, [file])
            run = Run(model.plan, [RunModel(record.name)], calls, codings=tuple(file.codings))
        return None if self._is_settled(run, taken, self._most) else self._after(taken)

    def _after(self, taken: int) -> int:
        return after_next_round(self._model.job.backend, self._model.plan, self._all_asked, taken)
