"""`NormalSample` hypotheses whose boxes differ in both parameters."""

import numpy as np
import pytest

import priorfree as pf
from priorfree._information.scorers.normal_sample import _find_box_ties

NULL = {"mean": (-0.1, 0.1), "variance": (0.5, 2)}


@pytest.mark.parametrize(
    ("t", "n", "expected", "tolerance"),
    [([0.5, 1.3], 10, -1.7611867487059187, 2.1e-8), ([0.05, 3.3], 3, -1.8721156834447334, 3.5e-8)],
)
def test_null_that_bounds_both_parameters_matches_generic_search(t, n, expected, tolerance):
    """The expected bits and their errors are from benchmarks/normal_sample.py's peer."""
    result = pf.information(t, pf.NormalSample(n), null=NULL)
    assert abs(result.bits[0] - expected) < tolerance
    assert result.error[0] < 1e-9


def test_splitting_a_box_does_not_change_the_bits():
    alternative = {"mean": (0.1, 3), "variance": (0.2, 9)}
    parts = [
        {"mean": (0.1, 1), "variance": (0.2, 9)},
        {"mean": (1, 3), "variance": (0.2, 4)},
        {"mean": (1, 3), "variance": (4, 9)},
    ]
    whole, split = (
        pf.information([0.5, 1.3], pf.NormalSample(6), null={"mean": 0}, alternative=region)
        for region in (alternative, parts)
    )
    assert abs(whole.bits - split.bits) <= whole.error + split.error < 1e-9


def test_box_ties_include_every_change_of_the_best_box():
    variances, edges = np.array([[0, 0.5], [0.4, 3], [2, np.inf]]), np.array([0.4, 0.5, 2, 3])
    q, u = np.random.default_rng(0).uniform(0, 6, (30, 3)), np.linspace(1e-3, 60, 6000)
    squares = q[:, None] + u[:, None]
    fitted = np.clip(squares / 10, *variances.T)
    best = (10 * np.log(fitted) + squares / fitted).argmin(axis=2)
    row, index = np.nonzero(np.diff(best))
    ties = _find_box_ties(np.full(30, 10.0), q, variances, edges)[row]
    assert len(row) > 30
    assert ((u[index, None] <= ties) & (ties <= u[index + 1, None])).any(axis=1).all()
