"""The page's data, in blocks that the browser unpacks only when it needs them."""

import base64
import gzip
import json
import re
import sys
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np
from markupsafe import Markup

from ...base.scripts import fold_character, with_other_forms
from ..wording import grouped

Block = tuple[str, object]

HAN = re.compile("[\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff]")
# What a reader may type: ASCII, and other widths and styles of its letters and marks.
_TYPED = (
    range(0x21, 0x7F),
    range(0xAB, 0xBC),
    range(0x2010, 0x2040),
    range(0x3001, 0x3020),
    range(0xFF01, 0xFF5F),
)
_COMMON_HAN = range(0x4E00, 0xA000)


class Encoded:
    """A JSON object whose fields become text as they come. Kept whole, they would keep the collector busy."""

    def __init__(self) -> None:
        self._fields: list[str] = []

    def add(self, name: str, data: object) -> None:
        self._fields.append(f"{_json(name)}:{_json(data)}")

    def __str__(self) -> str:
        return f"{{{','.join(self._fields)}}}"


def packed(blocks: Iterable[Block]) -> Iterator[tuple[str, Markup]]:
    """Pack each block as Base64, which can end no element. A last one, `alike`, serves the search."""
    is_seen = np.zeros(sys.maxunicode + 1, bool)
    for name, data in blocks:
        text = str(data) if isinstance(data, Encoded) else _json(data)
        if not text.isascii():
            is_seen[np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<i4")] = True
        yield name, _zipped(text)
    yield "alike", _zipped(_json(_alike(set(map(chr, np.flatnonzero(is_seen).tolist())))))


def _alike(seen: set[str]) -> list[str]:
    """List the sets of characters that count as one, as for signals: 台 and 臺, or two apostrophes."""
    typed = {*map(chr, chain(*_TYPED)), *map(fold_character, seen)}
    if any(map(HAN.match, seen)):
        typed.update(with_other_forms(map(chr, _COMMON_HAN)))
    sets = grouped(sorted(seen | typed), fold_character).values()
    return ["".join(own) for own in sets if own[1:] and (own[0].isascii() or not seen.isdisjoint(own))]


def _json(data: object) -> str:
    return json.dumps(data, ensure_ascii=False, separators=(",", ":"), allow_nan=False, check_circular=False)


def _zipped(text: str) -> Markup:
    return Markup(base64.b64encode(gzip.compress(text.encode(errors="replace"), 6, mtime=0)).decode())
