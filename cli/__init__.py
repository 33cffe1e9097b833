"""The `audit` command. Each subcommand is a module with a `command`, thin over the Python API."""

import importlib
import io
import sys

import click

from ..base.errors import AuditError

COMMANDS = (
    "init",
    "list",
    "check",
    "fmt",
    "verify",
    "compile",
    "exec",
    "report",
    "diff",
    "matches",
    "code",
    "refresh",
    "export",
    "import",
    "pack",
    "unpack",
    "lab",
    "lsp",
)


class Commands(click.Group):
    """Imports only the subcommand that runs, and shows a user's mistake without a traceback."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*COMMANDS]  # Once the subcommand is imported, `list` here is its module.

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command = importlib.import_module(f"{__name__}.{cmd_name}").command
        if ctx.resilient_parsing:  # A shell is asking for completions.
            from .completion import complete_paths

            complete_paths(command)
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        try:
            return super().resolve_command(ctx, args)
        except click.NoSuchCommand as error:  # Click suggests only from commands that are already imported.
            meant = "exec" if error.command_name in ("run", "execute") else error.command_name
            raise click.NoSuchCommand(meant, error.message, COMMANDS, ctx) from None

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except AuditError as error:
            click.echo(f"error: {error}", err=True)
            ctx.exit(error.exit_code)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="auditlang")
def audit() -> None:
    """Audit what language models assume.

    Exit codes: 0 done, 1 a failed check or gate, 2 wrong usage, 3 a run left incomplete.
    """


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    audit(prog_name="audit")
