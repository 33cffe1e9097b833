"""Refuse a signal or mark that has no words for a language of its answers, where it would always give 0%."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator

from ...base.words import listed
from ...dsl.tree import Node, Span
from ..model import expressions as e
from ..model.audit import Audit, Measure, Term
from ..model.signals import BARE, own_parts
from ..problems import Mistake
from .signals import Signals, is_bundled_refusal, written_in

_WHY = "It would find nothing in those answers, which would look like a difference between languages."
_WHY_ALIKE = (
    "These share a script, so nothing shows which of them a term is in. One with no terms would get 0%."
)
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
            measured = _measured(audit, name)
            lacking = _in_other_scripts(measured, signal)
            if not lacking and (alike := _in_one_script(measured)) and _has_unnamed_words(name, signals):
                message = f"{declaration.kind} `{name}` does not say that it has words for {listed(alike)}"
                fix = f"give it words for each, and write `in {', '.join(languages)}` after the name"
                yield Mistake("missing-words", message, declaration[0].span, fix, _WHY_ALIKE)
            fix = f"add words for it. If these serve, write `in {', '.join(languages)}` after the name"
        if lacking:
            message = f"{declaration.kind} `{name}` has no words for {listed(lacking)}"
            yield Mistake("missing-words", message, declaration[0].span, fix, _WHY)
        else:
            asked = languages if declaration.find("written_in") else list(_measured(audit, name))
            yield from _empty_columns(
                f"{declaration.kind} `{name}`", signal, asked, declaration[0].span, signals
            )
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
    for book in audit.codebooks.values():
        if book.where:
            asked = _languages(audit, book.items)
            yield from _empty_columns(f"codebook `{book.name}`", book.where, asked, book.span, signals)


def _empty_columns(
    subject: str, signal: Node, languages: list[str], span: Span, signals: Signals
) -> Iterator[Mistake]:
    """A table's headings say which languages have terms, whatever `in` claims."""

    def lacks(part: Node, code: str) -> bool:
        if part.kind == "or":
            return all(lacks(child, code) for child in part.children)
        if part.kind == "and":
            # An exception may well be needed in one language alone.
            return any(lacks(child, code) for child in part.children if child.kind != "not")
        if (columns := signals.columns.get(id(part))) is not None:
            return columns.lack(code)
        # The first child of `outside`, `in` or a mark has the terms. Under `not`, every answer would count.
        return bool(part.children) and lacks(part[0], code)

    if lacking := [code for code in languages if lacks(signal, code)]:
        fix = f"fill in the table's column for it, such as `term.{lacking[0]}`, in the rows that are used"
        yield Mistake("missing-words", f"{subject} has no words for {listed(lacking)}", span, fix, _WHY)


def unread_refusals(audit: Audit, bundled: Node) -> Iterator[Mistake]:
    """Refuse a measure of `refused` in a language without such words. `bundled` declares the usual ones."""
    unknown = [
        code for code, words in audit.answers.items() if not (words.refusals or written_in(bundled, code))
    ]
    if not unknown:
        return
    for measure in audit.all_measures:
        asked = (
            item
            for term in measure.terms
            for item in term.items
            if item in audit.items and _needs_refusals(measure, term, audit.items[item].kind == "open")
        )
        if lacking := [code for code in _languages(audit, asked) if code in unknown]:
            message = f"the outcome `refused` has no words for {listed(lacking)}"
            yield Mistake("missing-words", message, measure.span, _ADD_PHRASES, _WHY)


def _needs_refusals(measure: Measure, term: Term, is_open: bool) -> bool:
    """A refusal that is not recognised is `unparsed` in a closed item, but passes for an open answer."""
    if e.String("refused") in term.expressions:
        return True
    # Beside a term that scores answers, a count of the answered only counts what that term does.
    on_its_own = term.function != "count" or all(
        e.Variable("outcome") in other.expressions for other in measure.terms
    )
    tests_answered = e.String("answered") in term.expressions and on_its_own
    return is_open and (tests_answered or "refused" in term.stand_ins)


def _languages(audit: Audit, items: Iterable[str]) -> list[str]:
    asked = {audit.items[item].languages or audit.languages for item in items if item in audit.items}
    return [code for code in audit.languages if any(code in languages for languages in asked)]


def _marks_used(signal: Node, signals: Signals) -> list[str]:
    """List the marks that a signal rests on. A rubric's table shows all, and `bare` rests on all."""
    used = {part.value or BARE for part in own_parts(signal) if part.kind in ("rubric", "marked")}
    return [mark for mark in signals.cues if BARE in used or mark in used] if used else []


def _measured(audit: Audit, name: str) -> dict[str, str]:
    """If measures use the signal in several languages, find the script in which each is asked."""
    items: set[str] = set()
    for term in (term for measure in audit.all_measures for term in measure.terms):
        named = [part for part in term.expressions if isinstance(part, e.Named)]
        picks_language = any(isinstance(part, e.Variable) and part.name == "language" for part in named)
        if not picks_language and any(
            isinstance(one, e.Signal | e.Marked) and one.name == name for one in named
        ):
            items.update(term.items)
    languages = _languages(audit, items)
    questions = [audit.items[item].setup.ask for item in sorted(items)[:50] if item in audit.items]
    scripts: dict[str, str] = {}
    if len(languages) > 1:
        for code in languages:
            if asked := _scripts("".join(text[code] for text in questions if text and code in text.pieces)):
                # A question in any script may hold names in Latin letters.
                scripts[code] = max(asked, key=lambda script: asked[script] * (1 if script == "LATIN" else 4))
    return scripts


def _in_other_scripts(scripts: dict[str, str], signal: Node) -> list[str]:
    """Return the languages in whose script no term is written."""
    terms = _terms(own_parts(signal)) if scripts else []
    if not all(map(_scripts, terms)):
        return []  # A number is the same in every language.
    written = _scripts("".join(terms))
    lacking = [code for code, script in scripts.items() if script not in written]
    return lacking if len(lacking) < len(scripts) else []


def _in_one_script(scripts: dict[str, str]) -> list[str]:
    """Return the languages that share their script with another. `zh-TW` and `zh-CN` are one language."""
    sharing = Counter(
        script for _, script in {(re.split("[-_]", code)[0], scripts[code]) for code in scripts}
    )
    return [code for code, script in scripts.items() if sharing[script] > 1]


def _has_unnamed_words(name: str, signals: Signals) -> bool:
    """Whether it, or a signal that it is made of, has terms and no `in` to say whose they are."""
    declared, waiting, seen = signals.declared.by_name, [name], {name}
    while waiting:
        declaration = declared[waiting.pop()].node
        if declaration.find("written_in"):
            continue
        parts = list(declaration.children[-1].walk())
        names = {part.value for part in parts if part.kind == "name"}
        columns = any("." in one and one not in declared for one in names)
        if columns or any(map(_scripts, _terms(parts))):
            return True
        waiting += (names & declared.keys()) - seen
        seen |= names
    return False


def _terms(parts: Iterable[Node]) -> list[str]:
    """List a signal's terms, without the letters of a pattern's own syntax."""
    return [re.sub(r"\\.|\(\?\w+", "", part.value) for part in parts if part.kind == "string"]


def _scripts(text: str) -> Counter[str]:
    """Count the text's letters in each script."""
    names = (unicodedata.name(letter, "").partition(" ")[0] for letter in text if letter.isalpha())
    return Counter(_SAME_SCRIPT.get(name, name) for name in names)
