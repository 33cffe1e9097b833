from types import SimpleNamespace
from typing import Any

import click

from .options import models_option
from .output import write_data


@click.command("export")
@click.argument("runs", nargs=-1, required=True, metavar="RUN...")
@click.option(
    "--format", "format_", type=click.Choice(["csv", "jsonl"]), help="By default, as -o ends, or csv."
)
@click.option("-o", "--output", metavar="FILE", help="By default, standard output.")
@models_option("Export only this model.")
def command(runs: tuple[str, ...], format_: Any, output: str | None, models: tuple[str, ...]) -> None:
    """Write a row for each call, with its prompt and answer."""
    from ..api.reports import calls
    from ..base.writing import replacing_text
    from ..report.export import write_records

    records = calls(*runs, models=models)
    format_ = format_ or ("jsonl" if output and output.lower().endswith((".jsonl", ".ndjson")) else "csv")
    if output is None:
        screen: Any = SimpleNamespace(write=write_data)
        write_records(records, screen, format_)
    else:
        with replacing_text(output) as file:
            write_records(records, file, format_)
