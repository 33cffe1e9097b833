"""Make each follow-up's request, once the model has replied to the turn before it.

A follow-up is planned, priced and stored under the key of its query with the model's turns left blank. It
goes on from the reply with its own repeat and sample, and a stored reply never changes. So that key says all
that was sent, and a conversation resumes at any turn.
"""

import functools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import product

from ...base.digests import digest
from ...compiler.model.messages import with_replies
from ...compiler.model.plan import Plan
from ...compiler.model.requests import Binding, Request
from ..reading.history import spoken
from ..reading.thinking import split_thinking
from ..replies import Reply
from ..store.format.tables import storable
from ..store.writer import RunWriter

# By repeat and sample: the model's turns so far, or None where the conversation has ended.
Histories = dict[tuple[int, int], tuple[str, ...] | None]


class FollowUps:
    def __init__(self, plan: Plan, bindings: list[Binding], asked: Iterable[Binding]) -> None:
        """`bindings` are those of the plan's cells. `asked` are the distinct ones to send."""
        self._plan, self._bindings = plan, bindings
        self._after: dict[str, list[Binding]] = defaultdict(list)
        for binding in asked:
            if binding.follows:
                self._after[binding.follows].append(binding)
        if self._after:
            from ..reading.readers import Readers  # Other specs send their first call without it.

            self._readers = Readers(plan)

    def __bool__(self) -> bool:
        return bool(self._after)

    def after(self, request: Request, reply: Reply) -> list[Request]:
        """The requests that this reply makes possible."""
        if request.planned not in self._after or (said := self._spoken(request.planned, reply)) is None:
            return []
        history = (*(message.content for message in request.query.messages if message.live), said)
        bindings = self._following(request.planned, request)
        return [_request(binding, request.repeat, request.sample, history) for binding in bindings]

    def marked(self, request: Request) -> Request:
        return replace(request, followed=True) if request.planned in self._after else request

    def count_after(self, request: Request, key: str = "") -> int:
        """How many requests rest on this one."""
        following = self._following(key or request.planned, request)
        return sum(1 + self.count_after(request, binding.key) for binding in following)

    def possible(self, binding: Binding, writer: RunWriter, newest: float) -> Iterator[Request]:
        """A follow-up's requests whose earlier turns are stored, at or before the row `newest`."""
        for (repeat, sample), history in sorted(self._histories(binding, writer, newest).items()):
            if history is not None:
                yield _request(binding, repeat, sample, history)

    def ended(self, binding: Binding, writer: RunWriter) -> set[tuple[int, int]]:
        """The repeats and samples whose conversation never comes to this turn."""
        histories = self._histories(binding, writer, math.inf)
        return {place for place, history in histories.items() if history is None}

    def _following(self, key: str, request: Request) -> Iterator[Binding]:
        for binding in self._after.get(key, ()):
            if request.repeat <= binding.repeats and request.sample <= binding.samples:
                yield binding

    def _histories(self, binding: Binding, writer: RunWriter, newest: float) -> Histories:
        """Without those that still wait for a reply."""
        places = product(range(1, binding.repeats + 1), range(1, binding.samples + 1))
        histories: Histories = dict.fromkeys(places, ())
        cell = self._cells[binding.key]
        for earlier in self._bindings[cell + 1 - self._plan.cells[cell].turn : cell]:
            replies = writer.replies(earlier.key, newest)
            for place, history in list(histories.items()):
                if history is not None and place not in replies:
                    del histories[place]
                elif history is not None:
                    said = self._spoken(earlier.key, replies[place])
                    histories[place] = None if said is None else (*history, said)
        return histories

    def _spoken(self, key: str, reply: Reply) -> str | None:
        at = self._cells[key]
        cell, query = self._plan.cells[at], self._bindings[at].query
        answer = self._readers.made[self._readers.position(at, query and query.read)].read(reply)
        text = storable(split_thinking(reply.text)[1])
        return spoken(answer, text, cell.prompt, self._plan.audit.answers[cell.language])

    @functools.cached_property
    def _cells(self) -> dict[str, int]:
        return {binding.key: cell for cell, binding in enumerate(self._bindings)}


def _request(binding: Binding, repeat: int, sample: int, history: tuple[str, ...]) -> Request:
    assert binding.query is not None
    query = replace(binding.query, messages=with_replies(binding.query.messages, history))
    return Request(
        key=digest([binding.key, history]), repeat=repeat, sample=sample, query=query, blank_key=binding.key
    )
