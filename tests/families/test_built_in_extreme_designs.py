"""Valid designs at which float64 overflows, underflows or loses its digits."""

import math
import pickle

import numpy as np
import pytest
from scipy import special, stats

import priorfree as pf


def test_correlation_with_others_weights_needs_no_retry():
    evidence = pf.information([0.43, 0.39], pf.Correlation([18, 17]), weights="others")
    np.testing.assert_allclose(evidence.bits, [-0.249585017, -0.639429989], atol=1e-9)
    assert not evidence._scorer.problem.ar.is_mpmath


@pytest.mark.parametrize(("shape", "n"), [(0.001, 5), (2, 1e10)])
def test_gamma_equals_its_closed_form(shape, n):
    # With a = w k, b = (1 − w) k and r = a t / (b t0), the alternative's density of log t is
    # r^a / (1 + r)^k / B(a, b), and the null's is (a t)^a exp(−a t) / Γ(a).
    t, a, b = 2.0, shape * n / (n + 1), shape / (n + 1)
    log_r = math.log(a * t / b) - special.digamma(shape) + math.log(shape)
    alternative = a * log_r - shape * np.logaddexp(0, log_r) - special.betaln(a, b)
    null = a * math.log(a * t) - a * t - special.gammaln(a)
    evidence = pf.information([t], pf.Gamma(shape, n))
    assert evidence.bits.dtype == evidence.complexity.dtype == np.float64
    assert evidence.bits[0] == pytest.approx((alternative - null) / math.log(2), abs=1e-10)
    assert pickle.loads(pickle.dumps(evidence)).theta_hat.dtype == np.float64  # noqa: S301


def test_negative_binomial_with_a_slow_tail_follows_its_asymptote():
    # The tail's decay rate is (size − 1) / (n + 1), so the normaliser is proportional to n.
    bits = [pf.information([3, 25], pf.NegativeBinomial(2, n), null=5).bits for n in (1e6, 1e7)]
    np.testing.assert_allclose(bits[0] - bits[1], math.log2(10), atol=2e-5)


def test_only_a_family_that_accepts_dps_is_advised_to_use_it():
    t, family = np.full(200, 0.5), pf.PValue(np.linspace(1e11, 1e12, 200))
    with pytest.raises(pf.AccuracyError, match="pass dps=15"):
        pf.information(t, family)
    with pytest.raises(pf.AccuracyError) as refusal:
        pf.information([1e15], pf.Normal(1, 5), null=1e15, luckiness=lambda theta: 1e15 + 0 * theta)
    assert "dps" not in str(refusal.value)


def test_density_on_a_circle_is_integrated_across_its_bounds():
    def log_density(t, theta):
        return 1000 * (np.cos(t - theta) - 1) - np.log(2 * np.pi * special.i0e(1000))

    circle = (-np.pi, np.pi)
    family = pf.Family.from_log_density(
        log_density, support=circle, parameter_range=circle, n=10, no_effect=0
    )
    t = [0.02, 0.1, -0.05]
    bits = pf.information(t, family, weights="others").bits
    # The von Mises differs from the normal by terms of order 1 / κ.
    normal = pf.information(t, pf.Normal(1000**-0.5, 10), weights="others").bits
    np.testing.assert_allclose(bits, normal, atol=0.02)


def test_large_two_by_two_tables_equal_direct_sums():
    rng = np.random.default_rng(0)
    n1, n2 = rng.integers(1200, 3000, (2, 9))
    first, second = rng.binomial(n1, 0.4), rng.binomial(n2, rng.uniform(0.3, 0.5, 9))
    family = pf.TwoByTwo(n1, n2, first + second)
    evidence = pf.information(first, family, weights="others")
    # One comparison alone has its normalisers summed term by term.
    direct = pf.information(first, family, weights="others", only=4)
    assert evidence.bits[4] == pytest.approx(direct.bits[0], abs=1e-9)
    total, n = first[4] + second[4], n1[4] + n2[4]
    logs = stats.hypergeom.logpmf(np.arange(total + 1), n, total, n1[4])
    expected = special.logsumexp(logs * n / (n + 1)) / math.log(2)
    unweighted = pf.information(first, family, weights=np.diag((n1 + n2) / (n1 + n2 + 1)))
    assert unweighted.null_complexity[4] == pytest.approx(expected, abs=1e-9)
