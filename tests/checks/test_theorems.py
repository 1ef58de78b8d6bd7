"""The checks pass where a theorem holds, give the right values, and fail where it does not."""

import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import sympy as sp
from scipy import stats

import priorfree as pf
from priorfree.checks import asymptotics, minimax, misleading_evidence, universal_bound

SIZES = [100, 1000, 10_000]
t, theta, size = sp.symbols("t theta n", positive=True)


def inverse_gaussian(n):
    density = sp.sqrt(size / (2 * sp.pi * t**3)) * sp.exp(-size * (t / theta - 1) ** 2 / (2 * t))
    ranges = {"support": (0, math.inf), "parameter_range": (0, math.inf)}
    return pf.Family.from_sympy(density, t, theta, n=n, constants={size: n}, no_effect=1, **ranges)


def negative_binomial():
    density = sp.binomial(t + 4, t) * theta**5 * (1 - theta) ** t
    ranges = {"support": (0, math.inf), "parameter_range": (0, 1)}
    return pf.Family.from_sympy(density, t, theta, discrete=True, n=5, **ranges)


def cauchy():
    return pf.Family.from_log_density(lambda t, theta: -np.log(np.pi * (1 + (t - theta) ** 2)), n=5)


class Logistic(pf.Family):
    def log_density(self, t, theta):
        z = (t - theta) * self.n**0.5
        return np.log(self.n) / 2 - 2 * np.logaddexp(z / 2, -z / 2)


class TwoCoins(pf.Family):
    support, discrete = ((0, 4), (0, 5)), True
    parameter_range = {"p": (0, 1), "q": (0, 1)}  # noqa: RUF012

    def log_density(self, t, theta):
        return stats.binom.logpmf(t, [4, 5], theta).sum(axis=-1)


def normal_mean(n):
    return pf.Normal(n**-0.5, n)


def test_minimax_for_two_trials_matches_closed_form():
    result = minimax(pf.Binomial(2))
    assert result
    np.testing.assert_allclose(result.table.programme, [0.4, 0.2, 0.4])
    np.testing.assert_allclose(result.table.regret, math.log2(2.5))


@pytest.mark.parametrize(
    ("family", "settings"),
    [
        (lambda: inverse_gaussian(10), {"region": (0.5, 2)}),
        (negative_binomial, {"region": (0.2, 0.8), "side": [3]}),
        (cauchy, {"region": (-9, 9), "side": [-5, 5]}),
        (lambda: pf.MultivariateNormal(np.eye(3) + 1, 4), {"side": [[1, 2, 0]]}),
        (lambda: pf.NormalSample(5), {"side": [[1, 2]], "region": {"mean": (0, 1)}}),
        (lambda: Logistic(n=4), {"side": [1]}),
        (lambda: TwoCoins(n=9), {"region": {"p": (0, 0.5)}}),
        (lambda: pf.Normal(1e-3, 9), {"side": [3, 40]}),
        (lambda: pf.Poisson(3, 3), {"side": [10**6]}),
        (lambda: pf.Gamma(0.5, 3), {"side": [1e-5], "focus_weight": 0.6, "side_weights": [0.2]}),
        (lambda: pf.Multinomial([9, 30], 3, "sequence"), {"side": [[30, 0, 0]]}),
        (lambda: pf.MultivariateNormal([[1, 0.5], [0.5, 2]], 4), {"side": [[1, 2], [0, 5]]}),
    ],
)
def test_every_kind_of_family_is_minimax(family, settings):
    result = minimax(family(), **settings)
    assert result, result


@pytest.mark.parametrize(
    ("distort", "failures"),
    [(lambda t: 0.01, [0, 3]), (lambda t: np.log2(1 + 0.01 * (t - 3)), [1, 3])],
    ids=["not normalised", "tilted"],
)
def test_another_density_is_not_minimax(monkeypatch, distort, failures):
    density = pf.Evidence.density
    monkeypatch.setattr(
        pf.Evidence, "density", lambda e, t, log2: density(e, t, log2=True) + distort(t)
    )
    result = minimax(pf.Binomial(6))
    assert not result
    assert [index for index, check in enumerate(result) if not check] == failures


def test_equation_10_for_a_sympy_family():
    result = asymptotics(inverse_gaussian, SIZES, region=(0.5, 2))
    volume = 2 * (0.5**-0.5 - 2**-0.5)  # The information is n/θ³.
    assert result
    np.testing.assert_allclose(2**result.table.equation_10, volume * np.sqrt(SIZES) / math.tau**0.5)
    assert not result.table.predicted_gap.any()


def test_weighted_gap_matches_prediction():
    result = asymptotics(normal_mean, SIZES, region=(-1, 1), side=[0])
    # The side term is a normal curve of variance 1 in θ, whose mean over the region this is.
    limit = math.log2((stats.norm.cdf(1) - 0.5) * math.sqrt(2 * math.pi))
    assert result
    assert result.table.predicted_gap.iloc[-1] == pytest.approx(limit, abs=1e-3)
    assert result.table.gap.iloc[-1] == pytest.approx(limit, abs=0.02)


def test_weights_need_no_bounded_region():
    result = asymptotics(normal_mean, SIZES, side=[0])
    assert result
    assert np.isinf(result.table.equation_10).all()


def test_a_family_whose_information_stops_growing_fails_both_limits():
    def make_stuck_family(n):
        return pf.Normal(1 + 1 / n, 5)

    assert not any(asymptotics(make_stuck_family, SIZES, region=(-1, 1)))
    assert not any(misleading_evidence(make_stuck_family, SIZES))


def test_misleading_evidence_vanishes_unless_the_errors_do_not():
    result = misleading_evidence(normal_mean, SIZES, grade="strong")
    n = np.array(SIZES)
    cut = (np.log(n + 1) + 6 * math.log(2)) / (n / (n + 1)) ** 2
    assert result
    np.testing.assert_allclose(result.table.probability, stats.chi2.sf(cut, 1), rtol=1e-6)
    assert not misleading_evidence(normal_mean, SIZES, truth=pf.Normal(0.1, 1))


@pytest.mark.parametrize("bias", [0.002, 1e-6])
def test_a_bias_whose_limit_is_one_does_not_pass(bias):
    def biased(n):
        density = stats.norm(bias, n**-0.5).logpdf
        return pf.Family.from_log_density(lambda t, theta: density(t - theta), n=n)

    result = misleading_evidence(normal_mean, [*SIZES, 100_000], truth=biased)
    assert result.outcome == "inconclusive"
    assert not result
    assert "inconclusive: " in repr(result)


def test_minimal_subclass_passes_all_checks():
    assert misleading_evidence(lambda n: Logistic(n=n), SIZES)
    assert asymptotics(lambda n: Logistic(n=n), SIZES, region=(-1, 1)).table.gap.notna().all()
    assert universal_bound(Logistic(n=9))
    assert universal_bound(TwoCoins(n=9), null=(0.5, 0.5))


def test_a_null_with_a_free_parameter_needs_its_true_value():
    assert misleading_evidence(pf.NormalSample, [10, 100, 1000], theta=(0, 7), trials=20_000)
    box = {"mean": (0, 1), "variance": (1, 2)}
    assert asymptotics(pf.NormalSample, [*SIZES, 100_000], region=box)
    assert asymptotics(pf.NormalSample, SIZES, side=lambda n: [[0, 1]], tolerance=0.1)
    with pytest.raises(ValueError, match="theta must be in the null"):
        universal_bound(pf.NormalSample(5), theta=(1, 7))


def test_a_wrong_variance_still_passes():
    assert misleading_evidence(normal_mean, SIZES, truth=lambda n: normal_mean(n / 2))


def test_small_simulations_are_inconclusive():
    def simulated(n):
        return lambda rng, size: rng.normal(0, n**-0.5, size)

    assert misleading_evidence(normal_mean, SIZES, truth=simulated)
    few = misleading_evidence(normal_mean, SIZES, truth=simulated, trials=200)
    assert few.outcome == "inconclusive"
    assert universal_bound(normal_mean(9), truth=simulated(9), trials=200).outcome == "inconclusive"


def test_a_distance_that_passes_through_zero_is_inconclusive(monkeypatch):
    def shifted(*arguments, **settings):
        result = pf.complexity(*arguments, **settings)
        return SimpleNamespace(bits=result.bits - 0.007, asymptotic=result.asymptotic)

    monkeypatch.setattr("priorfree.checks._asymptotics.complexity", shifted)
    assert asymptotics(pf.Binomial, SIZES).outcome == "inconclusive"


def test_simulated_checks_carry_their_seed_and_standard_error():
    def pair(n):
        return pf.MultivariateNormal(np.eye(2) / n, n)

    result = [*misleading_evidence(pair, [3, 30, 300], seed=5), *universal_bound(pair(3), seed=5)]
    assert all(check and check.seed == 5 and check.standard_error > 0 for check in result)


def test_bound_fails_for_one_trial_by_closed_form():
    result = universal_bound(pf.Binomial(1), null=0.1, alternative=0.0001)
    # The tempered probabilities of a failure are 3/4 and about 0.99. The true one is 0.9.
    ratio = 0.9999**0.5 / (0.9999**0.5 + 0.01) / 0.75
    assert not result
    assert result.table.ratio.idxmax() == pytest.approx(math.log2(ratio))
    assert result.table.ratio.max() == pytest.approx(0.9 * ratio)


def test_the_bound_holds_for_an_untempered_ratio_even_when_attained():
    result = universal_bound(pf.Binomial(3), null=0.5, alternative=1, weights=[[1]])
    assert result
    assert result.table.ratio.max() == pytest.approx(1)


def test_worst_threshold_of_continuous_family_matches_grid_search():
    result = universal_bound(pf.Normal(1, 1), alternative=3, weights=[[1]])
    nats = np.linspace(0, 20, 2001)
    worst = (np.exp(nats) * stats.norm.sf(nats / 3 + 1.5)).max()
    assert result.table.ratio.max() == pytest.approx(worst, rel=0.01)
    far = universal_bound(pf.Gamma(0.5, 2, "raw"), alternative=1e-12)
    assert not far
    assert far.table.ratio.idxmax() > 20


def test_checks_repr_and_truth_value():
    result = minimax(pf.Binomial(2))
    assert repr(result).count("passed: ") == 4
    assert not replace(result, checks=(*result, replace(result.checks[0], value=2)))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: asymptotics(normal_mean(5), SIZES), "function of the sample size"),
        (lambda: asymptotics(normal_mean, [10, 5, 20]), "increasing"),
        (lambda: asymptotics(normal_mean, 10), "at least 3"),
        (lambda: asymptotics(normal_mean, [1.5, 2, 3]), "whole number"),
        (lambda: asymptotics(normal_mean, SIZES), "infinite"),
        (lambda: asymptotics(normal_mean, SIZES, region=0), "no large-sample form"),
        (lambda: misleading_evidence(normal_mean, SIZES, null=(0, 1)), "null must be one value"),
        (lambda: universal_bound(negative_binomial(), null=(0, 0.5)), "null must be one value"),
        (lambda: minimax(normal_mean), "family must be a Family"),
        (lambda: minimax(normal_mean(5), side=np.zeros(201)), "at most 200"),
        (lambda: minimax(pf.Multinomial(500, 3)), "at most 5,000 points"),
        (lambda: minimax(pf.Multinomial(5, 3), region=(0, 1)), "region must be one point"),
        (lambda: minimax(negative_binomial(), side=[3]), "bound the region"),
    ],
)
def test_invalid_arguments_raise(call, message):
    with pytest.raises(ValueError, match=message):
        call()
