"""Follow an execution from the command line: ask before a costly run, show progress, and handle Ctrl-C."""

import importlib
import math
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Generator
from contextlib import ExitStack, contextmanager
from typing import Any, NoReturn

import click

from ..base.errors import UsageError
from ..report.terminal.progress import Display, plan_lines, summary_lines
from ..runtime.execution.schedule import Progress
from ..runtime.execution.session import Execution, Observer
from .output import INCOMPLETE, say

# On a terminal, ask before a run that may cost more than this, or make more calls at an unknown price.
ASK_ABOVE_DOLLARS = 1.0
ASK_ABOVE_CALLS = 1000
# Half of the time between two reports of progress.
_IDLE_SECONDS = 0.05


class Narrator(Observer):
    """Tells the user on standard error how an execution is going."""

    def __init__(self, ask: bool, conclude: Callable[[Execution], object] | None = None) -> None:
        self._conclude = conclude
        self.execution: Execution | None = None
        self._ask = ask and sys.stdin.isatty() and sys.stderr.isatty()
        self._display = Display(bars=sys.stderr.isatty())
        self._loader = _ReportLoader()

    def planned(self, execution: Execution) -> None:
        # A judge's calls are known only once the others have been made.
        models = execution.models[len(self.execution.models) if self.execution else 0 :]
        self._display.close()
        self._display = Display(bars=sys.stderr.isatty())
        say(*plan_lines(models, execution.path))
        if self._ask and _costly(models) and not _confirmed():
            made = "no call was made to the judge" if self.execution else "no call was made"
            raise UsageError(made, "--budget caps the cost, and --yes skips this question.")
        self.execution = execution

    def progressed(self, execution: Execution) -> None:
        self._loader.start_if_idle()
        say(*self._display.update(execution.models))

    def finished(self, execution: Execution) -> None:
        if self._conclude:
            self._loader.start()
            self.finish()
            self.summarise()
            self._conclude(execution)

    def finish(self) -> None:
        self._display.close()
        if self._loader.is_alive():
            self._loader.join()

    def summarise(self) -> None:
        execution, self.execution = self.execution, None
        if execution:
            say(*summary_lines(execution.models, execution.path, execution.earlier))


@contextmanager
def narrating(
    ask: bool, fresh: bool = False, conclude: Callable[[Execution], object] | None = None
) -> Generator[Narrator]:
    """Narrate an execution. One Ctrl-C stops the calls in good order, and a second leaves at once.

    `conclude` shows the results, while the run is still open.
    """
    narrator = Narrator(ask, conclude)

    def handle(handler: Any) -> None:
        for number in caught:
            signal.signal(number, handler)

    def leave(*_: object) -> NoReturn:
        handle(signal.SIG_IGN)
        narrator.finish()
        say(f"Interrupted. Run the command again{' without --fresh' if fresh else ''} to go on.")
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


class _ReportLoader(threading.Thread):
    """Loads the report's libraries while calls are out. On the main thread, an import can swallow Ctrl-C."""

    _idle_before = math.inf

    def start_if_idle(self) -> None:
        """Beside a busy sender, the two would only fight for the interpreter's lock."""
        idle = time.monotonic() - time.process_time()
        if idle - self._idle_before > _IDLE_SECONDS:
            self.start()
        self._idle_before = idle

    def start(self) -> None:
        if self.ident is None:
            super().start()

    def run(self) -> None:
        for module in ("..api.reports", "..api.publishing", "..report.terminal.results"):
            importlib.import_module(module, __package__)
        from ..analysis.results import Results

        Results.model_rebuild()


def _confirmed() -> bool:
    try:
        return click.confirm("Go on?", err=True)
    except click.Abort:  # Ctrl-C means no. Click would exit with 1, as a failed gate does.
        say("")
        return False


def _costly(models: list[Progress]) -> bool:
    most = sum(model.estimate[1] for model in models if model.estimate)
    unpriced = sum(model.most_pending or model.pending for model in models if model.estimate is None)
    return most > ASK_ABOVE_DOLLARS or unpriced > ASK_ABOVE_CALLS
