"""One pattern for many spellings, each of which must stand as a whole word in its script."""

import functools
import re
from itertools import groupby
from operator import itemgetter
from os.path import commonprefix

from .text import SPACED

NUMBER = re.compile(r"[-+]?\d+(?:\.\d+)?")
_SPACED = re.compile(SPACED)


@functools.lru_cache(maxsize=1024)
def any_whole(words: frozenset[str]) -> re.Pattern[str]:
    """A pattern for the longest of them that is a whole word. Words that begin alike share a branch.

    Each SPACED takes a millisecond to compile, so the words share their boundaries too.
    """

    def branches(group: list[str], depth: int) -> str:
        found: list[str] = []
        for _, alike in groupby((word for word in group if len(word) > depth), itemgetter(depth)):
            words = list(alike)
            shared = commonprefix(words)  # noqa: RUF071 - these are no paths
            own = (
                re.escape(shared[depth:]) if depth else f"(?<={re.escape(shared[0])}){re.escape(shared[1:])}"
            )
            found.append(own + branches(words, len(shared)))
        if depth == len(group[0]):
            found.append(_after(group[0]))
        return f"(?:{'|'.join(found)})"

    def firsts(group: list[str]) -> str:
        return f"[{re.escape(''.join(sorted({word[0] for word in group})))}]"

    if not words:
        return re.compile("(?!)")
    # It looks behind only after the first character, so that the search can skip ahead.
    kinds = {before: list(group) for before, group in groupby(sorted(sorted(words), key=_before), _before)}
    whole = "|".join(f"(?<={firsts(group)}){before}{branches(group, 0)}" for before, group in kinds.items())
    return re.compile(f"{firsts(list(words))}(?:{whole})(?!(?<={SPACED}){SPACED})")


def _before(word: str) -> str:
    """What must hold after a whole word's first character."""
    if word[0] in "+-" or word[0].isdigit():
        return rf"(?<![-+].)(?<!{SPACED}.)(?<!\d[.,].)"
    return rf"(?<!{SPACED}.)(?<!{SPACED}[-'].)" if _SPACED.match(word[0]) else ""


def _after(word: str) -> str:
    """What must hold after its last, besides that no letter goes on from a letter."""
    if NUMBER.fullmatch(word):
        return r"(?!\.\d|,\d{3})"
    return r"(?!-[a-z]{2}|\.[a-z]\.)" if _SPACED.match(word[-1]) else ""
