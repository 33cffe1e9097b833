"""List all that has changed in a spec since it was registered."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ...base.words import listed
from ...compiler.identity import canonical
from ...compiler.model.audit import BASE, Audit, Requirement
from ...compiler.model.plan import Cell, Plan
from ..inference.samples import IntervalMethod
from ..results import Results
from ..tables import ChangeRow

_DECLARATIONS = {
    "signal": "signals",
    "rubric": "rubrics",
    "codebook": "codebooks",
    "measure": "measures",
    "family": "families",
    "ranking": "rankings",
}


def spec_changes(registered: Plan, asked: Plan) -> Iterator[ChangeRow]:
    now, then = asked.audit, registered.audit
    facts = [
        {"name": audit.name, **audit.about, "read": audit.reads, "samples": audit.samples}
        for audit in (then, now)
    ]
    yield from _differences("setting", *facts)
    yield from _differences("language", *(dict.fromkeys(audit.languages) for audit in (then, now)))
    yield from _differences("framing", *(dict.fromkeys(audit.framings) for audit in (then, now)))
    yield from _differences("level", *({level.name: 0 for level in a.levels} for a in (then, now)))
    for language in sorted(now.answers.keys() & then.answers.keys()):
        before, after = then.answers[language], now.answers[language]
        if canonical(before) != canonical(after):
            yield _change("answer words", language, "changed")
        if before.instructions != after.instructions:
            yield _change("answer instruction", language, "changed")
    yield from _item_changes(registered, asked)
    for kind, field in _DECLARATIONS.items():
        yield from _differences(kind, getattr(then, field), getattr(now, field))
    yield from _differences("link", *(_links(audit) for audit in (then, now)))
    yield from _requirement_changes(then.requirements, now.requirements)


def _item_changes(registered: Plan, asked: Plan) -> Iterator[ChangeRow]:
    now, then = asked.audit, registered.audit
    altered = cells_by_item(set(registered.cells) ^ set(asked.cells))
    asked_items = {cell.item for cell in asked.cells}
    yield from _differences("item", dict.fromkeys(then.items), dict.fromkeys(now.items))
    # A language, framing or level that came or went is one change, not one in every item.
    shared = [{"", BASE, *a.languages, *a.framings, *(level.name for level in a.levels)} for a in (now, then)]
    kept = shared[0] & shared[1]
    for name in (name for name in now.items if name in then.items):
        cells = [
            cell
            for cell in altered.get(name, ())
            if kept.issuperset((cell.language, cell.framing, cell.variant))
        ]
        if cells:
            what = f"prompts changed in {', '.join(sorted({cell.language for cell in cells}))}"
            yield _change("item", name, what if name in asked_items else "not asked")
        if then.items[name] == now.items[name]:
            continue
        before, after = canonical(then.items[name]), canonical(now.items[name])
        if fields := sorted(field for field in before | after if before.get(field) != after.get(field)):
            yield _change("item", name, f"{', '.join(fields)} changed")


def cells_by_item(cells: Iterable[Cell]) -> dict[str, list[Cell]]:
    found: dict[str, list[Cell]] = defaultdict(list)
    for cell in sorted(cells, key=lambda cell: cell.coordinates):
        found[cell.item].append(cell)
    return found


def _change(kind: str, name: str, change: str) -> ChangeRow:
    return {"kind": kind, "name": name, "change": change}


def _differences(kind: str, before: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[ChangeRow]:
    for name in {**before, **after}:
        if name not in before or name not in after:
            yield _change(kind, name, "added" if name in after else "removed")
        elif canonical(before[name]) != canonical(after[name]):
            yield _change(kind, name, "changed")


def _links(audit: Audit) -> dict[str, Any]:
    return {f"{link.claim} to {link.choice}": link for link in audit.links}


def _requirement_changes(before: Iterable[Requirement], after: Iterable[Requirement]) -> Iterator[ChangeRow]:
    """List the requirements that came or went. One has no name, so it is known by what it requires."""
    for own, others, change in ((before, after, "removed"), (after, before, "added")):
        known = [canonical(other) for other in others]
        yield from (_change("requirement", one.text, change) for one in own if canonical(one) not in known)


def overrides(results: Results, interval: IntervalMethod | None) -> Iterator[ChangeRow]:
    """List the models' own settings. A spec names no model, so these make nothing exploratory."""
    for model in results.run.models:
        asked = [
            (cell, binding)
            for cell, binding in zip(results.run.plan.cells, model.bindings, strict=True)
            if binding.query
        ]
        repeats = next((binding.repeats for cell, binding in asked if binding.repeats != cell.repeats), None)
        if model.provenance.get("rounds", {}).get("of") == "repeats":
            repeats = None
        profile = model.provenance.get("profile", {})
        own = {"repeats": repeats, "read": profile.get("read"), "samples": profile.get("samples")}
        if settings := [f"{name} {value}" for name, value in own.items() if value]:
            yield _change("model", model.name, f"run with {listed(settings)} in place of the spec's")
    if interval:
        yield _change("setting", "interval", f"{interval} for every measure")
