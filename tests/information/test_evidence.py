"""The attributes and methods of `Evidence`, and the invariances of its bits."""

import dataclasses
import pickle
from concurrent.futures import ThreadPoolExecutor

import mpmath
import numpy as np
import pandas as pd
import pytest
from closeness import assert_close
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

import priorfree as pf

T = np.array([0.3, -1.2, 2.5, 4.0])
FAMILY = pf.FoldedT.two_sample(3, 3)
samples = st.lists(st.floats(-30, 30), min_size=2, max_size=6).map(np.array)
sizes = st.integers(2, 300)


@pytest.mark.parametrize("hypothesis", ["null", "alternative"])
def test_normalised_density_integrates_to_one(hypothesis):
    evidence = pf.information(T, FAMILY, null=(0, 0.5), weights="others")
    u = np.linspace(0, np.pi / 2, 4001)[:-1]
    integrand = evidence.density(np.tan(u), 2, hypothesis) / np.cos(u) ** 2
    assert integrate.simpson(integrand, x=u) == pytest.approx(1, abs=1e-8)


def test_bits_equal_density_ratio_and_regret_equals_complexity():
    evidence = pf.information(T, FAMILY, weights="others")
    ratio = evidence.density(T[2], 2) / evidence.density(T[2], 2, "null")
    assert_close([np.log2(ratio), evidence.bits_at(T[2], 2)], evidence.bits[2])
    assert_close(evidence.regret(), evidence.complexity)
    assert_close(evidence.regret(evidence.log2_density - 1.5), evidence.complexity + 1.5)


def test_ceiling_equals_supremum_of_bits():
    assert pf.information([1], FAMILY).ceiling[0] == pytest.approx(3.774, abs=1e-3)
    evidence = pf.information(T, FAMILY, weights="others")
    assert_close(evidence.ceiling, [evidence.bits_at(1e9, i) for i in range(4)])
    assert pf.information([1], pf.Normal(1, 5)).ceiling[0] == np.inf
    counts = pf.information([3, 9], pf.Binomial(10), weights="others")
    assert_close(counts.ceiling[0], counts.bits_at(np.arange(11)).max())
    one_sided = pf.information(
        [1, 2], pf.Normal(1, 5), null=(-1, np.inf), alternative=(0, np.inf), weights="others"
    )
    assert_close(one_sided.ceiling[0], one_sided.bits_at(1e3))


def test_grade_lower_bounds_are_inclusive():
    names = pf.grade([0.99, 1, -2, 3, 4.99, 5, -7, np.nan]).tolist()
    assert names[:4] == ["negligible", "weak", "moderate", "strong"]
    assert names[4:] == ["strong", "very strong", "overwhelming", ""]


def test_missing_statistic_has_status_and_is_excluded_from_side_terms():
    family = pf.Normal([1, 2, np.nan, 1, 1], 5)
    evidence = pf.information([1, np.nan, 9, 2, 3], family, weights="others")
    assert evidence.status.tolist() == ["ok", "statistic is missing", "se is missing", "ok", "ok"]
    assert np.isnan(evidence.bits[1:3]).all()
    assert_close(
        evidence.bits[[0, 3, 4]], pf.information([1, 2, 3], pf.Normal(1, 5), weights="others").bits
    )
    assert np.isnan(pf.information([np.nan], FAMILY).to_frame().theta_hat).all()


def test_labels_are_preserved_and_escaped():
    evidence = pf.information(pd.Series(T, ["a", "<b>", "{c}", "d"]), FAMILY, weights="others")
    assert evidence.to_frame().loc["d", "bits"] == evidence.bits[3]
    assert "&lt;b&gt;" in evidence._repr_html_()
    assert repr(evidence).splitlines()[4].split()[:2] == ["{c}", f"{evidence.bits[2]:.3f}"]


def test_result_is_immutable_and_copies_its_input():
    t = T.copy()
    evidence = pf.information(t, FAMILY, weights="others")
    assert np.array_equal(t, T)
    t[:] = 0
    assert_close(evidence.complexity, pf.information(T, FAMILY, weights="others").complexity)
    with pytest.raises(dataclasses.FrozenInstanceError):
        evidence.bits = t
    with pytest.raises(ValueError, match="read-only"):
        evidence.bits[0] = 1


@pytest.mark.parametrize("count", [4, 3000])
def test_result_survives_pickling(count):
    evidence = pf.information(np.linspace(0, 5, count), FAMILY, weights="others")
    assert_close(pickle.loads(pickle.dumps(evidence)).complexity, evidence.complexity)  # noqa: S301


def test_family_and_result_are_thread_safe():
    t = np.random.default_rng(0).normal(size=3000) * 2
    expected, shared = (
        pf.information(t, FAMILY, weights="others"),
        pf.information(t, FAMILY, weights="others"),
    )
    with ThreadPoolExecutor(4) as pool:
        runs = pool.map(
            lambda _: (pf.information(t, FAMILY, weights="others").bits, shared.ceiling), range(8)
        )
        for bits, ceiling in runs:
            assert np.array_equal(bits, expected.bits)
            assert np.array_equal(ceiling, expected.ceiling)


@pytest.mark.parametrize("dtype", [np.int8, np.float32, object, str])
def test_bits_are_independent_of_dtype(dtype):
    t = np.array([0, 100, -3, 7, 2, 1])[::2]
    assert np.array_equal(
        pf.information(t.astype(dtype), FAMILY, weights="others").bits,
        pf.information(t * 1.0, FAMILY, weights="others").bits,
    )


@given(samples, sizes, st.randoms())
def test_bits_are_invariant_to_permutation_and_sign(t, size, random):
    order, family = random.sample(range(len(t)), len(t)), pf.FoldedT.two_sample(size, 2)
    assert_close(
        pf.information(-t[order], family, weights="others").bits,
        pf.information(t, family, weights="others").bits[order],
    )


@given(samples, sizes, st.floats(-30, 30))
def test_bits_are_invariant_to_units(t, n, power):
    unit = 10.0**power
    scaled = pf.information(t * unit, pf.Normal(unit, n), null=(-unit, unit / 2), weights="others")
    assert_close(
        scaled.bits, pf.information(t, pf.Normal(1, n), null=(-1, 0.5), weights="others").bits
    )


@given(samples, sizes)
def test_named_scheme_equals_its_weight_matrix(t, n):
    weights, family = pf.single_observation_weights(n, len(t)), pf.NoncentralT(n, 1.5, n)
    matrix = np.where(np.eye(len(t)), weights.focus, weights.other)
    assert matrix.sum(axis=1) == pytest.approx(1)
    assert_close(
        pf.information(t, family, weights=matrix).bits,
        pf.information(t, family, weights="others").bits,
    )


@given(samples, sizes)
def test_swapping_hypotheses_negates_bits(t, n):
    family, low, high = pf.FoldedT.two_sample(n, n), (0, 0.2), (0.2, np.inf)
    first = pf.information(t, family, null=low, alternative=high, weights="others")
    assert_close(
        pf.information(t, family, null=high, alternative=low, weights="others").bits, -first.bits
    )


def test_pseudo_statistic_equals_one_side_statistic():
    evidence = pf.information(T, FAMILY, weights="null", pseudo_statistic=T[::-1])
    assert_close(
        evidence.bits,
        [pf.information(pair, FAMILY, weights="others").bits[0] for pair in np.c_[T, T[::-1]]],
    )


def test_e_values_have_null_expectation_one():
    u = np.linspace(0, np.pi / 2, 4001)[:-1]
    t = np.tan(u)
    integrand = 2 ** pf.e_values(t, FAMILY) * 2 * stats.t.pdf(t, 4) / np.cos(u) ** 2
    assert integrate.simpson(integrand, x=u) == pytest.approx(1, abs=1e-8)


def test_extreme_focus_statistic_keeps_relative_accuracy():
    """Each log-density is about −5e11 here, and their difference about 70."""
    evidence = pf.information([1e6], pf.Normal(1, 3), null=0.5, alternative=0.5 + 2.0**-14)
    assert_close(evidence.bits, 0.75 * 2.0**-14 * (1e6 - 0.5 - 2.0**-15) / np.log(2), 1e-13)


@pytest.mark.parametrize("method", ["exact", "approximate"])
@pytest.mark.parametrize("family", [pf.Normal(1, 2), pf.Poisson(1, 2), pf.Gamma(3, 2)])
def test_extreme_side_statistics_stay_within_error_estimate(family, method):
    options = {"null": 1, "alternative": (0.5, 1.5), "method": method}
    t = [2, 900_000, 1_000_000]
    evidence, exact = (
        pf.information(t, family, dps=dps, only=0, **{"weights": "others"} | options)
        for dps in (None, 15)
    )
    assert (
        abs(evidence.bits[0] - exact.bits[0])
        <= evidence.error[0]
        <= 1e-9 * max(1, abs(exact.bits[0]))
    )


@pytest.mark.parametrize("method", ["exact", "approximate"])
def test_statistic_impossible_under_null_has_infinite_bits(method):
    evidence = pf.information([1, 0, 2], pf.Poisson(1, 4), null=0, weights="null", method=method)
    assert evidence.bits[0] == np.inf
    assert evidence.error[0] == 0
    assert evidence.bits[1] < 0
    assert pf.information([1, 3], pf.Multinomial(4, 2), null=[1, 0]).bits[0] == np.inf


def test_decimal_strings_are_exact_with_dps():
    evidence = pf.information(["0.1"], pf.Normal("0.3", 4), dps=60).bits[0]
    with mpmath.workdps(70):
        nats = (mpmath.mpf(4) / 15) ** 2 / 2 - mpmath.log(5) / 2
        assert abs(evidence - nats / mpmath.log(2)) < 1e-60


def test_regret_aligns_labelled_prediction():
    evidence = pf.information(pd.Series([0.5, 2.0, 3.0], list("abc")), pf.Normal(1, 9))
    prediction = pd.Series([-3.0, -1.0, -2.0], list("cab"))
    assert evidence.regret(prediction).tolist() == evidence.regret([-1, -2, -3]).tolist()
