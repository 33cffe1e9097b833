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


junit_option = click.option("--junit", metavar="FILE", help="Write the gate's verdicts as JUnit XML.")
markdown_option = click.option(
    "--markdown", metavar="FILE", help="Write a summary for a pull request. With -, print it instead."
)
baseline_option = click.option(
    "--baseline", metavar="RUN", help="An earlier run, to show and gate the change."
)
baseline_model_option = click.option(
    "--baseline-model", metavar="MODEL", help="The baseline's model to hold every model against."
)
accept_edits_option = click.option(
    "--accept-edits", is_flag=True, help="Allow edits to items, measures and gates since the baseline."
)
interval_option = click.option(
    "--interval",
    type=click.Choice(["default", "t", "bootstrap"]),
    help="Use this interval for every measure.",
)
measure_option = click.option(
    "--measure", "measures", multiple=True, metavar="NAME", help="Show only this measure. May be repeated."
)
reference_option = click.option(
    "--reference", metavar="MODEL", help="The model that the others are compared with."
)
runs_argument = click.argument("runs", nargs=-1, required=True, metavar="RUN...")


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
