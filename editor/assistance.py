"""Completion, definitions and previews at a cursor."""

import re
from contextlib import suppress
from typing import NamedTuple

from ..base.errors import AuditError
from ..base.words import counted, listed, printable
from ..compiler.problems import Mistake
from ..dsl.parser import PLAIN_NAME, quote
from ..dsl.tree import Span
from ..report.terminal.plan import render_prompts
from ..workflows.planning import compile
from ..workflows.specs import Checked, Spec
from .places import Word, allowed_at, word_at
from .projects import Main
from .symbols import Symbols

MOST_PROMPTS, MOST_CHARACTERS = 12, 20_000

_OPEN_PLACEHOLDER = re.compile(r"\{\{ *([\w.-]*)\Z")


class Cursor(NamedTuple):
    main: Main
    # The file's name within the spec.
    file: str
    text: str
    offset: int


class Suggestion(NamedTuple):
    text: str
    sort: str


def complete(cursor: Cursor) -> tuple[int, list[Suggestion]]:
    """Return where the text to replace begins, and the suggestions for it."""
    word = word_at(cursor.text, cursor.offset)
    start = word.start if word else cursor.offset
    here = allowed_at(cursor.text, start)
    if word and (word.kind == "COMMENT" or (word.kind == "STRING" and start < cursor.offset)):
        if not (placeholder := _OPEN_PLACEHOLDER.search(cursor.text, start, cursor.offset)):
            return start, []
        columns = dict.fromkeys(Symbols(cursor.main).names("column", here.loops))
        slots = [Suggestion(slot, "placeholder") for slot in ("sentence", "question", "options")]
        return placeholder.start(1), [*(Suggestion(column, "column") for column in columns), *slots]
    symbols = Symbols(cursor.main) if here.sorts else None
    names = [
        Suggestion(name if PLAIN_NAME.fullmatch(name) else quote(name), sort)
        for sort in here.sorts
        for name in (symbols.names(sort, here.loops) if symbols else ())
        if name
    ]
    return start, [*dict.fromkeys(names), *(Suggestion(keyword, "keyword") for keyword in here.keywords)]


def definitions(cursor: Cursor) -> list[Span]:
    word = word_at(cursor.text, cursor.offset)
    if word is None or word.kind == "COMMENT":
        return []
    here, symbols, name = allowed_at(cursor.text, word.start), Symbols(cursor.main), word.text.strip('"')
    modules = cursor.main.files.modules()
    if "module" in here.sorts and word.kind == "NAME" and name in modules:
        return [Span(modules[name], 0, 0)]
    if word.kind == "STRING":
        with suppress(Mistake):
            file = symbols.project.locate(name, Span(cursor.file, 0, 0))
            if file in symbols.project.contents or ("module" in here.sorts and cursor.main.files.text(file)):
                return [Span(file, 0, 0)]
    # After `use` come the names that it picks, of any sort.
    sorts = ("framing", "variant", "item", "option set", "measure") if "module" in here.sorts else here.sorts
    found = symbols.find(sorts, name)
    if not found and (table := here.loops.get(_row_name(word, cursor.offset))):
        found = symbols.find(["table"], table)
    return list(dict.fromkeys(symbol.node.span for symbol in found))


def _row_name(word: Word, offset: int) -> str:
    """Find the `row` of the `row.column` under the cursor, which may be in a string."""
    names = (
        name for name in PLAIN_NAME.finditer(word.text) if name.start() <= offset - word.start <= name.end()
    )
    return next((name[0].partition(".")[0] for name in names), "")


def preview(cursor: Cursor) -> tuple[Word, str] | None:
    """Return the name of the item under the cursor, and its prompts as plain text."""
    word = word_at(cursor.text, cursor.offset)
    if word is None or word.kind == "COMMENT":
        return None
    symbols = Symbols(cursor.main)
    items = symbols.declared_at("item", cursor.file, word.start)
    if not items and "item" in allowed_at(cursor.text, word.start).sorts:
        items = symbols.find(["item"], word.text.strip('"'))
    if not items:
        return None
    first, *others = dict.fromkeys(symbol.name for symbol in items)
    text = _prompts(cursor.main, first)[:MOST_CHARACTERS]
    if others:
        text = f"The loop also makes {listed(others, 4)}.\n{text}"
    return word, printable(text)


def _prompts(main: Main, item: str) -> str:
    compiled = main.compile()
    if compiled.plan is None:
        return "Fix the spec's errors to see this item's prompts."
    spec = Spec(main.name, compiled.contents, Checked([], compiled.sources), compiled.plan, main.files)
    try:
        prompts = compile(spec, read=None if set(spec.audit.reads) - {"native"} else "logprob").show(item)
    except AuditError as error:
        return str(error)
    heading = f"{item}: {counted(len(prompts), 'prompt')}"
    if len(prompts) > MOST_PROMPTS:
        heading += f", of which these are the first {MOST_PROMPTS}. `audit compile --show` gives them all."
    return f"{heading}\n\n{render_prompts(prompts[:MOST_PROMPTS])}"


def fenced(text: str) -> str:
    """Put text in a Markdown code block, so that none of it is read as markup."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}text\n{text}\n{fence}"
