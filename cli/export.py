from types import SimpleNamespace
from typing import Any

import click

from .options import models_option, runs_argument
from .output import write_data


@click.command("export")
@runs_argument
@click.option(
    "--format",
    "format_",
    type=click.Choice(["csv", "jsonl", "parquet"]),
    help="By default, as -o ends, or csv.",
)
@click.option("-o", "--output", metavar="FILE", help="By default, standard output.")
@models_option("Export only this model.")
def command(runs: tuple[str, ...], format_: Any, output: str | None, models: tuple[str, ...]) -> None:
    """Write a row for each call, with its prompt and answer."""
    from ..api.reports import calls, export
    from ..report.export import write_records

    if output is not None:
        export(runs, output, format=format_, models=models)
    elif format_ == "parquet":
        raise click.UsageError("Parquet needs -o FILE")
    else:
        screen: Any = SimpleNamespace(write=write_data)
        write_records(calls(*runs, models=models), screen, format_ or "csv")
