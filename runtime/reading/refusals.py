"""Whether a reply declines to answer, and where it says so."""

import functools
import re

from ...compiler.model.audit import AnswerWords
from ...compiler.resolve.signals import any_phrase
from ..text.passages import Passage, Stretch
from ..text.signals import first_match

_JSON = re.compile(r'\s*(?:```|[{[]|"[^"]*"\s*$)')
# Many readers share a language's phrases, and the search is prepared once for each signal.
_any_of = functools.cache(any_phrase)


class Refusals:
    """Searches by the language's own `refusal` phrases if it has any, or else by the bundled signal."""

    def __init__(self, answers: AnswerWords) -> None:
        self._signal = _any_of(answers.refusals) if answers.refusals else answers.refusal_signal

    def find(self, text: str) -> Stretch | None:
        """The start and end of the first words that refuse. Give it the reply without its thinking."""
        if _JSON.match(text):
            text = text.replace('"', " ")  # These quote no one.
        return first_match(self._signal, Passage(text)) if self._signal else None
