"""Syntax trees, remembered by their text: an edit changes one file of many."""

import functools
import re
from itertools import pairwise

from ..dsl import parser
from ..dsl.diagnostics import Diagnostic
from ..dsl.source import Source
from ..dsl.tree import Node

# A declaration begins at the left margin.
MARGIN = re.compile(r"(?m)^[a-z]")

parse = functools.lru_cache(maxsize=256)(parser.parse)


@functools.lru_cache(maxsize=128)
def salvage(source: Source) -> tuple[Node, list[Diagnostic]]:
    """Parse a source so that a syntax error loses only the declaration that it is in."""
    tree, errors = parse(source)
    if not errors or errors[-1].code == "limit":
        return tree, []
    starts = [0, *(line.start() for line in MARGIN.finditer(source.text)), len(source.text)]
    parts = (parser.parse(source, start, end)[0] for start, end in pairwise(starts))
    return Node("start", tuple(statement for part in parts for statement in part.children)), []
