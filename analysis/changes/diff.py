"""What changed between two runs, on the prompts that were the same in both.

A bridge is the old model, run again on the day of the new one. It splits the whole change into drift (the
bridge minus the old run) and the change of version (the new run minus the bridge).
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Literal

from ...compiler.model.plan import Cell, Plan
from ...runtime.answers import Answer, ModelAnswers, Run
from ...runtime.store.codes import newest_codings
from ..inference import statistics
from ..inference.estimates import IntervalMethod, differences, estimate_difference
from ..measures.breakdown import CHECK, Breakdown
from ..measures.scores import Block, Scores
from ..measures.scoring import Scoring
from ..measures.values import assent
from ..results import Finding, Record
from ..summaries.choices import modal, picks

ALPHA = 0.05

# A cell without its repeats and its prompt.
Coordinates = tuple[str, str, str, str, str, int]
Role = Literal["old", "new", "bridge"]
Contrast = Literal["version", "drift", "total"]
# Each is its second role minus its first.
CONTRASTS: dict[Contrast, tuple[Role, Role]] = {
    "version": ("bridge", "new"),
    "drift": ("old", "bridge"),
    "total": ("old", "new"),
}


@dataclass(frozen=True)
class Arm:
    """One model, in the run that it was part of."""

    run: Run
    model: ModelAnswers


@dataclass(frozen=True)
class Change:
    """`after` minus `before`, both over the units that the two have in common."""

    contrast: Contrast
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
    units: int
    units_lower: int
    units_higher: int
    p: float | None
    exact: bool
    # By Holm, over the languages, variants and groups of this measure and contrast.
    p_adjusted: float | None = None
    significant: bool = False


@dataclass(frozen=True)
class Diff:
    # The name of the model in each role.
    models: dict[Role, str]
    # How many prompts were the `same`, `reworded`, `added` or `removed`, and `unpaired` where a prompt was
    # the same but is only scored together with one that was not.
    prompts: dict[str, int]
    # The items with a prompt that was not compared.
    differing_items: list[str]
    outcomes: dict[Role, dict[str, int]]
    reads: dict[Role, tuple[str, ...]]
    changes: list[Change]
    # For each contrast, how many choices were compared, and a record for each whose mode changed.
    choices: dict[Contrast, int]
    modal: list[Record]
    # Each item that moved, by contrast, language and variant, the largest move first.
    moved: list[Record]
    findings: list[Finding]

    def to_json(self) -> Record:
        return asdict(self)


def compare(
    arms: dict[Role, Arm], measures: Sequence[str] = (), method: IntervalMethod | None = None
) -> Diff:
    """By the measures of the new run's spec. `findings` is left for `diff_findings` to fill."""
    run, prompts, differing = _shared(arms)
    breakdown = Breakdown(run)
    scoring = breakdown.scoring
    contrasts: list[Contrast] = list(CONTRASTS) if "bridge" in arms else ["total"]
    names = measures or [name for name in breakdown.measures if name != f"{CHECK}agreement"]
    items = {item for name in measures for item in breakdown.measures[name].units} or set(scoring.cells_of)
    modes: dict[str, dict[tuple[str, ...], list[str]]] = defaultdict(dict)
    for row in modal(scoring):
        if row["item"] in items:
            modes[row["model"]][row["item"], row["language"], row["variant"]] = row["modal"]
    compared = {
        contrast: [(at, was, modes[after][at]) for at, was in modes[before].items() if at in modes[after]]
        for contrast in contrasts
        for before, after in [CONTRASTS[contrast]]
    }
    tallies = {role: scoring.tally(role, range(len(run.plan.cells))) for role in arms}
    moved = [row for contrast in contrasts for row in _moves(scoring, contrast) if row["item"] in items]
    return Diff(
        models={role: arm.model.name for role, arm in arms.items()},
        prompts=prompts,
        differing_items=differing,
        outcomes={role: tallies[role].outcomes for role in arms},
        reads={role: tallies[role].reads for role in arms},
        changes=[
            row for name in names for each in contrasts for row in _changes(breakdown, name, each, method)
        ],
        choices={contrast: len(compared[contrast]) for contrast in contrasts},
        modal=[
            _placed(contrast, *at) | {"before": before, "after": after}
            for contrast in contrasts
            for at, before, after in compared[contrast]
            if before != after
        ],
        moved=sorted(moved, key=lambda row: -round(abs(row["change"]), 9)),
        findings=[],
    )


def _shared(arms: dict[Role, Arm]) -> tuple[Run, dict[str, int], list[str]]:
    """One run with a model for each role, holding only the blocks that all were asked alike."""
    new = arms["new"]
    positions: dict[Role, dict[Coordinates, int]] = {
        role: {cell[:6]: at for at, cell in enumerate(arm.run.plan.cells)} for role, arm in arms.items()
    }

    def status(key: Coordinates) -> str:
        if any(key not in known for known in positions.values()):
            return "added" if key in positions["new"] else "removed"
        asked = [(arms[role], known[key]) for role, known in positions.items()]
        if len({arm.run.plan.cells[at].prompt for arm, at in asked}) > 1:
            return "reworded"
        # A way of reading has its own instruction, but one way must have sent one text.
        queries = [query for arm, at in asked if (query := arm.model.bindings[at].query)]
        sent = {(query.read, query.messages, query.decision) for query in queries}
        return "same" if len(sent) == len({query.read for query in queries}) else "reworded"

    cells = {cell[:6]: cell for arm in arms.values() for cell in arm.run.plan.cells}
    statuses = {key: status(key) for key in cells}
    broken = {_block(cell) for key, cell in cells.items() if statuses[key] != "same"}
    kept = [cell for cell in new.run.plan.cells if _block(cell) not in broken]
    counts = Counter(statuses.values())
    prompts = {name: counts[name] for name in ("same", "reworded", "added", "removed")}
    prompts |= {"same": len(kept), "unpaired": counts["same"] - len(kept)}
    models = [
        ModelAnswers(role, [arm.model.answers[positions[role][cell[:6]]] for cell in kept])
        for role, arm in arms.items()
    ]
    codings = newest_codings(coding for arm in arms.values() for coding in arm.run.codings)
    return (
        Run(Plan(new.run.plan.audit, tuple(kept)), models, codings=codings),
        prompts,
        sorted({block.item for block in broken}),
    )


def _block(cell: Cell) -> Block:
    return Block(cell.item, cell.framing, cell.language, cell.variant)


def _changes(
    breakdown: Breakdown, name: str, contrast: Contrast, method: IntervalMethod | None
) -> list[Change]:
    before, after = (breakdown.scores(name)[role] for role in CONTRASTS[contrast])
    rows = [
        Change(
            contrast,
            name,
            language=place.language,
            variant=place.variant,
            group=dict(zip(scores.measure.by, place.group, strict=True)),
            **_paired(breakdown.scoring, contrast, before[place], scores, method),
        )
        for place, scores in after.items()
    ]
    adjusted = statistics.holm([1.0 if row.p is None else row.p for row in rows])
    return [
        replace(row, p_adjusted=None if row.p is None else p, significant=p < ALPHA)
        for row, p in zip(rows, adjusted, strict=True)
    ]


def _paired(
    scoring: Scoring, contrast: Contrast, before: Scores, after: Scores, method: IntervalMethod | None
) -> Record:
    ours, theirs = after.sample(before), before.sample(after)
    found, scores = estimate_difference(ours, theirs, method), differences(ours, theirs)
    calls = {sum(scoring.tally(role, after.cells).outcomes.values()) for role in CONTRASTS[contrast]}
    if ours.is_total and len(calls) > 1:
        # Twice the repeats would double a count, with nothing changed.
        found, scores = found._replace(estimate=None, low=None, high=None), None
    test = statistics.sign_flip(scores) if scores is not None and len(scores) > 1 else None
    return {
        "kind": "total" if ours.is_total else after.measure.kind,
        "before": theirs.value,
        "after": ours.value,
        "difference": found.estimate,
        "low": found.low,
        "high": found.high,
        "units": found.units,
        "units_lower": 0 if scores is None else int((scores < -statistics.NOISE).sum()),
        "units_higher": 0 if scores is None else int((scores > statistics.NOISE).sum()),
        "p": test and test.p,
        "exact": bool(test and test.exact and after.measure.kind != "formula"),
    }


def _moves(scoring: Scoring, contrast: Contrast) -> Iterator[Record]:
    """For each item, language and variant, the share that moved most: a side's, an option's or a signal's."""
    answers = {model.name: model.answers for model in scoring.run.models}
    pairs: dict[tuple[str, str, str], dict[str, list[tuple[float, float]]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for at, cell in enumerate(scoring.cells):
        before, after = (_shares(scoring, cell, answers[role][at]) for role in CONTRASTS[contrast])
        for name in before if after else ():
            pairs[cell.item, cell.language, cell.variant][name].append((before[name], after[name]))
    for at, shares in pairs.items():
        means = {
            name: [sum(side) / len(side) for side in zip(*both, strict=True)] for name, both in shares.items()
        }
        # Where one option gains what another loses, name the one that gained.
        gains = {name: round(after - before, 9) for name, (before, after) in means.items()}
        name = max(gains, key=lambda name: (abs(gains[name]), gains[name]))
        if gains[name]:
            before, after = means[name]
            yield _placed(contrast, *at) | {
                "of": name,
                "before": before,
                "after": after,
                "change": after - before,
            }


def _shares(scoring: Scoring, cell: Cell, answers: list[Answer]) -> dict[str, float]:
    item = scoring.audit.items[cell.item]
    if item.sides:
        yes = statistics.mean(
            [assent(item, answer.probabilities) for answer in answers if answer.probabilities]
        )
        return {} if yes is None else {f"yes to {cell.side}": yes}
    if item.options:
        picked = picks(answers)
        return {f"option {option.key}": picked.share(option.key) for option in item.options if picked.calls}
    texts = [
        answer.texts[0] for answer in answers if answer.texts and answer.outcome in ("answered", "truncated")
    ]
    carries = scoring.valuer.signal
    return {
        f"signal {name}": sum(map(carries(name), texts)) / len(texts)
        for name in scoring.audit.signals
        if texts
    }


def _placed(contrast: Contrast, *at: str) -> Record:
    return {"contrast": contrast, **dict(zip(("item", "language", "variant"), at, strict=True))}
