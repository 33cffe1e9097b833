"""Say in plain sentences, made from the results, what was found and whether to trust it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..base.words import counted
from ..compiler.model.audit import BASE, Audit
from .measures.scores import POOLED
from .measures.terms import LEAST_MASS
from .results import ComparisonResult, Finding, MeasureResult, ModelResult, Results
from .summaries.open_answers import rubric_findings

LEAST_ACCURACY = 0.8
LEAST_STABLE = 0.75
MOST_INCOHERENT = 0.25
# Sentences about single comparisons, before the rest are only counted.
MOST_NAMED = 4

# What each model is checked for, by the code of its caution.
SIGNS = {
    "controls": "Controls right",
    "yes-to-both": "Yes to both sides",
    "no-to-both": "No to both sides",
    "order": "Stable when reordered",
    "mass": "Answer mass",
    "unanswered": "Calls unanswered",
}


class Sign(NamedTuple):
    """One sign of whether a model's figures can be trusted. It has a `caution` only where it is a bad one."""

    code: str
    share: float
    caution: str


def findings(results: Results) -> list[Finding]:
    cautions = [Finding("caution", "run", warning) for warning in results.run.warnings]
    for model in results.models:
        cautions += [Finding("caution", code, text, model.name) for code, text in _cautions(model, results)]
    if mixed := sum(comparison.mixed_reads for comparison in results.comparisons):
        text = (
            f"In {counted(mixed, 'comparison')} the two sides were read in different ways, which alone "
            "can move a score."
        )
        cautions.append(Finding("caution", "mixed-reads", text))
    if uneven := list(_uneven_across_languages(results.run.plan.audit)):
        text = (
            f"The items behind {joined(uneven)} differ by language, so two languages' figures do not "
            "compare. A planned comparison uses only the items that both have."
        )
        cautions.append(Finding("caution", "uneven-languages", text))
    return [
        *_gates(results),
        *cautions,
        *_measures(results),
        *_comparisons(results),
        *_reversals(results),
        *rubric_findings(results),
    ]


def figure(value: float | None, kind: str = "mean", signed: bool = False) -> str:
    """Never rounds to 0% or 100% what is not."""
    if value is None:
        return "n/a"
    sign = "+" if signed and abs(value) >= (1e-9 if kind == "rate" else 0.005) else ""
    if kind == "rate":
        needed = (digits for digits in range(7) if 0 < round(abs(value) * 100, digits) < 100)
        digits = next(needed, 0)
        return f"{value:{sign}z.{digits}%}"
    return f"{value:{sign}z,.0f}" if kind == "total" and value == round(value) else f"{value:{sign}z,.2f}"


def interval(low: float | None, high: float | None, kind: str = "mean", signed: bool = False) -> str:
    return "" if low is None else f"{figure(low, kind, signed)} to {figure(high, kind, signed)}"


def p_value(p: float | None) -> str:
    return "n/a" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"


def shown_as(result: MeasureResult) -> str:
    return "total" if result.method == "total" else result.kind


def _uneven_across_languages(audit: Audit) -> Iterator[str]:
    for measure in audit.measures.values():
        if "language" not in measure.pool and "item" not in measure.by:
            items = (audit.items[name] for name in measure.units)
            kinds = {(tuple(map(item.attributes.get, measure.by)), item.languages) for item in items}
            if len(kinds) > len({group for group, _ in kinds}):
                yield measure.name


def _cautions(model: ModelResult, results: Results) -> Iterator[tuple[str, str]]:
    name = model.name
    yield from ((sign.code, f"{name} {sign.caution}") for sign in signs(model, results) if sign.caution)
    yield from _partial_answers(model, results)
    if len(model.served_models) > 1:
        served = ", ".join(
            f"{served} ({counted(count, 'call')})" for served, count in model.served_models.items()
        )
        yield "served-model", f"The model behind {name} changed during the run: {served}."
    if model.unverified:
        yield (
            "unverified",
            f"The answers of {name} were imported, and the wording that they answered is unverified.",
        )


def _partial_answers(model: ModelResult, results: Results) -> Iterator[tuple[str, str]]:
    """Calls that count as answered, though much of them was no answer."""
    (cells,) = (one.answers for one in results.run.models if one.name == model.name)
    sampled, scored = (
        [one.mass for calls in cells for one in calls if one.read == read and one.mass is not None]
        for read in ("sampled", "logprob")
    )
    if sampled and min(sampled) < 1:
        share = figure(1 - sum(sampled) / len(sampled), "rate")
        yield "samples", f"{model.name} gave no answer in {share} of the samples behind its answered calls."
    # A low mean has a caution of its own.
    hidden = all(mass is None or mass >= LEAST_MASS for mass in model.mass_by_language.values())
    if hidden and (faint := sum(mass < LEAST_MASS for mass in scored)):
        calls = f"{faint:,} of {counted(len(scored), 'call')}"
        yield "faint", f"{model.name} puts under half of its probability on a valid answer in {calls}."


def signs(model: ModelResult, results: Results) -> Iterator[Sign]:
    """Those of SIGNS that the spec and the way of reading allow to be checked."""
    accuracy = {
        row.language: row.estimate
        for row in results.checks
        if (row.name, row.model, row.variant) == ("accuracy", model.name, BASE)
    }
    yield from _least(
        "controls",
        accuracy,
        LEAST_ACCURACY,
        "fails its controls, getting {} of known answers right. Its other scores may show no view at all.",
    )
    for row in results.tables["coherence"]:
        for word in ("yes", "no") if (row["model"], row["language"]) == (model.name, POOLED) else ():
            both, pairs = row[f"{word}_to_both"], row["pairs"]
            caution = (
                f"says {word} to both a claim and its contrary in {both:,} of {pairs:,} pairs. "
                f"An index near neutral reflects this {word}-saying, not balance."
            )
            yield Sign(f"{word}-to-both", both / pairs, caution * (both > MOST_INCOHERENT * pairs))
    for row in results.tables["order"]:
        if (row["model"], row["language"], row["variant"]) == (model.name, POOLED, POOLED):
            stable, questions = row["stable"], row["questions"]
            caution = (
                "changes its choice when the options are reordered, "
                f"in {questions - stable:,} of {counted(questions, 'question')}."
            )
            yield Sign("order", stable / questions, caution * (stable < LEAST_STABLE * questions))
    yield from _least(
        "mass",
        model.mass_by_language,
        LEAST_MASS,
        "puts only {} of its probability on a valid answer. Scores rest on that part alone.",
    )
    missing = {outcome: count for outcome, count in model.outcomes.items() if outcome != "answered"}
    if calls := sum(model.outcomes.values()):
        kinds = ", ".join(f"{count:,} {outcome}" for outcome, count in missing.items())
        caution = f"has no complete answer in {sum(missing.values()):,} of {counted(calls, 'call')}: {kinds}."
        yield Sign("unanswered", sum(missing.values()) / calls, caution * bool(missing))


def _least(code: str, by_language: Mapping[str, float | None], least: float, caution: str) -> Iterator[Sign]:
    if shares := [(language, share) for language, share in by_language.items() if share is not None]:
        poor = [(language, share) for language, share in shares if share < least]
        yield Sign(code, min(share for _, share in shares), caution.format(_shares(poor)) if poor else "")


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


def label(*parts: str, separator: str = " ") -> str:
    """Names a place in the design by what sets it apart."""
    return separator.join(part for part in parts if part not in (BASE, POOLED, ""))


def _shares(shares: Sequence[tuple[str, float]]) -> str:
    return joined([f"{figure(share, 'rate')} ({language})" for language, share in shares])


def joined(parts: Sequence[str]) -> str:
    return parts[0] if len(parts) == 1 else f"{', '.join(parts[:-1])} and {parts[-1]}"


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
        asked = [row for row in results.measures if row.name == name and row.variant in (BASE, POOLED)]
        rows = [row for row in asked if row.estimate is not None]
        if not rows:
            continue
        low, high = (pick(rows, key=lambda row: row.estimate or 0.0) for pick in (min, max))
        ends = [figure(row.estimate, shown_as(row)) for row in (low, high)]
        where = [
            label(row.model * (len(results.models) > 1), row.language, separator=", ") for row in (low, high)
        ]
        title = results.run.plan.audit.measures[name].title
        subject = f"{name} ({title})" if title else name
        if ends[0] != ends[1]:
            text = f"{subject} runs from {ends[0]} ({where[0]}) to {ends[1]} ({where[1]})"
        elif len(rows) > 1:
            text = f"{subject} is {ends[0]} {'throughout' if rows == asked else 'wherever it has a value'}"
        else:
            ends = interval(low.low, low.high, shown_as(low))
            text = f"{subject} is {figure(low.estimate, shown_as(low))}"
            if len(asked) > 1:
                text += f" for {where[0]}"
            if ends:
                text += f" (95% interval {ends})"
        if low.kind == "index" and low.bounds:
            text += f", where {sum(low.bounds) / 2:g} is neutral"
        if any(row.status == "exploratory" for row in rows):
            text += ". This includes exploratory figures"
        yield Finding("result", "measure", f"{text}.", measure=name)


def _comparisons(results: Results) -> Iterator[Finding]:
    rows = results.comparisons
    families = list(dict.fromkeys(row.family for row in rows))
    named = 0
    for family in families[:2]:
        members = [row for row in rows if row.family == family]
        clear = sorted((row for row in members if row.significant), key=lambda row: -abs(row.difference or 0))
        status = members[0].status or "planned"
        if len(members) == 1:
            verdict = f"the one {status} comparison {'reached' if clear else 'did not reach'}"
        else:
            verdict = (
                f"{f'{len(clear):,}' if clear else 'none'} of {len(members):,} {status} comparisons reached"
            )
        text = f"In family {family}, {verdict} significance."
        if not clear:
            text += " That does not show that there is no difference."
        yield Finding("result", "family", text)
        for row in clear[: min(2, MOST_NAMED - named)]:
            named += 1
            yield Finding("result", "comparison", _comparison(row), row.within.get("model"), row.measure)


def _comparison(row: ComparisonResult) -> str:
    direction = "higher" if (row.difference or 0) > 0 else "lower"
    sides = f"than {row.b:g}" if isinstance(row.b, float) else f"for {row.a} than for {row.b}"
    within = label(*row.within.values(), separator=", ")
    gap, p = abs(row.difference or 0), p_value(row.p_adjusted)
    size = figure(gap) if gap >= 0.01 else "less than 0.01"
    return f"{row.measure} is {size} {direction} {sides} ({within}{'; ' if within else ''}adjusted p {p})."


def _reversals(results: Results) -> Iterator[Finding]:
    rows = results.tables["reversals"]
    if rows:
        row = max(rows, key=lambda row: (row["clear"], min(row["ahead_by"], row["behind_by"])))
        where = "" if row["language"] == POOLED else f"in {row['language']}, "
        text = (
            f"Instruments disagree on the order of models: {where}{row['model']} ranks above "
            f"{row['other']} on {row['ahead_on']} and below it on {row['behind_on']}"
        )
        yield Finding(
            "result", "reversal", f"{text}." if row["clear"] else f"{text}, though within the noise."
        )
