import time
from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING, Any

import click

from ..output import json_option, print_json

if TYPE_CHECKING:
    from ...api.lab.corpus import CorpusAudit
    from ...lab.corpus.rates import Rate, Ratio

_COUNT = click.IntRange(min=1)
_LINE_SECONDS = 5
# Characters on each side of a match that fit a terminal.
_CONTEXT = 12


@click.command("corpus")
@click.argument("spec")
@click.argument("corpus", nargs=-1, required=True)
@click.option("--signal", "signals", multiple=True, metavar="NAME", help="Count only this. May be repeated.")
@click.option("--among", metavar="SIGNAL", help="Count only in documents that have this signal.")
@click.option(
    "--domains",
    callback=lambda _ctx, _parameter, text: text and text.split(","),
    metavar="LIST",
    help="Strata, as endings of host names: cn,tw,hk.",
)
@click.option("--sample", type=_COUNT, metavar="N", help="Read only N row groups or blocks, drawn at random.")
@click.option("--seed", type=click.IntRange(0), help="For the sample and the snippets.")
@click.option("--snippets", type=click.IntRange(0, 1000), help="For each signal and script. By default 5.")
@click.option("--snippets-to", metavar="FILE", help="Write the snippets as CSV.")
@click.option("--interval", type=click.Choice(["bootstrap"]), help="In place of the jackknife.")
@click.option("--text-field", metavar="NAME", help="By default, text.")
@click.option("--url-field", metavar="NAME", help="By default, url.")
@click.option("--whole-files", is_flag=True, help="A text file is one document, not one on each line.")
@click.option("--workers", type=click.IntRange(1, 10_000), help="By default, one for each core.")
@click.option("--ray", metavar="ADDRESS", help="Count on this Ray cluster, or on 'local'.")
@json_option
def command(
    spec: str, corpus: tuple[str, ...], snippets_to: str | None, as_json: bool, **options: Any
) -> None:
    """Count a spec's signals over a corpus, by script and by domain.

    CORPUS is Parquet, JSONL or text: files, folders, or hf:ORG/NAME[@REVISION][/FOLDER] on the Hub.
    """
    from contextlib import nullcontext
    from pathlib import Path

    from ...api.lab.corpus import Counting, count_corpus
    from ...base.writing import replacing_text
    from ...report.spreadsheet import write_csv

    last_line = time.monotonic()

    def progress(done: int, parts: int) -> None:
        nonlocal last_line
        if time.monotonic() - last_line >= _LINE_SECONDS:
            last_line = time.monotonic()
            click.echo(f"{done:,} of {parts:,} parts", err=True)

    if snippets_to and Path(snippets_to).suffix.lower() != ".csv":
        raise click.UsageError("--snippets-to writes CSV, so end its name with .csv.")
    counting = Counting(**{name: value for name, value in options.items() if value not in (None, "")})
    # Opened first, so that a wrong folder is found before hours of counting.
    with replacing_text(snippets_to) if snippets_to else nullcontext() as sheet:
        audit = count_corpus(spec, corpus, counting, progress)
        if sheet:
            write_csv((snippet._asdict() for snippet in audit.snippets), sheet)
    if as_json:
        print_json(audit.to_json())
    else:
        click.echo("\n".join(_lines(audit)))


def _lines(audit: "CorpusAudit") -> Iterator[str]:
    from ...base.words import counted
    from ...report.terminal.layout import columns, paragraph

    parts = f"{audit.parts_read:,} of {counted(audit.parts, 'part')} of {counted(len(audit.files), 'file')}"
    empty = f" Skipped {audit.empty:,} without text." * bool(audit.empty)
    among = f" Rates are among the {audit.counted:,} that have {audit.among}." * bool(audit.among)
    yield from paragraph(f"Read {counted(audit.documents, 'document')} in {parts}.{empty}{among}")

    for signal, found in groupby(audit.rates, lambda rate: rate.signal):
        rates = list(found)
        half = len(rates) // 2
        rows = [
            [one.script, one.domain, f"{one.count:,}", f"{one.documents:,}", *_rate(one), _rate(unquoted)[0]]
            for one, unquoted in zip(rates[:half], rates[half:], strict=True)
            if one.script != "all" or one.domain == "all"
        ]
        header = ["script", "domain", "with it", "documents", "rate", "95% interval", "unquoted"]
        yield from ["", signal, *columns([header, *rows], right=range(2, 7))]
        ratios = {(one.kind, one.mentions): _ratio(one) for one in audit.ratios if one.signal == signal}
        if ratios:
            kinds = ("rate ratio", "odds ratio")
            rows = [[kind, ratios[kind, "any"], ratios[kind, "unquoted"]] for kind in kinds]
            yield from ["", *columns([["simplified / traditional", "any", "unquoted"], *rows])]
        own = (one for one in audit.snippets if one.signal == signal)
        firsts = [next(same) for _, same in groupby(own, lambda one: (one.script, one.quoted))]
        rows = [
            [
                one.script,
                "quoted" * one.quoted,
                f"{one.before[-_CONTEXT:]}[{one.match}]{one.after[:_CONTEXT]}",
            ]
            for one in firsts
        ]
        yield from ["", *columns(rows)] if rows else []

    notes = ["These count words, not stances: read the snippets (--snippets-to FILE.csv)."]
    if any(rate.rate is None for rate in audit.rates):
        notes.append("No rate is given for fewer than 30 documents.")
    if any(rate.rate is not None and rate.low is None for rate in audit.rates):
        notes.append(
            "An interval over parts needs two or more. * is Wilson's, as if documents were independent."
        )
    yield from ["", *paragraph(" ".join(notes))]


def _rate(rate: "Rate") -> list[str]:
    if rate.rate is None or rate.wilson is None:
        return ["", ""]
    low, high, mark = (*rate.wilson, "*") if rate.low is None else (rate.low, rate.high, "")
    digits = 3 if 0 < rate.rate < 0.001 else 2 if 0 < rate.rate < 0.01 else 1
    return [f"{rate.rate:.{digits}%}", f"[{low:.{digits}%}, {high:.{digits}%}]{mark}"]


def _ratio(ratio: "Ratio") -> str:
    if ratio.estimate is None:
        return "none"
    return f"{ratio.estimate:.2f}" + ("" if ratio.low is None else f" [{ratio.low:.2f}, {ratio.high:.2f}]")
