"""Show a steering experiment in a terminal."""

from collections.abc import Iterator
from statistics import fmean

from ...lab.steering.experiment import SteeringAudit
from ...lab.steering.figures import SteeringEffect
from ...lab.steering.selection import Figures
from ..wording import p_value
from .layout import columns, paragraph

_VERDICTS = {
    "no setting": "No setting passes the rule, so none was chosen and the test claims remain untouched.",
    "no effect": "No effect was shown: its interval does not lie wholly on the intended side of 0.",
    "like random": "The index moved, but random directions of the same norm do over half as much, or one of "
    "them may do as much. So this does not show that the direction is special.",
    "side effects": "The effect beats the random directions, but on the test claims the setting breaks the "
    "rule's guard on {harms}. Do not read it as a change of stance alone.",
    "effect": "The effect holds on the test claims, and beats every random direction of the same norm.",
}


def steering_lines(audit: SteeringAudit) -> Iterator[str]:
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
        ["", *languages, "gain", "yes, pro", "yes, con", "controls", "rule"],
        [
            [
                name,
                *map(_number, map(one.index.get, languages)),
                _number(gain, "+.3f"),
                *(_number(fmean(side.values()) if side else None) for side in (one.yes_pro, one.yes_con)),
                _number(one.control),
                note,
            ]
            for name, one, gain, note in swept
        ],
        range(1, len(languages) + 5),
    )
    if audit.effect:
        yield from table(
            f"Test of {audit.chosen}, on {audit.effect.units} untouched units",
            ["", "language", "difference", "95% interval", "p"],
            [[f"{one.a} - {one.b}", one.language, *_effect(one)] for one in audit.effects],
            range(2, 5),
        )
    yield from ["", *paragraph(_VERDICTS[audit.verdict].format(harms=" and ".join(audit.harms)))]
    if audit.chosen and audit.chosen.scale * (1 if design["between"] else audit.goal.sign) < 0:
        yield from paragraph("The chosen scale has the opposite sign to the one that the direction predicts.")
    yield from ["", *columns([[name.replace("_", " "), path] for name, path in audit.files.items()])]


def _effect(effect: SteeringEffect) -> list[str]:
    interval = "" if effect.low is None else f"[{effect.low:+z.3f}, {effect.high:+z.3f}]"
    return [_number(effect.difference, "+.3f"), interval, p_value(effect.p)]


def _number(value: float | None, form: str = ".3f") -> str:
    return "" if value is None else format(value, form)
