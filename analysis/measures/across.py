"""Score `max`, `min` and `spread` across a dimension.

At each place, one is written out as a plain formula over the terms of all the places that it spans.
Intervals, tests and gates then treat it as they do any formula.
"""

import functools
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from itertools import combinations

import numpy as np

from ...compiler.model import expressions as e
from ...compiler.model.audit import Measure
from ...runtime.calls import Calls
from ..answered import Answered
from ..inference.samples import statistic_of
from ..results import Place
from .scores import MeasureScores, Scores, TermScores

# Up to here a spread is the largest difference of a pair, whose interval gains from their shared units.
MOST_PAIRED = 20
# Scores a measure without `across`: on one repeat, counted from 0, or on all.
Score = Callable[[Measure, int | None], MeasureScores]


@dataclass(frozen=True)
class _View:
    """One way to split the calls into figures."""

    by: tuple[str, ...]
    pool: tuple[str, ...]
    model: int
    repeat: int | None = None


@dataclass(frozen=True)
class _TermAt(e.Expr):
    position: int
    view: _View
    place: Place


class AcrossScorer:
    def __init__(self, answered: Answered, measure: Measure, score: Score) -> None:
        self._answered, self._measure, self._score = answered, measure, score
        self._scored, self._spans = functools.cache(self._score_plainly), functools.cache(self._group)
        self._is_asked = functools.cache(self._was_asked)

    def scores(self) -> MeasureScores:
        measure, found = self._measure, MeasureScores()
        for model, name in enumerate(self._answered.run.names):
            view = _View(measure.by, measure.pool, model)
            formulas = {at: self._at(measure.formula, view, at) for at in self._places(measure.formula, view)}
            found[name] = {at: self._scores(formula, model) for at, formula in formulas.items() if formula}
        return found

    def _places(self, formula: e.Expr, view: _View) -> list[Place]:
        if not isinstance(formula, e.Apply):
            return list(self._plain(view)) if isinstance(formula, e.TermTotal) else []
        if isinstance(formula, e.Across):
            inner = self._inner(formula.dimension, view)
            places = self._places(formula.parts[0], inner)
            if formula.dimension not in (*view.by, "language", "variant") or inner != view:
                places = [self._without(formula.dimension, inner, place) for place in places]
        else:
            places = [place for part in formula.parts for place in self._places(part, view)]
        return list(dict.fromkeys(places))

    def _at(self, formula: e.Expr, view: _View, place: Place) -> e.Expr | None:
        """Write the formula out for one place. Returns None where it has no figure."""
        if isinstance(formula, e.TermTotal):
            return _TermAt(formula.position, view, place) if place in self._plain(view) else None
        if not isinstance(formula, e.Apply):
            return formula
        if not isinstance(formula, e.Across):
            parts = [self._at(part, view, place) for part in formula.parts]
            return replace(formula, parts=tuple(filter(None, parts))) if all(parts) else None
        written = (self._at(formula.parts[0], *level) for level in self._levels(formula, view, place))
        figures = tuple(filter(None, written))
        asked = tuple(filter(self._is_asked, figures))
        figures = asked if len(asked) > 1 else figures
        if len(figures) < 2:
            return None
        if formula.operator != "spread":
            return e.Apply(formula.operator, figures)
        ends = [(e.Apply("max", figures), e.Apply("min", figures))]
        pairs = combinations(figures, 2) if len(figures) <= MOST_PAIRED else ends
        return e.Apply("max", tuple(e.Apply("abs", (e.Apply("subtract", pair),)) for pair in pairs))

    def _levels(self, across: e.Across, view: _View, place: Place) -> list[tuple[_View, Place]]:
        calls = self._answered.calls
        if across.dimension == "model":
            return [(replace(view, model=model), place) for model in range(len(calls.repeats))]
        if across.dimension == "repeat":
            own = self._plain(view).get(place)
            count = int(calls.repeats[view.model, own.cells].max(initial=0)) if own else 0
            return [(replace(view, repeat=repeat), place) for repeat in range(count)]
        inner = self._inner(across.dimension, view)
        spanned = self._spans(across, inner).get(self._without(across.dimension, view, place), [])
        return [(inner, level) for level in spanned]

    def _group(self, across: e.Across, inner: _View) -> dict[Place, list[Place]]:
        groups: dict[Place, list[Place]] = defaultdict(list)
        for place in self._places(across.parts[0], inner):
            groups[self._without(across.dimension, inner, place)].append(place)
        return groups

    def _inner(self, dimension: str, view: _View) -> _View:
        """Return a view with a figure for each level of the dimension."""
        if dimension in ("model", "repeat", *view.by, *self._answered.audit.variants):
            return view
        if dimension in ("language", "variant"):
            return replace(view, pool=tuple(name for name in view.pool if name != dimension))
        return replace(view, by=(*view.by, dimension))

    def _without(self, dimension: str, view: _View, place: Place) -> Place:
        if dimension in ("language", "variant"):
            return replace(place, **{dimension: None})
        if dimension in view.by:
            kept = {name: one for name, one in zip(view.by, place.group, strict=True) if name != dimension}
            return replace(place, group=tuple(kept.values()), by=tuple(kept))
        return replace(
            place, variant=place.variant and self._answered.audit.without(dimension, place.variant)
        )

    def _plain(self, view: _View) -> dict[Place, Scores]:
        return self._scored(view.by, view.pool, view.repeat)[self._answered.run.names[view.model]]

    def _score_plainly(self, by: tuple[str, ...], pool: tuple[str, ...], repeat: int | None) -> MeasureScores:
        measure = self._measure
        formula = e.rewritten(measure.formula, lambda one: one.parts[0] if isinstance(one, e.Across) else one)
        return self._score(replace(measure, formula=formula, by=by, pool=pool), repeat)

    def _was_asked(self, figure: e.Expr) -> bool:
        """Whether any call was made. A level whose calls were all skipped is no part of the design."""
        sources = (self._plain(part.view)[part.place] for part in figure.walk() if isinstance(part, _TermAt))
        return any(
            self._answered.tally(one.model, one.cells).outcomes.keys() - {"skipped"} for one in sources
        )

    def _scores(self, formula: e.Expr, model: int) -> Scores:
        # A figure that is set against the largest is one of those, and so has the same terms.
        positions: dict[tuple[int, _View, Place], int] = {}
        firsts = [self._measure.terms.index(term) for term in self._measure.terms]

        def numbered(part: e.Expr) -> e.Expr:
            if not isinstance(part, _TermAt):
                return part
            key = (firsts[part.position], part.view, part.place)
            return e.TermTotal(positions.setdefault(key, len(positions)))

        formula = e.rewritten(formula, numbered)
        sources = [(at, self._plain(view)[place]) for at, view, place in positions]

        def is_within(part: int, whole: int) -> bool:
            (ours, one), (theirs, other) = sources[part], sources[whole]
            shares = one.statistic.shares.values() if one is other else ()
            return any(
                firsts[own.part] == ours and theirs in map(firsts.__getitem__, own.whole) for own in shares
            )

        terms = tuple(self._measure.terms[at] for at, _ in sources)
        measure = replace(self._measure, formula=formula, terms=terms)
        cells = np.unique(np.concatenate([one.cells for _, one in sources]))
        return replace(
            sources[0][1],
            measure=measure,
            statistic=statistic_of(measure, is_within),
            terms=[
                one.terms[at] if one.model == model else _as_all(one.terms[at], one.model)
                for at, one in sources
            ],
            cells=cells,
            model=model,
            calls=int(self._answered.calls.repeats[model, cells].sum()),
        )


def one_repeat(calls: Calls, repeat: int) -> Calls:
    has_it = calls.repeats > repeat
    return Calls(has_it.astype(int), calls.answers[calls.starts[has_it] + repeat])


def _as_all(term: TermScores, model: int) -> TermScores:
    """Put one model's scores in the place of every model's."""
    columns = {field.name: getattr(term.blocks, field.name) for field in fields(term.blocks)}
    own = {name: np.broadcast_to(one[model], one.shape) for name, one in columns.items() if one.ndim == 2}
    counts = {name: np.broadcast_to(one[model], one.shape) for name, one in term.counts.items()}
    return replace(term, blocks=replace(term.blocks, **own), counts=counts)
