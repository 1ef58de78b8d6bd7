"""Results for many comparisons equal those from one integral for each comparison."""

import numpy as np
import pytest
from closeness import assert_close

import priorfree as pf

FIELDS = ("bits", "complexity", "null_complexity", "theta_hat", "ceiling", "log2_density")


def draw_statistics(count, seed=0):
    rng = np.random.default_rng(seed)
    return rng.standard_t(8, count) + np.where(rng.random(count) < 0.1, rng.normal(0, 6, count), 0)


def assert_equals_direct_integrals(t, family, **options):
    indices = np.append(np.argsort(np.abs(t))[np.linspace(0, len(t) - 1, 7).astype(int)], 1)
    options = {"weights": "others"} | options
    evidence = pf.information(t, family, **options)
    # Too few to interpolate between, or to share an integral.
    subsets = [pf.information(t, family, only=part, **options) for part in np.split(indices, 4)]
    expected = {name: np.concatenate([getattr(s, name) for s in subsets]) for name in FIELDS}
    for name in FIELDS:
        actual = getattr(evidence, name)[indices]
        infinite = np.isinf(expected[name])
        assert np.array_equal(actual[infinite], expected[name][infinite])
        assert_close(actual[~infinite], expected[name][~infinite])
    assert np.all(
        np.abs(evidence.bits[indices] - expected["bits"]) <= evidence.error[indices] + 1e-11
    )


@pytest.mark.parametrize("count", [300, 5000])
@pytest.mark.parametrize(
    ("family", "options"),
    [
        (pf.FoldedT.two_sample(1, 2), {}),
        (pf.FoldedT.two_sample(3, 3), {"weights": "both"}),
        (pf.FoldedT.two_sample(10, 12), {"null": (0, 0.4)}),
        (pf.FoldedT.two_sample(10, 12), {"method": "approximate", "null": 0.3}),
        (pf.FoldedT.two_sample(100_000, 100_000), {}),
        (pf.FoldedT(np.inf, 1.2, 6), {}),
        (pf.NoncentralT.two_sample(4, 5), {"alternative": (-np.inf, 0)}),
        (pf.NoncentralT.two_sample(4, 5), {"null": (-0.5, 0.2)}),
        (pf.Normal(1.3, 9), {"null": (-0.5, 0.2)}),
    ],
)
def test_one_design_equals_direct_integrals(count, family, options):
    assert_equals_direct_integrals(draw_statistics(count), family, **options)


def test_blockwise_evaluation_equals_direct_integrals():
    assert_equals_direct_integrals(draw_statistics(250_000), pf.FoldedT.two_sample(5, 5))


def test_designs_from_missing_values_equal_direct_integrals():
    m, n = np.random.default_rng(1).binomial(8, 0.8, (2, 4000)).clip(2)
    assert_equals_direct_integrals(draw_statistics(4000), pf.FoldedT.two_sample(m, n))


@pytest.mark.parametrize("weights", ["others", "null"])
def test_varying_scales_equal_direct_integrals(weights):
    rng = np.random.default_rng(2)
    n = rng.integers(10, 13, 3000)
    scale = np.sqrt(n) / 2 * np.exp(-rng.exponential(0.06, 3000))
    assert_equals_direct_integrals(
        draw_statistics(3000), pf.FoldedT(n - 4, scale, n), weights=weights
    )


@pytest.mark.parametrize("family_class", [pf.FoldedT, pf.NoncentralT])
@pytest.mark.parametrize("df", [0.5, 2, 30])
def test_condensed_side_sum_equals_direct_sum(family_class, df):
    t, family = draw_statistics(9000) * np.logspace(-3, 2, 9000), family_class(df, 1.4, 8)
    evidence = pf.information(t, family, only=0, weights="others")
    row = np.r_[8, np.full(len(t) - 1, 1 / (len(t) - 1))] / 9
    maximum = row @ family.log_density(t, evidence.theta_hat[0]) / np.log(2)
    assert_close(evidence.log2_density + evidence.complexity, maximum, 1e-11)


def test_ten_million_comparisons_equal_reference():
    count, values = 10_000_000, np.array([2.7, 0.2, 1.1, 6.0])
    t = np.repeat(values, [1, 6_000_000, 3_000_000, 999_999])
    evidence = pf.information(t, pf.FoldedT.two_sample(3, 3), weights="others")
    row = [6 / 7, *(np.array([6_000_000, 3_000_000, 999_999]) / (count - 1) / 7)]
    expected = pf.reference.information(values, evidence.family, 0, weights=[row] * 4)
    assert_close(evidence.bits[0], expected)


@pytest.mark.parametrize("side", [0, 1e6])
def test_single_outlier_equals_two_comparison_problem(side):
    t = np.append(2.0, np.full(5000, side))
    evidence = pf.information(t, pf.FoldedT.two_sample(3, 3), weights="others")
    pair = pf.information(t[:2], pf.FoldedT.two_sample(3, 3), dps=15, only=0, weights="others")
    assert abs(evidence.bits[0] - pair.bits[0]) <= min(evidence.error[0], 1e-9 * abs(pair.bits[0]))


def test_normal_equals_closed_form():
    rng = np.random.default_rng(3)
    se, n = rng.uniform(0.5, 3, 50_000), rng.integers(1, 99, 50_000)
    t = draw_statistics(50_000) * se
    precision, side_weight = se**-2, 1 / (n + 1) / (len(t) - 1)
    a, b = side_weight * (precision.sum() - precision), n / (n + 1) * precision
    mean = side_weight * (precision @ t - precision * t) / a
    nats = (b * t + a * mean) ** 2 / (2 * (a + b)) - a * mean**2 / 2 - np.log1p(b / a) / 2
    assert_close(
        pf.information(t, pf.Normal(se, n), weights="others").bits, nats / np.log(2), 1e-11
    )
