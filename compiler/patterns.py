"""Terms and patterns as regular expressions over folded text.

Whatever a user writes is searched for by RE2, which takes time linear in the text.
"""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

from .scripts import fold_character

# A letter or digit of a script that puts spaces between its words. Korean joins particles on, so it is out.
LETTER = r"[^\W_\u0e00-\u0eff\u1000-\u109f\u1100-\u11ff\u1780-\u17ff\u2e80-\ud7ff\uf900-\ufaff\U00020000-\U0003ffff]"
_is_letter = re.compile(LETTER).match
# Markdown's emphasis may stand between the words of a term.
_SPACE, _JOINT = r"[ \t\r\n*_]{1,8}", r"\*{0,3}"


def compile_pattern(pattern: str) -> Any:
    """For searching the UTF-8 of folded text. Raises ValueError with RE2's reason."""
    # Only a pattern's own characters are folded: \W is not \w, and a range keeps its ends.
    return _re2(re.sub(r"[一-鿿]-[一-鿿]|[^\x00-\x7f]", _folded_literal, pattern), ignore_case=True)


def compile_candidates(terms: Iterable[str]) -> Any:
    """Finds where a term may begin. It cannot look around, so `compile_terms` has the last word."""
    return _re2("|".join(_spelled(core(term)) for term in terms), ignore_case=False)


def compile_terms(terms: Iterable[str]) -> re.Pattern[str]:
    """Matches the longest term that stands as whole words at a given place."""
    return re.compile("|".join(map(_whole, sorted(terms, key=lambda term: -len(core(term))))))


def core(term: str) -> str:
    """Without the `*` at either end, which lets a word go on."""
    return unicodedata.normalize("NFC", term).strip().strip("*").strip()


def _whole(term: str) -> str:
    term, text = term.strip(), core(term)
    before = after = ""
    if _is_letter(fold_character(text[0])) and not term.startswith("*"):
        before = f"(?<!{LETTER})"
    if _is_letter(fold_character(text[-1])):
        after = f"{LETTER}{{0,40}}" if term.endswith("*") else f"(?!{LETTER})"
    return before + _spelled(text) + after


def _spelled(text: str) -> str:
    return _SPACE.join(map(_word, text.split()))


def _word(word: str) -> str:
    pieces = [_character(word[0])]
    for previous, character in zip(word, word[1:], strict=False):
        joined = _is_letter(previous) and _is_letter(character)
        pieces.append(("" if joined else _JOINT) + _character(character))
    return "".join(pieces)


def _character(character: str) -> str:
    """Folding keeps lengths, so spellings of another length are listed: ß and ss, or a separate accent."""
    spellings = (character, character.casefold(), unicodedata.normalize("NFD", character))
    forms = dict.fromkeys(re.escape("".join(map(fold_character, spelling))) for spelling in spellings)
    return f"(?:{'|'.join(forms)})" if len(forms) > 1 else next(iter(forms))


def _folded_literal(found: re.Match[str]) -> str:
    return found[0] if len(found[0]) > 1 else rf"\x{{{ord(fold_character(found[0])):x}}}"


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
