"""What `audit exec` says on standard error: the plan, progress with time left and spending, and the end."""

import importlib
import re
import sys
import threading
import time
from typing import TYPE_CHECKING

import click

from ..api.execution import Execution, Observer
from ..dsl.diagnostics import counted
from ..dsl.errors import UsageError
from ..runtime.work import Progress

if TYPE_CHECKING:
    import rich.progress

# On a terminal, ask before a run that may cost more than this, or make more calls at an unknown price.
ASK_ABOVE_DOLLARS = 1.0
ASK_ABOVE_CALLS = 1000
LINE_SECONDS = 10


def say(text: str) -> None:
    """Servers write part of this text, so it may hold nothing that a terminal would obey."""
    click.echo(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text), err=True)


class Narrator(Observer):
    """Bars on a terminal, and elsewhere a plain line now and then."""

    def __init__(self, ask: bool) -> None:
        self.execution: Execution | None = None
        self._ask = ask and sys.stdin.isatty() and sys.stderr.isatty()
        self._bars: rich.progress.Progress | None = None
        self._last_line = time.monotonic()
        # The report's libraries load while calls are out. On the main thread, an import can swallow Ctrl-C.
        self._loading = threading.Thread(target=importlib.import_module, args=("..api.reports", __package__))
        # When each model's first reply was seen, and how many it had by then.
        self._first: dict[str, tuple[float, int]] = {}

    def planned(self, execution: Execution) -> None:
        for model in execution.models:
            stored = f", {model.stored:,} already in {execution.path}" if model.stored else ""
            say(f"{model.model}: {counted(model.pending, 'call')} to make{_price(model)}{stored}")
        if self._ask and _costly(execution.models) and not click.confirm("Go on?", err=True):
            raise UsageError("no call was made", "--budget caps the cost, and --yes skips this question.")
        self.execution = execution

    def progressed(self, execution: Execution) -> None:
        if self._loading.ident is None:
            self._loading.start()
        models = [model for model in execution.models if model.pending]
        states = [self._state(model) for model in models]
        if sys.stderr.isatty():
            self._draw(models, states)
        elif time.monotonic() - self._last_line >= LINE_SECONDS:
            self._last_line = time.monotonic()
            for model, state in zip(models, states, strict=True):
                say(f"{model.model}: {state}")

    def finish(self) -> None:
        if self._bars:
            self._bars.stop()
        if self._loading.is_alive():
            self._loading.join()

    def summarise(self, execution: Execution) -> None:
        if execution.earlier and execution.earlier.exists():
            say(f"This is a new run. The last one is now {execution.earlier}.")
        spent = sum(model.spent for model in execution.models)
        where = f" The run is in {execution.path}." if execution.path.exists() else ""
        say(f"Made {counted(execution.calls, 'call')}{f' for {_dollars(spent)}' if spent else ''}.{where}")
        for model in execution.models:
            left = f"{counted(model.left, 'call')} left"
            if model.left and model.stopped:
                say(f"error: {model.model} stopped with {left}: {model.stopped}")
            elif model.failed:
                say(f"error: {model.model} has {left}. The last fault: {model.fault}")
                say("Run the same command again to retry only those.")

    def _state(self, model: Progress) -> str:
        now, ended = time.monotonic(), model.replies + model.failed
        parts = [f"{model.stored + model.replies:,} of {model.stored + model.pending:,} calls"]
        if model.failed:
            parts.append(f"{model.failed:,} failed")
        if model.spent:
            parts.append(f"{_dollars(model.spent)} spent")
        if model.stopped:
            parts.append("stopped")
        elif ended:
            since, before = self._first.setdefault(model.model, (now, ended))
            if before < ended < model.pending:
                parts.append(f"{_duration((model.pending - ended) * (now - since) / (ended - before))} left")
        return ", ".join(parts)

    def _draw(self, models: list[Progress], states: list[str]) -> None:
        if self._bars is None:
            from rich import console, progress

            self._bars = progress.Progress(
                progress.TextColumn("{task.description}", markup=False),
                progress.BarColumn(20),
                progress.TextColumn("{task.fields[state]}", markup=False),
                console=console.Console(stderr=True),
                auto_refresh=False,
                transient=True,
                redirect_stdout=False,
            )
            for model in models:
                self._bars.add_task(model.model, total=model.stored + model.pending, state="")
            self._bars.start()
        for task, model, state in zip(self._bars.task_ids, models, states, strict=True):
            self._bars.update(task, completed=model.stored + model.replies, state=state)
        self._bars.refresh()


def _costly(models: list[Progress]) -> bool:
    most = sum(model.estimate[1] for model in models if model.estimate)
    unpriced = sum(model.pending for model in models if model.estimate is None)
    return most > ASK_ABOVE_DOLLARS or unpriced > ASK_ABOVE_CALLS


def _price(model: Progress) -> str:
    if model.estimate is None:
        return " at an unknown price"
    least, most = model.estimate
    return f" for {_dollars(least)} to {_dollars(most)}" if most else ""


def _dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.1 else f"${amount:.4f}"


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
