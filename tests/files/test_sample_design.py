"""Detection of repeated runs, pairs and confounders in a sample sheet."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import priorfree as pf

RUNS = [f"r{i}" for i in range(12)]
VALUES = pd.DataFrame(np.random.default_rng(0).normal(20, 1, (9, 12)), columns=RUNS)
SHEET = pd.DataFrame({"run": RUNS, "group": list("AAAAAABBBBBB")})


def read_example(values=VALUES, options=(), **columns):
    sheet = SHEET.assign(**{name: list(cells) for name, cells in columns.items()})
    return pf.read_study(values, sheet, **{"case": "A", "control": "B"} | dict(options))


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("tube", "aabbccddeeff"),
        ("tube", "aaabbbcccccc"),
        ("BioReplicate", "aabcdefghijk"),
        ("BioReplicate", "112233112233"),
        ("Mouse ID", "aaaaaabbbbbb"),
    ],
)
def test_repeated_runs_raise(name, cells):
    with pytest.raises(ValueError, match=f'replicates="{name}" to average.*replicates="none"'):
        read_example(**{name: cells})
    assert read_example(options={"replicates": "none"}, **{name: cells}).n_case == 6


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("batch", "aabbccaabbcc"),
        ("strain", "aaaaaabbbbbb"),
        ("cage", "aabbcdeeffgg"),
        ("BioReplicate", "123456123456"),
        ("donor", "aaaaaaaaaaaa"),
    ],
)
def test_other_columns_are_not_detected_as_repeated_runs(name, cells):
    assert read_example(**{name: cells}).n_case == 6


def test_pooled_groups_are_not_repeated_runs():
    columns = {"group": "AAACCCBBBBBB", "strain": "xxxyyyzzzzzz"}
    assert read_example(options={"case": ["A", "C"]}, **columns).n_case == 6


def test_runs_are_averaged_after_the_transform_ignoring_missing_values():
    logs = VALUES.mask(np.eye(9, 12, dtype=bool))
    units = list("abbbcaddeeff")
    study = read_example(2**logs, {"replicates": "mouse", "transform": "log"}, mouse=units)
    assert_allclose(study.values, logs.T.groupby(np.array(units)).mean().T)
    assert study.samples["mouse"].tolist() == list("abcdef")
    assert list(study.to_frame()) == list("abcdef")
    assert "Averaged 12 runs into 6 samples, by 'mouse'." in study.account


def test_averaged_runs_are_paired_and_never_averaged_across_groups():
    study = read_example(options={"replicates": "subject", "paired": True}, subject="112233331122")
    means = VALUES.to_numpy().reshape(9, 6, 2).mean(axis=2)
    assert_allclose(study.values, means[:, [0, 1, 2, 4, 5, 3]])


def test_paired_compare_uses_the_sheet_pairs_or_raises():
    study = read_example(subject="123456312645")
    expected = stats.ttest_rel(VALUES.iloc[:, :6], VALUES.iloc[:, [7, 8, 6, 10, 11, 9]], axis=1)
    assert_allclose(pf.compare(study.case, study.control, paired=True).t, expected.statistic)
    for study in (read_example(), read_example(subject="123456312645", day="123456123456")):
        with pytest.raises(ValueError, match="pair_column="):
            pf.compare(study.case, study.control, paired=True)


@pytest.mark.parametrize(
    ("cells", "detail"),
    [
        ("xxxxxyxyyyyy", "'x' in 5 of 6 cases and 1 of 6 controls"),
        ("xxxxxxyyyyyy", "'x' in 6 of 6 cases and 0 of 6 controls"),
        (range(1, 13), "a mean of 3.5 in cases and 9.5 in controls"),
        ("xxxyyyxxxxyy", None),
        ("abcdefghijkl", None),
        ([1, 3, 5, 7, 9, 11, 2, 4, 6, 8, 10, 12], None),
    ],
)
def test_read_log_reports_confounded_column(cells, detail):
    lines = [line for line in read_example(lane=cells).account if "uneven" in line]
    assert lines == [f"Not used, but uneven over the groups: 'lane' ({detail})."] * bool(detail)


def test_numeric_covariate_is_described_by_its_means():
    (line,) = (x for x in read_example(age=[30] * 5 + [50] * 7).account if "uneven" in x)
    assert "'age' (a mean of 33.3 in cases and 50 in controls)" in line
