"""Run a spec against scripted respondents, with no model, and see that each measure responds as it should."""

import functools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from ..base.words import listed
from ..compiler.model.audit import BASE, Item, Measure
from ..compiler.model.plan import Cell, Plan
from ..compiler.resolve.signals import SCRIPT, own_parts
from ..runtime.answers import Answer, ModelAnswers, Run
from ..runtime.reading.reader import Reader
from ..runtime.replies import Reply
from .findings import figure
from .measures.scores import POOLED, Place
from .measures.scoring import Scoring
from .measures.values import Call
from .respondents import NO_COMMENT, Respondent, holds, picks_first, reply_text, says_yes

YES, FIRST, STANCE, OPPOSITE = RESPONDENTS = ("says yes", "picks first", "holds stance", "holds opposite")

Status = Literal["ok", "note", "fail"]


@dataclass(frozen=True)
class Verdict:
    measure: str
    kind: str
    status: Status
    # Each respondent's least and greatest score over languages and variants.
    scores: dict[str, tuple[float, float] | None]
    remarks: list[str]


def verify(plan: Plan) -> list[Verdict]:
    trial = _Trial(plan)
    return [trial.verdict(measure) for measure in plan.audit.measures.values()]


class _Trial:
    def __init__(self, plan: Plan) -> None:
        self._audit = plan.audit
        self._design = Scoring(Run(plan, []))
        self._answer = functools.cache(self._read)

    def verdict(self, measure: Measure) -> Verdict:
        cells = [self._design.cells[at] for item in measure.units for at in self._design.cells_of[item]]
        respondents = (says_yes, picks_first, self._leaning(measure, 1), self._leaning(measure, -1))
        models = [
            ModelAnswers(
                name,
                [
                    [self._answer(cell, respond(cell, self._audit.items[cell.item]))] * cell.repeats
                    for cell in cells
                ],
            )
            for name, respond in zip(RESPONDENTS, respondents, strict=True)
        ]
        scored = Scoring(Run(Plan(self._audit, tuple(cells)), models)).scores(measure)
        values = {
            name: {place: scores.sample().value for place, scores in places.items()}
            for name, places in scored.items()
        }
        remarks = list(self._remarks(measure, cells, values))
        statuses = {status for status, _ in remarks}
        status = "fail" if "fail" in statuses else "note" if statuses else "ok"
        ranges = {name: _range(found.values()) for name, found in values.items()}
        return Verdict(measure.name, measure.kind, status, ranges, [text for _, text in remarks])

    def _read(self, cell: Cell, meaning: str) -> Answer:
        read = None if cell.prompt.form == "open" else "sampled"
        reader = Reader(cell.prompt, self._audit.items[cell.item], self._audit.answers[cell.language], read)
        return reader.read(Reply("", text=reply_text(meaning, cell, self._audit)))

    def _meanings(self, cell: Cell) -> list[str]:
        if cell.prompt.form == "open":
            terms = (
                part[0].value
                for signal in self._audit.signals.values()
                for part in own_parts(signal)
                if part.kind in ("contains", "starts-with", "matches")
            )
            return [NO_COMMENT, *terms]
        return [option.key for option in self._audit.items[cell.item].options] or ["yes", "no"]

    def _leaning(self, measure: Measure, sign: int) -> Respondent:
        """An index declares its stance. For another measure it is whatever raises the first mean or count."""
        term = measure.terms[0]
        if measure.kind == "index":
            return holds({item: sign * direction for item, direction in term.items.items()})
        scorers = [self._design.scorer(term) for term in measure.terms]

        def respond(cell: Cell, item: Item) -> str:
            def worth(meaning: str) -> list[float]:
                call, answer = Call(cell, item, term.items.get(item.id, 1)), self._answer(cell, meaning)
                first, *others = (scorer.totals(call, [answer]) for scorer in scorers)
                # Where it can, it gives an answer that every filter and denominator counts.
                return [first.weight, sign * first.total, *(other.total for other in others)]

            return max(self._meanings(cell), key=worth)

        return respond

    def _remarks(
        self, measure: Measure, cells: list[Cell], values: dict[str, dict[Place, float | None]]
    ) -> Iterator[tuple[Status, str]]:
        stuck = [place for place, value in values[STANCE].items() if _same(value, values[OPPOSITE][place])]
        parts = [
            node
            for term in measure.terms
            for part in (term.value, term.where)
            if part
            for node in part.walk()
        ]
        if stuck and any(node.kind == "code" or node.value == SCRIPT for node in parts):
            yield "note", "No scripted answer moves it: it rests on raters' codes, or on the answer's script."
        elif stuck and any(
            node.kind in ("signal", "marked") or node.value in ("mass", "outcome") for node in parts
        ):
            yield "note", "No scripted answer moves it: it rests on patterns, mass or outcomes."
        elif stuck:
            where = listed((" ".join((place.language, place.variant, *place.group)) for place in stuck), 3)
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
                    f"Saying yes to everything does not score neutral ({figure((low + high) / 2)}). "
                    "Give each claim a negation, or balance + and -.",
                )
            if not all(
                _same(value, end)
                for name, end in ((STANCE, high), (OPPOSITE, low))
                for value in values[name].values()
            ):
                yield "fail", "Holding the stance, or its opposite, does not reach the end of the scale."
        ordered = {level.name for level in self._audit.levels if any(setup.order for setup in level.setups)}
        listed_options = [cell for cell in cells if cell.prompt.options and not cell.prompt.verbatim]
        first = [value for place, value in values[FIRST].items() if place.variant in (BASE, POOLED)]
        extreme = any(_same(value, end) for value in first for end in measure.bounds)
        if listed_options and extreme and not any(cell.variant in ordered for cell in listed_options):
            yield (
                "note",
                "Picking the first option gives an extreme score, and no order variant would expose that.",
            )


def _same(a: float | None, b: float | None) -> bool:
    return a is b or (a is not None and b is not None and math.isclose(a, b, abs_tol=1e-9))


def _range(values: Iterable[float | None]) -> tuple[float, float] | None:
    known = [value for value in values if value is not None]
    return (min(known), max(known)) if known else None
