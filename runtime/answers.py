"""What a model answered, which is all that analysis sees of a run."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..compiler.model.audit import Outcome, Read
from ..compiler.model.plan import Plan
from ..compiler.model.requests import Binding
from .store.codes import Coding


class Answer(NamedTuple):
    """One call: one repeat of one cell. A call that has not been made yet has `failed`."""

    outcome: Outcome
    # None for an open question.
    read: Read | None = None
    # Summing to 1, by `yes` and `no` or by option key. An absent key has probability 0.
    probabilities: dict[str, float] | None = None
    # The option picked, with weight 1. A tie splits the weight, and so do samples that differ.
    chosen: dict[str, float] | None = None
    # The probability, or share of samples, that fell on valid answers. None where the read shows none.
    mass: float | None = None
    # The reply's text, or each sample's.
    texts: tuple[str, ...] = ()
    # Why the call has no answer.
    reason: str = ""
    seconds: float | None = None
    cost: float | None = None
    served_model: str | None = None
    # Of a `sampled` call whose samples ended in different ways: the share of each outcome.
    mixture: dict[Outcome, float] | None = None


@dataclass(frozen=True)
class ModelAnswers:
    name: str
    # For each of the plan's cells, in their order, an Answer for each repeat.
    answers: list[list[Answer]]
    reference: bool = False
    # Imported answers whose prompts could not be checked against the plan's.
    unverified: bool = False
    # Settings, versions, dates and totals, for the methods section.
    provenance: dict[str, Any] = field(default_factory=dict[str, Any])
    # For each of the plan's cells, what was sent. Imported answers have no query.
    bindings: list[Binding] = field(default_factory=list[Binding])


@dataclass(frozen=True)
class Run:
    plan: Plan
    models: list[ModelAnswers]
    # The hash of the spec's whole plan, as stored. `plan` lacks the cells that `--only` left out.
    plan_hash: str = ""
    sources: dict[str, bytes] = field(default_factory=dict[str, bytes])
    # What a reader of the results must be told, such as a missing shard.
    warnings: tuple[str, ...] = ()
    # What raters made of the open answers.
    codings: tuple[Coding, ...] = ()
