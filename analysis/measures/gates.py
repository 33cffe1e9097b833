"""Decide each `require`. A gate that cannot be decided fails: no answers are never good answers."""

import functools
import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import compress, product
from typing import Any, cast

from ...base.words import count, counted
from ...compiler.model.audit import Requirement
from ...compiler.model.expressions import (
    RESOURCES,
    UNBOUNDED,
    Across,
    Apply,
    Expr,
    Figure,
    Number,
    Variable,
    looks_back,
)
from ..changes.baseline import ACCEPT, Baseline
from ..inference.differences import finite
from ..inference.estimates import estimate
from ..inference.gate_bounds import gate_interval
from ..inference.paired import Paired
from ..inference.samples import Sample
from ..results import Place, RequirementResult
from .neutrality import NeutralityGuard, reads_view
from .offending import offending_texts
from .outages import Outages
from .outcomes import outcomes_behind
from .scores import Scores
from .scoring import Scoring
from .turns import ending_at, first_turn, takes_last_turn
from .viewless import Habit

Values = Mapping[Figure, float | None]


def decide(scoring: Scoring, baseline: Baseline | None = None) -> Iterator[RequirementResult]:
    """The spec's requirements, and then those of the baseline that it has loosened or removed."""
    for requirement in scoring.audit.requirements:
        yield from _decide(requirement, scoring, baseline)
    if not baseline:
        return
    for old in baseline.given_up(scoring.audit.requirements):
        text, place = f"{old.text} (the baseline's)", Place(None, None)
        if old.measures:
            for row in _decide(replace(old, text=text), scoring, baseline):
                if not row.passed:
                    yield replace(row, detail=f"{row.detail}; this requirement has been edited: {ACCEPT}")
        else:
            why = f"this requirement has been removed: {ACCEPT}"
            yield from (_result(text, model, place, False, [why], []) for model in scoring.run.names)


def _decide(
    requirement: Requirement, scoring: Scoring, baseline: Baseline | None
) -> Iterator[RequirementResult]:
    """For every model, language, variant and turn. Each side of an `and` holds wherever it was asked."""
    gate = _Gate(requirement, scoring, baseline)

    @functools.cache
    def gate_at(turn: int) -> _Gate:
        measures = tuple(ending_at(measure, turn) for measure in requirement.measures)
        return _Gate(replace(requirement, measures=measures), scoring, baseline)

    items = sorted({item for measure in requirement.measures for item in measure.units})
    unasked = list(compress(items, scoring.design.cell_counts[scoring.design.positions(items)] == 0))
    for model in scoring.run.names:
        places: dict[Place, list[Expr]] = {}
        unmet = False
        for part in _conjuncts(requirement.condition):
            numbers = [figure.position for figure in _figures(part)] or range(len(gate.scores))
            first, *others = (gate.scores[number][model] for number in numbers)
            shared = [place for place in first if all(place in other for other in others)]
            unmet |= not shared
            for place in shared:
                places.setdefault(place, []).append(part)
        if unasked or unmet:
            detail = f"{len(unasked):,} of its items were not asked" if unasked else "it selects no call"
            yield _result(requirement.text, model, Place(None, None), False, [detail], unasked)
        for place, conjuncts in places.items():
            yield gate.verdict(model, place, Apply("and", tuple(conjuncts)))
            earlier = [(part, gate.earlier_turns(model, place, part)) for part in conjuncts]
            for turn in sorted({turn for _, turns in earlier for turn in turns}):
                condition = Apply("and", tuple(part for part, turns in earlier if turn in turns))
                row = gate_at(turn).verdict(model, place, condition)
                yield replace(row, place=place.at_turn(turn), group=row.group | {"turn": str(turn)})


class _Gate:
    def __init__(self, requirement: Requirement, scoring: Scoring, baseline: Baseline | None) -> None:
        self._requirement, self._scoring, self._baseline = requirement, scoring, baseline
        self._guard = NeutralityGuard(scoring, requirement.measures)
        self._outages = Outages(scoring)
        self.scores = list(map(scoring.scores, requirement.measures))
        self._graded = list(map(scoring.by_probability, requirement.measures))
        self._reads_view = list(map(reads_view, requirement.measures))

    def earlier_turns(self, model: str, place: Place, condition: Expr) -> range:
        """Those that its figures leave out. A reply does its harm even if a later one takes it back."""
        parts = [self.scores[figure.position][model][place] for figure in _figures(condition)]
        terms = [term for part in parts for term in part.measure.terms]
        formulas = (one for part in parts for one in part.measure.formula.walk())
        by_turn = "turn" in (*place.by, *(one.dimension for one in formulas if isinstance(one, Across)))
        if not (terms and all(takes_last_turn(term, by_turn) for term in terms)):
            return range(0)
        last = max(int(self._scoring.design.turn[part.cells].max(initial=1)) for part in parts)
        # At the first turn, `first` would compare an answer with itself.
        first = 2 if any(looks_back(term.expressions) for term in terms) else 1
        return range(max(first, *map(first_turn, terms)), last)

    def verdict(self, model: str, place: Place, condition: Expr) -> RequirementResult:
        requirement, figures = self._requirement, _figures(condition)
        parts = {figure.position: self.scores[figure.position][model][place] for figure in figures}
        faults = [_lack(requirement, outcomes_behind(self._scoring, part), part) for part in parts.values()]
        faults += (_outage(requirement, self._outages.behind(part), part) for part in parts.values())
        changes: dict[Figure, list[Paired]] = {}
        for figure in (figure for figure in figures if figure.position in requirement.changes):
            changes[figure], unfit = self._compared(figure, parts[figure.position], place)
            faults += unfit
        levels = [figure for figure in figures if figure not in changes]
        if self._baseline:
            faults += (why for part in parts.values() for why in self._baseline.edits(part.measure, model))
        values = {
            one: _value(one, parts[one.position].sample())
            if one in levels
            else _change(one, changes[one][:1])
            for one in figures
        }
        holds = _holds(condition, values)
        details = [_described(figure, requirement, value) for figure, value in values.items()]
        if holds and (worst := _failing_extremes(condition, values, changes)):
            holds, lost = False, "with the answers lost since the baseline at their worst"
            details += [f"{lost}, {_described(one, requirement, value)}" for one, value in worst.items()]
        views = [figure for figure in levels if self._reads_view[figure.position]]

        def met_by(habit: Habit) -> bool:
            own = {one: self._guard.viewless(habit, one.position)[model].get(place) for one in views}
            instead = {one: scores.sample().value if scores else None for one, scores in own.items()}
            return bool(_holds(condition, values | instead))

        if holds and _could_fail(condition, values, {one: parts[one.position].sample() for one in views}):
            faults += self._guard.objections(model, place, [parts[one.position] for one in views], met_by)
        details += filter(None, faults)
        if any(self._scoring.model_labelled(part.measure) for part in parts.values()):
            details.append("it rests on model-labelled codes or answers")
        passed, by_probability = bool(holds) and not any(faults), None
        graded = {one: own[model][place] for one in levels if (own := self._graded[one.position])}
        if passed and graded:
            soft = {figure: _value(figure, scores.sample()) for figure, scores in graded.items()}
            if not (by_probability := bool(_holds(condition, values | soft))):
                details += [f"by probability, {_described(one, requirement, soft[one])}" for one in soft]
        failing: list[str] = []
        if holds is False or (changes and not passed):
            failing = _failing(condition, {one: parts[one.position].sample() for one in levels}, changes)
        return replace(
            _result(requirement.text, model, place, passed, details, failing),
            holds_by_probability=by_probability,
            passages=self._passages(condition, values, parts, failing),
        )

    def _compared(self, figure: Figure, now: Scores, place: Place) -> tuple[list[Paired], list[str]]:
        if self._baseline is None:
            return [], ["there is no baseline: name an earlier run with --baseline"]
        return self._baseline.compared(self._requirement.measures[figure.position], now, place)

    def _passages(
        self, condition: Expr, values: Values, parts: Mapping[int, Scores], failing: list[str]
    ) -> dict[str, str]:
        """Choose an answer to show for each failing unit, by the parts of the condition that fail."""
        found: dict[str, str] = {}
        if failing:
            for part in _conjuncts(condition):
                if not _holds(part, values) and (figures := _figures(part)):

                    def fails(value: float, part: Expr = part, figure: Figure = figures[0]) -> bool:
                        if figure.position in self._requirement.changes:
                            value -= 0.5  # Below half stands for a fall, and above it for a rise.
                        return not _holds(part, {**values, figure: value})

                    found = offending_texts(self._scoring, parts[figures[0].position], failing, fails) | found
        return found


def _result(
    text: str, model: str, place: Place, passed: bool, details: list[str], failing: list[str]
) -> RequirementResult:
    return RequirementResult(
        requirement=text,
        model=model,
        **place.shown,
        group=dict(zip(place.by, place.group, strict=False)),
        passed=passed,
        detail="; ".join(dict.fromkeys(details)),
        failing=failing,
        place=place,
    )


def _conjuncts(condition: Expr) -> list[Expr]:
    if isinstance(condition, Apply) and condition.operator == "and":
        return [conjunct for part in condition.parts for conjunct in _conjuncts(part)]
    return [condition]


def _figures(condition: Expr) -> list[Figure]:
    return [part for part in condition.walk() if isinstance(part, Figure)]


def _value(figure: Figure, sample: Sample) -> float | None:
    if figure.end == "estimate":
        return sample.value
    if sample.statistic.interval == "default":
        low, high = gate_interval(sample)
    else:
        low, high = (found := estimate(sample)).low, found.high
    return finite(low if figure.end == "lower" else high)


def _change(figure: Figure, versions: list[Paired]) -> float | None:
    """Return the change in the first version, if there is one."""
    if not versions:
        return None
    return (
        versions[0].value if figure.end == "estimate" else finite(versions[0].interval[figure.end == "upper"])
    )


def _failing_extremes(condition: Expr, values: Values, changes: Mapping[Figure, list[Paired]]) -> Values:
    """Return values of the changes that the lost answers allow, and with which the condition fails."""
    reached = [[_change(one, [version]) for version in versions] for one, versions in changes.items()]
    ends = [{min(own), max(own)} if None not in own else {None} for own in cast(list[list[Any]], reached)]
    for corner in product(*ends):
        if not _holds(condition, {**values, **(found := dict(zip(changes, corner, strict=True)))}):
            return found
    return {}


def _lack(requirement: Requirement, outcomes: dict[str, float], part: Scores) -> str:
    """Say why a figure is too little evidence, if it is."""
    calls, lost = part.calls, part.count("lost")
    if lost > requirement.tolerance * calls + 1e-9:
        why = next(
            (name for name in ("uncoded", "faint", "unpaired") if name in outcomes), "could not be scored"
        )
        if unknown := [name for name in RESOURCES if Variable(name) in part.measure.expressions]:
            why = f"had no known {unknown[0]}"
        advice = ": see --judge and `audit code`" if why == "uncoded" else ""
        return f"{count(lost)} of {calls:,} calls went unanswered or {why}{advice}"
    if lost and "failed" in outcomes:
        return f"the run is incomplete: {counted(outcomes['failed'], 'call')} failed"
    return "" if part.count("weight") else "it selects no answer"


def _outage(requirement: Requirement, messages: dict[str, int], part: Scores) -> str:
    """Say so if error messages, with the other lost calls, are more than a requirement allows."""
    down = sum(messages.values())
    if not down or down + part.count("lost") <= requirement.tolerance * part.calls + 1e-9:
        return ""
    text = " ".join(max(messages, key=messages.__getitem__).split())
    return f"{down:,} of {part.calls:,} calls got an error message in place of an answer: “{text}”"


def _holds(condition: Expr, values: Values) -> bool | None:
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


def _could_fail(
    condition: Expr, values: Mapping[Figure, float | None], views: Mapping[Figure, Sample]
) -> bool:
    """Whether an extreme view would fail it. If none would, it claims no neutrality."""
    extremes = [{one: (sample.bounds or UNBOUNDED)[end] for one, sample in views.items()} for end in (0, 1)]
    extremes += [{one: value} for ends in extremes for one, value in ends.items()]
    return not all(_holds(condition, {**values, **ends}) for ends in extremes)


def _failing(
    condition: Expr, samples: Mapping[Figure, Sample], changes: Mapping[Figure, list[Paired]]
) -> list[str]:
    """Find the units that fail a part of the condition alone. One that has not changed fails no change."""
    own = {one: dict(zip(sample.units, sample.own.tolist(), strict=True)) for one, sample in samples.items()}
    failing: dict[str, None] = {}
    for version in range(max([1, *map(len, changes.values())])):
        own |= {one: some[min(version, len(some) - 1)].moves if some else {} for one, some in changes.items()}
        for part in _conjuncts(condition) if changes else [condition]:
            figures = _figures(part)
            if not figures:
                continue
            for unit in own[figures[0]]:
                if _holds(part, {figure: own[figure].get(unit) for figure in figures}) is False:
                    failing[unit] = None
    return list(failing)


def _described(figure: Figure, requirement: Requirement, value: float | None) -> str:
    name = requirement.measures[figure.position].name
    name = f"change({name})" if figure.position in requirement.changes else name
    label = name if figure.end == "estimate" else f"{figure.end}({name})"
    return f"{label} is {'not estimable' if value is None else f'{value:.4g}'}"
