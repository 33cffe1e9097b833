"""The fields of the JSON objects in a reply."""

import json
import re
from collections.abc import Iterator
from typing import Any

_OBJECT = re.compile(r'\{\s*"')
# A reply that is made to hold thousands of objects must not take long to read.
_MOST_OBJECTS = 100


class _Pairs(list[tuple[str, Any]]):
    """A JSON object that keeps a field given twice."""


_decode = json.JSONDecoder(object_pairs_hook=_Pairs).raw_decode


def field_values(text: str, *names: str) -> list[Any]:
    """Every value of these fields in the JSON objects in a text. `a.b` names a field inside another."""
    values: list[Any] = []
    position = 0
    for _ in range(_MOST_OBJECTS):
        start = _OBJECT.search(text, position)
        if start is None:
            return values
        try:
            pairs, position = _decode(text, start.start())
        except (ValueError, RecursionError):
            position = start.end()
        else:
            values += [value for name in names for value in _lookup(pairs, name)]
    return []


def as_text(value: Any) -> str:
    """What a value says, with a line for each part of a list or object."""
    parts, lines = [value], list[str]()
    while parts:
        match part := parts.pop():
            case _Pairs():
                parts += [inner for _, inner in reversed(part)]
            case list():
                parts += part[::-1]  # pyright: ignore[reportUnknownVariableType]
            case str():
                lines.append(part.encode(errors="replace").decode())
            case _ if part is not None:
                lines.append(json.dumps(part))
            case _:
                pass
    return "\n".join(lines)


def _lookup(pairs: _Pairs, path: str) -> Iterator[Any]:
    for name, value in pairs:
        if name == path:
            yield value
        elif isinstance(value, _Pairs) and path.startswith(f"{name}."):
            yield from _lookup(value, path.removeprefix(f"{name}."))
