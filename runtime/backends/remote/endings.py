"""Say how a reply ended. It is whole only if its finish reason is known to mean that."""

from collections.abc import Sequence
from typing import Literal

from ....compiler.model.requests import Query
from ...replies import Status, ToolCall
from .errors import one_line
from .wire import Failure

_Meaning = Status | Literal["broken"]
# Every vendor's finish reasons, in lower case. Where a reply gives two, the earlier meaning wins.
_REASONS: dict[_Meaning, str] = {
    "blocked": "content_filter content_filtered guardrail_intervened sensitive safety recitation language "
    "blocklist prohibited_content spii image_safety image_prohibited_content image_recitation escalation "
    "model_armor",
    "refused": "refusal",
    "broken": "error abort aborted network_error insufficient_system_resource",
    "unfinished": "",
    "truncated": "length max_tokens max_output_tokens model_length model_context_window_exceeded "
    "continuation",
    "complete": "stop end_turn stop_sequence eos eos_token completed complete",
}
# Where vendors put the reason.
REASON_FIELDS = ("finish_reason", "finishReason", "stop_reason", "stopReason", "done_reason")
FOR_TOOLS = ("tool_calls", "tool_call", "tool_use", "function_call")
_MEANINGS: dict[str, _Meaning] = {word: meaning for meaning in _REASONS for word in _REASONS[meaning].split()}
_ORDER: list[_Meaning] = list(_REASONS)


def ending(reasons: Sequence[str], unread: Sequence[str] = ()) -> tuple[Status, str]:
    """The status, and the vendor's words where they add to it. Raises Failure if the vendor broke off.

    `unread` describes each part of the reply that is neither text nor thinking, such as a tool call.
    """
    if len(reasons) == 1 and not unread and _MEANINGS.get(reasons[0]) == "complete":
        return "complete", ""
    meanings: list[_Meaning] = [_meaning(reason) for reason in reasons]
    if unread:
        meanings.append("unfinished")
    meaning = min(meanings, key=_ORDER.index)
    if meaning == "complete" or meaning == "truncated" or meaning == "refused":
        return meaning, ""
    words = one_line(
        ", ".join(dict.fromkeys([*(reason or "no finish reason" for reason in reasons), *unread]))
    )
    if meaning == "broken":
        raise Failure("retry", f"the provider broke off its reply ({words})")
    return meaning, words


def ending_with(
    query: Query, reasons: Sequence[str], unread: Sequence[str], calls: Sequence[ToolCall]
) -> tuple[Status, str, tuple[ToolCall, ...]]:
    """And the calls that are part of the reply. Only where tools were offered is a call a way to end."""
    if not query.tools:
        return *ending(reasons, [*(tool_call(call.name) for call in calls), *unread]), ()
    reasons = ["stop" if calls and reason.lower() in FOR_TOOLS else reason for reason in reasons]
    return *ending(reasons, unread), tuple(calls)


def _meaning(reason: str) -> _Meaning:
    """What follows a colon can explain a failure, but casts doubt on a success."""
    word, _, detail = reason.partition(":")
    meaning = _MEANINGS.get(word.lower(), "unfinished")
    return "unfinished" if detail and meaning == "complete" else meaning


def reason_of(value: object) -> str:
    """A reason that is not text is an unknown one. To ask again would only pay for it again."""
    return "" if value is None else str(value)


def tool_call(name: object) -> str:
    return f"a call to the tool {name}"


def other_part(kind: object) -> str:
    return f"a part of type {kind}"
