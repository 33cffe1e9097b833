"""Some thousands of a file's rows by column, so that each distinct cell is read once."""

import marshal
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ...base.columns import Coded, Ints
from .rows import NumberedRow, keyed, place_of
from .values import WrongValueError, key

T = TypeVar("T")

_ROWS_AT_ONCE = 10_000
# Lists and objects that live for long make Python's garbage collector search the whole plan again and again.
_RECORDS_AT_ONCE = 50
_PLAIN = frozenset({str, float, type(None)})


@dataclass(frozen=True)
class Batch:
    path: Path
    # Each row's number, as in a NumberedRow.
    numbers: Ints
    # By `key`. A value that is not text, a float or None is packed as bytes.
    columns: Mapping[str, Coded[Any]]

    def place(self, row: Any) -> str:
        return place_of(self.path, int(self.numbers[row]))

    def read(self, name: str, parse: Callable[..., T], *arguments: Any) -> Coded[T]:
        column = self.columns.get(key(name)) or Coded.constant(None, len(self.numbers))
        cells = column.values
        if bytes in map(type, cells):
            cells = (marshal.loads(cell) if type(cell) is bytes else cell for cell in cells)
        parsed: list[T] = []
        try:
            parsed.extend(map(parse, cells, *map(repeat, arguments)))
        except WrongValueError as error:
            raise error.at(self.place(np.argmax(column.codes == len(parsed))), name) from None
        return Coded(column.codes, parsed)


def batches(path: Path, records: Iterable[NumberedRow], is_wanted: Callable[[str], bool]) -> Iterator[Batch]:
    """Gather rows into batches. A column that is not wanted is there by name, with no values."""
    rest = iter(records)
    while batch := _next_batch(path, islice(rest, _ROWS_AT_ONCE), is_wanted):
        yield batch


def _next_batch(path: Path, rest: Iterator[NumberedRow], is_wanted: Callable[[str], bool]) -> Batch | None:
    numbers: list[int] = []
    columns: dict[str, list[Any]] = {}
    while some := list(islice(rest, _RECORDS_AT_ONCE)):
        for name, cells in _transposed(path, some).items():
            column = columns.setdefault(name, [])
            if is_wanted(name):
                column += repeat(None, len(numbers) - len(column))
                column += _packed(cells)
        numbers += [number for number, _ in some]
    coded = {
        name: Coded.of(cells + [None] * (len(numbers) - len(cells)))
        if cells
        else Coded.constant(None, len(numbers))
        for name, cells in columns.items()
    }
    return Batch(path, np.array(numbers), coded) if numbers else None


def _transposed(path: Path, some: list[NumberedRow]) -> dict[str, Sequence[Any]]:
    records = [record for _, record in some]
    names = list(records[0])
    keys = list(map(key, names))
    if len(set(keys)) == len(keys) and all(map(names.__eq__, map(list, records))):
        return dict(zip(keys, zip(*map(dict.values, records), strict=True), strict=True))
    records = [keyed(record, place_of(path, number)) for number, record in some]
    return {
        name: [record.get(name) for record in records] for name in dict.fromkeys(chain.from_iterable(records))
    }


def _packed(cells: Sequence[Any]) -> Iterable[Any]:
    """Pack lists, which have no hash, and 1, which equals `true`. In version 2, equal values pack alike."""
    if _PLAIN.issuperset(map(type, cells)):
        return cells
    return [cell if type(cell) in _PLAIN else marshal.dumps(cell, 2) for cell in cells]
