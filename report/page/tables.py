"""The page's tables: those of the results, and lists of the cases that a sentence counts."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

import numpy as np

from ...analysis.answered import Answered
from ...analysis.measures.checks import same_answers, same_to_both
from ...analysis.results import Results
from ...analysis.summaries.shifts import Questions, order_levels, other_levels
from ...analysis.tables import Record
from ...compiler.model.audit import BASE
from ..tables import ResultTable, all_tables
from .blocks import Block

# Paper gets this many rows of each table, and all those of the one that is open.
PRINTED_ROWS = 100
# The columns that name a row, where it begins with them.
_NAMES = {
    *("family", "measure", "across", "a", "b", "model", "other", "language", "variant", "group", "item"),
    *("claim", "choice", "side", "framing", "signal", "rubric", "ranking", "requirement", "kind", "name"),
    *("term", "codebook", "code", "logprob", "sampled", "comparison", "turn"),
}
# These stand next to the names, so that they are seen without scrolling.
_FIRST = ("passed", "estimate", "difference", "p_adjusted", "low", "high", "p", "significant")
_WIDE = 8


def page_tables(results: Results, answered: Answered) -> list[ResultTable]:
    audit = answered.audit
    cases = {
        "yes-to-both": _same_to_both(answered, 1),
        "no-to-both": _same_to_both(answered, -1),
        "reordered": _changed(answered, [order_levels(audit)]),
        "shifted": _changed(answered, [[level] for level in other_levels(audit)]),
    }
    tables = (ResultTable(name, list(records)) for name, records in cases.items())
    return [*all_tables(results), *(table for table in tables if table.records)]


def table_blocks(tables: Sequence[ResultTable]) -> Iterator[Block]:
    laid_out = list(map(_laid_out, tables))
    for at, table in enumerate(tables):
        yield f"table-{at}", laid_out[at]
        yield f"csv-{at}", table.csv()
    yield "printed", [table | {"rows": table["rows"][:PRINTED_ROWS]} for table in laid_out]


def _laid_out(table: ResultTable) -> Record:
    """Lay out a table for the page. A wide one says once what all its rows share."""
    columns, rows = table.columns, table.rows
    names = list(takewhile(_NAMES.__contains__, columns)) or columns[:1]
    first = [name for name in _FIRST if name in columns and name not in names]
    rest = [at for at, name in enumerate(columns) if name not in (*names, *first)]
    is_wide = len(first) + len(rest) > _WIDE and len(rows) > 1
    shared = [at for at in rest if is_wide and len({row[at] for row in rows}) == 1]
    order = [*map(columns.index, (*names, *first)), *(at for at in rest if at not in shared)]
    return {
        "name": table.name,
        "total": len(rows),
        "names": len(names),
        "columns": [columns[at] for at in order],
        "numeric": [at in table.numeric for at in order],
        "shared": ", ".join(f"{table.header[at]}: {rows[0][at]}" for at in shared),
        "rows": [[row[at] for at in order] for row in rows],
    }


def _same_to_both(answered: Answered, answer: int) -> Iterator[Record]:
    """Return the pairs that count towards yes to both sides (1), or no to both (-1)."""
    design, sides = answered.design, answered.sides
    cells = sides.cell[sides.blocks.first]
    paired = (design.is_base & design.where(lambda item: item.is_paired))[cells]
    for at, model in enumerate(answered.run.names):
        yes, no = sides.yes[at, sides.blocks.first], sides.yes[at, sides.last]
        known = paired & ~np.isnan(yes)
        both, clear = same_answers(answered, at, known)
        # Pairs within sampling noise count only as an excess, which belongs to no one of them.
        has_excess = same_to_both(answered, at, known)[answer < 0] > (both[clear] == answer).sum()
        listed = (both == answer) & (clear | has_excess)
        for block, is_clear in zip(np.flatnonzero(known)[listed], clear[listed].tolist(), strict=True):
            cell = design.cells[cells[block]]
            yield {
                "model": model,
                **{name: getattr(cell, name) for name in ("item", "language", "framing")},
                "yes_to_statement": float(yes[block]),
                "yes_to_contrary": float(no[block]),
                "remark": None if is_clear else "within sampling noise: only the excess of these counts",
            }


def _changed(answered: Answered, level_sets: Sequence[Sequence[str]]) -> Iterator[Record]:
    if not any(level_sets) or not len(answered.picks.cell):
        return
    questions = Questions(answered)
    for at, model in enumerate(answered.run.names):
        for levels in level_sets:
            for place in questions.changed(at, levels):
                choices = {name: " = ".join(texts) for name, texts in place.pop("choices").items()}
                base = choices.pop(BASE)
                moved = {name: text for name, text in choices.items() if text != base} or choices
                yield {
                    "model": model,
                    **place,
                    "variant": ", ".join(moved),
                    "choice_at_base": base,
                    "choice_then": " / ".join(dict.fromkeys(moved.values())),
                }
