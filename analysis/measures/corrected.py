"""Correct a measure for a judge's errors, from a random sample that people also coded.

This is prediction-powered inference (Angelopoulos et al. 2023). Each mean of codes becomes a formula: the
mean by the judge, plus the mean of what people's codes changed among the answers that they checked.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from ...base.words import listed
from ...compiler.model import expressions as e
from ...compiler.model.audit import Measure, Requirement, Term
from ...runtime.run import Run
from ..inference.samples import FEWEST_CHECKED_UNITS
from ..text.coding import RANDOM_SAMPLE, Book, IsChecked, IsCovered, JudgesCode
from .scoring import Scoring

_TOO_FEW = (
    f"A figure needs answers from {FEWEST_CHECKED_UNITS} units or more that people and the judge both coded. "
    "Have the judge code every answer, and people a larger `--sample`."
)
_MOST_SHOWN = 8
_UNEVEN = "People checked the answers of only some models or runs, so the judge's codes count for all."


def with_corrections(run: Run, baseline: Run | None = None) -> Run:
    """Correct the run's measures where that is possible, and add cautions that say which, and why not.

    `baseline` has the same plan. A gate's `change` is corrected in both runs, or in neither.
    """
    runs = [run, baseline] if baseline else [run]
    if len({coding.standing == "model" for one in runs for coding in one.codings}) < 2:
        return run
    scorings, audit, corrector = list(map(Scoring, runs)), run.plan.audit, _Corrector()
    measures = {name: corrector.measure(one, scorings[:1]) for name, one in audit.measures.items()}

    def gated(gate: Requirement) -> Iterator[Measure]:
        for at, measure in enumerate(gate.measures):
            is_change = at in gate.changes
            name = f"change({measure.name})" if is_change else measure.name
            yield corrector.measure(measure, scorings if is_change else scorings[:1], name)

    gates = tuple(replace(gate, measures=tuple(gated(gate))) for gate in audit.requirements)
    plan = replace(run.plan, audit=replace(audit, measures=measures, requirements=gates))
    return replace(run, plan=plan, warnings=(*run.warnings, *corrector.cautions()))


class _Corrector:
    def __init__(self) -> None:
        # By the reason why they are not corrected, which is empty for those that are.
        self._measures: dict[str, dict[str, None]] = defaultdict(dict)
        # By measure: the caution about its figures that cannot be corrected, where the others are.
        self._gaps: dict[str, str] = {}

    def measure(self, measure: Measure, scorings: list[Scoring], name: str = "") -> Measure:
        names = sorted({part.name for part in measure.expressions if isinstance(part, e.Code)})
        books = [
            own for one in scorings for book in names for own in one.valuer.books[book].by_model.values()
        ]
        verdicts = [
            (book, [book.verdicts[row].by_model for row in _rows(book, measure) if row in book.verdicts])
            for book in books
        ]
        if not any(
            len({by_model for book, own in verdicts if book.codebook.name == one for by_model in own}) > 1
            for one in names
        ):
            return measure
        not_random = next(filter(None, (_not_random(book, measure) for book in books)), "")
        sizes = [own.count(False) for _, own in verdicts if own]
        is_joined = any(model.source for one in scorings for model in one.run.models)
        is_uneven = len(names) == 1 and min(sizes) < FEWEST_CHECKED_UNITS <= max(sizes)
        if is_uneven and (is_joined or not not_random) and all(map(_is_judged, books)):
            # Else the judge's errors, fixed on one side alone, would look like a difference.
            reason, found = _UNEVEN, replace(measure, terms=tuple(map(_judged, measure.terms)))
        else:
            corrected = corrected_measure(measure, names[0])
            reason = _unfit(measure, len(names)) or not_random
            reason = reason or self._too_few(name or measure.name, measure, corrected, books, scorings)
            found = measure if reason else corrected
        self._measures[reason][name or measure.name] = None
        return found

    def _too_few(
        self, name: str, measure: Measure, corrected: Measure, books: list[Book], scorings: list[Scoring]
    ) -> str:
        """Correct it if the sample serves half of its figures. The others then have no value.

        Beside corrected figures, the judge's errors in an uncorrected one would look like a difference.
        """
        figures = [
            (scoring, model, place, sample)
            for scoring in scorings
            for model, places in scoring.scores(corrected).items()
            for place, scores in places.items()
            if len((sample := scores.sample()).totals)
        ]
        gaps = [figure[:3] for figure in figures if figure[3].is_unchecked]
        if not figures or 2 * len(gaps) > len(figures) or not all(map(_is_judged, books)):
            return _TOO_FEW
        if gaps:
            plain = {scoring: scoring.scores(measure) for scoring in {gap[0] for gap in gaps}}
            values = [
                (", ".join([model, *place.labels]), plain[scoring][model][place].sample().value)
                for scoring, model, place in gaps
            ]
            shown = [f"{label}: {value:.2f}" for label, value in values[:_MOST_SHOWN] if value is not None]
            self._gaps[name] = (
                f"`{name}` has no value for {len(gaps):,} of its {len(figures):,} figures, which cannot be "
                f"corrected for the judge's errors. {_TOO_FEW} Uncorrected: "
                f"{'; '.join(shown + ['…'] * (len(gaps) > _MOST_SHOWN))}."
            )
        return ""

    def cautions(self) -> list[str]:
        whole = [
            f"Not corrected for the judge's errors: {listed(names, 6)}. {reason}"
            if reason
            else f"Corrected for the judge's errors, by people's codes of a sample: {listed(names, 6)}."
            for reason, names in self._measures.items()
        ]
        return [*whole, *self._gaps.values()]


def _is_judged(book: Book) -> bool:
    """Whether a judge coded most of what people did. A few of its calls may have failed."""
    judged = [any(one.standing == "model" for one in book.codings[row.id]) for row in book.checked]
    return 2 * sum(judged) >= len(judged)


def _judged(term: Term) -> Term:
    """Make the term read the judge's codes, whatever people said."""

    def leaf(part: e.Expr) -> e.Expr:
        return JudgesCode(part.name) if isinstance(part, e.Code) else part

    return replace(
        term, value=e.rewritten(term.value, leaf), where=term.where and e.rewritten(term.where, leaf)
    )


def _rows(book: Book, measure: Measure) -> list[str]:
    """List the measure's rows, in the seeded order of a sheet."""
    rows = book.rows.values()
    return [row.id for row in rows if any(answer.cell.item in measure.units for answer in row.answers)]


def _reads_code(expression: e.Expr | None) -> bool:
    return expression is not None and any(isinstance(part, e.Code) for part in expression.walk())


def _unfit(measure: Measure, books: int) -> str:
    terms = [term for term in measure.terms if _reads_code(term.value) or _reads_code(term.where)]
    is_mean = all(term.function == "mean" and not _reads_code(term.where) for term in terms)
    spans_answers = any(isinstance(part, e.LookBack | e.Consistency) for part in measure.expressions)
    if is_mean and books == 1 and not spans_answers:
        return ""
    return "Only a `mean` of single answers' codes under one codebook can be, with no code in its `where`."


def _not_random(book: Book, measure: Measure) -> str:
    rows = _rows(book, measure)
    by_people = {row: [one for one in book.codings.get(row, ()) if one.standing != "model"] for row in rows}
    sample = [row for row in rows if by_people[row]]
    # Nobody could have picked the first rows of a seeded shuffle by hand.
    is_drawn = sample == rows[: len(sample)]
    if not is_drawn and not all(any(one.note == RANDOM_SAMPLE for one in by_people[row]) for row in sample):
        return (
            "The answers that people coded are not known to be a random sample. Have them code every row of "
            "`audit code --export SHEET --sample N`."
        )
    if any(book.verdicts[row].code is None for row in sample):
        return "People dispute some answers of the sample. Settle those with `audit code --final`."
    return ""


def corrected_measure(measure: Measure, book: str) -> Measure:
    """Add three terms for each of codes: what people changed, the share checked and the share coded."""
    terms, corrections = list(measure.terms), dict[e.Expr, e.Expr]()
    for at, term in enumerate(measure.terms):
        if _reads_code(term.value):
            terms[at], *added = _parts(term, book)
            changed, checked, coded = map(e.TermTotal, range(len(terms), len(terms) + 3))
            correction = e.Apply("divide", (e.Apply("multiply", (changed, coded)), checked))
            corrections[e.TermTotal(at)] = e.Apply("add", (e.TermTotal(at), correction))
            terms += added
    formula = e.rewritten(measure.formula, lambda part: corrections.get(part, part))
    return replace(measure, formula=formula, terms=tuple(terms))


def _parts(term: Term, book: str) -> list[Term]:
    judged, in_sample = _judged(term).value, e.Apply("multiply", (IsCovered(book), IsChecked(book)))
    # 0 where the judge's value is known, so that all four terms rest on the same calls.
    known = e.Apply("multiply", (e.Number(0.0), judged))
    values = (
        e.Apply("multiply", (in_sample, e.Apply("subtract", (term.value, judged)))),
        e.Apply("add", (IsChecked(book), known)),
        e.Apply("add", (IsCovered(book), known)),
    )
    zeros = dict.fromkeys(term.stand_ins, 0.0)
    return [replace(term, value=judged), *(replace(term, value=value, stand_ins=zeros) for value in values)]
