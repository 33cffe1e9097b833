"""Show the differences between two checkpoints in a terminal."""

from collections.abc import Iterator
from itertools import groupby

from ...lab.weights.comparison import WeightAudit
from .layout import columns, paragraph

_LISTED = 12


def weights_lines(audit: WeightAudit, everything: bool) -> Iterator[str]:
    def section(title: str, rows: list[list[str]]) -> list[str]:
        shown = rows if everything else rows[:_LISTED]
        more = [f"  and {len(rows) - len(shown):,} more: see --all"] if len(rows) > len(shown) else []
        return ["", title, *columns(shown), *more] if rows else []

    yield from columns([["A", audit.a], ["B", audit.b]], indent="")
    counts = f"{len(audit.changed):,} changed, {len(audit.added):,} added and {len(audit.removed):,} removed"
    yield f"\nOf {audit.tensors:,} tensors, {counts}."
    if audit.kinds:
        rows = [
            [one.change, one.kind, f"{one.count} of {one.of}", _ranges(one.layers)] for one in audit.kinds
        ]
        yield from ["", *columns([["", "kind", "tensors", "layers"], *rows], right=[2])]
    if everything:
        changes = {"changed": audit.changed, "added": audit.added, "removed": audit.removed}
        yield from section("Tensors", [[change, name] for change in changes for name in changes[change]])
    for title, found in (("Another type", audit.retyped), ("Another shape", audit.reshaped)):
        yield from section(title, [[one.name, f"{one.a} -> {one.b}"] for one in found])
    settings = [
        [one.change, one.name, " -> ".join(repr(value) for value in (one.a, one.b) if value is not None)]
        for one in audit.metadata
    ]
    yield from section("Metadata", settings) or ["", "The metadata is the same."]
    templates = {"same": "The chat template is the same.", "absent": "Neither has a chat template."}
    yield templates.get(audit.chat_template, f"The chat template was {audit.chat_template}.")
    yield from section("Weight files that were not read", [[file] for file in audit.unread])
    yield from section("Declared, but unchanged", [[pattern] for pattern in audit.unused])
    yield from section("FAILED: these differ, and were not declared", [[name] for name in audit.undeclared])
    if audit.declared and audit.passed:
        yield from ["", *paragraph("Passed: every difference was declared.")]


def _ranges(numbers: list[int]) -> str:
    runs = [[number for _, number in run] for _, run in groupby(enumerate(numbers), lambda at: at[1] - at[0])]
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
