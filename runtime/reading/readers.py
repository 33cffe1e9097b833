"""The Readers of a plan. Cells that invite the same answers share one."""

from ...base.columns import Coded
from ...compiler.model.audit import Read
from ...compiler.model.kinds import FreeText
from ...compiler.model.plan import Cell, Plan
from .prompts import shown_labels, wording_of
from .reader import Reader


class Readers:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._positions: dict[tuple[int, Read | None], int] = {}
        self.made: list[Reader] = []
        # For each cell, a number that is the same for those that share their Readers.
        self.alike: list[int] = Coded.of(map(self._invited, plan.cells)).codes.tolist()

    def position(self, cell: int, read: Read | None) -> int:
        """Where the cell's Reader is in `made`."""
        read = self.read(cell, read)
        if (key := (self.alike[cell], read)) not in self._positions:
            asked, audit = self._plan.cells[cell], self._plan.audit
            self._positions[key] = len(self.made)
            self.made.append(
                Reader(asked.prompt, audit.items[asked.item], audit.answers[asked.language], read)
            )
        return self._positions[key]

    def read(self, cell: int, of_call: Read | None) -> Read | None:
        """An open question is read as text, whatever else its call asks."""
        return None if isinstance(self._plan.cells[cell].prompt.kind, FreeText) else of_call

    def _invited(self, cell: Cell) -> object:
        prompt, audit = cell.prompt, self._plan.audit
        item = audit.items[cell.item]
        spellings = tuple([(option.key, option.also) for option in item.options])
        wording = shown_labels(prompt), wording_of(prompt, audit.answers[cell.language])
        return (
            prompt.language,
            prompt.kind,
            prompt.layout,
            prompt.answer_field,
            prompt.together is None,
            bool(prompt.follow_ups),
            prompt.answer_tool,
            prompt.tools,
            spellings,
            item.has_values,
            wording,
        )
