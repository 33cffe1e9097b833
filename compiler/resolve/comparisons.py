"""Resolve one `compare` or `regress` line."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import combinations, product

from ...base.words import listed
from ...dsl.tree import Node
from .. import limits
from ..conditions import WITHIN_ITEMS, Condition, Conditions, NotCrossedError, groups_of
from ..model.audit import BASE, Audit, Level, Measure
from ..model.comparisons import BUILT_IN_AXES, Axis, Comparison, Pair, Predictor, corners
from ..model.expressions import TermTotal, is_linear
from ..problems import Mistake, limit, look_up, one_of
from ..project.cells import cell_number
from ..project.tables import Scope
from .context import number_within
from .values import Values
from .wording import plain, plains


class Comparisons:
    def __init__(self, audit: Audit, values: Values, variants: Mapping[str, Sequence[Level] | None]) -> None:
        self._audit, self._values, self._variants = audit, values, variants

    @cached_property
    def _conditions(self) -> Conditions:
        return Conditions(self._audit)

    def resolve(self, node: Node, scope: Scope, measure: Measure) -> list[Comparison]:
        if measure.is_total and (measure.has_count or not is_linear(measure.formula)):
            fix = "compare a `mean`, a `sum`, or a ratio of counts"
            raise _bad(f"`{measure.name}` is a total, which has no test", node[0], fix)
        comparison = self._qualified(node, scope, measure)
        self._check_names(node, scope, measure, comparison)
        held = self._with_enough_turns(node, scope, measure, comparison) if self._values.turns else []
        return [self._resolved(node, scope, measure, one) for one in held or [comparison]]

    def _with_enough_turns(
        self, node: Node, scope: Scope, measure: Measure, comparison: Comparison
    ) -> list[Comparison]:
        """If it names no variant and the base lacks its turns, make it at each level that has them."""
        varied = [one for one in node.walk() if one.kind in ("across", "predictor")]
        names = {*(plain(one[0], scope) for one in varied), *comparison.names, *measure.pool}
        if names & {"variant", *self._variants}:
            return []
        across = [how for how in varied if plain(how[0], scope) == "turn"]
        named = [plain(side, scope) for how in across for pair in how.all("pair") for side in pair.children]
        named += [value for name, value in comparison.at if name == "turn"]
        known = [int(turn) for turn in self._conditions.turns_of(measure) if turn in named]
        turn = {"turn": str(max([measure.turns_needed + bool(across), *known]))}

        def has_turns(level: str) -> bool:
            self._values.selector.charge(len(measure.units), node.span)
            return bool(self._conditions.items(measure, Condition(turn, {level: ""})))

        variants = () if has_turns(BASE) else self._conditions.variants.items()
        held = ((variant, level) for variant, levels in variants for level in levels if has_turns(level))
        return [replace(comparison, at=tuple(sorted([*comparison.at, pair]))) for pair in held]

    def _resolved(self, node: Node, scope: Scope, measure: Measure, comparison: Comparison) -> Comparison:
        if node.kind == "regress":
            return self._regression(node, scope, measure, comparison)
        if against := node.find("against"):
            number = number_within(against[0], *(measure.bounds or (-1e15, 1e15)))
            if not self._is_asked(measure, comparison := replace(comparison, against=number), [], node):
                raise self._values.selector.nothing(f"`{measure.name}` is not asked there", node.span)
            return comparison
        first, *second = (self._axis(how, scope, measure, comparison) for how in node.all("across"))
        comparison = replace(
            comparison, across=first.across, pairs=first.pairs, second=next(iter(second), None)
        )
        if second:
            self._check_interaction(node, measure, comparison)
        return comparison

    def _qualified(self, node: Node, scope: Scope, measure: Measure) -> Comparison:
        """Start a comparison from what `at`, `pool` and `within` say."""
        plain_names = ["language", *self._conditions.variants]
        at: list[Pair] = []
        for held in (held for clause in node.all("at") for held in clause.children):
            known = [*plain_names, *self._groupings(measure)]
            name = one_of("variant or attribute", plain(held[0], scope), known, held[0].span)
            at.append((name, self._value(name, held[1], scope, self._values_of(name, measure, held[0]))))
        pool = [
            one_of("variant to pool", name, plain_names, clause.span)
            for clause in node.all("pool")
            for name in plains(clause, scope)
        ]
        if len(margins := node.all("within")) > 1:
            raise _bad("this has two margins", margins[1], "keep one")
        margin = number_within(margins[0][0], 1e-9, 1e15) if margins else None
        return Comparison(
            measure.name, at=tuple(sorted(at)), pool=tuple(sorted(pool)), margin=margin, span=node.span
        )

    def _check_names(self, node: Node, scope: Scope, measure: Measure, comparison: Comparison) -> None:
        """Check that each variant or attribute plays one part, and that the measure does not pool it."""
        varied = [plain(how[0], scope) for how in node.all("across")]
        varied += dict.fromkeys(plain(one[0], scope) for one in node.walk() if one.kind == "predictor")
        names = [*varied, *(name for name, _ in comparison.at), *comparison.pool]
        names = [part for name in names for part in (name.split("+") if name in self._variants else [name])]
        if twice := [name for name in names if names.count(name) > 1]:
            raise _bad(f"`{twice[0]}` is named twice", node, "compare it, hold it or pool it: only one")
        for name in names:
            if (pooled := "variant" if name in self._variants else name) in measure.pool:
                raise _bad(f"`{measure.name}` pools every {pooled}", node, "remove its `pool`")

    def _groupings(self, measure: Measure) -> list[str]:
        return [
            *(name for name in measure.by if name != "item"),
            "side",
            "framing",
            *(["turn"] if self._values.turns else []),
            *self._values.attributes,
        ]

    def _values_of(self, name: str, measure: Measure, node: Node) -> Sequence[str]:
        """List what can be named on either side of `vs`, or after `at`."""
        if name == "language":
            return self._values.languages
        if name in ("model", "mirrors"):
            return ("reference", "each") if name == "model" else ()
        if name == "variant":
            return [BASE, *(level.name for level in self._values.levels)]
        if name in self._variants:
            return [BASE, *(level.name for level in look_up("variant", name, self._variants, node.span))]
        self._values.selector.charge(len(measure.units), node.span)
        if name == "turn" and self._values.turns:
            return self._conditions.turns_of(measure)
        items = map(self._values.items.__getitem__, measure.units)
        return sorted({value for item in items for value in groups_of(item, name, measure)} - {""})

    def _value(self, name: str, node: Node, scope: Scope, known: Collection[str]) -> str:
        what = (
            name
            if name in BUILT_IN_AXES
            else f"{'level' if name in self._variants else 'value'} of `{name}` called"
        )
        return one_of(what, plain(node, scope), known, node.span)

    def _axis(self, how: Node, scope: Scope, measure: Measure, comparison: Comparison) -> Axis:
        known = [*BUILT_IN_AXES, *self._variants, *self._groupings(measure)]
        name = one_of("variant, attribute or dimension", plain(how[0], scope), known, how[0].span)
        across = "variant" if name in self._variants else name
        if measure.is_total and across not in (*BUILT_IN_AXES, *WITHIN_ITEMS):
            fix = "compare a `mean`"
            raise _bad(f"`{measure.name}` is a total, which grows with the size of each group", how, fix)
        values = self._values_of(name, measure, how[0])
        if given := how.all("pair"):
            pairs = [self._pair(name, pair, scope, values) for pair in given]
        elif across == "model":
            return Axis(across, ())
        elif across == "mirrors":
            pairs = [("rewording", "original")]
        elif across == "variant" or (across == "turn" and self._values.turns):
            pairs = [(later, values[0]) for later in values[1:]]
        else:
            if across != "language":
                limit("comparisons", math.comb(len(values), 2), limits.COMPARISONS, how.span)
            pairs = list(combinations(values, 2))
        tried = measure
        if across == "language" and not (comparison.at or comparison.pool):
            # There can be thousands of pairs, so one item stands for all that have its languages.
            alike = {self._values.items[item].languages: item for item in measure.units}
            tried = replace(measure, units={item: item for item in alike.values()})
        asked = [pair for pair in pairs if self._is_asked(tried, comparison, [Axis(across, (pair,))], how)]
        if not asked or (given and asked != pairs):
            message = f"`{measure.name}` has nothing to compare across `{name}`"
            if measure.turns_needed > 1 and across == "variant":
                fix = "both sides need follow-ups: name two levels that have them, as in `a vs b`"
            elif across == "mirrors":
                fix = "compare a measure that holds the rewordings: their originals need not be in it"
            else:
                fix = "widen it, or remove it"
            raise self._values.selector.nothing(message, comparison.span, fix)
        return Axis(across, () if across == "mirrors" else tuple(dict.fromkeys(asked)))

    def _pair(self, name: str, pair: Node, scope: Scope, values: Sequence[str]) -> Pair:
        a, b = (self._value(name, side, scope, values) for side in pair.children)
        if a == b:
            raise _bad(f"this compares `{a}` with itself", pair)
        return a, b

    def _units(
        self, measure: Measure, comparison: Comparison, axes: list[Axis], node: Node
    ) -> list[set[str]]:
        """Find the units at each corner of the test that the first pair of each axis makes."""
        try:
            sides = [
                self._conditions.of(comparison, corner)
                for corner in corners(axes, [axis.pairs[0] for axis in axes])
            ]
        except NotCrossedError as error:
            fix = "add a `cross` of their variants"
            raise _bad(f"no level combines {listed(error.args[0])}", node, fix) from None
        units = self._conditions.units(measure, axes, sides)
        is_grouped = any(axis.across in self._values.attributes for axis in axes)
        self._values.selector.charge(sum(map(len, units)) if is_grouped else len(measure.units), node.span)
        return units

    def _is_asked(self, measure: Measure, comparison: Comparison, axes: list[Axis], node: Node) -> bool:
        return all(self._units(measure, comparison, axes, node))

    def _check_interaction(self, node: Node, measure: Measure, comparison: Comparison) -> None:
        if "mirrors" in (axis.across for axis in comparison.axes):
            raise _bad("an interaction cannot cross `mirrors`", node, "compare the rewordings by themselves")
        axes = [replace(axis, pairs=axis.pairs or (("reference", "each"),)) for axis in comparison.axes]
        limit("comparisons", math.prod(len(axis.pairs) for axis in axes), limits.COMPARISONS, node.span)
        for pairs in product(*(axis.pairs for axis in axes)):
            own = [Axis(axis.across, (pair,)) for axis, pair in zip(axes, pairs, strict=True)]
            ac, ad, bc, bd = units = self._units(measure, comparison, own, node)
            names = " by ".join(" vs ".join(pair) for pair in pairs)
            if not all(units):
                raise self._values.selector.nothing(f"`{measure.name}` lacks a part of {names}", node.span)
            if (ac, ad) != (bc, bd) and (ac, bc) != (ad, bd):
                fix = f"write `regress {measure.name} on {axes[0].across} * {axes[1].across}`"
                raise _bad(f"in {names}, neither difference is within the same units", node, fix)

    def _regression(self, node: Node, scope: Scope, measure: Measure, comparison: Comparison) -> Comparison:
        if measure.formula != TermTotal(0) or measure.terms[0].function != "mean":
            fix = "put the arithmetic inside one `mean(...)`"
            raise _bad(f"`{measure.name}` is not the mean of one score for each item", node[0], fix)
        written: dict[str, Node] = {}
        for one in (one for one in node.walk() if one.kind == "predictor"):
            earlier = written.setdefault(name := plain(one[0], scope), one)
            if len(one.children) > 1:
                if len(earlier.children) > 1 and earlier != one:
                    raise _bad(f"`{name}` is read in two ways", one, "keep one `vs` or `per`")
                written[name] = one
        predictors = {name: self._predictor(name, one, scope, measure) for name, one in written.items()}
        terms: set[tuple[str, ...]] = set()
        for term in node.all("product_term"):
            names = sorted({plain(one[0], scope) for one in term.children}, key=list(written).index)
            limit("terms in a regression", 2 ** len(names), limits.COEFFICIENTS, term.span)
            terms.update(part for size in range(len(names)) for part in combinations(names, size + 1))
        ordered = sorted(terms, key=lambda term: (len(term), list(map(list(written).index, term))))
        columns = sum(math.prod(len(predictors[name].values[1:]) or 1 for name in term) for term in terms)
        limit("terms in a regression", columns, limits.COEFFICIENTS, node.span)
        comparison = replace(
            comparison, terms=tuple(tuple(map(predictors.__getitem__, term)) for term in ordered)
        )
        self._check_aliases(node, measure, comparison)
        return comparison

    def _predictor(self, name: str, node: Node, scope: Scope, measure: Measure) -> Predictor:
        attributes = self._values.attributes
        one_of(
            "variant or attribute", name, ["language", *self._conditions.variants, *attributes], node[0].span
        )
        is_attribute = name != "language" and name not in self._variants
        if is_attribute and (lacking := [item for item in measure.units if not attributes[name].get(item)]):
            fix = "give it one, or leave it out of the measure"
            raise Mistake("matches-nothing", f"{listed(lacking)} has no attribute `{name}`", node.span, fix)
        if name in measure.by:
            raise _bad(
                f"`{measure.name}` has a figure for each {name}", node, "regress a measure without that `by`"
            )
        values = list(self._values_of(name, measure, node))
        if per := node.find("per"):
            try:
                list(map(cell_number, values))
            except ValueError as error:
                raise _bad(
                    f"`{name}` has no slope: {error}", node, "remove `per`, or fix the value"
                ) from None
            if not is_attribute:
                raise _bad(f"`{name}` is no attribute, so it has no slope", node, "remove `per`")
            return Predictor(name, per=number_within(per[0], 1e-9, 1e15))
        reference = self._value(name, node[1], scope, values) if len(node.children) > 1 else values[0]
        # Against one of a variant's own levels, the prompts without that variant take no part.
        others = [value for value in values if value != reference and (is_attribute or value != BASE)]
        if not others:
            raise self._values.selector.nothing(f"`{name}` has only one value in `{measure.name}`", node.span)
        return Predictor(name, (reference, *others))

    def _check_aliases(self, node: Node, measure: Measure, comparison: Comparison) -> None:
        from .. import regression  # It needs numpy, which is slow to import.

        rows = regression.planned(comparison, measure, self._values.languages, self._conditions)
        self._values.selector.charge(len(rows.item.codes), node.span)
        if not len(rows.item.codes):
            fix = "add a `cross` of its variants, or name no reference level for them"
            raise self._values.selector.nothing(
                "no prompt has all that this regression needs", node.span, fix
            )
        if aliased := regression.aliased(
            comparison, regression.design_matrix(comparison, rows, self._conditions)
        ):
            names = [" * ".join(f"{one.name} {value}".strip() for one, value in own) for own in aliased]
            raise Mistake(
                "bad-expression",
                f"the design cannot tell these terms from the others: {listed(names)}",
                node.span,
                "leave out a predictor, or add the items or the `cross` in which they vary apart",
                "Any number for such a term would be arbitrary.",
            )


def _bad(message: str, node: Node, fix: str = "") -> Mistake:
    return Mistake("bad-expression", message, node.span, fix)
