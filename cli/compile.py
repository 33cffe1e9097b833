from typing import Any

import click

from ..compiler.audit import READS
from .output import json_option, print_json


@click.command("compile")
@click.argument("spec")
@click.option(
    "-m", "--model", "models", multiple=True, help="Count and price it for this model. May be repeated."
)
@click.option("--models", "models_file", metavar="FILE", help="The models.toml that holds the profiles.")
@click.option("--show", metavar="ITEM", help="Print the exact messages for one item.")
@click.option("--only", metavar="SELECTOR", help="Count only these items, such as 'claim and tag core'.")
@click.option("--repeats", type=click.IntRange(min=1), help="Ask each prompt this many times.")
@click.option("--read", type=click.Choice(READS), help="How to read a probability.")
@click.option("--samples", type=click.IntRange(min=1), help="Samples for each call under --read sampled.")
@click.option("--base-url", metavar="URL", help="The server's address, for compat: and other servers.")
@click.option("--batch", is_flag=True, default=None, help="Price it through the provider's batch API.")
@json_option
def command(spec: str, show: str | None, as_json: bool, **options: Any) -> None:
    """Show the call plan: counts, prompts, cost and power."""
    from ..api.plans import compile
    from ..report.plan import render_plan, render_prompts

    plan = compile(spec, **options)
    if as_json:
        print_json(plan.to_json() | ({} if show is None else {"shown": plan.show(show)}))
        return
    if plan.spec.diagnostics:
        click.echo(f"{plan.spec.warnings}\n", err=True)
    click.echo(render_plan(plan.to_json()) if show is None else render_prompts(plan.show(show)))
