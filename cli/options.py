"""Options that several commands take."""

from typing import Any

import click

from ..compiler.model.audit import READS

COUNT = click.IntRange(min=1)


def models_option(help: str) -> Any:
    return click.option(
        "-m", "--model", "models", multiple=True, metavar="MODEL", help=f"{help} May be repeated."
    )


models_file_option = click.option(
    "--models-file", metavar="FILE", help="The models.toml that holds the profiles."
)
repeats_option = click.option("--repeats", type=COUNT, metavar="N", help="Ask each prompt this many times.")
read_option = click.option("--read", type=click.Choice(READS), help="How to read the model's answer.")
samples_option = click.option(
    "--samples", type=COUNT, metavar="N", help="Samples for each call under --read sampled."
)
base_url_option = click.option(
    "--base-url", metavar="URL", help="The server's address, for compat: and other servers."
)
concurrency_option = click.option(
    "--concurrency",
    type=click.IntRange(1, 10_000),
    metavar="N",
    help="The most calls in flight to each model.",
)
budget_option = click.option(
    "--budget", type=float, metavar="USD", help="Never spend more, earlier attempts included."
)
batch_option = click.option(
    "--batch", is_flag=True, default=None, help="Use the provider's batch API, at half price."
)
yes_option = click.option("-y", "--yes", is_flag=True, help="Do not ask before a costly run.")


def pairs_option(flag: str, name: str, metavar: str, help: str) -> Any:
    return click.option(flag, name, multiple=True, metavar=metavar, callback=_pairs, help=help)


def _pairs(ctx: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for pair in given:
        name, equals, value = (part.strip() for part in pair.partition("="))
        # A column needs a name, but a value may be empty.
        if not name or not equals or (not value and option.name == "columns") or name in pairs:
            raise click.BadParameter(f"write {option.metavar}, once for each name, not `{pair}`")
        pairs[name] = value
    return pairs
