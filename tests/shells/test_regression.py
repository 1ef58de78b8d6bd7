"""Regression, against closed forms, Dempster's rule on the means, and quadratic programmes."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, optimize, stats

import priorfree as pf

fit_regression = pf.VacuousOrientation.from_regression
ONE_WAY = {"mean": [1, 1, 1, 1], "a": [1, 1, 0, 0], "b": [0, 0, 1, 1]}


@pytest.mark.parametrize("df", [None, 6])
def test_regression_equals_conditioning_the_means_on_the_column_space(df):
    rng = np.random.default_rng(0)
    X, y, scale = rng.normal(size=(6, 2)), rng.normal(size=(3, 6)), rng.uniform(0.5, 2, 6)
    fit, inverse = fit_regression(X, y, scale, df), np.linalg.pinv(X)
    given = pf.VacuousOrientation(y, scale, df).given(pf.Equal(linalg.null_space(X.T).T))
    assert_allclose(fit.conflict, given.conflict)
    assert_allclose(fit.intervals(), given.intervals(inverse))
    for make in pf.AtMost, pf.Equal:
        for C in np.array([[1.0, -2]]), np.eye(2):
            expected = given.assess(make(C @ inverse, 0.1))
            assert_allclose(list(fit.assess(make(C, 0.1))), list(expected), atol=1e-12)


def test_longley_matches_the_certified_values_of_nist():
    from statsmodels.datasets import longley

    data = longley.load_pandas()
    fit = fit_regression(data.exog.assign(const=1), data.endog[::-1], 304.854073561965)
    row = fit.intervals().loc["YEAR"]
    assert_allclose([row.estimate, row.se, fit.rss], [1829.15146461355, 455.478499142212, 9], 1e-9)
    r = stats.chi2.sf(9 + (row.estimate / row.se) ** 2, 16) / stats.chi2.sf(9, 16)
    assert_allclose(list(fit.assess("YEAR > 0")), [1 - r, 0, r], 1e-9)
    assert_allclose(fit.assess(f"YEAR > {row.lower}").p, 0.95, 1e-9)
    assert_allclose(list(fit.assess(fit.credible_ball(0.2))), [0.8, 0.2, 0], atol=1e-6)


def test_only_estimable_contrasts_are_informative():
    fit = fit_regression(ONE_WAY, [4, 3, 1, 0], 1)
    for text in "a > 0", "a = 0", "a != mean", "abs(b) < 1", "mean >= 0 or a <= 0":
        assert tuple(fit.assess(text)) == (0, 0, 1)
    r = stats.chi2.sf(10, 4) / stats.chi2.sf(1, 4)
    for text in "a = b", "a = 0, b = 0", "a <= 0, b >= 0", "a = 0, b = 0, a = b":
        assert_allclose(list(fit.assess(text)), [0, 1 - r, r])
    table = fit.intervals(["a", "a - b"])
    assert_allclose(table[["estimate", "se"]], [[np.nan, np.inf], [3, 1]])
    assert list(table.loc["a", ["lower", "upper"]]) == [-np.inf, np.inf]
    assert np.isnan(fit.coefficients).all()


@pytest.mark.parametrize("seed", range(4))
def test_more_coefficients_than_observations_match_bounded_least_squares(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(3, 5)), 4 * rng.normal(size=3)
    fit = fit_regression(X, y, 1)
    assert (fit.conflict, fit.rank) == (0, 3)
    near = 2 * optimize.lsq_linear(X, y, (-0.3, 0.3), method="bvls").cost
    corners = 0.6 * np.indices([2] * 5).reshape(5, -1).T - 0.3
    far = ((corners @ X.T - y) ** 2).sum(axis=1).max()
    r = stats.chi2.sf(near, 3) - stats.chi2.sf(far, 3)
    assert_allclose(list(fit.assess(pf.Box(-0.3, 0.3))), [0, 1 - r, r], 1e-8)
    assert_allclose(fit.assess(pf.Equal(X[0] + X[1])).r, stats.chi2.sf(y[:2].sum() ** 2 / 2, 3))
    assert_allclose(fit.assess(pf.Equal(np.eye(5))).r, stats.chi2.sf(y @ y, 3))


@pytest.mark.parametrize(
    ("message", "call"),
    [
        ("X has 4 rows, but y has length 3", lambda: fit_regression(ONE_WAY, [1, 2, 3], 1)),
        ("scale takes", lambda: fit_regression(ONE_WAY, [1, 2, 3, 4], None)),
        ("every entry", lambda: fit_regression([[0], [0]], [1, 2], 1)),
        ("combination", lambda: fit_regression([[1, 1], [1, 1 + 1e-9]], [1, 2], 1)),
        ("indexes", lambda: fit_regression(ONE_WAY, pd.Series([1, 2, 3, 4], [1, 2, 3, 4]), 1)),
        ("linear", lambda: fit_regression(ONE_WAY, [1, 2, 3, 4], 1).assess(pf.Ball(0, 1))),
    ],
)
def test_invalid_arguments_are_named(message, call):
    with pytest.raises(ValueError, match=message):
        call()
