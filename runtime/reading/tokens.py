"""The probability of each answer, from the likeliest tokens that an API lists at each place in a reply.

The generated tokens are one path through a tree, and each listed alternative is a branch off it. A branch
counts for an answer when its bytes already tell which, so a word split into half characters weighs the same
as one that has a token of its own. What was not listed is unseen mass, never evidence.
"""

import codecs
import math
from collections.abc import Sequence

from ..replies import Token
from .lexicon import Lexicon, is_word_part, normalise, skip_lead

# Bytes that begin the words of two answers.
AMBIGUOUS = ""


class TokenReader:
    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self._words = [(word.encode(), word, meaning) for word, meaning in lexicon.meanings.items()]
        self._branches: dict[bytes, str | None] = {}
        self._places: dict[tuple[bytes, ...], tuple[str, int, int, int] | None] = {}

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
        whole = normalise(b"".join(texts[first:]).decode(errors="ignore"))
        found = self._lexicon.find(whole)
        if found is None or found.meaning is None or not self._lexicon.is_lead_in(whole[: found.start]):
            return None
        spelling = self._lexicon.word(whole, found.start)
        assert spelling is not None
        word = last = first
        while last < len(texts):
            last += 1
            said, fragment = _split(b"".join(texts[first:last]))
            if len(said) <= found.start and not fragment:
                word = last
            elif len(said) >= spelling.end and self._branch(b"".join(texts[word:last])) != AMBIGUOUS:
                break
        return found.meaning, first, word, last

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
            ended = lexicon.word(said, 0)
            if ended is None or ended.end == len(said) or any(map(is_word_part, said[ended.end :])):
                return None
            return ended.meaning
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
    said = b""
    for position, text in enumerate(texts, 1):
        said += text
        if b"</think>" in said:
            return position if b"".join(said.split()) in (b"<think></think>", b"</think>") else None
    return None if b"<think>" in said else 0
