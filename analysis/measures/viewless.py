"""What a measure comes to for respondents that hold no view. They need no calls, only the design."""

from typing import Literal

import numpy as np

from ...base.columns import Groups
from ...compiler.model import expressions as e
from ...compiler.model.audit import Term
from .picks import PickValuer, each_pick
from .scoring import Scoring
from .terms import TOTALS
from .values import Subjects

# One says yes to everything, and one no. One picks at random, and one gives all answers one probability.
Habit = Literal["yes", "no", "random", "even"]


class Viewless(Scoring):
    """Scores every model as if it had this habit. Where no option is a yes or a no, it picks at random."""

    def __init__(self, scoring: Scoring, habit: Habit) -> None:
        vars(self).update(vars(scoring))
        self._habit, self.valuer = habit, PickValuer(scoring, habit == "even")

    def totals(self, term: Term, members: Subjects, by_probability: bool = False) -> np.ndarray:
        design, (subjects, pick, member) = self.design, each_pick(self.design, members)
        assent = design.assent(design.option_item, design.option_values)[pick]
        liking = {"yes": assent, "no": -assent}.get(self._habit, np.zeros(len(pick)))
        of_member = Groups(member)
        chosen = liking == of_member.max(liking)[of_member.of]
        share = chosen / of_member.count(chosen)[of_member.of]
        value = self.valuer.evaluate(term.value, subjects)
        counted = (self.valuer.evaluate(term.where or e.Truth(True), subjects) == 1) & ~np.isnan(value)
        calls = self.calls.repeats[:, members.cell]
        totals = np.zeros(calls.shape, TOTALS)
        for name, values in (("total", np.where(counted, value, 0)), ("weight", counted), ("settled", 1)):
            totals[name] = calls * np.bincount(member, share * values, len(members.cell))
        totals["said_total"] = totals["total"]
        return totals
