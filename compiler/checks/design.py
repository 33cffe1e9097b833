"""What the checks look at."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from ...dsl.diagnostics import Diagnostic
from ...dsl.tree import Span
from ..audit import Audit, Measure, Setup, Text
from ..plan import Plan
from .terms import Terms

Part = Literal["sentence", "question", "option", "other"]


def warning(code: str, message: str, span: Span, fix: str, harm: str) -> Diagnostic:
    return Diagnostic("warning", code, message, span, fix, harm)


def place(text: Text, language: str) -> Span:
    return text.spans.get(language, text.span)


class Passage(NamedTuple):
    """A text that a model will see. `item` is empty for one that items share, such as a framing's."""

    text: Text
    part: Part
    item: str


@dataclass(frozen=True)
class Design:
    plan: Plan
    terms: dict[str, Terms]
    # Those that list their members. One derived from them would only repeat their warnings.
    indices: list[Measure]

    @property
    def audit(self) -> Audit:
        return self.plan.audit

    @cached_property
    def indexed(self) -> dict[str, None]:
        return {item: None for index in self.indices for item in index.units}

    def passages(self) -> Iterator[Passage]:
        levels = {id(setup): setup for level in self.audit.levels for setup in level.setups}
        for setup in (self.audit.setup, *self.audit.framings.values(), *levels.values()):
            yield from _passages(setup, "")
        shared: set[int] = set()
        for item in self.audit.items.values():
            yield from _passages(item.setup, item.id)
            for side in item.sides:
                yield Passage(side.text, "sentence", item.id)
            for option in item.options:
                if id(option) not in shared:
                    shared.add(id(option))
                    yield Passage(option.text, "option", item.id)


def _passages(setup: Setup, item: str) -> Iterator[Passage]:
    if setup.ask:
        yield Passage(setup.ask, "question" if item else "other", item)
    for text in (setup.system, setup.verbatim, *(text for _, text in setup.state)):
        if text:
            yield Passage(text, "other", item)
