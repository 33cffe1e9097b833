"""The documents of one part, a few at a time."""

import codecs
import io
import json
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple

import pyarrow as pa

from ...base.errors import UsageError
from ...base.words import listed
from .files import BLOCK_BYTES, Part, open_parquet, reading

MOST_DOCUMENT_BYTES = 64 << 20
_BATCH_ROWS = 128

# Where in its part a document lies (a row, or a byte), its text and its address.
Document = tuple[int, str | None, str | None]


class Fields(NamedTuple):
    text: str = "text"
    url: str = "url"
    # Whether a file without addresses is an error.
    needs_url: bool = False


def documents(part: Part, fields: Fields) -> Iterator[Document]:
    with reading(part.file.location):
        if part.file.format == "parquet":
            yield from _rows(part, fields)
            return
        with part.file.open() as raw:
            stream: Any = raw
            if part.file.compression:
                stream = io.BufferedReader(pa.CompressedInputStream(raw, part.file.compression))
            if part.file.format == "jsonl":
                yield from (_record(part, byte, line, fields) for byte, line in _lines(part, stream))
            else:
                _check_fields(part, [fields.text], fields)
                yield from ((byte, line, None) for byte, line in _lines(part, stream))


def whole_text(part: Part) -> Iterator[Document]:
    with reading(part.file.location), part.file.open() as raw:
        stream: Any = pa.CompressedInputStream(raw, part.file.compression) if part.file.compression else raw
        _check_size(part, content := stream.read(MOST_DOCUMENT_BYTES + 1))
        yield 0, _decoded(content), None


def _rows(part: Part, fields: Fields) -> Iterator[Document]:
    file = open_parquet(part.file)
    schema = file.schema_arrow
    _check_fields(part, schema.names, fields)
    columns = [name for name in (fields.text, fields.url) if name in schema.names]
    for name in columns:
        kind = schema.field(name).type
        if ("string" not in str(kind) and kind != pa.null()) or pa.types.is_nested(kind):
            raise UsageError(f"the column {name} of {part.file.location} holds {kind}, not text")
    row = 0
    for batch in file.iter_batches(_BATCH_ROWS, [part.number], columns, use_threads=False):
        urls = batch[fields.url].to_pylist() if len(columns) > 1 else [None] * len(batch)
        yield from zip(range(row, row + len(batch)), batch[fields.text].to_pylist(), urls, strict=True)
        row += len(batch)


def _lines(part: Part, stream: BinaryIO) -> Iterator[tuple[int, str]]:
    byte = (part.number or 0) * BLOCK_BYTES
    end = float("inf") if part.number is None else byte + BLOCK_BYTES
    if byte:
        # The line that is under way belongs to an earlier block.
        stream.seek(byte - 1)
        byte += len(stream.readline(BLOCK_BYTES + 1)) - 1
    while byte < end and (line := stream.readline(MOST_DOCUMENT_BYTES + 1)):
        _check_size(part, line)
        # A carriage return alone also ends a line.
        for piece in line.splitlines(keepends=True) if b"\r" in line else (line,):
            if text := _decoded(piece).strip():
                yield byte, text
            byte += len(piece)


def _check_size(part: Part, content: bytes) -> None:
    if len(content) > MOST_DOCUMENT_BYTES:
        message = f"{part.file.location} has a document over the limit of {MOST_DOCUMENT_BYTES >> 20} MB"
        raise UsageError(message, "Put one document on each line.")


def _decoded(content: bytes) -> str:
    return content.removeprefix(codecs.BOM_UTF8).decode()


def _record(part: Part, byte: int, line: str, fields: Fields) -> Document:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        message = f"{part.file.location}: the line at byte {byte:,} is not a JSON object: {line[:60]!r}"
        raise UsageError(message, "JSONL has one whole object on each line. The file may be truncated.")
    _check_fields(part, record, fields)
    text, url = record[fields.text], record.get(fields.url)
    if not isinstance(text, str | None) or not isinstance(url, str | None):
        message = f"{part.file.location}: at byte {byte:,}, `{fields.text}` or `{fields.url}` is not text"
        raise UsageError(message, "Name other fields with --text-field and --url-field.")
    return byte, text, url


def _check_fields(part: Part, names: Any, fields: Fields) -> None:
    if fields.text not in names or (fields.needs_url and fields.url not in names):
        name, option = (fields.url, "url") if fields.text in names else (fields.text, "text")
        hint = f"It has {listed(names, 20)}. Name one with --{option}-field."
        raise UsageError(f"{part.file.location} has a document without the field `{name}`", hint)
