"""Grid searches for float64 functions of one variable that may have several modes on any scale.

A user's formula may be slow or inaccurate at extreme arguments. Every search therefore starts at
moderate magnitudes, and extends outwards only while that could change its result.
"""

import math

import numpy as np

from ..arithmetic import FLOAT64, Floats, Index, clip, set_rows
from .search import Function, SearchResult, Status, evaluate_on_grid, maximise_on_grids

# Rows, and the left bound, starting point and right bound of a local maximum in each.
Brackets = tuple[Index, Floats, Floats, Floats]

# Magnitudes of the points of the geometric grids.
_MODERATE: Floats = 2.0 ** np.r_[-40:-8:2, -8:12, 12:41:2]
EXTREME: Floats = np.ldexp(1.0, np.arange(-360, 361, 2))
MAX_MAGNITUDE = float(EXTREME[-1])
_STAGE_RADII = 2.0 ** np.array([8, 12, 16, 22, 40])
# A function that has fallen this many nats below its maximum is assumed not to rise again.
NEGLIGIBLE_NATS = 300.0
_NEWTON_STEPS = 12


def make_geometric_grid(low: float, high: float, sizes: Floats = _MODERATE) -> Floats:
    """Return the points of [low, high] at distances `sizes` from zero and from a finite bound."""
    points = [sizes, -sizes, np.array([0.0, low, high]), low + sizes, high - sizes]
    if math.isfinite(high - low):
        points.append(np.linspace(low, high, 65))
    grid = np.unique(np.concatenate(points))
    return grid[(grid >= low) & (grid <= high) & np.isfinite(grid)]


def find_brackets(grid: Floats, values: Floats, limit: int) -> Brackets:
    """Bracket the `limit` highest local maxima of each row.

    Rows of `grid` ascend. A bracket extends to the nearest point that is lower by more than
    rounding, or else to infinity, so nearly equal points neither create nor hide a maximum.
    """
    grid, is_maximum = np.broadcast_to(grid, values.shape), values > -np.inf
    is_maximum[:, 1:] &= values[:, 1:] > values[:, :-1]
    is_maximum[:, :-1] &= values[:, :-1] >= values[:, 1:]
    row, column = np.divmod(np.flatnonzero(is_maximum), values.shape[1])
    start, value, bounds = grid[row, column], values[row, column], []
    floor, valid = value - 1e-9 * (1 + np.abs(value)), np.ones(len(row), dtype=bool)
    for sign, exceeds in ((-1, np.greater_equal), (1, np.greater)):
        beside = clip(column + sign, 0, values.shape[1] - 1)
        bound = np.where(beside == column, sign * np.inf, grid[row, beside])
        if (flat := np.flatnonzero((values[row, beside] >= floor) & (beside != column))).size:
            points, logs = grid[row[flat]] * sign, values[row[flat]]
            ahead = points > start[flat, None] * sign
            stop = np.where(ahead & (logs < floor[flat, None]), points, np.inf).min(axis=1)
            higher = exceeds(logs, value[flat, None]) & ahead & (points < stop[:, None])
            bound[flat], valid[flat] = stop * sign, valid[flat] & ~higher.any(axis=1)
        bounds.append(bound)
    kept = np.flatnonzero(valid)
    if np.bincount(row[kept]).max(initial=0) > limit:
        rank = np.arange(len(kept)) - row[kept].searchsorted(row[kept])
        kept = kept[np.lexsort((-value[kept], row[kept]))][rank < limit]
    return row[kept], bounds[0][kept], start[kept], bounds[1][kept]


def bracket_maximum(
    function: Function, hint: Floats, low: float, high: float
) -> tuple[Floats, tuple[Floats, Floats]]:
    """Return each problem's best point among a geometric grid and `hint`, and a bracket of it."""
    hint = np.nan_to_num(hint).clip(low, high)
    brackets = np.tile(hint, (3, 1))
    problem = np.arange(len(hint))
    for sizes in (_MODERATE, np.union1d(_MODERATE, EXTREME)):
        nodes = make_geometric_grid(low, high, sizes)
        grid = np.column_stack([np.broadcast_to(nodes, (len(problem), len(nodes))), hint[problem]])
        values = _evaluate_outwards(function, problem, grid, (low, high))
        order = np.arange(len(problem))[:, None], np.argsort(grid, axis=1, kind="stable")
        row, *points = find_brackets(grid[order], values[order], 1)
        brackets[:, problem[row]] = np.clip(points, nodes[0], nodes[-1])
        # Use the extreme grid only for maxima at the edge of this one: many formulas fail there.
        size = np.abs(brackets[1])
        problem = np.flatnonzero((size >= _MODERATE[-1]) | ((size <= _MODERATE[0]) & (size > 0)))
        # A function that is constant next to the lower bound needs no finer grid there.
        flat = np.ptp(values[:, :2], axis=1) < 1e-9 if sizes is _MODERATE else True
        problem = problem[~(flat & (brackets[0] == low) & (size <= _MODERATE[0]))[problem]]
        if not problem.size:
            break
    return brackets[1], (brackets[0], brackets[2])


def _evaluate_outwards(
    function: Function, problem: Index, grid: Floats, bounds: tuple[float, float]
) -> Floats:
    """Evaluate rows of (geometric grid, hint) by increasing magnitude. Skipped points get −inf."""
    values = np.full(grid.shape, -np.inf)
    size = np.abs(grid - np.clip(0, *bounds))
    active, inner_radius = np.arange(len(problem)), -1.0
    for radius in (*_STAGE_RADII, np.inf):
        new = (size[active] > inner_radius) & (size[active] <= radius)
        row, column = np.nonzero(new)
        if row.size:
            sampled = function(problem[active[row]], grid[active[row], column])
            values[active[row], column] = np.where(np.isfinite(sampled), sampled, -np.inf)
        visited, inner_radius = np.flatnonzero(size[0, :-1] <= radius), radius
        edges = [k for k in visited[[0, -1]] if 0 < k < grid.shape[1] - 2]
        outermost = values[active][:, edges].max(axis=1, initial=-np.inf)
        active = active[~(outermost < values[active].max(axis=1) - NEGLIGIBLE_NATS)]
        if not active.size:
            break
    return values


def refine_maximum(
    function: Function, start: Floats, bracket: tuple[Floats, Floats], tolerance: float
) -> SearchResult:
    """Maximise by Newton's method on central differences, falling back on `maximise_on_grids`."""
    count = len(start)
    result = SearchResult.allocate(FLOAT64, start)
    active, x, (left, right) = np.arange(count), start, bracket
    low, high, step = left, right, 2e-4 * (right - left)
    best, last_curvature = np.full((2, count), -np.inf)
    for _ in range(_NEWTON_STEPS):
        first = clip(x - step, low, high - 2 * step)
        # Round the step so that the three points are exactly equidistant.
        step = (first + step) - first
        points = np.minimum(first + step * [[0], [1], [2]], high)
        below, middle, above = function(np.tile(active, 3), points.ravel()).reshape(3, -1)
        slope, curvature = (above - below) / (2 * step), (above + below - 2 * middle) / step**2
        rounding = 8 * FLOAT64.eps * np.abs(middle)
        vertex = points[1] - slope / curvature
        gain = slope * (vertex - points[1]) / 2
        # The cubic term is at most the gain times the relative change in the curvature.
        change = np.abs(last_curvature / curvature - 1)
        error = gain * (change + np.sqrt(gain))
        done = (curvature < 0) & (change < 0.1) & (error <= tolerance + rounding)
        done &= (vertex >= left) & (vertex <= right)
        rising = slope > 0
        left, right = np.where(rising, points[0], left), np.where(rising, right, points[2])
        highest = np.maximum(np.maximum(below, middle), above)
        # Without a vertex, the maximum may be at a bound, or the function nearly constant.
        at_low = (x == low) & (slope - curvature * step <= 0) & (below == highest)
        at_high = (x == high) & (slope + curvature * step >= 0) & (above == highest)
        variation = (np.abs(slope) + np.abs(curvature) * step) * (right - left)
        flat = ~done & (at_low | at_high | (variation <= tolerance + rounding))
        value, best = np.where(flat, highest, middle + gain), np.fmax(best, highest)
        done = (done | flat) & (value >= best - tolerance - rounding)
        result.position[active[done]] = np.where(flat, x, vertex)[done]
        result.value[active[done]], result.status[active[done]] = value[done], Status.CONVERGED
        result.error[active[done]] = np.where(flat, variation * ~(at_low | at_high), error)[done]
        remaining = np.flatnonzero(~done & np.isfinite(curvature))
        if not remaining.size:
            break
        trusted = (curvature < 0) & (vertex > left) & (vertex < right)
        x = np.where(trusted, vertex, (left + right) / 2)
        # The best step is about 3e-4 of the mode's width, or more if the rounding error is large.
        step = np.fmin(np.sqrt(-(1e-7 + 1e4 * rounding) / curvature), 1e-3 * (high - low))
        active = active[remaining]
        state = np.array([x, left, right, low, high, step, best, curvature])
        x, left, right, low, high, step, best, last_curvature = state[:, remaining]
    if (redo := np.flatnonzero(result.status != Status.CONVERGED)).size:
        bounds = bracket[0][redo], bracket[1][redo]
        fallback = maximise_on_grids(lambda p, x: function(redo[p], x), start[redo], bounds)
        set_rows(result, redo, fallback)
    return result


def estimate_half_width(function: Function, mode: Floats, low: float, high: float) -> Floats:
    """Estimate the distance from `mode` at which each function falls by ½, on its wider side."""
    count = len(mode)
    floor = np.tile(function(np.arange(count), mode), 2) - 0.5
    mode, sign = np.tile(mode, 2), np.repeat([-1.0, 1.0], count)
    width, active = np.zeros(2 * count), np.arange(2 * count)
    # Shift a window of geometric offsets up or down until it contains that distance.
    sizes = 2.0 ** np.arange(10)
    offset = 2.0 ** (np.round(np.log2(np.maximum(np.abs(mode), 1))) - 7)
    for _ in range(14):
        offsets = offset[active, None] * sizes
        grid = mode[active, None] + sign[active, None] * offsets
        outside = (grid < low) | (grid > high)
        values = evaluate_on_grid(function, active % count, grid.clip(low, high))
        fallen = values < floor[active, None]
        stopped = fallen | outside
        first = np.arange(len(active)), stopped.argmax(axis=1)
        width[active] = np.where(fallen[first] & ~outside[first], offsets[first], 0)
        down = stopped[:, 0] & (mode[active] != np.where(sign[active] > 0, high, low))
        up = ~stopped.any(axis=1)
        offset[active] *= np.where(down, 1 / sizes[-1], sizes[-1])
        # A side that is flat out to 1e9 times the other side's width is assumed to stay flat.
        other = np.roll(width, count)[active]
        active = active[down | (up & ~((other > 0) & (offset[active] > 1e9 * other)))]
        if not active.size:
            break
    width = width.reshape(2, -1).max(axis=0)
    return np.where(width > 0, width * 0.7, min(high - low, 1.0))


def thin_points(points: Floats, spacing: Floats, limit: int) -> Index:
    """Greedily select at most `limit` indices of points that are at least `spacing` apart."""
    order = np.argsort(points)
    ordered, spacing = points[order], np.broadcast_to(spacing, len(points))[order]
    while True:
        kept: list[int] = []
        index, following = 0, ordered.searchsorted(ordered + spacing, "right")
        while index < len(order) and len(kept) <= limit:
            kept.append(index)
            index = max(index + 1, int(following[index]))
        if len(kept) <= limit:
            return order[kept]
        spacing = np.maximum(2 * spacing, np.ptp(ordered) * 2.0**-40)
