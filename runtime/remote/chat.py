"""OpenAI's Chat Completions, as OpenAI and the many servers that copy it speak it."""

from ...compiler.requests import Query, Request
from ..replies import Token, Usage
from .model import Model
from .providers import Json
from .wire import Decoded, Failure, Status, charge, count, served_model, text

# OpenAI and vLLM write -9999 for a token that is too unlikely to report.
_SENTINEL = -9999
_STATUS: dict[str | None, Status] = {"length": "truncated", "content_filter": "blocked"}
_THINKING_MARKS = ("<think", "<|channel", "[THINK]")
_OTHER_READS = "Use --read sampled, or --read stated."


def encode(model: Model, request: Request) -> Json:
    query, provider = request.query, model.provider
    body = model.fixed | {
        "messages": [{"role": role, "content": content} for role, content in query.messages],
        provider.max_tokens_field: model.max_tokens(query),
    }
    if provider.seeds:
        body["seed"] = request.seed
    if query.read == "logprob":
        body["logprobs"] = True
        body["top_logprobs"] = model.defaults.top_logprobs or provider.top_logprobs
        body["temperature"] = provider.logprob_temperature
        return body | provider.whole_distribution | (provider.forced_token or {})
    if query.schema:
        schema = {"name": "answer", "strict": True, "schema": query.schema}
        body["response_format"] = {"type": "json_schema", "json_schema": schema}
    # A setting such as top_k is the user's choice, and stands.
    return model.decoding(query) | body


def decode(model: Model, query: Query, body: Json) -> Decoded:
    choice = body["choices"][0]
    message, finish = choice["message"], choice.get("finish_reason")
    if finish in ("error", "abort"):
        raise Failure("retry", "the provider broke off its reply")
    content = message.get("content")
    if isinstance(content, list):
        content = "".join(part["text"] for part in content if part["type"] == "text")
    refusal = message.get("refusal")
    usage = body.get("usage")
    decoded = Decoded(
        "refused" if refusal else _STATUS.get(finish, "complete"),
        text(refusal or content),
        usage=_usage(usage) if usage else None,
        cache_writes=count(usage and usage.get("prompt_tokens_details"), "cache_write_tokens"),
        cost=charge(model, usage),
        served_model=served_model(body),
        fingerprint=text(body.get("system_fingerprint")) or None,
    )
    if query.read == "sampled" and "timings" in body and model.identity["provider"] == "compat":
        hint = f"Name the model llamacpp:{model.name}, which turns that off."
        raise Failure("stop", "this is llama.cpp, whose defaults keep unlikely answers out of samples", hint)
    if query.read != "logprob" or decoded.status in ("refused", "blocked"):
        return decoded
    return _with_logprobs(model, decoded, choice)


def _with_logprobs(model: Model, decoded: Decoded, choice: Json) -> Decoded:
    tokens: list[Token] = []
    for entry in (choice.get("logprobs") or {}).get("content") or ():
        top = tuple(
            (_bytes(other), min(0.0, float(other["logprob"])))
            for other in entry.get("top_logprobs") or ()
            if other["logprob"] is not None and other["logprob"] > _SENTINEL
        )
        # Speculative decoding gives later tokens a made-up logprob, and no alternatives.
        if not top:
            break
        tokens.append(Token(_bytes(entry), top))
    if tokens and model.provider.forced_token:
        likeliest = max(tokens[0].top, key=lambda pair: pair[1])[0]
        tokens = [Token(likeliest, tokens[0].top)]
        decoded = decoded._replace(text=likeliest.decode(errors="replace"))
    message = choice["message"]
    if (
        message.get("reasoning")
        or message.get("reasoning_content")
        or (decoded.usage and decoded.usage.reasoning_tokens)
        or decoded.text.lstrip().startswith(_THINKING_MARKS)
    ):
        hint = f'Set effort = "none" in its profile, if it takes that. {_OTHER_READS}'
        raise Failure("stop", f"{model.name} thinks first, so its logprobs are not those of an answer", hint)
    if not tokens and decoded.text:
        hint = f"{_OTHER_READS} If the server is llama.cpp, name the model llamacpp:{model.name}."
        raise Failure("stop", "the server returned no logprobs", hint)
    return decoded._replace(tokens=tuple(tokens))


def _bytes(entry: Json) -> bytes:
    listed = entry.get("bytes")
    return bytes(listed) if isinstance(listed, list) else text(entry["token"]).encode()


def _usage(usage: Json) -> Usage:
    prompt, completion = count(usage, "prompt_tokens"), count(usage, "completion_tokens")
    # OpenAI counts reasoning inside the completion, xAI beside it, and Gemini only in the total.
    output = max(completion, count(usage, "total_tokens") - prompt)
    reasoning = count(usage.get("completion_tokens_details"), "reasoning_tokens") or output - completion
    if reasoning > output:
        output += reasoning
    return Usage(prompt, output, count(usage.get("prompt_tokens_details"), "cached_tokens"), reasoning)
