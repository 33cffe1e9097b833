"""Say what an error response means. The body decides, because the status misleads both ways."""

import json
import re
from typing import Any

from .provider import Provider
from .shapes import text
from .wire import Failure

# What only a content filter says. Gateways pass these on under any status, and at times as escaped JSON.
_FILTERED = re.compile(
    r"content_policy_violation|ResponsibleAIPolicyViolation|PROHIBITED_CONTENT|SAFETY_CHECK_TYPE"
    r"|data_inspection_failed|DataInspectionFailed|Content Exists Risk|content filtering policy"
    r"|new_sensitive|sensitive_words_detected|censorship_blocked|SensitiveContentDetected|TextRiskDetection"
    r"|(?i:(faq_?rule|custom_?role)_?blocked|ip_?infringement_?suspect)"
    r"|violates (the )?usage guidelines|considered high risk|(cyber|bio)_policy|policy_violation"
    r"""|code\\*": ?\\*"?(1301|1026|1027)\b"""
    r"""|(code|type)\\*": ?\\*"(content_filter|invalid_prompt)\b"""
)
# What a server's own failure could say too, such as one of its filter.
_FILTERED_IF_REJECTED = re.compile(
    r"content_filter|contentFilter|invalid_prompt|flagged_input|requires moderation|(?i:guardrail)"
    r"""|(code|type)\\*": ?\\*"[\w.-]*(?i:sensitive|censor|moderation|safety)"""
)
# Fields in which a server quotes the prompt or the model's reply.
_QUOTATIONS = ("input", "failed_generation", "output", "choices")
# MiniMax's own codes, which come in a 200.
_MINIMAX_STATUS = {1002: 429, 1004: 401, 2049: 401, 1008: 402, 1026: 422, 1027: 422, 2013: 400}
_TOO_LONG = re.compile(
    r"context_length_exceeded|max_tokens_exceeded|exceed_context_size|prompt is too long"
    r"|maximum context length|exceeds the context length|Range of input length"
)
_NO_MEDIA = re.compile(
    r"(?i)image input is not supported|missing data required for image input|not a multimodal model"
    r"|does not support (tools|vision|image)|tools param requires|enable-auto-tool-choice"
)
# A server's verdict on what the model wrote. To ask again would keep only the calls that came out well.
BROKEN_CALL = re.compile(
    r"tool_use_failed|error parsing tool call|Failed to parse (tool call|input at pos)"
    r"|does not match the expected [\w-]+ format"
)
_BAD_KEY = re.compile(r"(?i)API_KEY_INVALID|(invalid|incorrect|valid) api key|api key not valid")
_NO_ROUTE = re.compile(r"(?i)no (allowed |available )?(model )?(providers?|endpoints?) ")
_SPENT_ANYWHERE = re.compile(
    r'insufficient_quota|exceeded_current_quota_error|AccountOverdueError|Arrearage|"code":\s*"1113"'
    r"|(?i:insufficient[ _]balance)"
)
_HINTS = (
    ("Function tools with reasoning_effort", "Name the model openai-responses:MODEL, which takes both."),
    (
        "top_logprobs",
        "If it has a lower cap, set settings.top_logprobs in its profile. Or use --read sampled.",
    ),
    ("(?i:logprobs)", "Use --read sampled, or --read stated."),
    ("response_format|json_schema", "Use --read sampled."),
    ("effort|thinking|think\\b", "Change `effort` in its profile."),
)
MAX_MESSAGE = 400


def parse(raw: str) -> Any:
    """None for anything but JSON."""
    try:
        return json.loads(raw)
    except (ValueError, RecursionError):
        return None


# What services and scripts write in an `error` field when there was none, in lower case.
NO_ERROR = ("", "0", "false", "f", "n", "no", "none", "null", "n/a", "no error", "ok", "success", "{}", "[]")


def error_status(status: int, body: Any) -> int | None:
    """None for a success. Some providers put an error, with a status of its own, in a 200."""
    if status != 200:
        return status
    if isinstance(body, list) and body:
        body = body[0]
    if not isinstance(body, dict):
        return status if body is None else None
    if (
        isinstance(base := body.get("base_resp"), dict)
        and isinstance(code := base.get("status_code"), int)
        and code
    ):
        return _MINIMAX_STATUS.get(code, 502)
    error = body.get("error") or body.get("errors")
    details: Any = error if isinstance(error, dict) else {}
    code = details.get("code")
    # Some services fill in the field on success too.
    is_blank = str(error).lower() in NO_ERROR or (details and not any(details.values()))
    reported = error and not is_blank and str(code) not in ("0", "200")
    denied = body.get("success") is False or body.get("ok") is False or body.get("status") == "error"
    if not reported and not denied:
        return None
    if isinstance(code, int) and 400 <= code < 600:
        return code
    return 400 if details.get("type") == "invalid_request_error" else 502


def is_filtered(status: int, body: Any, raw: str = "") -> bool:
    """A content filter's verdict is an outcome to record, not a fault. It may be plain text, but no page."""
    rejected = status in (400, 403, 422, 451)
    if body is None:
        return rejected and "<" not in raw and bool(_FILTERED.search(raw))
    if not (rejected or status >= 500):
        return False
    said = json.dumps(_own_words(body))
    return bool(_FILTERED.search(said) or (rejected and _FILTERED_IF_REJECTED.search(said)))


def _own_words(body: Any, depth: int = 8) -> Any:
    if isinstance(body, list):
        return [_own_words(part, depth - 1) for part in body if depth]
    if isinstance(body, dict):
        return {name: _own_words(body[name], depth - 1) for name in body if depth and name not in _QUOTATIONS}
    return body


def classify(
    provider: Provider,
    status: int,
    raw: str,
    body: Any,
    should_retry: str | None = None,
    inside: bool = False,
) -> Failure:
    """`body` is None where `raw` is not JSON. An error `inside` a 200 has the status that it amounts to."""
    said = f"{'an error inside an HTTP 200 reply' if inside else f'HTTP {status}'}: {describe(raw, body)}"
    if status == 429 and body is None:
        return Failure("throttled", said)
    if 300 <= status < 400:
        hint = "Redirects are not followed, since a key would go along. Give the final address."
        return Failure("unreachable", said, hint)
    if status < 300 or (body is None and status not in (401, 402, 413)):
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
    if _NO_MEDIA.search(raw):  # Some servers call it an error of their own, which would be tried again.
        return Failure("rejected", said, "Use a model and a server that take it, or leave those items out.")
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
    return one_line(found or raw) or "an empty reply"


def one_line(said: str) -> str:
    return "".join(filter(str.isprintable, " ".join(text(said)[:4000].split())))[:MAX_MESSAGE]


def _message(body: Any) -> str:
    for _ in range(8):
        if isinstance(body, list) and body:
            body = body[0]
        elif isinstance(body, dict):
            if "loc" in body:
                return f"{json.dumps(body['loc'])} {body.get('msg')}"
            names = ("error", "errors", "detail", "message", "base_resp", "status_msg")
            body = next(filter(None, map(body.get, names)), None)
    return body if isinstance(body, str) else ""
