"""Which way an item points, as people write it in a spreadsheet."""

import re
import unicodedata

_SPELLINGS = {
    1: "+ 1 +1 pro for plus positive pos 正 正向 за",
    -1: "- -1 con contra anti against minus negative neg reverse reversed "
    "負 负 反 反向 負向 负向 проти против",
    0: "0 none neutral n/a",
}
_DIRECTIONS = {spelling: sign for sign in _SPELLINGS for spelling in _SPELLINGS[sign].split()} | {"": 0}


def read_direction(text: str) -> int | None:
    """1, -1, or 0 for neither. None where the text is no direction."""
    text = re.sub("[‐‒–—−]", "-", unicodedata.normalize("NFKC", text).casefold().strip())
    return _DIRECTIONS.get(re.sub(r"(?<=\d)[.,]0{1,2}$", "", text))
