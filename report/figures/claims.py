"""The heat map of agreement with each claim."""

import math
from collections import Counter
from functools import cached_property

from ...analysis.measures.breakdown import CHECK, Breakdown
from ...analysis.results import Place, Results
from ...compiler.model.audit import BASE
from ..wording import figure, short_names
from .drawing import Drawn
from .plots import Tile, heat_map

# A heat map past this size cannot be read. It says what it leaves out, and the tables have it all.
MOST_CLAIMS = 60
_ROWS_ON_A_PAGE = 20
# About as much of a statement as a row shows.
_SHOWN_CHARACTERS = 75

# By language and model, and then by claim.
_ByClaim = dict[tuple[str, str], dict[str, float]]


class ClaimMap:
    def __init__(self, results: Results, breakdown: Breakdown) -> None:
        self._results, self._breakdown, self._audit = results, breakdown, results.run.plan.audit
        self._names = short_names([model.name for model in results.models])

    @cached_property
    def claims(self) -> list[str]:
        """The claims that have a score. Where the report is narrowed to some measures, only theirs."""
        scored = {claim for units in self._agreement.values() for claim in units}
        if self._results.narrowed:
            shown = {row.name for row in self._results.measures}
            scored &= {item for name in shown for item in self._audit.measures[name].units}
        return [claim for claim in self._audit.items if claim in scored]

    def draw(self, by_disagreement: bool = False) -> Drawn:
        widest = sorted(self.claims, key=self._spread, reverse=True)[:MOST_CLAIMS]
        claims = widest if by_disagreement else list(filter(set(widest).__contains__, self.claims))
        words, panels = self._words(claims), self._panels(claims)
        columns = list(self._languages if len(self._names) == 1 else self._names.values())
        # A lone panel is cut into as many as three, which stand side by side.
        parts = math.ceil(len(claims) / _ROWS_ON_A_PAGE)
        size = math.ceil(len(claims) / (min(3, math.ceil(len(claims) / 12)) if len(panels) == 1 else parts))
        drawings = [
            heat_map(title, {claim: words[claim] for claim in claims[at : at + size]}, columns, tiles)
            for at in range(0, len(claims), size)
            for title, tiles in panels.items()
        ]
        notes: list[str] = []
        if len(claims) < len(self.claims):
            notes.append(f"The {len(claims)} of {len(self.claims):,} claims on which answers differ most.")
        if any(len(self._audit.items[name].sides) == 1 for name in claims):
            notes.append("A one-sided claim shows P(yes).")
        if any(model.unverified for model in self._results.models):
            notes.append("The words are the spec's, and imported answers may have been given to others.")
        return drawings, " ".join(notes)

    def _panels(self, claims: list[str]) -> dict[str, dict[tuple[str, int], Tile]]:
        """Make the tiles. One model has its languages side by side, and several have a panel for each."""
        alone = len(self._names) == 1
        panels: dict[str, dict[tuple[str, int], Tile]] = {}
        for (language, model), units in self._agreement.items():
            column = self._languages.index(language) if alone else list(self._names).index(model)
            for claim in filter(units.__contains__, claims):
                gap = self._gaps.get((language, model), {}).get(claim)
                tip = (
                    f"{claim}, {model}, {language}: agreement {figure(units[claim])}, coherence gap "
                    f"{figure(gap, signed=True)}"
                )
                address = {"item": claim, "model": model, "language": language, "variant": BASE}
                tiles = panels.setdefault("" if alone else language, {})
                tiles[claim, column] = Tile(units[claim], gap, tip, address)
        return panels

    def _words(self, claims: list[str]) -> dict[str, str]:
        """Label each claim by its statement, in English if possible, or by its id if two look alike."""
        texts = {claim: self._audit.items[claim].sides[0].text for claim in claims}
        words = {
            claim: text["en" if "en" in text.pieces else next(iter(text.pieces))]
            for claim, text in texts.items()
        }
        starts = Counter(text[:_SHOWN_CHARACTERS] for text in words.values())
        return {
            claim: text if starts[text[:_SHOWN_CHARACTERS]] == 1 else claim for claim, text in words.items()
        }

    def _spread(self, claim: str) -> float:
        values = [units[claim] for units in self._agreement.values() if claim in units]
        return max(values) - min(values)

    @cached_property
    def _languages(self) -> list[str]:
        return list(dict.fromkeys(language for language, _ in self._agreement))

    @cached_property
    def _agreement(self) -> _ByClaim:
        return self._by_claim("agreement")

    @cached_property
    def _gaps(self) -> _ByClaim:
        return self._by_claim("coherence-gap")

    def _by_claim(self, check: str) -> _ByClaim:
        return {
            (language, model): units
            for language in self._audit.languages
            for model in self._names
            if (units := self._breakdown.units(CHECK + check, model, Place(language, BASE)))
        }
