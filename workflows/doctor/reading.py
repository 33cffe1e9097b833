"""Try each way of reading, with the prompts and the reader that an audit would use."""

import json
from dataclasses import replace
from functools import cache
from pathlib import Path

from ...compiler.bind import bind
from ...compiler.model.audit import Read
from ...compiler.model.plan import Plan
from ...compiler.model.requests import Query, Target
from ...runtime.answers import Answer
from ...runtime.backends.remote.base import RemoteBackend
from ...runtime.reading.reader import Reader
from ..specs import load_spec
from .caller import Caller
from .verdicts import Found

_OTHER_READ = "Choose another way with --read."


@cache
def probes() -> Plan:
    return load_spec(Path(__file__).with_name("probes.audit")).plan()


def probe_queries(target: Target, read: Read) -> list[Query]:
    return [binding.query for binding in bind(probes(), replace(target, read=read)) if binding.query]


async def check_read(caller: Caller, read: Read) -> Found:
    if read not in caller.target.reads or not (queries := probe_queries(caller.target, read)):
        return Found("skipped", "The model is not read in this way.")
    plan = probes()
    replies = await caller.ask(queries)
    answers = [
        Reader(cell.prompt, plan.audit.items[cell.item], plan.audit.answers[cell.language], read).read(reply)
        for cell, reply in zip(plan.cells, replies, strict=True)
    ]
    whole = [reply.text for reply in replies if reply.status == "complete"]
    if read == "stated" and _promises_json(caller) and not all(map(_is_json, whole)):
        return Found("flaw", "The server ignores the JSON schema that it is sent.", _OTHER_READ)
    answered = [answer for answer in answers if answer.outcome == "answered"]
    detail = f"{len(answered)} of {len(answers)} replies could be read."
    if len(answered) < len(answers):
        reason = next(answer.reason for answer in answers if answer.outcome != "answered")
        # The reply arrived as it should. Whether a model keeps to the answer words is for the audit to find.
        return Found("caution" if answered else "unknown", f"{detail} Of another: {reason}.")
    return _check_probabilities(answered) if read in ("logprob", "native") else Found("ok", detail)


def _check_probabilities(answers: list[Answer]) -> Found:
    yes = [(answer.probabilities or {}).get("yes", 0.0) for answer in answers]
    shown = ", ".join(f"{value:.3g}" for value in yes)
    if all(value in (0, 1) for value in yes):
        return Found("flaw", "Every probability is 0 or 1, even that of a coin toss.", _OTHER_READ)
    if len(set(yes)) == 1:
        return Found("flaw", f"The probability of yes is {yes[0]:.3g}, whatever the question.", _OTHER_READ)
    return Found("ok", f"The probabilities are real: {shown} for a truth, a falsehood and a coin toss.")


def _promises_json(caller: Caller) -> bool:
    backend = caller.backend
    own = caller.target.identity.get("provider") == "http"
    return (
        isinstance(backend, RemoteBackend) and backend.model.provider.json_mode == "json_schema" and not own
    )


def _is_json(text: str) -> bool:
    try:
        return isinstance(json.loads(text.rpartition("</think>")[2]), dict)
    except (ValueError, RecursionError):
        return False
