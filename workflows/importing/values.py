"""Read one cell of a user's file as text, a number or JSON. A sheet's cells are text; JSON's are anything."""

import json
import math
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic_core import from_json

from ...base.errors import UsageError
from ...base.words import listed
from ...compiler.project.cells import AMBIGUOUS_NUMBER, typed_number
from ...compiler.project.sheets import column_key

key = column_key
# What R, pandas and databases write in an empty cell.
MISSING = frozenset({"NA", "NaN", "nan", "<NA>", "NULL", "null", "\\N"})


class WrongValueError(Exception):
    def __init__(self, cell: object, wanted: str) -> None:
        self.cell, self.wanted = cell, wanted

    def at(self, place: str, name: str) -> UsageError:
        if self.cell is None or self.cell == "":
            return UsageError(f"{place} has no `{name}`", "Fill it in, or check the file's format.")
        found = json.dumps(self.cell, ensure_ascii=False)[:60]
        return UsageError(f"{place}: `{name}` is {found}, not {self.wanted}", "Nothing was written.")


def text(cell: object) -> str:
    match cell:
        case str():
            return cell
        case None:
            return ""
        case bool():
            return "true" if cell else "false"
        case int() | float():
            return repr(cell)
        case _:
            raise WrongValueError(cell, "text")


def needed(cell: object) -> str:
    if not (found := text(cell).strip()):
        raise WrongValueError(None, "text")
    return found


def number(cell: Any, least: float = 0, most: float = math.inf) -> float | None:
    if isinstance(cell, str) and cell in MISSING:
        return None
    try:
        found = math.nan if cell is True or cell is False else float(cell)
    except (ValueError, TypeError, OverflowError):
        if not (typed := text(cell).strip()):
            return None
        found = None if most > 1 and AMBIGUOUS_NUMBER.fullmatch(typed) else typed_number(typed)
    if found is not None and least <= found <= most and found != math.inf:
        return found
    raise WrongValueError(cell, f"a number from {least:g}" + (f" to {most:g}" if most != math.inf else ""))


def whole(cell: object, least: int, most: int) -> int | None:
    if AMBIGUOUS_NUMBER.fullmatch(text(cell)):
        raise WrongValueError(cell, "a whole number without separators")
    found = number(cell, least, most)
    if found is not None and not found.is_integer():
        raise WrongValueError(cell, "a whole number")
    return None if found is None else int(found)


def one_of(cell: object, allowed: tuple[str, ...]) -> Any:
    found = key(text(cell))
    if found and found not in allowed:
        raise WrongValueError(cell, f"one of {listed(allowed, 10)}")
    return found or None


def nested(cell: object, kind: type[dict[Any, Any]] | type[list[Any]]) -> Any:
    """Read a JSON object or list, which a sheet holds as text. An empty cell gives an empty one."""
    try:
        value = (parse_json(cell) if cell else None) if isinstance(cell, str) else cell
    except ValueError:
        value = cell
    if value is not None and not isinstance(value, kind):
        raise WrongValueError(cell, "a JSON object" if kind is dict else "a JSON list")
    return value or kind()


def probabilities(cell: object) -> dict[str, float]:
    given: Mapping[str, Any] = nested(cell, dict)
    try:
        return {name: found for name, part in given.items() if (found := number(part, 0, 1)) is not None}
    except WrongValueError:
        raise WrongValueError(cell, "a JSON object of numbers from 0 to 1") from None


def messages(cell: object) -> tuple[Any, ...]:
    """Return each message's role and content."""
    sent: list[Any] = nested(cell, list)
    return tuple(
        [(one.get("role"), one.get("content")) if type(one) is dict else (None, one) for one in sent]
    )


def inside(cell: Any, path: Iterable[str]) -> Any:
    """Return the part of nested JSON at a path of `key`s and positions. None where there is none."""
    for step in path:
        if isinstance(cell, str):
            try:
                cell = parse_json(cell)
            except ValueError:
                return None
        if isinstance(cell, dict):
            cell = (
                cell[step] if step in cell else next((cell[name] for name in cell if key(name) == step), None)
            )
        elif isinstance(cell, list) and step.removeprefix("-").isdecimal():
            cell = cell[int(step)] if -len(cell) <= int(step) < len(cell) else None
        else:
            return None
    return cell


def parse_json(source: str) -> Any:
    """Parse JSON. Raises ValueError."""
    try:
        return from_json(source)
    except (ValueError, TypeError):  # The quick parser refuses half a surrogate pair, which a reply may hold.
        try:
            return json.loads(source)
        except RecursionError:
            raise ValueError("it is nested too deeply") from None
