"""A simple maximiser and quadrature for `reference`, which shares no numerics with the engine.

Points have their coordinates on the last axis, and a box has a (low, high) row for each.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._errors import AccuracyError
from .._families import Family
from .._inputs import Array, Floats
from .._numerics.arithmetic import FLOAT64, Index
from .._problem.hypotheses import parse_region

LogFunction = Callable[[Floats], Floats]
# Takes the indices of some problems in a batch, and trial points: a row for each, or one for all.
Objective = Callable[[Index, Floats], Floats]
# For each problem and starting point: its coordinates, its initial steps, and whether it is in use.
Starts = tuple[Floats, Floats, Array]

_OFFSETS = 2.0 ** np.hstack([np.arange(-30, -6, 2), np.arange(-6, 6, 0.5), np.arange(6, 21, 2)])
_NEARBY = np.append(np.outer([-1, 1], 2.0 ** np.arange(-2, 5, 0.25)), 0)
_START_COUNT, _DENSE_START_COUNT = 3, 10
# The sizes of the dense grid of θ that a normaliser tries in turn. The last is the exhaustive one.
GRID_SIZES = (0, 2**11, 2**15)
_LOBATTO = np.r_[-1, np.polynomial.Legendre.basis(9).deriv().roots().real, 1]
_MAX_POINTS, _MAX_ROWS, _MAX_VALUES = 300_000, 2000, 2**20


class Box(NamedTuple):
    """One box of a hypothesis. Its coordinates x are θ, or `basis @ θ`."""

    bounds: Floats
    basis: Floats | None
    shape: tuple[int, ...]

    def to_theta(self, x: Floats) -> Floats:
        if self.basis is not None:
            return x @ np.linalg.inv(self.basis).T
        if self.shape[-1:] > x.shape[-1:]:
            # Stick-breaking maps the unit cube onto the probability simplex.
            remainders = np.cumprod(np.insert(1 - x, 0, 1, axis=-1), axis=-1)
            return remainders * np.insert(x, x.shape[-1], 1, axis=-1)
        return x if self.shape else x[..., 0]


def make_boxes(family: Family, hypothesis: Any) -> list[Box]:
    """Parse a hypothesis, and give each of its boxes a full set of coordinates."""
    boxes, size = parse_region(FLOAT64, family, "hypothesis", hypothesis), family.dimension
    bounds, rows = boxes.bounds, boxes.contrasts
    if rows is not None:
        # The contrasts' null space supplies the remaining coordinates, which are unbounded.
        bounds = np.hstack([bounds, np.tile([-np.inf, np.inf], (len(bounds), size - len(rows), 1))])
        rows = np.vstack([rows, np.linalg.svd(rows)[2][len(rows) :]])
    elif boxes.point is None and size < bounds.shape[1]:
        if boxes.restricted.any():
            raise ValueError("a hypothesis for Multinomial must be one point or every θ")
        bounds = bounds[:, :size]
    return [Box(box, rows, family.parameter_shape) for box in bounds]


def maximise(
    function: Objective, box: Floats, hints: Floats, grid_size: int = 0
) -> tuple[Floats, Floats]:
    """Return the maximum of `function(rows, x)` over a box, and its x, for each row of `hints`.

    Pattern search refines the largest local maxima of a coordinate search, and those of a dense
    grid with about `grid_size` points.
    """
    if len(hints) > min(_MAX_ROWS, _MAX_VALUES // (grid_size or 1)):
        half = len(hints) // 2
        first = maximise(function, box, hints[:half], grid_size)
        second = maximise(lambda i, x: function(i + half, x), box, hints[half:], grid_size)
        return np.append(first[0], second[0]), np.vstack([first[1], second[1]])
    starts = [_search_coordinates(function, box, hints)]
    if grid_size and (box[:, 0] < box[:, 1]).any():
        starts.append(_search_dense_grid(function, box, starts[0][0][:, 0], grid_size))
    x, step, is_start = (np.hstack(parts) for parts in zip(*starts, strict=True))
    values, start_rows = np.full(is_start.shape, -np.inf), is_start.nonzero()[0]
    refined = _refine_maxima(function, start_rows, x[is_start], step[is_start], box)
    values[is_start], x[is_start] = refined
    return values.max(axis=1), x[np.arange(len(x)), values.argmax(axis=1)]


def _search_dense_grid(function: Objective, box: Floats, best: Floats, size: int) -> Starts:
    """Evaluate every point of a tensor grid, and return each row's largest local maxima.

    A coordinate's points are densest near its bounds, and near 0 and the rows' median `best` point.
    """
    from scipy.ndimage import maximum_filter

    free_count, axes = int(np.sum(box[:, 0] < box[:, 1])), []
    for (low, high), centre in zip(box, np.median(best, axis=0), strict=True):
        if free_count == 1:
            knots = _make_axis(low, high, _OFFSETS, centre)
        elif np.isfinite(high - low):
            knots = low + (high - low) * np.sin(np.linspace(0, np.pi / 2, 65)) ** 2
        else:
            knots = _make_axis(low, high, np.geomspace(1 / 8, 32, 9), centre)
        count = round(size ** (1 / free_count)) if low < high else 1
        positions = np.linspace(0, len(knots) - 1, count)
        axes.append(np.interp(positions, np.arange(len(knots)), knots).clip(low, high))
    points, rows = _make_grid(axes), np.arange(len(best))
    steps = _make_grid([np.gradient(axis) if len(axis) > 1 else axis * 0 for axis in axes])
    values = function(rows, points[None])
    neighbours = maximum_filter(values.reshape(-1, *map(len, axes)), (1, *[3] * len(axes)))
    ranks = np.where(values == neighbours.reshape(values.shape), -values, np.inf)
    top = np.argpartition(ranks, _DENSE_START_COUNT)[:, :_DENSE_START_COUNT]
    return points[top], steps[top], ranks[rows[:, None], top] < np.inf


def _make_axis(low: float, high: float, offsets: Floats, centre: float = 0) -> Floats:
    """Return points at geometric `offsets` from 0, `centre` and the bounds, and evenly between."""
    origins = np.unique(np.nan_to_num([0, centre, low, high], posinf=0, neginf=0))
    grid = np.add.outer(origins, np.r_[-offsets, 0, offsets]).ravel()
    if np.isfinite(high - low):
        grid = np.append(grid, np.linspace(low, high, len(offsets) // 2 * 2 - 1))
    return np.asarray(np.unique(grid.clip(low, high)))


def _search_coordinates(function: Objective, box: Floats, hints: Floats) -> Starts:
    """Search each coordinate in turn, twice, on a geometric grid plus the row's hints.

    A single free coordinate's second search is near its local maxima, to separate close modes.
    """
    rows, (low, high) = np.arange(len(hints)), box.T
    initial = np.where(np.isfinite(high - low), (low + high) / 2, np.clip(0, low + 1, high - 1))
    x = np.tile(initial, (len(rows), _START_COUNT, 1))
    step, is_start = np.zeros_like(x), np.tile(np.arange(_START_COUNT) == 0, (len(rows), 1))
    free = np.flatnonzero(low < high)
    offsets = _OFFSETS[:: 1 if len(free) == 1 else 4]
    for sweep, k in enumerate(np.tile(free, 2)):
        grid = np.tile(_make_axis(low[k], high[k], offsets), (len(rows), 1))
        grid = np.hstack([grid, hints.clip(low[k], high[k])])
        if sweep and len(free) == 1:
            modes = np.where(is_start, x[..., k], x[:, :1, k])
            grid = np.add.outer(modes, _NEARBY).reshape(len(rows), -1).clip(low[k], high[k])
        grid.sort()
        trials = x[:, :1].repeat(grid.shape[1], axis=1)
        trials[..., k] = grid
        values = np.pad(function(rows, trials), ((0, 0), (1, 1)), constant_values=-np.inf)
        inner = values[:, 1:-1]
        is_mode = (inner > values[:, :-2]) & (inner >= values[:, 2:])
        best = rows[:, None], np.argsort(np.where(is_mode, -inner, np.inf))[:, :_START_COUNT]
        x, is_start = trials[best], is_mode[best]
        step[..., k] = np.gradient(grid, axis=1)[best] + 1e-3 * np.abs(grid[best]) + 1e-9
    return x, step, is_start


def _refine_maxima(
    function: Objective, rows: Index, x: Floats, step: Floats, box: Floats
) -> tuple[Floats, Floats]:
    """Maximise by pattern search: steps grow where a full one was taken, and else shrink."""
    axes = np.eye(len(box))[box[:, 0] < box[:, 1]]
    moves = np.vstack([np.zeros(len(box)), axes, -axes])
    if len(axes) == 1:
        # With shorter moves as well, the step can shrink in every iteration.
        moves = np.vstack([moves, np.outer([1, -1, 2, -2, 3, -3], axes) / 4])
    elif len(axes) == 2:
        moves = np.vstack([moves, [[1, 1], [1, -1], [-1, 1], [-1, -1]] @ axes])
    maxima, active = np.empty(len(x)), np.arange(len(x))
    for _ in range(5000):
        if not active.size:
            return maxima, x
        trials = (x[active, None] + step[active, None] * moves).clip(*box.clip(-1e300, 1e300).T)
        values = function(rows[active], trials)
        best = values.argmax(axis=1)
        maxima[active], x[active] = values.max(axis=1), trials[np.arange(len(best)), best]
        contraction = np.where((best > 0) & (len(axes) > 2), 1, 0.3)
        step[active] *= np.where(np.abs(moves[best]) == 1, 1.5, contraction[:, None])
        variation = maxima[active] - values.min(axis=1)
        moving = (step[active] > 1e-15 * np.abs(x[active]) + 1e-300).any(axis=1)
        active = active[moving & (variation > 1e-13 + 1e-15 * np.abs(maxima[active]))]
    raise AccuracyError("the reference's pattern search did not converge in 5,000 iterations")


def integrate_log(
    log_function: LogFunction, support: Floats, discrete: bool, guides: Sequence[LogFunction]
) -> float:
    """Return the log of an integral over a box, or of a sum over its integer points.

    The rule is adaptive Gauss–Lobatto. `guides` are log-densities located where the integrand's
    mass is. Cells widen geometrically away from them, and are bisected until they converge.
    """
    if _is_enumerable(support, discrete):
        points = _make_grid([np.arange(low, high + 1) for low, high in support])
        return float(np.logaddexp.reduce(log_function(points)))
    locations = np.array([_locate_mass(guide, support, discrete) for guide in guides])
    low, high, log_scale, total = _make_cells(log_function, support, discrete, locations)
    halves = _make_grid([np.array([False, True])] * len(support))
    tolerance = 1e-12 if len(support) == 1 else 1e-8
    areas = np.full(len(low), np.inf)
    low, high = low[:, None], high[:, None]
    while len(low) * low.shape[1] * len(_LOBATTO) ** len(support) <= 10 * _MAX_POINTS:
        points, weights = _make_rule(low, high, discrete)
        values = np.full(weights.shape, -np.inf)
        values[weights != 0] = log_function(points[weights != 0])
        values[values == np.inf] = -np.inf  # A pole at a bound of the support has no mass.
        log_terms = values + np.log(np.abs(weights))
        previous, log_scale = log_scale, max(log_scale, log_terms.max())
        areas, total = areas * np.exp(previous - log_scale), total * np.exp(previous - log_scale)
        parts = (np.sign(weights) * np.exp(log_terms - log_scale)).sum(axis=-1)
        converged = np.abs(parts.sum(axis=1) - areas) <= tolerance * (total + parts.sum())
        total += parts[converged].sum()
        if converged.all():
            return float(log_scale + np.log(total))
        low, high = (corner[~converged].reshape(-1, 1, len(support)) for corner in (low, high))
        middle = np.floor((low + high) / 2) if discrete else (low + high) / 2
        low, high = np.where(halves, middle, low), np.where(halves, high, middle)
        areas = parts[~converged].ravel()
    raise AccuracyError("the reference's quadrature for the normaliser did not converge")


def integrate_maximum(
    log_maximum: Callable[[int, Floats], Floats],
    support: Floats,
    discrete: bool,
    guides: Sequence[LogFunction],
) -> float:
    """Integrate `log_maximum(grid_size, t)`, with the smallest grid that misses no maximum.

    A finite sum always uses the exhaustive grid. Otherwise the exhaustive search is repeated at a
    sample of the nodes. A missed mode makes the integrand jump, so nodes accumulate there.
    """
    for grid_size in GRID_SIZES[:-1] if not _is_enumerable(support, discrete) else ():
        calls: list[tuple[Floats, Floats]] = []

        def record(t: Floats, calls: Any = calls, grid_size: int = grid_size) -> Floats:
            calls.append((t, values := log_maximum(grid_size, t)))
            return values

        log_integral = integrate_log(record, support, discrete, guides)
        t, values = (np.concatenate(parts) for parts in zip(*calls, strict=True))
        # Nodes in the bulk are checked most closely, and those in the tails too.
        ranked = np.argsort(-np.where(values < np.inf, values, -np.inf))
        depths = values[ranked[0]] - values[ranked]
        samples = [np.linspace(0, np.sum(depths < depth) - 1, 24, dtype=int) for depth in (5, 25)]
        checked = ranked[np.unique(samples)]
        gain = log_maximum(GRID_SIZES[-1], t[checked]) - values[checked]
        if not np.any(gain > 1e-9 * np.maximum(1, np.abs(values[checked]))):
            return log_integral
    return integrate_log(partial(log_maximum, GRID_SIZES[-1]), support, discrete, guides)


def _is_enumerable(support: Floats, discrete: bool) -> bool:
    return bool(discrete and np.prod(np.diff(support) + 1) <= _MAX_POINTS / 10)


def _locate_mass(log_density: LogFunction, support: Floats, discrete: bool) -> Floats:
    """Return each coordinate's centre and spread, which maximise density × distance."""

    def log_mass(x: Floats, distances: Floats) -> Floats:
        values = log_density(x.round() if discrete else x) + np.log(distances).sum(axis=-1)
        return np.where(values < np.inf, values, -np.inf)

    def objective(_: object, x: Floats) -> Floats:
        distances = np.nan_to_num(np.abs(x[..., None] - support) + discrete, posinf=1)
        return log_mass(x, distances.prod(axis=-1))

    centre = maximise(objective, support, np.empty((1, 0)))[1][0]
    steps = np.outer([1, -1], 2.0 ** np.arange(0 if discrete else -70, 70)).reshape(-1, 1)
    trials = centre + steps * np.eye(len(centre))[:, None]
    spread = np.abs(steps[log_mass(trials, np.abs(steps)).argmax(axis=1), 0])
    return np.asarray([centre, spread], float)


def _make_edges(bounds: Floats, discrete: bool, locations: Floats, counts: Index) -> Floats:
    (low, high), (centre, spread) = bounds, locations.T[..., None]
    down, up = (4.0 ** np.arange(count) for count in counts)
    edges = np.hstack([centre - spread * down, centre, centre + spread * up])
    if discrete:
        edges = np.unique(edges.round().clip(low, high + 1))
    else:
        inward = low + (centre - low) / down, high - (high - centre) / up
        edges = np.unique(np.hstack([edges, *inward]))
        edges = edges[(edges > low) & (edges < high)]
    # Far from several guides their edges nearly coincide, and the thin cell between two of them
    # would make a heavy tail look negligible.
    distance = np.abs(edges[:, None] - np.append(centre, bounds)).min(axis=1)
    return np.asarray(edges[np.diff(edges, prepend=-np.inf) > distance / 10])


def _make_cells(
    log_function: LogFunction, support: Floats, discrete: bool, locations: Floats
) -> tuple[Floats, Floats, float, float]:
    """Widen a geometric grid until its tails are negligible or follow a power law.

    Return the lower and upper corners of the significant cells, the approximate log of the largest
    cell's integral, and the tails' integral relative to that.
    """
    counts, ndim = np.full(support.shape, 5), len(support)
    while True:
        edges = [
            _make_edges(support[k], discrete, locations[..., k], counts[k]) for k in range(ndim)
        ]
        values = log_function(_make_grid(edges).clip(*support.T)).reshape([len(e) for e in edges])
        log_volumes = np.log(_make_grid([np.gradient(e) for e in edges])).sum(axis=-1)
        masses = values + log_volumes.reshape(values.shape)
        significant = masses > masses.max() - (30 if ndim == 1 else 22)
        extend = np.array([[significant.take(j, k).any() for j in (0, -1)] for k in range(ndim)])
        outermost = np.array([e[[0, -1]] for e in edges])
        # A bound is reached when no float lies between it and the outermost edge.
        reached = np.abs(outermost - support - [0, discrete]) <= 4e-16 * np.abs(support)
        reached &= np.isfinite(support)
        boundary = [masses.take(-side, k).max() for k, side in np.argwhere(reached)]
        extend &= ~(reached & (discrete or masses.max() - 24 > max(boundary, default=-np.inf)))
        tails = np.full(extend.shape, -np.inf)
        if ndim == 1 and not discrete:
            for side in np.flatnonzero(extend[0] & (counts[0] > 50)):
                last = slice(2, None, -1) if side == 0 else slice(-3, None)
                tails[0, side] = _integrate_tail(edges[0][last], values[last], support[0, side])
        # Near a nonzero bound the nodes are rounded, so mass that close cannot be integrated.
        tails[np.isfinite(support) & (support != 0) & (tails > masses.max() - 20)] = -np.inf
        extend &= tails == -np.inf
        if not extend.any() and significant.any():
            break
        counts[extend] += counts[extend] // 2
        if counts.max() > 650 or np.abs(outermost).max() > 1e100 or not significant.any():
            raise AccuracyError(
                "the reference cannot find the normaliser: it is infinite, or its mass lies "
                "beyond the statistics that float64 can hold"
            )
    corners = np.lib.stride_tricks.sliding_window_view(significant, (2,) * ndim)
    keep = corners.reshape(-1, 2**ndim).any(axis=1)
    low, high = _make_grid([e[:-1] for e in edges]), _make_grid([e[1:] for e in edges])
    return low[keep], high[keep], float(masses.max()), float(np.exp(tails - masses.max()).sum())


def _integrate_tail(t: Floats, values: Floats, bound: float) -> float:
    """Return the log-integral from t[2] to `bound` if the points fit a power law, and else −∞."""
    x = np.log(np.abs(t - bound if np.isfinite(bound) else t))
    rates = -np.diff(values + x) / np.abs(np.diff(x))
    converged = abs(rates[1] - rates[0]) < 1e-10 * rates[1] and rates[1] > 1e-4
    return float(values[2] + x[2] - np.log(rates[1])) if converged else -np.inf


def _make_rule(low: Floats, high: Floats, discrete: bool) -> tuple[Floats, Floats]:
    """Return Gauss–Lobatto nodes and weights for each cell. A sum runs from low to high − 1."""
    size, low, width = len(_LOBATTO), low[..., None], (high - low)[..., None]
    nodes = low + (width - discrete) * (_LOBATTO + 1) / 2
    if discrete:
        nodes = np.where(width > size, nodes.round(), low + np.minimum(np.arange(size), width - 1))
    x = 2 * (nodes - low + 0.5) / np.maximum(width, 1) - 1 if discrete else _LOBATTO
    # Gram polynomials (Legendre for an integral) of positive degree sum to 0 over a cell.
    terms = [x**0, x]
    for k in range(1, size - 1):
        shrink = 1 - (k / np.maximum(width, 1)) ** 2 if discrete else 1
        terms.append(x * terms[k] - k * k * shrink / (4 * k * k - 1) * terms[k - 1])
    weights = width * np.linalg.pinv(np.stack(terms, axis=-2), 1e-12)[..., 0]
    index = np.arange(nodes.shape[-2]), _make_grid([np.arange(size)] * nodes.shape[-2])
    return nodes[..., *index], weights[..., *index].prod(axis=-1)


def _make_grid(axes: list[Array]) -> Array:
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes))
