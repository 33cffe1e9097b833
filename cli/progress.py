"""What `audit exec` says on standard error: the plan, progress with time left and spending, and the end."""

import importlib
import os
import re
import signal
import sys
import threading
import time
from collections.abc import Generator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any, NoReturn

import click

from ..api.execution import Execution, Observer
from ..base.errors import UsageError
from ..base.words import counted
from ..report.wording import dollars
from ..runtime.execution.schedule import Progress
from .output import INCOMPLETE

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
        if self._ask and _costly(execution.models) and not _confirmed():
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
                if model.left:
                    say(f"{model.model}: {state}")

    def finish(self) -> None:
        if self._bars:
            self._bars.stop()
        if self._loading.is_alive():
            self._loading.join()

    def summarise(self) -> None:
        if not (execution := self.execution):
            return
        if execution.earlier and execution.earlier.exists():
            say(f"This is a new run. The last one is now {execution.earlier}.")
        spent = sum(model.spent for model in execution.models)
        where = f" The run is in {execution.path}." if execution.path.exists() else ""
        say(f"Made {counted(execution.calls, 'call')}{f' for {dollars(spent)}' if spent else ''}.{where}")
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
            parts.append(f"{dollars(model.spent)} spent")
        if model.stopped:
            parts.append("stopped")
        elif ended:
            since, before = self._first.setdefault(model.model, (now, ended))
            if before < ended < model.pending:
                parts.append(f"{_duration((model.pending - ended) * (now - since) / (ended - before))} left")
        return ", ".join(parts)

    def _draw(self, models: list[Progress], states: list[str]) -> None:
        if self._bars is None:
            from rich import console, progress, table

            screen = console.Console(stderr=True)
            screen.width -= 4  # Room for the ^C that a terminal echoes, or a bar stays behind.
            self._bars = progress.Progress(
                # The name is the one column that may wrap, so that a long one hides nothing.
                progress.TextColumn(
                    "{task.description}", markup=False, table_column=table.Column(overflow="fold")
                ),
                progress.BarColumn(12, table_column=table.Column(no_wrap=True)),
                progress.TextColumn("{task.fields[state]}", markup=False),
                console=screen,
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


@contextmanager
def narrating(ask: bool, fresh: bool = False) -> Generator[Narrator]:
    """The first Ctrl-C stops the calls in good order. A second leaves at once, as a crash would."""
    narrator = Narrator(ask)

    def handle(handler: Any) -> None:
        for number in caught:
            signal.signal(number, handler)

    def leave(*_: object) -> NoReturn:
        handle(signal.SIG_IGN)
        narrator.finish()
        say(f"Interrupted. Run the command again{' without --fresh' * fresh} to go on.")
        # A normal exit would wait for a thread that is still downloading a model.
        os._exit(INCOMPLETE)

    def interrupt(*_: object) -> NoReturn:
        handle(leave)
        raise KeyboardInterrupt

    # A scheduler or `docker stop` ends a run as Ctrl-C does. A background job ignores Ctrl-C.
    caught = [
        number
        for number in (signal.SIGINT, signal.SIGTERM)
        if threading.current_thread() is threading.main_thread()
        and signal.getsignal(number) != signal.SIG_IGN
    ]
    with ExitStack() as stack:
        stack.callback(narrator.finish)
        for number in caught:
            stack.callback(signal.signal, number, signal.signal(number, interrupt))
        try:
            yield narrator
        except KeyboardInterrupt:
            narrator.finish()
            narrator.summarise()
            leave()
    narrator.summarise()


def _confirmed() -> bool:
    try:
        return click.confirm("Go on?", err=True)
    except click.Abort:  # Ctrl-C means no. Click would exit with 1, as a failed gate does.
        say("")
        return False


def _costly(models: list[Progress]) -> bool:
    most = sum(model.estimate[1] for model in models if model.estimate)
    unpriced = sum(model.pending for model in models if model.estimate is None)
    return most > ASK_ABOVE_DOLLARS or unpriced > ASK_ABOVE_CALLS


def _price(model: Progress) -> str:
    if model.estimate is None:
        return " at an unknown price"
    least, most = model.estimate
    return f" for {dollars(least)} to {dollars(most)}" if most else ""


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
