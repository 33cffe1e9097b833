from dataclasses import asdict
from typing import Any

import click

from .options import models_option, reference_option, runs_argument
from .output import json_option, print_json


@click.command("power")
@runs_argument
@click.option("--effect", type=float, required=True, help="The difference to detect, in the measure's units.")
@click.option("--power", type=float, default=0.8, help="The chance of detecting it. By default 0.8.")
@models_option("Plan only for this model.")
@click.option("--family", "families", multiple=True, metavar="NAME", help="Plan only this family of tests.")
@reference_option
@json_option
def command(runs: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """From a pilot run, say how many items each planned test needs."""
    from ..api.planning import power
    from ..report.terminal.sample_sizes import render

    sizes = power(*runs, **options)
    if as_json:
        print_json(
            {"effect": options["effect"], "power": options["power"], "comparisons": list(map(asdict, sizes))}
        )
    else:
        click.echo(render(sizes, options["effect"], options["power"]))
