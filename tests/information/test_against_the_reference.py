"""Compare each family with `pf.reference`, and the reference with independent values."""

import itertools

import numpy as np
import pytest
from closeness import assert_close
from scipy import special, stats

import priorfree as pf

INF = np.inf
OTHERS = {"weights": "others"}
MATRIX = [[0.9, 0.3, 0.05], [0.1, 1, 0], [0.2, 0.2, 0.8]]
NORMAL = [1.7, -0.4, 3.0], pf.Normal([1, 2, 0.7], 5)

CASES = {
    "an estimate that is never zero": ([0, 3], pf.FoldedT.two_sample([2, 10], [2, 10]), OTHERS),
    "a matrix and intervals": (
        [2.2, 0.4, 3.1],
        pf.FoldedT.two_sample(4, [5, 3, 4]),
        {"weights": MATRIX, "null": (0, 0.3), "alternative": (0.5, 2)},
    ),
    "signed t": ([-1.3, 2], pf.NoncentralT(6, 1.5, 8), {"alternative": (0, 2), **OTHERS}),
    "one side": (*NORMAL, {"alternative": (0, INF), **OTHERS}),
    "an interval null": (*NORMAL, {"null": (-1, 0.5), "weights": "both", "pseudo_statistic": 0}),
    "two points": (*NORMAL, {"null": 1, "alternative": 2, **OTHERS}),
    "two distant modes": ([0.3, 0], pf.Normal(0.01, 50), {"null": (-1, 1), **OTHERS}),
    "a fractional pseudo-statistic": ([7], pf.Poisson(2.5, 3), {"pseudo_statistic": 2.5}),
    "large counts": ([100_300, 99_000], pf.Poisson(1e5, 30), OTHERS),
    "binomial count": ([12, 3, 0], pf.Binomial(12), {"null": (0.4, 0.6), **OTHERS}),
    "binomial sequence": ([12, 3, 0], pf.Binomial(12, "sequence"), {"null": (0.4, 0.6), **OTHERS}),
    "log gamma": ([2.4, 0.8], pf.Gamma(6, 2), OTHERS),
    "raw gamma": ([2.4, 0.8], pf.Gamma(6, 2, "raw"), OTHERS),
    "a tail like t^-1.05": ([2.4, 0.8], pf.Gamma(1.5, 9, "raw"), OTHERS),
    "multinomial": ([[5, 0, 1], [1, 2, 3]], pf.Multinomial(6, 3), OTHERS),
}


@pytest.mark.parametrize("name", CASES)
def test_information_matches_reference(name):
    t, family, options = CASES[name]
    expected = pf.reference.information(t, family, 0, **options)
    assert_close(pf.information(t, family, **options).bits[0], expected)


@pytest.mark.parametrize(
    ("t", "family"), [NORMAL, ([7, 1], pf.Poisson(2.5, 3)), ([2.4, 0.8], pf.Gamma(6, 2))]
)
def test_complexity_matches_reference(t, family):
    row = np.r_[0.8, np.full(len(t) - 1, 0.1)]
    expected = pf.reference.WeightedLikelihood(family, np.array(t, float), row).log_normaliser()
    complexity = pf.complexity(family, side=t[1:], side_weights=0.1, focus_weight=0.8)
    assert_close(complexity.bits, expected / np.log(2))


@pytest.mark.parametrize("unit", [1e-8, 1, 1e8])
def test_reference_matches_normal_closed_form(unit):
    t, se = np.array([1.7, -0.4, 3.0]), np.array([1, 2, 0.7])
    *side, b = [1 / 12, 1 / 12, 5 / 6] / se**2
    a, side_sum = sum(side), side @ t[:2]
    nats = (b * t[2] + side_sum) ** 2 / (2 * (a + b)) - side_sum**2 / (2 * a) - np.log1p(b / a) / 2
    bits = pf.reference.information(t * unit, pf.Normal(se * unit, 5), 2, **OTHERS)
    assert_close(bits, nats / np.log(2), 1e-11)


def test_reference_raises_for_infinite_normaliser():
    with pytest.raises(pf.AccuracyError):
        pf.reference.information([1], pf.Normal(1, 5), 0, weights=[[1]])


def test_reference_raises_for_mass_beyond_float64_range():
    with pytest.raises(pf.AccuracyError):
        pf.reference.information([0.8], pf.Correlation(4), 0)


def test_reference_raises_for_mass_within_rounding_error_of_a_bound():
    """The expected complexity is from SciPy's quadrature in Fisher's z."""
    weights = np.array([0.86401536, 0.00526824, 0.00235729])
    t, family = np.array([0.9, 0, 0]), pf.Correlation([34, 32, 32])
    with pytest.raises(pf.AccuracyError):
        pf.reference.WeightedLikelihood(family, t, weights).log_normaliser()
    actual = pf.complexity(family, side=t[1:], side_weights=weights[1:], focus_weight=weights[0])
    assert_close(actual.bits, 4.315365780880498)


@pytest.mark.parametrize("t", [0, 1.5, 40, 1e6])
def test_estimate_fixed_at_zero_gives_zero_bits(t):
    evidence = pf.information([t, 0], pf.FoldedT.two_sample([2, 20], [2, 20]), weights="others")
    assert evidence.theta_hat[0] == 0
    assert abs(evidence.bits[0]) < 1e-11


def make_compositions(n, k):
    return np.array([t for t in itertools.product(range(n + 1), repeat=k) if sum(t) == n])


def log_multinomial(t, theta, statistic):
    log_coefficients = special.gammaln(t.sum(-1) + 1) - special.gammaln(t + 1).sum(-1)
    return special.xlogy(t, theta).sum(-1) + log_coefficients * (statistic == "count")


@pytest.mark.parametrize(("n", "k"), [(1, 1), (1, 4), (9, 2), (7, 3), (5, 5), (3, 7)])
def test_multinomial_complexity_is_the_enumerated_sum(n, k):
    t = make_compositions(n, k)
    expected = np.log2(np.exp(log_multinomial(t, t / n, "count")).sum())
    assert_close(pf.complexity(pf.Multinomial(n, k)).bits, expected, 1e-12)


@pytest.mark.parametrize("statistic", ["count", "sequence"])
def test_weighted_multinomial(statistic):
    data, outcomes = np.array([[5, 0, 1, 0], [1, 2, 0, 3]]), make_compositions(6, 4)
    log_coefficients = log_multinomial(outcomes, 1, "count") * (statistic == "sequence")

    def normalise(estimate):
        def log_maximum(t):
            theta = estimate(t)
            logs = log_multinomial(t, theta, statistic), log_multinomial(data[1], theta, statistic)
            return (6 * logs[0] + logs[1]) / 7

        total = special.logsumexp(log_maximum(outcomes) + log_coefficients)
        return np.array([log_maximum(data[0]) - total, total]) / np.log(2)

    free, null = normalise(lambda t: (6 * t + data[1]) / 42), normalise(lambda t: 0.25)
    evidence = pf.information(data, pf.Multinomial(6, 4, statistic), weights="others")
    assert_close([evidence.bits[0], evidence.complexity[0]], [free[0] - null[0], free[1]], 1e-12)


def test_multivariate_normal_is_additive_over_rotated_coordinates():
    rng = np.random.default_rng(0)
    t, se, n = rng.normal(size=(4, 3)), rng.uniform(0.3, 2, (4, 3)), [3, 10, 5, 40]
    parts = [pf.information(t[:, k], pf.Normal(se[:, k], n), weights="both") for k in range(3)]
    rotation = stats.ortho_group.rvs(3, random_state=1)
    family = pf.MultivariateNormal((rotation * se[:, None] ** 2) @ rotation.T, n)
    evidence = pf.information(t @ rotation.T, family, weights="both")
    assert_close(evidence.bits, sum(part.bits for part in parts), 1e-12)
    assert_close(evidence.complexity, sum(part.complexity for part in parts), 1e-12)
    assert_close(
        evidence.theta_hat @ rotation, np.transpose([part.theta_hat for part in parts]), 1e-12
    )
