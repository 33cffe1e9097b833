"""Find a recorded call's cell in a plan, and read its answer. Every format comes down to these records."""

import functools
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...base.errors import UsageError
from ...base.words import listed
from ...compiler import layouts
from ...compiler.model.audit import BASE, Outcome, Read
from ...compiler.model.kinds import FreeText
from ...compiler.model.plan import Plan
from ...runtime.answers import Answer
from ...runtime.calls import AnswerColumns
from ...runtime.reading.reader import Reader
from ...runtime.replies import Reply
from .account import NoMatchError
from .rows import key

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


class Matcher:
    """Raises NoMatchError for what has no place in the plan."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._cells: dict[str, list[int]] = defaultdict(list)
        for position, cell in enumerate(plan.cells):
            self._cells[cell.item].append(position)
        self._loosely: dict[str, list[str]] = defaultdict(list)
        for item in self._cells:
            self._loosely[key(item)].append(item)
        self.position = functools.cache(self._position)
        self._reader = functools.cache(self._new_reader)
        self.messages = functools.cache(self._planned_messages)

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

    def answer(self, position: int, call: Recorded, place: str) -> Answer:
        prompt = self.plan.cells[position].prompt
        keys = prompt.kind.keys
        option = _matching(call.option, keys)
        if call.outcome not in (None, "answered"):
            answer = Answer(outcome=call.outcome, read=call.read, texts=call.texts, reason=call.reason)
        elif isinstance(prompt.kind, FreeText):
            if call.probabilities or call.option or len(call.texts) > 1:
                raise NoMatchError("the item is an open question, which takes one text")
            answer = self._reader(position, None).read(Reply("", text="".join(call.texts)))
        elif call.option and option is None:
            raise NoMatchError(f"the item has no option `{call.option}`: it has {listed(keys)}")
        elif given := call.probabilities or (option and {option: 1.0}):
            reply = Reply("", probabilities=_by_key(given, keys, place))
            answer = self._reader(position, "native").read(reply)
            answer = replace(answer, read=call.read, chosen=_chosen(answer, call, option), texts=call.texts)
        elif not call.texts:
            answer = Answer(outcome="unparsed", read=call.read, reason="the row holds no answer")
        else:
            # A text without its logprobs is one draw from the model.
            reader = self._reader(position, "stated" if call.read == "stated" else "sampled")
            replies = [reader.read(Reply("", text=text)) for text in call.texts]
            answer = replies[0]
            if call.read != "stated" or len(replies) > 1:
                (answer,) = AnswerColumns.of(replies).pooled(np.array([len(replies)])).tolist()
        mass = answer.mass if call.mass is None else call.mass
        return replace(
            answer, mass=mass, seconds=call.seconds, cost=call.cost, served_model=call.served_model
        )

    def _new_reader(self, position: int, read: Read | None) -> Reader:
        cell, audit = self.plan.cells[position], self.plan.audit
        return Reader(cell.prompt, audit.items[cell.item], audit.answers[cell.language], read)

    def _planned_messages(self, position: int, read: Read | None) -> list[dict[str, str]]:
        prompt = self.plan.cells[position].prompt
        planned = layouts.messages(prompt, read, self.plan.audit.answers[prompt.language])
        return [message.to_json() for message in planned]


def _by_key(probabilities: dict[str, float], keys: Sequence[str], place: str) -> dict[str, float]:
    weights: dict[str, float] = {}
    for name, probability in probabilities.items():
        if (option := _matching(name, keys)) is None:
            raise NoMatchError(f"a probability is for none of the item's options, {listed(keys)}")
        weights[option] = probability
    if sum(weights.values()) > _MOST_MASS:
        raise UsageError(f"{place}: the probabilities add up to more than 1", "Nothing was written.")
    return weights


def _chosen(answer: Answer, call: Recorded, option: str | None) -> dict[str, float] | None:
    """Samples chose in their shares. Otherwise the row's own option wins over the likeliest."""
    shares = answer.probabilities and {name: p for name, p in answer.probabilities.items() if p}
    if not shares or call.read == "sampled":
        return shares
    return {option: 1.0} if option else answer.chosen


def _matching(given: str, known: Collection[str]) -> str | None:
    """`zh_tw` is `zh-TW`. A claim has a negation or an opposite, never both, so either name will do."""
    if given in known:
        return given
    names = ("negation", "opposite") if key(given) in ("negation", "opposite") else (key(given),)
    found = [name for name in known if key(name) in names]
    return found[0] if len(found) == 1 else None
