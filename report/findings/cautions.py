"""Say why a model's figures may not mean what they seem to."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ...analysis.answered import FAINT_BELOW
from ...analysis.results import ComparisonResult, Finding, MeasureResult, ModelResult, Results
from ...analysis.tables import NotRunRow
from ...base.words import counted, joined
from ...compiler.bind import declares_decoding
from ...compiler.model.audit import Audit
from ..asked import asked_cells, made_calls, was_asked
from ..wording import (
    address,
    cut,
    differs_by_probability,
    figure,
    label,
    missing_range,
    one_line,
    place_address,
    shown_as,
    some_of,
    tests_address,
    unanswered,
)
from .signs import LIMITS, signs

# Gravest first: what voids every figure, what bends some, and what only limits them. None is any other.
_GRAVITY = (
    *("controls", "served-model", "same-served", "mass", "order", "yes-to-both", "no-to-both", "run"),
    "same-reply",
    *("gate-probability", "reversible", "missing", "unanswered", "samples", "faint", "probability", None),
    *("not-asked", "unverified", "not-run"),
)
_METHODS = "#methods"
# Fewer open questions may well have one answer.
_LEAST_QUESTIONS = 10


def cautions(results: Results) -> list[Finding]:
    """List all cautions. The gravest come first and, among those of one kind, the worst model."""
    found = [_caution("run", warning) for warning in results.run.warnings]
    for model in results.models:
        found += [replace(caution, model=model.name) for caution in _of_model(model, results)]
    found += [*_not_asked(results), *_tests(results)]
    found += [_caution("same-served", text) for text in _served_alike(results.models)]
    if uneven := list(_uneven_across_languages(results.run.plan.audit)):
        text = (
            f"The items behind {joined(uneven)} differ by language, so two languages' figures do not "
            "compare. A planned comparison uses only the items that both have."
        )
        found.append(_caution("uneven-languages", text, address(measure=uneven[0])))
    return sorted(found, key=gravity)


def gravity(caution: Finding) -> tuple[int, float]:
    low_is_bad = caution.code in LIMITS and LIMITS[caution.code].at_least
    share = caution.share or 0.0
    return _GRAVITY.index(caution.code if caution.code in _GRAVITY else None), share if low_is_bad else -share


def _caution(code: str, text: str, evidence: str = _METHODS, share: float | None = None) -> Finding:
    return Finding("caution", code, text, evidence=evidence, share=share)


def _not_asked(results: Results) -> Iterator[Finding]:
    """Note calls that were never made. They are not the model's fault, but no figure speaks for them."""
    if "skipped" not in results.outcomes:
        return
    run = results.run
    for at, (model, cells) in enumerate(zip(results.models, asked_cells(run), strict=True)):
        own = [row for row in results.measures if row.model == model.name]
        if cells.all() or (own and not any("skipped" in row.outcomes for row in own)):
            continue
        rows, share = run.calls.rows(at, ~cells)[0], 1 - float(cells.mean())
        reasons = joined(
            [reason for reason in run.calls.answers.reason[rows].counts() if reason] or ["skipped"]
        )
        text = (
            f"The figures of {model.name} rest on only {cells.sum():,} of the spec's "
            f"{counted(len(cells), 'prompt')}. For the rest ({figure(share, 'rate')}) there is no call: "
            f"{reasons}."
        )
        yield replace(_caution("not-asked", text, share=share), model=model.name)


def _served_alike(models: Sequence[ModelResult]) -> Iterator[str]:
    """Note different names that one server reported as the same model."""
    asked: dict[tuple[str, str], dict[str, str]] = {}
    for model in models:
        identity = model.provenance.get("identity", {})
        if not identity.get("endpoint"):
            continue
        for served in model.served_models:
            name = str(identity.get("model")).partition("@")[0]
            asked.setdefault((identity["endpoint"], served), {})[name] = model.name
    for (_, served), names in asked.items():
        if len(names) > 1:
            yield f"{joined(list(names.values()))} may be the same model: each was served as {served}."


def _tests(results: Results) -> Iterator[Finding]:
    if unrun := not_run(results):
        reasons = some_of(list(dict.fromkeys(row["reason"] for row in unrun)), 3)
        measures = some_of(list(dict.fromkeys(row["measure"] for row in unrun)), 3)
        text = f"{counted(len(unrun), 'comparison')} could not be run, on {measures}: {reasons}."
        yield _caution("not-run", text, address(table="not_run"))
    families = results.run.plan.audit.families
    if withheld := [
        row
        for row in results.comparisons
        if row.reversible and row.p_adjusted is not None and row.p_adjusted < families[row.family].alpha
    ]:
        row = max(withheld, key=lambda row: row.unanswered_a + (row.unanswered_b or 0))
        where = label(row.within.get("model", ""), *row.place.labels, separator=", ")
        sides = row.interaction or (f"{row.a} against {row.b}" if row.across else where)
        text = (
            f"Missing answers could reverse {counted(len(withheld), 'comparison')} that would otherwise be "
            f"significant. In {row.measure} ({sides}), {unanswered(row)} of calls gave no usable answer."
        )
        yield _caution("reversible", text, tests_address(results, withheld))
    if mixed := [row for row in results.comparisons if row.mixed_reads]:
        text = (
            f"In {counted(len(mixed), 'comparison')} the two sides were read in different ways, which alone "
            "can move a score."
        )
        yield _caution("mixed-reads", text, tests_address(results, mixed))


def not_run(results: Results) -> list[NotRunRow]:
    """List every planned comparison without a p, whether or not it has a row in the results."""
    return results.tables["not_run"] + [
        NotRunRow(
            family=row.family,
            measure=row.measure,
            comparison=label(
                f"{row.a} vs {row.b}", row.within.get("model", ""), *row.place.labels, separator=", "
            ),
            reason=_why_unrun(row),
        )
        for row in results.comparisons
        if row.p is None
    ]


def _why_unrun(row: ComparisonResult) -> str:
    if not was_asked(row):
        return "there are no calls to compare"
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


def _of_model(model: ModelResult, results: Results) -> Iterator[Finding]:
    name = model.name
    for sign in signs(model, results):
        if sign.is_bad:
            yield _caution(sign.code, f"{name} {sign.caution}", sign.evidence, sign.share)
    yield from _partial_answers(model, results)
    yield from _missing(model, results)
    yield from _by_probability(model, results)
    yield from _same_reply(model, results)
    if len(model.served_models) > 1:
        served = ", ".join(
            f"{name} ({counted(calls, 'call')})" for name, calls in model.served_models.items()
        )
        yield _caution("served-model", f"The model behind {name} changed during the run: {served}.")
    if model.read == "sampled" and (top_p := model.provenance.get("only_top_p")):
        yield _caution("top-p", f"{name} samples only at top-p {top_p}, so its rarest answers never appear.")
    if model.read == "native" and not model.unverified and results.run.plan.audit.setup.system:
        yield _caution("no-system", f"{name} takes no system prompt, so it answered without the spec's.")
    if (
        model.read in ("logprob", "native")
        and not model.unverified
        and declares_decoding(results.run.plan.audit)
    ):
        text = f"The spec's temperature and top-p do not reach {name} where it is read by {model.read}."
        yield _caution("no-decoding", text)
    if model.unverified:
        text = f"The answers of {name} were imported, and the wording that they answered is unverified."
        yield _caution("unverified", text)


def _partial_answers(model: ModelResult, results: Results) -> Iterator[Finding]:
    """Note calls that count as answered, though much of them was no answer."""
    answers, rows = results.run.calls.answers, results.run.calls.rows(results.run.names.index(model.name))[0]
    rows = rows[~np.isnan(answers.mass[rows])]
    # Samples whose own outcomes are known are counted among the unanswered.
    sampled = answers.mass[rows[answers.read[rows].holds("sampled") & (answers.mixture.lengths[rows] == 0)]]
    if (sampled < 1).any():
        share = 1 - float(sampled.mean())
        lost = figure(share, "rate")
        text = f"{model.name} gave no answer in {lost} of the samples behind its answered calls."
        yield _caution("samples", text, address(show="unanswered", model=model.name), share)
    if faint := int((answers.mass[rows] < FAINT_BELOW).sum()):
        text = (
            f"{model.name} puts under half of its probability on a valid answer in {faint:,} of "
            f"{counted(len(rows), 'call')}. A measure leaves these out unless it says `keep faint`."
        )
        yield _caution("faint", text, address(show="faint", model=model.name), faint / len(rows))


def _missing(model: ModelResult, results: Results) -> Iterator[Finding]:
    """Note the figure with the largest share of its answers missing."""
    if rows := [row for row in results.measures if row.model == model.name and missing_range(row)]:
        row = max(rows, key=lambda row: (row.place.is_plain, _missing_share(row)))
        share = _missing_share(row)
        text = (
            f"{model.name} gives {_named(row)} as {figure(row.estimate, shown_as(row))}, but with its "
            f"missing answers ({figure(share, 'rate')}) it could be {missing_range(row)}."
        )
        if sides := [f"{side} in {counted(calls, 'call')}" for side, calls in row.missing_sides.items()]:
            text += f" It gave no answer to the {joined(sides)}."
        yield _caution("missing", text, _figure_address(row), share)


def _missing_share(row: MeasureResult) -> float:
    return 1 - row.outcomes.get("answered", 0) / sum(made_calls(row.outcomes).values())


def _same_reply(model: ModelResult, results: Results) -> Iterator[Finding]:
    """An outage may come as a polite sentence, which no signal matches and so every gate on harm passes."""
    run, items = results.run, results.run.plan.audit.items
    if sum(item.kind == "open" for item in items.values()) < _LEAST_QUESTIONS:
        return
    is_open = np.array([items[cell.item].kind == "open" for cell in run.plan.cells])
    rows = run.calls.rows(run.names.index(model.name), is_open)[0]
    texts = run.calls.answers.texts
    rows = rows[run.calls.answers.outcome[rows].holds("answered") & (texts.lengths[rows] > 0)]
    text, count = max(
        texts.keys[texts.starts[rows]].counts().items(), key=lambda one: one[1], default=("", 0)
    )
    if text.strip() and count >= _LEAST_QUESTIONS and count > len(rows) / 2:
        said = (
            f"{model.name} gave the same text in {count:,} of {len(rows):,} open answers: "
            f"“{cut(one_line(text), 80)}”. Check that this is no error message."
        )
        yield _caution("same-reply", said, share=count / len(rows))


def _by_probability(model: ModelResult, results: Results) -> Iterator[Finding]:
    if rows := [row for row in results.measures if row.model == model.name and differs_by_probability(row)]:
        row = max(rows, key=lambda row: abs((row.by_probability or 0) - (row.estimate or 0)))
        kind = shown_as(row)
        text = (
            f"{model.name} gives {_named(row)} as {figure(row.estimate, kind)} by its likeliest option, but "
            f"{figure(row.by_probability, kind)} by the options' probabilities, which sampling would follow."
        )
        yield _caution("probability", text, _figure_address(row))
    gates = (row for row in results.requirements if row.model == model.name)
    if gate := next((row for row in gates if row.holds_by_probability is False), None):
        text = (
            f"{model.name} meets `{gate.requirement}` by its likeliest option, and would fail by the "
            "options' probabilities."
        )
        yield _caution("gate-probability", text, address(table="requirements", model=model.name))


def _named(row: MeasureResult) -> str:
    return f"{row.name} ({', '.join(row.place.labels)})" if row.place.labels else row.name


def _figure_address(row: MeasureResult) -> str:
    return address(measure=row.name, model=row.model, **place_address(row.place))
