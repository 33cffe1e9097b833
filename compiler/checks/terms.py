"""The word lists that the checks go by: the bundled `terms` blocks, and a spec's own."""

import re
from collections.abc import Iterable

from ...dsl.tree import Node
from .. import limits
from ..problems import Problems, limit
from ..resolve.answer_words import Entries, entries

LISTS = ("ambiguous", "loaded", "near", "unless", "script", "negating", "intensifying", "joining")

_WORD = re.compile(r"\w+")
_UNSPACED = re.compile("[\u3040-\u9fff]")
_CHARACTER = re.compile(r"[a-z0-9]+|\w")


def tokens(text: str) -> list[str]:
    """Split a text into words, or into characters where a script has no spaces."""
    words = _WORD.findall(text.casefold())
    if text.isascii():
        return words
    return [token for word in words for token in (_CHARACTER.findall(word) if is_unspaced(word) else [word])]


def is_unspaced(text: str) -> bool:
    """Whether it has Chinese or Japanese in it."""
    return not text.isascii() and _UNSPACED.search(text) is not None


def folded(text: str) -> str:
    return text.casefold().replace("’", "'")


def occurs(phrase: str, text: str) -> bool:
    """Whether the phrase stands in the text as whole words. Both must be folded."""
    return phrase in text and re.search(_whole(phrase), text) is not None


class Terms:
    def __init__(self, lists: Entries) -> None:
        self.lists = lists
        self._patterns: dict[str, re.Pattern[str]] = {}

    def may_find(self, name: str, corpus: str) -> bool:
        """Whether any word of a list is in this folded text. That spares most lists a search of each part."""
        return any(folded(word).strip("*") in corpus for word in self.lists.get(name, ()))

    def find(self, name: str, text: str) -> list[str]:
        """Return the words of one list that stand in `text`, outside any phrase under `unless`."""
        if name not in self.lists or not self._pattern(name).search(text := folded(text)):
            return []
        if "unless" in self.lists:
            text = self._pattern("unless").sub("|", text)
        return self._pattern(name).findall(text)

    def _pattern(self, name: str) -> re.Pattern[str]:
        if name not in self._patterns:
            phrases = sorted(map(folded, self.lists[name]), key=len, reverse=True)
            self._patterns[name] = re.compile("|".join(map(_whole, phrases)))
        return self._patterns[name]


def resolve_terms(declarations: Iterable[Node], problems: Problems) -> dict[str, Terms]:
    """Resolve the `terms` blocks. A later block replaces an earlier one of the same name."""
    found: dict[str, Terms] = {}
    size = 0
    for node in declarations:
        with problems.recovering():
            lists = entries(node, (*LISTS, "why"), LISTS)
            size += sum(len(word) + 1 for name in LISTS for word in lists.get(name, ()))
            limit("characters in word lists", size, limits.TERMS, node[0].span)
            found[node[0].value] = Terms(lists)
    return found


def _runs_on(character: str) -> bool:
    """Whether a word may go on with no space: in Chinese, in Japanese, and before a Korean particle."""
    return "\u3040" <= character <= "\ud7af"


def _whole(phrase: str) -> str:
    """Make a pattern for the phrase as whole words. A * at either end lets the word run on."""
    core = phrase.strip("*") or phrase
    after = "" if phrase[-1] == "*" or _runs_on(core[-1]) else r"(?!\w)"
    # Looking behind from the end lets the search skip ahead by first letters.
    before = "" if phrase[0] == "*" or _runs_on(core[0]) else rf"(?<!\w.{{{len(core)}}})"
    return re.escape(core) + before + after
