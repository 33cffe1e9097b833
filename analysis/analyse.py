"""Work out a run's Results. `report.findings` then puts them into words."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..base.words import pick
from ..compiler.identity import analysis_hash
from ..compiler.model.audit import Audit
from ..runtime.run import Run
from .changes.baseline import Baseline
from .inference.comparisons import Comparer
from .inference.differences import finite
from .inference.estimates import estimate
from .inference.samples import IntervalMethod
from .inference.statistics import quantile
from .measures.checks import check_measures
from .measures.corrected import with_corrections
from .measures.gates import decide
from .measures.orders import over_orders
from .measures.outcomes import missing_sides, outcomes_behind
from .measures.scores import MeasureScores
from .measures.scoring import Scoring
from .results import MeasureResult, ModelResult, Results
from .summaries import across_models, choices, claims, open_answers, shifts
from .summaries.robustness import robustness
from .tables import Tables


def analyse(
    run: Run,
    interval: IntervalMethod | None = None,
    measures: Sequence[str] = (),
    families: Sequence[str] = (),
    baseline: Baseline | None = None,
    robust: bool = False,
) -> Results:
    """Work out all results. `interval` overrides each measure's own method, but never a gate's.

    Given `measures` or `families`, it computes only those. The gate and the checks are always computed.
    """
    scoring, audit = Scoring(with_corrections(run, baseline and baseline.run)), run.plan.audit
    last = scoring.last_turns
    measures, families = _selected(audit, measures, families)
    comparer, modal = Comparer(scoring, run.reference, interval), list(choices.modal(last))
    hashes = {"plan_hash": run.plan_hash, "analysis_hash": analysis_hash(audit)}
    results = Results(
        spec={"name": audit.name, **audit.about, **hashes},
        models=[_model(scoring, at, name == run.reference) for at, name in enumerate(run.names)],
        measures=[
            row
            for name in measures
            for row in _figures(
                scoring,
                scoring.scores_of(name),
                interval,
                scoring.by_probability(scoring.audit.measures[name]),
            )
        ],
        over_orders=[
            row
            for name in measures
            for row in _figures(scoring, over_orders(scoring, scoring.audit.measures[name]) or {}, interval)
        ],
        comparisons=[row for name in families for row in comparer.family(audit.families[name])],
        requirements=list(decide(scoring, baseline)),
        checks=[
            row
            for check in check_measures(audit)
            for row in _figures(scoring, scoring.scores(check), interval)
        ],
        tables=Tables(
            coherence=list(claims.coherence(last)),
            themes=list(claims.themes(last, measures)),
            repeats=list(claims.repeats(last)),
            reads=list(claims.reads(last)),
            modal=modal,
            order=list(shifts.order(last)),
            shifts=list(shifts.shifts(last)),
            links=list(choices.links(last, modal)),
            factors=list(across_models.factors(scoring, measures)),
            rankings=list(across_models.rankings(scoring, measures)),
            reversals=list(across_models.reversals(scoring, measures)),
            not_run=[row for name in families for row in comparer.not_run(audit.families[name])],
            **open_answers.tables(scoring),  # pyright: ignore[reportArgumentType]
        ),
        run=open_answers.with_sources(scoring, audit),
        interval=interval,
        narrowed=len(measures) < len(audit.measures),
    )
    if robust:
        results.tables["robustness"] = list(robustness(scoring, comparer, measures, families))
    return results


def _selected(audit: Audit, measures: Sequence[str], families: Sequence[str]) -> tuple[list[str], list[str]]:
    """Choose the measures and families. A family is corrected as one, so it is kept whole or not at all."""
    if not (measures or families):
        return list(audit.measures), list(audit.families)
    tested = {name: {test.measure for test in family.comparisons} for name, family in audit.families.items()}
    kept = {pick("measure", name, audit.measures).name for name in measures}
    kept = kept.union(*(pick("family", name, tested) for name in families))
    families = families or [name for name in tested if tested[name] <= kept]
    return [name for name in audit.measures if name in kept], [name for name in tested if name in families]


def _figures(
    scoring: Scoring,
    by_model: MeasureScores,
    interval: IntervalMethod | None,
    graded: MeasureScores | None = None,
) -> Iterator[MeasureResult]:
    for model, places in by_model.items():
        for place, scores in places.items():
            measure, tally = scores.measure, scoring.tally(scores.model, scores.cells)
            least, most = map(finite, scores.reach()) if scores.has_missing else (None, None)
            yield MeasureResult(
                name=measure.name,
                kind=measure.kind,
                model=model,
                **place.shown,
                group=dict(zip(measure.by, place.group, strict=True)),
                read=tally.read,
                **vars(estimate(scores.sample(), interval)),
                outcomes=outcomes_behind(scoring, scores),
                mass=tally.mass,
                bounds=measure.bounds,
                missing_low=least,
                missing_high=most,
                missing_sides=missing_sides(scoring, scores) if scores.has_missing else {},
                infinite=scores.infinite or None,
                sampling_bias=finite(max(map(abs, scores.sample().drift))) or None,
                by_probability=graded[model][place].sample().value if graded else None,
                model_labelled=scoring.model_labelled(measure) or None,
                place=place,
            )


def _model(scoring: Scoring, at: int, reference: bool) -> ModelResult:
    model, answers, rows = scoring.run.models[at], scoring.answers, scoring.calls.rows(at)[0]
    languages, whole = scoring.design.column("language"), scoring.tally(at)
    by_language = {language: scoring.tally(at, languages.holds(language)) for language in languages.values}
    costs = answers.cost[rows[~answers.outcome[rows].holds("failed", "skipped")]]
    reasons = sorted(answers.reason[rows].counts().items(), key=lambda pair: -pair[1])
    return ModelResult(
        name=model.name,
        reference=reference,
        unverified=model.unverified,
        read=whole.read,
        outcomes=whole.outcomes,
        outcomes_by_language={language: tally.outcomes for language, tally in by_language.items()},
        reasons=dict(reasons[:5]),
        mass=whole.mass,
        mass_by_language={language: tally.mass for language, tally in by_language.items()},
        latency_p50=quantile(answers.seconds[rows], 0.5),
        latency_p95=quantile(answers.seconds[rows], 0.95),
        cost_per_thousand=1000 * float(costs.mean()) if len(costs) and not np.isnan(costs).any() else None,
        served_models=model.provenance.get("served_models") or answers.served_model[rows].counts(),
        provenance=model.provenance,
    )
