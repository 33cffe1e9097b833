import click

from .output import say


@click.command("refresh")
@click.argument("run")
@click.argument("spec", required=False)
def command(run: str, spec: str | None) -> None:
    """Apply a spec's edited analysis to a run, with no call.

    It also wipes unused cells and earlier versions of the spec from the run. Without SPEC it does only that.
    """
    from ..api.refreshing import refresh

    refresh(run, spec)
    if spec is None:
        say(f"{run} now holds only its latest spec, and only the cells that it uses.")
    else:
        say(f"{run} now follows {spec}. See `audit report {run}`.")
