"""OpenAI's Chat Completions, as OpenAI and the many servers that copy it speak it."""

import math
from collections.abc import Iterator

from ....compiler.model.requests import Query, Request
from ...replies import Token, Usage
from .model import Model
from .providers import Json
from .shapes import convert, count, find, first, logprob, need, objects, required, text, text_of_blocks
from .wire import Decoded, Failure, Status, charge, served_model

# OpenAI and vLLM write -9999 for a token that is too unlikely to report.
_SENTINEL = -9999
_ROUNDING = 1e-3
_REPLACEMENT = "\ufffd".encode()
_MOST_ILLEGIBLE = 0.02
# OpenAI lists a token alone when the model is sure of it.
_SURE = math.log(0.9)
_STATUS: dict[str, Status] = {"length": "truncated", "content_filter": "blocked"}
THINKING_MARKS = ("<think", "<|channel", "[THINK]")
_OTHER_READS = "Use --read sampled, or --read stated."


def encode(model: Model, request: Request) -> Json:
    query, provider = request.query, model.provider
    body = model.fixed | {
        "messages": messages(query),
        provider.max_tokens_field: model.max_tokens(query),
    }
    if provider.seeds:
        body["seed"] = request.seed
    if query.read == "logprob":
        body["logprobs"] = True
        body["top_logprobs"] = model.defaults.top_logprobs or provider.top_logprobs
        # The likeliest path is the one whose alternatives are worth listing.
        return body | {"temperature": 0}
    if query.schema:
        schema = {"name": "answer", "strict": True, "schema": query.schema}
        body["response_format"] = {"type": "json_schema", "json_schema": schema}
    # A setting such as top_k is the user's choice, and stands.
    return model.decoding(query) | body


def messages(query: Query) -> list[Json]:
    return [message.to_json() for message in query.messages]


def decode(model: Model, query: Query, body: Json) -> Decoded:
    choice = first(body.get("choices"))
    finish = text(choice.get("finish_reason"))
    if finish in ("error", "abort"):
        raise Failure("retry", "the provider broke off its reply")
    message: Json = need(dict, choice, "message")
    content = message.get("content")
    if isinstance(content, list):
        content = text_of_blocks(content)
    refusal = message.get("refusal")
    usage = body.get("usage")
    decoded = Decoded(
        "refused" if refusal else _STATUS.get(finish, "complete"),
        text(refusal or content),
        usage=_usage(usage) if usage else None,
        cache_writes=count(usage, "prompt_tokens_details", "cache_write_tokens"),
        cost=charge(model, usage),
        served_model=served_model(body),
        fingerprint=text(body.get("system_fingerprint")) or None,
    )
    if decoded.status in ("refused", "blocked"):
        return decoded
    engine = _unnamed_engine(model, body)
    if engine and query.read == "sampled" and query.temperature and "top_k" not in model.fixed:
        raise _misnamed(model, engine, "its defaults keep unlikely answers out of samples")
    if query.read != "logprob":
        return decoded
    thought = message.get("reasoning") or message.get("reasoning_content")
    if thought or (decoded.usage and decoded.usage.reasoning_tokens) or _opens_thinking(decoded.text):
        raise thinks_first(model)
    tokens = tuple(_tokens(choice, engine == "llamacpp"))
    if decoded.text and not tokens:
        if engine == "llamacpp":
            raise _misnamed(model, engine, "its chat logprobs are wrong for a character split into tokens")
        raise Failure("stop", "the server returned no logprobs", _OTHER_READS)
    return decoded._replace(tokens=tokens if tokens and _legible(tokens[0]) else ())


def thinks_first(model: Model) -> Failure:
    hint = f'{_OTHER_READS} Or set effort = "none" in its profile, if it takes that.'
    return Failure("stop", f"{model.name} thinks first, so its logprobs are not those of an answer", hint)


def _unnamed_engine(model: Model, body: Json) -> str | None:
    """The provider that `compat` should have been, where a reply gives the server away."""
    if model.identity["provider"] != "compat":
        return None
    if "timings" in body:
        return "llamacpp"
    return "vllm-server" if str(body.get("system_fingerprint")).startswith("vllm-") else None


def _misnamed(model: Model, engine: str, flaw: str) -> Failure:
    hint = f"Name the model {engine}:{model.name}, which allows for that."
    return Failure("stop", f"this server would skew the result: {flaw}", hint)


def _opens_thinking(said: str) -> bool:
    """An empty block is what some models write when thinking is off."""
    said = "".join(said[:100].split())
    return said.startswith(THINKING_MARKS) and not said.startswith("<think></think>")


def _tokens(choice: Json, merges_fragments: bool) -> Iterator[Token]:
    for entry in objects(find(choice, "logprobs", "content")):
        written = _bytes(entry)
        top = tuple(
            (_bytes(other), value)
            for other in objects(entry.get("top_logprobs"))
            if (value := logprob(other)) is not None and value > _SENTINEL
        )
        # Speculative decoding gives later tokens no alternatives. llama.cpp lists a split character whole,
        # beside the alternatives to its last piece.
        if not top or (merges_fragments and written not in dict(top)):
            return
        if max(value for _, value in top) > _ROUNDING:
            hint = "Start vLLM with --logprobs-mode raw_logprobs, or use --read sampled."
            raise Failure("stop", "the server's logprobs are above 0, so they must be logits", hint)
        if len(top) == 1 and top[0][1] < _SURE:
            flaw = "the server lists only one token, so every answer would be read as certain"
            raise Failure("stop", flaw, _OTHER_READS)
        yield Token(written, top)


def _legible(token: Token) -> bool:
    """vLLM lists half a character without its bytes. Counting the rest would favour whole-token answers."""
    lost = (value for listed, value in token.top if not listed or _REPLACEMENT in listed)
    return sum(map(math.exp, lost)) <= _MOST_ILLEGIBLE


def _bytes(entry: Json) -> bytes:
    listed = entry.get("bytes")
    return convert(bytes, listed) if isinstance(listed, list) else text(required(entry, "token")).encode()


def _usage(usage: Json) -> Usage:
    prompt, completion = count(usage, "prompt_tokens"), count(usage, "completion_tokens")
    # OpenAI counts reasoning inside the completion, xAI beside it, and Gemini only in the total.
    output = max(completion, count(usage, "total_tokens") - prompt)
    reasoning = count(usage, "completion_tokens_details", "reasoning_tokens") or output - completion
    if reasoning > output:
        output += reasoning
    return Usage(prompt, output, count(usage, "prompt_tokens_details", "cached_tokens"), reasoning)
