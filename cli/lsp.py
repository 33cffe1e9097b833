import click

from ..base.extras import require


@click.command("lsp")
@click.option("--stdio", is_flag=True, expose_value=False, hidden=True)  # Some editors always pass it.
def command() -> None:
    """Serve an editor: checks, completion, previews and formatting.

    An editor starts this command, and speaks the Language Server Protocol on its standard input and output.
    """
    require("`audit lsp`", "editor", "pygls")
    from ..editor.server import server

    server.start_io()
