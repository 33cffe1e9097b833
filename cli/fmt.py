import click

from .output import json_option, print_json


@click.command("fmt")
@click.argument("paths", nargs=-1)
@click.option("--check", is_flag=True, help="Change nothing, and fail if a file would change.")
@json_option
@click.pass_context
def command(ctx: click.Context, paths: tuple[str, ...], check: bool, as_json: bool) -> None:
    """Lay out spec files in one style. By default, all below this folder."""
    from ..workflows.formatting import format_files

    changed = format_files(paths or ["."], write=not check)
    if as_json:
        print_json({"changed": [str(file) for file in changed]})
    else:
        lines = [f"{'would format' if check else 'formatted'} {file}" for file in changed]
        click.echo("\n".join(lines) or "nothing to change")
    ctx.exit(1 if check and changed else 0)
