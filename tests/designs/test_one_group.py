import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import priorfree as pf

NAN = np.nan
# Extra hours of sleep under two drugs (Student 1908). The paired t is 4.0621.
DRUG_1 = [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0]
DRUG_2 = [1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4]


def test_students_sleep_data():
    result = pf.compare(DRUG_2, DRUG_1, paired=True)
    assert result.t[0] == pytest.approx(4.0621, abs=5e-5)
    assert result.p_value[0] == pytest.approx(0.002833, abs=5e-7)
    expected = pf.information(result.t, pf.FoldedT(df=9, scale=np.sqrt(10), n=10), weights="null")
    assert_allclose(result.bits, expected.bits, atol=1e-9)
    assert result.weighting == "null"


def test_paired_uses_complete_pairs_and_counts_them_as_units():
    case, control = np.random.default_rng(3).normal(size=(2, 12, 6))
    case[:4, 0] = control[2:7, 1] = control[0, 0] = NAN
    result = pf.compare(case, control, paired=True)
    test = stats.ttest_rel(case, control, axis=1, nan_policy="omit")
    pairs = test.df + 1
    assert_allclose(result.t, test.statistic, rtol=1e-12)
    assert_array_equal(result.n, pairs)
    assert_array_equal(result.n_control, np.isfinite(control).sum(axis=1))
    expected = pf.information(
        test.statistic, pf.FoldedT(pairs - 1, np.sqrt(pairs), pairs), weights="others"
    )
    assert_allclose(result.bits, expected.bits, atol=1e-9)


def test_paired_statuses():
    base = np.array([1003.7, 12.9, 0.3, 55.1])
    case = [base + 0.1, [1, 2, NAN, NAN], [1, 2, 3, 4], base]
    control = [base, [NAN, 1, 2, 3], [NAN] * 4, base[::-1]]
    assert list(pf.compare(case, control, paired=True).status) == [
        "no variance",
        "fewer than two complete pairs",
        "seen in one group only (case)",
        "ok",
    ]


@pytest.mark.parametrize("mean", [0.0, 1.5, np.arange(6.0)])
def test_one_sample_matches_scipy(mean):
    values = np.random.default_rng(4).normal(1, size=(6, 5))
    values[1, 2] = NAN
    test = stats.ttest_1samp(values, np.reshape(mean, (-1, 1)), axis=1, nan_policy="omit")
    result = pf.compare_one_sample(values, mean=mean)
    assert_allclose([result.t, result.p_value], [test.statistic, test.pvalue], rtol=1e-11)
    n = test.df + 1
    expected = pf.information(test.statistic, pf.FoldedT(n - 1, np.sqrt(n), n), weights="others")
    assert_allclose(result.bits, expected.bits, atol=1e-9)
    assert "n_case" not in result.columns()


def test_one_sample_aligns_labelled_means():
    values = pd.DataFrame([[1, 2, 3], [11, 12, 16]], index=["a", "b"])
    result = pf.compare_one_sample(values, mean=pd.Series({"b": 10, "a": 0}))
    assert list(result.effect) == [2, 3]


def test_one_sample_statuses():
    result = pf.compare_one_sample([[NAN] * 3, [1, NAN, NAN], [0.1] * 3, [1, 2, NAN]])
    assert list(result.status) == ["no values", "fewer than two values", "no variance", "ok"]


@pytest.mark.parametrize("mean", [NAN, np.inf, [1, 2, 3], "zero"])
def test_invalid_mean_raises(mean):
    with pytest.raises(ValueError, match="mean"):
        pf.compare_one_sample([[1, 2, 3], [2, 3, 5]], mean=mean)
