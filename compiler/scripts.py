"""Conversion between Chinese scripts."""

import functools
from collections.abc import Callable

CONVERSIONS = ("t2s", "s2t", "tw2s", "s2tw", "tw2sp", "s2twp", "hk2s", "s2hk", "t2tw", "tw2t", "t2hk", "hk2t")


@functools.cache
def converter(conversion: str) -> Callable[[str], str]:
    from opencc import OpenCC

    return OpenCC(conversion).convert


def fold(text: str) -> str:
    """One form for text that differs only in letter case or Chinese script."""
    return (text if text.isascii() else converter("t2s")(text)).casefold()
