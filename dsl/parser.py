"""Parse a spec's text into Nodes, or into diagnostics for its syntax errors."""

import functools
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

from lark import Lark, Token, Tree, UnexpectedInput
from lark.lark import PostLex
from lark.utils import TextSlice

from .diagnostics import Diagnostic
from .slips import explain
from .source import Source
from .tree import Node, Span

MAX_NESTING = 60
MAX_SYNTAX_ERRORS = 20

_LEAVES = {"NAME": "name", "STRING": "string", "NUMBER": "number", "SIGNED": "number"}
_OPERATORS = {"+", "-", "*", "/", "not"}
_ESCAPES = {"n": "\n", "t": "\t", '"': '"', "\\": "\\"}
# Where parsing starts again after an error: a declaration at the left margin.
_DECLARATION = re.compile(
    r"^(?:claim|choice|label|open|framing|variant|labels|table|for|index|measure|family|signal) ",
    re.MULTILINE,
)


class _TooDeep(Exception):
    pass


class _Tokens(PostLex):
    # A name is always lexed whole and only then taken for a keyword, so `claims` is not `claim s`.
    always_accept = ("NAME",)

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        """Refuse runaway nesting as it comes, without parsing megabytes of it first."""
        brackets = operators = 0
        for token in stream:
            if token.type not in _LEAVES:
                brackets += (token in "({") - (token in ")}")
                operators = operators + 1 if token in _OPERATORS else operators if token in "()" else 0
                if max(brackets, operators) > MAX_NESTING:
                    raise _TooDeep(token)
            yield token


@functools.cache
def grammar() -> Lark:
    folder = Path(__file__).parent
    return Lark(
        (folder / "grammar.lark").read_text(encoding="utf-8"),
        parser="lalr",
        keep_all_tokens=True,
        postlex=_Tokens(),
        # The cache is a pickle, so it stays beside the code and out of any shared temporary folder.
        cache=str(folder / "__pycache__" / "grammar.cache"),
    )


def parse(source: Source) -> tuple[Node, list[Diagnostic]]:
    """The tree is empty where there are diagnostics."""
    empty = Node("start", span=Span(source.name, 0, 0))
    try:
        tree = grammar().parse(source.text)
        return (_node(tree, source.name, 0) if tree.children else empty), []
    except UnexpectedInput as error:
        return empty, _syntax_errors(source, error)
    except _TooDeep as error:
        message = f"this is nested more than {MAX_NESTING} deep"
        span = _span(error.args[0], source.name)
        return empty, [Diagnostic("error", "limit", message, span, "name a part of it, and use that name")]


def _syntax_errors(source: Source, error: UnexpectedInput) -> list[Diagnostic]:
    found = [explain(error, source, grammar())]
    resume = 0
    while len(found) < MAX_SYNTAX_ERRORS:
        following = _DECLARATION.search(source.text, max(resume + 1, found[-1].span.start))
        if following is None:
            break
        resume = following.start()
        try:
            grammar().parse(TextSlice(source.text, resume, len(source.text)))
            break
        except _TooDeep:
            break
        except UnexpectedInput as later:
            diagnostic = explain(later, source, grammar())
            if diagnostic.span == found[-1].span:
                break
            found.append(diagnostic)
    return found


def _node(tree: Tree[Token], file: str, depth: int) -> Node:
    if depth > MAX_NESTING:
        parts = (child for part in tree.iter_subtrees_topdown() for child in part.children)
        raise _TooDeep(next(part for part in parts if isinstance(part, Token)))
    children: list[Node] = []
    spans: list[Span] = []
    for child in tree.children:
        if isinstance(child, Token):
            spans.append(_span(child, file))
            if kind := _LEAVES.get(child.type):
                children.append(
                    Node(kind, (), _unquote(child) if kind == "string" else str(child), spans[-1])
                )
        else:
            children.append(_node(child, file, depth + 1))
            spans.append(children[-1].span)
    return Node(str(tree.data), tuple(children), "", Span(file, spans[0].start, spans[-1].end))


def _span(token: Token, file: str) -> Span:
    return Span(file, token.start_pos or 0, token.end_pos or 0)


def _unquote(literal: str) -> str:
    if literal.startswith('"""'):
        text = textwrap.dedent(literal[3:-3]).removeprefix("\n").removesuffix("\n")
    else:
        text = literal[1:-1]
    # Other escapes are left as they are, so that a pattern can say \d.
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[0]), text) if "\\" in text else text
