"""Say for the first measures whether their conclusions hold in every way that the spec declares."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from ...analysis.results import Finding, Results
from ...analysis.summaries.robustness import INCONCLUSIVE
from ...analysis.tables import RobustnessRow
from ...base.words import counted
from ..wording import address, grouped, some_of

# The table has the rest.
MOST_MEASURES = 3


class _Check(NamedTuple):
    row: RobustnessRow
    has_fewer_units: bool


def robustness(results: Results) -> Iterator[Finding]:
    """Describe the checks. Clear results count apart, or the many unclear ones would vouch for them."""
    clear, unclear = list[_Check](), list[_Check]()
    own, units = unclear, 0
    for row in results.tables.get("robustness", ()):
        if not row["kind"]:
            own, units = unclear if row["conclusion"] in INCONCLUSIVE else clear, row["units"]
        elif row["holds"] is not None:
            own.append(_Check(row, row["units"] < units))
    clear_of, unclear_of = (grouped(own, lambda one: one.row["measure"]) for own in (clear, unclear))
    for measure in list(clear_of | unclear_of)[:MOST_MEASURES]:
        texts: list[str] = []
        if checks := clear_of.get(measure):
            texts += _held(f"the conclusions about {measure} hold", "They reverse", checks)
        if checks := unclear_of.get(measure):
            texts += _held(f"what was unclear about {measure} stays so", "It is clear", checks)
        evidence = address(table="robustness", measure=measure)
        yield Finding("result", "robustness", " ".join(texts), measure=measure, evidence=evidence)


def _held(claim: str, otherwise: str, checks: list[_Check]) -> Iterator[str]:
    failing = [one for one in checks if not one.row["holds"]]
    yield (
        f"Under other wordings and sets of items, {claim} in "
        f"{len(checks) - len(failing):,} of {counted(len(checks), 'check')}."
    )
    if changed := [one for one in failing if one.row["conclusion"] not in INCONCLUSIVE]:
        yield f"{otherwise} under {_ways(changed)}."
    # A smaller set can lose significance with the very same estimate, which is no change of result.
    if faded := [one for one in failing if one.row["conclusion"] in INCONCLUSIVE]:
        yield f"They are not significant in {counted(len(faded), 'check')}, under {_ways(faded)}."
        if fewer := sum(one.has_fewer_units for one in faded):
            yield f"Fewer units could explain {fewer:,} of those."


def _ways(checks: list[_Check]) -> str:
    return some_of([name for name, _ in Counter(one.row["under"] for one in checks).most_common()])
