import math

import numpy as np
import pandas as pd
import pytest

import priorfree as pf

NORMAL, FOLDED = pf.Normal(1, 5), pf.FoldedT.two_sample(3, 3)
AB = pd.Series([1, 2], ["a", "b"])


@pytest.mark.parametrize(
    ("constructor", "arguments", "message"),
    [
        (pf.Normal, ([1, -2], 5), "standard error se must be positive.*-2 at position 1"),
        (pf.Normal, (1, 0), "n must be a sample size"),
        (pf.Normal, ([1, 2], [3, 4, 5]), "mismatched lengths"),
        (pf.Normal, ("wide", 5), "se must be real numbers"),
        (pf.FoldedT, (0, 1, 5), "df must be positive"),
        (pf.FoldedT.two_sample, (1, 1), r"m \+ n must be at least 3"),
        (pf.FoldedT.two_sample, (2.5, 3), "m must be a whole number"),
        (pf.Binomial, (5, "total"), "statistic must be 'count' or 'sequence'"),
        (pf.Multinomial, (5, 10**8), "k must be one whole number"),
        (pf.MultivariateNormal, ([[1, 2], [2, 1]], 5), "positive definite"),
        (pf.MultivariateNormal, ([[1, 0.2], [0.1, 1]], 5), "symmetric"),
    ],
)
def test_invalid_family_parameters_raise(constructor, arguments, message):
    with pytest.raises(ValueError, match=message):
        constructor(*arguments)


@pytest.mark.parametrize(
    ("t", "family", "options", "message"),
    [
        ([], NORMAL, {}, "statistics is empty"),
        ([1, np.inf], NORMAL, {}, "must be finite"),
        ([[1, 2]], NORMAL, {}, "got shape"),
        ([1, 2, 3], pf.Normal([1, 2], 5), {}, "mismatched lengths: 3 statistics"),
        (AB, pf.Normal(pd.Series([1, 2], ["b", "c"]), 5), {}, "labels.*must match"),
        ([1, 2], NORMAL, {"weights": pf.Weights(share=1)}, "share must be from 0 to below 1"),
        ([1, 2], NORMAL, {"weights": pf.Weights(share=0.6)}, "w_ii ≥ w_ij, but row 0"),
        ([1, 2], NORMAL, {"weights": pf.Weights(share=[0.1] * 3)}, "one for each of the 2"),
        ([1, 2], NORMAL, {"weights": pf.Weights(lambda i: [1, 2, 3])}, "rows of 2 numbers"),
        ([1, 2], NORMAL, {"weights": lambda i: [1, 1]}, r"Weights\(function\)"),
        ([1], NORMAL, {"luckiness": 3}, "luckiness must be a function"),
        ([1], NORMAL, {"luckiness": math.cos}, "luckiness must take an array"),
        ([1], NORMAL, {"luckiness": np.cos, "dps": 20}, "cannot be used with dps"),
        ([1], NORMAL, {"luckiness": lambda x: np.log(x * x) - x * x}, "finite at the null"),
        ([1], NORMAL, {"null": [(0, 1), (2, 3, 4)]}, "a list of intervals"),
        ([1], "normal", {}, "family must be a Family"),
        ([1, 2], NORMAL, {"weights": [[0.4, 0.6], [0, 1]]}, "w_ii ≥ w_ij, but row 0"),
        ([1, 2], NORMAL, {"weights": [[1, -0.1], [0, 1]]}, "non-negative"),
        ([1, 2], NORMAL, {"weights": np.eye(3)}, "2 × 2 matrix"),
        ([1, 2], NORMAL, {"weights": np.ones((2, 2)), "method": "approximate"}, "not a matrix"),
        ([1], NORMAL, {"weights": "others"}, "at least two"),
        (
            [1, 2],
            NORMAL,
            {"pseudo_statistic": 1, "weights": "others"},
            "only with weights='null' or 'both'",
        ),
        ([1], NORMAL, {"null": (2, 1)}, "null is an empty hypothesis"),
        ([1], NORMAL, {"null": (-np.inf, np.inf)}, "alternative is an empty hypothesis"),
        ([1], FOLDED, {"alternative": (-np.inf, -1)}, "empty hypothesis"),
        ([1], FOLDED, {"null": (-1, 2)}, "must be within"),
        ([1], NORMAL, {"dps": 10_000}, "dps must be a whole number from 1 to 250"),
        ([1], NORMAL, {"only": [3]}, "only must be positions"),
        ([1.5], pf.Poisson(1, 3), {}, "whole numbers"),
        ([7], pf.Binomial(5), {}, "counts from 0 to n = 5"),
        ([-0.2], pf.Gamma(2, 3), {}, "not their logs"),
        ([[1, 2, 3]], pf.Multinomial(5, 3), {}, "total n = 5"),
        ([[10**7] * 3], pf.Multinomial(3 * 10**7, 3), {}, "n × k at most"),
    ],
)
def test_invalid_arguments_raise(t, family, options, message):
    with pytest.raises(ValueError, match=message):
        pf.information(t, family, **options)


@pytest.mark.parametrize(
    ("family", "options"),
    [
        (NORMAL, {"weights": np.eye(2)}),
        (NORMAL, {"weights": np.eye(2), "alternative": (0, np.inf)}),
        (FOLDED, {"weights": np.eye(2)}),
        (FOLDED, {"weights": np.full((2, 2), 0.2)}),
        (pf.Poisson(1, 5), {"weights": np.eye(2)}),
        (pf.Gamma(1, 5, "raw"), {}),
        (pf.Gamma(0.7, 5, "raw"), {"dps": 20}),
    ],
)
def test_infinite_normaliser_raises(family, options):
    with pytest.raises(pf.InfiniteNormaliserError, match="normaliser is infinite for θ"):
        pf.information([1, 2], family, **options)


def test_e_values_need_a_point_null():
    with pytest.raises(ValueError, match="point null"):
        pf.e_values([1], NORMAL, null=(0, 1))
