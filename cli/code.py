from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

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
    yes_option,
)
from .output import INCOMPLETE, json_option, print_json

if TYPE_CHECKING:
    from ..workflows.coding.coding import CodingStatus

MOST_LISTED = 20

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
@click.argument("runs", nargs=-1, required=True, metavar="RUN...")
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

    from ..workflows.coding import coding
    from .progress import say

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
    statuses = coding.coding_status(runs, codebook=codebook)
    if as_json:
        print_json(done | {"codebooks": [asdict(status) for status in statuses]})
    else:
        click.echo("\n\n".join("\n".join(part) for status in statuses for part in _parts(status) if part))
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
    from ..workflows.coding.coding import import_sheet
    from .progress import say

    standing = "final" if options["final"] else "model" if options["model_labelled"] else "person"
    sheet = import_sheet(
        runs,
        path,
        codebook=codebook,
        rater=options["rater"],
        standing=standing,
        overwrite=options["overwrite"],
    )
    say(f"Stored {counted(sheet.stored, 'code')} from {sheet.rater}.")
    for places, fault in (
        (sheet.uncoded, "without a code"),
        (sheet.unmatched, "left out, as no answer in the run"),
    ):
        if places:
            lines = ", ".join(place.rpartition(" ")[2] for place in places[:100]) + " ..." * (
                len(places) > 100
            )
            say(f"warning: {path} has {counted(len(places), 'row')} {fault}: line {lines}")
    return asdict(sheet)


def _judge(runs: tuple[str, ...], codebook: str | None, options: dict[str, Any]) -> dict[str, Any]:
    from ..workflows.coding.judging import judge
    from .progress import narrating, say

    chosen = {name: options[name] for name in (*_ROWS, *_MODEL)}
    with narrating(ask=not options["yes"] and options["budget"] is None) as narrator:
        judged = judge(runs, options["judge"], codebook=codebook, observer=narrator, **chosen)
    execution = judged.execution
    say(f"Stored {counted(judged.stored, 'model-labelled code')} from {judged.rater}.")
    if judged.unreadable:
        say(f"warning: in {counted(len(judged.unreadable), 'row')} it named no code. Try another --read.")
    outcome = {"calls": execution.calls, "complete": execution.complete}
    return {"rater": judged.rater, "stored": judged.stored, "unreadable": judged.unreadable, **outcome}


def _parts(status: "CodingStatus") -> Iterator[list[str]]:
    from ..report.tables import Table
    from ..report.terminal.layout import paragraph
    from ..report.terminal.results import render_table

    yield [
        *paragraph(
            f"codebook {status.codebook}: {counted(status.answers, 'answer')} "
            f"in {counted(status.rows, 'row')}; "
            f"{status.coded:,} coded, {status.disputed:,} disputed, {status.uncoded:,} uncoded"
        ),
        *(
            line
            for code, meaning in status.codes.items()
            for line in paragraph(meaning, f"  {code}: ", " " * 4)
        ),
    ]
    yield [line for caution in status.cautions if status.raters for line in paragraph(caution, "! ")]
    for name, records in (("raters", status.raters), ("agreement", status.agreement)):
        if records:
            yield render_table(Table(name, [record | {"codebook": None} for record in records]))
    for record in status.disagreements[:MOST_LISTED]:
        codes = ", ".join(f"{rater} {code}" for rater, code in record["codes"].items())
        verdict = f"counts as {record['counts_as']}" if record["counts_as"] else "disputed"
        yield [
            *paragraph(f"{record['row']}: {codes}; {verdict}", "", "  "),
            *paragraph(record["answer"][:200] + "…" * (len(record["answer"]) > 200), "  "),
            *(
                line
                for rater, note in record["notes"].items()
                for line in paragraph(f"{rater}: {note}", "  > ")
            ),
        ]
    if (more := len(status.disagreements) - MOST_LISTED) > 0:
        yield [f"And {counted(more, 'more disagreement')}: --json lists them all."]
