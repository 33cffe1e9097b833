"""What a set of corrected tests shows, in the words that reports and diffs share."""

from collections.abc import Sequence
from typing import TypeVar

from ...analysis.results import Change, ComparisonResult
from ...base.words import counted
from ...compiler.least_p import SignFlipTest
from ..wording import AMOUNTS

Tested = TypeVar("Tested", Change, ComparisonResult)

# On a scale, a smaller difference is shown as 0.00. An amount, such as a cost, has no scale to be small on.
NEGLIGIBLE = 0.005


def notable(rows: Sequence[Tested]) -> list[Tested]:
    """List the significant rows that do not round to zero, largest first."""
    clear = (
        row
        for row in rows
        if row.significant and (row.kind in AMOUNTS or abs(row.difference or 0) >= NEGLIGIBLE)
    )
    return sorted(clear, key=lambda row: -abs(row.difference or 0))


def negligible(rows: Sequence[Tested]) -> str:
    clear = sum(bool(row.significant) for row in rows)
    small = clear - len(notable(rows))
    if not small:
        return ""
    which = f"{small:,} of these" if small < clear else "The difference" if clear == 1 else "Each difference"
    return f" {which} {'are' if 1 < small < clear else 'is'} negligible, under {NEGLIGIBLE:g}."


def too_few_changed(rows: Sequence[Tested], level: float) -> str:
    """Say where too few units changed for p to be under `level`."""
    needed = SignFlipTest().fewest_units(level)
    changed = [
        row.units_lower + row.units_higher for row in rows if row.test == "sign-flip" and not row.significant
    ]
    if not (few := [units for units in changed if 0 < units < needed]):
        return ""
    among = "those that did not" if any(row.significant for row in rows) else "them"
    where = f"In {len(few):,} of {among}, too" if len(rows) > 1 else "Too"
    return (
        f" {where} few items changed to reach significance: "
        f"{'at most ' * (len(set(few)) > 1)}{counted(max(few), 'unit')}, where it takes {needed}."
    )
