"""Hypotheses that are unions of intervals."""

import numpy as np
import pytest
from closeness import assert_close

import priorfree as pf

INF = np.inf
T = np.array([2.4, 0.3, 1.1, 3.0])


@pytest.mark.parametrize(
    ("t", "family", "options"),
    [
        (T, pf.Normal([1, 2, 0.5, 1], [4, 9, 5, 7]), {"null": [(-INF, -1), (2, INF)]}),
        (T, pf.Normal(0.1, 9), {"alternative": [(-40, -39), (1, 1), (2, 2.5), (30, 31)]}),
        (T[:2], pf.FoldedT(INF, 1, 5), {"null": [(0, 0.2), (1, 1)], "alternative": (2, 3)}),
        ([7, 0, 2], pf.Binomial(9), {"null": [(0.1, 0.2), (0.6, 0.7)]}),
    ],
)
def test_unions_of_intervals_equal_reference(t, family, options):
    expected = pf.reference.information(t, family, 0, weights="others", **options)
    assert_close(pf.information(t, family, weights="others", only=0, **options).bits, expected)


def test_equal_sets_give_equal_bits():
    def compute_bits(family, null):
        return pf.information([-0.2, 0.2], family, null=null).bits

    normal, folded = pf.Normal(0.3, 9), pf.FoldedT.two_sample(9, 9)
    assert np.array_equal(compute_bits(normal, [(1, 3), 2, (0, 1.5)]), compute_bits(normal, (0, 3)))
    outside = [(-INF, -1), (1, INF)]
    assert np.array_equal(compute_bits(folded, outside), compute_bits(folded, (1, INF)))
    assert_close(*compute_bits(normal, outside))
    assert np.isnan(pf.information([1], normal, null=(-5, 5), alternative=(0, 1)).ceiling[0])
