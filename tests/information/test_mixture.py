"""`fit_mixture` finds the global maximum of a multimodal likelihood."""

import numpy as np
import pytest
from closeness import assert_close
from scipy import stats

import priorfree as pf


def maximise_on_grid(log_density, thetas, null):
    """Return the maximum log-likelihood over `thetas`, with π0 found by bisection on its slope."""
    alternative, at_null = log_density(thetas[:, None]), log_density(null)
    larger = np.maximum(alternative, at_null)
    first, second = np.exp(at_null - larger), np.exp(alternative - larger)
    pi0 = np.full((len(thetas), 1), 0.5)
    for step in 2.0 ** -np.arange(2, 36):
        mixed = pi0 * first + (1 - pi0) * second
        pi0 += step * np.sign(((first - second) / mixed).sum(axis=1, keepdims=True))
    return (np.log(mixed) + larger).sum(axis=1).max()


def make_normal_case(rng):
    count = rng.integers(2, 40)
    se = 10 ** rng.uniform(-rng.integers(1, 8), 1, count)
    effects = rng.choice([0, 0, rng.normal() * rng.choice(se), rng.normal() * se.min()], count)
    t = rng.normal(effects, se * rng.choice([0.5, 1, 2]))
    thetas = (t + se * np.linspace(-3, 3, 25)[:, None]).ravel()
    return t, pf.Normal(se, 10), lambda theta: stats.norm.logpdf(t, theta, se), thetas, 0


def make_poisson_case(rng):
    exposure = 10 ** rng.uniform(-1, rng.integers(1, 7), rng.integers(2, 30))
    rates = rng.choice([1, np.exp(rng.normal() * 3 / np.sqrt(exposure.max() + 4))], len(exposure))
    t = rng.poisson(exposure * rates)
    thetas = ((np.sqrt(t) + np.linspace(-2, 2, 25)[:, None]) ** 2 / exposure).ravel()
    return t, pf.Poisson(exposure, 10), lambda x: stats.poisson.logpmf(t, exposure * x), thetas, 1


def make_folded_case(rng):
    scale = 10 ** rng.uniform(-1, 3, rng.integers(2, 15))
    t, family = rng.standard_t(5, len(scale)) * 1.5, pf.FoldedT(12, scale, 14)
    thetas = (np.abs(np.abs(t) + np.linspace(-3, 3, 25)[:, None]) / scale).ravel()
    return t, family, lambda theta: family.log_density(t, theta), thetas, 0


@pytest.mark.parametrize("seed", range(12, 24))
@pytest.mark.parametrize("make_case", [make_normal_case, make_poisson_case, make_folded_case])
def test_fit_is_global_maximum_for_widely_varying_precisions(make_case, seed):
    t, family, log_density, thetas, null = make_case(np.random.default_rng(seed))
    fit = pf.fit_mixture(t, family)
    assert fit.log_likelihood >= maximise_on_grid(log_density, thetas, null) - 1e-7


def test_underdispersed_statistics_give_their_mean():
    t = np.array([-0.3, 0.1, 0.2003])
    fit = pf.fit_mixture(t, pf.Normal(1, 5))
    assert (fit.pi0, fit.theta_alt) == (0, pytest.approx(t.mean(), rel=1e-6))


def test_custom_density_matches_builtin_family():
    t = np.random.default_rng(1).normal(np.repeat([0, -2.5, 6], [20, 8, 2]))
    custom = pf.Family.from_log_density(stats.norm.logpdf, n=9)
    fits = [pf.fit_mixture(t, family) for family in (custom, pf.Normal(1, 9))]
    assert fits[0].theta_alt == pytest.approx(fits[1].theta_alt, rel=1e-6)
    assert fits[0].log_likelihood == pytest.approx(fits[1].log_likelihood, abs=1e-9)


def test_fit_matches_two_dimensional_grid_search():
    t = np.random.default_rng(1).normal(np.repeat([0, -2.5, 6], [40, 15, 3]))
    fit = pf.fit_mixture(t, pf.Normal(1, 9))
    pi0, theta = np.linspace(0, 1, 101)[:, None, None], np.linspace(-8, 8, 161)[:, None]
    grid = np.log(pi0 * stats.norm.pdf(t) + (1 - pi0) * stats.norm.pdf(t, theta)).sum(axis=-1)
    assert 0 <= fit.log_likelihood - grid.max() < 0.05
    assert_close(fit.bits, np.log2(stats.norm.pdf(t, fit.theta_alt) / stats.norm.pdf(t)))
    assert pf.fit_mixture([0.1, 0.5, 0.2], pf.FoldedT.two_sample(3, 3)).pi0 == 1


def test_fit_at_bounds_of_parameter_range():
    boundary = pf.fit_mixture([0, 10, 10, 5], pf.Binomial(10))
    assert boundary.theta_alt == 1
    np.testing.assert_allclose(boundary.bits, [-np.inf, 10, 10, -np.inf])
    # The zero-inflated Poisson matches the mean, and the share of zeros.
    fit = pf.fit_mixture([0, 0, 1, 3, 4], pf.Poisson(1, 3), null=0)
    moments = (1 - fit.pi0) * np.array([fit.theta_alt, -np.expm1(-fit.theta_alt)])
    assert_close(moments, [8 / 5, 3 / 5], 1e-7)


def test_fit_works_where_normaliser_is_infinite():
    assert_close(pf.fit_mixture([30, 40], pf.Gamma(1, 3, "raw")).theta_alt, 35)
