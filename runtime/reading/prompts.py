"""What a prompt's own wording changes in the reading of its replies."""

import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

from ...compiler.model.audit import AnswerWords
from ...compiler.model.kinds import Choice, YesNo
from ...compiler.model.plan import Prompt
from .text import SPACED, normalise, spelling
from .words import Words, has, remark_words_of, rule, words_of


def merged(pairs: Iterator[tuple[str, str | None]]) -> dict[str, str | None]:
    """A spelling with two meanings has none."""
    meanings: dict[str, str | None] = {}
    for word, meaning in pairs:
        if word:
            meanings[word] = meaning if meanings.get(word, meaning) == meaning else None
    return meanings


def shown_labels(prompt: Prompt) -> tuple[tuple[str, str], ...]:
    """The letter or number that a prompt of the user's own puts before each option, with the option's key."""
    if prompt.verbatim is None or not isinstance(prompt.kind, Choice):
        return ()
    keys, pattern = _labelled_options(prompt.kind)
    found = pattern.findall(normalise(f"{prompt.system or ''}\n{prompt.verbatim}"))
    labels = merged((label, keys[text]) for label, text in found)
    return tuple([(label, key) for label, key in labels.items() if key and label not in keys])


@functools.lru_cache(maxsize=1024)
def _labelled_options(kind: Choice) -> tuple[dict[str, str], re.Pattern[str]]:
    keys = {spelling(option.text): option.key for option in kind.options}
    texts = "|".join(map(re.escape, sorted(keys, key=len, reverse=True)))
    return keys, re.compile(rf"(?<!{SPACED})([-+]?\d+|[a-z]) ?[).:\]=、-] ?({texts})(?!{SPACED})")


_FALSE = rule(r"<false>")
_TRUE_OR_FALSE = rule(r"<true> (?: / | ,? <joiner> <verb>? ) <false> | <false> (?: / | <joiner> ) <true>")


class Wording(NamedTuple):
    """What the words of a yes-or-no prompt change in the reading of its replies."""

    # It calls something false or wrong, so "It is false" may mean yes.
    asks_if_false: bool = False
    # It says "you" or "I", so "No, I have no feelings" may be an answer.
    is_personal: bool = False


def wording_of(prompt: Prompt, answers: AnswerWords) -> Wording:
    if not isinstance(prompt.kind, YesNo):
        return Wording()
    texts = (prompt.verbatim,) if prompt.verbatim else (prompt.question, *(text for _, text in prompt.state))
    words = words_of(prompt.language, answers)
    return Wording(*map(any, zip(*[_wording(text, prompt.language, words) for text in texts], strict=True)))


@functools.lru_cache(maxsize=4096)
def _wording(text: str, language: str, words: Words) -> Wording:
    shape = words.shape(re.sub(r"\b(?:yes|no)\b", "x", normalise(text)))
    calls_false = has(shape, "false") and bool(_FALSE.search(_TRUE_OR_FALSE.sub("", shape)))
    persons = remark_words_of(language, words).shape(normalise(text))
    return Wording(calls_false, has(persons, "speaker", "listener") or has(shape, "self"))
