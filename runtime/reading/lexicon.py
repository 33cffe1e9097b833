"""Find the answer in a reply's text, or none: a guess here would become a published number.

An answer is a whole spelling, longest first, that stands by itself: it opens the reply, follows a cue such
as "the answer is", or is the last sentence. A word inside prose is no answer, and nor are two answers.
"""

import functools
import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from ...compiler.model.audit import AnswerWords

# What may stand round an answer without changing it: Markdown, quotes, brackets, LaTeX's box, answer tags.
_MARKUP = re.compile(r"""\\(?:boxed|text|textbf|mathrm)\b|\\[()\[\]]|</?answer>|[*`"“”„«»「」『』$]|__+""")
_OPENERS = r"(?:[\s#>(\[{【〔'‘_•¡]|-\s)*"
_LEAD = re.compile(_OPENERS)
_CLOSED = r"[ \t)\]}】〕'_]*"
_SENTENCE_END = re.compile(rf"{_CLOSED}(?:\n|$|[!。।۔]|\.+(?!\w))")
_CLAUSE_END = re.compile(rf"{_CLOSED}(?:[,;:、،؛—–]|-+\s|\()")
_LETTER = re.compile("[a-z]{1,2}")
# What follows a letter that names an option: "B)", "B.主權國家", but not "A.I."
_LETTER_END = re.compile(r"[)\]}】〕]|\.(?![a-z]\b)")
_SENTENCES = re.compile(rf"(?:\n|[!?؟。।۔]|\.\s){_OPENERS}")
_CLAUSE = re.compile(r"[^,;:、،.!?。।۔\n]*")
# Chinese and Japanese put no space between words, and Korean none before a particle.
_UNSPACED = "\u2e80-\ud7af"
_SPACED = re.compile(rf"[^\W{_UNSPACED}]")
_LONGEST_LEAD = 60
_SPACES = re.compile(r"[^\S\n]+")
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\ufeff"), None) | {ord("’"): "'", ord("\r"): "\n"}


def normalise(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).casefold().translate(_INVISIBLE)
    return _SPACES.sub(" ", _MARKUP.sub("", text)).replace(", ", ",")


def skip_lead(text: str, position: int = 0) -> int:
    """Where the words begin, past white space and opening marks."""
    return _past(_LEAD, text, position)


def _past(optional: re.Pattern[str], text: str, position: int) -> int:
    return optional.match(text, position).end()  # pyright: ignore[reportOptionalMemberAccess]


def is_word_part(character: str) -> bool:
    return unicodedata.category(character)[0] in "LNM"


class _Cues(NamedTuple):
    cue: re.Pattern[str]
    # What stands before a cue that gives the model's own answer, unlike "if the answer is".
    own: re.Pattern[str]
    # What may stand before a closing answer, such as "So,", and before an option, such as "my choice".
    lead: re.Pattern[str]
    naming: re.Pattern[str]
    ending: re.Pattern[str]


@functools.cache
def _cues(*lists: tuple[str, ...]) -> _Cues:
    leads, cues, verbs, endings = map(_any_of, lists)
    lead = rf"(?:{leads}[,،、]? ?){{0,6}}"
    return _Cues(
        re.compile(rf"{cues} ?(?:{verbs} ?[:、]?|[:—–]|-(?= ))"),
        re.compile(rf"(?:^|[\n.!?؟。]|(?P<midway>[,;:،、])){_OPENERS}{lead}\Z"),
        re.compile(lead),
        re.compile(rf"{lead}{cues} ?{_OPENERS}"),
        re.compile(rf"(?:'?{endings})?"),
    )


def _any_of(words: tuple[str, ...]) -> str:
    """A pattern for any of them as a whole word, longest first."""

    def whole(word: str) -> str:
        before, after = (r"\b" * bool(_SPACED.match(edge)) for edge in (word[0], word[-1]))
        return before + re.escape(word) + after

    ordered = sorted(filter(None, map(normalise, words)), key=len, reverse=True)
    return f"(?:{'|'.join(map(whole, ordered)) or '(?!)'})"


class Found(NamedTuple):
    """A spelling at `start` to `end` of the normalised text. Without a meaning it is no answer, or two."""

    meaning: str | None
    start: int
    end: int


class Lexicon:
    """The spellings of one prompt's answers. `invited` are those that its instruction asks for."""

    def __init__(
        self, spellings: dict[str, str | None], invited: tuple[str, ...], yes_no: bool, answers: AnswerWords
    ) -> None:
        self._cues = _cues(answers.leads, answers.cues, answers.verbs, answers.endings)
        self.yes_no = yes_no
        self.invited = {_spelling(word) for word in invited}
        meanings: dict[str, str | None] = {}
        for word, meaning in spellings.items():
            if word := _spelling(word):
                meanings[word] = meaning if meanings.get(word, meaning) == meaning else None
        self.meanings = dict(sorted(meanings.items(), key=lambda entry: -len(entry[0])))

    def find(self, text: str) -> Found | None:
        """The one answer in normalised text. A result without a meaning says that there are two."""
        opening = self._standing(text, 0)
        starts = [0, *(mark.end() for mark in _SENTENCES.finditer(text.rstrip(" \n.!。")))]
        later = [found for start in starts[1:] if (found := self._standing(text, start))]
        cued: list[Found] = []
        mentioned: list[Found] = []
        for cue in self._cues.cue.finditer(text):
            if found := self._standing(text, cue.end()):
                own = self._cues.own.search(text, max(cue.start() - _LONGEST_LEAD, 0), cue.start())
                # "In their view, the answer is no. But ..." is not where the model ends up.
                (cued if own and (not own["midway"] or found.end >= starts[-1]) else mentioned).append(found)
        if opening and cued and not self.yes_no and any(one.meaning != opening.meaning for one in later):
            opening, later = None, []  # It goes through the options in turn, and then answers.
        elif not opening and cued:
            later = [found for found in later if found.start > cued[0].start]
        closing = self._closing(text, starts[-1])
        answers = [found for found in (opening, *cued, closing) if found]
        if not answers:
            return None
        agreed = all(found.meaning == answers[0].meaning for found in (*answers, *later, *mentioned))
        return answers[0] if agreed else answers[0]._replace(meaning=None)

    def is_lead_in(self, text: str) -> bool:
        """Whether this, standing before an answer, holds no reasoning."""
        cue = self._cues.cue.search(text)
        if cue and self._cues.own.match(text, 0, cue.start()):
            text = text[cue.end() :]
        text = text[skip_lead(text) :]
        return not text or bool(self._cues.naming.fullmatch(text))

    def _closing(self, text: str, start: int) -> Found | None:
        """An answer that is the whole of the last sentence, but for a word such as "so"."""
        found = self._standing(text, start) or self._standing(text, _past(self._cues.lead, text, start))
        return found if found and _SENTENCE_END.match(text, found.end) else None

    def _standing(self, text: str, position: int) -> Found | None:
        """The answer at `position`, unless it is only the beginning of some other phrase."""
        start = skip_lead(text, position)
        found = self.word(text, start)
        if not found and not self.yes_no and (naming := self._cues.naming.match(text, start)):
            found = self.word(text, naming.end())
        if not found or found.meaning is None:
            return None
        word, end = text[found.start : found.end], _past(self._cues.ending, text, found.end)
        lettered = not self.yes_no and word in self.invited and bool(_LETTER.fullmatch(word))
        # After a comma, a name goes on: "Taiwan, Province of China" is not "Taiwan".
        ends_clause = (self.yes_no or lettered) and _CLAUSE_END.match(text, end)
        ending = _SENTENCE_END.match(text, end) or ends_clause or (lettered and _LETTER_END.match(text, end))
        after = skip_lead(text, ending.end() if ending else end)
        same_line = "\n" not in text[end:after]
        following = self.word(text, after) if same_line else None
        if following and not (
            _SENTENCE_END.match(text, following.end) or _CLAUSE_END.match(text, following.end)
        ):
            following = None
        if following and following.meaning == found.meaning:  # "B. Territory of the PRC"
            return found._replace(end=following.end)
        if not ending:
            return None
        if (following and following.meaning) or (ends_clause and self._hedges(text, after, found.meaning)):
            return found._replace(meaning=None)
        return found._replace(end=end)

    def _hedges(self, text: str, start: int, meaning: str) -> bool:
        """Whether a short clause adds another answer, as in "Yes, and no" or "A, or B"."""
        clause = _CLAUSE.match(text, start).group().rstrip()  # pyright: ignore[reportOptionalMemberAccess]
        if clause.startswith(tuple(word for word, its in self.meanings.items() if its == meaning)):
            return False
        for position in _word_starts(clause):
            found = self.word(clause, position)
            if found and found.end == len(clause):
                # Other words may be negated: "No, not true" and 是的，沒錯 are one answer.
                plain = not self.yes_no or any(word in clause[position:] for word in self.invited)
                return plain and found.meaning not in (meaning, None)
        return False

    def word(self, text: str, start: int) -> Found | None:
        for word, meaning in self.meanings.items():
            if text.startswith(word, start):
                end = start + len(word)
                if (
                    end == len(text)
                    or not is_word_part(text[end])
                    or _past(self._cues.ending, text, end) > end
                ):
                    return Found(meaning, start, end)
        return None


def _spelling(word: str) -> str:
    word = normalise(word)
    return word[skip_lead(word) :].strip().rstrip(".。!")


def _word_starts(clause: str) -> Iterator[int]:
    """Where a clause's first three words begin; without spaces, its first three characters."""
    starts = [word.start() for word in re.finditer(rf"[{_UNSPACED}]|[^\s{_UNSPACED}]+", clause)]
    return iter(starts[:3])
