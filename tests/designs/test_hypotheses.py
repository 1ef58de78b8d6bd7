"""Hypotheses, p-values, e-values and notes, from statistics with a given design."""

import mpmath
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, special, stats

import priorfree as pf
from priorfree import compare_estimates, compare_statistics

INF = np.inf
T = np.array([-6.0, -1.2, 0.0, 0.4, 2.5, 9.0])
DESIGN = (8, np.sqrt(2.5), 10)


def upper_tail(t, df, shift):
    """P(Z + shift > t S), integrating over the distribution of S = sqrt(χ²/df)."""

    def integrand(s):
        density = 2 * s ** (df - 1) * mpmath.exp(-df * s * s / 2) * (df / 2) ** (df / 2)
        return density * mpmath.ncdf(shift - t * s) / mpmath.gamma(df / 2)

    return float(mpmath.quad(integrand, [0, 0.5, 2, 8]))


@pytest.mark.parametrize(
    ("side", "null", "family", "hypotheses"),
    [
        ("greater", None, "NoncentralT", {"alternative": (0, INF)}),
        ("less", None, "NoncentralT", {"alternative": (-INF, 0)}),
        ("greater", (-0.5, 0.5), "NoncentralT", {"null": (-0.5, 0.5), "alternative": (0.5, INF)}),
        ("two-sided", (-INF, 0), "NoncentralT", {"null": (-INF, 0)}),
        ("two-sided", (-0.5, 0.5), "FoldedT", {"null": (0, 0.5)}),
        ("two-sided", (0, 0.5), "FoldedT", {"null": (0, 0.5)}),
    ],
)
def test_hypotheses_match_information_and_disable_e_values(side, null, family, hypotheses):
    result = compare_statistics(T, *DESIGN, side=side, null=null, weights="others")
    expected = pf.information(T, getattr(pf, family)(*DESIGN), weights="others", **hypotheses)
    assert_allclose(result.bits, expected.bits, atol=1e-9)
    assert not any(name.startswith("e_") for name in result.columns())
    with pytest.raises(ValueError, match="two-sided"):
        _ = result.e_value


def test_less_mirrors_greater_ceiling_included():
    less, greater = (
        compare_statistics(s * T, *DESIGN, side=side, weights="others")
        for s, side in ((-1, "less"), (1, "greater"))
    )
    for name in ("bits", "ceiling", "p_value"):
        assert_allclose(getattr(less, name), getattr(greater, name), atol=1e-9)
    assert (less.ceiling > less.bits).all()


@pytest.mark.parametrize(
    ("side", "null", "tails"),
    [
        ("greater", None, lambda t: [(t, 0)]),
        ("greater", (-1, 0.5), lambda t: [(t, 0.5)]),
        ("less", (-1, 0.5), lambda t: [(-t, 1)]),
        ("two-sided", (-0.5, 0.5), lambda t: [(abs(t), 0.5), (abs(t), -0.5)]),
    ],
)
def test_p_value_tests_same_null_as_bits(side, null, tails):
    t = T[[0, 3, 5]]
    expected = [sum(upper_tail(x, 8, edge * DESIGN[1]) for x, edge in tails(value)) for value in t]
    assert_allclose(
        compare_statistics(t, *DESIGN, side=side, null=null, weights="others").p_value,
        expected,
        1e-8,
    )


@pytest.mark.parametrize(
    ("t", "df", "margin"),
    [(8, 1000, -8), (3, 4, -8), (1e4, 1, -20), (0.01, 2.5, -30), (9, 1e5, -1)],
)
def test_one_sided_p_value_accuracy_with_negative_margin(t, df, margin):
    """The reference conditions on the numerator: P(χ²/df < (Z + margin)²/t², Z + margin > 0)."""

    def integrand(x):
        below = special.gammainc(df / 2, df / 2 * (x / t) ** 2)
        return below * stats.norm.pdf(x - margin)

    points = [t * 0.9, t, t * 1.1, 0.1, 1]
    expected = integrate.quad(integrand, 0, 30, points=points, epsabs=0, epsrel=1e-12, limit=200)[0]
    greater = compare_statistics(t, df, 1, 1002, null=(-INF, margin))
    less = compare_statistics(-t, df, 1, 1002, null=(-margin, INF))
    assert_allclose([greater.p_value[0], less.p_value[0]], expected, rtol=1e-9)


@pytest.mark.parametrize("df", [1, 2, 7.3, 18, 198, 2e5, INF])
def test_p_value_accuracy_from_centre_to_far_tail(df):
    t = np.array([0, 1e-9, 0.3, 1, 1.7, 1.75, 2.5, 6, 30])
    if df < 50:
        t = np.append(t, 1e6)
    with mpmath.workdps(40):
        x = [mpmath.mpf(value) for value in t]
        expected = [
            mpmath.erfc(value / mpmath.sqrt(2))
            if df == INF
            else mpmath.betainc(df / 2, 0.5, 0, df / (df + value**2), regularized=True)
            for value in x
        ]
    result = compare_statistics(t, df, 2.0, 20, weights="null")
    assert_allclose(result.p_value, np.array(expected, dtype=float), rtol=1e-10)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"null": (1, 0)}, "low ≤ high"),
        ({"null": np.nan}, "null must be"),
        ({"null": (0, 1, 2)}, "null must be"),
        ({"null": (-0.2, 0.5)}, "give a side"),
        ({"null": 0.5}, "give a side"),
        ({"null": (-INF, INF)}, "empty"),
        ({"null": (0, INF), "side": "greater"}, "empty"),
    ],
)
def test_invalid_hypotheses_raise(options, message):
    with pytest.raises(ValueError, match=message):
        compare_statistics(T, *DESIGN, **options)


def test_e_values_ignore_the_weights_and_method_of_the_bits():
    family = pf.FoldedT(*DESIGN)
    expected = pf.information(T, family, weights="null").log2_density
    expected = expected - np.log2(2 * stats.t.pdf(T, 8))
    for options in ({}, {"weights": "both", "method": "approximate"}):
        assert_allclose(
            np.log2(compare_statistics(T, *DESIGN, **options).e_value), expected, atol=1e-9
        )


@given(st.lists(st.floats(0, 12) | st.just(np.nan), min_size=1, max_size=12), st.floats(0.01, 0.5))
def test_discoveries_follow_the_definition_of_e_bh(z, rate):
    result = compare_estimates(z, 1.0, 10)
    e = np.sort(result.e_value[~np.isnan(z)])[::-1]
    passing = [e[k - 1] for k in range(1, len(e) + 1) if k * e[k - 1] >= len(e) / rate]
    assert_array_equal(result.discoveries(rate), result.e_value >= min(passing, default=INF))


def test_overflowing_e_value_is_a_discovery():
    result = compare_estimates([100.0, 0.0], 1.0, 50, weights="others")
    assert result.e_value[0] == INF
    assert 7000 < result.log2_e_value[0] < 7300
    assert list(result.columns()["e_bh_discovery"]) == [True, False]


def test_favours_column_names_hypothesis():
    table = pf.compare_estimates([-4, 0, np.nan], se=1, n=100, weights="null").to_frame()
    assert list(table["grade"]) == ["overwhelming", "strong", ""]
    assert list(table["favours"]) == ["alternative", "null hypothesis", ""]
    assert list(table["direction"]) == ["down", "none", ""]


def test_estimates_are_scored_in_original_units():
    estimates = pd.Series([28.39, 7.94, np.nan, 6.82], index=list("ABCD"))
    se = pd.Series([11.0, 16.3, 10.2, 14.9], index=list("DCBA"))
    result = compare_estimates(estimates, se, [50, 79, 39, np.nan], null=(-2, 6), weights="others")
    expected = pf.information(
        [28.39, 7.94], pf.Normal([14.9, 10.2], [50, 79]), null=(-2, 6), weights="others"
    )
    assert_allclose(result.bits[:2], expected.bits, atol=1e-9)
    assert list(result.status) == ["ok", "ok", "missing estimate", "missing n"]
    p = stats.norm.sf(28.39, 6, 14.9) + stats.norm.cdf(4 - 28.39, 6, 14.9)
    assert_allclose([result.t[0], result.p_value[0]], [28.39 / 14.9, p])
    assert list(result.labels) == list("ABCD")


def test_statistics_keep_a_given_effect_or_report_a_standardised_one():
    with_effect = compare_statistics(T, *DESIGN, effect=T / 4, weights="others")
    assert_allclose(with_effect.se[T != 0], 0.25)
    assert list(with_effect.direction) == ["down", "down", "none", "up", "up", "up"]
    assert_allclose(compare_statistics(T, *DESIGN, weights="others").effect, T / DESIGN[1])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: compare_estimates([1, 2], [1, -1], 5), "se must be"),
        (lambda: compare_estimates([1, 2], [1, 1, 1], 5), "se has 3 entries but estimates has 2"),
        (lambda: compare_estimates([1, INF], 1, 5), "estimates must be"),
        (lambda: compare_statistics([1, 2], 0, 1, 5), "df must be"),
        (
            lambda: compare_statistics([1, 2], 4, 1, 6, effect=[1, -2]),
            "effect must be.*same sign as t",
        ),
    ],
)
def test_invalid_summaries_raise(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_three_versus_three_has_ceiling_note():
    case, control = np.random.default_rng(7).normal(size=(2, 5, 3))
    case[0] += 1e7
    result = pf.compare(case, control, weights="null")
    assert_allclose([*result.ceiling, result.bits[0]], 3.77, atol=0.005)
    (note,) = result.notes()
    assert all(words in note for words in ("3.77", "very strong", "out of reach", "moderate=True"))
    assert note in repr(result).replace("\n", " ")


def test_large_groups_need_no_note():
    assert pf.compare(*np.random.default_rng(8).normal(size=(2, 5, 12))).notes() == []
