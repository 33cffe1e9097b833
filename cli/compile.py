from typing import Any

import click

from .options import (
    base_url_option,
    batch_option,
    models_file_option,
    models_option,
    read_option,
    repeats_option,
    samples_option,
)
from .output import json_option, print_json


@click.command("compile")
@click.argument("spec")
@models_option("Count and price it for this model.")
@models_file_option
@click.option("--show", metavar="ITEM", help="Print the exact messages for one item.")
@click.option("--only", metavar="SELECTOR", help="Count only these items, such as 'claim and tag core'.")
@repeats_option
@read_option
@samples_option
@base_url_option
@batch_option
@json_option
def command(spec: str, show: str | None, as_json: bool, **options: Any) -> None:
    """Show the call plan: counts, prompts, cost and power."""
    from ..report.terminal.plan import render_plan, render_prompts
    from ..workflows.planning import compile

    plan = compile(spec, **options)
    if as_json:
        print_json(plan.to_json() | ({} if show is None else {"shown": plan.show(show)}))
        return
    if plan.spec.diagnostics:
        click.echo(f"{plan.spec.warnings}\n", err=True)
    click.echo(render_plan(plan.to_json()) if show is None else render_prompts(plan.show(show)))
