"""Global maxima of weighted likelihoods that may have kinks and several modes.

The highest local maxima are bracketed on a grid that resolves every term of (5), and refined. The
result is then checked against a bound on every cell, and the search resumes from any higher point.
"""

from collections.abc import Iterator
from functools import partial, reduce

import numpy as np

from ..._errors import InfiniteNormaliserError
from ..._families.declaration import choose_typical_parameters
from ..._families.densities import Features, take_features
from ..._numerics import arithmetic
from ..._numerics.arithmetic import FLOAT64, Floats, Index, Mask, Reals, split_blocks, to_floats
from ..._numerics.grouping import find_unique_rows
from ..._numerics.interpolate.partitions import Partition
from ..._numerics.optimise.scan import (
    MAX_MAGNITUDE,
    NEGLIGIBLE_NATS,
    Brackets,
    find_brackets,
    refine_maximum,
)
from ..._numerics.optimise.search import (
    Function,
    SearchResult,
    Status,
    ValueAndDerivatives,
    evaluate_on_grid,
    find_roots,
    maximise_on_grids,
)
from ..._numerics.optimise.verify import Cells, find_higher_points, make_cells
from ..._problem.hypotheses import Interval, Region
from ..likelihood import Optimiser
from ..side import Terms
from .iterative import IterativeLikelihood
from .search_grid import SearchGrid, find_modes

# Rows, their grids (or one for all), and the values of (5) on them.
_Samples = tuple[Index, Floats, Floats]

# The number of grid maxima that are refined before the check, and of restarts after it.
_MAX_MODES, _MAX_RESTARTS = 2, 30
# The error, in nats, that is assigned to a maximum next to a non-finite value.
_UNRELIABLE_ERROR = 1.0
# The number of values of (5) that are held in memory at once.
_BLOCK_SIZE = 100_000


class MultistartOptimiser(Optimiser):
    unimodal = False

    def __post_init__(self) -> None:
        densities, side, groups, float64 = self.densities, self.side, self.groups, self.float64
        self.luckiness_term: Function | None = self.luckiness and self._evaluate_luckiness
        statistics = [] if side is None else [(side.design, side.t)]
        statistics += [] if groups.pseudo is None else [(groups.design, groups.pseudo)]
        count = sum(len(t) for _, t in statistics)
        missing = reduce(np.setdiff1d, [pair[0] for pair in statistics], np.unique(groups.design))
        statistics += [self._get_typical_statistics(missing)] if missing.size else []
        design, t = map(np.concatenate, zip(*statistics, strict=True))
        options = design, t, self.luckiness_term, densities.to_search(to_floats(self.span))
        grid = float64.grid if float64 else SearchGrid(densities, *options)
        self.grid: SearchGrid = grid
        self.has_narrow_modes = grid.has_narrow_modes
        self.breakpoints = t[grid.breakpoint_indices[grid.breakpoint_indices < count]]
        # Each breakpoint adds a panel to every integral.
        self.batch_size = max(4, 1000 // (len(self.breakpoints) + 12))
        self.sums = None if side is None else self.make_sums(self, side, Partition(grid.edges))

    def _get_typical_statistics(self, design: Index) -> tuple[Index, Reals]:
        """Return statistics that set the grid's scale for designs that have no side statistic."""
        densities = self.densities
        theta = densities.ar.array(
            choose_typical_parameters(densities.family)[1:].repeat(len(design))
        )
        t = densities.locate_statistic(design, theta)[0]
        return design, densities.ar.floor(t + 1.5) if densities.discrete else t

    def _evaluate_luckiness(self, _: Index, x: Floats) -> Floats:
        assert self.luckiness is not None
        try:
            theta = self.densities.from_search(x)
            return np.zeros(len(x)) + to_floats(self.luckiness(theta) if len(x) else 0)
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"luckiness must take an array of θ and return a number for each: {error}"
            ) from error

    def make_likelihood(self, terms: Terms) -> "MultistartLikelihood":
        return MultistartLikelihood(self, terms)


class MultistartLikelihood(IterativeLikelihood):
    optimiser: MultistartOptimiser

    def __init__(self, optimiser: MultistartOptimiser, terms: Terms) -> None:
        super().__init__(optimiser, terms)
        float64 = optimiser.float64
        self._float64 = float64.make_likelihood(terms.to_float64()) if float64 else None
        self._grid, self._luckiness = optimiser.grid, optimiser.luckiness_term
        self._sides: dict[tuple[float, float, int], Floats] = {}

    def side_term(self, index: Index, x: Reals) -> ValueAndDerivatives:
        side = super().side_term(index, x)
        if self._luckiness is None:
            return side
        luckiness = self._luckiness(index, x)
        error = side.error + 16 * FLOAT64.eps * np.abs(luckiness)
        return side._replace(value=side.value + luckiness, error=error)

    def get_breakpoints(self) -> Reals:
        return self.optimiser.breakpoints

    def find_side_modes(self, region: Region) -> Reals:
        x, (low, high) = self._grid.luckiness_modes, self.get_bounds(region.hull)
        if len(x) < 2 or not (x := x[(x > low) & (x < high)]).size:
            return x[:0]
        side = evaluate_on_grid(partial(self._evaluate_sum, None), np.arange(self.count), x)
        is_relevant = side > side.max(axis=1, keepdims=True) - NEGLIGIBLE_NATS
        return self.densities.from_search(x[is_relevant.any(axis=0)])

    def find_mode_changes(self, region: Region, t: Reals) -> tuple[Index, Floats]:
        """Find intersections of the branches of the maximum (Eisner and Severance, JACM 23, 1976).

        Take the maximisers at two adjacent t, and maximise at the t where they are equally good. If
        that finds nothing higher, the best mode changes there. Otherwise divide the interval.
        """
        batch, t = self._float64 or self, to_floats(t)
        region = Region(tuple((float(low), float(high)) for low, high in region.intervals))

        def sample_maximum(index: Index, t: Floats) -> Floats:
            return np.array([t, *batch.maximise(index, t, region)])

        def subtract_branches(k: Index, t: Floats) -> Floats:
            focus = batch._get_features(index[k], t)
            return np.subtract(*(batch._evaluate_sum(focus, index[k], p[1, k]) for p in (a, b)))

        # Columns of (t, maximiser, maximum, error). `a` and `b` are the bounds of the intervals.
        index, column = np.nonzero(np.diff(t, prepend=-np.inf) != 0)
        points = sample_maximum(index, t[index, column])
        k = np.flatnonzero(index[1:] == index[:-1])
        index, a, b, changes = index[k], points[:, k], points[:, k + 1], [(index[:0], t[0, :0])]
        grid = self._grid.get_points(*batch.get_bounds(region.hull))
        for _ in range(_MAX_RESTARTS):
            # The grid resolves every mode, so none lies between maximisers a few points apart.
            k = np.flatnonzero(np.abs(grid.searchsorted(a[1]) - grid.searchsorted(b[1])) > 3)
            ends = np.array([subtract_branches(k, p[0, k]) for p in (a, b)])
            crossing = (ends[0] > 0) & (ends[1] < 0) & np.isfinite(ends).all(axis=0)
            if not (k := k[crossing]).size:
                break
            index, a, b = index[k], a[:, k], b[:, k]
            tolerance = 1e-11 * float(np.median(np.abs(b[0] - a[0]))) + 1e-14
            values = ends[0, crossing], ends[1, crossing]
            t = find_roots(FLOAT64, subtract_branches, (a[0], b[0]), values, tolerance)
            new = sample_maximum(index, t)
            known = batch._evaluate_sum(batch._get_features(index, t), index, a[1])
            is_higher = new[2] - known > 1e-9 + 100 * new[3]
            changes.append((index[~is_higher], t[~is_higher]))
            k = np.flatnonzero(is_higher)
            index = np.tile(index[k], 2)
            a, b = np.hstack([a[:, k], new[:, k]]), np.hstack([new[:, k], b[:, k]])
        index, t = map(np.concatenate, zip(*changes, strict=True))
        return index, t

    def estimate_side_mode(self, interval: Interval) -> Reals:
        """Return a grid point, so that most integrals in the batch have the same nodes."""
        float64, (low, high) = self._float64 or self, self.get_bounds(interval)
        grid = self._grid.get_points(float(low), float(high))
        values = float64._evaluate_side_on_grid(grid)
        is_flat = values.max(axis=1) == values.min(axis=1)
        x = np.where(is_flat, np.median(self._grid.core), grid[values.argmax(axis=1)])
        return np.where(x <= float(low), low, np.where(x >= float(high), high, self.ar.array(x)))

    def _find_max(self, index: Index, t: Reals, interval: Interval, atol: float) -> SearchResult:
        low, high = self.get_bounds(interval)
        float64, bounds = self._float64 or self, (float(interval[0]), float(interval[1]))
        float64_atol = atol if float64 is self else 0.0
        row, maxima, bracket = float64._find_local_maxima(index, to_floats(t), bounds, float64_atol)
        statuses = row, maxima.status
        if float64 is not self:
            close = np.flatnonzero(maxima.value >= _compute_cutoff(row, maxima, 1e-6))
            row, (grid_low, grid_high) = row[close], float64.get_bounds(bounds)
            left, start, right = (
                np.where(x <= grid_low, low, np.where(x >= grid_high, high, self.ar.array(x)))
                for x in (bracket[0][close], maxima.position[close], bracket[1][close])
            )
            focus = self._get_features(index[row], t[row])
            maxima = self._maximise_locally(index[row], focus, start, (left, right), atol)
        # With no finite point on the grid, the likelihood is zero throughout.
        ar, count = self.ar, len(index)
        best = SearchResult.allocate(ar, ar.full(count, low))
        best.value[:], best.status[:] = ar.full(count, -np.inf), Status.CONVERGED
        if self.densities.discrete and (empty := np.setdiff1d(np.arange(count), row)).size:
            # Distinguish a formula that returns NaN from a count of probability 0.
            mode = self.estimate_side_mode(interval)[index[empty]]
            kernel = self.focus_term(index[empty], t[empty], mode)
            best.value[empty[np.isnan(to_floats(kernel.value))]] = self.ar.array(np.nan)[()]
        order = np.argsort(maxima.value, kind="stable")
        arithmetic.set_rows(best, row[order], arithmetic.take_rows(maxima, order))
        np.maximum.at(best.status, *statuses)
        return best

    def _get_features(self, index: Index, t: Reals) -> Features:
        return self.densities.features(self.terms.design[index], t)

    def _evaluate_sum(self, focus: Features | None, index: Index, x: Floats) -> Floats:
        """Return the value of (5), or of its side terms if `focus` is None."""
        terms, total = self.terms, np.zeros(len(x))
        if focus is not None:
            total += terms.weight[index] * self.densities.kernel(focus, x)
        if self._luckiness is not None:
            total += self._luckiness(index, x)
        for factor, features in self._extra:
            total += factor[index] * self.densities.kernel(take_features(features, index), x)
        if self._sums is not None:
            total += terms.side_weight[index] * self._sums.values(terms.row[index], x)[0]
        return total

    def _make_objective(self, index: Index, focus: Features) -> Function:
        """Return (5) as a function of x and of rows in `index` and `focus`."""
        return lambda rows, x: self._evaluate_sum(take_features(focus, rows), index[rows], x)

    def _evaluate_side_on_grid(self, grid: Floats) -> Floats:
        """Return the side terms on `grid`, with a row for each likelihood in the batch."""
        if (key := (grid[0], grid[-1], len(grid))) not in self._sides:
            side = partial(self._evaluate_sum, None)
            self._sides[key] = evaluate_on_grid(side, np.arange(self.count), grid)
        return self._sides[key]

    def _find_local_maxima(
        self, index: Index, t: Floats, interval: Interval, atol: float
    ) -> tuple[Index, SearchResult, tuple[Floats, Floats]]:
        """Return each local maximum's row in `index`, the maxima, and their brackets."""
        bounds, results = self.get_bounds(interval), []
        brackets, cells = self._bracket_maxima(index, t, bounds)
        evaluate = self._make_objective(index, self._get_features(index, t))
        check = partial(find_higher_points, evaluate, cells, self._grid.has_kinks)
        threshold, position = np.full((2, len(t)), np.inf)
        is_unresolved = np.zeros(len(t), dtype=bool)
        for _ in range(_MAX_RESTARTS):
            rows, maxima, bracket = self._refine_maxima(index, t, brackets, bounds, atol)
            results.append((rows, *bracket, *maxima))
            # Of a row's several maxima, the highest is assigned last.
            k, threshold[:] = np.argsort(maxima.value), np.inf
            x, value, error, _ = arithmetic.take_rows(maxima, k)
            threshold[rows[k]] = value + 1e-10 + 1e-13 * np.abs(value) + 100 * error
            position[rows[k]] = x
            brackets, failed = check(threshold, position)
            is_unresolved |= failed
            if not brackets[0].size:
                break
        is_unresolved[brackets[0]] = True
        rows, left, right, *fields = map(np.concatenate, zip(*results, strict=True))
        (maxima := SearchResult(*fields)).status[is_unresolved[rows]] = Status.TOO_MANY_MODES
        return rows, maxima, (left, right)

    def _bracket_maxima(self, index: Index, t: Floats, bounds: Floats) -> tuple[Brackets, Cells]:
        """Return brackets of the grid's highest maxima, and the cells that may hold higher ones."""
        order, parts = np.argsort(t, kind="stable"), []
        for block in split_blocks(len(t), 1 + _BLOCK_SIZE // len(self._grid.core)):
            i = order[block]
            for rows, grid, values in self._evaluate_grids(index[i], t[i], bounds):
                row, *points = find_brackets(grid, values, _MAX_MODES)
                parts.append((i[rows][row], *points, *make_cells(i[rows], grid, values)))
        rows, left, start, right, *cells = (np.hstack(part) for part in zip(*parts, strict=True))
        return (rows, left, start, right), Cells(*cells)

    def _refine_maxima(
        self, index: Index, t: Floats, brackets: Brackets, bounds: Floats, atol: float
    ) -> tuple[Index, SearchResult, tuple[Floats, Floats]]:
        """Refine the bracketed maxima, and return the highest as `_find_local_maxima` does."""
        (rows, left, start, right), (low, high) = brackets, bounds
        evaluate = self._make_objective(index, focus := self._get_features(index, t))
        left = left.clip(min=max(low, -MAX_MAGNITUDE))
        right = right.clip(max=min(high, MAX_MAGNITUDE))
        # A location family has a mode at t, which in the tails is much narrower than the bracket.
        if (wide := np.flatnonzero((left < t[rows]) & (t[rows] < right))).size:
            values = evaluate(np.tile(rows[wide], 2), np.append(t[rows[wide]], start[wide]))
            wide = wide[values[: len(wide)] > values[len(wide) :]]
            start[wide] = t[rows[wide]]
        if self.optimiser.differentiable:
            focus = take_features(focus, rows)
            maxima = self._maximise_locally(index[rows], focus, start, (left, right), atol)
        else:
            refine = partial(refine_maximum, tolerance=atol / 16)
            search = maximise_on_grids if self._grid.has_kinks else refine
            maxima = search(lambda p, x: evaluate(rows[p], x), start, (left, right))
        # Keep the highest maxima, and those within rounding error of them.
        kept = np.flatnonzero(~(maxima.value < _compute_cutoff(rows, maxima, 1e-3)))
        rows, maxima = rows[kept], arithmetic.take_rows(maxima, kept)
        self._add_errors(index[rows], t[rows], maxima, bounds)
        return rows, maxima, (left[kept], right[kept])

    def _add_errors(self, index: Index, t: Floats, maxima: SearchResult, bounds: Floats) -> None:
        """Add the formula's numerical error to `maxima.error`, and raise if a maximum diverges."""
        evaluate, x = self._make_objective(index, self._get_features(index, t)), maxima.position
        if not self.optimiser.differentiable:
            maxima.error[:] += self.focus_term(index, t, x).error + self.side_term(index, x).error
        # A maximum next to a non-finite value may be an artefact of underflow or overflow.
        adjacent = x + (1e-3 * self._grid.width + 1e-9 * np.abs(x)) * [[-1], [1]]
        side, row = np.nonzero((adjacent > bounds[0]) & (adjacent < bounds[1]))
        maxima.error[row[~np.isfinite(evaluate(row, adjacent[side, row]))]] += _UNRELIABLE_ERROR
        # Near a bound, cancellation in a formula such as θ / (1 − e^−θ) creates spurious maxima.
        # If (5) is flat there, a parabola through three interior points estimates the error.
        for bound, step in zip(self.densities.search_range, (1e-4, -1e-4), strict=True):
            z = (x - bound) / (step * self._grid.width)
            if (near := np.flatnonzero((z > 0) & (z < 0.01))).size:
                points = bound + step * self._grid.width * np.arange(1.0, 4)
                a, b, c = evaluate_on_grid(evaluate, near, points).T
                parabola = a + (z[near] - 1) * (b - a + (z[near] - 2) * (a - 2 * b + c) / 2)
                excess = np.abs(maxima.value[near] - parabola)
                maxima.error[near] += np.where(np.abs(c - a) < 0.01, excess, 0)
        if (diverging := np.flatnonzero(np.abs(x) >= MAX_MAGNITUDE)).size:
            nearer = evaluate(diverging, x[diverging] * 1e-10)
            if np.any(maxima.value[diverging] - nearer > 1e-9 + 4 * maxima.error[diverging]):
                raise InfiniteNormaliserError("the likelihood grows without bound in θ")

    def _evaluate_grids(self, index: Index, t: Floats, bounds: Floats) -> Iterator[_Samples]:
        """Evaluate (5) on the shared grid, and around each focus mode that it does not resolve."""
        search_grid, design = self._grid, self.terms.design[index]
        first, inverse = find_unique_rows([design, t])
        features = self.densities.features(design[first], t[first])
        weight, rows = self.terms.weight[index], np.arange(len(first))
        limit = weight * self._bound_kernel(design, t)
        while True:
            grid = search_grid.get_points(*bounds)
            kernels = evaluate_on_grid(
                lambda p, x: self.densities.kernel(take_features(features, p), x), rows, grid
            )
            side = self._evaluate_side_on_grid(grid)[index]
            values = kernels[inverse] * weight[:, None] + side
            # Beyond an edge of the grid the side term decreases, so this bounds (5).
            extend = side[:, [0, -1]] + limit[:, None] >= values.max(axis=1)[:, None]
            extend &= ~(kernels[:, [0, -1]] < kernels.max(axis=1)[:, None] - NEGLIGIBLE_NATS)[
                inverse
            ]
            extend &= [grid[0] > bounds[0], grid[-1] < bounds[1]]
            if not search_grid.extend(*extend.any(axis=0)):
                break
        refine = _find_unresolved(grid, kernels, inverse, values.argmax(axis=1), bounds, extend)
        refine |= search_grid.is_multimodal
        if (i := np.flatnonzero(~refine)).size:
            yield i, grid[None], values[i]
        if (i := np.flatnonzero(refine)).size:
            yield i, *self._add_focus_points(index[i], t[i], grid, values[i], bounds)

    def _bound_kernel(self, design: Index, t: Floats) -> Floats:
        """Return an upper bound on the kernel: no density is narrower than the float64 spacing."""
        densities, (low, high) = self.densities, self.densities.domain[:2]
        bound = 1 - (0 if densities.discrete else np.log(np.spacing(np.abs(t).clip(max=1))))
        bound = bound - densities.base(design, t) - densities.log_measure(design, t)
        return np.where((t < low) | (t > high), np.inf, bound)

    def _add_focus_points(
        self, index: Index, t: Floats, shared: Floats, values: Floats, bounds: Floats
    ) -> tuple[Floats, Floats]:
        """Return the union of `shared` and a grid around each focus mode, and (5) on it."""
        focus = self._get_features(index, t)
        local = self._grid.make_local_points(
            find_modes(self.densities, focus, t, 1e-3, not self._luckiness)
        )
        inside = (local > bounds[0]) & (local < bounds[1])
        row, column = np.nonzero(inside)
        totals = self._make_objective(index, focus)(row, local[row, column])
        local_values = np.full(local.shape, -np.inf)
        local_values[row, column] = np.where(np.isfinite(totals), totals, -np.inf)
        grid = np.hstack([np.broadcast_to(shared, values.shape), np.where(inside, local, np.inf)])
        order = np.arange(len(t))[:, None], np.argsort(grid, axis=1, kind="stable")
        return grid[order], np.hstack([values, local_values])[order]


def _compute_cutoff(row: Index, maxima: SearchResult, margin: float) -> Floats:
    """Return the highest value in each maximum's row, minus `margin` and four times its error."""
    highest = np.full(row.max(initial=0) + 1, -np.inf)
    np.fmax.at(highest, row, maxima.value)
    return highest[row] - margin - 4 * maxima.error


def _find_unresolved(
    grid: Floats, kernels: Floats, inverse: Index, best: Index, bounds: Floats, extend: Mask
) -> Mask:
    """Return which focus kernels, rows `inverse` of `kernels`, may have a mode off the grid.

    That is a cusp away from the `best` point of (5), or a mode beyond the last point.
    """
    rows, mode, last = np.arange(len(kernels)), kernels.argmax(axis=1), len(grid) - 1
    near = (mode[:, None] + np.arange(-2, 3)).clip(0, last)
    slopes = np.diff(kernels[rows[:, None], near]) / np.diff(grid[near])
    convex = np.diff(slopes)[:, [0, 2]] > 1e-6 * np.abs(slopes[:, 1:3])
    maximum = kernels[rows, mode]
    sharp = maximum - kernels[rows[:, None], near[:, 1::2]].min(axis=1) > 0.5
    cusp = (convex.any(axis=1) & sharp & (mode > 0) & (mode < last))[inverse]
    cusp &= best != mode[inverse]
    highest = (kernels[:, [0, -1]] >= (maximum - 1e-9 * (1 + np.abs(maximum)))[:, None])[inverse]
    beyond = (highest & extend).any(axis=1) | (maximum == -np.inf)[inverse] & extend.any(axis=1)
    for bound, outer, inner in ((bounds[0], 0, 1), (bounds[1], last, last - 1)):
        # The last step to a bound at 0 spans many powers of ten.
        if last and grid[outer] == bound and abs(bound) < 1e-20 * abs(grid[inner]):
            steep = ~(np.abs(kernels[:, outer] - kernels[:, inner]) < 1e-6)
            beyond |= (steep & (np.abs(mode - outer) <= 1))[inverse]
    unresolved: Mask = cusp | beyond
    return unresolved
