"""Credible regions, half widths, intervals and groups, against published and textbook values."""

import math

import mpmath
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import priorfree as pf

# From the definitions, in mpmath: α, k, the three half widths, and (p, q, r) of Bonferroni's cube.
RECTANGLES = """
0.01,1,2.575829304,2.575829304,2.575829304,0.99,0.01,0
0.01,2,2.807033768,3.034854259,2.145966026,0.9805463251,0.0003784454653,0.01907522939
0.01,5,3.090232306,3.884105105,1.737024609,0.9109472965,3.999090395e-09,0.08905269945
0.01,10,3.290526731,4.817598069,1.523458275,0.6288908491,1.187691465e-18,0.3711091509
0.01,100,3.890591886,11.65361417,1.165361417,1.776695956e-24,4.23263464e-251,1
0.05,1,1.959963985,1.959963985,1.959963985,0.95,0.05,0
0.05,2,2.241402728,2.447746831,1.730818383,0.9188895192,0.006578910089,0.07453157067
0.05,5,2.575829304,3.327235744,1.48798506,0.7507601873,3.474801669e-06,0.2492363379
0.05,10,2.807033768,4.278672464,1.353035035,0.3593880106,8.64684778e-13,0.6406119894
0.05,100,3.480756404,11.15087949,1.115087949,1.13938694e-28,3.145415433e-190,1
0.2,1,1.281551566,1.281551566,1.281551566,0.8,0.2,0
0.2,2,1.644853627,1.794122578,1.268636241,0.7414772877,0.06683399277,0.1916887195
0.2,5,2.053748911,2.699865946,1.207416757,0.4815086563,0.0007791440459,0.5177121997
0.2,10,2.326347874,3.666327532,1.159394565,0.1379784418,4.610910276e-08,0.8620215121
0.2,100,3.090232306,10.56724719,1.056724719,2.713223394e-33,1.465320091e-139,1
"""


@pytest.mark.parametrize("line", RECTANGLES.split(), ids=lambda line: line[:8])
def test_rectangles_match_to_their_printed_digits(line):
    alpha, k, *printed = line.split(",")
    posterior = pf.VacuousOrientation(np.linspace(-1, 1, int(k)), 2)
    widths = posterior.half_widths(float(alpha))
    triple = posterior.assess(posterior.cube(widths.bonferroni))
    assert [f"{value:.10g}" for value in (*widths, *triple)] == printed


def test_a_cube_to_fifty_digits():
    mp = mpmath.MPContext()
    mp.dps = 70
    bonferroni = mp.sqrt(2) * mp.erfinv(1 - mp.mpf("0.05") / 5)
    credible = mp.findroot(lambda c: mp.gammainc(2.5, c**2 / 2, regularized=True) * 20 - 1, 3.3)
    p = mp.gammainc(2.5, 0, bonferroni**2 / 2, regularized=True)
    q = mp.gammainc(2.5, 5 * bonferroni**2 / 2, regularized=True)
    posterior = pf.VacuousOrientation(["0.1", "7", "-2.3", "0", "1e3"], "0.3")
    widths = posterior.half_widths("0.05", dps=55)
    triple = posterior.assess(posterior.cube(widths.bonferroni), dps=50)
    expected = bonferroni, credible, credible / mp.sqrt(5), p, q, 1 - p - q
    for actual, exact in zip((*widths, *triple), expected, strict=True):
        assert abs(mp.mpf(actual) / exact - 1) < 1e-49


@pytest.mark.parametrize("scale", [2, [1, 2, 3]])
@pytest.mark.parametrize("variance", [{}, {"df": 4}, {"variance_prior": stats.gamma(2)}])
def test_credible_ball_has_r_of_zero(scale, variance):
    posterior = pf.VacuousOrientation([[1, 5, -2], [0, 0, 9]], scale, **variance)
    p, q, r = posterior.assess(posterior.credible_ball(0.1))
    assert_allclose([p, q, r], [[0.9] * 2, [0.1] * 2, [0] * 2], atol=1e-10)


def test_intervals_are_scheffes_on_all_k_degrees_of_freedom():
    posterior = pf.VacuousOrientation({"A": 3, "B": 1, "C": -1}, [1, 2, 2], df=12)
    critical = math.sqrt(3 * stats.f.isf(0.1, 3, 12))
    expected = [[3, 3**0.5, 3 - critical * 3**0.5, 3 + critical * 3**0.5]]
    labelled = pd.DataFrame({"C": [-0.5], "A": [1], "B": [-0.5]})
    for contrasts in "A - (B + C)/2", [1, -0.5, -0.5], labelled:
        assert_allclose(posterior.intervals(contrasts, 0.1), expected)
    assert posterior.intervals(["A + 10"]).estimate.item() == 13
    means = posterior.intervals(alpha=0.1)
    assert list(means.index) == ["A", "B", "C"]
    assert_allclose(means.upper - means.lower, 2 * critical * np.array([1, 2, 2]))
    assert posterior.assess(pf.Box(means.lower, means.upper)).p == pytest.approx(0.9)


@pytest.mark.parametrize("df", [None, 7])
def test_pairwise_table_matches_triples_and_z_or_t_tests(df):
    y, scale = np.array([[4.0, 0.5, 1, -3], [0, 1, 2, 3]]), np.array([1, 2, 0.5, 1])
    table = pf.VacuousOrientation(y, scale, df, labels="ABCD").pairwise(0.02)
    distribution = stats.norm() if df is None else stats.t(df)
    assert len(table) == 12
    for (index, _), row in table.iterrows():
        i, j = "ABCD".index(row["first"]), "ABCD".index(row["second"])
        difference, se = y[index, i] - y[index, j], math.hypot(scale[i], scale[j])
        single = pf.VacuousOrientation(y[index], scale, df)
        triple, p_value = (
            single.assess(pf.Equal(np.eye(4)[i] - np.eye(4)[j])),
            2 * distribution.sf(abs(difference) / se),
        )
        expected = {
            "estimate": difference,
            "upper": difference + se * single.half_widths(0.02).credible,
            "q": triple.q,
            "r": triple.r,
            "unadjusted_p_value": p_value,
            "unadjusted_lower": difference - se * distribution.isf(0.01),
            "bonferroni_p_value": min(1, 6 * p_value),
            "bonferroni_upper": difference + se * distribution.isf(0.01 / 6),
        }
        assert row[list(expected)].to_dict() == pytest.approx(expected, rel=1e-10)


def test_groups_pool_their_variance_as_in_anova():
    groups = {"x": [1, 2, 4, 3], "y": [6, np.nan, 5], "z": [2, 2.5, 9]}
    f = stats.f_oneway(*groups.values(), nan_policy="omit").statistic
    values, names = np.concatenate(list(groups.values())), list("xxxxyyyzzz")
    for posterior in (
        pf.VacuousOrientation.from_groups(groups, equal_variances=True),
        pf.VacuousOrientation.from_groups(values + 1e7, names, equal_variances=True),
        pf.VacuousOrientation.from_groups(values[::-1], names[::-1], equal_variances=True),
    ):
        assert posterior.df == 6
        assert posterior.assess("x = y = z").r == pytest.approx(stats.f.sf(2 * f / 3, 3, 6), 1e-8)
