import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.stats.meta_analysis import effectsize_2proportions

from priorfree import read_estimates

MEANS = np.array([[30, 12.1, 3.2, 31, 14.9, 3.5], [45, 11.4, 1.9, 12, 13.1, 4.1]])
COUNTS = np.array([[4, 120, 11, 136], [0, 300, 25, 310], [9, 9, 3, 8]])


def read_rows(header, rows, **options):
    frame = pd.DataFrame(list(rows), columns=header.split())
    return read_estimates(frame.rename(index="s{}".format).rename_axis("name"), **options)


@pytest.mark.parametrize("header", ["n.e mean.e sd.e n.c mean.c sd.c", "n1i m1i sd1i n2i m2i sd2i"])
def test_arm_means_give_welchs_test(header):
    result = read_rows(header, MEANS)
    t, p = stats.ttest_ind_from_stats(*MEANS.T[[1, 2, 0, 4, 5, 3]], equal_var=False)
    assert_allclose([result.t, 2 * stats.t.sf(abs(result.t), result.df)], [t, p])
    assert_allclose([result.estimates, result.n], [[-2.8, -1.7], [61, 57]])
    assert (result.row_kind, result.is_ratio) == ("studies", False)


@pytest.mark.parametrize("header", ["event.e n.e event.c n.c", "ai n1i ci n2i", "ai bi ci di"])
def test_event_counts_give_the_log_odds_ratios_of_statsmodels(header):
    rows = COUNTS - ("bi" in header) * COUNTS[:, [0, 0, 2, 2]] * [0, 1, 0, 1]
    result = read_rows(header, rows)
    corrected = COUNTS + np.outer([0, 1, 1], [0.5, 1, 0.5, 1])
    effects, variances = effectsize_2proportions(*corrected.T, statistic="odds-ratio")
    assert_allclose([result.estimates, result.se**2], [effects, variances])
    assert (result.n.tolist(), result.is_ratio) == ([256, 610, 17], True)


@pytest.mark.parametrize(
    ("header", "rows", "reason"),
    [
        ("ai n1i ci n2i", [[0, 9, 0, 8], COUNTS[0]], "no variance"),
        ("ai n1i ci n2i", [[9, 9, 8, 8], COUNTS[0]], "no variance"),
        ("ai n1i ci n2i", [[0, 0, 3, 8], COUNTS[0]], "an arm is empty"),
        ("n1i m1i sd1i n2i m2i sd2i", [[0, 0, 0, 5, 2, 1], MEANS[0]], "an arm is empty"),
        ("ai bi ci di", [[0, 0, 3, 8], COUNTS[0]], "an arm is empty"),
        ("n1i m1i sd1i n2i m2i sd2i", [[5, 1, 0, 5, 2, 0], MEANS[0]], "no variance"),
        (
            "n1i m1i sd1i n2i m2i sd2i",
            [[1, 1, 0, 5, 2, 1], MEANS[0]],
            "fewer than two values in a group",
        ),
    ],
)
def test_degenerate_study_is_skipped(header, rows, reason):
    result = read_rows(header, rows)
    assert (result.skipped_rows, np.isnan(result.se).tolist()) == ({0: reason}, [True, False])


@pytest.mark.parametrize(
    ("header", "row", "message"),
    [
        ("ai n1i ci n2i", [10, 9, 0, 8], "column 'ai'.*at most the arm's size"),
        ("ai n1i ci n2i", [1, 9, 0.25, 8], "column 'ci'.*non-negative integer"),
        ("n1i m1i sd1i n2i m2i sd2i", [5, 1, -1, 5, 2, 1], "column 'sd1i'.*at least 0"),
    ],
)
def test_impossible_summary_raises(header, row, message):
    with pytest.raises(ValueError, match=message):
        read_rows(header, [row])


def test_estimates_take_precedence_over_arm_summaries():
    assert read_rows("ai n1i ci n2i yi vi", [[*COUNTS[0], -0.5, 4]]).estimates == -0.5


@pytest.mark.parametrize(
    "columns",
    [
        {"control_mean": 11.0},
        {"Mean2": 11.0},
        {"ControlSE": 0.5},
        {"arm": ["x", "y"]},
        {"drug": ["aspirin", "Placebo"]},
        {"study": "A"},
    ],
)
def test_mean_is_an_effect_only_if_nothing_suggests_arms(columns):
    frame = pd.DataFrame({"study": ["A", "B"], "mean": [-12.0, 13.0], "se": 0.5})
    assert read_estimates(frame).estimates.tolist() == [-12, 13]
    with pytest.raises(ValueError, match=r'means of arms.*estimate="mean"'):
        read_estimates(frame.assign(**columns))
    assert read_estimates(frame.assign(**columns), estimate="mean").estimates.tolist() == [-12, 13]
