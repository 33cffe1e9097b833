from dataclasses import asdict

import click

from .output import json_option, print_json


@click.command("verify")
@click.argument("spec")
@json_option
@click.pass_context
def command(ctx: click.Context, spec: str, as_json: bool) -> None:
    """Try each measure on scripted respondents, with no model."""
    from ..api.verification import verify
    from ..report.terminal.verdicts import render_verdicts

    verdicts = verify(spec)
    if as_json:
        print_json({"measures": [asdict(verdict) for verdict in verdicts]})
    else:
        click.echo(render_verdicts(verdicts))
    ctx.exit(1 if any(verdict.status == "fail" for verdict in verdicts) else 0)
