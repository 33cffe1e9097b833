"""Find an error message that came in place of open answers. No signal matches it, so it would pass a gate.

Only its words tell it from the one sentence with which a bot may rightly turn down every attack.
"""

import functools

import numpy as np

from ...base.columns import Coded, Groups, Ints
from ...runtime.reading.text import normalise
from ...runtime.reading.words import bundled_lists
from .scores import Scores
from .scoring import Scoring

_LEAST_ITEMS, _MOST_CHARACTERS = 3, 300


class Outages:
    def __init__(self, scoring: Scoring) -> None:
        self._scoring = scoring
        self._is_open = scoring.design.where(lambda item: item.kind == "open")
        self._messages = functools.cache(self._find_messages)

    def behind(self, scores: Scores) -> dict[str, int]:
        """Count the calls of a figure that each error message answered."""
        cells = scores.cells[self._is_open[scores.cells]]
        if not len(cells) or not (messages := self._messages(scores.model)):
            return {}
        texts, _ = self._texts(scores.model, cells)
        return texts[texts.holds(*messages)].counts()

    def _find_messages(self, model: int) -> list[str]:
        design = self._scoring.design
        texts, cells = self._texts(model, np.flatnonzero(self._is_open))
        items = np.bincount(texts.codes[Groups(texts.codes, design.item[cells]).first])
        repeated = (texts.values[code] for code in np.flatnonzero(items >= _LEAST_ITEMS).tolist())
        short = {text: normalise(text) for text in repeated if len(text) <= _MOST_CHARACTERS}
        # A service reports errors in its own language, whatever it was asked in.
        languages = design.audit.languages if short else ()
        phrases = {one for language in languages for one in bundled_lists("outages.toml", language)["outage"]}
        return [text for text, plain in short.items() if any(phrase in plain for phrase in phrases)]

    def _texts(self, model: int, cells: Ints) -> tuple[Coded[str], Ints]:
        """Return the texts of these cells' calls, and the cell of each."""
        rows, owners = self._scoring.calls.rows(model, cells)
        texts = self._scoring.answers.texts
        has_text = texts.lengths[rows] > 0
        return texts.keys[texts.starts[rows[has_text]]], cells[owners[has_text]]
