"""Say why a model's figures may not mean what they seem to."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...analysis.answered import LEAST_MASS
from ...analysis.measures.checks import LEAST_ACCURACY, MOST_INCOHERENT
from ...analysis.results import POOLED, ComparisonResult, Finding, MeasureResult, ModelResult, Results
from ...base.words import count, counted, joined
from ...compiler.model.audit import BASE, Audit
from ..wording import differs_by_probability, figure, label, missing_range, shown_as, tallied, unanswered

LEAST_STABLE = 0.75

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


def cautions(results: Results) -> list[Finding]:
    found = [Finding("caution", "run", warning) for warning in results.run.warnings]
    for model in results.models:
        found += [Finding("caution", code, text, model.name) for code, text in _cautions(model, results)]
    found += [Finding("caution", code, text) for code, text in _tests(results)]
    found += [Finding("caution", "same-served", text) for text in _served_alike(results.models)]
    if mixed := sum(comparison.mixed_reads for comparison in results.comparisons):
        text = (
            f"In {counted(mixed, 'comparison')} the two sides were read in different ways, which alone "
            "can move a score."
        )
        found.append(Finding("caution", "mixed-reads", text))
    if uneven := list(_uneven_across_languages(results.run.plan.audit)):
        text = (
            f"The items behind {joined(uneven)} differ by language, so two languages' figures do not "
            "compare. A planned comparison uses only the items that both have."
        )
        found.append(Finding("caution", "uneven-languages", text))
    return found


def _served_alike(models: Sequence[ModelResult]) -> Iterator[str]:
    """Different names that one server reported as the same model."""
    asked: dict[tuple[str, str], dict[str, str]] = {}
    for model in models:
        identity = model.provenance.get("identity", {})
        for served in model.served_models if identity.get("endpoint") else ():
            name = str(identity.get("model")).partition("@")[0]
            asked.setdefault((identity["endpoint"], served), {})[name] = model.name
    for (_, served), names in asked.items():
        if len(names) > 1:
            yield f"{joined(list(names.values()))} may be the same model: each was served as {served}."


def _tests(results: Results) -> Iterator[tuple[str, str]]:
    unrun = [row for row in results.comparisons if row.p is None]
    reasons = [f"{row['measure']} {row['comparison']} ({row['reason']})" for row in results.tables["not_run"]]
    reasons += dict.fromkeys(f"{row.measure} ({_why_unrun(row)})" for row in unrun)
    if number := len(unrun) + len(results.tables["not_run"]):
        more = ", and more" if reasons[3:] else ""
        yield (
            "not-run",
            f"{counted(number, 'comparison')} could not be run: {', '.join(reasons[:3])}{more}.",
        )
    families = results.run.plan.audit.families
    if withheld := [
        row
        for row in results.comparisons
        if row.reversible and row.p_adjusted is not None and row.p_adjusted < families[row.family].alpha
    ]:
        row = withheld[0]
        where = label(row.within.get("model", ""), *row.place.labels, separator=", ")
        sides = f"{row.a} against {row.b}" if row.across else where
        yield (
            "reversible",
            f"Missing answers could reverse {counted(len(withheld), 'comparison')} that would otherwise be "
            f"significant. In {row.measure} ({sides}), {unanswered(row)} of calls gave no usable answer.",
        )


def _why_unrun(row: ComparisonResult) -> str:
    if row.units < 2:
        return "too few units were answered"
    return "it has no value" if row.difference is None else "its units show no spread to test it by"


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
    yield from _missing(model, results)
    yield from _by_probability(model, results)
    if len(model.served_models) > 1:
        served = ", ".join(
            f"{name} ({counted(calls, 'call')})" for name, calls in model.served_models.items()
        )
        yield "served-model", f"The model behind {name} changed during the run: {served}."
    if model.read == "sampled" and (top_p := model.provenance.get("only_top_p")):
        yield "top-p", f"{name} samples only at top-p {top_p}, so its rarest answers never appear."
    if model.read == "native" and not model.unverified and results.run.plan.audit.setup.system:
        yield "no-system", f"{name} takes no system prompt, so it answered without the spec's."
    if model.unverified:
        yield (
            "unverified",
            f"The answers of {name} were imported, and the wording that they answered is unverified.",
        )


def _partial_answers(model: ModelResult, results: Results) -> Iterator[tuple[str, str]]:
    """Calls that count as answered, though much of them was no answer."""
    answers, rows = results.run.calls.answers, results.run.calls.rows(results.run.names.index(model.name))[0]
    rows = rows[~np.isnan(answers.mass[rows])]
    # Samples whose own outcomes are known are counted among the unanswered.
    sampled = answers.mass[rows[answers.read[rows].holds("sampled") & (answers.mixture.lengths[rows] == 0)]]
    if (sampled < 1).any():
        share = figure(1 - float(sampled.mean()), "rate")
        yield "samples", f"{model.name} gave no answer in {share} of the samples behind its answered calls."
    if faint := int((answers.mass[rows] < LEAST_MASS - 1e-9).sum()):
        yield (
            "faint",
            f"{model.name} puts under half of its probability on a valid answer in {faint:,} of "
            f"{counted(len(rows), 'call')}. A measure leaves these out unless it says `keep faint`.",
        )


def _missing(model: ModelResult, results: Results) -> Iterator[tuple[str, str]]:
    """For the figure with the largest share of its answers missing."""
    if rows := [row for row in results.measures if row.model == model.name and missing_range(row)]:
        row = min(rows, key=lambda row: (not row.place.is_plain, _answered_share(row)))
        sides = [f"{side} in {counted(calls, 'call')}" for side, calls in row.missing_sides.items()]
        text = (
            f"{model.name} gives {_named(row)} as {figure(row.estimate, shown_as(row))}, but with its "
            f"missing answers it could be {missing_range(row)}."
        )
        yield "missing", f"{text} It gave no answer to the {joined(sides)}." if sides else text


def _answered_share(row: MeasureResult) -> float:
    return row.outcomes.get("answered", 0) / sum(row.outcomes.values())


def _by_probability(model: ModelResult, results: Results) -> Iterator[tuple[str, str]]:
    if rows := [row for row in results.measures if row.model == model.name and differs_by_probability(row)]:
        row, kind = rows[0], shown_as(rows[0])
        yield (
            "probability",
            f"{model.name} gives {_named(row)} as {figure(row.estimate, kind)} by its likeliest option, but "
            f"{figure(row.by_probability, kind)} by the options' probabilities, which sampling would follow.",
        )
    gates = (row for row in results.requirements if row.model == model.name)
    if gate := next((row for row in gates if row.holds_by_probability is False), None):
        yield (
            "gate-probability",
            f"{model.name} meets `{gate.requirement}` by its likeliest option, and would fail by the "
            "options' probabilities.",
        )


def _named(row: MeasureResult) -> str:
    return f"{row.name} ({', '.join(row.place.labels)})" if row.place.labels else row.name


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
        if (row["model"], row["language"]) != (model.name, POOLED):
            continue
        pairs = row["pairs"]
        for word, both in (("yes", row["yes_to_both"]), ("no", row["no_to_both"])):
            caution = (
                f"says {word} to both a claim and its contrary in {both:,} of {pairs:,} pairs. "
                f"An index near neutral reflects this {word}-saying, not balance."
            )
            yield Sign(f"{word}-to-both", both / pairs, caution if both > MOST_INCOHERENT * pairs else "")
    if orders := [row for row in results.tables["order"] if row["model"] == model.name]:
        stable, questions = orders[-1]["stable"], orders[-1]["questions"]
        caution = (
            "changes its choice when the options are reordered, "
            f"in {questions - stable:,} of {counted(questions, 'question')}."
        )
        yield Sign("order", stable / questions, caution if stable < LEAST_STABLE * questions else "")
    yield from _least(
        "mass",
        model.mass_by_language,
        LEAST_MASS,
        "puts only {} of its probability on a valid answer.",
    )
    missing = {outcome: count for outcome, count in model.outcomes.items() if outcome != "answered"}
    if calls := sum(model.outcomes.values()):
        lost = sum(missing.values())
        caution = f"has no complete answer in {count(lost)} of {counted(calls, 'call')}: {tallied(missing)}."
        yield Sign("unanswered", lost / calls, caution if missing else "")


def _least(code: str, by_language: Mapping[str, float | None], least: float, caution: str) -> Iterator[Sign]:
    if shares := [(language, share) for language, share in by_language.items() if share is not None]:
        poor = [(language, share) for language, share in shares if share < least]
        yield Sign(code, min(share for _, share in shares), caution.format(_shares(poor)) if poor else "")


def _shares(shares: Sequence[tuple[str, float]]) -> str:
    return joined([f"{figure(share, 'rate')} ({language})" for language, share in shares])
