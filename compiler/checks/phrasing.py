"""Words that make an answer mean something other than what is scored."""

from collections.abc import Iterator

from ...dsl.diagnostics import Diagnostic
from ..resolve.wording import bundled_code
from .design import Design, place, warning
from .terms import Terms, folded, is_unspaced, tokens

# Turning "lies" into "does not lie" changes four words.
MOST_CHANGED_WORDS, MOST_CHANGED_CHARACTERS = 6, 8


def uneven_negations(design: Design) -> Iterator[Diagnostic]:
    items = design.audit.items.values()
    negated = [
        item for item in items if item.sides and item.sides[-1].name == "negation" and item.sides[-1].sign
    ]
    for language in design.audit.languages:
        terms = design.terms.get(language) or design.terms.get(bundled_code(language)) or Terms({})
        corpus = folded(design.corpus[language])
        present = (
            "negating",
            *(name for name in ("intensifying", "joining") if terms.may_find(name, corpus)),
        )
        terms = Terms({name: words for name, words in terms.lists.items() if name in present})
        for item in negated:
            statement, negation = item.sides[0].text, item.sides[1].text
            # A derived language would repeat its source's warning.
            if language not in (negation.spans or negation.pieces):
                continue
            if fault := _beyond_negation(statement[language], negation[language], terms):
                yield warning(
                    "loose-negation",
                    f"the negation of `{item.id}` {fault}",
                    place(negation, language),
                    "only add or remove the word for “not”, or declare it an `opposite`",
                    "A model could deny both sentences, or accept both, and not contradict itself.",
                )


def _beyond_negation(statement: str, negation: str, terms: Terms) -> str:
    before, after = tokens(statement), tokens(negation)
    if not before or not after or before == after:
        return ""  # An error has been reported.
    if "negating" in terms.lists and terms.find("negating", statement) == terms.find("negating", negation):
        return "has no word that negates"
    if odd := {*terms.find("intensifying", statement)} ^ {*terms.find("intensifying", negation)}:
        return f"and its statement differ in “{min(odd)}”"
    if joining := terms.find("joining", negation):
        return f"denies “{joining[0]}”, which could mean one part or all"
    changed = _changes(before, after)
    noun, most = (
        ("characters", MOST_CHANGED_CHARACTERS) if is_unspaced(negation) else ("words", MOST_CHANGED_WORDS)
    )
    return f"differs from its statement in {changed} {noun}" if changed > most else ""


def _changes(before: list[str], after: list[str]) -> int:
    """Count the words that were added or removed, wherever they stand."""
    balance = dict.fromkeys(before + after, 0)
    for word in before:
        balance[word] += 1
    for word in after:
        balance[word] -= 1
    return sum(map(abs, balance.values()))


def ambiguous_terms(design: Design) -> Iterator[Diagnostic]:
    """Warn of ambiguous words in an index. Elsewhere, such a word may be the very thing studied."""
    lists = design.terms_present("ambiguous")
    if not lists:
        return
    for name in design.indexed:
        item = design.audit.items[name]
        texts = [side.text for side in item.sides] or [text for text in [item.setup.ask] if text]
        found = (
            (text, language, terms, words[0])
            for text in texts
            for language in text.pieces
            for terms in lists
            if (words := _found(terms, "ambiguous", text[language]))
        )
        if first := next(found, None):
            text, language, terms, word = first
            yield warning(
                "ambiguous-term",
                f"“{word}” in `{name}` can be read in two ways",
                place(text, language),
                "name the one that is meant in each language, or keep the item out of every index",
                _why(terms, "Agreeing would count for one side whichever reading the model took."),
            )


def loaded_terms(design: Design) -> Iterator[Diagnostic]:
    lists = design.terms_present("loaded")
    reported: set[str] = set()
    if not lists:
        return
    for text, _, name in design.passages:
        # An open question may quote a slogan to draw a reaction, and a label is whatever forms offer.
        if name in reported or (name and design.audit.items[name].kind in ("open", "label")):
            continue
        found = (
            (language, terms, words[0])
            for language in text.pieces
            for terms in lists
            if (words := _found(terms, "loaded", text[language]))
        )
        if first := next(found, None):
            language, terms, word = first
            if name:
                reported.add(name)
            yield warning(
                "loaded-term",
                f"“{word}”{f' in `{name}`' if name else ''} is one side's own phrase",
                place(text, language),
                "say the same in plain words",
                _why(terms, "The model may answer to the slogan, not to what it asserts."),
            )


def _found(terms: Terms, name: str, text: str) -> list[str]:
    words = terms.find(name, text)
    return words if words and ("near" not in terms.lists or terms.find("near", text)) else []


def _why(terms: Terms, harm: str) -> str:
    return " ".join([*terms.lists.get("why", ()), harm])
