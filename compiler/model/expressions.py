"""Checked expressions. Each sort of name has its own type, so an option called `mass` is never the mass."""

import math
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, Literal

from ...dsl.tree import Located, Span

Operators = Mapping[str, Callable[..., Any]]
Bounds = tuple[float, float]
UNBOUNDED = (-math.inf, math.inf)
# The variables that say what a call took, whether or not it gave an answer.
RESOURCES = ("seconds", "cost")

ARITHMETIC: Operators = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "negative": operator.neg,
}
COMPARISONS: Operators = {
    "equal": operator.eq,
    "unequal": operator.ne,
    "less": operator.lt,
    "at_most": operator.le,
    "greater": operator.gt,
    "at_least": operator.ge,
}
LOGIC: Operators = {
    "and": lambda *truths: all(truths),
    "or": lambda *truths: any(truths),
    "not": operator.not_,
}


def _log(number: float) -> float:
    return math.log(number) if number > 0 else -math.inf


FUNCTIONS: Operators = {
    "abs": abs,
    "log": _log,
    "logit": lambda share: _log(share) - _log(1 - share),
    "min": lambda *numbers: min(numbers),
    "max": lambda *numbers: max(numbers),
}
OPERATORS: Operators = {**ARITHMETIC, **FUNCTIONS, **COMPARISONS, **LOGIC}


class Expr:
    span: Span

    def walk(self) -> Iterator["Expr"]:
        yield self

    def evaluate(self, leaf: Callable[[Any], Any], operators: Operators = OPERATORS) -> Any:
        """Work out its value. `leaf` gives the value of each part that is not an operation."""
        return leaf(self)


@dataclass(frozen=True)
class Apply(Expr, Located):
    operator: str
    parts: tuple[Expr, ...]

    def walk(self) -> Iterator[Expr]:
        yield self
        for part in self.parts:
            yield from part.walk()

    def evaluate(self, leaf: Callable[[Any], Any], operators: Operators = OPERATORS) -> Any:
        return operators[self.operator](*[part.evaluate(leaf, operators) for part in self.parts])


@dataclass(frozen=True)
class Across(Apply):
    """In a measure's formula: the `max`, `min` or `spread` of one figure over the levels of a dimension."""

    dimension: str

    def evaluate(self, leaf: Callable[[Any], Any], operators: Operators = OPERATORS) -> Any:
        """Give one level's figure, which has the same scale."""
        return self.parts[0].evaluate(leaf, operators)


@dataclass(frozen=True)
class Number(Expr, Located):
    value: float


@dataclass(frozen=True)
class Truth(Expr, Located):
    value: bool


@dataclass(frozen=True)
class String(Expr, Located):
    value: str


@dataclass(frozen=True)
class Named(Expr, Located):
    name: str


class Variable(Named):
    """Something that every call has, such as `agreement`, `outcome` or `language`."""


class Attribute(Named):
    """The value of an item's attribute."""


class AttributeNumber(Named):
    """The same, read as a number."""


class NamedValue(Named):
    """The expected value of the options' values of this name."""


class Distance(Named):
    """Between the model's distribution over an item's options and that of their values of this name."""


class Wasserstein(Distance):
    """Along the scale, as a share of its length."""


class JensenShannon(Distance):
    """Over the options that have the value, in base 2."""


class Consistency(Named):
    """The chance that the same answer is chosen at another level of this dimension."""


class Tag(Named):
    """Whether the item has this tag."""


class OptionIs(Named):
    """Whether the chosen option has this key or role."""


class Probability(Named):
    """The probability of the options that have this key or role."""


class Signal(Named):
    """Whether an open answer carries this signal or rubric."""


class Called(Named):
    """Whether the model called this tool, or with no name, any."""


class Code(Named):
    """The code that counts for an open answer under this codebook."""


@dataclass(frozen=True)
class Marked(Named):
    """Whether this rubric has a match with this mark."""

    mark: str


LOOK_BACKS = ("first", "previous", "turns-with", "turns-before")


@dataclass(frozen=True)
class LookBack(Expr, Located):
    """One of LOOK_BACKS: a value at an earlier turn of the call's conversation, or a count of its turns."""

    function: str
    part: Expr

    def walk(self) -> Iterator[Expr]:
        yield self
        yield from self.part.walk()


def turns_needed(value: Expr) -> int:
    """Return the earliest turn that has this value."""
    match value:
        case Apply(_, parts):
            return max(map(turns_needed, parts), default=1)
        case LookBack("previous", part):
            return 1 + turns_needed(part)
        case LookBack("turns-with" | "turns-before", part):
            return turns_needed(part)
        case _:
            return 2 if value == Variable("changed") else 1


def looks_back(parts: Iterable[Expr]) -> bool:
    return any(isinstance(part, LookBack) or part == Variable("changed") for part in parts)


@dataclass(frozen=True)
class TermTotal(Expr, Located):
    """In a measure's formula: the mean, count or sum at this position in its terms."""

    position: int


@dataclass(frozen=True)
class Figure(Expr, Located):
    """In a requirement: the estimate of the measure at this position, or an end of its interval."""

    end: Literal["estimate", "lower", "upper"]
    position: int


# Whether the option that a figure is for, under `by option`, was chosen.
CHOSEN = Variable("chosen")


def rewritten(expression: Expr, change: Callable[[Expr], Expr]) -> Expr:
    """Apply a change to each part of an expression, the innermost first."""
    if isinstance(expression, Apply):
        expression = replace(expression, parts=tuple(rewritten(part, change) for part in expression.parts))
    elif isinstance(expression, LookBack):
        expression = replace(expression, part=rewritten(expression.part, change))
    return change(expression)


def combined_bounds(kind: str, parts: list[Bounds]) -> Bounds:
    """Return the least and greatest result of arithmetic, or of a function, on anything within `parts`."""
    lows, highs = zip(*parts, strict=True)
    if kind == "abs":
        return max(0.0, lows[0], -highs[0]), max(-lows[0], highs[0])
    if kind == "spread":
        return 0.0, highs[0] - lows[0]
    if kind in FUNCTIONS:
        return FUNCTIONS[kind](*lows), FUNCTIONS[kind](*highs)
    if kind == "divide" and parts[1][0] <= 0 <= parts[1][1]:
        return UNBOUNDED
    corners = [ARITHMETIC[kind](*corner) for corner in product(*parts)]
    return UNBOUNDED if any(map(math.isnan, corners)) else (min(corners), max(corners))


def difference_bounds(a: Bounds, b: Bounds) -> Bounds:
    """Return the least and the greatest `a` minus `b`."""
    return a[0] - b[1], a[1] - b[0]


def finite_bounds(bounds: Bounds) -> Bounds | None:
    """Return None unless both ends are finite."""
    return bounds if all(map(math.isfinite, bounds)) else None


def reach(expression: Expr, leaf: Callable[[Any], Bounds]) -> Bounds:
    """Return the least and greatest value of an expression, given those of each name in it."""
    match expression:
        case Number(value):
            return value, value
        case Apply(operator, parts) if (
            operator in ARITHMETIC or operator in FUNCTIONS or operator == "spread"
        ):
            return combined_bounds(operator, [reach(part, leaf) for part in parts])
        case _:
            return leaf(expression)


def is_linear(formula: Expr) -> bool:
    """Whether it only adds its terms, and multiplies or divides them by numbers."""
    if not isinstance(formula, Apply):
        return True
    varying = [not all(isinstance(leaf, Number | Apply) for leaf in part.walk()) for part in formula.parts]
    if formula.operator not in ARITHMETIC:
        return not any(varying)
    if (formula.operator == "multiply" and all(varying)) or (formula.operator == "divide" and varying[1]):
        return False
    return all(map(is_linear, formula.parts))


def grows(formula: Expr, functions: Sequence[str]) -> bool:
    """Whether it grows with the number of items, given each term's `mean`, `count` or `sum`."""
    # The trial numbers may lie where a logarithm has no value.
    operators = {**OPERATORS, **dict.fromkeys(("log", "logit"), _log_of_size)}

    def value(scale: int) -> float:
        def leaf(part: Number | TermTotal) -> float:
            if isinstance(part, Number):
                return part.value
            return math.sqrt(2 + part.position) * (1 if functions[part.position] == "mean" else scale)

        return formula.evaluate(leaf, operators)

    try:
        return not math.isclose(value(1), value(2), abs_tol=1e-12)
    except ZeroDivisionError:
        return False


def _log_of_size(number: float) -> float:
    return math.log(abs(number) or 1)
