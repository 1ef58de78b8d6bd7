"""Batched local maximisation and root finding in one variable."""

from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from ..arithmetic import FLOAT64, Arithmetic, Floats, Index, Mask, Reals, clip, take_rows, to_floats

_MAX_STEPS = 1200


class ValueAndDerivatives(NamedTuple):
    """A function's value, its first two derivatives and the value's absolute error."""

    value: Reals
    slope: Reals
    curvature: Reals
    error: Floats

    def times(self, factor: Reals) -> "ValueAndDerivatives":
        error = self.error * np.abs(to_floats(factor))
        return ValueAndDerivatives(self[0] * factor, self[1] * factor, self[2] * factor, error)

    def plus(self, other: "ValueAndDerivatives") -> "ValueAndDerivatives":
        return ValueAndDerivatives(*map(np.add, self, other))


class MaximumResult(NamedTuple):
    """The position and value of each maximum, and the value's absolute error."""

    position: Reals
    value: Reals
    error: Floats


class Status(IntEnum):
    """The outcome of a search."""

    CONVERGED = 0
    ITERATION_LIMIT = 1
    TOO_MANY_MODES = 2


class SearchResult(NamedTuple):
    """A `MaximumResult` and each search's `Status`. A failed search has its last position."""

    position: Reals
    value: Reals
    error: Floats
    status: Index

    @classmethod
    def allocate(cls, ar: Arithmetic, start: Reals) -> "SearchResult":
        """Create the result of searches that are still at `start`."""
        status = np.full(len(start), Status.ITERATION_LIMIT)
        return cls(start.copy(), ar.full(len(start), np.nan), np.zeros(len(start)), status)


# Each function takes the problems' indices and one point for each.
Differentiable = Callable[[Index, Reals], ValueAndDerivatives]
Function = Callable[[Index, Reals], Reals]


def newton_step(
    ar: Arithmetic,
    current: ValueAndDerivatives,
    x: Reals,
    bounds: tuple[Reals, Reals],
    length: float | None = None,
    unit: float = 0.0,
) -> tuple[Reals, Reals, Floats]:
    """Take the step −f′/f″ on a smooth concave function. Return the new x, the gain and its error.

    The error is the cubic term, gain · step / L, where f″ varies over a distance L. L is `length`
    if that is given, and otherwise (|x| + `unit`) / 4. For a longer step the whole gain is error.
    """
    target = clip(x + ar.divide(current.slope, -current.curvature), *bounds)
    step = target - x
    gain = (current.slope + current.curvature * step / 2) * step
    size = np.abs(to_floats(gain))
    if length is not None:
        return target, gain, size * np.abs(to_floats(step)) / length
    return target, gain, size * np.fmin(4 * np.abs(to_floats(ar.divide(step, abs(x) + unit))), 1.0)


def maximise_newton(
    ar: Arithmetic,
    function: Differentiable,
    start: Reals,
    bracket: tuple[Reals, Reals],
    tolerance: float,
    concave: bool,
    length: float | None = None,
    unit: float = 0.0,
) -> SearchResult:
    """Find the local maximum uphill of each start, by a safeguarded Newton method.

    As in `rtsafe` (Numerical Recipes, section 9.4), each iterate shrinks a bracket, and a step that
    leaves the bracket or shrinks too slowly is replaced by `_take_fallback_step`. `concave` asserts
    a smooth concave function and one bracket for all problems. `newton_step` takes `length` and
    `unit`.
    """
    result = SearchResult.allocate(ar, ar.array(start))
    active, x, (left, right) = np.arange(len(start)), start, bracket
    last_step = np.full(len(x), np.inf)
    best_x, best = x, ar.full(len(x), -np.inf)
    for iteration in range(_MAX_STEPS):
        value, slope, curvature, noise = current = function(active, x)
        rising, trusted = slope > 0, curvature < 0
        if concave:
            target, gain, error = newton_step(ar, current, x, bracket, length, unit)
        else:
            # Below the best point so far, the slope may belong to another mode.
            is_best = value + noise * 4 >= best
            rising = np.where(is_best, rising, x < best_x)
            trusted &= is_best
            better = value > best
            best_x, best = np.where(better, x, best_x), np.where(better, value, best)
            step = ar.divide(slope, -curvature)
            target, gain = x + step, slope * step / 2
            error = to_floats(gain)
        left, right = np.where(rising, x, left), np.where(rising, right, x)
        inside = trusted & (target >= left) & (target <= right)
        if length is not None:
            # Far from the mode the curvature vanishes, and a Newton step overshoots without limit.
            inside &= abs(target - x) <= 100 * (abs(x) + 1)
        if not inside.all():
            target, gain = np.where(inside, target, x), np.where(inside, gain, 0)
            error = np.where(inside, error, 0.0)
        done = (inside & ((error <= tolerance + noise / 1024) | (target == x))) | (left == right)
        value, size = value + gain, np.abs(to_floats(target - x))
        if (slow := (~(done | (inside & (size <= last_step * 0.7)))).nonzero()[0]).size:
            far = np.where(rising[slow], right[slow], left[slow])
            newton = np.where(inside[slow], target[slow], ar.array(np.nan))
            at_far = function(active[slow], np.where(np.isfinite(to_floats(far)), far, x[slow]))
            target[slow], value[slow], error[slow], done[slow] = _take_fallback_step(
                ar, (x[slow], far), (take_rows(current, slow), at_far), newton, tolerance, iteration
            )
            size[slow] = np.abs(to_floats(far - x[slow]))
        if not concave:
            revert = done & ~(value + noise * 4 >= best)
            target, value = np.where(revert, best_x, target), np.where(revert, best, value)
        result.position[active], result.value[active] = target, value
        result.error[active], result.status[active[done]] = error + noise, Status.CONVERGED
        if not (remaining := (~done).nonzero()[0]).size:
            break
        state = active, target, left, right, size, best_x, best
        active, x, left, right, last_step, best_x, best = (part[remaining] for part in state)
    return result


def _take_fallback_step(
    ar: Arithmetic,
    points: tuple[Reals, Reals],
    derivatives: tuple[ValueAndDerivatives, ValueAndDerivatives],
    newton: Reals,
    tolerance: float,
    iteration: int,
) -> tuple[Reals, Reals, Floats, Mask]:
    """Step from x towards the bracket's far bound. Return (position, value, error, converged).

    `points` holds x and that bound. The step goes to the intersection of their tangents, which
    bounds a concave function from above and is exact at a kink. Every third step, or if there is no
    intersection, it bisects. Towards an infinite bound it doubles the Newton step, or expands.
    """
    (x, bound), (near, far) = points, derivatives
    bounded, sign = np.isfinite(to_floats(bound)), np.where(bound > x, 1, -1)
    bound = np.where(bounded, bound, x)
    span, far_is_higher = bound - x, far.value >= near.value
    value = np.where(far_is_higher, far.value, near.value)
    to_crossing = ar.divide(far.value - near.value - far.slope * span, near.slope - far.slope)
    fraction = to_floats(ar.divide(to_crossing, span))
    enclosed = bounded & (near.slope * sign >= 0) & (far.slope * sign <= 0)
    enclosed &= (fraction > -1e-6) & (fraction < 1 + 1e-6)
    max_gain = np.abs(to_floats(near.value + near.slope * to_crossing - value))
    at_bound = bounded & far_is_higher & (far.slope * sign >= 0)
    accurate = enclosed & (max_gain <= tolerance / 64)
    collapsed = bounded & (np.abs(to_floats(span)) <= ar.eps * np.abs(to_floats(x)))
    flat = ~bounded & (near.slope == 0)
    done = at_bound | accurate | collapsed | flat

    # A bracket that spans more than a factor of 16 is bisected geometrically.
    ratio = to_floats(ar.divide(bound, x))
    is_wide = np.isfinite(np.log(ratio)) & ((ratio > 16) | (ratio < 1 / 16))
    middle = np.where(is_wide, x * ratio**0.5, x + span / 2)
    use_crossing = enclosed & (fraction > 0) & (fraction < 1) & (iteration % 3 != 2)
    step = np.where(newton == newton, (newton - x) * 2, (abs(x) + 1) * (sign * (3 + iteration)))
    target = np.where(bounded, np.where(use_crossing, x + to_crossing, middle), x + step)
    change = np.fmin(np.abs(to_floats(near.slope * span)), np.abs(to_floats(far.slope * span)))
    error = np.where(at_bound | flat, 0.0, np.where(accurate, max_gain, np.nan_to_num(change)))
    error += np.where(far_is_higher, far.error, 0.0)
    return np.where(done, np.where(far_is_higher, bound, x), target), value, error, done


def maximise_on_grids(
    function: Function, start: Floats, bracket: tuple[Floats, Floats]
) -> SearchResult:
    """Maximise in float64 without derivatives, by repeated grid refinement.

    Each iteration quarters both halves of the bracket, and keeps the best point and its neighbours.
    """
    fractions = np.array([1, 2, 3]) / 4
    result, active = SearchResult.allocate(FLOAT64, start), np.arange(len(start))
    x = np.stack(np.broadcast_arrays(bracket[0], start, bracket[1]), axis=1)
    values = evaluate_on_grid(function, active, x)
    for _ in range(_MAX_STEPS // 4):
        inner = (x[:, :2, None] + np.diff(x)[:, :, None] * fractions).reshape(-1, 6)
        order = [0, 3, 4, 5, 1, 6, 7, 8, 2]
        x = np.hstack([x, inner])[:, order]
        values = np.hstack([values, evaluate_on_grid(function, active, inner)])[:, order]
        # Ties keep the centre, so that a bracket whose start is at a bound does not collapse.
        best = np.where(values[:, 4] >= values.max(axis=1), 4, values.argmax(axis=1))
        kept = (best[:, None] + [-1, 0, 1]).clip(0, 8)
        x, values = np.take_along_axis(x, kept, 1), np.take_along_axis(values, kept, 1)
        max_drop = values[:, 1] - np.minimum(values[:, 0], values[:, 2])
        flat = ~(max_drop > FLOAT64.eps * 16 * (1 + np.abs(values[:, 1])))
        done = flat | (x[:, 2] - x[:, 0] <= 2 * FLOAT64.eps * np.abs(x[:, 1]))
        # At a discontinuity, only the smaller drop measures the error.
        min_drop = values[:, 1] - np.maximum(values[:, 0], values[:, 2])
        result.position[active], result.value[active] = x[:, 1], values[:, 1]
        result.error[active[done]] = np.nan_to_num(min_drop[done], posinf=0.0)
        result.status[active[done]] = Status.CONVERGED
        active, x, values = active[~done], x[~done], values[~done]
        if not active.size:
            break
    return result


def evaluate_on_grid(function: Function, problem: Index, grid: Floats) -> Floats:
    """Evaluate each problem on its row of `grid`. Values that are not finite become −inf."""
    grid = np.broadcast_to(grid, (len(problem), grid.shape[-1]))
    values = function(problem.repeat(grid.shape[1]), grid.ravel()).reshape(grid.shape)
    return np.where(np.isfinite(values), values, -np.inf)


def find_roots(
    ar: Arithmetic,
    function: Function,
    bracket: tuple[Reals, Reals],
    bracket_values: tuple[Reals, Reals],
    tolerance: float,
) -> Reals:
    """Find a root in each bracket, to an absolute tolerance in x or to the precision of x.

    This is the modified regula falsi of Anderson and Björck (BIT 13, 1973). After eight iterations
    every second step is a bisection, which guarantees convergence.
    """
    (old, new), (old_value, new_value) = bracket, bracket_values
    root, active = new.copy(), np.arange(len(new))
    for iteration in range(_MAX_STEPS):
        if not active.size:
            break
        fraction = ar.divide(new_value, new_value - old_value)
        use_secant = (fraction > 0) & (fraction < 1) & (iteration < 8 or iteration % 2 == 0)
        root[active] = x = new + (old - new) * np.where(use_secant, fraction, 0.5)
        value = function(active, x)
        crossed = (value > 0) != (new_value > 0)
        damping = 1 - ar.divide(value, new_value)
        next_step = np.abs(to_floats(ar.divide(value * (x - new), value - new_value)))
        next_step = np.where(np.abs(to_floats(damping) - 1) < 0.1, next_step, np.inf)
        old_value = np.where(crossed, new_value, old_value * np.where(damping > 0, damping, 0.5))
        old = np.where(crossed, new, old)
        attainable = np.maximum(tolerance, 2 * ar.eps * np.abs(to_floats(x)))
        remaining = (np.fmin(next_step, np.abs(to_floats(x - old))) > attainable) & (value != 0)
        state = active, old, x, old_value, value
        active, old, new, old_value, new_value = (part[remaining] for part in state)
    return root
