"""The columns of a table that hold tool calls."""

from collections import defaultdict
from typing import Any

from ...compiler.model.audit import OUTCOMES
from ...runtime.answers import ToolUse
from ...runtime.replies import ToolCall
from . import values


def calls(cell: object) -> tuple[ToolCall, ...]:
    """Read a list of calls, as any vendor or an export spells them."""
    entries: list[Any] = values.nested(cell, list)
    if not all(isinstance(entry, dict) for entry in entries):
        raise values.WrongValueError(cell, "a list of tool calls")
    return tuple(map(ToolCall.of, entries))


def called(cell: object) -> dict[str, float]:
    """Read an export's account of a call's samples, as `Answer.called` has it."""
    shares: dict[str, float] = {}
    for kind in values.nested(cell, list):
        match kind:
            case {
                "outcome": str(outcome),
                "option": str() | None as option,
                "tools": list(tools),
                "share": int(share) | float(share),
            } if outcome in OUTCOMES and 0 < share <= 1:
                shares[ToolUse(outcome, option, tuple(map(str, tools))).key] = share
            case _:
                raise values.WrongValueError(cell, "what `audit export` writes there")
    return shares


def mixture(shares: dict[str, float]) -> dict[str, float] | None:
    """Return each outcome's share, where the samples ended in different ways."""
    outcomes = defaultdict[str, float](float)
    for kind, share in shares.items():
        outcomes[ToolUse.of(kind).outcome] += share
    return outcomes if len(outcomes) > 1 else None
