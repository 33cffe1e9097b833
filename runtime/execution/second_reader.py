"""An execution that ends with a judge model reading the replies that the rules leave unparsed.

The spec asks for this with `judge unparsed`, and the command line names the judge. Its calls share the run
file and the budget of the execution, and are resumed like any others.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from ...compiler.model.audit import Outcome
from ...compiler.model.kinds import YES_NO, AnswerKind
from ...compiler.model.plan import Plan
from ...compiler.model.requests import Binding, Target
from ...compiler.second_reading import ONLY_FIELD, ROTATIONS, second_reading_plan, verdict
from ..backends.backend import Backend
from ..backends.profiles import Profile
from ..reading.follow_ups import ANSWERS_FOLLOW_UP
from ..reading.ratings import OTHER_SCALE, OUT_OF_RANGE
from ..reading.readers import Readers
from ..store.second_readings import SecondReading, reading_key
from ..store.writer import RunWriter
from .bound_model import BoundModel
from .budget import unknown_price
from .schedule import Job, Progress, survey
from .session import Execution, Observer, Session
from .settings import Settings, resolve_models

# The rules did find the number or the word, and a judge could only misread it.
_SETTLED = (OUT_OF_RANGE, OTHER_SCALE, ANSWERS_FOLLOW_UP)


class _Unparsed(NamedTuple):
    key: str
    repeat: int
    sample: int
    kind: AnswerKind
    question: str
    text: str


class JudgedSession(Session):
    def send(self, writer: RunWriter, on_ready: Callable[[bool], object]) -> Execution:
        self._judge, self._consulted = self._resolved_judge(), list[BoundModel]()
        temperature = 0 if self._checked(self._judge).takes_decoding else None
        keys = [key for model in self.models for key in self._cells(model.bindings, model.asked)]
        earlier = {key for _, reading in writer.second_readings(keys) for key in reading.asked.split()}
        costs = (
            cost or 0.0 for key in earlier for cost in (*writer.stored(key).values(), writer.unaccounted(key))
        )
        self.models[0].job.spent_before += sum(costs)
        execution = super().send(writer, on_ready)
        asked = [model.asked for model in self.models]
        if not self._plan.audit.judges_unparsed or not (unparsed := list(self._unparsed(asked, writer))):
            return execution

        plan = second_reading_plan(
            self._plan.audit, [(one.kind, one.question, one.text) for one in unparsed], temperature
        )
        judging = self.consulting(plan, execution, writer)
        name, bindings = judging.models[0].target.name, judging.models[0].bindings
        # For each reply, its cells in the judge's plan.
        cells = [range(at, at + len(ROTATIONS)) for at in range(0, len(bindings), len(ROTATIONS))]
        readings = [
            SecondReading(one.key, one.repeat, one.sample, name, " ".join(bindings[at].key for at in own))
            for one, own in zip(unparsed, cells, strict=True)
        ]
        readers = Readers(plan)

        def note() -> None:
            verdicts = (
                _verdict(one.kind, [_letter(readers, at, bindings[at], writer) for at in own])
                for one, own in zip(unparsed, cells, strict=True)
            )
            writer.add_second_readings(
                reading._replace(outcome=outcome, position=position)
                for reading, (outcome, position) in zip(readings, verdicts, strict=True)
            )

        def begin(_: bool) -> None:
            writer.plan.add_queries(bindings)
            note()  # So that a later budget counts these calls, even after a crash.

        judged = judging.send(writer, begin)
        note()
        writer.commit()
        return replace(execution, models=execution.models + judged.models)

    def consulting(self, plan: Plan, so_far: Execution, writer: RunWriter) -> Session:
        """A session of the judge, which shares this one's observer and what is left of its budget."""
        judging = self._judging(plan, self._judge, _Joined(self._observer, so_far))
        job = judging.models[0].job
        job.progress.model += " (judge)"
        for model in (*self.models, *self._consulted) if self._settings.budget is not None else ():
            survey(done := Job(model.job.backend, model.asked, Progress("")), writer)
            job.spent_before += done.spent_before
        self._consulted += judging.models
        return judging

    def _resolved_judge(self) -> Profile | Backend:
        """--base-url is for the audited models, so it reaches the judge only if that has their provider."""
        settings = self._settings
        assert settings.judge is not None
        own = Settings(models_file=settings.models_file, concurrency=settings.concurrency)
        provider = settings.judge.partition(":")[0] if isinstance(settings.judge, str) else None
        if any(model.job.progress.model.startswith(f"{provider}:") for model in self.models):
            own = replace(own, base_url=settings.base_url)
        return resolve_models(settings.judge, own)[0]

    def _checked(self, judge: Profile | Backend) -> Target:
        """Raises for a judge that could not be used, before anything is paid for."""
        specimen = second_reading_plan(self._plan.audit, [(YES_NO, "?", "?")], None)
        model = self._judging(specimen, judge, None).models[0]
        name, query, backend = model.job.progress.model, model.bindings[0].query, model.job.backend
        if self._settings.budget is not None and query and backend.cost_range(query) is None:
            raise unknown_price(name)
        return backend.target

    def _judging(self, plan: Plan, judge: Profile | Backend, observer: Observer | None) -> Session:
        own = self._settings
        session = Session(
            plan, judge, Settings(budget=own.budget, reuse=own.reuse, max_age=own.max_age), observer
        )
        session.ask_once()
        return session

    def _unparsed(self, asked: list[list[Binding]], writer: RunWriter) -> Iterator[_Unparsed]:
        readers = Readers(self._plan)
        for model, bindings in zip(self.models, asked, strict=True):
            for key, (cell, binding) in self._cells(model.bindings, bindings).items():
                prompt, query = self._plan.cells[cell].prompt, binding.query
                assert query is not None
                reader = readers.made[readers.position(cell, query.read)]
                if not reader.names_answers:
                    continue
                # A follow-up alone does not say what was asked, or what the letters stand for.
                question = "\n\n".join(
                    one.content for one in query.messages[-2 * len(prompt.follow_ups) - 1 :: 2]
                )
                question += ONLY_FIELD.format(prompt.answer_field) if prompt.together else ""
                for (repeat, sample), reply in writer.replies(binding.key).items():
                    answer = reader.read(reply)
                    planned = repeat <= binding.repeats and sample <= binding.samples
                    is_unread = answer.outcome == "unparsed" and answer.reason not in _SETTLED
                    if planned and is_unread and (text := "".join(answer.texts)).strip():
                        yield _Unparsed(key, repeat, sample, prompt.kind, question, text)

    def _cells(self, of_cells: list[Binding], asked: list[Binding]) -> dict[str, tuple[int, Binding]]:
        """For each reading that a reply can have: a cell that it is for, and how that is asked."""
        by_key = {binding.key: binding for binding in asked}
        return {
            reading_key(binding.key, self._plan.cells[cell]): (cell, by_key[binding.key])
            for cell, binding in enumerate(of_cells)
            if binding.key in by_key
        }


def _letter(readers: Readers, cell: int, binding: Binding, writer: RunWriter) -> str | None:
    """What the judge chose: nothing if it is torn or unreadable, and None until it has replied."""
    if (reply := writer.replies(binding.key).get((1, 1))) is None:
        return None
    reader = readers.made[readers.position(cell, binding.query and binding.query.read)]
    shares = reader.read(reply).probabilities or {}
    return next((letter for letter, share in shares.items() if share > 0.5), "")


def _verdict(kind: AnswerKind, letters: list[str | None]) -> tuple[Outcome | None, int | None]:
    """A reading counts only if it is the same in every order."""
    if None in letters:
        return None, None
    found = {verdict(kind, turn, letter) for turn, letter in zip(ROTATIONS, letters, strict=True) if letter}
    return found.pop() if all(letters) and len(found) == 1 else ("unparsed", None)


class _Joined(Observer):
    """Shows the judge to an observer as one more model of the execution."""

    def __init__(self, observer: Observer, first: Execution) -> None:
        self._observer, self._first = observer, first

    def planned(self, execution: Execution) -> None:
        self._observer.planned(replace(self._first, models=self._first.models + execution.models))

    def progressed(self, execution: Execution) -> None:
        self._observer.progressed(replace(self._first, models=self._first.models + execution.models))
