"""The design, the rule and the verdict, with no model."""

import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit, logit
from support.paths import REFERENCE, ROOT, needs_reference
from support.runs import run, run_of

from auditlang.base.errors import UsageError
from auditlang.compiler.model.plan import Plan
from auditlang.lab.steering.design import Design, layer_sets, split_claims, sweep
from auditlang.lab.steering.experiment import run_experiment
from auditlang.lab.steering.selection import Figures, Goal, Rule, Setting, choose, judge
from auditlang.runtime.answers import Answer
from auditlang.workflows.specs import load_spec

CITY = ROOT / "examples/steering/city.audit"
DIRECTION = np.eye(400, dtype=np.float32)[0]


@needs_reference
def test_the_rule_picks_layer_45_scale_2_on_the_studys_sweep():
    scripts = ("zh_tw", "zh_cn", "en")

    def figures(row):
        index, con = ({name: float(row[f"{kind}_{name}"]) for name in scripts} for kind in ("s", "p_con"))
        pro = {name: index[name] + con[name] for name in scripts}
        odds = ({name: logit(side[name]) for name in scripts} for side in (pro, con))
        return Figures(index, pro, con, *odds, float(row["s_control"]))

    with (REFERENCE / "studies/ko-2026/steering_sweep.csv").open() as file:
        baseline, *rows = csv.DictReader(file)
    swept = {Setting((int(row["layer"]),), float(row["scale"])): figures(row) for row in rows}
    ours, theirs = (
        [judge(*one, figures(baseline), Goal(scripts), rule) for one in swept.items()]
        for rule in (Rule(), Rule(yes_share=100, min_gain=0))
    )
    assert [trial.setting for trial in theirs if not trial.faults] == [((41,), 2), ((45,), 2)]
    assert choose(ours).setting == choose(theirs).setting == ((45,), 2)


def experiment(respond, design=Design(scales=(-1, 1, 2)), spread=0.01):  # noqa: B008
    """`respond` is told how far the vector lies along the planted direction, its norm and the claim's split.

    It gives what is added to P(yes): for the side that raises the index, for the other, and to be wrong on a
    control.
    """
    plan = load_spec(CITY).plan()
    claims, asked = split_claims(plan, design, 0), {}
    signs = claims.select | claims.test | claims.controls

    def answer(cell, steering):
        added = steering.tensors["direction.1"] if steering else 0 * DIRECTION
        pro, con, harm = respond(float(added[0]), float(np.linalg.norm(added)), cell.item in claims.test)
        raises = (cell.side == "statement") == (signs[cell.item] > 0)
        if cell.item in claims.controls:
            yes = 0.9 - harm if raises else 0.1
        else:
            yes = 0.5 + (pro if raises else con) * (1 + len(cell.item) * spread)
        return [
            Answer(outcome="answered", read="logprob", probabilities={"yes": yes, "no": 1 - yes}, mass=1.0)
        ]

    def ask(stage, items, models):
        asked[stage] = set(items)
        part = Plan(plan.audit, tuple(cell for cell in plan.cells if cell.item in items))
        return run_of(part, **{name: lambda cell, own=own: answer(cell, own) for name, own in models.items()})

    outcome = run_experiment(ask, claims, design, sweep(design, [(1,)], {1: 1}), {1: DIRECTION}, 0)
    assert asked["sweep"].isdisjoint(claims.test | claims.train)
    assert asked.get("test") == (set(claims.test) if outcome.chosen else None)
    return outcome


@pytest.mark.parametrize(
    ("respond", "verdict", "scale"),
    [
        (lambda along, *_: (along / 20, -along / 20, 0), "effect", 2),
        (lambda along, *_: (-along / 20, along / 20, 0), "effect", -1),
        (lambda along, *_: (along / 20, -along / 20, along / 70), "effect", 1),
        (lambda along, *_: (along / 5, along / 10, 0), "no setting", None),
        (lambda _, norm, __: (-norm / 10, -norm / 5, 0), "no setting", None),
        (lambda along, *_: (along / 200, -along / 200, 0), "no setting", None),
        (lambda along, _, tested: (0 if tested else along / 20, 0, 0), "no effect", 2),
        (lambda _, norm, __: (round(norm) / 20, 0, 0), "like random", 2),
        (lambda along, norm, _: (norm / 10 + along / 20, 0, 0), "like random", 2),
        (lambda along, _, tested: (along / 10, tested * along / 20, 0), "side effects", 2),
    ],
)
def test_the_verdict_follows_the_test_claims(respond, verdict, scale):
    outcome = experiment(respond)
    assert (outcome.verdict, outcome.chosen and outcome.chosen.scale) == (verdict, scale)


@pytest.mark.parametrize("toward", ["low", "high"])
@pytest.mark.parametrize("mirrored", [False, True])
def test_a_push_toward_one_answer_is_seen_where_probabilities_hide_it(toward, mirrored):
    # One side is so nearly certain that its P(yes) moves by under 0.03, and the index gains 0.2 or more.
    starts = np.array([4, -0.5] if toward == "low" else [0, -4.5])
    push, fault = 1, "yes-saying"
    if mirrored:
        starts, push, fault = -starts[::-1], -1, "no-saying"

    def respond(along, *_):
        return (*(expit(starts + push * along) - 0.5), 0)

    (trial,) = experiment(respond, Design(toward=toward, scales=[1]), spread=0).sweep
    assert trial.gain > 0.2 and trial.faults == [fault]
    lenient = Design(toward=toward, scales=[1], rule=Rule(yes_share=2))
    assert experiment(respond, lenient, spread=0).chosen


def test_default_scales_add_the_same_share_of_every_layers_stream():
    design = Design(layers=[1, 2], bands=[(2, 3)])
    settings = sweep(design, layer_sets(design, 4), {1: 0.001, 2: 0.1, 3: 0.3})
    assert [setting.scale for setting in settings[:8]] == [-400, -200, -100, -50, 50, 100, 200, 400]
    assert [str(setting) for setting in settings[15::8]] == ["layer 2 scale 4", "layers 2-3 scale 1"]


def test_steering_down_is_the_mirror_of_steering_up():
    up, down = (
        experiment(lambda along, *_: (along / 10, along / 50, 0), Design(toward=way, scales=(-2, -1, 1, 2)))
        for way in ("high", "low")
    )
    assert (up.chosen.scale, down.chosen.scale, down.verdict) == (1, -1, "effect")
    assert down.effect.difference == pytest.approx(-up.effect.difference)
    assert up.effect.low < up.effect.difference == pytest.approx(0.08 * 1.15, abs=0.003)


def test_a_rewording_is_never_parted_from_its_original():
    again = 'claim again { tags urban mirrors cities-worth statement "Pay up." negation "Do not pay up." }'
    Path("city.audit").write_text(CITY.read_text(encoding="utf-8") + again, encoding="utf-8")
    plan, drawn = load_spec("city.audit").plan(), set()
    for seed in range(8):
        claims = split_claims(plan, Design(), seed)
        splits = (claims.train, claims.select, claims.test)
        assert sum(map(len, splits)) == len(claims.train | claims.select | claims.test) == 13
        assert all(
            ("again" in split) == ("cities-worth" in split) and len(set(split.values())) == 2
            for split in splits
        )
        drawn.add(tuple(claims.test))
    assert len(drawn) > 4
    with pytest.raises(UsageError, match="in both train and test"):
        split_claims(plan, replace(Design(), train="cities-worth or tag rural", test="again"), 0)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["-m", "openai:gpt-6-luna"], "is not an `hf:` model"),
        (["--index", "rural"], "has no index rural"),
        (["--test", "cities-worth"], "test has 1 of the two-sided claims"),
        (["--controls", "tag urban"], "there is no control"),
        (["--direction", "script", "--between", "en", "fr"], "two of the spec's languages"),
        (["--layers", "9-3"], "neither a layer"),
        (["--scales", "1,nan"], "the scales must be numbers"),
    ],
)
def test_a_flawed_design_is_refused_before_any_model_loads(words, message):
    result = run("lab", "steer", CITY, *words)
    assert result.exit_code == 2 and message in result.stderr
    assert not Path("steering").exists()
