"""Whether a gate could pass at all, which is known before any call is made."""

import math
from collections.abc import Iterator

from ...base.words import counted
from ...dsl.diagnostics import Diagnostic
from ..model.audit import Measure
from ..model.expressions import Apply, Expr, Figure, Number
from .design import Design, warning

_TAIL = 0.025
_MIRRORED = {"less": "greater", "at_most": "at_least", "greater": "less", "at_least": "at_most"}


def unreachable_gates(design: Design) -> Iterator[Diagnostic]:
    for requirement in design.audit.requirements:
        for end, position, value in _limits(requirement.condition):
            measure, is_change = requirement.measures[position], position in requirement.changes
            if found := _shortfall(measure, end, value, is_change):
                message, fix = found
                yield warning(
                    "unreachable-gate",
                    message,
                    requirement.span,
                    fix,
                    "An interval has width even when no answer " + ("changes." if is_change else "is wrong."),
                )


def _shortfall(measure: Measure, end: str, value: float, is_change: bool) -> tuple[str, str] | None:
    if measure.interval != "default":
        return None
    if measure.bounds is None and measure.kind == "mean":
        fix = "add `interval bootstrap`, or bound a share, as in `mean(seconds > 2)`"
        return f"`{measure.name}` has no limits, so its `{end}` has no value and every model fails this", fix
    is_share = is_change and measure.has_count and not measure.is_total
    if not (bounds := (0.0, 1.0) if is_share else measure.bounds):
        return None
    if measure.kind == "formula" and not is_change:
        return None
    (low, high), units = bounds, len(set(measure.units.values()))
    best = 0 if is_change else low if end == "upper" else high
    margin = (value - best if end == "upper" else best - value) / (high - low or 1)
    # Gaffke's bound reaches this far from a perfect record, or from no change.
    if not 0 < margin < 1 - _TAIL ** (1 / units):
        return None
    who = "a run that repeats its baseline's answers" if is_change else "a perfect model"
    return (
        f"with {counted(units, 'unit')}, even {who} fails this",
        f"give it at least {math.ceil(math.log(_TAIL, 1 - margin)):,} units, or loosen it",
    )


def _limits(condition: Expr) -> Iterator[tuple[str, int, float]]:
    """Find each end of an interval that must stay within a number: the end, the measure and the number."""
    match condition:
        case Apply("and", parts):
            for part in parts:
                yield from _limits(part)
        case Apply(operator, [number, Figure() as figure]) if operator in _MIRRORED and _is_number(number):
            yield from _limits(Apply(_MIRRORED[operator], (figure, number)))
        case Apply("less" | "at_most", [Figure("upper", position), most]) if _is_number(most):
            yield "upper", position, most.evaluate(lambda number: number.value)
        case Apply("greater" | "at_least", [Figure("lower", position), least]) if _is_number(least):
            yield "lower", position, least.evaluate(lambda number: number.value)
        case _:
            pass


def _is_number(part: Expr) -> bool:
    if isinstance(part, Apply):
        return part.operator == "negative" and _is_number(part.parts[0])
    return isinstance(part, Number)
