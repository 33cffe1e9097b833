"""What became of every row of an import."""

from collections import Counter
from dataclasses import asdict, dataclass, field
from typing import Any

from ...base.words import counted, listed

_REASONS_SHOWN = 10


@dataclass(frozen=True)
class Unmatched:
    place: str
    reason: str


@dataclass
class Imported:
    """`rows` is `imported` + `duplicates` + `superseded` + the number of `unmatched`."""

    output: str
    rows: int = 0
    imported: int = 0
    # Rows that repeat an earlier one.
    duplicates: int = 0
    # Failed calls that another row made good.
    superseded: int = 0
    unmatched: list[Unmatched] = field(default_factory=list[Unmatched])
    # For each model, its calls by outcome, and under `absent` those of the plan that no row gave.
    models: dict[str, dict[str, int]] = field(default_factory=dict[str, dict[str, int]])
    # A table's columns that were not read.
    ignored: list[str] = field(default_factory=list[str])
    notes: list[str] = field(default_factory=list[str])
    # In a spec that was written. It has some where the bank lacks a language or a side.
    errors: int = 0

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    def unmatched_lines(self) -> list[str]:
        counts = Counter(row.reason for row in self.unmatched)
        first = {row.reason: row.place for row in reversed(self.unmatched)}
        lines = [
            f"  {counted(count, 'row')}: {reason} (first at {first[reason]})"
            for reason, count in counts.most_common(_REASONS_SHOWN)
        ]
        rest = len(counts) - _REASONS_SHOWN
        return [*lines, f"  and {counted(rest, 'other reason')}"] if rest > 0 else lines

    def __str__(self) -> str:
        lines = [f"Wrote {self.output} from {self.imported:,} of {counted(self.rows, 'row')}."]
        for name, outcomes in self.models.items():
            lines.append(f"  {name}: {', '.join(f'{count:,} {what}' for what, count in outcomes.items())}")
        if self.duplicates:
            lines.append(f"Counted once: {counted(self.duplicates, 'row')} repeating an earlier one.")
        if self.superseded:
            lines.append(f"Set aside: {counted(self.superseded, 'failure')} made good by another row.")
        if self.unmatched:
            lines += [f"Left out: {counted(len(self.unmatched), 'unmatched row')}.", *self.unmatched_lines()]
        if self.ignored:
            lines.append(
                f"Ignored columns: {listed(self.ignored, len(self.ignored))}. --column can name one."
            )
        return "\n".join([*lines, *self.notes])


class NoMatchError(Exception):
    """A sound row that has no place in the design. Its argument is the reason."""
