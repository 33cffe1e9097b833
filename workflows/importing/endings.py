"""Tell how a recorded call ended, from what scripts write down beside a reply or in its place."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from ...base.columns import Coded, Mask, either
from ...base.errors import UsageError
from ...compiler.project.cells import is_dash, typed_number
from ...runtime.backends.remote.endings import FOR_TOOLS, REASON_FIELDS, ending
from ...runtime.backends.remote.errors import NO_ERROR
from ...runtime.backends.remote.wire import Failure
from . import values
from .batches import Batch
from .rows import NumberedRow

FINISH = "finish-reason"
# What a script stores as the reply when it catches an exception.
_CAUGHT = re.compile(r"\s*(?:[\[<](?:API[ _])?ERROR\b|(?:API[ _])?ERROR(?::|\s*\Z)|Error code: \d{3} - )")
# The words of a call's failure. A column `error` may instead say that an answer was wrong.
_FAILURE = re.compile(
    r"[a-z]Error\b|Exception|\b[45]\d\d\b|(?i:time.?out|timed out|rate.?limit|connection|quota|overloaded)"
)
# A finish reason as Python prints an SDK's enum, or a list of one.
_PRINTED = re.compile(r"""<?\w*FinishReason\.(\w+)(?:: .+>)?|\[['"](\w+)['"]\]""")
_WHOLE = ("complete", "")


def endings(batch: Batch, has_tools: Mask) -> Coded[tuple[str, str]]:
    """Give each row a reply's status, or `failed`, and the words for it."""
    whole = Coded.constant(_WHOLE, len(has_tools))
    reasons = batch.read(FINISH, _reason)
    found = either(has_tools & reasons.each(str.lower).holds(*FOR_TOOLS), whole, reasons.each(_ending))
    caught = batch.read("text", _caught)
    if any(caught.values):
        # Another tool's own grade stands, whatever the text.
        for name in ("option", "probabilities"):
            caught = either(batch.read(name, _filled).holds(""), caught, Coded.constant("", len(has_tools)))
    for errors in (caught, batch.read("error", _error)):
        if any(errors.values):
            found = either(errors.map(bool, bool), errors.each(lambda words: ("failed", words)), found)
    return found


def check_errors(batch: Batch, answers: Iterable[str]) -> None:
    """Refuse an `error` beside an answer if it may be a grade. To drop wrong answers would raise a score."""
    errors = batch.read("error", _error)
    unclear = errors.map(lambda words: bool(words) and not _FAILURE.search(words), bool)
    if not unclear.any():
        return
    unclear &= batch.read("outcome", _filled).holds("") & batch.read("text", _caught).holds("")
    for name in answers:
        if (rows := unclear & ~batch.read(name, _filled).holds("", "[]", "{}")).any():
            raise UsageError(
                f"{batch.place(rows.argmax())} has both an answer and an `error`",
                "If such a call failed, add --column error=error. If its answer counts, add --set error=.",
            )


def with_finish_reason(records: Iterable[NumberedRow], text: Sequence[str]) -> Iterator[NumberedRow]:
    """Give a cell to the finish reason that lies innermost on the path to the text, in nested JSON."""
    for number, cells in records:
        holder: Any = cells
        found = None
        for step in text[:-1]:
            if isinstance(holder := values.inside(holder, [step]), str):
                with suppress(ValueError):
                    holder = values.parse_json(holder)
            if isinstance(holder, dict):
                found = next(filter(None, map(holder.get, REASON_FIELDS)), found)
        if found and FINISH not in map(values.key, cells):
            cells[FINISH] = found
        yield number, cells


def _filled(cell: object) -> str:
    text = "" if cell is None else str(cell).strip()
    return "" if text in values.MISSING or text == "None" or is_dash(text) else text


def _reason(cell: object) -> str:
    text = _filled(cell)
    return printed[1] or printed[2] if (printed := _PRINTED.fullmatch(text)) else text


def _ending(reason: str) -> tuple[str, str]:
    try:
        return ending([reason]) if reason else _WHOLE
    except Failure:
        return "failed", f"the finish reason is {reason}"


def _caught(cell: object) -> str:
    return cell if isinstance(cell, str) and _CAUGHT.match(cell) else ""


def _error(cell: object) -> str:
    """Return an error's words. A number is none, since the column may hold how far off an answer was."""
    text = _filled(cell)
    return "" if text.lower() in NO_ERROR or typed_number(text) is not None else text
