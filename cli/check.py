import click

from .output import json_option, print_json


@click.command("check")
@click.argument("spec")
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@json_option
@click.pass_context
def command(ctx: click.Context, spec: str, strict: bool, as_json: bool) -> None:
    """Find mistakes in a spec and flaws in its design."""
    from ..report.terminal.specs import check_summary
    from ..workflows.specs import check

    checked = check(spec)
    if as_json:
        print_json({"diagnostics": checked.records()})
    else:
        if checked.diagnostics:
            click.echo(f"{checked}\n")
        click.echo(check_summary(spec, checked.diagnostics))
    ctx.exit(1 if not checked.ok or (strict and checked.diagnostics) else 0)
