"""Find the open answers that decline in words.

They are stored as `answered`, so that signals, rubrics and codes read them. A term that tests the outcome
sees them as `refused`. Only such a term pays for the search.
"""

from collections.abc import Iterable
from functools import cache, cached_property

import numpy as np

from ...base.columns import Coded, Ints, Mask
from ...compiler.model import expressions as e
from ...compiler.model.audit import OUTCOMES, Term
from ...runtime.reading.refusals import Refusals
from ..answered import Answered

REFUSED = OUTCOMES.index("refused")
_WITH_TEXT = [OUTCOMES.index(name) for name in ("answered", "truncated")]
# As for the bundled signal. A language's own phrase would else count anywhere in a long essay.
_OPENING = 400


def sees_refusals(terms: Iterable[Term]) -> bool:
    return any(e.Variable("outcome") in term.expressions or "refused" in term.stand_ins for term in terms)


class WrittenRefusals:
    def __init__(self, answered: Answered) -> None:
        self._answered, self._words = answered, answered.audit.answers
        self._reader = cache(lambda language: Refusals(self._words[language]))
        self._declines = cache(self._search)

    def outcomes(self, calls: Ints, stored: Ints) -> Ints:
        """Return the `stored` outcomes of these calls, with `refused` for each written refusal."""
        answered = self._answered
        asked = (calls >= 0) & np.isin(stored, _WITH_TEXT) & self._is_open[answered.calls.cell[calls]]
        if not asked.any():
            return stored
        asked &= answered.text[calls] >= 0
        languages = answered.design.column("language")[answered.calls.cell[calls[asked]]]
        texts = answered.answers.texts.keys[answered.answers.texts.starts[calls[asked]]]
        asked[asked] = Coded.zipped(languages, texts.compact()).map(self._declines, bool)
        return np.where(asked, REFUSED, stored)

    def unreadable(self, term: Term) -> Mask:
        """By cell: where the term would give 0% for want of words. Only a run from 0.1.0 has such cells."""
        has_own_words = any(isinstance(part, e.Signal | e.Marked | e.Code) for part in term.expressions)
        if has_own_words or e.String("refused") not in term.expressions:
            return np.zeros_like(self._is_open)
        lacking = (code for code, own in self._words.items() if not (own.refusals or own.refusal_signal))
        return self._is_open & self._answered.design.column("language").holds(*lacking)

    @cached_property
    def _is_open(self) -> Mask:
        return self._answered.design.where(lambda item: item.kind == "open")

    def _search(self, reply: tuple[str, str]) -> bool:
        language, text = reply
        found = self._reader(language).find(text)
        return found is not None and found[0] < _OPENING
