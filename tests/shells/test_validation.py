"""Invalid input, and input beyond a limit, raises an error that names the cause."""

import numpy as np
import pytest
from scipy import sparse, stats

import priorfree as pf

Posterior = pf.VacuousOrientation
THREE = Posterior([1, 2, 3])


def make_bidiagonal(k):
    return sparse.eye_array(k - 1, k) - 2 * sparse.eye_array(k - 1, k, k=1)


def make_simplex(k):
    return pf.AtMost(np.vstack([np.eye(k), -np.ones(k)]), 1)


INVALID_CALLS = {
    "y must be numbers.*nan at position 1$": lambda: Posterior([1, np.nan]),
    r"inf at position \(1, 0\)": lambda: Posterior([[1, 2], [np.inf, 0]]),
    r"nan at position 1 \('B'\)": lambda: Posterior({"A": 1, "B": None}),
    "none missing or masked": lambda: Posterior(np.ma.masked_equal([1, 2], 2)),
    "y is empty": lambda: Posterior([]),
    "y must be real numbers": lambda: Posterior([1j]),
    "y must be a vector or a matrix": lambda: Posterior(np.zeros((2, 2, 2))),
    "scale must be positive.*got 0": lambda: Posterior([1], 0),
    "scale must be positive.*got -2 at position 1": lambda: Posterior([1, 2], [1, -2]),
    "scale is for 3 means, but y has 2": lambda: Posterior([1, 2], [1, 1, 1]),
    "df must be.*got 0": lambda: Posterior([1], df=0),
    "df must be.*got nan": lambda: Posterior([1], df=np.nan),
    "give one of them": lambda: Posterior([1], df=2, variance_prior=stats.gamma(2)),
    "positive variances": lambda: Posterior([1], variance_prior=stats.norm()),
    "dps cannot be used with variance_prior": lambda: Posterior(
        [1], variance_prior=stats.gamma(2)
    ).assess(pf.Equal([1]), dps=30),
    "labels is for 1 means": lambda: Posterior([1, 2], labels=["A"]),
    "the label 'A' 2 times": lambda: Posterior([1, 2], labels="AA"),
    "only one of them has 'B'": lambda: Posterior({"A": 1, "B": 2}, {"A": 1, "Z": 2}),
    "these have none": lambda: THREE.assess("A = B"),
    "hypothesis must be text": lambda: THREE.assess([1, -1, 0]),
    "C is for 2 means, but y has 3": lambda: THREE.assess(pf.Equal([1, -1])),
    "C is for 4 means, but y has 3": lambda: THREE.assess(pf.AtMost([1, -1, 0, 0])),
    "center is for 2 means": lambda: THREE.assess(pf.Ball([0, 0], 1)),
    "upper is for 2 means": lambda: THREE.assess(pf.Box(0, [1, 1])),
    "shape is for 2 means": lambda: THREE.assess(pf.Ellipsoid(0, np.eye(2))),
    "contrasts is for 2 means": lambda: THREE.intervals([1, -1]),
    "a has 3 entries but C has 2 rows": lambda: pf.Equal(np.eye(2), [1, 2, 3]),
    "C holds nan": lambda: pf.Equal(sparse.csr_array([[np.nan, 1]])),
    "empty: its equalities are inconsistent": lambda: pf.Equal([[1, 1], [2, 2]], [1, 3]),
    "empty: no vector of means": lambda: pf.AtMost([[1, 1], [-1, -1]], [0, -1]),
    "box is empty: for mean 1": lambda: pf.Box([0, 2], [1, 1]),
    "radius must.*empty, got -1": lambda: pf.Ball(0, -1),
    "positive definite": lambda: pf.Ellipsoid(0, [[1, 2], [2, 1]]),
    "symmetric": lambda: pf.Ellipsoid(0, [[1, 0.5], [0, 1]]),
    "alpha must be.*got 1": lambda: THREE.credible_ball(1),
    "write ~hypothesis": lambda: not pf.AllEqual(),
    "at least two means": lambda: Posterior([1]).pairwise(),
    "variance cannot be estimated": lambda: Posterior.from_groups([1, 2], ["a", "b"]),
    "do not vary": lambda: Posterior.from_groups([0.1, 0.1, 0.1, 2], list("aaab")),
    "the limit is 4,000": lambda: pf.Equal(make_bidiagonal(4002)),
    "product is 4,000,000": lambda: pf.AtMost(make_bidiagonal(2001)),
    "40 means": lambda: Posterior(np.zeros(41)).assess(make_simplex(41)),
    "at most 3,000 means": lambda: pf.Ellipsoid(0, np.eye(3001, dtype=bool)),
    "from 2 to 5,000": lambda: pf.pairwise_contrasts(5001),
    "the limit is 5,000,000": lambda: Posterior(np.zeros(3163)).pairwise(),
    "size must be.*got 100000001": lambda: THREE.sample_radii(10**8 + 1),
    "cannot be used with scale": lambda: Posterior([1, 2], 1, covariance=np.eye(2)),
    "covariance is for 3 means": lambda: Posterior([1, 2], covariance=np.eye(3)),
    "covariance must be positive definite": lambda: Posterior([1, 2], covariance=np.ones((2, 2))),
    "covariance must be symmetric": lambda: Posterior([1, 2], covariance=[[1, 0.5], [0, 1]]),
    'correlation must be "unknown"': lambda: Posterior([1, 2], correlation=np.eye(2)),
    "independent groups": lambda: Posterior([1, 2], df=[3, 4], correlation="unknown"),
    "df is for 3 means": lambda: Posterior([1, 2], df=[3, 4, 5]),
    "501 different degrees of freedom": lambda: Posterior(np.ones(501), df=range(1, 502)),
    "dps cannot be used with one df for each": lambda: Posterior([1, 2], df=[3, 4]).assess(
        pf.AllEqual(), dps=20
    ),
    "'b', 'c'.*equal_variances=True": lambda: Posterior.from_groups([1, 2, 3, 4, 4], list("aabcc")),
    "cannot be sampled": lambda: Posterior([1], correlation="unknown").sample_radii(1),
    "limit is 20 means": lambda: Posterior(np.ones(21), covariance=np.eye(21)).assess(pf.Box(0, 1)),
    r"only for linear.*Ball\(0, 1\)": lambda: pf.AllEqual() | ~pf.Ball(0, 1),
    "same bounds for every y": lambda: pf.Box(np.zeros((2, 2))) & pf.AllEqual(),
    "read it first": lambda: pf.AllEqual() & "A = B",
    "given can be exact only": lambda: THREE.given(pf.AllEqual()).assess(pf.Ball(0, 1)),
    "conflict with .* is total": lambda: THREE.given(pf.AllEqual() & ~pf.AllEqual()),
    "equalities only": lambda: THREE.given(pf.Box(0)).intervals(),
    "contrast must be linear": lambda: Posterior({"A": 1}).intervals("abs(A)"),
    "has to simulate": lambda: Posterior(np.ones((2, 2))).isotropic(pf.Box(0)),
    "best must be": lambda: THREE.ranks(best="top"),
    "operations": lambda: Posterior(np.zeros((10**5, 2))).assess(pf.AllEqual(), dps=50),
}


@pytest.mark.parametrize("message", INVALID_CALLS)
def test_invalid_call_raises_with_message(message):
    with pytest.raises(ValueError, match=message):
        INVALID_CALLS[message]()
