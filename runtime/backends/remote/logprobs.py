"""Read the likeliest tokens at each place of a reply, in the shape that OpenAI gave them."""

import math
from collections.abc import Iterator
from operator import itemgetter

from ...replies import Token
from . import signs
from .model import Model
from .provider import Json
from .shapes import convert, logprob, objects, required, text
from .wire import Decoded, Failure

_ROUNDING = 1e-3
_REPLACEMENT = "\ufffd".encode()
_MOST_ILLEGIBLE = 0.02
# OpenAI lists a token alone when the model is sure of it.
_SURE = math.log(0.9)
_OTHER_READS = "Use --read sampled, or --read stated."


def with_tokens(model: Model, decoded: Decoded, entries: object, merged: Failure | None = None) -> Decoded:
    """Add the tokens to the reply to a `logprob` read. Raises Failure where they are not the model's.

    `merged` is the failure of a server that lists a character whole although it was written in pieces.
    """
    if decoded.status not in ("complete", "truncated"):
        return decoded
    if signs.thought(decoded):
        raise thinks_first(model)
    tokens = tuple(_tokens(objects(entries), merged is not None))
    if decoded.text and not tokens:
        raise merged or Failure("stop", "the server returned no logprobs", _OTHER_READS)
    return decoded._replace(tokens=tokens if tokens and _legible(tokens[0]) else ())


def thinks_first(model: Model) -> Failure:
    hint = f'{_OTHER_READS} Or set effort = "none" in its profile, if it takes that.'
    return Failure("stop", f"{model.name} thinks first, so its logprobs are not those of an answer", hint)


def _tokens(entries: list[Json], merges_fragments: bool) -> Iterator[Token]:
    for entry in entries:
        written, listed = _bytes(entry), objects(entry.get("top_logprobs"))
        values = list(map(logprob, listed))
        top: list[tuple[bytes, float]] = []
        for other, value in zip(listed, values, strict=True):
            if value is not None and value > signs.SENTINEL:
                top.append((_bytes(other), value))
        if top and max(map(itemgetter(1), top)) > _ROUNDING:
            hint = "Start vLLM with --logprobs-mode raw_logprobs, or use --read sampled."
            raise Failure("stop", "the server's logprobs are above 0, so they must be logits", hint)
        if entry is entries[0] and signs.placeholder_logprobs(values):
            flaw = (
                "the server's logprobs are placeholders: all but one are impossible, or they add up wrongly"
            )
            raise Failure("stop", flaw, _OTHER_READS)
        # Speculative decoding gives later tokens no alternatives. llama.cpp lists a split character whole,
        # beside the alternatives to its last piece.
        if not top or (merges_fragments and written not in dict(top)):
            return
        if len(top) == 1 and top[0][1] < _SURE:
            flaw = "the server lists only one token, so every answer would be read as certain"
            raise Failure("stop", flaw, _OTHER_READS)
        yield Token(written, tuple(top))


def _legible(token: Token) -> bool:
    """Some servers list half a character without its bytes. Counting the rest would favour whole tokens."""
    lost = (value for listed, value in token.top if not listed or _REPLACEMENT in listed)
    return sum(map(math.exp, lost)) <= _MOST_ILLEGIBLE


def _bytes(entry: Json) -> bytes:
    listed = entry.get("bytes")
    return convert(bytes, listed) if isinstance(listed, list) else text(required(entry, "token")).encode()
