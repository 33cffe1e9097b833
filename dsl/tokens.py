"""Cut text into tokens and feed them to Lark's parser.

Lark's contextual lexer would compile a pattern for each of the parser's states, which takes longer than
checking a whole spec. One pattern does, since a keyword is only a name that the parser is ready for.
"""

import functools
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from lark import Lark, Token, Tree, UnexpectedToken

MAX_NESTING = 60
MAX_TOKENS = 500_000
TOO_DEEP = (f"this is nested more than {MAX_NESTING} deep", "name a part of it, and use that name")

_DEPTHS = {"(": 1, "{": 1, ")": -1, "}": -1}


class SyntaxMistake(Exception):
    """The grammar does not allow `found` at `position`. At the end of the text, `found` is empty."""

    def __init__(self, found: str, position: int, expected: set[str]) -> None:
        self.found, self.position, self.expected = found, position, expected


class TooLarge(Exception):
    def __init__(self, position: int, message: str, fix: str) -> None:
        self.position, self.message, self.fix = position, message, fix


def concrete_tree(grammar: Lark, text: str, start: int, end: int) -> Tree[Token]:
    """Parse text into a tree that keeps every keyword and mark. Raises SyntaxMistake or TooLarge."""
    parser = Parser(grammar)
    parser.feed_text(text, start, end)
    return parser.feed_token("$END", "", start + len(text[start:end].rstrip()))


def start_of(token: Token) -> int:
    """Return a token's position. Lark allows a token without one, but ours all have one."""
    return token.start_pos or 0


class Parser:
    """Takes text a piece at a time. After a mistake, it stays just before the wrong token."""

    def __init__(self, grammar: Lark) -> None:
        self._terminals = terminals(grammar)
        self._lark = grammar.parse_interactive("")
        self.tokens: list[Token] = []

    def expected(self) -> set[str]:
        """Return the terminals that may come next."""
        return self._lark.accepts() - {"$END"}

    def feed_text(self, text: str, start: int, end: int) -> None:
        pattern, fixed = self._terminals
        if end - start > MAX_TOKENS:
            _check_length(pattern.finditer(text, start, end))
        depth = 0
        for match in pattern.finditer(text, start, end):
            if (kind := match.lastgroup) is None:
                break
            word, position = match[kind], match.start(kind)
            if kind == "SIGNED" and "SIGNED" not in self._lark.choices():
                if word[0] in "+-":
                    self.feed_token(fixed[word[0]], word[0], position)
                    word, position = word[1:], position + 1
                kind = "NUMBER"
            elif word in fixed and fixed[word] in self._lark.choices():
                kind = fixed[word]
                if (depth := depth + _DEPTHS.get(word, 0)) > MAX_NESTING:
                    raise TooLarge(position, *TOO_DEEP)
            self.feed_token(kind, word, position)

    def feed_token(self, kind: str, word: str, position: int) -> Any:
        """Feed one token. The end token returns the whole tree."""
        token = Token(kind, word, position)
        try:
            tree = self._lark.feed_token(token)
        except UnexpectedToken:
            raise SyntaxMistake(word, position, self.expected()) from None
        self.tokens.append(token)
        return tree


def _check_length(matches: Iterator[re.Match[str]]) -> None:
    """Refuse a file with too many tokens. Counting them is ten times as fast as parsing."""
    for count, match in enumerate(matches):
        if match["MARK"] == '"':
            return  # Parsing stops at a quote that never closes.
        if count > MAX_TOKENS:
            message = f"too many words and marks in one file: the limit is {MAX_TOKENS:,}"
            raise TooLarge(match.end(), message, "put the items in a table file")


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
