"""Write an export as Parquet."""

import json
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ..analysis.export import CallRecords, Columns
from ..base.columns import Coded
from ..runtime.store.format.tables import USAGE_COLUMNS, storable

SIGN = "auditlang export"
# Any other column is text. One that holds objects has them as JSON, since their fields differ by row.
_TYPES: dict[str, Any] = {
    **dict.fromkeys(("rotation", "turn", "repeat", "direction", *USAGE_COLUMNS), pa.int64()),
    **dict.fromkeys(("p_yes", "mass", "seconds", "cost", "correct", "agreement", "value"), pa.float64()),
    **dict.fromkeys(("tags", "images", "samples", "thinking"), pa.list_(pa.string())),
    "faint": pa.bool_(),
}


def write_parquet(records: CallRecords, path: Path) -> None:
    tables = map(_table, records.columns)
    first = next(tables)
    with pq.ParquetWriter(path, first.schema, compression="zstd") as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)
        writer.add_key_value_metadata({"written_by": SIGN})


def _table(columns: Columns) -> Any:
    return pa.table({name: _array(name, column) for name, column in columns.items()})


def _array(name: str, column: Coded[Any]) -> Any:
    """Convert a column to Arrow, each distinct value once."""
    if name in _TYPES or name.startswith("value."):
        values = pa.array(list(map(_whole, column.values)), _TYPES.get(name, pa.float64()))
    else:
        values = pa.array(list(map(_text, column.values)), pa.large_string())
    if name == "time":
        values = values.cast(pa.timestamp("ms", "UTC"))
    return values.take(column.codes)


def _whole(value: object) -> object:
    return list(map(storable, value)) if isinstance(value, list) else value


def _text(value: object) -> str | None:
    if isinstance(value, str):
        return storable(value)
    return storable(json.dumps(value, ensure_ascii=False)) if value else None
