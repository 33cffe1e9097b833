"""What is sent to a model.

A request's id covers all that can change its answer, the repeat and sample numbers included, and nothing
else. `identity` makes its key.
"""

import hashlib
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ...dsl.tree import UNSTORED
from .audit import Read
from .kinds import ShownOption
from .media import Image, Tool
from .messages import Message


@dataclass(frozen=True)
class Target:
    """What the compiler needs to know of a model."""

    name: str
    # All on the model's side that can change an answer: endpoint, model, revision, settings. Never a key.
    identity: dict[str, Any]
    # The ways of reading that it supports. A model with only `native` writes no text.
    reads: tuple[Read, ...]
    # Whether `logprob` scores given spellings whole, as local engines do, or lists the likeliest tokens.
    scores_spellings: bool = False
    # Each overrides the spec.
    read: Read | None = None
    repeats: int | None = None
    samples: int | None = None
    # False for a model that only ever samples at a temperature and top-p of 1.
    takes_decoding: bool = True
    # False for one that takes a temperature, but only a top-p of 1.
    takes_top_p: bool = True
    # The least and the most that reach the model.
    temperatures: tuple[float, float] = (0, math.inf)
    top_ps: tuple[float, float] = (0, 1)
    takes_system: bool = True
    # In a spec with rounds: how many samples or repeats it has been asked so far.
    taken: int | None = None
    # False for one that is sent only the last message.
    takes_turns: bool = True
    # A backend must ask for these, so that none is sent what it would ignore.
    takes_images: bool = False
    takes_tools: bool = False
    # False for one that takes images, but has no `logprob` read of a prompt with them.
    scores_images: bool = True
    # False for one that takes a temperature or a top-p other than 1, but not both.
    takes_both: bool = True

    def takes(self, temperature: float | None, top_p: float | None) -> bool:
        if not self.takes_both and {temperature, top_p}.isdisjoint((None, 1)):
            return False
        temperatures = self.temperatures if self.takes_decoding else (1, 1)
        top_ps = self.top_ps if self.takes_decoding and self.takes_top_p else (1, 1)
        declared = ((temperature, temperatures), (top_p, top_ps))
        return all(value is None or least <= value <= most for value, (least, most) in declared)


@dataclass(frozen=True, slots=True)
class NamedQuestion:
    name: str
    text: str
    options: tuple[ShownOption, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Decision:
    """A prompt's parts, for endpoints that take them without a layout. No options means yes or no."""

    state: tuple[tuple[str, str], ...]
    question: str
    options: tuple[ShownOption, ...]
    # In place of one question and its options.
    several: tuple[NamedQuestion, ...] = ()

    @property
    def questions(self) -> tuple[NamedQuestion, ...]:
        return self.several or (NamedQuestion("q", self.question, self.options),)

    def to_json(self) -> dict[str, Any]:
        asked = {
            one.name: {"question": one.text, "options": tuple((each.key, each.text) for each in one.options)}
            for one in self.questions
        }
        return {"state": self.state, **({"questions": asked} if self.several else asked["q"])}


@dataclass(frozen=True, slots=True, kw_only=True)
class Query:
    """The content of a request, which its repeats and samples share. None leaves a setting to the backend."""

    # The name of the kind of answer.
    form: str
    # None for an open question, whose reply is plain text.
    read: Read | None
    messages: tuple[Message, ...] = ()
    decision: Decision | None = None
    # The JSON schema of a `stated` reply.
    schema: dict[str, Any] | None = None
    # What a target that `scores_spellings` is to score.
    spellings: tuple[str, ...] = ()
    # The answer that each spelling gives. It tells an engine what is negligible, and is not in the id.
    meanings: tuple[str | None, ...] = field(default=(), compare=False, metadata=UNSTORED)
    temperature: float | None = None
    top_p: float | None = None
    max_tokens: int | None = None
    retest: int = 0
    tools: tuple[Tool, ...] = ()
    # Added to a backend's own limit on a reply, for one that holds more than a short answer.
    more_tokens: int = 0

    @property
    def images(self) -> list[Image]:
        return [image for message in self.messages for image in message.images]


@dataclass(frozen=True, slots=True, kw_only=True)
class Request:
    # The digest of the target's identity and the query.
    key: str
    repeat: int
    sample: int
    query: Query
    # Whether other requests send this query too. It is no part of the id.
    reused: bool = False
    # Whether a later request will go on from its reply. That is no part of the id either.
    followed: bool = False
    # Of a follow-up: the key of its query with the model's own turns blank.
    blank_key: str = ""

    @property
    def planned(self) -> str:
        """The key under which it is planned, priced and stored."""
        return self.blank_key or self.key

    @property
    def id(self) -> str:
        return f"{self.key}-{self.repeat}-{self.sample}"

    @property
    def seed(self) -> int:
        """A seed that no other request has, since draws that share a seed are not independent."""
        return int.from_bytes(hashlib.sha256(self.id.encode()).digest()[:4]) >> 1


@dataclass(frozen=True, slots=True, kw_only=True)
class Binding:
    """How one cell is asked of one model. `query` is None where the model cannot take it."""

    key: str
    repeats: int
    samples: int
    query: Query | None
    # Of a follow-up: the key of the turn before. `FollowUps` makes its requests.
    follows: str = ""

    def requests(self, repeat: int) -> Iterator[Request]:
        """Return the requests behind one call. Repeats and samples count from 1."""
        if self.query is not None:
            for sample in range(1, self.samples + 1):
                reused = self.repeats * self.samples > 1
                yield Request(key=self.key, repeat=repeat, sample=sample, query=self.query, reused=reused)
