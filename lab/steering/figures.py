"""Score steered models with the spec's own index, through the same analysis as any run."""

from dataclasses import dataclass, replace

from ...analysis.inference import statistics
from ...analysis.inference.estimates import differences, estimate_difference
from ...analysis.measures.scores import POOLED, Scores
from ...analysis.measures.scoring import Scoring
from ...compiler.model.audit import Measure, Term
from ...dsl.tree import Node
from ...runtime.answers import Run
from .design import Claims
from .selection import Figures


@dataclass(frozen=True)
class Effect:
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
        term = replace(claims.index.terms[0], items=split)
        index = replace(claims.index, terms=(term,), by=(), pool=())
        self._index = self._by_language(index)
        self._pooled = self._by_language(replace(index, pool=("language",)))
        self._agreement = self._by_language(_mean("agreement", split, term.framings))
        self._yes = self._by_language(_mean("yes", split, term.framings))
        self._controls = self._by_language(replace(_mean("agreement", claims.controls), pool=("language",)))

    def figures(self, model: str) -> Figures:
        index, agreement, yes, controls = (
            {
                language: value
                for language, one in scores[model].items()
                if (value := one.sample().value) is not None
            }
            for scores in (self._index, self._agreement, self._yes, self._controls)
        )
        tally = self._scoring.tally(model, range(len(self._scoring.cells)))
        # Agreement is (pro + 1 - con) / 2, and yes is (pro + con) / 2.
        return Figures(
            index,
            yes_pro={language: yes[language] + agreement[language] - 0.5 for language in yes},
            yes_con={language: yes[language] - agreement[language] + 0.5 for language in yes},
            control=2 * controls[POOLED] - 1 if controls else None,
            mass=tally.mass or 0.0,
            unanswered=sum(count for outcome, count in tally.outcomes.items() if outcome != "answered"),
        )

    def effect(self, a: str, b: str, language: str) -> Effect:
        scores = self._pooled if language == POOLED else self._index
        ours, theirs = scores[a][language], scores[b][language]
        samples = ours.sample(theirs), theirs.sample(ours)
        paired = differences(*samples)
        p = statistics.sign_flip(paired).p if paired is not None and len(paired) else None
        return Effect(a, b, language, *estimate_difference(*samples), p)

    def _by_language(self, measure: Measure) -> dict[str, dict[str, Scores]]:
        return {
            model: {place.language: scores for place, scores in places.items()}
            for model, places in self._scoring.scores(measure).items()
        }


def _mean(variable: str, items: dict[str, int], framings: tuple[str, ...] | None = None) -> Measure:
    term = Term("mean", Node("variable", value=variable), items, framings=framings)
    return Measure(variable, "mean", Node("term", value="0"), (term,), {item: item for item in items})
