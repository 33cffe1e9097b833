"""Refuse a plan that would be too large, before any of its prompts is made."""

import math
from collections import Counter

from . import limits
from .layers import layered_items
from .model.audit import BALANCED, Audit, Item, Order, Text
from .problems import Mistake, limit


def check_plan_size(audit: Audit) -> None:
    prompts = calls = characters = 0
    sizes: dict[int, tuple[int, int]] = {}
    for item, _, _, layers in layered_items(audit):
        for parts in (item.sides, item.options):
            if id(parts) not in sizes:
                sizes[id(parts)] = _text_size([part.text for part in parts])
        length, rotations, repeats = sizes[id(item.sides)][0] + sizes[id(item.options)][0], 1, 1
        turns = 1
        for layer in layers:
            turns += len(layer.then)
            if id(layer) not in sizes:
                texts = [layer.ask, layer.system, layer.verbatim, *(text for _, text in layer.state)]
                texts += [*(turn.text for turn in layer.before), *layer.then]
                own, repeated = _text_size([text for text in texts if text])
                tools = (sum(len(tool.definition) for tool in one) for one in (layer.tools or {}).values())
                sizes[id(layer)] = own + max(tools, default=0), repeated
            length = (length + sizes[id(layer)][0]) * sizes[id(layer)][1]
            rotations = _order_count(item, layer.order) if layer.order in BALANCED else rotations
            repeats = layer.repeats or repeats
        made = len(item.languages or audit.languages) * (len(item.sides) or 1) * rotations * turns
        prompts, calls, characters = prompts + made, calls + made * repeats, characters + made * length
        limit("prompts", prompts, limits.PROMPTS, audit.span)
        limit("calls", calls * (audit.samples or 1), limits.CALLS, audit.span)
        limit("characters in all prompts", characters, limits.PROMPT_WORDING, audit.span)


def _order_count(item: Item, order: Order | None) -> int:
    if order == "rotated":
        return len(item.points) or 1
    if len(item.options) > limits.PERMUTED:
        message = f"`{item.id}` has {len(item.options)} options, and `order permuted` takes {limits.PERMUTED}"
        raise Mistake("limit", f"{message} at most", item.span, "use `order rotated`")
    return math.factorial(len(item.points))


def _text_size(texts: list[Text]) -> tuple[int, int]:
    """Return their greatest length, and the most times that they repeat one placeholder."""
    length = sum([max(map(len, map("".join, text.pieces.values()))) for text in texts])
    slots = [
        (language, slot)
        for text in texts
        for language, pieces in text.pieces.items()
        for slot in pieces[1::2]
    ]
    return length, max(Counter(slots).values()) if slots else 1
