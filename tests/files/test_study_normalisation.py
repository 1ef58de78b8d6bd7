"""Normalisation of simulated studies whose samples differ only in loading or depth."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import priorfree as pf

random = np.random.default_rng(0)
OFFSETS = np.array([0.6, 0.4, 0.7, 0.3, -0.5, -0.7, -0.2, -0.6])
LEVELS = random.normal(24, 2, (2000, 1))
LOGS = LEVELS + random.normal(0, 0.25, (2000, 8)) + OFFSETS


def read_matrix(values, **options):
    names = [f"{group}_{i}" for group in "AB" for i in range(values.shape[1] // 2)]
    return pf.read_study(pd.DataFrame(values, columns=names), case="A", control="B", **options)


def simulate_counts(level, spread):
    return random.poisson(np.exp(random.normal(level, spread, (4000, 1))) * 2**OFFSETS)


def compute_offsets(before, after):
    return np.nanmedian(before - after, axis=0)


def test_shifted_table_raises_and_reports_the_shift():
    shifted = r'shifted by \+(1|0\.99|1\.0).*normalise="median".*normalise="none"'
    for paired in (False, True):
        with pytest.raises(ValueError, match=shifted):
            read_matrix(LOGS, paired=paired)
    assert_array_equal(read_matrix(LOGS, normalise="none").values, LOGS)
    assert_array_equal(read_matrix(LOGS[:99]).values, LOGS[:99])
    assert_array_equal(read_matrix(LOGS - OFFSETS).values, LOGS - OFFSETS)


def test_complete_rows_give_deseqs_size_factors():
    values = 2**LOGS
    factors = np.exp(np.median(np.log(values / values.prod(axis=1)[:, None] ** (1 / 8)), axis=0))
    expected = values / factors * factors.prod() ** (1 / 8)
    assert_allclose(read_matrix(values, transform="none", normalise="median").values, expected)
    assert_allclose(
        read_matrix(values, transform="log", normalise="median").values, np.log2(expected)
    )
    assert_allclose(read_matrix(LOGS, normalise="median").values, np.log2(expected))


@pytest.mark.parametrize(
    "missing",
    [LOGS < 22, LOGS < 25, random.random(LOGS.shape) < 0.6, np.eye(8, dtype=bool).repeat(250, 0)],
    ids=["low values", "most values", "at random", "no complete row"],
)
def test_offsets_are_recovered_with_missing_values(missing):
    normalised = read_matrix(np.where(missing, np.nan, LOGS), normalise="median").values
    assert_allclose(compute_offsets(LOGS, normalised), OFFSETS, atol=0.05)


def test_offsets_are_recovered_from_many_sparse_samples():
    offsets = np.tile(OFFSETS, 10)
    logs = LEVELS + random.normal(0, 0.25, (2000, 80)) + offsets
    normalised = read_matrix(
        np.where(random.random(logs.shape) < 0.8, np.nan, logs), normalise="median"
    )
    assert_allclose(compute_offsets(logs, normalised.values), offsets, atol=0.06)


@pytest.mark.parametrize(("level", "spread"), [(4, 2), (0, 2), (-1, 1)])
def test_counts_are_scaled_before_the_shift_is_added(level, spread):
    values = simulate_counts(level, spread)
    normalised = (
        2 ** read_matrix(values, transform="shifted-log", shift=1, normalise="median").values - 1
    )
    values, normalised = (
        array[~np.isnan(normalised).all(axis=1)] for array in (values, normalised)
    )
    assert not normalised[values == 0].any()
    assert_allclose(np.log2(values.sum(axis=0) / normalised.sum(axis=0)), OFFSETS, atol=0.12)


@pytest.mark.parametrize(
    ("kind", "size", "fold"),
    [("counts", 4, 1), ("counts", 4, 4), ("counts", 60, 2), ("missing", 20, 2), ("zeros", 20, 4)],
)
def test_loading_gives_no_discoveries_near_the_limit_of_detection(kind, size, fold):
    random = np.random.default_rng(size * fold)
    factors = np.repeat([fold, 1], size) * random.lognormal(0, 0.1, 2 * size)
    levels = random.lognormal(0, 2, (3000, 1)) * factors
    levels[:40] = 60 * factors * np.repeat([[6, 1], [1, 6]] * 20, size, axis=1)
    values = random.negative_binomial(20, 20 / (20 + levels))
    if kind != "counts":
        values = 1e4 * levels * random.lognormal(0, 0.17, levels.shape)
        values[values < 1e4] = np.nan if kind == "missing" else 0
    study = read_matrix(values, normalise="median", transform="shifted-log", shift=1)
    p = pf.compare(study.case, study.control, weights="null").p_value
    discoveries = stats.false_discovery_control(np.nan_to_num(p, nan=1)) < 0.05
    assert discoveries[:40].sum() >= 36
    assert discoveries[40:].sum() <= 5
    assert re.search("too few counts|below the weaker samples' limit", str(study))


def test_low_values_are_kept_if_values_are_missing_at_random():
    ratios = LOGS - LEVELS - 3 * (np.arange(2000) < 20)[:, None] * (OFFSETS > 0)
    ratios[np.random.default_rng(2).random(ratios.shape) < 0.2] = np.nan
    assert_array_equal(np.isnan(read_matrix(ratios, normalise="median").values), np.isnan(ratios))


@given(st.lists(st.floats(-3, 3), min_size=8, max_size=8), st.sampled_from([0, 0.5]))
def test_the_result_does_not_depend_on_the_loading(offsets, missing_rate):
    logs = np.where(np.random.default_rng(1).random((300, 8)) < missing_rate, np.nan, LOGS[:300])
    moved = read_matrix(logs + offsets - np.mean(offsets), normalise="median").values
    assert_allclose(moved, read_matrix(logs, normalise="median").values, rtol=1e-12)


def test_constant_rows_stay_constant():
    values = np.vstack([np.full((20, 8), 30.0), LOGS])
    assert (read_matrix(values, normalise="median").values[:20] == 30).all()


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        (np.where((np.arange(2000) < 995)[:, None] == (OFFSETS > 0), np.nan, LOGS), "too few"),
        (np.log2(simulate_counts(0, 2) + 1), "tied at 0"),
        (LOGS[:2], "too few"),
        (np.full((5, 8), np.nan), "too few"),
    ],
    ids=["groups share no row", "logged counts", "two rows", "no values"],
)
def test_unidentifiable_offsets_raise(values, reason):
    with pytest.raises(ValueError, match=f"cannot find the samples' offsets: .*{reason}"):
        read_matrix(values, transform="none", normalise="median")
