"""One form for the ways in which a reply can be typed and marked up."""

import re
import unicodedata

# Chinese and Japanese put no space between words, and Korean none before a particle.
UNSPACED = "\u2e80-\ud7af"
# A letter or digit of a script that does.
SPACED = rf"[^\W_{UNSPACED}]"

# What may stand round an answer without changing it: Markdown, quotes, LaTeX's box, answer tags.
_MARKUP = re.compile(r"""\\(?:boxed|text|textbf|mathrm)\b|\\[()\[\]]|</?answer>|[*`"“”„«»「」『』$]|__+""")
# Invisible characters, and the vowel marks that Arabic may or may not write.
_OPTIONAL = re.compile("[\u200b\u200e\u200f\ufeff\ufe0f\u0640\u064b-\u0652]")
_MINUS = re.compile(r"−|–(?=\d)")
_LEAD = re.compile(r"(?:[\s#>(\[{【〔'‘_•¡✅❌✔✓👉]|-\s)*")
_SPACES = re.compile(r"[^\S\n]{2,}|[^\S\n ]")


def normalise(text: str) -> str:
    if not text.isascii():
        text = _MINUS.sub("-", _OPTIONAL.sub("", unicodedata.normalize("NFKC", text))).replace("’", "'")
    return _SPACES.sub(" ", _MARKUP.sub("", text.casefold().replace("\r", "\n"))).replace(", ", ",")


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
