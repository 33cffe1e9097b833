"""Show an execution in a terminal: the plan, progress with time left and spending, and the end."""

import math
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from ...base.words import counted
from ...runtime.execution.schedule import Progress
from ..wording import dollars, why_so_high

if TYPE_CHECKING:
    import rich.progress

LINE_SECONDS = 10
# A model that has had no reply for this long says what it is waiting for.
STILL_SECONDS = 2


def plan_lines(models: list[Progress], run: Path) -> Iterator[str]:
    for model in models:
        stored = f", {model.stored:,} already in {run}" if model.stored else ""
        if model.reused:
            stored += f" ({model.reused:,} reused)"
        rounds = ""
        if model.most_pending > model.pending:
            rounds = f", and up to {model.most_pending:,} in all rounds,"
        calls = f"{counted(model.pending, 'call')} to make{rounds}{_price(model)}".removesuffix(",")
        yield f"{model.model}: {calls}{stored}"
        if why := why_so_high(model.estimate, model.most_tokens):
            yield f"  {why}"


def summary_lines(models: list[Progress], run: Path, earlier: Path | None) -> Iterator[str]:
    if earlier and earlier.exists():
        yield f"This is a new run. The last one is now {earlier}."
    calls, spent = sum(model.replies for model in models), sum(model.spent for model in models)
    where = f" The run is in {run}." if run.exists() else ""
    yield f"Made {counted(calls, 'call')}{f' for {dollars(spent)}' if spent else ''}.{where}"
    for model in models:
        left = f"{counted(model.left, 'call')} left"
        if model.left and model.stopped:
            yield f"error: {model.model} stopped with {left}: {model.stopped}"
        elif model.failed:
            yield f"error: {model.model} has {left}. The last fault: {model.fault}"
            if not model.is_release:
                yield "Run the same command again to retry only those."


class Display:
    """Shows progress as bars on standard error, or else as a plain line now and then."""

    def __init__(self, bars: bool) -> None:
        self._has_bars = bars
        self._bars: rich.progress.Progress | None = None
        self._last_line = time.monotonic()
        # When each model's first reply was seen, and how many it had by then.
        self._first: dict[str, tuple[float, int]] = {}
        # The same for its latest reply.
        self._latest: dict[str, tuple[float, int]] = {}
        # The models whose first wait has had its line.
        self._told: set[str] = set()

    def update(self, models: list[Progress]) -> list[str]:
        """Redraw the bars, or return the lines that are due."""
        models = [model for model in models if model.pending]
        states = [self._state(model) for model in models]
        waits = {model.model for model in models if self._waiting(model)}
        if self._has_bars:
            self._draw(models, states)
        elif time.monotonic() - self._last_line >= LINE_SECONDS or waits - self._told:
            self._last_line = time.monotonic()
            self._told |= waits
            return [f"{one.model}: {state}" for one, state in zip(models, states, strict=True) if one.left]
        return []

    def close(self) -> None:
        if self._bars:
            self._bars.stop()

    def _state(self, model: Progress) -> str:
        now, ended = time.monotonic(), model.replies + model.failed
        parts = [f"{model.stored + model.replies:,} of {model.stored + model.pending:,} calls"]
        if model.failed:
            parts.append(f"{model.failed:,} failed")
        if model.spent:
            parts.append(f"{dollars(model.spent)} spent")
        if model.stopped:
            parts.append("stopped")
        elif waiting := self._waiting(model):
            parts.append(waiting)
        elif ended:
            since, before = self._first.setdefault(model.model, (now, ended))
            if before < ended < model.pending:
                parts.append(f"{_duration((model.pending - ended) * (now - since) / (ended - before))} left")
        return ", ".join(parts)

    def _waiting(self, model: Progress) -> str:
        now, (purpose, end) = time.monotonic(), model.wait
        since, replies = self._latest.setdefault(model.model, (now, model.replies))
        if replies != model.replies:
            self._latest[model.model] = now, model.replies
        elif model.left and not model.stopped and since + STILL_SECONDS <= now < end:
            return (
                f"waiting {purpose}"
                if end == math.inf
                else f"waiting {_duration(math.ceil(end - now))} {purpose}"
            )
        return ""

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


def _price(model: Progress) -> str:
    if model.estimate is None:
        return " at an unknown price"
    least, most = model.estimate
    return f" for {dollars(least)} to {dollars(most)}" if most else ""


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
