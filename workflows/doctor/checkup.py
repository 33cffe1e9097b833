"""Run the checks in turn. One that fails does not keep the others from running."""

import statistics
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Unpack

from ...base.errors import AuditError, UsageError
from ...compiler.model.audit import Read
from ...compiler.model.requests import Query, Target
from ...runtime.backends.connect import connect
from ...runtime.backends.profiles import Profile
from ...runtime.execution.budget import unknown_price
from ...runtime.execution.session import run_interruptibly
from ...runtime.execution.settings import Model, ModelOptions, Settings, resolve_models
from . import effects, media, replies
from .caller import Caller, Failed, OutOfBudget, question
from .reading import check_read, probe_queries
from .verdicts import Check, Checkup, Found

DEFAULT_BUDGET = 1.0
_READS: tuple[Read, ...] = ("logprob", "stated", "sampled", "native")
_Step = Callable[[Caller], Awaitable[Found]]
# These need a model that writes text.
_EFFECTS: dict[str, _Step] = {
    "system prompt": effects.check_system,
    "temperature": effects.check_temperature,
    "top-p": effects.check_top_p,
    "max tokens": effects.check_max_tokens,
    "long prompt": effects.check_long_prompt,
    "images": media.check_images,
    "tools": media.check_tools,
}
_STEPS: dict[str, _Step] = {f"read {read}": partial(check_read, read=read) for read in _READS} | _EFFECTS
_FREE = {
    "thinking": replies.check_thinking,
    "model served": replies.check_served,
    "retries": replies.check_steadiness,
}
_CONNECTION = "connection"


def doctor(model: Model, **options: Unpack[ModelOptions]) -> Checkup:
    """Ask a model about 50 short questions, and say what works. Nothing is stored.

    Where the price is known it spends at most `budget`, by default one US dollar.
    """
    settings = Settings(**options)
    settings.check()
    if isinstance(model, list | tuple):
        raise UsageError("the doctor checks one model at a time")
    (backend,), rate = resolve_models([model], settings), None
    if isinstance(backend, Profile):
        rate = backend.rate
        backend = connect(backend.model_copy(update={"batch": False}))
    priced = backend.cost_range(_greeting(backend.target)) is not None
    if settings.budget is not None and not priced:
        raise unknown_price(backend.target.name)
    caller = Caller(backend, DEFAULT_BUDGET if settings.budget is None else settings.budget, rate)
    examination = _Examination(caller)
    run_interruptibly(examination.run(), lambda: None)
    checks = [Check(name, *examination.found[name]) for name in (_CONNECTION, *_STEPS, *_FREE)]
    cost = caller.budget.spent if priced else None
    return Checkup(backend.target.name, checks, caller.calls, cost, examination.complete)


class _Examination:
    def __init__(self, caller: Caller) -> None:
        self._caller = caller
        self.found: dict[str, Found] = {}
        self.complete = True

    async def run(self) -> None:
        caller, backend = self._caller, self._caller.backend
        rest = Found("unknown", "Not checked.")
        backend.notes = {}
        try:
            await backend.start()
            await self._connect()
            for name, step in _STEPS.items():
                self.found[name] = await self._try(name, step)
            self._need_a_read()
        except AuditError as error:
            self.found[_CONNECTION] = Found("flaw", error.message, error.hint)
        except Failed as failure:
            self.found[_CONNECTION] = _flaw(failure)
        except OutOfBudget as limit:
            self.complete = False
            rest = Found("unknown", f"Not checked: {limit}.")
        finally:
            await backend.close()
        if caller.replies:
            self.found |= {name: check(caller) for name, check in _FREE.items()}
            seconds = [reply.seconds for reply in caller.replies if reply.seconds is not None]
            if seconds and self.found[_CONNECTION].status == "ok":
                detail = f"The model replies, mostly in {statistics.median(seconds):.2g} s."
                self.found[_CONNECTION] = Found("ok", detail)
        self.found = dict.fromkeys((_CONNECTION, *_STEPS, *_FREE), rest) | self.found

    async def _connect(self) -> None:
        said = await self._caller.ask([_greeting(self._caller.target)])
        self.found[_CONNECTION] = replies.odd_ending(said) or Found("ok", "The model replies.")

    async def _try(self, name: str, step: _Step) -> Found:
        if name in _EFFECTS and self._caller.target.reads == ("native",):
            return Found("skipped", "The model writes no text.")
        earlier = len(self._caller.replies)
        try:
            found = await step(self._caller)
        except Failed as failure:
            # Spent credit or a server that has gone would otherwise be blamed on this check and all the rest.
            await self._connect()
            return _flaw(failure)
        return replies.odd_ending(self._caller.replies[earlier:]) or found

    def _need_a_read(self) -> None:
        reads = [f"read {read}" for read in self._caller.target.reads]
        if not any(self.found[name].status in ("ok", "caution") for name in reads):
            hint = "No way of reading gave an answer, so an audit's claims and choices would have none."
            for name in reads:
                if self.found[name].status == "unknown":
                    self.found[name] = Found("flaw", self.found[name].detail, hint)


def _greeting(target: Target) -> Query:
    if target.reads == ("native",):
        return probe_queries(target, "native")[0]
    return question("What colour is snow? Reply with one word.")


def _flaw(failure: Failed) -> Found:
    return Found("flaw", failure.fault.message, failure.fault.hint)
