"""A subclass that gives only its density works everywhere, and every family can be pickled."""

import pickle

import numpy as np
import pytest
import sympy as sp
from scipy import special

import priorfree as pf

TOLERANCES = {"rtol": 1e-9, "atol": 1e-9}


class Counts(pf.Family):
    support, parameter_range, no_effect, discrete = (0, np.inf), (0, np.inf), 1, True

    def log_density(self, t, theta):
        mean = self.parameters["exposure"] * theta
        return special.xlogy(t, mean) - mean - special.gammaln(t + 1)


class Shifted(pf.Normal):
    def log_density(self, t, theta):
        return super().log_density(t - 1, theta)


def round_trip(value):
    return pickle.loads(pickle.dumps(value))  # noqa: S301


@pytest.mark.parametrize("exposure", [2.5, [2.5, 1, 4]])
def test_subclass_with_only_log_density_matches_built_in(exposure):
    t, subclass, built_in = [7, 0, 3], Counts(n=3, exposure=exposure), pf.Poisson(exposure, 3)
    for compute in (
        lambda family: round_trip(pf.information(t, family, weights="both")).complexity,
        lambda family: pf.e_values(t, family),
        lambda family: pf.complexity(family[0], region=(0.5, 4)).bits,
        lambda family: family.pseudo_statistic(2),
    ):
        np.testing.assert_allclose(compute(subclass), compute(built_in), **TOLERANCES)
    fits = (pf.fit_mixture(t, family).log_likelihood for family in (subclass, built_in))
    np.testing.assert_allclose(*fits, **TOLERANCES)


def test_subclass_of_built_in_uses_overridden_log_density():
    actual, expected = pf.information([3], Shifted(2, 5)), pf.information([2], pf.Normal(2, 5))
    np.testing.assert_allclose(actual.bits, expected.bits, **TOLERANCES)


def test_unnormalised_or_missing_density_raises():
    class Doubled(pf.Family):
        def log_density(self, t, theta):
            return -abs(t - theta)

    with pytest.raises(ValueError, match="totals 2"):
        pf.information([1], Doubled(n=5))
    with pytest.raises(ValueError, match="must define log_density"):
        pf.information([1], pf.Family(n=5))


@pytest.mark.parametrize("dps", [None, 20])
def test_results_from_sympy_and_with_dps_can_be_pickled(dps):
    t, theta = sp.symbols("t theta", real=True)
    symbolic = pf.Family.from_sympy(
        sp.exp(-((t - theta) ** 2) / 2) / sp.sqrt(2 * sp.pi), t, theta, n=3
    )
    for family in (round_trip(symbolic), pf.FoldedT.two_sample(2, 2), pf.Binomial(5)):
        actual = pf.information([2], family, dps=dps, null=0.25, alternative=0.5)
        copy = round_trip(actual)
        assert (copy.bits[0], copy.complexity[0]) == (actual.bits[0], actual.complexity[0])
    actual = pf.complexity(pf.Binomial(5), dps=dps)
    assert round_trip(actual).asymptotic == actual.asymptotic


def test_repr_shows_constructor_arguments():
    assert repr(pf.FoldedT.two_sample(2, 2)) == "FoldedT(df=2, scale=1, n=4)"
    assert repr(pf.Binomial([3, 4], "sequence")) == "Binomial(n=[3, 4], statistic='sequence')"
    assert repr(Counts(n=3, exposure=0.5)) == "Counts(exposure=0.5, n=3)"
