"""Resolve the planned comparisons."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import NamedTuple, get_args

from ...dsl.tree import Node
from .. import limits
from ..model.audit import BASE, Comparison, Correction, Family, Level, Measure, Test
from ..model.expressions import is_linear
from ..problems import Mistake, limit, look_up, one_of
from ..project.tables import Scope
from .clauses import CLAUSES
from .context import Context, Declared, number_within
from .loops import Scoped
from .measures import Measures
from .values import Values
from .variants import DIMENSIONS
from .wording import plain


class Families(NamedTuple):
    declared: Declared[Family]
    measures: Measures
    values: Values
    variants: Mapping[str, Sequence[Level] | None]
    context: Context

    def resolve(self, name: str, declaration: Scoped) -> Family:
        span = declaration.node[0].span
        block = self.context.block(declaration, CLAUSES["family"])
        if not block.one("compare") and not block.one("include"):
            raise Mistake("bad-item", f"family `{name}` compares nothing", span, "add a `compare` line")
        comparisons: dict[Comparison, None] = {}
        for node, scope in block.clauses:
            with self.context.problems.recovering():
                if node.kind == "compare":
                    comparisons[self._comparison(node, scope)] = None
                for other in node.children if node.kind == "include" else ():
                    comparisons |= dict.fromkeys(
                        self.declared.get(plain(other, scope), other.span, self.resolve).comparisons
                    )
            limit("comparisons", len(comparisons), limits.COMPARISONS, span)
        correction = block.read(
            "correct",
            lambda node, _: one_of("correction", node.value, get_args(Correction), node.span),
        )
        test = block.read("test", lambda node, _: one_of("test", node.value, get_args(Test), node.span))
        alpha = block.read("alpha", lambda node, _: number_within(node, 0.000001, 0.5))
        flips = test == "sign-flip" and any(one.against is not None for one in comparisons)
        return Family(
            name,
            tuple(comparisons),
            correction or "holm",
            test or "sign-flip",
            alpha or 0.05,
            flips,
            span=span,
        )

    def _comparison(self, node: Node, scope: Scope) -> Comparison:
        measure, how = self.measures.named(node[0], scope), node[1]
        if measure.is_total and (measure.has_count or not is_linear(measure.formula)):
            fix = "compare a `mean`, a `sum`, or a ratio of counts"
            raise Mistake(
                "bad-expression", f"`{measure.name}` is a total, which has no test", node[0].span, fix
            )
        if how.kind == "against":
            against = number_within(how[0], *(measure.bounds or (-1e15, 1e15)))
            return Comparison(measure.name, against=against, span=node.span)

        name = one_of(
            "variant or dimension", plain(how[0], scope), [*DIMENSIONS, *self.variants], how[0].span
        )
        across = name if name in DIMENSIONS else "variant"
        if across in measure.pool:
            raise Mistake(
                "bad-expression", f"`{measure.name}` pools every {across}", node.span, "remove its `pool`"
            )
        conditions, pairs = self._conditions(name, measure, how[0])
        if given := how.all("pair"):
            pairs = [self._pair(pair, scope, name, conditions) for pair in given]
        if across in ("variant", "language"):
            shared = (self._sharing_levels if across == "variant" else self._sharing_languages)(
                measure, pairs
            )
            pairs = [] if given and shared != pairs else shared
        if not pairs and across != "model":
            message = f"`{measure.name}` has nothing to compare across `{name}`"
            if across == "mirrors":
                fix = "compare a measure that holds the rewordings: their originals need not be in it"
                raise self.values.selector.nothing(message, node.span, fix)
            raise self.values.selector.nothing(message, node.span)
        pairs = [] if across == "mirrors" else pairs
        return Comparison(measure.name, across=across, pairs=tuple(dict.fromkeys(pairs)), span=node.span)

    def _conditions(
        self, name: str, measure: Measure, node: Node
    ) -> tuple[Sequence[str], list[tuple[str, str]]]:
        """What can be named on either side of `vs`, and the pairs compared where none are named."""
        if name == "language":
            return self.values.languages, list(combinations(self.values.languages, 2))
        if name == "model":
            return ("reference", "each"), []
        if name == "mirrors":
            mirrored = any(self.values.items[item].mirrors for item in measure.units)
            return (), [("rewording", "original")] if mirrored else []
        levels = (
            self.values.levels if name == "variant" else look_up("variant", name, self.variants, node.span)
        )
        return [BASE, *(level.name for level in levels)], [(level.name, BASE) for level in levels]

    def _pair(self, pair: Node, scope: Scope, name: str, conditions: Sequence[str]) -> tuple[str, str]:
        what = name if name in DIMENSIONS else f"level of `{name}` called"
        a, b = (one_of(what, plain(side, scope), conditions, side.span) for side in pair.children)
        if a == b:
            raise Mistake("bad-expression", f"this compares `{a}` with itself", pair.span)
        return a, b

    def _sharing_languages(self, measure: Measure, pairs: list[tuple[str, str]]) -> list[tuple[str, str]]:
        items = (self.values.items[name] for name in measure.units)
        specimens = {item.languages: item for item in items}.values()
        self.values.selector.charge(len(specimens) * len(pairs), measure.span)
        return [pair for pair in pairs if any(item.is_asked_in(*pair) for item in specimens)]

    def _sharing_levels(self, measure: Measure, pairs: list[tuple[str, str]]) -> list[tuple[str, str]]:
        return [pair for pair in pairs if self._shares_items(measure, pair)]

    def _shares_items(self, measure: Measure, pair: tuple[str, str]) -> bool:
        items = set(measure.units)
        for level in self.values.levels:
            if level.name in pair:
                items.intersection_update(level.items)
        self.values.selector.charge(len(measure.units), measure.span)
        return bool(items)
