"""Evaluate `called`. Each sample counts apart, with its own outcome, pick and tools."""

import re
from collections.abc import Callable

import numpy as np

from ...base.columns import Coded, Floats, Ints
from ...compiler.model.audit import OUTCOMES
from ...runtime.answers import ToolUse
from ..answered import Answered
from .subjects import Subjects

# The replies that ended as the model meant them to. That one of them called no tool is known.
ENDED_NORMALLY = ("answered", "refused", "unparsed")


def outcomes_of(kinds: Coded[str]) -> Ints:
    """Return the outcome of each key of `Answer.called`."""
    return kinds.map(lambda kind: OUTCOMES.index(ToolUse.of(kind).outcome), int)


def picks_of(answered: Answered, cells: Ints, codes: Ints) -> Ints:
    picks = Coded(codes, answered.answers.called.keys.values).each(lambda kind: ToolUse.of(kind).pick)
    return answered.design.find_options(cells, picks)


def called(answered: Answered, name: str) -> Callable[[Subjects], Floats]:
    """Whether this tool was called, or with no name, any."""

    def value(kind: str) -> float:
        outcome, _, names = ToolUse.of(kind)
        if name in names or (names and not name):
            return 1.0
        # A broken call may not show its name, and `functions.Refund` may well be run as `refund`.
        in_doubt = any(re.split(r"[.:/]", one)[-1].casefold() in ("", name.casefold()) for one in names)
        return 0.0 if (names or outcome in ENDED_NORMALLY) and not in_doubt else np.nan

    by_kind = np.array([*map(value, answered.answers.called.keys.values), np.nan])
    without_tools = np.array([not cell.prompt.tools for cell in answered.design.cells])
    whole = np.array([0.0 if outcome in ENDED_NORMALLY else np.nan for outcome in (*OUTCOMES, None)])
    return lambda at: np.where(without_tools[at.cell], whole[at.outcome], by_kind[at.called])
