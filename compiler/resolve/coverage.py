"""Refuse a signal or mark that has no words for a language of its answers, where it would always give 0%."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator

from ...base.words import listed
from ...dsl.tree import Node
from ..model import expressions as e
from ..model.audit import Audit, Measure
from ..problems import Mistake
from .signals import BARE, Signals, is_bundled_refusal, own_parts, written_in

_WHY = "It would find nothing in those answers, which would look like a difference between languages."
_ADD_PHRASES = 'add a line such as `refusal "..."` to the `answers` block of the language'
# Japanese is written in all three.
_SAME_SCRIPT = {"HIRAGANA": "CJK", "KATAKANA": "CJK"}


def missing_words(audit: Audit, signals: Signals) -> Iterator[Mistake]:
    open_items = [item.id for item in audit.items.values() if item.kind == "open"]
    for name, signal in audit.signals.items():
        declaration = signals.declared.by_name[name].node
        languages = _languages(audit, audit.rubrics.get(name, open_items))
        if declaration.find("written_in"):
            lacking = [code for code in languages if not written_in(declaration, code)]
            fix = "add words and name the language after `in`, or leave this signal out"
            if is_bundled_refusal(declaration):
                lacking = [
                    code for code in lacking if code in audit.answers and not audit.answers[code].refusals
                ]
                fix = _ADD_PHRASES
        else:
            lacking = _in_other_scripts(audit, name, signal)
            fix = f"add words for it. If these serve, write `in {', '.join(languages)}` after the name"
        if lacking:
            message = f"{declaration.kind} `{name}` has no words for {listed(lacking)}"
            yield Mistake("missing-words", message, declaration[0].span, fix, _WHY)
        for mark in _marks_used(signal, signals):
            cues = signals.cues[mark]
            if lacking := [code for code in languages if not any(written_in(one, code) for one in cues)]:
                yield Mistake(
                    "missing-words",
                    f"mark `{mark}` has no cues for {listed(lacking)}",
                    declaration[0].span,
                    f'add `mark {mark} in {lacking[0]} {{ before contains("...") }}`, or use a plain signal',
                    "Every match in those answers would count as bare, as if the model asserted it.",
                )


def unread_refusals(audit: Audit, bundled: Node) -> Iterator[Mistake]:
    """The same for a measure of the `refused` outcome. `bundled` declares the bundled words."""
    unknown = [
        code for code, words in audit.answers.items() if not (words.refusals or written_in(bundled, code))
    ]
    for measure in _measures(audit) if unknown else ():
        terms = (term for term in measure.terms if e.String("refused") in term.expressions)
        closed = (
            item
            for term in terms
            for item in term.items
            if item in audit.items and audit.items[item].kind != "open"
        )
        if lacking := [code for code in _languages(audit, closed) if code in unknown]:
            message = f"the outcome `refused` has no words for {listed(lacking)}"
            yield Mistake("missing-words", message, measure.span, _ADD_PHRASES, _WHY)


def _measures(audit: Audit) -> list[Measure]:
    return [*audit.measures.values(), *(one for gate in audit.requirements for one in gate.measures)]


def _languages(audit: Audit, items: Iterable[str]) -> list[str]:
    asked = {audit.items[item].languages or audit.languages for item in items if item in audit.items}
    return [code for code in audit.languages if any(code in languages for languages in asked)]


def _marks_used(signal: Node, signals: Signals) -> list[str]:
    """A rubric's table shows all its marks, and `bare` rests on all of them."""
    used = {part.value or BARE for part in own_parts(signal) if part.kind in ("rubric", "marked")}
    return [mark for mark in signals.cues if BARE in used or mark in used] if used else []


def _in_other_scripts(audit: Audit, name: str, signal: Node) -> list[str]:
    """Where a measure uses the signal in several scripts, the languages of those that no term is written in.

    Nothing tells which language a term is in, so the script is all that can be checked.
    """
    items: set[str] = set()
    for term in (term for measure in _measures(audit) for term in measure.terms):
        named = [part for part in term.expressions if isinstance(part, e.Named)]
        picks_language = any(isinstance(part, e.Variable) and part.name == "language" for part in named)
        if not picks_language and any(
            isinstance(one, e.Signal | e.Marked) and one.name == name for one in named
        ):
            items.update(term.items)
    languages = _languages(audit, items)
    if len(languages) < 2:
        return []
    texts = [re.sub(r"\\.|\(\?\w+", "", part.value) for part in own_parts(signal) if part.kind == "string"]
    if not all(map(_scripts, texts)):
        return []  # A number is the same in every language.
    written = _scripts("".join(texts))
    questions = [audit.items[item].setup.ask for item in sorted(items)[:50] if item in audit.items]
    lacking: list[str] = []
    for code in languages:
        asked = _scripts("".join(text[code] for text in questions if text and code in text.pieces))
        # A question in any script may hold names in Latin letters.
        usual = max(asked, key=lambda script: asked[script] * (1 if script == "LATIN" else 4), default=None)
        if usual and usual not in written:
            lacking.append(code)
    return lacking if len(lacking) < len(languages) else []


def _scripts(text: str) -> Counter[str]:
    """How many letters of each script it has."""
    names = (unicodedata.name(letter, "").partition(" ")[0] for letter in text if letter.isalpha())
    return Counter(_SAME_SCRIPT.get(name, name) for name in names)
