import sys
from contextlib import redirect_stdout
from typing import Any

import click

from .options import base_url_option, models_file_option
from .output import INCOMPLETE, json_option, print_json, say


@click.command("doctor")
@click.option(
    "-m",
    "--model",
    "models",
    required=True,
    multiple=True,
    metavar="MODEL",
    help="PROVIDER:MODEL or a profile.",
)
@models_file_option
@base_url_option
@click.option("--budget", type=float, metavar="USD", help="Never spend more. By default 1.")
@json_option
@click.pass_context
def command(ctx: click.Context, models: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Check with a few calls what really works on a model."""
    from ..report.terminal.checkup import render_checkup
    from ..workflows.doctor.checkup import DEFAULT_BUDGET, doctor

    if len(models) != 1:
        raise click.UsageError("Check one model at a time.")
    budget = DEFAULT_BUDGET if options["budget"] is None else options["budget"]
    say(f"Asking about 50 short questions, for at most ${budget:g} where the price is known.")
    with redirect_stdout(sys.stderr):  # A user's function may print.
        checkup = doctor(models[0], **options)
    if as_json:
        print_json(checkup.to_json())
    else:
        click.echo(render_checkup(checkup.to_json()))
    ctx.exit(1 if checkup.flaws else 0 if checkup.complete else INCOMPLETE)
