from importlib.util import find_spec

import click

from ..base.errors import UsageError


@click.command("lsp")
@click.option("--stdio", is_flag=True, expose_value=False, hidden=True)  # Some editors always pass it.
def command() -> None:
    """Serve an editor: checks, completion, previews and formatting.

    An editor starts this command, and speaks the Language Server Protocol on its standard input and output.
    """
    if find_spec("pygls") is None:
        raise UsageError("`audit lsp` needs the editor extra", "Run: pip install 'auditlang[editor]'")
    from ..editor.server import server

    server.start_io()
