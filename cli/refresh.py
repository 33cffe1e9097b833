import click


@click.command("refresh")
@click.argument("run")
@click.argument("spec")
def command(run: str, spec: str) -> None:
    """Apply a spec's edited analysis to a run, with no call."""
    from ..api.refreshing import refresh

    refresh(run, spec)
    click.echo(f"{run} now follows {spec}. See `audit report {run}`.", err=True)
