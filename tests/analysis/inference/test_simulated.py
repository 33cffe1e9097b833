"""The tests between groups, of equivalence, of regressions and of corrected figures, on known populations.

Run with -s, and with STUDIES=2000 in the environment, for the rates in docs/statistics.md.
"""

import os

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import linalg, special, stats

from auditlang.analysis.inference.between import Between, Split, permutation
from auditlang.analysis.inference.equivalence import equivalence
from auditlang.analysis.inference.estimates import Contrast, estimate
from auditlang.analysis.inference.least_squares import fit
from auditlang.analysis.inference.regressions import standard_error
from auditlang.analysis.inference.samples import Sample, statistic_of
from auditlang.analysis.measures.corrected import corrected_measure
from auditlang.compiler.model.audit import Measure, Term
from auditlang.compiler.model.expressions import Apply, Code, TermTotal

STUDIES = int(os.environ.get("STUDIES", "120"))
MEAN = Measure("m", "rate", TermTotal(0), (Term("mean", Code("book"), {}),), {}, (0.0, 1.0))


def sample(scores, first=0):
    units = [f"{first + at:05}" for at in range(len(scores))]
    return Sample(statistic_of(MEAN), np.column_stack([scores, np.ones(len(scores))]), units)


def check(name, study, most=0.05):
    """`study` says which errors it made. None may be commoner than `most`, beyond the noise of the count."""
    generator = np.random.default_rng(1)
    rates = np.atleast_1d(np.mean([study(generator) for _ in range(STUDIES)], 0))
    print(name, *(f"{rate:.1%}" for rate in rates))
    assert (rates <= most + 2.5 * (most * (1 - most) / STUDIES) ** 0.5).all()


def groups(kind, generator):
    """Two samples with the same mean."""
    if kind == "alike":
        return sample(generator.beta(2, 5, 8)), sample(generator.beta(2, 5, 8), 8)
    if kind == "small and wide":
        return sample(generator.beta(2, 2, 5)), sample(generator.beta(40, 40, 12), 5)
    if kind == "rare":
        return sample(generator.random(4) < 0.1), sample(generator.random(20) < 0.1, 4)
    own = generator.beta(2, 2, 14) / 2
    return sample(own[:10] + generator.random(10) / 2), sample(own[4:] + 0.2 + generator.random(10) / 10, 4)


@pytest.mark.parametrize(
    ("kind", "most"), [("alike", 0.05), ("small and wide", 0.07), ("rare", 0.05), ("shared", 0.06)]
)
def test_groups_with_one_mean_seldom_differ(kind, most):
    def study(generator):
        between = Between(*groups(kind, generator))
        found = between.estimate()
        assert (found.low <= 0 <= found.high) == (between.test.p >= 0.05)
        return between.test.p < 0.05

    check(f"permutation, {kind}:", study, most)


def test_two_effects_that_add_up_seldom_interact():
    def study(generator):
        # The outcomes vary less where their rates are near 0, so the two differences cannot be swapped.
        ac, bc, ad, bd = (sample(generator.random(30) < rate) for rate in (0.22, 0.02, 0.6, 0.4))
        first, second = (sample(Contrast(*pair).scores) for pair in ((ac, bc), (ad, bd)))
        return Contrast(first, second).test.p < 0.05

    check("interaction:", study)


def test_the_interval_between_groups_covers_a_true_gap():
    def study(generator):
        found = Between(sample(generator.random(7) < 0.6), sample(generator.random(9) < 0.2, 7)).estimate()
        return not found.low <= 0.4 <= found.high

    check("interval between groups misses:", study)


@pytest.mark.parametrize("rates", [(0.85, 0.9), (0.2, 0.2), (0.6, 0.9)])
def test_the_ratio_of_two_groups_rates_is_covered_and_never_negative(rates):
    formula = Apply("divide", (TermTotal(0), TermTotal(1)))
    ratio = statistic_of(Measure("m", "formula", formula, MEAN.terms * 2, {}))
    is_in = np.repeat(np.eye(2), (8, 30), axis=0)

    def study(generator):
        hits = (generator.random((38, 2)) < rates) * is_in
        found = estimate(Sample(ratio, np.hstack([hits, is_in]), limits=[(0, 1)] * 2))
        assert found.low is None or found.low >= 0
        return found.low is not None and not found.low <= rates[0] / rates[1] <= found.high

    check(f"ratio of the rates {rates} misses:", study, 0.06)


def test_drawn_arrangements_agree_with_scipy_and_t_with_welch():
    generator = np.random.default_rng(0)
    a, b = generator.beta(3, 2, 15), generator.beta(5, 5, 40)

    def welch(a, b, axis):
        return np.abs(stats.ttest_ind(a, b, axis=axis, equal_var=False).statistic)

    expected = stats.permutation_test((a, b), welch, alternative="greater", n_resamples=30_000, rng=0).pvalue
    assert permutation(Split(a, b, 0)) == (pytest.approx(expected, abs=0.006), False)
    by_t, expected = Between(sample(a), sample(b, 15), "t"), stats.ttest_ind(a, b, equal_var=False)
    assert (by_t.test.p, by_t.estimate().low) == pytest.approx(
        (expected.pvalue, expected.confidence_interval().low)
    )


@pytest.mark.parametrize("kind", ["paired", "groups"])
def test_a_gap_as_large_as_the_margin_is_seldom_ruled_out(kind):
    def study(generator):
        if kind == "groups":
            tested = Between(sample(generator.random(60) < 0.1), sample(np.zeros(60), 60))
        else:
            gaps = generator.random(60) < 0.1
            tested = Contrast(sample(gaps), sample(np.zeros(60)))
        found = equivalence(tested, 0.1)
        return found.p < 0.05, not found.ends[0] <= 0.1 <= found.ends[1]

    check(f"equivalence, {kind} (false claims, interval misses):", study)


def test_the_melded_bound_on_counts_is_that_of_two_betas():
    a, b = np.arange(40) < 9, np.arange(50) < 8
    # The first group's upper Clopper-Pearson distribution, less the second's lower.
    expected = stats.beta(8, 43).expect(lambda low: stats.beta.sf(low + 0.2, 10, 31))
    assert equivalence(Between(sample(a), sample(b, 40)), 0.2).p == pytest.approx(expected, abs=0.005)


def unbalanced(generator, units=12):
    unit = np.repeat(np.arange(units), generator.integers(1, 9, units))
    matrix = np.column_stack([unit % 3 == 0, generator.random(len(unit)) < 0.4, np.ones(len(unit))])
    noise = generator.normal(size=units)[unit] * (1 + matrix[:, 0]) + generator.normal(size=len(unit))
    return matrix, noise + generator.normal(size=units)[unit] * matrix[:, 1], unit


def test_clustered_errors_are_those_of_the_paper_and_of_statsmodels():
    matrix, scores, unit = unbalanced(np.random.default_rng(0))
    alone, expected = fit(matrix, scores, np.arange(len(unit))), sm.OLS(scores, matrix).fit(cov_type="HC2")
    assert alone.estimates == pytest.approx(expected.params)
    assert alone.variances == pytest.approx(expected.bse**2)

    # Bell and McCaffrey's formulas, with every matrix written out.
    solver = np.linalg.pinv(matrix)
    residual = np.eye(len(unit)) - matrix @ solver
    found = fit(matrix, scores, unit)
    for column in range(3):
        parts = np.column_stack(
            [
                residual[:, own]
                @ linalg.fractional_matrix_power(residual[np.ix_(own, own)], -0.5).real
                @ solver[column, own]
                for own in (unit == one for one in range(12))
            ]
        )
        roots = np.linalg.eigvalsh(parts.T @ parts)
        assert found.variances[column] == pytest.approx(((scores @ parts) ** 2).sum())
        assert found.freedom[column] == pytest.approx(roots.sum() ** 2 / (roots**2).sum())


def test_a_term_that_one_unit_decides_has_no_error():
    unit = np.repeat(np.arange(6), 2)
    matrix = np.column_stack([unit == 0, np.arange(12) % 2, np.ones(12)])
    found = fit(matrix, np.random.default_rng(0).random(12), unit)
    assert np.isnan(found.variances[:2]).tolist() == [True, False]


@pytest.mark.parametrize(("kind", "most"), [("unbalanced", 0.07), ("rare", 0.06)])
def test_a_regression_seldom_finds_a_term_that_is_not_there(kind, most):
    def study(generator):
        if kind == "rare":
            unit = np.arange(105)
            matrix = np.column_stack([unit < 5, unit % 2, np.ones(105)])
            scores = 1.0 * (generator.random(105) < 0.1)
        else:
            matrix, scores, unit = unbalanced(generator)
        found = fit(matrix, scores, unit)
        errors = np.array([standard_error(found, at, kind == "rare") for at in range(2)])
        return 2 * special.stdtr(found.freedom[:2], -np.abs(found.estimates[:2]) / errors) < 0.05

    check(f"regression, {kind} (term between units, term within):", study, most)


@pytest.mark.parametrize(("checked", "missed"), [(30, 0.1), (100, 0.1), (100, 0.5)])
def test_a_corrected_interval_covers_what_people_would_have_coded(checked, missed):
    statistic, is_checked = statistic_of(corrected_measure(MEAN, "book")), np.arange(1000) < checked

    def study(generator):
        true = generator.random(1000) < 0.5
        judged = true & (generator.random(1000) > missed)
        totals = np.column_stack([judged, (true & ~judged) * is_checked, is_checked, np.ones((1000, 5))])
        found = estimate(Sample(statistic, totals))
        return not found.low <= 0.5 <= found.high

    check(f"corrected, {checked} of 1,000 checked, judge misses {missed:.0%}:", study)


def test_a_judge_that_errs_in_one_language_seldom_makes_a_gap():
    statistic = statistic_of(corrected_measure(MEAN, "book"))

    def language(true, missed, generator):
        judged, is_checked = true & (generator.random(500) >= missed), generator.random(500) < 0.1
        totals = np.column_stack([judged, (true & ~judged) * is_checked, is_checked, np.ones((500, 5))])
        return Sample(statistic, totals)

    def study(generator):
        true = generator.random(500) < 0.5
        return Contrast(language(true, 0, generator), language(true, 0.2, generator)).test.p < 0.05

    check("corrected gap, judge misses 20% in one language:", study)
