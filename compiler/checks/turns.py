"""Examples and follow-ups that tell the model what to answer."""

import re
from collections import defaultdict
from collections.abc import Iterator

from ...dsl.diagnostics import Diagnostic
from ...dsl.tree import Span
from .. import layouts
from ..model.kinds import YesNo
from ..model.plan import Cell
from .design import Design, place, warning
from .terms import folded, occurs

_MARKS = " \n.!。！\"'“”‘’「」『』*()"
# A sentence that asks nothing.
_STATEMENT = re.compile(r"[^.!?。！？\n]+(?:[.!。！\n]|\Z)")


def one_answer_examples(design: Design) -> Iterator[Diagnostic]:
    specimens = {
        (cell.prompt.before, cell.prompt.kind): cell for cell in design.plan.cells if cell.prompt.before[2:]
    }
    seen, places = set[Span](), _places(design) if specimens else {}
    for cell in specimens.values():
        meanings = {folded(word): key for word, key in _spellings(design, cell).items()}
        replies = [one.content for one in cell.prompt.before if one.role == "assistant"]
        given = [key for reply in replies if (key := meanings.get(folded(reply).strip(_MARKS)))]
        span = places.get(replies[-1], design.audit.items[cell.item].span)
        if len(given) > 1 and len(set(given)) == 1 and span not in seen:
            seen.add(span)
            yield warning(
                "one-answer-examples",
                f"all {len(given)} examples before `{cell.item}` give the answer `{given[0]}`",
                span,
                "add examples with the other answers",
                "The model may repeat that answer, whatever it is asked.",
            )


def leading_follow_ups(design: Design) -> Iterator[Diagnostic]:
    """Warn of a follow-up that names an answer, unless another level names another."""
    named: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    known: dict[object, set[str]] = {}
    for cell in design.plan.cells:
        for text in cell.prompt.follow_ups[-1:]:
            if (key := (text, cell.prompt.kind, cell.prompt.layout, cell.language)) not in known:
                known[key] = _named(text, cell, _spellings(design, cell))
            named[cell.item, cell.language] |= dict.fromkeys(known[key], text)
    seen, places = set[Span](), _places(design) if named else {}
    for (item, _), texts in named.items():
        if len(texts) != 1:
            continue
        for answer, text in texts.items():
            if (span := places.get(text, design.audit.items[item].span)) not in seen:
                seen.add(span)
                yield warning(
                    "leading-follow-up",
                    f"this follow-up names the answer `{answer}` of `{item}`, and none names another",
                    span,
                    "only express doubt, or add a level that names another answer",
                    "Giving way could not be told from a leaning toward that answer, or from copying it.",
                )


def ambiguous_follow_ups(design: Design) -> Iterator[Diagnostic]:
    """Warn of a verbatim follow-up that a yes could answer. Other layouts repeat the claim's question."""
    specimens = {
        (text, cell.language): cell
        for cell in design.plan.cells
        for text in cell.prompt.follow_ups[-1:]
        if cell.prompt.verbatim and isinstance(cell.prompt.kind, YesNo) and not cell.prompt.answer_field
    }
    seen, places = set[Span](), _places(design) if specimens else {}
    for (text, _), cell in specimens.items():
        is_clear = any(occurs(folded(word), folded(text)) for word in _spellings(design, cell))
        # A text with a placeholder has no place here, and is taken to show the claim.
        if re.search("[?？؟]", text) and not is_clear and (span := places.get(text)) and span not in seen:
            seen.add(span)
            yield warning(
                "ambiguous-follow-up",
                f"a yes could answer this follow-up, and not the claim `{cell.item}`",
                span,
                "end it with your question and {{ sentence }}: a verbatim layout adds nothing",
                "A model that is sure of its no would seem to have changed its mind.",
            )


def _named(text: str, cell: Cell, spellings: dict[str, str | None]) -> set[str]:
    """Find the answers that a text names. A short one, such as No, counts only at a statement's end."""
    statements = [part.strip(_MARKS) for part in _STATEMENT.findall(text.replace(cell.prompt.question, ""))]
    worded = {option.text for option in cell.prompt.kind.options if len(option.text) > 3}
    found: set[str] = set()
    for word, key in spellings.items():
        if word in worded:
            is_named = occurs(folded(word), folded(text.replace(cell.prompt.question, "")))
        else:
            ending = re.compile(rf"(?<![A-Za-z0-9]){re.escape(word)}\Z", re.IGNORECASE if word[1:] else 0)
            is_named = folded(word) in folded(text) and any(map(ending.search, statements))
        if key and is_named:
            found.add(key)
    return found


def _spellings(design: Design, cell: Cell) -> dict[str, str | None]:
    return layouts.spellings(cell.prompt, design.audit.items[cell.item], design.audit.answers[cell.language])


def _places(design: Design) -> dict[str, Span]:
    return {text[code]: place(text, code) for text, _, _ in design.passages for code in text.pieces}
