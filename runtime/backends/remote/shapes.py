"""Read a server's JSON with checks, so that a reply of the wrong shape never looks like a bug of ours."""

from collections.abc import Callable
from typing import Any, TypeVar

from .provider import Json

T = TypeVar("T")


class Misshapen(Exception):
    """A reply is not in its API's documented shape."""


def find(value: Any, *path: str) -> Any:
    """Follow a path through objects. Return None where a part is missing or empty."""
    for name in path:
        if not value:
            return None
        if not isinstance(value, dict):
            raise Misshapen
        value = value.get(name)
    return value


def need(kind: type[T], value: Any, *path: str) -> T:
    """Follow a path to a value that must be there, and of this type."""
    if not isinstance(found := find(value, *path) if path else value, kind):
        raise Misshapen
    return found


def objects(value: Any) -> list[Json]:
    """Check a list of objects, which may be missing."""
    items = value or []
    if not isinstance(items, list) or not {dict}.issuperset(map(type, items)):
        raise Misshapen
    return items


def first(value: Any) -> Json:
    """Return the first of a list of objects, which must not be empty."""
    return need(dict, next(iter(need(list, value)), None))


def required(value: Any, name: str) -> Any:
    """Return a field that must be there, but may be null."""
    if name not in need(dict, value):
        raise Misshapen
    return value[name]


def convert(builtin: Callable[[Any], T], value: Any) -> T:
    try:
        return builtin(value)
    except (TypeError, ValueError, OverflowError):
        raise Misshapen from None


def text(value: Any) -> str:
    """Check a text, which may be missing. JSON can hold half a surrogate pair, which cannot be stored."""
    if isinstance(value, str):
        return value if value.isascii() else value.encode(errors="replace").decode()
    if value is not None:
        raise Misshapen
    return ""


def text_of_blocks(blocks: Any) -> str:
    texts = (block for block in objects(blocks) if required(block, "type") == "text")
    return "".join(text(required(block, "text")) for block in texts if not block.get("thought"))


def count(value: Any, *path: str) -> int:
    for name in path:  # As `find` does, without its call: a reply has many counts.
        if not value:
            return 0
        if not isinstance(value, dict):
            raise Misshapen
        value = value.get(name)
    return value if type(value) is int and value >= 0 else max(0, convert(int, value or 0))


def logprob(entry: Json) -> float | None:
    """Check a token's logprob, which must be there but may be null."""
    if isinstance(value := entry.get("logprob", ""), str):
        raise Misshapen
    return value if value is None or type(value) is float else convert(float, value)
