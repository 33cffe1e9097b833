"""Resolve a codebook, and the open questions that it covers."""

from collections.abc import Sequence

from ...base.scripts import fold
from ...dsl.tree import Node
from .. import limits
from ..model.audit import Codebook
from ..problems import Mistake, duplicate, limit
from .loops import Scoped
from .selectors import Selector
from .signals import Signals
from .wording import plain


def open_items(declaration: Scoped, selector: Selector) -> tuple[str, ...]:
    """Find the open questions that the `on` of a rubric or codebook selects."""
    node, scope = declaration
    selected = selector.select_all([(on, scope) for on in node.all("on")])
    if not (items := selected & selector.select(Node("name", value="open", span=node[0].span), scope)):
        raise selector.nothing("this selects no `open` item", node[0].span)
    return selector.in_order(items)


def resolve_codebook(
    name: str, declaration: Scoped, selector: Selector, signals: Signals, judging: Sequence[Node]
) -> Codebook:
    node, scope = declaration
    codes: dict[str, str] = {}
    for clause in node.all("code"):
        code, meaning = (plain(part, scope).strip() for part in clause.children)
        if not (code and meaning):
            raise Mistake("empty-text", "a code needs a name and a meaning", clause.span, "write both")
        limit("codes", len(codes) + 1, limits.OPTIONS, clause.span)
        # Raters type codes, so case cannot tell two apart.
        if fold(code) in map(fold, codes):
            raise duplicate("code", code, clause[0].span)
        codes[code] = meaning
    if len(codes) < 2:
        raise Mistake("bad-item", "a codebook needs two codes or more", node[0].span, 'add `code NAME "..."`')

    def signal(kind: str) -> Node | None:
        parts = tuple(signals.lower(clause[0], scope) for clause in node.all(kind))
        return Node("or", parts) if parts else None

    instructions = " ".join(plain(clause[0], scope) for clause in node.all("instructions"))
    items, judge = open_items(declaration, selector), judging[0][0].value
    return Codebook(
        name, items, codes, instructions, judge, signal("where"), signal("hide"), span=node[0].span
    )
