import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import priorfree as pf

NAN = np.nan
# The expected values below are from lmFit and eBayes in limma 3.54.1.
VALUES = np.array(
    [
        [5.1, 5.3, 4.9, 4.0, 4.2, 4.1],
        [9, 12, 7, 8, 3, 11],
        [2.2, NAN, 2.9, 1.1, 2.0, 1.4],
        [7.01, 7.02, 7.04, 7.0, 6.97, NAN],
        [3, 4, 6, 3.5, 2, 1],
        [1, 2, 1.5, NAN, NAN, NAN],
        [4, NAN, NAN, 5, 5.5, 5.25],
        [4, NAN, NAN, 5, NAN, NAN],
    ]
)


def compare_moderated(values):
    return pf.compare(values[:, :3], values[:, 3:], moderate=True)


def compare_by_model(values):
    return pf.compare_model(values, {"g": list("aaabbb")}, "~ g", ("g", "a", "b"), moderate=True)


@pytest.mark.parametrize("analyse", [compare_moderated, compare_by_model])
def test_unscored_features_inform_the_prior_as_in_limma(analyse):
    result = analyse(VALUES)
    assert_allclose([result.prior.df, result.prior.sd**2], [0.665073433198, 0.024659926597], 1e-9)
    t = [7.75348848987, 0.785628980393, 2.66759556542, 0.610897149414, 2.04568849947]
    p = [0.000777213950889, 0.470082868032, 0.0613261801541, 0.57710711709, 0.100217020076]
    assert_allclose([result.t[:5], result.p_value[:5]], [t, p], rtol=1e-9)
    assert np.isnan(result.bits[5:]).all()
    n = np.array([6, 6, 5, 5, 6])  # The prior's degrees of freedom are not units.
    family = pf.FoldedT(n - 2 + 0.665073433198, np.sqrt(3 * (n - 3) / n), n)
    assert_allclose(result.bits[:5], pf.information(t, family, weights="others").bits, atol=1e-8)


def test_constant_features_are_excluded_from_prior_and_unscored():
    result = compare_moderated(np.vstack([VALUES, [2, 2, 2, 3, 3, 3], np.zeros((20, 6))]))
    assert_allclose([result.prior.df, result.t[0]], [0.665073433198, 7.75348848987], rtol=1e-9)
    assert set(result.status[8:]) == {"no variance"}
    assert any("not to 21 with no variance" in note for note in result.notes())


def test_infinite_prior_df_is_capped_at_pooled_df():
    result = compare_moderated(
        np.array([[1, 2, 3, 4, 5, 6.5], [2, 3, 4, 1, 2, 3], [1, 2, NAN, 7, 8, 9]])
    )
    assert result.prior.df == np.inf
    assert_array_equal(result.df, 11)
    assert_allclose(result.t, [-3.8, 1.2, -6.9765320898], rtol=1e-9)
    assert_allclose(result.p_value, [0.00294328207871, 0.255346282556, 2.34025606141e-05], 1e-9)


def test_the_prior_of_simulated_variances_is_recovered_and_raises_the_ceiling():
    rng = np.random.default_rng(6)
    values = rng.normal(size=(20_000, 6)) * 0.3 * np.sqrt(8 / rng.chisquare(8, (20_000, 1)))
    result = compare_moderated(values)
    assert_allclose([result.prior.df, result.prior.sd], [8, 0.3], rtol=0.1)
    assert result.ceiling.min() > 7 > pf.compare(values[:, :3], values[:, 3:]).ceiling.max()
    assert not any("out of reach" in note for note in result.notes())


@pytest.mark.parametrize(
    ("values", "message"),
    [(VALUES[:1], "at least two features"), (np.vstack([VALUES[:1], np.ones((2, 6))]), "got 1")],
)
def test_prior_needs_two_variances(values, message):
    with pytest.raises(ValueError, match=message):
        compare_moderated(values)


def test_the_foxa2_study_matches_its_published_limma_table(real_data):
    directory = real_data / "tables" / "limma-foxa2"
    values = pd.read_csv(directory / "count_df_vsn.csv", index_col=0)
    published = pd.read_csv(directory / "ttop_KOvsWT.csv", index_col=0).loc[values.index]
    result = pf.compare(values.filter(like="KO"), values.filter(like="WT"), moderate=True)
    assert result.prior.df == pytest.approx(3.256895, abs=1e-6)
    assert_allclose(result.t, published["t"], rtol=0, atol=1e-9)
    assert_allclose(result.p_adjusted, published["adj.P.Val"], rtol=1e-9)
