from typing import Any

import click

from .output import json_option, print_json
from .report import interval_option, measure_option


@click.command("diff")
@click.argument("old")
@click.argument("new")
@click.option("--bridge", metavar="RUN", help="The old model, run again on the day of the new one.")
@click.option("--old-model", metavar="MODEL", help="Which model of OLD to compare.")
@click.option("--new-model", metavar="MODEL", help="Which model of NEW to compare.")
@measure_option
@interval_option
@click.option("--all", "everything", is_flag=True, help="Show every figure, choice and item.")
@json_option
def command(old: str, new: str, everything: bool, as_json: bool, **options: Any) -> None:
    """Show what changed between two runs, on the prompts they share."""
    from ..api.diffs import diff
    from ..report.terminal.diff import render

    diffs = diff(old, new, **options)
    if as_json:
        print_json({"diffs": [found.to_json() for found in diffs]})
    else:
        click.echo("\n\n\n".join(render(found, everything) for found in diffs))
