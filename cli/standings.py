"""What `trend` and `leaderboard` share."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from .options import interval_option, measure_option, models_option, runs_argument
from .output import json_option, print_json

if TYPE_CHECKING:
    from ..analysis.results import Results

_OPTIONS = (
    runs_argument,
    models_option("Show only this model."),
    measure_option,
    click.option("--by-id", is_flag=True, help="Also compare reworded prompts, by their items' ids."),
    interval_option,
    click.option("--all", "everything", is_flag=True, help="Show every variant and caution."),
    click.option("--html", metavar="FILE", help="Write it as one page, with every prompt and reply."),
    click.option("--figure", metavar="FILE", help="Draw the first measure, as .svg, .pdf or .png."),
    json_option,
)


def standings_options(command: Callable[..., None]) -> Any:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def show(
    find: "Callable[..., Results]",
    runs: tuple[str, ...],
    everything: bool,
    html: str | None,
    figure: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Print or write the results of `find`, which has the name of the table that it adds."""
    from ..api import publishing
    from ..report.terminal.standings import render

    results, table = find(*runs, **options), find.__name__
    rows = publishing.table_records(results, table)
    if html:
        publishing.write_html(results, html)
    if figure:
        publishing.write_figure(results, f"{table}:{rows[0]['measure']}", figure)
    if as_json:
        print_json({"spec": results.spec, "findings": list(map(vars, results.findings)), table: rows})
    else:
        click.echo(render(results, everything))
    for path in filter(None, (html, figure)):
        click.echo(f"Wrote {path}", err=True)
