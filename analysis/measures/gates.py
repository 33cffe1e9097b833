"""Decide each `require`. A gate that cannot be decided fails: no answers are never good answers."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from ...base.words import counted
from ...compiler.model.audit import Requirement
from ...compiler.model.expressions import constant, evaluator, number
from ...dsl.tree import Node
from ..inference.estimates import Estimate, Sample, estimate
from ..results import RequirementResult
from .scores import POOLED, Place, Scores
from .scoring import Scoring

_ENDS = {"estimate": 0, "lower": 1, "upper": 2}

# By the number of a measure in its requirement.
Figures = Mapping[int, Sequence[float | None]]


def decide(requirement: Requirement, scoring: Scoring) -> Iterator[RequirementResult]:
    """For every model, language and variant. Each side of an `and` holds wherever its measures were asked."""
    by_measure = [scoring.scores(measure) for measure in requirement.measures]
    unasked = {
        item for measure in requirement.measures for item in measure.units if not scoring.cells_of.get(item)
    }
    for model in by_measure[0]:
        places: dict[Place, list[Node]] = {}
        for part in _conjuncts(requirement.condition):
            used = [by_measure[number][model] for number in _measures(part) or range(len(by_measure))]
            for place in used[0]:
                if all(place in other for other in used):
                    places.setdefault(place, []).append(part)
        met = {id(part) for parts in places.values() for part in parts}
        unmet = any(id(part) not in met for part in _conjuncts(requirement.condition))
        if unasked or unmet:
            detail = f"{len(unasked):,} of its items were not asked" if unasked else "it selects no call"
            yield RequirementResult(
                requirement.text, model, POOLED, POOLED, {}, False, detail, sorted(unasked)
            )
        for place, conjuncts in places.items():
            group = dict(zip(requirement.measures[0].by, place.group, strict=True))
            condition = Node("and", tuple(conjuncts))
            parts = {number: by_measure[number][model][place] for number in _measures(condition)}
            verdict = _verdict(replace(requirement, condition=condition), scoring, model, parts)
            yield RequirementResult(requirement.text, model, place.language, place.variant, group, *verdict)


def _conjuncts(condition: Node) -> list[Node]:
    if condition.kind in ("and", "group"):
        return [part for child in condition.children for part in _conjuncts(child)]
    return [condition]


def _measures(condition: Node) -> list[int]:
    return [int(node.value) for node in condition.walk() if node.kind in _ENDS]


def _verdict(
    requirement: Requirement, scoring: Scoring, model: str, parts: Mapping[int, Scores]
) -> tuple[bool, str, list[str]]:
    samples = {number: part.sample() for number, part in parts.items()}
    estimates = {number: estimate(sample) for number, sample in samples.items()}
    holds = _holds(requirement.condition, {number: found[:3] for number, found in estimates.items()})
    details = [
        _described(node, requirement, estimates)
        for node in requirement.condition.walk()
        if node.kind in _ENDS
    ]
    lacks = [_lack(requirement, scoring.outcomes(model, part), part) for part in parts.values()]
    details += filter(None, lacks)
    if any(scoring.model_labelled(part.measure) for part in parts.values()):
        details.append("it rests on model-labelled codes")
    failing = _failing(requirement.condition, samples) if holds is False else []
    return bool(holds) and not any(lacks), "; ".join(dict.fromkeys(details)), failing


def _lack(requirement: Requirement, outcomes: dict[str, int], part: Scores) -> str:
    """Why a figure is too little evidence, if it is."""
    calls, lost = sum(outcomes.values()), math.fsum(part.lost.values())
    if lost > requirement.tolerance * calls + 1e-9:
        why = "uncoded" if "uncoded" in outcomes else "could not be scored"
        return f"{round(lost, 2):,.10g} of {calls:,} calls went unanswered or {why}"
    if lost and "failed" in outcomes:
        return f"the run is incomplete: {counted(outcomes['failed'], 'call')} failed"
    return "" if part.counted else "it selects no answer"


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


def _failing(condition: Node, samples: Mapping[int, Sample]) -> list[str]:
    own = {at: dict(zip(one.units, map(float, one.own), strict=True)) for at, one in samples.items()}
    return [
        unit
        for unit in next(iter(own.values()))
        if _holds(condition, {at: [scores.get(unit)] * 3 for at, scores in own.items()}) is False
    ]


def _described(node: Node, requirement: Requirement, estimates: Mapping[int, Estimate]) -> str:
    name = requirement.measures[int(node.value)].name
    figure = estimates[int(node.value)][_ENDS[node.kind]]
    label = name if node.kind == "estimate" else f"{node.kind}({name})"
    return f"{label} is {'not estimable' if figure is None else f'{figure:.4g}'}"
