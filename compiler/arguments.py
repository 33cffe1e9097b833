"""The argument that `answer tool` reads, and the values that its tool lets it have."""

import functools
import json
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

from ..base.words import listed, nearest
from .model.audit import Audit, Item, Option, Setup
from .model.media import Tool
from .model.plan import Prompt
from .problems import Mistake

Tools = tuple[Tool, ...]
# With one of these, a schema may have arguments that its `properties` do not list.
_OPEN = ("$ref", "allOf", "anyOf", "oneOf", "additionalProperties", "patternProperties")


class _NoArgument(LookupError):
    """Its arguments are what is missing, its name, and the names that there are."""


def offered_tools(setup: Setup, item: Item, order: Sequence[Option], language: str) -> Tools:
    """Return a prompt's tools. The model sees the options in an `enum`, so an `order` reorders that."""
    tools, name, path = setup.tools[language] if setup.tools else (), setup.answer_tool, setup.answer_field
    if not name or not path:
        return tools
    try:
        _values(tools, name, path)
    except _NoArgument as error:
        what, missing, known = error.args
        near = nearest(missing, known)
        fix = f"did you mean `{near}`?" if near else f"it has {listed(known) or 'none'}"
        message = f"`{item.id}` is answered by `{name}.{path}`, and has no {what} `{missing}`"
        raise Mistake(
            "unknown-name", message, item.span, fix if tools else 'add `tools from "FILE"`'
        ) from None
    if not setup.order:
        return tools
    places = {word: place for place, option in enumerate(order) for word in names(option, language)}
    function = next(tool for tool in tools if tool.name == name).function
    _enum(function, path).sort(key=lambda value: places.get(_spelt(value).casefold(), len(order)))
    return tuple(Tool.of(function) if tool.name == name else tool for tool in tools)


def offered_to(audit: Audit) -> dict[str, set[str]]:
    """Return by the name of each tool: the items that are offered it under any framing or level."""
    own = (
        (audit.setup.tools if item.setup.tools is None else item.setup.tools, [item.id])
        for item in audit.items.values()
    )
    framed = (
        (setup.tools, [item.id for item in audit.items.values() if name in item.framings])
        for name, setup in audit.framings.items()
        if setup.tools
    )
    varied = ((setup.tools, level.items) for level in audit.levels for setup in level.setups)
    found: dict[str, set[str]] = {}
    for tools, items in chain(own, framed, varied):
        if tools:
            for name in {tool.name for one in tools.values() for tool in one}:
                found.setdefault(name, set()).update(item for item in items if item in audit.items)
    return found


def allowed_values(prompt: Prompt) -> tuple[str, ...]:
    """List the `enum` of the argument that holds the answer, if it has one, as a reply would spell each."""
    assert prompt.answer_tool and prompt.answer_field
    return _values(prompt.tools, prompt.answer_tool, prompt.answer_field)


def invited(prompt: Prompt) -> tuple[str, ...]:
    """Return for each option the value that the tool lists for it, or else its text."""
    values = {value.casefold(): value for value in allowed_values(prompt)}
    return tuple(
        values.get(option.text.casefold()) or values.get(option.key.casefold(), option.text)
        for option in prompt.kind.options
    )


def names(option: Option, language: str) -> set[str]:
    """Return what an `enum` may call an option, in lower case."""
    return {name.casefold() for name in (option.key, option.text[language], *option.also)}


@functools.lru_cache(maxsize=1024)
def _values(tools: Tools, name: str, path: str) -> tuple[str, ...]:
    for tool in tools:
        if tool.name == name:
            return tuple(_spelt(value) for value in _enum(tool.function, path) if value is not None)
    raise _NoArgument("tool", name, [tool.name for tool in tools])


def _enum(function: dict[str, Any], path: str) -> list[Any]:
    """Find an argument's `enum`. It is the list inside `function`, and not a copy."""
    schema = root = function["parameters"]
    while path:
        known = properties if isinstance(properties := schema.get("properties"), dict) else {}
        step = next((name for name in known if f"{path}.".startswith(f"{name}.")), None)
        if step is None:
            if any(map(schema.get, _OPEN)):
                return []
            raise _NoArgument("argument", path, list(known))
        schema, path = _followed(known[step], root), path[len(step) + 1 :]
    return values if isinstance(values := schema.get("enum"), list) else []


def _followed(schema: Any, root: Any) -> dict[str, Any]:
    """Look past the forms in which pydantic writes an optional field and a named type."""
    with suppress(LookupError, TypeError, AttributeError, ValueError):
        if "anyOf" in schema:
            (schema,) = (one for one in schema["anyOf"] if one != {"type": "null"})
        if "$ref" in schema:
            schema = functools.reduce(dict.__getitem__, schema["$ref"].split("/")[1:], root)
    return schema if isinstance(schema, dict) else {}


def _spelt(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)
