"""The interface of a distribution of the radius ρ, in float64.

Radii are in standard errors and are not squared, so none overflows. All probabilities are
natural logs.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from ..._errors import AccuracyError
from ..._inputs import Floats
from ..._numerics.arithmetic import Index, split_blocks
from ..._numerics.interpolate.interpolant import Accuracy, Interpolant, fill_missing
from ..._numerics.interpolate.partitions import EvenPartition

# Two tails whose logs differ by less than this are not subtracted.
MIN_LOG_DIFFERENCE = 1e-2
_LEGENDRE = np.polynomial.legendre.leggauss(12)


class RadiusDistribution(ABC):
    """The distribution of ρ for k means. Arrays are vectors."""

    # From this many radii the log odds are interpolated in log ρ. These values suit a distribution
    # that needs a quadrature for each radius.
    min_interpolated = 100
    cell_width = 2.0
    accuracy = Accuracy(20, 1e-10, 1e-10, split_threshold=60)
    block_size = 1_000_000

    def __init__(self, k: int) -> None:
        self.k = k

    @abstractmethod
    def log_odds(self, radius: Floats) -> Floats:
        """Return log P(ρ ≤ radius) − log P(ρ > radius), for finite positive radii."""

    @abstractmethod
    def log_narrow(self, radius: Floats, width: Floats) -> Floats:
        """Return log P(radius < ρ ≤ radius + width), where that is small relative to both tails."""

    @abstractmethod
    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        """Draw `size` values of ρ."""

    def log_tails(self, radius: Floats) -> tuple[Floats, Floats]:
        """Return log P(ρ ≤ radius) and log P(ρ > radius)."""
        below, above = np.empty(len(radius)), np.empty(len(radius))
        if not len(radius):
            return below, above
        bounds = radius.min(), radius.max()
        if not 0 < bounds[0] <= bounds[1] < np.inf:
            finite = (radius > 0) & (radius < np.inf)
            below[:], above[:] = (np.where(radius == limit, -np.inf, 0) for limit in (0, np.inf))
            below[finite], above[finite] = self.log_tails(radius[finite])
            return below, above
        with np.errstate(all="ignore"):
            log_odds: Callable[[Floats], Floats] = self.log_odds
            if len(radius) >= self.min_interpolated:
                log_odds = self._make_interpolant(len(radius), bounds)
            for part in split_blocks(len(radius), self.block_size):
                odds = log_odds(radius[part])
                lower = np.minimum(odds, 0, out=below[part])
                upper = np.minimum(np.negative(odds, out=odds), 0, out=above[part])
                # Both tails are divided by 1 + exp(−|odds|).
                log_total = np.log1p(np.exp(np.add(lower, upper, out=odds), out=odds), out=odds)
                lower -= log_total
                upper -= log_total
        return below, above

    def _make_interpolant(self, count: int, bounds: tuple[float, float]) -> Callable[..., Floats]:
        """Interpolate `log_odds` piecewise in log ρ, for `count` radii within `bounds`."""

        def evaluate(_: Index, log_radius: Floats) -> tuple[Floats, Floats]:
            return self.log_odds(np.exp(log_radius)), np.zeros(len(log_radius))

        # The width is a power of 2, so the edges of the cells are exact.
        width = self.cell_width
        first, last = (math.floor(math.log(bound) / width) for bound in bounds)
        cells = EvenPartition((first - 1) * width, (last + 2) * width, last - first + 3)
        interpolant = Interpolant(evaluate, cells, self.accuracy)
        rows = np.zeros(min(count, self.block_size), np.intp)
        if count > self.block_size:
            # Fitting every cell at once is faster than fitting a few for each block.
            if 2 * cells.count * self.accuracy.degree > count:
                return self.log_odds
            interpolant.values(np.zeros(cells.count, np.intp), cells.middle)

        def approximate(radii: Floats) -> Floats:
            row, x = rows[: len(radii)], np.log(radii)
            return np.asarray(fill_missing(*interpolant.values(row, x), evaluate, row, x)[0])

        return approximate

    def log_masses(self, edges: Floats, widths: Floats) -> list[Floats]:
        """Return the log probability of each band between ascending `edges`, without cancellation.

        `widths` are the differences of the edges. Both have a column for each y.
        """
        below, above = (tail.reshape(edges.shape) for tail in self.log_tails(edges.ravel()))
        if len(edges) == 1:
            return [below[0], above[0]]
        lower = below[1:] < above[:-1]
        larger = np.where(lower, below[1:], above[:-1])
        with np.errstate(all="ignore"):
            step = np.where(lower, below[:-1], above[1:]) - larger
            between = np.where((widths > 0) & (larger > -np.inf), larger, -np.inf)
            narrow = (step > -MIN_LOG_DIFFERENCE) & (between > -np.inf)
            between += np.where(step <= -MIN_LOG_DIFFERENCE, np.log(-np.expm1(step)), 0)
            if narrow.any():
                between[narrow] = self.log_narrow(edges[:-1][narrow], widths[narrow])
        return [below[0], *between, above[-1]]

    def upper_quantile(self, log_alpha: float) -> float:
        """Return the radius that ρ exceeds with probability α, by Brent's method in log ρ."""
        from scipy.optimize import brentq

        center, target = math.sqrt(self.k), math.log(-math.expm1(log_alpha)) - log_alpha

        def excess(shift: float) -> float:
            below, above = self.log_tails(np.array([center * math.exp(shift)]))
            return float(below[0] - above[0]) - target

        start, direction = 0.0, -math.copysign(1, excess(0))
        for step in np.geomspace(1 / center, 340, 16):
            if excess(direction * step) * direction >= 0:
                return center * math.exp(brentq(excess, start, direction * step, xtol=1e-16))
            start = direction * step
        raise AccuracyError(f"the upper {math.exp(log_alpha):g} quantile of ρ is outside 1e±147")


class RadiusWithDensity(RadiusDistribution):
    """A distribution whose density of t = log(ρ²/k) is cheap to evaluate."""

    @abstractmethod
    def log_density(self, t: Floats) -> Floats: ...

    def log_ratio(self, radius: Floats) -> Floats:
        """Return t = log(radius²/k)."""
        return np.asarray(2 * np.log(radius / math.sqrt(self.k)))

    def log_narrow(self, radius: Floats, width: Floats) -> Floats:
        """Integrate the density by Gauss-Legendre quadrature."""
        nodes, weights = _LEGENDRE
        half = np.log1p(width / radius)
        t = self.log_ratio(radius)[:, None] + half[:, None] * (1 + nodes)
        logs = self.log_density(t.ravel()).reshape(t.shape)
        return np.asarray(log_weighted_sum(logs, weights) + np.log(half))


def log_odds_from_tail(log_tail: Floats, is_lower: np.ndarray) -> Floats:
    """Return the log odds of ρ ≤ radius, from whichever tail is not close to 1."""
    return np.where(is_lower, 1, -1) * (log_tail - np.log(-np.expm1(log_tail)))


def log_weighted_sum(logs: Floats, weights: Floats) -> Floats:
    """Return log Σ weights·exp(logs) along each row."""
    top = np.maximum(logs.max(axis=1), -np.finfo(float).max)
    return np.asarray(top + np.log(np.exp(logs - top[:, None]) @ weights))
