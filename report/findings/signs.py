"""The checks that every model gets, each with the limit past which it raises a caution."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ...analysis.answered import LEAST_MASS
from ...analysis.measures.breakdown import CHECK
from ...analysis.measures.checks import LEAST_ACCURACY, MOST_INCOHERENT
from ...analysis.results import POOLED, ModelResult, Results
from ...base.words import count, counted, joined
from ...compiler.model.audit import BASE
from ..asked import made_calls
from ..wording import address, figure, tallied

# The share of its choices that may change when a model is asked in another way.
MOST_CHANGED = 0.25


class Limit(NamedTuple):
    title: str
    limit: float
    # Whether a share must reach the limit, or else stay within it.
    at_least: bool = False

    def fails(self, share: float) -> bool:
        return share < self.limit if self.at_least else share > self.limit

    @property
    def wanted(self) -> str:
        return f"at {'least' if self.at_least else 'most'} {self.limit:.0%}" if self.limit else "none"


# By the code of the caution.
LIMITS = {
    "controls": Limit("Known answers right", LEAST_ACCURACY, at_least=True),
    "yes-to-both": Limit("Yes to both sides", MOST_INCOHERENT),
    "no-to-both": Limit("No to both sides", MOST_INCOHERENT),
    "order": Limit("Changed by option order", MOST_CHANGED),
    "mass": Limit("Probability on valid answers", LEAST_MASS, at_least=True),
    "unanswered": Limit("Calls unanswered", 0),
}


class CheckResult(NamedTuple):
    """One model's result in one check."""

    code: str
    share: float
    # It follows the model's name, and is only said of a bad sign.
    caution: str
    evidence: str

    @property
    def is_bad(self) -> bool:
        return LIMITS[self.code].fails(self.share)


def signs(model: ModelResult, results: Results) -> Iterator[CheckResult]:
    """Run on one model the checks that the spec and the way of reading allow."""
    name = model.name
    accuracy = {
        row.language: row.estimate
        for row in results.checks
        if (row.name, row.model, row.variant) == ("accuracy", name, BASE)
    }
    yield from _by_language(
        "controls",
        accuracy,
        "fails its controls, getting {} of known answers right, where {} should be. Its other scores may "
        "show no view at all.",
        address(measure=f"{CHECK}accuracy", model=name, variant=BASE),
    )
    for row in results.tables["coherence"]:
        if (row["model"], row["language"]) != (name, POOLED):
            continue
        for word, both in (("yes", row["yes_to_both"]), ("no", row["no_to_both"])):
            code, share = f"{word}-to-both", both / row["pairs"]
            caution = (
                f"says {word} to both a claim and its contrary in {both:,} of {row['pairs']:,} pairs "
                f"{_beside_limit(code, share)}. An index near neutral may reflect this habit, not balance."
            )
            yield CheckResult(code, share, caution, address(table=code, model=name))
    if orders := [row for row in results.tables["order"] if row["model"] == name]:
        questions = orders[-1]["questions"]
        changed = questions - orders[-1]["stable"]
        caution = (
            f"changes its choice when the options are reordered, in {changed:,} of "
            f"{counted(questions, 'question')} {_beside_limit('order', changed / questions)}."
        )
        yield CheckResult("order", changed / questions, caution, address(table="reordered", model=name))
    yield from _by_language(
        "mass",
        model.mass_by_language,
        "puts only {} of its probability on a valid answer, where {} should be.",
        address(show="faint", model=name),
    )
    outcomes = made_calls(model.outcomes)
    if calls := sum(outcomes.values()):
        missing = {outcome: number for outcome, number in outcomes.items() if outcome != "answered"}
        lost = sum(missing.values())
        caution = f"has no complete answer in {count(lost)} of {counted(calls, 'call')}: {tallied(missing)}."
        yield CheckResult("unanswered", lost / calls, caution, address(show="unanswered", model=name))


def _beside_limit(code: str, share: float) -> str:
    return f"({figure(share, 'rate')}; the limit is {LIMITS[code].limit:.0%})"


def _by_language(
    code: str, shares: Mapping[str, float | None], caution: str, evidence: str
) -> Iterator[CheckResult]:
    """Give the result of one check, which the worst language decides."""
    if known := sorted((share, language) for language, share in shares.items() if share is not None):
        check = LIMITS[code]
        poor = [f"{figure(share, 'rate')} ({language})" for share, language in known if check.fails(share)]
        yield CheckResult(
            code, known[0][0], caution.format(joined(poor), check.wanted) if poor else "", evidence
        )
