"""`pf.reference` finds global maxima. The expected values are from an independent dense search."""

import numpy as np
import pytest
from scipy import special

import priorfree as pf


@pytest.mark.parametrize(("mean", "sd", "expected"), [(2.7, 0.1, 0.451331), (1.3, 0.02, 1.445407)])
def test_narrow_luckiness_component(mean, sd, expected):
    def luckiness(theta):
        wide, narrow = -((theta / 2) ** 2) / 2, -(((theta - mean) / sd) ** 2) / 2
        return np.logaddexp(wide - np.log(2), narrow - np.log(sd))

    bits = pf.reference.information([1.5], pf.Normal(1, 10), 0, luckiness=luckiness)
    assert bits == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("t", "scale", "n", "expected"),
    [
        ([-4.7, -5.6, -5.9], [1, 0.03, 1.26], 6, 2.462193),
        ([-0.2, -2, 1.2], [1, 13.32, 0.16], 2, -1.744362),
    ],
)
def test_student_location_with_unequal_scales(t, scale, n, expected):
    def log_density(t, theta, scale):
        return -1.5 * np.log(2 + ((t - theta) / scale) ** 2) - np.log(scale)

    family = pf.Family.from_log_density(
        log_density, parameter_range=(-15, 15), n=n, constants={"scale": scale}
    )
    bits = pf.reference.information(t, family, 0, weights="others")
    assert bits == pytest.approx(expected, abs=1e-5)


def log_binomial(k, n, p):
    coefficient = -np.log(n + 1) - special.betaln(k + 1, n - k + 1)
    return coefficient + special.xlogy(k, p) + special.xlog1py(n - k, -p)


def test_binomial_mixture():
    def log_density(t, theta):
        p, a, b = np.moveaxis(theta, -1, 0)
        first, second = log_binomial(t, 20, a), log_binomial(t, 20, b)
        return np.logaddexp(np.log(p) + first, np.log1p(-p) + second)

    family = pf.Family.from_log_density(
        log_density,
        support=(0, 20),
        discrete=True,
        parameter_range=dict.fromkeys("pab", (0, 1)),
        n=2,
    )
    bits = pf.reference.information([9, 20, 4, 10], family, 0, null={"p": 0.5}, weights="others")
    assert bits == pytest.approx(0.115091, abs=1e-5)


def test_retention_model_with_maxima_on_a_bound():
    def log_density(t, theta):
        recall = theta[..., :1] * np.array([2, 3, 5]) ** -theta[..., 1:]
        return log_binomial(t, 5, recall).sum(axis=-1)

    family = pf.Family.from_log_density(
        log_density,
        support=[(0, 5)] * 3,
        discrete=True,
        parameter_range={"a": (0, 1), "b": (0, 3)},
        n=15,
    )
    likelihood = pf.reference.WeightedLikelihood(family, np.array([[5.0, 5, 3]]), np.ones(1))
    assert likelihood.log_normaliser() / np.log(2) == pytest.approx(2.7700116485773187, abs=1e-8)


@pytest.mark.parametrize(
    ("t", "family"),
    [([0.5, 2], pf.Normal(1, 4)), ([2.4, 0.8], pf.Gamma(6, 6)), ([2, 7], pf.Binomial(9))],
)
def test_unnormalised_null_agrees_with_the_engine(t, family):
    options = {"weights": "others", "normalise_null": False}
    expected = pf.information(t, family, **options).bits[0]
    assert pf.reference.information(t, family, 0, **options) == pytest.approx(expected, abs=1e-9)
    with pytest.raises(ValueError, match="needs a point null"):
        pf.reference.information(t, family, 0, null=(0.2, 0.6), **options)
