"""Names from a table that look like one name and are two, such as `Pro` among `pro`."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from ...dsl.diagnostics import Diagnostic
from ...dsl.tree import Span
from ..model.audit import Audit
from ..project.cells import is_dash, without_full_stop
from ..project.sheets import column_key
from ..project.tables import ONLY_A_DASH, Table, TableRow
from ..resolve.heads import LIST_GAP

_DASHES = re.compile("[‐‒–—−]")


def stray_spellings(audit: Audit, tables: Sequence[Table]) -> Iterator[Diagnostic]:
    """Report a second spelling of a tag, role or attribute, which would make a second group."""
    if all(table.literal for table in tables):
        return
    uses: dict[str, list[tuple[str, Span]]] = defaultdict(list)
    for item in audit.items.values():
        uses["tag"] += [(tag, item.span) for tag in item.tags]
        uses["role"] += [(role, option.span) for option in item.options for role in option.roles]
        for name, value in item.attributes.items():
            uses[f"value of `{name}`"].append((value, item.span))
    for kind, found in uses.items():
        spans, counts = dict(reversed(found)), Counter(name for name, _ in found)
        usual: dict[str, str] = {}
        for name, _ in counts.most_common():
            if (
                first := usual.setdefault(_DASHES.sub("-", without_full_stop(column_key(name))), name)
            ) != name:
                # The spec may have the rarer spelling, and the table the usual one.
                for row, column, odd in _cells(tables, name) or _cells(tables, first):
                    fix = f"another {kind} is `{first if odd == name else name}`: spell the two the same way"
                    yield row.mistake(column, f"`{odd}`", fix, spans[name]).diagnostic
                break
            if is_dash(name) and kind.startswith("value") and "+" not in counts:
                for row, column, _ in _cells(tables, name):
                    yield row.mistake(column, *ONLY_A_DASH, spans[name]).diagnostic
                break


def _cells(tables: Iterable[Table], name: str) -> list[tuple[TableRow, str, str]]:
    """Return the first cell that the spec read and that holds the name, if any does."""
    for table in tables:
        for line, cells in table.lines:
            for column, lines in table.used.items():
                cell = cells[table.positions[column]]
                if line in lines and name in cell and name in (cell, *LIST_GAP.split(cell)):
                    return [(TableRow(table, line, cells), column, name)]
    return []
