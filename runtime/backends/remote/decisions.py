"""OpenAI's Decisions. One question goes in each request, so that no answer can depend on another."""

import json

from ....compiler.model.requests import Query, Request
from ...replies import Usage
from .model import Model
from .provider import Json
from .shapes import Misshapen, count, find, need, objects, required, text
from .wire import Decoded, decided


def encode(model: Model, request: Request) -> Json:
    decision = request.query.decision
    assert decision
    options, instructions = decision.options, decision.question
    question: Json = {"type": "choice" if options else "predicate", "name": "q", "instructions": instructions}
    if options:
        question["choices"] = [{"value": option.key, "description": option.text} for option in options]
    return model.fixed | {
        "input": json.dumps(dict(decision.state), ensure_ascii=False, indent=2),
        "questions": [question],
    }


def decode(model: Model, query: Query, body: Json) -> Decoded:
    if len(answers := objects(body.get("answers"))) != 1:
        raise Misshapen
    answer, usage = answers[0], body.get("usage")
    details = find(usage, "input_tokens_details")
    tokens = Usage(
        count(usage, "input_tokens"),
        count(usage, "output_tokens"),
        count(details, "cached_tokens"),
        count(usage, "output_tokens_details", "reasoning_tokens"),
    )
    decoded = Decoded(
        usage=tokens if usage else None,
        cache_writes=count(details, "cache_write_tokens"),
        served_model=text(body.get("model")) or None,
    )
    shares = {
        need(str, one, "value"): required(one, "probability") for one in objects(answer.get("probabilities"))
    }
    return decided(decoded, query, answer, answer.get("probability"), shares)
