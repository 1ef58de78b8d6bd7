"""Quadrature, summation, searches, interpolation and grouping, against closed forms."""

import math

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

from priorfree import InfiniteNormaliserError
from priorfree._numerics.arithmetic import FLOAT64, MultiprecisionArithmetic
from priorfree._numerics.grouping import find_unique_rows
from priorfree._numerics.integrate.axis import Axis, Domain
from priorfree._numerics.integrate.quadrature import integrate
from priorfree._numerics.integrate.summation import sum_over_integers
from priorfree._numerics.interpolate.condense import condense
from priorfree._numerics.interpolate.interpolant import Accuracy, Interpolant
from priorfree._numerics.interpolate.partitions import (
    EvenPartition,
    OctavePartition,
    Partition,
    ShiftedLogPartition,
)
from priorfree._numerics.optimise.search import ValueAndDerivatives, find_roots, maximise_newton

INF = math.inf


@pytest.fixture(autouse=True)
def ignore_floating_point_errors():
    """The public functions call these routines in this error state."""
    with np.errstate(all="ignore"):
        yield


def compute_total(log_function, domain, method=integrate):
    axis = Axis(FLOAT64, Domain(*domain), np.ones(1), np.ones(1))
    result = method(lambda _, t: (log_function(t), np.full(len(t), 1e-15)), axis)
    return result.log[0], result.error[0]


@pytest.mark.parametrize(
    ("log_function", "domain", "expected"),
    [
        (
            lambda t: -(((t - 40) / 3) ** 2) - 5000,
            (-INF, INF, True),
            math.log(9 * math.pi) / 2 - 5000,
        ),
        (lambda t: -1.02 * np.log1p(t), (0, INF, True), math.log(50)),
        (lambda t: -1.001 * np.log1p(t), (0, INF, True), math.log(1000)),
        (lambda t: -0.9 * np.log(t) - t, (0, INF, False), math.lgamma(0.1)),
        (lambda t: -abs(t - 0.123), (-INF, INF, True), math.log(2)),
    ],
)
def test_integral_is_within_its_error_estimate(log_function, domain, expected):
    log, error = compute_total(log_function, domain)
    assert abs(log - expected) <= error < 1e-9


@pytest.mark.parametrize("power", [0, 0.5, 1])
def test_divergent_tail_raises(power):
    with pytest.raises(InfiniteNormaliserError):
        compute_total(lambda t: -power * np.log1p(t), (0, INF, True))


@pytest.mark.parametrize("power", [1.3, 2, 9])
def test_heavy_tailed_sum_equals_zeta_function(power):
    log, error = compute_total(lambda t: -power * np.log(t), (1, INF, True), sum_over_integers)
    assert abs(log - math.log(special.zeta(power))) <= error < 1e-9


@pytest.mark.parametrize("concave", [True, False])
def test_newton_finds_distant_and_boundary_maxima(concave):
    target = np.array([1e-6, 0.5, 3e4, 1e9])

    def derivatives(p, x):
        return ValueAndDerivatives(
            np.log(x) - x / target[p], 1 / x - 1 / target[p], -1 / x**2, x * 0 + 1e-15
        )

    maximum = maximise_newton(FLOAT64, derivatives, np.ones(4), (1e-12, 1e6), 1e-13, concave)
    best = target.clip(max=1e6)
    np.testing.assert_allclose(maximum.value, np.log(best) - best / target, atol=1e-12, rtol=0)


def test_newton_stops_when_step_is_below_float_spacing():
    def derivatives(_, x):
        offset = x - 1e15 - 0.05
        return ValueAndDerivatives(-offset * offset, -2 * offset, x * 0 - 2, x * 0)

    maximum = maximise_newton(FLOAT64, derivatives, np.array([1e15 + 9]), (0, INF), 1e-13, False)
    assert maximum.position[0] == 1e15
    assert abs(maximum.value[0]) <= maximum.error[0] < 0.01


def test_find_roots_gives_cube_roots():
    cubes, bracket = np.array([0.001, 2, 900]), (np.zeros(3), np.full(3, 10.0))
    roots = find_roots(
        FLOAT64, lambda p, x: x**3 - cubes[p], bracket, (-cubes, 1000 - cubes), 1e-13
    )
    np.testing.assert_allclose(roots, np.cbrt(cubes), atol=1e-12, rtol=0)


@given(st.lists(st.floats(0, 1e9), min_size=1), st.integers(1, 3))
def test_shifted_log_partition_locates_containing_cell(points, octaves):
    cells = ShiftedLogPartition(-3, 40, octaves)
    x = np.append(points, cells.edges[:15])
    cell, local, _ = cells.locate(x)
    assert np.all(np.abs(local) <= 1 + 1e-15)
    np.testing.assert_allclose(cells.point(cell, local), x, rtol=1e-14, atol=1e-16)


@given(st.lists(st.floats(-1e9, 1e9), min_size=1), st.booleans(), st.integers(1, 3))
def test_octave_partition_locates_containing_cell(points, signed, per_octave):
    cells = OctavePartition(-3, 40, per_octave, signed)
    x = np.append(points if signed else np.abs(points), cells.edges)
    cell, local, _ = cells.locate(x)
    assert np.all((cells.edges[cell] <= x) & (x <= cells.edges[cell + 1]))
    np.testing.assert_allclose(cells.point(cell, local), x, rtol=1e-14, atol=1e-16)


@pytest.mark.parametrize(
    "cells", [EvenPartition(0, 4, 8), Partition(np.array([0, 0.3, 1, 2.5, 4]))]
)
def test_interpolant_is_within_error_estimate_or_missing(cells):
    def function(row, x):
        return np.sin(3 * x) + row * abs(x - 1.234), np.full(len(x), 1e-15)

    x, row = np.linspace(0, 4, 2001), np.arange(2001) % 2
    table = Interpolant(function, cells, Accuracy(11, 1e-12, 0, depth=3))
    result = table.derivatives(row, x)
    fitted = np.isfinite(result.error)
    assert fitted[abs(x - 1.234) > 0.03].all()
    assert not fitted[617]
    assert np.all(abs(result.value - function(row, x)[0])[fitted] <= result.error[fitted])
    np.testing.assert_allclose(result.slope[::2], 3 * np.cos(3 * x[::2]), atol=1e-9)
    np.testing.assert_allclose(table.values(row, x)[0][fitted], result.value[fitted], atol=1e-13)


def test_interpolant_on_log_cells_has_closed_form_derivatives():
    def function(row, x):
        return np.log(np.cosh(np.sqrt(x))), np.full(len(x), 1e-15)

    x = np.geomspace(0.01, 1e5, 500)
    table = Interpolant(function, ShiftedLogPartition(1, 20, 1), Accuracy(13, 1e-14, 1e-14))
    value, slope, curvature, error = table.derivatives(np.zeros(1, np.intp), x)
    root, tanh = np.sqrt(x), np.tanh(np.sqrt(x))
    assert np.all(abs(value - function(0, x)[0]) <= np.minimum(error, 1e-12))
    np.testing.assert_allclose(slope, tanh / (2 * root), rtol=1e-11)
    np.testing.assert_allclose(curvature, (1 - tanh**2 - tanh / root) / (4 * x), rtol=1e-8)


def test_interpolant_fitted_through_find_nodes_equals_lazy_interpolant():
    def function(row, x):
        return np.sin(3 * x) + row * abs(x - 1.234), np.full(len(x), 1e-15)

    x, row = np.linspace(0, 4, 2001), np.arange(2001) % 2
    arguments = EvenPartition(0, 4, 8), Accuracy(11, 1e-12, 0, depth=3)
    table = Interpolant(None, *arguments)
    assert np.isinf(table.values(row, x)[1]).all()
    while nodes := table.find_nodes(row, x):
        nodes.fit(*function(nodes.row, nodes.x))
    expected = Interpolant(function, *arguments).values(row, x)
    np.testing.assert_array_equal(table.values(row, x), expected)


@given(st.lists(st.tuples(st.integers(-2, 9), st.integers(0, 3), st.floats(0, 1)), min_size=1))
def test_find_unique_rows_equals_sorted_set(rows):
    columns = [np.broadcast_to(7, len(rows)), *map(np.array, zip(*rows, strict=True))]
    indices, inverse = find_unique_rows(columns)
    assert [rows[k] for k in indices] == sorted(set(rows))
    assert [rows[k] for k in indices[inverse]] == rows


def test_condense_preserves_sums_of_smooth_functions():
    x, group = np.random.default_rng(0).normal(size=50_000), np.arange(50_000) % 2
    node_group, nodes, weights = condense(group, x, None, 1.0, 13)
    assert len(nodes) < 300
    expected = np.bincount(group, np.logaddexp(0, x))
    np.testing.assert_allclose(
        np.bincount(node_group, weights * np.logaddexp(0, nodes)), expected, 1e-13
    )


@pytest.mark.parametrize("x", ["0", "1e-200", "-3e-25", "0.001", "-0.7", "14.9", "15", "1e12"])
def test_elementary_functions_keep_their_relative_accuracy(x):
    ar = MultiprecisionArithmetic(30)
    with mpmath.workdps(250):
        exact = mpmath.mpf(x)
        for name in ("expm1", "log1p"):
            expected = getattr(mpmath, name)(exact)
            result = ar.export(getattr(ar, name)(ar.array([x])))[0]
            assert abs(result - expected) <= 1e-32 * abs(expected)
        if exact > 0:
            expected = mpmath.loggamma(exact + 1) - exact * mpmath.log(exact) + exact
            assert abs(FLOAT64.stirling([float(x)])[0] - expected) < 2e-14
