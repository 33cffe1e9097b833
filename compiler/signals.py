"""Check the expressions that mark open answers. `analysis.signals` evaluates them."""

from dataclasses import replace
from itertools import islice

from ..dsl.tree import Node
from . import limits
from .context import Declared, whole_within
from .loops import Stamped
from .patterns import compile_pattern
from .problems import Mistake, limit, one_of
from .tables import Scope
from .wording import plain

_HELP = 'a signal joins `contains("...")`, `matches("...")` and other signals with `and`, `or` and `not`'


class Signals:
    def __init__(self, declared: Declared[Node]) -> None:
        self.declared = declared
        self._parts = self._patterns = 0

    def resolve(self, name: str, declaration: Stamped) -> Node:
        signal = self._lower(declaration.node[1], declaration.scope)
        self._parts += sum(1 for _ in islice(signal.walk(), limits.SIGNAL_PARTS + 1))
        limit("parts in all signals", self._parts, limits.SIGNAL_PARTS, declaration.node[0].span)
        limit("signals inside one another", _depth(signal), 100, declaration.node[0].span)
        return signal

    def _lower(self, node: Node, scope: Scope) -> Node:
        match node.kind, node.children:
            case ("and" | "or" | "not", parts):
                return replace(node, children=tuple(self._lower(part, scope) for part in parts))
            case ("group", [inner]):
                return self._lower(inner, scope)
            case ("window", [inner, size]):
                return Node(
                    "window", (self._lower(inner, scope),), str(whole_within(size, 1, 10**7)), node.span
                )
            case ("name", _):
                return self.declared.get(node.value, node.span, self.resolve)
            case ("call", [function, *texts]) if all(text.kind == "string" for text in texts):
                kind = one_of("function", function.value, ("contains", "matches"), function.span)
                self._patterns += len(texts) * (kind == "matches")
                limit("patterns", self._patterns, limits.PATTERNS, node.span)
                return Node(kind, tuple(_text(kind, text, scope) for text in texts), span=node.span)
            case _:
                raise Mistake("bad-expression", "this means nothing in a signal", node.span, _HELP)


def _depth(node: Node) -> int:
    return 1 + max(map(_depth, node.children), default=0)


def _text(function: str, node: Node, scope: Scope) -> Node:
    text = plain(node, scope)
    if not text:
        raise Mistake("empty-text", "this text is empty, so every answer has it", node.span, "remove it")
    if function == "matches":
        try:
            compile_pattern(text)
        except ValueError as error:
            fix = "patterns are RE2: no look-ahead, look-behind or back-reference, and repeats up to 1,000"
            raise Mistake("bad-pattern", f"this pattern cannot be used: {error}", node.span, fix) from None
    return replace(node, value=text)
