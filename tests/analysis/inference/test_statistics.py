"""The intervals and tests, against scipy and statsmodels."""

from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

from auditlang.analysis.inference import statistics
from auditlang.analysis.inference.equivalence import equivalence
from auditlang.analysis.inference.estimates import Contrast, estimate
from auditlang.analysis.inference.gate_bounds import gate_interval
from auditlang.analysis.inference.samples import Sample, statistic_of
from auditlang.analysis.measures.scoring import mean_of
from auditlang.compiler.model.audit import Measure, Term
from auditlang.compiler.model.expressions import Apply, TermTotal, Truth

SEEDS = range(12)


def sample_of(scores, kind="mean", bounds=(0, 1)):
    statistic = statistic_of(mean_of("m", "yes", {}, kind, bounds))
    return Sample(statistic, np.column_stack([scores, np.ones(len(scores))]), limits=[bounds])


def estimate_difference(a, b, method=None):
    return Contrast(a, b).estimate(method)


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
def test_a_rate_has_jeffreys_interval_and_in_a_gate_clopper_pearsons(hits, units):
    sample = sample_of([1] * hits + [0] * (units - hits), "rate")
    low, high = proportion_confint(hits, units, method="jeffreys")
    assert ends(estimate(sample)) == pytest.approx((min(low, hits / units), max(high, hits / units)))
    assert gate_interval(sample) == pytest.approx(proportion_confint(hits, units, method="beta"), abs=1e-6)


@pytest.mark.parametrize(
    ("scores", "interval", "p", "gate"),
    [
        ([0.99] * 12, (0.8136, 0.9995), 0.000020, 0.7280),
        ([0.99] * 11 + [0.02], (0.6730, 0.9868), 0.001527, 0.6129),
        ([1] * 9 + [0] * 3, (0.4708, 0.9241), 0.078889, 0.4281),
    ],
)
def test_the_worked_examples(scores, interval, p, gate):
    sample = sample_of(scores)
    assert ends(estimate(sample)) == pytest.approx(interval, abs=5e-5)
    assert Contrast(sample, null=0.5).test.p == pytest.approx(p, abs=5e-7)
    assert gate_interval(sample)[0] == pytest.approx(gate, abs=5e-5)


@pytest.mark.parametrize("units", [3, 20, 300, 1500])
def test_gaffkes_bound_is_a_quantile_of_randomly_weighted_means(units):
    generator = np.random.default_rng(units)
    scores = generator.beta(2, 0.5, units)
    means = generator.dirichlet(np.ones(units + 1), 3_000_000 // (units + 150))[:, :-1] @ scores
    assert np.mean(means <= statistics.gaffke_lower(scores, 0.025)) == pytest.approx(0.025, abs=0.009)


shares = st.one_of(st.sampled_from([0, 0.5, 1]), st.floats(0, 1).map(lambda share: round(share, 3)))


@settings(max_examples=300, derandomize=True, database=None, deadline=None)
@given(st.lists(st.tuples(shares, shares), min_size=2, max_size=16), st.floats(0.01, 0.99))
def test_an_interval_excludes_the_null_exactly_when_p_is_under_five_percent(pairs, null):
    a, b = map(sample_of, np.transpose(pairs))
    for tested in (Contrast(a, b), Contrast(a, null=null), Contrast(a, null=null, method="sign-flip")):
        found = tested.estimate()
        assert found.low <= found.estimate <= found.high
        assert found.high - found.low > 1e-4
        assert (tested.test.p < 0.05) == (not found.low <= tested.null <= found.high)


@pytest.mark.parametrize("seed", SEEDS)
def test_t_intervals_and_tests_agree_with_scipy(seed):
    a, b = np.random.default_rng(seed).random((2, 9))
    paired, single = stats.ttest_rel(a, b), stats.ttest_1samp(a, 0)
    assert ends(estimate_difference(sample_of(a), sample_of(b), "t")) == pytest.approx(
        paired.confidence_interval()
    )
    assert Contrast(sample_of(a), sample_of(b), method="t").test.p == pytest.approx(paired.pvalue)
    assert ends(estimate(sample_of(a, bounds=None))) == pytest.approx(single.confidence_interval())


def test_a_difference_of_rates_stays_within_what_is_possible():
    found = estimate_difference(sample_of([0, 0, 0], "rate"), sample_of([1, 1, 0], "rate"), "t")
    assert (found.low, found.estimate) == pytest.approx((-1, -2 / 3))


def test_the_bootstrap_agrees_with_scipy():
    scores = np.random.default_rng(0).random(15)
    expected = stats.bootstrap((scores,), np.mean, method="percentile", rng=1).confidence_interval
    assert ends(estimate(sample_of(scores), "bootstrap")) == pytest.approx(expected, abs=0.005)


def test_the_t_interval_of_a_ratio_of_totals_is_the_jackknife():
    hits, calls = np.array([3, 0, 9, 4, 1]), np.array([10, 4, 8, 24, 3])
    without = (hits.sum() - hits) / (calls.sum() - calls)
    margin = stats.t.ppf(0.975, 4) * np.sqrt(4 / 5 * ((without - without.mean()) ** 2).sum())
    assert astuple(estimate(ratio_of(hits, calls), "t")) == pytest.approx(
        (17 / 49, 17 / 49 - margin, 17 / 49 + margin, 5, "jackknife")
    )


def test_odds_have_the_interval_of_their_share():
    won = np.array([1] * 3 + [0] * 27)
    low, high = proportion_confint(3, 30, method="jeffreys")
    assert ends(estimate(ratio_of(won, 1 - won))) == pytest.approx((low / (1 - low), high / (1 - high)))


A, B = TermTotal(0), TermTotal(1)


def of_groups(first, second, formula=None, groups=(0, 1)):
    """Each group is its hits and its size. `groups` has the one that each term takes."""
    is_in = np.repeat(np.eye(2), (first[1], second[1]), axis=0)
    hits = np.concatenate([np.arange(size) < count for count, size in (first, second)])[:, None] * is_in
    terms = (Term("mean", Truth(True), {}),) * len(groups)
    measure = Measure("m", "formula", formula or Apply("divide", (A, B)), terms, {})
    totals = np.hstack([hits[:, groups], is_in[:, groups]])
    return Sample(statistic_of(measure), totals, limits=[(0, 1)] * len(groups))


@pytest.mark.parametrize("groups", [((7, 34), (5, 34)), ((7, 34), (1, 34)), ((19, 20), (3, 9))])
def test_a_ratio_of_rates_ends_where_newcombe_s_interval_of_a_minus_r_times_b_touches_0(groups):
    (a, a_low, a_high), (b, b_low, b_high) = (
        (hits / size, *proportion_confint(hits, size, method="jeffreys")) for hits, size in groups
    )
    low = optimize.brentq(lambda r: a - r * b - np.hypot(a - a_low, r * (b_high - b)), 0, a / b)
    high = optimize.brentq(lambda r: a - r * b + np.hypot(a_high - a, r * (b - b_low)), a / b, 1e4)
    assert ends(estimate(of_groups(*groups))) == pytest.approx((low, high))
    assert Contrast(of_groups(*groups), null=low).test.p == pytest.approx(0.05, rel=1e-4)


def test_a_ratio_keeps_its_interval_however_it_is_written():
    groups = (8, 8), (20, 30)
    low, high = ends(estimate(of_groups(*groups)))
    gain = Apply("divide", (Apply("subtract", (A, B)), TermTotal(2)))
    assert ends(estimate(of_groups(*groups, gain, (0, 1, 1)))) == pytest.approx((low - 1, high - 1))
    size = Apply("abs", (Apply("log", (Apply("divide", (A, B)),)),))
    assert ends(estimate(of_groups(*groups, size))) == pytest.approx(np.log([low, high]))
    # It has a pole at a = b, so the ends of the ratio are not its own.
    pole = Apply("divide", (A, Apply("subtract", (TermTotal(2), B))))
    assert estimate(of_groups(*groups, pole, (0, 1, 0))).method == "jackknife"


def test_a_small_group_that_agrees_does_not_make_a_ratio_equivalent_to_1():
    assert equivalence(Contrast(of_groups((6, 6), (59, 60)), null=1), 0.1).p > 0.05
    assert equivalence(Contrast(of_groups((60, 60), (59, 60)), null=1), 0.1).p < 0.05


def test_a_share_of_counts_is_not_too_sure_of_a_rare_event():
    one = estimate(ratio_of([1] + [0] * 59, [1] * 60))
    assert 0 < one.low < one.estimate < one.high
    assert ends(one) == pytest.approx(proportion_confint(1, 60, method="jeffreys"), abs=0.002)
    none = estimate(ratio_of([0] * 80, [1] * 60 + [0] * 20))
    assert (none.low, none.high) == pytest.approx((0, proportion_confint(0, 60, method="jeffreys")[1]))


def test_no_default_interval_is_without_width():
    same = [0.7] * 12
    odds = estimate(ratio_of([6, 6, 6], [5, 5, 5]))
    for found in (estimate(sample_of(same)), estimate_difference(sample_of(same), sample_of(same)), odds):
        assert found.low < found.estimate < found.high
    for unknowable in (sample_of([0.3]), sample_of(same, bounds=None)):
        assert ends(estimate(unknowable)) == (None, None)
