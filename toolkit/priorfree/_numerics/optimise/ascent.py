"""Batched maximisation in a box, by a bound-constrained trust-region Newton method.

Derivatives are central differences, and one-sided ones at a bound. A search ends where the
Karush-Kuhn-Tucker conditions hold: no step gains, and the slope at each active bound is outward.

The difference step shrinks with the gain of each iteration. It is thus large enough for a noisy
function at first, and finally small enough to resolve a kink along a coordinate axis.

Arrays have a row for each problem, and are in Fortran order, so that NumPy's inner loops run over
the many rows and not over the few coordinates.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..arithmetic import FLOAT64, Floats, Index, Mask, clip, set_rows, take_rows

# (rows, x[rows, trials, coordinates]) -> values[rows, trials]
Objective = Callable[[Index, Floats], Floats]
Scalar = TypeVar("Scalar", bound=np.generic)

_MAX_STEPS, _MAX_STALLS = 400, 5
# The error attributed to a search that reaches `_MAX_STEPS`. Other errors are at most half of it.
_UNCONVERGED_ERROR = 1.0
_MAX_TOLERANCE = 1e-5
# Logs of distances from a bound. They span float64's range, and are densest around 1.
_LOG_DISTANCES = np.union1d(np.arange(-40.0, 41, 4), np.arange(-228.0, 229, 12))
# The fraction of a step to try if the whole step reaches a bound, where f may be singular.
_FRACTION_TO_BOUND = 0.9


class Bounds(NamedTuple):
    """Each coordinate's range, its largest step, and whether it is an integer or a log."""

    low: Floats
    high: Floats
    max_step: Floats
    is_integer: Mask
    is_log: Mask


class VectorMaximumResult(NamedTuple):
    """`width` is the distance along each coordinate over which the value falls by about ½."""

    x: Floats
    value: Floats
    width: Floats
    error: Floats
    converged: Mask

    def keep_higher(self, rows: Index, other: "VectorMaximumResult") -> None:
        """Overwrite each of `rows` with the corresponding row of `other`, if that is higher."""
        higher = other.value > self.value[rows]
        set_rows(self, rows[higher], take_rows(other, higher))

    def find_flat(self, bounds: Bounds) -> Mask:
        """Find the coordinates along which each maximum is nearly constant."""
        return np.asarray(np.isfinite(self.value)[:, None] & (self.width > 30 * bounds.max_step))


def maximise_in_box(
    objective: Objective,
    start: Floats,
    width: Floats,
    bounds: Bounds,
    tolerance: float,
    cutoff: Floats | float = -np.inf,
) -> VectorMaximumResult:
    """Maximise from each row of `start` until an iteration gains less than `tolerance`.

    An error of e^`cutoff` in e^maximum is negligible. So a search also stops once it is clear that
    its maximum is below `cutoff`, and a maximum not far above it has a larger tolerance.
    """
    x = np.asfortranarray(_project(start, bounds))
    rows = np.arange(len(x))
    value = objective(rows, x[:, None])[:, 0]
    width = np.broadcast_to(width, x.shape).copy(order="F")
    result = VectorMaximumResult(x, value, width, np.zeros(len(x)), np.ones(len(x), dtype=bool))
    if not x.shape[1]:
        return result
    cutoff = np.broadcast_to(cutoff, len(x))
    _iterate_newton(objective, result, rows[np.isfinite(value)], bounds, tolerance, cutoff)
    # On a log scale any function is flat near the bound, whatever its slope on the original scale.
    # Test that slope by moving to all distances from the bound.
    flat = result.find_flat(bounds)
    for k in np.flatnonzero(flat.any(axis=0)):
        flat_rows, grid = rows[flat[:, k]], _LOG_DISTANCES
        if not bounds.is_log[k]:
            fractions = 1 / (1 + np.exp(grid[np.abs(grid) < 30] / 2))
            grid = bounds.low[k] + (bounds.high[k] - bounds.low[k]) * fractions
        trials = x[flat_rows, None].repeat(len(grid), axis=1)
        trials[..., k] = grid.clip(bounds.low[k], bounds.high[k])
        gain = _move_to_best(result, flat_rows, trials, objective(flat_rows, trials))
        moved = flat_rows[gain > tolerance / 100]
        _iterate_newton(objective, result, moved, bounds, tolerance, cutoff)
    return result


def _take(array: NDArray[Scalar], rows: Index) -> NDArray[Scalar]:
    """Return `array[rows]` in Fortran order."""
    return (
        array.T.take(rows, axis=-1).T
        if array.flags.f_contiguous
        else np.asfortranarray(array[rows])
    )


def _offset(x: Floats, steps: Floats, multiples: Floats) -> Floats:
    """Return x + steps × multiples, indexed by [row, trial, coordinate]."""
    points = np.multiply(steps[:, None], multiples, order="F")
    points += x[:, None]
    return points


def _project(x: Floats, bounds: Bounds) -> Floats:
    x = np.where(bounds.is_integer, x.round(), x) if bounds.is_integer.any() else x
    return clip(x, bounds.low, bounds.high)


def _move_to_best(
    result: VectorMaximumResult, rows: Index, trials: Floats, values: Floats
) -> Floats:
    """Move each of `rows` to its best trial point, if that is higher. Return the gains."""
    highest = values.max(axis=1)
    gain = np.maximum(highest - result.value[rows], 0)
    moved = np.flatnonzero(gain > 0)
    best = trials[moved, values.argmax(axis=1)[moved]]
    result.x[rows[moved]], result.value[rows[moved]] = best, highest[moved]
    return gain


def _iterate_newton(
    objective: Objective,
    result: VectorMaximumResult,
    rows: Index,
    bounds: Bounds,
    tolerance: float,
    cutoff: Floats,
) -> None:
    """Improve `rows` of `result` in place. Derivatives are in units of the difference step."""
    step, stalls = np.minimum(0.2 * _take(result.width, rows), bounds.max_step), np.zeros(len(rows))
    max_step = np.minimum(bounds.max_step, (bounds.high - bounds.low) / 3)
    # The trust radius, in units of the difference step.
    trust = np.full((len(rows), 1), 30.0)
    # Multiples of the Newton step to try. On an exponential, the step itself is too short.
    lengths = np.outer([2.0, 1, 0.2], np.ones(len(rows))).T
    variations = np.full_like(step, np.inf)
    for _ in range(_MAX_STEPS):
        if not rows.size:
            return
        x, value = _take(result.x, rows), result.value[rows, None]
        step = np.where(bounds.is_integer, np.maximum(step.round(), 1), np.minimum(step, max_step))
        neighbours, sampled, slope, hessian, undefined = _differentiate(
            partial(objective, rows), x, value, step, bounds
        )
        radius = np.minimum(bounds.max_step, trust * step)
        below, above = bounds.low - x, bounds.high - x
        low, high = np.maximum(below, -radius) / step, np.minimum(above, radius) / step
        newton = _solve_box_quadratic(slope, hessian, low, high)
        reaches = (newton != 0) & ((newton == below / step) | (newton == above / step))
        # Overstepping by a rounding error makes the projection land exactly on the bound.
        newton *= step * np.where(reaches, 1 + 1e-15, 1)
        lengths[(reaches & ~bounds.is_integer).any(axis=1), 0] = _FRACTION_TO_BOUND
        trials = _project(_offset(x, newton, lengths[..., None]), bounds)
        probed = objective(rows, trials)
        gain = _move_to_best(result, rows, trials, probed)
        if (higher := np.flatnonzero(sampled.max(axis=1) > result.value[rows])).size:
            gain[higher] += _move_to_best(result, rows[higher], neighbours[higher], sampled[higher])
        is_singular = reaches & (probed[:, :1] > probed[:, 1:2])
        overshot = probed[:, 1:2] <= np.maximum(probed[:, 2:], value) - tolerance
        lengths[:, 0] = np.where(probed[:, 0] > probed[:, 1], clip(2 * lengths[:, 0], 2, 16), 2)
        length = np.abs(newton / step).max(axis=1, keepdims=True)
        trust = clip(np.where(overshot, 0.1 * length, 10 * trust), 3, 1e4)

        min_gain = np.maximum(tolerance, 100 * FLOAT64.eps * np.abs(value[:, 0]))
        min_gain += np.minimum(np.exp(cutoff[rows] - result.value[rows]), _MAX_TOLERANCE)
        diff2 = np.abs(hessian.diagonal(axis1=1, axis2=2))
        outward = np.where(below == 0, -slope, np.where(above == 0, slope, 0))
        is_binding = (outward > 3 * diff2) & ~bounds.is_integer
        # At a binding constraint the slope, not the curvature, sets the scale.
        diff2 = np.where(is_binding, outward**2, diff2)
        result.width[rows] = step / np.sqrt(np.maximum(diff2, 1e-30))
        stalled, relative = gain < min_gain, diff2 / min_gain[:, None]
        is_unresolved = (relative <= 0.01) & (step < max_step) & ~is_binding
        # A step that is far from its final size gets more iterations.
        is_changing = (is_unresolved & (bounds.max_step < np.inf)) | (diff2 > 1e-3)
        is_changing &= ~bounds.is_integer
        stalls = np.where(stalled, stalls + np.where(is_changing.any(axis=1), 0.25, 1), 0)
        is_exact = bounds.is_integer | (is_binding & (diff2 < 1e-3))
        narrow = ((relative < 10) & ~is_unresolved) | is_exact
        # While x does not move, the smallest step bounds what a kink could hide.
        variations = np.where(
            is_exact, 0, np.where(stalls[:, None] > 0, np.fmin(variations, diff2), diff2)
        )
        variation = variations.max(axis=1)
        active = ~(stalled & narrow.all(axis=1)) & (stalls < _MAX_STALLS) & (gain < np.inf)
        promising = result.value[rows] + 100 * gain + 20 > cutoff[rows]
        active &= stalled | promising | overshot[:, 0]
        result.error[rows], result.converged[rows] = np.minimum(gain + variation, 0.5), ~active
        target_diff2 = np.maximum(np.minimum(0.1 * gain**2, 0.01 + 1e-6 * gain), min_gain)[:, None]
        change = np.where(undefined, 0.2, clip(np.sqrt(target_diff2 / diff2), 0.01, 30))
        change = np.where(is_singular, np.minimum(change, 1 - _FRACTION_TO_BOUND), change)
        step = np.minimum(step * change, bounds.max_step)
        kept = np.flatnonzero(active)
        rows, stalls = rows[kept], stalls[kept]
        step, trust, lengths = (_take(array, kept) for array in (step, trust, lengths))
        variations = _take(np.where(stalled[:, None], variations, np.inf), kept)
    result.error[rows] = _UNCONVERGED_ERROR


def _differentiate(
    function: Callable[[Floats], Floats], x: Floats, value: Floats, step: Floats, bounds: Bounds
) -> tuple[Floats, Floats, Floats, Floats, Mask]:
    """Return the stencil, its values, the slope, the negative Hessian and the undefined axes.

    Along each axis the points are at (1, −1) steps or, beside a bound, (1, 2) steps inwards.
    """
    size = x.shape[1]
    axes, (first, second) = np.eye(size), _get_pairs(size)
    directions = np.vstack([axes, axes[first] + axes[second]])
    near_low, near_high = (
        ~bounds.is_integer & (distance < step) for distance in (x - bounds.low, bounds.high - x)
    )
    one_sided = near_low | near_high
    near = np.where(near_high, -1.0, 1.0)
    far = np.where(one_sided, 2 * near, -1.0)
    points = np.hstack([_offset(x, step * m, directions) for m in (near, far)])
    values = function(points)
    up, down = np.hsplit(values - value, 2)
    a, b = up[:, :size], down[:, :size]
    diff2 = np.where(one_sided, 2 * a - b, -(a + b))
    slope = near * (a + diff2 / 2)
    mixed = sum(
        (change[:, first] + change[:, second] - change[:, size:]) / (m[:, first] * m[:, second] * 2)
        for change, m in ((up, near), (down, far))
    )
    undefined = ~np.isfinite(diff2)
    if undefined.any() or not np.isfinite(mixed).all():
        # Where the function is undefined at one point, assume a second difference of 1.
        guess = near * np.where(one_sided | (a > b), a + 0.5, -b - 0.5)
        slope = np.nan_to_num(np.where(undefined, guess, slope), posinf=0, neginf=0)
        diff2[undefined] = 1
        mixed = np.where(np.isfinite(mixed).all(axis=1, keepdims=True), mixed, 0)
    hessian = np.multiply(diff2[:, :, None], axes, order="F")
    hessian[:, first, second] = hessian[:, second, first] = mixed
    if bounds.is_integer.any():
        values[(clip(points, bounds.low, bounds.high) != points).any(axis=2)] = -np.inf
    return points, values, slope, hessian, undefined


@cache
def _get_pairs(size: int) -> tuple[Index, ...]:
    return np.triu_indices(size, 1)


def _solve_box_quadratic(slope: Floats, hessian: Floats, low: Floats, high: Floats) -> Floats:
    """Maximise a quadratic in a box by an active-set method, fixing one violated bound a pass."""
    size = slope.shape[1]
    at_bound = ((low == 0) & (slope < 0)) | ((high == 0) & (slope > 0))
    solution, step, rows = np.zeros_like(slope), np.zeros_like(slope), np.arange(len(slope))
    for _ in range(size):
        free, fixed = ~at_bound, np.where(at_bound, step, 0)
        rhs = (slope - (hessian * fixed[:, None]).sum(axis=2)) * free
        target = np.where(free, _solve_modified_ldl(hessian, rhs, free), fixed)
        solution[rows] = step = clip(target, low, high)
        violation = np.where(target != step, np.abs(target) / np.abs(step), 0)
        if not (violated := np.flatnonzero(violation.any(axis=1))).size:
            break
        at_bound[violated, violation[violated].argmax(axis=1)] = True
        rows, at_bound = rows[violated], _take(at_bound, violated)
        slope, hessian, low, high, step = (
            _take(a, violated) for a in (slope, hessian, low, high, step)
        )
    return solution


def _solve_modified_ldl(matrix: Floats, rhs: Floats, free: Mask) -> Floats:
    """Solve for the `free` coordinates by LDLᵀ. Positive pivots give ascent even at a saddle."""
    size = rhs.shape[1]
    matrix, x = matrix * free[:, :, None] * free[:, None], rhs.copy(order="F")
    min_pivot = 1e-9 * np.abs(matrix.diagonal(axis1=1, axis2=2)) + 1e-20
    for k in range(size):
        pivot = np.maximum(np.abs(matrix[:, k, k]), min_pivot[:, k])
        factors = matrix[:, k + 1 :, k] / pivot[:, None]
        matrix[:, k + 1 :, k + 1 :] -= factors[:, :, None] * matrix[:, None, k, k + 1 :]
        x[:, k + 1 :] -= factors * x[:, k, None]
        x[:, k], matrix[:, k + 1 :, k] = x[:, k] / pivot, factors
    for k in reversed(range(size - 1)):
        x[:, k] -= (matrix[:, k + 1 :, k] * x[:, k + 1 :]).sum(axis=1)
    return np.nan_to_num(x)
