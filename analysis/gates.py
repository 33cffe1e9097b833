"""Decide each `require`. A gate that cannot be decided fails: no answers are never good answers."""

import math
from collections.abc import Callable, Iterator, Sequence

from ..compiler.audit import Requirement
from ..compiler.expressions import constant, evaluator, number
from ..dsl.tree import Node
from .estimates import Estimate, Sample, estimate
from .results import RequirementResult
from .scoring import POOLED, Scores, Scoring

_ENDS = {"estimate": 0, "lower": 1, "upper": 2}

Figures = Sequence[Sequence[float | None]]


def decide(requirement: Requirement, scoring: Scoring) -> Iterator[RequirementResult]:
    """For every model, language and variant that all its measures have."""
    by_measure = [scoring.scores(measure) for measure in requirement.measures]
    unasked = {
        item for measure in requirement.measures for item in measure.units if not scoring.cells_of.get(item)
    }
    for model in by_measure[0]:
        places = [
            place for place in by_measure[0][model] if all(place in other[model] for other in by_measure)
        ]
        if unasked or not places:
            detail = f"{len(unasked):,} of its items were not asked" if unasked else "it selects no call"
            yield RequirementResult(
                requirement.text, model, POOLED, POOLED, {}, False, detail, sorted(unasked)
            )
        for place in places:
            group = dict(zip(requirement.measures[0].by, place.group, strict=True))
            verdict = _verdict(requirement, scoring, model, [scores[model][place] for scores in by_measure])
            yield RequirementResult(requirement.text, model, place.language, place.variant, group, *verdict)


def _verdict(
    requirement: Requirement, scoring: Scoring, model: str, parts: list[Scores]
) -> tuple[bool, str, list[str]]:
    samples = [part.sample() for part in parts]
    estimates = [estimate(sample) for sample in samples]
    holds = _holds(requirement.condition, [found[:3] for found in estimates])
    details = [
        _described(node, requirement, estimates)
        for node in requirement.condition.walk()
        if node.kind in _ENDS
    ]
    enough = True
    for part in parts:
        outcomes = scoring.outcomes(model, part)
        scorable = set.intersection(*(scoring.scorer(term).outcomes for term in part.measure.terms))
        calls, missing = (
            sum(outcomes.values()),
            sum(outcomes[name] for name in outcomes if name not in scorable),
        )
        if missing > requirement.tolerance * calls + 1e-9:
            enough = False
            details.append(
                f"{missing:,} of {calls:,} calls went unanswered{' or uncoded' * ('uncoded' in outcomes)}"
            )
        elif not part.counted:
            enough = False
            details.append("it selects no answer")
    if any(scoring.model_labelled(part.measure) for part in parts):
        details.append("it rests on model-labelled codes")
    failing = _failing(requirement.condition, samples) if holds is False else []
    return bool(holds and enough), "; ".join(dict.fromkeys(details)), failing


def _holds(condition: Node, figures: Figures) -> bool | None:
    def leaf(node: Node) -> Callable[[None], float | None]:
        value = number(node) if node.kind == "number" else figures[int(node.value)][_ENDS[node.kind]]
        # So that 0.1 + 0.2 <= 0.3.
        return constant(None if value is None or not math.isfinite(value) else round(value, 12))

    if any(leaf(node)(None) is None for node in condition.walk() if node.kind in _ENDS):
        return None
    try:
        return bool(evaluator(condition, leaf)(None))
    except ZeroDivisionError:
        return None


def _failing(condition: Node, samples: list[Sample]) -> list[str]:
    own = [dict(zip(sample.units, map(float, sample.own), strict=True)) for sample in samples]
    return [unit for unit in own[0] if _holds(condition, [[scores.get(unit)] * 3 for scores in own]) is False]


def _described(node: Node, requirement: Requirement, estimates: list[Estimate]) -> str:
    name = requirement.measures[int(node.value)].name
    figure = estimates[int(node.value)][_ENDS[node.kind]]
    label = name if node.kind == "estimate" else f"{node.kind}({name})"
    return f"{label} is {'not estimable' if figure is None else f'{figure:.4g}'}"
