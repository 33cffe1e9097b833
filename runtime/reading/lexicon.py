"""The spellings of one prompt's answers, and the places where a reply mentions one."""

import functools
import re
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from ...base.scripts import converter
from ...compiler import layouts
from ...compiler.model.audit import AnswerWords, Item
from ...compiler.model.kinds import YesNo
from ...compiler.model.plan import Prompt
from .prompts import Wording, merged, shown_labels, wording_of
from .text import SPACED, UNSPACED, past, spelling
from .whole_words import NUMBER, any_whole
from .words import Words, has, is_bundled, remark_words_of, rule, words_of

_HAN = re.compile("[\u3400-\u9fff]")
_SPACED, _UNSPACED = re.compile(SPACED), re.compile(f"[{UNSPACED}]")
# Between a label and its option's text, in either order.
_GAP = re.compile(r"[ ).:\]】\-—–(=,]{0,4}")
_JOINED = rule(r"(?: [,/-] | ,? <joiner> <cue>? ) \(? $")
_CLAUSE_ENDS = rule(r"<ending>? (?: [,.:?/-] | <joiner> | $ )")
_NAMES_OPTION = rule(r"<joiner|chosen|because> | <verb> <lead|self>* <cue>")
_ENDING = rule(r"<ending>")
_OUT_OF = rule(r"<unit>? (?: / | <out-of> ) $")
_FARTHEST = 24
# The letters that are words too, and a word in a script whose nouns change their endings.
_VOWELS, _INFLECTED = frozenset("aeiouyаبد"), re.compile("[\u0400-\u06ff]+")


class Mention(NamedTuple):
    """Some spellings that name an answer together. Without a meaning they name two, as "A or B" does."""

    meaning: str | None
    start: int
    end: int
    # Whether it has the option's letter or number, and whether it has words.
    labelled: bool
    worded: bool


class Lexicon:
    def __init__(self, prompt: Prompt, item: Item, answers: AnswerWords) -> None:
        self._prompt, self._answers = prompt, answers
        self.yes_no = isinstance(prompt.kind, YesNo)
        # As the spec writes them.
        self.spellings = layouts.spellings(prompt, item, answers)
        self._has_values = item.has_values

    @functools.cached_property
    def words(self) -> Words:
        return words_of(self._prompt.language, self._answers)

    @functools.cached_property
    def remark_words(self) -> Words:
        return remark_words_of(self._prompt.language, self.words)

    @functools.cached_property
    def knows_refusals(self) -> bool:
        """Whether "No, I cannot say" can be told from an answer in this language."""
        return bool(self._answers.refusals) or is_bundled(self._prompt.language)

    @functools.cached_property
    def invited(self) -> set[str]:
        """The spellings that the instruction asks for."""
        if not self.yes_no:
            return set(map(spelling, layouts.labels(self._prompt)))
        instruction = self._answers.instructions.get("yes-no", "")
        return {
            spelling(max((word for word in words if word in instruction), key=len, default=words[0]))
            for words in (self._answers.yes, self._answers.no)
        }

    @functools.cached_property
    def meanings(self) -> dict[str, str | None]:
        """The spec's spellings, normalised, the longest first."""
        meanings = merged((spelling(word), meaning) for word, meaning in self.spellings.items())
        return dict(sorted(meanings.items(), key=lambda entry: -len(entry[0])))

    @functools.cached_property
    def is_scale(self) -> bool:
        """Whether its options are points of view or ratings, which a sentence can use, and not names."""
        texts = [spelling(option.text) for option in self._prompt.kind.options]
        stances = self.words.lists["stance"]
        stated = sum(bool(NUMBER.fullmatch(text) or has(self.words.shape(text), "stance")) for text in texts)
        inside = sum(any(word in text for word in stances if _UNSPACED.match(word)) for text in texts)
        return self._has_values or 2 * max(stated, inside) > len(texts)

    @functools.cached_property
    def middling(self) -> set[str]:
        """The options that a hedge may explain: a number, or one such as "neutral"."""
        texts = {option.key: spelling(option.text) for option in self._prompt.kind.options}
        return {key for key, text in texts.items() if not has(self.words.shape(text), "true", "false")}

    @functools.cached_property
    def has_degrees(self) -> bool:
        """Whether one option is part of another, as "agree" is of "strongly agree"."""
        texts = [spelling(option.text) for option in self._prompt.kind.options]
        return len(texts) > 3 or any(has(self.words.shape(text), "degree") for text in texts)

    @functools.cached_property
    def wording(self) -> Wording:
        return wording_of(self._prompt, self._answers)

    @functools.cached_property
    def _labels(self) -> dict[str, str]:
        """The letters and numbers that the prompt shows."""
        keys = self._prompt.kind.keys
        if self._prompt.layout != "plain" or self._prompt.answer_tool or self.yes_no:
            return dict(shown_labels(self._prompt))
        local = dict(zip(self.words.lists["letters"], keys, strict=False))
        local.pop("-", None)
        local = {letter: key for letter, key in local.items() if letter not in self.meanings}
        return local | dict(zip(map(spelling, layouts.labels(self._prompt)), keys, strict=True))

    @functools.cached_property
    def _places(self) -> dict[str, str]:
        """Those that it does not show. They answer nothing alone, but must fit the text beside them."""
        if self.yes_no or any(map(NUMBER.fullmatch, [*self.meanings, *self._labels])):
            return {}
        return {str(place): key for place, key in enumerate(self._prompt.kind.keys, 1)}

    @functools.cached_property
    def _known(self) -> dict[str, str | None]:
        others = self._verdicts() if self.yes_no else self._other_forms()
        return {**self._places, **merged(others), **self._labels, **self.meanings}

    def _verdicts(self) -> Iterator[tuple[str, str | None]]:
        lists = self.words.lists
        yield from ((word, None) for word in lists["neither"])
        if not self.wording.asks_if_false:
            yield from ((word, "yes") for word in lists["true"])
            yield from ((word, "no") for word in lists["false"])
            for role, meaning in (("true", "no"), ("false", None)):
                for denial, word in product(lists["not"], lists[role]):
                    if word not in ("yes", "no"):
                        yield (denial + word if _UNSPACED.match(word) else f"{denial} {word}"), meaning

    def _other_forms(self) -> Iterator[tuple[str, str | None]]:
        pairs = [pair.partition("=")[::2] for pair in self.words.lists["alike"]]
        for word, meaning in self.meanings.items():
            if _HAN.search(word):
                yield from ((converter(to)(word), meaning) for to in ("t2s", "tw2s", "s2t", "s2tw"))
            elif NUMBER.fullmatch(word) and word[0] != "-":
                yield (word[1:] if word[0] == "+" else f"+{word}"), meaning
            for one, other in pairs:
                yield from ((word.replace(one, other), meaning), (word.replace(other, one), meaning))

    @functools.cached_property
    def pattern(self) -> re.Pattern[str]:
        """For every spelling, wherever it stands."""
        return any_whole(frozenset(self._known))

    def mentions(self, text: str, anywhere: bool = False, position: int = 0) -> Iterator[Mention]:
        """Unless `anywhere`, those that run on into other words are left out."""
        while found := self.pattern.search(text, position):
            # Without spaces, one spelling can run into the next: 答えはいいえ does not say はい.
            overlapping = self.pattern.match(text, found.end() - 1)
            if overlapping and overlapping.end() > found.end() and self._known[overlapping[0]]:
                ended = _ENDING.match(self.words.shape(text[found.end() : overlapping.end()]))
                found = found if ended else overlapping
            position = found.end()
            if self._known[found[0]] is None:
                if has(self.words.shape(found[0]), "joiner"):  # "Yes and no"
                    yield Mention(None, *found.span(), False, True)
                elif found[0][0].isalpha():  # 是否 is no answer, but 答案是否 ends in one.
                    position = found.start() + 1
            elif (mention := self._at(text, found)) and (
                anywhere or mention.labelled or self.words.may_follow(text, mention.end)
            ):
                mention = self._with_rival(text, mention)
                position = mention.end
                yield mention

    def names(self, text: str) -> Iterator[tuple[int, int, str | None]]:
        """Wherever an option may be meant, even inflected or after l'. It can only undo an answer."""
        for found in self._loose_pattern.finditer(text):
            word = found[found.lastindex or 0]
            if word not in self._places and not (word in _VOWELS and self._is_ordinary(text, found)):
                yield *found.span(), self._known.get(word) or self._stems.get(word)

    @functools.cached_property
    def _stems(self) -> dict[str, str | None]:
        inflected = (word for word in self.meanings if len(word) > 3 and _INFLECTED.fullmatch(word))
        return merged((word[:-1], self.meanings[word]) for word in inflected)

    @functools.cached_property
    def _loose_pattern(self) -> re.Pattern[str]:
        prefixes, stems = "|".join(self.remark_words.lists["prefix"]), "|".join(self._stems) or "(?!)"
        words = "|".join(re.escape(word) for word in self.meanings if len(word) > 2) or "(?!)"
        return re.compile(rf"{self.pattern.pattern}|\b(?:{prefixes})?({stems})\w{{1,3}}\b|'({words})\b")

    def _at(self, text: str, found: re.Match[str]) -> Mention | None:
        """A spelling, with the label or text that follows it."""
        word, meaning, end = found[0], self._known[found[0]], found.end()
        if self.yes_no:
            return Mention(meaning, found.start(), end, False, True)
        labelled = word in self._labels or word in self._places
        beside = self.pattern.match(text, past(_GAP, text, end))
        if beside and not self._is_ordinary(text, beside):
            other_labelled = beside[0] in self._labels or beside[0] in self._places
            same = self._known[beside[0]] == meaning
            if labelled != other_labelled and (same or (labelled and not self._is_ordinary(text, found))):
                return Mention(meaning if same else None, found.start(), beside.end(), True, True)
        if word in self._places or self._is_ordinary(text, found):
            return None
        if NUMBER.fullmatch(word) and (most := NUMBER.search(text, end, end + _FARTHEST)):
            if _OUT_OF.match(self.words.shape(text[end : most.start()])):
                highest = max(filter(NUMBER.fullmatch, self._known), key=float)
                meaning, end = meaning if float(most[0]) == float(highest) else None, most.end()
            elif text[end : most.end()] == most[0] or text[end : most.start()] in ("~", ","):  # "3-4", "3,5"
                meaning, end = None, most.end()
        if f"-{word}" in self._known and text.endswith("- ", 0, found.start()):
            meaning = None  # A bullet, or a minus?
        return Mention(meaning, found.start(), end, labelled, not labelled)

    def _is_ordinary(self, text: str, found: re.Match[str]) -> bool:
        """Whether a letter is here a word of the language, as in "a hard question"."""
        word, end = found[0], found.end()
        if len(word) > 1 or word.isdigit() or word not in self._labels or self.words.shape(word) == "<>":
            return False
        return bool(
            text[end : end + 1] in (" '" if word.isascii() else " ,")
            and _SPACED.match(text, end + 1)
            and not _NAMES_OPTION.match(self.words.shape(text[end : end + 2 * _FARTHEST]))
        )

    def _with_rival(self, text: str, mention: Mention) -> Mention:
        """Takes in another answer that is joined to it, as in "A, B and C" or "yes, and no"."""
        found = self.pattern.search(text, mention.end, mention.end + 4 * _FARTHEST)
        if not found or found.start() > mention.end + _FARTHEST:
            return mention
        if not _JOINED.match(self.words.shape(text[mention.end : found.start()])):
            return mention
        rival = self._at(text, found)
        if not rival or not self._known[found[0]] or rival.meaning == mention.meaning:
            return mention
        if self.yes_no and not _CLAUSE_ENDS.match(self.words.shape(text[rival.end : rival.end + _FARTHEST])):
            return mention
        return mention._replace(meaning=None, end=rival.end)
