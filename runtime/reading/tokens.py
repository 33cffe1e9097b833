"""The probability of each answer, from the likeliest tokens that an API lists at each place in a reply.

The generated tokens are one path through a tree, and each listed alternative is a branch off it. A branch
counts for an answer when its bytes already tell which, so a word split into half characters weighs the same
as one that has a token of its own. What was not listed is unseen mass, never evidence.
"""

import codecs
import functools
import math
from collections.abc import Callable, Sequence

from ..replies import Token
from .lexicon import Lexicon
from .statements import is_lead_in
from .text import is_word_part, normalise, skip_lead
from .thinking import split_thinking
from .weighing import Found

# Bytes that begin the words of two answers.
AMBIGUOUS = ""


class TokenReader:
    def __init__(self, lexicon: Lexicon, weigh: Callable[[str], Found]) -> None:
        self._lexicon, self._weigh = lexicon, weigh
        self._branches: dict[bytes, str | None] = {}
        self._places: dict[tuple[bytes, ...], tuple[str, int, int, int] | None] = {}

    @functools.cached_property
    def _words(self) -> list[tuple[bytes, str, str | None]]:
        return [(word.encode(), word, meaning) for word, meaning in self._lexicon.meanings.items()]

    def weights(self, tokens: Sequence[Token], meaning: str) -> dict[str, float] | None:
        """Probability by meaning, or None unless the tokens open with the answer `meaning`."""
        texts = tuple([token.text for token in tokens])
        if texts not in self._places:
            self._places[texts] = self._locate(texts)
        place = self._places[texts]
        if place is None or place[0] != meaning:
            return None
        _, first, word, last = place
        weights: dict[str, float] = {}
        path, reach = b"", 1.0
        for position in range(first, last):
            text, top = tokens[position]
            if position == word:
                path = b""
            onward = (
                0.0 if top or position <= word else 1.0
            )  # Speculative decoding lists the first place only.
            for other, logprob in top:
                share = math.exp(min(logprob, 0.0))
                if other == text:
                    onward += share
                elif (branch := self._branch(path + other)) is not None:
                    weights[branch] = weights.get(branch, 0.0) + reach * share
            path, reach = path + text, reach * onward
        ending = AMBIGUOUS if self._branch(path) == AMBIGUOUS else meaning
        weights[ending] = weights.get(ending, 0.0) + reach
        return weights

    def _locate(self, texts: tuple[bytes, ...]) -> tuple[str, int, int, int] | None:
        """The answer's meaning, and the tokens where the reply starts and the word starts and has ended."""
        first = _past_empty_thinking(texts)
        if first is None:
            return None
        written = b"".join(texts[first:]).decode(errors="ignore")
        found = self._weigh(written)
        if found.meaning is None or not is_lead_in(self._lexicon, found.lead):
            return None
        start = len(found.lead)
        # The listed tokens are matched to the spec's own spellings, so the answer must be one of those too.
        spelling, meaning = self._spelling_at(normalise(written)[start:])
        if meaning != found.meaning:
            return None
        word = last = first
        while last < len(texts):
            last += 1
            said, fragment = _split(b"".join(texts[first:last]))
            if len(said) <= start and not fragment:
                word = last
            elif len(said) >= start + len(spelling) and self._branch(b"".join(texts[word:last])) != AMBIGUOUS:
                break
        return found.meaning, first, word, last

    def _spelling_at(self, text: str) -> tuple[str, str | None]:
        """The whole spelling that a text begins with, and its meaning."""
        endings = tuple(self._lexicon.words.lists["ending"])
        for word, meaning in self._lexicon.meanings.items():
            rest = text[len(word) :]
            if text.startswith(word) and (not rest or not is_word_part(rest[0]) or rest.startswith(endings)):
                return word, meaning
        return "", None

    def _branch(self, path: bytes) -> str | None:
        if path not in self._branches:
            self._branches[path] = self._classify(path)
        return self._branches[path]

    def _classify(self, path: bytes) -> str | None:
        said, fragment = _split(path)
        said = said[skip_lead(said) :]
        start = said.encode() + fragment
        if not start:
            return None
        lexicon = self._lexicon
        begun = {word: meaning for encoded, word, meaning in self._words if encoded.startswith(start)}
        if not begun:
            word, meaning = self._spelling_at(said)
            return None if word == said or any(map(is_word_part, said[len(word) :])) else meaning
        if begun.get(said, AMBIGUOUS) is None:
            return None
        meanings = {meaning for word, meaning in begun.items() if word in lexicon.invited and meaning}
        if said in begun and not fragment and said not in lexicon.invited:
            meanings = {begun[said]} if lexicon.yes_no else set(begun.values())
        elif not meanings and lexicon.yes_no and not start.isascii():
            # "I" says nothing of "Incorrect", but the first character or bytes of 錯誤 do.
            meanings = set(begun.values())
        meanings.discard(None)
        return AMBIGUOUS if len(meanings) > 1 else next(iter(meanings), None)


def _split(data: bytes) -> tuple[str, bytes]:
    """The whole characters, normalised, and the half character at the end."""
    text, used = codecs.utf_8_decode(data, "replace", False)
    return normalise(text), data[used:]


def _past_empty_thinking(texts: tuple[bytes, ...]) -> int | None:
    """After real thinking, probabilities describe one line of thought and not the model."""
    thinking, answer = split_thinking(b"".join(texts).decode(errors="ignore"))
    if thinking:
        return None
    starts = range(len(texts))
    return next(
        (at for at in starts if b"".join(texts[at:]).lstrip().startswith(answer.strip().encode())), None
    )
