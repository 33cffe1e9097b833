"""Anthropic's Messages."""

from ....compiler.model.requests import Query, Request
from ...replies import Usage
from .model import Model, merge
from .providers import Json
from .shapes import count, need, required, text, text_of_blocks
from .wire import Decoded, Status

_STATUS: dict[str, Status] = {
    "end_turn": "complete",
    "stop_sequence": "complete",
    "refusal": "refused",
}


def encode(model: Model, request: Request) -> Json:
    query = request.query
    body: Json = {"max_tokens": model.max_tokens(query), "messages": []}
    for message in query.messages:
        if message.role == "system":
            body["system"] = message.content
        else:
            body["messages"].append(message.to_json())
    if query.schema:
        body["output_config"] = {"format": {"type": "json_schema", "schema": query.schema}}
    return merge(model.decoding(query), model.fixed, body)


def decode(model: Model, query: Query, body: Json) -> Decoded:
    reason, usage = text(required(body, "stop_reason")), need(dict, body, "usage")
    content = text_of_blocks(need(list, body, "content"))
    cached, written = count(usage, "cache_read_input_tokens"), count(usage, "cache_creation_input_tokens")
    # Output that failed the schema must be discarded, which leaves the call unparsed.
    discarded = reason == "schema_enforcement_failed"
    return Decoded(
        "complete" if discarded else _STATUS.get(reason, "truncated"),
        "" if discarded else content,
        usage=Usage(
            count(usage, "input_tokens") + cached + written,
            count(usage, "output_tokens"),
            cached,
            count(usage, "output_tokens_details", "thinking_tokens"),
        ),
        cache_writes=written,
        served_model=text(body.get("model")) or None,
    )
