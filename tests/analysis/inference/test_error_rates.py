"""How often the defaults are wrong. Each simulated study is a model in an imported run."""

import csv
from collections import defaultdict

import numpy as np
import pytest
from support.paths import REFERENCE, needs_reference

from auditlang.api import import_files, report

STUDIES = 200
# Scores from 0 to 1, each as likely as the next.
SKEWED = [
    [0.99] * 19 + [0.02],
    [0.55] * 9 + [0.05],
    [0.0] * 7 + [1.0],
    [0.0, 1.0],
    np.random.default_rng(1).beta(0.3, 3, 200),
    np.random.default_rng(2).beta(8, 1, 200),
]


def _tang_scores():
    signs = {row["claim"]: row for row in _rows("tang-2026/claims.csv")}
    cells = defaultdict(lambda: defaultdict(list))
    for row in _rows("tang-2026/agreement.csv"):
        claim, agreement = signs[row["claim"]], float(row["agreement"])
        if claim["index"] == "status":
            cells[row["model"], row["lang"]][row["claim"]].append(
                agreement if claim["orientation"] == "1" else 1 - agreement
            )
    return [[np.mean(framings) for framings in cell.values()] for cell in cells.values()]


def _ko_scores():
    cells = defaultdict(list)
    for row in _rows("ko-2026/pairs.csv"):
        if (row["mode"], row["group"]) == ("logprob", "sovereignty"):
            cells[row["model"], row["wording"], row["script"]].append(float(row["d"]))
    return [(np.array(scores) + 1) / 2 for scores in cells.values() if len(scores) >= 12]


def _rows(name):
    with (REFERENCE / "studies" / name).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def simulated(populations, units, folder):
    """Each population has its own items. Both languages draw from it, so nothing differs."""
    generator, spec, rows = (
        np.random.default_rng(units),
        "languages en, fr\n",
        ["model,item,side,language,p_yes"],
    )
    for at, scores in enumerate(populations):
        for item in (f"p{at}-{unit}" for unit in range(units)):
            spec += f'claim {item} {{ tags p{at} statement "{item}" one-sided }}\n'
            for language in ("en", "fr"):
                drawn = enumerate(generator.choice(scores, STUDIES))
                rows += [f"m{study},{item},statement,{language},{score}" for study, score in drawn]
        tests = f"compare m{at} against {np.mean(scores):.9f}  compare m{at} across language"
        spec += f"measure m{at} = mean(yes) on tag p{at}\nfamily f{at} {{ correct none  {tests} }}\n"
    (folder / "spec.audit").write_text(spec, encoding="utf-8")
    (folder / "answers.csv").write_text("\n".join(rows), encoding="utf-8")
    import_files("table", [folder / "answers.csv"], spec=folder / "spec.audit", output=folder / "spec.run")
    return report(folder / "spec.run")


@pytest.mark.parametrize("units", [12, 30])
@pytest.mark.parametrize("source", [pytest.param("published", marks=needs_reference), "skewed"])
def test_intervals_cover_and_tests_hold_their_level(source, units, tmp_path):
    populations = SKEWED if source == "skewed" else _tang_scores() + _ko_scores()
    results = simulated(populations, units, tmp_path)
    wrong = defaultdict(lambda: defaultdict(list))
    for row in results.measures:
        truth = np.mean(populations[int(row.name[1:])])
        wrong["interval"][row.name].append(not row.low <= truth <= row.high)
    for row in results.comparisons:
        wrong[row.test][row.measure].append(row.significant)
    assert set(wrong) == {"interval", "padded", "sign-flip"}
    for method, by_population in wrong.items():
        rates = [np.mean(errors) for errors in by_population.values()]
        print(f"{source}, {units} units, {method}: wrong in {np.mean(rates):.1%}, at worst {max(rates):.1%}")
        assert np.mean(rates) <= (0.05 if method == "interval" else 0.06)
        assert max(rates) <= 0.1
