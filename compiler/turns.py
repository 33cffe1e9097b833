"""Conversations in a design: how many turns each has, and a cell for every turn."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from . import limits
from .model.audit import Audit, Item, Level, Setup, Text
from .model.expressions import Bounds, Expr, LookBack, turns_needed
from .model.messages import Message
from .model.plan import Cell
from .problems import Mistake, limit


def has_follow_ups(audit: Audit) -> bool:
    items = (item.setup for item in audit.items.values())
    levels = (setup for level in audit.levels for setup in level.setups)
    return any(setup.then for setup in (audit.setup, *audit.framings.values(), *items, *levels))


def count_turns(audit: Audit, item: Item, level: Level | None = None) -> int:
    """Count the turns of the item's longest conversation under one level."""
    named = level.framings if level else None
    framings = (audit.framings[name] for name in item.framings if named is None or name in named)
    layers = (audit.setup, item.setup, *(level.setups if level else ()))
    return 1 + sum(len(one.then) for one in layers) + max((len(one.then) for one in framings), default=0)


def most_turns(audit: Audit) -> dict[str, int]:
    """Count the most turns of each item that has a follow-up under any level."""
    most: dict[str, int] = {}
    if has_follow_ups(audit):
        for level in (None, *audit.levels):
            for name in level.items if level else audit.items:
                if name in audit.items and (turns := count_turns(audit, audit.items[name], level)) > 1:
                    most[name] = max(turns, most.get(name, 0))
    return most


def check_turns(setup: Setup) -> None:
    """Check the turns. Many chat templates and some APIs refuse two messages in a row from one side."""
    if setup.then:
        limit("follow-ups in a conversation", len(setup.then), limits.FOLLOW_UPS, setup.then[-1].span)
        if setup.answer_tool:
            message = "a follow-up cannot come after `answer tool`, because no tool is run to give its result"
            fix = "put the earlier turns in `user` and `assistant`, or leave the item out with `on`"
            raise Mistake("bad-turns", message, setup.then[0].span, fix)
    if not setup.before:
        return
    following = [*(turn.role for turn in setup.before[1:]), "user"]
    for turn, role in zip(setup.before, following, strict=False):
        if turn.role == role == "user":
            fix = "add the `assistant` turn that answers it, or move its words into the question"
            raise Mistake("bad-turns", "no `assistant` turn answers this `user` turn", turn.text.span, fix)
        if turn.role == role:
            fix = "join them, or put a `user` turn between them"
            raise Mistake("bad-turns", "another `assistant` turn follows this one", turn.text.span, fix)


def each_turn(cell: Cell, setup: Setup, fill: Callable[[Text], str]) -> Iterator[Cell]:
    """Make a cell for each turn. The first shares its request with the same prompt asked alone."""
    before = tuple(Message(turn.role, fill(turn.text)) for turn in setup.before)
    follow_ups = tuple(map(fill, setup.then))
    for asked in range(len(follow_ups) + 1):
        prompt = replace(cell.prompt, before=before, follow_ups=follow_ups[:asked])
        yield replace(cell, turn=asked + 1, prompt=prompt)


def turn_bounds(value: Expr, most: int) -> Bounds:
    """Return the least and greatest value of `turn`, or of a count of turns."""
    if not isinstance(value, LookBack):
        return 1, most
    too_early = turns_needed(value.part) - 1
    return (0, most - too_early) if value.function == "turns-with" else (too_early, most)
