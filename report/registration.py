"""How results stand against a registration, in the terminal."""

from ..analysis.results import Results
from .text import paragraph

MOST_LISTED = 20


def section(results: Results, everything: bool) -> list[str]:
    if not (registration := results.registration):
        return []
    facts = " ".join(filter(None, [registration["name"], registration["version"]]))
    lines = [f"registered: {facts}", f"  {registration['origin']}"]
    standings = sorted(results.tables["registration"], key=lambda row: row["status"] == "planned")
    listings = {
        "registration": [
            (
                f"  {row['status']:<14}  ",
                f"{row['kind']} {row['name']}" + f": {row['why']}" * bool(row["why"]),
            )
            for row in standings
        ],
        "changes": [
            ("  ", f"{row['kind']} {row['name']}: {row['change']}") for row in registration["changes"]
        ],
    }
    for table, rows in listings.items():
        if table == "changes":
            lines += ["", "changed since" if rows else "nothing has changed since"]
        for lead, text in rows[: None if everything else MOST_LISTED]:
            lines += paragraph(text, lead)
        if len(rows) > MOST_LISTED and not everything:
            lines.append(f"  and {len(rows) - MOST_LISTED:,} more: see --table {table}")
    return lines
