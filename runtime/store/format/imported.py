"""A row of the table `imported`: the answers that were recorded elsewhere for one model and cell."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pydantic_core
from numpy.typing import NDArray

from ....base.columns import Coded, Floats, Ints, Lists, offsets, or_none, stretches
from ...calls import AnswerColumns
from .tables import to_json

# An imported answer is a list of these.
ANSWER_FIELDS = (
    *("outcome", "read", "probabilities", "chosen", "mass", "texts"),
    *("reason", "seconds", "cost", "served_model", "mixture"),
)
# These are in a row of their own, under `extras_key`, which the first release never looks at.
EXTRA_FIELDS = ("thinking", "judge", "tool_calls", "called")


# Pieces of JSON: how many each row has, and all of them in order.
_Pieces = tuple[Ints | int, NDArray[Any]]


def encode_imported(
    answers: AnswerColumns, lengths: Sequence[int], names: Sequence[str] = ANSWER_FIELDS
) -> list[str]:
    """A text for each run of `lengths` answers. Each distinct value is encoded once."""
    is_last = np.zeros(len(answers), int)
    is_last[np.cumsum(lengths) - 1] = 1
    fields = [_pieces(getattr(answers, name), "," if at else "[", name) for at, name in enumerate(names)]
    fields.append((1, np.array(["],", "]\n"], object)[is_last]))
    sizes: Any = sum((counts for counts, _ in fields), np.zeros_like(is_last))
    places, joined = offsets(sizes), np.empty(sizes.sum(), object)
    for counts, pieces in fields:
        joined[places if isinstance(counts, int) else stretches(places, counts)[0]] = pieces
        places += counts
    return [f"[{rows}]" for rows in "".join(joined.tolist()).splitlines()]


def _pieces(column: Coded[Any] | Lists | Floats, lead: str, name: str) -> _Pieces:
    if isinstance(column, Coded):
        return 1, column.compact().map(lambda value: lead + to_json(value), object)
    if not isinstance(column, Lists):
        return 1, _numbers(column, lead)
    has_weights = name not in ("texts", "thinking", "tool_calls")
    opening, closing, empty = ("{", "}", "null") if has_weights else ("[", "]", "[]")
    ends = np.array([closing, lead + empty], object)[(column.lengths == 0).astype(int)]
    if not len(column.weights):
        return 1, ends
    keys, is_first = column.keys.compact(), np.zeros(len(column.weights), int)
    is_first[column.starts[column.lengths > 0]] = 1
    texts = np.array(list(map(to_json, keys.values)), object)
    entries = [np.array(["," + texts, lead + opening + texts])[is_first, keys.codes]]
    entries += [_numbers(column.weights, ":")] if has_weights else []
    counts = len(entries) * column.lengths.astype(int)
    return counts + 1, np.insert(np.column_stack(entries).ravel(), np.cumsum(counts), ends)


def _numbers(numbers: Floats, lead: str) -> NDArray[Any]:
    values, codes = np.unique(numbers, return_inverse=True)
    # A whole list is much quicker to encode than its numbers one by one.
    texts = lead + pydantic_core.to_json(or_none(values))[1:-1].decode().replace(",", f"\n{lead}")
    return np.array(texts.splitlines(), object)[codes]


def encode_extras(answers: AnswerColumns, lengths: Sequence[int]) -> Sequence[str | None]:
    """The same for EXTRA_FIELDS, which most answers lack."""
    if answers.thinking.lengths.any() or answers.called.lengths.any() or answers.judge.map(bool, bool).any():
        return encode_imported(answers, lengths, EXTRA_FIELDS)
    return [None] * len(lengths)


def extras_key(key: str) -> str:
    return f"{key} extras"
