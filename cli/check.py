import click

from .output import json_option, print_json


@click.command("check")
@click.argument("spec")
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@json_option
@click.pass_context
def command(ctx: click.Context, spec: str, strict: bool, as_json: bool) -> None:
    """Find mistakes in a spec and flaws in its design."""
    from ..base.words import counted
    from ..workflows.specs import check

    checked = check(spec)
    errors = sum(diagnostic.severity == "error" for diagnostic in checked.diagnostics)
    warnings = len(checked.diagnostics) - errors
    if as_json:
        print_json({"diagnostics": checked.records()})
    elif checked.diagnostics:
        click.echo(f"{checked}\n\n{spec}: {counted(errors, 'error')}, {counted(warnings, 'warning')}")
    else:
        click.echo(f"{spec}: no problems found")
    ctx.exit(1 if errors or (strict and warnings) else 0)
