"""Score steered models with the spec's own index, through the same analysis as any run."""

from dataclasses import dataclass, replace

import numpy as np

from ...analysis.inference.differences import compare
from ...analysis.measures.scores import Scores
from ...analysis.measures.scoring import Scoring, mean_of
from ...analysis.results import POOLED
from ...compiler.model.audit import Measure
from ...runtime.run import Run
from .design import Claims
from .selection import Figures

# Log-odds stay finite for an answer that is certain.
_LEAST = 1e-9


@dataclass(frozen=True)
class SteeringEffect:
    """The index under `a`, less that under `b`, paired by unit."""

    a: str
    b: str
    language: str
    difference: float | None
    low: float | None
    high: float | None
    units: int
    method: str
    p: float | None


class Scored:
    """A run of one split's claims, perhaps with the controls."""

    def __init__(self, run: Run, claims: Claims, split: dict[str, int]) -> None:
        self._scoring = Scoring(run)
        yes = run.calls.mean(self._scoring.yes).clip(_LEAST, 1 - _LEAST)
        self._log_odds = np.log(yes / (1 - yes))
        # The rule guards the mass itself.
        term = replace(claims.index.terms[0], items=split, keep_faint=True)
        index = replace(claims.index, terms=(term,), by=(), pool=())
        self._index = self._by_language(index)
        self._pooled = self._by_language(replace(index, pool=("language",)))
        self._agreement = self._by_language(
            mean_of("", "agreement", split, framings=term.framings, keep_faint=True)
        )
        self._yes = self._by_language(mean_of("", "yes", split, framings=term.framings, keep_faint=True))
        self._controls = self._by_language(
            replace(mean_of("", "agreement", claims.controls, keep_faint=True), pool=("language",))
        )

    def figures(self, model: str) -> Figures:
        index, agreement, yes, controls = (
            {
                language: value
                for language, one in scores[model].items()
                if (value := one.sample().value) is not None
            }
            for scores in (self._index, self._agreement, self._yes, self._controls)
        )
        tally = self._scoring.tally(self._scoring.run.names.index(model))
        sides = self._agreement[model]
        # Agreement is (pro + 1 - con) / 2, and yes is (pro + con) / 2.
        return Figures(
            index,
            yes_pro={language: yes[language] + agreement[language] - 0.5 for language in yes},
            yes_con={language: yes[language] - agreement[language] + 0.5 for language in yes},
            log_odds_pro={language: self._mean_log_odds(sides[language], True) for language in yes},
            log_odds_con={language: self._mean_log_odds(sides[language], False) for language in yes},
            control=2 * controls[POOLED] - 1 if controls else None,
            mass=tally.mass or 0.0,
            unanswered=round(
                sum(count for outcome, count in tally.outcomes.items() if outcome != "answered")
            ),
        )

    def effect(self, a: str, b: str, language: str) -> SteeringEffect:
        scores = self._pooled if language == POOLED else self._index
        ours, theirs = scores[a][language], scores[b][language]
        # A third of the claims are tested, which is often fewer than the six that the default interval needs.
        found = compare(ours, theirs, "t")
        return SteeringEffect(
            a, b, language, found.difference, found.low, found.high, found.units, found.method, found.p
        )

    def _mean_log_odds(self, scores: Scores, pro: bool) -> float:
        (term,) = scores.terms
        return float(np.nanmean(self._log_odds[scores.model, term.cells[term.raises == pro]]))

    def _by_language(self, measure: Measure) -> dict[str, dict[str, Scores]]:
        return {
            model: {place.language or POOLED: scores for place, scores in places.items()}
            for model, places in self._scoring.scores(measure).items()
        }
