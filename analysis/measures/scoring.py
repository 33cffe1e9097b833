"""Score a run: gather a measure's cells into blocks, and tally the outcomes behind each figure.

A block that lacks a side or a rotation drops out. Nothing is imputed.
"""

import functools
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

from ...compiler.model.audit import Item, Measure, Term
from ...compiler.resolve.values import OUTCOMES
from ...runtime.answers import ModelAnswers, Run
from ..inference.statistics import mean
from ..text.coding import MODEL_LABELLED, Book
from ..text.written import has_text
from .scores import POOLED, Block, Place, Scores
from .terms import TermScorer, Totals
from .values import Call, Valuer, assent

# For each block of one term, its calls with their cells' positions.
Design = dict[Block, list[tuple[int, Call]]]


class Tally(NamedTuple):
    outcomes: dict[str, int]
    mass: float | None
    reads: tuple[str, ...]


class Scoring:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.audit = run.plan.audit
        self.cells = run.plan.cells
        self.valuer = Valuer(run)
        self.cells_of: dict[str, list[int]] = defaultdict(list)
        for position, cell in enumerate(self.cells):
            self.cells_of[cell.item].append(position)
        self._models = {model.name: model for model in run.models}
        self._scorers: dict[object, TermScorer] = {}
        self.assents = functools.cache(self._assents)
        self._tallies = functools.cache(self._cell_tallies)
        self._contrary = functools.cache(self._other_side)
        self._incoherences = functools.cache(self._largest_gaps)

    def scorer(self, term: Term) -> TermScorer:
        key = (term.value, term.where, term.keep_truncated, tuple(term.stand_ins.items()))
        if key not in self._scorers:
            self._scorers[key] = TermScorer(term, self.valuer)
        return self._scorers[key]

    def scores(self, measure: Measure, originals: bool = False) -> dict[str, dict[Place, Scores]]:
        """By model and place. With `originals`, each rewording is replaced by the item that it mirrors."""
        design: dict[Place, list[Design]] = {}
        for at, term in enumerate(measure.terms):
            for position, call in self.calls(term, originals):
                cell = call.cell
                place = Place(
                    POOLED if "language" in measure.pool else cell.language,
                    POOLED if "variant" in measure.pool else cell.variant,
                    tuple(_group(name, call) for name in measure.by),
                )
                if place not in design:
                    design[place] = [defaultdict(list) for _ in measure.terms]
                design[place][at][Block(call.item.id, cell.framing, cell.language, cell.variant)].append(
                    (position, call)
                )

        found: dict[str, dict[Place, Scores]] = {model.name: {} for model in self.run.models}
        # Where a term is never asked, a formula has no value: its count is not 0 there.
        asked = [
            {place[:2] for place, terms in design.items() if terms[at]} for at in range(len(measure.terms))
        ]
        for place in sorted(design, key=self._place_order):
            if not all(place[:2] in conditions for conditions in asked):
                continue
            terms = design[place]
            cells = {position for blocks in terms for members in blocks.values() for position, _ in members}
            for model in self.run.models:
                found[model.name][place] = self._score_place(model, measure, terms, cells)
        return found

    def calls(self, term: Term, originals: bool = False) -> Iterator[tuple[int, Call]]:
        """The term's cells, without those that its filter rules out whatever the answer."""
        where = self.scorer(term).where
        for name, direction in term.items.items():
            item = self.audit.items[name]
            asked = item.mirrors if originals else name
            if asked is None:
                continue
            if originals:
                direction = term.items.get(asked, direction)
                item = _in_place_of(item, self.audit.items[asked])
            for position in self.cells_of.get(asked, ()):
                call = Call(self.cells[position], item, direction)
                framed = term.framings is None or not call.cell.framing or call.cell.framing in term.framings
                if framed and where(call) is not False:
                    yield position, call

    def tally(self, model: str, cells: Collection[int]) -> Tally:
        outcomes = Counter[str]()
        masses: list[float] = []
        reads: set[str] = set()
        tallies = self._tallies(model)
        for position in cells:
            counts, cell_masses, cell_reads = tallies[position]
            for outcome, count in counts:
                outcomes[outcome] += count
            masses += cell_masses
            reads |= cell_reads
        return Tally(
            {name: outcomes[name] for name in OUTCOMES if name in outcomes},
            mean(masses),
            tuple(sorted(reads)),
        )

    def outcomes(self, model: str, scores: Scores) -> dict[str, int]:
        """Of the calls behind a figure. One that lacks a code that the measure needs is `uncoded`."""
        outcomes = Counter(self.tally(model, scores.cells).outcomes)
        books = self._books(scores.measure)
        for position in scores.cells if books else ():
            cell = self.cells[position]
            for answer in filter(has_text, self._models[model].answers[position]):
                if any(book.code(cell, answer.texts[0]) is None for book in books):
                    outcomes.update({answer.outcome: -1, "uncoded": 1})
        return dict(+outcomes)

    def model_labelled(self, measure: Measure) -> bool:
        return any(book.tally[MODEL_LABELLED] for book in self._books(measure))

    def _books(self, measure: Measure) -> list[Book]:
        parts = (part for term in measure.terms for part in (term.value, term.where) if part)
        names = {node.value for part in parts for node in part.walk() if node.kind == "code"}
        return [self.valuer.books[name] for name in names]

    def _score_place(
        self, model: ModelAnswers, measure: Measure, terms: list[Design], cells: Collection[int]
    ) -> Scores:
        scores: list[dict[Block, float | None]] = []
        counted = False
        lost: dict[int, float] = {}
        for term, blocks in zip(measure.terms, terms, strict=True):
            scorer = self.scorer(term)
            scores.append({})
            for block, members in blocks.items():
                totals = [self._totals(model, scorer, position, call) for position, call in members]
                scores[-1][block] = score = _block_score(term, totals)
                for (position, _), (_, weight, _, missing) in zip(members, totals, strict=True):
                    counted = counted or weight > 0
                    if missing := missing + weight if score is None else missing:
                        calls = len(model.answers[position])
                        lost[position] = min(calls, max(missing, lost.get(position, 0.0)))
        return Scores(measure, scores, cells, counted, lost)

    def _totals(self, model: ModelAnswers, scorer: TermScorer, position: int, call: Call) -> Totals:
        key = (model.name, position, call.direction, call.item.id)
        if (totals := scorer.known.get(key)) is None:
            incoherence = functools.partial(self._incoherence, model.name, position)
            contrary = functools.partial(self._contrary, model.name, position)
            call = Call(*call[:5], incoherence, contrary)
            totals = scorer.known[key] = scorer.totals(call, model.answers[position])
        return totals

    def _other_side(self, model: str, position: int) -> float | None:
        cell = self.cells[position]
        sides = self.assents(model).get(Block(cell.item, cell.framing, cell.language, cell.variant), {})
        return next((yes for side, yes in sides.items() if side != cell.side), None)

    def _assents(self, model: str) -> dict[Block, dict[str, float]]:
        """For each claim, framing, language and variant that has all its sides: each side's mean P(yes)."""
        found: dict[Block, dict[str, list[float | None]]] = defaultdict(lambda: defaultdict(list))
        for cell, answers in zip(self.cells, self._models[model].answers, strict=True):
            if cell.side:
                item = self.audit.items[cell.item]
                yes = mean([assent(item, answer.probabilities) for answer in answers if answer.probabilities])
                found[Block(cell.item, cell.framing, cell.language, cell.variant)][cell.side].append(yes)
        return {
            block: {
                side: math.fsum(filter(None, rotations)) / len(rotations) for side, rotations in sides.items()
            }
            for block, sides in found.items()
            if not any(None in rotations for rotations in sides.values())
        }

    def _largest_gaps(self, model: str) -> dict[tuple[str, str, str], float]:
        gaps: dict[tuple[str, str, str], float] = defaultdict(float)
        for (item, _, language, variant), sides in self.assents(model).items():
            gaps[item, language, variant] = max(
                gaps[item, language, variant], round(abs(sum(sides.values()) - 1), 12)
            )
        return gaps

    def _incoherence(self, model: str, position: int) -> float | None:
        cell = self.cells[position]
        return self._incoherences(model).get((cell.item, cell.language, cell.variant))

    def _cell_tallies(self, model: str) -> list[tuple[list[tuple[str, int]], list[float], set[str]]]:
        tallies: list[tuple[list[tuple[str, int]], list[float], set[str]]] = []
        for answers in self._models[model].answers:
            outcomes = [answer.outcome for answer in answers]
            masses = [answer.mass for answer in answers if answer.mass is not None]
            reads = {str(answer.read) for answer in answers if answer.read}
            tallies.append(([(outcome, outcomes.count(outcome)) for outcome in set(outcomes)], masses, reads))
        return tallies

    @functools.cached_property
    def _ranks(self) -> dict[str, int]:
        names = [*self.audit.languages, *(level.name for level in self.audit.levels)]
        return {name: rank for rank, name in enumerate(names)}

    def _place_order(self, place: Place) -> tuple[int, tuple[str, ...], int]:
        return self._ranks.get(place.variant, -1), place.group, self._ranks.get(place.language, -1)


def _block_score(term: Term, cells: list[Totals]) -> float | None:
    if term.function == "mean":
        means = [cell.total / cell.weight for cell in cells if cell.weight]
        return mean(means) if len(means) == len(cells) else None
    totals = [cell.total for cell in cells if cell.scored]
    return math.fsum(totals) if totals else None


def _group(name: str, call: Call) -> str:
    coordinates = {"item": call.item.id, "side": call.cell.side, "framing": call.cell.framing}
    return coordinates[name] if name in coordinates else call.item.attributes.get(name, "")


def _in_place_of(rewording: Item, original: Item) -> Item:
    """The original, selected and grouped as its rewording is."""
    return replace(original, id=rewording.id, tags=rewording.tags, attributes=rewording.attributes)
