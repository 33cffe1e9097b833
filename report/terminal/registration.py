"""How results stand against a registration, in the terminal."""

from ...analysis.results import Results
from ...analysis.tables import StandingRow
from ..wording import versioned
from .layout import paragraph

MOST_LISTED = 20


def section(results: Results, everything: bool) -> list[str]:
    if not (registration := results.registration):
        return []
    standings = sorted(results.tables.get("registration", []), key=lambda row: row["status"] == "planned")
    changes = [
        paragraph(f"{row['kind']} {row['name']}: {row['change']}", "  ") for row in registration["changes"]
    ]
    return [
        f"registered: {versioned(registration)}",
        f"  {registration['origin']}",
        *_listing("registration", [_standing(row) for row in standings], everything),
        "",
        "changed since" if changes else "nothing has changed since",
        *_listing("changes", changes, everything),
    ]


def _standing(row: StandingRow) -> list[str]:
    why = f": {row['why']}" if row["why"] else ""
    return paragraph(f"{row['kind']} {row['name']}{why}", f"  {row['status']:<14}  ")


def _listing(table: str, entries: list[list[str]], everything: bool) -> list[str]:
    shown = entries if everything else entries[:MOST_LISTED]
    lines = [line for entry in shown for line in entry]
    if more := len(entries) - len(shown):
        lines.append(f"  and {more:,} more: see --table {table}")
    return lines
