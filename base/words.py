"""Small helpers for wording a message."""

import re
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from itertools import islice
from typing import TypeVar

from .errors import UsageError

T = TypeVar("T")

# Control and direction characters in a stranger's text could rewrite the terminal.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("\ufffd", text)


def count(number: float) -> str:
    """Format a number of calls. It need not be whole, because a sample counts for its share of a call."""
    return f"{round(number, 2) or number:,.15g}"


def counted(number: float, noun: str) -> str:
    return f"{count(number)} {noun}{'' if count(number) == '1' else 's'}"


def listed(names: Iterable[str], most: int = 8) -> str:
    quoted = [f"`{name}`" for name in names]
    return ", ".join(quoted[:most]) + (f" and {len(quoted) - most:,} more" if len(quoted) > most else "")


def nearest(name: str, known: Iterable[str]) -> str | None:
    # Comparing is slow, so a huge bank is searched only in part.
    folded = {other[:80].casefold(): other for other in islice(known, 2000)}
    matches = get_close_matches(name[:80].casefold(), folded, n=1, cutoff=0.65)
    return folded[matches[0]] if matches else None


def joined(parts: Sequence[str]) -> str:
    return parts[0] if len(parts) == 1 else f"{', '.join(parts[:-1])} and {parts[-1]}"


def pick(kind: str, name: str, known: Mapping[str, T]) -> T:
    if name not in known:
        hint = f"It has {listed(known, 100) or 'none'}."
        if guess := nearest(name, known):
            hint = f"Did you mean `{guess}`? {hint}"
        raise UsageError(f"the report has no {kind} {name}", hint)
    return known[name]
