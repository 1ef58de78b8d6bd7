import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import priorfree as pf

VALUES = np.random.default_rng(1).integers(0, 1000, (5, 8)).astype(float)
CASE = pd.DataFrame(VALUES[:, :4], index=list("abcde"), columns=list("pqrs"))
CONTROL = pd.DataFrame(VALUES[:, 4:], index=list("abcde"), columns=list("wxyz"))


def test_rows_are_aligned_by_label():
    result = pf.compare(CASE, CONTROL.iloc[::-1])
    assert_array_equal(result.t, pf.compare(VALUES[:, :4], VALUES[:, 4:]).t)
    assert list(result.labels) == list(result.to_frame().index) == list("abcde")


def test_labels_come_from_either_frame_or_the_argument():
    assert list(pf.compare(VALUES[:, :4], CONTROL).labels) == list("abcde")
    assert list(pf.compare(CASE, CONTROL, labels=list("vwxyz")).labels) == list("vwxyz")
    assert pf.compare(VALUES[:, :4], VALUES[:, 4:]).labels is None


def test_duplicate_labels_are_kept_but_cannot_be_reordered():
    case, control = (frame.set_axis(list("aabcd")) for frame in (CASE, CONTROL))
    assert_array_equal(pf.compare(case, control).t, pf.compare(CASE, CONTROL).t)
    with pytest.raises(ValueError, match="repeat: 'a'"):
        pf.compare(case, control.iloc[::-1])


def test_pairs_are_aligned_by_subject_if_both_sides_name_them():
    expected = pf.compare(VALUES[:, :4], VALUES[:, 4:], paired=True).t
    assert_array_equal(pf.compare(CASE, VALUES[:, 4:], paired=True).t, expected)
    shuffled = CONTROL.set_axis(list("pqrs"), axis=1)[list("srpq")]
    assert_array_equal(pf.compare(CASE, shuffled, paired=True).t, expected)
    assert pf.compare(CASE.iloc[0], shuffled.iloc[0], paired=True).t == pytest.approx(expected[0])
    with pytest.raises(ValueError, match="only one of them has 's'"):
        pf.compare(CASE, shuffled.rename(columns={"s": "t"}), paired=True)


def test_differently_named_columns_need_recorded_pairs():
    with pytest.raises(ValueError, match=r"cannot tell which of 'p', .* goes with"):
        pf.compare(CASE, CONTROL, paired=True)
    case, control = CASE.copy(), CONTROL[list("ywzx")].copy()
    case.attrs["pairs"] = dict(zip("pqrs", "1234", strict=True))
    control.attrs["pairs"] = dict(zip("wxyz", "1234", strict=True))
    expected = pf.compare(VALUES[:, :4], VALUES[:, 4:], paired=True).t
    assert_array_equal(pf.compare(case, control, paired=True).t, expected)
    numbered = pd.DataFrame(VALUES)
    assert_array_equal(
        pf.compare(numbered.iloc[:, :4], numbered.iloc[:, 4:], paired=True).t, expected
    )


@pytest.mark.parametrize(
    "convert",
    [
        lambda incomplete: np.ma.masked_equal(np.nan_to_num(incomplete, nan=-1).astype(int), -1),
        lambda incomplete: list(np.ma.masked_equal(np.nan_to_num(incomplete, nan=-1), -1)),
        lambda incomplete: pd.DataFrame(incomplete).astype("Int64"),
        lambda incomplete: pd.DataFrame(incomplete).astype("Float32").astype(object),
        lambda incomplete: pl.DataFrame(incomplete, nan_to_null=True).cast(pl.Int32),
        lambda incomplete: np.where(np.isnan(incomplete), None, incomplete).tolist(),
    ],
    ids=["masked", "masked rows", "nullable", "object", "polars", "None"],
)
def test_missing_value_representations_agree(convert):
    incomplete = VALUES[:, :4].copy()
    incomplete[[0, 3], [1, 2]] = np.nan
    result = pf.compare(convert(incomplete), VALUES[:, 4:])
    assert list(result.n_case) == [3, 4, 4, 3, 4]
    assert_allclose(result.t, pf.compare(incomplete, VALUES[:, 4:]).t, rtol=1e-14)


@pytest.mark.parametrize("infinity", [np.inf, -np.inf])
@pytest.mark.parametrize("other_value", [1.0, np.nan, None])
@pytest.mark.parametrize("paired", [False, True])
def test_infinite_value_raises_with_row_label(infinity, other_value, paired):
    bad = CONTROL.copy()
    bad.loc["c"] = [infinity] + [infinity if other_value is None else other_value] * 3
    with pytest.raises(ValueError, match="control has an infinite value in row 'c'"):
        pf.compare(CASE.to_numpy(), bad, paired=paired)
    with pytest.raises(ValueError, match="values has an infinite value in row 2"):
        pf.compare_model(bad.to_numpy(), {"x": [1, 2, 3, 5]}, "~ x", "x")
    with pytest.raises(ValueError, match="values has an infinite value in row 'c'"):
        pf.compare_one_sample(bad)


@pytest.mark.parametrize(
    ("case", "options", "message"),
    [
        (CASE.iloc[:4], {}, "row labels of case and control must match.*'e'"),
        (VALUES[:4], {}, r"same features.*\(4, 8\) and \(5, 4\)"),
        (VALUES, {"paired": True}, "one column for each pair, got 8 and 4"),
        (CASE.assign(gene="TP53"), {}, "case must be.*column 'gene' is not numeric"),
        (CASE.assign(day=pd.Timestamp("2020")), {}, "column 'day' is not numeric"),
        (VALUES + 1j, {}, "case must be real numbers.*complex"),
        ([[1, 2], [3]], {}, "case must be real numbers, in dense rows of equal length"),
        (np.ones((5, 0)), {}, "at least one of each"),
        (np.ones((5, 2, 2)), {}, "features × samples matrix"),
        (np.tile([1.7e308, -1.7e308], (5, 2)), {}, "overflow"),
        (CASE, {"labels": ["a"]}, "labels must have 5 entries"),
        (CASE, {"side": "up"}, "side must be one of"),
        (CASE, {"weights": "all"}, "weights"),
        (CASE, {"method": "fast"}, "method"),
        (CASE, {"moderate": "no"}, "moderate must be True or False"),
        (CASE, {"paired": "no"}, "paired must be True or False"),
    ],
)
def test_invalid_arguments_raise(case, options, message):
    with pytest.raises(ValueError, match=message):
        pf.compare(case, CONTROL, **options)


def test_arrays_need_no_heavy_import():
    code = (
        "import sys, priorfree as pf;"
        "result = pf.compare([[1, 2, 4], [2, 3, 5]], [[0, 1, 3], [7, 8, 8]]);"
        "result.columns(), result.notes(), result.ranking();"
        "print({'pandas', 'formulaic', 'matplotlib', 'scipy.stats', 'sympy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
