"""The rounding error of a user's formula, and its extrapolation near a bound of the support."""

from collections.abc import Callable, Sequence

import numpy as np

from ..._numerics.arithmetic import FLOAT64, Floats, Reals, to_floats
from ..._numerics.integrate.axis import Domain
from ..densities import Features, ScalarDensities

# An odd number of ulps, large enough to change the rounding of each term of a formula.
_STEP_ULPS = 37
# The log-density alone, or with its two derivatives and its error.
_Outputs = Sequence[Reals]


def measure_rounding(
    log_density: Callable[..., Floats],
    value: Floats,
    support: Domain,
    parameter_range: tuple[float, float],
    t: Floats,
    theta: Floats,
    *constants: Floats,
) -> Floats:
    """Estimate the rounding error in `value`, from a third difference of the formula.

    Over a few ulps of its arguments a smooth function's third difference is 0, so any that remains
    is rounding. This detects, for example, the cancellation of log-gammas at large counts.
    """
    t, theta, *arrays = np.broadcast_arrays(t, theta, *constants)
    step = np.where(t + 3 <= support.high, 1, 0) if support.closed else _choose_step(t, support[:2])
    multiples = np.arange(1, 4)[:, None]
    points = t + multiples * step, theta + multiples * _choose_step(theta, parameter_range)
    nearby = log_density(*(p.ravel() for p in points), *(np.tile(c, 3) for c in arrays))
    first, second, third = nearby.reshape(3, -1)
    scatter = np.abs((third - value) - 3 * (second - first)) / 2
    if support.closed:
        # Counts change by steps of 1, whose third difference is not only rounding, so cap it.
        size = np.abs([t, theta, *arrays]).sum(axis=0) + 2
        scatter = np.minimum(scatter, 2 * FLOAT64.eps * size * np.log(size))
    return np.where(np.isfinite(scatter), scatter, 0.0)


def _choose_step(x: Floats, bounds: tuple[float, float]) -> Floats:
    """Return a step of a few ulps towards 0, far smaller than the distance to either bound."""
    unit = np.spacing(x)
    distance_ulps = np.minimum(x - bounds[0], bounds[1] - x) / np.abs(unit)
    return -unit * np.minimum(_STEP_ULPS, np.floor(distance_ulps / 1e4))


def extrapolate_to_bounds(
    densities: ScalarDensities, function: Callable[..., _Outputs], features: Features, x: Reals
) -> _Outputs:
    """Evaluate `function(t, x, *constants)`, where t may encode a point very near a bound.

    Near a bound, a density is nearly always a power of the distance to it, so its log is linear in
    the log of that distance. That line is fitted through the nearest representable points. A third
    point measures the curvature, which gives the error.
    """
    ar, support, (t, *constants) = densities.ar, densities.domain, features
    if not any(support.find_encoded(ar, t)):
        return function(t, x, *constants)
    t, *args = np.broadcast_arrays(t, x, *constants)
    marks, nearest = list(support.find_encoded(ar, t)), t.copy()
    for bound, inwards, marked, log_offset in marks:
        min_distance = abs(bound) * ar.eps if bound else support.get_encoding_threshold(ar, bound)
        nearest[marked] = np.maximum(ar.exp(log_offset), min_distance) * inwards + bound
    outputs = [np.array(part) for part in function(nearest, *args)]
    has_error = len(outputs) > 1
    for bound, _, marked, log_offset in marks:
        ratio = 16.0 if bound else 2.0**40
        points = (nearest[marked] - bound) * ratio ** np.arange(2 + has_error)[:, None] + bound
        logs = ar.log(abs(points - bound))
        farther = function(points[1:].ravel(), *(np.tile(a[marked], 1 + has_error) for a in args))
        farther = [part.reshape(1 + has_error, -1) for part in farther]
        distance, span = logs[0] - log_offset, logs[1] - logs[0]
        if has_error:
            value, (second, third) = outputs[0][marked], farther[0]
            curvature = (third - second) / (logs[2] - logs[1]) - (second - value) / span
            error = to_floats(abs(curvature * distance) * (abs(distance) / span + 1))
            error += outputs[-1][marked] * to_floats(abs(distance) / span)
            outputs[-1][marked] += np.nan_to_num(error, nan=0.0)
        for part, neighbour in zip(outputs[:3], farther, strict=False):
            line = part[marked] + (part[marked] - neighbour[0]) * (distance / span)
            part[marked] = np.where(part[marked] == -np.inf, part[marked], line)
    return outputs
