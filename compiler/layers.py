"""Find the settings of each item under each framing and level. Later layers are laid over earlier ones."""

from collections.abc import Iterator, Sequence
from dataclasses import fields
from typing import NamedTuple

from .model.audit import Audit, Item, Level, Setup

_COMBINED = ("state", "labels", "ask", "verbatim", "before", "then")
# The settings that a later layer simply replaces.
_REPLACED = [field.name for field in fields(Setup) if field.name not in _COMBINED]


class LayeredItem(NamedTuple):
    """One item under one framing and one level."""

    item: Item
    framing: str
    level: Level | None
    layers: tuple[Setup, ...]


def layered_items(audit: Audit) -> Iterator[LayeredItem]:
    for level in (None, *audit.levels):
        for name in level.items if level else audit.items:
            if (item := audit.items.get(name)) is None:
                continue  # It has a mistake, which has been reported.
            for framing in item.framings if item.sides else ("",):
                if not framing or not level or level.framings is None or framing in level.framings:
                    framed = (audit.framings[framing],) if framing else ()
                    layers = (audit.setup, item.setup, *framed, *(level.setups if level else ()))
                    yield LayeredItem(item, framing, level, layers)


def merge_layers(layers: Sequence[Setup]) -> Setup:
    settings = {
        name: value for layer in layers for name in _REPLACED if (value := getattr(layer, name)) is not None
    }
    verbatim = next((layer.verbatim for layer in reversed(layers) if layer.layout), None)
    settings["answer_tool"] = next((one.answer_tool for one in reversed(layers) if one.answer_field), None)
    state = tuple({name: text for layer in layers for name, text in layer.state}.items())
    before = tuple(turn for layer in layers for turn in layer.before)
    then = tuple(text for layer in layers for text in layer.then)
    labels = tuple({name: text for layer in layers for name, text in layer.labels}.items())
    return Setup(state=state, labels=labels, verbatim=verbatim, before=before, then=then, **settings)
