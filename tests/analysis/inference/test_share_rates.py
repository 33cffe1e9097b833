"""How often the intervals and tests of shares of counts, odds and log-odds are wrong.

Each model is one seeded study, whose items are drawn afresh. Both languages draw from one population, so
nothing differs. `-s` prints the rates in docs/statistics.md.
"""

import numpy as np
import pytest

from auditlang.analysis.inference.comparisons import Comparer
from auditlang.analysis.inference.estimates import estimate
from auditlang.analysis.measures.scoring import Scoring
from auditlang.runtime.answers import Answer
from auditlang.runtime.calls import Calls
from auditlang.runtime.run import Run, RunModel
from auditlang.workflows.specs import load_spec

STUDIES, ITEMS, REPEATS = 200, 12, 4
SPEC = """
languages en, fr  repeats {repeats}
table t {{ columns ids  row "{ids}" }}
for r in t {{ for id in r.ids {{ choice "q{{{{ id }}}}" {{ ask "Which for {{{{ id }}}}?"
  option a "Ann"  option b "Bob"  option c "Cai" }} }} }}
measure share = count(option is a) / (count(option is a) + count(option is b))
measure odds = count(option is a) / count(option is b)
measure log-odds = logit(mean(option is a))
"""
# The mean chance of each option, and how alike the items are in their chances.
POPULATIONS = {
    "even": ([0.4, 0.4, 0.2], 3),
    "a rare part": ([0.08, 0.72, 0.2], 3),
    "a small whole": ([0.15, 0.15, 0.7], 3),
    "firm items": ([0.3, 0.5, 0.2], 0.3),
}
ANSWERS = [
    Answer(outcome="answered", read="sampled", probabilities={key: 1}, chosen={key: 1}) for key in "abc"
]


def truths(a, b, _):
    return {"share": a / (a + b), "odds": a / b, "log-odds": np.log(a / (1 - a))}


def studied(folder, chances, alike):
    spec = SPEC.format(repeats=REPEATS, ids=";".join(map(str, range(ITEMS))))
    for name, truth in truths(*chances).items():
        tests = f"compare {name} against {truth:.9f}  compare {name} across language"
        spec += f"family {name} {{ correct none  {tests} }}\n"
    (folder / "spec.audit").write_text(spec, encoding="utf-8")
    plan, generator = load_spec(folder / "spec.audit").plan(), np.random.default_rng(ITEMS)
    own = generator.dirichlet(alike * np.array(chances), (STUDIES, len(plan.cells), 1))
    picks = generator.multinomial(1, own, (STUDIES, len(plan.cells), REPEATS)).argmax(-1).tolist()
    answers = [[[ANSWERS[pick] for pick in cell] for cell in study] for study in picks]
    return Scoring(Run(plan, [RunModel(str(at)) for at in range(STUDIES)], Calls.of(answers)))


@pytest.mark.parametrize("population", POPULATIONS)
def test_intervals_cover_and_tests_hold_their_level(population, tmp_path):
    scoring = studied(tmp_path, *POPULATIONS[population])
    comparer = Comparer(scoring, "0", None)
    for name, truth in truths(*POPULATIONS[population][0]).items():
        figures = (scores for places in scoring.scores_of(name).values() for scores in places.values())
        found = [one for scores in figures if (one := estimate(scores.sample())).low is not None]
        rows = comparer.family(scoring.audit.families[name])
        rates = {
            "interval": np.mean([not one.low <= truth <= one.high for one in found]),
            "against": np.mean([bool(row.significant) for row in rows if not row.across]),
            "across": np.mean([bool(row.significant) for row in rows if row.across]),
        }
        print(population, name, {kind: f"{rate:.1%}" for kind, rate in rates.items()})
        assert len(found) > STUDIES and max(rates.values()) <= 0.08
        assert name == "log-odds" or min(one.low for one in found) >= 0
