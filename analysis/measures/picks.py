"""Evaluate an expression on every answer that could be given, with no calls."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ...base.columns import Groups, Ints
from ...compiler.model import expressions as e
from ...runtime.calls import ANSWERED
from ..answered import Answered
from ..design import Design
from .values import Subjects, Valuer


def is_graded(leaf: e.Expr) -> bool:
    return isinstance(leaf, e.Probability | e.NamedValue) or leaf in [
        e.Variable(name) for name in ("yes", "agreement", "value")
    ]


def each_pick(design: Design, members: Subjects) -> tuple[Subjects, Ints, Ints]:
    """Repeat each member for each of its options. Also returns those options, and each one's member."""
    pick, member = design.options_of(members.cell)
    return replace(members[member], outcome=np.full(len(pick), ANSWERED), pick=pick), pick, member


class PickValuer(Valuer):
    """Takes a subject's pick for its whole answer, or else spreads the answer evenly over the options."""

    def __init__(self, answered: Answered, even: bool = False) -> None:
        super().__init__(answered)
        self._even = even

    def _function(self, leaf: e.Expr) -> Callable[[Subjects], Any]:
        design = self._design
        if leaf in (e.Variable("gap"), e.Variable("incoherence"), e.Variable("mass")):
            # A filter on these keeps what a coherent answer would pass.
            return lambda _: np.float64(leaf == e.Variable("mass"))
        if not is_graded(leaf) or leaf == e.Variable("agreement"):
            return super()._function(leaf)
        values = self._holders(leaf.name) * 1.0 if isinstance(leaf, e.Probability) else design.option_values
        if isinstance(leaf, e.NamedValue):
            values = design.named_values(leaf.name)
        if leaf == e.Variable("yes"):
            values = design.assent(design.option_item, values)
        if self._even:
            items = Groups(design.option_item)
            values = items.mean(values)[items.of]
        padded = np.append(values, np.nan)
        return lambda at: padded[at.pick]
