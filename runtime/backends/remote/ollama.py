"""Ollama's own chat API. Its copy of OpenAI's cannot overrule a Modelfile's top_k, penalties or context."""

from ....compiler.model.requests import Query, Request
from ...replies import Usage
from . import chat
from .endings import ending
from .logprobs import with_tokens
from .model import Model
from .provider import Json
from .shapes import count, need, text
from .wire import Decoded

# Every other setting is one of the model's options.
_FIELDS = ("model", "stream", "truncate", "shift", "think", "keep_alive")
_LEAST_CONTEXT = 8192
_TEMPLATE_TOKENS = 1024


def encode(model: Model, request: Request) -> Json:
    query, settings = request.query, dict(model.fixed)
    body: Json = {name: settings.pop(name) for name in _FIELDS if name in settings}
    body["messages"] = chat.messages(query)
    cap = model.max_tokens(query)
    options = model.decoding(query) | {"num_ctx": _context(query, cap)} | settings
    if query.read == "logprob":
        body |= {"logprobs": True, "top_logprobs": model.top_logprobs}
        # A penalty would turn it off the likeliest path.
        options |= model.provider.whole_distribution | {"temperature": 0}
    if query.schema:
        body["format"] = query.schema
    return body | {"options": options | {"num_predict": cap, "seed": request.seed}}


def decode(model: Model, query: Query, body: Json) -> Decoded:
    if "choices" in body:  # The shape of its other chat API.
        return chat.decode(model, query, body)
    message: Json = need(dict, body, "message")
    status, words = ending([text(body.get("done_reason"))], chat.unread_parts(message, []))
    decoded = Decoded(
        status,
        text(message.get("content")),
        thinking=text(message.get("thinking")),
        ending=words,
        usage=Usage(count(body, "prompt_eval_count"), count(body, "eval_count")),
        served_model=text(body.get("model")) or None,
    )
    return with_tokens(model, decoded, body.get("logprobs")) if query.read == "logprob" else decoded


def _context(query: Query, cap: int) -> int:
    """Room for the reply, and two bytes of prompt a token. It doubles, since a change reloads the model."""
    needed = sum(len(message.content.encode()) for message in query.messages) // 2 + _TEMPLATE_TOKENS + cap
    return max(_LEAST_CONTEXT, 1 << needed.bit_length())
