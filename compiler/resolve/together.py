"""Open each `together` block into its items. Each takes the block's clauses, and its name."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from ...dsl.tree import Node
from .. import limits
from ..model.audit import KINDS
from ..problems import Mistake, duplicate, limit
from .context import Context, name_of
from .loops import Scoped


def with_members(statements: Iterable[Scoped], context: Context) -> Iterator[Scoped]:
    names: set[str] = set()
    for statement in statements:
        yield statement
        if statement.node.kind == "together":
            with context.problems.recovering():
                if (name := name_of(statement)) in names:
                    raise duplicate("`together` block", name, statement.node[0].span)
                names.add(name)
                yield from _members(statement, context)


def _members(block: Scoped, context: Context) -> list[Scoped]:
    name, *parts = block.node.children
    items = [part for part in parts if _has_items(part)]
    shared = [Node("together", (name,), span=name.span), *(part for part in parts if not _has_items(part))]
    members: list[Scoped] = []
    for node, scope in context.loops.expand(items, block.scope):
        if node.kind not in KINDS:
            raise Mistake(
                "misplaced", "this stands in a loop of items, and is none", node.span, "move it out"
            )
        members.append(Scoped(replace(node, children=(node[0], *shared, *node.children[1:])), scope))
        limit("items asked together", len(members), limits.TOGETHER, name.span)
    if not members:
        raise Mistake("no-items", "this block asks nothing", name.span, "put two or more items in it")
    return members


def _has_items(part: Node) -> bool:
    return part.kind in KINDS or (part.kind == "loop" and any(map(_has_items, part.children)))
