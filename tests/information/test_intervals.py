"""Intervals that invert single-look e-values, and the ordinary limits of a `Comparison`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import priorfree as pf
from priorfree._designs.quantiles import compute_critical_t


def compute_normal_limits(t, n, alpha):
    """With null weights and se = 1, (7) is Normal(0, 1 / (w(1 − w)))."""
    log_density = stats.norm.logpdf(t, 0, (n + 1) / np.sqrt(n))
    half_width = np.sqrt(-2 * (log_density + np.log(alpha)) - np.log(2 * np.pi))
    return t - half_width, t + half_width


@pytest.mark.parametrize("weights", ["null", "others"])
def test_normal_limits_equal_closed_form_under_any_scheme(weights):
    t = np.array([-40, 0, np.nan, 2.5])
    interval = pf.information(t, pf.Normal(1, 9), weights=weights).confidence_interval(0.9)
    assert_allclose(interval, compute_normal_limits(t, 9, 0.1), rtol=1e-12)
    assert interval.status[2] == "not scored"


def test_selection_multiplies_alpha_by_the_selected_fraction():
    t, selected = np.array([4, 0, np.nan, 1, -5]), np.array([True, False, True, False, True])
    expected = compute_normal_limits(np.where(selected, t, np.nan), 9, 0.05 * 2 / 4)
    for result in (pf.information(t, pf.Normal(1, 9)), pf.compare_estimates(t, 1, 9)):
        interval = result.confidence_interval(selected=selected)
        assert_allclose(interval, expected, rtol=1e-12)
        assert interval.status[1] == "not selected"
        assert np.isnan(result.confidence_interval(selected=t > 9)).all()


@pytest.mark.parametrize(
    ("family", "t"),
    [
        (pf.FoldedT.two_sample(6, 6), np.linspace(-9, 9, 2500)),
        (pf.NoncentralChiSquared(6, 3, 9), np.linspace(0.01, 60, 40)),
        (pf.Poisson(5, 5), np.arange(1500) % 30),
        (pf.Correlation(12), np.linspace(-0.99, 0.99, 20)),
    ],
    ids=lambda value: type(value).__name__,
)
def test_e_value_is_twenty_at_each_interior_limit(family, t):
    """The long arrays are interpolated or deduplicated."""
    log_e, null = pf.e_values(t, family) * np.log(2), family.no_effect
    low, high = pf.information(t, family).confidence_interval()
    for limit in (low, high):
        moved = log_e + family.log_density(t, null) - family.log_density(t, limit)
        assert_allclose(moved[limit != 0], np.log(20), atol=1e-8)
    assert np.array_equal((null < low) | (null > high), log_e >= np.log(20))


def test_degenerate_counts_give_unbounded_limits():
    low, high = pf.information([0, 5], pf.TwoByTwo(6, 8, 5)).confidence_interval()
    assert (low[0], high[1]) == (-np.inf, np.inf)
    assert high[0] < 1
    assert low[1] > 0


def test_set_with_two_components_gives_hull():
    family = pf.Family.from_log_density(
        lambda t, m: np.logaddexp(*(stats.norm.logpdf(t - m, c) for c in (-6, 6))) - np.log(2), n=5
    )
    evidence, theta = pf.information([1.0], family), np.linspace(-12, 12, 24_001)
    inside = theta[family.log_density(1.0, theta) > np.log(2 ** evidence.log2_density[0] / 20)]
    interval = evidence.confidence_interval()
    assert_allclose(np.ravel(interval), inside[[0, -1]], atol=1e-3)
    assert interval.status[0] == "hull"
    assert "not an interval" in repr(interval)


def test_statistic_that_no_parameter_fits_gives_empty_set():
    family = pf.Family.from_log_density(stats.norm.logpdf, parameter_range=(-1, 1), n=5)
    interval = pf.information([0.0, 30.0], family).confidence_interval()
    assert_allclose(interval, [[-1, np.nan], [1, np.nan]])
    assert interval.status[1] == "empty"
    assert "empty" in interval.notes()[0]


def test_critical_t_equals_scipy():
    df = np.array([0.3, 1, 2, 4.5, 30, 1e4, np.inf, np.nan])
    for tail in (0.9, 0.05, 1e-6, 1e-15):
        assert_allclose(compute_critical_t(tail, df), stats.t.isf(tail / 2, df), rtol=1e-10)


def test_comparison_defaults_to_ordinary_limits():
    result = pf.compare_statistics([4.0, -1.0], df=9, scale=3, n=10, effect=[8, -2])
    expected = stats.t.interval(0.95, 9, [8, -2], 2)
    assert_allclose([result.columns()[name] for name in ("lower", "upper")], expected, rtol=1e-13)
    assert_allclose(result.confidence_interval(level=0.5), stats.t.interval(0.5, 9, [8, -2], 2))
    size = pf.information([4, 1], pf.FoldedT(9, 3, 10)).confidence_interval()
    assert_allclose(result.confidence_interval(method="e-value"), size)


@pytest.mark.parametrize(
    ("result", "options", "message"),
    [
        (pf.information([1], pf.Normal(1, 9), null=(-1, 1)), {}, "point null"),
        (pf.information([1], pf.Normal(1, 9)), {"selected": [0]}, "Boolean mask"),
        (pf.information([1], pf.Normal(1, 9)), {"confidence_level": 95}, "between 0 and 1"),
        (pf.information([[1, 2]], pf.NormalSample(4)), {}, "one parameter"),
        (pf.compare_estimates([1], 1, 9, side="less"), {"method": "e-value"}, "two-sided"),
        (pf.compare_estimates([1], 1, 9), {"method": "ordinary", "selected": [True]}, "needs"),
    ],
)
def test_invalid_arguments_are_named(result, options, message):
    with pytest.raises(ValueError, match=message):
        result.confidence_interval(**options)


def test_a_comparison_that_only_repeats_is_selected_once():
    evidence = pf.information([5, 0, 4, 1], pf.Normal(1, 9), only=[2, 0, 0])
    interval = evidence.confidence_interval(selected=[True] * 3)
    assert interval.confidence_level == pytest.approx(1 - 0.05 * 2 / 4)
