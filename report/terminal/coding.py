"""Show what `audit code` did and how far the raters agree, from the records that `--json` prints."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from ...base.words import counted
from ..tables import ResultTable
from .layout import paragraph
from .results import render_table

MOST_LISTED = 20


def render_codebooks(statuses: list[dict[str, Any]]) -> str:
    return "\n\n".join("\n".join(part) for status in statuses for part in _parts(status) if part)


def imported_lines(sheet: dict[str, Any], path: str) -> Iterator[str]:
    yield f"Stored {counted(sheet['stored'], 'code')} from {sheet['rater']}."
    for key, fault in (("uncoded", "without a code"), ("unmatched", "left out, as no answer in the run")):
        if places := sheet[key]:
            lines = ", ".join(place.rpartition(" ")[2] for place in places[:100])
            more = " ..." if len(places) > 100 else ""
            yield f"warning: {path} has {counted(len(places), 'row')} {fault}: line {lines}{more}"


def judged_lines(judged: dict[str, Any]) -> Iterator[str]:
    yield f"Stored {counted(judged['stored'], 'model-labelled code')} from {judged['rater']}."
    if unreadable := judged["unreadable"]:
        yield f"warning: in {counted(len(unreadable), 'row')} it named no code. Try another --read."


def _parts(status: dict[str, Any]) -> Iterator[list[str]]:
    heading = paragraph(
        f"codebook {status['codebook']}: {counted(status['answers'], 'answer')} "
        f"in {counted(status['rows'], 'row')}; "
        f"{status['coded']:,} coded, {status['disputed']:,} disputed, {status['uncoded']:,} uncoded"
    )
    meanings = (paragraph(meaning, f"  {code}: ", " " * 4) for code, meaning in status["codes"].items())
    yield [*heading, *chain.from_iterable(meanings)]
    if status["raters"]:
        yield [line for caution in status["cautions"] for line in paragraph(caution, "! ")]
    for name in ("raters", "agreement"):
        if status[name]:
            yield render_table(ResultTable(name, [record | {"codebook": None} for record in status[name]]))
    for record in status["disagreements"][:MOST_LISTED]:
        codes = ", ".join(f"{rater} {code}" for rater, code in record["codes"].items())
        verdict = f"counts as {record['counts_as']}" if record["counts_as"] else "disputed"
        notes = (paragraph(f"{rater}: {note}", "  > ") for rater, note in record["notes"].items())
        yield [
            *paragraph(f"{record['row']}: {codes}; {verdict}", "", "  "),
            *paragraph(record["answer"][:200] + ("…" if len(record["answer"]) > 200 else ""), "  "),
            *chain.from_iterable(notes),
        ]
    if (more := len(status["disagreements"]) - MOST_LISTED) > 0:
        yield [f"And {counted(more, 'more disagreement')}: --json lists them all."]
