"""Say why a model's figures may not mean what they seem to."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...analysis.measures.terms import LEAST_MASS
from ...analysis.results import POOLED, Finding, ModelResult, Results
from ...base.words import counted, joined
from ...compiler.model.audit import BASE, Audit
from ..wording import figure

LEAST_ACCURACY = 0.8
LEAST_STABLE = 0.75
MOST_INCOHERENT = 0.25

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
    sampled, scored = (answers.mass[rows[answers.read[rows].holds(read)]] for read in ("sampled", "logprob"))
    if (sampled < 1).any():
        share = figure(1 - float(sampled.mean()), "rate")
        yield "samples", f"{model.name} gave no answer in {share} of the samples behind its answered calls."
    # A low mean has a caution of its own.
    hidden = all(mass is None or mass >= LEAST_MASS for mass in model.mass_by_language.values())
    if hidden and (faint := int((scored < LEAST_MASS).sum())):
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
        "puts only {} of its probability on a valid answer. Scores rest on that part alone.",
    )
    missing = {outcome: count for outcome, count in model.outcomes.items() if outcome != "answered"}
    if calls := sum(model.outcomes.values()):
        kinds = ", ".join(f"{count:,} {outcome}" for outcome, count in missing.items())
        caution = f"has no complete answer in {sum(missing.values()):,} of {counted(calls, 'call')}: {kinds}."
        yield Sign("unanswered", sum(missing.values()) / calls, caution if missing else "")


def _least(code: str, by_language: Mapping[str, float | None], least: float, caution: str) -> Iterator[Sign]:
    if shares := [(language, share) for language, share in by_language.items() if share is not None]:
        poor = [(language, share) for language, share in shares if share < least]
        yield Sign(code, min(share for _, share in shares), caution.format(_shares(poor)) if poor else "")


def _shares(shares: Sequence[tuple[str, float]]) -> str:
    return joined([f"{figure(share, 'rate')} ({language})" for language, share in shares])
