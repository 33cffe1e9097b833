"""Resolve the planned comparisons."""

from typing import NamedTuple, get_args

from .. import limits
from ..model.audit import Correction, Family, Test
from ..model.comparisons import Comparison
from ..problems import Mistake, limit, one_of
from .clauses import CLAUSES
from .comparisons import Comparisons
from .context import Context, Declared, number_within
from .loops import Scoped
from .measures import Measures
from .wording import plain


class Families(NamedTuple):
    declared: Declared[Family]
    measures: Measures
    lines: Comparisons
    context: Context

    def resolve(self, name: str, declaration: Scoped) -> Family:
        span = declaration.node[0].span
        block = self.context.block(declaration, CLAUSES["family"])
        if not any(map(block.many, ("compare", "regress", "include"))):
            raise Mistake("bad-item", f"family `{name}` compares nothing", span, "add a `compare` line")
        comparisons: dict[Comparison, None] = {}
        for node, scope in block.clauses:
            with self.context.problems.recovering():
                if node.kind in ("compare", "regress"):
                    measure = self.measures.named(node[0], scope)
                    comparisons |= dict.fromkeys(self.lines.resolve(node, scope, measure))
                if node.kind == "include":
                    for other in node.children:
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
