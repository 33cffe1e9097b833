"""Explain a syntax mistake to someone who does not program."""

import re
import unicodedata

from lark import Lark

from ..base.words import nearest
from .diagnostics import Diagnostic
from .source import Source
from .tokens import Parser, SyntaxMistake
from .tree import Span

_CURLY_QUOTES = "“”„‟‘’「」『』«»"
_STAND_FOR = {"、": ",", "。": ".", "【": "{", "】": "}", "–": "-", "—": "-", "−": "-"}
_KINDS = {"NAME": "a name", "STRING": 'text in "quotes"', "NUMBER": "a number", "SIGNED": "a number"}


def explain(mistake: SyntaxMistake, source: Source, grammar: Lark) -> Diagnostic:
    text, found, start = source.text, mistake.found, mistake.position
    ended = not found

    def spelling(terminal: str) -> str:
        return grammar.get_terminal(terminal).pattern.value

    def error(code: str, message: str, fix: str, at: int = start, length: int = len(found)) -> Diagnostic:
        return Diagnostic("error", code, message, Span(source.name, at, at + length), fix)

    if found == '"' and text.startswith('"""', start):
        return error("syntax", "this text has no closing quotes", 'end it with """', start, 3)
    line_start = text.rfind("\n", 0, start) + 1
    line = source.line_at(start)
    # A text that opens with " and closes with ” runs on, and the parser fails somewhere later.
    if len(re.findall(r'(?<!\\)"', line)) % 2 and '"""' not in line:
        if closing := re.search(rf"[{_CURLY_QUOTES}＂](?=\s*(?:$|[}},)]|[\w-]+ +\"))", line):
            start, found = line_start + closing.start(), closing[0]
        elif found == '"':
            return error(
                "syntax", "this text has no closing quote", 'end it with ", or use """ for several lines'
            )

    character = "" if found.isascii() else found[0]
    if character and character in _CURLY_QUOTES:
        message = f"{character} is a curly quote, as word processors and Chinese keyboards type it"
        fix = 'put straight quotes (") around text; curly ones are fine inside it'
        return error("curly-quote", message, fix, start, 1)
    plain = _STAND_FOR.get(character) or unicodedata.normalize("NFKC", character)
    if plain != character and len(plain) == 1 and plain.isascii():
        name = unicodedata.name(character).lower()
        if unicodedata.east_asian_width(character) in "FW":
            message = f"`{character}` is full-width punctuation from a Chinese keyboard ({name})"
        else:
            message = f"`{character}` is a look-alike ({name}), as word processors type it"
        return error(
            "full-width", message, f"type {'a plain space' if plain == ' ' else f'`{plain}`'}", start, 1
        )
    if len(found) == 1 and not found.isprintable():
        name = unicodedata.name(found, f"U+{ord(found):04X}").lower()
        return error(
            "syntax", f"an invisible character ({name}) stands here", "delete it, or retype the line"
        )
    if found == "'":
        return error("syntax", "text needs double quotes", "use \" in place of '")

    expected = sorted({_KINDS.get(name) or f"`{spelling(name)}`" for name in mistake.expected})
    if ended and "`}`" in expected:
        return error("syntax", "the file ends inside a block", "close it with `}`")
    words = [word.strip("`") for word in expected if word.startswith("`")]
    if "`}`" in expected and found in map(spelling, Parser(grammar).expected()):
        fix = "close the block above with `}`"
    elif suggestion := nearest(found, words):
        fix = f"did you mean `{suggestion}`?"
    elif len(expected) <= 8:
        fix = f"expected {' or '.join(expected)}"
    else:
        fix = "a missing comma, quote or brace just before it is the usual cause"
    shown = found[:40] if found.isprintable() else ascii(found[:40])
    return error("syntax", "the file ends too soon" if ended else f"`{shown}` cannot stand here", fix)
