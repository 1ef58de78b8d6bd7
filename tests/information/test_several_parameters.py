"""Several statistics, several parameters, and two models."""

import pickle

import mpmath
import numpy as np
import pytest
import sympy as sp
from closeness import assert_close
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, special, stats

import priorfree as pf

INF = np.inf
ROWS = np.column_stack([[0.2, -0.4, 1.3], np.exp([0.1, -0.5, 0.3])])
SAMPLE = pf.NormalSample(10)
COUNTS = {"support": [(0, 20), (0, 30)], "discrete": True, "n": 50}


class CustomSample(pf.Family):
    """`NormalSample` as a user would write it, for the mean and the log of the variance."""

    support = ((-INF, INF), (-INF, INF))
    parameter_range = {"mean": (-INF, INF), "variance": (0, INF)}  # noqa: RUF012
    no_effect = {"mean": 0}  # noqa: RUF012

    def log_density(self, t, theta):
        (x, y), (mean, variance) = np.moveaxis(t, -1, 0), np.moveaxis(theta, -1, 0)
        shape, log_ratio = (self.n - 1) / 2, y - np.log(variance)
        of_mean = np.log(self.n / (2 * np.pi * variance)) - self.n * (x - mean) ** 2 / variance
        return (
            of_mean / 2
            + shape * (np.log(shape) + log_ratio - np.exp(log_ratio))
            - special.gammaln(shape)
        )


# One instance, so that its density is checked only once.
CUSTOM_SAMPLE = CustomSample(n=10)


def pickle_round_trip(value):
    return pickle.loads(pickle.dumps(value))  # noqa: S301


def log_variance(rows):
    return np.column_stack([rows[:, 0], np.log(rows[:, 1])])


def log_binomial_pair(t, p, q, n1=20, n2=30):
    return stats.binom.logpmf(t[..., 0], n1, p) + stats.binom.logpmf(t[..., 1], n2, q)


@pytest.fixture(scope="module")
def free_binomials():
    ranges = {"p": (0, 1), "q": (0, 1)}
    return pf.Family.from_log_density(
        lambda t, theta: log_binomial_pair(t, theta[..., 0], theta[..., 1]),
        parameter_range=ranges,
        **COUNTS,
    )


@pytest.fixture(scope="module")
def equal_binomials():
    return pf.Family.from_log_density(
        lambda t, theta: log_binomial_pair(t, theta, theta), parameter_range=(0, 1), **COUNTS
    )


def test_normal_sample_matches_published_value():
    result = pf.information(ROWS, SAMPLE, null={"mean": 0}, weights="others")
    assert_close(result.bits[2], 3.3452648828990053, 1e-12)
    precise = pf.information(ROWS, SAMPLE, weights="others", dps=30)
    assert_close(precise.bits, result.bits, 1e-12)
    assert pickle_round_trip(precise).complexity[0] == precise.complexity[0]


def test_custom_subclass_matches_normal_sample():
    result = pf.information(log_variance(ROWS), CUSTOM_SAMPLE, weights="others", only=2)
    exact = pf.information(ROWS, SAMPLE, weights="others", only=2)
    assert abs(result.bits - exact.bits) <= result.error <= 1e-6
    assert_close(result.theta_hat, exact.theta_hat, 1e-6)
    assert_close(pickle_round_trip(result).complexity, exact.complexity, 1e-8)


@pytest.mark.parametrize(
    "options",
    [
        {"null": {"variance": (0, 2)}, "alternative": {"variance": (2, 9)}},
        {
            "null": {"mean": 0, "variance": (0, 1)},
            "alternative": {"mean": (0, INF), "variance": 2},
            "weights": "both",
            "method": "approximate",
        },
    ],
)
def test_normal_sample_closed_forms_match_generic_search(options):
    result = pf.information(log_variance(ROWS), CUSTOM_SAMPLE, only=2, **options)
    exact = pf.information(ROWS, SAMPLE, only=2, **options)
    assert abs(result.bits - exact.bits) <= result.error <= 1e-6


def test_interval_null_for_mean_matches_mpmath():
    """With the variance maximised and integrated out, what is left is a power of S."""
    with mpmath.workdps(30):
        w, m, c, squares = mpmath.mpf(10) / 11, mpmath.mpf(10) / 11, 2, mpmath.mpf(9) / 11

        def log_density(intervals):
            def q(x):
                means = [min(max((10 * w * x + m * c) / 10, a), b) for a, b in intervals]
                return squares + min(10 * w * (x - mu) ** 2 + m * (c - mu) ** 2 for mu in means)

            breakpoints = [
                -INF,
                -10,
                *((10 * mpmath.mpf(e) - m * c) / (10 * w) for e in (-1, 0, 1)),
                2,
                10,
                INF,
            ]
            total = mpmath.quad(
                lambda u: q(mpmath.sinh(u)) ** -w * mpmath.cosh(u),
                [max(min(mpmath.asinh(x), 99), -99) for x in breakpoints],
            )
            return -5 * mpmath.log(q(3) + 9 * w * 2) - mpmath.log(total)

        nats = log_density([(-INF, -1), (1, INF)]) - log_density([(-1, 1)])
        options = {"null": {"mean": (-1, 1)}, "pseudo_statistic": [2, 1]}
        result = pf.information([3, 2], SAMPLE, dps=18, **options)
        assert abs(result.bits[0] - nats / mpmath.log(2)) < 1e-17
    assert_close(pf.information([3, 2], SAMPLE, **options).bits, result.bits, 1e-11)


@settings(derandomize=True, max_examples=15, deadline=None)
@given(st.floats(-8, 8), st.floats(-30, 30), st.integers(2, 1000))
def test_default_bits_do_not_depend_on_the_units(power, z, n):
    unit, family = 10**power, pf.NormalSample(n)
    rows = np.array([[z / n**0.5, 1], [z / n**0.5 * unit, unit**2]])
    bits = pf.information(rows, family).bits
    assert_close(bits[0], bits[1], 1e-8)
    shifted = [[z, 1.7], [z + 1e3 * unit, 1.7]]
    assert_close(*pf.information(shifted, family, null={"variance": 1}).bits, 1e-8)


@pytest.mark.parametrize("options", [{}, {"alternative": {"mean": (0, INF)}}])
def test_e_values_have_null_expectation_one_at_any_variance(options):
    def e_value(t):
        rows = np.column_stack([7 * t.ravel() / 10**0.5, np.full(t.size, 49)])
        return 2 ** pf.e_values(rows, SAMPLE, **options).reshape(t.shape)

    u = np.linspace(-40, 40, 4001)
    mean = integrate.trapezoid(e_value(np.sinh(u)) * stats.t.pdf(np.sinh(u), 9) * np.cosh(u), u)
    assert mean == pytest.approx(1, abs=1e-5)


def test_two_binomials_match_published_complexities(free_binomials, equal_binomials):
    assert_close(pf.complexity(free_binomials).bits, 5.570255568750913)
    assert_close(pf.complexity(equal_binomials).bits, 3.254462078069775)
    result = pf.information(
        [3, 18], free_binomials, null=equal_binomials, weights=pf.Weights(share=0)
    )
    fit = log_binomial_pair(np.array([3, 18]), 0.15, 0.6) - log_binomial_pair(
        np.array([3, 18]), 0.42, 0.42
    )
    assert_close(result.bits, fit / np.log(2) - 5.570255568750913 + 3.254462078069775)


@pytest.mark.parametrize("t", [(3, 18), (0, 30), (0, 0)])
def test_two_binomials_with_default_weights_match_direct_sum(free_binomials, equal_binomials, t):
    """A weighted binomial has its maximum at the weighted count, so the sums are explicit."""
    outcomes, sizes = np.indices((21, 31)).reshape(2, -1).T, np.array([20, 30])
    counts = (50 * outcomes + sizes * sum(t) / 50) / 51
    orders = np.log(special.comb(sizes, outcomes)).sum(axis=1) * 50 / 51

    def log_density(probabilities):
        logs = special.xlogy(counts, probabilities) + special.xlog1py(
            sizes - counts, -probabilities
        )
        return special.log_softmax(orders + logs.sum(axis=1))[t[0] * 31 + t[1]]

    nats = log_density(counts / sizes) - log_density(counts.sum(axis=1, keepdims=True) / 50)
    assert_close(
        pf.information(t, free_binomials, null=equal_binomials).bits, nats / np.log(2), 1e-6
    )


@pytest.mark.parametrize(
    "options",
    [
        {"null": {"p": 0.3}},
        {"null": {"p": (0, 0.3), "q": (0.5, 1)}, "weights": "others"},
        {
            "null": (0.2, 0.5),
            "weights": pf.Weights(np.ones((2, 2)), 0.2, pseudo=3),
            "luckiness": lambda theta: -theta[..., 0],
        },
    ],
)
def test_sympy_counts_with_constants_match_reference(options):
    x, y, p, q, k = sp.symbols("x y p q k")
    density = (
        sp.binomial(k, x)
        * p**x
        * (1 - p) ** (k - x)
        * sp.binomial(6, y)
        * q**y
        * (1 - q) ** (6 - y)
    )
    family = pf.Family.from_sympy(
        density,
        (x, y),
        (p, q),
        support=(0, 6),
        discrete=True,
        parameter_range=(0, 1),
        n=9,
        constants={k: [6, 4]},
    )
    t, family = [[5, 1], [0, 4]], pickle_round_trip(family)
    result = pf.information(t, family, **options)
    assert abs(result.bits[1] - pf.reference.information(t, family, 1, **options)) < 1e-7


def test_density_undefined_at_parameter_bound():
    x, y, p = sp.symbols("x y p")
    density = sp.binomial(20, x) * sp.binomial(30, y) * p ** (x + y) * (1 - p) ** (50 - x - y)
    family = pf.Family.from_sympy(density, (x, y), p, parameter_range=(0, 1), **COUNTS)
    assert_close(pf.complexity(family).bits, 3.254462078069775)
    with pytest.raises(ValueError, match="cannot fix a parameter at a bound"):
        pf.information([0, 0], family, null=0)


def test_multimodal_likelihood_matches_reference(monkeypatch):
    def log_density(t, theta):
        z = (t - theta[..., 0]) / theta[..., 1]
        return np.log(2 / np.pi / 3**0.5 / theta[..., 1]) - 2 * np.log1p(z * z / 3)

    ranges = {"centre": (-30, 30), "scale": (0.5, 1)}
    family = pf.Family.from_log_density(log_density, parameter_range=ranges, n=2)
    t, options = [3, -12, 15], {"null": {"centre": 0}, "weights": "others"}
    result = pf.information(t, family, only=0, **options)
    # pf.reference.information(t, family, 0, **options), whose exhaustive search takes seconds.
    assert abs(result.bits - -1.5590182958615586) <= result.error < 1e-6
    monkeypatch.setattr("priorfree._numerics.integrate.profile.MAX_MULTIMODAL_POINTS", 10)
    with pytest.raises(pf.AccuracyError, match="several modes"):
        pf.information(t, family, only=0, **options)


def test_kink_in_two_parameters_raises():
    family = pf.Family.from_log_density(
        lambda t, theta: -abs(t - theta.sum(-1)) - np.log(2), parameter_range=[(-INF, INF)] * 2, n=2
    )
    with pytest.raises(pf.AccuracyError, match="ridge"):
        pf.complexity(family, luckiness=lambda theta: -(theta**2) @ [0.5, 0.125])


def test_joint_families_pass_check_family(free_binomials, equal_binomials):
    for family in (SAMPLE, free_binomials, equal_binomials):
        assert max(pf.check_family(family).values()) < 1e-4


def test_unbounded_counts_factorise():
    def log_density(t, theta):
        return (special.xlogy(t, theta) - theta - special.gammaln(t + 1)).sum(axis=-1)

    both = [(0, INF)] * 2
    family = pf.Family.from_log_density(
        log_density, support=both, parameter_range=both, discrete=True, n=3
    )
    result = pf.information([[7, 1], [2, 3]], family, null={0: 2}, weights="others", only=0)
    single = pf.information([7, 2], pf.Poisson(1, 3), null=2, weights="others", only=0)
    assert abs(result.bits - single.bits) <= result.error <= 1e-6
    assert_close(family.fisher_information([2, 4]), np.diag([0.5, 0.25]), 1e-6)
    assert_close(family.pseudo_statistic([2.5, 4]), [2.5, 4], 1e-8)


@pytest.mark.parametrize(
    ("t", "family", "null_family", "options"),
    [
        ([7, 2], pf.Poisson(1, 10), pf.Binomial(10, "sequence"), {}),
        ([2.5, 0.4], pf.Gamma(2, 5), pf.Normal(1, 5), {"weights": "others", "alternative": (1, 9)}),
    ],
)
def test_two_models_match_reference(t, family, null_family, options):
    result = pf.information(t, family, null=null_family, **options)
    assert_close(
        result.bits[0], pf.reference.information(t, family, 0, null=null_family, **options), 1e-7
    )
    assert_close(result.bits_at(t[0]), result.bits[0])


def test_contrast_matches_univariate_normal():
    covariance, contrast = np.array([[2, 0.5, 0], [0.5, 1, 0.3], [0, 0.3, 3]]), (1, -1, 0.5)
    t = np.array([[3, 0.2, 1], [100, 101, -3], [0, 1, 2]])
    family = pf.MultivariateNormal(covariance, 8)
    single = pf.Normal((contrast @ covariance @ contrast) ** 0.5, 8)
    for null, alternative in [(0, None), ((-1, 2), None), (0, (0, INF))]:
        for weights in ("null", "both"):
            contrast_alternative = alternative and {contrast: alternative}
            result = pf.information(
                t, family, null={contrast: null}, alternative=contrast_alternative, weights=weights
            )
            exact = pf.information(
                t @ contrast, single, null=null, alternative=alternative, weights=weights
            )
            assert np.all(abs(result.bits - exact.bits) <= result.error + exact.error)
            assert_close(result.theta_hat @ contrast, exact.theta_hat)


def test_bounded_multivariate_normal_matches_generic_search():
    family = pf.MultivariateNormal([[[1, 0.5], [0.5, 2]], [[3, -1], [-1, 1]]], 4)
    t, options = [[2, -1], [0.5, 1]], {"weights": "others", "only": 0}
    options |= {"null": {0: 0, 1: (0, INF)}, "alternative": {0: (0, INF), 1: (-1, 1)}}
    searched = pf.information(t, family, luckiness=lambda theta: 0 * theta[..., 0], **options)
    result = pf.information(t, family, **options)
    assert abs(result.bits - searched.bits) <= result.error + searched.error <= 1e-6
    assert_close(result.complexity, searched.complexity, 1e-7)


def test_redundant_contrasts_leave_bits_unchanged():
    t, family = [[3, 0.2, 1]], pf.MultivariateNormal(np.eye(3), 8)
    two = {(1, -1, 0): 0, (0, 1, -1): 0}
    nats = (np.var(t) * 3 * (8 / 9) ** 2 - 2 * np.log(9)) / 2
    for null in (two, two | {(1, 0, -1): 0}, pf.AllEqual(), pf.Equal(pf.pairwise_contrasts(3))):
        assert_close(pf.information(t, family, null=null).bits, nats / np.log(2), 1e-12)
    assert_close(pf.information(t, family, null=two, dps=25).bits, nats / np.log(2), 1e-12)


@pytest.mark.parametrize(
    ("family", "options", "message"),
    [
        (SAMPLE, {"null": {"sd": 1}}, "names the parameter 'sd'.*'mean', 'variance'"),
        (SAMPLE, {"null": {"variance": -1}}, r"null\['variance'\] must be"),
        (SAMPLE, {"null": {}}, "alternative is an empty hypothesis"),
        (SAMPLE, {"null": {(1, -1): 0}}, "only MultivariateNormal"),
        (SAMPLE, {"weights": pf.Weights(share=0)}, "normaliser is infinite"),
        (SAMPLE, {"null": pf.MultivariateNormal(np.eye(2), 5)}, "same n"),
        (pf.MultivariateNormal(np.eye(2), 5), {"null": {(1, 1): 0, (2, 2): 1}}, "does not follow"),
        (CUSTOM_SAMPLE, {"dps": 20}, "dps needs"),
        (CUSTOM_SAMPLE, {"weights": pf.Weights(share=0)}, "normaliser is infinite"),
    ],
)
def test_invalid_arguments_raise(family, options, message):
    with pytest.raises(ValueError, match=message):
        pf.information([1, 2], family, **options)


@pytest.mark.parametrize(
    ("log_density", "count", "message"),
    [
        (lambda t, theta: -((t - theta) ** 2).sum(-1) / 2, 2, "totals 6.28"),
        (lambda t, theta: t[0] - theta[0], 2, "along the last axis"),
        (lambda t, theta: t.sum(-1), 3, "2 continuous statistics"),
    ],
)
def test_invalid_densities_raise(log_density, count, message):
    ranges = [(-INF, INF)] * count
    with pytest.raises(ValueError, match=message):
        pf.Family.from_log_density(log_density, support=ranges, parameter_range=ranges, n=5)


def test_too_many_terms_raise():
    with pytest.raises(ValueError, match="at most 10,000 terms"):
        pf.information(np.ones((101, 2)), CUSTOM_SAMPLE, weights="others")
