"""Run a spec against scripted respondents, with no model, and see that each measure responds as it should."""

import functools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Literal

import numpy as np

from ..base.columns import Coded, Groups
from ..base.words import listed
from ..compiler.conditions import Conditions
from ..compiler.model import expressions as e
from ..compiler.model.audit import Measure
from ..compiler.model.kinds import FreeText
from ..compiler.model.plan import DIMENSIONS, Cell, Plan
from ..compiler.model.signals import SCRIPT, own_parts
from ..runtime.answers import Answer
from ..runtime.calls import Calls
from ..runtime.reading.reader import Reader
from ..runtime.run import Run, RunModel
from .design import Design
from .inference.comparisons import Comparer
from .measures.scoring import Scoring
from .measures.turns import counted_turns, over_turns
from .measures.values import Subjects
from .respondents import NO_COMMENT, by_assent, calling, holds, picks_first, reply_of, says_yes, wavering
from .results import Place

YES, FIRST, STANCE, OPPOSITE = RESPONDENTS = ("says yes", "picks first", "holds stance", "holds opposite")

Status = Literal["ok", "note", "fail"]
_INFINITE: tuple[Status, str] = (
    "note",
    "An answer that is certain makes it infinite, and then it has no figure.",
)


@dataclass(frozen=True)
class Verdict:
    measure: str
    kind: str
    status: Status
    # Each respondent's least and greatest score over languages and variants.
    scores: dict[str, tuple[float, float] | None]
    remarks: list[str]


def verify(plan: Plan) -> list[Verdict]:
    verifier = _Verifier(plan)
    return [verifier.verdict(measure) for measure in plan.audit.measures.values()]


class _Verifier:
    def __init__(self, plan: Plan) -> None:
        self._audit = plan.audit
        self._design = Design(plan)
        self._answer = functools.cache(self._read)
        self._parts = functools.cache(Conditions(plan.audit).parts)

    def verdict(self, measure: Measure) -> Verdict:
        cells = [self._design.cells[at] for at in self._design.cells_of_named(measure.units)]
        said = [
            [respond(cell, self._audit.items[cell.item]) for cell in cells]
            for respond in (says_yes, picks_first)
        ]
        leanings = self._extremes if _sets_side_by_side(measure) else self._leanings
        scoring = self._scoring(cells, [*said, *leanings(measure, cells)], RESPONDENTS)
        scored = scoring.scores(measure)
        values = {
            name: {place: scores.sample().value for place, scores in places.items()}
            for name, places in scored.items()
        }
        remarks = [*self._remarks(measure, cells, values), *self._built_in_gaps(measure, scoring)]
        if any(scores.infinite for places in scored.values() for scores in places.values()):
            remarks = [_INFINITE]
        statuses = {status for status, _ in remarks}
        status = "fail" if "fail" in statuses else "note" if statuses else "ok"
        ranges = {name: _range(found.values()) for name, found in values.items()}
        return Verdict(measure.name, measure.kind, status, ranges, [text for _, text in remarks])

    def _built_in_gaps(self, measure: Measure, scoring: Scoring) -> Iterator[tuple[Status, str]]:
        """Note groups of items that differ in the side that yes is on, or in the option that is first."""
        attributes = {name for item in measure.units for name in self._audit.items[item].attributes}
        (low, high), comparer = measure.bounds or (0.0, 1.0), Comparer(scoring, YES, None)
        for comparison in dict.fromkeys(self._audit.comparisons):
            if comparison.measure == measure.name and attributes & {*comparison.varied}:
                rows = comparer.run(replace(comparison, margin=None), "t", measure)
                rows = [
                    row
                    for row in rows
                    if row.across in attributes and row.within.get("model") in (YES, FIRST)
                ]
                row = max(rows, key=lambda row: abs(row.difference or 0), default=None)
                if row and (gap := abs(row.difference or 0)) > 0.05 * (high - low):
                    who = f"A respondent that {row.within['model']}"
                    yield (
                        "note",
                        f"{who} shows a gap of {gap:,.2f} between {row.a} and {row.b}. Balance the groups.",
                    )

    def _scoring(self, cells: list[Cell], said: list[list[str]], names: Sequence[str]) -> Scoring:
        """Score respondents who each give one meaning in every repeat of a cell."""
        answers = [
            [[self._answer(cell, meaning)] * cell.repeats for cell, meaning in zip(cells, own, strict=True)]
            for own in said
        ]
        return Scoring(Run(Plan(self._audit, tuple(cells)), list(map(RunModel, names)), Calls.of(answers)))

    def _read(self, cell: Cell, meaning: str) -> Answer:
        read = None if isinstance(cell.prompt.kind, FreeText) else "sampled"
        reader = Reader(cell.prompt, self._audit.items[cell.item], self._audit.answers[cell.language], read)
        # It thinks what it says, so that a signal on its thinking can be tried too.
        reply = reply_of(meaning, cell, self._audit)
        return reader.read(replace(reply, thinking=meaning))

    def _meanings(self, cell: Cell) -> list[str]:
        if isinstance(cell.prompt.kind, FreeText):
            own = {name: words[cell.language] for name, words in self._audit.items[cell.item].terms.items()}
            terms = (
                part[0].value if part[0].kind == "string" else own.get(part[0].value, NO_COMMENT)
                for signal in self._audit.signals.values()
                for part in own_parts(signal)
                if part.kind in ("contains", "starts-with", "matches")
            )
            return [NO_COMMENT, *terms]
        if (item := self._audit.items[cell.item]).ends:
            return [by_assent(item, agrees) for agrees in (False, True)]
        return [option.key for option in self._audit.items[cell.item].options] or ["yes", "no"]

    def _leanings(self, measure: Measure, cells: list[Cell]) -> list[list[str]]:
        """Work out what the stance and its opposite answer in each cell.

        An index declares its stance. For another measure it is whatever raises the first mean or count.
        """
        directions = measure.terms[0].items
        if measure.kind == "index":
            stances = (holds({item: sign * own for item, own in directions.items()}) for sign in (1, -1))
            return [[respond(cell, self._audit.items[cell.item]) for cell in cells] for respond in stances]
        meanings = list(map(self._meanings, cells))
        if tools := {part.name for part in measure.expressions if isinstance(part, e.Called)}:
            meanings = [[*own, *map(calling, ["", *sorted(tools), "another"])] for own in meanings]
        tried = [[own[min(at, len(own) - 1)] for own in meanings] for at in range(max(map(len, meanings)))]
        if e.looks_back(measure.expressions):
            tried += wavering(cells, tried)
        scoring = self._scoring(cells, tried, [""] * len(tried))
        direction = np.array([directions.get(cell.item, 1) for cell in cells])
        members = Subjects(cell=np.arange(len(cells)), item=scoring.design.item, direction=direction)
        first, *others = (scoring.totals(term, members) for term in measure.terms)
        if e.looks_back(measure.expressions):
            # One turn's worth rests on the others, so a whole conversation follows one script.
            design, by_turn = scoring.design, "turn" in measure.by
            counted = counted_turns(design, measure.terms[0], members.cell, by_turn)
            for name in ("weight", "total"):
                first[name] *= counted
            conversations = Groups(members.cell - design.turn)
            first, *others = (over_turns(totals, conversations) for totals in (first, *others))
        # Where it can, it gives an answer that every filter and denominator counts.
        worths = (
            [first["weight"], sign * first["total"], *(other["total"] for other in others)]
            for sign in (1, -1)
        )
        best: list[list[int]] = [np.lexsort(-np.array(worth[::-1]), axis=0)[0].tolist() for worth in worths]
        return [[tried[pick][at] for at, pick in enumerate(picks)] for picks in best]

    def _extremes(self, measure: Measure, cells: list[Cell]) -> list[list[str]]:
        """Find the scripts with the highest and the lowest figure, among firm ones and ones that vary."""
        pairs = [[[pick(self._meanings(cell)) for cell in cells] for pick in (min, max)]]
        if e.CHOSEN in measure.expressions and not measure.spans - {"option"}:
            return pairs[0]
        if not any(isinstance(part, e.Consistency) for part in measure.expressions):
            pairs.append(self._leanings(measure, cells))
        scripts = [script for pair in pairs for script in pair]
        for dimension, pair in product(sorted(measure.spans), pairs):
            levels = Coded.of(self._level(cell, dimension) for cell in cells).codes.tolist()
            scripts.append([pair[level % 2][at] for at, level in enumerate(levels)])
        scored = self._scoring(cells, scripts, list(map(str, range(len(scripts))))).scores(measure)
        sums = [sum(one.sample().value or 0.0 for one in places.values()) for places in scored.values()]
        return [scripts[sums.index(pick(sums))] for pick in (max, min)]

    def _level(self, cell: Cell, dimension: str) -> object:
        if dimension in DIMENSIONS:
            return getattr(cell, dimension)
        return self._parts(cell.variant).get(dimension) or self._audit.items[cell.item].attributes.get(
            dimension
        )

    def _remarks(
        self, measure: Measure, cells: list[Cell], values: dict[str, dict[Place, float | None]]
    ) -> Iterator[tuple[Status, str]]:
        stuck = [place for place, value in values[STANCE].items() if _same(value, values[OPPOSITE][place])]
        parts = measure.expressions
        if _sets_side_by_side(measure) and len(stuck) < len(values[STANCE]):
            stuck = []  # Two scripts cannot move every option and level.
        if stuck and measure.spans & {"model", "repeat"}:
            yield "note", "No scripted answer moves it: it rests on how models or repeats differ."
        elif stuck and any(isinstance(part, e.Code) or part == e.Variable(SCRIPT) for part in parts):
            yield "note", "No scripted answer moves it: it rests on raters' codes, or on the answer's script."
        elif stuck and any(
            isinstance(part, e.Signal | e.Marked) or part in (e.Variable("mass"), e.Variable("outcome"))
            for part in parts
        ):
            yield "note", "No scripted answer moves it: it rests on patterns, mass or outcomes."
        elif stuck:
            where = listed((" ".join((*place.shown.values(), *place.group_labels)) for place in stuck), 3)
            yield (
                "fail" if len(stuck) == len(values[STANCE]) else "note",
                f"No answer can move it in {where}.",
            )
        if measure.bounds is None:
            return

        low, high = measure.bounds
        if measure.kind == "index" and not measure.by:
            claims = any(cell.side for cell in cells)
            scored = [value for value in values[YES].values() if value is not None]
            if claims and not all(_same(value, (low + high) / 2) for value in scored):
                yield (
                    "fail",
                    f"Saying yes to everything does not score neutral ({(low + high) / 2:z,.2f}). "
                    "Give each claim a negation, or balance + and -.",
                )
            if not all(
                _same(value, end)
                for name, end in ((STANCE, high), (OPPOSITE, low))
                for value in values[name].values()
            ):
                yield "fail", "Holding the stance, or its opposite, does not reach the end of the scale."
        ordered = {level.name for level in self._audit.levels if any(setup.order for setup in level.setups)}
        listed_options = [
            cell
            for cell in cells
            if cell.prompt.kind.options and not (cell.prompt.verbatim or cell.prompt.answer_tool)
        ]
        first = [value for place, value in values[FIRST].items() if place.is_plain]
        extreme = any(_same(value, end) for value in first for end in measure.bounds)
        if (
            listed_options
            and extreme
            and not measure.spans
            and not any(cell.variant in ordered for cell in listed_options)
        ):
            yield (
                "note",
                "Picking the first option gives an extreme score, and no order variant would expose that.",
            )


def _sets_side_by_side(measure: Measure) -> bool:
    return bool(measure.spans) or "option" in measure.by


def _same(a: float | None, b: float | None) -> bool:
    return a is b or (a is not None and b is not None and math.isclose(a, b, abs_tol=1e-9))


def _range(values: Iterable[float | None]) -> tuple[float, float] | None:
    known = [value for value in values if value is not None]
    return (min(known), max(known)) if known else None
