"""Read the rows of a Parquet file, as JSON lines would give them."""

import json
from collections.abc import Iterator
from typing import Any, BinaryIO

from ...base.extras import require
from .sheets import SheetError

# One value can be nearly as large as the file unpacked, and stand in every row of a batch.
_MOST_BATCH_BYTES, _MOST_BATCH_ROWS = 200_000_000, 2_000
_NO_TIME = r"( 00:00:00)?\.0+$| 00:00:00$"


def parquet_rows(
    file: BinaryIO, most_values: int | None = None, most_bytes: int | None = None
) -> Iterator[dict[str, Any]]:
    """Read the rows. A cell is text, None, a list or an object. Bytes that are not UTF-8 are left out."""
    require("Reading Parquet", "parquet", "pyarrow")
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        source = pq.ParquetFile(file)
        groups = [source.metadata.row_group(at) for at in range(source.num_row_groups)]
        chunks = [group.column(at) for group in groups for at in range(group.num_columns)]
        _limit(sum(chunk.num_values for chunk in chunks), most_values, "cells")
        _limit(size := sum(chunk.total_uncompressed_size for chunk in chunks), most_bytes, "bytes, unpacked")
        at_once = (
            min(_MOST_BATCH_ROWS, 1 + _MOST_BATCH_BYTES // (size + 1)) if most_bytes else _MOST_BATCH_ROWS
        )
        if len(set(names := source.schema_arrow.names)) < len(names):
            raise SheetError("two of its columns have one name", "rename one")
        size, ranges = 0, _ranges(source)
        for batch in source.iter_batches(at_once):
            columns = [
                one.dictionary_decode() if pa.types.is_dictionary(one.type) else one for one in batch.columns
            ]
            _limit(size := size + sum(column.nbytes for column in columns), most_bytes, "bytes, unpacked")
            for row in zip(*map(_cells, columns), strict=True):
                yield {name: str(next(own)) for name, own in ranges.items()} | dict(
                    zip(names, row, strict=True)
                )
    except (pa.ArrowException, OSError, ValueError):
        raise SheetError("it is no Parquet file, or is damaged", "copy or save it again") from None


def _ranges(source: Any) -> dict[str, Iterator[int]]:
    """Read an index of evenly spaced numbers, such as ids. pandas writes it as a note, and no column."""
    match source.schema_arrow.pandas_metadata:
        case {
            "index_columns": [{"name": str(name), "start": int(start), "stop": int(stop), "step": int(step)}]
        }:
            # The note outlives an edit of the rows by another program.
            if len(range(start, stop, step)) == source.metadata.num_rows:
                return {name: iter(range(start, stop, step))}
        case _:
            pass
    return {}


def _cells(column: Any) -> list[Any]:
    import pyarrow as pa
    import pyarrow.compute as pc

    if pa.types.is_nested(column.type):
        text = json.dumps(column.to_pylist(maps_as_pydicts="strict"), default=_plain)
        return json.loads(text, parse_constant=lambda _: None)
    try:
        # Arrow writes a number with the fewest digits that give it back, also where it has only 32 bits.
        texts = column.cast(pa.large_string())
    except pa.ArrowException:
        if "binary" not in str(column.type):
            raise
        return [None] * len(column)
    if pa.types.is_timestamp(column.type):  # pandas has no type for a date alone.
        texts = pc.call_function("replace_substring_regex", [texts], pc.ReplaceSubstringOptions(_NO_TIME, ""))
    return list(map(_number, texts.to_pylist())) if pa.types.is_floating(column.type) else texts.to_pylist()


def _number(text: str | None) -> str | None:
    """Tidy a float. pandas writes a missing number as NaN, and the column's whole numbers as floats."""
    if text and "e+" in text and abs(number := float(text)) < 2**53:
        return str(number).removesuffix(".0")
    return None if text == "nan" else text


def _plain(value: object) -> str | None:
    return None if isinstance(value, bytes) else str(value)


def _limit(count: int, most: int | None, what: str) -> None:
    if most is not None and count > most:
        raise SheetError(f"it has more than the limit of {most:,} {what}", "keep only what is used")
