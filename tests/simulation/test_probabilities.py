import math

import numpy as np
import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

import priorfree as pf
from priorfree.simulation import evidence_probabilities, sample_size

LN2 = math.log(2)


def normal_mean(n):
    return pf.Normal(n**-0.5, n)


def normal_probabilities(n, theta, bits, sd=1):
    """For and against the alternative. With null weights, nats = (w²z² − log(n + 1)) / 2."""
    z = stats.norm(theta * math.sqrt(n), sd)
    outer, inner = (
        math.sqrt(max(math.log(n + 1) + 2 * sign * bits * LN2, 0)) * (n + 1) / n for sign in (1, -1)
    )
    return z.sf(outer) + z.cdf(-outer), z.cdf(inner) - z.cdf(-inner)


def sum_outcomes(t, mass, family, bits=3, **settings):
    result = pf.information(t, family, weights="null", **settings).bits
    return mass[result >= bits].sum(), mass[result <= -bits].sum()


def get_directions(probabilities):
    return probabilities.for_alternative, probabilities.for_null


@given(st.integers(1, 10**9), st.floats(-6, 6), st.floats(0, 9))
def test_normal_matches_closed_form(n, z, bits):
    probabilities = evidence_probabilities(normal_mean(n), z / math.sqrt(n), grade=bits)
    expected = normal_probabilities(n, z / math.sqrt(n), bits)
    assert get_directions(probabilities) == pytest.approx(expected, abs=1e-8)
    assert probabilities.strong + probabilities.weak + probabilities.misleading == pytest.approx(
        1, abs=1e-9
    )
    assert (probabilities.trials, probabilities.standard_error()) == (None, 0)


def test_tiny_probability_has_relative_accuracy():
    result = evidence_probabilities(normal_mean(100), 0, grade=50).misleading
    assert result == pytest.approx(normal_probabilities(100, 0, 50)[0], rel=1e-7, abs=0)


def test_narrow_threshold_crossing_is_resolved():
    bits = math.log2(65) / 2 - 1e-6
    result = evidence_probabilities(normal_mean(64), 0.013, grade=bits).for_null
    assert result == pytest.approx(normal_probabilities(64, 0.013, bits)[1], rel=1e-3)


@pytest.mark.parametrize(("size", "side"), [(3, []), (20, []), (3, [1.0, 2.5])])
def test_the_folded_t_agrees_with_scipys_distribution(size, side):
    family = pf.FoldedT.two_sample(size, size)
    cut = optimize.brentq(
        lambda t: (
            pf.information([t, *side], family, weights="others" if side else "null").bits[0] - 3
        ),
        0,
        1e3,
    )
    t = stats.nct(2 * size - 2, 1.5 * math.sqrt(size / 2))
    result = evidence_probabilities(family, 1.5, side=side or None)
    assert result.strong == pytest.approx(t.sf(cut) + t.cdf(-cut), abs=1e-8)


def test_a_grade_above_the_ceiling_is_never_reached():
    family = pf.FoldedT.two_sample(3, 3)
    assert evidence_probabilities(family, 50, grade="very strong").strong == 0
    assert evidence_probabilities(family, 50, grade="strong").strong > 0.99


def test_zero_bits_favour_neither():
    family = pf.FoldedT.two_sample([2, 20], [2, 20])
    assert evidence_probabilities(family, 1, side=[0], grade=0).weak == pytest.approx(1)


@pytest.mark.parametrize(
    ("n", "statistic"), [(1, "count"), (30, "sequence"), (5000, "sequence"), (10**9, "count")]
)
def test_the_binomial_agrees_with_a_sum_over_counts(n, statistic):
    family, theta = pf.Binomial(n, statistic), 0.5 + 2 / math.sqrt(n + 20)
    t = np.arange(max(0, int(n * theta) - 130_000), min(n, int(n * theta) + 130_000) + 1)
    # In SciPy 1.15 the probabilities of a billion trials are all too large, by 2e-8 of their size.
    probabilities = stats.binom.pmf(t, n, theta)
    expected = sum_outcomes(t, probabilities / probabilities.sum(), family)
    assert get_directions(evidence_probabilities(family, theta)) == pytest.approx(
        expected, abs=1e-9
    )


def test_bits_exactly_on_the_threshold_reach_it():
    simple = {"null": 0.1, "alternative": 0.8, "weights": [[1]]}
    assert evidence_probabilities(pf.Binomial(1), 0.1, **simple).misleading == pytest.approx(0.1)


def test_a_density_that_is_infinite_at_an_end():
    family, settings = pf.Gamma(0.5, 2, "raw"), {"alternative": 0.01}
    cut = optimize.brentq(lambda t: pf.information(t, family, **settings).bits[0] - 3, 1e-9, 1)
    result = evidence_probabilities(family, 1, **settings).misleading
    assert result == pytest.approx(stats.chi2.cdf(cut, 1), abs=1e-8)


def test_a_sympy_family_with_heavy_tails():
    t, theta = sp.symbols("t theta", real=True)
    cauchy = pf.Family.from_sympy(1 / (sp.pi * (1 + (t - theta) ** 2)), t, theta, n=1)
    # The likelihood ratio rises above 2 and falls back: 1 + t² = 2(1 + (t − 3)²).
    result = evidence_probabilities(cauchy, 0, alternative=3, weights=[[1]], grade=1)
    expected = np.diff(stats.cauchy.cdf(np.sort(np.roots([1, -12, 19]))))[0]
    assert result.misleading == pytest.approx(expected, abs=1e-8)


def test_a_density_with_a_jump():
    def log_density(t, theta):
        return np.log(np.where(t < 0.3, theta / 0.3, (1 - theta) / 0.7))

    family = pf.Family.from_log_density(log_density, support=(0, 1), parameter_range=(0, 1), n=1)
    result = evidence_probabilities(family, 0.05, null=0.05, alternative=0.9, weights=[[1]])
    assert get_directions(result) == pytest.approx((0.05, 0.95), abs=1e-8)


def test_a_small_multinomial_is_summed_and_a_large_one_simulated(monkeypatch):
    family, theta = pf.Multinomial(60, 3), [0.5, 0.3, 0.2]
    t = np.array([(a, b, 60 - a - b) for a in range(61) for b in range(61 - a)])
    expected = sum_outcomes(t, stats.multinomial.pmf(t, 60, theta), family)
    assert get_directions(evidence_probabilities(family, theta)) == pytest.approx(
        expected, abs=1e-10
    )
    monkeypatch.setattr("priorfree.simulation._sampling._MAX_ARRAY_SIZE", 5000)
    simulated = evidence_probabilities(family, theta, trials=5000, seed=3)
    assert (simulated.trials, simulated.seed) == (5000, 3)
    assert abs(simulated.strong - expected[0]) < 4 * simulated.standard_error()


def test_a_multivariate_normal_is_simulated_from_its_seed():
    covariance, theta, n = np.array([[2, 1], [1, 1]]), np.array([1, 3]), 9
    family = pf.MultivariateNormal(covariance, n)
    result = evidence_probabilities(family, theta, seed=1)
    cut = 2 * (3 * LN2 + math.log(n + 1)) / (n / (n + 1)) ** 2
    exact = stats.ncx2.sf(cut, 2, theta @ np.linalg.solve(covariance, theta))
    assert result.standard_error() == pytest.approx(math.sqrt(exact * (1 - exact) / 1e5), rel=0.01)
    assert abs(result.strong - exact) < 4 * result.standard_error()
    assert result == evidence_probabilities(family, theta, seed=1)
    assert result.strong != evidence_probabilities(family, theta, seed=2).strong
    assert "seed 1" in repr(result)
    assert evidence_probabilities(family, [0, 0], trials=10).holds == "null"


def test_the_truth_may_be_another_family_or_a_function():
    expected = normal_probabilities(100, 0, 3, sd=2)
    exact = evidence_probabilities(normal_mean(100), 0, truth=pf.Normal(0.2, 100))
    assert (exact.misleading, exact.strong) == pytest.approx(expected, abs=1e-8)
    simulated = evidence_probabilities(
        normal_mean(100), 0, truth=lambda rng, k: rng.normal(0, 0.2, k)
    )
    assert abs(simulated.misleading - expected[0]) < 4 * simulated.standard_error("misleading")


@pytest.mark.parametrize(
    ("theta", "holds"), [(0.1, "null"), (0.2, "null"), (0.3, None), (1, "alternative")]
)
def test_theta_determines_true_hypothesis(theta, holds):
    result = evidence_probabilities(normal_mean(50), theta, null=(0, 0.2), alternative=(0.5, 9))
    expected = {"alternative": get_directions(result), "null": get_directions(result)[::-1]}
    assert result.holds == holds
    np.testing.assert_equal((result.strong, result.misleading), expected.get(holds, (np.nan,) * 2))


def test_missing_probability_mass_raises(monkeypatch):
    monkeypatch.setattr(pf.Normal, "log_measure", lambda self, t: np.log(0.999))
    with pytest.raises(pf.AccuracyError, match=r"error of 0\.001"):
        evidence_probabilities(normal_mean(5), 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"family": normal_mean}, "family must be a Family"),
        ({"family": pf.Normal([1, 2], 5)}, "one design"),
        ({"family": pf.Normal(np.nan, 5)}, "missing"),
        ({"theta": [0, 1]}, "theta must be one value"),
        ({"theta": np.nan}, "theta must be one value"),
        ({"family": pf.Binomial(5), "theta": 2}, "theta must be finite and within"),
        ({"family": pf.Gamma(2, 2), "theta": 0}, "theta must give"),
        ({"grade": "high"}, "grade must be"),
        ({"grade": -1}, "grade must be"),
        ({"side": [[1, 2]]}, "side must be a list"),
        ({"trials": 10**9}, "trials must be"),
        ({"seed": -1}, "seed must be"),
        ({"truth": 3}, "truth must be"),
        ({"family": pf.Poisson(5, 5), "truth": normal_mean(5)}, "same kind"),
        ({"family": pf.Gamma(2, 2), "truth": normal_mean(5)}, "has no bits"),
        ({"truth": lambda rng, size: [0]}, "must return"),
        ({"family": pf.Poisson(5, 5), "truth": lambda rng, size: rng.random(size)}, "integers"),
    ],
)
def test_invalid_arguments_raise(options, message):
    with pytest.raises(ValueError, match=message):
        evidence_probabilities(**{"family": normal_mean(5), "theta": 1, **options})


@pytest.mark.parametrize("theta", [0, 0.3, 9])
def test_sample_size_matches_closed_form_minimum(theta):
    result = sample_size(normal_mean, theta, 0.8)
    power = [normal_probabilities(n, theta, 3)[theta == 0] for n in range(2, result.n + 1)]
    assert max(power[:-1], default=0) < 0.8 <= power[-1]
    assert result.probabilities.strong == pytest.approx(power[-1])


@pytest.mark.parametrize(("null", "theta"), [(0.5, 0.7), (0.5, 0.8), (0.05, 0.2)])
def test_discrete_sample_size_is_global_minimum(null, theta):
    def power(n):
        t = np.arange(n + 1)
        return sum_outcomes(t, stats.binom.pmf(t, n, theta), pf.Binomial(n), null=null)[0]

    minimum = next(n for n in range(2, 200) if power(n) >= 0.8)
    assert sample_size(pf.Binomial, theta, null=null).n == minimum


def test_settings_may_depend_on_n():
    result = sample_size(lambda n: pf.Poisson(n, n), 2, side=lambda n: [2 * n], grade="weak")
    expected = evidence_probabilities(
        pf.Poisson(result.n, result.n), 2, side=[2 * result.n], grade=1
    )
    assert result.probabilities == expected


def test_sizes_without_a_normaliser_are_too_small():
    def raw_variance(n):
        return pf.Gamma((n - 1) / 2, n, "raw")

    assert sample_size(raw_variance, 4).n == sample_size(raw_variance, 4, smallest=5).n
    with pytest.raises(pf.InfiniteNormaliserError):
        sample_size(raw_variance, 4, largest=3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"family_at": normal_mean(5)}, "function of the sample size"),
        ({"probability": 1}, "probability must be"),
        ({"smallest": 0}, "smallest must be"),
        ({"largest": 1}, "largest must be"),
        ({"largest": 10}, "not reached by largest = 10"),
        ({"truth": lambda rng, size: rng.normal(size=size)}, "function of n alone"),
        ({"alternative": 2}, "null or the alternative"),
    ],
)
def test_invalid_sample_size_arguments_raise(options, message):
    with pytest.raises(ValueError, match=message):
        sample_size(**{"family_at": normal_mean, "theta": 0.1, **options})


@pytest.mark.parametrize(
    ("family", "theta", "null", "distribution"),
    [
        (pf.NoncentralF(3, 16, 2, 20), 1.5, None, stats.ncf(3, 16, 9)),
        (pf.NoncentralChiSquared(3, 2, 20), 1.5, None, stats.ncx2(3, 9)),
        (pf.PValue(30), 0.1, None, stats.beta(0.1, 1)),
        (pf.PValue(30), 0.01, None, stats.beta(0.01, 1)),
        (pf.NegativeBinomial(10, 10), 12, 5, stats.nbinom(10, 10 / 22)),
        (pf.TwoByTwo(12, 15, 11), 1.5, None, stats.nchypergeom_fisher(27, 12, 11, math.exp(1.5))),
    ],
)
def test_each_family_agrees_with_scipys_distribution(family, theta, null, distribution):
    t = distribution.ppf((np.arange(4000) + 0.5) / 4000).clip(0 if family.discrete else 1e-300)
    bits = pf.information(t, family, null=null).bits
    result = evidence_probabilities(family, theta, null=null)
    assert result.strong == pytest.approx(np.mean(bits >= 3), abs=5e-4)


def test_a_correlation_under_the_null_is_a_t_statistic():
    family = pf.Correlation(6)
    r = optimize.brentq(lambda r: pf.information(r, family).bits[0] - 1, 0, 0.999)
    tail = 2 * stats.t.sf(2 * r / math.sqrt(1 - r * r), 4)
    assert evidence_probabilities(family, 0, grade=1).misleading == pytest.approx(tail, abs=1e-7)
    assert evidence_probabilities(family, 0.99).error < 1e-6


def test_a_normal_sample_is_planned_through_its_t_statistic():
    family = pf.NormalSample(12)
    cut = optimize.brentq(lambda t: pf.information([t, 12], family).bits[0] - 3, 0, 20)
    distribution = stats.nct(11, 12**0.5)
    result = evidence_probabilities(family, {"mean": 3, "variance": 9})
    assert (
        abs(result.strong - distribution.sf(cut) - distribution.cdf(-cut))
        < 4 * result.standard_error()
    )


def test_two_continuous_statistics_are_drawn_from_their_density():
    covariance, both = [[1, 0.8], [0.8, 2]], [(-np.inf, np.inf)] * 2
    density = stats.multivariate_normal(cov=covariance).logpdf
    custom = pf.Family.from_log_density(
        lambda t, theta: density(t - theta).reshape(-1), support=both, parameter_range=both, n=9
    )
    family = pf.MultivariateNormal(covariance, 9)
    result, expected = (evidence_probabilities(family, (3, 1), truth=f) for f in (custom, None))
    assert abs(result.strong - expected.strong) < 6 * result.standard_error()


def test_either_of_two_models_may_be_true():
    family, other_model, t = pf.Poisson(1, 10), pf.Binomial(10), np.arange(11)
    bits = pf.information(t, family, null=other_model).bits
    result = evidence_probabilities(family, 0.7, null=other_model, truth=other_model, grade=0)
    assert result.holds == "null"
    assert result.strong == pytest.approx(stats.binom.pmf(t, 10, 0.7) @ (bits < 0))


@pytest.mark.parametrize(
    ("design", "theta", "settings"),
    [
        (pf.Binomial, 0.55, {}),
        (lambda n: pf.Poisson(n, n), 1, {"grade": 4.5}),
        (lambda n: pf.Binomial(n // 2), 0.56, {"alternative": (0.5, 1)}),
    ],
)
def test_interpolated_crossings_change_no_sample_size(monkeypatch, design, theta, settings):
    monkeypatch.setattr("priorfree.simulation._sample_size._MAX_BACKTRACK", 40)
    interpolated = sample_size(design, theta, **settings)
    monkeypatch.setattr("priorfree.simulation._sample_size.make_upper_bound", lambda *_: None)
    assert interpolated.n > 1000
    assert interpolated == sample_size(design, theta, **settings)
