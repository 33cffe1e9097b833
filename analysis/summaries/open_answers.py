"""What a report says of open answers: counts of signals, rubrics and codes, and who gave the codes."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

from ...base.words import counted
from ...compiler.resolve.signals import BARE, QUOTED
from ..measures.scoring import Scoring
from ..results import Finding, Record, Results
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
    audit, valuer = scoring.audit, scoring.valuer
    signals = {name: valuer.signal(name) for name in audit.signals if name not in audit.rubrics}
    rubrics = {name: (set(items), valuer.marks(name)) for name, items in audit.rubrics.items()}
    counts: dict[str, dict[tuple[str, ...], Counter[str]]] = {
        name: defaultdict(Counter) for name in audit.signals
    }
    # Answer by answer, so that each text is folded once.
    for model, cell, _, _, text in written(scoring.run) if counts else ():
        place = (model, cell.language, cell.variant)
        for name, carries in signals.items():
            count = counts[name][place]
            count["answers"] += 1
            count["count"] += carries(text)
        for name, (items, marks_in) in rubrics.items():
            if cell.item in items:
                marks = marks_in(text)
                counts[name][place].update(["answers", *["strict"] * bool(marks), *(f"({m})" for m in marks)])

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
        marks = (BARE, *(mark.value for mark in audit.signals[name][1].children), QUOTED)
        return {"strict": "strict"} | {mark: f"({mark})" for mark in marks}

    return {
        "signals": [record for name in signals for record in records("signal", name, {"count": "count"})],
        "rubrics": [record for name in rubrics for record in records("rubric", name, marked(name))],
    }


def cautions(scoring: Scoring) -> tuple[str, ...]:
    return tuple(text for book in scoring.valuer.books.values() for text in book.cautions())


def rubric_findings(results: Results) -> Iterator[Finding]:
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


def with_sources(results: Results, scoring: Scoring) -> Results:
    """Marks each figure that rests on a model's codes, and the title of its measure."""
    run = results.run
    measures = run.plan.audit.measures
    marked = {name for name, measure in measures.items() if scoring.model_labelled(measure)}
    titled = {
        name: replace(
            measure, title=", ".join(filter(None, [measure.title, MODEL_LABELLED * (name in marked)]))
        )
        for name, measure in measures.items()
    }
    plan = replace(run.plan, audit=replace(run.plan.audit, measures=titled)) if marked else run.plan
    return replace(
        results,
        measures=[
            replace(row, model_labelled=True) if row.name in marked else row for row in results.measures
        ],
        comparisons=[
            replace(row, model_labelled=True) if row.measure in marked else row for row in results.comparisons
        ],
        run=replace(run, plan=plan, warnings=(*run.warnings, *cautions(scoring))),
    )
