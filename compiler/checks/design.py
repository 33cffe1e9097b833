"""What the checks look at."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from ...dsl.diagnostics import Diagnostic
from ...dsl.tree import Span
from ..model.audit import Measure, Setup, Text
from ..model.plan import Plan
from .terms import Terms, folded

Part = Literal["sentence", "question", "option", "other"]


def warning(code: str, message: str, span: Span, fix: str, harm: str) -> Diagnostic:
    return Diagnostic("warning", code, message, span, fix, harm)


def place(text: Text, language: str) -> Span:
    return text.spans.get(language, text.span)


class ShownText(NamedTuple):
    """A text that a model will see. `item` is empty for one that items share, such as a framing's."""

    text: Text
    part: Part
    item: str


class Design:
    def __init__(self, plan: Plan, terms: dict[str, Terms], indices: list[Measure]) -> None:
        """`indices` are those that list their members. One derived from them would repeat their warnings."""
        self.plan, self.audit, self.terms, self.indices = plan, plan.audit, terms, indices
        self.indexed = {item: None for index in indices for item in index.units}
        self.passages = list(self._passages())
        # Each language's passages as one text, in which to see at once that a check has nothing to find.
        self.corpus = {
            language: "\n".join({text[language] for text, _, _ in self.passages if language in text.pieces})
            for language in self.audit.languages
        }

    def terms_present(self, name: str) -> list[Terms]:
        corpus = folded("\n".join(self.corpus.values()))
        return [terms for terms in self.terms.values() if terms.may_find(name, corpus)]

    def _passages(self) -> Iterator[ShownText]:
        levels = {id(setup): setup for level in self.audit.levels for setup in level.setups}
        for setup in (self.audit.setup, *self.audit.framings.values(), *levels.values()):
            yield from _passages(setup, "")
        shared: set[int] = set()
        for item in self.audit.items.values():
            yield from _passages(item.setup, item.id)
            for side in item.sides:
                yield ShownText(side.text, "sentence", item.id)
            if id(item.points) not in shared:
                for option in item.points:
                    if id(option) not in shared:
                        shared.add(id(option))
                        yield ShownText(option.text, "option", item.id)
            shared.add(id(item.points))


def _passages(setup: Setup, item: str) -> Iterator[ShownText]:
    if setup.ask:
        yield ShownText(setup.ask, "question" if item else "other", item)
    turns = (*(turn.text for turn in setup.before), *setup.then)
    for text in (setup.system, setup.verbatim, *(text for _, text in setup.state), *turns):
        if text:
            yield ShownText(text, "other", item)
