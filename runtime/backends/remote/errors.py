"""Say what an error response means. The body decides, because the status misleads both ways."""

import json
import re
from typing import Any

from .providers import Provider
from .shapes import text
from .wire import Failure

_FILTERED = re.compile(
    r"content_filter|content_policy_violation|ResponsibleAIPolicyViolation|invalid_prompt|PROHIBITED_CONTENT"
    r"|data_inspection_failed|flagged_input|Content Exists Risk|content filtering policy|requires moderation"
    r"|(?i:guardrail)"
)
_TOO_LONG = re.compile(
    r"context_length_exceeded|max_tokens_exceeded|exceed_context_size|prompt is too long"
    r"|maximum context length"
)
_BAD_KEY = re.compile(r"(?i)API_KEY_INVALID|(invalid|incorrect|valid) api key|api key not valid")
_NO_ROUTE = re.compile(r"(?i)no (allowed |available )?(model )?(providers?|endpoints?) ")
_SPENT_ANYWHERE = re.compile("insufficient_quota")
_HINTS = (
    (
        "top_logprobs",
        "If it has a lower cap, set settings.top_logprobs in its profile. Or use --read sampled.",
    ),
    ("logprobs", "Use --read sampled, or --read stated."),
    ("response_format|json_schema", "Use --read sampled."),
    ("effort|thinking", "Change `effort` in its profile."),
)
MAX_MESSAGE = 400


def parse(raw: str) -> Any:
    """None for anything but JSON."""
    try:
        return json.loads(raw)
    except (ValueError, RecursionError):
        return None


def error_status(status: int, body: Any) -> int | None:
    """None for a success. Some providers put an error, with a status of its own, in a 200."""
    if status != 200:
        return status
    if isinstance(body, list) and body:
        body = body[0]
    if not isinstance(body, dict):
        return status
    error = body.get("error")
    if not error and body.get("success") is not False:
        return None
    code = error.get("code") if isinstance(error, dict) else None
    return code if isinstance(code, int) and 400 <= code < 600 else 502


def is_filtered(status: int, raw: str, body: Any) -> bool:
    """A content filter's verdict is an outcome to record, not a fault."""
    return status in (400, 403, 422, 451) and body is not None and bool(_FILTERED.search(raw))


def classify(
    provider: Provider, status: int, raw: str, body: Any, should_retry: str | None = None
) -> Failure:
    """`body` is None where `raw` is not JSON."""
    said = f"HTTP {status}: {describe(raw, body)}"
    if status == 429 and body is None:
        return Failure("throttled", said)
    if 300 <= status < 400:
        hint = "Redirects are not followed, since a key would go along. Give the final address."
        return Failure("unreachable", said, hint)
    if status == 200 or (body is None and status not in (401, 402, 413)):
        hint = "That is not the API's reply. Check the address, which mostly ends in /v1, and any proxy."
        return Failure("retry" if status >= 500 or status == 408 else "unreachable", said, hint)
    if provider.busy and re.search(provider.busy, raw):
        return Failure("throttled", said)
    if status == 402 or re.search(provider.spent or _SPENT_ANYWHERE, raw):
        hint = "Add credit or raise the limit, then run the same command to resume."
        return Failure("stop", f"the credit or quota is spent ({said})", hint)
    if status == 401 or _BAD_KEY.search(raw):
        return Failure("key", f"the key was refused ({said})")
    if status == 413 or (status < 500 and status != 429 and _TOO_LONG.search(raw)):
        return Failure("final", said, "Shorten the prompt, or lower settings.max_tokens in the profile.")
    if provider.routed and _NO_ROUTE.search(raw):
        return Failure("stop", said, "Check the upstream's slug. If it has no logprobs, use --read sampled.")
    if status in (429, 529) and should_retry != "false":
        delay = re.search(r'"retryDelay":\s*"(\d+(?:\.\d+)?)s"', raw)
        return Failure("throttled", said, wait_seconds=float(delay[1]) if delay else None)
    passing = status in (408, 409) or (status >= 500 and status != 501)
    if should_retry == "true" or (passing and should_retry != "false"):
        return Failure("retry", said)
    if status == 403:
        return Failure("key", f"access was refused ({said})")
    if status in (404, 405, 501):
        return Failure("stop", said, "Check the model's name, and the address, which mostly ends in /v1.")
    hint = parameter_hint(raw) or "Check the model's name and its profile's settings."
    return Failure("rejected", said, hint)


def parameter_hint(said: str) -> str:
    """Empty unless a rejection names one of the parameters that servers often lack."""
    return next((hint for pattern, hint in _HINTS if re.search(pattern, said)), "")


def describe(raw: str, body: Any) -> str:
    """One printable line from any vendor's error, or from a proxy's page."""
    found = _message(body) if body is not None else re.sub(r"<[^<>]*>", " ", raw[:4000])
    line = " ".join(text(found or raw)[:4000].split())
    return "".join(filter(str.isprintable, line))[:MAX_MESSAGE] or "an empty reply"


def _message(body: Any) -> str:
    for _ in range(8):
        if isinstance(body, list) and body:
            body = body[0]
        elif isinstance(body, dict):
            if "loc" in body:
                return f"{json.dumps(body['loc'])} {body.get('msg')}"
            body = next(filter(None, map(body.get, ("error", "errors", "detail", "message"))), None)
    return body if isinstance(body, str) else ""
