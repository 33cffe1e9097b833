import time
from typing import Any

import click

from ..options import COUNT
from ..output import json_option, print_json

_LINE_SECONDS = 5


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
@click.option("--sample", type=COUNT, metavar="N", help="Read only N row groups or blocks, drawn at random.")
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

    from ...api import Counting, count_corpus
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
    with replacing_text(snippets_to, b"signal,script,") if snippets_to else nullcontext() as sheet:
        audit = count_corpus(spec, corpus, counting, progress)
        if sheet:
            write_csv((snippet._asdict() for snippet in audit.snippets), sheet)
    if as_json:
        print_json(audit.to_json())
    else:
        from ...report.terminal.corpus import corpus_lines

        click.echo("\n".join(corpus_lines(audit)))
