"""Run a spec on models, into a run file that can be resumed and reported on."""

import asyncio
import math
import threading
from collections.abc import Callable, Coroutine, Iterable, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack, cast

from ..base.errors import AuditError, UsageError
from ..base.writing import file_stem
from ..compiler.bind import bind, choose_read
from ..compiler.model.audit import Read
from ..compiler.model.plan import Plan, digest
from ..runtime.backends.backend import Backend
from ..runtime.backends.connect import connect
from ..runtime.backends.functions import Function, FunctionBackend, FunctionModel
from ..runtime.backends.local import DEFAULT_MODEL
from ..runtime.backends.profiles import LOCAL_PROVIDERS, Profile, resolve_profiles
from ..runtime.execution.executor import run_jobs
from ..runtime.execution.schedule import Job, Progress, Shard, arrange, survey
from ..runtime.store.database import ModelRecord
from ..runtime.store.writer import Fresh, RunWriter, write_run
from ..workflows.specs import Spec, load_spec

if TYPE_CHECKING:
    from .reports import Report

Model = str | Profile | Backend | FunctionModel | Function


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The options of `audit exec`. None leaves a choice to the profile or the spec."""

    # The run file. By default NAME.run in the working folder.
    output: str | Path | None = None
    fresh: bool = False
    only: str | None = None
    shard: tuple[int, int] = (1, 1)
    # In US dollars, for these models and prompts, what earlier attempts spent on them included.
    budget: float | None = None
    # The rest apply to models given by name, and to functions. A Profile or a Backend is used as it is.
    models_file: str | Path | None = None
    repeats: int | None = None
    samples: int | None = None
    read: Read | None = None
    concurrency: int | None = None
    base_url: str | None = None
    batch: bool | None = None
    ray: str | None = None
    replicas: int | None = None


class ModelOptions(TypedDict, total=False):
    """The fields of Settings that any call to a model takes, as keywords."""

    budget: float | None
    models_file: str | Path | None
    read: Read | None
    concurrency: int | None
    base_url: str | None
    batch: bool | None


class Options(ModelOptions, total=False):
    """All the fields of Settings, as keywords."""

    output: str | Path | None
    fresh: bool
    only: str | None
    shard: tuple[int, int]
    repeats: int | None
    samples: int | None
    ray: str | None
    replicas: int | None


@dataclass(frozen=True)
class Execution:
    """What one `execute` has done."""

    path: Path
    models: list[Progress]
    # Where the last run was moved to, if this is a fresh one.
    earlier: Path | None = None

    @property
    def calls(self) -> int:
        """The requests that were answered this time."""
        return sum(model.replies for model in self.models)

    @property
    def complete(self) -> bool:
        return not any(model.left for model in self.models)

    def report(self) -> "Report":
        """The results. Raises if a model was stopped, as by a bad key, before it had answered at all."""
        from .reports import report

        for model in self.models:
            if model.stopped and not (model.stored or model.replies):
                raise AuditError(f"{model.model} gave no reply: {model.stopped}")
        return report(self.path)


class Observer:
    """Follows an execution, on the caller's thread."""

    def planned(self, execution: Execution) -> None:
        """What is left has been counted and priced, and nothing sent. Raise to call it off."""

    def progressed(self, execution: Execution) -> None:
        """Called about ten times a second, once the models are ready."""


def execute(
    spec: str | Path | Spec,
    models: Model | Sequence[Model] = (),
    settings: Settings | None = None,
    observer: Observer | None = None,
    **options: Unpack[Options],
) -> Execution:
    """Make the calls that the run file lacks. With no model, use the small local default.

    A model that fails or runs out of budget raises nothing: see `Execution.complete`. It works where an
    event loop is already running, as in a notebook.
    """
    spec, settings = load_spec(spec), replace(settings or Settings(), **options)
    selected = spec.plan(settings.only) if settings.only is not None else None
    return execute_plan(spec.plan(), spec.sources, models, settings, observer, selected)


def execute_plan(
    plan: Plan,
    sources: dict[str, bytes],
    models: Model | Sequence[Model],
    settings: Settings,
    observer: Observer | None = None,
    selected: Plan | None = None,
) -> Execution:
    """`selected` is the part of the plan to ask now. The run file always holds the whole."""
    observer, shard = observer or Observer(), Shard(*settings.shard)
    check_settings(settings, selected or plan)
    only = selected and sorted({cell.item for cell in selected.cells})
    entries = [Entry(plan, model, only, shard) for model in resolve_models(models, settings)]
    jobs = [entry.job for entry in entries]
    path = Path(settings.output or _default_name(plan.audit.name, shard))
    # A gate is about the model today, so it never rests on a finished run.
    fresh: Fresh = "always" if settings.fresh else "after complete" if plan.audit.requirements else "never"

    with write_run(path, plan.audit.name, fresh) as writer:
        survey_all(jobs, writer, settings.budget)
        execution = Execution(path, [job.progress for job in jobs], writer.earlier)
        observer.planned(execution)
        began = False

        def record() -> None:
            nonlocal began
            if not began:
                began = True
                writer.begin_execution(version("auditlang"))
                writer.set_plan(plan, sources)
            for entry in entries:
                writer.add_model(entry.record(writer.add_queries(entry.bindings)))

        # Local models get ready last: a missing key should not wait for a download.
        jobs.sort(key=lambda job: job.lane == _LOCAL_LANE)
        run_interruptibly(
            run_jobs(jobs, writer, settings.budget, record), lambda: began and observer.progressed(execution)
        )
        if execution.complete:
            writer.complete_execution()
    return execution


def survey_all(jobs: list[Job], writer: RunWriter, budget: float | None) -> None:
    for job in jobs:
        survey(job, writer)
        if budget is not None and job.progress.estimate is None:
            raise UsageError(
                f"a budget cannot be kept, because the price of {job.progress.model} is unknown",
                "Give its price in a profile in models.toml, or leave out --budget.",
            )


_LOCAL_LANE = "local"


class Entry:
    """One model, bound to the plan."""

    def __init__(self, plan: Plan, model: Profile | Backend, only: list[str] | None, shard: Shard) -> None:
        self._profile = profile = model if isinstance(model, Profile) else None
        self._only, self._shard = only, shard
        backend = connect(model) if isinstance(model, Profile) else model
        self._read = choose_read(plan.audit, backend.target)
        self.bindings = bind(plan, backend.target)
        items = plan.audit.items if only is None else set(only)
        asked = [
            binding for cell, binding in zip(plan.cells, self.bindings, strict=True) if cell.item in items
        ]
        self.job = Job(backend, arrange(asked, shard), Progress(backend.target.name))
        # Two names for one model share their requests, so they take turns.
        self.job.lane = digest(backend.target.identity)
        if profile and profile.provider in LOCAL_PROVIDERS:
            self.job.lane = _LOCAL_LANE
        elif profile and not profile.batch:
            self.job.concurrency, self.job.rate = profile.concurrency, profile.rate

    def record(self, bindings: list[tuple[str, int, int]]) -> ModelRecord:
        target, profile = self.job.backend.target, self._profile
        provenance = {"identity": target.identity, "read": self._read, "auditlang": version("auditlang")}
        if profile:
            provenance["profile"] = profile.model_dump(mode="json", exclude_defaults=True)
        return ModelRecord(
            target.name,
            target,
            bindings,
            reference=bool(profile and profile.reference),
            provenance=self.job.facts | provenance,
            only=self._only,
            shards=[self._shard.number],
            shard_count=self._shard.total,
        )


def check_settings(settings: Settings, plan: Plan) -> None:
    number, total = settings.shard
    if not 1 <= number <= total <= 100_000:
        raise UsageError(f"there is no shard {number}/{total}", "Shards count from 1, as in --shard 1/4.")
    if settings.budget is not None and not 0 <= settings.budget < math.inf:
        raise UsageError(f"{settings.budget} is no budget", "Give US dollars, as in --budget 2.50.")
    if not plan.cells:
        raise UsageError("there is nothing to ask", "Declare an item, or select one that exists.")


def resolve_models(models: Model | Sequence[Model], settings: Settings) -> list[Profile | Backend]:
    given = list(models) if isinstance(models, Sequence) and not isinstance(models, str) else [models]
    given = given or [DEFAULT_MODEL]
    names = [model for model in given if isinstance(model, str)]
    resolved: list[Profile | Backend] = [
        _own(model, settings) for model in given if not isinstance(model, str)
    ]
    if names:
        overrides = {name: value for name, value in vars(settings).items() if name in Profile.model_fields}
        resolved[:0] = resolve_profiles(names, models_file=settings.models_file, **overrides)
    _refuse_twins(model.name if isinstance(model, Profile) else model.target.name for model in resolved)
    return resolved


def _own(model: object, settings: Settings) -> Profile | Backend:
    if isinstance(model, Profile | Backend):
        return model
    if not isinstance(model, FunctionModel):
        if not callable(model):
            raise UsageError(
                f"a {type(model).__name__} is no model", "Give a name, a function or a list of them."
            )
        model = FunctionModel(cast(Function, model))
    return FunctionBackend(model, settings.read, settings.repeats, settings.samples, settings.concurrency)


def _refuse_twins(names: Iterable[str]) -> None:
    seen: set[str] = set()
    for name in names:
        if name in seen:
            raise UsageError(f"two models are called {name}", "Give each a name of its own.")
        seen.add(name)


def _default_name(audit: str, shard: Shard) -> str:
    name = file_stem(audit)
    return f"{name}.run" if shard.total == 1 else f"{name}.shard-{shard.number}-of-{shard.total}.run"


def run_interruptibly(work: Coroutine[Any, Any, None], tick: Callable[[], object]) -> None:
    """On a thread and loop of its own. Ctrl-C lets it store what it has, and is then raised."""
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
        while not wait([ended], 0.1).done:
            tick()
    except BaseException:
        if not ended.done():
            loop.call_soon_threadsafe(task.cancel)
        ended.result()
        raise
    task.result()
    tick()
