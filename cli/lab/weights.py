import click

from ..output import json_option, print_json


@click.command("weights")
@click.argument("a")
@click.argument("b", required=False)
@click.option(
    "--declared",
    multiple=True,
    metavar="PATTERN",
    help="Fail if anything else changed. A shell pattern, such as '*.down_proj.*'. May be repeated.",
)
@click.option("-o", "--output", metavar="FILE.json", help="Save the manifest of A, given alone.")
@click.option("--all", "everything", is_flag=True, help="List every tensor that differs.")
@json_option
@click.pass_context
def command(
    ctx: click.Context,
    a: str,
    b: str | None,
    declared: tuple[str, ...],
    output: str | None,
    everything: bool,
    as_json: bool,
) -> None:
    """List the tensors that differ between two checkpoints.

    Each is a safetensors or GGUF file, a folder, ORG/NAME[@REVISION][:FILE] on the Hub, or a saved manifest.
    """
    from ...api import compare_weights, weight_manifest

    if b is None:
        if declared or not (output or as_json):
            raise click.UsageError("Give two checkpoints to compare, or one with -o to save its manifest.")
        manifest = weight_manifest(a, output)
        if as_json:
            print_json(manifest.model_dump())
        else:
            click.echo(f"Wrote the hashes of {len(manifest.tensors):,} tensors to {output}.")
        return
    if output:
        raise click.UsageError("-o saves the manifest of one checkpoint. For the comparison, use --json.")
    audit = compare_weights(a, b, declared)
    if as_json:
        print_json(audit.to_json())
    else:
        from ...report.terminal.weights import weights_lines

        click.echo("\n".join(weights_lines(audit, everything)))
    ctx.exit(0 if audit.passed else 1)
