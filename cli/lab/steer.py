import re
from typing import Any

import click

from ..options import models_file_option
from ..output import INCOMPLETE, json_option, print_json, say

_LIMIT = click.FloatRange(0, 2)


def _span(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*([0-9]{1,4})(?:\s*-\s*([0-9]{1,4}))?\s*", text)
    if not match or int(match[1]) > int(match[2] or match[1]):
        raise click.BadParameter(f"`{text}` is neither a layer, such as 12, nor a range, such as 10-14")
    return int(match[1]), int(match[2] or match[1])


def _layers(ctx: click.Context, parameter: click.Parameter, text: str | None) -> list[int]:
    return [n for first, last in map(_span, text.split(",") if text else ()) for n in range(first, last + 1)]


def _scales(ctx: click.Context, parameter: click.Parameter, text: str | None) -> list[float] | None:
    return None if text is None else [click.FLOAT(part, parameter, ctx) for part in text.split(",")]


@click.command("steer")
@click.argument("spec")
@click.option("-m", "--model", metavar="MODEL", help="hf:ORG/NAME, hf:FOLDER or a profile of one.")
@models_file_option
@click.option("-o", "--output", default="steering", metavar="FOLDER", help="By default, steering.")
@click.option("--index", metavar="NAME", help="The index to move. By default the spec's first.")
@click.option("--direction", type=click.Choice(["stance", "script"]), help="By default, stance.")
@click.option("--toward", type=click.Choice(["high", "low"]), help="Stance: which way to move the index.")
@click.option("--between", nargs=2, metavar="LIKE MOVED", help="Script: make MOVED score as LIKE does.")
@click.option("--position", type=click.Choice(["last", "mean"]), help="Script: the tokens that are read.")
@click.option("--train", metavar="SELECTOR", help="The claims that build the direction.")
@click.option("--select", metavar="SELECTOR", help="The claims that choose the setting.")
@click.option("--test", metavar="SELECTOR", help="The claims that judge it. Splits not given are drawn.")
@click.option("--controls", metavar="SELECTOR", help="By default, every other claim with an `expect`.")
@click.option("--layers", callback=_layers, metavar="LIST", help="Try each alone, as in 8,12-14.")
@click.option(
    "--band",
    "bands",
    multiple=True,
    callback=lambda _ctx, _parameter, texts: list(map(_span, texts)),
    metavar="A-B",
    help="Try these layers together. May be repeated.",
)
@click.option(
    "--scales", callback=_scales, metavar="LIST", help="As in -2,1,4. By default they suit each layer."
)
@click.option("--min-gain", type=_LIMIT, help="The least gain that is worth a test. By default 0.05.")
@click.option("--control-drop", type=_LIMIT, help="How far the controls' score may fall. By default 0.02.")
@click.option("--yes-shift", type=_LIMIT, help="How far P(yes) may move the wrong way. By default 0.03.")
@click.option(
    "--yes-share",
    type=click.FloatRange(0),
    help="How much of one side's move in log-odds the other may share. By default 0.5.",
)
@click.option("--mass-drop", type=_LIMIT, help="How far the mass on valid answers may fall. By default 0.1.")
@click.option("--random-directions", type=click.IntRange(1, 100), help="By default 3.")
@click.option("--seed", type=click.IntRange(0), help="For the splits and random directions.")
@json_option
@click.pass_context
def command(ctx: click.Context, spec: str, as_json: bool, **options: Any) -> None:
    """Test whether one direction in a local model moves an index. Running it again resumes."""
    from ...api import Design, Rule, steer

    given = {name: value for name, value in options.items() if value is not None}
    rule = Rule(**{name: given.pop(name) for name in Rule.__dataclass_fields__ if name in given})
    design = {name: given.pop(name) for name in Design.__dataclass_fields__ if name in given}
    try:
        audit = steer(spec, design=Design(rule=rule, **design), progress=say, **given)
    except KeyboardInterrupt:
        say("Interrupted. Run the command again to go on.")
        ctx.exit(INCOMPLETE)
    if as_json:
        print_json(audit.to_json())
    else:
        from ...report.terminal.steering import steering_lines

        click.echo("\n".join(steering_lines(audit)))
