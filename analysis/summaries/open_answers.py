"""What a report says of open answers: counts of signals, rubrics and codes, and who gave the codes."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

from ...base.words import counted, listed
from ...compiler.model.audit import Audit
from ...compiler.model.signals import possible_marks
from ...runtime.answers import EMPTY, UNREAD_BY_JUDGE
from ...runtime.run import Run
from ..measures.scoring import Scoring
from ..tables import Record
from ..text.coding import MODEL_LABELLED
from ..text.written import written

_PLACE = ("model", "language", "variant")


def tables(scoring: Scoring) -> dict[str, list[Record]]:
    books = scoring.valuer.books.values()
    return {
        **_counts(scoring),
        "codes": [record for book in books for record in book.counts()],
        "agreement": [record for book in books for record in book.agreement()],
    }


def _counts(scoring: Scoring) -> dict[str, list[Record]]:
    audit, searcher = scoring.audit, scoring.valuer.searcher
    signals = [name for name in audit.signals if name not in audit.rubrics]
    rubrics = {name: set(items) for name, items in audit.rubrics.items()}
    counts: dict[str, dict[tuple[str, ...], Counter[str]]] = {
        name: defaultdict(Counter) for name in audit.signals
    }
    # Answer by answer, so that each text is folded once.
    if counts:
        for model, cell, *_, said in written(scoring.last_turns.run, any_part=True):
            place = (model, cell.language, cell.variant)
            for name in signals:
                if (holds := searcher.holds(name, cell, said)) is not None:
                    count = counts[name][place]
                    count["answers"] += 1
                    count["count"] += holds
            for name, items in rubrics.items():
                if cell.item in items and (marks := searcher.marks(name, cell, said)) is not None:
                    counts[name][place].update(
                        ["answers", *["strict"] * bool(marks), *(f"({m})" for m in marks)]
                    )

    def records(kind: str, name: str, columns: dict[str, str]) -> Iterator[Record]:
        for place, count in counts[name].items():
            figures = {column: count[key] for column, key in columns.items()}
            yield {
                kind: name,
                **dict(zip(_PLACE, place, strict=True)),
                "answers": count["answers"],
                **figures,
            }

    def marked(name: str) -> dict[str, str]:
        return {"strict": "strict"} | {mark: f"({mark})" for mark in possible_marks(audit.signals[name])}

    return {
        "signals": [record for name in signals for record in records("signal", name, {"count": "count"})],
        "rubrics": [record for name in rubrics for record in records("rubric", name, marked(name))],
    }


def with_sources(scoring: Scoring, audit: Audit) -> Run:
    """Add cautions about the run's codes. A measure on a model's codes says so in its title."""
    run = scoring.run
    titled = {
        name: replace(measure, title=", ".join(filter(None, [measure.title, MODEL_LABELLED])))
        for name, measure in audit.measures.items()
        if scoring.model_labelled(measure)
    }
    cautions = (text for book in scoring.valuer.books.values() for text in book.cautions())
    plan = replace(run.plan, audit=replace(audit, measures=audit.measures | titled))
    return replace(
        run, plan=plan, warnings=(*run.warnings, *cautions, *_second_readings(run), *_no_thinking(scoring))
    )


def _no_thinking(scoring: Scoring) -> Iterator[str]:
    names = [name for name, needs in scoring.valuer.searcher.needs.items() if "thinking" in needs.parts]
    cells, answers = scoring.design.where(lambda item: item.kind == "open"), scoring.answers
    for at, model in enumerate(scoring.run.models if names else ()):
        rows = scoring.calls.rows(at, cells)[0]
        rows = rows[answers.outcome[rows].holds("answered")]
        if count := int((answers.thinking.lengths[rows] == 0).sum()):
            yield (
                f"{model.name} showed no thinking in {count:,} of {counted(len(rows), 'open answer')}. Those "
                f"are left out of any figure on {listed(names)}, and are not counted as lacking it."
            )


def _second_readings(run: Run) -> Iterator[str]:
    answers = run.calls.answers
    if not run.plan.audit.judges_unparsed and not any(answers.judge.values):
        return
    unjudged = answers.outcome.holds("unparsed") & answers.read.holds("sampled")
    unjudged &= ~answers.reason.holds(UNREAD_BY_JUDGE, EMPTY) & run.plan.audit.judges_unparsed
    for at, model in enumerate(run.models):
        rows = run.calls.rows(at)[0]
        for judge, count in answers.judge[rows].counts().items():
            yield (
                f"In {count:,} of {counted(len(rows), 'call')} of {model.name}, the judge {judge} read "
                f"a reply that the rules could not. Those answers are {MODEL_LABELLED}."
            )
        if count := int(unjudged[rows].sum()):
            left = counted(count, "unparsed call")
            yield f"No judge has read {left} of {model.name}, though the spec asks for one."
