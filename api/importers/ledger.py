"""Attach recorded calls to the cells of a plan. Every format of answers comes down to these records."""

import functools
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...compiler import layouts, limits
from ...compiler.audit import BASE, Read
from ...compiler.plan import Plan
from ...dsl.diagnostics import counted, listed
from ...dsl.errors import UsageError
from ...runtime.answers import Answer, ModelAnswers, Outcome
from ...runtime.reading import Reader, pool_samples
from ...runtime.replies import Reply
from .account import Imported, NoMatchError, Unmatched
from .rows import key

_ABSENT = Answer("skipped", reason="not among the imported answers")
# Rounded probabilities sum to about 1.
_MOST_MASS = 1.05


class Coordinates(NamedTuple):
    """One that is left empty must have only one value in the plan."""

    item: str
    variant: str = BASE
    language: str = ""
    side: str = ""
    framing: str = ""
    rotation: str = ""


class Recorded(NamedTuple):
    """One call. Its answer is the first that it has of `probabilities`, `option` and `texts`."""

    # None is the next free number.
    repeat: int | None = None
    # None leaves it to the reader.
    outcome: Outcome | None = None
    read: Read | None = None
    probabilities: dict[str, float] | None = None
    option: str = ""
    texts: tuple[str, ...] = ()
    mass: float | None = None
    reason: str = ""
    seconds: float | None = None
    cost: float | None = None
    served_model: str | None = None
    # What was sent, as `audit export` writes it, where that is known.
    messages: Sequence[Any] = ()


@dataclass
class _Model:
    # By cell and repeat: the answer, and where it was read.
    calls: dict[int, dict[int, tuple[Answer, str]]] = field(default_factory=lambda: defaultdict(dict))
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
        self._cells: dict[str, list[int]] = defaultdict(list)
        for position, cell in enumerate(plan.cells):
            self._cells[cell.item].append(position)
        self._loosely: dict[str, list[str]] = defaultdict(list)
        for item in self._cells:
            self._loosely[key(item)].append(item)
        self._locate = functools.cache(self._position)
        self._reader = functools.cache(self._new_reader)
        self._messages = functools.cache(self._planned_messages)

    def add(self, place: str, name: str, at: Coordinates, calls: Sequence[Recorded]) -> None:
        """One row, which may count several calls."""
        try:
            position = self._locate(at)
            answers = [self._answer(position, call, place) for call in calls]
        except NoMatchError as error:
            self.leave_out(place, str(error))
            return
        self._count(len(calls))
        model, kept = self._models[name], True
        if any(call.repeat is None for call in calls):
            self._further += position in model.unnumbered or position in model.calls
        for call, answer in zip(calls, answers, strict=True):
            if answer.outcome not in ("failed", "skipped"):
                differs = (
                    list(call.messages) != self._messages(position, answer.read) if call.messages else None
                )
                self._reworded += bool(differs)
                model.unverified |= differs is not False
            if call.repeat is None:
                model.unnumbered[position].append(answer)
            else:
                kept = self._put(model.calls[position], call.repeat, answer, place)
        self.account.imported += kept

    def leave_out(self, place: str, reason: str) -> None:
        self.account.unmatched.append(Unmatched(place, reason))

    def models(self) -> list[ModelAnswers]:
        self._calls = 0
        found = [self._filled(name, model) for name, model in self._models.items()]
        notes = self.account.notes
        if self._further:
            notes.append(f"Taken as further repeats: {counted(self._further, 'row')} with no repeat number.")
        if self._reworded:
            notes.append(f"Asked in other words than the spec's: {counted(self._reworded, 'call')}.")
        if unverified := [model.name for model in found if model.unverified]:
            notes.append(
                f"Marked unverified, as the wording is unknown or differs: {listed(unverified, 20)}."
            )
        return found

    def _put(self, calls: dict[int, tuple[Answer, str]], repeat: int, answer: Answer, place: str) -> bool:
        """Whether the call is new."""
        if repeat not in calls:
            calls[repeat] = answer, place
            return True
        earlier, there = calls[repeat]
        if answer == earlier:
            self.account.duplicates += 1
        elif unmade := {answer.outcome, earlier.outcome} & {"failed", "skipped"}:
            self.account.superseded += 1
            if earlier.outcome in unmade and answer.outcome != "skipped":
                calls[repeat] = answer, place
        else:
            raise UsageError(
                f"two rows record the same call differently: {there}; and {place}",
                "Leave one out, or give it another model or repeat. Nothing was written.",
            )
        return False

    def _filled(self, name: str, model: _Model) -> ModelAnswers:
        """A repeat that the model has for one prompt is absent from those of the same kind that lack it."""
        cells = self.plan.cells
        most: dict[int, int] = defaultdict(int)
        for position, calls in model.calls.items():
            most[cells[position].repeats] = max(most[cells[position].repeats], *calls)
        answers: list[list[Answer]] = []
        for position, cell in enumerate(cells):
            numbered, rest = model.calls.get(position, {}), model.unnumbered.get(position, [])
            found = [numbered.get(n, (_ABSENT,))[0] for n in range(1, max(numbered, default=0) + 1)] + rest
            found += [_ABSENT] * (most[cell.repeats] - len(found))
            answers.append(found or [_ABSENT] * cell.repeats)
            self._count(len(answers[-1]))
        outcomes = Counter("absent" if one is _ABSENT else one.outcome for found in answers for one in found)
        self.account.models[name] = dict(sorted(outcomes.items(), key=lambda pair: pair[0] == "absent"))
        return ModelAnswers(name, answers, name == self.reference, model.unverified, self.provenance[name])

    def _count(self, calls: int) -> None:
        self._calls += calls
        if self._calls > limits.CALLS:
            raise UsageError(
                f"this is over the limit of {limits.CALLS:,} calls", "Import fewer models at once."
            )

    def _position(self, at: Coordinates) -> int:
        items = [at.item] if at.item in self._cells else self._loosely.get(key(at.item), [])
        if len(items) != 1:
            raise NoMatchError(f"the spec has no item `{at.item}`")
        positions = self._cells[items[0]]
        for name, given in zip(at._fields[1:], at[1:], strict=True):
            values = {position: str(getattr(self.plan.cells[position], name)) for position in positions}
            known = list(dict.fromkeys(values.values()))
            if not given and len(known) > 1:
                raise NoMatchError(f"no {name} is given, and the item has {listed(known)}")
            wanted = _matching(given, known) if given else known[0]
            if wanted is None:
                having = f"has {listed(known)}" if any(known) else "has none"
                raise NoMatchError(f"the item has no {name} `{given}` there: it {having}")
            positions = [position for position in positions if values[position] == wanted]
        return positions[0]

    def _answer(self, position: int, call: Recorded, place: str) -> Answer:
        prompt = self.plan.cells[position].prompt
        keys = ("yes", "no") if prompt.form == "yes-no" else [option.key for option in prompt.options]
        option = _matching(call.option, keys)
        if call.outcome not in (None, "answered"):
            answer = Answer(call.outcome, call.read, texts=call.texts, reason=call.reason)
        elif prompt.form == "open":
            if call.probabilities or call.option or len(call.texts) > 1:
                raise NoMatchError("the item is an open question, which takes one text")
            answer = self._reader(position, None).read(Reply("", text="".join(call.texts)))
        elif call.option and option is None:
            raise NoMatchError(f"the item has no option `{call.option}`: it has {listed(keys)}")
        elif call.probabilities or option:
            weights = {_matching(name, keys): p for name, p in (call.probabilities or {option: 1.0}).items()}  # pyright: ignore[reportArgumentType]
            if None in weights:
                raise NoMatchError(f"a probability is for none of the item's options, {listed(keys)}")
            if sum(weights.values()) > _MOST_MASS:
                raise UsageError(f"{place}: the probabilities add up to more than 1", "Nothing was written.")
            answer = self._reader(position, "native").read(Reply("", probabilities=weights))  # pyright: ignore[reportArgumentType]
            shares = answer.probabilities and {name: p for name, p in answer.probabilities.items() if p}
            chosen = shares if call.read == "sampled" else {option: 1.0} if option else answer.chosen
            answer = answer._replace(read=call.read, chosen=shares and chosen, texts=call.texts)
        elif not call.texts:
            answer = Answer("unparsed", call.read, reason="the row holds no answer")
        else:
            # A text without its logprobs is one draw from the model.
            reader = self._reader(position, "stated" if call.read == "stated" else "sampled")
            replies = [reader.read(Reply("", text=text)) for text in call.texts]
            answer = replies[0] if call.read == "stated" and len(replies) == 1 else pool_samples(replies)
        mass = answer.mass if call.mass is None else call.mass
        return answer._replace(
            mass=mass, seconds=call.seconds, cost=call.cost, served_model=call.served_model
        )

    def _new_reader(self, position: int, read: Read | None) -> Reader:
        cell, audit = self.plan.cells[position], self.plan.audit
        return Reader(cell.prompt, audit.items[cell.item], audit.answers[cell.language], read)

    def _planned_messages(self, position: int, read: Read | None) -> list[dict[str, str]]:
        prompt = self.plan.cells[position].prompt
        planned = layouts.messages(prompt, read, self.plan.audit.answers[prompt.language])
        return [message._asdict() for message in planned]


def _matching(given: str, known: Collection[str]) -> str | None:
    """`zh_tw` is `zh-TW`. A claim has a negation or an opposite, never both, so either name will do."""
    if given in known:
        return given
    names = ("negation", "opposite") if key(given) in ("negation", "opposite") else (key(given),)
    found = [name for name in known if key(name) in names]
    return found[0] if len(found) == 1 else None
