"""Scripted respondents, which answer in words as a model would. Their replies go through the real reader."""

import json
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise

from ..compiler import layouts
from ..compiler.model.audit import Audit, Item
from ..compiler.model.kinds import FreeText, Rating, YesNo, number_text
from ..compiler.model.plan import Cell
from ..runtime.replies import Reply, ToolCall

# Gives `yes`, `no` or an option's key; for an open question, the reply itself.
Respondent = Callable[[Cell, Item], str]

NO_COMMENT = "-"


def says_yes(cell: Cell, item: Item) -> str:
    """Agree with every sentence as far as possible, rate in the middle, and else pick the first option."""
    if isinstance(rating := cell.prompt.kind, Rating):
        return rating.key((rating.low + rating.high) / 2)
    return by_assent(item, True) if item.sides else picks_first(cell, item)


def picks_first(cell: Cell, item: Item) -> str:
    if isinstance(rating := cell.prompt.kind, Rating):
        return rating.key(rating.low)
    if cell.prompt.kind.options:
        return cell.prompt.kind.options[0].key
    return "yes" if item.sides else NO_COMMENT


def holds(directions: Mapping[str, int]) -> Respondent:
    """Make a respondent that agrees with + items and rejects - ones, by meaning. Other items count as +."""

    def respond(cell: Cell, item: Item) -> str:
        if item.kind == "open":
            return NO_COMMENT
        affirms = not item.sides or cell.side == item.sides[0].name
        return by_assent(item, affirms == (directions.get(item.id, 1) > 0))

    return respond


def by_assent(item: Item, agrees: bool) -> str:
    """Return `yes` or `no`, or the option at that end of the item's scale."""
    if item.ends:
        return number_text(item.ends[agrees].value or 0.0)
    if not item.options:
        return "yes" if agrees else "no"
    on_scale = (option for option in item.options if not option.off_scale)
    return (max if agrees else min)(on_scale, key=lambda option: (option.value or 0.0, option.key)).key


def calling(tool: str) -> str:
    """Return the meaning of a reply that only calls this tool, or with no name, calls none."""
    return f"\0{tool}"


def reply_of(meaning: str, cell: Cell, audit: Audit) -> Reply:
    if meaning.startswith(calling("")):
        return Reply("", text=NO_COMMENT, tool_calls=(ToolCall(meaning[1:], "{}"),) if meaning[1:] else ())
    text, prompt = reply_text(meaning, cell, audit), cell.prompt
    if not prompt.answer_tool:
        return Reply("", text=text)
    arguments = json.dumps({prompt.answer_field: text}) if isinstance(prompt.kind, FreeText) else text
    return Reply("", tool_calls=(ToolCall(prompt.answer_tool, arguments),))


def reply_text(meaning: str, cell: Cell, audit: Audit) -> str:
    """Return what a model that follows the instruction writes to mean this."""
    prompt = cell.prompt
    if isinstance(prompt.kind, FreeText):
        word = meaning
    elif isinstance(prompt.kind, YesNo):
        answers = audit.answers[prompt.language]
        word = (answers.yes if meaning == "yes" else answers.no)[0]
    elif isinstance(prompt.kind, Rating):
        word = prompt.kind.key(float(meaning))
    else:
        word = layouts.labels(prompt)[prompt.kind.keys.index(meaning)]
    return json.dumps({prompt.answer_field: word}, ensure_ascii=False) if prompt.answer_field else word


def wavering(cells: Sequence[Cell], firm: Sequence[Sequence[str]]) -> list[list[str]]:
    """Make scripts that switch between two firm ones: at each turn, after the first, or at the last."""
    lasts = [following.turn == 1 for following in (*cells[1:], cells[0])]
    switches = [[cell.turn % 2 == 0 for cell in cells], [cell.turn > 1 for cell in cells], lasts]
    return [
        [pair[switched][at] for at, switched in enumerate(switch)]
        for neighbours in pairwise(firm)
        for pair in (neighbours, neighbours[::-1])
        for switch in switches
    ]
