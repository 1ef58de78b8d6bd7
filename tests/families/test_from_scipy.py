"""A quick slice of benchmarks/sweep_scipy.py, and what `from_scipy` reads from a distribution."""

import pytest
from closeness import assert_close
from scipy import stats
from sweep_scipy import CASES, check_case

import priorfree as pf


@pytest.mark.parametrize("name", ["gumbel_r", "betabinom", "expon"])
def test_bits_match_the_reference_implementation(name):
    passed, report, _ = check_case(CASES[name], "null")
    assert passed, report


def test_binomial_with_fractional_mean_and_varying_support_matches_built_in():
    size, t = [7, 12, 25], [6, 1, 20]
    family = pf.Family.from_scipy(
        lambda p, size: stats.binom(size, p=p),
        parameter_range=(0, 1),
        n=size,
        constants={"size": size},
    )
    assert (family.support, family.discrete) == ((0, 25), True)
    actual, expected = (pf.information(t, f, null=0.3) for f in (family, pf.Binomial(size)))
    assert_close(actual.bits, expected.bits)


def test_scipy_distribution_objects_are_accepted():
    family = pf.Family.from_scipy(lambda mean: stats.Normal(mu=mean, sigma=2), n=4)
    assert_close(pf.information([3], family).bits, pf.information([3], pf.Normal(2, 4)).bits)


def test_two_parameter_density_matches_scipy():
    family = pf.Family.from_scipy(
        lambda theta: stats.binom(6, theta[..., 0] * theta[..., 1]),
        parameter_range={"seen": (0, 1), "kept": (0, 1)},
        n=6,
    )
    assert_close(family.log_density(2, [0.5, 0.8]), stats.binom.logpmf(2, 6, 0.4))


@pytest.mark.parametrize(
    ("distribution", "cause"),
    [
        (stats.gamma, "function of theta that returns a distribution"),
        (stats.gamma(3), "function of theta that returns a distribution"),
        (lambda theta: theta, "must return a SciPy distribution"),
        (lambda theta: stats.gamma(3, scale=theta), "no such distribution for some θ"),
        (lambda theta: stats.expon(theta), "depends on θ"),
    ],
)
def test_invalid_distribution_error_names_the_cause(distribution, cause):
    with pytest.raises(ValueError, match=cause):
        pf.Family.from_scipy(distribution, n=5)
