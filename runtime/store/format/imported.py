"""A row of the table `imported`: the answers that were recorded elsewhere for one model and cell."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pydantic_core
from numpy.typing import NDArray

from ....base.columns import Coded, Floats, Lists, or_none
from ...calls import AnswerColumns
from .tables import to_json

# An imported answer is a list of these.
ANSWER_FIELDS = (
    *("outcome", "read", "probabilities", "chosen", "mass", "texts"),
    *("reason", "seconds", "cost", "served_model", "mixture"),
)
# These are in a row of their own, under `extras_key`, which the first release never looks at.
EXTRA_FIELDS = ("thinking", "judge", "tool_calls", "called")


def encode_imported(
    answers: AnswerColumns, lengths: Iterable[int], names: Sequence[str] = ANSWER_FIELDS
) -> list[str]:
    """A text for each run of `lengths` answers."""
    fields = (
        _as_json(getattr(answers, name), name in ("texts", "thinking", "tool_calls")).tolist()
        for name in names
    )
    rows = map(",".join, zip(*fields, strict=True))
    return [f"[[{'],['.join(islice(rows, length))}]]" for length in lengths]


def _as_json(column: Coded[Any] | Lists | Floats, unweighted: bool) -> NDArray[Any]:
    """Each row as JSON. Each distinct value is encoded once."""
    if isinstance(column, Coded):
        return column.compact().map(to_json, object)
    if not isinstance(column, Lists):
        numbers, codes = np.unique(column, return_inverse=True)
        # A whole list is much quicker to encode than its numbers one by one.
        return np.array(pydantic_core.to_json(or_none(numbers))[1:-1].decode().split(","), object)[codes]
    entries = _as_json(column.keys, False)
    if not unweighted:
        entries = entries + ":" + _as_json(column.weights, False)
    opening, closing, empty = ("[", "]", "[]") if unweighted else ("{", "}", "null")
    rows = np.full(len(column.lengths), empty, object)
    for length in np.unique(column.lengths[column.lengths > 0]):
        alike = column.lengths == length
        parts = entries[column.starts[alike] + np.arange(length)[:, None]].tolist()
        rows[alike] = [f"{opening}{text}{closing}" for text in map(",".join, zip(*parts, strict=True))]
    return rows


def encode_extras(answers: AnswerColumns, lengths: Sequence[int]) -> Sequence[str | None]:
    """The same for EXTRA_FIELDS, which most answers lack."""
    if answers.thinking.lengths.any() or answers.called.lengths.any() or answers.judge.map(bool, bool).any():
        return encode_imported(answers, lengths, EXTRA_FIELDS)
    return [None] * len(lengths)


def extras_key(key: str) -> str:
    return f"{key} extras"
