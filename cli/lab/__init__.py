import click

from . import corpus, steer, weights


@click.group("lab")
def command() -> None:
    """Find where a bias comes from, and what moves it."""


command.add_command(steer.command)
command.add_command(weights.command)
command.add_command(corpus.command)
