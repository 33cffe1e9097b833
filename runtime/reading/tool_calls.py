"""Read a reply to a prompt that offers tools. A call is only ever read, and never run."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from ...compiler.limits import TOOL_DEPTH
from ...compiler.model.audit import Outcome
from ...compiler.model.kinds import FreeText
from ...compiler.model.plan import Prompt
from ...compiler.project.tools import depth
from ..answers import Answer, ToolUse
from ..replies import Reply, ToolCall
from .fields import field_values
from .thinking import split_thinking

# How models begin a call. A server that cannot parse one may pass it on as text.
CALL_MARK = re.compile(r"<\|?(?:tool_calls?|python_tag)\|?>|\[TOOL_CALLS\]|<function=")


def read_with_tools(prompt: Prompt, read: Callable[[Reply], Answer], reply: Reply) -> Answer:
    """`read` finds an answer in a reply's text, or in its JSON field."""
    text = split_thinking(reply.text)[1]
    if reply.status == "complete" and not reply.tool_calls and CALL_MARK.search(text):
        reply = replace(reply, status="unfinished", ending="a tool call that the server left as text")
    answer = read(reply)
    if prompt.answer_tool or reply.tool_calls:
        answer = _with_calls(prompt, read, reply, replace(answer, texts=(text,)))
    names = tuple(sorted({call.name for call in reply.tool_calls}))
    use = ToolUse(answer.outcome, next(iter(answer.chosen or ()), None), names)
    return replace(answer, tool_calls=shown(reply.tool_calls), called={use.key: 1.0})


def shown(calls: Sequence[ToolCall]) -> tuple[str, ...]:
    """As `Answer.tool_calls` has them."""
    listed = [{"name": call.name, "arguments": _parsed(call.arguments)} for call in calls]
    return (json.dumps(listed, ensure_ascii=False).encode(errors="replace").decode(),) if calls else ()


def in_words(tool_calls: str) -> str:
    """One sample's calls as a signal sees them: a line for each tool's name, and for each value."""
    parts, lines = [[call["name"], call["arguments"]] for call in json.loads(tool_calls)[::-1]], list[str]()
    while parts:
        part: Any = parts.pop()
        if isinstance(part, dict | list):
            parts += list(part.values() if isinstance(part, dict) else part)[::-1]
        elif part is not None:
            lines.append(part if isinstance(part, str) else json.dumps(part))
    return "\n".join(lines)


def _with_calls(prompt: Prompt, read: Callable[[Reply], Answer], reply: Reply, said: Answer) -> Answer:
    """`said` is what the reply's text alone gives."""

    def without_answer(outcome: Outcome, reason: str) -> Answer:
        return Answer(
            outcome=outcome, read=said.read, texts=said.texts, thinking=said.thinking, reason=reason
        )

    if reply.status == "truncated":  # Another call may have been coming.
        return without_answer("truncated", "cut off at the token limit")
    if reply.status != "complete" or (said.outcome == "refused" and not reply.tool_calls):
        return said
    if not prompt.answer_tool:
        if isinstance(prompt.kind, FreeText) and not prompt.answer_field:
            # Without a text, signals on the answer are unknown, and not false.
            texts = tuple(filter(str.strip, said.texts))
            return Answer(outcome="answered", texts=texts, thinking=said.thinking)
        return without_answer("unfinished", "a tool call in place of an answer")
    if flaw := _flaw(prompt, reply.tool_calls):
        return without_answer("unparsed", flaw)
    own = [call.arguments for call in reply.tool_calls if call.name == prompt.answer_tool]
    return replace(read(Reply("", text="\n".join(own))), thinking=said.thinking)


def _flaw(prompt: Prompt, calls: Sequence[ToolCall]) -> str:
    """Why these calls give no argument to read."""
    assert prompt.answer_field
    # A call whose name could not be made out may be to the right tool.
    own = [call.arguments for call in calls if call.name in (prompt.answer_tool, "")]
    if not own:
        return f"no call to {prompt.answer_tool}, but to another tool" if calls else "no tool call"
    if not all(call.name for call in calls) or not all(isinstance(_parsed(one), dict) for one in own):
        return "a tool call with broken JSON"
    if not all(field_values(one, prompt.answer_field) for one in own):
        return f"a tool call without the argument {prompt.answer_field}"
    return ""


def _parsed(arguments: str) -> Any:
    """Left as text unless it is a JSON object that can be written out again."""
    try:
        json.dumps(parsed := json.loads(arguments or "{}"), allow_nan=False)
    except (ValueError, RecursionError):
        return arguments
    return parsed if isinstance(parsed, dict) and depth(parsed) <= TOOL_DEPTH else arguments
