import math
import tracemalloc
from fractions import Fraction
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import priorfree as pf

NAN = np.nan
compare_pooled = partial(pf.compare, equal_variances=True)


def make_groups(features=30, m=4, n=5, missing=0.0, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(features, m + n))
    values[:, :m] += rng.normal(size=(features, 1))
    values[rng.random(values.shape) < missing] = NAN
    return values[:, :m], values[:, m:]


def exact_t(case, control):
    a, b = ([Fraction(x) for x in side if not math.isnan(x)] for side in (case, control))
    means = [sum(side) / len(side) for side in (a, b)]
    squares = sum((x - mean) ** 2 for side, mean in zip((a, b), means, strict=True) for x in side)
    variance = squares / (len(a) + len(b) - 2) * (Fraction(1, len(a)) + Fraction(1, len(b)))
    difference = means[0] - means[1]
    return math.copysign(math.sqrt(difference**2 / variance), difference)


def test_columns_match_scipy():
    case, control = make_groups()
    result, test = compare_pooled(case, control), stats.ttest_ind(case, control, axis=1)
    assert_allclose(result.t, test.statistic, rtol=1e-12)
    assert_allclose(result.effect, case.mean(axis=1) - control.mean(axis=1), atol=1e-14)
    assert_allclose(result.p_value, test.pvalue, rtol=1e-11)
    assert_allclose(result.p_adjusted, stats.false_discovery_control(test.pvalue), rtol=1e-11)
    assert_allclose(result.confidence_interval(0.9), test.confidence_interval(0.9), atol=1e-9)
    assert_array_equal(result.df, test.df)


@pytest.mark.parametrize(
    "options", [{}, {"weights": "null"}, {"weights": "both"}, {"method": "approximate"}]
)
def test_missing_values_give_per_feature_designs(options):
    case, control = make_groups(missing=0.2)
    m, n = (np.isfinite(side).sum(axis=1) for side in (case, control))
    scored = np.minimum(m, n) >= 2
    assert 0 < scored.sum() < len(scored)
    t = [exact_t(a, b) for a, b in zip(case[scored], control[scored], strict=True)]
    expected = pf.information(
        t, pf.FoldedT.two_sample(m[scored], n[scored]), **{"weights": "others"} | options
    )
    result = compare_pooled(case, control, **options)
    assert_array_equal([result.n_case, result.n_control, result.n], [m, n, m + n])
    assert_allclose(result.bits[scored], expected.bits, atol=1e-9)
    assert np.isnan(result.bits[~scored]).all()
    assert_array_equal(result.status == "ok", scored)


def test_a_weight_matrix_is_passed_on():
    case, control = make_groups(features=3)
    weights = np.array([[0.8, 0.2, 0], [0.1, 0.9, 0], [0.05, 0.05, 0.9]])
    result = compare_pooled(case, control, weights=weights)
    expected = pf.information(result.t, pf.FoldedT.two_sample(4, 5), weights=weights)
    assert_allclose(result.bits, expected.bits, atol=1e-9)
    assert list(result.bits_by_weights) == ["matrix", "others", "null", "both"]


@given(
    st.integers(2, 200),
    st.integers(2, 9),
    st.sampled_from([0, 1e3, 1e9]),
    st.sampled_from([0, 1e6]),
    st.booleans(),
)
def test_t_accuracy_with_large_offsets_and_effects(m, n, offset, effect, has_missing):
    case, control = make_groups(1, m + has_missing, n, seed=m)
    case, control = case + offset + effect, control + offset
    if has_missing:
        case[0, 0] = NAN
    t = compare_pooled(case, control).t[0]
    assert t == pytest.approx(exact_t(case[0], control[0]), rel=1e-13, abs=1e-13)


@pytest.mark.parametrize("m", [3, 64, 65])
def test_t_accuracy_when_first_value_is_outlier(m):
    case, control = make_groups(3, m, 4)
    case[:, 0] = [1e3, -1e8, 1e15]
    assert_allclose(compare_pooled(case, control).t, list(map(exact_t, case, control)), rtol=1e-13)


def test_groups_of_100_000_with_an_outlier():
    case, control = make_groups(2, 100_000, 100_000)
    case[:, 0] = 300
    expected = stats.ttest_ind(case, control, axis=1)
    assert_allclose(compare_pooled(case, control).t, expected.statistic, rtol=1e-11)


def test_unscored_features_have_status_and_add_no_side_information():
    rows = {
        "no values": ([NAN] * 3, [NAN] * 3),
        "seen in one group only (case)": ([1, 2, NAN], [NAN] * 3),
        "seen in one group only (control)": ([NAN] * 3, [NAN, 7, NAN]),
        "fewer than two values in a group": ([1, NAN, NAN], [1, 2, 4]),
        "no variance": ([0.1] * 3, [0.7] * 3),
    }
    case, control = make_groups(4, 3, 3)
    extra_case, extra_control = zip(*rows.values(), strict=True)
    result = compare_pooled([*case, *extra_case], [*control, *extra_control])
    assert list(result.status) == ["ok"] * 4 + list(rows)
    assert_allclose(result.bits[:4], compare_pooled(case, control).bits, atol=1e-9)
    for name in ("bits", "t", "se", "p_value", "p_adjusted", "e_value", "ceiling"):
        assert np.isnan(getattr(result, name)[4:]).all(), name
    assert_allclose(result.effect[4:], [NAN, NAN, NAN, 1 - 7 / 3, -0.6])
    assert list(result.ranking()[4:]) == [4, 5, 6, 7, 8]


@pytest.mark.parametrize("constant", [0.0, 0.1, -1 / 3, 1e7 + 0.1, 1e-200, 1e200])
def test_constants_have_no_variance(constant):
    case, control = np.full((3, 7), constant), np.full((3, 6), constant)
    case[1, 2] = NAN
    case[2, 0] = np.nextafter(constant, 0)
    assert set(compare_pooled(case, control).status) == {"no variance"}


def test_tiny_or_one_sided_variance_is_scored():
    case = [[0.1, 0.1, 0.1], [1 + 1e-12, 1, 1 - 2e-12]]
    control = [[1, 2, 4], [1, 1 + 3e-12, 1]]
    assert_allclose(compare_pooled(case, control).t, list(map(exact_t, case, control)), rtol=1e-13)


def test_all_unscored_result_has_statuses():
    result = compare_pooled([[1], [2]], [[1, 2], [3, 5]])
    assert set(result.status) == {"fewer than two values in a group"}
    assert len(result.to_frame()) == 2
    assert "No feature" in result.notes()[0]


def test_designs_may_change_from_one_block_to_the_next():
    case, control = make_groups(2_500, 60, 60)
    case[-1, :10] = NAN
    result = compare_pooled(case, control)
    assert_array_equal(result.n_case, [60] * 2_499 + [50])
    assert result.t[-1] == pytest.approx(exact_t(case[-1], control[-1]), rel=1e-13)


def test_peak_memory_is_below_half_the_matrix():
    values = np.random.default_rng(0).standard_normal((20_000, 400), dtype=np.float32)
    pf.compare(values[:5, :200], values[:5, 200:])
    tracemalloc.start()
    pf.compare(values[:, :200], values[:, 200:])
    peak_memory = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_memory < values.nbytes / 2


def test_proteomics_study_matches_reference_values(real_data):
    table = pd.read_csv(real_data / "prodata" / "abundance.csv", index_col=0)
    sheet = pd.read_csv(real_data / "prodata" / "samples.csv", index_col=0)
    case, control = (table[sheet.index[sheet.iloc[:, 0] == name]] for name in ("HER2", "healthy"))
    shift = np.quantile(control, 0.25)
    frame = compare_pooled(np.log(case + shift), np.log(control + shift)).to_frame()
    expected = [[-0.48461041197, -2.54572143857], [-1.76306068735, -1.30335701575]]
    assert_allclose(frame.loc[["M2022.46", "M2485.89"], ["t", "bits"]], expected, atol=1e-9)
