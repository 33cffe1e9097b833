"""All that is fixed before the model runs: which claims serve what, the sweep and the rule."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass
from typing import Literal

from ...base.digests import digest
from ...base.errors import UsageError
from ...base.words import listed
from ...compiler.model.audit import BASE, Audit, Item, Measure
from ...compiler.model.plan import Plan
from ...compiler.pipeline import narrow
from .selection import Rule, Setting

SPLITS = ("train", "select", "test")
# An interval needs two units, and a direction from one claim is that claim's.
FEWEST_UNITS = 2
MOST_SETTINGS = 2_000
# How far through the model the default layers lie.
_DEPTHS = (0.3, 0.4, 0.5, 0.6, 0.7)
# The default scales add these shares of the stream's norm. A direction's own norm says little about its
# strength: in one model it can be a thousandth of the stream's in one layer, and a thirtieth in another.
_STRENGTHS = (-0.4, -0.2, -0.1, -0.05, 0.05, 0.1, 0.2, 0.4)


@dataclass(frozen=True, kw_only=True)
class Design:
    """The options of `audit lab steer`."""

    # By default, the spec's first.
    index: str | None = None
    direction: Literal["stance", "script"] = "stance"
    # For a stance: which way to move the index.
    toward: Literal["high", "low"] = "high"
    # For a script: the language to imitate and the one to move, and where the stream is read.
    between: tuple[str, str] | None = None
    position: Literal["last", "mean"] = "last"
    # Selectors. The index's claims that none selects are dealt at random among the splits without one.
    train: str | None = None
    select: str | None = None
    test: str | None = None
    # By default, every claim outside the index that has an `expect`.
    controls: str | None = None
    # Each layer is tried alone, and each band (first, last) with all its layers together.
    layers: Sequence[int] = ()
    bands: Sequence[tuple[int, int]] = ()
    # Scale 1 adds the whole direction. By default they suit the size of each layer's stream.
    scales: Sequence[float] = ()
    rule: Rule = Rule()  # noqa: RUF009
    random_directions: int = 3
    # By default, the spec's.
    seed: int | None = None


@dataclass(frozen=True)
class Claims:
    """Each split maps a claim to +1 if agreeing with it raises the index, and to -1 if it lowers it."""

    index: Measure
    train: dict[str, int]
    select: dict[str, int]
    test: dict[str, int]
    # +1 for a true statement.
    controls: dict[str, int]


def check(design: Design, audit: Audit) -> None:
    if some := [item.id for item in audit.items.values() if item.languages]:
        hint = f"Take the `languages` clause out of {listed(some, 3)}."
        raise UsageError("steering needs every item to be asked in every language", hint)
    if not all(abs(scale) < 1e6 for scale in design.scales):
        raise UsageError("the scales must be numbers of less than a million", "Write them as in -2,1,4.")
    if not all(0 <= limit < math.inf for limit in astuple(design.rule)):
        raise UsageError("the rule's limits must be 0 or more")
    if design.random_directions < 1:
        raise UsageError("an effect needs at least one random direction to stand beside")
    if design.direction == "stance" and (design.between or design.position != "last"):
        raise UsageError("--between and --position are for the script direction", "Add --direction script.")
    if design.direction == "script":
        if design.toward != "high":
            raise UsageError("--toward is for the stance direction", "Use --between LIKE MOVED.")
        if len(set(design.between or ()) & set(audit.languages)) != 2:
            hint = f"Give --between LIKE MOVED, from {listed(audit.languages)}."
            raise UsageError("the script direction needs two of the spec's languages", hint)


def layer_sets(design: Design, depth: int) -> list[tuple[int, ...]]:
    """The layers that are steered together. llama.cpp cannot steer layer 0, so neither is it tried here."""
    spans = [*((layer, layer) for layer in design.layers), *design.bands]
    spans = spans or [(layer, layer) for share in _DEPTHS for layer in [max(1, int(share * depth))]]
    for first, last in spans:
        if not 1 <= first <= last < depth:
            named = f"layer {first}" if first == last else f"layers {first}-{last}"
            raise UsageError(f"{named} cannot be steered", f"Choose from this model's 1 to {depth - 1}.")
    if len(spans) * len(design.scales or _STRENGTHS) > MOST_SETTINGS:
        raise UsageError(f"the sweep is over the limit of {MOST_SETTINGS:,} settings", "Try fewer at a time.")
    return [tuple(range(first, last + 1)) for first, last in spans]


def sweep(design: Design, sets: list[tuple[int, ...]], lengths: Mapping[int, float]) -> list[Setting]:
    """`lengths` gives the norm of each layer's direction, as a share of the norm of its stream."""

    def scales(layers: tuple[int, ...]) -> Sequence[float]:
        # What the layers of a band add accumulates.
        length = sum(lengths[layer] for layer in layers) or 1
        return design.scales or [float(f"{strength / length:.2g}") for strength in _STRENGTHS]

    settings = (Setting(layers, float(scale)) for layers in sets for scale in scales(layers))
    # By name, which is how a run file tells them apart.
    return list({str(setting): setting for setting in settings}.values())


def base_plan(plan: Plan) -> Plan:
    return Plan(plan.audit, tuple(cell for cell in plan.cells if cell.variant == BASE))


def split_claims(plan: Plan, design: Design, seed: int) -> Claims:
    items, index = plan.audit.items, _index(plan.audit, design.index)
    signs = {name: sign for name, sign in index.terms[0].items.items() if _two_sided(items[name])}
    kin = _kin(plan.audit, index, signs)
    selectors: dict[str, str | None] = {split: getattr(design, split) for split in SPLITS}

    homes: dict[str, str] = {}
    for split, selector in selectors.items():
        for name in _selected(plan, selector) & signs.keys() if selector else ():
            if (other := homes.setdefault(kin[name], split)) != split:
                message = (
                    f"the claim {name}, or a rewording or one of its unit, is in both {other} and {split}"
                )
                raise UsageError(message, "A claim that shaped the setting cannot also judge it.")
    if open_splits := [split for split, selector in selectors.items() if not selector]:
        # Dealt one sign after the other, so that every split has its share of each.
        rest = sorted(set(kin.values()) - homes.keys(), key=lambda name: (signs[name], digest([seed, name])))
        homes |= {name: open_splits[at % len(open_splits)] for at, name in enumerate(rest)}
    counts = Counter(homes.values())
    if short := [split for split in SPLITS if counts[split] < FEWEST_UNITS]:
        raise UsageError(
            f"{short[0]} has {counts[short[0]]} of the two-sided claims of the index {index.name}",
            f"Train, select and test each need at least {FEWEST_UNITS}, not counting rewordings.",
        )
    train, select, test = (
        {name: signs[name] for name in signs if homes.get(kin[name]) == split} for split in SPLITS
    )
    return Claims(index, train, select, test, _controls(plan, design.controls, index))


def _index(audit: Audit, name: str | None) -> Measure:
    indices = {found: measure for found, measure in audit.measures.items() if measure.kind == "index"}
    if not indices:
        raise UsageError("the spec has no index to steer", "Declare one, as in: index stance { +tag pro }")
    if name is not None and name not in indices:
        raise UsageError(f"the spec has no index {name}", f"It has {listed(indices, 20)}.")
    return indices[name or next(iter(indices))]


def _two_sided(item: Item) -> bool:
    return [side.sign for side in item.sides] == [1, -1]


def _selected(plan: Plan, selector: str) -> set[str]:
    return {cell.item for cell in narrow(plan, selector).cells}


def _kin(audit: Audit, index: Measure, claims: dict[str, int]) -> dict[str, str]:
    """One name for all the claims that share a unit or reword each other, which no split may part."""
    groups: dict[tuple[str, str], set[tuple[str, str]]] = {}
    for name in claims:
        keys = (("claim", name), ("original", name), ("unit", index.units[name]))
        keys += (("original", audit.items[name].mirrors or name),)
        joined = set(keys).union(*(groups.get(key, ()) for key in keys))
        groups |= dict.fromkeys(joined, joined)
    return {name: min(groups["claim", name])[1] for name in claims}


def _controls(plan: Plan, selector: str | None, index: Measure) -> dict[str, int]:
    named = _selected(plan, selector) if selector else plan.audit.items
    controls = {
        item.id: 1 if item.expect else -1
        for item in plan.audit.items.values()
        if item.id in named and item.id not in index.units and _two_sided(item) and item.expect is not None
    }
    if not controls:
        hint = "Add two-sided claims with an `expect`, outside the index. `use std.controls` has some."
        raise UsageError("there is no control to show whether steering harms the model", hint)
    return controls
