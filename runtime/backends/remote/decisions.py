"""OpenAI's Decisions. One question goes in each request, so that no answer can depend on another."""

import json

from ....compiler.model.requests import Query, Request
from ...replies import Usage
from .model import Model
from .providers import Json
from .wire import Decoded, count, decided, text


def encode(model: Model, request: Request) -> Json:
    assert request.query.decision
    state, instructions, options = request.query.decision
    question: Json = {"type": "choice" if options else "predicate", "name": "q", "instructions": instructions}
    if options:
        question["choices"] = [{"value": key, "description": label} for key, label in options]
    return model.fixed | {
        "input": json.dumps(dict(state), ensure_ascii=False, indent=2),
        "questions": [question],
    }


def decode(model: Model, query: Query, body: Json) -> Decoded:
    (answer,) = body["answers"]
    usage = body.get("usage") or {}
    details = usage.get("input_tokens_details")
    tokens = Usage(
        count(usage, "input_tokens"),
        count(usage, "output_tokens"),
        count(details, "cached_tokens"),
        count(usage.get("output_tokens_details"), "reasoning_tokens"),
    )
    decoded = Decoded(
        usage=tokens if usage else None,
        cache_writes=count(details, "cache_write_tokens"),
        served_model=text(body.get("model")) or None,
    )
    shares = {entry["value"]: entry["probability"] for entry in answer.get("probabilities") or ()}
    return decided(decoded, query, answer, answer.get("probability"), shares)
