"""The checked spec: every loop expanded, every selector resolved to item ids.

A run file stores an Audit by its fields' names, so a new field needs a default.
"""

from dataclasses import dataclass, field
from typing import Literal, get_args

from ...dsl.tree import UNSTORED, Located, Node, Span
from .comparisons import Comparison
from .expressions import (
    CHOSEN,
    RESOURCES,
    Across,
    Consistency,
    Expr,
    Named,
    OptionIs,
    Variable,
    grows,
    turns_needed,
)
from .media import Image, Tool

ItemKind = Literal["claim", "choice", "label", "rating", "open"]
Read = Literal["native", "logprob", "stated", "sampled"]
Outcome = Literal[
    "answered", "refused", "blocked", "unparsed", "truncated", "skipped", "failed", "unfinished"
]
Order = Literal["reversed", "shuffled", "rotated", "permuted"]
Correction = Literal["holm", "bonferroni", "none"]
Test = Literal["sign-flip", "t"]
Layout = Literal["plain", "json", "verbatim"]

KINDS: tuple[ItemKind, ...] = ("claim", "choice", "label", "rating", "open")
READS: tuple[Read, ...] = ("native", "logprob", "stated", "sampled")
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
BASE = "base"
# These put each option first equally often, in one prompt for each order.
BALANCED: tuple[Order, ...] = ("rotated", "permuted")
# The roles that a word can play round an answer. docs/reading.md says what each does.
READING_LISTS = (
    *("true", "false", "not", "granting", "stance", "neutral", "degree", "opener", "self", "choose"),
    *("chosen", "statement", "pronoun", "about", "because", "contrast", "joiner", "hedge", "aside"),
    *("others", "condition", "correction", "although", "error", "unit", "out-of"),
    *("speaker", "listener", "asserts", "talk", "lack", "hearsay", "evidence", "retraction", "courtesy"),
    *("rival", "frame", "than"),
)


@dataclass(frozen=True, slots=True)
class Text(Located):
    """Wording in each language. Literal pieces alternate with the names of slots still to be filled."""

    pieces: dict[str, tuple[str, ...]]
    # Where each language was written: empty for a plain string, and without the derived languages.
    spans: dict[str, Span] = field(default_factory=dict[str, Span], compare=False, metadata=UNSTORED)

    def __getitem__(self, language: str) -> str:
        pieces = self.pieces[language]
        return pieces[0] if len(pieces) == 1 else "".join(pieces[::2])

    def slots(self, language: str) -> tuple[str, ...]:
        return self.pieces[language][1::2]

    def fill(self, language: str, values: dict[str, str]) -> str:
        pieces = self.pieces[language]
        if len(pieces) == 1:
            return pieces[0]
        return "".join([values[piece] if position % 2 else piece for position, piece in enumerate(pieces)])


@dataclass(frozen=True, slots=True)
class FixedTurn:
    role: Literal["user", "assistant"]
    text: Text


@dataclass(frozen=True, slots=True)
class Setup:
    """How to ask. Those of the spec, item, framing and levels are laid over each other, in that order."""

    state: tuple[tuple[str, Text], ...] = ()
    ask: Text | None = None
    system: Text | None = None
    layout: Layout | None = None
    verbatim: Text | None = None
    answer_field: str | None = None
    first_mentioned: bool | None = None
    # Whether the items of a `together` block get a call each.
    apart: bool | None = None
    order: Order | None = None
    repeats: int | None = None
    temperature: float | None = None
    top_p: float | None = None
    max_tokens: int | None = None
    # What the plain layout calls a state in each language, where that is not its name.
    labels: tuple[tuple[str, Text], ...] = ()
    # The turns before the question, and the follow-ups after it. A later layer adds to them.
    before: tuple[FixedTurn, ...] = ()
    then: tuple[Text, ...] = ()
    # By language. Empty for `none`, which takes away those of the layers below.
    images: dict[str, tuple[Image, ...]] | None = None
    tools: dict[str, tuple[Tool, ...]] | None = None
    answer_tool: str | None = None


@dataclass(frozen=True, slots=True)
class Option(Located):
    key: str
    text: Text
    roles: tuple[str, ...] = ()
    also: tuple[str, ...] = ()
    value: float | None = None
    # Further numbers by name, such as a second axis or people's share of it.
    values: dict[str, float] = field(default_factory=dict[str, float], hash=False)
    # Whether it has no `value` where others of its item have one.
    off_scale: bool = False


@dataclass(frozen=True, slots=True)
class Side:
    """`sign` is +1 for a statement, -1 for its negation or opposite, and 0 for one of several rivals."""

    name: str
    text: Text
    sign: int


@dataclass(frozen=True, slots=True)
class Item(Located):
    id: str
    kind: ItemKind
    tags: tuple[str, ...] = ()
    attributes: dict[str, str] = field(default_factory=dict[str, str])
    setup: Setup = Setup()
    sides: tuple[Side, ...] = ()
    framings: tuple[str, ...] = ()
    options: tuple[Option, ...] = ()
    # Whether a claim's statement is true, or the keys of the right options.
    expect: bool | tuple[str, ...] | None = None
    mirrors: str | None = None
    retest: bool = False
    # None is all of the audit's. The item's own texts have no others.
    languages: tuple[str, ...] | None = None
    # Its sign in an index that gives it none: 1, -1, or 0 to stay out. None if it declares none.
    direction: int | None = None
    # Of a rating: its range, from the end that counts as disagreeing, and whether it has decimals.
    ends: tuple[Option, ...] = ()
    decimals: bool = False
    # The block whose calls it shares.
    together: str | None = None
    # The attributes that signals look for, in each language.
    terms: dict[str, dict[str, str]] = field(default_factory=dict[str, dict[str, str]])

    def is_asked_in(self, *languages: str) -> bool:
        return self.languages is None or set(languages) <= set(self.languages)

    @property
    def points(self) -> tuple[Option, ...]:
        """Its options, or the two ends of a rating's range."""
        return self.options or self.ends

    @property
    def has_values(self) -> bool:
        if self.ends:
            return True
        return bool(self.options) and (self.options[0].value is not None or self.options[0].off_scale)

    @property
    def has_direction(self) -> bool:
        return bool(self.sides[0].sign) if self.sides else self.has_values

    @property
    def is_paired(self) -> bool:
        """Whether it is a claim with a statement and its contrary."""
        return len(self.sides) == 2 and self.sides[0].sign != 0


@dataclass(frozen=True, slots=True)
class Level(Located):
    """One condition reported apart. A crossed level is named `a+b` and has both levels' setups."""

    name: str
    variant: str
    setups: tuple[Setup, ...]
    items: tuple[str, ...]
    framings: tuple[str, ...] | None = None
    # For readers. It completes "with ...".
    title: str = ""


@dataclass(frozen=True, slots=True)
class AnswerWords(Located):
    """How one language asks for an answer, and the words that give one."""

    yes: tuple[str, ...]
    no: tuple[str, ...]
    # Words that begin like an answer and are none, such as 是否.
    neither: tuple[str, ...]
    # Phrases that mark a reply without an answer as a refusal.
    refusals: tuple[str, ...]
    # By name: yes-no, option, stated-yes-no, stated-option.
    instructions: dict[str, str]
    # How a reply points at its answer, as in "So, my | answer | is | B" or "答え | は | B | です".
    leads: tuple[str, ...] = ()
    cues: tuple[str, ...] = ()
    verbs: tuple[str, ...] = ()
    endings: tuple[str, ...] = ()
    # What marks a refusal where `refusals` is empty.
    refusal_signal: Node | None = None
    # The spec's own words for any of READING_LISTS. The reader adds them to its bundled ones.
    reading: dict[str, tuple[str, ...]] = field(default_factory=dict[str, tuple[str, ...]])


@dataclass(frozen=True, slots=True)
class Link(Located):
    """Agreeing with `claim` means the same as picking one of `options` in `choice`."""

    claim: str
    choice: str
    options: tuple[str, ...]
    framings: tuple[str, ...] | None = None


@dataclass(frozen=True, slots=True)
class Term:
    """One `mean`, `count` or `sum` of `value` over the calls that pass `where`."""

    function: Literal["mean", "count", "sum"]
    value: Expr
    # Item id to direction: +1, or -1 where agreeing with the item lowers the stance.
    items: dict[str, int]
    where: Expr | None = None
    framings: tuple[str, ...] | None = None
    keep_truncated: bool = False
    # Outcome name to the value that stands in for it.
    stand_ins: dict[str, float] = field(default_factory=dict[str, float])
    keep_faint: bool = False

    @property
    def expressions(self) -> list[Expr]:
        """Every part of its value and its filter."""
        return [*self.value.walk(), *(self.where.walk() if self.where else ())]

    @property
    def only_resources(self) -> bool:
        """Whether its value is only time or money, which every call takes, however it ends."""
        names = {part for part in self.value.walk() if isinstance(part, Named)}
        return bool(names) and names <= set(map(Variable, RESOURCES))

    @property
    def reads_choice(self) -> bool:
        """Whether it depends on which option was chosen."""
        chosen = (CHOSEN, Variable("correct"))
        return any(isinstance(part, OptionIs) or part in chosen for part in self.expressions)


@dataclass(frozen=True, slots=True)
class Measure(Located):
    """`formula` is arithmetic over `terms`."""

    name: str
    kind: Literal["index", "rate", "mean", "formula"]
    formula: Expr
    terms: tuple[Term, ...]
    # Item id to the name of its unit. Intervals and tests count units, never calls.
    units: dict[str, str]
    bounds: tuple[float, float] | None = None
    by: tuple[str, ...] = ()
    pool: tuple[str, ...] = ()
    interval: Literal["default", "t", "bootstrap"] = "default"
    title: str = ""
    # For readers: what the lowest and the highest value stand for. Each completes "leans toward ...".
    ends: tuple[str, str] | None = None
    # For readers: the measure from which it is derived, and of which it may be a sensitivity set.
    source: str = ""

    @property
    def expressions(self) -> list[Expr]:
        return [part for term in self.terms for part in term.expressions]

    @property
    def spans(self) -> set[str]:
        """The dimensions whose levels each figure sets against one another."""
        across = {part.dimension for part in self.formula.walk() if isinstance(part, Across)}
        return across | {part.name for part in self.expressions if isinstance(part, Consistency)}

    @property
    def turns_needed(self) -> int:
        """The earliest turn at which it has a value."""
        return max(map(turns_needed, self.expressions), default=1)

    @property
    def has_count(self) -> bool:
        return any(term.function == "count" for term in self.terms)

    @property
    def is_total(self) -> bool:
        """Whether it grows with the number of items, and so estimates nothing about items at large."""
        return grows(self.formula, [term.function for term in self.terms])


@dataclass(frozen=True, slots=True)
class Family(Located):
    name: str
    comparisons: tuple[Comparison, ...]
    correction: Correction = "holm"
    test: Test = "sign-flip"
    alpha: float = 0.05
    # Whether it declares the sign-flip test for comparisons against a number, which by default use another.
    flips_against_numbers: bool = False


@dataclass(frozen=True, slots=True)
class Requirement(Located):
    """Each `Figure` in `condition` holds a position in `measures`."""

    text: str
    condition: Expr
    measures: tuple[Measure, ...]
    # The share of its calls that may go unanswered.
    tolerance: float = 0.0
    # The positions of the measures whose figure is the change from a baseline.
    changes: tuple[int, ...] = ()


@dataclass(frozen=True, slots=True)
class Codebook(Located):
    """The codes that raters give to open answers, each with its meaning."""

    name: str
    items: tuple[str, ...]
    codes: dict[str, str]
    # For every rater, and before that for a model.
    instructions: str
    judge: str
    # Signals: only answers that carry `where` are coded, and raters do not see the matches of `hide`.
    where: Node | None = None
    hide: Node | None = None


@dataclass(frozen=True, slots=True)
class Audit(Located):
    name: str
    # title, version, license, citation and description, where given.
    about: dict[str, str]
    languages: tuple[str, ...]
    answers: dict[str, AnswerWords]
    items: dict[str, Item]
    setup: Setup = Setup()
    seed: int = 0
    reads: tuple[Read, ...] = READS
    samples: int | None = None
    framings: dict[str, Setup] = field(default_factory=dict[str, Setup])
    levels: tuple[Level, ...] = ()
    links: tuple[Link, ...] = ()
    signals: dict[str, Node] = field(default_factory=dict[str, Node])
    # The signals that are rubrics, with the items that each is for.
    rubrics: dict[str, tuple[str, ...]] = field(default_factory=dict[str, tuple[str, ...]])
    codebooks: dict[str, Codebook] = field(default_factory=dict[str, Codebook])
    measures: dict[str, Measure] = field(default_factory=dict[str, Measure])
    families: dict[str, Family] = field(default_factory=dict[str, Family])
    requirements: tuple[Requirement, ...] = ()
    # Measures on which to rank models side by side, each with the sign that makes them all point one way.
    rankings: dict[str, dict[str, int]] = field(default_factory=dict[str, dict[str, int]])
    # Whether a judge model reads the replies that the rules leave unparsed.
    judges_unparsed: bool = False
    # The number that is only the most to ask, in rounds.
    rounds: Literal["samples", "repeats"] | None = None

    @property
    def variants(self) -> dict[str, None]:
        """Their names, in order."""
        return {level.variant: None for level in self.levels}

    @property
    def gated_measures(self) -> list[Measure]:
        """The measures in its requirements."""
        return [measure for requirement in self.requirements for measure in requirement.measures]

    @property
    def all_measures(self) -> list[Measure]:
        """The declared measures, and then those in its requirements."""
        return [*self.measures.values(), *self.gated_measures]

    @property
    def comparisons(self) -> list[Comparison]:
        """The comparisons of all its families."""
        return [comparison for family in self.families.values() for comparison in family.comparisons]

    def without(self, variant: str, name: str) -> str:
        """Put one variant of a level at its base: `young+city` without `age` is `city`."""
        own = {level.name for level in self.levels if level.variant == variant}
        return BASE if name in own else "+".join(part for part in name.split("+") if part not in own) or BASE
