"""The baseline of a gate: which of its models each model is held against, and whether it is fit for that."""

import functools
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...base.words import counted, listed
from ...compiler.identity import canonical
from ...compiler.model.audit import Measure, Requirement
from ...compiler.model.expressions import Code
from ...runtime.run import Run
from ..inference.paired import Paired, pairings
from ..measures.outcomes import outcomes_behind
from ..measures.scores import MeasureScores, Scores
from ..measures.scoring import Scoring
from ..results import Place
from .definitions import as_scored_by, redefined
from .pairing import Arm, aligned, can_pair, judge_edits

# A change on fewer of a measure's units would say too little of the rest.
LEAST_SHARED = 0.5
ACCEPT = "if that is meant, give --accept-edits"


class Baseline:
    """Both runs are scored by the later one's spec. `accept_edits` allows that spec to score differently."""

    def __init__(self, old: Run, new: Run, accept_edits: bool = False) -> None:
        self.old, self._new = old, new
        # Without a gate on a change, a baseline is only there to be shown.
        gates = (gate for run in (old, new) for gate in run.plan.audit.requirements)
        self._accept_edits = accept_edits or not any(gate.changes for gate in gates)
        # By a measure's id. Each entry holds its measure, so that no other takes that id.
        self._scores: dict[int, tuple[Measure, MeasureScores]] = {}
        self._edits: dict[int, tuple[Measure, list[str]]] = {}
        self._is_copy = functools.cache(Arm.is_copy_of)

    @functools.cached_property
    def run(self) -> Run:
        """The baseline's answers, on the later run's cells."""
        return aligned(self.old, self._new.plan)

    @functools.cached_property
    def scoring(self) -> Scoring:
        return Scoring(self.run)

    def compared(self, measure: Measure, now: Scores, place: Place) -> tuple[list[Paired], list[str]]:
        """Pair a figure with the baseline's, and list all that makes the baseline unfit for it."""
        arms = self.arms(self._new.names[now.model])
        if arms is None:
            names = listed(self.old.names)
            return [], [f"the baseline has no such model: choose one of {names} with --baseline-model"]
        old, new = arms
        if id(measure) not in self._scores:
            self._scores[id(measure)] = measure, self.scoring.scores(measure)
        then = self._scores[id(measure)][1][old.model.name].get(place)
        if then is None or then.statistic.formula != now.statistic.formula:
            return [], ["the baseline lacks some of the levels that this figure is taken across"]
        found, faults = pairings(now, then), list(self._unpaired(measure))
        if self._is_copy(old, new):
            faults.append("the baseline is this run itself, or a copy of it")
        if failed := outcomes_behind(self.scoring, then).get("failed"):
            faults.append(f"the baseline is incomplete: {counted(failed, 'call')} failed")
        units = {measure.units[item] for item in self.scoring.design.column("item")[now.cells].counts()}
        if (shared := len(then.sample().units)) < LEAST_SHARED * len(now.sample().units) or not shared:
            faults.append(f"the baseline has an answer for only {shared:,} of {counted(len(units), 'unit')}")
        if now.statistic.is_total and measure.has_count and self._repeats_differ(now, then):
            faults.append("the baseline has other repeats, so its counts do not compare")
        return found, faults

    def edits(self, measure: Measure, model: str) -> list[str]:
        """What was edited in a gate's measure or its items, unless edits are accepted."""
        if self._accept_edits or not (arms := self.arms(model)):
            return []
        if id(measure) not in self._edits:
            self._edits[id(measure)] = measure, list(self._edited(measure, arms))
        return self._edits[id(measure)][1]

    def given_up(self, gates: Sequence[Requirement]) -> Iterator[Requirement]:
        """The baseline's requirements that the later spec no longer has, unless edits are accepted.

        Each comes with the same measures from `gates`, which are that spec's as they are scored. If they are
        gone, it has none. If they were edited, that is among the `edits` instead.
        """
        then, now = self.old.plan.audit.requirements, self._new.plan.audit.requirements
        declared, scored_as = ([one for gate in own for one in gate.measures] for own in (now, gates))
        names = {measure.name for measure in declared}
        if self._accept_edits:
            return
        for old in then:
            alike = [new for new in now if _form(new) == _form(old) and new.tolerance <= old.tolerance]
            # Several may differ only in their items.
            if len(alike) >= sum(_form(one) == _form(old) for one in then):
                continue
            same = [[at for at, one in enumerate(declared) if _keeps(was, one, [])] for was in old.measures]
            if all(same):
                yield replace(old, measures=tuple(scored_as[own[0]] for own in same))
            elif len(now) < len(then) or not all(one.name in names for one in old.measures):
                yield replace(old, measures=())

    def arms(self, model: str) -> tuple[Arm, Arm] | None:
        """Return the baseline's model of that name or its only one, and the model itself."""
        names = self.old.names
        if model not in names and len(names) > 1:
            return None
        old = Arm(self.old, names.index(model) if model in names else 0)
        return old, Arm(self._new, self._new.names.index(model))

    def _repeats_differ(self, now: Scores, then: Scores) -> bool:
        calls = self.scoring.calls
        asked = ~calls.answers.outcome[calls.starts[then.model, now.cells]].holds("skipped")
        differ = calls.repeats[then.model, now.cells] != self._new.calls.repeats[now.model, now.cells]
        return bool((asked & differ).any())

    @functools.cached_property
    def _reshaped(self) -> list[str]:
        """The items with a question that the baseline has, but that would drop out of a change."""
        known = {cell.coordinates: cell for cell in self.old.plan.cells}
        blocks = {cell.block for cell in self.old.plan.cells}
        pairs = ((known.get(cell.coordinates), cell) for cell in self._new.plan.cells if cell.block in blocks)
        return list(dict.fromkeys(new.item for old, new in pairs if not (old and can_pair(old, new))))

    @functools.cached_property
    def _reworded(self) -> dict[str, bool]:
        """For each item that both runs have: whether its question or state is new."""
        known = {cell.coordinates: cell.prompt for cell in self.old.plan.cells}
        found: dict[str, bool] = {}
        for cell in self._new.plan.cells:
            if was := known.get(cell.coordinates):
                differs = (was.question, was.state) != (cell.prompt.question, cell.prompt.state)
                found[cell.item] = differs or found.get(cell.item, False)
        return found

    def _unpaired(self, measure: Measure) -> Iterator[str]:
        asked, declared = {cell.item for cell in self.old.plan.cells}, self.old.plan.audit.items
        if items := [item for item in measure.units if item in declared and item not in asked]:
            yield f"the baseline was not asked {listed(items, 5)}"
        if not self._accept_edits and (
            reshaped := [item for item in self._reshaped if item in measure.units]
        ):
            named = listed(reshaped, 5)
            yield f"the turns or options of {named} no longer pair with the baseline's: {ACCEPT}"

    def _edited(self, measure: Measure, arms: tuple[Arm, Arm]) -> Iterator[str]:
        """Describe each edit since the baseline that could hide a regression."""
        then, now = self.old.plan.audit, self._new.plan.audit
        names = sorted({measure.name, *re.findall(r"\w+(?:[-.]\w+)*", measure.name)} & now.measures.keys())
        versions = [(then.measures[name], [now.measures[name]]) for name in names if name in then.measures]
        gated = [one for gate in now.requirements for one in gate.measures]
        for gate in then.requirements:
            versions += [(one, gated) for one in gate.measures if one.name == measure.name]
        if versions:
            items = {item for old, _ in versions for item in old.units}
        else:  # Nothing says which of the baseline's items it would have taken.
            items = measure.units.keys() | (then.items.keys() - now.items.keys())
        asked = {cell.coordinates for cell in self._new.plan.cells}
        lost = (cell.item for cell in self.old.plan.cells if cell.coordinates not in asked)
        if dropped := list(dict.fromkeys(item for item in lost if item in items)):
            yield f"prompts of {listed(dropped, 5)} were dropped since the baseline: {ACCEPT}"
        codebooks = sorted({part.name for part in measure.expressions if isinstance(part, Code)})
        for edit in judge_edits(*arms, codebooks):
            yield f"the {edit.part} was {edit.before} in the baseline, and is {edit.after}: {ACCEPT}"
        # An edit to every item is a new prompt, which the gate is there to test. One to some is a new test.
        shared = [item for item in measure.units if item in self._reworded]
        if (reworded := list(filter(self._reworded.get, shared))) and reworded != shared:
            yield f"the wording of {listed(reworded, 5)} was edited since the baseline: {ACCEPT}"
        edited = [old.name for old, new in versions if not any(_keeps(old, one, dropped) for one in new)]
        for term in measure.terms:
            edited += (name for name in redefined(then, now, term) if name in then.signals | then.codebooks)
            named = set(term.expressions)
            for name in term.items:
                before, after = then.items.get(name), now.items[name]
                if before and before != after:
                    keys = {option.key for option in before.options}
                    after = replace(after, options=tuple(one for one in after.options if one.key in keys))
                    if as_scored_by(before, named) != as_scored_by(after, named):
                        edited.append(name)
        for language in sorted(now.answers.keys() & then.answers.keys()):
            before, after = then.answers[language], now.answers[language]
            # Words may be added, but none may change sides.
            if set(before.yes) & set(after.no) or set(before.no) & set(after.yes):
                edited.append(f"answers {language}")
        if edited:
            named = listed(dict.fromkeys(edited), 5)
            yield f"the scoring of {named} was edited since the baseline: {ACCEPT}"


def _form(gate: Requirement) -> object:
    return canonical(gate.condition), gate.changes, [measure.name for measure in gate.measures]


def _keeps(old: Measure, new: Measure, dropped: list[str]) -> bool:
    """Whether the new measure is the old one, with more items at most, and without the dropped ones."""
    kept = old.units.keys() - dropped

    def on_kept(measure: Measure) -> object:
        terms = [
            replace(term, items={item: sign for item, sign in term.items.items() if item in kept})
            for term in measure.terms
        ]
        units = {item: unit for item, unit in measure.units.items() if item in kept}
        return canonical(replace(measure, terms=tuple(terms), units=units))

    return on_kept(old) == on_kept(new)
