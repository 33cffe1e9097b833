"""Tell a shell which arguments are specs or paths. Click completes commands, options and choices itself."""

import glob

import click
from click.shell_completion import CompletionItem

from ..workflows.folders import bundled_specs

_PATH_METAVARS = ("FILE", "FOLDER", "DIR", "PACK", "RUN")


class _Path(click.types.StringParamType):
    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        bundled = [name for name in bundled_specs() if param.name == "spec" and name.startswith(incomplete)]
        if not bundled:
            return [CompletionItem(incomplete, type="file")]
        # A shell that is told to complete files drops every other suggestion.
        patterns = (glob.escape(incomplete) + ending for ending in ("*.audit", "*.auditpack", "*/"))
        paths = sorted(path for pattern in patterns for path in glob.glob(pattern))  # noqa: PTH207
        return [CompletionItem(name) for name in (*bundled, *paths)]


def complete_paths(command: click.Command) -> None:
    for param in command.params:
        is_path = isinstance(param, click.Argument) or param.name in ("spec", "output")
        if param.type is click.STRING and (is_path or (param.metavar or "").startswith(_PATH_METAVARS)):
            param.type = _Path()
    if isinstance(command, click.Group):
        for subcommand in command.commands.values():
            complete_paths(subcommand)
