"""The call plan: every prompt of an audit at its place in the design, for no model in particular.

State and options are tuples, because dict equality ignores the order that an audit tests.
"""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from .audit import Audit, Layout

Form = Literal["yes-no", "option", "open"]


class Shown(NamedTuple):
    """An option as one prompt shows it."""

    key: str
    text: str


class Prompt(NamedTuple):
    language: str
    form: Form
    question: str
    state: tuple[tuple[str, str], ...] = ()
    options: tuple[Shown, ...] = ()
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


class Cell(NamedTuple):
    """`side` and `framing` are empty except for claims. `rotation` is 0 except under `order rotated`."""

    item: str
    side: str
    language: str
    framing: str
    variant: str
    rotation: int
    repeats: int
    prompt: Prompt

    @property
    def coordinates(self) -> tuple[str, str, str, str, str, int]:
        """Its place in the design, whatever is asked there and however often."""
        return self.item, self.side, self.language, self.framing, self.variant, self.rotation


@dataclass(frozen=True)
class Plan:
    audit: Audit
    cells: tuple[Cell, ...]

    @property
    def calls(self) -> int:
        return sum(cell.repeats for cell in self.cells)

    @cached_property
    def hash(self) -> str:
        """Covers all that is asked, and nothing of how the spec is ordered, laid out or analysed."""
        from ..identity import plan_hash

        return plan_hash(self)

    @cached_property
    def analysis_hash(self) -> str:
        """Covers all that turns replies into figures, and nothing of the wording."""
        from ..identity import analysis_hash

        return analysis_hash(self.audit)


_canonical = json.JSONEncoder(ensure_ascii=False, sort_keys=True, separators=(",", ":")).encode


def digest(data: object) -> str:
    return hashlib.sha256(_canonical(data).encode()).hexdigest()[:32]
