"""Whether a reply declines to answer, and where it says so."""

import functools

from ...compiler.model.audit import AnswerWords
from ...dsl.tree import Node
from ..text.passages import Passage, Stretch
from ..text.signals import first_match


class Refusals:
    """Searches by the language's own `refusal` phrases if it has any, or else by the bundled signal."""

    def __init__(self, answers: AnswerWords) -> None:
        self._signal = _any_of(answers.refusals) if answers.refusals else answers.refusal_signal

    def find(self, text: str) -> Stretch | None:
        """The start and end of the first words that refuse. Give it the reply without its thinking."""
        return first_match(self._signal, Passage(text)) if self._signal else None


@functools.cache
def _any_of(phrases: tuple[str, ...]) -> Node:
    return Node("contains", tuple(Node("string", value=f"*{phrase}*") for phrase in phrases))
