"""Terms and patterns as regular expressions over folded text.

Whatever a user writes is searched for by RE2, which takes time linear in the text.
"""

import functools
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import Any

from ..base.scripts import fold_character

# The letters, accents and digits of the scripts that put spaces between words.
_SPACED = (
    "0-9A-Za-zÀ-ÖØ-öø-ʯ\u0300-\u052f\u0531-\u0556\u0561-\u0587\u05b0-\u05bd\u05d0-\u05ea\u0620-\u0669"
    "\u066e-\u06d3\u06d5-\u06ff\u0710-\u07f5\u0900-\u0963\u0966-\u0dff\u10a0-\u10ff\u1200-\u135a"
    "\u13a0-\u166c\u1820-\u18aa\u1c80-\u1cbf\u1e00-\u1fff\u2c60-\u2c7f\u2d00-\u2d6f\ua640-\ua7ff"
    "\uab53-\uabbf\u00b5-\u00b5\u2126-\u2126\u212a-\u212b"
)
# Those of Thai, Lao, Tibetan, Burmese, Khmer, Japanese and Chinese. Korean joins particles to its words.
_UNSPACED = (
    "\u0e01-\u0edf\u0f40-\u0fbc\u1000-\u1049\u1780-\u17d3\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff"
    "\uac00-\ud7a3\U00020000-\U0003ffff"
)
LETTER, UNSPACED_LETTER = f"[{_SPACED}]", f"[{_UNSPACED}]"
_WORD_RANGES = f"_-_{_SPACED}{_UNSPACED}"
_NOT_IN_WORD = f"(?:(?<!{LETTER})|(?!{LETTER}))"
_REST_OF_WORD = f"(?:(?<={LETTER}){LETTER}{{1,40}})?"
_is_letter = re.compile(LETTER).match
# Markdown's emphasis may stand between the words of a term.
_SPACE, _JOINT = r"[ \t\r\n*_]{1,8}", r"\*{0,3}"
# A pattern's parts. Each `character` stands for one character of the text.
_PART = re.compile(
    r"(?P<boundary>\\[bB])|\\[Az]|\(\?P?<\w+>|\(\?[imsU-]*[:)]|\{\d+(?:,\d*)?\}|[()|*+?^$]"
    r"|(?P<character>\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^]\\])*+\]?|\\[pPx]\{[^{}]*\}|\\(?:[pP].|x..|[0-7]{2,3}|.)|.)",
    re.DOTALL,
)
# What stands before each character of a framed text: see `Passage.framed`.
FRAME = 1


@functools.lru_cache(maxsize=1024)
def compile_pattern(pattern: str) -> Any:
    """Compile a pattern to search the UTF-8 of folded text. Raises ValueError with RE2's reason.

    Its `\\b` is right only where every letter is ASCII. Other texts need `compile_framed`.
    """
    return _re2(_rewritten(pattern), ignore_case=True)


@functools.lru_cache(maxsize=1024)
def compile_framed(pattern: str) -> Any:
    """Compile a pattern to search `Passage.framed`."""
    return _re2(_rewritten(pattern, character=rf"(?:\C\x{FRAME:02x}{{}}\C)"), ignore_case=True, memory=64)


def has_boundary(pattern: str) -> bool:
    return any(part["boundary"] for part in _PART.finditer(pattern))


@functools.lru_cache(maxsize=1024)
def compile_screen(patterns: tuple[str, ...]) -> Callable[[bytes], Sequence[int] | None]:
    """Tells in one pass which of the patterns may match, by their positions."""
    import re2

    screen: Any = re2.Set.SearchSet(_options(ignore_case=True, memory=32))
    try:
        for pattern in patterns:
            screen.Add(_rewritten(pattern, boundary="(?:)").encode())
        screen.Compile()
    except re2.error:  # They are too large together.
        return lambda _: range(len(patterns))
    return screen.Match


def compile_candidates(terms: Iterable[str]) -> Any:
    """Compile a quick search for where a term may begin, in text with a space for each `_`."""

    def candidate(term: str) -> str:
        text = core(term)
        before, after = (r"\b" if edge.isascii() and edge.isalnum() else "" for edge in (term[0], term[-1]))
        return before + _spelled(text).replace("_", " ") + after

    return _re2("|".join(candidate(term.strip()) for term in terms), ignore_case=False)


def compile_terms(terms: Iterable[str]) -> list[re.Pattern[str]]:
    """Compile a pattern for each way in which words may go on. Each matches its longest term."""
    groups: dict[tuple[str, str], list[str]] = {}
    for term in sorted(map(str.strip, terms), key=lambda term: -len(core(term))):
        before = "" if term.startswith("*") else _NOT_IN_WORD
        after = _REST_OF_WORD if term.endswith("*") else _NOT_IN_WORD
        groups.setdefault((before, after), []).append(_spelled(core(term)))
    return [re.compile(f"{before}(?:{'|'.join(group)}){after}") for (before, after), group in groups.items()]


def core(term: str) -> str:
    """Strip the `*` at either end of a term, which lets a word go on."""
    return unicodedata.normalize("NFC", term).strip().strip("*").strip()


def _spelled(text: str) -> str:
    return _SPACE.join(map(_word, text.split()))


def _word(word: str) -> str:
    pieces = [_character(word[0])]
    for previous, character in pairwise(word):
        joined = _is_letter(previous) and _is_letter(character)
        pieces.append(("" if joined else _JOINT) + _character(character))
    return "".join(pieces)


def _character(character: str) -> str:
    """Match a character. Folding keeps lengths, so this lists ß and ss, or a separate accent."""
    spellings = (character, character.casefold(), unicodedata.normalize("NFD", character))
    forms = dict.fromkeys(re.escape("".join(map(fold_character, spelling))) for spelling in spellings)
    return f"(?:{'|'.join(forms)})" if len(forms) > 1 else next(iter(forms))


def _rewritten(pattern: str, character: str = "{}", boundary: str = "{}") -> str:
    """Fold a pattern, widen `\\w` to every script, and put characters and boundaries in their templates."""

    def part(found: re.Match[str]) -> str:
        if text := found["character"]:
            return character.format(_one_character(text))
        return boundary.format(found[0]) if found["boundary"] else found[0]

    literal = re.sub(
        r"(?s)\\Q(.*?)(?:\\E|\Z)|\\.", lambda q: q[0] if q[1] is None else re.escape(q[1]), pattern
    )
    return _PART.sub(part, literal)


@functools.lru_cache(maxsize=4096)
def _one_character(text: str) -> str:
    """Fold only a pattern's own characters: \\W is not \\w, and a range keeps its ends."""

    def folded(found: re.Match[str]) -> str:
        if (piece := found[0]) in (r"\w", r"\W"):
            return _word_ranges(piece == r"\W")
        return piece if piece.isascii() or len(piece) == 3 else rf"\x{{{ord(fold_character(piece[-1])):x}}}"

    text = f"[{text}]" if text in (r"\w", r"\W") else text
    return re.sub(r"[一-鿿]-[一-鿿]|\\[\x00-\x7f]|\\?[^\x00-\x7f]", folded, text)


@functools.cache
def _word_ranges(inverted: bool) -> str:
    ranges = sorted((ord(first), ord(last)) for first, last in re.findall("(.)-(.)", _WORD_RANGES))
    if inverted:
        ends = [(-1, -1), *ranges, (0x110000, 0)]
        ranges = [(before[1] + 1, after[0] - 1) for before, after in pairwise(ends)]
    return "".join(rf"\x{{{first:x}}}-\x{{{last:x}}}" for first, last in ranges if first <= last)


def _options(ignore_case: bool, memory: int) -> Any:
    import re2

    options = re2.Options()
    options.case_sensitive = not ignore_case
    options.never_capture = True
    options.log_errors = False
    options.max_mem = memory << 20
    return options


def _re2(pattern: str, ignore_case: bool, memory: int = 8) -> Any:
    """Compile with RE2. `memory` is the most that it may take, in megabytes."""
    import re2

    try:
        return re2.compile(pattern.encode(), _options(ignore_case, memory))
    except re2.error as error:
        reason = error.args[0]
        raise ValueError(reason.decode(errors="replace") if isinstance(reason, bytes) else reason) from None
