"""Which way an item points, as people write it in a spreadsheet."""

import re

from ..project.cells import is_dash, loose

_SPELLINGS = {
    1: "+ 1 +1 pro for plus positive pos 正 正向 за",
    -1: "- -1 con contra anti against minus negative neg reverse reversed "
    "負 负 反 反向 負向 负向 проти против",
    0: "0 none neutral n/a",
}
_DIRECTIONS = {spelling: sign for sign in _SPELLINGS for spelling in _SPELLINGS[sign].split()} | {"": 0}


class DirectionError(Exception):
    def __init__(self, message: str, fix: str) -> None:
        self.message, self.fix = message, fix


class Directions:
    """Reads one column of directions. A dash alone is a minus only where the others are signs alone too."""

    def __init__(self) -> None:
        # The first cell that is a dash alone, and its place.
        self._dash: tuple[str, str] | None = None
        self._has_words = False

    def read(self, text: str, place: str, literal: bool = False) -> int:
        """Read 1, -1, or 0 for neither. `place` ends a message. A `literal` dash is a minus."""
        spelling = re.sub("[‐‒–—−]", "-", loose(text))
        direction = _DIRECTIONS.get(re.sub(r"(?<=\d)[.,]0{1,2}$", "", spelling))
        if is_dash(text) and text != "−" and not literal:
            # Nobody types the longest dash for a minus, nor two kinds of dash for one thing.
            if direction is None or text == "—" or (self._dash and self._dash[0] != text):
                raise _unclear(*max((text, place), self._dash or ("", "")))
            self._dash = self._dash or (text, place)
        elif direction is None:
            message = f"the direction `{text[:40]}` is neither + nor -{place}"
            raise DirectionError(message, "write +1 or -1, or 0 for neither")
        else:
            self._has_words |= bool(direction) and spelling != "+"
        if self._dash and self._has_words:
            raise _unclear(*self._dash)
        return direction


def _unclear(dash: str, place: str) -> DirectionError:
    message = f"the direction `{dash[:40]}` is a dash, which could mean minus or none{place}"
    return DirectionError(message, "write -1 for minus, or 0 for none")
