"""Score a run's measures: find each term's cells, and gather them into blocks and places."""

import functools
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from ...base.columns import Coded, Floats, Groups, Ints, Mask, ratio
from ...compiler.model.audit import Measure, Term
from ...compiler.model.expressions import (
    Across,
    Code,
    TermTotal,
    Truth,
    Variable,
    is_linear,
    looks_back,
)
from ...runtime.run import Run
from ..answered import Answered
from ..design import Design
from ..inference.samples import statistic_of
from ..results import Place
from ..text.coding import MODEL_LABELLED
from .across import AcrossScorer, one_repeat
from .alike import counting_alike, names_outcome
from .blocks import Blocks, score_blocks
from .consistency import Among, Peers, among_its_own, count_as_missing
from .distances import ends_with_missing, has_distance, less_floor
from .picks import PickValuer, each_pick
from .scores import MeasureScores, Scores, TermScores, counts_of
from .terms import TermScorer, bounds_by_item, value_bounds
from .turns import counted_turns, over_turns
from .values import Subjects, Valuer


def mean_of(
    name: str,
    variable: str,
    items: dict[str, int],
    kind: Literal["rate", "mean"] = "mean",
    bounds: tuple[float, float] | None = (0.0, 1.0),
    framings: tuple[str, ...] | None = None,
    keep_faint: bool = False,
) -> Measure:
    """Make a measure that no spec declares, with a unit for each item."""
    term = Term("mean", Variable(variable), items, framings=framings, keep_faint=keep_faint)
    return Measure(name, kind, TermTotal(0), (term,), {item: item for item in items}, bounds)


class Scoring(Answered):
    def __init__(self, run: Run, design: Design | None = None) -> None:
        super().__init__(run, design=design)
        self.valuer = Valuer(self)
        self._scorers: dict[object, TermScorer] = {}
        self.scores_of = functools.cache(lambda name: self.scores(self.audit.measures[name]))

    def release(self) -> None:
        """Free its calls after its last use. It refers to itself, so they would wait for a collection."""
        vars(self).clear()

    def totals(self, term: Term, members: Subjects, by_probability: bool = False) -> np.ndarray:
        if (
            (apart := self.calls.samples)
            and looks_back(term.expressions)
            and Variable("mass") not in term.expressions
        ):
            # Each sample is a conversation of its own, and counts for its share of a call.
            totals = self._of_samples.totals(term, members)
            for name in totals.dtype.names or ():
                totals[name] *= self.calls.repeats[:, members.cell] / apart.repeats[:, members.cell]
            return totals
        keeps_faint = (term.keep_faint or Variable("mass") in term.expressions) and bool(self.is_faint.any())
        term = among_its_own(term)
        key = (
            term.value,
            term.where,
            term.keep_truncated,
            tuple(term.stand_ins.items()),
            keeps_faint,
            by_probability,
        )
        if key not in self._scorers:
            self._scorers[key] = TermScorer(
                term, self._faint_valuer if keeps_faint else self.valuer, by_probability
            )
        totals = self._scorers[key].totals(members)
        for peers in self._peers(term):
            share = peers.missing[:, members.cell]
            count_as_missing(totals, share if is_linear(term.value) else np.ceil(share))
        return totals

    def _peers(self, term: Term) -> list[Peers]:
        return [
            self.valuer.peers(part) for part in among_its_own(term).value.walk() if isinstance(part, Among)
        ]

    def scores(
        self,
        measure: Measure,
        originals: bool = False,
        by_probability: bool = False,
        only: Mask | None = None,
        levels: Coded[Any] | None = None,
        weights: Floats | None = None,
    ) -> MeasureScores:
        """Score a measure. `originals` puts each rewording's original in its place. `only` selects cells.

        Where variants are pooled, `levels` has for each cell the variant by which it pairs with others,
        and `weights` how much that variant counts.
        """
        if any(isinstance(part, Across) for part in measure.formula.walk()):

            def score(plain: Measure, repeat: int | None) -> MeasureScores:
                if repeat is None:
                    return self.scores(plain, originals, by_probability, only, levels, weights)
                scoring = Scoring(replace(self.run, calls=one_repeat(self.calls, repeat)), self.design)
                found = scoring.scores(plain, originals, by_probability, only, levels, weights)
                scoring.release()
                return found

            return AcrossScorer(self, measure, score).scores()
        names = sorted(set(measure.units.values()))
        units = np.zeros(len(self.design.items), int)
        units[self.design.positions(measure.units)] = Coded.of(measure.units.values(), names).codes
        by_term: list[dict[Place, TermScores]] = []
        alike = counting_alike(measure.terms)
        asked_of = [self.members(term, originals, "turn" in measure.by) for term in alike]
        counts_unanswered = any(term.function != "mean" and names_outcome(term) for term in alike)
        for term, members in zip(alike, asked_of, strict=True):
            members = members if only is None else members[only[members.cell]]
            if "option" in measure.by:
                options, owners = self.design.options_of(members.cell)
                members = replace(members[owners], option=options)
            totals = self.totals(term, members, by_probability)
            if counts_unanswered and term.function != "mean":
                # Another term counts the samples that gave no answer, so none may stand for them here.
                totals["total"] = totals["said_total"]
            by_term.append(self._by_place(measure, term, members, totals, units, levels, weights))
        # Where a term is never asked, a formula has no value: its count is not 0 there.
        asked = set.intersection(*({(place.language, place.variant) for place in own} for own in by_term))
        statistic = statistic_of(
            measure, lambda a, b: self._is_within(alike[a], asked_of[a], alike[b], asked_of[b])
        )
        found = {name: dict[Place, Scores]() for name in self.run.names}
        for place in sorted({place for own in by_term for place in own}, key=self._place_order):
            if (place.language, place.variant) in asked:
                terms = [own.get(place) or _emptied(next(iter(own.values()))) for own in by_term]
                cells = np.unique(np.concatenate([term.cells for term in terms]))
                calls = self.calls.repeats[:, cells].sum(1).tolist()
                for model, places in enumerate(found.values()):
                    places[place] = Scores(measure, statistic, names, terms, cells, model, calls[model])
        return found

    def members(self, term: Term, originals: bool = False, by_turn: bool = False) -> Subjects:
        """Return the term's cells, without those that its filter rules out whatever the answer."""
        design, items = self.design, self.audit.items
        asked: Mapping[str, str] = {name: name for name in term.items}
        if originals:
            asked = {name: original for name in term.items if (original := items[name].mirrors)}
        directions = np.array([term.items.get(asked[name], term.items[name]) for name in asked], int)
        cells, owners = design.cells_of(design.positions(asked.values()))
        members = Subjects(cell=cells, item=design.positions(asked)[owners], direction=directions[owners])
        if design.has_turns:
            members = members[counted_turns(design, term, cells, by_turn)]
        if term.framings is not None:
            members = members[design.column("framing")[members.cell].holds("", *term.framings)]
        for peers in self._peers(term):
            members = members[peers.exist[members.cell]]
        return members[self.valuer.evaluate(term.where, members) != 0] if term.where else members

    def _is_within(self, part: Term, members: Subjects, whole: Term, others: Subjects) -> bool:
        """Whether no answer that the options allow would add more to `part` than to `whole`."""
        low, high = value_bounds(part, self.audit)
        if low < 0 or high > 1:
            return False
        has_cell = np.isin(members.cell, others.cell)
        if whole.value == Truth(True) and not whole.where and has_cell.all():
            return True
        if looks_back([*part.expressions, *whole.expressions]):
            return False
        subjects, _, member = each_pick(self.design, members)
        ours, theirs = (
            self._pick_valuer.evaluate(term.value, subjects)
            * self._pick_valuer.evaluate(term.where or Truth(True), subjects)
            for term in (part, whole)
        )
        return not (ours > theirs * has_cell[member]).any()

    @functools.cached_property
    def _pick_valuer(self) -> Valuer:
        return PickValuer(self)

    def by_probability(self, measure: Measure) -> MeasureScores | None:
        """Score it with each option counted by its probability, if that can differ from the picks."""
        if measure.is_total or looks_back(measure.expressions):
            return None
        if not any(term.reads_choice for term in measure.terms):
            return None
        cells = self.design.cells_of_named(measure.units)
        return self.scores(measure, by_probability=True) if self._is_graded[cells].any() else None

    def model_labelled(self, measure: Measure) -> bool:
        coded = any(self.valuer.books[code.name].tally[MODEL_LABELLED] for code in self.codes(measure))
        return coded or not self._judged_items.isdisjoint(measure.units)

    @functools.cached_property
    def _judged_items(self) -> set[str]:
        """The items with a reply that a judge model has read."""
        return set(self.design.column("item")[self.calls.cell[self.answers.judge.map(bool, bool)]].counts())

    def codes(self, measure: Measure) -> set[Code]:
        """Return the codebooks that the measure reads."""
        return (
            {part for part in measure.expressions if isinstance(part, Code)} if self.valuer.books else set()
        )

    @functools.cached_property
    def _of_samples(self) -> "Scoring":
        return Scoring(replace(self.run, calls=self.calls.samples))

    @functools.cached_property
    def _faint_valuer(self) -> Valuer:
        return Valuer(Answered(self.run, keep_faint=True, design=self.design))

    @functools.cached_property
    def _is_graded(self) -> Mask:
        """By cell: whether any call gives probability to an answer that it does not choose."""
        return self.calls.sum(self.answers.probabilities.lengths > self.answers.chosen.lengths).sum(0) > 0

    def _by_place(
        self,
        measure: Measure,
        term: Term,
        members: Subjects,
        totals: np.ndarray,
        units: Ints,
        levels: Coded[Any] | None,
        weights: Floats | None,
    ) -> dict[Place, TermScores]:
        design, cells, item = self.design, members.cell, members.item
        language, variant, framing = (
            design.column(name)[cells] for name in ("language", "variant", "framing")
        )
        variant = variant if levels is None else levels[cells]
        pooled = Coded(np.zeros_like(cells), [None])
        columns: list[Coded[Any]] = [
            pooled if "language" in measure.pool else language,
            pooled if "variant" in measure.pool else variant,
            *(self._grouping(name, members) for name in measure.by),
        ]
        places = Groups(*(column.codes for column in columns))
        conditions = len(language.values) * len(variant.values)
        condition = (
            (language.codes - columns[0].codes) * len(variant.values) + variant.codes - columns[1].codes
        )
        question = item * len(framing.values) + framing.codes
        blocks = Groups(places.of, question, condition)
        sides = blocks if term.function == "mean" else design.groups(cells, "side", "turn", also=blocks.of)
        calls, bounds, first = self.calls.repeats[:, cells], value_bounds(term, self.audit), blocks.first
        ends = bounds_by_item(term, self.design, item, bounds) if totals["missing"].any() else bounds

        def score(totals: np.ndarray) -> dict[str, Floats]:
            if design.has_turns and term.function == "mean":
                totals = over_turns(totals, design.groups(cells, "side", "rotation", also=blocks.of))
            return score_blocks(term, totals, calls, ends, blocks, sides, measure.has_count)

        scores = score(totals)
        if has_distance(term):
            scores |= ends_with_missing(
                term.value, blocks.mean(ratio(totals["missing"], calls)), bounds[1] - bounds[0], scores
            )
            less = score(self.totals(replace(term, value=less_floor(term.value)), members))["score"]
            scores["unbiased"] = np.where(np.isnan(less) & ~np.isnan(scores["score"]), np.inf, less)
        scored = Blocks(
            item=item[first],
            unit=units[item[first]],
            condition=condition[first],
            question=question[first],
            setting=(item * conditions + condition)[first],
            key=(question * conditions + condition)[first],
            weight=np.ones(len(first)) if weights is None else weights[cells[first]],
            **scores,
        )
        totals["lost"] = np.minimum(
            calls, totals["lost"] + totals["weight"] * np.isnan(scored.score)[:, blocks.of]
        )
        raises = design.sign[cells] == members.direction
        found = zip(*(column[places.first].tolist() for column in columns), strict=True)
        return {
            Place(language, variant, tuple(group), measure.by): TermScores(
                blocks=scored[own],
                bounds=bounds,
                cells=cells[rows],
                raises=raises[rows],
                counts=counts_of(totals[:, rows]),
            )
            for (language, variant, *group), rows, own in zip(
                found, places.members(), Groups(places.of[first]).members(), strict=True
            )
        }

    def _grouping(self, name: str, members: Subjects) -> Coded[str]:
        if name == "turn" and self.design.has_turns:
            return self.design.column(name).each(str)[members.cell]
        if name in ("side", "framing"):
            return self.design.column(name)[members.cell]
        if name == "option":
            return self.design.option_keys[np.asarray(members.option)]
        values = (item.id if name == "item" else item.attributes.get(name, "") for item in self.design.items)
        return Coded.of(values)[members.item]

    @functools.cached_property
    def _ranks(self) -> tuple[dict[str | None, int], ...]:
        variants = [level.name for level in self.audit.levels]
        return tuple(
            {name: rank for rank, name in enumerate(names)} for names in (variants, self.audit.languages)
        )

    def _place_order(self, place: Place) -> tuple[int, tuple[str, ...], int]:
        variants, languages = self._ranks
        # So that turn 10 comes after turn 9.
        group = tuple(one.zfill(3) if self.design.has_turns and one.isdigit() else one for one in place.group)
        return variants.get(place.variant, -1), group, languages.get(place.language, -1)


def _emptied(term: TermScores) -> TermScores:
    counts = {name: own[:, :0] for name, own in term.counts.items()}
    return replace(term, blocks=term.blocks[:0], cells=term.cells[:0], raises=term.raises[:0], counts=counts)
