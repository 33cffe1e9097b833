from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .options import (
    accept_edits_option,
    baseline_model_option,
    baseline_option,
    interval_option,
    junit_option,
    markdown_option,
    measure_option,
    models_option,
    reference_option,
    runs_argument,
)
from .output import json_option, print_json, write_data

if TYPE_CHECKING:
    from ..analysis.results import Results

_TABLE_FORMATS = {".md": "markdown", ".tex": "latex", ".csv": "csv"}


@click.command("report")
@runs_argument
@models_option("Report only on this model.")
@measure_option
@click.option("--family", "families", multiple=True, metavar="NAME", help="Show only this family of tests.")
@reference_option
@interval_option
@click.option("--registered", metavar="PACK", help="Mark each result as planned in it, or exploratory.")
@click.option(
    "--robustness", is_flag=True, help="Test each conclusion under every wording and sensitivity set."
)
@click.option("--all", "everything", is_flag=True, help="Show every figure and table.")
@click.option("--html", metavar="FILE", help="Write the report as one page, with every prompt and reply.")
@baseline_option
@baseline_model_option
@accept_edits_option
@junit_option
@markdown_option
@click.option("--list", "listing", is_flag=True, help="Name the figures and tables.")
@click.option("--figure", metavar="NAME", help="Draw this figure into -o FILE.svg, .pdf or .png.")
@click.option("--table", metavar="NAME", help="Print this table, or write it to -o.")
@click.option(
    "--format",
    "format_",
    type=click.Choice(list(_TABLE_FORMATS.values())),
    help="Of --table. By default, as -o ends, or markdown.",
)
@click.option("--methods", is_flag=True, help="Print a methods section, or write it to -o.")
@click.option("-o", "--output", metavar="FILE", help="Where --figure, --table or --methods goes.")
@json_option
@click.pass_context
def command(
    ctx: click.Context,
    runs: tuple[str, ...],
    everything: bool,
    html: str | None,
    junit: str | None,
    markdown: str | None,
    listing: bool,
    figure: str | None,
    table: str | None,
    format_: Any,
    methods: bool,
    output: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Show the results of runs, offline. Exits with 1 if a `require` fails."""
    remove_verdicts(markdown, junit)
    mistakes = {
        "give only one of --figure, --table, --methods and --list": (
            sum(map(bool, (figure, table, methods, listing))) > 1
        ),
        "--figure needs -o FILE.svg, .pdf or .png": figure and not output,
        "-o is for --figure, --table or --methods. For the page, use --html FILE": (
            output and not (figure or table or methods)
        ),
        "--markdown - prints the summary, so nothing else can be printed": (
            markdown == "-" and (as_json or table or methods or listing)
        ),
        "--format is for --table": format_ and not table,
        "--json prints the table, so it takes no --format or -o": table and as_json and (format_ or output),
    }
    for mistake, is_made in mistakes.items():
        if is_made:
            raise click.UsageError(mistake)

    from ..api import publishing
    from ..api.reports import report

    options["robustness"] |= table == "robustness"
    results = report(*runs, **options)
    if junit:
        publishing.write_junit(results, junit)
    if markdown and markdown != "-":
        publishing.write_markdown(results, markdown)
    if html:
        publishing.write_html(results, html)
    if figure and output:
        publishing.write_figure(results, figure, output)
    if markdown == "-":
        write_data(publishing.markdown(results))
    elif listing:
        names = {"figures": publishing.figure_names(results), "tables": publishing.table_names(results)}
        lines = [f"--{kind[:-1]} {name}\n" for kind in names for name in names[kind]]
        _put(names if as_json else "".join(lines), None)
    elif table and as_json:
        print_json(publishing.table_records(results, table))
    elif table:
        by_ending: Any = _TABLE_FORMATS.get(Path(output or "").suffix.lower(), "markdown")
        _put(publishing.table_text(results, table, format_ or by_ending), output)
    elif methods:
        text = publishing.methods_text(results)
        _put({"methods": text} if as_json and not output else f"{text}\n", output)
    elif as_json or not (html or figure):
        show(results, as_json, everything)
    for path in filter(None, (junit, markdown != "-" and markdown, html, output)):
        click.echo(f"Wrote {path}", err=True)
    if not results.passed and (html or figure or table or methods or listing):
        click.echo("The gate fails.", err=True)
    ctx.exit(0 if results.passed else 1)


def remove_verdicts(markdown: str | None, junit: str | None = None) -> None:
    """Those of an earlier command. If this one ends before it has its own, CI would show them."""
    from ..base.writing import JUNIT_SIGN, SUMMARY_SIGN, remove_output

    for path, sign in ((markdown, SUMMARY_SIGN), (junit, JUNIT_SIGN)):
        if path:
            remove_output(path, sign)


def show(results: "Results", as_json: bool, everything: bool = False) -> None:
    from ..report.terminal.results import render

    if as_json:
        print_json(results.to_json())
    else:
        click.echo(render(results, everything))


def _put(content: object, path: str | None) -> None:
    from ..base.writing import replacing_text

    if not isinstance(content, str):
        print_json(content)
    elif path is None:
        write_data(content)
    else:
        with replacing_text(path) as file:
            file.write(content)
