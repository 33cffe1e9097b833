"""Read a file of tools: a JSON list in OpenAI's function format."""

import functools
import json
import re
from collections import Counter
from typing import Any

from ...base.words import listed, printable
from .. import limits
from ..model.media import Tool

# What every vendor takes as a name.
_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_FIELDS: dict[str, type] = {"name": str, "description": str, "parameters": dict, "strict": bool}
# As Anthropic and MCP name the parameters.
_SYNONYMS = {"input_schema": "parameters", "inputSchema": "parameters"}
_SHAPE = '[{"type": "function", "function": {"name": "...", "parameters": {"type": "object", ...}}}]'


class ToolsError(Exception):
    def __init__(self, message: str, fix: str = f"write it as {_SHAPE}") -> None:
        self.message, self.fix = printable(message), fix


@functools.lru_cache(maxsize=256)
def read_tools(text: str) -> tuple[Tool, ...]:
    """Read a list of tools, one tool alone, or a request's body or a server's listing with its `tools`."""
    try:
        given = json.loads(text, object_pairs_hook=_object)
    except json.JSONDecodeError as error:
        message = f"it is not JSON at line {error.lineno}, column {error.colno} ({error.msg})"
        raise ToolsError(message, "JSON has straight double quotes, no comments and no last comma") from None
    except (ValueError, RecursionError):
        raise ToolsError("it is nested too deeply, or has too long a number") from None
    entries = given.get("tools", [given]) if isinstance(given, dict) else given
    if not isinstance(entries, list) or not entries:
        raise ToolsError("it holds no list of tools")
    if len(entries) > limits.TOOLS or depth(entries) > limits.TOOL_DEPTH:
        message = f"it is over the limit of {limits.TOOLS} tools, nested {limits.TOOL_DEPTH} deep"
        raise ToolsError(message, "keep the tools that the audit needs")
    tools = tuple(_tool(entry, number) for number, entry in enumerate(entries, 1))
    if twice := [name for name, count in Counter(tool.name for tool in tools).items() if count > 1]:
        raise ToolsError(f"two tools are called `{twice[0]}`", "rename or remove one")
    return tools


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if twice := [name for name, count in Counter(name for name, _ in pairs).items() if count > 1]:
        raise ToolsError(f"an object has the field `{twice[0][:100]}` twice", "remove one")
    return dict(pairs)


def depth(value: Any) -> int:
    """Count how deeply lists and objects are nested in it."""
    count, level = 0, [value]
    while level := [one for one in level if isinstance(one, dict | list)]:
        count += 1
        level = [part for one in level for part in (one.values() if isinstance(one, dict) else one)]
    return count


def _tool(entry: Any, number: int) -> Tool:
    if not isinstance(entry, dict):
        raise ToolsError(f"tool {number} is no JSON object")
    if entry.get("type", "function") != "function":
        message = f"tool {number} has the type `{str(entry['type'])[:100]}`, and not `function`"
        raise ToolsError(message, "an audit offers only functions, because a vendor would run its own tools")
    nested = entry.get("function")
    pairs: list[tuple[str, Any]] = [*entry.items(), *(nested.items() if isinstance(nested, dict) else ())]
    function: dict[str, Any] = {}
    for name, value in pairs:
        if name in ("type", "function") or value is None:
            continue
        name = _SYNONYMS.get(name) or name
        if name not in _FIELDS or name in function:
            message = f"tool {number} has the field `{name[:100]}`, which would not reach the model"
            raise ToolsError(message, f"a function has {listed(_FIELDS)}, each once")
        if not isinstance(value, _FIELDS[name]):
            raise ToolsError(f"the `{name}` of tool {number} is the wrong kind of value")
        function[name] = value
    if not _NAME.fullmatch(function.get("name", "")):
        raise ToolsError(f"tool {number} has no usable name", "use up to 64 letters, digits, `_` and `-`")
    if not function.get("parameters"):
        function["parameters"] = {"type": "object", "properties": {}}
    if function["parameters"].get("type") != "object":
        raise ToolsError(f'the parameters of `{function["name"]}` do not have "type": "object"')
    try:
        (tool := Tool.of(function)).definition.encode()
    except ValueError:
        raise ToolsError(f"tool {number} holds NaN, an infinite number or half a character") from None
    return tool
