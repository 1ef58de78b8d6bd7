"""`normalise_null=False`, whose denominator is the null density itself."""

import math

import numpy as np
import pytest
from scipy import stats

import priorfree as pf

CASES = {
    "normal": ([0.5, -2.0, 3.1], pf.Normal([1, 2, 0.5], [4, 9, 5]), 0.3),
    "folded t": ([0.5, 2.0, 4.1], pf.FoldedT.two_sample(3, 4), 0),
    "binomial": ([0, 5, 9], pf.Binomial([9, 12, 9]), 0.4),
    "multinomial": ([[1, 2, 3], [6, 0, 0]], pf.Multinomial(6, 3), [0.2, 0.3, 0.5]),
}


def test_matches_the_closed_form_of_the_normal():
    # With null weights, the alternative's density is Normal(0, 1 / (w (1 − w))).
    weight = 4 / 5
    expected = stats.norm.logpdf(0.5, 0, (weight * (1 - weight)) ** -0.5) - stats.norm.logpdf(0.5)
    evidence = pf.information([0.5], pf.Normal(1, 4), normalise_null=False)
    assert evidence.bits[0] == pytest.approx(expected / math.log(2), abs=1e-12)
    # Statomica 1.0 gives −1.170443, with its own quadrature.
    assert evidence.bits[0] == pytest.approx(-1.170443, abs=3e-6)
    precise = pf.information([0.5], pf.Normal(1, 4), normalise_null=False, dps=30)
    assert float(precise.bits[0]) == pytest.approx(expected / math.log(2), abs=1e-14)


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize(
    "options",
    [{}, {"weights": "others"}, {"weights": "both", "method": "approximate"}],
    ids=["null", "others", "approximate"],
)
def test_columns_are_consistent(name, options):
    t, family, null = CASES[name]
    default = pf.information(t, family, null=null, **options)
    evidence = pf.information(t, family, null=null, normalise_null=False, **options)
    log2_null = family.log_density(t, null) / math.log(2)
    np.testing.assert_allclose(evidence.bits, default.log2_density - log2_null, atol=1e-9)
    np.testing.assert_array_equal(evidence.null_complexity, 0)
    for column in ("complexity", "theta_hat", "log2_density"):
        np.testing.assert_allclose(getattr(evidence, column), getattr(default, column))
    assert evidence.bits_at(t[1], 1) == pytest.approx(evidence.bits[1], abs=1e-9)
    assert evidence.density(t[1], 1, "null", log2=True) == pytest.approx(log2_null[1])
    assert not (evidence.ceiling < evidence.bits - 1e-9).any()
    assert len(evidence.to_frame()) == len(t)


@pytest.mark.parametrize("alternative", [None, (0.5, 0.7), (0, 0.1)])
def test_ceiling_of_counts_is_the_maximum_over_the_support(alternative):
    options = {"null": 0.4, "alternative": alternative, "normalise_null": False}
    evidence = pf.information([3], pf.Binomial(9), **options)
    assert evidence.ceiling[0] == pytest.approx(evidence.bits_at(np.arange(10)).max())


def test_ceiling_of_the_folded_t_is_infinite_unless_unweighted():
    family = pf.FoldedT.two_sample(3, 3)
    assert pf.information([2], family, normalise_null=False).ceiling[0] == np.inf
    options = {"weights": pf.Weights(share=0), "alternative": (0, 3)}
    evidence = pf.information([2], family, normalise_null=False, **options)
    assert evidence.ceiling[0] == pf.information([2], family, **options).ceiling[0] < np.inf


@pytest.mark.parametrize("null", [(-1, 1), pf.Normal(2, 4)])
def test_rejects_a_null_that_is_not_a_point(null):
    with pytest.raises(ValueError, match="normalise_null=False needs a point null"):
        pf.information([1], pf.Normal(1, 4), null=null, alternative=(0, 5), normalise_null=False)


@pytest.mark.parametrize(
    "family", [pf.NoncentralChiSquared(9, 70**0.5, 70), pf.NoncentralF(9, 60, 70**0.5, 70)]
)
def test_e_values_are_finite_and_increasing_from_a_perfect_fit(family):
    t = np.r_[0, 1e-30, np.geomspace(1e-3, 40, 60)]
    log2_e = pf.e_values(t, family)
    assert np.isfinite(log2_e).all()
    assert (np.diff(log2_e) > -1e-12).all()
    ratio = pf.information(t, family, normalise_null=False).bits
    assert (log2_e <= ratio + 1e-12).all()
    np.testing.assert_allclose(log2_e[t > 8], ratio[t > 8])
