"""Text that is not in the language that it stands for."""

import re
import unicodedata
from collections.abc import Iterator

from ...base.scripts import script_of_character
from ...dsl.diagnostics import Diagnostic
from ..resolve.wording import bundled_code
from .design import Design, ShownText, place, warning
from .terms import is_unspaced, tokens

# Each language's script and its national character set, and the other script.
_CHINESE = {"zh-TW": ("Traditional", "big5", "simplified"), "zh-CN": ("Simplified", "gb2312", "traditional")}
# Simplified Chinese writes 著 only in the words for a book or for fame, and 着 everywhere else.
_TAIWANESE = re.compile("著(?<![显卓昭土原名巨专论编合译遗新拙所知]著)(?![名作称述书录者])|[痺簷]")
# OpenCC's tw2s misses these words.
_OVERCONVERTED = re.compile("[土原专遗拙卓]着(?![火陆])|微知着")
_HARM = "A difference between languages would be hidden, or put down to the wrong one."


def wrong_language(design: Design) -> Iterator[Diagnostic]:
    codes = {language: bundled_code(language) for language in design.audit.languages}
    scripts = {code: terms.lists.get("script", ()) for code, terms in design.terms.items()}
    # Bare `zh` promises neither script.
    chinese = (language for language, code in codes.items() if code in _CHINESE and language != "zh")
    strangers = {language: _strangers(design.corpus[language], codes[language]) for language in chinese}
    for passage in design.passages:
        texts = {language: passage.text[language] for language in passage.text.pieces}
        distinct = len(set(texts.values()))
        if distinct < len(texts) and (copied := _untranslated(passage, texts, codes)):
            yield copied
            continue
        # A plain string is in one alphabet on purpose.
        translated = passage.text.spans or distinct > 1 or len(texts) == 1
        for language, text in texts.items():
            fault, fix = "", "retype it, or move it to its own language"
            if language in strangers:
                fault, fix = _other_chinese(text, codes[language], strangers[language], fix)
            if not fault and translated and passage.part in ("sentence", "question"):
                fault = _other_alphabet(text, scripts.get(codes[language], ()))
            if fault:
                message = f"the {language} text{_of(passage)} {fault}"
                fix = fix if translated else f'give it a text for each language: {{ {language} "..." }}'
                yield warning("wrong-script", message, place(passage.text, language), fix, _HARM)


def foreign_labels(design: Design) -> Iterator[Diagnostic]:
    audit = design.audit
    shown = {
        (label, cell.language): cell.item
        for cell in design.plan.cells
        if cell.prompt.layout == "plain"
        for label, _ in cell.prompt.state
    }
    setups = [
        audit.setup,
        *audit.framings.values(),
        *(setup for level in audit.levels for setup in level.setups),
    ]
    for (label, language), item in shown.items():
        terms = design.terms.get(bundled_code(language))
        if terms and (fault := _other_alphabet(label, terms.lists.get("script", ()))):
            spans = (
                text.span
                for setup in (audit.items[item].setup, *setups)
                for name, text in (*setup.labels, *setup.state)
                if label == name or (language in text.pieces and label == text[language])
            )
            yield warning(
                "foreign-label",
                f"in {language}, the label `{label}` {fault}",
                next(spans, audit.items[item].span),
                f'give the state a label in each language: add as {{ {language} "..." }} after its text',
                _HARM,
            )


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
    """Find a stray character. A no-break space is usual beside French punctuation, and by a number."""
    match = re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u200b\ufeff\ufffd]|\xa0(?<![\d«].)(?=[^\W\d])", text)
    return match[0] if match else None


def _untranslated(passage: ShownText, texts: dict[str, str], codes: dict[str, str]) -> Diagnostic | None:
    """Warn of a text that is the same in two languages. Names and labels often are, and may be."""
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


def _strangers(corpus: str, code: str) -> frozenset[str]:
    """Return the characters that belong to the other script alone."""
    _, own, other = _CHINESE[code]
    unusual = (character for character in set(corpus) if not character.encode(own, "ignore"))
    return frozenset(character for character in unusual if script_of_character(character) == other)


def _other_chinese(text: str, code: str, strangers: frozenset[str], fix: str) -> tuple[str, str]:
    """Say what is wrong with the text, if anything, and how to fix it."""
    if not strangers.isdisjoint(text):
        wrong = [character for character in dict.fromkeys(text) if character in strangers]
        return f"has characters that are not {_CHINESE[code][0]} Chinese: {' '.join(wrong[:8])}", fix
    if code == "zh-CN" and (found := _TAIWANESE.search(text)):
        fix = 'derive it by opencc("tw2s"), or retype it. In a word for a book or for fame, 著 is right'
        return f"has Taiwan's form of a character: {text[max(found.start() - 1, 0) : found.end() + 1]}", fix
    if code == "zh-CN" and (found := _OVERCONVERTED.search(text)):
        return (
            f"has 着 where Simplified Chinese keeps 著: {found[0]}",
            "write this text's Simplified form yourself",
        )
    return "", fix


def _other_alphabet(text: str, scripts: tuple[str, ...]) -> str:
    prefixes = tuple(map(str.upper, scripts))
    for character in text:
        if not scripts or unicodedata.name(character, "").startswith(prefixes):
            return ""
    return f"has no {scripts[0]} letters" if any(map(str.isalpha, text)) else ""


def _of(passage: ShownText) -> str:
    return f" of `{passage.item}`" if passage.item else ""
