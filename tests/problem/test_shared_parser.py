"""The engine, `certified` and `reference` agree on every form of argument, valid or invalid."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import priorfree as pf
from priorfree._problem.weights import SCHEMES

INF = np.inf
LABELS = list("abc")
# The binomial is the default because its normalisers are short sums in all three implementations.
BINOMIAL = [5, 1, 3], pf.Binomial([6, 4, 5])
LABELLED = pd.Series(BINOMIAL[0], LABELS), BINOMIAL[1]
NORMAL = [1.7], pf.Normal(1, 5)
FOLDED = [2.5], pf.FoldedT.two_sample(3, 3)
MULTINOMIAL = [[3, 0, 1], [1, 2, 1]], pf.Multinomial(4, 3)
RELATIVE = np.array([[9, 2, 1], [1, 0, 1], [0, 3, 0]])
MATRIX = np.array([[0.9, 0.3, 0.05], [0.1, 1, 0], [0.2, 0.2, 0.8]])

IMPLEMENTATIONS = {
    "engine": lambda *data, **options: pf.information(*data, only=0, **options).bits[0],
    "certified": lambda *data, **options: pf.certified.information(*data, only=0, **options)[0],
    "reference": lambda *data, **options: pf.reference.information(*data, 0, **options),
}


def as_row(*weights):
    """Return options that give the first comparison these explicit weights."""
    return {"weights": [weights, [0, 1, 0], [0, 0, 1]]}


# Each case has the data, the options, and either the bits or equivalent options in a simpler form.
VALID = {
    "default null": (BINOMIAL, {}, {"null": 0.5, "alternative": (0, 1)}),
    "string": (BINOMIAL, {"null": "0.25"}, {"null": 0.25}),
    "fraction": (BINOMIAL, {"null": Fraction(1, 4)}, {"null": 0.25}),
    "degenerate interval": (BINOMIAL, {"null": (0.25, 0.25)}, {"null": 0.25}),
    "interval as list": (BINOMIAL, {"null": [0.2, 0.4]}, {"null": (0.2, 0.4)}),
    "null of each": (BINOMIAL, {"null": np.array([0.25, 0.5, 0.6])}, {"null": 0.25}),
    "null of each, as strings": (BINOMIAL, {"null": np.array(["0.25", "1", "0"])}, {"null": 0.25}),
    "null of each, with others": (
        BINOMIAL,
        {"null": np.array([0.25, 0.5, 0.6]), "weights": "both"},
        {"null": 0.25, "weights": "both"},
    ),
    "two nulls": (([5, 1], pf.Binomial(6)), {"null": np.array([0.2, 0.4])}, {"null": 0.2}),
    "labelled nulls": (
        LABELLED,
        {"null": pd.Series([0.6, 0.5, 0.25], LABELS[::-1])},
        {"null": 0.25},
    ),
    "infinite bound": (BINOMIAL, {"alternative": (0.5, INF)}, {"alternative": (0.5, 1)}),
    "overlapping union": (BINOMIAL, {"null": [(0.3, 0.6), (0.2, 0.4)]}, {"null": (0.2, 0.6)}),
    "union as array": (
        BINOMIAL,
        {"null": np.array([[0.7, 0.9], [0, 0.4]])},
        {"null": [(0, 0.4), (0.7, 0.9)], "alternative": [(0.4, 0.7), (0.9, 1)]},
    ),
    "point and interval": (
        NORMAL,
        {"null": [0, (1, 2)]},
        {"null": [(0, 0), (1, 2)], "alternative": [(-INF, 1), (2, INF)], "pseudo_statistic": 0},
    ),
    "null without no effect": (
        BINOMIAL,
        {"null": (0.1, 0.25)},
        {"null": (0.1, 0.25), "pseudo_statistic": 1.5},
    ),
    "symmetric folded union": (FOLDED, {"alternative": [(-2, -1), (1, 2)]}, 0.957498),
    "simplex point": (MULTINOMIAL, {"null": ["0.5", "0.25", "0.25"]}, {"null": [0.5, 0.25, 0.25]}),
    "point as dict": (
        MULTINOMIAL,
        {"null": {0: 0.5, 1: 0.25, 2: 0.25}},
        {"null": [0.5, 0.25, 0.25]},
    ),
    "empty dict": (MULTINOMIAL, {"alternative": {}}, {}),
    "unrestricted null": (
        MULTINOMIAL,
        {"null": {}, "alternative": [0.5, 0.25, 0.25]},
        {"null": {}, "alternative": [0.5, 0.25, 0.25], "pseudo_statistic": [3, 0, 1]},
    ),
    "null scheme": (BINOMIAL, {"weights": "null"}, {"weights": pf.Weights(share=1 / 7)}),
    "others scheme": (BINOMIAL, {"weights": "others"}, as_row(6 / 7, 1 / 14, 1 / 14)),
    "both scheme": (
        BINOMIAL,
        {"weights": "both"},
        {"weights": pf.Weights(np.ones((3, 3)), pseudo=1)},
    ),
    "added scheme": (
        BINOMIAL,
        {"weights": "mostly null"},
        {"weights": pf.Weights(np.ones((3, 3)), pseudo=6)},
    ),
    "zero share": (BINOMIAL, {"weights": pf.Weights(share=0)}, as_row(1, 0, 0)),
    "share of each": (
        BINOMIAL,
        {"weights": pf.Weights("others", [0.2, 0.1, 0])},
        as_row(0.8, 0.1, 0.1),
    ),
    "share function": (
        BINOMIAL,
        {"weights": pf.Weights("others", lambda n: 1.2 / n)},
        as_row(0.8, 0.1, 0.1),
    ),
    "relative matrix": (BINOMIAL, {"weights": pf.Weights(RELATIVE, 0.3)}, as_row(0.7, 0.2, 0.1)),
    "relative sparse matrix": (
        BINOMIAL,
        {"weights": pf.Weights(sparse.coo_array(RELATIVE), 0.3)},
        as_row(0.7, 0.2, 0.1),
    ),
    "row function": (
        BINOMIAL,
        {"weights": pf.Weights(lambda i: RELATIVE[i], 0.3)},
        as_row(0.7, 0.2, 0.1),
    ),
    "empty relative row": (BINOMIAL, {"weights": pf.Weights(np.eye(3))}, {"weights": "null"}),
    "sparse matrix": (BINOMIAL, {"weights": sparse.csr_array(MATRIX)}, as_row(*MATRIX[0])),
    "labelled matrix": (
        LABELLED,
        {"weights": pd.DataFrame(MATRIX, LABELS, LABELS).iloc[::-1, ::-1]},
        as_row(*MATRIX[0]),
    ),
    "labelled pseudo-statistics": (
        LABELLED,
        {"pseudo_statistic": pd.Series([1, 2, 4], LABELS[::-1])},
        {"pseudo_statistic": 4},
    ),
}

INVALID = [
    (BINOMIAL, {"alternative": (0.6, 0.2)}, "alternative is an empty hypothesis"),
    (NORMAL, {"alternative": (2, 1)}, "alternative is an empty hypothesis"),
    (NORMAL, {"null": INF}, "null is an empty hypothesis"),
    (BINOMIAL, {"null": (0, 1)}, "alternative is an empty hypothesis"),
    (BINOMIAL, {"null": (0.5, 2)}, r"null must be within the parameter's range \[0, 1\]"),
    (BINOMIAL, {"null": np.nan}, "null must be a value"),
    (BINOMIAL, {"null": []}, "null must be a value"),
    (BINOMIAL, {"null": [0.1, 0.2, 0.3]}, "null must be a value"),
    (BINOMIAL, {"null": np.array([0.2, 0.4])}, r"each of the 3 .* pass a \(low, high\) tuple"),
    (BINOMIAL, {"null": np.array([0.2, np.nan, 0.4])}, "null must not be missing"),
    (BINOMIAL, {"null": np.array([0.2, 2, 0.4])}, r"null must be finite and within \[0, 1\]"),
    (LABELLED, {"null": pd.Series(0.5, list("abd"))}, "the labels of statistics and null"),
    (BINOMIAL, {"null": "half"}, "null must be real numbers"),
    (BINOMIAL, {"null": {"p": 0.5}}, "null must be real numbers"),
    (FOLDED, {"null": (-1, 2)}, "null must be within"),
    (MULTINOMIAL, {"null": [0.5, 0.5, 0.5]}, "total of null must be 1"),
    (MULTINOMIAL, {"null": [0.5, 0.5]}, "null must be one point of 3 numbers"),
    (MULTINOMIAL, {"null": {1: 0.5}}, "one point or every θ"),
    (MULTINOMIAL, {"null": {"p": 0.5}}, "names the parameter 'p'"),
    (MULTINOMIAL, {"null": {(1, -1, 0): 0}}, "linear hypothesis"),
    (BINOMIAL, {"weights": "all"}, "weights must be 'others', 'null', 'both' or a matrix"),
    (NORMAL, {"weights": "others"}, "at least two"),
    (BINOMIAL, {"weights": np.eye(2)}, "3 × 3 matrix"),
    (BINOMIAL, as_row(0.4, 0.6, 0), "w_ii ≥ w_ij"),
    (BINOMIAL, as_row(0, 0, 0), "w_ii must be positive"),
    (BINOMIAL, as_row(1, -0.1, 0), "non-negative"),
    (BINOMIAL, as_row(1, np.nan, 0), "must not be missing"),
    (BINOMIAL, {"weights": lambda i: [1, 1, 1]}, r"Weights\(function\)"),
    (BINOMIAL, {"weights": pf.Weights(lambda i: [1, 2])}, "rows of 3 numbers"),
    (BINOMIAL, {"weights": pf.Weights(share=1)}, "share must be from 0 to below 1"),
    (BINOMIAL, {"weights": pf.Weights(share=0.6)}, "w_ii ≥ w_ij"),
    (BINOMIAL, {"weights": pf.Weights(RELATIVE, 0.9)}, "w_ii ≥ w_ij"),
    (BINOMIAL, {"weights": pf.Weights(share=[0.1, 0.2])}, "one for each of the 3"),
    (BINOMIAL, {"weights": "others", "pseudo_statistic": 2}, "pseudo_statistic is used only"),
    (BINOMIAL, {"pseudo_statistic": 5}, "pseudo_statistic must be counts from 0 to n = 4"),
    (([1.5], pf.Binomial(3)), {}, "statistics must be whole numbers"),
    (([4], pf.Binomial(3)), {}, "statistics must be counts from 0 to n = 3"),
    (([1, 2], BINOMIAL[1]), {}, "mismatched lengths"),
]


@pytest.mark.parametrize("name", VALID)
def test_valid_arguments_give_the_same_bits(name, monkeypatch):
    monkeypatch.setitem(SCHEMES, "mostly null", (1, 6))
    data, options, expected = VALID[name]
    bits = [float(compute(*data, **options)) for compute in IMPLEMENTATIONS.values()]
    assert bits == pytest.approx([bits[0]] * 3, abs=1e-9)
    if isinstance(expected, dict):
        assert bits[0] == pytest.approx(IMPLEMENTATIONS["engine"](*data, **expected), abs=1e-12)
    else:
        assert round(bits[0], 6) == expected


@pytest.mark.parametrize("compute", IMPLEMENTATIONS.values(), ids=IMPLEMENTATIONS)
@pytest.mark.parametrize(("data", "options", "message"), INVALID)
def test_invalid_arguments_raise_the_same_error(compute, data, options, message):
    with pytest.raises(ValueError, match=message):
        compute(*data, **options)


@pytest.mark.parametrize("name", ["engine", "reference"])
@pytest.mark.parametrize(
    ("null", "message"), [(pf.Normal(1, 6), "be discrete"), (pf.Poisson(1, 9), "the same n")]
)
def test_incomparable_null_family_raises(name, null, message):
    with pytest.raises(ValueError, match=message):
        IMPLEMENTATIONS[name](*BINOMIAL, null=null)


def test_margins_that_allow_one_table_give_zero_bits():
    family = pf.TwoByTwo(5, 5, total=0)
    assert pf.information([0], family).bits[0] == pytest.approx(0, abs=1e-12)
    assert pf.reference.information([0], family, 0) == pytest.approx(0, abs=1e-12)
