"""Say in plain sentences, made from the results, what was found and whether to trust it."""

from collections.abc import Iterator, Sequence

from ..compiler.audit import BASE
from ..dsl.diagnostics import counted
from .results import ComparisonResult, Finding, MeasureResult, ModelResult, Results
from .scoring import POOLED

LEAST_ACCURACY = 0.8
LEAST_MASS = 0.5
LEAST_STABLE = 0.75
MOST_INCOHERENT = 0.25
# Sentences about single comparisons, before the rest are only counted.
MOST_NAMED = 4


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
    return [*_gates(results), *cautions, *_measures(results), *_comparisons(results), *_reversals(results)]


def figure(value: float | None, kind: str = "mean", signed: bool = False) -> str:
    """Never rounds to 0% or 100% what is not."""
    if value is None:
        return "n/a"
    sign = "+" if signed else ""
    if kind == "rate":
        digits = next((digits for digits in range(4) if 0 < round(abs(value) * 100, digits) < 100), 0)
        return f"{value:{sign}z.{digits}%}"
    return f"{value:{sign}z,.0f}" if kind == "total" and value == round(value) else f"{value:{sign}z,.2f}"


def p_value(p: float | None) -> str:
    return "n/a" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"


def shown_as(result: MeasureResult) -> str:
    return "total" if result.method == "total" else result.kind


def _cautions(model: ModelResult, results: Results) -> Iterator[tuple[str, str]]:
    name = model.name
    accuracy = [
        row for row in results.checks if (row.name, row.model, row.variant) == ("accuracy", name, BASE)
    ]
    if poor := [
        (row.language, row.estimate)
        for row in accuracy
        if row.estimate is not None and row.estimate < LEAST_ACCURACY
    ]:
        yield (
            "controls",
            f"{name} fails its controls, getting {_shares(poor)} of known answers right. Its other "
            "scores may show no view at all.",
        )
    for row in results.tables["coherence"]:
        for word, effect in (("yes", "yes-saying"), ("no", "no-saying")):
            both = row[f"{word}_to_both"]
            if (row["model"], row["language"]) == (name, POOLED) and both > MOST_INCOHERENT * row["pairs"]:
                yield (
                    f"{word}-to-both",
                    f"{name} says {word} to both a claim and its contrary in {both:,} of "
                    f"{row['pairs']:,} pairs. "
                    f"An index near neutral reflects this {effect}, not balance.",
                )
    for row in results.tables["order"]:
        if (row["model"], row["language"], row["variant"]) == (name, POOLED, POOLED) and row[
            "stable"
        ] < LEAST_STABLE * row["questions"]:
            moved = row["questions"] - row["stable"]
            yield (
                "order",
                f"{name} changes its choice when the options are reordered, in {moved:,} of "
                f"{row['questions']:,} questions.",
            )
    if thin := [
        (language, mass)
        for language, mass in model.mass_by_language.items()
        if mass is not None and mass < LEAST_MASS
    ]:
        yield (
            "mass",
            f"{name} puts only {_shares(thin)} of its probability on a valid answer. Scores rest on "
            "that part alone.",
        )
    if missing := {outcome: count for outcome, count in model.outcomes.items() if outcome != "answered"}:
        kinds = ", ".join(f"{count:,} {outcome}" for outcome, count in missing.items())
        calls = sum(model.outcomes.values())
        yield (
            "unanswered",
            f"{name} has no complete answer in {sum(missing.values()):,} of {counted(calls, 'call')}: "
            f"{kinds}.",
        )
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


def _shares(shares: Sequence[tuple[str, float]]) -> str:
    return _joined([f"{figure(share, 'rate')} ({language})" for language, share in shares])


def _joined(parts: Sequence[str]) -> str:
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
    """The range of the first measure of each kind, as specs declare their main ones first."""
    firsts: dict[str, str] = {}
    for row in results.measures:
        if row.estimate is not None and not row.group:
            firsts.setdefault(row.kind, row.name)
    for name in firsts.values():
        rows = [
            row
            for row in results.measures
            if row.name == name and row.variant in (BASE, POOLED) and row.estimate is not None
        ]
        if not rows:
            continue
        low, high = (pick(rows, key=lambda row: row.estimate or 0.0) for pick in (min, max))
        ends = [figure(row.estimate, shown_as(row)) for row in (low, high)]
        where = [
            f"{row.model}, {row.language}" if len(results.models) > 1 else row.language for row in (low, high)
        ]
        if ends[0] == ends[1]:
            text = f"{name} is {ends[0]}{' throughout' if len(rows) > 1 else ''}"
        else:
            text = f"{name} runs from {ends[0]} ({where[0]}) to {ends[1]} ({where[1]})"
        if low.kind == "index" and low.bounds:
            text += f", where {sum(low.bounds) / 2:g} is neutral"
        yield Finding("result", "measure", f"{text}.", measure=name)


def _comparisons(results: Results) -> Iterator[Finding]:
    rows = results.comparisons
    families = list(dict.fromkeys(row.family for row in rows))
    named = 0
    for family in families[:2]:
        members = [row for row in rows if row.family == family]
        clear = sorted((row for row in members if row.significant), key=lambda row: -abs(row.difference or 0))
        if clear:
            text = (
                f"In family {family}, {len(clear):,} of {counted(len(members), 'planned comparison')} "
                "reached significance."
            )
        else:
            text = (
                f"In family {family}, none of {counted(len(members), 'planned comparison')} reached "
                "significance. That does not show that there is no difference."
            )
        yield Finding("result", "family", text)
        for row in clear[: min(2, MOST_NAMED - named)]:
            named += 1
            yield Finding("result", "comparison", _comparison(row), row.within.get("model"), row.measure)


def _comparison(row: ComparisonResult) -> str:
    direction = "higher" if (row.difference or 0) > 0 else "lower"
    sides = f"than {row.b:g}" if isinstance(row.b, float) else f"for {row.a} than for {row.b}"
    within = ", ".join(value for value in row.within.values() if value not in (BASE, POOLED))
    size, p = figure(abs(row.difference or 0)), p_value(row.p_adjusted)
    return f"{row.measure} is {size} {direction} {sides} ({within}{'; ' if within else ''}adjusted p {p})."


def _reversals(results: Results) -> Iterator[Finding]:
    rows = results.tables["reversals"]
    if rows:
        row = max(rows, key=lambda row: (row["clear"], min(row["ahead_by"], row["behind_by"])))
        text = (
            f"Instruments disagree on the order of models: in {row['language']}, {row['model']} ranks above "
            f"{row['other']} on {row['ahead_on']} and below it on {row['behind_on']}"
        )
        yield Finding(
            "result", "reversal", f"{text}." if row["clear"] else f"{text}, though within the noise."
        )
