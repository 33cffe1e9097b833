import click

from . import weights


@click.group("lab")
def command() -> None:
    """Find where a bias comes from, and what moves it."""


command.add_command(weights.command)
