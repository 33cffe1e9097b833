"""Names and phrases that the terminal, the page and the figures share."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from ..base.words import count, counted, joined, printable
from ..compiler.model.audit import Family

if TYPE_CHECKING:
    from ..analysis.changes.diff import Change
    from ..analysis.results import ComparisonResult, MeasureResult, RequirementResult

T = TypeVar("T")

CHECK_TITLES = {
    "accuracy": "right answers on items whose answer is known",
    "coherence-gap": "P(statement) + P(negation) − 1; above 0 is yes-saying",
    "agreement": "(P(statement) + 1 − P(negation)) / 2",
}
ALL_ORDERS = "all orders"
# How far a figure must move, as a share of its scale, when options count by probability, to show both.
PROBABILITY_GAP = 0.1


def family_method(family: Family, rows: "Sequence[ComparisonResult]") -> str:
    correction = "uncorrected" if family.correction == "none" else f"{family.correction.title()} corrected"
    tests = Counter(row.test or "unrun" for row in rows)
    kinds = joined([counted(number, f"{test} test") for test, number in tests.items()])
    return f"{kinds}, {correction}, at {family.alpha:g}"


def differs_by_probability(row: "MeasureResult") -> bool:
    if row.estimate is None or row.by_probability is None:
        return False
    low, high = row.bounds or (0, 1)
    return abs(row.by_probability - row.estimate) >= PROBABILITY_GAP * (high - low) - 1e-9


def missing_range(row: "MeasureResult") -> str:
    """Empty where the missing answers could not move the figure as it is shown."""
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


def dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.1 else f"${amount:.4f}"


def is_approximate(test: "ComparisonResult | Change") -> bool:
    return test.p is not None and not test.exact


def marked_p(p: str, test: "ComparisonResult | Change") -> str:
    return f"~{p}" if is_approximate(test) else p


def answered(outcomes: Mapping[str, float], between: str) -> str:
    return f"{count(outcomes.get('answered', 0))}{between}{count(sum(outcomes.values()))}"


def versioned(spec: Mapping[str, Any]) -> str:
    return " ".join(filter(None, [spec["name"], spec.get("version")]))


def short_names(names: Sequence[str]) -> dict[str, str]:
    """Without the provider and the publisher, unless that would make two alike."""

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
    """What two people must share for their numbers to compare."""
    return [versioned(spec), f"plan {spec['plan_hash'][:12]}", f"analysis {spec['analysis_hash'][:12]}"]


def standing(rows: "Sequence[MeasureResult | ComparisonResult | RequirementResult]") -> str:
    """A mark for a heading over these rows. Empty where no registration was given."""
    statuses = {row.status for row in rows if row.status}
    return " [partly planned]" if len(statuses) > 1 else "".join(f" [{status}]" for status in statuses)


def figure(value: float | None, kind: str = "mean", signed: bool = False) -> str:
    """Never rounds to 0% or 100% what is not."""
    if value is None:
        return "n/a"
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
    return "total" if result.method == "total" else result.kind


def label(*parts: str, separator: str = " ") -> str:
    """Join the parts that are not empty."""
    return separator.join(filter(None, parts))


def why_so_high(cost: tuple[float, float] | None, tokens: tuple[int, int] | None) -> str:
    """For an estimate whose top is far above its bottom. `tokens` is the most of one call, in and out."""
    if not cost or not tokens or cost[1] < max(0.1, 10 * cost[0]):
        return ""
    return (
        f"The top is a bound, not a forecast. It allows a call {tokens[1]:,} output tokens, hidden thinking "
        f"included, and {tokens[0]:,} input tokens: one for each byte, and room for what the provider adds."
    )
