from typing import TYPE_CHECKING

import click

from .output import json_option, print_json

if TYPE_CHECKING:
    from ..workflows.sharing.packing import Packed


@click.command("pack")
@click.argument("spec")
@click.option("-o", "--output", metavar="FILE", help="By default NAME-VERSION.auditpack.")
@json_option
def command(spec: str, output: str | None, as_json: bool) -> None:
    """Put a spec and its files in one pack, to share or preregister."""
    from ..base.words import counted
    from ..workflows.sharing.packing import pack
    from ..workflows.specs import load_spec

    loaded = load_spec(spec)
    packed = pack(loaded, output)
    if loaded.diagnostics:
        click.echo(
            f"{spec} has {counted(len(loaded.diagnostics), 'warning')}: see `audit check {spec}`.", err=True
        )
    if missing := [entry for entry in ("version", "license", "citation") if entry not in packed.about]:
        click.echo(f"Its `audit` header has no {', '.join(missing)}, which others will look for.", err=True)
    show(packed, f"Packed to {packed.path}", as_json)


def show(packed: "Packed", heading: str, as_json: bool) -> None:
    from ..base.words import counted, printable

    if as_json:
        print_json(packed.to_json())
        return
    own = [name.partition("/")[2] for name in packed.files if name.startswith("source/")]
    facts = {
        "spec": f"{packed.name} {packed.about.get('version', '')}",
        "files": ", ".join([*own, counted(len(packed.files) - len(own), "bundled file")]),
        "plan": packed.plan_hash,
        "analysis": packed.analysis_hash,
        "sha256": packed.sha256,
    }
    click.echo(printable("\n".join([heading, *(f"  {name:<9} {fact}" for name, fact in facts.items())])))
