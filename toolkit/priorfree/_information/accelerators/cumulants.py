"""Side sums and normalisers of many designs, for a bounded count in an exponential family.

Then kernel(t; x) = kernel(t; 0) + t·x − A(x), where A(x) = log Σ_t g(t; 0) e^(tx). A is the log of
a polynomial in e^x, so one matrix product gives it for many designs at many x. Equation (5) is
linear in the statistics, so a design's maxima for all t are one Legendre transform.
"""

import math
from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import pairwise
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from ..._numerics.arithmetic import (
    BLOCK_SIZE,
    FLOAT64,
    Floats,
    Index,
    clip,
    split_blocks,
    to_floats,
)
from ..._numerics.grouping import find_unique_rows
from ..._numerics.interpolate.chebyshev import lobatto_rule, series_to_powers
from ..._numerics.interpolate.interpolant import NOT_APPROXIMATED
from ..._numerics.interpolate.partitions import Partition, even_partition
from ..._numerics.optimise.search import ValueAndDerivatives, newton_step
from ..likelihood import Optimiser
from ..normaliser import Normalisers
from ..request import Estimate
from ..side import SideStatistics, SideSums, Terms, split_by_key
from .side_table import TabulatedSums

_MIN_STATISTICS = 8
# Rounding error grows with the support's width, and would approach 1e-9 bits above this.
_MAX_WIDTH = 30_000
# Coefficients stay within e^±600 of the first, so that no product of two overflows or underflows.
_MAX_LOG_COEFFICIENT = 590
# A sum over a window of counts has a relative error of about e^−32.
_WINDOW_NATS = 32
# The variance is at most the distance to a bound, so no window extends further past one than this.
_PADDING = 64
# From this width a normaliser is summed by a graded rule, whose cell lengths are multiples of the
# unit.
_MIN_GRADED_WIDTH, _RULE_UNIT, _RULE_DEGREE, _DIRECT_TERMS = 512, 16, 16, 48
# Cumulants are interpolated on cells of width 2, at least this many on each side of x = 0.
_DEGREE, _MIN_CELLS = 16, 9
# The side sums keep the cumulants of this many wide designs for the normalisers, at 3 kB each.
_MAX_CACHED_DESIGNS = 20_000


@runtime_checkable
class BoundedCount(Protocol):
    """Densities of a count with `support_bounds`, whose x is the natural parameter."""

    def term_ratio(self, design: Index, t: Floats) -> Floats:
        """Return g(t + 1) / g(t) at x = 0."""


def is_applicable(optimiser: Optimiser, statistic_count: int) -> bool:
    if optimiser.densities.ar.is_mpmath or statistic_count < _MIN_STATISTICS:
        return False
    return optimiser.unimodal and isinstance(optimiser.densities, BoundedCount)


def _get_support(densities: Any, design: Index) -> tuple[Floats, Floats]:
    """Return each design's minimum count, and the width of its support."""
    low, high = densities.support_bounds(design)
    return low, high - low


def _make_cells(densities: Any) -> Partition:
    """Return the cells in x on which the cumulants are interpolated."""
    width = _get_support(densities, np.arange(len(densities.n)))[1].max()
    # At an extreme count the maximiser is near ±2 log(width), and the side terms add a little.
    count = max(_MIN_CELLS, round(math.log(min(width + 1, _MAX_WIDTH))) + 3)
    return even_partition(-2 * count, 2 * count, 2 * count)


class _Polynomials:
    """g(low + k; 0) for a block of designs, as logs and relative to each bound of the support.

    Where those ratios would overflow, A is summed from the logs, in a window around each mode.
    """

    def __init__(self, densities: Any, design: Index) -> None:
        self.low, self.width = _get_support(densities, design)
        self.k = np.arange(self.width.max() + 1)
        self.in_support = self.k <= self.width[:, None]
        column, steps, inside = design[:, None], self.k[:-1], self.in_support[:, 1:]
        up = np.where(inside, densities.term_ratio(column, self.low[:, None] + steps), 0)
        self._log_ratios = np.log(up)
        self._padded_logs = np.empty((len(design), len(self.k) + 2 * _PADDING))
        self._padded_logs[:, :_PADDING] = self._padded_logs[:, -_PADDING:] = -np.inf
        self.log_probabilities = logs = self._padded_logs[:, _PADDING:-_PADDING]
        logs[:, 0] = 0
        np.cumsum(self._log_ratios, axis=1, out=logs[:, 1:])
        rows, last = np.arange(len(design)), self.width.astype(np.intp)
        at_bounds = np.array([logs[:, 0], logs[rows, last]])
        is_large = logs.max(axis=1) - at_bounds.min(axis=0) > _MAX_LOG_COEFFICIENT
        self._large, self._coefficients = np.flatnonzero(is_large), None
        if not is_large.all():
            down = densities.term_ratio(column, (self.low + self.width - 1)[:, None] - steps)
            ratios = np.where(inside & ~is_large[:, None], [up, 1 / down], 0)
            self._coefficients = np.ones((2, *self.in_support.shape))
            np.cumprod(ratios, axis=2, out=self._coefficients[:, :, 1:])
            self._log_at_bounds = -np.log(self._coefficients.sum(axis=2))
            logs += self._log_at_bounds[0][:, None]
        if self._large.size:
            logs[self._large] -= self._sum_windows(np.zeros(1)).T

    def cumulant(self, x: Floats) -> Floats:
        """Return A(x) of t − low, with a row for each ascending x and a column for each design."""
        values, positive = np.empty((len(x), len(self.low))), slice(x.searchsorted(0), None)
        if self._coefficients is not None:
            powers = np.exp(np.maximum(np.outer(-np.abs(x), self.k), -700))
            # Sum from the lower bound for x < 0 and else from the upper, so no power exceeds 1.
            for bound, rows in enumerate((slice(positive.start), positive)):
                np.matmul(powers[rows], self._coefficients[bound].T, out=values[rows])
                np.log(values[rows], out=values[rows])
                values[rows] += self._log_at_bounds[bound]
            values[positive] += x[positive, None] * self.width
        if self._large.size:
            values[:, self._large] = self._sum_windows(x)
        return values

    def _sum_windows(self, x: Floats) -> Floats:
        """Return log Σ_k g(low + k; 0) e^(kx) for the large designs, from every stride-th term.

        The count is a sum of Bernoulli variables, so the relative error of a stride s is about
        exp(−variance · (1 − cos 2π/s)), by Poisson's summation formula.
        """
        row, row_length = self._large.repeat(len(x)), self._padded_logs.shape[1]
        mode = np.ravel([(-self._log_ratios[i]).searchsorted(x) for i in self._large])
        inner = clip(mode, 1, self.width[row].astype(np.intp) - 1)
        curvature = self._log_ratios[row, inner - 1] - self._log_ratios[row, inner]
        stride = (2 * np.pi / np.arccos(1 - np.fmin(_WINDOW_NATS * curvature, 2))).astype(np.intp)
        stride[_WINDOW_NATS * curvature > 2] = 1
        # Bernstein's inequality bounds the distance of the terms that matter.
        distance = np.sqrt(2 * _WINDOW_NATS / curvature) + _WINDOW_NATS / 3
        radius = (np.ceil(np.fmin(distance, self.width[row]) / stride / 2) * 2).astype(np.intp)
        x, logs = np.resize(x, len(row)), self._padded_logs.ravel()
        centre = row * row_length + _PADDING + mode
        at_mode, total = logs[centre], np.empty(len(row))
        for group in split_by_key(radius):
            steps = np.arange(-radius[group[0]], radius[group[0]] + 1)[:, None]
            for block in split_blocks(len(group), 1 + BLOCK_SIZE // len(steps)):
                part = group[block]
                terms = logs.take(steps * stride[part] + centre[part], mode="clip")
                terms -= at_mode[part]
                terms += steps.astype(float) * (stride[part] * x[part])
                total[part] = np.exp(np.maximum(terms, -100, out=terms), out=terms).sum(axis=0)
        values: Floats = at_mode + mode * x + np.log(total * stride)
        return values.reshape(len(self._large), -1).T


class _Rule(NamedTuple):
    """Σ_k f(k) ≈ Σ `weight` · f(`k`). Each `cell`'s Σ `check` · f(`k`) estimates its error."""

    k: Index
    weight: Floats
    check: Floats
    cell: Index


@lru_cache(maxsize=512)
def _make_cell_rule(length: int) -> tuple[Index, Floats, Floats]:
    """Return integers near the Chebyshev points of range(length), and their weights and checks."""
    local = lobatto_rule(FLOAT64, _RULE_DEGREE).nodes
    k = np.unique(np.round((local + 1) / 2 * (length - 1))).astype(np.intp)
    basis = chebvander(np.linspace(-1, 1, length), len(k) - 1)
    sums = basis.sum(axis=0)
    weight = np.linalg.solve(basis[k].T, sums)
    # The check is the difference from a rule without the two nodes next to the middle one.
    kept, check = np.delete(np.arange(len(k)), [len(k) // 2 - 1, (len(k) + 1) // 2]), weight.copy()
    check[kept] -= np.linalg.solve(basis[k[kept], :-2].T, sums[:-2])
    return k, weight, check


@lru_cache(maxsize=512)
def _make_graded_rule(length: int) -> _Rule:
    """Return a rule for range(length), a multiple of `_RULE_UNIT`, if f is smooth but at its ends.

    The terms near each end are added directly. Further in, cells at most double in length.
    """
    cell_count = math.ceil(math.log2(length / 2 / _DIRECT_TERMS))
    geometric = np.geomspace(_DIRECT_TERMS, length / 2, cell_count + 1)
    lower = np.round(geometric / _RULE_UNIT).astype(np.intp) * _RULE_UNIT
    edges, head = np.append(lower, length - lower[-2::-1]), np.arange(_DIRECT_TERMS)
    direct: Index = np.append(head, length - 1 - head)
    parts: list[tuple[Any, ...]] = [
        (direct, np.ones(len(direct)), np.zeros(len(direct)), direct * 0)
    ]
    for cell, (start, stop) in enumerate(pairwise(edges.tolist())):
        k, weight, check = _make_cell_rule(stop - start)
        parts.append((k + start, weight, check, np.full(len(k), cell)))
    return _Rule(*map(np.concatenate, zip(*parts, strict=True)))


def _make_rules(widths: Floats) -> tuple[Index, _Rule]:
    """Return each node's design, and the concatenated rules for the counts 0 to each width."""
    rules = []
    for count in (widths + 1).astype(int).tolist():
        extra = count % _RULE_UNIT
        k, *fields = _make_graded_rule(count - extra)
        # The remainder is added directly, like the rule's first terms.
        k = np.append(np.arange(extra), k + extra)
        rules.append((k, *(np.append(field[:extra], field) for field in fields)))
    index = np.arange(len(rules)).repeat([len(rule[0]) for rule in rules])
    return index, _Rule(*map(np.concatenate, zip(*rules, strict=True)))


def _iterate_blocks(densities: Any, design: Index) -> Iterator[tuple[Index, _Polynomials]]:
    """Yield indices of designs of similar width up to `_MAX_WIDTH`, with their polynomials."""
    width = _get_support(densities, design)[1]
    order = np.argsort(width, kind="stable")[: np.count_nonzero(width <= _MAX_WIDTH)]
    if order.size:
        # Only the logs are stored for a wide support, so more designs fit in a block.
        cost = np.where(width[order] < _MIN_GRADED_WIDTH, width[order], width[order] / 4) + 40
        for block in split_by_key(np.cumsum(cost) // 16_000):
            yield order[block], _Polynomials(densities, design[order[block]])


class CumulantSums(TabulatedSums):
    """Evaluates the table's nodes by matrix products, for the statistics common to all sums."""

    def __init__(self, optimiser: Optimiser, side: SideStatistics, cells: Partition) -> None:
        super().__init__(optimiser, side, cells)
        densities = self.densities
        fast = _get_support(densities, side.design)[1] <= _MAX_WIDTH
        fast[side.columns] = False
        columns = np.cumsum(~fast)[side.columns] - 1
        remainder = SideStatistics(side.design[~fast], side.t[~fast], columns, side.weights)
        self._remainder = SideSums(densities, remainder)
        design, t = side.design[fast], side.t[fast]
        self._design, self._counts = np.unique(design, return_counts=True)
        self._intercept = densities.kernel(densities.features(design, t), t * 0).sum()
        self._slope = (t - _get_support(densities, design)[0]).sum()
        self._cached_x: Floats | None = None
        self._cache: dict[int, Floats] = {}

    def tabulate(self, optimiser: Optimiser) -> None:
        """Fit the cells that the normalisers use, in one pass over the designs."""
        if self._table is not None:
            rows, x = np.arange(len(self.weights)), _make_cells(self.densities).middle
            self._table.prefetch(rows.repeat(len(x)), np.tile(x, len(rows)))

    def get_cumulants(self, design: Index, x: Floats) -> Floats | None:
        """Return A(x), with a column for each design, if `tabulate` computed all of them."""
        columns = [self._cache.get(key) for key in design.tolist()]
        if self._cached_x is None or any(column is None for column in columns):
            return None
        index = self._cached_x.searchsorted(x).clip(max=len(self._cached_x) - 1)
        return np.array(columns).T[index] if (self._cached_x[index] == x).all() else None

    def _evaluate_nodes(self, row: Index, x: Floats) -> tuple[Floats, Floats]:
        points, inverse = np.unique(x, return_inverse=True)
        cumulant, term_count = np.zeros(len(points)), np.zeros(())
        for part, polynomials in _iterate_blocks(self.densities, self._design):
            cumulant += (block := polynomials.cumulant(points)) @ self._counts[part]
            is_wide = polynomials.width.min() >= _MIN_GRADED_WIDTH
            if self._cached_x is None and is_wide and len(self._cache) < _MAX_CACHED_DESIGNS:
                self._cache.update(zip(self._design[part].tolist(), block.T, strict=True))
            term_count += self._counts[part] @ (polynomials.width + 1)
        self._cached_x = points if self._cached_x is None else self._cached_x
        values, errors = self._remainder.values(row, x)
        values += self._intercept + self._slope * x - cumulant[inverse]
        return values, errors + 4 * FLOAT64.eps * term_count * (1 + np.abs(x))


class CumulantNormalisers:
    """An approximation to `direct`, except for wide supports or distant maxima."""

    def __init__(self, direct: Normalisers, tolerance: float) -> None:
        self._direct, self._tolerance = direct, tolerance
        self._cells = _make_cells(direct.optimiser.densities)
        rule, cells = lobatto_rule(FLOAT64, _DEGREE), np.arange(self._cells.count)[:, None]
        self._x, self._to_series = self._cells.point(cells, rule.nodes).ravel(), rule.to_series
        self._sides: dict[int, ValueAndDerivatives] = {}
        # Inverse interpolation of the slopes on this grid gives each search's starting point.
        local, order = np.linspace(-1, 1, 9)[:-1], np.arange(_DEGREE + 1)[:, None]
        self._slope_grid = self._cells.point(cells, local).ravel()
        self._to_slopes = order * local ** np.maximum(order - 1, 0) * self._cells.scale[0]

    def __call__(self, group: Index, focus_t: Floats) -> Estimate:
        groups, region = self._direct.groups, self._direct.region
        densities = self._direct.optimiser.densities
        first, inverse = find_unique_rows([group, focus_t * (groups.excluded_weight is not None)])
        terms = groups.get_terms(group[first], focus_t[first])
        # The extra statistics add intercept + slope·x − (weight − focus weight)·A(x) to (5).
        low, zero = _get_support(densities, terms.design)[0], np.zeros(len(first))
        weight, slope, intercept = terms.weight, zero, zero
        for factor, u in terms.extra:
            weight, slope = weight + factor, slope + factor * (u - low)
            kernel = densities.kernel(densities.features(terms.design, u), zero)
            intercept = intercept + factor * kernel
        log, error = np.zeros(len(first)), np.full(len(first), NOT_APPROXIMATED)
        # A bound on θ puts a kink in the summand, and a point null gives it a narrow mode.
        is_smooth = region.intervals == ((-np.inf, np.inf),)
        for part, polynomials in _iterate_blocks(densities, terms.design):
            convex = None
            if not region.is_point:
                convex = self._get_cumulants(polynomials, terms.design[part]) * weight[part]
            sum_maxima = partial(self._sum_maxima, polynomials, convex, terms, part, slope[part])
            # Each term of (5) is of the order of the width times x, and is rounded.
            rounding = 64 * FLOAT64.eps * (polynomials.width + 1)
            total, errors = np.ones(len(part)), np.full(len(part), np.inf)
            if is_smooth and polynomials.width.min() >= _MIN_GRADED_WIDTH:
                total, errors = sum_maxima(*_make_rules(polynomials.width))
            if (pending := ~(errors < self._tolerance + rounding)).any():
                index, k = np.nonzero(polynomials.in_support & pending[:, None])
                sums = sum_maxima(index, _Rule(k, np.ones(1), np.zeros(1), index * 0))
                total, errors = np.where(pending, sums, (total, errors))
            is_accurate = (errors < self._tolerance + rounding) & (np.abs(np.log(total)) < 600)
            log[part] = np.log(total) + intercept[part]
            error[part] = np.where(is_accurate, errors + rounding, NOT_APPROXIMATED)
        return log[inverse], error[inverse]

    def _get_cumulants(self, polynomials: _Polynomials, design: Index) -> Floats:
        sums = self._direct.optimiser.sums
        cached = sums.get_cumulants(design, self._x) if isinstance(sums, CumulantSums) else None
        return polynomials.cumulant(self._x) if cached is None else cached

    def _sum_maxima(
        self,
        polynomials: _Polynomials,
        convex: Floats | None,
        terms: Terms,
        part: Index,
        slope: Floats,
        index: Index,
        rule: _Rule,
    ) -> Estimate:
        """Apply `rule` to the designs at `index`. Return the normalisers and relative errors."""
        focus_weight, count = terms.weight[part][index], len(part)
        slopes = focus_weight * rule.k + slope[index]
        if convex is None:
            x = self._direct.optimiser.densities.to_search(to_floats([self._direct.region.low]))
            maxima, errors = slopes * x - focus_weight * polynomials.cumulant(x)[0, index], 0 * x
        else:
            maxima, errors = self._legendre_transform(convex, terms, part, index, slopes)
        summands = np.exp(maxima + focus_weight * polynomials.log_probabilities[index, rule.k])
        total = np.bincount(index, summands * rule.weight, count)
        error = np.bincount(index, summands * np.abs(rule.weight) * errors, count)
        if rule.check.any():
            cell_count = int(rule.cell.max()) + 1
            checks = np.bincount(
                index * cell_count + rule.cell, summands * rule.check, count * cell_count
            )
            error += np.abs(checks).reshape(count, -1).sum(axis=1)
        return total, error / np.abs(total)

    def _legendre_transform(
        self, convex: Floats, terms: Terms, part: Index, index: Index, slopes: Floats
    ) -> Estimate:
        """Return the maxima of slope·x − convex(x) + side(x) over the region, by Newton steps."""
        optimiser, side_weight = self._direct.optimiser, terms.side_weight[part]
        noise: Floats | float = 0.0
        if (sums := optimiser.sums) is not None:
            rows, inverse = np.unique(terms.row[part], return_inverse=True)
            for row in set(rows.tolist()) - self._sides.keys():
                # The lowest node is on an edge, which would otherwise select an unfitted cell.
                x = np.maximum(self._x, np.nextafter(self._x[0], 0))
                self._sides[row] = sums.kernel_derivatives(np.full(len(x), row), x)
            values, _, _, errors = np.array([self._sides[row] for row in rows]).swapaxes(0, 1)
            convex = convex - values.T @ ((inverse == np.arange(len(rows))[:, None]) * side_weight)
            noise = errors.max() * side_weight[index]
        # The axes are (cell, coefficient, design).
        series = self._to_series.T @ convex.reshape(self._cells.count, _DEGREE + 1, -1)
        powers = series_to_powers(_DEGREE).T @ series
        grid_slopes = (self._to_slopes.T @ powers).reshape(-1, len(part)).T
        # Offsets concatenate all designs' increasing slopes into one increasing sequence.
        offset = np.arange(len(part)) * (np.ptp(grid_slopes) + np.ptp(slopes) + 1)
        increasing = np.maximum.accumulate((grid_slopes + offset[:, None]).ravel())
        keys = clip(slopes, grid_slopes[index, 1], grid_slopes[index, -2]) + offset[index]
        start = np.interp(keys, increasing, np.tile(self._slope_grid, len(part)))

        best, best_error = np.full(len(slopes), -np.inf), np.zeros(len(slopes))
        for interval in self._direct.region.intervals:
            low, high = optimiser.densities.to_search(to_floats(interval))
            target = clip(start, low, high)
            for _ in range(2):
                x = np.nan_to_num(target)
                cell, local, scale = self._cells.locate(clip(x, *self._cells.edges[[0, -1]]))
                first = cell * powers[0].size + index
                value, slope, curvature = _evaluate_horner(powers.ravel(), first, len(part), local)
                # A support of one point has zero curvature, and needs no step.
                curvature += 1e-300
                value, slope = slopes * x - value, slopes - slope * scale
                objective = ValueAndDerivatives(value, slope, -curvature * scale**2, x)
                target, gain, _ = newton_step(FLOAT64, objective, x, (low, high))
            # The third cumulant of such a count is at most its variance; that bounds the error.
            error = np.abs(gain * (target - x)) + np.abs(series[cell, -1, index]) + noise
            error[~(np.abs(x) < self._cells.edges[-1]) | ~(curvature > 0)] = np.inf
            best, best_error = np.maximum(best, value + gain), np.maximum(best_error, error)
        return best, best_error


def _evaluate_horner(powers: Floats, first: Index, stride: int, x: Floats) -> tuple[Floats, ...]:
    """Return each polynomial and two derivatives. Coefficient k is `powers[first + k * stride]`."""
    value, slope, half_curvature = np.zeros((3, len(x)))
    for order in range(_DEGREE, -1, -1):
        coefficient = powers[order * stride :].take(first, mode="clip")
        for higher, lower in ((half_curvature, slope), (slope, value), (value, coefficient)):
            higher *= x
            higher += lower
    return value, slope, 2 * half_curvature
