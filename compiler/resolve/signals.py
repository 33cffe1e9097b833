"""Check the signals and rubrics that mark open answers. `runtime.text` evaluates them.

Each becomes one tree that needs nothing else: tables, other signals and the rules of marks are written out.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice

from ...base.scripts import SCRIPTS
from ...dsl.tree import Node, Span
from .. import limits
from ..model.audit import AnswerWords
from ..model.signals import (
    BARE,
    OWN,
    OWN_PART,
    PART,
    PARTS,
    PLAIN,
    QUOTED,
    SCRIPT,
    UNQUOTED,
    Needs,
    any_phrase,
    needs_of,
)
from ..patterns import compile_pattern, core
from ..problems import Mistake, Reported, limit, one_of
from ..project.files import STD
from ..project.tables import Scope, row_and_column
from .context import Context, Declared, name_of, whole_within
from .loops import Scoped
from .wording import bundled_code, plain

REFUSALS = "refusals.audit"
_SEARCHES = ("contains", "contains-part", "starts-with", "matches")
# No cue reaches past this signal, which the bundled marks declare.
_SENTENCE_BREAK = "sentence-break"
_HELP = 'a signal joins `contains("...")`, `matches("...")` and other signals with `and`, `or` and `not`'


@dataclass
class Columns:
    """The languages of the table columns that one search reads. "" stands for terms without a language."""

    named: set[str] = field(default_factory=set[str])
    filled: set[str] = field(default_factory=set[str])
    has_string: bool = False
    # Kept, so that its id stays its own.
    search: Node | None = None

    def lack(self, code: str) -> bool:
        """Terms without a language serve only where they are all there is, or the language has no column."""
        own = _base_language(code)
        if own in self.filled or self.filled == {""}:
            return False
        return own in self.named or "" not in self.filled


class Signals:
    def __init__(
        self,
        statements: Sequence[Scoped],
        context: Context,
        bundled: Callable[[], Sequence[Node]],
        answers: Mapping[str, AnswerWords] | None = None,
        attributes: Collection[str] = (),
        trusted: bool = False,
    ) -> None:
        """`statements` are signals, rubrics and marks. `bundled` gives those of the bundled marks.

        Patterns are compiled to check them, which is slow, unless they are `trusted`.
        """
        self._trusted = trusted
        self._context = context
        self._bundled, self._attributes = bundled, attributes
        self._answers = answers or {}
        self._marks = [statement for statement in statements if statement.node.kind == "mark"]
        others = (statement for statement in statements if statement.node.kind != "mark")
        self.declared = Declared[Node]("signal", others, context.problems)
        # By the id of each search that reads a table.
        self.columns: dict[int, Columns] = {}
        self._in_marks = False
        self._parts = self._steps = 0

    def resolve(self, name: str, declaration: Scoped) -> Node:
        node, scope = declaration
        signal = self.lower(node.children[-1], scope, plain_text=False)
        if is_bundled_refusal(node):
            signal = self._with_own_phrases(signal, node)
        return self._with_marks("rubric", signal, "", node.span) if node.kind == "rubric" else signal

    def _with_own_phrases(self, signal: Node, declaration: Node) -> Node:
        """Add to `refusal` the spec's own phrases, for each language that it has no words for."""
        lacking = (words for code, words in self._answers.items() if not written_in(declaration, code))
        phrases = [phrase for words in lacking for phrase in words.refusals]
        return Node("or", (signal, any_phrase(phrases))) if phrases else signal

    def needs(self, name: str, span: Span) -> Needs:
        with suppress(Reported):
            return needs_of(self.declared.get(name, span, self.resolve))
        return Needs(frozenset(), ())

    def lower(self, node: Node, scope: Scope, plain_text: bool = True) -> Node:
        """Check a signal. With `plain_text`, it must need no item, and no other part of a reply."""
        signal = self._lower(node, scope)
        self._parts += sum(1 for _ in islice(signal.walk(), limits.SIGNAL_PARTS + 1))
        limit("parts in all signals", self._parts, limits.SIGNAL_PARTS, node.span)
        limit("signals inside one another", _depth(signal), 100, node.span)
        if plain_text and needs_of(signal) != PLAIN:
            message = "only a signal can name an attribute, or another part of the reply"
            raise Mistake("bad-expression", message, node.span, "use plain terms here")
        return signal

    @cached_property
    def mark_names(self) -> list[str]:
        declared = (name_of(mark) for mark in (*self._standard._marks, *self._marks))
        return list(dict.fromkeys([BARE, *declared, QUOTED]))

    @cached_property
    def cues(self) -> dict[str, list[Node]]:
        """For each mark, the declarations that give it cues."""
        found: dict[str, list[Node]] = {}
        for mark in (*self._standard._marks, *self._marks):
            if mark.node.find("before", "after", "heading"):
                found.setdefault(name_of(mark), []).append(mark.node)
        return found

    @cached_property
    def marks(self) -> Node:
        """The bundled rules and the spec's own. An `except` hides cues from every rule of its mark."""
        clauses: dict[str, list[tuple[Node, list[Node]]]] = {}
        self._in_marks = True
        for owner in (self._standard, self):
            for mark in owner._marks:
                with self._context.problems.recovering():
                    if (name := name_of(mark)) in (BARE, UNQUOTED, *_SEARCHES):
                        message = f"`{name}` already means something else"
                        raise Mistake("duplicate-name", message, mark.node[0].span, "choose another name")
                    clauses.setdefault(name, []).extend(
                        [
                            (rule, [owner.lower(part, mark.scope) for part in rule.children])
                            for rule in mark.node.children[1:]
                            if rule.kind != "written_in"
                        ]
                    )
        self._in_marks = False
        for mark in self._marks[-1:]:
            limit("rules of marks", sum(map(len, clauses.values())), limits.MARK_RULES, mark.node.span)
        return Node("marks", tuple(Node("mark", tuple(self._rules(clauses[name])), name) for name in clauses))

    @cached_property
    def _standard(self) -> "Signals":
        return Signals([Scoped(node, {}) for node in self._bundled()], self._context, tuple)

    def _rules(self, clauses: list[tuple[Node, list[Node]]]) -> Iterator[Node]:
        exceptions = tuple(parts[0] for clause, parts in clauses if clause.kind == "except")
        standard = self._standard
        for clause, (cues, *until) in clauses:
            if clause.kind != "except":
                sentence_break = standard.declared.get(_SENTENCE_BREAK, clause.span, standard.resolve)
                yield Node(clause.kind, (cues, Node("or", (sentence_break, *until))))
        if exceptions:
            yield Node("except", (Node("or", exceptions),))

    def _lower(self, node: Node, scope: Scope) -> Node:
        match node.kind, node.children:
            case ("and" | "or" | "not", parts):
                return replace(node, children=tuple(self._lower(part, scope) for part in parts))
            case ("outside", [inner, mask]):
                parts = (
                    self._in_one_part(inner, scope),
                    _with_matches(self._in_one_part(mask, scope), mask.span),
                )
                return replace(node, children=parts)
            case ("group", [inner]):
                return self._lower(inner, scope)
            case ("window", [inner, size]):
                return Node(
                    "window", (self._in_one_part(inner, scope),), str(whole_within(size, 1, 10**7)), node.span
                )
            case ("in", [inner, Node("name") as part]):
                name = one_of("part of a reply", part.value, PARTS, part.span)
                return Node(PART, (self._in_one_part(inner, scope),), name, node.span)
            case ("is", [Node("name", value=name), script]) if name == SCRIPT:
                return Node("script", value=one_of("script", script.value, SCRIPTS, script.span))
            case ("name", _):
                return self.declared.get(node.value, node.span, self.resolve)
            case ("call", [function, *_]) if function.value in _SEARCHES:
                return self._search(node, scope)
            case ("call", [function, *arguments]):
                known = (*_SEARCHES, UNQUOTED, *self.mark_names)
                mark = one_of("function", function.value, known, function.span)
                if len(arguments) != 1:
                    raise Mistake("bad-expression", f"`{mark}` takes one signal", node.span, _HELP)
                return self._with_marks("marked", self._lower(arguments[0], scope), mark, node.span)
            case _:
                raise Mistake("bad-expression", "this means nothing in a signal", node.span, _HELP)

    def _in_one_part(self, node: Node, scope: Scope) -> Node:
        return _without_parts(self._lower(node, scope), node.span)

    def _with_marks(self, kind: str, signal: Node, mark: str, span: Span) -> Node:
        _without_parts(signal, span)
        if mark in (QUOTED, UNQUOTED):
            marks = Node("marks")
        elif self._in_marks:
            raise Mistake("recursion", "the rules of a mark cannot rest on marks", span, "use plain terms")
        else:
            marks = self.marks
            self._parts += sum(1 for _ in marks.walk())
            limit("parts in all signals", self._parts, limits.SIGNAL_PARTS, span)
        return Node(kind, (_with_matches(signal, span), marks), mark, span)

    def _search(self, call: Node, scope: Scope) -> Node:
        function, where = call[0].value, call.find("where")
        arguments = [argument for argument in call.children[1:] if argument is not where]
        if where and not any(argument.kind == "name" for argument in arguments):
            fix = 'name a column, as in contains(lists.term where lists.list == "fail")'
            raise Mistake("bad-expression", "`where` picks rows of a table", where.span, fix)
        texts: dict[str, Node] = {}
        own: dict[str, Node] = {}
        columns = Columns()
        for argument in arguments:
            if argument.kind == "name" and "." not in argument.value and self._attributes and not where:
                name = one_of("attribute", argument.value, self._attributes, argument.span)
                if function == "matches":
                    raise Mistake(
                        "bad-expression", "an attribute is no pattern", argument.span, "use `contains`"
                    )
                own[name] = Node(OWN_PART if function == "contains-part" else OWN, value=name)
                continue
            for text, place in self._texts(argument, where, scope, columns):
                if not self._trusted:
                    self._steps += _checked_size(function, text, place, argument.span)
                limit("steps in all patterns", self._steps, limits.PATTERN_STEPS, call.span)
                text = f"*{text}*" if function == "contains-part" else text
                texts[text] = Node("string", value=text, span=argument.span)
            limit("characters in a list of terms", sum(map(len, texts)), limits.TERMS, argument.span)
        search = Node(function.removesuffix("-part"), (*texts.values(), *own.values()), span=call.span)
        if columns.named and not (own or columns.has_string):
            self.columns[id(search)] = replace(columns, search=search)
        return search

    def _texts(
        self, argument: Node, where: Node | None, scope: Scope, read: Columns
    ) -> list[tuple[str, str]]:
        """Return a string, or the filled cells of `table.column` in every language, each with its place."""
        if argument.kind == "string":
            read.has_string = True
            return [(plain(argument, scope), "")]
        table, dot, _ = argument.value.partition(".")
        if argument.kind != "name" or not dot:
            fix = 'write text in "quotes", or name an attribute, or a table\'s column as table.column'
            raise Mistake("bad-expression", "this is no text", argument.span, fix)
        name = replace(argument, value=table)
        loop = Node("loop", (name, name, *([where] if where else []), argument))
        rows = [inner for _, inner in self._context.loops.expand([loop], scope)]
        if not rows and (where is None or self._context.problems.failed):
            raise Reported
        if not rows and where:
            raise Mistake("matches-nothing", "no row meets this condition", where.span, "check its spelling")
        found: list[tuple[str, str]] = []
        for inner in rows:
            row, column = row_and_column(argument.value, inner, argument.span)
            columns = [other for other in row.table.positions if f"{other}.".startswith(f"{column}.")]
            for other in columns or [column]:
                read.named.add(language := _base_language(other[len(column) + 1 :]))
                if cell := row.words(other, argument.span):
                    read.filled.add(language)
                    found.append((cell, f" ({row.place})"))
        if not found:
            raise Mistake("empty-text", "every one of these cells is empty", argument.span, "fill them in")
        return found


def searched_names(statements: Sequence[Scoped]) -> set[str]:
    """Find the names that signals give in place of a text. Some may be attributes."""
    nodes = (node for statement in statements for node in statement.node.walk())
    calls = (node for node in nodes if node.kind == "call" and node[0].value in _SEARCHES)
    return {argument.value for call in calls for argument in call.children[1:] if argument.kind == "name"}


def _without_parts(signal: Node, span: Span) -> Node:
    if needs_of(signal).parts != PLAIN.parts:
        fix = "name the part last, as in `unquoted(a) in thinking`. A rubric reads only the answer"
        raise Mistake("bad-expression", "this cannot take a signal that names a part of the reply", span, fix)
    return signal


def written_in(declaration: Node, code: str) -> bool:
    """Whether its `in` names the language, as `es` names `es-MX`. Without an `in`, it claims them all."""
    clause = declaration.find("written_in")
    names = {code.casefold(), bundled_code(code).casefold(), _base_language(code)}
    return clause is None or any(name.value.casefold() in names for name in clause.children)


def _base_language(code: str) -> str:
    return re.split("[-_]", code.casefold())[0]


def is_bundled_refusal(declaration: Node) -> bool:
    return declaration.span.file == STD + REFUSALS


def _depth(node: Node) -> int:
    return 1 + max(map(_depth, node.children), default=0)


def _with_matches(signal: Node, span: Span) -> Node:
    if not _has_matches(signal):
        message = "this can hold without matching any text, and here it needs a match"
        raise Mistake("bad-expression", message, span, "join a `not` to a term with `and`")
    return signal


def _has_matches(signal: Node) -> bool:
    if signal.kind in ("and", "or"):
        return (any if signal.kind == "and" else all)(map(_has_matches, signal.children))
    return _has_matches(signal[0]) if signal.kind in ("window", "outside") else signal.kind != "not"


def _checked_size(function: str, text: str, place: str, span: Span) -> int:
    """Check a term or pattern, and return the size of its compiled pattern."""
    if not (text if function == "matches" else core(text)):
        raise Mistake("empty-text", f"this text is empty{place}, so every answer has it", span, "remove it")
    if function == "matches":
        try:
            return compile_pattern(text).programsize
        except ValueError as error:
            if "too large" in str(error):
                raise Mistake("limit", f"this pattern is too large{place}", span, "repeat less") from None
            fix = "patterns are RE2: no look-ahead, look-behind or back-reference, and repeats up to 1,000"
            raise Mistake("bad-pattern", f"this pattern cannot be used{place}: {error}", span, fix) from None
    return 0
