"""Score a run's measures: find each term's cells, and gather them into blocks and places.

A block that lacks a side or a rotation drops out. Nothing is imputed.
"""

import functools
from collections import Counter
from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any, Literal

import numpy as np

from ...base.columns import Coded, Groups, Ints, ratio
from ...compiler.model.audit import OUTCOMES, Measure, Term
from ...compiler.model.expressions import Code, TermTotal, Variable
from ...runtime.run import Run
from ..answered import Answered
from ..inference.samples import statistic_of
from ..results import Place
from ..text.coding import MODEL_LABELLED
from ..text.written import has_text
from .scores import Scores, TermScores
from .terms import TermScorer
from .values import Subjects, Valuer

# By model and place.
MeasureScores = dict[str, dict[Place, Scores]]


def mean_of(
    name: str,
    variable: str,
    items: dict[str, int],
    kind: Literal["rate", "mean"] = "mean",
    bounds: tuple[float, float] | None = (0.0, 1.0),
    framings: tuple[str, ...] | None = None,
) -> Measure:
    """A measure that no spec declares, with a unit for each item."""
    term = Term("mean", Variable(variable), items, framings=framings)
    return Measure(name, kind, TermTotal(0), (term,), {item: item for item in items}, bounds)


class Scoring(Answered):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.valuer = Valuer(self)
        self._scorers: dict[object, TermScorer] = {}
        self.scores_of = functools.cache(lambda name: self.scores(self.audit.measures[name]))

    def scorer(self, term: Term) -> TermScorer:
        key = (term.value, term.where, term.keep_truncated, tuple(term.stand_ins.items()))
        if key not in self._scorers:
            self._scorers[key] = TermScorer(term, self.valuer)
        return self._scorers[key]

    def scores(self, measure: Measure, originals: bool = False) -> MeasureScores:
        """With `originals`, each rewording is replaced by the item that it mirrors."""
        names = sorted(set(measure.units.values()))
        units = np.zeros(len(self.design.items), int)
        units[self.design.positions(measure.units)] = Coded.of(measure.units.values(), names).codes
        members = [self.members(term, originals) for term in measure.terms]
        by_term = [
            self._by_place(measure, term, own, units)
            for term, own in zip(measure.terms, members, strict=True)
        ]
        # Where a term is never asked, a formula has no value: its count is not 0 there.
        asked = set.intersection(*({(place.language, place.variant) for place in own} for own in by_term))
        statistic, found = statistic_of(measure), {name: dict[Place, Scores]() for name in self.run.names}
        for place in sorted({place for own in by_term for place in own}, key=self._place_order):
            if (place.language, place.variant) in asked:
                terms = [own.get(place) or _emptied(next(iter(own.values()))) for own in by_term]
                cells = np.unique(np.concatenate([term.cells for term in terms]))
                for model, places in enumerate(found.values()):
                    places[place] = Scores(measure, statistic, names, terms, cells, model)
        return found

    def members(self, term: Term, originals: bool = False) -> Subjects:
        """The term's cells, without those that its filter rules out whatever the answer."""
        design, items = self.design, self.audit.items
        asked: Mapping[str, str] = {name: name for name in term.items}
        if originals:
            asked = {name: original for name in term.items if (original := items[name].mirrors)}
        directions = np.array([term.items.get(asked[name], term.items[name]) for name in asked], int)
        cells, owners = design.cells_of(design.positions(asked.values()))
        members = Subjects(cell=cells, item=design.positions(asked)[owners], direction=directions[owners])
        if term.framings is not None:
            members = members[design.column("framing")[cells].holds("", *term.framings)]
        return members[self.valuer.evaluate(term.where, members) != 0] if term.where else members

    def outcomes(self, scores: Scores) -> dict[str, int]:
        """Of the calls behind a figure. One that lacks a code that the measure needs is `uncoded`."""
        outcomes = Counter(self.tally(scores.model, scores.cells).outcomes)
        if codes := self._codes(scores.measure):
            call = self.calls.rows(scores.model, scores.cells)[0]
            call = call[has_text(self.answers[call])]
            cell = self.calls.cell[call]
            subjects = Subjects(
                cell=cell, item=self.design.item[cell], direction=np.ones_like(cell), call=call
            )
            uncoded = np.any([np.isnan(self.valuer.evaluate(code, subjects)) for code in codes], 0)
            outcomes.subtract(OUTCOMES[code] for code in self.answers.outcome.codes[call[uncoded]])
            outcomes["uncoded"] = int(uncoded.sum())
        return dict(+outcomes)

    def model_labelled(self, measure: Measure) -> bool:
        coded = any(self.valuer.books[code.name].tally[MODEL_LABELLED] for code in self._codes(measure))
        return coded or not self._judged_items.isdisjoint(measure.units)

    @functools.cached_property
    def _judged_items(self) -> set[str]:
        """Those with a reply that a judge model has read."""
        return set(self.design.column("item")[self.calls.cell[self.answers.judge.map(bool, bool)]].counts())

    def _codes(self, measure: Measure) -> set[Code]:
        return (
            {part for part in measure.expressions if isinstance(part, Code)} if self.valuer.books else set()
        )

    def _by_place(
        self, measure: Measure, term: Term, members: Subjects, units: Ints
    ) -> dict[Place, TermScores]:
        design, cells, item = self.design, members.cell, members.item
        language, variant, framing = (
            design.column(name)[cells] for name in ("language", "variant", "framing")
        )
        pooled = Coded(np.zeros_like(cells), [None])
        columns: list[Coded[Any]] = [
            pooled if "language" in measure.pool else language,
            pooled if "variant" in measure.pool else variant,
            *(self._grouping(name, members) for name in measure.by),
        ]
        places = Groups(*(column.codes for column in columns))
        condition = language.codes * len(variant.values) + variant.codes
        question = item * len(framing.values) + framing.codes
        blocks = Groups(places.of, question, condition)

        totals = self.scorer(term).totals(members)
        if term.function == "mean":
            scores = blocks.complete_mean(ratio(totals["total"], totals["weight"]))
        else:
            scores = blocks.sum(np.where(totals["settled"] > 0, totals["total"], np.nan))
        dropped = totals["weight"] * np.isnan(scores)[:, blocks.of]
        lost = np.minimum(self.calls.repeats[:, cells], totals["lost"] + dropped)

        levels = zip(*(column[places.first].tolist() for column in columns), strict=True)
        blocks_at = Groups(places.of[blocks.first]).members()
        return {
            Place(language, variant, tuple(group)): TermScores(
                term=term,
                item=item[first := blocks.first[own]],
                unit=units[item[first]],
                condition=condition[first],
                question=question[first],
                scores=scores[:, own],
                cells=cells[rows],
                counted=totals["weight"][:, rows],
                lost=lost[:, rows],
            )
            for (language, variant, *group), rows, own in zip(
                levels, places.members(), blocks_at, strict=True
            )
        }

    def _grouping(self, name: str, members: Subjects) -> Coded[str]:
        if name in ("side", "framing"):
            return self.design.column(name)[members.cell]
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
        return variants.get(place.variant, -1), place.group, languages.get(place.language, -1)


def _emptied(scores: TermScores) -> TermScores:
    arrays = (field.name for field in fields(scores) if field.name != "term")
    return replace(scores, **{name: getattr(scores, name)[..., :0] for name in arrays})
