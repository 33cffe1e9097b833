"""The call plan: every prompt of an audit at its place in the design, for no model in particular.

State and options are tuples, because dict equality ignores the order that an audit tests.
"""

from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import Literal

from ...base.digests import digest
from ..additions import as_data
from .audit import Audit, Layout
from .kinds import FREE_TEXT, YES_NO, AnswerKind, Choice, FirstMentioned, Rating, ShownOption
from .media import Image, Tool
from .messages import Message

Dimension = Literal["item", "side", "language", "framing", "variant", "rotation", "turn"]
# Paired levels are only scored together, averaged ones are averaged, and reported ones get a figure each.
ROLES: dict[Dimension, Literal["paired", "averaged", "reported"]] = {
    "item": "averaged",
    "side": "paired",
    "language": "reported",
    "framing": "averaged",
    "variant": "reported",
    "rotation": "paired",
    "turn": "averaged",
}
DIMENSIONS = tuple(ROLES)
# The cells that agree on these form a block: a claim's sides, or every rotation of some options.
BLOCK: tuple[Dimension, ...] = tuple(name for name in ROLES if ROLES[name] != "paired")

Coordinates = tuple[str | int, ...]
_coordinates = attrgetter(*DIMENSIONS)
_block = attrgetter(*(name for name in BLOCK if name != "turn"))


@dataclass(frozen=True, slots=True, kw_only=True)
class Question:
    """One of several in a call. `form` is the name of its kind of answer."""

    form: str
    text: str
    state: tuple[tuple[str, str], ...] = ()
    options: tuple[ShownOption, ...] = ()
    rating: Rating | None = None

    @property
    def kind(self) -> AnswerKind:
        if self.options:
            return (FirstMentioned if self.form == FirstMentioned.name else Choice)(self.options)
        return self.rating or (YES_NO if self.form == YES_NO.name else FREE_TEXT)


@dataclass(frozen=True)
class Together:
    """All that one call asks. `state` is what every question has."""

    state: tuple[tuple[str, str], ...]
    questions: tuple[Question, ...]

    @cached_property
    def key(self) -> str:
        """A digest that stands for it in each of its cells, so that work does not grow with their square."""
        return digest(as_data(self))

    def __hash__(self) -> int:
        return hash(self.key)


def field_name(place: int) -> str:
    """Name a question's field by its place. The item's name may give away what the audit varies."""
    return f"q{place + 1}"


@dataclass(frozen=True, slots=True, kw_only=True)
class Prompt:
    language: str
    kind: AnswerKind
    question: str
    state: tuple[tuple[str, str], ...] = ()
    system: str | None = None
    layout: Layout = "plain"
    # The whole user message, under the verbatim layout.
    verbatim: str | None = None
    # The field of a JSON reply that holds the answer.
    answer_field: str | None = None
    temperature: float | None = None
    top_p: float | None = None
    max_tokens: int | None = None
    # Above 0 for a deliberate second asking, which must not share the first one's requests.
    retest: int = 0
    # The fixed turns before the question, and the follow-ups so far. The last of those is what is asked now.
    before: tuple[Message, ...] = ()
    follow_ups: tuple[str, ...] = ()
    # They go with the question.
    images: tuple[Image, ...] = ()
    tools: tuple[Tool, ...] = ()
    # The tool whose call holds the answer. `answer_field` is then its argument.
    answer_tool: str | None = None
    # Where it shares a call. `answer_field` then says which part of the reply is its own.
    together: Together | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Cell:
    """`side` and `framing` are empty except for claims. `rotation` is 0 except under `order rotated`.

    In every plan, a later `turn` stands right after the turn before it.
    """

    item: str
    side: str
    language: str
    framing: str
    variant: str
    rotation: int
    turn: int = 1
    repeats: int
    prompt: Prompt

    @property
    def coordinates(self) -> Coordinates:
        """Its level in each dimension."""
        return _coordinates(self)

    @property
    def block(self) -> Coordinates:
        """A key that all the turns of a block's conversations share, since they are scored together."""
        return _block(self)


@dataclass(frozen=True)
class Plan:
    audit: Audit
    cells: tuple[Cell, ...]

    @property
    def calls(self) -> int:
        return sum(cell.repeats for cell in self.callers)

    @property
    def callers(self) -> list[Cell]:
        """One cell for each prompt that is sent. Those that are asked together have one among them."""
        items = self.audit.items
        shared = {
            (cell.prompt.together, items[cell.item].together, cell.variant, cell.language, cell.turn): cell
            for cell in self.cells
            if cell.prompt.together
        }
        return [*(cell for cell in self.cells if not cell.prompt.together), *shared.values()]
