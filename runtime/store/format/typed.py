"""Give stored JSON the types that the working types declare."""

import functools
from types import GenericAlias
from typing import Any, get_type_hints

from pydantic import ConfigDict, TypeAdapter


def validated(kind: Any, stored: object) -> Any:
    return _adapter(kind).validate_python([stored])[0]


@functools.cache
def _adapter(kind: Any) -> TypeAdapter[list[Any]]:
    """Of a list, because pydantic takes no configuration for a dataclass itself."""
    listed: Any = GenericAlias(list, kind)
    return TypeAdapter(listed, config=ConfigDict(arbitrary_types_allowed=True))


def restored(owner: type, additions: dict[str, Any] | None = None) -> dict[str, Any]:
    """Stored additions, each as the type of its field."""
    if not additions:
        return {}
    return {name: validated(_types(owner)[name], value) for name, value in additions.items()}


_types = functools.cache(get_type_hints)
