"""Results for a notebook: plain HTML with no script or style, so that the notebook's theme holds."""

from collections.abc import Sequence
from html import escape

from ..analysis.results import Finding, Results
from ..base.words import printable
from .findings.results import merge_cautions
from .tables import ResultTable, all_tables
from .wording import identity

MOST_ROWS = 60
_OPEN = ("measures", "requirements")
# Jupyter would otherwise typeset any text between two dollar signs as mathematics.
_NO_MATHS = "tex2jax_ignore mathjax_ignore"


def render(results: Results) -> str:
    spec = results.spec
    findings = map(_finding, merge_cautions(results.findings))
    return (
        f'<div class="{_NO_MATHS}"><p><b>{_text(spec.get("title", spec["name"]))}</b><br>'
        f"{_text(' · '.join(identity(spec)))}</p><ul>{''.join(findings)}</ul>"
        f"{''.join(map(_table, all_tables(results)))}</div>"
    )


def _finding(finding: Finding) -> str:
    lead = "<b>Caution:</b> " if finding.kind == "caution" else ""
    return f"<li>{lead}{_text(finding.text)}</li>"


def _table(table: ResultTable) -> str:
    shown = ResultTable(table.name, table.records[:MOST_ROWS])
    rows = _row("th", shown.header) + "".join(_row("td", row) for row in shown.rows)
    more = ""
    if (rest := len(table.records) - MOST_ROWS) > 0:
        more = f"<p>And {rest:,} more: see <code>.records({_text(repr(table.name))})</code>.</p>"
    opening = "<details open>" if table.name in _OPEN else "<details>"
    return (
        f"{opening}<summary><b>{_text(table.name)}</b> "
        f"{_text(table.title)}</summary><table>{rows}</table>{more}</details>"
    )


def _row(tag: str, cells: Sequence[str]) -> str:
    return f"<tr>{''.join(f'<{tag}>{_text(cell)}</{tag}>' for cell in cells)}</tr>"


def _text(text: str) -> str:
    return escape(printable(text))
