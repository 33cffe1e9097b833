"""A language's words by the role that they play round an answer, from stdlib/reading.toml and the spec.

The rules never see a word. They see a text's shape, in which each word stands as its roles. So one set of
rules serves every language.
"""

import functools
import re
import tomllib
from collections import defaultdict
from importlib.resources import files
from string import ascii_letters

from ...base.scripts import converter
from ...compiler.model.audit import READING_LISTS, AnswerWords
from ...compiler.resolve.wording import bundled_code
from .text import SPACED, normalise

# A word's shape is its roles' letters in angle brackets, and `<>` for a word that has none.
ROLES = dict(zip(("lead", "cue", "verb", "ending", *READING_LISTS), ascii_letters, strict=False))
_TOKEN = re.compile(rf"{SPACED}+(?:['-]{SPACED}+)*|[^ ]")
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


class Words:
    def __init__(self, lists: dict[str, list[str]]) -> None:
        self.lists = lists
        roles: dict[tuple[str, ...], set[str]] = defaultdict(set)
        for role, words in lists.items():
            for word in words:
                roles[tuple(_TOKEN.findall(word))].add(ROLES.get(role, ""))
        # By first token, the longest phrase first.
        self._phrases: dict[str, list[tuple[list[str], str]]] = {}
        for phrase in sorted(filter(None, roles), key=len, reverse=True):
            if phrase[-1] not in _MARKS:
                shape = f"<{''.join(sorted(roles[phrase]))}>"
                self._phrases.setdefault(phrase[0], []).append((list(phrase), shape))
        self.shape = functools.lru_cache(maxsize=4096)(self._shape)

    def _shape(self, text: str) -> str:
        tokens, shapes, at = _TOKEN.findall(text), list[str](), 0
        while at < len(tokens):
            for phrase, shape in self._phrases.get(tokens[at], ()):
                if tokens[at : at + len(phrase)] == phrase:
                    shapes.append(shape)
                    at += len(phrase)
                    break
            else:
                shapes.append(_MARKS.get(tokens[at], "<>"))
                at += 1
        return "".join(shapes)

    def may_follow(self, text: str, position: int) -> bool:
        """Whether a mark, a listed word or the end comes next. It is quick, and rules out most prose."""
        token = _TOKEN.search(text, position)
        return not token or token[0] in _MARKS or token[0] in self._phrases


def has(shape: str, role: str, other: str = "") -> bool:
    """Whether a word in it has this role, or the other."""
    return ROLES[role] in shape or ROLES[other or role] in shape


def words_of(language: str, answers: AnswerWords) -> Words:
    cues = {"lead": answers.leads, "cue": answers.cues, "verb": answers.verbs, "ending": answers.endings}
    return _words(bundled_code(language).partition("-")[0], tuple((cues | answers.reading).items()))


@functools.cache
def _words(language: str, own: tuple[tuple[str, tuple[str, ...]], ...]) -> Words:
    lists: dict[str, list[str]] = defaultdict(list)
    for role, words in own:
        lists[role] += filter(None, map(normalise, words))
    # Models slip into English whatever they are asked in.
    for code in dict.fromkeys((language, "en")):
        for role, line in _bundled().get(code, {}).items():
            for written in dict.fromkeys((line, converter("t2s")(line)) if code == "zh" else (line,)):
                lists[role] += map(str.strip, normalise(written).split("|"))
    return Words(lists)


@functools.cache
def _bundled() -> dict[str, dict[str, str]]:
    return tomllib.loads(files("auditlang.stdlib").joinpath("reading.toml").read_text(encoding="utf-8"))
