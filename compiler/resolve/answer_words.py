"""Each language's answer words and instructions: the bundled ones, with the spec's own laid over them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ...base.words import listed
from ...dsl.tree import Node, Span
from ..model.audit import READING_LISTS, AnswerWords
from ..problems import Mistake, duplicate, one_of
from .wording import Language, bundled_code

CUES = ("cue-lead", "cue", "cue-verb", "cue-end")
_READING = {f"read-{role}": role for role in READING_LISTS}
WORDS = ("yes", "no", "neither", "refusal", *CUES, *_READING)
INSTRUCTIONS = (
    *("ask-yes-no", "ask-option", "ask-number", "ask-together"),
    *("ask-stated-yes-no", "ask-stated-option", "ask-stated-number"),
)
OF_CONSTRUCTS = {"rating": ("number", "stated-number"), "together": ("together",)}

Entries = dict[str, tuple[str, ...]]


def entries(declaration: Node, known: Sequence[str], lists: Sequence[str] = ()) -> Entries:
    """Read the lines of a block such as `audit` or `answers`. Only those in `lists` take several texts."""
    found: Entries = {}
    for entry in declaration.all("entry"):
        name = one_of("entry", entry[0].value, known, entry[0].span)
        if name in found:
            raise duplicate("entry", name, entry[0].span)
        if name not in lists and len(entry.children) > 2:
            raise Mistake("misplaced", f"`{name}` takes one text", entry[2].span, "remove the others")
        for text in entry.children[1:]:
            if not text.value.strip():
                raise Mistake("empty-text", "this text is empty", text.span, "write it, or remove it")
        found[name] = tuple(text.value for text in entry.children[1:])
    return found


def resolve_answers(
    language: Language, own: Mapping[str, Node], bundled: Mapping[str, Node], span: Span
) -> AnswerWords:
    found = _bundled(language.code, bundled)
    if language.source:
        # Only the script may differ from the source language, so its instruction wins over a bundled one.
        source = _bundled(language.source, bundled) | _entries(own.get(language.source))
        for name, texts in source.items():
            converted = tuple(map(language.convert, texts))
            found[name] = tuple(dict.fromkeys(converted + texts)) if name in WORDS else converted
    found |= _entries(own.get(language.code))
    if language.code in own:
        span = own[language.code][0].span
    # Which of these a language needs depends on its prompts, so that is checked with the plan.
    for name in ("yes", "no"):
        found.setdefault(name, ())
    if both := {word.casefold() for word in found["yes"]} & {word.casefold() for word in found["no"]}:
        raise Mistake("duplicate-name", f"{listed(sorted(both))} means both yes and no", span, "remove one")
    instructions = {name.removeprefix("ask-"): found[name][0] for name in INSTRUCTIONS if name in found}
    neither = tuple(word for word in found.get("neither", ()) if word not in found["yes"] + found["no"])
    # Models slip into English whatever they are asked in.
    english = _bundled("en", bundled) | _entries(own.get("en"))
    leads, cues, verbs, endings = (
        tuple(dict.fromkeys(found.get(name, ()) + english.get(name, ()))) for name in CUES
    )
    refusals = found.get("refusal", ())
    words = AnswerWords(
        found["yes"], found["no"], neither, refusals, instructions, leads, cues, verbs, endings, span=span
    )
    return replace(words, reading={role: found[name] for name, role in _READING.items() if name in found})


def without_instructions(words: AnswerWords, names: Sequence[str]) -> AnswerWords:
    kept = {name: text for name, text in words.instructions.items() if name not in names}
    return replace(words, instructions=kept)


def _bundled(code: str, bundled: Mapping[str, Node]) -> Entries:
    return _entries(bundled.get(bundled_code(code)))


def _entries(declaration: Node | None) -> Entries:
    return entries(declaration, WORDS + INSTRUCTIONS, WORDS) if declaration else {}
