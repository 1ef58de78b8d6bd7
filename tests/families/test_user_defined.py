import mpmath
import numpy as np
import pytest
import sympy as sp
from closeness import assert_close
from scipy import stats
from sympy import stats as symbolic

import priorfree as pf

INF = np.inf
t, theta = sp.symbols("t theta", real=True)
rate = sp.Symbol("lambda", positive=True)
CAUCHY = 1 / (sp.pi * (1 + (t - theta) ** 2))
COUNTS = {"support": (0, INF), "discrete": True, "parameter_range": (0, INF), "no_effect": 1}


def make_sympy_normal():
    density = sp.exp(-((t - theta) ** 2) / 8) / sp.sqrt(8 * sp.pi)
    return pf.Family.from_sympy(density, t, theta, n=3), pf.Normal(2, 3), ["3.1", "-0.4"]


def make_sympy_poisson():
    density = (2 * rate) ** t * sp.exp(-2 * rate) / sp.factorial(t)
    return pf.Family.from_sympy(density, t, rate, n=2, **COUNTS), pf.Poisson(2, 2), [7, 1]


def make_normal_variable():
    se = sp.Symbol("se", positive=True)
    variable = symbolic.Normal("T", theta, se)
    family = pf.Family.from_sympy(variable, theta, n=3, constants={se: [2, 0.5, 1]})
    return family, pf.Normal([2, 0.5, 1], 3), [3.1, -0.4, 0]


def make_poisson_variable():
    family = pf.Family.from_sympy(
        symbolic.Poisson("T", 2.5 * rate), rate, n=2, parameter_range=(0, INF), no_effect=1
    )
    return family, pf.Poisson(2.5, 2), [7, 0]


def make_function_normal():
    family = pf.Family.from_log_density(lambda t, theta: stats.norm.logpdf(t, theta, 2), n=3)
    return family, pf.Normal(2, 3), [3.1, -0.4]


@pytest.mark.parametrize(
    "make",
    [
        make_sympy_normal,
        make_sympy_poisson,
        make_normal_variable,
        make_poisson_variable,
        make_function_normal,
    ],
)
def test_custom_density_matches_built_in(make):
    custom, built_in, data = make()
    actual, expected = (pf.information(data, f, weights="both") for f in (custom, built_in))
    assert_close(actual.bits, expected.bits)
    assert_close(actual.complexity, expected.complexity)
    assert_close(
        actual.theta_hat, expected.theta_hat, 1e-6 if make is make_function_normal else 1e-9
    )
    assert_close(custom.fisher_information(1.3), built_in.fisher_information(1.3), 1e-7)


@pytest.mark.parametrize("make", [make_sympy_normal, make_sympy_poisson])
def test_sympy_density_matches_built_in_to_forty_digits(make):
    custom, built_in, data = make()
    actual, expected = (
        pf.information(data, f, dps=40, only=0, weights="others") for f in (custom, built_in)
    )
    with mpmath.workdps(50):
        assert abs(actual.bits[0] - expected.bits[0]) < 1e-40
        assert abs(actual.complexity[0] - expected.complexity[0]) < 1e-40


def test_custom_complexity_matches_built_in_and_check_family_passes():
    custom, built_in, _ = make_sympy_poisson()
    actual, expected = (pf.complexity(family, region=(0.5, 4)) for family in (custom, built_in))
    assert_close([actual.bits, actual.asymptotic], [expected.bits, expected.asymptotic])
    assert max(pf.check_family(custom).values()) < 1e-5


def test_many_comparisons_match_built_in():
    custom, built_in, _ = make_sympy_normal()
    data = np.random.default_rng(0).normal(1, 3, 3000)
    assert_close(
        pf.information(data, custom, weights="others").bits,
        pf.information(data, built_in, weights="others").bits,
    )


def test_laplace_with_two_distant_side_statistics():
    data = [1.5, -9.0, 14.0]
    family = pf.Family.from_sympy(sp.exp(-abs(t - theta)) / 2, t, theta, n=1)
    matrix = np.array([[0.5, 0.35, 0.25]] * 3) + np.diag([0, 0.2, 0.3])
    actual = pf.information(data, family, weights=matrix, only=0)
    assert_close(actual.bits[0], pf.reference.information(data, family, 0, weights=matrix))


def test_too_many_kinks_raise():
    family = pf.Family.from_sympy(sp.exp(-abs(t - theta)) / 2, t, theta, n=5)
    with pytest.raises(ValueError, match="at most 300 distinct"):
        pf.information(np.linspace(0, 3, 301), family, weights="others")


def test_bounded_cauchy_with_two_distant_side_statistics():
    data = [1.5, -9.0, 14.0]
    family = pf.Family.from_sympy(CAUCHY, t, theta, n=2, parameter_range=(-20, 20))
    actual = pf.information(data, family, only=0, weights="others")
    assert_close(actual.bits[0], pf.reference.information(data, family, 0, weights="others"))


@pytest.mark.parametrize(
    ("density", "parameter", "options"),
    [
        (CAUCHY, theta, {}),
        (rate * sp.exp(-rate * t), rate, COUNTS | {"discrete": False}),
    ],
)
def test_infinite_normaliser_raises(density, parameter, options):
    family = pf.Family.from_sympy(density, t, parameter, n=20, **options)
    with pytest.raises(pf.InfiniteNormaliserError):
        pf.information([1, 2], family, weights="others")


def test_complexity_is_accurate_when_formula_cancels_in_the_tail():
    """The negative binomial's tail is a power law, and its log-gammas cancel."""
    coefficient = sp.gamma(t + 4) / sp.gamma(t + 1) / 6
    density = coefficient * (4 / (4 + rate)) ** 4 * (rate / (4 + rate)) ** t
    family = pf.Family.from_sympy(density, t, rate, n=1, **COUNTS)
    actual = pf.information([5, 21], family, weights=np.ones((2, 2)), only=0)
    count = np.arange(200_000)
    mean = (count + 21) / 2
    log_maxima = sum(stats.nbinom.logpmf(x, 4, 4 / (4 + mean)) for x in (count, 21))
    assert_close(actual.complexity, np.logaddexp.reduce(log_maxima) / np.log(2))


def test_likelihood_with_finite_limit_is_not_reported_unbounded():
    x = sp.Symbol("x", positive=True)
    options = {"n": 10, "support": (0, INF), "parameter_range": (0, INF), "no_effect": 1}
    first, second = (
        pf.Family.from_sympy(
            sp.sqrt(5 / (sp.pi * x**3)) * sp.exp(-5 * exponent), x, rate, **options
        )
        for exponent in ((x / rate - 1) ** 2 / x, (x - rate) ** 2 / (rate**2 * x))
    )
    assert_close(pf.information(1, first).bits, pf.information(1, second).bits)


def test_fisher_information_where_the_score_overflows():
    gumbel = pf.Family.from_sympy(sp.exp(theta - t - sp.exp(theta - t)), t, theta, n=5)
    assert_close(gumbel.fisher_information(0.4), 1)


def test_cauchy_complexity_on_wide_symmetric_region_matches_closed_form():
    actual = pf.complexity(pf.Family.from_sympy(CAUCHY, t, theta, n=5), region=(-1e6, 1e6))
    assert_close(actual.bits, np.log2(1 + 2e6 / np.pi))


def test_a_bessel_function_does_not_overflow():
    variable = symbolic.ChiNoncentral("T", 1, rate)
    family = pf.Family.from_sympy(variable, rate, n=5, parameter_range=(0, INF), no_effect=1)
    expected = pf.information([1, 3], pf.FoldedT(INF, 1, 5), null=1, weights="others")
    assert_close(pf.information([1, 3], family, weights="others").bits, expected.bits)


def test_decimal_literals_are_exact_or_raise():
    family = pf.Family.from_sympy(symbolic.Normal("T", theta, 0.3), theta, n=5)
    actual, expected = (f.log_density("1.5", 0, dps=30) for f in (family, pf.Normal("0.3", 5)))
    assert abs(actual - expected) < 1e-29
    density = sp.exp(-(((t - theta) / 0.3) ** 2) / 2) / (0.3 * sp.sqrt(2 * sp.pi))
    with pytest.raises(pf.AccuracyError, match="holds the rounded number"):
        pf.information([1], pf.Family.from_sympy(density, t, theta, n=5), dps=30)


def test_degenerate_bound_is_rejected_as_null_and_evaluated_as_limit():
    density = rate**t * sp.exp(-rate) / sp.factorial(t)
    family = pf.Family.from_sympy(density, t, rate, n=2, **COUNTS | {"no_effect": None})
    with pytest.raises(ValueError, match="null is needed"):
        pf.information([1, 0], family, weights="others")
    with pytest.raises(ValueError, match="null cannot be the point 0"):
        pf.information([1, 0], family, null=0, weights="others")
    assert_close(
        np.exp(family.log_density([0, 2], [[0], [1]])), stats.poisson([[0], [1]]).pmf([0, 2])
    )
    assert family.log_density(2, 0) == family.log_density(2, 0, dps=20) == -INF
    assert pf.information([0, 0], family, null=1, weights="others").theta_hat.tolist() == [0, 0]


def test_zero_density_at_the_mean_requires_pseudo_statistic():
    variable = symbolic.Bernoulli("T", rate)
    family = pf.Family.from_sympy(variable, rate, n=5, parameter_range=(0, 1), no_effect=0.5)
    with pytest.raises(ValueError, match="give pseudo_statistic"):
        pf.information([1], family)


def test_underflowing_log_density_is_accurate_or_raises():
    def make_family(n):
        return pf.Family.from_log_density(lambda t, theta: np.log(stats.norm.pdf(t, theta)), n=n)

    assert_close(
        pf.information([1], make_family(3)).bits, pf.information([1], pf.Normal(1, 3)).bits
    )
    for statistic, n in ((1, 1000), (38.4, 3), (39, 3)):
        with pytest.raises(pf.AccuracyError):
            pf.information([statistic], make_family(n))


def test_formulas_that_cancel_are_rewritten():
    truncated = rate**t / sp.factorial(t) / (sp.exp(rate) - 1)
    family = pf.Family.from_sympy(truncated, t, rate, n=5, **COUNTS | {"support": (1, INF)})
    assert_close(pf.information([1, 1, 1], family, weights="others").bits, -0.468505158893)
    skewed = sp.exp(-((t - theta) ** 2) / 2) * (1 + sp.erf(4 * (t - theta) / sp.sqrt(2)))
    family = pf.Family.from_sympy(skewed / sp.sqrt(2 * sp.pi), t, theta, n=5)
    actual = [family.log_density(-20, 0, dps=dps) for dps in (None, 20)]
    assert_close(actual, stats.skewnorm(4).logpdf(-20))


def test_missed_distant_mode_raises():
    def log_density(t, theta):
        return np.logaddexp(*(stats.norm.logpdf(t, sign * theta) for sign in (-1, 1))) - np.log(2)

    family = pf.Family.from_log_density(log_density, parameter_range=(0, INF), n=5)
    with pytest.raises(ValueError, match=r"θ = 200 it totals 0\.5"):
        pf.information([201, -199], family, null=200, weights="others")
    with pytest.raises(ValueError, match=r"θ = 999 it totals 0\.5"):
        pf.information([1001, 999], family, null=1, weights="others")


def test_density_with_huge_integer_matches_scipy():
    count = sp.Symbol("t", nonnegative=True)
    density = sp.binomial(count + 2999, count) * rate**3000 * (1 - rate) ** count
    family = pf.Family.from_sympy(density, count, rate, n=9, **COUNTS | {"parameter_range": (0, 1)})
    actual = [family.log_density(2900, 0.5, dps=dps) for dps in (None, 20)]
    assert_close(actual, stats.nbinom(3000, 0.5).logpmf(2900), 1e-10)


@pytest.mark.parametrize(
    ("density", "options", "cause"),
    [
        ("exp(-(t - theta)**2)", {}, "must be a SymPy expression"),
        (symbolic.Normal("T", 0, 1) + theta, {}, "one random variable"),
        (sp.exp(-((t - theta) ** 2)), {}, "must total 1.*totals 1.77"),
        (CAUCHY * rate, {"constants": {rate: [1, 1, 2]}}, "totals 2"),
        (-sp.exp(-((t - theta) ** 2)) / sp.sqrt(sp.pi), {}, "must be positive"),
        ((1 + theta * t) / 2, {"support": (-1, 1), "parameter_range": (-2, 2)}, "must be positive"),
        (sp.Piecewise((sp.exp(theta - t), t >= theta), (0, True)), {}, "same support for every θ"),
        (CAUCHY * rate, {}, r"\['lambda'\] need values"),
        (CAUCHY.subs(theta, 0), {}, "parameter must be a SymPy symbol in the density"),
    ],
)
def test_invalid_density_error_names_the_cause(density, options, cause):
    with pytest.raises(ValueError, match=cause):
        pf.Family.from_sympy(density, t, theta, n=5, **options)


def test_dps_with_plain_function_raises():
    with pytest.raises(ValueError, match="dps needs a symbolic density"):
        pf.information([1], make_function_normal()[0], dps=20)
