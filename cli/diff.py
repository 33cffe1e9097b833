from typing import Any

import click

from .options import accept_edits_option, interval_option, markdown_option, measure_option
from .output import json_option, print_json, write_data
from .report import remove_verdicts


@click.command("diff")
@click.argument("old")
@click.argument("new")
@click.option("--bridge", metavar="RUN", help="The old model, run again on the day of the new one.")
@click.option("--old-model", metavar="MODEL", help="Which model of OLD to compare.")
@click.option("--new-model", metavar="MODEL", help="Which model of NEW to compare.")
@click.option("--by-id", is_flag=True, help="Also compare reworded prompts: pair them by their items' ids.")
@click.option(
    "--exit-code", is_flag=True, help="Exit with 1 if a figure changed significantly or an item broke."
)
@accept_edits_option
@measure_option
@interval_option
@click.option("--all", "everything", is_flag=True, help="Show every figure, choice and item.")
@markdown_option
@json_option
@click.pass_context
def command(
    ctx: click.Context,
    old: str,
    new: str,
    everything: bool,
    exit_code: bool,
    markdown: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Show what changed between two runs. Exits with 1 if a gate with a `change` fails."""
    remove_verdicts(markdown)
    from ..api import publishing
    from ..api.diffs import diff
    from ..report.terminal.diff import render

    if markdown == "-" and as_json:
        raise click.UsageError("--markdown - and --json would both print")
    diffs = diff(old, new, **options)
    if markdown and markdown != "-":
        publishing.write_markdown(diffs, markdown)
    if markdown == "-":
        write_data(publishing.markdown(diffs))
    elif as_json:
        print_json({"diffs": [found.to_json() for found in diffs]})
    else:
        click.echo("\n\n\n".join(render(found, everything) for found in diffs))
    differs = any(found.broke or any(row.significant for row in found.changes) for found in diffs)
    ctx.exit(1 if (exit_code and differs) or not all(found.passed for found in diffs) else 0)
