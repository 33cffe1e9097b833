"""TypeSafe's System One, also spoken by Cloudflare, OpenRouter, vLLM and llama.cpp.

One question goes in each request, because Clef decides a request's questions jointly.
"""

from ....compiler.model.requests import Query, Request
from ...replies import Usage
from .model import Model
from .provider import Json
from .shapes import count, need
from .wire import Decoded, charge, decided, served_model


def encode(model: Model, request: Request) -> Json:
    decision = request.query.decision
    assert decision
    options, instructions = decision.options, decision.question
    question: Json = {"type": "choice" if options else "noul", "instructions": instructions}
    if options:
        question["criteria"] = {option.key: option.text for option in options}
    return model.fixed | {"state": dict(decision.state), "questions": {"q": question}}


def decode(model: Model, query: Query, body: Json) -> Decoded:
    body = body.get("result", body)  # Cloudflare wraps its replies.
    answer, usage = need(dict, body, "answers", "q"), body.get("usage")
    decoded = Decoded(
        usage=Usage(count(usage, "input_tokens"), count(usage, "output_tokens")) if usage else None,
        cost=charge(model, usage),
        served_model=served_model(body),
    )
    return decided(decoded, query, answer, answer.get("noul"), answer.get("probabilities"))
