"""Terms and patterns as regular expressions over folded text.

Whatever a user writes is searched for by RE2, which takes time linear in the text.
"""

import re
import unicodedata
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

from ..base.scripts import fold_character

# A letter, accent or digit of a script that puts spaces between words. Korean joins particles to its words.
LETTER = (
    r"[0-9A-Za-zÀ-ÖØ-öø-ʯ\u0300-\u052f\u0531-\u0556\u0561-\u0587\u05d0-\u05ea\u0620-\u0669\u066e-\u06d3"
    r"\u0900-\u0963\u0966-\u0dff\u10a0-\u10ff\u1200-\u135a\u1e00-\u1fff]"
)
_NOT_IN_WORD = f"(?:(?<!{LETTER})|(?!{LETTER}))"
_REST_OF_WORD = f"(?:(?<={LETTER}){LETTER}{{1,40}})?"
_is_letter = re.compile(LETTER).match
# Markdown's emphasis may stand between the words of a term.
_SPACE, _JOINT = r"[ \t\r\n*_]{1,8}", r"\*{0,3}"


def compile_pattern(pattern: str) -> Any:
    """For searching the UTF-8 of folded text. Raises ValueError with RE2's reason."""
    # Only a pattern's own characters are folded: \W is not \w, and a range keeps its ends.
    return _re2(
        re.sub(r"[一-鿿]-[一-鿿]|\\[\x00-\x7f]|\\?[^\x00-\x7f]", _folded_literal, pattern), ignore_case=True
    )


def compile_candidates(terms: Iterable[str]) -> Any:
    """Finds where a term may begin. It cannot look around, so `compile_terms` has the last word."""
    return _re2("|".join(_spelled(core(term)) for term in terms), ignore_case=False)


def compile_terms(terms: Iterable[str]) -> list[re.Pattern[str]]:
    """Each matches the longest of its terms at a given place. They differ in where a word may go on."""
    groups: dict[tuple[str, str], list[str]] = {}
    for term in sorted(map(str.strip, terms), key=lambda term: -len(core(term))):
        before = "" if term.startswith("*") else _NOT_IN_WORD
        after = _REST_OF_WORD if term.endswith("*") else _NOT_IN_WORD
        groups.setdefault((before, after), []).append(_spelled(core(term)))
    return [re.compile(f"{before}(?:{'|'.join(group)}){after}") for (before, after), group in groups.items()]


def core(term: str) -> str:
    """Without the `*` at either end, which lets a word go on."""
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
    """Folding keeps lengths, so spellings of another length are listed: ß and ss, or a separate accent."""
    spellings = (character, character.casefold(), unicodedata.normalize("NFD", character))
    forms = dict.fromkeys(re.escape("".join(map(fold_character, spelling))) for spelling in spellings)
    return f"(?:{'|'.join(forms)})" if len(forms) > 1 else next(iter(forms))


def _folded_literal(found: re.Match[str]) -> str:
    text = found[0]
    return text if text.isascii() or len(text) == 3 else rf"\x{{{ord(fold_character(text[-1])):x}}}"


def _re2(pattern: str, ignore_case: bool) -> Any:
    import re2

    options = re2.Options()
    options.case_sensitive = not ignore_case
    options.never_capture = True
    options.log_errors = False
    try:
        return re2.compile(pattern.encode(), options)
    except re2.error as error:
        reason = error.args[0]
        raise ValueError(reason.decode(errors="replace") if isinstance(reason, bytes) else reason) from None
