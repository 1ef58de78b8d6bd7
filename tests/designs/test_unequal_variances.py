import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, special, stats

import priorfree as pf

NAN = np.nan
A_B = ("group", "A", "B")


def make_study(features, m, n, ratio=3.0, spread=0.0, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(features, m + n)) * np.sqrt(6 / rng.chisquare(6, (features, 1)))
    values[:, :m] *= ratio * np.exp(spread * rng.normal(size=(features, 1)))
    return values, {"group": list("A" * m + "B" * n), "x": rng.normal(size=m + n)}


def analyse(values, sheet, formula="~ group", **options):
    return pf.compare_model(values, sheet, formula, A_B, weights="null", **options)


def log_bias(df):
    return special.digamma(df / 2) - np.log(df / 2)


def log_variance(df):
    return special.polygamma(1, df / 2)


@pytest.mark.parametrize("moderate", [False, True])
@pytest.mark.parametrize(("m", "n", "spread"), [(2, 9, 1.0), (5, 20, 0.0), (300, 700, 0.3)])
def test_t_matches_posterior_on_fine_grid(m, n, spread, moderate):
    case, control = np.hsplit(make_study(60, m, n, spread=spread)[0], [m])
    result = pf.compare(case, control, moderate=moderate, weights="null")
    first, second, d1, d2 = case.var(axis=1, ddof=1), control.var(axis=1, ddof=1), m - 1, n - 1
    z, v = np.log(first / second) - log_bias(d1) + log_bias(d2), log_variance(d1) + log_variance(d2)
    tau = np.sqrt(max(z.var(ddof=1) - v, 0) + (z.var(ddof=1) + 6 * v) / 60)
    ratio = result.variance_ratio
    assert_allclose([ratio.sd_ratio, ratio.spread], [np.exp(z.mean() / 2), tau / 2])
    if moderate:
        alone = pf.compare_one_sample(control, moderate=True, weights="null")
        second, d2 = n * alone.se**2, alone.df[0]

    rho, nu = np.exp(z.mean() + tau * np.linspace(-9, 9, 4001))[:, np.newaxis], d1 + d2
    mass = stats.f.pdf(first / second / rho, d1, d2) / rho
    mass *= stats.norm.pdf(np.log(rho), z.mean(), tau)
    mass /= mass.sum(axis=0)
    log_q = np.log((d1 * first / rho + d2 * second) * (rho / m + 1 / n) / nu)
    mean = (mass * log_q).sum(axis=0)
    added = (mass * (log_q - mean) ** 2).sum(axis=0).mean()
    df = optimize.brentq(lambda df: log_variance(df) - log_variance(nu) - added, 0.5, nu)
    df = round(df, 1 if df < 30 else 0)
    assert_allclose(result.df, df)
    se = np.exp((mean - log_bias(nu) + log_bias(df)) / 2)
    assert_allclose(result.t, (case.mean(axis=1) - control.mean(axis=1)) / se, rtol=1e-4)
    family = pf.FoldedT(df, np.sqrt(m * n / (m + n)), m + n)
    assert_allclose(result.bits, pf.information(result.t, family).bits, atol=1e-9)


def test_few_features_get_welchs_t():
    case, control = np.hsplit(make_study(9, 4, 11)[0], [4])
    result = pf.compare(case, control)
    assert_allclose(result.t, stats.ttest_ind(case, control, axis=1, equal_var=False).statistic)
    assert_allclose(result.df, 1 / ((11 / 15) ** 2 / 3 + (4 / 15) ** 2 / 10))
    assert result.variance_ratio is None
    assert "Welch's t" in result.notes()[0]


@pytest.mark.parametrize("missing", [None, 0, 9])
def test_with_covariates_the_squared_standard_error_is_unbiased(missing):
    """se² is a quadratic form in the errors, so its mean is a sum over any basis of them."""
    sheet = make_study(1, 5, 9)[1]
    present, sd = np.arange(14) != missing, np.repeat([30.0, 1.0], [5, 9])
    design = np.column_stack([np.ones(14), sheet["x"], np.arange(14) < 5])[present]
    truth = np.sum((np.linalg.pinv(design)[-1] * sd[present]) ** 2)
    basis = np.full((present.sum(), 14), NAN)
    basis[:, present] = stats.ortho_group.rvs(present.sum(), random_state=0) * sd[present]
    parts = [analyse(rows, sheet, "~ group + x").se for rows in np.array_split(basis, 2)]
    assert np.sum(np.concatenate(parts) ** 2) == pytest.approx(truth, rel=1e-10)


@pytest.mark.parametrize("moderate", [False, True])
@pytest.mark.parametrize("formula", ["~ group", "~ group + x"])
@pytest.mark.parametrize(("m", "n"), [(5, 20), (3, 30)])
def test_far_tail_is_calibrated_with_missing_values_and_covariates(m, n, formula, moderate):
    values, sheet = make_study(4_000, m, n)
    values[np.random.default_rng(1).random(values.shape) < 0.01] = NAN
    result = analyse(values, sheet, formula, moderate=moderate)
    assert np.sum(result.p_value < 0.005) < 35  # 20 are expected
    assert 150 < np.sum(result.p_value < 0.05) < 250
    assert result.variance_ratio.sd_ratio == pytest.approx(3, rel=0.07)


@pytest.mark.parametrize("moderate", [False, True])
@pytest.mark.parametrize("features", [6, 40])
def test_a_model_a_slope_and_swapped_groups_agree(features, moderate):
    values, sheet = make_study(features, 4, 9)
    values[0, 0] = values[1, :3] = values[2, 4:] = values[3, 5:8] = NAN
    values[4] = 7
    options = {"moderate": moderate, "weights": "null"}
    expected = pf.compare(values[:, :4], values[:, 4:], **options)
    slope = pf.compare_model(values, {"a": [1] * 4 + [0] * 9}, "~ a", "a", **options)
    for result in (analyse(values, sheet, moderate=moderate), slope):
        assert_array_equal(result.status, expected.status)
        assert_allclose([result.t, result.df], [expected.t, expected.df], rtol=1e-9)
    swapped = pf.compare(values[:, 4:], values[:, :4], **options)
    assert_allclose(swapped.t, -expected.t, rtol=1e-12)
    if features > 10:
        assert swapped.variance_ratio.sd_ratio * expected.variance_ratio.sd_ratio == pytest.approx(
            1
        )


@pytest.mark.parametrize("moderate", [False, True])
def test_constant_group_does_not_affect_other_features(moderate):
    values, sheet = make_study(200, 3, 8)
    more = np.vstack([values, np.zeros((50, 11))])
    assert_allclose(
        analyse(more, sheet, moderate=moderate).t[:200], analyse(values, sheet, moderate=moderate).t
    )
    assert not moderate or analyse(more, sheet, moderate=True).prior.constant_features == 50
    values[0, :3], values[1, 3:] = 0.1, 0.1
    result = analyse(values, sheet, moderate=moderate)
    assert np.isfinite(result.bits).all()
    assert result.variance_ratio.features == 198


def test_the_size_of_a_group_counts_samples_that_have_values():
    case, control = np.hsplit(make_study(300, 6, 6)[0], [6])
    case /= 3  # With equal spreads, only the sizes decide the test.
    assert "pooled" in pf.compare(case, control).describe()["test"]
    case[:-1, 3:] = NAN
    assert "pooled" in pf.compare(case, control).describe()["test"]
    case[-1, 3:] = NAN
    result = pf.compare(case, control)
    assert_allclose(result.t, pf.compare(case[:, :3], control).t)
    assert f"{result.variance_ratio.sd_ratio:.3g} times the control's" in result.notes()[0]


@pytest.mark.parametrize("moderate", [False, True])
def test_pairs_with_an_unmatched_sample_get_the_paired_t(moderate):
    values, sheet = make_study(30, 5, 6)
    sheet["subject"] = list("abcdeabcdef")
    paired = pf.compare(values[:, :5], values[:, 5:10], paired=True, moderate=moderate)
    assert_allclose(analyse(values, sheet, "~ subject + group", moderate=moderate).t, paired.t)


def test_blocks_of_one_case_and_two_controls_get_the_exact_t_of_their_differences():
    values, sheet = make_study(30, 4, 8, spread=1.0)
    sheet["block"] = list("abcd") * 3
    values[-1, 8:] = NAN
    differences = values[:, :4] - np.nanmean([values[:, 4:8], values[:, 8:]], axis=0)
    exact = stats.ttest_1samp(differences, 0, axis=1).statistic
    few = analyse(values[-5:], sheet, "~ block + group")
    assert_allclose([few.t, few.df], [exact[-5:], [3] * 5])
    for moderate in (False, True):
        assert np.isfinite(analyse(values, sheet, "~ block + group", moderate=moderate).bits).all()


def test_only_the_contrasted_groups_are_fitted():
    values, sheet = make_study(20, 4, 4)
    pools = np.hstack([values, np.full((20, 3), 0.01) * [1, 2, 3]])
    wider = {"group": [*sheet["group"], "QC", "QC", "QC"], "x": [*sheet["x"], NAN, 0, 0]}
    result = analyse(pools, wider, "~ group + x")
    assert_allclose(result.t, analyse(values, sheet, "~ group + x").t)
    assert any("'QC'" in note and "equal_variances=True" in note for note in result.notes())
    assert_array_equal(analyse(pools, wider, equal_variances=True).df, 8)


def test_a_single_case_is_unscored_with_moderation_too():
    result = pf.compare(*np.hsplit(make_study(20, 1, 5)[0], [1]), moderate=True)
    assert set(result.status) == {"fewer than two values in a group"}


def test_a_result_can_be_pickled():
    result = pf.compare(*np.hsplit(make_study(20, 3, 5)[0], [3]), moderate=True)
    copy = pickle.loads(pickle.dumps(result))  # noqa: S301
    assert copy.notes() == result.notes()
    assert copy.to_frame().equals(result.to_frame())
