"""The built-in log-densities, information and means, against mpmath, SciPy and closed forms."""

import mpmath
import numpy as np
import pytest
from closeness import assert_close
from scipy import stats

import priorfree as pf

mp = mpmath.MPContext()
mp.dps = 60


def f_density(t, theta, df1, df2, scale):
    d, half = mp.mpf(df1), (scale * theta) ** 2 / 2
    if df2 == np.inf:
        return chi_squared_density(t * d, theta, df1, scale) + mp.log(d) / 2
    x, h = d * t / (d * t + df2), mp.mpf(df2) / 2
    central = d / 2 * mp.log(x) + h * mp.log1p(-x) - mp.log(mp.beta(d / 2, h) * mp.sqrt(t) / 2)
    return central - half + mp.log(mp.hyp1f1(d / 2 + h, d / 2, half * x, maxterms=10**6))


def chi_squared_density(t, theta, df, scale):
    b, size = mp.mpf(df) / 2, scale * theta
    bessel = mp.besseli(b - 1, size * mp.sqrt(t), maxterms=10**6)
    return b * mp.log(t) / 2 + (1 - b) * mp.log(size) - (t + size**2) / 2 + mp.log(bessel)


def correlation_density(r, rho, n):
    """Fisher's (1915) integral, with breakpoints about its mode at 0."""
    n, complement = mp.mpf(n), 1 - rho * r
    breakpoints = [0, *(mp.acosh(1 + complement * k / n) for k in (1, 10, 100, 1e4)), mp.inf]
    with mp.workdps(32):
        area = mp.quad(
            lambda w: mp.exp((1 - n) * mp.log1p(2 * mp.sinh(w / 2) ** 2 / complement)), breakpoints
        )
    logs = (n - 1) / 2 * mp.log(1 - rho**2) + (n - 2) / 2 * mp.log(1 - r**2)
    return logs + (1 - n) * mp.log(complement) + mp.log(area * (n - 2) / mp.pi)


def table_density(t, theta, n1, n2, total):
    low, term, terms = max(0, total - n2), mp.mpf(1), {}
    odds = mp.exp(theta)
    for k in range(low, min(n1, total) + 1):
        terms[k] = term
        term *= odds * (n1 - k) * (total - k) / ((k + 1) * (n2 - total + k + 1))
    return mp.log(terms[int(t)] / mp.fsum(terms.values()))


def negative_binomial_density(t, theta, size):
    r = mp.mpf(size)
    log_coefficient = mp.loggamma(t + r) - mp.loggamma(r) - mp.loggamma(t + 1)
    return log_coefficient + r * mp.log(r / (r + theta)) + t * mp.log(theta / (r + theta))


EXTREME_CASES = [
    *(
        (pf.NoncentralF(*design, 9), f_density, design, points)
        for design, points in {
            (3, 16, 2): [(1e-30, 1), (2, 1e-9), (9, 3), (400, 20), (1e30, 1e6), (0.01, 300)],
            (1.5, 0.5, 1): [(3, 2), (50, 9), (50, 40), (1e9, 1e4)],
            (2, 1e9, 1): [(0.5, 1), (900, 40), (4e3, 90)],
            (5000, 300, 1): [(1, 0.5), (1.3, 40), (4, 130)],
            (7, np.inf, 1): [(1, 1), (1e6, 2600)],
        }.items()
    ),
    *(
        (pf.NoncentralChiSquared(*design, 9), chi_squared_density, design, points)
        for design, points in {
            (4, 3): [(1e-20, 2), (5, 0.1), (90, 3), (1e4, 1e-3), (1e5, 105)],
            (1e4, 1): [(1e4, 3), (1.1e4, 32), (2e4, 100)],
        }.items()
    ),
    *(
        (pf.Correlation(n), correlation_density, (n,), points)
        for n, points in {
            3: [(0.3, -0.6), (1 - 1e-12, 1 - 1e-10)],
            8.5: [(0.9, 0.7), (-0.99999, 0.999)],
            1e9: [(0.50002, 0.5)],
        }.items()
    ),
    *(
        (pf.TwoByTwo(*design), table_density, design, points)
        for design, points in {
            (12, 15, 11): [(9, 1.5), (0, 30), (11, 500), (3, -1e5)],
            (40, 3, 41): [(38, 0), (40, -2)],
            (4, 10**11, 3): [(1, 20), (3, 0)],
            (9000, 8000, 8200): [(4400, 0.05), (200, 0), (8190, 11)],
        }.items()
    ),
    *(
        (pf.NegativeBinomial(size, 9), negative_binomial_density, (size,), points)
        for size, points in {
            10: [(0, 5), (7, 1e-30), (1e14, 3e13)],
            1e-3: [(0, 1), (5000, 2)],
            1e13: [(3, 2), (1e9, 1.00001e9)],
        }.items()
    ),
    (pf.PValue(9), lambda p, x: mp.log(x * p ** (x - 1)), (), [(1e-300, 1e-4), (1, 0.3)]),
]


@pytest.mark.parametrize(
    ("family", "density", "design", "points"),
    EXTREME_CASES,
    ids=[repr(c[0]) for c in EXTREME_CASES],
)
def test_densities_match_mpmath_in_far_tails_and_huge_designs(family, density, design, points):
    t, theta = np.array(points, dtype=float).T
    expected = [
        density(mp.mpf(x), mp.mpf(parameter), *design)
        for x, parameter in zip(t, theta, strict=True)
    ]
    assert_close(family.log_density(t, theta), expected, 1e-10)
    for actual, reference in zip(family.log_density(t, theta, dps=26), expected, strict=True):
        assert abs(mp.mpf(actual) - reference) < 1e-24 * max(1, abs(reference))


def test_density_plus_measure_matches_scipy():
    t, r = np.array([1.0, 4, 9]), np.array([-0.4, 0.1, 0.9])
    for family, points, theta, expected in (
        (pf.NoncentralF(3, 16, 2, 20), t, 1.5, stats.ncf.logpdf(t, 3, 16, 9)),
        (pf.NoncentralChiSquared(5, 2, 20), t, 1.5, stats.ncx2.logpdf(t, 5, 9)),
        (pf.Correlation(9), r, 0, stats.beta(3.5, 3.5, -1, 2).logpdf(r)),
        (pf.TwoByTwo(12, 15, 11), t, np.log(3), stats.nchypergeom_fisher(27, 12, 11, 3).logpmf(t)),
        (pf.NegativeBinomial(2.5, 9), t, 7.5, stats.nbinom.logpmf(t, 2.5, 0.25)),
        (pf.PValue(9), t / 10, 0.3, stats.beta.logpdf(t / 10, 0.3, 1)),
    ):
        assert_close(family.log_density(points, theta) + family.log_measure(points), expected)


@pytest.mark.parametrize(
    ("family", "t", "theta", "log_pdf"),
    [
        (pf.Normal(2, 5), [-3, 40], 1, stats.norm(1, 2).logpdf),
        (pf.NoncentralT(7, 2, 9), [-1, 0, 3], 0.4, stats.nct(7, 0.8).logpdf),
        (pf.FoldedT(np.inf, 2, 9), [0, 3, 30], 0.4, stats.foldnorm(0.8).logpdf),
        (pf.Poisson(4, 4), [0, 3, 90], 1.5, stats.poisson(6).logpmf),
        (pf.Binomial(30), [0, 7, 30], 0.2, stats.binom(30, 0.2).logpmf),
        (pf.Binomial(30, "sequence"), [0, 7, 30], 0.2, stats.binom(30, 0.2).logpmf),
        (pf.Gamma.variance(7), [0.01, 2], 1.5, stats.chi2(6, scale=0.25).logpdf),
        (
            pf.Multinomial(5, 2, "sequence"),
            [[0, 5]],
            [0.3, 0.7],
            stats.multinomial(5, [0.3, 0.7]).logpmf,
        ),
    ],
)
def test_densities_match_scipy(family, t, theta, log_pdf):
    assert_close(family.log_density(t, theta) + family.log_measure(t), log_pdf(t), 1e-12)


def test_noncentral_t_is_finite_where_scipy_underflows():
    actual = pf.NoncentralT([100, 1998, 1998], 1, 5).log_density([1, 50, 50], [45, 0, 5])
    np.testing.assert_allclose(actual, [-963.66, -812.00, -654.34], atol=0.005)


@pytest.mark.parametrize("df", [1, 44.5, 199_998])
def test_t_densities_match_mpmath_at_extreme_arguments(df):
    signed, folded = pf.NoncentralT(df, 1, 5), pf.FoldedT(df, 1, 5)
    for t, delta in [(0.7, 0.01), (0.7, 900), (1e6, 6), (1e6, 900), (12, 11)]:
        with mpmath.workdps(40):
            same, opposite = (signed_t_log_density(x, df, delta) for x in (t, -t))
            both = mpmath.log(mpmath.exp(same) + mpmath.exp(opposite))
            for family, x, expected in (
                (signed, t, same),
                (signed, -t, opposite),
                (folded, t, both),
            ):
                assert_close(family.log_density(x, delta), expected, 1e-11)
                difference = family.log_density(x, delta, dps=30) - expected
                assert abs(difference) < 1e-29 * max(1, abs(expected))


@pytest.mark.parametrize(
    ("family", "theta", "expected"),
    [
        (pf.Binomial(20), 0.3, 20 / 0.21),
        (pf.Gamma(3, 3), 2, 0.75),
        (pf.NoncentralT(np.inf, 2, 5), 0.7, 4),
        (pf.Multinomial(6, 3), [0.2, 0.3, 0.5], [[42, 12], [12, 32]]),
    ],
)
def test_fisher_information_matches_closed_forms(family, theta, expected):
    assert_close(family.fisher_information(theta), expected, 1e-10)


def test_heavy_tailed_mean_is_computed_or_reported_infinite():
    mean = pf.NoncentralT(1.5, 2, 5).expectation(lambda t: t, 0.6)
    assert_close(mean, stats.nct(1.5, 1.2).mean(), 1e-9)
    with pytest.raises(pf.InfiniteNormaliserError):
        pf.FoldedT(1, 2, 5).expectation(lambda t: t, 0.6)


def test_parameters_broadcast_and_select():
    family = pf.Normal([1, 2, np.nan], 5)
    assert family[[1, 1]].parameters["se"].tolist() == [2, 2]
    actual = family.log_density([[0], [1]], 0)
    np.testing.assert_allclose(actual, stats.norm.logpdf([[0], [1]], 0, [1, 2, np.nan]))
    assert pf.Poisson(1, 1).log_density(-1, 1) == -np.inf


def signed_t_log_density(t, df, delta):
    """Compute the log-density in mpmath, by integrating over the denominator's chi variable."""
    with mpmath.workdps(40):
        t, df, delta = map(mpmath.mpf, (t, df, delta))
        total = df + t * t
        mode = (t * delta + mpmath.sqrt((t * delta) ** 2 + 4 * total * df)) / (2 * total)
        width = 1 / mpmath.sqrt(total + df / mode**2)

        def log_term(s):
            return df * mpmath.log(s) - df * s * s / 2 - (t * s - delta) ** 2 / 2

        breakpoints = [s for k in (-8, -3, 0, 3, 8, 20) if (s := mode + k * width) > 0]
        area = mpmath.quad(
            lambda s: mpmath.exp(log_term(s) - log_term(mode)), [0, *breakpoints, "inf"]
        )
        constant = df / 2 * mpmath.log(df / 2) - mpmath.loggamma(df / 2)
        return constant + log_term(mode) + mpmath.log(area * mpmath.sqrt(2 / mpmath.pi))


@pytest.mark.parametrize(("df", "scale"), [(1, 0.8), (4, 1.2), (18, 2.2)])
def test_the_folded_t_is_the_root_of_a_noncentral_f(df, scale):
    t, theta = np.meshgrid([0.1, 1, 4, 50], [0.01, 0.7, 3])
    expected = stats.ncf.logpdf(t * t, 1, df, (scale * theta) ** 2) + np.log(2 * t)
    assert_close(pf.FoldedT(df, scale, 5).log_density(t, theta), expected)
