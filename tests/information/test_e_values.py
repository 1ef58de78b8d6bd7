"""The null expectation of e-values, and the weights that they accept."""

import numpy as np
import pytest
from closeness import assert_close
from scipy import stats

import priorfree as pf

T = np.array([2.4, 0.3, 1.1, 3.0])
RELATIVE = np.array([[9, 1, 0, 3], [2, 0, 2, 0], [0, 0, 5, 0], [1, 1, 1, 1.0]])


@pytest.mark.parametrize(
    "options",
    [
        {"alternative": (0.3, 1)},
        {"weights": pf.Weights(share=0)},
        {"weights": pf.Weights(share=0.3), "luckiness": lambda x: -5 * x, "pseudo_statistic": 2},
    ],
)
def test_e_values_have_unit_null_expectation(options):
    t = np.arange(13)
    e = 2 ** pf.e_values(t, pf.Binomial(12), null=0.3, **options)
    assert_close(e @ stats.binom.pmf(t, 12, 0.3), 1)


@pytest.mark.parametrize("weights", ["both", pf.Weights(RELATIVE)])
def test_e_values_reject_weights_on_other_comparisons(weights):
    with pytest.raises(ValueError, match="give nothing to the other comparisons"):
        pf.e_values(T, pf.Normal(1, 5), weights=weights)
