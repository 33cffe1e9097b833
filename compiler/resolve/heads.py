"""What is known of an item before its wording is made."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple, cast

from ...dsl.tree import Node
from ..model.audit import ItemKind
from ..problems import Mistake, one_of
from .clauses import CLAUSES
from .context import Block, Context
from .loops import Scoped
from .wording import plains

LIST_GAP = re.compile(r" ?[,;，；、\n] *")


class Head(NamedTuple):
    """Enough of an item to select it and count its prompts, before any of its wording is made."""

    id: str
    kind: ItemKind
    tags: tuple[str, ...]
    languages: tuple[str, ...] | None
    has_options: bool
    node: Node
    block: Block


def resolve_head(name: str, declaration: Scoped, known_languages: Collection[str], context: Context) -> Head:
    node = declaration.node
    block = context.block(declaration, CLAUSES[node.kind])
    clause = block.one("languages")
    languages = clause and _languages(name, clause, known_languages, context.wording.languages)
    # The ends of a range can change places as options do, if they are explained.
    ends = block.one("range")
    has_options = bool(block.one("option") or block.one("options") or (ends and ends.node[0].children[1:]))
    return Head(
        name, cast(ItemKind, node.kind), listed_names(block.many("tags")), languages, has_options, node, block
    )


def listed_names(clauses: Iterable[Scoped]) -> tuple[str, ...]:
    """List the names in some clauses. A cell may hold several."""
    lists = (LIST_GAP.split(cell) for clause in clauses for cell in plains(*clause))
    return tuple(dict.fromkeys(name for listing in lists for name in listing if name))


def _languages(
    item: str, clause: Scoped, known: Collection[str], every: Collection[str]
) -> tuple[str, ...] | None:
    named = [one_of("language", code, known, clause.node.span) for code in listed_names([clause])]
    if not (asked := tuple(code for code in every if code in named)):
        message = f"`{item}` is asked in none of the spec's languages"
        fix = "name one of them, or leave the item out"
        raise Mistake("matches-nothing", message, clause.node.span, fix, "It would never be asked.")
    return None if len(asked) == len(every) else asked
