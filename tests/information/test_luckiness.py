"""Luckiness functions, against a closed form and the reference implementation."""

import numpy as np
import pytest
from closeness import assert_close
from scipy import stats

import priorfree as pf

INF = np.inf
T = np.array([2.4, 0.3, 1.1, 3.0])


def test_normal_luckiness_equals_closed_form():
    """The luckiness acts as a side statistic, so the alternative predicts N(0.5, 1 + 2²)."""
    options = {"weights": pf.Weights(share=0), "luckiness": lambda x: -((x - 0.5) ** 2) / 8}
    evidence = pf.information(T, pf.Normal(1, 9), **options)
    assert_close(evidence.bits, np.log2(stats.norm.pdf(T, 0.5, 5**0.5) / stats.norm.pdf(T)))
    assert_close(evidence.theta_hat, (4 * T + 0.5) / 5, 1e-6)
    assert_close(evidence.complexity, np.log2(5) / 2)
    separate = pf.complexity(pf.Normal(1, 9), luckiness=options["luckiness"])
    assert_close([separate.bits, separate.asymptotic], [np.log2(5) / 2, 1], 1e-7)


@pytest.mark.parametrize(
    ("t", "family", "luckiness"),
    [
        (T[:1], pf.FoldedT(INF, 1, 5), lambda x: -((x - 1) ** 2)),
        ([7, 0, 2], pf.Poisson(2, 4), lambda x: np.log(x) - x),
        (T, pf.Normal(1, 5), lambda x: np.logaddexp(-8 * (x - 3) ** 2, -8 * (x + 1) ** 2)),
    ],
)
def test_luckiness_equals_reference(t, family, luckiness):
    options = {"weights": "both", "luckiness": luckiness}
    expected = pf.reference.information(t, family, 0, **options)
    assert_close(pf.information(t, family, only=0, **options).bits, expected)
