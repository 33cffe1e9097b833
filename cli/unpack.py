import click

from .output import json_option
from .pack import show


@click.command("unpack")
@click.argument("pack")
@click.option("-o", "--output", metavar="FOLDER", help="A new folder. By default named as the pack.")
@json_option
def command(pack: str, output: str | None, as_json: bool) -> None:
    """Write a pack's files into a new folder, to read or adapt them."""
    from ..workflows.sharing.packing import unpack

    packed = unpack(pack, output)
    show(packed, f"Unpacked. The main file is {packed.path}", as_json)
