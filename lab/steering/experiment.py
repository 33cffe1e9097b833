"""Build directions on the train claims, choose a setting on the select claims, and test that one alone."""

from collections.abc import Callable, Collection
from dataclasses import asdict, dataclass, field, replace
from statistics import fmean
from typing import Any, Literal

from ...analysis.results import POOLED
from ...base.errors import AuditError
from ...runtime.backends.local.steering import Steering, Vector
from ...runtime.run import Run
from .design import Claims, Design
from .directions import LayerFacts, random_like
from .figures import Scored, SteeringEffect
from .selection import Candidate, Figures, Goal, Setting, choose, harms, judge

BASELINE, STEERED = "baseline", "steered"
Verdict = Literal["effect", "no setting", "no effect", "like random", "side effects"]
# Answers these items under each named steering, in the run of this stage.
Ask = Callable[[Literal["sweep", "test"], Collection[str], dict[str, Steering | None]], Run]


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    goal: Goal
    baseline: Figures
    sweep: list[Candidate]
    chosen: Setting | None = None
    # The rest is of the test claims: by model, then the effect where it was meant to be, and all effects.
    test: dict[str, Figures] = field(default_factory=dict[str, Figures])
    effect: SteeringEffect | None = None
    effects: list[SteeringEffect] = field(default_factory=list[SteeringEffect])
    # The rule's guards that the chosen setting breaks on them.
    harms: list[str] = field(default_factory=list[str])


@dataclass(frozen=True)
class SteeringAudit(Outcome):
    design: dict[str, Any] = field(default_factory=dict[str, Any])
    layers: list[LayerFacts] = field(default_factory=list[LayerFacts])
    files: dict[str, str] = field(default_factory=dict[str, str])

    def to_json(self) -> dict[str, Any]:
        sweep = [
            {**one.setting._asdict(), "gain": one.gain, "faults": one.faults, **asdict(one.figures)}
            for one in self.sweep
        ]
        chosen = self.chosen and self.chosen._asdict()
        return asdict(self) | {"goal": self.goal._asdict(), "sweep": sweep, "chosen": chosen}


def steering(directions: dict[int, Vector], setting: Setting) -> Steering:
    return Steering({layer: directions[layer] for layer in setting.layers}, setting.scale)


def run_experiment(
    ask: Ask,
    claims: Claims,
    design: Design,
    settings: list[Setting],
    directions: dict[int, Vector],
    seed: int,
) -> Outcome:
    models = {BASELINE: None, **{str(setting): steering(directions, setting) for setting in settings}}
    run = ask("sweep", claims.select | claims.controls, models)
    selected = Scored(run, claims, claims.select)
    baseline, languages = selected.figures(BASELINE), run.plan.audit.languages
    if len(baseline.index) < len(languages) or baseline.control is None:
        raise AuditError(
            "the unsteered model gives no score to start from", "See `audit report` on sweep.run."
        )
    if design.between:
        like, moved = design.between
        goal = Goal((moved,), 1 if baseline.index[like] >= baseline.index[moved] else -1)
    else:
        goal = Goal(languages, 1 if design.toward == "high" else -1)
    candidates = [judge(one, selected.figures(str(one)), baseline, goal, design.rule) for one in settings]
    outcome = Outcome("no setting", goal, baseline, candidates)
    if (best := choose(candidates)) is None:
        return outcome

    chosen = steering(directions, best.setting)
    randoms = {
        f"random {number}": Steering(random_like(dict(chosen.directions), seed, number), chosen.scale)
        for number in range(1, design.random_directions + 1)
    }
    models = {BASELINE: None, STEERED: chosen, **randoms}
    tested = Scored(ask("test", claims.test, models), claims, claims.test)
    figures = {name: tested.figures(name) for name in models}
    aim = goal.languages[0] if len(goal.languages) == 1 else POOLED
    effect = tested.effect(STEERED, BASELINE, aim)
    margins = [tested.effect(STEERED, name, aim) for name in randoms]
    chance = [tested.effect(name, BASELINE, aim) for name in randoms]
    broken = harms(figures[STEERED], figures[BASELINE], goal, design.rule)
    return replace(
        outcome,
        verdict=_verdict(effect, chance, margins, broken, goal.sign),
        chosen=best.setting,
        test=figures,
        effect=effect,
        effects=[
            effect,
            *(tested.effect(STEERED, BASELINE, language) for language in languages if language != aim),
            *chance,
            *margins,
        ],
        harms=broken,
    )


def _verdict(
    effect: SteeringEffect,
    chance: list[SteeringEffect],
    margins: list[SteeringEffect],
    broken: list[str],
    sign: int,
) -> Verdict:
    def shown(found: SteeringEffect) -> bool:
        return (
            found.low is not None and found.high is not None and min(sign * found.low, sign * found.high) > 0
        )

    if not shown(effect):
        return "no effect"
    # Any large vector blurs a stance, and the best of a sweep will do so a little better than a random one.
    by_chance = fmean(sign * (one.difference or 0) for one in chance)
    if not all(map(shown, margins)) or by_chance > sign * (effect.difference or 0) / 2:
        return "like random"
    return "side effects" if broken else "effect"
