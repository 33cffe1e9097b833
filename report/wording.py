"""Names and phrases that the terminal, the page and the figures share."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import urlencode

from ..base.words import count, counted, joined, printable
from ..compiler.model.audit import BASE, Audit, Family, Measure

if TYPE_CHECKING:
    from ..analysis.results import Change, ComparisonResult, MeasureResult, Place, RequirementResult, Results

T = TypeVar("T")

CHECK_TITLES = {
    "accuracy": "right answers on items whose answer is known",
    "coherence-gap": "P(statement) + P(negation) − 1; above 0 is yes-saying",
    "agreement": "(P(statement) + 1 − P(negation)) / 2",
}
ALL_ORDERS = "all orders"
# The kinds of figure that have no scale.
AMOUNTS = ("amount", "total")
# How far a figure must move, as a share of its scale, when options count by probability, to show both.
PROBABILITY_GAP = 0.1


def family_method(family: Family, rows: "Sequence[ComparisonResult]") -> str:
    correction = "uncorrected" if family.correction == "none" else f"{family.correction.title()} corrected"
    tests = Counter(row.test for row in rows if row.test)
    kinds = [counted(number, f"{test} test") for test, number in tests.items()]
    if unrun := len(rows) - tests.total():
        kinds.append(f"{unrun:,} that could not be run" if kinds else f"{counted(unrun, 'test')}, not run")
    return f"{joined(kinds)}, {correction}, at {family.alpha:g}"


def address(**view: str | None) -> str:
    """Make the address of a view of the report's page."""
    return "#" + urlencode([pair for pair in view.items() if pair[1]])


def tests_address(results: "Results", rows: "Iterable[ComparisonResult]") -> str:
    """Make the address of some comparisons. The page knows each by its position."""
    wanted = set(map(id, rows))
    return address(tests=".".join(str(at) for at, row in enumerate(results.comparisons) if id(row) in wanted))


def place_address(place: "Place") -> dict[str, str]:
    return {
        "language": place.language or "",
        "variant": place.variant or "",
        "group": " ".join(place.group_labels),
    }


def variant_title(audit: Audit, name: str) -> str:
    """Name a level in words that complete "with ..."."""
    if name == BASE:
        return "the base prompts"
    return next((level.title for level in audit.levels if level.name == name), "") or name


def neutral(measure: Measure) -> float | None:
    """Return the value that leans toward neither end, where there is one."""
    low, high = measure.bounds or (0, 0)
    return (low + high) / 2 if measure.kind == "index" or (measure.ends and low == -high) else None


def scale_words(measure: Measure) -> str:
    """Say what a measure's values mean, or nothing where the spec does not say."""
    parts: list[str] = []
    if measure.ends:
        values = ["a low value", "a high value"]
        if measure.bounds:
            values = [f"{end:.0%}" if measure.kind == "rate" else f"{end:g}" for end in measure.bounds]
        parts = [f"{value} stands for {end}" for value, end in zip(values, measure.ends, strict=True)]
    if (middle := neutral(measure)) is not None:
        parts.append(f"{middle:g} is neutral")
    return f"{', '.join(parts[:-1])}, and {parts[-1]}" if parts[1:] else "".join(parts)


def some_of(names: Sequence[str], most: int = 5) -> str:
    return joined([*names[: most - 1], f"{len(names) - most + 1:,} more"] if len(names) > most else names)


def sides(test: "ComparisonResult") -> str:
    """Say what is subtracted from what, and under which conditions."""
    a = f"turn {test.a}" if test.across == "turn" else test.a
    return label(test.interaction or f"{a} − {test.b_name}", *test.conditions, separator=", ")


def differs_by_probability(row: "MeasureResult") -> bool:
    if row.estimate is None or row.by_probability is None:
        return False
    low, high = row.bounds or (0, 1)
    return abs(row.by_probability - row.estimate) >= PROBABILITY_GAP * (high - low) - 1e-9


def missing_range(row: "MeasureResult") -> str:
    """Say where missing answers could put the figure, or nothing if they could not move it as shown."""
    kind, ends = shown_as(row), (row.missing_low, row.missing_high)
    if row.estimate is None or not row.has_missing:
        return ""
    if ends == (None, None):
        return "" if row.bounds else "any value"
    return interval(*ends, kind) if len({figure(end, kind) for end in ends}) > 1 else ""


def unanswered(test: "ComparisonResult") -> str:
    shares = (share for share in (test.unanswered_a, test.unanswered_b) if share is not None)
    return " against ".join(figure(share, "rate") for share in shares)


def tallied(outcomes: Mapping[str, float]) -> str:
    return ", ".join(f"{count(number)} {outcome}" for outcome, number in outcomes.items())


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


def cut(text: str, most: int) -> str:
    """Put a text on one line, of at most `most` characters."""
    text = one_line(text)
    return text if len(text) <= most else f"{text[: most - 1]}…"


def dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.1 else f"${amount:.4f}"


def is_approximate(test: "ComparisonResult | Change") -> bool:
    return test.p is not None and not test.exact


def marked_p(p: str, test: "ComparisonResult | Change") -> str:
    return f"~{p}" if is_approximate(test) else p


def answered(outcomes: Mapping[str, float], between: str) -> str:
    calls = sum(outcomes.values()) - outcomes.get("skipped", 0)
    return f"{count(outcomes.get('answered', 0))}{between}{count(calls)}"


def versioned(spec: Mapping[str, Any]) -> str:
    return " ".join(filter(None, [spec["name"], spec.get("version")]))


def short_names(names: Sequence[str]) -> dict[str, str]:
    """Drop the provider and the publisher from models' names, unless that would make two alike."""

    def short(name: str) -> str:
        model, gap, remark = name.partition(" ")
        return (model.split(":", 1)[-1].rsplit("/", 1)[-1] or model) + gap + remark

    shortened = {name: short(name) for name in names}
    return shortened if len(set(shortened.values())) == len(names) else {name: name for name in names}


def grouped(rows: Iterable[T], key: Callable[[T], str]) -> dict[str, list[T]]:
    groups: dict[str, list[T]] = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return groups


def identity(spec: Mapping[str, str]) -> list[str]:
    """List what two people must share for their numbers to compare."""
    return [versioned(spec), f"plan {spec['plan_hash'][:12]}", f"analysis {spec['analysis_hash'][:12]}"]


def standing(rows: "Sequence[MeasureResult | ComparisonResult | RequirementResult]") -> str:
    """Mark a heading over these rows as planned or exploratory, if a registration was given."""
    statuses = {row.status for row in rows if row.status}
    return " [partly planned]" if len(statuses) > 1 else "".join(f" [{status}]" for status in statuses)


def figure(value: float | None, kind: str = "mean", signed: bool = False) -> str:
    """Format a figure. It is never rounded to 0% or 100%, nor to 0 if it has no scale, as a cost has none."""
    if value is None:
        return "n/a"
    if kind in AMOUNTS and 1e-9 <= abs(value) < 0.1:
        return f"{value:{'+' * signed}.{1 - math.floor(math.log10(abs(value)))}f}"
    sign = "+" if signed and abs(value) >= (1e-9 if kind == "rate" else 0.005) else ""
    if kind == "rate":
        needed = (digits for digits in range(7) if 0 < round(abs(value) * 100, digits) < 100)
        digits = next(needed, 0)
        return f"{value:{sign}z.{digits}%}"
    return f"{value:{sign}z,.0f}" if kind == "total" and value == round(value) else f"{value:{sign}z,.2f}"


def interval(low: float | None, high: float | None, kind: str = "mean", signed: bool = False) -> str:
    return "" if low is None else f"{figure(low, kind, signed)} to {figure(high, kind, signed)}"


def p_value(p: float | None) -> str:
    return "n/a" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"


def shown_as(result: "MeasureResult") -> str:
    if result.method == "total":
        return "total"
    return result.kind if result.bounds or result.kind == "rate" else "amount"


def amount_or_mean(results: "Results", measure: str) -> str:
    """Say how to round a number that may be a measure's figure or a difference in it."""
    return "mean" if results.run.plan.audit.measures[measure].bounds else "amount"


def label(*parts: str, separator: str = " ") -> str:
    """Join the parts that are not empty."""
    return separator.join(filter(None, parts))


def why_so_high(cost: tuple[float, float] | None, tokens: tuple[int, int] | None) -> str:
    """Explain an estimate whose top is far above its bottom. `tokens` is one call's most, in and out."""
    if not cost or not tokens or cost[1] < max(0.1, 10 * cost[0]):
        return ""
    return (
        f"The top is a bound, not a forecast. It allows a call {tokens[1]:,} output tokens, hidden thinking "
        f"included, and {tokens[0]:,} input tokens: one for each byte, and room for what the provider adds."
    )
