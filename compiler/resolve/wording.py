"""Turn what a spec says in quotes into Text: placeholders filled, and derived languages converted."""

import functools
import re
from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from ...base import scripts
from ...base.words import listed
from ...dsl.tree import Node, Span
from .. import limits
from ..model.audit import Text
from ..problems import Mistake, Problems, duplicate, limit, missing_translation, one_of, unknown
from ..project.files import STD, Project
from ..project.lists import referenced
from ..project.sheets import column_key
from ..project.tables import Scope, TableRow

_NAME = r"[^\W\d][\w.-]*(?:\[[\w.-]+\](?:\.[\w.-]+)?)?"
# A name to fill in, a quoted literal such as {{ '{{' }}, or the start of something that is neither.
_PLACEHOLDER = re.compile(r"\{\{ *(" + _NAME + r") *\}\}|\{\{ *'([^']{0,20})' *\}\}|\{[{%]")

Convert = Callable[[str], str]


class Language(NamedTuple):
    code: str
    # The language that it is derived from, and how.
    source: str | None = None
    convert: Convert = str


class _Template(NamedTuple):
    """Literal pieces alternating with placeholders' names."""

    pieces: tuple[str, ...]
    # For the cells of a column that names no language.
    convert: Convert = str


def bundled_code(code: str) -> str:
    """Return the language whose bundled wording serves `code`: `es-MX` takes that of `es`."""
    language, *subtags = column_key(code).split("-")
    if language != "zh":
        return language
    traditional = "hant" in subtags or ("hans" not in subtags and {"tw", "hk", "mo"} & set(subtags))
    return "zh-TW" if traditional else "zh-CN"


def declare_languages(statement: Node) -> dict[str, Language]:
    limit("languages", len(statement.children), limits.LANGUAGES, statement.span)
    written = [entry[0].value for entry in statement.children if not entry.find("derived")]
    languages: dict[str, Language] = {}
    for entry in statement.children:
        code = entry[0].value
        if column_key(code) in map(column_key, languages):
            raise duplicate("language", code, entry.span)
        languages[code] = Language(code)
        if derived := entry.find("derived"):
            source = one_of("written language", derived[0].value, written, derived[0].span)
            conversion = one_of("OpenCC conversion", derived[1].value, scripts.CONVERSIONS, derived[1].span)
            languages[code] = Language(code, source, functools.cache(scripts.converter(conversion)))
    return languages


@functools.lru_cache(maxsize=4096)
def split(text: str, lenient: bool) -> tuple[str, ...] | None:
    """Split a text into literal pieces and placeholders' names, by turns. Other braces give None."""
    pieces, position = [""], 0
    for match in _PLACEHOLDER.finditer(text):
        pieces[-1] += text[position : match.start()]
        position = match.end()
        if match[1] and not (lenient and "[" in match[1]):
            pieces += [match[1], ""]
        elif match[2] is not None or lenient:
            pieces[-1] += match[2] or match[0]
        else:
            return None
    pieces[-1] += text[position:]
    return tuple(pieces)


def plain(node: Node, scope: Scope) -> str:
    """Return a name or string that is the same in every language, such as an id or a tag."""
    if node.kind != "string" or "{" not in node.value:
        return node.value
    pieces = list(_pieces(node.value, node))
    for position in range(1, len(pieces), 2):
        row, column = referenced(pieces[position], scope, node.span)
        pieces[position] = row.cell(column, node.span)
    limit("characters in a name", sum(map(len, pieces)), 10_000, node.span)
    return "".join(pieces)


def plains(node: Node | None, scope: Scope) -> tuple[str, ...]:
    """Return a list of names, without those that an empty cell left empty."""
    names = (plain(child, scope) for child in node.all("name", "string")) if node else ()
    return tuple(dict.fromkeys(name for name in names if name))


def _pieces(text: str, node: Node) -> tuple[str, ...]:
    if "{" not in text:
        return (text,)
    # A file is someone's production prompt, where other braces are just text.
    pieces = split(text, node.kind == "file")
    if pieces is None:
        fix = "write {{ row.column }} with nothing more, or {{ '{{' }} for the braces themselves"
        raise Mistake("bad-placeholder", "only a name can stand between {{ and }}", node.span, fix)
    return pieces


def _converted(template: _Template, convert: Convert) -> _Template:
    pieces = enumerate(template.pieces)
    return _Template(tuple(piece if at % 2 else convert(piece) for at, piece in pieces), convert)


class Wording:
    def __init__(self, languages: dict[str, Language], project: Project, problems: Problems) -> None:
        self.languages = languages
        self.project = project
        self._problems = problems
        self._characters = 0
        self._suffixes = {code: f".{column_key(code)}" for code in languages}
        self._prepared: dict[object, tuple[dict[str, _Template], dict[str, Span]]] = {}

    def text(
        self,
        node: Node,
        scope: Scope,
        slots: Collection[str] | None = (),
        languages: tuple[str, ...] | None = None,
    ) -> Text:
        """Resolve a text. `slots` are the placeholders that stay open for the plan. None allows any."""
        if (key := (node.span, languages)) not in self._prepared:
            wanted = languages or tuple(self.languages)
            # A stand-in, so that the rest of the declaration is still checked.
            self._prepared[key] = dict.fromkeys(wanted, _Template(("",))), {}
            with self._problems.recovering():
                self._prepared[key] = self._prepare(node, wanted)
        templates, spans = self._prepared[key]
        pieces = {
            code: self._fill(template, self.languages[code], scope, slots, spans.get(code, node.span))
            for code, template in templates.items()
        }
        return Text(pieces, spans, span=node.span)

    def is_shared(self, codes: Iterable[str]) -> bool:
        """Whether one text for these languages serves several written ones. It is then never converted."""
        return len({self.languages[code].source or code for code in codes}) > 1

    def _prepare(self, node: Node, wanted: tuple[str, ...]) -> tuple[dict[str, _Template], dict[str, Span]]:
        if node.kind != "translations":
            template = self._template(node)
            if self.is_shared(wanted) or self.project.literal_cells:
                return dict.fromkeys(wanted, template), {}
            return {code: _converted(template, self.languages[code].convert) for code in wanted}, {}
        bundled = node.span.file.startswith(STD)
        written: dict[str, Node] = {}
        for translation in node.children:
            code = translation[0].value
            if code in written:
                raise duplicate("the text in", code, translation.span)
            misspelt = code not in self.languages and f".{column_key(code)}" in self._suffixes.values()
            if misspelt and not bundled:
                raise unknown("language", code, self.languages, translation[0].span)
            written[code] = translation[1]
        if bundled:
            # Only the spec's author may make a derived language differ in more than script.
            underived = (code for code, language in self.languages.items() if not language.source)
            written = {
                code: written[bundled_code(code)] for code in underived if bundled_code(code) in written
            }
        templates: dict[str, _Template] = {}
        spans: dict[str, Span] = {}
        for code in wanted:
            language = self.languages[code]
            if code in written:
                templates[code], spans[code] = self._template(written[code]), written[code].span
            elif language.source in written:
                templates[code] = _converted(self._template(written[language.source]), language.convert)
        if missing := [code for code in wanted if code not in templates]:
            needed = list(dict.fromkeys(self.languages[code].source or code for code in missing))
            fix = "declare your own in place of this bundled one" if bundled else f'add {needed[0]} "..."'
            raise missing_translation(f"this text is missing in {listed(needed)}", node.span, fix)
        return templates, spans

    def _template(self, node: Node) -> _Template:
        text = self.project.literal(node)
        if not text.strip():
            raise Mistake("empty-text", "this text is empty", node.span, "write it, or remove it")
        return _Template(_pieces(text, node))

    def _fill(
        self,
        prepared: _Template,
        language: Language,
        scope: Scope,
        slots: Collection[str] | None,
        span: Span,
    ) -> tuple[str, ...]:
        if len(template := prepared.pieces) == 1:
            return template
        convert = str if self.project.literal_cells else prepared.convert
        pieces: list[list[str]] = [[template[0]]]
        for name, literal in zip(template[1::2], template[2::2], strict=True):
            if name.partition(".")[0].partition("[")[0] in scope:
                cell = self._cell(*referenced(name, scope, span), language, convert, span)
                pieces[-1] += [cell, literal]
                self._characters += len(cell)
            elif (slots is None and "[" not in name) or name in (slots or ()):
                pieces += [[name], [literal]]
            else:
                known = [
                    *(slots or ()),
                    *(f"{row}.{column}" for row in scope for column in scope[row].table.positions),
                ]
                raise unknown("placeholder", name, known, span)
        self._characters += sum(map(len, template))
        limit("characters of wording", self._characters, limits.WORDING, span)
        return tuple(map("".join, pieces))

    def _cell(self, row: TableRow, column: str, language: Language, convert: Convert, span: Span) -> str:
        if row.get(own := column + self._suffixes[language.code]):
            return row.words(own, span)
        if language.source and row.get(source := column + self._suffixes[language.source]):
            return language.convert(row.words(source, span))
        translations = [row.get(column + suffix) for suffix in self._suffixes.values()]
        if any(translations) or (row.get(column) is None and any(cell is not None for cell in translations)):
            column += f".{language.source or language.code}"
            message = f"{row.place} has nothing in column `{column}`"
            raise missing_translation(message, span, "fill in the cell, or add the column")
        if cell := row.words(column, span):
            return convert(cell)
        message = f"{row.place} has nothing in column `{column}`"
        fix = 'fill in the cell, or leave the row out with `where ... != ""`'
        harm = "The model would be asked a sentence with a hole in it."
        raise Mistake("empty-text", message, span, fix, harm)
