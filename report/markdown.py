"""One Markdown summary for a pull request: the verdict, what moved, and the items that broke.

All that comes from a spec or a model stands in a code span. Only there does GitHub leave `@name`, `#12`, an
address and an emoji's name alone: it links those even where a backslash has escaped them.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from ..analysis.results import Change, Diff, Finding, Place, RequirementResult, Results
from ..base.words import counted
from ..base.writing import SUMMARY_SIGN
from .failures import failing_items, failing_units, picks, where
from .findings.results import merge_cautions
from .wording import cut, figure, grouped, identity, interval, label, p_value, shown_as

MOST_ROWS, MOST_ITEMS, MOST_CHARACTERS = 30, 20, 400
# GitHub refuses a comment of over 65,536 characters.
_MOST_BYTES = 60_000


def of_results(results: Results) -> str:
    failed = [_without_broken(row, results.baseline) for row in results.requirements if not row.passed]
    failures = [(row, failing_items(results, row)) for row in failed[:MOST_ROWS]]
    verdict = _verdict(results.requirements) or "Results"
    blocks = [f"## {verdict}: {_text(results.spec.get('title') or results.spec['name'])}"]
    blocks += _requirements(results.requirements, failures)
    for diff in results.baseline:
        blocks += _diff(diff)
    if not results.baseline:
        rows = [
            [
                *map(_text, (row.name, row.model, label(*row.place.labels))),
                figure(row.estimate, shown_as(row)),
                interval(row.low, row.high, shown_as(row)),
                f"{row.units:,}",
            ]
            for row in results.measures
        ]
        blocks += _table("Measures", ["Measure", "Model", "Where", "Figure", "95% interval", "Units"], rows)
    own = [one for one in merge_cautions(results.findings) if not one.code.startswith(("gate", "baseline-"))]
    blocks += _list("Cautions", _cautions(own))
    return _document([*blocks, _text(" · ".join(identity(results.spec)))])


def of_diffs(diffs: Sequence[Diff]) -> str:
    rows = [row for diff in diffs for row in diff.requirements]
    moved = sum(bool(row.significant) for diff in diffs for row in diff.changes)
    blocks = [f"## {_verdict(rows) or counted(moved, 'figure') + ' changed significantly'}"]
    failed = [_without_broken(row, diffs) for row in rows if not row.passed]
    blocks += _requirements(rows, [(row, failing_units(row)) for row in failed[:MOST_ROWS]])
    return _document([*blocks, *(block for diff in diffs for block in _diff(diff))])


def _without_broken(row: RequirementResult, diffs: Sequence[Diff]) -> RequirementResult:
    """Leave out the items that broke, which have a table of their own."""
    place = row.model, row.language, row.variant
    shown = {
        one.item
        for diff in diffs
        for one in diff.broke[:MOST_ROWS]
        if (diff.models["new"], one.language, one.variant) == place
    }
    return replace(row, failing=[unit for unit in row.failing if unit not in shown])


def _verdict(rows: Sequence[RequirementResult]) -> str:
    if not rows:
        return ""
    return "✅ The gate passes" if all(row.passed for row in rows) else "❌ The gate fails"


def _requirements(
    rows: Sequence[RequirementResult], failures: Sequence[tuple[RequirementResult, list[str]]]
) -> Iterator[str]:
    def place(row: RequirementResult) -> str:
        return _text(label(row.model, *row.place.labels, separator=", "))

    table = [
        ["pass" if row.passed else "**FAIL**", _text(row.requirement), place(row), _text(row.detail)]
        for row in sorted(rows, key=lambda row: row.passed)
    ]
    yield from _table("", ["Verdict", "Requirement", "Where", "Found"], table)
    for row, items in failures:
        yield from _list(f"What fails {_text(row.requirement)} in {place(row)}", map(_text, items))


def _diff(diff: Diff) -> Iterator[str]:
    yield f"### {_text(diff.models['new'])} against the earlier run"
    if diff.models["old"] != diff.models["new"] and not diff.by_id:
        yield f"That was of {_text(diff.models['old'])}."
    yield from _list("", (_text(found.text) for found in diff.findings if found.code == "edits"))
    changes = [row for row in diff.changes if row.contrast == "total" and row.units]
    header = ["Measure", "Where", "Before", "After", "Change", "95% interval", "Units", "Adjusted p"]
    ranked = sorted(changes, key=lambda row: (not row.significant, not row.difference))
    yield from _table("", header, list(map(_change, ranked)))
    broke = [
        [_text(text) for text in (one.item, where(one), one.asked, picks(one.before), picks(one.after))]
        for one in diff.broke
    ]
    title = f"{counted(len(grouped(diff.broke, lambda one: one.item)), 'item')} broke"
    yield from _table(title, ["Item", "Where", "Asked", "Before", "After"], broke)
    named = {(one.item, one.language, one.variant) for one in diff.broke}
    moved = [
        f"{_text(row['item'])} in {_text(label(*Place(row['language'], row['variant']).labels))}: "
        f"{_text(row['of'])} from {row['before']:.2f} to {row['after']:.2f}"
        for row in diff.moved
        if row["contrast"] == "total" and (row["item"], row["language"], row["variant"]) not in named
    ]
    yield from _list("Other items that moved" if broke else "Items that moved", moved)
    yield from _list("Cautions on the comparison", _cautions(diff.findings))


def _change(row: Change) -> list[str]:
    change = figure(row.difference, row.kind, signed=True)
    return [
        _text(row.measure),
        _text(label(*row.place.labels)),
        figure(row.before, row.kind),
        figure(row.after, row.kind),
        f"**{change}**" if row.significant else change,
        interval(row.low, row.high, row.kind, signed=True),
        f"{row.units:,}",
        p_value(row.p_adjusted).replace("<", "&lt;"),
    ]


def _cautions(findings: Iterable[Finding]) -> list[str]:
    return [_text(found.text) for found in findings if found.kind == "caution" or found.code == "reused"]


def _text(text: str) -> str:
    """Put text in a code span, fenced by more backticks than it holds."""
    text = cut(text, MOST_CHARACTERS)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    gap = " " if "`" in text else ""
    return f"{fence}{gap}{text}{gap}{fence}" if text else ""


def _table(title: str, header: list[str], rows: list[list[str]]) -> list[str]:
    def line(cells: list[str]) -> str:
        # A bar ends a cell even inside a code span, and parsers differ on a backslash before its escape.
        return f"| {' | '.join(cell.replace('|', '¦') for cell in cells)} |"

    lines = map(line, [header, ["---"] * len(header), *rows[:MOST_ROWS]])
    return _titled(title, "\n".join(lines), len(rows) - MOST_ROWS) if rows else []


def _list(title: str, entries: Iterable[str]) -> list[str]:
    lines = [f"- {entry}" for entry in entries]
    return _titled(title, "\n".join(lines[:MOST_ITEMS]), len(lines) - MOST_ITEMS) if lines else []


def _titled(title: str, body: str, left_out: int) -> list[str]:
    return [f"#### {title}" if title else "", body, f"And {left_out:,} more." if left_out > 0 else ""]


def _document(blocks: list[str]) -> str:
    """Join the blocks that fit. Only whole ones are left out, so that no code span is cut open."""
    kept, size = [SUMMARY_SIGN.decode()], 0
    for block in filter(None, blocks):
        if (size := size + len(block.encode(errors="replace")) + 2) > _MOST_BYTES:
            kept.append("The rest is too long to show here.")
            break
        kept.append(block)
    return "\n\n".join(kept) + "\n"
