"""What `audit power` prints."""

from collections.abc import Sequence

from ...analysis.inference.sample_sizes import SampleSize
from ...base.words import counted
from ..wording import grouped, label
from .layout import paragraph, stacked, under


def render(sizes: Sequence[SampleSize], effect: float, power: float) -> str:
    sections = [
        paragraph(f"Items needed to detect a difference of {effect:g}, with a chance of {power:.0%}.")
    ]
    for family, rows in grouped(sizes, lambda row: row.family).items():
        table = [["", "pilot units", "deviation", "units", "items", ""], *map(_row, rows)]
        known = [row.items_needed for row in rows if row.items_needed]
        most = (
            f", and {counted(max(known), 'item')} serve {'all' if len(known) == len(rows) else 'those below'}"
            if known
            else ""
        )
        heading = paragraph(f"family {family}: corrected for {counted(rows[0].tests, 'test')}{most}")
        sections.append(
            heading
            + under(
                [label(row.measure, row.model, separator=": ") for row in rows], table, right=(1, 2, 3, 4)
            )
        )
    note = "This assumes new items like the pilot's. Each further model adds tests, and so a few items."
    return stacked([*sections, paragraph(note)])


def _row(row: SampleSize) -> list[str]:
    return [
        label(
            row.place,
            f"vs {row.b:g}" if isinstance(row.b, float) else label(row.a, str(row.b), separator=" − "),
        ),
        f"{row.pilot_units:,}",
        "" if row.deviation is None else f"{row.deviation:.3f}",
        *("?" if count is None else f"{count:,}" for count in (row.units_needed, row.items_needed)),
        row.reason or "",
    ]
