"""Bound a request's tokens without its model's tokenizer."""

import json

from ....compiler.model.requests import Query
from .model import Model

# For what a provider adds: a chat template, its own system prompt, the wording around a schema or decision.
_FRAME_TOKENS = 1024
_MOST_BYTES_A_TOKEN = 5
_DECISION_TOKENS_AN_OPTION = 32


def token_range(model: Model, query: Query) -> tuple[tuple[int, int], tuple[int, int]]:
    """Input and output, each from the least that is likely to the most that is possible."""
    texts = [message.content for message in query.messages]
    framing = _FRAME_TOKENS + (len(json.dumps(query.schema)) if query.schema else 0)
    if decision := query.decision:
        options = [(option.key, option.text) for option in decision.options]
        texts = [decision.question, *(part for pair in (*decision.state, *options) for part in pair)]
        framing += _DECISION_TOKENS_AN_OPTION * len(texts)
        output = 0, _DECISION_TOKENS_AN_OPTION * (2 + len(options))
    else:
        output = 1, model.max_tokens(query) + model.uncapped_thinking
    # No token is shorter than a byte.
    size = sum(len(text.encode()) for text in texts)
    return (size // _MOST_BYTES_A_TOKEN, size + framing), output
