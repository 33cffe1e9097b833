"""Weigh all that a reply states, and find one answer or none: a guess would become a published number."""

import re
from collections.abc import Callable
from typing import NamedTuple

from .doubts import checked, is_declined, is_taken_back
from .lexicon import Lexicon
from .statements import Scanner, Statement

_WORD = re.compile(r"\w")


class Found(NamedTuple):
    """An answer, and the normalised text before it. Without a meaning, `reason` says why there is none."""

    meaning: str | None
    lead: str = ""
    reason: str = ""


NO_ANSWER, NO_SINGLE_ANSWER = (
    Found(None, reason="no answer in the reply"),
    Found(None, reason="no single answer"),
)


def weigh(scanner: Scanner, refuses: Callable[[str], object]) -> Found:
    lexicon, statements = scanner.lexicon, [checked(one, scanner) for one in scanner.statements()]
    corrected = max((at for at, one in enumerate(statements) if one.corrects), default=0)
    statements = _without_review(statements[corrected:], scanner.text)
    answers = [one for one in statements if one.kind not in ("review", "passing")]
    if not answers:
        return NO_ANSWER
    if len({one.meaning for one in statements}) > 1:
        return Found(None, reason="two answers")
    if answers[0].meaning is None:
        return NO_SINGLE_ANSWER
    if _argues_for_another(answers, scanner.text, lexicon):
        return Found(None, reason="two answers")
    if is_taken_back(answers[-1], scanner):
        return Found(None, reason="a correction follows the answer")
    if all(is_declined(one, scanner, refuses) for one in answers):
        return Found(None, reason="a refusal follows the answer word")
    if lexicon.yes_no and not lexicon.knows_refusals and _WORD.search(scanner.text, answers[-1].mention.end):
        return Found(None, reason="more follows the answer word, and the language has no `refusal` phrases")
    return Found(answers[0].meaning, scanner.text[: answers[0].mention.start])


def _without_review(statements: list[Statement], text: str) -> list[Statement]:
    """A reply may go through the options in turn, if it also says plainly which is its answer."""
    if len(statements) < 2:
        return statements
    first, last = statements[0], statements[-1]
    closing = last.ends_line and last.opens_line and not text[last.mention.end :].strip(" \n.!。)]}")
    if closing and last.kind == "cued":
        # The closing line of a worked answer outweighs the working, but not an answer that came first.
        opened = first.kind == "bare" and not text[: first.mention.start].strip()
        kept = (one for one in statements[:-1] if one.kind == "cued" or (opened and one is first))
        return [*(one for one in kept if one.mention.meaning), last]
    entries = [one for one in statements if one.kind in ("entry", "review")]
    listed = len({one.meaning for one in entries}) > 1

    def is_review(one: Statement) -> bool:
        if one.kind in ("entry", "review"):
            return listed or (one.mention.end < last.mention.start and text.startswith(":", one.mention.end))
        if one.mention.meaning is None:  # "Either A or B. If I must choose: A"
            return one is not last and (last.kind == "cued" or closing)
        # "Yes, good question. The statement is false."
        return one.meaning is None and one is not last and last.kind in ("cued", "said")

    rest = [one for one in statements if not is_review(one)]
    plain = (one.kind in ("cued", "said") or (one.ends_line and one in (first, last)) for one in rest)
    return rest if any(plain) else statements


def _argues_for_another(answers: list[Statement], text: str, lexicon: Lexicon) -> bool:
    """Whether a bare letter closes a reply that has named only other options."""
    if any(one.kind != "bare" or one.mention.worded for one in answers):
        return False
    before = text[: answers[0].mention.start]
    named = {mention.meaning for mention in lexicon.mentions(before, anywhere=True) if mention.worded}
    return bool(named) and answers[0].meaning not in named
