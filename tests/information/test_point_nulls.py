"""An array as `null` gives each comparison the result of a call with its own scalar null."""

import numpy as np
import pandas as pd
import pytest

import priorfree as pf

COLUMNS = "bits", "complexity", "null_complexity", "log2_density", "theta_hat", "ceiling"


def make_laplace():
    return pf.Family.from_log_density(
        lambda t, theta: -np.abs(t - theta) - np.log(2), n=5, no_effect=0
    )


CASES = {
    "normal": ([0.5, -2.0, 3.1], pf.Normal([1, 2, 0.5], [4, 9, 5]), [0.3, -1, 3]),
    "folded t": ([0.5, 2.0, 4.1], pf.FoldedT.two_sample(3, 4), [0, 0.5, 2]),
    "noncentral t": ([0.5, -2.0, 4.1], pf.NoncentralT.two_sample(5, [4, 4, 6]), [0, -0.5, 2]),
    "chi-squared": ([0, 2.0, 24], pf.NoncentralChiSquared(4, 3, 9), [0.5, 0, 1]),
    "binomial": ([0, 5, 9], pf.Binomial([9, 12, 9]), [1e-3, 0.4, 0.9]),
    "gamma": ([0.2, 5, 9], pf.Gamma(3, 6), [1, 4, 0.1]),
    "p-value": ([0.2, 1e-4, 0.9], pf.PValue(8), [1, 0.5, 0.9]),
    "two by two": ([2, 5, 1], pf.TwoByTwo(6, 7, [4, 6, 7]), [0, 1, -2]),
}
OPTIONS = {
    "null": {},
    "others": {"weights": "others"},
    "approximate": {"weights": "both", "method": "approximate"},
    "matrix": {"weights": pf.Weights(np.eye(3, k=1)), "normalise_null": False},
}


def assert_matches_scalar_nulls(t, family, nulls, columns=COLUMNS, **options):
    evidence = pf.information(t, family, null=np.array(nulls), **options)
    for k, null in enumerate(nulls):
        expected = pf.information(t, family, null=null, only=k, **options)
        for name in columns:
            actual = getattr(evidence, name)[k]
            assert actual == pytest.approx(getattr(expected, name)[0], abs=1e-8, nan_ok=True), name
        curves = evidence.bits_at(t, k), expected.bits_at(t)
        np.testing.assert_allclose(*np.array(curves, dtype=float), 0, 1e-8)


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("name", CASES)
def test_columns_match_scalar_nulls(name, options):
    assert_matches_scalar_nulls(*CASES[name], **OPTIONS[options])


@pytest.mark.parametrize(
    "options",
    [
        {"alternative": (0.3, np.inf)},
        {"alternative": 1},
        {"pseudo_statistic": [0, 1, 2]},
        {"luckiness": lambda theta: -(theta**2) / 8},
        {"dps": 20},
    ],
)
def test_other_arguments_match_scalar_nulls(options):
    assert_matches_scalar_nulls(*CASES["normal"], **options)


def test_null_at_a_bound_matches_scalar_nulls():
    assert_matches_scalar_nulls([0, 5, 9], pf.Binomial(9), [0, 1, 1])


def test_custom_density_with_a_kink_matches_scalar_nulls():
    assert_matches_scalar_nulls([0.5, -2.0], make_laplace(), [0.3, -1], ["bits", "null_complexity"])


def test_several_statistics_match_scalar_nulls():
    def log_density(t, theta):
        successes = t.sum(axis=-1)
        return successes * np.log(theta) + (2 - successes) * np.log1p(-theta)

    family = pf.Family.from_log_density(
        log_density, n=2, support=[(0, 1), (0, 1)], parameter_range=(0.01, 0.99), discrete=True
    )
    assert_matches_scalar_nulls([[1, 1], [0, 1], [0, 0]], family, [0.6, 0.2, 0.6])


@pytest.mark.parametrize(
    "family", [pf.NoncentralT.two_sample(4, 5), pf.Normal(np.linspace(1, 2, 1500), 8)]
)
def test_many_distinct_nulls_match_scalar_nulls(family):
    rng = np.random.default_rng(0)
    t, nulls = rng.normal(0, 2, 1500), rng.uniform(-1, 1, 1500)
    bits = pf.information(t, family, null=nulls).bits
    for k in (0, 700, nulls.argmax()):
        expected = pf.information(t, family, null=nulls[k], only=k).bits[0]
        assert bits[k] == pytest.approx(expected, abs=1e-8)


def test_e_values_match_by_label_and_skip_missing_rows():
    t, family = pd.Series([1.0, np.nan, 3.0], list("abc")), pf.Normal(1, 9)
    log2_e = pf.e_values(t, family, null=pd.Series([2.0, np.nan, -1.0], list("cba")))
    expected = [pf.e_values([2.0], family)[0], np.nan, pf.e_values([1.0], family)[0]]
    np.testing.assert_allclose(log2_e, expected)


def test_p_value_conflict_uses_each_null():
    t, family = [-4.45, -4.45, 30], pf.Normal([1, 1, 0.01], 50)
    evidence = pf.information(t, family, null=np.array([0, -1, 0]), weights="others")
    assert evidence.dissenting.tolist() == [True, False, False]


def test_function_with_one_null_rejects_an_array():
    with pytest.raises(ValueError, match=r"takes one null; pass a number, or a \(low, high\)"):
        pf.fit_mixture([0.0, 3.0], pf.Normal(1, 9), null=np.array([0.0, 1.0]))
