"""A labelled argument in another order is aligned or rejected, never matched by position."""

import numpy as np
import pandas as pd
import pytest

import priorfree as pf

NAMES = list("abc")
COUNTS = pd.DataFrame([[2, 6, 12], [5, 5, 10]], columns=NAMES)
POINT = pd.Series([0.1, 0.3, 0.6], NAMES)
COVARIANCE = pd.DataFrame([[1, 0.5, 0], [0.5, 2, 0], [0, 0, 9]], NAMES, NAMES)
SIDE, SIDE_WEIGHTS = pd.Series([0.5, 3.0, -1.0], NAMES), pd.Series([0.01, 0.1, 0.05], NAMES)
counts, vector = pf.Multinomial(20, 3), pf.MultivariateNormal(COVARIANCE, 20)
unlabelled = pf.MultivariateNormal(COVARIANCE.to_numpy(), 20)
studies = pf.Normal(pd.Series([1, 0.5, 2, 3], ["focus", *NAMES]), 9)


@pytest.mark.parametrize(
    ("argument", "compute"),
    [
        (POINT, lambda x: pf.information(COUNTS, counts, null=x).bits),
        (POINT, lambda x: pf.information(COUNTS.iloc[0], counts, alternative=x).bits),
        (POINT, lambda x: pf.e_values(COUNTS, counts, null=x)),
        (POINT, lambda x: pf.information(COUNTS, counts, pseudo_statistic=x * 20).bits),
        (POINT, lambda x: pf.information(COUNTS, counts).bits_at(x * 20, 1)),
        (POINT, lambda x: pf.information(COUNTS, unlabelled, null=x).bits),
        (POINT, lambda x: pf.information(COUNTS, unlabelled, null=pf.Equal(x)).bits),
        (POINT, lambda x: pf.information(COUNTS.to_numpy(), vector, null=x).bits),
        (POINT, lambda x: pf.complexity(counts, side=COUNTS, region=x).bits),
        (POINT, lambda x: pf.simulation.evidence_probabilities(vector, x * 20, trials=500).strong),
        (COVARIANCE, lambda x: pf.MultivariateNormal(x, 20).covariance),
        (
            pd.Series({"mean": 1.0, "variance": 2.0}),
            lambda x: pf.information([[1.5, 3]], pf.NormalSample(9), null=x).bits,
        ),
        (SIDE_WEIGHTS, lambda x: pf.complexity(pf.Normal(1, 9), side=SIDE, side_weights=x).bits),
        (SIDE, lambda x: pf.complexity(studies, side=x).bits),
        (SIDE, lambda x: pf.simulation.evidence_probabilities(studies, 3, side=x).strong),
        (
            SIDE_WEIGHTS,
            lambda x: (
                pf.checks.minimax(pf.Binomial(3), side=SIDE.abs() // 1, side_weights=x).table.regret
            ),
        ),
    ],
)
def test_result_is_invariant_to_label_order(argument, compute):
    expected = compute(argument.to_numpy())
    assert np.array_equal(compute(argument), expected)
    assert np.array_equal(compute(argument.iloc[::-1]), expected)


def test_columns_out_of_family_order_raise():
    with pytest.raises(ValueError, match=r"family's order, \['a', 'b', 'c'\]"):
        pf.information(COUNTS[list("cab")], vector)
    with pytest.raises(ValueError, match=r"family's order, \['mean', 'variance'\]"):
        pf.information(pd.DataFrame({"variance": [2.0], "mean": [1.0]}), pf.NormalSample(9))
    with pytest.raises(ValueError, match="only one of them has"):
        pf.information(COUNTS, counts, null=POINT.rename({"a": "z"}))
