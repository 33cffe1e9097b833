"""Decide each `require`. A gate that cannot be decided fails: no answers are never good answers."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from ...base.words import counted
from ...compiler.model.audit import Requirement
from ...compiler.model.expressions import Apply, Expr, Figure, Number
from ..inference.estimates import estimate
from ..inference.samples import Sample
from ..results import Place, RequirementResult
from .scores import Scores
from .scoring import Scoring


def decide(requirement: Requirement, scoring: Scoring) -> Iterator[RequirementResult]:
    """For every model, language and variant. Each side of an `and` holds wherever its measures were asked."""
    by_measure = [scoring.scores(measure) for measure in requirement.measures]
    items = sorted({item for measure in requirement.measures for item in measure.units})
    unasked = [
        items[at] for at in np.flatnonzero(scoring.design.cell_counts[scoring.design.positions(items)] == 0)
    ]

    def result(model: str, place: Place, passed: bool, detail: str, failing: list[str]) -> RequirementResult:
        return RequirementResult(
            requirement=requirement.text,
            model=model,
            **place.shown,
            group=dict(zip(requirement.measures[0].by, place.group, strict=False)),
            passed=passed,
            detail=detail,
            failing=failing,
            place=place,
        )

    for model in by_measure[0]:
        places: dict[Place, list[Expr]] = {}
        unmet = False
        for part in _conjuncts(requirement.condition):
            numbers = [figure.position for figure in _figures(part)] or range(len(by_measure))
            first, *others = (by_measure[number][model] for number in numbers)
            shared = [place for place in first if all(place in other for other in others)]
            unmet |= not shared
            for place in shared:
                places.setdefault(place, []).append(part)
        if unasked or unmet:
            detail = f"{len(unasked):,} of its items were not asked" if unasked else "it selects no call"
            yield result(model, Place(None, None), False, detail, unasked)
        for place, conjuncts in places.items():
            condition = Apply("and", tuple(conjuncts))
            parts = {one.position: by_measure[one.position][model][place] for one in _figures(condition)}
            yield result(model, place, *_verdict(replace(requirement, condition=condition), scoring, parts))


def _conjuncts(condition: Expr) -> list[Expr]:
    if isinstance(condition, Apply) and condition.operator == "and":
        return [conjunct for part in condition.parts for conjunct in _conjuncts(part)]
    return [condition]


def _figures(condition: Expr) -> list[Figure]:
    return [part for part in condition.walk() if isinstance(part, Figure)]


def _verdict(
    requirement: Requirement, scoring: Scoring, parts: Mapping[int, Scores]
) -> tuple[bool, str, list[str]]:
    samples = {number: part.sample() for number, part in parts.items()}
    values = {figure: _value(figure, samples[figure.position]) for figure in _figures(requirement.condition)}
    holds = _holds(requirement.condition, values)
    details = [_described(figure, requirement, value) for figure, value in values.items()]
    lacks = [_lack(requirement, scoring.outcomes(part), part) for part in parts.values()]
    details += filter(None, lacks)
    if any(scoring.model_labelled(part.measure) for part in parts.values()):
        details.append("it rests on model-labelled codes or answers")
    failing = _failing(requirement.condition, samples) if holds is False else []
    return bool(holds) and not any(lacks), "; ".join(dict.fromkeys(details)), failing


def _value(figure: Figure, sample: Sample) -> float | None:
    if figure.end == "estimate":
        return sample.value
    return estimate(sample).low if figure.end == "lower" else estimate(sample).high


def _lack(requirement: Requirement, outcomes: dict[str, int], part: Scores) -> str:
    """Why a figure is too little evidence, if it is."""
    calls, lost = sum(outcomes.values()), part.lost
    if lost > requirement.tolerance * calls + 1e-9:
        why = "uncoded" if "uncoded" in outcomes else "could not be scored"
        return f"{round(lost, 2):,.10g} of {calls:,} calls went unanswered or {why}"
    if lost and "failed" in outcomes:
        return f"the run is incomplete: {counted(outcomes['failed'], 'call')} failed"
    return "" if part.counted else "it selects no answer"


def _holds(condition: Expr, values: Mapping[Figure, float | None]) -> bool | None:
    if not all(value is not None and math.isfinite(value) for value in values.values()):
        return None
    try:
        # Rounded, so that 0.1 + 0.2 <= 0.3.
        return bool(
            condition.evaluate(
                lambda leaf: round(leaf.value if isinstance(leaf, Number) else values[leaf] or 0.0, 12)
            )
        )
    except ZeroDivisionError:
        return None


def _failing(condition: Expr, samples: Mapping[int, Sample]) -> list[str]:
    own = {at: dict(zip(one.units, one.own.tolist(), strict=True)) for at, one in samples.items()}
    figures = _figures(condition)
    return [
        unit
        for unit in next(iter(own.values()), ())
        if _holds(condition, {figure: own[figure.position].get(unit) for figure in figures}) is False
    ]


def _described(figure: Figure, requirement: Requirement, value: float | None) -> str:
    name = requirement.measures[figure.position].name
    label = name if figure.end == "estimate" else f"{figure.end}({name})"
    return f"{label} is {'not estimable' if value is None else f'{value:.4g}'}"
