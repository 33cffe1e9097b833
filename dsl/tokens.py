"""Cut text into tokens and feed them to Lark's parser.

Lark's contextual lexer would compile a pattern for each of the parser's states, which takes longer than
checking a whole spec. One pattern does, since a keyword is only a name that the parser is ready for.
"""

import functools
import re
from collections.abc import Iterator
from typing import Any, NamedTuple, NoReturn

from lark import Lark, Tree, UnexpectedToken
from lark.lexer import Lexer

MAX_NESTING = 60
MAX_TOKENS = 500_000
TOO_DEEP = (f"this is nested more than {MAX_NESTING} deep", "name a part of it, and use that name")

_DEPTHS = {"(": 1, "{": 1, ")": -1, "}": -1}


class Token(str):
    __slots__ = ("start", "type")
    start: int
    type: str


class Stumble(Exception):
    """`found` cannot stand at `position`. It is empty at the end of the text."""

    def __init__(self, found: str, position: int, expected: set[str]) -> None:
        self.found, self.position, self.expected = found, position, expected


class TooLarge(Exception):
    def __init__(self, position: int, message: str, fix: str) -> None:
        self.position, self.message, self.fix = position, message, fix


class NoLexer(Lexer):
    """Keeps Lark from building one."""

    def __init__(self, _: object) -> None:
        pass

    def lex(self, lexer_state: Any, parser_state: Any = None) -> NoReturn:
        raise NotImplementedError


def concrete_tree(grammar: Lark, text: str, start: int, end: int) -> Tree[Token]:
    """With every keyword and mark. Raises Stumble or TooLarge."""
    parser: Any = grammar.parse_interactive("")
    feed_text(parser, grammar, text, start, end)
    token = _token("$END", "", start + len(text[start:end].rstrip()))
    try:
        return parser.parser_state.feed_token(token, True)
    except UnexpectedToken:
        raise _stumble(token, parser) from None


def feed_text(parser: Any, grammar: Lark, text: str, start: int, end: int) -> None:
    """Leaves an interactive parser where the text ends, or before the token that it stumbles on."""
    pattern, fixed = terminals(grammar)
    if end - start > MAX_TOKENS:
        _check_length(pattern.finditer(text, start, end))
    feed, ready = parser.parser_state.feed_token, parser.choices
    depth, token = 0, Token()
    try:
        for match in pattern.finditer(text, start, end):
            if (kind := match.lastgroup) is None:
                break
            word, position = match[kind], match.start(kind)
            if kind == "SIGNED" and "SIGNED" not in ready():
                if word[0] in "+-":
                    token = _token(fixed[word[0]], word[0], position)
                    feed(token)
                    word, position = word[1:], position + 1
                kind = "NUMBER"
            elif word in fixed and fixed[word] in ready():
                kind = fixed[word]
                if (depth := depth + _DEPTHS.get(word, 0)) > MAX_NESTING:
                    raise TooLarge(position, *TOO_DEEP)
            token = _token(kind, word, position)
            feed(token)
    except UnexpectedToken:
        raise _stumble(token, parser) from None


def _stumble(token: Token, parser: Any) -> Stumble:
    return Stumble(str(token), token.start, parser.accepts() - {"$END"})


def _check_length(matches: Iterator[re.Match[str]]) -> None:
    """Counting is ten times as fast as parsing."""
    for count, match in enumerate(matches):
        if match["MARK"] == '"':
            return  # Parsing stops at a quote that never closes.
        if count > MAX_TOKENS:
            message = f"too many words and marks in one file: the limit is {MAX_TOKENS:,}"
            raise TooLarge(match.end(), message, "put the items in a table file")


def _token(kind: str, word: str, start: int) -> Token:
    token = Token(word)
    token.type, token.start = kind, start
    return token


class Terminals(NamedTuple):
    # Matches a token with the space and comments before it.
    pattern: re.Pattern[str]
    # Each keyword's or mark's terminal.
    fixed: dict[str, str]


@functools.cache
def terminals(lark: Lark) -> Terminals:
    named = (f"(?P<{name}>{lark.get_terminal(name).pattern.value})" for name in ("STRING", "NAME", "SIGNED"))
    pattern = re.compile(rf"(?:[ \t\n]++|#[^\n]*+)*+(?:{'|'.join(named)}|(?P<MARK>[=!<>]=|.)|\Z)")
    fixed = {one.pattern.value: one.name for one in lark.terminals if one.pattern.type == "str"}
    return Terminals(pattern, fixed)
