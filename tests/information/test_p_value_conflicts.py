"""Notes on comparisons whose bits favour the null although their p-values reject it."""

import numpy as np
import pandas as pd
import pytest

import priorfree as pf


@pytest.mark.parametrize(
    ("extreme", "moderate", "side", "family"),
    [
        (-4.45, -4.4, 30, pf.Normal([1, 1, 1, 0.01], 50)),
        (4.55, 4.52, 1e5, pf.FoldedT([198, 198, 198, 1e6], [7, 7, 7, 500], 200)),
        (18, 17, 0, pf.Poisson([4.7, 4.7, 4.7, 1e4], 5)),
    ],
)
def test_conflict_caused_by_weights_is_reported(extreme, moderate, side, family):
    """The two-sided p-values of `extreme` and `moderate` lie on either side of 1e-5."""
    t = pd.Series([np.nan, moderate, extreme, side], list("abcd"))
    evidence, default = pf.information(t, family, weights="others"), pf.information(t, family)
    assert (evidence.bits[1:3] <= -1).all()
    assert evidence.dissenting.tolist() == [False, False, True, False]
    assert (
        f"'c' has {evidence.bits[2]:.2f} bits, and {default.bits[2]:.2f} with"
        in evidence.notes()[0]
    )
    assert "The weights make the null win" in repr(evidence)
    assert default.notes() == []


@pytest.mark.parametrize(
    ("t", "family", "null"),
    [
        # The χ² p-values of the first two rows lie on either side of 1e-5.
        ([[4.7, 0], [4.9, 0], [300, 0]], pf.MultivariateNormal(np.eye(2), 50), None),
        ([[4.3, 9], [4.5, 9], [300, 9]], pf.MultivariateNormal(np.eye(2), 50), {0: 0}),
        ([[0.3, 1], [0.33, 1], [30, 1]], pf.NormalSample([200, 200, 10**6]), {"mean": 0}),
        ([[47, 21, 22], [55, 17, 18], [0, 0, 10**5]], pf.Multinomial([90, 90, 10**5], 3), None),
    ],
)
def test_conflict_is_reported_with_several_parameters(t, family, null):
    evidence = pf.information(t, family, null=null, weights="others", only=[0, 1])
    default = pf.information(t, family, null=null, only=[0, 1])
    assert (evidence.bits <= -1).all()
    assert evidence.dissenting.tolist() == [False, True]
    assert (
        f"row 1 has {evidence.bits[1]:.2f} bits, and {default.bits[1]:.2f} with"
        in evidence.notes()[0]
    )
    assert default.notes() == []


@pytest.mark.parametrize("dps", [None, 20])
def test_conflict_caused_by_parameter_count_is_reported(dps):
    t = np.outer([5.5, 5.6], np.eye(5)[0])
    evidence = pf.information(t, pf.MultivariateNormal(np.eye(5), 1000), dps=dps)
    assert evidence.dissenting.tolist() == [False, True]
    (note,) = evidence.notes()
    assert "for each parameter that it frees" in note


def test_conflict_is_reported_when_the_null_is_only_slightly_favoured():
    family, direction = pf.MultivariateNormal(np.eye(5), 1000), np.eye(5)[0]
    evidence = pf.information(np.outer([5.85, 6], direction), family)
    assert -1 < evidence.bits[0] < 0 < evidence.bits[1]
    assert evidence.dissenting.tolist() == [True, False]
    assert "for each parameter that it frees" in evidence.notes()[0]
