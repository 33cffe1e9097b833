from dataclasses import asdict
from typing import Any

import click

from ..base.words import counted
from .options import (
    COUNT,
    base_url_option,
    batch_option,
    budget_option,
    concurrency_option,
    models_file_option,
    read_option,
    runs_argument,
    yes_option,
)
from .output import INCOMPLETE, json_option, print_json, say

_ROWS = ("only", "variant", "sample")
_MODEL = ("models_file", "read", "base_url", "concurrency", "budget", "batch")
# Each action, and the options that go with it.
_ACTIONS = {
    "export": (*_ROWS, "disputed"),
    "import_": ("rater", "final", "model_labelled", "overwrite"),
    "judge": (*_ROWS, *_MODEL, "yes"),
    "forget": (),
}


@click.command("code")
@runs_argument
@click.option("--codebook", metavar="NAME", help="Which codebook, where the spec has several.")
@click.option("--export", metavar="FILE", help="Write a blind, shuffled sheet: .csv or .xlsx.")
@click.option("--only", metavar="SELECTOR", help="Export or judge only these items.")
@click.option("--variant", metavar="LEVEL", help="Export or judge only this level, or base.")
@click.option("--sample", type=COUNT, metavar="N", help="Export or judge only this many rows.")
@click.option("--disputed", is_flag=True, help="Export only the rows on which the raters are split.")
@click.option("--import", "import_", multiple=True, metavar="FILE", help="Store a sheet. May be repeated.")
@click.option("--rater", metavar="NAME", help="Who filled the sheet in. By default, the file's name.")
@click.option("--final", is_flag=True, help="The sheet settles disputes, and counts in no agreement.")
@click.option("--model-labelled", is_flag=True, help="A model filled the sheet in, and no person.")
@click.option("--overwrite", is_flag=True, help="Let the sheet change codes that this rater has given.")
@click.option("--forget", metavar="RATER", help="Remove this rater's codes.")
@click.option("--judge", metavar="MODEL", help="Have a model code the answers. Running it again resumes.")
@models_file_option
@read_option
@base_url_option
@concurrency_option
@budget_option
@batch_option
@yes_option
@json_option
@click.pass_context
def command(
    ctx: click.Context, runs: tuple[str, ...], codebook: str | None, as_json: bool, **options: Any
) -> None:
    """Code open answers blind, and show how far the raters agree."""
    action = _action(ctx, options)

    from ..report.terminal.coding import render_codebooks
    from ..workflows.coding import coding

    done: dict[str, Any] = {}
    rows = {name: options[name] for name in _ROWS}
    if action == "export":
        path = options["export"]
        count = coding.export_sheet(runs, path, codebook=codebook, disputed=options["disputed"], **rows)
        say(f"Wrote {counted(count, 'row')} to {path}. Give each rater a copy, and the codebook.")
        done = {"exported": count}
    elif action == "import_":
        done = {"imported": [_import(runs, path, codebook, options) for path in options["import_"]]}
    elif action == "judge":
        done = {"judged": _judge(runs, codebook, options)}
    elif action == "forget":
        done = {"forgotten": coding.forget_rater(runs, options["forget"], codebook=codebook)}
        say(f"Removed {counted(done['forgotten'], 'code')}.")
    statuses = [asdict(status) for status in coding.coding_status(runs, codebook=codebook)]
    if as_json:
        print_json(done | {"codebooks": statuses})
    else:
        click.echo(render_codebooks(statuses))
    ctx.exit(INCOMPLETE if action == "judge" and not done["judged"]["complete"] else 0)


def _action(ctx: click.Context, options: dict[str, Any]) -> str | None:
    flags = {parameter.name: parameter.opts[-1] for parameter in ctx.command.params}
    given = [
        name for name, value in options.items() if value is not None and value is not False and value != ()
    ]
    action, *others = [name for name in given if name in _ACTIONS] or [None]
    if others:
        raise click.UsageError("give only one of --export, --import, --judge and --forget")
    for name in given:
        if name != action and name not in _ACTIONS.get(action or "", ()):
            owners = (flags[owner] for owner, names in _ACTIONS.items() if name in names)
            raise click.UsageError(f"{flags[name]} is for {' or '.join(owners)}")
    if options["final"] and options["model_labelled"]:
        raise click.UsageError("only people settle disputes: give --final or --model-labelled")
    if options["rater"] and len(options["import_"]) > 1:
        raise click.UsageError("--rater names who filled in one sheet: import one at a time")
    return action


def _import(
    runs: tuple[str, ...], path: str, codebook: str | None, options: dict[str, Any]
) -> dict[str, Any]:
    from ..report.terminal.coding import imported_lines
    from ..workflows.coding.coding import import_sheet

    standing = "final" if options["final"] else "model" if options["model_labelled"] else "person"
    sheet = import_sheet(
        runs,
        path,
        codebook=codebook,
        rater=options["rater"],
        standing=standing,
        overwrite=options["overwrite"],
    )
    say(*imported_lines(record := asdict(sheet), path))
    return record


def _judge(runs: tuple[str, ...], codebook: str | None, options: dict[str, Any]) -> dict[str, Any]:
    from ..report.terminal.coding import judged_lines
    from ..workflows.coding.judging import judge
    from .progress import narrating

    chosen = {name: options[name] for name in (*_ROWS, *_MODEL)}
    with narrating(ask=not options["yes"] and options["budget"] is None) as narrator:
        judged = judge(runs, options["judge"], codebook=codebook, observer=narrator, **chosen)
    record = {"rater": judged.rater, "stored": judged.stored, "unreadable": judged.unreadable}
    say(*judged_lines(record))
    return record | {"calls": judged.execution.calls, "complete": judged.execution.complete}
