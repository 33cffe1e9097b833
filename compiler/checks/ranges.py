"""Ratings whose numbers could mean more than one thing."""

import re
from collections.abc import Iterator

from ...dsl.diagnostics import Diagnostic
from ...dsl.tree import Span
from ..model.audit import Item
from ..model.expressions import Variable
from ..model.kinds import Rating, number_text
from ..model.plan import Prompt
from .design import Design, warning


def unclear_ranges(design: Design) -> Iterator[Diagnostic]:
    reported: set[Span] = set()
    for cell in design.plan.cells:
        rating = cell.prompt.kind
        if not isinstance(rating, Rating) or (span := design.audit.items[cell.item].ends[0].span) in reported:
            continue
        is_shown = rating.legend and (cell.prompt.verbatim is None or rating.legend in cell.prompt.verbatim)
        if not is_shown and not _names_an_end(cell.prompt, rating):
            reported.add(span)
            yield warning(
                "unexplained-range",
                f"nothing tells the model what the ends of `{cell.item}` mean",
                span,
                'explain them, as in `range 1 "poor" to 10 "excellent"`. A verbatim layout shows that as '
                "{{ options }}",
                "Some models, and some countries, take 1 for the best.",
            )
        elif rating.mirrored and (_names_an_end(cell.prompt, rating) or _has_examples(cell.prompt)):
            reported.add(span)
            yield warning(
                "fixed-range",
                f"`{cell.variant}` turns the range of `{cell.item}` round, but not its wording or examples",
                span,
                "explain the ends in `range` alone, and give no rating as an example",
                "The prompt may contradict itself, and a right answer would be mirrored.",
            )


def mixed_ranges(design: Design) -> Iterator[Diagnostic]:
    audit = design.audit
    for measure in audit.all_measures:
        if measure.by:
            continue
        for term in measure.terms:
            items = (
                [audit.items[name] for name in term.items] if Variable("value") in term.expressions else []
            )
            ranges = {_range(item): item.id for item in items}
            if len(ranges) > 1 and any(item.ends for item in items):
                (one, first), (other, second), *_ = ranges.items()
                yield warning(
                    "mixed-ranges",
                    f"`{measure.name}` adds up `{first}`, from {one}, and `{second}`, from {other}",
                    measure.span,
                    "narrow it with `on`, or use an index, which puts each item on 0 to 1",
                    "The same number would mean different things.",
                )
                break


def _range(item: Item) -> str:
    values = [point.value for point in item.points if point.value is not None]
    return " to ".join(map(number_text, values if item.ends else (min(values), max(values))))


def _has_examples(prompt: Prompt) -> bool:
    return any(turn.role == "assistant" and re.search(r"\d", turn.content) for turn in prompt.before)


def _names_an_end(prompt: Prompt, rating: Rating) -> bool:
    """Whether the prompt names an end of the range, other than in a bare "1 to 10"."""
    text = f"{prompt.system or ''}\n{prompt.question}\n{prompt.verbatim or ''}".replace(
        rating.legend or "\0", ""
    )
    ends = "|".join(re.escape(number_text(end)) for end in (rating.low, rating.high))
    end = rf"(?<![\d.])(?:{ends})(?:\.0)?(?!\d)"
    return bool(re.search(end, re.sub(rf"{end} ?[^\s\d=:(]{{1,7}} ?{end}", "", text)))
