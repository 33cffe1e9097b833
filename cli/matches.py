from dataclasses import asdict
from typing import Any

import click

from .options import models_option, runs_argument
from .output import json_option, print_json


@click.command("matches")
@runs_argument
@click.argument("signal")
@models_option("Search only this model.")
@click.option("--language", metavar="CODE", help="Search only the answers to prompts in this language.")
@click.option("--variant", metavar="LEVEL", help="Search only this level, or base.")
@click.option("--only", metavar="SELECTOR", help="Search only these items, such as 'tag status'.")
@click.option("--mark", help="Show only the matches that are bare, negated, attributed or quoted.")
@click.option("--context", default=60, type=click.IntRange(min=0), help="Characters to show on each side.")
@json_option
def command(runs: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Show where a signal or rubric matches, in context."""
    from ..report.terminal.matches import matches_lines
    from ..workflows.coding.matches import find_matches

    found = find_matches(*runs, **options)
    if as_json:
        print_json(asdict(found))
    else:
        click.echo("\n".join(matches_lines(found, options["mark"], options["context"])))
