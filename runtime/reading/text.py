"""One form for the ways in which a reply can be typed and marked up."""

import re
import unicodedata

# Chinese and Japanese put no space between words, and Korean none before a particle.
UNSPACED = "\u2e80-\ud7af"
# A letter or digit of a script that does.
SPACED = rf"[^\W_{UNSPACED}]"

# What may stand round an answer without changing it: Markdown, quotes, LaTeX's box, answer tags.
# It begins with one set of characters, which makes the search several times as fast.
_MARKUP = re.compile(
    r"""[*`"“”„«»「」『』$\\<_]
    (?: (?<![\\<_])
      | (?<=\\)(?: (?:boxed|text|textbf|mathrm)\b | [()\[\]] ) | (?<=<)/?answer> | (?<=_)_+ )""",
    re.VERBOSE,
)
# Invisible characters, and the vowel marks that Arabic may or may not write.
_OPTIONAL = re.compile("[\u200b\u200e\u200f\ufeff\ufe0f\u0640\u064b-\u0652]")
_MINUS = re.compile(r"–(?=\d)")
_LEAD = re.compile(r"(?:[\s#>(\[{【〔'‘_•¡✅❌✔✓👉]|-\s)*")
_SPACES = re.compile("  +")


def normalise(text: str) -> str:
    if not text.isascii():
        text = _OPTIONAL.sub("", unicodedata.normalize("NFKC", text)).replace("’", "'").replace("−", "-")
        text = _MINUS.sub("-", text)
    text = _MARKUP.sub("", text.casefold().replace("\r", "\n").replace("\t", " ").replace("\n* ", "\n- "))
    return (_SPACES.sub(" ", text) if "  " in text else text).replace(", ", ",")


def spelling(word: str) -> str:
    word = normalise(word)
    return word[skip_lead(word) :].strip().rstrip(".。!")


def skip_lead(text: str, position: int = 0) -> int:
    """Where the words begin, past white space and opening marks."""
    return past(_LEAD, text, position)


def past(optional: re.Pattern[str], text: str, position: int) -> int:
    return optional.match(text, position).end()  # pyright: ignore[reportOptionalMemberAccess]


def is_word_part(character: str) -> bool:
    return unicodedata.category(character)[0] in "LNM"
