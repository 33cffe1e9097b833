"""What people and spreadsheets leave in a cell: errors, dashes for nothing, and other spellings."""

import functools
import math
import re
import unicodedata
from collections.abc import Collection

# Stands for a formula that was saved without its value, as programs other than spreadsheets save them.
UNCALCULATED = "#UNCALCULATED!"
ERRORS = frozenset(
    f"""{UNCALCULATED} #N/A #DIV/0! #VALUE! #REF! #NAME? #NUM! #NULL! #SPILL! #CALC! #ERROR! #FIELD! #BLOCKED!
    #CONNECT! #BUSY! #UNKNOWN! #GETTING_DATA #NV #WERT! #BEZUG! #ZAHL! #N/D #N/B #VALEUR! #NOM? #NOMBRE!
    #¡VALOR! #¡REF! #¡DIV/0! #¿NOMBRE? #¡NUM! #VALOR! #VALORE! #NOME? #RIF! #WAARDE! #VERW! #NAAM? #DEEL/0!
    #Н/Д #ЗНАЧ! #ССЫЛКА! #ДЕЛ/0! #ИМЯ? #ЧИСЛО!""".split()
) | {f"Err:{number}" for number in range(501, 541)}

_DASHES = "-‐‑‒–—―−－﹣ー─"
# One thousand two hundred, or one and a fifth?
AMBIGUOUS_NUMBER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_NUMBER = re.compile(r"([+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?) ?(%?)")
_INVISIBLE = re.compile("[\xad\u200b\u200e\u200f\u2060\ufeff]")


def describe_error(cell: str) -> tuple[str, str]:
    """Say what the cell holds, and how to fix that."""
    if cell == UNCALCULATED:
        return "a formula with no saved value", "open the file in a spreadsheet, and save it again"
    return f"the error {cell}", "fix its formula, or empty the cell"


def is_dash(cell: str) -> bool:
    return bool(cell) and not cell.strip(_DASHES)


@functools.lru_cache(maxsize=65_536)
def loose(text: str) -> str:
    """Give one form to texts that differ only in letter case, width, Unicode form or kind of space."""
    return " ".join(_INVISIBLE.sub("", unicodedata.normalize("NFKC", text)).casefold().split())


def without_full_stop(text: str) -> str:
    """Drop a final full stop. A phone's keyboard adds one to a word, and so does habit."""
    return text.rstrip(".。") or text


def typed_number(text: str) -> float | None:
    """Read a finite number, or return None. A comma is a decimal comma."""
    if not (parts := _NUMBER.fullmatch(loose(text).replace("−", "-").replace("–", "-"))):
        return None
    number = float(parts[1].replace(",", ".")) / (100 if parts[2] else 1)
    return number if math.isfinite(number) else None


def cell_number(text: str) -> float:
    """Read a cell as a number. Raises ValueError, with the reason."""
    if (found := typed_number(text)) is None:
        raise ValueError(f"`{text}` is not a number" if text else "an empty cell is not a number")
    if "," in text and AMBIGUOUS_NUMBER.fullmatch(text):
        raise ValueError(f"the comma in `{text}` could mark decimals or thousands")
    return found


def point_for_thousands(column: Collection[str]) -> str | None:
    """Find a cell such as `1.200` whose point, by the rest of its column, may well mark thousands."""
    doubtful = [cell for cell in column if "." in cell and AMBIGUOUS_NUMBER.fullmatch(cell)]
    if not doubtful:
        return None
    others = [cell for cell in {*column} - {*doubtful} if typed_number(cell) is not None]
    if not others or any("." in cell for cell in others):
        return None
    # A program that writes 800 with no decimals would write 1.2, not 1.200.
    has_comma = any("," in cell for cell in others)
    return next((cell for cell in doubtful if has_comma or cell.endswith("0")), None)
