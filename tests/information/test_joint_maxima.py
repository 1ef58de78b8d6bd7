"""The search over several parameters: bounds, several modes, and refusals."""

import itertools

import numpy as np
import pytest
from closeness import assert_close
from scipy import special
from sweep_joint_maxima import log_binomial, run_sweep

import priorfree as pf
from priorfree._numerics.integrate.axis import Domain
from priorfree._numerics.integrate.outcomes import BoxOutcomes, MultinomialOutcomes
from priorfree._numerics.integrate.profile import ProfileIntegral
from priorfree._numerics.optimise.chart import Chart
from priorfree._numerics.optimise.maxima import Maxima


def make_retention_family(lags, trials, max_decay=3):
    def log_density(t, theta):
        recall = theta[..., :1] * np.array(lags, float) ** -theta[..., 1:]
        return log_binomial(t, trials, recall).sum(axis=-1)

    return pf.Family.from_log_density(
        log_density,
        support=[(0, trials)] * len(lags),
        parameter_range={"a": (0, 1), "b": (0, max_decay)},
        discrete=True,
        n=trials,
    )


def make_maxima(function, ranges, example):
    chart = Chart([Domain(low, high, False) for low, high in ranges], linear=True)
    return Maxima(function, chart, np.array([example], float), [])


@pytest.mark.parametrize(("trials", "bits"), [(5, 2.7700116485773187), (6, 2.9159393450468194)])
def test_retention_complexity_matches_exhaustive_search(trials, bits):
    assert_close(pf.complexity(make_retention_family([2, 3, 5], trials)).bits, bits, 1e-8)


@pytest.mark.parametrize("max_decay", [3, 1e4, np.inf])
def test_search_leaves_a_bound_where_the_slope_is_inward(max_decay):
    family, weights = make_retention_family([2, 3, 5], 5, max_decay), pf.Weights(share=0)
    result = pf.information([[0, 0, 1], [5, 5, 3]], family, null=(0.5, 1), weights=weights)
    assert_close(result.theta_hat, [[1 / 15, 0], [1, 0.130]], 5e-4)


def test_binomial_mixture_matches_exhaustive_search():
    def log_density(t, theta):
        p, a, b = np.moveaxis(theta, -1, 0)
        first, second = log_binomial(t, 20, a), log_binomial(t, 20, b)
        return np.logaddexp(np.log(p) + first, np.log1p(-p) + second)

    ranges = dict.fromkeys("pab", (0, 1))
    family = pf.Family.from_log_density(
        log_density, support=(0, 20), discrete=True, parameter_range=ranges, n=2
    )
    result = pf.information([9, 20, 4, 10], family, null={"p": 0.5}, weights="others", only=0)
    assert_close(result.bits, 0.115091, 1e-5)


def test_random_problems_match_exhaustive_search():
    assert [status for *_, status, _ in run_sweep(6, seed=1)] == ["right"] * 6


@np.errstate(all="ignore")
def test_sum_restarts_when_a_second_mode_appears_in_a_later_block():
    """The second mode's value increases with t, and exceeds the first's from t = 3,900."""

    def function(t, theta):
        first = -50 * ((theta - 0.2) ** 2).sum(axis=-1)
        second = -50 * ((theta - 0.8) ** 2).sum(axis=-1) + (t[..., 0] - 3900) / 5
        return np.maximum(first, np.minimum(second, 1)) + 0 * t[..., 0]

    maxima = make_maxima(function, [(0, 1)] * 2, [0])
    total = ProfileIntegral([maxima], [Domain(0, 4200, True)], np.zeros(1)).compute()
    expected = special.logsumexp(np.clip((np.arange(4201) - 3900) / 5, 0, 1))
    assert_close(total.log, expected, 1e-8)


@np.errstate(all="ignore")
@pytest.mark.parametrize("scale", [1e-3, 1e-9, 1e-30])
def test_maximum_close_to_a_singular_bound(scale):
    def function(t, theta):
        return (np.log(theta) - theta / t).sum(axis=-1)

    t = np.array([[scale, 0.3]])
    result = make_maxima(function, [(0, 1)] * 2, [0.5, 0.5]).maximise(t)
    assert_close(result.value, np.log(t).sum() - 2, 1e-8)


@np.errstate(all="ignore")
def test_unconverged_search_names_the_statistic_and_theta(monkeypatch):
    monkeypatch.setattr("priorfree._numerics.optimise.ascent._MAX_STEPS", 1)
    maxima = make_maxima(lambda t, theta: -((theta - t) ** 4).sum(-1), [(0, 1)] * 2, [0, 0])
    with pytest.raises(pf.AccuracyError, match=r"statistic \(0.25, 0.5\), at θ = \(0\.\d+, 0\.\d+"):
        maxima.maximise(np.array([[0.25, 0.5]]))


def test_too_many_outcomes_are_refused_before_allocation():
    with pytest.raises(pf.AccuracyError, match=r"more than 3,000,000 values.*MultinomialModel"):
        pf.complexity(make_retention_family([1, 2, 4, 8, 16], 50))


@pytest.mark.parametrize(("trials", "categories"), [([4], [5]), ([3, 2, 4], [3, 2, 4]), ([9], [2])])
def test_blocks_list_every_outcome_once(trials, categories):
    parts = [
        [row for row in itertools.product(range(n + 1), repeat=k) if sum(row) == n]
        for n, k in zip(trials, categories, strict=True)
    ]
    expected = [list(itertools.chain(*rows)) for rows in itertools.product(*parts)]
    outcomes = MultinomialOutcomes(trials, categories)
    blocks = outcomes.get_block(0, 7), outcomes.get_block(7, outcomes.count)
    assert np.vstack(blocks).tolist() == expected
    box = BoxOutcomes([Domain(-1, 0, True), Domain(2, 4, True)])
    assert box.get_block(2, box.count).tolist() == [[-1, 4], [0, 2], [0, 3], [0, 4]]


def test_more_modes_than_starts_lead_to_a_denser_design():
    def compute_cells(theta):
        p = 0.5 + 0.49 * np.sin(theta * [1, 2.3, 5])
        return np.stack([p, 1 - p], axis=-1).reshape(*theta.shape[:-1], 6)

    def log_likelihood(t, theta):
        return (t * np.log(compute_cells(theta))).sum(axis=-1)

    successes = np.indices((9, 7, 10)).reshape(3, -1).T[[91, 105, 476, 546]]
    t = np.stack([successes, [8, 6, 9] - successes], axis=-1).reshape(-1, 6) * 1.0
    chart = Chart([Domain(0, 30, False)], linear=True)
    with np.errstate(all="ignore"):
        result = Maxima(log_likelihood, chart, t[:1], []).maximise(t)
    expected = log_likelihood(t[:, None], np.linspace(0, 30, 100_001)[:, None]).max(axis=1)
    assert_close(result.value, expected, 1e-4)
