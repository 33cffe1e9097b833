"""Ask the parser what may be written at a place in a file. Nothing after the place is read."""

import functools
from contextlib import suppress
from typing import Any, NamedTuple

from lark import Token, Transformer, Tree

from ..compiler.model.expressions import FUNCTIONS
from ..compiler.resolve.clauses import CLAUSES, TURNS
from ..compiler.resolve.values import OF_NAMED_VALUES
from ..dsl.parser import grammar
from ..dsl.tokens import Parser, SyntaxMistake, TooLarge, terminals
from .trees import MARGIN

_NAMED = "$"
_CLOSED = "CLOSED"
_SELECTOR = ("item", "kind")
_VALUE = ("value", "attribute", "signal", "codebook", "column")
# The sorts of name that follow a keyword. After any other keyword, a name is a new one.
_SORTS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("on", "drop", "merge"), _SELECTOR),
    **dict.fromkeys(("mirrors", "link", "to"), ("item",)),
    **dict.fromkeys(("tag", "tags"), ("tag",)),
    **dict.fromkeys(("by", "unit"), ("attribute", "grouping")),
    **dict.fromkeys(("options", "scale"), ("option set",)),
    "use": ("module",),
    "from": ("module",),
    "languages": ("language",),
    "under": ("framing",),
    "cross": ("variant",),
    "across": ("variant", "dimension", "attribute"),
    "at": ("variant", "attribute", "level", "language"),
    "pool": ("variant", "dimension"),
    **dict.fromkeys(("compare", "regress"), ("measure",)),
    "include": ("family",),
    "where": _VALUE,
    "is": ("role", "option", "side", "outcome"),
    "expect": ("role", "option"),
    "allow": ("warning",),
    "read": ("read",),
    "require": ("measure", "function"),
}
# The same, for what follows a declaration's `=` or `{`.
_BODIES: dict[tuple[str, str], tuple[str, ...]] = {
    ("index", "{"): _SELECTOR,
    ("index", "="): ("measure",),
    ("ranking", "{"): ("measure",),
    ("measure", "="): ("measure", "function"),
    ("signal", "="): ("signal",),
    ("rubric", "="): ("signal",),
    **dict.fromkeys(((keyword, "{") for keyword in ("statement", "negation", "opposite")), ("language",)),
    **dict.fromkeys(
        (
            (keyword, "{")
            for keyword in ("side", "option", "ask", "state", "system", "image", "tools", *TURNS)
        ),
        ("language",),
    ),
}


class Word(NamedTuple):
    kind: str
    start: int
    text: str


class Allowed(NamedTuple):
    keywords: list[str]
    sorts: tuple[str, ...]
    # The table behind each loop's name.
    loops: dict[str, str]


class _Closer(Transformer[Token, Any]):
    """Marks the tokens of each rule that the parser finishes."""

    def __default__(self, data: str, children: list[Any], meta: Any) -> Tree[Token]:
        for child in children:
            if isinstance(child, Token):
                child.type = _CLOSED
        return Tree(data, [])


_CLOSER = _Closer()


def word_at(text: str, offset: int) -> Word | None:
    """Find the name, string or comment that the offset is in or just after."""
    for match in terminals(grammar()).pattern.finditer(text):
        kind = match.lastgroup
        start = match.start(kind) if kind else match.end()
        if offset < start or kind is None:
            gap = text[match.start() : offset]
            return Word("COMMENT", offset, "") if "#" in gap.rpartition("\n")[2] else None
        if match["MARK"] == '"' and "\n" not in text[start:offset]:
            return Word("STRING", start, text[start:].partition("\n")[0])  # It is not closed yet.
        if kind == "NAME" and offset == match.end() + 1 and text[match.end()] in ".-":
            return Word(kind, start, text[start:offset])
        if (kind == "NAME" and offset <= match.end()) or (kind == "STRING" and offset < match.end()):
            return Word(kind, start, match[kind])
    return None


def allowed_at(text: str, offset: int) -> Allowed:
    parser = _parser_at(text, offset)
    accepted = parser.expected()
    words = {word for word, terminal in terminals(grammar()).fixed.items() if terminal in accepted}
    opened = _open(parser.tokens)
    if blocks := [word for at, word in enumerate(opened) if word in CLAUSES and "{" in opened[at:]]:
        allowed = {kind.replace("_", "-") for kind in CLAUSES[blocks[-1]]} | {"for", "allow"}
        words -= _clause_keywords() - allowed - ({"scale"} if "options" in allowed else set())
    sorts: tuple[str, ...] = ()
    if "NAME" in accepted:
        # Feeding a name closes all that comes before it.
        parser.feed_text("_", 0, 1)
        opened = _open(parser.tokens)
        sorts = _sorts(opened[:-1])
    loops = {opened[at + 1][1:]: opened[at + 3][1:] for at, word in enumerate(opened[:-3]) if word == "for"}
    return Allowed(sorted(word for word in words if word[0].isalpha()), sorts, loops)


def _parser_at(text: str, offset: int) -> Parser:
    """Parse up to the offset. After a mistake, start again at the next declaration, or else skip a token."""
    parser, start = Parser(grammar(_CLOSER)), 0
    with suppress(TooLarge):
        while start < offset:
            try:
                parser.feed_text(text, start, offset)
                break
            except SyntaxMistake as mistake:
                following = MARGIN.search(text, max(start + 1, mistake.position), offset + 1)
                start = following.start() if following else mistake.position + len(mistake.found)
                parser = Parser(grammar(_CLOSER)) if following else parser
    return parser


def _open(fed: list[Token]) -> list[str]:
    """List the tokens of the unfinished rules. A name gets a prefix, since it may spell a keyword."""
    tokens = (token for token in fed if token.type != _CLOSED)
    words = [_NAMED + token if token.type == "NAME" else str(token) for token in tokens]
    if words[-1:] == ["}"]:  # The parser closes a rule only when it has seen the next token.
        del words[max(at for at, word in enumerate(words) if word == "{") :]
    return words


def _sorts(opened: list[str]) -> tuple[str, ...]:
    mark = ""
    for at, word in reversed(list(enumerate(opened))):
        if word == "in" and opened[at - 2 : at - 1] == ["for"]:
            return ("table",)
        if word == "where" and opened[at - 4 : at - 3] == ["for"]:
            return ("column",)
        if word == "(" and opened[at - 1].startswith(_NAMED) and {"measure", "require"} & set(opened):
            function = opened[at - 1][1:]
            if function in OF_NAMED_VALUES or function == "consistency":
                return ("named value",) if function in OF_NAMED_VALUES else ("variant", "dimension")
            if function in FUNCTIONS:
                continue  # It takes whatever may stand in its own place.
            return ("measure",) if function in ("lower", "upper", "change", "spread") else _VALUE
        if word in (":", "vs"):
            return ("language", "level", "condition")
        if word == "on" and "regress" in opened:
            return ("variant", "attribute")
        if word == "option" and "link" in opened:
            return _SORTS["expect"]
        if word in ("{", "="):
            mark = word
        elif word[0].isalpha() and word not in ("and", "or", "not", "in"):
            return _BODIES.get((word, mark), ()) if mark else _SORTS.get(word, ())
    return ()


@functools.cache
def _clause_keywords() -> set[str]:
    """List the keywords of all clauses. The grammar takes every clause in every block."""
    accepted = _parser_at("open o {", len("open o {")).expected()
    return {word for word, terminal in terminals(grammar()).fixed.items() if terminal in accepted}
