"""From the count of a signal or rubric to its matches."""

from collections.abc import Iterable, Iterator

from ...analysis.text.flagged import FlaggedAnswer, Matches, MatchInContext
from ...analysis.text.written import written
from ...base.arguments import Names, Paths, names_of, paths_of
from ...base.words import pick
from ...compiler.model.signals import BARE, possible_marks
from ...compiler.pipeline import narrow
from ...runtime.store.loading import load_run
from ...runtime.text.searcher import Said, Searcher
from ...runtime.text.signals import Match


def find_matches(
    *runs: Paths,
    signal: str,
    models: Names = (),
    language: str | None = None,
    variant: str | None = None,
    only: str | None = None,
    mark: str | None = None,
    context: int = 60,
) -> Matches:
    """Find the answers that carry a signal or rubric, each with its matches amid `context` characters.

    `only` is a selector of items. `mark` keeps the matches that are `bare`, or that have this mark.
    """
    run = load_run(*paths_of(*runs), models=names_of(models))
    audit = run.plan.audit
    node = pick("signal or rubric", signal, audit.signals)
    cells = (run.plan if only is None else narrow(run.plan, only)).cells
    for kind, name, known in (
        ("language", language, audit.languages),
        ("variant", variant, [cell.variant for cell in cells]),
        ("mark", mark, possible_marks(node)),
    ):
        if name is not None:
            pick(kind, name, dict.fromkeys(known))
    items = {cell.item for cell in cells}.intersection(audit.rubrics.get(signal, audit.items))
    searcher = Searcher(audit)
    searched = [
        answer
        for answer in written(run, items, any_part=True)
        if language in (None, answer.cell.language)
        and variant in (None, answer.cell.variant)
        and searcher.holds(signal, answer.cell, answer.said) is not None
    ]
    flagged: list[FlaggedAnswer] = []
    for model, cell, repeat, outcome, text, said in searched:
        found = list(_in_context(searcher.matches(signal, cell, said), said, mark, context))
        if found or (mark is None and searcher.holds(signal, cell, said)):
            flagged.append(
                FlaggedAnswer(model, cell.item, cell.language, cell.variant, repeat, outcome, text, found)
            )
    return Matches(signal, signal in audit.rubrics, len(searched), flagged)


def _in_context(
    found: Iterable[tuple[str, Match]], said: Said, mark: str | None, context: int
) -> Iterator[MatchInContext]:
    for part, (start, end, marks) in found:
        if mark is None or mark in (marks or (BARE,)):
            text: str = getattr(said, part)
            before, after = text[max(0, start - context) : start], text[end : end + context]
            yield MatchInContext(start, end, before, text[start:end], after, marks, part)
