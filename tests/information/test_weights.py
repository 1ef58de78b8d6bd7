"""`Weights` and weight matrices, against the reference implementation."""

import numpy as np
import pandas as pd
import pytest
from closeness import assert_close
from scipy import sparse, stats

import priorfree as pf
from priorfree._problem import weights as weights_module

T = np.array([2.4, 0.3, 1.1, 3.0])
RELATIVE = np.array([[9, 1, 0, 3], [2, 0, 2, 0], [0, 0, 5, 0], [1, 1, 1, 1.0]])
FAMILIES = [pf.Normal([1, 2, 0.5, 1], [4, 9, 5, 7]), pf.FoldedT.two_sample(4, [3, 5, 4, 6])]


def compute_reference_bits(t, family, focus, row, pseudo=0.0, **options):
    """Return the reference's bits, with the pseudo-statistic as one more statistic."""
    t0 = family[focus].pseudo_statistic(family.no_effect)
    matrix = np.tile(np.append(row, pseudo), (len(t) + 1, 1))
    designs = family[np.append(np.arange(len(t)), focus)]
    return pf.reference.information(np.append(t, t0), designs, focus, weights=matrix, **options)


@pytest.mark.parametrize("family", FAMILIES, ids=["normal", "folded"])
def test_relative_weights_equal_reference(family):
    evidence = pf.information(T, family, weights=pf.Weights(RELATIVE, share=0.2, pseudo=4))
    assert_close(
        evidence.bits[0], compute_reference_bits(T, family, 0, [0.8, 0.025, 0, 0.075], 0.1)
    )
    separate = pf.information(T, family, weights=pf.Weights(share=0.2))
    assert_close(evidence.bits[2], separate.bits[2])
    assert_close(evidence.complexity[2], separate.complexity[2])


@pytest.mark.parametrize("family", [*FAMILIES, pf.MultivariateNormal([[1.0]], 5)], ids=str)
def test_dense_sparse_and_callable_matrices_agree(family):
    t = T.reshape(-1, *family.event_shape)
    dense = pf.information(t, family, weights=pf.Weights(RELATIVE))
    for matrix in (sparse.coo_array(RELATIVE), sparse.csr_matrix(RELATIVE), RELATIVE.__getitem__):
        assert_close(pf.information(t, family, weights=pf.Weights(matrix)).bits, dense.bits, 1e-12)
    for scheme, pseudo in (("others", 0), ("both", 1)):
        uniform = pf.information(t, family, weights=pf.Weights(np.ones((4, 4)), 0.3, pseudo=pseudo))
        expected = pf.information(t, family, weights=pf.Weights(scheme, 0.3))
        assert_close([uniform.bits, uniform.complexity], [expected.bits, expected.complexity])


def test_share_as_array_or_function_equals_default():
    family = FAMILIES[1]
    expected = pf.information(T, family, weights="both").bits
    for share in (1 / (family.n + 1), lambda n: 1 / (n + 1)):
        assert_close(pf.information(T, family, weights=pf.Weights("both", share)).bits, expected)


def test_weight_of_missing_statistic_is_redistributed():
    family, kept = pf.Normal(1, 5), [0, 2, 3]
    evidence = pf.information([2.4, np.nan, 1.1, 3], family, weights=pf.Weights(RELATIVE))
    expected = pf.information(T[kept], family, weights=pf.Weights(RELATIVE[np.ix_(kept, kept)]))
    assert_close(evidence.bits[kept], expected.bits)


def test_zero_share_equals_unweighted_nml():
    t = np.arange(11)
    maxima = stats.binom.pmf(t, 10, t / 10)
    evidence = pf.information(t, pf.Binomial(10), weights=pf.Weights(share=0))
    assert_close(evidence.bits, np.log2(maxima / maxima.sum() / stats.binom.pmf(t, 10, 0.5)))


@pytest.mark.parametrize("neighbours", [3, 40])
def test_large_sparse_matrix_equals_separate_rows(neighbours):
    rng, count, family = np.random.default_rng(0), 300, pf.NoncentralT.two_sample(4, 5)
    t, matrix = rng.normal(1, 2, count), rng.random((count, count)) * (1 - np.eye(count))
    matrix[matrix < 1 - neighbours / count] = 0
    matrix[200:250] = 0
    evidence = pf.information(t, family, weights=pf.Weights(sparse.csr_array(matrix), pseudo=1))
    for i in (0, 199, 200, 299):
        side = np.flatnonzero(matrix[i])
        weights = np.append(matrix[i, side], 1) / (matrix[i].sum() + 1) / 10
        expected = pf.complexity(family, side=[*t[side], 0], side_weights=weights)
        assert_close(evidence.complexity[i], expected.bits)


def test_labelled_arguments_are_aligned():
    labels, order = list("abcd"), [2, 0, 3, 1]
    se, t0 = pd.Series([1, 2, 0.5, 1], labels), pd.Series(T / 9, labels)
    matrix, share = pd.DataFrame(RELATIVE, labels, labels), pd.Series(T / 10, labels)

    def compute_bits(index):
        weights = pf.Weights(matrix.iloc[index, index], share.iloc[index], pseudo=1)
        family = pf.Normal(se.iloc[index], 5)
        options = {"weights": weights, "pseudo_statistic": t0.iloc[index]}
        return pf.information(pd.Series(T, labels), family, **options).bits

    assert np.array_equal(compute_bits(order), compute_bits(slice(None)))


def test_scheme_added_to_table_equals_reference(monkeypatch):
    monkeypatch.setitem(weights_module.SCHEMES, "mostly null", (1, 6))
    t, family = [0.3, 2.0, 4.0], pf.Normal(1.5, 9)
    expected = pf.reference.information(t, family, 1, weights=pf.Weights(np.ones((3, 3)), pseudo=6))
    assert_close(pf.information(t, family, weights="mostly null").bits[1], expected)
