"""What `audit doctor` found, for a terminal."""

from typing import Any

from ...base.words import counted
from ..wording import dollars
from .layout import paragraph, stacked


def render_checkup(checkup: dict[str, Any]) -> str:
    checks, lines = checkup["checks"], list[str]()
    width = max(len(check["name"]) for check in checks)
    for check in checks:
        status = check["status"].replace("flaw", "FLAW")
        start = f"  {status:<7}  {check['name']:<{width}}  "
        lines += paragraph(check["detail"], start) + paragraph(check["hint"], " " * len(start))
    flaws = sum(check["status"] == "flaw" for check in checks)
    found = f"{counted(flaws, 'flaw')} found." if flaws else "No flaw was found."
    cost = "at an unknown price" if checkup["cost"] is None else f"for {dollars(checkup['cost'])}"
    summary = f"{found} It took {counted(checkup['calls'], 'call')}, {cost}."
    if not checkup["complete"]:
        summary += " For the other checks, give a larger --budget."
    return stacked([paragraph(checkup["model"]), lines, paragraph(summary)])
