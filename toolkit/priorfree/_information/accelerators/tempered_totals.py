"""The normalisers of many point nulls, log ∫ g(t; θ)^w dt, interpolated across θ."""

from functools import partial

import numpy as np

from ..._families.densities import ScalarDensities
from ..._numerics import acceleration
from ..._numerics.arithmetic import Floats, Index, Reals, split_blocks, to_floats
from ..._numerics.grouping import find_unique_rows
from ..._numerics.interpolate.interpolant import NOT_APPROXIMATED, find_missing
from ..._numerics.interpolate.tensor import Coordinate, TensorInterpolant
from ..request import Estimate
from ..side import split_by_key

_TOLERANCE = 2e-11
# The number of distinct θ in one design above which interpolation saves time.
_MIN_POINTS = 300
_BATCH_SIZE = 256


def compute_tempered_totals(
    densities: ScalarDensities, design: Index, weight: Reals, theta: Reals
) -> Estimate:
    """Compute the normaliser of each (design, weight, θ), once for each distinct triple."""
    first, inverse = find_unique_rows([design, weight, theta])
    design, weight, theta = design[first], weight[first], theta[first]
    log, error = densities.ar.full(len(first), 0), np.full(len(first), NOT_APPROXIMATED)
    if acceleration.ENABLED and densities.regular and not densities.ar.is_mpmath:
        group = find_unique_rows([design, weight])[1]
        large = np.flatnonzero(np.bincount(group)[group] >= _MIN_POINTS)
        for part in split_by_key(group[large]) if large.size else ():
            index = large[part]
            integrate = partial(_integrate_design, densities, design[index[0]], weight[index[0]])
            points = theta[index, None]
            coordinate = Coordinate(bool(points.min() > 0), False, 32)
            interpolant = TensorInterpolant(
                integrate, points, [coordinate], _TOLERANCE, lambda point_count, _: point_count
            )
            log[index], error[index] = interpolant(points)
    missing = find_missing(error)
    for index in (missing[block] for block in split_blocks(len(missing), _BATCH_SIZE)):
        log[index], error[index] = _integrate(densities, design[index], weight[index], theta[index])
    return log[inverse], error[inverse]


def _integrate_design(
    densities: ScalarDensities, design: int, weight: float, points: Floats
) -> Estimate:
    count = len(points)
    return _integrate(densities, np.full(count, design), np.full(count, weight), points[:, 0])


def _integrate(densities: ScalarDensities, design: Index, weight: Reals, theta: Reals) -> Estimate:
    densities.require_normaliser(design, weight)
    x, axis = densities.to_search(theta), densities.make_axis(design, theta)

    def log_integrand(index: Index, t: Reals) -> Estimate:
        base = densities.base(design[index], t)
        kernel = densities.kernel_derivatives(densities.features(design[index], t), x[index])
        error = kernel.error + np.abs(to_floats(base)) * (4 * densities.ar.eps)
        log = (base + kernel.value) * weight[index]
        return log, np.where(log > -np.inf, error, 0.0)

    breaks = None
    if not densities.regular:
        # A location family may have a kink at t = θ, and any other at its mode.
        centre = densities.locate_statistic(design, theta)[0]
        kink = np.where(abs(centre - theta) <= axis.spread * 1e-6, theta, centre)
        breaks = axis.coordinate(kink[:, None])
    return densities.integrate_over_support(design, log_integrand, axis, breaks)
