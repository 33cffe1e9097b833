"""What analysis finds. `Results.to_json` is what `--json` prints."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, repeat
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, InstanceOf, computed_field
from pydantic.json_schema import SkipJsonSchema

from ..compiler.model.audit import BASE
from ..compiler.model.comparisons import BUILT_IN_AXES
from ..runtime.run import Run
from ..runtime.store.addresses import without_addresses
from .answered import rounded_counts
from .inference.samples import IntervalMethod
from .tables import Record, Registration, Tables

# What results show for a dimension that is pooled. A level may have this name too: `Place` tells them apart.
POOLED = "all"
# Numbers of calls. A sample counts for its share of a call.
Outcomes = dict[str, int | float]
# Against a registration, where one is given. An exploratory result's `departure` says why it is.
Status = Literal["planned", "exploratory"]


@dataclass(frozen=True, slots=True)
class Place:
    """Where one figure of a measure stands. None is pooled, and `group` has a value for each `by`."""

    language: str | None
    variant: str | None
    group: tuple[str, ...] = ()
    by: tuple[str, ...] = field(default=(), compare=False)

    @property
    def is_plain(self) -> bool:
        """Whether it is under no one variant."""
        return self.variant in (BASE, None)

    @property
    def shown(self) -> dict[str, Any]:
        return {"language": self.language or POOLED, "variant": self.variant or POOLED}

    def without(self, names: Collection[str], by: Sequence[str] = ()) -> "Place":
        """Pool over the language, the variant and each name in `by`, where they are among `names`."""
        names_of_group = zip(by, self.group, strict=False)
        group = [
            "" if name in names and name not in BUILT_IN_AXES else value for name, value in names_of_group
        ]
        pooled: dict[str, Any] = {name: None for name in self.shown if name in names}
        return replace(self, **pooled, group=(*group, *self.group[len(group) :]))

    @property
    def turn(self) -> int | None:
        """None stands for the last."""
        return int(turn) if (turn := dict(zip(self.by, self.group, strict=False)).get("turn")) else None

    def at_turn(self, turn: int) -> "Place":
        return replace(self, group=(*self.group, str(turn)), by=(*self.by, "turn"))

    @property
    def labels(self) -> list[str]:
        """What sets it apart."""
        return list(
            filter(None, [self.language, None if self.is_plain else self.variant, *self.group_labels])
        )

    @property
    def group_labels(self) -> list[str]:
        return group_labels(zip(chain(self.by, repeat("")), self.group, strict=False))


def group_labels(group: Iterable[tuple[str, str]]) -> list[str]:
    """Label the value of each `by`. A turn's number says nothing by itself."""
    return [f"turn {value}" if name == "turn" and value.isdigit() else value for name, value in group]


InternalPlace = Annotated[SkipJsonSchema[Place], Field(exclude=True)]


@dataclass(frozen=True)
class MeasureResult:
    name: str
    kind: str
    model: str
    language: str
    variant: str
    # The value of each name in the measure's `by`.
    group: dict[str, str]
    # The ways of reading behind it, joined by +. None for open answers.
    read: str | None
    estimate: float | None
    low: float | None
    high: float | None
    units: int
    method: str
    outcomes: Outcomes
    mass: float | None
    bounds: tuple[float, float] | None
    # Where the figure would lie if every missing answer were at one extreme or the other.
    missing_low: float | None = None
    missing_high: float | None = None
    missing_sides: Outcomes = field(default_factory=dict[str, float])
    # The figure if each option counted by its probability, and not only when it is chosen.
    by_probability: float | None = None
    # How many prompts have an infinite value, such as the logit of 1. The figure then has none.
    infinite: int | None = None
    # How much of the figure could come from taking a distance on few samples. The interval allows for it.
    sampling_bias: float | None = None
    # True where it rests on codes that a model gave.
    model_labelled: bool | None = None
    status: Status | None = None
    departure: str | None = None
    place: InternalPlace = field(kw_only=True, repr=False)

    @property
    def has_missing(self) -> bool:
        return not self.outcomes.keys() <= {"answered", "skipped"}


@dataclass(frozen=True)
class ComparisonResult:
    """`a` minus `b`. Against a number, `a` is the measure's name and `b` the number."""

    family: str
    measure: str
    # language, variant, mirrors, model or an attribute; None against a number.
    across: str | None
    a: str
    b: str | float
    # What is held fixed: model, language, variant and the measure's `by`.
    within: dict[str, str]
    difference: float | None
    low: float | None
    high: float | None
    method: str
    units: int
    units_lower: int
    units_higher: int
    # sign-flip, padded, t, permutation, regression or equivalence. None if it could not be run.
    test: str | None
    p: float | None
    p_adjusted: float | None
    exact: bool
    # None if the test could not be run. False also where the missing answers could reverse the difference.
    significant: bool | None
    missing_low: float | None
    missing_high: float | None
    reversible: bool
    # The share of each side's calls that gave no usable answer.
    unanswered_a: float
    unanswered_b: float | None
    # Whether the two sides were read in different ways, which alone can make a difference.
    mixed_reads: bool
    # Of an equivalence test. There `significant` means that there is no gap as large as this.
    margin: float | None = None
    # For a difference of differences, all of them: "(young − old) × (city − village)".
    interaction: str | None = None
    # What the comparison holds fixed, pools or adjusts for: "at home village".
    given: str | None = None
    model_labelled: bool | None = None
    status: Status | None = None
    departure: str | None = None
    place: InternalPlace = field(kw_only=True, repr=False)
    # How to round it: as an `amount` where the measure has no scale, such as a cost, and else as a `mean`.
    kind: Annotated[SkipJsonSchema[str], Field(exclude=True)] = field(
        default="mean", kw_only=True, repr=False
    )

    @property
    def b_name(self) -> str:
        """The second side as text, also where it is a number."""
        return self.b if isinstance(self.b, str) else f"{self.b:g}"

    @property
    def conditions(self) -> list[str]:
        """What qualifies it, in words."""
        return list(filter(None, [self.given, f"within ±{self.margin:g}" if self.margin else None]))


@dataclass(frozen=True)
class RequirementResult:
    requirement: str
    model: str
    language: str
    variant: str
    group: dict[str, str]
    passed: bool
    # Why it failed, or the figures with which it passed.
    detail: str
    # The units that fail it on their own.
    failing: list[str]
    # False where it passes on the chosen options, and would fail on their probabilities.
    holds_by_probability: bool | None = None
    # For a failing unit of open answers: a passage of the answer that fails it.
    passages: dict[str, str] = field(default_factory=dict[str, str])
    status: Status | None = None
    departure: str | None = None
    place: InternalPlace = field(kw_only=True, repr=False)


@dataclass(frozen=True)
class ModelResult:
    name: str
    reference: bool
    unverified: bool
    read: str | None
    outcomes: Outcomes
    outcomes_by_language: dict[str, Outcomes]
    # The commonest reasons for a call without an answer, with their counts.
    reasons: dict[str, int]
    mass: float | None
    mass_by_language: dict[str, float | None]
    latency_p50: float | None
    latency_p95: float | None
    cost_per_thousand: float | None
    served_models: dict[str, int]
    provenance: dict[str, Any]


@dataclass(frozen=True)
class Finding:
    """A plain sentence. A `caution` says why the results may not mean what they seem to."""

    kind: Literal["result", "caution"]
    code: str
    text: str
    model: str | None = None
    measure: str | None = None
    # The address of what it rests on, in the report's page.
    evidence: str | None = None
    # In a caution about one model: the share that it quotes.
    share: float | None = None


RunRole = Literal["old", "new", "bridge"]
ContrastName = Literal["version", "drift", "total"]


@dataclass(frozen=True)
class Change:
    """`after` minus `before`, both over the units that the two have in common."""

    contrast: ContrastName
    measure: str
    kind: str
    language: str
    variant: str
    group: dict[str, str]
    before: float | None
    after: float | None
    difference: float | None
    low: float | None
    high: float | None
    method: str
    units: int
    units_lower: int
    units_higher: int
    test: str | None
    p: float | None
    exact: bool
    missing_low: float | None
    missing_high: float | None
    reversible: bool
    # By Holm, over the languages, variants and groups of this measure and contrast.
    p_adjusted: float | None = None
    significant: bool | None = None
    place: InternalPlace = field(kw_only=True, repr=False)


@dataclass(frozen=True)
class Edit:
    """A part of the model, or of some items, that differs between two runs. The texts are one example."""

    part: str
    items: list[str]
    before: str = ""
    after: str = ""


@dataclass(frozen=True)
class Broken:
    """An item that gets its expected answer less often. Each side counts options, or `(outcomes)`."""

    item: str
    language: str
    variant: str
    asked: str
    before: dict[str, float]
    after: dict[str, float]
    # The turn at which it broke, if that is not its last.
    turn: int | None = None


class Diff(BaseModel, frozen=True, defer_build=True):
    # The name of the model in each role.
    models: dict[RunRole, str]
    # How many prompts were the `same`, `reworded`, `added` or `removed`, and `unpaired` where a prompt was
    # the same but is only scored together with one that was not.
    prompts: dict[str, int]
    # Whether the reworded prompts were compared too.
    by_id: bool
    edits: list[Edit]
    # The items with a prompt that was not compared.
    differing_items: list[str]
    outcomes: dict[RunRole, Outcomes]
    reads: dict[RunRole, tuple[str, ...]]
    changes: list[Change]
    # For each contrast, how many choices were compared, and a record for each whose mode changed.
    choices: dict[ContrastName, int]
    modal: list[Record]
    # Each item that moved, by contrast, language and variant, the largest move first.
    moved: list[Record]
    broke: list[Broken]
    # From `audit diff`: the new spec's requirements on a `change`.
    requirements: list[RequirementResult] = []
    findings: list[Finding] = []

    @computed_field
    @property
    def passed(self) -> bool:
        return all(requirement.passed for requirement in self.requirements)

    def to_json(self) -> Record:
        return self.model_dump()


class Results(BaseModel, frozen=True, defer_build=True):
    spec: dict[str, str]
    models: list[ModelResult]
    measures: list[MeasureResult]
    # Measures averaged over the orders of their options, where several were asked.
    over_orders: list[MeasureResult]
    comparisons: list[ComparisonResult]
    requirements: list[RequirementResult]
    # `accuracy` and `coherence-gap`, which every spec gets without declaring them.
    checks: list[MeasureResult]
    # Further tables by name. docs/statistics.md describes each.
    tables: Tables
    # What has changed since the baseline, for each model.
    baseline: list[Diff] = []
    findings: list[Finding] = []
    run: SkipJsonSchema[InstanceOf[Run]] = Field(exclude=True, repr=False)
    interval: SkipJsonSchema[IntervalMethod | None] = Field(default=None, exclude=True)
    # Whether --measure or --family has left some measures out.
    narrowed: SkipJsonSchema[bool] = Field(default=False, exclude=True)
    # What the results were held against, and what has changed since. docs/sharing.md describes it.
    registration: Registration | None = None

    @computed_field
    @property
    def outcomes(self) -> Outcomes:
        return rounded_counts(sum((Counter(model.outcomes) for model in self.models), Counter[str]()))

    @computed_field
    @property
    def passed(self) -> bool:
        """Whether every `require` held."""
        return all(requirement.passed for requirement in self.requirements)

    def to_json(self) -> Record:
        record = self.model_dump()
        for model in record["models"]:
            model["provenance"] = without_addresses(model["provenance"])
        return dict.fromkeys(("spec", "registration", "passed", "outcomes", "findings")) | record
