import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from ..options import models_file_option
from ..output import json_option, print_json

if TYPE_CHECKING:
    from ...lab.steering.experiment import SteeringAudit
    from ...lab.steering.figures import Effect
    from ...lab.steering.selection import Figures

_LIMIT = click.FloatRange(0, 2)
_VERDICTS = {
    "no setting": "No setting passes the rule, so none was chosen and the test claims remain untouched.",
    "no effect": "No effect was shown: its interval does not lie wholly on the intended side of 0.",
    "like random": "The effect does not clearly beat every random direction of the same norm, so it does not "
    "show that this direction is special.",
    "side effects": "The effect beats the random directions, but on the test claims the setting breaks the "
    "rule's guard on {harms}. Do not read it as a change of stance alone.",
    "effect": "The effect holds on the test claims, and beats every random direction of the same norm.",
}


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
@click.option("--scales", callback=_scales, metavar="LIST", help="By default -4,-2,-1,1,2,4.")
@click.option("--control-drop", type=_LIMIT, help="How far the controls' score may fall. By default 0.02.")
@click.option("--yes-shift", type=_LIMIT, help="How far P(yes) may move the wrong way. By default 0.03.")
@click.option("--mass-drop", type=_LIMIT, help="How far the mass on valid answers may fall. By default 0.1.")
@click.option("--random-directions", type=click.IntRange(1, 100), help="By default 3.")
@click.option("--seed", type=click.IntRange(0), help="For the splits and random directions.")
@json_option
@click.pass_context
def command(ctx: click.Context, spec: str, as_json: bool, **options: Any) -> None:
    """Test whether one direction in a local model moves an index. Running it again resumes."""
    from ...api.lab.steering import Design, Rule, steer
    from ..exec import INCOMPLETE
    from ..progress import say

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
        click.echo("\n".join(_lines(audit)))


def _lines(audit: "SteeringAudit") -> Iterator[str]:
    from ...report.terminal.layout import columns, paragraph

    def table(title: str, header: list[str], rows: list[list[str]], numbers: range) -> list[str]:
        return ["", *paragraph(title), *columns([header, *rows], right=numbers)]

    design, languages = audit.design, list(audit.baseline.index)
    sizes = ", ".join(f"{len(design[split])} {split}" for split in ("train", "select", "test", "controls"))
    verb = "raise" if audit.goal.sign > 0 else "lower"
    way = f"{verb} {design['index']} in {', '.join(audit.goal.languages)}"
    yield from paragraph(f"A {design['direction']} direction to {way}. Claims: {sizes}.")

    yield from table(
        "Directions",
        ["layer", "norm", "stream norm", "separation", "cosine"],
        [
            [str(one.layer), *(_number(value, ".2f") for value in list(vars(one).values())[1:])]
            for one in audit.layers
        ],
        range(5),
    )
    swept: list[tuple[str, Figures, float | None, str]] = [("baseline", audit.baseline, None, "")]
    for trial in audit.sweep:
        note = "CHOSEN" if trial.setting == audit.chosen else ", ".join(trial.faults) or "passes"
        swept.append((str(trial.setting), trial.figures, trial.gain, note))
    yield from table(
        "Sweep, on the select claims",
        ["", *languages, "gain", "controls", "rule"],
        [
            [
                name,
                *map(_number, map(one.index.get, languages)),
                _number(gain, "+.3f"),
                _number(one.control),
                note,
            ]
            for name, one, gain, note in swept
        ],
        range(1, len(languages) + 3),
    )
    if audit.effect:
        yield from table(
            f"Test of {audit.chosen}, on {audit.effect.units} untouched units",
            ["", "language", "difference", "95% interval", "p"],
            [[f"{one.a} - {one.b}", one.language, *_effect(one)] for one in audit.effects],
            range(2, 5),
        )
    yield from ["", *paragraph(_VERDICTS[audit.verdict].format(harms=" and ".join(audit.harms)))]
    yield from ["", *columns([[name.replace("_", " "), path] for name, path in audit.files.items()])]


def _effect(effect: "Effect") -> list[str]:
    interval = "" if effect.low is None else f"[{effect.low:+z.3f}, {effect.high:+z.3f}]"
    return [_number(effect.difference, "+.3f"), interval, _number(effect.p)]


def _number(value: float | None, form: str = ".3f") -> str:
    return "" if value is None else format(value, form)
