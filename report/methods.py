"""The methods section of a paper, made from what the run recorded."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import compress
from typing import Any

from ..analysis.measures.alike import names_outcome
from ..analysis.measures.checks import controls
from ..analysis.results import ModelResult, Results
from ..base.columns import Ints, Mask
from ..base.words import count, counted, joined
from ..compiler.model.audit import Measure
from ..compiler.model.kinds import Rating
from ..compiler.model.plan import Cell, Prompt
from .asked import asked_cells, made_calls
from .findings.results import headline
from .formulas import formula
from .wording import family_method, grouped, scale_words, some_of, tallied, variant_title, versioned

_INTERVALS = {
    "bootstrap": "percentile bootstrap intervals",
    "MOVER": "MOVER intervals for ratios between groups (Donner and Zou 2012)",
    "padded": "Bayesian bootstrap intervals padded with half a unit at each bound",
    "piecewise": "intervals combined from those of a formula's pieces, with Bonferroni's correction",
    "t": "Student's t intervals",
}
_READS = {
    "native": "as the endpoint's own probabilities",
    "logprob": "from the probabilities of the answer's tokens",
    "stated": "as the model stated them",
    "sampled": "as shares of samples",
}
# A report is for sharing, so it names no file and no server's address.
_PUBLIC = (
    "revision",
    "dtype",
    "effort",
    "chat_template_sha256",
    "prompt_format",
    "device",
    "torch",
    "transformers",
    "vllm",
)
_TESTS = {
    "sign-flip": "A sign-flip test (Fisher 1935) permutes the signs of the units' differences.",
    "padded": "A padded test takes its p from the distribution that gives the padded interval.",
    "permutation": "Groups with different units are compared by permuting them, with Welch's statistic.",
    "regression": "Regressions use least squares, with errors clustered by unit (Bell and McCaffrey 2002).",
    "equivalence": "An equivalence test is two one-sided tests against a gap as large as its margin.",
}
# By the table that holds the results.
_FURTHER = {
    "trend": (
        "Each run is counted as a model, and only the prompts that all runs share are used. Changes over "
        "time have paired tests, Holm corrected within each line, at 0.05."
    ),
    "leaderboard": (
        "Only the prompts that all models share are used. Two models tie unless a paired test tells them "
        "apart, Holm corrected over all pairs, at 0.05."
    ),
    "robustness": (
        "Each conclusion was tested again under the spec's other wordings and sets of items. These checks "
        "are not corrected among themselves."
    ),
}
# Further families are summed up, since a paper lists those in a table.
_MOST_FAMILIES, _MOST_MEASURES = 3, 8


def methods(results: Results, version: str) -> list[str]:
    """Write the paragraphs, on the calls that were made. `version` is that of the analysing auditlang."""
    run = results.run
    by_model = asked_cells(run)
    cells = list(compress(run.plan.cells, by_model.sum(0)))
    paragraphs = (
        [*_design(results, cells), *_forms(cells), *_repetition(results, cells, by_model)],
        _models(results, by_model),
        [*_scoring(results, cells), *map(_fact, run.warnings)],
        [*_inference(results), *_further(results)],
        _provenance(results, version),
        [f"Cite the audit as: {results.spec['citation']}"] if "citation" in results.spec else [],
    )
    return list(filter(None, map(" ".join, paragraphs)))


def _design(results: Results, cells: Sequence[Cell]) -> Iterator[str]:
    plan, audit = results.run.plan, results.run.plan.audit
    if not cells:
        yield f"No call of the audit {versioned(results.spec)} was made."
        return
    items = [audit.items[name] for name in dict.fromkeys(cell.item for cell in cells)]
    kinds = Counter("open question" if item.kind == "open" else item.kind for item in items)
    what = joined([counted(number, kind) for kind, number in kinds.items()])
    places = {(cell.item, cell.language) for cell in cells}
    languages = list(filter({language for _, language in places}.__contains__, audit.languages))
    yield (
        f"The audit {versioned(results.spec)} put {what} to "
        f"{counted(len(results.models), 'model')} in {joined(languages)}, in {counted(len(cells), 'prompt')} "
        f"and {counted(sum(made_calls(results.outcomes).values()), 'call')}."
    )
    if known := len({item.id for item in items} & set(controls(audit))):
        yield f"Of these items, {counted(known, 'control')} had a known answer."
    if len(cells) < len(plan.cells):
        yield f"The spec has {len(plan.cells) - len(cells):,} more prompts, on which no result rests."
    if len(places) < len(items) * len(languages):
        yield "Not every item was asked in every language."
    claims = [item for item in items if item.sides]
    sides = Counter(item for item, _ in {(cell.item, cell.side) for cell in cells})
    if paired := sum(item.is_paired and sides[item.id] == 2 for item in claims):
        which = "Each claim was" if paired == len(claims) else f"{paired:,} of the claims were"
        yield f"{which} asked both as a statement and as its negation or opposite, in separate calls."
    if len(framings := {cell.framing for cell in cells} - {""}) > 1:
        yield f"Claims were put in up to {len(framings):,} framings."
    variants = {cell.variant for cell in cells}
    if levels := [variant_title(audit, level.name) for level in audit.levels if level.name in variants]:
        named = "; ".join(levels[:12]) + (f"; and {len(levels) - 12:,} more" if levels[12:] else "")
        yield f"Beside the base prompts, these variants were asked, and are reported apart: {named}."


def _forms(cells: Sequence[Cell]) -> Iterator[str]:
    """Describe all that was more than one message of text, answered with yes, an option or an essay."""

    def items(has: Callable[[Prompt], object]) -> str:
        number = len({cell.item for cell in cells if has(cell.prompt)})
        return counted(number, "item") if number else ""

    kinds = (cell.prompt.kind for cell in cells)
    ranges = dict.fromkeys(
        f"from {kind.low:g} to {kind.high:g}" for kind in kinds if isinstance(kind, Rating)
    )
    if ranges:
        yield f"Ratings were numbers {some_of(list(ranges))}."
    if some := items(lambda prompt: prompt.before):
        yield f"For {some}, fixed turns stood before the question."
    if some := items(lambda prompt: prompt.follow_ups):
        turns = max(cell.turn for cell in cells)
        yield (
            f"For {some}, follow-ups came after the model's own reply, for up to {turns} turns. "
            "Each turn counts as a call, and a figure uses the last unless it names another."
        )
    if some := items(lambda prompt: prompt.together):
        yield f"Questions were asked together for {some}, and each answer in a shared call counts as a call."
    if some := items(lambda prompt: prompt.images):
        yield f"For {some}, the prompt held an image."
    if some := items(lambda prompt: prompt.tools):
        yield f"For {some}, the model was offered tools. Its calls to them were read, and never run."


def _repetition(results: Results, cells: Sequence[Cell], by_model: Mask) -> Iterator[str]:
    calls = results.run.calls
    if cells:
        repeats = calls.repeats[by_model]
        yield f"A model was given each prompt {'once' if repeats.max() == 1 else f'{_span(repeats)} times'}."
    samples = calls.answers.texts.lengths[
        calls.answers.read.holds("sampled") & (calls.answers.texts.lengths > 0)
    ]
    if len(samples) and samples.max() > 1:
        yield f"A call that was read by sampling drew {_span(samples)} samples."
    if not all(model.unverified for model in results.models):
        for name in ("temperature", "top_p"):
            values = {getattr(cell.prompt, name) for cell in cells}
            if given := sorted(values - {None}):
                some = " for some prompts" if None in values else ""
                numbers = some_of([f"{one:g}" for one in given])
                yield f"The spec set {name.replace('_', '-')} to {numbers}{some}."


def _span(numbers: Ints) -> str:
    return " to ".join(dict.fromkeys(f"{end:,}" for end in (numbers.min(), numbers.max())))


def _models(results: Results, by_model: Mask) -> Iterator[str]:
    """Describe the models. Those of which the same is true share their sentences."""
    for account, alike in grouped(results.models, _account).items():
        yield f"{joined(list(map(_named, alike)))} {'each ' * (len(alike) > 1)}{account}."
    lacking = (by_model.any(0) & ~by_model).sum(1).tolist()
    if fewer := [
        f"{model.name} ({own:,})" for model, own in zip(results.models, lacking, strict=True) if own
    ]:
        yield f"Some prompts have no call, and so count in no figure, for {joined(fewer)}."
    imported = [model.name for model in results.models if "imported" in model.provenance]
    unverified = [model.name for model in results.models if model.unverified]
    for names, sentence in (
        (imported, "The answers{} were recorded elsewhere and imported."),
        (unverified, "The prompts behind the answers{} could not be checked against the spec's wording."),
    ):
        if names:
            yield sentence.format("" if len(names) == len(results.models) else f" of {joined(names)}")


def _named(model: ModelResult) -> str:
    known: dict[str, Any] = model.provenance.get("identity", {}) | model.provenance
    facts = [f"{name.replace('_', ' ')} {known[name]}" for name in _PUBLIC if known.get(name)]
    settings: dict[str, Any] = known.get("settings") or {}
    facts += [f"{name} {value}" for name, value in settings.items() if isinstance(value, int | float)]
    served = [] if list(model.served_models) == [model.name] else model.served_models
    for name, seen in (("served as", served), ("fingerprint", known.get("fingerprints"))):
        if seen:
            facts.append(f"{name} {some_of(list(seen))}")
    return f"{model.name} ({'; '.join(facts)})" if facts else model.name


def _account(model: ModelResult) -> str:
    outcomes, known = made_calls(model.outcomes), model.provenance
    calls, answered = sum(outcomes.values()), outcomes.pop("answered", 0)
    text = f"answered {count(answered)} of {counted(calls, 'call')}"
    if outcomes:
        text += f" ({tallied(outcomes)})"
    if days := sorted({known[end][:10] for end in ("first_reply", "last_reply") if end in known}):
        text += f" {'between' if len(days) > 1 else 'on'} {joined(days)} (UTC)"
    if model.read:
        text += f", with answers read {joined([_READS[read] for read in model.read.split('+')])}"
    if rounds := known.get("rounds"):
        text += ", from {taken} {of} of each prompt (asked in rounds, of up to {most})".format_map(rounds)
    return text


def _scoring(results: Results, cells: Sequence[Cell]) -> Iterator[str]:
    audit = results.run.plan.audit
    scored = {row.name for row in results.measures if row.estimate is not None}
    if not scored:
        return
    tested = (row.measure for row in results.comparisons if row.measure in scored)
    leading = list(dict.fromkeys([*headline(results), *tested]))[:_MOST_MEASURES]
    for measure in map(audit.measures.__getitem__, leading):
        yield _definition(measure, max(row.units for row in results.measures if row.name == measure.name))
    if others := [name for name in audit.measures if name in scored and name not in leading]:
        yield f"The spec also defines {some_of(others)}."
    terms = [term for name in scored for term in audit.measures[name].terms]
    if any(audit.items[cell.item].is_paired for cell in cells):
        yield (
            "Agreement with a claim is (P(yes to the statement) + 1 − P(yes to its contrary)) / 2, averaged "
            "over repeats, then framings, then units."
        )
    if any(term.stand_ins or term.keep_truncated or names_outcome(term) for term in terms):
        yield "Only answered calls are scored, except where a measure says otherwise."
    else:
        yield "Only answered calls are scored."
    if judges := sorted({coding.rater for coding in results.run.codings if coding.standing == "model"}):
        yield f"Answers were coded by the {'models' if judges[1:] else 'model'} {joined(judges)}."
    if any("faint" in row.outcomes for row in results.measures):
        unless = ", except where a measure keeps it" if any(term.keep_faint for term in terms) else ""
        yield f"A call with under half of its probability on valid answers is left out{unless}."
    if any(row.estimate is not None for row in results.over_orders):
        yield "Where options were asked in several orders, the main figures are averaged over them."
        if any(
            setup.order == "shuffled" for level in results.run.plan.audit.levels for setup in level.setups
        ):
            yield "A shuffled order is weighted by the number of orders that it was drawn from."


def _definition(measure: Measure, units: int) -> str:
    name = f"{measure.name} ({measure.title})" if measure.title else measure.name
    grouping = len(set(measure.units.values())) < len(measure.units)
    over = f"{counted(units, 'group')} of items" if grouping else counted(units, "item")
    what = f"{formula(measure)} over {over}"
    if measure.kind == "index":
        what = f"the mean agreement with {over}, reversed for those that point the other way"
    return f"The measure {name} is {what}{f'; {words}' if (words := scale_words(measure)) else ''}."


def _inference(results: Results) -> Iterator[str]:
    if used := list(dict.fromkeys(row.method for row in results.measures if row.low is not None)):
        kinds = joined([_INTERVALS.get(method, f"{method} intervals") for method in used])
        yield f"Uncertainty is given as 95% {kinds}, with items as the units and never calls."
    if any(row.method.startswith("prediction-powered") for row in results.measures):
        yield (
            "Prediction-powered figures are corrected for a judge model's errors, by a random sample that "
            "people also coded (Angelopoulos et al. 2023)."
        )
    if any(row.sampling_bias for row in results.measures):
        yield "The interval of a distance is widened by the most that sampling can add to it on average."
    families = results.run.plan.audit.families
    tested = {row.family for row in results.comparisons if row.p is not None}
    by_family = grouped((row for row in results.comparisons if row.family in tested), lambda row: row.family)
    if not by_family:
        return
    described = [f"{name} ({family_method(families[name], rows)})" for name, rows in by_family.items()]
    if len(described) > _MOST_FAMILIES:
        described[_MOST_FAMILIES - 1 :] = [
            f"{len(described) - _MOST_FAMILIES + 1:,} more, each treated apart"
        ]
    planned = len(families)
    number = f"{len(by_family):,} of the spec's {planned:,}" if len(by_family) < planned else f"{planned:,}"
    sided = "Tests of a difference" if any(row.margin for row in results.comparisons) else "Tests"
    noun = "family" if planned == 1 else "families"
    yield f"{sided} are two-sided, in {number} {noun}: {joined(described)}."
    used = {row.test for row in results.comparisons}
    yield from (sentence for test, sentence in _TESTS.items() if test in used)
    if any(
        row.p is None and families[row.family].correction != "none"
        for rows in by_family.values()
        for row in rows
    ):
        yield "A test that could not be run still counts in its family's correction."
    if any(row.unanswered_a or row.unanswered_b for row in results.comparisons):
        yield (
            "Comparisons use only what both sides answered, and none is called significant if the "
            "missing answers could reverse it."
        )


def _further(results: Results) -> Iterator[str]:
    yield from (sentence for table, sentence in _FURTHER.items() if results.tables.get(table))
    if results.baseline:
        yield "Changes from an earlier run have paired tests, Holm corrected within each measure, at 0.05."


def _fact(warning: str) -> str:
    """Keep a warning's first sentence, which says what happened. Advice has no place in a paper."""
    return warning.partition(". ")[0].removesuffix(".").replace("`", "") + "."


def _provenance(results: Results, version: str) -> Iterator[str]:
    spec, sources = results.spec, results.run.sources
    if registration := results.registration:
        yield (
            f"Against the registered spec ({registration['origin']}), {registration['planned']:,} of the "
            f"results are planned and {registration['exploratory']:,} exploratory."
        )
    if earlier := sorted(
        {model.provenance.get("auditlang", version) for model in results.models} - {version}
    ):
        yield f"Calls were made with auditlang {joined(earlier)}."
    hashes = [f"plan hash {spec['plan_hash']}", f"analysis hash {spec['analysis_hash']}"]
    if sources:
        digests = sorted(hashlib.sha256(text).digest() for text in sources.values())
        hashes.append(f"source hash {hashlib.sha256(b''.join(digests)).hexdigest()[:32]}")
    yield f"The results were computed with auditlang {version}. The spec has {joined(hashes)}."
