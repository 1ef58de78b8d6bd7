import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.stats.meta_analysis import combine_effects

import priorfree as pf

EFFECTS = np.array([-0.3, -0.1, -0.25, 0.05, -0.2])
SE, SIZES = np.array([0.2, 0.1, 0.15, 0.3, 0.12]), np.array([100, 400, 180, 45, 280])


@given(st.integers(0, 2**32), st.integers(2, 30), st.sampled_from([0, 2]))
@settings(max_examples=20, derandomize=True, deadline=None)
def test_common_effect_and_q_match_statsmodels(seed, count, between_sd):
    rng = np.random.default_rng(seed)
    se = rng.uniform(0.2, 2, count)
    estimates = rng.normal(0.5, np.hypot(se, between_sd))
    pooled, expected = pf.pool_estimates(estimates, se, 50), combine_effects(estimates, se**2)
    homogeneity = expected.test_homogeneity()
    assert_allclose(
        [pooled.effect, pooled.se, pooled.q, pooled.q_p_value, pooled.i_squared],
        [
            expected.mean_effect_fe,
            expected.sd_eff_w_fe,
            expected.q,
            homogeneity.pvalue,
            max(expected.i2, 0),
        ],
    )
    assert_allclose(pooled.columns()["pooling_weight"], expected.weights_rel_fe)
    interval = expected.conf_int(0.1)[0] if homogeneity.pvalue >= 0.05 else [np.nan] * 2
    assert_allclose(pooled.confidence_interval(0.9), interval)
    assert ("The studies disagree" in repr(pooled)) == (homogeneity.pvalue < 0.05)


def test_bits_match_the_closed_form_for_the_total_sample_size():
    pooled, n = pf.pool_estimates(EFFECTS, SE, SIZES), SIZES.sum()
    z = (EFFECTS / SE**2).sum() / np.sqrt((SE**-2).sum())
    assert_allclose(pooled.bits, ((z * n / (n + 1)) ** 2 - np.log1p(n)) / np.log(4))


def test_running_e_value_is_the_bayes_factor_of_a_unit_information_prior():
    expected = []
    for count in range(1, 6):
        covariance = np.diag(SE[:count] ** 2)
        alternative, null = (
            stats.multivariate_normal(cov=covariance + variance).pdf(EFFECTS[:count])
            for variance in (SIZES[0] * SE[0] ** 2, 0)
        )
        expected.append(alternative / null)
    assert_allclose(pf.pool_estimates(EFFECTS, SE, SIZES).running.e_value, expected)


def test_unscored_studies_do_not_change_the_result():
    estimates = pd.Series([np.nan, 9, *EFFECTS], list("abcdefg"))
    pooled = pf.pool_estimates(estimates, [1, 0, *SE], [5, 5, *SIZES])
    expected = pf.pool_estimates(EFFECTS, SE, SIZES)
    assert pooled.summary() == expected.summary()
    frame = pooled.to_frame()
    assert frame["status"][:2].tolist() == ["missing estimate", "no variance"]
    assert_allclose(frame["running_e_value"], [1, 1, *expected.running.e_value])
    assert list(pooled.running.labels) == list("abcdefg")
    assert "Not pooled: 2 rows" in pooled._repr_html_()
    with pytest.raises(ValueError, match=r"at least 2 studies.*got 1"):
        pf.pool_estimates([1, np.nan], 1, 9)


def test_side_applies_to_the_p_value_and_the_running_e_value():
    less, greater = (pf.pool_estimates(EFFECTS, SE, SIZES, side=s) for s in ("less", "greater"))
    assert_allclose([less.p_value, greater.p_value], stats.norm.cdf([less.z, -less.z]))
    assert less.running.e_value[-1] > 10 * greater.running.e_value[-1]


def test_null_of_ratios_is_given_and_described_as_ratios():
    pooled = pf.pool_estimates(EFFECTS, SE, SIZES, null=(0.8, 1.25), log_ratios=True)
    assert_allclose(
        pooled.bits, pf.pool_estimates(EFFECTS, SE, SIZES, null=np.log([0.8, 1.25])).bits
    )
    assert pooled.running is None
    assert pooled.common.describe()["null"] == "0.8 ≤ exp(θ) ≤ 1.25"
    assert float(pooled.summary()["common ratio"]) == pytest.approx(np.exp(pooled.effect), 1e-3)


def test_summary_measures_z_from_the_null():
    # The common effect is 1.2, with a standard error of 0.1.
    arguments = [1.1, 1.3, 1.2, 1.2], 0.2, 30
    assert pf.pool_estimates(*arguments, null=1.0).summary()["z"] == "2.00, p = 0.046"
    ratios = pf.pool_estimates(*arguments, null=np.e, log_ratios=True)
    assert ratios.summary()["z"] == "2.00, p = 0.046"
    assert "z" not in pf.pool_estimates(*arguments, null=(-1, 1)).summary()
