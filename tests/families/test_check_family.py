"""`check_family` passes built-in families, and detects a fault in one."""

import numpy as np
import pytest

import priorfree as pf

FAMILIES = [
    pf.Normal(1.5, 6),
    pf.FoldedT.two_sample(4, 5),
    pf.FoldedT(np.inf, 1.5, 6),
    pf.NoncentralT.two_sample(4, 5),
    pf.Poisson(3.5, 6),
    pf.Binomial(12),
    pf.Binomial(12, "sequence"),
    pf.Gamma.exponential(3),
    pf.Gamma(4, 3, "raw"),
    pf.Multinomial(7, 3),
    pf.Multinomial(7, 3, "sequence"),
    pf.MultivariateNormal([[2, 1], [1, 3]], 6),
]


@pytest.mark.parametrize("family", FAMILIES, ids=repr)
def test_check_family_passes(family):
    assert len(pf.check_family(family)) >= 4


def test_check_family_detects_a_wrong_closed_form(monkeypatch):
    monkeypatch.setattr(
        "priorfree._families.builtin.student_base.StudentDensities.log_tempered_total",
        lambda self, design, weight, theta: weight * 0,
    )
    with pytest.raises(ValueError, match="the fast path's bits is off"):
        pf.check_family(pf.NoncentralT.two_sample(4, 5))
