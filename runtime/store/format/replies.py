"""A row of the table `replies`."""

import functools
import json
from collections.abc import Iterable, Sequence
from typing import Any

from ....compiler.additions import added
from ....compiler.model.requests import Request
from ...replies import Reply, Token
from .tables import REPLY_COLUMNS, USAGE_COLUMNS, storable, to_json
from .typed import restored

COST, _SCORES = map(REPLY_COLUMNS.index, ("cost", "scores"))
_USAGE = slice(REPLY_COLUMNS.index(USAGE_COLUMNS[0]), REPLY_COLUMNS.index(USAGE_COLUMNS[-1]) + 1)
_MOST_TOKENS, _MOST_DOLLARS = 1_000_000_000, 1_000_000


def encode_reply(request: Request, reply: Reply, time: float) -> list[Any]:
    """A value for each of REPLY_COLUMNS."""
    return [
        request.planned,
        request.repeat,
        request.sample,
        reply.status,
        storable(encode_text(reply)),
        encode_scores(reply),
        reply.seconds,
        reply.cost,
        reply.served_model and storable(reply.served_model),
        reply.fingerprint and storable(reply.fingerprint),
        time,
        *[reply.usage and getattr(reply.usage, name) for name in USAGE_COLUMNS],
        storable(reply.raw),
    ]


def encode_text(reply: Reply) -> str:
    """Thinking is stored as most models write it, which every release knows is not the answer."""
    return f"<think>{reply.thinking}</think>{reply.text}" if reply.thinking else reply.text


def plausible(row: list[Any]) -> list[Any]:
    """A reply whose token counts or cost no call could have is kept, but those become unknown."""
    if max(filter(None, row[_USAGE]), default=0) > _MOST_TOKENS:
        row[COST], row[_USAGE] = None, [None] * len(USAGE_COLUMNS)
    elif not 0 <= (row[COST] or 0) < _MOST_DOLLARS:
        row[COST] = None
    return row


def encode_scores(reply: Reply) -> str | None:
    """All that reading needs besides the status and the text."""
    additions = added(reply)
    rest = [reply.ending, additions] if additions else [reply.ending] if reply.ending else []
    if not reply.tokens and reply.probabilities is None and reply.choice is None and not rest:
        return None
    tokens = [(_escaped(text), [(_escaped(other), p) for other, p in top]) for text, top in reply.tokens]
    return to_json((tokens, reply.probabilities, reply.choice, *rest))


def has_additions(reply_row: Sequence[Any]) -> bool:
    return (reply_row[_SCORES] or "").endswith("}]")


def decode_reply(status: Any, text: str, scores: str | None) -> Reply:
    if scores is None:
        return Reply("", status, text)
    tokens, probabilities, choice, *rest = json.loads(scores)
    return Reply(
        "",
        status,
        text,
        tuple(_tokens(tokens)),
        probabilities,
        choice,
        ending="".join(rest[:1]),
        **restored(Reply, *rest[1:]),
    )


def _tokens(stored: list[Any]) -> Iterable[Token]:
    for text, top in stored:
        yield Token(_unescaped(text), tuple([(_unescaped(other), p) for other, p in top]))


def _escaped(token: bytes) -> str:
    return token.decode(errors="surrogateescape")


@functools.lru_cache(maxsize=4096)
def _unescaped(token: str) -> bytes:
    return token.encode(errors="surrogateescape")
