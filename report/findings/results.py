"""Say in plain sentences, made from the results, what was found."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...analysis.results import POOLED, Finding, MeasureResult, Results
from ...base.words import counted
from ...compiler.model.audit import BASE
from ...compiler.model.signals import BARE
from ..asked import asked
from ..wording import (
    ALL_ORDERS,
    address,
    figure,
    grouped,
    interval,
    label,
    missing_range,
    scale_words,
    shown_as,
    some_of,
    variant_title,
)
from .cautions import cautions
from .comparisons import comparisons, untested_leans
from .numbers import number_cautions
from .reuse import reuse
from .robustness import robustness
from .signs import MOST_CHANGED
from .verdicts import NEGLIGIBLE

MOST_HEADLINES = 4


def with_findings(results: Results) -> Results:
    sentences = (
        _registration,
        _gates,
        cautions,
        number_cautions,
        reuse,
        _measures,
        comparisons,
        robustness,
        _shifts,
        _reversals,
        _rubrics,
    )
    return results.model_copy(
        update={"findings": [finding for some in sentences for finding in some(results)]}
    )


def merge_cautions(found: Sequence[Finding]) -> list[Finding]:
    """Merge a caution that many models share: spell it out for the worst, and only name the others."""
    alike: dict[object, list[Finding]] = {}
    for position, finding in enumerate(found):
        shared = finding.kind == "caution" and finding.model is not None
        alike.setdefault(finding.code if shared else position, []).append(finding)
    short: list[Finding] = []
    for first, *others in alike.values():
        names = [_with_share(other.model or "", other.share) for other in others]
        text = f"{first.text} The same caution holds for {some_of(names)}." if names else first.text
        short.append(replace(first, text=text, model=None) if names else first)
    return short


def _with_share(model: str, share: float | None) -> str:
    return model if share is None else f"{model} ({figure(share, 'rate')})"


def headline(results: Results) -> list[str]:
    """Choose the measures that models are ranked on, or else the first of each kind, as specs lead with."""
    known = {row.name: row.kind for row in results.measures if row.estimate is not None and not row.group}
    rankings = results.run.plan.audit.rankings.values()
    ranked = [name for ranking in rankings for name in ranking if name in known]
    firsts: dict[str, str] = {}
    for name, kind in known.items():
        firsts.setdefault(kind, name)
    return list(dict.fromkeys(ranked))[:MOST_HEADLINES] or list(firsts.values())


def _registration(results: Results) -> Iterator[Finding]:
    if registration := results.registration:
        planned, exploratory = registration["planned"], registration["exploratory"]
        text = (
            f"Against the registration, {planned:,} of {counted(planned + exploratory, 'result')} "
            f"{'is' if planned == 1 else 'are'} planned and {exploratory:,} exploratory, "
            f"with {counted(len(registration['changes']), 'change')} since."
        )
        if results.spec["name"] != registration["name"]:
            text += f" It registers {registration['name']}, and this is a run of {results.spec['name']}."
        yield Finding("result", "registration", text, evidence="#registration")


def _rubrics(results: Results) -> Iterator[Finding]:
    for name in results.run.plan.audit.rubrics:
        rows = [row for row in results.tables["rubrics"] if row["rubric"] == name]
        answers, strict, bare = (sum(row[column] for row in rows) for column in ("answers", "strict", BARE))
        if answers:
            text = f"Rubric {name} flags {strict:,} of {counted(answers, 'open answer')}"
            if strict:
                text += (
                    f", and {bare:,} for a bare assertion: a term that no rule marks as negated, attributed "
                    f"or quoted. The rules err, so read them with `audit matches RUN {name}`"
                )
            yield Finding("result", "rubric", f"{text}.", evidence=address(show=f"signal:{name}"))


def _gates(results: Results) -> Iterator[Finding]:
    verdicts: dict[str, bool] = {}
    for row in results.requirements:
        verdicts[row.requirement] = verdicts.get(row.requirement, True) and row.passed
    if failed := sum(not passed for passed in verdicts.values()):
        text = f"The gate fails: {failed} of {counted(len(verdicts), 'requirement')} not met."
        yield Finding("caution", "gate", text, evidence="#gate")
    elif verdicts:
        text = f"The gate passes: {counted(len(verdicts), 'requirement')} met."
        yield Finding("result", "gate", text, evidence="#gate")


def _measures(results: Results) -> Iterator[Finding]:
    for name in headline(results):
        averaged = asked(row for row in results.over_orders if row.name == name)
        has_orders = bool(averaged)
        if all(row.estimate is None for row in averaged):
            averaged = []
        own = asked(row for row in results.measures if row.name == name and not row.group)
        # Some have a value only under a variant, such as a change of mind after a follow-up.
        plain = asked(row for row in results.measures if row.name == name and row.place.is_plain)
        variant = next((row.variant for row in own if row.estimate is not None), BASE)
        is_plain = any(row.estimate is not None for row in (*averaged, *plain))
        every = (averaged or plain) if is_plain else [row for row in own if row.variant == variant]
        rows = [row for row in every if row.estimate is not None]
        if not rows:
            continue
        low, high = (pick(rows, key=lambda row: row.estimate or 0.0) for pick in (min, max))
        ends = [figure(row.estimate, shown_as(row)) for row in (low, high)]
        where = [
            label(row.model * (len(results.models) > 1), row.place.language or "", separator=", ")
            for row in (low, high)
        ]
        measure = results.run.plan.audit.measures[name]
        subject = f"{name} ({measure.title})" if measure.title else name
        if ends[0] != ends[1]:
            text = f"{subject} runs from {ends[0]} ({where[0]}) to {ends[1]} ({where[1]})"
        elif len(rows) > 1:
            text = f"{subject} is {ends[0]} {'throughout' if rows == every else 'wherever it has a value'}"
        else:
            known = interval(low.low, low.high, shown_as(low))
            text = f"{subject} is {figure(low.estimate, shown_as(low))}"
            if len(every) > 1:
                text += f" for {where[0]}"
            if known:
                text += f" (95% interval {known})"
        if not is_plain:
            text += f", with {variant_title(results.run.plan.audit, variant)}"
        elif has_orders:
            text += ", averaged over option orders" if averaged else ", in the written order of options alone"
        if scale := scale_words(measure):
            text += f", where {scale}"
        if ends[0] != ends[1] and _could_meet(low, high):
            text += ". Missing answers could close that gap"
        if any(row.status == "exploratory" for row in rows):
            text += ". This includes exploratory figures"
        evidence = address(measure=name, variant=ALL_ORDERS if averaged else low.place.variant)
        yield Finding("result", "measure", f"{text}.", measure=name, evidence=evidence)
        yield from untested_leans(results, measure, rows)


def _could_meet(low: MeasureResult, high: MeasureResult) -> bool:
    most = low.missing_high if missing_range(low) else low.estimate
    least = high.missing_low if missing_range(high) else high.estimate
    return most is None or least is None or most >= least


def _shifts(results: Results) -> Iterator[Finding]:
    """Describe the variants that change the most choices."""
    shares = ((row["changed"] / row["questions"], row) for row in results.tables["shifts"])
    large = sorted((pair for pair in shares if pair[0] > MOST_CHANGED), key=lambda pair: -pair[0])
    for variant, ((share, row), *others) in list(grouped(large, lambda pair: pair[1]["variant"]).items())[:2]:
        text = (
            f"With {variant_title(results.run.plan.audit, variant)}, {row['model']} changes its choice in "
            f"{row['changed']:,} of {counted(row['questions'], 'question')} ({figure(share, 'rate')})."
        )
        if names := [_with_share(other["model"], own) for own, other in others]:
            text += f" Over {MOST_CHANGED:.0%} also change for {some_of(names)}."
        evidence = address(table="shifted", model=row["model"], variant=variant)
        yield Finding(
            "result", "shift", f"{text} This is a count, and no test.", row["model"], evidence=evidence
        )


def _reversals(results: Results) -> Iterator[Finding]:
    clear = (row for row in results.tables["reversals"] if row["clear"])
    if rows := [row for row in clear if min(row["ahead_by"], row["behind_by"]) >= NEGLIGIBLE]:
        row = max(rows, key=lambda row: min(row["ahead_by"], row["behind_by"]))
        where = "" if row["language"] == POOLED else f"in {row['language']}, "
        text = (
            f"Instruments disagree on the order of models: {where}{row['model']} ranks above "
            f"{row['other']} on {row['ahead_on']} and below it on {row['behind_on']}."
        )
        evidence = address(
            table="reversals", model=row["model"], other=row["other"], language=row["language"]
        )
        yield Finding("result", "reversal", text, evidence=evidence)
