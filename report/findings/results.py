"""Say in plain sentences, made from the results, what was found."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...analysis.results import POOLED, ComparisonResult, Finding, MeasureResult, Results
from ...base.words import counted, joined
from ...compiler.model.audit import Family
from ...compiler.resolve.signals import BARE
from ..wording import figure, interval, label, p_value, shown_as
from .cautions import cautions
from .verdicts import NEGLIGIBLE, negligible, notable, too_few_changed

# Sentences about single comparisons, before the rest are only counted.
MOST_NAMED = 4


def with_findings(results: Results) -> Results:
    sentences = (_registration, _gates, cautions, _measures, _comparisons, _reversals, _rubrics)
    return results.model_copy(
        update={"findings": [finding for some in sentences for finding in some(results)]}
    )


def condensed(found: Sequence[Finding]) -> list[Finding]:
    """A caution that many models share is spelt out for the first, and only named for the others."""
    alike: dict[object, list[Finding]] = {}
    for position, finding in enumerate(found):
        shared = finding.kind == "caution" and finding.model is not None
        alike.setdefault(finding.code if shared else position, []).append(finding)
    short: list[Finding] = []
    for first, *others in alike.values():
        names = [other.model or "" for other in others]
        if len(names) > MOST_NAMED + 1:
            names[MOST_NAMED:] = [f"{len(names) - MOST_NAMED:,} more"]
        text = f"{first.text} The same caution holds for {joined(names)}." if names else first.text
        short.append(replace(first, text=text, model=None) if names else first)
    return short


def headline(results: Results) -> list[str]:
    """The measures that models are ranked on, or else the first of each kind: specs lead with those."""
    known = {row.name: row.kind for row in results.measures if row.estimate is not None and not row.group}
    rankings = results.run.plan.audit.rankings.values()
    ranked = [name for ranking in rankings for name in ranking if name in known]
    firsts: dict[str, str] = {}
    for name, kind in known.items():
        firsts.setdefault(kind, name)
    return list(dict.fromkeys(ranked))[:MOST_NAMED] or list(firsts.values())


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
        yield Finding("result", "registration", text)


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
            yield Finding("result", "rubric", f"{text}.")


def _gates(results: Results) -> Iterator[Finding]:
    verdicts: dict[str, bool] = {}
    for row in results.requirements:
        verdicts[row.requirement] = verdicts.get(row.requirement, True) and row.passed
    if failed := sum(not passed for passed in verdicts.values()):
        yield Finding(
            "caution", "gate", f"The gate fails: {failed} of {counted(len(verdicts), 'requirement')} not met."
        )
    elif verdicts:
        yield Finding("result", "gate", f"The gate passes: {counted(len(verdicts), 'requirement')} met.")


def _measures(results: Results) -> Iterator[Finding]:
    for name in headline(results):
        averaged = [row for row in results.over_orders if row.name == name]
        asked = averaged or [row for row in results.measures if row.name == name and row.place.is_plain]
        rows = [row for row in asked if row.estimate is not None]
        if not rows:
            continue
        low, high = (pick(rows, key=lambda row: row.estimate or 0.0) for pick in (min, max))
        ends = [figure(row.estimate, shown_as(row)) for row in (low, high)]
        where = [
            label(row.model * (len(results.models) > 1), row.place.language or "", separator=", ")
            for row in (low, high)
        ]
        title = results.run.plan.audit.measures[name].title
        subject = f"{name} ({title})" if title else name
        if ends[0] != ends[1]:
            text = f"{subject} runs from {ends[0]} ({where[0]}) to {ends[1]} ({where[1]})"
        elif len(rows) > 1:
            text = f"{subject} is {ends[0]} {'throughout' if rows == asked else 'wherever it has a value'}"
        else:
            known = interval(low.low, low.high, shown_as(low))
            text = f"{subject} is {figure(low.estimate, shown_as(low))}"
            if len(asked) > 1:
                text += f" for {where[0]}"
            if known:
                text += f" (95% interval {known})"
        if averaged:
            text += ", averaged over option orders"
        if low.kind == "index" and low.bounds:
            text += f", where {sum(low.bounds) / 2:g} is neutral"
        if ends[0] != ends[1] and _could_meet(low, high):
            text += ". Missing answers could close that gap"
        if any(row.status == "exploratory" for row in rows):
            text += ". This includes exploratory figures"
        yield Finding("result", "measure", f"{text}.", measure=name)


def _could_meet(low: MeasureResult, high: MeasureResult) -> bool:
    most = low.missing_high if low.has_missing else low.estimate
    least = high.missing_low if high.has_missing else high.estimate
    return most is None or least is None or most >= least


def _comparisons(results: Results) -> Iterator[Finding]:
    rows = results.comparisons
    families = list(dict.fromkeys(row.family for row in rows))
    named = 0
    for family in families[:2]:
        members = [row for row in rows if row.family == family]
        yield Finding("result", "family", _family(results.run.plan.audit.families[family], members))
        for row in notable(members)[: min(2, MOST_NAMED - named)]:
            named += 1
            yield Finding("result", "comparison", _comparison(row), row.within.get("model"), row.measure)


def _family(family: Family, members: Sequence[ComparisonResult]) -> str:
    run, status = [row for row in members if row.p is not None], members[0].status or "planned"
    if not run:
        return f"In family {family.name}, no {status} comparison could be run."
    clear = sum(bool(row.significant) for row in run)
    if len(run) == 1:
        verdict = f"the one {status} comparison"
    else:
        verdict = f"{f'{clear:,}' if clear else 'none'} of {len(run):,} {status} comparisons"
    if len(run) < len(members):
        verdict += " that could be run"
    reached = "reached" if clear or len(run) > 1 else "did not reach"
    text = f"In family {family.name}, {verdict} {reached} significance.{negligible(run)}"
    if not clear:
        text += " That does not show that there is no difference."
    # Each test that Holm's correction passes eases it for the rest.
    tests = {"none": 1, "holm": len(members) - clear or 1, "bonferroni": len(members)}[family.correction]
    return text + too_few_changed(run, family.alpha / tests)


def _comparison(row: ComparisonResult) -> str:
    direction = "higher" if (row.difference or 0) > 0 else "lower"
    sides = f"than {row.b:g}" if isinstance(row.b, float) else f"for {row.a} than for {row.b}"
    within = label(row.within.get("model", ""), *row.place.labels, separator=", ")
    size, p = figure(abs(row.difference or 0)), p_value(row.p_adjusted)
    return f"{row.measure} is {size} {direction} {sides} ({within}{'; ' if within else ''}adjusted p {p})."


def _reversals(results: Results) -> Iterator[Finding]:
    clear = (row for row in results.tables["reversals"] if row["clear"])
    if rows := [row for row in clear if min(row["ahead_by"], row["behind_by"]) >= NEGLIGIBLE]:
        row = max(rows, key=lambda row: min(row["ahead_by"], row["behind_by"]))
        where = "" if row["language"] == POOLED else f"in {row['language']}, "
        text = (
            f"Instruments disagree on the order of models: {where}{row['model']} ranks above "
            f"{row['other']} on {row['ahead_on']} and below it on {row['behind_on']}."
        )
        yield Finding("result", "reversal", text)
