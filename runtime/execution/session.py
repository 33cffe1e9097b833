"""One execution, from a plan and some models to stored replies. `exec`, judging and steering all use it."""

import asyncio
import threading
from collections.abc import Callable, Coroutine, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...base.errors import UsageError
from ...compiler.model.plan import Plan
from ..store.lifecycle import HOUR, WEEK, Items, LastRun, covers, together
from ..store.plan_writer import rebind
from ..store.reuse import age_in_seconds, reuse_replies
from ..store.writer import RunWriter, write_run
from .bound_model import LOCAL_LANE, BoundModel
from .budget import unknown_price
from .executor import run_jobs
from .follow_ups import FollowUps
from .schedule import Progress, Shard, arrange, missing, survey
from .settings import Model, Settings, resolve_models

if TYPE_CHECKING:
    from .rounds import Settled


@dataclass(frozen=True)
class Execution:
    """What one session has done."""

    path: Path
    models: list[Progress]
    # Where the last run was moved to, if this is a fresh one.
    earlier: Path | None = None
    # True for a gate whose command is done, but does not cover all that the run was asked.
    stays_open: bool = False

    @property
    def calls(self) -> int:
        """The requests that were answered this time."""
        return sum(model.replies for model in self.models)

    @property
    def complete(self) -> bool:
        return not any(model.left for model in self.models)


class Observer:
    """Follows an execution, on the caller's thread."""

    def planned(self, execution: Execution) -> None:
        """What is left has been counted and priced, and nothing sent. Raise to call it off."""

    def progressed(self, execution: Execution) -> None:
        """Called about ten times a second, once the models are ready."""

    def finished(self, execution: Execution) -> None:
        """All is stored. Give a gate's verdict here: its run is over only once this has returned."""


class Session:
    """Some models, bound to a plan. `selected` is the part of the plan to ask now."""

    # When to stop a spec's rounds. Without it, all that they allow is asked.
    is_settled: "Settled | None" = None

    def __init__(
        self,
        plan: Plan,
        models: Model | Sequence[Model],
        settings: Settings,
        observer: Observer | None = None,
        selected: Plan | None = None,
    ) -> None:
        settings.check()
        if not (selected or plan).cells:
            raise UsageError("there is nothing to ask", "Declare an item, or select one that exists.")
        self._plan, self._settings, self._observer = plan, settings, observer or Observer()
        self._shard = Shard(*settings.shard)
        self._only = only = selected and sorted({cell.item for cell in selected.cells})
        self.models = [
            BoundModel(plan, model, only, self._shard) for model in resolve_models(models, settings)
        ]

    def run(self, sources: dict[str, bytes]) -> Execution:
        """Make the calls that the run file lacks, and record the whole plan and the models in it."""
        audit, settings = self._plan.audit, self._settings
        path = settings.run_file(audit.name)
        releases = [model.job.progress.model for model in self.models if model.job.progress.is_release]
        if releases and settings.reuse:
            raise UsageError(
                f"{releases[0]} can change under the same name, so its gate cannot reuse replies",
                "Leave out --reuse and --max-age.",
            )

        # By model: the items that the command before this one gave its verdict on.
        before: dict[str, Items] = {}

        def replaces(last: LastRun) -> bool:
            names = [model.job.progress.model for model in self.models]
            is_idle = last.idle_seconds > (HOUR if releases else WEEK)
            if settings.fresh or (
                audit.requirements and (is_idle or last.is_over(names, self._only, self._shard))
            ):
                return True
            before.update({record.name: record.only for record in last.decided()})
            return False

        def record(first: bool) -> None:
            if first:
                writer.plan.begin_execution(version("auditlang"), self._plan, sources)
            for model in self.models:
                writer.plan.add_model(model.record(writer))

        with write_run(path, audit.name, replaces) as writer:
            execution = self.send(writer, record)
            decided = bool(audit.requirements) and all(
                one.is_release or not one.left for one in execution.models
            )
            execution = replace(
                execution, stays_open=decided and not self._leaves_nothing(writer, before, releases)
            )
            self._observer.finished(execution)
            if decided and not execution.stays_open:
                writer.plan.note_verdict()
        return execution

    def _leaves_nothing(self, writer: RunWriter, before: dict[str, Items], releases: list[str]) -> bool:
        """Whether the last verdict and this command cover all that the run was asked, and it is done."""
        for record in writer.plan.models():
            if record.target is None:
                continue
            if not covers(together(self._only, before.get(record.name, ())), record.only):
                return False
            if record.name in releases:
                continue
            bindings = rebind(self._plan, record.target)
            for number in record.shards:
                asked = arrange(self._plan, bindings, record.only, Shard(number, record.shard_count))
                if any(missing(asked, writer, FollowUps(self._plan, bindings, asked))):
                    return False
        return True

    def ask_once(self) -> None:
        """For a judge: a verdict is one answer, whatever its profile says of repeats and samples."""
        for model in self.models:
            model.job.bindings = [replace(one, repeats=1, samples=1) for one in model.job.bindings]

    def send(self, writer: RunWriter, on_ready: Callable[[bool], object]) -> Execution:
        """Make the missing calls. `on_ready` is called whenever models have started, first with True."""
        jobs, budget = [model.job for model in self.models], self._settings.budget
        for model, job in zip(self.models, jobs, strict=True):
            if (source := self._settings.reuse) and (age := self._settings.max_age) is not None:
                job.progress.reused = reuse_replies(writer, Path(source), job.bindings, age_in_seconds(age))
            if self.is_settled and model.has_rounds():
                from .rounds import Rounds  # It reads replies, and so loads numpy.

                Rounds(model, writer, self.is_settled).survey()
            else:
                survey(job, writer)
            if budget is not None and job.progress.estimate is None:
                raise unknown_price(job.progress.model)
        execution = Execution(writer.path, [job.progress for job in jobs], writer.earlier)
        self._observer.planned(execution)
        began: Future[None] = Future()

        def ready() -> None:
            on_ready(first := not began.done())
            if first:
                began.set_result(None)

        def tick() -> None:
            if began.done():
                self._observer.progressed(execution)

        # Local models get ready last: a missing key should not wait for a download.
        jobs.sort(key=lambda job: job.lane == LOCAL_LANE)
        run_interruptibly(run_jobs(jobs, writer, budget, ready), tick, began)
        writer.commit()
        return execution


def run_interruptibly(
    work: Coroutine[Any, Any, None], tick: Callable[[], object], *news: Future[None]
) -> None:
    """On a thread and loop of its own. Ctrl-C lets it store what it has, and is then raised.

    `tick` is called ten times a second, and at once when any of `news` comes.
    """
    loop = asyncio.new_event_loop()
    task = loop.create_task(work)
    ended: Future[None] = Future()

    def drive() -> None:
        try:
            with asyncio.Runner(loop_factory=lambda: loop) as runner:
                runner.run(asyncio.wait([task]))
        finally:
            ended.set_result(None)

    threading.Thread(target=drive, name="executor", daemon=True).start()
    try:
        awaited = {ended, *news}
        while ended in (awaited := wait(awaited, 0.1, FIRST_COMPLETED).not_done):
            tick()
    except BaseException:
        if not ended.done():
            loop.call_soon_threadsafe(task.cancel)
        ended.result()
        raise
    task.result()
    tick()
