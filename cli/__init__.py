"""The `audit` command. Each subcommand is a module with a `command`, thin over the Python API."""

import importlib
import io
import os
import sys

import click

from ..base.errors import AuditError, UsageError
from ..base.exiting import run_and_exit
from .output import say

# As a shell reports a command that SIGINT or SIGPIPE has ended.
_INTERRUPTED, _PIPE_CLOSED = 130, 141

COMMANDS = (
    "init",
    "list",
    "check",
    "fmt",
    "verify",
    "compile",
    "doctor",
    "exec",
    "report",
    "diff",
    "trend",
    "leaderboard",
    "power",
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
        """Give each error its exit code. Click would mostly give 1, which scripts take for a failed gate."""
        try:
            return super().invoke(ctx)
        except AuditError as error:
            say(f"error: {error}")
            ctx.exit(error.exit_code)
        except (KeyboardInterrupt, click.Abort):
            say("Interrupted.")
            ctx.exit(_INTERRUPTED)
        except BrokenPipeError:
            _drop_output()
            ctx.exit(_PIPE_CLOSED)
        except OSError as error:
            _drop_output()
            where = f" {os.fsdecode(error.filename)}:" if isinstance(error.filename, str | bytes) else ""
            say(f"error:{where} {error.strerror or error}")
            ctx.exit(UsageError.exit_code)


def _drop_output() -> None:
    """Drop the output that could not be written, or it would fail again as Python exits."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="auditlang")
def audit() -> None:
    """Audit what language models assume.

    Exit codes: 0 done, 1 a failed check or gate, 2 wrong usage, 3 a run left incomplete, 130 Ctrl-C.
    """


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # httpx would import its own command line, with pygments and most of rich. It does without if it cannot.
    sys.modules["httpx._main"] = None  # pyright: ignore[reportArgumentType]
    # NumPy's and SciPy's idle threads would spin for 2**28 cycles on loading, and after every product.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    run_and_exit(lambda: audit(prog_name="audit"))
