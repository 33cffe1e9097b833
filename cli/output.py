"""What the commands share in printing."""

import json
import re
import sys

import click

from ..base.words import printable

# The exit code of a run that has calls left.
INCOMPLETE = 3

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON for programs to read.")


def say(*texts: str) -> None:
    """Print on standard error. Servers write part of the text, so control characters are removed."""
    for text in texts:
        click.echo(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text), err=True)


def write_data(text: str) -> None:
    """Print text exactly as it is for a program, and without control characters for a terminal."""
    if sys.stdout.isatty():
        text = printable(text.replace("\r\n", "\n"))
    click.echo(text.encode(errors="replace"), nl=False)


def print_json(data: object) -> None:
    text = json.dumps(data, ensure_ascii=False, indent=2, allow_nan=False)
    # JSON lets these stand unescaped, and a terminal would obey them.
    click.echo(re.sub(r"[\x7f-\x9f]", lambda found: f"\\u{ord(found[0]):04x}", text))
