"""Whether a reply declines to answer, and where it says so."""

import functools
import re
from collections.abc import Callable

from ...base.scripts import fold
from ...compiler.model.audit import AnswerWords
from ...compiler.patterns import compile_screen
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
        if not self._signal or not self._may_match(text):
            return None
        return first_match(self._signal, Passage(text))

    @functools.cached_property
    def _may_match(self) -> Callable[[str], object]:
        """Whether the patterns occur at all, before their exceptions and quotations are worked out."""
        node, window = self._signal, None
        while node and node.kind in ("marked", "window", "outside"):
            node, window = node[0], int(node.value) if node.kind == "window" else window
        if not node or node.kind != "matches":
            return bool
        screen = compile_screen(tuple(pattern.value for pattern in node.children))
        return lambda text: screen(fold(text[:window]).encode())
