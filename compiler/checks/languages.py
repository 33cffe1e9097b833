"""Text that is not in the language that it stands for."""

import re
import unicodedata
from collections.abc import Iterator

from ...base.scripts import script_of_character
from ...dsl.diagnostics import Diagnostic
from ..resolve.wording import bundled_code
from .design import Design, Passage, place, warning
from .terms import is_unspaced, tokens

# Each language's script and its national character set, and the other script.
_CHINESE = {"zh-TW": ("Traditional", "big5", "simplified"), "zh-CN": ("Simplified", "gb2312", "traditional")}
_HARM = "A difference between languages would be hidden, or put down to the wrong one."


def wrong_language(design: Design) -> Iterator[Diagnostic]:
    codes = {language: bundled_code(language) for language in design.audit.languages}
    scripts = {code: terms.lists.get("script", ()) for code, terms in design.terms.items()}
    # Bare `zh` promises neither script.
    chinese = (language for language, code in codes.items() if code in _CHINESE and language != "zh")
    impure = {language for language in chinese if _other_chinese(design.corpus[language], codes[language])}
    for passage in design.passages:
        texts = {language: passage.text[language] for language in passage.text.pieces}
        distinct = len(set(texts.values()))
        if distinct < len(texts) and (copied := _untranslated(passage, texts, codes)):
            yield copied
        elif passage.text.spans or distinct > 1 or len(texts) == 1:
            for language, text in texts.items():
                code = codes[language]
                mixed = language in impure and _other_chinese(text, code)
                worded = passage.part in ("sentence", "question")
                if fault := mixed or (worded and _other_alphabet(text, scripts.get(code, ()))):
                    message = f"the {language} text{_of(passage)} {fault}"
                    fix = "retype it, or move it to its own language"
                    yield warning("wrong-script", message, place(passage.text, language), fix, _HARM)


def invisible_characters(design: Design) -> Iterator[Diagnostic]:
    for language in (language for language, corpus in design.corpus.items() if _invisible(corpus)):
        for passage in design.passages:
            if language in passage.text.pieces and (found := _invisible(passage.text[language])):
                name = unicodedata.name(found, f"U+{ord(found):04X}").lower()
                yield warning(
                    "stray-character",
                    f"the {language} text{_of(passage)} has a stray character ({name})",
                    place(passage.text, language),
                    "retype that part: such characters come along when text is pasted",
                    "The model would read other tokens than the text seems to have.",
                )


def _invisible(text: str) -> str | None:
    """French puts a no-break space beside its punctuation, and many languages put one by a number."""
    match = re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u200b\ufeff\ufffd]|\xa0(?<![\d«].)(?=[^\W\d])", text)
    return match[0] if match else None


def _untranslated(passage: Passage, texts: dict[str, str], codes: dict[str, str]) -> Diagnostic | None:
    """Names and labels are often the same everywhere, and a plain string says that it is meant."""
    first: dict[str, str] = {}
    for language, text in texts.items():
        other = first.setdefault(text, language)
        if codes[other][:2] == codes[language][:2]:
            continue
        words = sum(map(str.isalpha, tokens(text))) // (2 if is_unspaced(text) else 1)
        if passage.part in ("sentence", "question"):
            needs_translating = words >= 2
        else:
            needs_translating = words >= 5 and bool(passage.text.spans)
        if needs_translating:
            message = f"the text{_of(passage)} is the same in {other} and {language}"
            return warning("untranslated", message, place(passage.text, language), "translate it", _HARM)
    return None


def _other_chinese(text: str, code: str) -> str:
    name, own, other = _CHINESE[code]
    if len(text.encode(own, "ignore").decode(own)) == len(text):
        return ""
    strangers = (character for character in dict.fromkeys(text) if not character.encode(own, "ignore"))
    wrong = [character for character in strangers if script_of_character(character) == other]
    return f"has characters that are not {name} Chinese: {' '.join(wrong[:8])}" if wrong else ""


def _other_alphabet(text: str, scripts: tuple[str, ...]) -> str:
    prefixes = tuple(map(str.upper, scripts))
    for character in text:
        if not scripts or unicodedata.name(character, "").startswith(prefixes):
            return ""
    return f"has no {scripts[0]} letters" if any(map(str.isalpha, text)) else ""


def _of(passage: Passage) -> str:
    return f" of `{passage.item}`" if passage.item else ""
