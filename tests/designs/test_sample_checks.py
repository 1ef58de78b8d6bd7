"""Sample checks, features seen in one group, and unequal spreads in groups of one size."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import priorfree as pf
from priorfree._cli import cli

NAMES = [f"{group}_{index}" for group in ("KO", "WT") for index in (1, 2, 3, 4)]
SHEET = {"group": ["KO"] * 4 + ["WT"] * 4}
CONTRAST = ("group", "KO", "WT")


def simulate_study(seed=0, sd=1.0, change=4.0):
    rng = np.random.default_rng(seed)
    values = rng.normal(20, 2, (300, 1)) + sd * rng.normal(size=(300, 8))
    values[:60, :4] += change * rng.choice([-1, 1], (60, 1))
    return pd.DataFrame(values, [f"g{row}" for row in range(300)], NAMES)


def compare_groups(frame, **options):
    return pf.compare(frame.iloc[:, :4], frame.iloc[:, 4:], weights="null", **options)


def run_command(frame, directory, *arguments):
    frame.to_csv(path := directory / "t.csv")
    words = ["compare", path, "--case", "KO", "--control", "WT", *arguments]
    return CliRunner().invoke(cli, list(map(str, words)), catch_exceptions=False)


@pytest.mark.parametrize("missing_fraction", [0, 0.15])
def test_swapped_pair_is_named_in_every_design(missing_fraction):
    frame = simulate_study().iloc[:, [0, 1, 5, 3, 4, 2, 6, 7]].set_axis(NAMES, axis=1)
    frame = frame.mask(np.random.default_rng(1).random(frame.shape) < missing_fraction)
    for result in (compare_groups(frame), pf.compare_model(frame, SHEET, "~ group", CONTRAST)):
        assert result.sample_check.mislabelled == ["KO_3", "WT_2"]
        assert "'KO_3', 'WT_2' resemble the other group" in result.notes()[0]


def test_modelled_batch_is_not_a_wrong_label():
    batch = np.array([0, 0, 0, 1, 1, 1, 1, 0])
    frame = simulate_study(change=0) + np.random.default_rng(1).normal(0, 3, (300, 1)) * batch
    assert compare_groups(frame).sample_check.mislabelled == ["KO_4", "WT_4"]
    adjusted = pf.compare_model(frame, SHEET | {"batch": batch}, "~ group + batch", CONTRAST)
    assert adjusted.sample_check.mislabelled == []


def test_outlier_is_named_but_a_noisy_group_is_not():
    assert compare_groups(simulate_study(sd=np.r_[1, 5, [1] * 6])).sample_check.outliers == ["KO_2"]
    assert compare_groups(simulate_study(sd=np.repeat([5, 1], 4))).sample_check.notes() == []


def test_outlier_does_not_hide_a_swapped_pair():
    values = np.random.default_rng(1).normal(size=(500, 20))
    values[:100, :10] += 2
    values[:, 5] *= 5
    values[:, [7, 12]] = values[:, [12, 7]]
    check = pf.compare(values[:, :10], values[:, 10:]).sample_check
    assert (check.outliers, check.mislabelled) == (["case 6"], ["case 8", "control 3"])


def test_clean_studies_are_rarely_flagged():
    checks = (
        pf.SampleCheck(NAMES, SHEET["group"], simulate_study(seed, change=seed % 4).to_numpy())
        for seed in range(100)
    )
    assert sum(bool(check.notes()) for check in checks) <= 2


def test_components_match_the_singular_value_decomposition():
    values = simulate_study().to_numpy()
    check = pf.SampleCheck(NAMES, SHEET["group"], values)
    centred = values - values.mean(axis=0) - values.mean(axis=1, keepdims=True) + values.mean()
    variances = centred.var(axis=1, ddof=1, keepdims=True)
    scaled = centred / np.sqrt(variances + np.median(variances))
    _, singular, vectors = np.linalg.svd(scaled / len(values) ** 0.5, full_matrices=False)
    assert_allclose(abs(check.components), abs(vectors.T * singular)[:, :2], atol=1e-10)
    assert_allclose(check.explained_variance, (singular**2 / sum(singular**2))[:2])


def test_checks_ignore_an_empty_sample_and_later_changes_to_the_input():
    values = simulate_study(sd=np.r_[1, 5, [1] * 6]).to_numpy().copy()
    values[:, 7] = np.nan
    check = pf.compare(values[:, :4], values[:, 4:]).sample_check
    values[:] = 0
    assert check.outliers == ["case 2"]
    assert np.isnan(check.components[:, 0]).tolist() == [False] * 7 + [True]


def test_command_names_swapped_samples_and_plots_them(tmp_path):
    frame = simulate_study().iloc[:, [0, 1, 5, 3, 4, 2, 6, 7]].set_axis(NAMES, axis=1)
    output = run_command(frame, tmp_path, "--plot", "pca", tmp_path / "p.svg").output
    assert "'KO_3', 'WT_2' resemble the other group" in output
    assert "resembles the other group" in (tmp_path / "p.svg").read_text()
    with pytest.raises(ValueError, match="a table of estimates has no samples"):
        pf.plots.principal_components(pf.compare_estimates([1.0, 2.0], 1.0, 10))


def test_technical_duplicates_stop_and_are_averaged_on_request():
    units = simulate_study(change=0).to_numpy()
    runs = np.repeat(units, 2, axis=1) + np.random.default_rng(1).normal(0, 0.3, (300, 16))
    frame = pd.DataFrame(runs, columns=[f"{name}{run}" for name in NAMES for run in "ab"])
    groups = {"case": "KO*", "control": "WT*"}
    with pytest.raises(ValueError, match=r"\('KO_1a', 'KO_1b'\), \('KO_2a'.*replicates=\"auto\""):
        pf.read_study(frame, **groups)
    study = pf.read_study(frame, **groups, replicates="auto")
    assert_allclose(study.values, runs.reshape(300, 8, 2).mean(axis=2))
    study = pf.read_study(frame, **groups, replicates="none")
    assert len(pf.compare(study.case, study.control).sample_check.replicates) == 8
    assert pf.read_study(simulate_study(), **groups, replicates="auto").n_case == 4
    with pytest.raises(ValueError, match="requires case="):
        pf.read_study(frame, replicates="auto")


def test_one_group_features_are_listed_by_abundance(tmp_path):
    frame = simulate_study()[:8]
    frame.iloc[1] = [30, 32, *[np.nan] * 6]
    frame.iloc[4] = [*[40] * 4, *[np.nan] * 4]
    frame.iloc[6] = [*[np.nan] * 7, 35]
    for result in (compare_groups(frame), pf.compare_model(frame, SHEET, "~ group", CONTRAST)):
        features = result.one_group_features
        assert (features.rows.tolist(), features.mean.tolist()) == ([4, 6, 1], [40, 35, 31])
        assert features.detected.tolist() == [4, 1, 2]
        assert repr(features).split()[4:10] == ["4", "case", "40", "4", "of", "4"]
    output = run_command(frame, tmp_path, "--out", tmp_path / "o.csv").output
    assert "(2 of 2): id mean detected in g4 40 4 of 4 g1 31 2 of 4" in " ".join(output.split())
    ranks = pd.read_csv(tmp_path / "o.csv", index_col=0)["one_group_rank"].dropna()
    assert ranks.to_dict() == {"g1": 2, "g4": 1, "g6": 1}


def test_withheld_rows_have_a_distinct_status(tmp_path):
    rng = np.random.default_rng(0)
    means = np.exp(rng.normal(3, 2.5, (200, 1))) * (np.arange(200) < 120)[:, None]
    counts = pd.DataFrame(rng.poisson(means * np.repeat([1.5, 1], 4)), columns=NAMES, dtype=float)
    counts.iloc[-1] = np.nan
    counts = counts.rename(index="g{}".format)
    options = "--transform", "shifted-log", "--normalise", "median", "--out", tmp_path / "o.csv"
    assert run_command(counts, tmp_path, *options).exit_code == 0
    study = pf.read_study(
        counts, case="KO", control="WT", transform="shifted-log", normalise="median"
    )
    status = pf.compare(study.case, study.control).status
    assert_array_equal(status, pd.read_csv(tmp_path / "o.csv")["status"])
    is_withheld = np.isnan(study.values).all(axis=1) & counts.notna().any(axis=1)
    assert is_withheld.any()
    assert_array_equal(status == "values withheld by normalisation", is_withheld)
    assert status[-1] == "no values"


@pytest.mark.parametrize(
    ("sd_ratio", "feature_count", "is_pooled"),
    [(1.3, 300, True), (2, 300, False), (0.5, 300, False), (3, 99, True), (3, 100, False)],
)
def test_equal_sizes_pool_unless_spreads_differ(sd_ratio, feature_count, is_pooled):
    frame = simulate_study(sd=np.repeat([sd_ratio, 1], 4))[:feature_count]
    pooled = stats.ttest_ind(frame.iloc[:, :4], frame.iloc[:, 4:], axis=1).statistic
    result = compare_groups(frame)
    assert (result.variance_ratio is None) == np.allclose(result.t, pooled) == is_pooled
    assert_allclose(compare_groups(frame, equal_variances=True).t, pooled)
    assert_allclose(pf.compare_model(frame, SHEET, "~ group", CONTRAST).t, result.t)


@pytest.mark.parametrize("moderate", [False, True])
def test_exchanging_groups_of_one_size_only_changes_the_sign(moderate):
    frame = simulate_study(sd=np.repeat([3, 1], 4))
    forward = compare_groups(frame, moderate=moderate)
    assert_allclose(compare_groups(frame.iloc[:, ::-1], moderate=moderate).t, -forward.t)
    sheet = SHEET | {"age": [3, 1, 4, 1, 5, 9, 2, 6]}
    first, second = (
        pf.compare_model(frame, sheet, "~ group + age", contrast, moderate=moderate)
        for contrast in (CONTRAST, ("group", "WT", "KO"))
    )
    assert first.variance_ratio.sd_ratio > 1.5
    assert_allclose(first.t, -second.t)
