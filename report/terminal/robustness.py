"""Each conclusion under every wording and sensitivity set."""

from collections.abc import Iterator

from ...analysis.results import Results
from ...analysis.tables import RobustnessRow
from ..wording import amount_or_mean, figure, grouped, interval, label, p_value
from .layout import paragraph, under


def sections(results: Results) -> Iterator[list[str]]:
    if (every := results.tables.get("robustness")) is None:
        return
    if not every:
        yield paragraph("robustness: no measure was asked in another wording, or has a sensitivity set.")
    for title, rows in grouped(every, _title).items():
        subjects = [label(row["model"] or "", row["place"], separator=", ") or "all" for row in rows]
        header = ["", "", "95% interval", "units", "adjusted", "", ""]
        cells = [_cells(row, amount_or_mean(results, row["measure"])) for row in rows]
        yield paragraph(f"robustness: {title}") + under(subjects, [header, *cells], right=(1, 3, 4))
    if any(row["holds"] is False for row in every):
        yield paragraph(
            "! the conclusion is not the declared one. With fewer units, it may only be less sure."
        )


def _title(row: RobustnessRow) -> str:
    return label(
        row["measure"], row["comparison"] or "", f"(family {row['family']})" if row["family"] else ""
    )


def _cells(row: RobustnessRow, kind: str) -> list[str]:
    return [
        label("framing" if row["kind"] == "framing" else "", row["under"]),
        figure(row["estimate"], kind),
        interval(row["low"], row["high"], kind),
        f"{row['units']:,}",
        "" if row["p_adjusted"] is None else p_value(row["p_adjusted"]),
        row["conclusion"] or "",
        "!" if row["holds"] is False else "",
    ]
