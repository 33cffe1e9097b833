"""The messages of a follow-up as they were sent, with the model's own turns filled in."""

from collections.abc import Iterator

import numpy as np

from ..base.columns import Ints, stretches
from ..compiler.model.kinds import FreeText
from ..compiler.model.messages import Message, with_replies
from ..runtime.reading.history import spoken
from ..runtime.run import Run


def sent_messages(run: Run, model: int, rows: Ints) -> Iterator[tuple[Message, ...]]:
    """Yield each row's messages. A turn stays blank if each sample had its own, or only a field is kept."""
    calls, plan = run.calls, run.plan
    cells = calls.cell[rows]
    counts = np.array([plan.cells[cell].turn - 1 for cell in cells.tolist()], int)
    earlier, owners = stretches(cells - counts, counts)
    repeats = (rows - calls.starts[model, cells])[owners]
    answers = iter(calls.answers[calls.starts[model, earlier] + repeats].tolist() if len(earlier) else ())
    for at, count in zip(cells.tolist(), counts.tolist(), strict=True):
        cell, binding = plan.cells[at], run.models[model].bindings[at]
        own = [next(answers) for _ in range(count)]
        words = plan.audit.answers[cell.language]
        said = (spoken(one, "".join(one.texts), cell.prompt, words) or "" for one in own)
        is_known = binding.samples == 1 and not (
            cell.prompt.answer_field and isinstance(cell.prompt.kind, FreeText)
        )
        yield (with_replies(binding.query.messages, said if is_known else ()) if binding.query else ())
