"""The accelerators save computation and do not change the results."""

from itertools import product

import numpy as np
import pytest
from closeness import assert_close

import priorfree as pf
from priorfree._families import FamilyInternals
from priorfree._information.accelerators import leave_one_out
from priorfree._numerics import acceleration
from priorfree._numerics.interpolate.interpolant import Interpolant
from priorfree._numerics.interpolate.tensor import TensorInterpolant

COUNT = 2000
rng = np.random.default_rng(0)
SIZES, SPREAD = rng.integers(5, 400, COUNT), rng.lognormal(0, 0.5, COUNT)
T = rng.standard_t(8, COUNT) + np.where(rng.random(COUNT) < 0.1, rng.normal(0, 5, COUNT), 0)
CASES = {
    "one design": (T, pf.FoldedT.two_sample(4, 5), {}),
    "a df for each": (T, pf.FoldedT(SPREAD * 9, 2, 16), {}),
    "missing values": (T, pf.NoncentralT.two_sample(SIZES // 8 + 30, SIZES[::-1] // 8 + 30), {}),
    "an se for each": (T * SPREAD, pf.Normal(SPREAD, 20), {"null": (-0.3, 0.3)}),
    "an exposure for each": (rng.poisson(SPREAD * 9), pf.Poisson(SPREAD * 8, 6), {}),
    "trials for each": (rng.binomial(SIZES * 9, 0.48), pf.Binomial(SIZES * 9), {}),
    "a shape for each": (SPREAD[::-1], pf.Gamma(SPREAD * 5, 9), {"alternative": (1, np.inf)}),
}
OVERRIDE_CASES = {
    "a share for each": (T, pf.FoldedT.two_sample(6, 6), {}),
    "a pseudo-statistic for each": (
        T,
        pf.NoncentralT.two_sample(60, 60),
        {"pseudo_statistic": SPREAD - 1},
    ),
}


def corrupt_tables(monkeypatch):
    """Double every interpolated value, so that any table still in use changes the results.

    Derivatives are left intact: the kernel tables are their only float64 formula.
    """
    for name in ("values", "derivatives"):

        def look_up(*arguments, method=getattr(Interpolant, name)):  # noqa: B008
            outputs = method(*arguments)
            outputs[0][:] *= 2
            return outputs

        monkeypatch.setattr(Interpolant, name, look_up)
    monkeypatch.delattr(TensorInterpolant, "__call__")


@pytest.mark.parametrize(
    ("case", "weights"),
    [
        *product(CASES, ["others", "null"]),
        ("a share for each", pf.Weights("others", share=SPREAD / 20)),
        ("a pseudo-statistic for each", "both"),
    ],
)
def test_results_equal_those_with_all_accelerators_disabled(case, weights, monkeypatch):
    t, family, options = (CASES | OVERRIDE_CASES)[case]
    # Every quadrature node evaluates the family's `base` once, so this measures the work.
    densities_class = type(FamilyInternals(family).bind_first_design())
    node_counts, base = [], densities_class.base

    def count_nodes(self, design, t):
        node_counts.append(np.size(t))
        return base(self, design, t)

    monkeypatch.setattr(densities_class, "base", count_nodes)
    fast = pf.information(t, family, weights=weights, **options)
    fast_node_count = sum(node_counts)
    indices = np.array([np.argsort(t)[-3], SPREAD.argmin()])
    fields = ("bits", "complexity", "null_complexity", "theta_hat", "log2_density")
    expected = {name: getattr(fast, name)[indices] for name in fields}
    monkeypatch.setattr(acceleration, "ENABLED", False)
    corrupt_tables(monkeypatch)
    node_counts.clear()
    slow = pf.information(t, family, weights=weights, only=indices, **options)
    # The count includes the integrals that leave-one-out corrections have in common.
    assert fast_node_count <= 0.6 * COUNT * sum(node_counts) / len(indices)
    for name in fields:
        assert_close(expected[name], getattr(slow, name))
    assert np.all(np.abs(fast.bits[indices] - slow.bits) <= fast.error[indices] + slow.error)


def test_error_covers_kink_moved_by_leave_one_out(monkeypatch):
    rng = np.random.default_rng(0)
    t, family = rng.normal(size=300), pf.FoldedT.two_sample(rng.integers(9, 19, 300), 9)
    fast = pf.information(t, family, weights="others", alternative=(0.06, 0.2))
    monkeypatch.setattr(leave_one_out, "is_applicable", lambda _: False)
    slow = pf.information(t, family, weights="others", alternative=(0.06, 0.2))
    assert np.any(fast.bits != slow.bits)
    assert np.all(np.abs(fast.bits - slow.bits) <= fast.error + slow.error)


@pytest.mark.parametrize(
    ("family", "options"),
    [
        (pf.FoldedT.two_sample(10, 10), {}),
        (pf.FoldedT.two_sample(np.arange(12_000) % 3 + 2, 3), {"weights": "both"}),
        (pf.FoldedT(np.inf, 2, 8), {"null": (0, 0.5)}),
        (pf.NoncentralT.two_sample(4, 5), {"alternative": (0.3, 1.5)}),
    ],
)
def test_numerators_from_quadrature_panels_equal_searched_ones(family, options, monkeypatch):
    t, options = np.tile(T, 6) * np.linspace(0.5, 2, 12_000), {"weights": "others"} | options
    resolved, interpolate = [], leave_one_out.LeaveOneOut.interpolate_numerators

    def count_resolved(*arguments):
        values, errors = interpolate(*arguments)
        resolved.append(np.isfinite(errors).sum())
        return values, errors

    monkeypatch.setattr(leave_one_out.LeaveOneOut, "interpolate_numerators", count_resolved)
    fast = pf.information(t, family, **options)
    assert sum(resolved) > 500
    monkeypatch.setattr(leave_one_out, "_MIN_NUMERATORS", np.inf)
    slow = pf.information(t, family, **options)
    assert np.all(np.abs(fast.bits - slow.bits) <= fast.error + slow.error)
    assert_close(fast.bits, slow.bits)


def test_statistics_equal_up_to_rounding_are_not_extrapolated():
    t = 3 + np.arange(20_000) % 7 * np.spacing(3.0)
    expected = pf.information(3.0, pf.FoldedT.two_sample(5, 5)).bits
    assert_close(pf.information(t, pf.FoldedT.two_sample(5, 5)).bits, expected.repeat(len(t)))


@pytest.mark.parametrize("alternative", [(-2000, -1000), (1000, 2000)])
def test_search_outside_side_table_equals_direct_sum(alternative, monkeypatch):
    rng = np.random.default_rng(0)
    first, second = rng.integers(1, 40, (2, 60))
    total = rng.integers(0, first + second + 1)
    t, family = np.round(total * first / (first + second)), pf.TwoByTwo(first, second, total)
    options = {"weights": "others", "only": [0, 1], "alternative": alternative}
    fast = pf.information(t, family, **options)
    monkeypatch.setattr(acceleration, "ENABLED", False)
    slow = pf.information(t, family, **options)
    assert_close(fast.bits, slow.bits)
    assert_close(fast.complexity, slow.complexity)
