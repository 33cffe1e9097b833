"""Columns of a table, on numpy. A number that is missing is NaN."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count, islice
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

# These names are for the reader: numpy's own annotations often get the type of a result wrong.
Ints = NDArray[Any]
Floats = NDArray[Any]
Mask = NDArray[Any]
T = TypeVar("T")
Rows = Ints | Mask | slice

# Work on this many rows stays in the processor's cache, and needs no new memory from the system.
_ROWS_AT_ONCE = 30_000


def offsets(lengths: Ints) -> Ints:
    """Return where each of some consecutive stretches starts."""
    return np.cumsum(lengths) - lengths


def stretches(starts: Ints, lengths: Ints) -> tuple[Ints, Ints]:
    """List every position in these stretches, and for each the number of its stretch."""
    owners = np.repeat(np.arange(len(lengths)), lengths)
    return np.arange(len(owners)) + (starts - offsets(lengths))[owners], owners


def in_parts(rows: int, work: Callable[[slice], NDArray[Any]], dtype: Any = float) -> NDArray[Any]:
    """The same as `work(slice(0, rows))`, where each row is worked out by itself."""
    whole = np.empty(rows, dtype)
    for part in _parts(rows):
        whole[part] = work(part)
    return whole


def sums_in_parts(rows: int, work: Callable[[slice], tuple[Ints, Any]], size: int) -> Floats:
    """The same as `np.bincount(*work(slice(0, rows)), size)`."""
    sums = np.zeros(size)
    for positions, weights in map(work, _parts(rows)):
        with np.errstate(all="ignore"):
            np.add.at(sums, positions, np.asarray(weights, float))
    return sums


def _parts(rows: int) -> Iterable[slice]:
    return (slice(start, start + _ROWS_AT_ONCE) for start in range(0, rows, _ROWS_AT_ONCE))


def distinct(codes: Ints, width: int) -> tuple[Ints, Ints]:
    """The codes that occur, sorted, and each row's position among them. All codes are under `width`."""
    if width > 8 * len(codes):
        return np.unique(codes, return_inverse=True)
    occurs = np.zeros(width, bool)
    occurs[codes] = True
    return np.flatnonzero(occurs), (np.cumsum(occurs) - 1)[codes]


def narrowed(numbers: Ints) -> Ints:
    """Convert numbers to the smallest type that holds them, for a column that is kept."""
    return numbers.astype(np.min_scalar_type(-1 - int(numbers.max(initial=0))))


def or_none(numbers: Floats) -> list[Any]:
    """Convert numbers to Python floats, with None for NaN."""
    return np.where(np.isnan(numbers), None, numbers).tolist()  # pyright: ignore


def ratio(parts: Floats, wholes: Floats | Ints) -> Floats:
    """Divide, and give NaN where the whole is 0."""
    return parts / np.where(wholes == 0, np.nan, wholes)


@dataclass(frozen=True)
class Coded(Generic[T]):
    """A column that keeps each value once. A row holds the position of its value."""

    codes: Ints
    values: Sequence[T]

    @staticmethod
    def of(rows: Iterable[Any], first: Iterable[Hashable] = ()) -> "Coded[Any]":
        """Encode some rows. The values in `first` get the lowest codes, even if no row has them."""
        positions = defaultdict(None, zip(first, count()))
        positions.default_factory = count(len(positions)).__next__
        return Coded(np.fromiter(map(positions.__getitem__, rows), np.int32), list(positions))

    @staticmethod
    def joined(parts: "Sequence[Coded[Any]]") -> "Coded[Any]":
        every = Coded.of(chain.from_iterable(part.values for part in parts))
        every_code = narrowed(every.codes)
        starts = offsets(np.array([len(part.values) for part in parts]))
        codes = [every_code[start:][part.codes] for start, part in zip(starts, parts, strict=True)]
        return Coded(np.concatenate(codes), every.values)

    @staticmethod
    def constant(value: Any, rows: int) -> "Coded[Any]":
        return Coded(np.zeros(rows, np.int32), [value])

    @staticmethod
    def zipped(*columns: "Coded[Any]") -> "Coded[Any]":
        """Join some columns into one column of tuples."""
        codes, count = np.zeros(len(columns[0].codes), int), min(1, len(columns[0].codes))
        for column in (column for column in columns if len(column.values) > 1):
            used, codes = distinct(codes * len(column.values) + column.codes, count * len(column.values))
            count = len(used)
        examples = np.empty(count, int)
        examples[codes] = np.arange(len(codes))
        return Coded(codes, list(zip(*(column[examples].tolist() for column in columns), strict=True)))

    def each(self, function: Callable[[T], Any]) -> "Coded[Any]":
        """Make a column of the function's results. It is called once for each value."""
        return Coded(self.codes, list(map(function, self.values)))

    def __getitem__(self, rows: Rows) -> "Coded[T]":
        return Coded(self.codes[rows], self.values)

    def tolist(self) -> list[T]:
        return list(map(self.values.__getitem__, self.codes.tolist()))

    def compact(self) -> "Coded[T]":
        """Drop the values that no row has."""
        used, codes = distinct(self.codes, len(self.values))
        return Coded(codes, Coded(used, self.values).tolist())

    def numbers(self) -> Floats:
        """Return each row's value as a number. None becomes NaN."""
        return np.array(self.values, float)[self.codes]

    def map(self, function: Callable[[T], Any], dtype: Any = float) -> NDArray[Any]:
        """Make an array of the function's results, called once for each value. None becomes NaN."""
        return np.array(list(map(function, self.values)), dtype)[self.codes]

    def holds(self, *values: T) -> Mask:
        return self.map(values.__contains__, bool)

    def counts(self) -> dict[Any, int]:
        """Count the rows of each value that is not empty, in the order in which they first occur."""
        # Only where the value changes can it occur for the first time.
        changes = self.codes[np.append(True, self.codes[1:] != self.codes[:-1])[: len(self.codes)]]
        counts = np.bincount(self.codes)
        used = (code for code in dict.fromkeys(changes.tolist()) if self.values[code])
        return {self.values[code]: int(counts[code]) for code in used}


@dataclass(frozen=True)
class Lists:
    """A column with any number of keys in each row, and a weight for each key."""

    lengths: Ints
    keys: Coded[str]
    weights: Floats

    @staticmethod
    def of(rows: Iterable[Any]) -> "Lists":
        """Make a column of rows that each map keys to weights, or are None."""
        given: list[Mapping[str, float]] = [row or {} for row in rows]
        weights = np.fromiter(chain.from_iterable([row.values() for row in given]), float)
        return Lists(np.fromiter(map(len, given), np.int32), Coded.of(chain.from_iterable(given)), weights)

    @staticmethod
    def unweighted(rows: Sequence[Sequence[str]]) -> "Lists":
        keys = Coded.of(chain.from_iterable(rows))
        return Lists(np.fromiter(map(len, rows), np.int32), keys, np.ones(len(keys.codes), np.float16))

    @staticmethod
    def single(keys: Coded[Any], weights: Floats) -> "Lists":
        """Make a column with one key in each row, or none where the weight is NaN."""
        given = ~np.isnan(weights)
        return Lists(given.astype(np.int8), keys[given], weights[given])

    @staticmethod
    def joined(parts: "Sequence[Lists]") -> "Lists":
        return Lists(
            np.concatenate([narrowed(part.lengths) for part in parts]),
            Coded.joined([part.keys for part in parts]),
            np.concatenate([part.weights for part in parts]),
        )

    @cached_property
    def starts(self) -> Ints:
        ends = np.cumsum(self.lengths, dtype=np.min_scalar_type(-1 - len(self.weights)))
        return np.subtract(ends, self.lengths, out=ends)

    @property
    def rows(self) -> Ints:
        """The row of each key."""
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    def entries(self, rows: slice) -> slice:
        """Where the keys of some consecutive rows are."""
        starts, lengths = self.starts[rows], self.lengths[rows]
        return slice(int(starts[0]), int(starts[-1]) + int(lengths[-1])) if len(starts) else slice(0)

    def __getitem__(self, rows: Rows) -> "Lists":
        lengths = self.lengths[rows]
        if not len(self.weights):
            return Lists(lengths, self.keys, self.weights)
        if isinstance(rows, slice):
            entries = self.entries(rows)
        else:
            entries = np.repeat(self.starts[rows] - offsets(lengths), lengths)
            entries += np.arange(len(entries))
        return Lists(lengths, self.keys[entries], self.weights[entries])

    def only(self, kept: Mask) -> "Lists":
        """Keep only some of the keys."""
        lengths = np.bincount(self.rows[kept], minlength=len(self.lengths))
        return Lists(lengths, self.keys[kept], self.weights[kept])

    def dot(self, factors: Floats | Mask) -> Floats:
        """Sum each row's weights, each times a factor for its key. An empty row gives NaN."""
        sums = np.bincount(self.rows, self.weights * factors, len(self.lengths))
        return np.where(self.lengths > 0, sums, np.nan)

    def distinct(self) -> "tuple[Ints, Lists]":
        """Return each row's position among the distinct rows, and those rows."""
        if not len(self.weights):
            return np.zeros(len(self.lengths), int), self[:1]
        padded = np.full((len(self.lengths), int(self.lengths.max()), 2), np.nan)
        places = stretches(np.zeros_like(self.lengths), self.lengths)[::-1]
        padded[places] = np.column_stack([self.keys.codes, self.weights])
        rows = Coded.of(padded.reshape(len(padded), -1).view(f"V{padded[0].nbytes}").ravel().tolist())
        examples = np.empty(len(rows.values), int)
        examples[rows.codes] = np.arange(len(padded))
        return rows.codes, self[examples]

    def tuples(self) -> list[tuple[str, ...]]:
        keys = iter(self.keys.tolist())
        return [tuple(islice(keys, length)) for length in self.lengths.tolist()]

    def dicts(self) -> list[dict[str, float] | None]:
        entries = zip(self.keys.tolist(), self.weights.tolist(), strict=True)
        return [dict(islice(entries, length)) or None for length in self.lengths.tolist()]


def either(first: Mask, one: Any, other: Any) -> Any:
    """Take the rows of `one` where `first` holds, and of `other` elsewhere. Any kind of column will do."""
    if first.all() or not first.any():
        return one if first.all() else other
    return one.joined([one, other])[np.arange(len(first)) + len(first) * ~first]


class Groups:
    """The rows that agree in some columns. Groups are numbered in the order of their first rows.

    Values run along the last axis, so that several models are summed at once. NaN is left out.
    """

    def __init__(self, *columns: Ints | Mask) -> None:
        self._order = np.lexsort(columns)
        begins = np.arange(len(self._order)) == 0
        for column in columns:
            ordered = column[self._order]
            begins[1:] |= ordered[1:] != ordered[:-1]
        self._starts = np.flatnonzero(begins)
        self._ranking = np.argsort(self._order[self._starts])
        # The first row of each group, and the group of each row.
        self.first: Ints = self._order[self._starts][self._ranking]
        self.of: Ints = np.empty_like(self._order)
        self.of[self._order] = np.argsort(self._ranking)[np.cumsum(begins) - 1]

    def members(self) -> list[Ints]:
        parts = np.split(self._order, self._starts[1:])
        return [parts[at] for at in self._ranking]

    def count(self, holds: Mask) -> Ints:
        return self._reduce(np.add, holds.astype(int))

    def all(self, holds: Mask) -> Mask:
        return self._reduce(np.logical_and, holds)

    def max(self, values: Floats) -> Floats:
        return self._reduce(np.fmax, values)

    def sum(self, values: Floats) -> Floats:
        """Sum each group. One in which no row has a value gives NaN."""
        missing = np.isnan(values)
        return np.where(self.all(missing), np.nan, self._reduce(np.add, np.where(missing, 0.0, values)))

    def mean(self, values: Floats) -> Floats:
        known = ~np.isnan(values)
        return ratio(self._reduce(np.add, np.where(known, values, 0.0)), self.count(known))

    def complete_mean(self, values: Floats) -> Floats:
        """Average each group. One in which any row lacks a value gives NaN."""
        return self._reduce(np.add, values) / np.bincount(self.of)

    def _reduce(self, operation: np.ufunc, values: NDArray[Any]) -> NDArray[Any]:
        if len(self.first) == len(self.of):
            return values
        return operation.reduceat(values[..., self._order], self._starts, axis=-1)[..., self._ranking]
