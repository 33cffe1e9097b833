"""What the commands share in printing."""

import json
import re

import click

# The exit code of a run that has calls left.
INCOMPLETE = 3

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON for programs to read.")


def say(*texts: str) -> None:
    """Print on standard error. Servers write part of the text, so control characters are removed."""
    for text in texts:
        click.echo(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text), err=True)


def print_json(data: object) -> None:
    click.echo(json.dumps(data, ensure_ascii=False, indent=2, allow_nan=False))
