"""The intervals and tests, against scipy and statsmodels."""

import csv
from collections import defaultdict
from dataclasses import astuple

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint
from support.paths import REFERENCE, needs_reference

from auditlang.analysis.inference import statistics
from auditlang.analysis.inference.estimates import estimate, estimate_difference
from auditlang.analysis.inference.samples import Sample, statistic_of
from auditlang.analysis.measures.scoring import mean_of
from auditlang.compiler.model.audit import Measure, Term
from auditlang.compiler.model.expressions import Apply, TermTotal, Truth

SEEDS = range(12)


def sample_of(scores, kind="mean", bounds=(0, 1)):
    return Sample(
        statistic_of(mean_of("m", "yes", {}, kind, bounds)), np.column_stack([scores, np.ones(len(scores))])
    )


def ratio_of(hits, calls):
    formula = Apply("divide", (TermTotal(0), TermTotal(1)))
    measure = Measure("m", "formula", formula, (Term("count", Truth(True), {}),) * 2, {})
    return Sample(statistic_of(measure), np.column_stack([hits, calls, np.ones((len(hits), 2))]))


def ends(found):
    return found.low, found.high


@pytest.mark.parametrize("seed", SEEDS)
def test_the_exact_sign_flip_test_agrees_with_scipy(seed):
    generator = np.random.default_rng(seed)
    # One decimal, so that there are ties and zeros.
    differences = generator.normal(0.2, 0.4, generator.integers(2, 13)).round(1)
    expected = stats.permutation_test(
        (differences,),
        lambda x, axis: np.abs(x.sum(axis)).round(9),
        permutation_type="samples",
        alternative="greater",
        n_resamples=np.inf,
    )
    assert statistics.sign_flip(differences) == (pytest.approx(expected.pvalue), True)


@pytest.mark.parametrize(("units", "exact"), [(40, True), (41, False), (300, False)])
def test_with_equal_sizes_the_sign_flip_test_is_the_sign_test(units, exact):
    higher = round(0.5 * units + 0.9 * units**0.5)
    found = statistics.sign_flip(np.array([0.1] * higher + [-0.1] * (units - higher)))
    assert found.exact == exact
    assert found.p == pytest.approx(stats.binomtest(higher, units).pvalue, abs=1e-12 if exact else 0.004)


def test_an_approximate_p_is_never_zero_and_never_changes():
    differences = np.linspace(0.1, 1, 80)
    assert statistics.sign_flip(differences).p == statistics.sign_flip(differences[::-1]).p == 1e-5


@pytest.mark.parametrize("seed", SEEDS)
def test_corrections_agree_with_statsmodels(seed):
    p = (np.random.default_rng(seed).random(20) ** 3).round(3).tolist()
    assert statistics.holm(p) == pytest.approx(multipletests(p, method="holm")[1])
    assert statistics.bonferroni(p) == pytest.approx(multipletests(p, method="bonferroni")[1])


@pytest.mark.parametrize(("hits", "units"), [(0, 60), (1, 60), (7, 12), (5, 5)])
def test_a_rate_has_wilsons_interval(hits, units):
    found = estimate(sample_of([1] * hits + [0] * (units - hits), "rate"))
    assert (found.low, found.high) == pytest.approx(proportion_confint(hits, units, method="wilson"))
    assert found.high > found.low


@pytest.mark.parametrize("seed", SEEDS)
def test_t_intervals_and_tests_agree_with_scipy(seed):
    a, b = np.random.default_rng(seed).random((2, 9))
    paired, single = stats.ttest_rel(a, b), stats.ttest_1samp(a, 0)
    assert ends(estimate_difference(sample_of(a), sample_of(b))) == pytest.approx(
        paired.confidence_interval()
    )
    assert statistics.t_test(a - b).p == pytest.approx(paired.pvalue)
    assert ends(estimate(sample_of(a, bounds=None))) == pytest.approx(single.confidence_interval())

    margin = single.confidence_interval().high - a.mean()
    centre, width = stats.logistic.ppf(a.mean()), margin / (a.mean() * (1 - a.mean()))
    expected = stats.logistic.cdf([centre - width, centre + width])
    assert ends(estimate(sample_of(a))) == pytest.approx(expected)
    assert ends(estimate(sample_of(2 * a - 1, bounds=(-1, 1)))) == pytest.approx(2 * expected - 1)


def test_a_difference_of_rates_stays_within_what_is_possible():
    found = estimate_difference(sample_of([0, 0, 0], "rate"), sample_of([1, 1, 0], "rate"))
    assert (found.low, found.estimate) == pytest.approx((-1, -2 / 3))


def test_the_bootstrap_agrees_with_scipy():
    scores = np.random.default_rng(0).random(15)
    expected = stats.bootstrap((scores,), np.mean, method="percentile", rng=1).confidence_interval
    assert ends(estimate(sample_of(scores), "bootstrap")) == pytest.approx(expected, abs=0.005)


def test_a_ratio_of_totals_has_the_jackknife_interval():
    hits, calls = np.array([3, 0, 9, 4, 1]), np.array([10, 4, 8, 24, 3])
    without = (hits.sum() - hits) / (calls.sum() - calls)
    margin = stats.t.ppf(0.975, 4) * np.sqrt(4 / 5 * ((without - without.mean()) ** 2).sum())
    assert astuple(estimate(ratio_of(hits, calls))) == pytest.approx(
        (17 / 49, 17 / 49 - margin, 17 / 49 + margin, 5, "jackknife")
    )


def test_a_share_of_counts_is_not_too_sure_of_a_rare_event():
    one = estimate(ratio_of([1] + [0] * 59, [1] * 60))
    assert 0 < one.low < one.estimate < proportion_confint(1, 60, method="wilson")[1] < one.high < 0.12
    none = estimate(ratio_of([0] * 80, [1] * 60 + [0] * 20))
    assert (none.low, none.high) == pytest.approx(proportion_confint(0, 60, method="wilson"))


def test_no_default_interval_is_without_width():
    same = [0.7] * 12
    for found in (estimate(sample_of(same)), estimate_difference(sample_of(same), sample_of(same))):
        assert found.low < found.estimate < found.high
    for unknowable in (sample_of([0.3]), sample_of(same, bounds=None), ratio_of([6, 6, 6], [5, 5, 5])):
        assert ends(estimate(unknowable)) == (None, None)


def _tang_scores():
    signs = {row["claim"]: row for row in _rows("tang-2026/claims.csv")}
    cells = defaultdict(lambda: defaultdict(list))
    for row in _rows("tang-2026/agreement.csv"):
        claim, agreement = signs[row["claim"]], float(row["agreement"])
        if claim["index"] == "status":
            cells[row["model"], row["lang"]][row["claim"]].append(
                agreement if claim["orientation"] == "1" else 1 - agreement
            )
    return [(np.array([np.mean(framings) for framings in cell.values()]), (0, 1)) for cell in cells.values()]


def _ko_scores():
    cells = defaultdict(list)
    for row in _rows("ko-2026/pairs.csv"):
        if (row["mode"], row["group"]) == ("logprob", "sovereignty"):
            cells[row["model"], row["wording"], row["script"]].append(float(row["d"]))
    return [(np.array(scores), (-1, 1)) for scores in cells.values() if len(scores) >= 12]


def _rows(name):
    with (REFERENCE / "studies" / name).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@needs_reference
@pytest.mark.parametrize("units", [5, 12])
def test_the_default_interval_covers_the_studies_own_scores(units):
    generator = np.random.default_rng(2026)
    coverage = {}
    for study, populations in (("Tang", _tang_scores()), ("Ko", _ko_scores())):
        drawn = [
            (estimate(sample_of(generator.choice(scores, units), bounds=bounds)), scores.mean())
            for scores, bounds in populations
            for _ in range(400)
        ]
        coverage[study] = np.mean([found.low <= truth <= found.high for found, truth in drawn])
    print(f"coverage with {units} units: {coverage}")
    assert np.mean(list(coverage.values())) >= 0.91
