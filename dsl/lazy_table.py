"""Unpack the cached parse table a state at a time: a spec visits few, and unpacking all is slow."""

from typing import Any

from lark.parsers.lalr_analysis import IntParseTable
from lark.parsers.lalr_parser import LALR_Parser


class _States(dict[int, Any]):
    def __init__(self, packed: dict[str, Any], memo: Any) -> None:
        self._packed, self._memo = packed, memo

    def __missing__(self, state: int) -> Any:
        one = self._packed | {"states": {state: self._packed["states"][state]}}
        self[state] = IntParseTable.deserialize(one, self._memo).states[state]
        return self[state]


class LazyParser(LALR_Parser):
    @classmethod
    def deserialize(cls, data: Any, memo: Any, callbacks: Any, debug: bool = False) -> Any:  # pyright: ignore[reportIncompatibleMethodOverride]
        parser: Any = super().deserialize(data | {"states": {}}, memo, callbacks, debug)
        parser.parser.parse_table.states = _States(data, memo)
        return parser
