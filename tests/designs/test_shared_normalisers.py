"""A Comparison with null weights computes its e-values from the normalisers of its bits."""

import numpy as np
import pytest

import priorfree as pf


@pytest.mark.parametrize("options", [{}, {"method": "approximate"}, {"weights": "others"}])
def test_comparison_e_values_equal_those_computed_separately(options):
    t, options = np.array([0.0, -2.5, np.nan, 6.0]), {"weights": "null"} | options
    for result in (
        pf.compare_statistics(t, df=[4, 7.5, 9, 30], scale=2, n=12, **options),
        pf.compare_estimates(t, se=[1, 2, 3, 0.5], n=12, **options),
    ):
        expected = pf.e_values(result.statistics, result.family)
        np.testing.assert_allclose(result.log2_e_value, expected, rtol=0, atol=1e-12)
