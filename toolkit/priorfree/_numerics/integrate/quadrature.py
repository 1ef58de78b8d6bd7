"""Batched adaptive Clenshaw-Curtis quadrature of positive functions, in log space.

A panel is bisected until its last Chebyshev coefficients are negligible (Gentleman, CACM 15, 1972).
Panels are added outwards until each tail is negligible or follows a power law (`tails.py`). A tail
that does neither raises an exception, and is never truncated.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..arithmetic import FLOAT64, Floats, Index, Reals, log_sum_by_group, take_rows, to_floats
from ..interpolate.chebyshev import lobatto_rule
from .axis import Axis
from .tails import RobustTails, Samples, Tails

# (problem, t) -> (log of the integrand, its absolute error)
LogIntegrand = Callable[[Index, Reals], tuple[Reals, Floats]]

_MAX_PANELS = 6000
_MAX_ROUNDS = 600


class Integral(NamedTuple):
    log: Reals
    error: Floats  # of the log


class Nodes(NamedTuple):
    """The final panels of the integrals, with a row of Chebyshev-Lobatto nodes for each.

    `point_index` indexes all the points passed to the integrand, in call order. `weight` is the
    fraction of its integral that a node carries.
    """

    problem: Index
    start: Floats
    stop: Floats
    point_index: Index
    weight: Floats


class _Panels(NamedTuple):
    problem: Index
    start: Reals
    stop: Reals
    log_area: Reals
    truncation: Floats  # this error and `noise` are relative to the panel's area
    noise: Floats
    first_serial: Index
    node_fractions: Floats


def integrate(
    function: LogIntegrand, axis: Axis, breaks: Reals | None = None, robust: bool = False
) -> Integral:
    """Integrate exp(`function`) over the domain of `axis`.

    `breaks` holds a row of y for each problem: its kinks and modes, padded with NaN. Set `robust`
    for a float64 function of unknown shape, which may have other kinks, or rise again or lose
    precision in its tails.
    """
    return _integrate_panels(function, axis, breaks, robust)[0]


def integrate_with_nodes(
    function: LogIntegrand, axis: Axis, breaks: Reals
) -> tuple[Integral, Nodes]:
    """Integrate as `integrate` does, and return the nodes too."""
    integral, panels = _integrate_panels(function, axis, breaks, False)
    mass = np.exp(panels.log_area - integral.log[panels.problem])[:, None] * panels.node_fractions
    point_index = panels.first_serial[:, None] + np.arange(mass.shape[1])
    return integral, Nodes(*panels[:3], point_index, mass)


def _integrate_panels(
    function: LogIntegrand, axis: Axis, breaks: Reals | None, robust: bool
) -> tuple[Integral, _Panels]:
    """In each round, evaluate the subdivided panels and the next tail panels in one call."""
    ar, count, limits = axis.ar, len(axis.centre), axis.limits()
    edges = ar.full((count, 1), 0)
    if breaks is not None:
        inside = (breaks > limits[:, :1]) & (breaks < limits[:, 1:])
        edges = np.sort(np.hstack([edges, np.where(inside, breaks, edges)]), axis=1)
    tails = (RobustTails if robust else Tails)(axis, edges[:, [0, -1]], limits)
    problem, column = np.nonzero(edges[:, 1:] > edges[:, :-1])
    pending = problem, edges[problem, column], edges[problem, column + 1]
    accepted, point_count = None, 0
    for _ in range(_MAX_ROUNDS):
        first_tail = len(pending[0])
        problem, start, stop = map(np.concatenate, zip(pending, tails.add_panels(), strict=True))
        panels, samples = _evaluate_panels(function, axis, problem, start, stop, point_count)
        point_count += samples.y.size
        samples = take_rows(samples, slice(first_tail, None))
        if (invalid := tails.find_invalid_panels(samples)).size:
            panels = take_rows(panels, np.delete(np.arange(len(problem)), first_tail + invalid))
        if accepted is not None:
            panels = _Panels(*map(np.concatenate, zip(accepted, panels, strict=True)))
        total = log_sum_by_group(ar, panels.log_area, panels.problem, count)
        tails.check_convergence(samples, total)
        fraction = np.nan_to_num(np.exp(to_floats(panels.log_area - total[panels.problem])))
        split = (fraction * panels.truncation > ar.tolerance) & (panels.truncation > panels.noise)
        split &= np.bincount(panels.problem, minlength=count)[panels.problem] < _MAX_PANELS
        if not (split.any() or tails.unfinished.any()):
            break
        pending = _split_panels(take_rows(panels, np.flatnonzero(split)), robust)
        accepted = take_rows(panels, np.flatnonzero(~split))
    # Across a kink the coefficients decay slowly, so the last ones underestimate the error.
    weighted = np.where(fraction > 0, fraction * (4 * panels.truncation + panels.noise), 0.0)
    error = to_floats(np.bincount(panels.problem, weighted, count))
    return Integral(*tails.add_remainders(total, error)), panels


def _split_panels(panels: _Panels, robust: bool) -> tuple[Index, Reals, Reals]:
    """Bisect each panel. If `robust`, isolate a single kink in a narrow third panel.

    A kink is where the squared eighth differences of the log-integrand are concentrated.
    """
    cuts = [panels.start, (panels.start + panels.stop) / 2, panels.stop]
    if robust and len(panels.start):
        degree = panels.node_fractions.shape[1] - 1
        logs = np.log(panels.node_fractions / lobatto_rule(FLOAT64, degree).weights)
        # The nodes are evenly spaced in an angle, in which the integrand is even about both ends.
        energy = np.diff(np.pad(logs, ((0, 0), (4, 4)), "reflect"), 8) ** 2
        energy /= energy.sum(axis=1, keepdims=True)
        node = np.arange(degree + 1)
        centre = energy @ node
        has_kink = (energy @ node**2 - centre**2 < 5) & (centre > 2) & (centre < degree - 2)
        angles = (centre[:, None] + [-0.7, 0.7]) * (np.pi / degree / 2)
        fractions = np.where(has_kink[:, None], np.sin(angles) ** 2, 0.5).T
        cuts[1:2] = panels.start + (panels.stop - panels.start) * fractions
    start, stop = np.concatenate(cuts[:-1]), np.concatenate(cuts[1:])
    nonempty = start != stop
    return np.tile(panels.problem, len(cuts) - 1)[nonempty], start[nonempty], stop[nonempty]


def _evaluate_panels(
    function: LogIntegrand, axis: Axis, problem: Index, start: Reals, stop: Reals, point_index: int
) -> tuple[_Panels, Samples]:
    """Apply the Clenshaw-Curtis rule to each panel, and estimate its truncation error and noise."""
    ar, half = axis.ar, (stop - start) / 2
    degree = 2 * math.ceil(-0.7 * math.log10(ar.tolerance)) + 8
    rule = lobatto_rule(ar, degree)
    y = (start + half)[:, None] + half[:, None] * rule.nodes
    node_problem = problem.repeat(degree + 1)
    t, log_jacobian = axis.point(node_problem, y.ravel())
    log_values, errors = function(node_problem, t)
    logs = (log_values + log_jacobian).reshape(y.shape)
    shift = logs.max(axis=1)
    is_zero = shift == -np.inf
    values = ar.exp(logs - np.where(is_zero, ar.array(0), shift)[:, None])
    weighted_sum = values @ rule.weights
    area = np.where(is_zero, 1.0, to_floats(weighted_sum))
    floats, weights, width = to_floats(values), to_floats(rule.weights), np.abs(to_floats(half))
    # Rounding t displaces each node along y, which matters where the integrand is steep.
    rounding = axis.estimate_rounding(t, log_jacobian).reshape(y.shape) + np.abs(to_floats(y))
    rounding *= (ar.eps * (np.ptp(floats, axis=1) * 2 + width) / width)[:, None]
    errors = errors.reshape(y.shape) + rounding + 16 * ar.eps
    noise = np.where(floats > 0, errors * floats, 0.0) @ weights / area
    truncation = np.abs(to_floats(values @ rule.to_series[:, -3:])).sum(axis=1) / area
    log_area = shift + ar.log(weighted_sum * abs(half))
    nodes = (
        np.arange(point_index, point_index + y.size, degree + 1),
        floats * weights / area[:, None],
    )
    panels = _Panels(problem, start, stop, log_area, truncation, noise, *nodes)
    return panels, Samples(y, logs, errors)
