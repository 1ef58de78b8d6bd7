"""`complexity` against exact sums, closed forms and asymptotic expansions."""

import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from closeness import assert_close

import priorfree as pf


def test_binomial_equals_exact_fraction():
    n = 40
    terms = (math.comb(n, t) * t**t * (n - t) ** (n - t) for t in range(n + 1))
    total = Fraction(sum(terms), n**n)
    result = pf.complexity(pf.Binomial(n), dps=40)
    with mpmath.workdps(50):
        assert (
            abs(result.bits - mpmath.log(mpmath.mpf(total.numerator) / total.denominator, 2))
            < 1e-40
        )
        assert abs(result.asymptotic - mpmath.log(n * mpmath.pi / 2, 2) / 2) < 1e-20


@pytest.mark.parametrize("n", [10**6, 10**12])
def test_large_binomial_matches_asymptotic_expansion(n):
    root = math.sqrt(n * math.pi / 2)
    expected = root + 2 / 3 + root / (12 * n) - 4 / (135 * n)
    assert_close(pf.complexity(pf.Binomial(n)).bits, math.log2(expected), 1e-11)


def test_large_multinomial_matches_single_sum_formula():
    """Mononen and Myllymäki's sum of falling times rising factorials."""
    n, k = 10**6, 10**4
    j = np.arange(n)
    logs = np.cumsum(np.log((n - j) * (k - 1 + j) / (n * (j + 1.0))))
    expected = np.logaddexp(0, np.logaddexp.reduce(logs)) / math.log(2)
    assert_close(pf.complexity(pf.Multinomial(n, k)).bits, expected, 1e-11)


def test_bounded_normal_matches_closed_form():
    result = pf.complexity(pf.Normal(0.5, 9), region=(-1, 2))
    width = 3 / (0.5 * math.sqrt(2 * math.pi))
    assert_close([result.bits, result.asymptotic], np.log2([1 + width, width]), 1e-11)
    box = pf.complexity(pf.MultivariateNormal(np.eye(2) / 4, 9), region=(-1, 2))
    assert_close([box.bits, box.asymptotic], [2 * result.bits, 2 * result.asymptotic], 1e-11)


def test_box_region_uses_exact_covariance_with_dps():
    family = pf.MultivariateNormal([["2", "0"], ["0", "0.3"]], 5)
    result = pf.complexity(family, region=(0, 3), dps=25).bits
    with mpmath.workdps(30):
        sides = (1 + 3 / mpmath.sqrt(2 * mpmath.pi * mpmath.mpf(v)) for v in ("2", "0.3"))
        assert abs(result - mpmath.log(mpmath.fprod(sides), 2)) < 1e-25


@pytest.mark.parametrize(
    "family",
    [
        pf.Normal(1, 5),
        pf.FoldedT.two_sample(5, 5),
        pf.NoncentralT.two_sample(5, 5),
        pf.Poisson(3, 3),
        pf.Gamma(4, 4),
        pf.MultivariateNormal(np.eye(2), 5),
    ],
)
def test_infinite_normaliser_raises(family):
    with pytest.raises(pf.InfiniteNormaliserError):
        pf.complexity(family)


def test_complexity_with_side_equals_evidence_complexity():
    t, family = [0.3, 1.2, 2.5], pf.FoldedT.two_sample([4, 3, 9], 5)
    assert_close(
        pf.complexity(family, side=t[1:]).bits,
        pf.information(t, family, weights="others").complexity[0],
    )


@pytest.mark.parametrize(
    "make_case",
    [
        lambda n: (pf.Multinomial(n, 3), None),
        lambda n: (pf.Multinomial(n, 3), [[n // 5, 3 * n // 10, n // 2]]),
        lambda n: (pf.Multinomial(n, 3, "sequence"), [[0, n // 2, n // 2]]),
        lambda n: (pf.Binomial(n, "sequence"), [n // 5]),
        lambda n: (pf.Poisson(n, n), [2 * n]),
        lambda n: (pf.Gamma.exponential(n), [1.5]),
        lambda n: (pf.MultivariateNormal(np.array([[2, 1], [1, 3]]) / n, n), [[1, 2]]),
    ],
)
def test_exact_complexity_converges_to_asymptotic(make_case):
    results = (pf.complexity(family, side=side) for family, side in map(make_case, (100, 10_000)))
    coarse, fine = (abs(item.bits - item.asymptotic) for item in results)
    assert fine < min(coarse / 5, 0.02)


@pytest.mark.parametrize(
    ("family", "options", "message"),
    [
        (pf.Normal(1, 5), {"side_weights": 0.1}, "needs side statistics"),
        (pf.Normal(1, 5), {"side": [1], "side_weights": 2}, "w_ii ≥ w_ij"),
        (pf.Normal(1, 5), {"side": [np.nan]}, "must not be missing"),
        (pf.Normal([1, 2], 5), {"region": (0, 1)}, "one design"),
        (pf.Binomial(5), {"region": (0.5, 2)}, "region must be within"),
        (pf.Multinomial(5, 3), {"region": (0, 1)}, "region must be one point"),
    ],
)
def test_invalid_arguments_raise(family, options, message):
    with pytest.raises(ValueError, match=message):
        pf.complexity(family, **options)
