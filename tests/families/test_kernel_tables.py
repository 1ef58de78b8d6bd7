"""Kernel tables agree with direct evaluation, which the accelerators' switch selects."""

import numpy as np
import pytest
from closeness import assert_close

import priorfree as pf

FAMILIES = {
    "signed t": lambda df: pf.NoncentralT(df, 2, 9),
    "folded t": lambda df: pf.FoldedT(df, 2, 9),
    "F": lambda df: pf.NoncentralF(3, df, 2, 9),
    "correlation": pf.Correlation,
}


# With 200 degrees of freedom in one octave, the tables are interpolated across them.
@pytest.mark.parametrize("design_count", [3, 200])
@pytest.mark.parametrize("make_family", FAMILIES.values(), ids=FAMILIES)
def test_tabulated_log_density_matches_direct_evaluation(make_family, design_count, monkeypatch):
    rng = np.random.default_rng(0)
    family = make_family(rng.uniform(17, 28, design_count))
    t, theta = rng.uniform(0, 0.99, (2, 200 // design_count, design_count))
    tabulated = family.log_density(t, theta)
    monkeypatch.setattr("priorfree._numerics.acceleration.ENABLED", False)
    direct = family.log_density(t, theta)
    assert_close(tabulated, direct, 1e-12)
    # Identical last digits would mean that the switch had no effect.
    assert (tabulated != direct).any()
