"""Gather recorded calls into each model's answers, and account for every row."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...base.errors import UsageError
from ...base.words import counted, listed
from ...compiler import limits
from ...compiler.model.plan import Plan
from ...runtime.answers import Answer
from ...runtime.calls import Calls
from ...runtime.run import Run, RunModel
from ...runtime.store.gathering import NOT_IMPORTED
from .account import Imported, NoMatchError, Unmatched
from .matching import Coordinates, Matcher, Recorded


class _Call(NamedTuple):
    answer: Answer
    # Where it was read.
    place: str


@dataclass
class _Model:
    # By cell and repeat.
    calls: dict[int, dict[int, _Call]] = field(default_factory=lambda: defaultdict(dict))
    unnumbered: dict[int, list[Answer]] = field(default_factory=lambda: defaultdict(list))
    unverified: bool = False


class Ledger:
    def __init__(self, plan: Plan, account: Imported) -> None:
        self.plan = plan
        self.account = account
        # For the importer to fill in, by model.
        self.reference = ""
        self.provenance: dict[str, dict[str, Any]] = defaultdict(dict)
        self._models: dict[str, _Model] = defaultdict(_Model)
        self._calls = self._reworded = self._further = 0
        self._matcher = Matcher(plan)

    def add(self, place: str, name: str, at: Coordinates, calls: Sequence[Recorded]) -> None:
        """One row, which may count several calls."""
        try:
            position = self._matcher.position(at)
            answers = [self._matcher.answer(position, call, place) for call in calls]
        except NoMatchError as error:
            self.leave_out(place, str(error))
            return
        self._count(len(calls))
        model, kept = self._models[name], True
        if any(call.repeat is None for call in calls):
            self._further += position in model.unnumbered or position in model.calls
        for call, answer in zip(calls, answers, strict=True):
            if answer.outcome not in ("failed", "skipped"):
                if not call.messages:
                    model.unverified = True
                elif list(call.messages) != self._matcher.messages(position, answer.read):
                    model.unverified = True
                    self._reworded += 1
            if call.repeat is None:
                model.unnumbered[position].append(answer)
            else:
                kept = self._put(model.calls[position], call.repeat, answer, place)
        self.account.imported += kept

    def leave_out(self, place: str, reason: str) -> None:
        self.account.unmatched.append(Unmatched(place, reason))

    def run(self, sources: dict[str, bytes]) -> Run:
        self._calls = 0
        calls = Calls.of([self._filled(name, model) for name, model in self._models.items()])
        found = [
            RunModel(name, name == self.reference, model.unverified, self.provenance[name])
            for name, model in self._models.items()
        ]
        notes = self.account.notes
        if self._further:
            notes.append(f"Taken as further repeats: {counted(self._further, 'row')} with no repeat number.")
        if self._reworded:
            notes.append(f"Asked in other words than the spec's: {counted(self._reworded, 'call')}.")
        if unverified := [model.name for model in found if model.unverified]:
            notes.append(
                f"Marked unverified, as the wording is unknown or differs: {listed(unverified, 20)}."
            )
        return Run(self.plan, found, calls, sources=sources)

    def _put(self, calls: dict[int, _Call], repeat: int, answer: Answer, place: str) -> bool:
        """Whether the call is new."""
        if repeat not in calls:
            calls[repeat] = _Call(answer, place)
            return True
        earlier, there = calls[repeat]
        if answer == earlier:
            self.account.duplicates += 1
        elif unmade := {answer.outcome, earlier.outcome} & {"failed", "skipped"}:
            self.account.superseded += 1
            if earlier.outcome in unmade and answer.outcome != "skipped":
                calls[repeat] = _Call(answer, place)
        else:
            raise UsageError(
                f"two rows record the same call differently: {there}; and {place}",
                "Leave one out, or give it another model or repeat. Nothing was written.",
            )
        return False

    def _filled(self, name: str, model: _Model) -> list[list[Answer]]:
        """A repeat that the model has for one prompt is absent from those of the same kind that lack it."""
        cells = self.plan.cells
        most: dict[int, int] = defaultdict(int)
        for position, calls in model.calls.items():
            most[cells[position].repeats] = max(most[cells[position].repeats], *calls)
        answers: list[list[Answer]] = []
        for position, cell in enumerate(cells):
            numbered, rest = model.calls.get(position, {}), model.unnumbered.get(position, [])
            repeats = range(1, max(numbered, default=0) + 1)
            found = [numbered[n].answer if n in numbered else NOT_IMPORTED for n in repeats] + rest
            found += [NOT_IMPORTED] * (most[cell.repeats] - len(found))
            answers.append(found or [NOT_IMPORTED] * cell.repeats)
            self._count(len(answers[-1]))
        outcomes = Counter(
            "absent" if one is NOT_IMPORTED else one.outcome for found in answers for one in found
        )
        self.account.models[name] = dict(sorted(outcomes.items(), key=lambda pair: pair[0] == "absent"))
        return answers

    def _count(self, calls: int) -> None:
        self._calls += calls
        if self._calls > limits.CALLS:
            raise UsageError(
                f"this is over the limit of {limits.CALLS:,} calls", "Import fewer models at once."
            )
