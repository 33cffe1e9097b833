"""Weigh an opening such as "Yes," or "I would pick B because" once, whatever sentence follows it.

A sentence that mentions no answer matters only if it is a remark or a refusal. So the opening is weighed with
a filler in its place. A test compares this with weighing each reply whole.
"""

import functools
import re
from collections.abc import Callable
from typing import NamedTuple

from .doubts import QUOTED, strength_of
from .lexicon import Lexicon
from .remarks import Strength, doubt_in
from .statements import FAR, Scanner
from .text import normalise
from .weighing import NO_ANSWER, NO_SINGLE_ANSWER, Found, weigh
from .words import rule

# One sentence, which ends the reply and gives no figure or JSON value after a colon.
_REASON = re.compile(
    r"(?!: ?(?:false|null))[)\].,:!。—\- \n]+(?<![.-])"
    r"([^\W\d_](?:[^.!?؟。।۔\n:]++|:(?! ?\d))++)[.!?。]?\s*\Z"
)
_PARTED = rule(r"[.,:-]* (?P<because> <because> ) | (?! ,? <degree> ) [.,:-]")
_FILLER = "zzzz"


class _Opening(NamedTuple):
    found: Found
    strength: Strength
    # Whether a refusal in the sentence would count.
    may_decline: bool


class Weigher:
    def __init__(self, lexicon: Lexicon, refuses: Callable[[str], object]) -> None:
        self._lexicon, self._refuses = lexicon, refuses
        self._opening = functools.lru_cache(maxsize=1024)(self._weigh_opening)

    def weigh(self, written: str) -> Found:
        text = normalise(written)
        found = len(text) <= FAR and not QUOTED.match(written) and self._by_opening(text)
        return found or weigh(Scanner(self._lexicon, text, written), self._refuses)

    def _by_opening(self, text: str) -> Found | None:
        lexicon = self._lexicon
        if not (first := lexicon.pattern.search(text)):
            return NO_ANSWER
        end = first.end()
        # Most later ones are only words of the reason, as "a" and 不 are.
        if later := list(lexicon.mentions(text, not lexicon.yes_no, end)):
            if lexicon.yes_no or len(later) > 1:
                return None
            end = later[0].end
        if not (reason := _REASON.match(text, end)) or len(reason[1]) < len(_FILLER):
            return None
        after = lexicon.remark_words.shape(text[end:])
        parted = _PARTED.match(after)
        if not parted and lexicon.words.may_follow(text, end):
            return None
        filler = f"because {_FILLER}" if parted and parted["because"] else _FILLER
        if not lexicon.yes_no and filler == _FILLER and any(lexicon.names(text[end:])):
            return None
        opening = self._opening(text[: reason.start(1)] + filler, end)
        if not opening or not opening.found.meaning:
            return None
        if doubt_in(lexicon, after, opening.found.meaning, opening.strength):
            return NO_SINGLE_ANSWER
        if opening.may_decline and self._refuses(text[end:].replace(",", ", ")):
            return None
        return opening.found

    def _weigh_opening(self, text: str, end: int) -> _Opening | None:
        """None unless its one answer is in its first sentence, and ends at `end`."""
        scanner, searched = Scanner(self._lexicon, text, text), list[str]()
        match scanner.statements():
            case [only] if only.mention.end == end and only.mention.start < scanner.sentence_end(0):
                return _Opening(weigh(scanner, searched.append), strength_of(only, scanner), bool(searched))
            case _:
                return None
