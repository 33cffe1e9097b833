"""What the commands share in printing."""

import json

import click

# The exit code of a run that has calls left.
INCOMPLETE = 3

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON for programs to read.")


def print_json(data: object) -> None:
    click.echo(json.dumps(data, ensure_ascii=False, indent=2, allow_nan=False))
