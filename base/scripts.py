"""Chinese scripts, and one form for text that is written in several ways."""

import functools
import unicodedata
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

CONVERSIONS = ("t2s", "s2t", "tw2s", "s2tw", "tw2sp", "s2twp", "hk2s", "s2hk", "t2tw", "tw2t", "t2hk", "hk2t")

Script = Literal["traditional", "simplified", "none"]
SCRIPTS: tuple[Script, ...] = ("none", "traditional", "simplified")

# Big5 lists Taiwan's everyday characters first. The rare ones after them include Simplified forms such as 体.
_RARE_IN_BIG5 = b"\xc6\x7f"
# Among those rare ones, yet usual in Taiwan's names and kitchens.
_SHARED = "庄涂厘熏膻蚝"
# A Chinese character says about as much as this many letters of an alphabet.
_LETTERS_PER_CHARACTER = 3
_ALIKE = {
    **dict.fromkeys("‘’‚ʼ『』‹›", "'"),
    **dict.fromkeys("“”„「」«»〝〞", '"'),
    **dict.fromkeys("‐‒–−", "-"),
    # Converted alone, the Taiwanese 著 would stay apart from 着.
    "著": "着",
}


@functools.cache
def converter(conversion: str) -> Callable[[str], str]:
    from opencc import OpenCC

    return OpenCC(conversion).convert


def fold(text: str) -> str:
    """Give one form to texts that differ only in case, width, style of quotation mark or Chinese script.

    Each character becomes exactly one, so a position in the result is the same position in `text`.
    """
    return text.lower() if text.isascii() else _FOLDED.of(text).tobytes().decode("utf-32-le")


@functools.cache
def fold_character(character: str) -> str:
    if unicodedata.category(character) == "Cs":
        return "\ufffd"
    if len(plain := unicodedata.normalize("NFKC", character)) == 1:
        character = plain
    if _is_han(character):
        character = converter("t2s")(converter("t2s")(character))
    folded = character.casefold()
    return _ALIKE.get(character) or (folded if len(folded) == 1 else character.lower()[0])


def with_other_forms(characters: Iterable[str]) -> list[str]:
    """Pick those that may fold to another Han character. Converting all at once is far quicker."""
    given = list(characters)
    converted = converter("t2s")(unicodedata.normalize("NFKC", "\n".join(given))).split("\n")
    return [one for one, other in zip(given, converted, strict=True) if one != other or one in _ALIKE]


def script_of(text: str) -> Script:
    """Return the script that more of a Chinese text's characters belong to alone. A tie is `traditional`."""
    if text.isascii():
        return "none"
    import numpy as np

    shared, traditional, simplified, syllables, letters, _ = np.bincount(
        _SCRIPTS.of(text), minlength=6
    ).tolist()
    chinese = shared + traditional + simplified
    if syllables >= traditional + simplified or letters >= _LETTERS_PER_CHARACTER * chinese:
        return "none"
    return "simplified" if simplified > traditional else "traditional"


@functools.cache
def script_of_character(character: str) -> Script:
    """Name the one script that uses it. A converter alone would also claim shared forms: 台, 里, 群."""
    if not _is_han(character) or character in _SHARED:
        return "none"
    if not character.encode("gb2312", "ignore"):
        return "traditional" if converter("t2s")(character) != character else "none"
    everyday = b"" < character.encode("big5", "ignore") < _RARE_IN_BIG5
    return "simplified" if not everyday and converter("s2t")(character) != character else "none"


def _is_han(character: str) -> bool:
    return "\u3400" <= character <= "\u9fff" or "\U00020000" <= character <= "\U0003ffff"


def _script_number(character: str) -> int:
    """Classify a character. Kana and Hangul count, so that Japanese and Korean are in neither script."""
    if _is_han(character):
        return SCRIPTS.index(script_of_character(character))
    if "ぁ" <= character <= "ヺ" or "가" <= character <= "힣":
        return 3
    return 4 if character.isalpha() else 5


class CharacterTable:
    """A number for each character of a text, each worked out once. Five times as fast as `str.translate`."""

    def __init__(self, number: Callable[[str], int]) -> None:
        self._number = number

    @functools.cached_property
    def _known(self) -> "NDArray[np.int32]":
        import numpy as np

        return np.full(0x110000, -1, "<i4")

    def of(self, text: str) -> "NDArray[np.int32]":
        import numpy as np

        points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<i4")
        numbers = self._known.take(points)
        if numbers.min() >= 0:
            return numbers
        for point in set(points[numbers < 0].tolist()):
            self._known[point] = self._number(chr(point))
        return self._known.take(points)


_FOLDED = CharacterTable(lambda character: ord(fold_character(character)))
_SCRIPTS = CharacterTable(_script_number)
