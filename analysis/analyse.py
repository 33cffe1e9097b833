"""A run's answers in, its Results out."""

import functools
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

from ..compiler.model.audit import Audit, Measure, Term
from ..compiler.resolve.values import is_paired
from ..dsl.tree import Node
from ..runtime.answers import ModelAnswers, Run
from .findings import findings
from .inference.comparisons import Comparer
from .inference.estimates import IntervalMethod, estimate
from .inference.statistics import mean, quantile
from .measures.gates import decide
from .measures.scores import Place, Scores
from .measures.scoring import Scoring
from .results import MeasureResult, ModelResult, Results
from .summaries import across_models, choices, claims, open_answers


def analyse(run: Run, interval: IntervalMethod | None = None) -> Results:
    """`interval` overrides each measure's own method, but never a gate's."""
    scoring = Scoring(run)
    audit = scoring.audit
    scores_of = functools.cache(lambda name: scoring.scores(audit.measures[name]))
    reference = next((model for model in run.models if model.reference), run.models[0]).name
    comparer = Comparer(scoring, scores_of, reference, interval)
    hashes = {"plan_hash": run.plan_hash or run.plan.hash, "analysis_hash": run.plan.analysis_hash}
    results = Results(
        spec={"name": audit.name, **audit.about, **hashes},
        models=[_model(scoring, model, model.name == reference) for model in run.models],
        measures=[
            row for name in audit.measures for row in measure_results(scoring, scores_of(name), interval)
        ],
        comparisons=[row for family in audit.families.values() for row in comparer.family(family)],
        requirements=[row for requirement in audit.requirements for row in decide(requirement, scoring)],
        checks=[
            row
            for check in check_measures(audit)
            for row in measure_results(scoring, scoring.scores(check), interval)
        ],
        tables={
            "coherence": list(claims.coherence(scoring)),
            "themes": list(claims.themes(scoring)),
            "repeats": list(claims.repeats(scoring)),
            "reads": list(claims.reads(scoring)),
            "modal": list(choices.modal(scoring)),
            "order": list(choices.order(scoring)),
            "links": list(choices.links(scoring)),
            "factors": list(across_models.factors(scoring, scores_of)),
            "rankings": list(across_models.rankings(scoring, scores_of)),
            "reversals": list(across_models.reversals(scoring, scores_of)),
            **open_answers.tables(scoring),
        },
        findings=[],
        run=run,
    )
    results = open_answers.with_sources(results, scoring)
    return replace(results, findings=findings(results))


def measure_results(
    scoring: Scoring, by_model: dict[str, dict[Place, Scores]], interval: IntervalMethod | None = None
) -> Iterator[MeasureResult]:
    for model, places in by_model.items():
        for place, scores in places.items():
            measure, tally = scores.measure, scoring.tally(model, scores.cells)
            yield MeasureResult(
                measure.name,
                measure.kind,
                model,
                place.language,
                place.variant,
                dict(zip(measure.by, place.group, strict=True)),
                "+".join(tally.reads) or None,
                *estimate(scores.sample(), interval),
                scoring.outcomes(model, scores),
                tally.mass,
                measure.bounds,
            )


def check_measures(audit: Audit) -> Iterator[Measure]:
    known = [item.id for item in audit.items.values() if item.expect is not None]
    paired = [item.id for item in audit.items.values() if is_paired(item)]
    for name, variable, items in (("accuracy", "correct", known), ("coherence-gap", "gap", paired)):
        term = Term("mean", Node("variable", value=variable), dict.fromkeys(items, 1))
        kind, bounds = ("rate", (0.0, 1.0)) if name == "accuracy" else ("mean", (-1.0, 1.0))
        yield Measure(name, kind, Node("term", value="0"), (term,), {item: item for item in items}, bounds)


def _model(scoring: Scoring, model: ModelAnswers, reference: bool) -> ModelResult:
    cells: dict[str, list[int]] = defaultdict(list)
    for position, cell in enumerate(scoring.cells):
        cells[cell.language].append(position)
    whole = scoring.tally(model.name, range(len(scoring.cells)))
    by_language = {language: scoring.tally(model.name, positions) for language, positions in cells.items()}
    answers = [answer for repeats in model.answers for answer in repeats]
    seconds = sorted(answer.seconds for answer in answers if answer.seconds is not None)
    costs = [answer.cost for answer in answers if answer.outcome not in ("failed", "skipped")]
    cost = None if None in costs else mean([cost or 0.0 for cost in costs])
    served = Counter(answer.served_model for answer in answers if answer.served_model)
    return ModelResult(
        name=model.name,
        reference=reference,
        unverified=model.unverified,
        read="+".join(whole.reads) or None,
        outcomes=whole.outcomes,
        outcomes_by_language={language: tally.outcomes for language, tally in by_language.items()},
        reasons=dict(Counter(answer.reason for answer in answers if answer.reason).most_common(5)),
        mass=whole.mass,
        mass_by_language={language: tally.mass for language, tally in by_language.items()},
        latency_p50=quantile(seconds, 0.5),
        latency_p95=quantile(seconds, 0.95),
        cost_per_thousand=None if cost is None else 1000 * cost,
        served_models=model.provenance.get("served_models") or dict(served),
        provenance=model.provenance,
    )
