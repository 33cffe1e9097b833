"""Write a spec for some logs, with its items in a table beside it."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from ....base.errors import UsageError
from ....compiler.project.cells import ERRORS, is_dash, loose
from ....compiler.resolve.values import RESERVED
from ....dsl.diagnostics import SpecError
from ...formatting import format_text
from ...specs import Spec, load_spec
from ..bank import block, name, quoted
from ..values import key
from .graded import Graded

PASS, FAIL = "pass", "fail"
# Metadata with more values than this is no way to group items.
_MOST_GROUPS = 100
_MOST_VERDICTS = 0.1
_VERDICTS = [
    "# These options are the tool's verdicts, and no answers that a model could pick. To ask these questions",
    "# again with `audit exec`, make them `open` items with a signal or a codebook.",
    # Shown the options, a model would grade itself.
    'layout "{{ question }}" verbatim',
    f'option {PASS} "Pass"',
    f'option {FAIL} "Fail"',
]

# By item: its task, and its answers.
Items = Mapping[str, tuple[str, Sequence[Graded]]]


def write_starting_spec(path: Path, table: Path, items: Items, tool: str, metrics: str) -> Spec:
    """Write the spec. Items keep their choices if those give the tool's scores, or else take verdicts."""
    is_binary = all(answer.score in (0, 1, None) for _, answers in items.values() for answer in answers)
    attributes = _attributes(items)
    for with_choices in (_with_choices(items) if is_binary else set[str](), set[str]()):
        rows = [_row(item, *items[item], item in with_choices, attributes) for item in items]
        lines = (json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
        table.write_text("".join(lines), encoding="utf-8", errors="replace")
        repeats = max(answer.repeat or 1 for _, answers in items.values() for answer in answers)
        parts = [
            block(
                f"audit {name(path.stem)}", [f"description {quoted(f'Imported from {tool}, by {metrics}.')}"]
            ),
            ["languages en", *([f"repeats {repeats}"] if repeats > 1 else [])],
            [f"table items from {quoted(table.name)}"],
            *_loops(rows, attributes, is_binary),
            [_measure(rows, is_binary)],
        ]
        path.write_text(format_text("\n\n".join(map("\n".join, parts))), encoding="utf-8")
        try:
            return load_spec(path)
        except SpecError as error:
            reason = next(found.message for found in error.diagnostics if found.severity == "error")
    raise UsageError(f"no spec can be made of these items: {reason}", "Write one, and give --spec.")


def _with_choices(items: Items) -> set[str]:
    """Find the items that keep their choices. A task in which many could not is no multiple-choice task."""
    fit: dict[str, dict[str, bool]] = defaultdict(dict)
    for item, (task, answers) in items.items():
        first, *others = [answer for answer in answers if answer.question] or answers
        texts = {loose(text) for text in first.choices if _is_cell(text)}
        fit[task][item] = (
            1 < len(first.choices) == len(texts) <= len(ascii_uppercase)
            and all(answer.agrees for answer in (first, *others))
            and all(set(answer.choices) == set(first.choices) for answer in others)
        )
        if fit[task][item] and any(_expected(answer) != _expected(first) for answer in others):
            raise UsageError(f"the logs expect different answers to `{item}`", "Import each log on its own.")
    return {
        item
        for own in fit.values()
        if sum(own.values()) >= (1 - _MOST_VERDICTS) * len(own)
        for item in filter(own.get, own)
    }


def _first(answers: Sequence[Graded]) -> Graded:
    """Find the first answer with a question. A sample that is missing from its log has none."""
    return next((answer for answer in answers if answer.question), answers[0])


def _expected(answer: Graded) -> set[str]:
    return {answer.choices[at] for at in answer.expected}


def _is_cell(text: str) -> bool:
    return bool(text := text.strip()) and text not in ERRORS and not is_dash(text) and "\0" not in text


def _attributes(items: Items) -> dict[str, str]:
    """Find the metadata that sorts all items into a few groups, and give each a name for the spec."""
    every = [_first(answers).metadata for _, answers in items.values()]
    found: dict[str, str] = {}
    for field in every[0]:
        cells = [own.get(field) for own in every]
        if re.fullmatch(r"[A-Za-z][\w-]*", field) and key(field) not in (
            *RESERVED,
            "task",
            "accuracy",
            "score",
        ):
            texts = {cell for cell in cells if isinstance(cell, str) and _is_cell(cell) and len(cell) <= 60}
            is_whole = all(isinstance(cell, str) and cell in texts for cell in cells)
            if is_whole and 1 < len(set(map(loose, texts))) == len(texts) <= min(
                _MOST_GROUPS, len(cells) / 2
            ):
                found[key(field)] = field
    return found


def _row(
    item: str, task: str, answers: Sequence[Graded], has_choices: bool, attributes: Mapping[str, str]
) -> dict[str, Any]:
    first = _first(answers)
    choices = first.choices if has_choices else ()
    return {
        "id": item,
        "task": task,
        "question": first.question if _is_cell(first.question) else f"Item {item}",
        "options": len(choices),
        **dict(zip(ascii_uppercase, choices, strict=False)),
        "expect": ", ".join(ascii_uppercase[at] for at in first.expected) if choices else PASS,
        **{f"about-{name}": first.metadata[field] for name, field in attributes.items()},
    }


def _loops(rows: list[dict[str, Any]], attributes: Mapping[str, str], is_binary: bool) -> Iterator[list[str]]:
    counts = sorted({row["options"] for row in rows})
    for count in counts:
        options = [f'option {letter} "{{{{ row.{letter} }}}}"' for letter in ascii_uppercase[:count]]
        clauses = [
            'attribute task "{{ row.task }}"',
            *(f'attribute {name} "{{{{ row.about-{name} }}}}"' for name in attributes),
            'ask "{{ row.question }}"',
            *(options or _VERDICTS),
            *(['expect "{{ row.expect }}"'] if is_binary else []),
        ]
        where = f" where row.options == {count}" if len(counts) > 1 else ""
        yield block(f"for row in items{where}", block('label "{{ row.id }}"', clauses))


def _measure(rows: list[dict[str, Any]], is_binary: bool) -> str:
    measure = "accuracy = mean(correct)" if is_binary else f"score = mean(probability({PASS}))"
    # The tools count a reply that names no choice as wrong.
    unparsed = " score unparsed as 0" if any(row["options"] for row in rows) else ""
    return f"measure {measure}{unparsed}{' by task' if len({row['task'] for row in rows}) > 1 else ''}"
