"""One canonical style for a spec's text.

Only the white space between tokens changes. Comments are kept, and so is a blank line between two lines.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from lark import Token, Tree
from rich.cells import cell_len

from .diagnostics import SpecError
from .parser import grammar, parse
from .source import Source
from .tokens import concrete_tree, start_of

WIDTH = 110
INDENT = 2

Part = Tree[Token] | Token

# Blocks that stay on one line where they fit. A level does so too, if it has one clause.
_INLINE = ("translations", "members")
# Neighbouring lines of the same sort are set in columns.
_SORTS = {
    **dict.fromkeys(("statement", "negation", "opposite"), "sentence"),
    **{kind: kind for kind in ("option", "side", "row", "translation", "level")},
}
# Where a declaration's modifiers begin.
_MODIFIED = {"compare": 3, "measure": 4, "index": 3, "require": 2}


def format_source(source: Source) -> str:
    """Format a source. Raises SpecError if it has syntax errors."""
    if errors := parse(source)[1]:
        raise SpecError(errors, {source.name: source})
    return _Formatter(source.text).formatted(concrete_tree(grammar(), source.text, 0, len(source.text)))


class _Page:
    """Collects the output lines. Writing a token first writes the comments before it."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._read = 0
        self._lines: list[str] = []
        self.column = 0

    def write(self, token: Token, spaces: int, indent: int, new_line: bool) -> None:
        """Write a token. A comment before it forces a new line, which begins at `indent`."""
        closes = token == "}"
        blank, commented = self.comments(_start(token), indent + INDENT if closes else indent)
        if new_line or commented or not self._lines:
            self._begin(indent, blank and not closes)
            spaces = 0
        self._lines[-1] += " " * spaces + token
        self.column = cell_len(token.rpartition("\n")[2]) + (0 if "\n" in token else self.column + spaces)
        self._read = _end(token)

    def comments(self, until: int, indent: int) -> tuple[bool, bool]:
        """Write the comments before `until`. Return whether a blank line ends them, and if there were any."""
        lines = [line.strip() for line in self._source[self._read : until].split("\n")]
        blank = False
        for position, line in enumerate(lines):
            if line and position == 0 and self._lines:
                self._lines[-1] += f"  {line}"
            elif line:
                self._begin(indent, blank)
                self._lines[-1] += line
            blank = not line and (blank or 0 < position < len(lines) - 1)
        return blank, any(lines)

    def text(self) -> str:
        return "".join(f"{line}\n" for line in self._lines)

    def _begin(self, indent: int, blank: bool) -> None:
        just_opened = self._source[self._read - 1 : self._read] == "{" and "#" not in self._lines[-1]
        if blank and self._lines and not just_opened:
            self._lines.append("")
        self._lines.append(" " * indent)
        self.column = indent


class _Formatter:
    def __init__(self, source: str) -> None:
        self._source = source
        self._page = _Page(source)
        # By where a token starts: the spaces before it, and the blocks that must break to match a neighbour.
        self._spaces: dict[int, int] = {}
        self._broken: set[int] = set()

    def formatted(self, tree: Tree[Token]) -> str:
        self._space(tree)
        self._lines(tree.children, 0)
        self._page.comments(len(self._source), 0)
        return self._page.text()

    def _space(self, tree: Tree[Token]) -> None:
        for node in tree.iter_subtrees():
            for before, part in pairwise(node.children):
                first = _first(part)
                signed = node.data in ("plus", "minus", "negative")
                called = part == "(" and node.data in ("call", "derived")
                if signed or called or before == "(" or first in (",", ")", ":"):
                    self._spaces[_start(first)] = 0
                elif node.data == "translations" and isinstance(before, Tree) and isinstance(part, Tree):
                    self._spaces[_start(first)] = 2

    def _lines(self, parts: Sequence[Part], indent: int) -> None:
        for run in self._runs(parts):
            self._align(run, indent)
        for part in parts:
            self._part(part, indent, indent, new_line=part != ",")

    def _part(self, part: Part, margin: int, indent: int, new_line: bool = False) -> None:
        """Write a part. Its statement begins at `margin`, and a new line for the part at `indent`."""
        if isinstance(part, Token):
            self._page.write(part, self._before(part), indent, new_line)
            return
        children = part.children
        fits = (indent if new_line else self._page.column + self._before(part)) + self._width([part]) <= WIDTH
        opening = next((at for at, child in enumerate(children) if child == "{"), len(children))
        breaks = opening < len(children) and not (fits and self._is_inline(part, opening))
        modifiers = len(children) if fits else _MODIFIED.get(part.data, len(children))
        if part.data == "index" and children[2] == "=":
            modifiers += 1
        for at, child in enumerate(children[: opening + 1] if breaks else children):
            if at == 0:
                self._part(child, margin, indent, new_line)
            elif at >= modifiers:
                self._part(child, margin + INDENT, margin + INDENT, new_line=True)
            else:
                self._part(child, margin, margin + INDENT, not fits and self._wraps(part, at))
        if breaks:
            self._lines(children[opening + 1 : -1], margin + INDENT)
            self._part(children[-1], margin, margin, new_line=True)

    def _is_inline(self, block: Tree[Token], opening: int) -> bool:
        inner = block.children[opening + 1 : -1]
        if block.data == "level":
            return len(inner) <= 1 and not any(block.find_data("loop"))
        return not inner or (block.data in _INLINE and _start(block) not in self._broken)

    def _wraps(self, parent: Tree[Token], at: int) -> bool:
        """Whether a line breaks here: after a comma or before `and` and `or`, if the rest would not fit."""
        children = parent.children
        joins = parent.data in ("and", "or", "outside") and isinstance(children[at], Token) and at % 2 == 1
        if not joins and children[at - 1] != ",":
            return False
        following = children[at : at + 2] if joins else [children[at]]
        if isinstance(following[0], Tree) and following[0].data == "translations":
            return False
        return self._page.column + 2 + self._width(following) > WIDTH

    def _runs(self, parts: Sequence[Part]) -> Iterator[list[Tree[Token]]]:
        for sort, alike in groupby(parts, lambda part: isinstance(part, Tree) and _SORTS.get(part.data)):
            run: list[Tree[Token]] = []
            for part in alike:
                if sort and isinstance(part, Tree):
                    if run and self._source.count("\n", _end(_last(run[-1])), _start(part)) > 1:
                        yield run
                        run = []
                    run.append(part)
            if run:
                yield run

    def _align(self, run: list[Tree[Token]], indent: int) -> None:
        if run[0].data == "level" and not all(self._is_inline(level, 2) for level in run):
            return
        if any(indent + self._width([line]) > WIDTH for line in run) and run[0].data != "translation":
            texts = (part for line in run for part in line.children if isinstance(part, Tree))
            self._broken.update(_start(part) for part in texts if part.data == "translations")
            return
        rows = [_columns(line) for line in run]
        for count in (max(map(len, rows)), 2):
            spaces = self._padding([[*row[: count - 1], _joined(row[count - 1 :])] for row in rows], indent)
            if spaces is not None:
                self._spaces |= spaces
                return

    def _padding(self, rows: list[list[list[Token]]], indent: int) -> dict[int, int] | None:
        """Return the spaces that align cells in columns, or None if a line would be too long."""
        rows = [[cell for cell in row if cell] for row in rows]
        ends = [indent + self._width(row[0]) for row in rows]
        spaces: dict[int, int] = {}
        for column in range(1, max(map(len, rows))):
            cells = {at: row[column] for at, row in enumerate(rows) if column < len(row)}
            start = max(end + self._before(next(iter(cells.values()))[0]) for end in ends)
            if start > WIDTH:
                return None
            for at, cell in cells.items():
                spaces[_start(cell[0])] = int(start - ends[at])
                ends[at] = start + self._width(cell)
        # A language's text has no other way to be laid out.
        return spaces if max(ends) <= WIDTH or all(row[0][0].type == "NAME" for row in rows) else None

    def _before(self, part: Part) -> int:
        return self._spaces.get(_start(part), 1)

    def _width(self, parts: Sequence[Part]) -> float:
        """Measure the parts on one line. The width is infinite if they cannot share a line."""
        width, previous = 0, None
        for token in (token for part in parts for token in _tokens(part)):
            if previous is not None:
                if self._source.find("#", _end(previous), _start(token)) >= 0:
                    return math.inf
                width += self._before(token)
            if "\n" in token or width > WIDTH:
                return math.inf
            width, previous = width + cell_len(token), token
        return width


def _columns(line: Tree[Token]) -> list[list[Token]]:
    """Split a line's tokens into columns: its text, each language, each cell and what follows the text."""
    named = 2 if line.data in ("option", "side", "level", "row") else 1
    children = line.children
    if line.data == "row":
        starts = children[3::2]
    elif line.data == "level":
        starts = [children[named]]
    else:
        text = children[named]
        languages = text.children[2:-1] if isinstance(text, Tree) and text.data == "translations" else []
        starts = [text, *languages, *children[named + 1 : named + 2]]
    cuts = {_start(part) for part in starts}
    cells: list[list[Token]] = [[]]
    for token in _tokens(line):
        if _start(token) in cuts:
            cells.append([])
        cells[-1].append(token)
    return cells


def _joined(cells: list[list[Token]]) -> list[Token]:
    return [token for cell in cells for token in cell]


def _tokens(part: Part) -> Iterator[Token]:
    if isinstance(part, Token):
        yield part
    else:
        for child in part.children:
            yield from _tokens(child)


def _first(part: Part) -> Token:
    return part if isinstance(part, Token) else _first(part.children[0])


def _last(part: Part) -> Token:
    return part if isinstance(part, Token) else _last(part.children[-1])


def _start(part: Part) -> int:
    return start_of(_first(part))


def _end(token: Token) -> int:
    return start_of(token) + len(token)
