"""The θ whose log-likelihood exceeds a level, which is a confidence set.

An e-value is ḡ(t) / g(t; θ₀). With its numerator fixed, the θ that it does not reject at 1/α are

    {θ : log g(t; θ) > log ḡ(t) + log α}

For a sequence, both log-densities are summed over the steps so far.
"""

from typing import NamedTuple

import numpy as np

from ..._errors import AccuracyError
from ..._families.densities import ScalarDensities, take_features
from ..._numerics.arithmetic import Arithmetic, Floats, Index, Mask, Reals, split_blocks, to_floats
from ..._numerics.optimise.search import Function, evaluate_on_grid, find_roots, maximise_on_grids
from ..._problem.hypotheses import Region
from ..optimisers.multistart import MultistartOptimiser
from .steps import Batch

# A set that extends this far, on the search scale, is unbounded.
_MAX_DISTANCE = 1e100
# The bound on the coordinate y of `_Rays`, beyond which exp(y) is outside float64's range.
_MAX_COORDINATE = 700.0
# Offsets from the maximiser, in widths of one statistic's likelihood, that are searched for modes.
_OFFSETS = np.sinh(np.arange(-96, 97) / 12)
_GRID_BLOCK_SIZE = 200_000


class LevelSets(NamedTuple):
    """The infimum and supremum of each set, NaN if it is empty, and whether it has a gap."""

    low: Reals
    high: Reals
    is_hull: Mask


def get_full_range(densities: ScalarDensities) -> Region:
    return Region((tuple(densities.ar.array(densities.internals.exact_parameter_range)),))


def find_level_sets(batch: Batch, level: Reals) -> LevelSets:
    """Find where (5), without the densities' `base`, exceeds each `level`."""
    optimiser, densities, index = batch.optimiser, batch.optimiser.densities, np.arange(len(level))
    ar, features = densities.ar, densities.features(batch.groups.design, batch.t)
    likelihood = optimiser.make_likelihood(batch.groups.get_terms(index))
    level, has_side = level - likelihood.constant, np.any(batch.groups.side_weight != 0)

    def compute_excess(rows: Index, x: Reals) -> Reals:
        excess = densities.kernel(take_features(features, rows), x) - level[rows]
        return excess + likelihood.side_term(rows, x).value if has_side else excess

    mode = likelihood.maximise(index, batch.t, get_full_range(densities)).position
    if np.isnan(to_floats(mode)).any():
        raise AccuracyError("the interval cannot be computed: the likelihood has no maximum")
    # A row of inner points and of outer bounds for each direction.
    inner, outer = np.stack([mode, mode]), densities.search_range[:, None].repeat(len(mode), axis=1)
    is_hull = np.zeros(len(mode), dtype=bool)
    if isinstance(optimiser, MultistartOptimiser):
        core, width = optimiser.grid.core, optimiser.grid.width

        def compute_float64(rows: Index, x: Floats) -> Floats:
            return to_floats(compute_excess(rows, ar.array(x)))

        for block in split_blocks(len(mode), 1 + _GRID_BLOCK_SIZE // (len(core) + len(_OFFSETS))):
            rows, centre = index[block], to_floats(mode[block])[:, None]
            parts = [centre + width * _OFFSETS, np.broadcast_to(core, (len(rows), len(core)))]
            parts.append(optimiser.grid.make_local_points(centre[:, 0]))
            grid = np.sort(np.hstack(parts).clip(*to_floats(densities.search_range)), axis=1)
            # A repeated point would collapse one side of an extremum's bracket.
            grid[:, 1:-1] = np.where(
                np.diff(grid[:, :-1]), grid[:, 1:-1], (grid[:, 1:-1] + grid[:, 2:]) / 2
            )
            points, is_hull[block] = _scan_grid(compute_float64, rows, grid)
            inner[:, block] = np.where(np.isnan(points[0]), inner[:, block], ar.array(points[0]))
            outer[:, block] = np.where(np.isnan(points[1]), outer[:, block], ar.array(points[1]))
    rows = np.tile(index, 2)
    limits = _find_crossings(ar, compute_excess, rows, inner.ravel(), outer.ravel())
    low, high = densities.from_search(limits).reshape(2, -1)
    return LevelSets(low, high, is_hull)


def _scan_grid(excess: Function, rows: Index, grid: Floats) -> tuple[Floats, Mask]:
    """Bracket each set's bounds on its row of `grid`, and detect a gap between them.

    The first result is indexed by (inner or outer point, direction, row), and is NaN where the grid
    has no such point. An extremum between grid points may cross 0, so those are refined first.
    """
    values = evaluate_on_grid(excess, rows, grid)
    for sign in (1, -1):
        signed = values * sign
        before, middle, after = signed[:, :-2], signed[:, 1:-1], signed[:, 2:]
        rise = middle - np.minimum(before, after)
        is_extremum = (middle >= np.maximum(before, after)) & (rise > 1e-9) & (middle < 0)
        row, k = np.nonzero(is_extremum & (middle + 4 * rise + 1 > 0) & np.isfinite(middle))
        if row.size:
            extrema = maximise_on_grids(
                lambda p, x, row=row, sign=sign: excess(rows[row[p]], x) * sign,  # type: ignore[misc]
                grid[row, k + 1],
                (grid[row, k], grid[row, k + 2]),
            )
            grid[row, k + 1], values[row, k + 1] = extrema.position, extrema.value * sign
    inside, index = values > 0, np.arange(len(rows))
    first, last = inside.argmax(axis=1), grid.shape[1] - 1 - inside[:, ::-1].argmax(axis=1)
    padded = np.pad(grid, ((0, 0), (1, 1)), constant_values=np.nan)
    points = padded[index, np.array([[first + 1, last + 1], [first, last + 2]])]
    is_empty = ~inside.any(axis=1)
    return np.where(is_empty, np.nan, points), ~is_empty & (inside.sum(axis=1) <= last - first)


class _Rays:
    """A coordinate y from each `start` (−∞) to its `bound` (+∞): the distance's log or logit."""

    def __init__(self, ar: Arithmetic, start: Reals, bound: Reals) -> None:
        self._ar, self._start, self.is_bounded = ar, start, np.isfinite(to_floats(bound))
        self._bound = np.where(self.is_bounded, bound, start)
        self._span = np.where(self.is_bounded, self._bound - start, np.sign(to_floats(bound)))

    def get_point(self, index: Index, y: Reals) -> Reals:
        start, span, odds = self._start[index], self._span[index], self._ar.exp(y)
        if not (is_bounded := self.is_bounded[index]).any():
            return start + span * odds
        # Measure from the nearer end, so that a point close to a bound keeps its relative accuracy.
        unit = span / np.where(is_bounded, 1 + odds, 1)
        return np.where(is_bounded & (y > 0), self._bound[index] - unit, start + unit * odds)


def _find_crossings(
    ar: Arithmetic, excess: Function, rows: Index, start: Reals, bound: Reals
) -> Reals:
    """Find where `excess` falls to 0 between `start` and `bound`, or NaN if it starts below 0.

    The result is `bound` if it does not fall to 0. About a maximum, the log of the decrease is
    nearly linear in the log of the distance, with a slope of 1 to 2, whatever the scale of x.
    """
    initial, rays = excess(rows, start), _Rays(ar, start, bound)
    limits, is_pending = np.where(initial > 0, bound, ar.array(np.nan)), initial > 0
    if (k := np.flatnonzero(is_pending & rays.is_bounded)).size:
        is_pending[k] = ~(excess(rows[k], bound[k]) > 0) & (start[k] != bound[k])
    if not (pending := np.flatnonzero(is_pending)).size:
        return limits

    def compute_log_decrease(index: Index, y: Reals) -> Reals:
        k = pending[index]
        decrease = 1 - excess(rows[k], rays.get_point(k, y)) / initial[k]
        return np.where(decrease <= 0, ar.array(-np.inf), ar.log(decrease))

    active = np.arange(len(pending))
    y, is_bracketed = ar.full((2, len(pending)), 0), np.zeros(len(pending), dtype=bool)
    values = np.stack([_replace_nan(ar, compute_log_decrease(active, y[1]))] * 2)
    max_y = np.where(rays.is_bounded[pending], _MAX_COORDINATE, np.log(_MAX_DISTANCE))
    min_step = 0.25
    while active.size:
        y[0, active], values[0, active] = y[1, active], values[1, active]
        previous = to_floats(values[0, active])
        step = (0.6 * np.abs(previous)).clip(min_step, 8 * min_step) * np.where(previous > 0, -1, 1)
        target = (to_floats(y[0, active]) + step).clip(-_MAX_COORDINATE, max_y[active])
        y[1, active] = ar.array(target)
        values[1, active] = _replace_nan(ar, compute_log_decrease(active, y[1, active]))
        is_bracketed[active] = (values[1, active] > 0) != (previous > 0)
        is_inside = (target > -_MAX_COORDINATE) & (target < max_y[active])
        active, min_step = active[is_inside & ~is_bracketed[active]], min_step * 2
    is_degenerate = ~is_bracketed & (values[1] > 0)
    limits[pending[is_degenerate]] = start[pending[is_degenerate]]
    k = np.flatnonzero(is_bracketed)
    roots = find_roots(
        ar,
        lambda index, point: _replace_nan(ar, compute_log_decrease(k[index], point)),
        (y[0, k], y[1, k]),
        (values[0, k], values[1, k]),
        ar.tolerance / 4,
    )
    limits[pending[k]] = rays.get_point(pending[k], roots)
    return limits


def _replace_nan(ar: Arithmetic, log_decrease: Reals) -> Reals:
    """Treat a θ at which the density is undefined as outside the set."""
    return np.where(log_decrease == log_decrease, log_decrease, ar.array(np.inf))
