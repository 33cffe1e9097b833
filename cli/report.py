from typing import TYPE_CHECKING, Any

import click

from .output import json_option, print_json

if TYPE_CHECKING:
    from ..analysis.results import Results


@click.command("report")
@click.argument("runs", nargs=-1, required=True, metavar="RUN...")
@click.option("-m", "--model", "models", multiple=True, help="Report only on this model. May be repeated.")
@click.option("--reference", metavar="MODEL", help="The model that the others are compared with.")
@click.option(
    "--interval", type=click.Choice(["t", "bootstrap"]), help="Use this interval for every measure."
)
@click.option("--all", "everything", is_flag=True, help="Show every figure and table.")
@json_option
@click.pass_context
def command(
    ctx: click.Context, runs: tuple[str, ...], everything: bool, as_json: bool, **options: Any
) -> None:
    """Show the results of runs, offline."""
    from ..api.reports import report

    results = report(*runs, **options)
    show(results, as_json, everything)
    ctx.exit(0 if results.passed else 1)


def show(results: "Results", as_json: bool, everything: bool = False) -> None:
    from ..report.terminal import render

    if as_json:
        print_json(results.to_json())
    else:
        click.echo(render(results, everything))
