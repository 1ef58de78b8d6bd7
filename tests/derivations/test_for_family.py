"""Derivations for user-defined families."""

import doctest
import pickle
from concurrent.futures import ThreadPoolExecutor

import mpmath
import numpy as np
import pytest
import sympy as sp
from scipy import integrate, special
from sympy import stats

import priorfree as pf
from priorfree.derivations import (
    fisher_information,
    rissanen,
    rissanen_next_term,
    weighted_likelihood,
)

t, theta, w = sp.symbols("t theta w")
POSITIVE = {"support": (0, np.inf), "parameter_range": (0, np.inf)}
NORMAL = sp.exp(-((t - theta) ** 2) / 2) / sp.sqrt(2 * sp.pi)
MIXTURE = (NORMAL + NORMAL.subs(t, t - 3)) / 2
WEIGHTS = ["0.7", "0.2", "0.1"]


def make_family(density, **options):
    return pf.Family.from_sympy(density, t, theta, n=5, **options)


def is_close(result, expected):
    with mpmath.workdps(50):
        return abs(mpmath.mpf(result) / expected - 1) < 1e-30


def test_custom_family_matches_numerical_values():
    # A Weibull density, whose shape has the name that the weights would take.
    density = w / theta * (t / theta) ** (w - 1) * sp.exp(-((t / theta) ** w))
    family, statistics = make_family(density, constants={w: 3}, **POSITIVE), ["1.2", "0.4", "2.5"]
    likelihood = weighted_likelihood.for_family(family, seconds=None)
    values = {"N": 3, "t": statistics, "w0": WEIGHTS, "w": 3, "dps": 33}
    evidence = pf.information(
        statistics,
        family,
        null=1,
        alternative=(1, 2),
        weights=[WEIGHTS, [0, 1, 0], [0, 0, 1]],
        only=[0],
        dps=33,
    )
    assert is_close(likelihood.evaluate("maximiser", **values), evidence.theta_hat[0])
    assert abs(likelihood.evaluate("score", theta=evidence.theta_hat[0], **values)) < 1e-29
    logs = family.log_density(statistics, "0.9", dps=33)
    with mpmath.workdps(50):
        total = mpmath.fdot(logs, map(mpmath.mpf, WEIGHTS))
    assert is_close(likelihood.evaluate("log_likelihood", theta="0.9", **values), total)

    information = fisher_information.for_family(family)["information"]
    assert information == w**2 / theta**2
    assert is_close(
        sp.N(information.subs({w: 3, theta: 2}), 33), family.fisher_information(2, dps=33)
    )


def test_custom_family_expansion_matches_asymptotic_complexity():
    family = make_family(t / theta**2 * sp.exp(-(t**2) / (2 * theta**2)), **POSITIVE)
    result = rissanen.for_family(family, seconds=None).evaluate("complexity", a=1, b=3)
    assert float(result) == pytest.approx(
        pf.complexity(family, region=(1, 3)).asymptotic, rel=1e-10
    )


@pytest.mark.parametrize(
    ("density", "information"),
    [
        (sp.exp(-abs(t - theta)) / 2, 1),
        (1 / (sp.pi * (1 + (t - theta) ** 2)), sp.Rational(1, 2)),
        (sp.exp(theta - t) / (1 + sp.exp(theta - t)) ** 2, sp.Rational(1, 3)),
    ],
    ids=["Laplace", "Cauchy", "logistic"],
)
def test_location_families_have_their_known_information_and_no_maximiser(density, information):
    family = make_family(density)
    assert fisher_information.for_family(family, seconds=None)["information"] == information
    likelihood = weighted_likelihood.for_family(family)
    assert list(likelihood) == ["log_likelihood", "score"]
    assert "Not closed by SymPy" in likelihood.markdown


def test_result_without_closed_form_is_integral_with_caveat():
    family = make_family(MIXTURE)
    result = fisher_information.for_family(family, seconds=0)
    assert result["information"].has(sp.Integral)
    assert "Not closed by SymPy" in result.markdown
    expected = family.fisher_information(0.5)
    assert float(result.evaluate("information", theta=0.5)) == pytest.approx(expected, rel=1e-10)
    with pytest.raises(ValueError, match="nested integral"):
        rissanen.for_family(family, seconds=0).evaluate("complexity", a=0, b=1)


def test_timeout_in_worker_thread_returns_integral():
    weibull = make_family(theta * t ** (theta - 1) * sp.exp(-(t**theta)), **POSITIVE)
    with ThreadPoolExecutor(1) as thread:
        result = thread.submit(fisher_information.for_family, weibull, seconds=0.3).result()
    assert result["information"].has(sp.Integral)
    expected_information = ((1 - np.euler_gamma) ** 2 + np.pi**2 / 6) / 2**2
    assert float(result.evaluate("information", theta=2, dps=12)) == pytest.approx(
        expected_information, rel=1e-11
    )


@pytest.mark.parametrize("seconds", [-1, "5", np.nan, np.inf])
def test_invalid_timeout_raises(seconds):
    with pytest.raises(ValueError, match="seconds must be"):
        rissanen.for_family(pf.Binomial(5), seconds=seconds)


def test_two_term_expansion_matches_exact_normaliser():
    """The mean of m exponentials of rate θ is sufficient, and gamma with mean 1/θ."""
    result = rissanen_next_term.for_family(
        make_family(theta * sp.exp(-theta * t), **POSITIVE), seconds=None
    )
    assert "Against the exact complexity" in result.markdown
    m, bounds = 10_000, {"a": 0.5, "b": 2}
    exact = 2 ** pf.complexity(pf.Gamma.exponential(m), region=(0.5, 2)).bits
    assert 2 ** result.evaluate("complexity", m=m, **bounds) == pytest.approx(exact, abs=1e-3)

    def maximum(mean):
        pooled = ((m - 1) * mean + 1.5) / m
        rate = np.clip(1 / pooled, 0.5, 2)
        volume = (m - 1) * np.log(m * mean) + np.log(m) - special.gammaln(m)
        return np.exp(m * (np.log(rate) - rate * pooled) + volume)

    exact = integrate.quad(maximum, 0.4, 2.5, points=[0.5, 2])[0]
    bits = result.evaluate("weighted_complexity", m=m, kappa=1, N=1, t=1.5, **bounds)
    assert 2**bits == pytest.approx(exact, abs=0.01)


@pytest.mark.parametrize(
    ("family", "region", "message"),
    [
        (pf.Binomial(9), (0, 0.5), "strictly between 0 and 1"),
        (pf.Binomial(9), 0.5, "region must be"),
        (pf.Binomial([9, 8]), (0.2, 0.5), "one design"),
        (pf.Multinomial(9, 3), (0.2, 0.5), "one parameter"),
    ],
)
def test_compare_rejects_invalid_family_or_region(family, region, message):
    with pytest.raises(ValueError, match=message):
        rissanen_next_term.compare(family, region)


def test_a_pickled_derivation_takes_mpmath_numbers():
    result = pickle.loads(pickle.dumps(weighted_likelihood.derive()))  # noqa: S301
    assert result == weighted_likelihood.derive()
    with mpmath.workdps(40):
        third = mpmath.mpf(1) / 3
    assert is_close(result.evaluate("normal", N=2, t=third, w=1, sigma=[1, 2], dps=35), third)


def test_inaccurate_quadrature_and_infinite_sum_raise():
    with pytest.raises(pf.AccuracyError):
        fisher_information.for_family(make_family(MIXTURE), seconds=0).evaluate(
            "information", theta=1000
        )
    poisson = theta**t * sp.exp(-theta) / sp.factorial(t)
    counts = make_family((poisson + poisson.subs(theta, 2 * theta)) / 2, discrete=True, **POSITIVE)
    with pytest.raises(ValueError, match="infinite sum"):
        fisher_information.for_family(counts, seconds=0).evaluate("information", theta=60)


def test_the_maximiser_stays_in_the_parameter_range():
    family = pf.Family.from_sympy(stats.Normal("X", theta, 2), theta, n=5, parameter_range=(0, 1))
    result = weighted_likelihood.for_family(family, seconds=None)
    estimates = [result.evaluate("maximiser", N=2, w=0.5, t=[0, x]) for x in (-3, 1, 7)]
    assert list(map(float, estimates)) == [0, 0.5, 1]


def test_factors_that_may_be_negative_keep_the_log_likelihood_real():
    result = weighted_likelihood.for_family(family := make_family((t - theta) ** 2 * NORMAL))
    value = result.evaluate("log_likelihood", N=1, w=1, t=-2, theta=1)
    assert float(value) == pytest.approx(family.log_density(-2, 1))


def test_vector_families():
    normal = pf.MultivariateNormal([[2, 0], [0, 0.5]], 5)
    assert fisher_information.for_family(normal)["information"] == sp.diag(sp.S.Half, 2)
    values = {"N": 2, "w": [0.75, 0.25], "t_1": [1, 5], "t_2": [0, -4]}
    estimates = weighted_likelihood.for_family(normal).evaluate("maximiser", **values)
    assert list(map(float, estimates)) == [2, -1]
    for family, values, region in (
        (normal, {"V": 9}, (0, 3)),
        (pf.Multinomial(9, 4), {"n": 9}, None),
    ):
        expected = pf.complexity(family, region=region, dps=33).asymptotic
        assert is_close(
            rissanen.for_family(family).evaluate("complexity", dps=33, **values), expected
        )


@pytest.mark.parametrize(
    ("family", "constants"),
    [
        (pf.NoncentralF(3, 16, 2, 20), {"d": 3, "nu": 16, "s": 2}),
        (pf.NoncentralChiSquared(3, 2, 20), {"d": 3, "s": 2}),
        (pf.Correlation(6), {"n": 6}),
        (pf.TwoByTwo(9, 4, 7), {"n_1": 9, "n_2": 4, "m": 7}),
    ],
    ids=repr,
)
def test_unevaluated_information_includes_base_measure(family, constants):
    result = fisher_information.for_family(family)
    value = result.evaluate("information", theta=0.5, dps=9, **constants)
    assert float(value) == pytest.approx(family.fisher_information(0.5), rel=1e-8)
    assert list(weighted_likelihood.for_family(family, seconds=0)) == ["log_likelihood", "score"]


def test_two_independent_binomials():
    (x, y), probabilities = sp.symbols("x y"), sp.symbols("p q")
    first, second = (
        sp.binomial(size, count) * probability**count * (1 - probability) ** (size - count)
        for size, count, probability in zip((8, 5), (x, y), probabilities, strict=True)
    )
    options = {"support": [(0, 8), (0, 5)], "discrete": True, "parameter_range": (0, 1), "n": 13}
    family = pf.Family.from_sympy(first * second, (x, y), probabilities, **options)
    likelihood = weighted_likelihood.for_family(family, seconds=None)
    values = {"N": 2, "w": [0.75, 0.25], "x": [2, 6], "y": [5, 1]}
    assert list(map(float, likelihood.evaluate("maximiser", **values))) == [3 / 8, 4 / 5]
    assert likelihood.evaluate("score", p=0.375, q=0.8, **values).is_zero_matrix
    box = {"a_1": 0, "b_1": 1, "a_2": 0, "b_2": 1}
    result = rissanen.for_family(family, seconds=None).evaluate("complexity", **box)
    assert float(result) == pytest.approx(np.log2(np.sqrt(40) * np.pi / 2))


def test_gamma_with_separate_ranges_has_known_information():
    shape, rate = sp.symbols("k rate")
    gamma = rate**shape * t ** (shape - 1) * sp.exp(-rate * t) / sp.gamma(shape)
    ranges = {rate: (0, np.inf), shape: (1, np.inf)}
    family = pf.Family.from_sympy(
        gamma, t, (shape, rate), support=(0, np.inf), parameter_range=ranges, n=5
    )
    expected_information = [[sp.polygamma(1, shape), -1 / rate], [-1 / rate, shape / rate**2]]
    assert (
        fisher_information.for_family(family, seconds=0)["information"].tolist()
        == expected_information
    )
    assert "maximiser" not in weighted_likelihood.for_family(family, seconds=None)
    integral = integrate.quad(lambda k: np.sqrt(k * special.polygamma(1, k) - 1), 2, 3)[0] * np.log(
        4
    )
    box = {"a_1": 2, "b_1": 3, "a_2": 1, "b_2": 4, "dps": 8}
    result = rissanen.for_family(family, seconds=0).evaluate("complexity", **box)
    assert float(result) == pytest.approx(np.log2(integral / (2 * np.pi)))


def test_matrix_without_closed_form_contains_integrals():
    scale = sp.Symbol("s")
    cauchy = scale / (sp.pi * (scale**2 + (t - theta) ** 2))
    ranges = [(-np.inf, np.inf), (0, np.inf)]
    family = pf.Family.from_sympy(cauchy, t, (theta, scale), parameter_range=ranges, n=5)
    result = fisher_information.for_family(family, seconds=0)
    assert result["information"].has(sp.Integral)
    value = np.array(result.evaluate("information", theta=0.5, s=2, dps=8), dtype=float)
    np.testing.assert_allclose(value, np.eye(2) / 8, atol=1e-9)


def test_parameters_that_do_not_separate_leave_a_double_integral():
    x, y, a, b = sp.symbols("x y a b")
    means = a, a * b + b**2
    density = sp.exp(-((x - means[0]) ** 2 + (y - means[1]) ** 2) / 2) / (2 * sp.pi)
    family = pf.Family.from_sympy(density, (x, y), (a, b), parameter_range=(0, np.inf), n=5)
    box = {"a_1": 1, "b_1": 2, "a_2": 1, "b_2": 3, "dps": 8}
    result = rissanen.for_family(family, seconds=0).evaluate("complexity", **box)
    # The area of the image of the box is the integral of a + 2b.
    assert float(result) == pytest.approx(np.log2(11 / (2 * np.pi)))


@pytest.mark.parametrize(
    "module", [fisher_information, rissanen, rissanen_next_term, weighted_likelihood]
)
def test_docstring_examples(module):
    failed, tried = doctest.testmod(module, extraglobs={"pf": pf, "np": np})
    assert tried
    assert not failed


def test_symbol_names_are_escaped_in_formulas():
    symbol = sp.Symbol("a$ <b>")
    page = weighted_likelihood.for_family(
        make_family(NORMAL.subs(t, t - symbol), constants={symbol: 1})
    ).markdown
    assert "<b>" not in page.partition("## Results in Python")[0]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: "normal", "family must be a Family"),
        (lambda: pf.Multinomial(10, 1000), "1 to 5 free parameters, got 999"),
        (
            lambda: pf.Family.from_log_density(sp.lambdify((t, theta), sp.log(NORMAL)), n=5),
            "no symbolic density",
        ),
    ],
)
def test_unsupported_family_raises(build, message):
    family = build()
    with pytest.raises(ValueError, match=message):
        fisher_information.for_family(family)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({}, "needs a value for N, sigma, t, w"),
        ({"N": 2, "t": 1, "w": 1, "sigma": 1, "mu": 0}, "no symbol mu"),
        ({"N": 2, "t": [1, 2, 3], "w": 1, "sigma": 1}, "t must be one number or 2, got 3"),
        ({"N": 1.5, "t": 1, "w": 1, "sigma": 1}, "N must be integer"),
        ({"N": 2, "t": 1, "w": 1, "sigma": -1}, "sigma must be positive"),
        ({"N": 1, "t": "pi", "w": 1, "sigma": 1}, "t must be a finite number"),
        ({"N": 1, "t": 1, "w": 1, "sigma": 1, "dps": 0}, "dps must be"),
    ],
)
def test_evaluate_rejects_invalid_values(values, message):
    with pytest.raises(ValueError, match=message):
        weighted_likelihood.derive().evaluate("normal", **values)


def test_next_term_reports_infinite_weighted_normaliser_of_cauchy_location():
    t, theta = sp.symbols("t theta", real=True)
    real_line = {"support": (-sp.oo, sp.oo), "parameter_range": (-sp.oo, sp.oo)}
    family = pf.Family.from_sympy(1 / (sp.pi * (1 + (t - theta) ** 2)), t, theta, n=1, **real_line)
    derivation = rissanen_next_term.for_family(family, seconds=0)
    assert set(derivation) == {"complexity", "weighted_complexity"}
    assert "| weighted | infinite |" in derivation.markdown
    # The exact normaliser of a location family is 1 + (b − a) times its maximum density.
    assert f"| unweighted | {np.log2(1 + 2.6 / np.pi):.4f} |" in derivation.markdown
