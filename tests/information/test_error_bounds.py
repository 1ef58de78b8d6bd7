"""`error` bounds the distance to the true bits."""

import numpy as np
import pytest
from scipy import special

import priorfree as pf
from priorfree._numerics import acceleration


def sum_poisson_bits(focus_count, side_count, exposure, n, low, high):
    """Compute equation (7) for two counts, term by term."""
    t, w = np.arange(20_000.0), n / (n + 1)
    pooled = w * t + (1 - w) * side_count

    def maximise(min_rate, max_rate):
        mean = pooled.clip(min_rate * exposure, max_rate * exposure)
        return special.xlogy(pooled, mean) - mean - w * special.gammaln(t + 1)

    logs = np.maximum(maximise(0, low), maximise(high, np.inf)), maximise(low, high)
    alternative, null = (log[focus_count] - special.logsumexp(log) for log in logs)
    return (alternative - null) / np.log(2)


@pytest.mark.parametrize("counts", [(0, 0), (1, 0), (3, 1)])
@pytest.mark.parametrize(("exposure", "n"), [(0.4, 30), (0.01, 60), (2.0, 45)])
def test_error_bounds_long_sums_with_kinks_near_zero(counts, exposure, n):
    evidence = pf.information(counts, pf.Poisson(exposure, n), null=(0.5, 1.5), weights="others")
    expected = sum_poisson_bits(*counts, exposure, n, 0.5, 1.5)
    assert abs(evidence.bits[0] - expected) <= evidence.error[0] < 1e-10


@pytest.mark.parametrize("family", [pf.FoldedT(6.5, 1.4, 9), pf.NoncentralT(8, 1.5, 10)])
def test_multiprecision_side_table_equals_direct_sum(family, monkeypatch):
    def compute_evidence():
        t = ["-1.25", "0.5", "-3"]
        return pf.information(t, family, weights="others", only=0, dps=14)

    tabulated = compute_evidence()
    monkeypatch.setattr(acceleration, "ENABLED", False)
    direct = compute_evidence()
    assert 0 < abs(tabulated.bits[0] - direct.bits[0]) <= tabulated.error[0] < 1e-14
    assert abs(tabulated.theta_hat[0] - direct.theta_hat[0]) < 1e-14


@pytest.mark.parametrize("seed", range(6))
def test_normal_closed_form_over_intervals_equals_quadrature(seed):
    rng = np.random.default_rng(seed)
    se = 10 ** rng.uniform(-2, 2, 3)
    t, bounds = rng.standard_t(2, 3) * se, np.sort(rng.standard_t(2, 4)) * se[seed % 3]
    null = [
        [tuple(bounds[:2])],
        [tuple(bounds[:2]), tuple(bounds[2:])],
        [(bounds[0], bounds[0]), bounds[2:]],
    ]
    options = {"null": null[seed % 3], "weights": ["others", "null"][seed % 2], "only": 0}
    evidence, precise = (pf.information(t, pf.Normal(se, 12), dps=d, **options) for d in (None, 17))
    assert (
        abs(evidence.bits[0] - precise.bits[0])
        <= evidence.error[0]
        < 1e-11 * (1 + abs(evidence.bits[0]))
    )


def test_error_covers_curvature_that_an_outlier_changes_near_zero():
    t = np.append(np.linspace(0, 2, 3000), [1e11, 5e11, 1e12])
    hypotheses = {"null": (0, 0.15), "alternative": (0.3, 0.95)}
    evidence = pf.information(t, pf.FoldedT(1e6, 1, 5000), weights="both", **hypotheses)
    scorer = evidence._scorer
    default, precise = (
        scorer._find_max(scorer.regions["null"], scorer._group, scorer._t, precise=is_precise)
        for is_precise in (False, True)
    )
    assert np.all(np.abs(default.value - precise.value) <= default.error + precise.error)
