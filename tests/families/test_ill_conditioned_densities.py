"""Densities that overflow, cancel or are singular: each is accurate, or raises the right error."""

import pickle

import mpmath
import numpy as np
import pytest
import sympy as sp
from closeness import assert_close
from scipy import integrate, optimize, special, stats

import priorfree as pf
from priorfree._families.custom.stable_logs import make_numpy_namespace

INF = np.inf
POSITIVE = {"support": (0, INF), "parameter_range": (0, INF)}
UNIT = {"support": (0, 1), "parameter_range": (0, 1)}
x, theta = sp.symbols("x theta", positive=True)
k = sp.Symbol("k", integer=True)


def assert_within_error(actual, expected, max_error=1e-9):
    assert np.all(np.abs(actual.bits - expected) <= actual.error + 2e-11)
    assert actual.error.max() < max_error


def make_sympy_noncentral_f():
    z = 3 * x / (16 + 3 * x)
    central = z ** sp.S("3/2") * (1 - z).together() ** 8 / x / sp.beta(sp.S("3/2"), 8)
    density = central * sp.exp(-theta / 2) * sp.hyper([sp.S("19/2")], [sp.S("3/2")], theta * z / 2)
    return pf.Family.from_sympy(density, x, theta, n=20, **POSITIVE)


def make_scipy_noncentral_f():
    def log_density(t, theta):
        # SciPy takes seconds for each value at 1e9.
        assert theta.max() < 1e6
        return stats.ncf.logpdf(t, 3, 16, theta)

    return pf.Family.from_log_density(log_density, n=20, **POSITIVE)


@pytest.mark.parametrize("make", [make_scipy_noncentral_f, make_sympy_noncentral_f])
def test_noncentral_f_search_grid_stays_near_the_statistics(make):
    actual = pf.information([0.5, 1.2, 4, 9], make(), weights="others", only=3)
    assert_within_error(actual, 5.219232225316124)


def negative_binomial_log_density(t, mean):
    log_coefficient = special.gammaln(t + 4) - special.gammaln(t + 1) - special.gammaln(4)
    return log_coefficient - 4 * np.log1p(mean / 4) + t * np.log(mean / (4 + mean))


@pytest.mark.parametrize("n", [1, 10, 50, 1000, 10**5, 10**8])
def test_cancelling_log_gammas_are_not_reported_divergent(n):
    family = pf.Family.from_log_density(
        negative_binomial_log_density, n=n, discrete=True, **POSITIVE
    )
    if n > 50:
        with pytest.raises(pf.AccuracyError, match="not known whether the integral is finite"):
            pf.information([1, 7, 30], family, null=2)
    else:
        expected = pf.information([1, 7, 30], pf.NegativeBinomial(4, n), null=2)
        assert_within_error(pf.information([1, 7, 30], family, null=2), expected.bits, 1e-6)


def test_slowly_decaying_tail_has_finite_normaliser():
    def log_density(t, mean):
        return 3 * np.log(3 * t / mean) - 3 * t / mean - np.log(2 * t)

    n = 10**4
    w, family = n / (n + 1), pf.Family.from_log_density(log_density, n=n, **POSITIVE)
    # The maximiser is w t + 1 − w, which leaves a beta integral.
    a, b = 2 * w + 1, 2 - 2 * w
    nats = 3 * np.log(3) - 3 - np.log(2) + special.betaln(a, b) - a * np.log(w) - b * np.log1p(-w)
    assert_close(pf.information([2], family, null=1).complexity, nats / np.log(2), 1e-6)


@pytest.mark.parametrize("n", [30, 400])
def test_mass_below_the_smallest_float_is_integrated(n):
    p, options = [1e-5, 0.5, 1], {"n": n, "no_effect": 1, **UNIT}
    expected = pf.information(p, pf.PValue(n), weights="others").bits
    for family in (
        pf.Family.from_scipy(lambda a: stats.powerlaw(a), **options),
        pf.Family.from_sympy(theta * x ** (theta - 1), x, theta, **options),
        # The same family, with the mass next to a bound that is not 0.
        pf.Family.from_log_density(lambda t, a: np.log(a) + (a - 1) * np.log1p(-t), **options),
    ):
        mirrored = family.log_density(0.1, 0.5) < 0
        actual = pf.information(1 - np.array(p) if mirrored else p, family, weights="others")
        assert_close(actual.bits, expected, 1e-8)


def test_many_statistics_with_one_at_a_support_bound():
    p = np.append(1, np.random.default_rng(0).random(1000))
    family = pf.Family.from_log_density(lambda p, a: np.log(a) + (a - 1) * np.log(p), n=5, **UNIT)
    assert_close(pf.information(p, family, null=1).bits, pf.information(p, pf.PValue(5)).bits)
    assert_close(family.fisher_information([0.1, 0.01]), [1e2, 1e4], 1e-6)


def test_density_singular_at_both_bounds():
    a, b = 10 * theta, 10 * (1 - theta)
    symbolic = pf.Family.from_sympy(
        x ** (a - 1) * (1 - x) ** (b - 1) / sp.beta(a, b), x, theta, n=10, **UNIT
    )
    plain = pf.Family.from_scipy(lambda m: stats.beta(10 * m, 10 * (1 - m)), n=10, **UNIT)
    for family in (symbolic, plain):
        actual = pf.information([0.9, 0.5, 0.2], family, null=0.5, weights="others", only=0)
        assert actual.bits[0] == pytest.approx(3.64694, abs=5e-6)


def test_singular_density_matches_built_in_to_twenty_digits():
    symbolic = pf.Family.from_sympy(theta * (1 - x) ** (theta - 1), x, theta, n=3, **UNIT)
    actual = pf.information(["0.99"], symbolic, null=1, dps=20)
    expected = pf.information(["0.01"], pf.PValue(3), dps=20)
    assert abs(actual.bits[0] - expected.bits[0]) < 1e-19


def test_correlation_complexity_matches_quadrature_in_z():
    def log_density(r, rho):
        series = special.hyp2f1(0.5, 0.5, 4.5, (1 + rho * r) / 2)
        constant = np.log(18 / np.sqrt(2 * np.pi)) - special.gammaln(4.5)
        powers = 2 * np.log1p(-(rho**2)) + np.log1p(-(r**2)) / 2 - 3.5 * np.log1p(-rho * r)
        return constant + powers + np.log(series)

    family = pf.Family.from_log_density(log_density, n=5, support=(-1, 1), parameter_range=(-1, 1))

    # The density of z = atanh r keeps its digits at any z.
    def log_cosh(z):
        return np.logaddexp(z, -z) - np.log(2)

    def log_density_of_z(z, zeta):
        series = special.hyp2f1(0.5, 0.5, 4.5, (1 + np.tanh(z) * np.tanh(zeta)) / 2)
        powers = 2.5 * log_cosh(z) - log_cosh(zeta) / 2 - 3.5 * log_cosh(z - zeta)
        return np.log(18 / np.sqrt(2 * np.pi) * series) - special.gammaln(4.5) + powers

    def integrand(z):
        optimum = optimize.minimize_scalar(
            lambda y: -(5 * log_density_of_z(z, y) + log_density_of_z(0, y)) / 6, (z - 1, z)
        )
        return np.exp(-optimum.fun - 2 * log_cosh(z))

    total = 2 * integrate.quad(integrand, 0, 40, epsrel=1e-11)[0]
    r, rho, half = *sp.symbols("r rho", real=True), sp.S.Half
    density = 18 / sp.sqrt(2 * sp.pi) / sp.gamma(9 * half) * (1 - rho**2) ** 2 * sp.sqrt(1 - r**2)
    density *= sp.hyper([half, half], [9 * half], (1 + rho * r) / 2) / (1 - rho * r) ** (7 * half)
    symbolic = pf.Family.from_sympy(density, r, rho, n=5, support=(-1, 1), parameter_range=(-1, 1))
    for candidate in (family, symbolic):
        assert_close(pf.information([0.9], candidate).complexity, np.log2(total), 1e-8)


def test_cancellation_at_parameter_bound_is_rewritten_or_raises():
    t, options = [0.01, 0.5, 0.99], {"n": 40, "support": (0, 1), "parameter_range": (0, INF)}
    stable, cancelling = (
        pf.Family.from_log_density(lambda t, a, f=f: np.log(a / f(a)) - a * t, **options)
        for f in (lambda a: -np.expm1(-a), lambda a: 1 - np.exp(-a))
    )
    density = theta * sp.exp(-theta * x) / (1 - sp.exp(-theta))
    expected = pf.reference.information(t, stable, 1, null=1)
    for family in (stable, pf.Family.from_sympy(density, x, theta, **options)):
        assert_close(pf.information(t, family, null=1).bits[1], expected)
    with pytest.raises(pf.AccuracyError):
        pf.information(t, cancelling, null=1)


def test_integrand_with_distant_mode_is_not_reported_divergent():
    def log_density(t, mu):
        return -(((np.log(t) - mu) / 5) ** 2) / 2 - np.log(5 * t * np.sqrt(2 * np.pi))

    family = pf.Family.from_log_density(log_density, n=5, support=(0, INF))
    assert_close(family.pseudo_statistic(0), np.exp(12.5))


def test_wide_region_is_not_reported_divergent():
    family = pf.Family.from_log_density(lambda t, mean: stats.logistic.logpdf(t, mean), n=5)
    assert_close(pf.complexity(family, region=(-1e10, 1e10)).bits, np.log2(1 + 2e10 / 4), 1e-6)


def test_unresolved_tail_error_does_not_suggest_dps():
    family = pf.Family.from_sympy(theta * x ** (theta - 1), x, theta, n=5, **UNIT)
    with pytest.raises(pf.AccuracyError, match="not known whether") as exception:
        pf.complexity(family)
    assert "dps" not in str(exception.value)


def test_two_close_modes_far_from_the_side_statistics():
    def log_density(t, theta):
        parts = (
            np.log(weight) + stats.t.logpdf(t - theta + offset, 30)
            for weight, offset in ((0.45, 0), (0.55, 5))
        )
        return np.logaddexp(*parts)

    family, t = pf.Family.from_log_density(log_density, n=20), np.array([300.0, 0, 1])
    grid = np.linspace(290, 320, 30001)
    log_likelihoods = 20 * log_density(t[0], grid) + log_density(t[1:, None], grid).mean(axis=0)
    actual = pf.information(t, family, weights="others", only=0).theta_hat
    assert actual == pytest.approx(grid[log_likelihoods.argmax()], abs=1e-3)


def test_a_narrow_mode_within_a_broad_one():
    def log_density(t, theta):
        broad, narrow = (-2 * np.log1p(z * z / 3) for z in (t - theta, (t - theta - 2) / 0.3))
        return np.logaddexp(broad, narrow + np.log(7)) + np.log(2 / np.sqrt(3) / np.pi / 3.1)

    family = pf.Family.from_log_density(log_density, n=1.5, parameter_range=(-300, 300))
    t, grid = np.array([-90.0, 38.6, -43.3, 34.7]), np.linspace(-100, 50, 150_001)
    log_likelihoods = 1.5 * log_density(t[0], grid) + log_density(t[1:, None], grid).mean(axis=0)
    actual = pf.information(t, family, weights="others", only=0).theta_hat
    assert actual == pytest.approx(grid[log_likelihoods.argmax()], abs=1e-3)


def test_formula_that_slows_at_large_theta_times_out(monkeypatch):
    clock = [0.0]

    def log_density(t, mean):
        clock[0] += 1e-7 * np.sum(1 + np.abs(mean))
        return -((t - mean) ** 2 + np.log(2 * np.pi)) / 2

    monkeypatch.setattr("time.thread_time", lambda: clock[0])
    family = pf.Family.from_log_density(log_density, n=5)
    assert_close(pf.information([1], family).bits, pf.information([1], pf.Normal(1, 5)).bits)
    with pytest.raises(pf.AccuracyError, match="too slow to follow"):
        pf.complexity(family)


@pytest.mark.parametrize("weights", ["others", "null"])
def test_constants_that_differ_by_row(weights):
    rng = np.random.default_rng(0)
    se = rng.uniform(0.7, 1.5, 300)
    t = rng.normal(0, 2 * se)
    family = pf.Family.from_log_density(
        lambda t, mean, se: -(((t - mean) / se) ** 2 + np.log(2 * np.pi * se**2)) / 2,
        n=10,
        constants={"se": se},
        smooth=True,
    )
    expected = pf.information(t, pf.Normal(se, 10), weights=weights).bits
    assert_within_error(pf.information(t, family, weights=weights), expected)


def test_designs_with_and_without_a_mean():
    family = pf.Family.from_scipy(
        lambda s, a: stats.lomax(a, scale=s),
        parameter_range=(0, INF),
        n=5,
        constants={"a": [0.5, 3]},
    )
    assert_close(family.pseudo_statistic(1), [family[0].pseudo_statistic(1), 0.5])


def test_density_with_finite_sum_matches_two_by_two():
    count = sp.Symbol("t", nonnegative=True)
    log_odds, size = sp.symbols("psi size", real=True)

    def make_term(j):
        return sp.binomial(size, j) * sp.binomial(15, 11 - j) * sp.exp(log_odds * j)

    density = make_term(count) / sp.Sum(make_term(k), (k, 0, 11))
    options = {"support": (0, 11), "discrete": True, "n": 27, "constants": {size: 12}}
    family = pickle.loads(pickle.dumps(pf.Family.from_sympy(density, count, log_odds, **options)))  # noqa: S301
    actual = pf.information([6, 4, 5, 9], family, weights="others", only=3)
    assert_within_error(actual, 5.224912392102511)
    actual, expected = (
        pf.information([9], f, dps=20, pseudo_statistic=5)
        for f in (family, pf.TwoByTwo(12, 15, 11))
    )
    assert abs(actual.bits[0] - expected.bits[0]) < 1e-19


def test_sums_with_variable_limit_or_alternating_signs():
    count = sp.Symbol("t", nonnegative=True)
    terms = theta**k * 2 ** (count - k) / (sp.factorial(k) * sp.factorial(count - k))
    density = sp.exp(-theta - 2) * sp.Sum(terms, (k, 0, count))
    family = pf.Family.from_sympy(density, count, theta, n=2, discrete=True, **POSITIVE)
    actual = pf.information([9], family, null=1, alternative=(0, 20))
    expected = pf.information([9], pf.Poisson(1, 2), null=3, alternative=(2, 22))
    assert_within_error(actual, expected.bits)

    # The density of the largest of three exponentials, with its square multiplied out.
    terms = (-1) ** k * sp.binomial(2, k) * sp.exp(-(k + 1) * theta * x)
    family = pf.Family.from_sympy(3 * theta * sp.Sum(terms, (k, 0, 2)), x, theta, n=2, **POSITIVE)
    assert_close(
        family.log_density([0.3, 900], 1),
        np.log(3) - [0.3, 900] + 2 * np.log1p(-np.exp([-0.3, -900])),
    )


def test_a_noncentral_chi_squared_with_0f1():
    density = x * sp.exp(-(x + theta) / 2) / 4 * sp.hyper([], [2], theta * x / 4)
    family = pf.Family.from_sympy(density, x, theta, n=10, **POSITIVE)
    plain = pf.Family.from_scipy(lambda nc: stats.ncx2(4, nc), parameter_range=(0, INF), n=10)
    assert_close(*(pf.information([2, 900], f).bits for f in (family, plain)))


@np.errstate(all="ignore")
def test_confluent_functions_against_mpmath():
    rng, functions = np.random.default_rng(0), make_numpy_namespace()
    a, b = rng.choice([0.3, 0.5, 1, 2.5, 9, 70], (2, 150))
    z = 10 ** rng.uniform(-4, 5, 150)
    with mpmath.workdps(30):
        first = [mpmath.log(mpmath.hyp0f1(*at)) for at in zip(b, z, strict=True)]
        second = [mpmath.log(mpmath.hyp1f1(*at)) - at[2] for at in zip(a, b, z, strict=True)]
    assert_close(functions["log_hyp0f1"](b, z), first, 1e-12)
    assert_close(functions["log_scaled_hyp1f1"](a, b, z), second, 1e-12)


@pytest.mark.parametrize(
    ("density", "cause"),
    [
        (sp.Sum(sp.exp(-theta * x) / 2**k, (k, 1, sp.oo)) * theta, "must be finite"),
        (sp.exp(-x) * sp.hyper([], [theta], x), "no derivative there"),
    ],
)
def test_unsupported_series_raises(density, cause):
    with pytest.raises(ValueError, match=cause):
        pf.Family.from_sympy(density, x, theta, n=5, **POSITIVE)
