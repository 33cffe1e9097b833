"""Choose parts of the results by name."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from ..base.errors import UsageError
from ..base.words import listed, nearest
from .findings import findings
from .results import Record, Results

T = TypeVar("T")


def pick(kind: str, name: str, known: Mapping[str, T]) -> T:
    if name not in known:
        hint = f"It has {listed(known, 100) or 'none'}."
        if guess := nearest(name, known):
            hint = f"Did you mean `{guess}`? {hint}"
        raise UsageError(f"the report has no {kind} {name}", hint)
    return known[name]


def narrowed(results: Results, measures: Sequence[str], families: Sequence[str]) -> Results:
    audit = results.run.plan.audit
    tested = {name: {test.measure for test in family.comparisons} for name, family in audit.families.items()}
    kept = {pick("measure", name, audit.measures).name for name in measures}
    kept = kept.union(*(pick("family", name, tested) for name in families))
    families = families or [name for name in tested if tested[name] <= kept]
    rankings = [name for name, ranked in audit.rankings.items() if set(ranked) <= kept]

    def belongs(record: Record) -> bool:
        if "ranking" in record:
            return record["ranking"] in rankings
        return record.get("measure") in kept or record.get("measure") not in audit.measures

    part = replace(
        results,
        measures=[row for row in results.measures if row.name in kept],
        comparisons=[row for row in results.comparisons if row.family in families],
        tables={name: list(filter(belongs, records)) for name, records in results.tables.items()},
    )
    return replace(part, findings=findings(part))
