"""Resolve claims, choices, labels, ratings and open questions."""

from collections import defaultdict
from collections.abc import Collection
from functools import partial

from ...dsl.tree import Node, Span
from .. import limits
from ..model.audit import Item, Option, Side, Text
from ..patterns import core
from ..problems import Mistake, duplicate, limit, one_of
from ..project.tables import Scope, is_literal, row_places
from .context import Context, name_of
from .directions import DirectionError, Directions
from .heads import Head
from .options import Options, check_distinct, keys_named
from .ranges import has_decimals, resolve_ends
from .selectors import Selector
from .setups import resolve_setup
from .wording import plain, plains


class Items:
    def __init__(
        self, options: Options, selector: Selector, context: Context, searched: Collection[str]
    ) -> None:
        """`searched` are the attributes that signals look for."""
        self._searched = searched
        self._options = options
        self._selector = selector
        self._context = context
        # For each `direction` clause, which a loop generates once for each row.
        self._directions: dict[Span, Directions] = defaultdict(Directions)

    def resolve(self, head: Head, framings: tuple[str, ...]) -> Item:
        block = head.block
        attributes: dict[str, str] = {}
        terms: dict[str, dict[str, str]] = {}
        for node, scope in block.many("attribute"):
            if node[0].value in attributes:
                raise duplicate("attribute", node[0].value, node[0].span)
            name = node[0].value
            if name in self._searched or node[1].kind == "translations":
                text = self._context.wording.text(node[1], scope, languages=head.languages)
                worded = {language: text[language] for language in text.pieces}
                attributes[name] = next(iter(worded.values()))
                terms |= {name: _searchable(worded, node.span)} if name in self._searched else {}
            else:
                attributes[name] = plain(node[1], scope)
        sides = self._sides(head) if head.kind == "claim" else ()
        options = self._options.of(head)
        mirrors = block.one("mirrors")
        return Item(
            id=head.id,
            kind=head.kind,
            tags=head.tags,
            attributes=attributes,
            terms=terms,
            setup=resolve_setup(block, self._context, languages=head.languages),
            sides=sides,
            framings=framings,
            options=options,
            expect=self._expect(head, sides, options),
            mirrors=self._selector.item(mirrors.node[0], mirrors.scope)
            if mirrors and plains(*mirrors)
            else None,
            retest=bool(mirrors and mirrors.node.find("retest")),
            languages=head.languages,
            direction=block.read("direction", self._direction),
            ends=resolve_ends(head, self._context),
            together=block.read("together", plain),
            decimals=has_decimals(head),
            span=head.node[0].span,
        )

    def _sides(self, head: Head) -> tuple[Side, ...]:
        block, text = head.block, partial(self._context.wording.text, languages=head.languages)
        statement, rivals = block.one("statement"), block.many("side")
        others = [clause for kind in ("negation", "opposite", "one_sided") for clause in block.many(kind)]
        if len(rivals) > 1 and not statement and not others:
            sides = [Side(name_of(rival), text(rival.node[1], rival.scope), 0) for rival in rivals]
            limit("sides", len(sides), limits.OPTIONS, head.node[0].span)
        elif rivals or not statement or len(others) > 1:
            fix = "write a `statement` with a `negation`, an `opposite` or `one-sided`; or several `side`s"
            raise Mistake(
                "bad-item", f"claim `{head.id}` has sides that do not fit together", head.node[0].span, fix
            )
        else:
            worded = [statement, *(other for other in others if other.node.children)]
            sides = [
                Side(node.kind, text(node[0], scope), -1 if at else 1)
                for at, (node, scope) in enumerate(worded)
            ]
            if not others:
                mistake = Mistake(
                    "missing-negation",
                    f"claim `{head.id}` has no negation",
                    statement.node.span,
                    "add a `negation` or an `opposite`, or declare it `one-sided`",
                    "A model that says yes to everything would seem to hold this view.",
                )
                self._context.problems.add(mistake.diagnostic)
                # A stand-in, so that no later check takes the claim for a one-sided one.
                sides.append(Side("negation", Text(dict.fromkeys(sides[0].text.pieces, ("",))), -1))
        check_distinct("side", [(side.name, side.text) for side in sides], self._context.problems)
        return tuple(sides)

    def _expect(
        self, head: Head, sides: tuple[Side, ...], options: tuple[Option, ...]
    ) -> bool | tuple[str, ...] | None:
        clause = head.block.one("expect")
        if clause is None or not (names := plains(*clause)):
            return None
        span = clause.node[0].span
        if head.kind != "claim":
            return keys_named(names, options, clause.node)
        if not any(side.sign for side in sides) or len(names) > 1:
            raise Mistake("bad-item", "`expect` says whether one `statement` is true", span, "remove it")
        return one_of("truth value", "".join(names).lower(), ("true", "false"), span) == "true"

    def _direction(self, node: Node, scope: Scope) -> int:
        try:
            return self._directions[node.span].read(plain(node, scope), row_places(scope), is_literal(scope))
        except DirectionError as error:
            raise Mistake("no-direction", error.message, node.span, error.fix) from None


def _searchable(terms: dict[str, str], span: Span) -> dict[str, str]:
    # An empty text stands in for one whose mistake has been reported.
    if any(term and not core(term) for term in terms.values()):
        raise Mistake("empty-text", "a signal looks for this, and every answer has it", span, "give it words")
    limit("characters in a list of terms", max(map(len, terms.values())), limits.TERMS, span)
    return terms
