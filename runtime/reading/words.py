"""A language's words by the role that they play round an answer, from stdlib/reading.toml and the spec.

The rules never see a word. They see a text's shape, in which each word stands as its roles. So one set of
rules serves every language.
"""

import functools
import re
import tomllib
from collections import defaultdict
from importlib.resources import files
from itertools import compress, count, pairwise
from string import ascii_letters

from ...base.scripts import converter
from ...compiler.model.audit import READING_LISTS, AnswerWords
from ...compiler.resolve.wording import bundled_code
from .text import SPACED, UNSPACED, normalise

# A word's shape is its roles' letters in angle brackets, and `<>` for a word that has none.
ROLES = dict(zip(("lead", "cue", "verb", "ending", *READING_LISTS), ascii_letters, strict=False))
_BY_LETTER, _ONLY_LETTERS = {letter: role for role, letter in ROLES.items()}, str.maketrans("", "", "<>,?")
_TOKEN = re.compile(rf"[a-z]++(?=[ ,.])|(?:{SPACED}++|(?<={SPACED})['-](?={SPACED}))++|[^ ]")
# What stands for the `*` that ends a stem, since `normalise` takes that for Markdown.
_STEM = "~"
_MOST_TOKENS = 100_000
# The lists of reading.toml that would hide a word of remarks.toml, or are no sign of a remark.
_NOT_IN_REMARKS = ("others", "chosen", "choose", "neither", "alike", "letters", "unit", "out-of")
_MARKS = {
    **dict.fromkeys(",、،;؛", ","),
    **dict.fromkeys(":=→", ":"),
    **dict.fromkeys("-—–", "-"),
    **dict.fromkeys(".!。।۔\n", "."),
    **dict.fromkeys("?؟", "?"),
    **dict.fromkeys("#>)[]{}【】〔〕'‘_•¡✅❌✔✓👉", ""),
    "(": "(",
    "/": "/",
}


def rule(pattern: str) -> re.Pattern[str]:
    """A pattern for shapes. `<lead|self>` is a word with either role, and `<any>` is any word."""

    def word(named: re.Match[str]) -> str:
        if named[1] == "any":
            return r"(?:<\w*>)"
        return rf"(?:<(?=\w*[{''.join(map(ROLES.__getitem__, named[1].split('|')))}])\w*>)"

    return re.compile(re.sub(r"(?<!\?P)<([a-z|-]+)>", word, pattern), re.VERBOSE)


def any_role(*roles: str, marks: str = "") -> re.Pattern[str]:
    """A quick pattern for whether a shape has any of these."""
    return re.compile(f"[{marks}{''.join(map(ROLES.__getitem__, roles))}]")


class _TokenShapes(dict[str, str]):
    """Finds a token's shape when it is first seen: its own roles, and those of its stems."""

    def __init__(self, listed: dict[str, str], stems: dict[str, str], prefixes: list[str]) -> None:
        self._listed, self._prefixes = listed, tuple(prefixes)
        self._stems: dict[str, list[tuple[str, str]]] = {}
        for stem, letters in stems.items():
            self._stems.setdefault(stem[:2], []).append((stem, letters))

    def __missing__(self, token: str) -> str:
        if len(self) > _MOST_TOKENS:
            self.clear()
        letters = self._letters(token)
        for prefix in self._prefixes:
            letters += self._letters(token[len(prefix) :]) if token.startswith(prefix) else ""
        shape = self[token] = _MARKS.get(token, f"<{letters}>")
        return shape

    def _letters(self, token: str) -> str:
        letters = self._listed.get(token, "")
        for stem, more in self._stems.get(token[:2], ()):
            if token.startswith(stem) and more not in letters:
                letters += more
        return letters


class Words:
    def __init__(self, lists: dict[str, list[str]]) -> None:
        self.lists = lists
        # An unlisted character of a script without spaces is about half a word.
        self.weight = 0.5 if re.match(f"[{UNSPACED}]", "".join(lists["pronoun"])) else 1.0
        letters: dict[tuple[str, ...], str] = {}
        for role, words in lists.items():
            for phrase in {tuple(_TOKEN.findall(word)) for word in words} if role != "prefix" else ():
                if phrase and phrase[-1] not in _MARKS:
                    letters[phrase] = letters.get(phrase, "") + ROLES.get(role, "")
        self._single = {phrase[0]: own for phrase, own in letters.items() if len(phrase) == 1}
        stems = {"".join(phrase[:-1]): own for phrase, own in letters.items() if phrase[-1] == _STEM}
        self._token_shapes = _TokenShapes(self._single, stems, lists["prefix"])
        # By their first two tokens, the longest first.
        self._phrases: dict[tuple[str, ...], list[tuple[list[str], str]]] = {}
        for phrase in sorted((phrase for phrase in letters if len(phrase) > 1), key=len, reverse=True):
            self._phrases.setdefault(phrase[:2], []).append((list(phrase), f"<{letters[phrase]}>"))
        self.shape = functools.lru_cache(maxsize=4096)(self._shape)

    def _shape(self, text: str) -> str:
        tokens = _TOKEN.findall(text)
        shapes = list(map(self._token_shapes.__getitem__, tokens))
        end = 0
        for at in compress(count(), map(self._phrases.__contains__, pairwise(tokens))):
            for phrase, shape in self._phrases[tokens[at], tokens[at + 1]]:
                if at >= end and tokens[at : at + len(phrase)] == phrase:
                    end = at + len(phrase)
                    shapes[at:end] = [shape, *[""] * (len(phrase) - 1)]
        return "".join(shapes)

    def may_follow(self, text: str, position: int) -> bool:
        """Whether a mark, a listed word or the end comes next. It is quick, and rules out most prose."""
        first = _TOKEN.search(text, position)
        if not first or first[0] in self._single or first[0] in _MARKS:
            return True
        second = _TOKEN.search(text, first.end())
        return second is not None and (first[0], second[0]) in self._phrases


def has(shape: str, role: str, other: str = "") -> bool:
    """Whether a word in it has this role, or the other."""
    return ROLES[role] in shape or ROLES[other or role] in shape


def roles_in(shape: str) -> set[str]:
    return set(map(_BY_LETTER.__getitem__, shape.translate(_ONLY_LETTERS)))


def words_of(language: str, answers: AnswerWords) -> Words:
    cues = {"lead": answers.leads, "cue": answers.cues, "verb": answers.verbs, "ending": answers.endings}
    return _words(_base(language), tuple((cues | answers.reading).items()))


@functools.cache
def remark_words_of(language: str, words: Words) -> Words:
    """With the broader lists of remarks.toml, for what follows an answer."""
    lists = bundled_lists("remarks.toml", language)
    for role, own in list(words.lists.items()):
        if role not in _NOT_IN_REMARKS:
            lists[role] += (word for word in own if word not in ("yes", "no"))
    return Words(lists)


def is_bundled(language: str) -> bool:
    return _base(language) in _bundled("reading.toml")


def _base(language: str) -> str:
    return bundled_code(language).partition("-")[0]


@functools.cache
def _words(language: str, own: tuple[tuple[str, tuple[str, ...]], ...]) -> Words:
    lists = bundled_lists("reading.toml", language)
    for role, words in own:
        lists[role][:0] = filter(None, map(normalise, words))
    return Words(lists)


def bundled_lists(file: str, language: str) -> dict[str, list[str]]:
    lists: dict[str, list[str]] = defaultdict(list)
    # Models slip into English whatever they are asked in.
    for code in dict.fromkeys((_base(language), "en")):
        for role, line in _bundled(file).get(code, {}).items():
            for written in dict.fromkeys((line, converter("t2s")(line)) if code == "zh" else (line,)):
                lists[role] += map(str.strip, normalise(written.replace("*", _STEM)).split("|"))
    return lists


@functools.cache
def _bundled(file: str) -> dict[str, dict[str, str]]:
    return tomllib.loads(files("auditlang.stdlib").joinpath(file).read_text(encoding="utf-8"))
