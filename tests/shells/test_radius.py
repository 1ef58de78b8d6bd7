"""The distribution of the radius, tested through hypotheses with known distances."""

import math

import mpmath
import numpy as np
import pytest
from scipy import stats

import priorfree as pf
from priorfree._shells.arithmetic import MpmathArithmetic
from priorfree._shells.distributions.model import ErrorModel

mp = mpmath.MPContext()
mp.dps = 70


def make_centred_ball(k, radius, **variance):
    """Return a posterior and a ball about y, so that p and q are the two tails at `radius`."""
    return pf.VacuousOrientation(np.zeros(k), **variance), pf.Ball(0, radius)


def compute_tails(k, radius, df=None):
    square, half = mp.mpf(radius) ** 2, mp.mpf(k) / 2
    if df is None:
        bounds = (0, square / 2), (square / 2, mp.inf)
        return [mp.gammainc(half, *bound, regularized=True) for bound in bounds]
    fraction, complement = square / (square + df), df / (square + df)
    below = mp.betainc(half, mp.mpf(df) / 2, 0, fraction, regularized=True)
    return below, mp.betainc(mp.mpf(df) / 2, half, 0, complement, regularized=True)


def is_log_close(actual, expected, tolerance=1e-11):
    return actual == pytest.approx(float(expected), rel=tolerance, abs=tolerance)


@pytest.mark.parametrize("df", [None, 0.5, 7, 400])
@pytest.mark.parametrize("k", [1, 2, 3, 8, 37, 200])
def test_tails_match_mpmath(k, df):
    for radius in math.sqrt(k) * np.array([1e-20, 0.01, 0.7, 1, 1.001, 1.5, 4, 60, 1e20]):
        posterior, ball = make_centred_ball(k, radius, df=df)
        triple = posterior.assess(ball)
        below, above = compute_tails(k, radius, df)
        assert is_log_close(triple.log_p, mp.log(below))
        assert is_log_close(triple.log_q, mp.log(above))


@pytest.mark.parametrize("df", [None, 3, 41])
@pytest.mark.parametrize(("k", "radius"), [(1, "0.3"), (4, "1e-9"), (7, "3.1"), (30, "150")])
def test_fifty_digits_match_mpmath(k, radius, df):
    posterior, ball = make_centred_ball(k, radius, df=df)
    p, q, r = posterior.assess(ball, dps=50)
    assert all(
        abs(mp.mpf(actual) / expected - 1) < 1e-49
        for actual, expected in zip((p, q), compute_tails(k, radius, df), strict=True)
    )
    assert r == 0


@pytest.mark.parametrize("df", [None, 2, 1e6, 1e15])
@pytest.mark.parametrize("deviations", [-300, -31, -5, -0.1, 0.3, 5, 31, 3000])
def test_a_million_means_match_the_continued_fractions(deviations, df):
    k = 1_000_001
    radius = 1000 + deviations / math.sqrt(2)
    model, ar = ErrorModel(k, df), MpmathArithmetic(5)
    expected = model.get_distribution(ar).log_tails(ar.array([radius]))
    for actual, exact in zip(
        model.distribution.log_tails(np.array([radius])), expected, strict=True
    ):
        assert is_log_close(actual[0], exact[0], 1e-10)


def test_a_million_means_match_a_poisson_sum():
    # scipy.special.gammainc is only good to five digits here.
    posterior, ball = make_centred_ball(1_000_000, 996.5)
    x, a = mp.mpf(996.5) ** 2 / 2, 500_000
    series = mp.hyp1f1(1, a + 1, x, maxterms=10**6)
    expected = a * mp.log(x) - x - mp.loggamma(a + 1) + mp.log(series)
    assert is_log_close(posterior.assess(ball).log_p, expected)


def test_log_r_is_finite_where_r_is_1e_minus_5000():
    # For two means r is exp(-|y|²/2).
    y = math.sqrt(2 * 5000 * math.log(10))
    triple = pf.VacuousOrientation([y, 0]).assess(pf.Equal(np.eye(2)))
    assert triple.log_r == pytest.approx(-5000 * math.log(10), rel=1e-14)
    assert repr(triple) == "Triple(p=0, q=1, r=1e-5000)"


def test_distances_whose_squares_overflow_or_underflow():
    tiny = pf.VacuousOrientation([1e-200, 0]).assess(pf.Equal(np.eye(2)))
    assert tiny.log_q == pytest.approx(-400 * math.log(10) - math.log(2), rel=1e-14)
    huge = pf.VacuousOrientation([1e100, 0], 1e-100, df=1).assess(pf.Equal(np.eye(2)))
    assert huge.log_r == pytest.approx(-200 * math.log(10), rel=1e-13)


@pytest.mark.parametrize("df", [None, 5])
@pytest.mark.parametrize("size", [1e-3, 1e-9, 1e-25])
def test_r_of_small_ball_keeps_relative_accuracy(size, df):
    posterior = pf.VacuousOrientation([3, 0, 0], df=df)
    expected = compute_tails(3, 3 + mp.mpf(size), df)[0] - compute_tails(3, 3 - mp.mpf(size), df)[0]
    assert posterior.assess(pf.Ball(0, size)).r == pytest.approx(float(expected), rel=1e-12, abs=0)
    assert abs(mp.mpf(posterior.assess(pf.Ball(0, size), dps=40).r) / expected - 1) < 1e-39


def test_the_log_of_a_probability_near_one_is_relatively_accurate():
    triple = pf.VacuousOrientation([20.0, 0]).assess(pf.Ball(0, 1))
    assert triple.log_q == pytest.approx(math.exp(-441 / 2) - math.exp(-361 / 2), rel=1e-12, abs=0)


@pytest.mark.parametrize(("k", "df"), [(1, 0.2), (3, 4), (40, 11), (5000, 3000)])
def test_an_inverse_gamma_prior_is_the_estimated_variance(k, df):
    y = np.zeros((7, k))
    y[:, 0] = math.sqrt(k) * np.array([1e-30, 0.01, 0.9, 1, 1.4, 30, 1e30])
    prior = stats.invgamma(df / 2, scale=df / 2 * 9)
    for hypothesis in pf.Ball(0, 0.5 * math.sqrt(k)), pf.Ball(0, 1e-8):
        actual = pf.VacuousOrientation(y, variance_prior=prior).assess(hypothesis).to_frame()
        expected = pf.VacuousOrientation(y, 3, df).assess(hypothesis).to_frame()
        np.testing.assert_allclose(actual, expected, rtol=1e-10, atol=1e-10)


def log_q_of_two_means(prior, radius):
    """Return log P(ρ > radius) for two means: the log prior mean of exp(-radius² / 2S²)."""
    posterior, ball = make_centred_ball(2, radius, variance_prior=prior)
    return posterior.assess(ball).log_q


@pytest.mark.parametrize("radius", [0.1, 2, 30, 5000])
@pytest.mark.parametrize("shape", [0.001, 1, 6.5])
def test_a_gamma_prior_gives_a_bessel_function(shape, radius):
    z = mp.sqrt(2) * radius
    expected = 2 * (z / 2) ** shape * mp.besselk(shape, z) / mp.gamma(shape)
    assert is_log_close(log_q_of_two_means(stats.gamma(shape), radius), mp.log(expected), 1e-10)


def uniform_mean(low, high, radius):
    c = mp.mpf(radius) ** 2 / 2
    return (high * mp.expint(2, c / high) - low * mp.expint(2, c / low)) / (high - low)


@pytest.mark.parametrize("radius", [0.5, 3, 200])
def test_priors_with_bounds_discontinuities_and_poles(radius):
    c = mp.mpf(radius) ** 2 / 2
    steps = stats.rv_histogram(([3, 0, 1], [1, 1.3, 2.9, 4]), density=False)
    for prior, expected in [
        (stats.uniform(1, 2), uniform_mean(1, 3, radius)),
        (stats.Uniform(a=1, b=3), uniform_mean(1, 3, radius)),
        (stats.truncate(stats.Uniform(a=0.5, b=3), lb=1), uniform_mean(1, 3, radius)),
        (steps, 0.75 * uniform_mean(1, 1.3, radius) + 0.25 * uniform_mean(2.9, 4, radius)),
        (stats.arcsine(), mp.erfc(mp.sqrt(c))),
    ]:
        assert is_log_close(log_q_of_two_means(prior, radius), mp.log(expected), 1e-9)


@pytest.mark.parametrize("radius", [0.5, 4, 300])
def test_discrete_priors(radius):
    c = mp.mpf(radius) ** 2 / 2
    tabulated = stats.rv_discrete(values=([0.5, 2.25], [0.9, 0.1]))
    geometric = mp.fsum(mp.exp(-c / n) / 2**n for n in range(1, 700))
    for prior, expected in [
        (tabulated, 0.9 * mp.exp(-c / 0.5) + 0.1 * mp.exp(-c / 2.25)),
        (tabulated(loc=1), 0.9 * mp.exp(-c / 1.5) + 0.1 * mp.exp(-c / 3.25)),
        (stats.geom(0.5), geometric),
    ]:
        assert is_log_close(log_q_of_two_means(prior, radius), mp.log(expected))


def test_concentrated_prior_matches_known_variance():
    sharp = log_q_of_two_means(stats.lognorm(1e-6, scale=4), 3)
    assert sharp == pytest.approx(-9 / 8, rel=1e-9)


def test_a_long_stack_with_a_prior_matches_the_closed_form():
    y = np.random.default_rng(0).normal(size=(3000, 3)) * np.geomspace(1e-6, 1e6, 3000)[:, None]
    prior = stats.invgamma(2.5, scale=2.5)
    actual = pf.VacuousOrientation(y, variance_prior=prior).assess(pf.AllEqual())
    expected = pf.VacuousOrientation(y, df=5).assess(pf.AllEqual())
    np.testing.assert_allclose(actual.to_frame(), expected.to_frame(), rtol=1e-10, atol=1e-10)


def test_prior_logpdf_underflow_raises_in_far_tail():
    class Exponential(stats.rv_continuous):
        def _pdf(self, x):
            return np.exp(-x)

        def _cdf(self, x):
            return -np.expm1(-x)

    prior = Exponential(a=0)
    assert log_q_of_two_means(prior, 3) == pytest.approx(
        log_q_of_two_means(stats.expon(), 3), rel=1e-10
    )
    with pytest.raises(pf.AccuracyError, match="underflows"):
        log_q_of_two_means(prior, 5000)


@pytest.mark.parametrize(
    "variance", [{}, {"df": 4}, {"variance_prior": stats.gamma(2)}], ids=["known", "df", "prior"]
)
def test_sampled_shells_follow_radius_distribution(variance):
    posterior = pf.VacuousOrientation([1, -2, 5], [1, 2, 3], **variance)
    points = posterior.sample_shells(4000, 3, seed=1)
    radii = np.linalg.norm((points - posterior.y) / posterior.scale, axis=2)
    np.testing.assert_allclose(radii, np.tile(posterior.sample_radii(4000, seed=1), (3, 1)).T)
    covered = posterior.credible_ball(0.3).contains(points[:, 0]).mean()
    assert covered == pytest.approx(0.7, abs=4 * math.sqrt(0.21 / 4000))
