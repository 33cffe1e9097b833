"""What an expression is evaluated on."""

from dataclasses import dataclass

import numpy as np

from ...base.columns import Ints, Mask
from ..answered import Answered


@dataclass(frozen=True, kw_only=True)
class Subjects:
    """Cells, or their calls. -1 stands for none."""

    cell: Ints
    # The item whose id, tags and attributes apply. It is the cell's, unless that stands in for a rewording.
    item: Ints
    # -1 where the measure counts agreement with the item the other way round.
    direction: Ints
    model: Ints | int = -1
    call: Ints | int = -1
    outcome: Ints | int = -1
    # One of the call's chosen options. A tie or a sampled call is scored once for each.
    pick: Ints | int = -1
    # Under `by option`: the option that the figure is for.
    option: Ints | int = -1
    # Where a term asks what was `called`: the code of a key in that column. Each is scored apart.
    called: Ints | int = -1
    # Whether an earlier turn that was cut off has a value.
    truncated: bool = False

    @staticmethod
    def of_calls(answered: Answered, calls: Ints) -> "Subjects":
        """Make a subject of each of these rows of the run's calls."""
        cell = answered.calls.cell[calls]
        return Subjects(cell=cell, item=answered.design.item[cell], direction=np.ones_like(cell), call=calls)

    def __getitem__(self, rows: Ints | Mask) -> "Subjects":
        """Return some of its cells, without their answers."""
        option = self.option if isinstance(self.option, int) else self.option[rows]
        return Subjects(
            cell=self.cell[rows], item=self.item[rows], direction=self.direction[rows], option=option
        )
