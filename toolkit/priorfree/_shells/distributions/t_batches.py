"""Many sums of squared t variables at once, for means with many different degrees of freedom.

A batch has a column for each sum: the log density of u = log Σ Tᵢ². Its columns share their
interpolation cells and quadrature nodes, so one matrix product evaluates them all.
"""

import math
from abc import ABC, abstractmethod

import numpy as np
from numpy.polynomial import chebyshev, legendre

from ..._errors import AccuracyError
from ..._inputs import Array, Floats
from ..._numerics.arithmetic import FLOAT64, split_blocks
from ..._numerics.interpolate.chebyshev import lobatto_rule
from ..._numerics.interpolate.interpolant import Accuracy
from .closed_forms import EstimatedVariance

# Below MIN_LOG the density of ρ² is its leading power. MAX_LOG exceeds any float64 log ρ².
MIN_LOG, MAX_LOG = -40.0, 1520.0
ACCURACY = Accuracy(20, 1e-12, 1e-13)
# Every batch refines these cells, so none evaluates its terms beyond the cell that it fits.
_EDGES = np.array([MIN_LOG, -16, -6, -2, 1, 3, 5, 7, 9, 12, 16, 24, 40, 80, 200, 600, MAX_LOG])
_NODES, _WEIGHTS = legendre.leggauss(20)
# From the values at the nodes to the integral, and to the last two Legendre coefficients.
_RULE = (legendre.legvander(_NODES, 19)[:, [0, 18, 19]] * [1, 37, 39]).T * _WEIGHTS
_MAX_BISECTIONS = 30
_BLOCK_ENTRIES = 100_000


class Batch(ABC):
    """`count` sums. `terms` holds the number of variables in each."""

    count: int
    terms: Array

    @abstractmethod
    def log_densities(self, u: Floats) -> Floats:
        """Return a matrix with a row for each u and a column for each sum."""

    def get_edges(self) -> Floats:
        """Return the edges of cells on which the log densities are smooth."""
        return _EDGES


class SingleTerms(Batch):
    def __init__(self, df: Floats) -> None:
        self.count, self.terms, self.df = len(df), np.ones(len(df), int), df
        at_mode = [EstimatedVariance(1, value).log_density(np.zeros(())) for value in df]
        self.log_constants = at_mode + (df + 1) / 2 * np.log1p(1 / df)

    def log_densities(self, u: Floats) -> Floats:
        # Beyond 600, where exp(u) would soon overflow, log1p is linear in u to within rounding.
        logs = np.multiply.outer(np.exp(np.minimum(u, 600)), 1 / self.df)
        np.log1p(logs, out=logs)
        if u.max(initial=0) > 600:
            logs += np.maximum(u - 600, 0)[:, None]
        logs *= -(self.df + 1) / 2
        logs += self.log_constants
        logs += u[:, None] / 2
        return np.asarray(logs)


class PairSums(Batch):
    """The sums of columns 2i and 2i + 1 of `source`, as Chebyshev series fitted on demand.

    An unpaired last column is carried over.
    """

    def __init__(self, source: Batch) -> None:
        self.source, self.pair_count = source, source.count // 2
        self.terms = np.add.reduceat(source.terms, np.arange(0, source.count, 2))
        self.count = len(self.terms)
        self._edges = [MIN_LOG]
        self._series: list[Floats] = []

    def get_edges(self) -> Floats:
        return np.array(self._edges)

    def log_densities(self, u: Floats) -> Floats:
        x = np.clip(u, MIN_LOG, MAX_LOG)
        if not self._series or x.max(initial=MIN_LOG) > self._edges[-1]:
            self._fit_cells(_EDGES[max(1, _EDGES.searchsorted(x.max(initial=MIN_LOG)))])
        edges = self.get_edges()
        cells = edges[1:-1].searchsorted(x)
        local = 2 * (x - edges[cells]) / np.diff(edges)[cells] - 1
        basis, logs = chebyshev.chebvander(local, ACCURACY.degree), np.empty((len(u), self.count))
        for cell in np.flatnonzero(np.bincount(cells)):
            rows = np.flatnonzero(cells == cell)
            logs[rows] = basis[rows] @ self._series[cell]
        below = np.flatnonzero(u < MIN_LOG)
        logs[below] += self.terms / 2 * (u[below, None] - MIN_LOG)
        return logs

    def _fit_cells(self, stop: float) -> None:
        """Fit the cells up to `stop`, bisecting each until every column meets ACCURACY."""
        self.source.log_densities(np.array([stop]))
        edges, rule = self.source.get_edges(), lobatto_rule(FLOAT64, ACCURACY.degree)
        edges = edges[(edges >= self._edges[-1]) & (edges <= stop)]
        low, high = edges[:-1], edges[1:]
        fitted: dict[float, Floats] = {}
        for _ in range(_MAX_BISECTIONS):
            u = np.outer(low, 1 - rule.nodes) / 2 + np.outer(high, 1 + rule.nodes) / 2
            nodes = np.minimum(u.ravel(), stop)
            unpaired = self.source.log_densities(nodes)[:, 2 * self.pair_count :]
            values = np.hstack([self._convolve(nodes), unpaired]).reshape(*u.shape, self.count)
            series, sizes = rule.to_series.T @ values, abs(values)
            tolerance = ACCURACY.absolute + ACCURACY.relative * sizes.min(axis=1)
            tolerance += 1e-14 * sizes.max(axis=1)
            accepted = (abs(series[:, -2:]).sum(axis=1) <= tolerance).all(axis=1)
            fitted |= dict(zip(high[accepted].tolist(), series[accepted], strict=True))
            if accepted.all():
                self._edges += sorted(fitted)
                self._series += [fitted[edge] for edge in sorted(fitted)]
                return
            low, high = _bisect(low[~accepted], high[~accepted])
        raise AccuracyError(f"the density of log ρ² could not be interpolated at {low[0]:g}")

    def _convolve(self, u: Floats) -> Floats:
        """Integrate over v, the log of the smaller term, by adaptive Gauss-Legendre quadrature."""
        problem, low, high = self._make_panels(u)
        totals = np.full((len(u), self.pair_count), -np.inf)
        for _ in range(_MAX_BISECTIONS):
            blocks = split_blocks(len(low), 1 + _BLOCK_ENTRIES // (40 * self.count + 400))
            parts = [self._integrate_panels(u[problem[b]], low[b], high[b]) for b in blocks]
            logs, log_errors = np.concatenate(parts, axis=1)
            estimates = totals.copy()
            np.logaddexp.at(estimates, problem, logs)
            rejected = (log_errors > estimates[problem] + math.log(1e-14)).any(axis=1)
            if not rejected.any():
                return estimates
            np.logaddexp.at(totals, problem[~rejected], logs[~rejected])
            problem = np.tile(problem[rejected], 2)
            low, high = _bisect(low[rejected], high[rejected])
        raise AccuracyError(f"the convolution did not converge at log ρ² = {u[problem[0]]:g}")

    def _make_panels(self, u: Floats) -> tuple[Array, Floats, Floats]:
        """Return each panel's index in `u` and its bounds. Panels widen away from the mode."""
        paired, half = self.source.terms[: 2 * self.pair_count], u[:, None] - math.log(2)
        terms, min_terms = paired.max(), paired.min()
        mode, scale = np.minimum(half, math.log(terms)), math.sqrt(2 / terms)
        # The density of v falls as exp(terms·v/2), to below 1e-16 of its maximum at the first edge.
        below = -(75 / terms + 9 * scale) * np.array([1, 0.35, 0.1])
        below = np.append(-(75 / min_terms + 9 * math.sqrt(2 / min_terms)), below)
        above = scale * np.array([0, 2, 6, 20, 80, np.inf])
        edges = np.minimum(mode + np.append(below, above), half)
        # Ordering by column makes equal panels adjacent, so a block evaluates their nodes once.
        column, problem = np.nonzero(np.diff(edges).T > 0)
        return problem, edges[problem, column], edges[problem, column + 1]

    def _integrate_panels(self, u: Floats, low: Floats, high: Floats) -> Floats:
        """Return the log integral over each panel, and the log of its error, for each column."""
        radius = (high - low)[:, None] / 2
        v = low[:, None] + radius * (1 + _NODES)
        log_fraction = np.log1p(-np.exp(v - u[:, None]))
        distinct, inverse_index = np.unique(v.ravel(), return_inverse=True)
        small = self.source.log_densities(distinct)[inverse_index]
        large = self.source.log_densities((u[:, None] + log_fraction).ravel())
        even, odd = slice(0, 2 * self.pair_count, 2), slice(1, None, 2)
        # Either term of a pair may be the smaller.
        logs = np.empty((2, v.size, self.pair_count))
        np.add(small[:, even], large[:, odd], out=logs[0])
        np.add(small[:, odd], large[:, even], out=logs[1])
        logs = logs.reshape(2, *v.shape, self.pair_count)
        shift = logs.max(axis=(0, 2))
        logs -= shift[:, None]
        # NumPy's exp is slow where it underflows.
        values = np.exp(np.maximum(logs, -200, out=logs), out=logs).sum(axis=0)
        area, *tails = ((_RULE * np.exp(-log_fraction)[:, None]) @ values).swapaxes(0, 1)
        # The rule is exact to twice the degree of the last coefficients, so its error is about
        # their square. Below the rounding error of the logs, bisection gains nothing.
        ratio = np.maximum((abs(tails[0]) + abs(tails[1])) / area - 1e-12 * abs(shift), 1e-16)
        log_area = shift + np.log(area * radius)
        return np.array([log_area, log_area + 2 * np.log(ratio)])


def _bisect(low: Floats, high: Floats) -> tuple[Floats, Floats]:
    middle = (low + high) / 2
    return np.append(low, middle), np.append(middle, high)
