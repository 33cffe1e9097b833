"""Hold results against the plan that was registered: mark each as planned or exploratory, and say why.

A result is planned only if all that it rests on is as registered: its definition, its prompts, the words that
read them and, for a test, its whole family. A change elsewhere in the spec leaves it planned.
"""

import functools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import product
from typing import Any, TypeVar

from ...compiler import layouts
from ...compiler.conditions import Conditions
from ...compiler.identity import analysis_hash, canonical, plan_hash
from ...compiler.model import expressions as e
from ...compiler.model.audit import BASE, Family, Measure, Term
from ...compiler.model.plan import Cell, Plan
from ..inference.samples import IntervalMethod
from ..results import ComparisonResult, MeasureResult, RequirementResult, Results
from ..tables import Registration, StandingRow
from .definitions import as_scored_by, redefined
from .spec_changes import (
    cells_by_item,
    overrides,
    spec_changes,
)

Row = TypeVar("Row", MeasureResult, ComparisonResult, RequirementResult)


def against_registration(
    results: Results, plan: Plan, origin: str, interval: IntervalMethod | None = None
) -> Results:
    """Mark each result as planned or exploratory. `interval` is the override that they were made with."""
    departures = _Departures(results, plan, interval)
    measures = [
        _marked(row, departures.measure(row.name, row.model, row.place.language, row.place.variant))
        for row in results.measures
    ]
    family = functools.cache(departures.family)
    comparisons = [_marked(row, family(row.family)) for row in results.comparisons]
    requirements = [_marked(row, departures.requirement(row)) for row in results.requirements]
    standings = [
        *_standings("measure", [(row.name, row) for row in measures]),
        *_standings("family", [(row.family, row) for row in comparisons]),
        *_standings("requirement", [(row.requirement, row) for row in requirements]),
    ]
    changes = [*spec_changes(plan, results.run.plan), *overrides(results, interval)]
    registration = Registration(
        origin=origin,
        name=plan.audit.name,
        version=plan.audit.about.get("version"),
        plan_hash=plan_hash(plan),
        analysis_hash=analysis_hash(plan.audit),
        planned=sum(row["planned"] for row in standings),
        exploratory=sum(row["exploratory"] for row in standings),
        changes=changes,
    )
    tables = {**results.tables, "registration": standings, "changes": changes}
    rows = {"measures": measures, "comparisons": comparisons, "requirements": requirements}
    return results.model_copy(update={**rows, "tables": tables, "registration": registration})


def _marked(row: Row, departure: str) -> Row:
    return replace(row, status="exploratory" if departure else "planned", departure=departure or None)


def _standings(kind: str, rows: Iterable[tuple[str, Any]]) -> Iterator[StandingRow]:
    departures: dict[str, list[str | None]] = defaultdict(list)
    for name, row in rows:
        departures[name].append(row.departure)
    for name, found in departures.items():
        planned, reasons = found.count(None), list(dict.fromkeys(filter(None, found)))
        yield {
            "kind": kind,
            "name": name,
            "status": "planned" if not reasons else "partly planned" if planned else "exploratory",
            "why": "; ".join([*reasons[:3], "and more"] if len(reasons) > 3 else reasons),
            "planned": planned,
            "exploratory": len(found) - planned,
        }


class _Departures:
    """Each method gives the first way in which a result departs from the registration, or "" for none."""

    def __init__(self, results: Results, plan: Plan, interval: IntervalMethod | None) -> None:
        run = results.run
        self._now, self._then, self._interval = run.plan.audit, plan.audit, interval
        self._models = {model.name: model for model in run.models}
        self._run, self._cells = run, run.plan.cells
        self._asked, self._planned = set(run.plan.cells), set(plan.cells)
        self._every = cells_by_item(self._asked | self._planned)
        self._unasked = functools.cache(self._unasked_of)
        self._relaid = functools.cache(self._relaid_of)
        self._definition = functools.cache(self._definition_of)

    def measure(
        self, name: str, model: str, language: str | None, variant: str | None, originals: bool = False
    ) -> str:
        measure = self._now.measures[name]
        return self._definition(name, originals) or self._asking(measure, model, language, variant, originals)

    def family(self, name: str) -> str:
        """Check a whole family, since a departure in any test of it changes every adjusted p."""
        family = self._now.families[name]
        if name not in self._then.families:
            return "it was not registered"
        if canonical(family) != canonical(self._then.families[name]):
            return "its comparisons, test, correction or alpha have changed"
        if attribute := next(self._regrouped(family), ""):
            return f"an item's `{attribute}` has changed"
        for measure, variant, originals in dict.fromkeys(self._tested(family)):
            for model in self._models:
                if departure := self.measure(measure, model, None, variant, originals):
                    return f"in `{measure}`, {departure}"
        return ""

    def requirement(self, row: RequirementResult) -> str:
        planned = [canonical(requirement) for requirement in self._then.requirements]
        for requirement in self._now.requirements:
            if requirement.text == row.requirement:
                if canonical(requirement) not in planned:
                    return "it was not registered in this form"
                for measure in requirement.measures:
                    asking = self._asking(measure, row.model, row.place.language, row.place.variant)
                    if departure := self._scoring(measure) or asking:
                        return departure
        return ""

    def _regrouped(self, family: Family) -> Iterator[str]:
        """Return the attributes that the family's tests read, and that some item had otherwise."""
        for comparison in family.comparisons:
            for name, item in product(comparison.names, self._now.measures[comparison.measure].units):
                before, after = self._then.items.get(item), self._now.items[item]
                if before and before.attributes.get(name) != after.attributes.get(name):
                    yield name

    def _tested(self, family: Family) -> Iterator[tuple[str, str | None, bool]]:
        conditions = Conditions(self._now)
        for comparison in family.comparisons:
            name, across = comparison.measure, comparison.across
            variants = conditions.levels(comparison) or [BASE]
            for variant in [None] if "variant" in self._now.measures[name].pool else variants:
                yield from ((name, variant, originals) for originals in (False, across == "mirrors"))

    def _definition_of(self, name: str, originals: bool) -> str:
        measure = self._now.measures[name]
        if name not in self._then.measures:
            return "it was not registered"
        if canonical(measure) != canonical(self._then.measures[name]):
            return "its definition or its set of items has changed"
        if self._interval not in (None, measure.interval):
            return "--interval replaces its registered interval"
        return self._scoring(measure, originals)

    def _scoring(self, measure: Measure, originals: bool = False) -> str:
        """Check what the same definition draws from the rest of the spec."""
        now, then = self._now, self._then
        for term in measure.terms:
            named = {*term.expressions, *map(e.Attribute, (*measure.by, *measure.spans))}
            as_scored = functools.partial(as_scored_by, named=named, paired=originals)
            for name in redefined(then, now, term):
                return f"`{name}` has changed"
            for name in [*term.items, *(self._originals(term) if originals else ())]:
                before, after = then.items.get(name), now.items[name]
                if before != after and (not before or as_scored(before) != as_scored(after)):
                    return f"`{name}` is scored differently"
        return ""

    def _asking(
        self, measure: Measure, model: str, language: str | None, variant: str | None, originals: bool = False
    ) -> str:
        now, then = self._now, self._then
        if self._models[model].unverified:
            return "its answers were imported, and their wording is unverified"
        if now.rounds != then.rounds:
            return "`up to` has changed"
        if (now.reads, now.samples) != (then.reads, then.samples):
            return "`read` or `samples` has changed"
        read = self._models[model].provenance.get("read")
        if read and read not in then.reads:
            return f"{model} was read by {read}, which was not registered"
        # A figure that sets levels against one another rests on them all.
        language = None if "language" in measure.spans else language
        variant = None if measure.spans & {"variant", *now.variants} else variant
        for term in measure.terms:
            # A claim's incoherence is taken over all its framings.
            framings = None if e.Variable("incoherence") in term.expressions else term.framings
            for name in self._originals(term) if originals else term.items:
                for cell in self._every.get(name, ()):
                    if (
                        language in (None, cell.language)
                        and variant in (None, cell.variant)
                        and (framings is None or cell.framing in ("", *framings))
                        and (departure := self._cell(cell, model))
                    ):
                        return departure
        return ""

    def _cell(self, cell: Cell, model: str) -> str:
        if cell.language not in self._then.answers:
            return f"{cell.language} was not registered"
        if cell.language not in self._now.answers:
            return f"{cell.language} was dropped"
        if cell not in self._asked or cell not in self._planned or cell in self._unasked(model):
            place = " ".join(part for part in (cell.language, cell.variant) if part != BASE)
            return f"`{cell.item}` was not asked as registered in {place}"
        if (cell.prompt.layout, cell.prompt.kind.name) in self._relaid(model):
            return f"another release laid out its {cell.prompt.layout} prompts differently"
        before, after = self._then.answers[cell.language], self._now.answers[cell.language]
        if cell.prompt.together and before.instructions != after.instructions:
            return f"the answer instructions of {cell.language} have changed"
        if before == after or (form := cell.prompt.kind.name) == "open":
            return ""
        for name in (form, f"stated-{form}"):
            if before.instructions.get(name) != after.instructions.get(name):
                return f"the answer instruction of {cell.language} has changed"
        unused = {} if form == "yes-no" else dict.fromkeys(("yes", "no", "neither"))
        if canonical(before) | unused != canonical(after) | unused:
            return f"the answer words of {cell.language} have changed"
        return ""

    def _originals(self, term: Term) -> list[str]:
        return [original for name in term.items if (original := self._now.items[name].mirrors)]

    def _relaid_of(self, name: str) -> set[tuple[str, str]]:
        """Return the kinds of prompt that were not sent as this release, and so the pack, lays them out."""
        specimens = {
            (cell.prompt.layout, cell.prompt.kind.name, bool(cell.prompt.state)): (cell.prompt, binding.query)
            for cell, binding in zip(self._cells, self._models[name].bindings, strict=True)
            if binding.query and binding.query.messages
        }
        return {
            (prompt.layout, prompt.kind.name)
            for prompt, query in specimens.values()
            if query.messages != layouts.messages(prompt, query.read, self._now.answers[prompt.language])
        }

    def _unasked_of(self, name: str) -> set[Cell]:
        """Find the cells that --only or an import left out, but not those that the model cannot take."""
        model = self._models[name]
        outcomes = self._run.calls.answers.outcome[self._run.calls.starts[self._run.names.index(name)]]
        imported = not any(binding.query for binding in model.bindings)
        return {
            cell
            for cell, binding, outcome in zip(self._cells, model.bindings, outcomes.tolist(), strict=True)
            if (imported or binding.query) and outcome == "skipped"
        }
