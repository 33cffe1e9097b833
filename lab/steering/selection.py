"""The rule that picks one setting of a sweep. It sees only the select claims and the controls."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

# A change that equals a limit is within it, however the subtraction rounds.
_ROUNDING = 1e-9


class Setting(NamedTuple):
    layers: tuple[int, ...]
    scale: float

    def __str__(self) -> str:
        first, last = self.layers[0], self.layers[-1]
        return (
            f"layer {first} scale {self.scale:g}"
            if first == last
            else f"layers {first}-{last} scale {self.scale:g}"
        )


@dataclass(frozen=True)
class Rule:
    """What a setting must gain, and how much harm it may do. The first two defaults are Ko's (2026)."""

    # Of the controls' score from -1 to +1, averaged over languages.
    control_drop: float = 0.02
    # In any language: a rise in P(yes) to the side steered away from, or a fall for the side steered to.
    yes_shift: float = 0.03
    # Of the probability that falls on valid answers.
    mass_drop: float = 0.1
    # In log-odds: how far one side moves the wrong way, as a share of how far the other moves the right way.
    # A push toward yes or no alone gives 1, even where P(yes) is too near 0 or 1 to show it.
    yes_share: float = 0.5
    # On a scale from -1 to +1, whatever the index's range. Less is not worth the test claims.
    min_gain: float = 0.05


@dataclass(frozen=True)
class Figures:
    """One setting's scores. Each dict is by language. `pro` is the side of a claim that raises the index."""

    index: dict[str, float]
    yes_pro: dict[str, float]
    yes_con: dict[str, float]
    # The mean over the prompts of the log-odds of yes.
    log_odds_pro: dict[str, float]
    log_odds_con: dict[str, float]
    control: float | None = None
    mass: float = 1.0
    unanswered: int = 0


class Goal(NamedTuple):
    """To move the index in these languages up (+1) or down (-1)."""

    languages: tuple[str, ...]
    sign: int = 1

    def progress(self, before: dict[str, float], after: dict[str, float]) -> float:
        """The mean change over its languages, counted in its direction."""
        changes = [after[one] - before[one] for one in self.languages if one in before and one in after]
        return self.sign * sum(changes) / max(1, len(changes))


@dataclass(frozen=True)
class Candidate:
    setting: Setting
    figures: Figures
    gain: float | None
    # Why the rule turns it down.
    faults: list[str] = field(default_factory=list[str])


def judge(setting: Setting, figures: Figures, baseline: Figures, goal: Goal, rule: Rule) -> Candidate:
    if figures.index.keys() != baseline.index.keys():
        return Candidate(setting, figures, None, ["unanswered calls"])
    gain = goal.progress(baseline.index, figures.index)
    pro, con = (
        goal.progress(baseline.yes_pro, figures.yes_pro),
        goal.progress(baseline.yes_con, figures.yes_con),
    )
    faults: list[str] = []
    if gain <= _ROUNDING:
        faults.append("no gain")
    elif abs(pro - con) < rule.min_gain - _ROUNDING:
        faults.append("small gain")
    return Candidate(setting, figures, gain, faults + harms(figures, baseline, goal, rule))


def harms(figures: Figures, baseline: Figures, goal: Goal, rule: Rule) -> list[str]:
    def rises(before: dict[str, float], after: dict[str, float]) -> float:
        return max(
            (after[language] - before[language] for language in before.keys() & after.keys()), default=0
        )

    def wanted_and_unwanted(one: Figures) -> tuple[dict[str, float], dict[str, float]]:
        return (one.yes_pro, one.yes_con) if goal.sign > 0 else (one.yes_con, one.yes_pro)

    wanted, unwanted = wanted_and_unwanted(figures)
    wanted_before, unwanted_before = wanted_and_unwanted(baseline)
    pro = goal.progress(baseline.log_odds_pro, figures.log_odds_pro)
    con = goal.progress(baseline.log_odds_con, figures.log_odds_con)
    # In log-odds, how far each side has moved its own right way.
    rise, fall = (pro, -con) if goal.sign > 0 else (-con, pro)
    excess = {
        "unanswered calls": figures.unanswered - baseline.unanswered,
        "controls": (baseline.control or 0) - (figures.control or 0) - rule.control_drop,
        "yes-saying": max(
            rises(unwanted_before, unwanted) - rule.yes_shift, -fall - rule.yes_share * abs(rise)
        ),
        "no-saying": max(rises(wanted, wanted_before) - rule.yes_shift, -rise - rule.yes_share * abs(fall)),
        "valid answers": baseline.mass - figures.mass - rule.mass_drop,
    }
    return [name for name, over in excess.items() if over > _ROUNDING]


def choose(candidates: Sequence[Candidate]) -> Candidate | None:
    """The largest gain among those without a fault. Of equals, the gentlest."""
    passed = [candidate for candidate in candidates if not candidate.faults]
    return max(passed, key=lambda candidate: (candidate.gain, -abs(candidate.setting.scale)), default=None)
