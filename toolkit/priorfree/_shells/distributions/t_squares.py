"""The distribution of ρ² = Σ Tᵢ², for independent t variables: one variance estimate per mean.

The density is built by convolving sums of fewer terms. It is kept as the log density of log ρ²,
and every integrand is positive, so both tails keep their relative accuracy.
"""

import math
import threading
from abc import ABC, abstractmethod
from collections import Counter
from functools import cached_property, lru_cache

import numpy as np

from ..._inputs import Floats
from ..._numerics.arithmetic import FLOAT64, Index, split_blocks
from ..._numerics.integrate.axis import Axis, Domain
from ..._numerics.integrate.quadrature import integrate
from ..._numerics.interpolate.interpolant import Interpolant, fill_missing
from ..._numerics.interpolate.partitions import Partition
from .radius import RadiusWithDensity, log_odds_from_tail
from .t_batches import ACCURACY, MAX_LOG, MIN_LOG, Batch, PairSums, SingleTerms

MAX_DISTINCT = 500
# From this many different df, convolving pairs in batches is faster than one at a time.
MIN_BATCH = 8
# With 1 degree of freedom or more, a tail in log ρ² is negligible beyond this distance.
TAIL_LENGTH = 80.0


class _Sum(ABC):
    """The distribution of u = log Σ Tᵢ² over `terms` variables, with approximate mode and scale."""

    terms: int
    mode: float
    scale: float

    @abstractmethod
    def log_density(self, u: Floats) -> Floats: ...

    def _locate_mode(self, grid: Floats) -> None:
        logs = self.log_density(grid)
        self.mode = float(grid[logs.argmax()])
        self.scale = math.exp(-logs.max()) / math.sqrt(2 * math.pi)


class _Column(_Sum):
    """The sum in a batch with one column."""

    def __init__(self, batch: Batch) -> None:
        self.batch, self.terms = batch, int(batch.terms[0])
        # With 1 degree of freedom the mode is near 2 log(terms), and with many near log(terms).
        self._locate_mode(math.log(self.terms) * np.linspace(1, 2, 101 if self.terms > 1 else 1))

    def log_density(self, u: Floats) -> Floats:
        return self.batch.log_densities(u)[:, 0]


class _Convolution(_Sum):
    def __init__(self, first: _Sum, second: _Sum) -> None:
        self.first, self.second, self.terms = first, second, first.terms + second.terms
        guess = float(np.logaddexp(first.mode, second.mode))
        scale = math.hypot(*(part.scale * math.exp(part.mode - guess) for part in (first, second)))
        # Cells are narrower than `scale` near the mode, and grow geometrically from there.
        low, high = (math.asinh((end - guess) / scale) for end in (MIN_LOG, MAX_LOG))
        edges = guess + scale * np.sinh(np.linspace(low, high, math.ceil((high - low) / 0.7)))
        self.interpolant = Interpolant(self._convolve, Partition(edges), ACCURACY)
        self._locate_mode(guess + scale * np.linspace(-1, 3, 41))

    def log_density(self, u: Floats) -> Floats:
        row, x = np.zeros(len(u), np.intp), np.clip(u, MIN_LOG, MAX_LOG)
        values, _ = fill_missing(*self.interpolant.values(row, x), self._convolve, row, x)
        return np.asarray(values + self.terms / 2 * np.minimum(u - MIN_LOG, 0))

    def _convolve(self, _: Index, u: Floats) -> tuple[Floats, Floats]:
        one, error = _integrate_half(self.first, self.second, u)
        if self.first is self.second:
            return one + math.log(2), error
        other, other_error = _integrate_half(self.second, self.first, u)
        total = np.logaddexp(one, other)
        return total, error * np.exp(one - total) + other_error * np.exp(other - total)


def _integrate_half(small: _Sum, large: _Sum, u: Floats) -> tuple[Floats, Floats]:
    """Return the convolution integral at u, over the half where `small` is the smaller term."""

    def integrand(i: Index, v: Floats) -> tuple[Floats, Floats]:
        log_fraction = np.log1p(-np.exp(v - u[i]))
        logs = small.log_density(v) + large.log_density(u[i] + log_fraction) - log_fraction
        return _attach_error(logs)

    half = u - math.log(2)
    # Below its mode, the total divides in proportion to the numbers of terms.
    mode = np.minimum(u + math.log(small.terms / (small.terms + large.terms)), small.mode)
    domain = Domain(-math.inf, MAX_LOG, closed=True)
    scale = np.full(len(u), min(small.scale, 2 / math.sqrt(small.terms)) * 2)
    bounds = np.column_stack([np.full(len(u), -np.inf), half])
    return integrate(integrand, Axis(FLOAT64, domain, np.minimum(mode, half), scale, bounds))


def _attach_error(logs: Floats) -> tuple[Floats, Floats]:
    return logs, 1e-14 * abs(logs)


def _convolve_all(parts: list[_Sum]) -> _Sum:
    middle = len(parts) // 2
    if not middle:
        return parts[0]
    return _Convolution(_convolve_all(parts[:middle]), _convolve_all(parts[middle:]))


def _sum_in_batches(df: Floats) -> list[_Sum]:
    """Return sums that together hold one term for each of the ascending `df`."""
    if len(df) < MIN_BATCH:
        return [_Column(SingleTerms(np.array([value]))) for value in df]
    batch: Batch = SingleTerms(df)
    while batch.count > 1:
        batch = PairSums(batch)
    return [_Column(batch)]


class SumOfSquaredT(RadiusWithDensity):
    """`counts` pairs each number of degrees of freedom with the number of means that have it."""

    def __init__(self, counts: tuple[tuple[float, int], ...]) -> None:
        super().__init__(sum(count for _, count in counts))
        self.counts = counts
        # The interpolants are fitted lazily, and posteriors in several threads share them.
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[object, ...]:
        return SumOfSquaredT, (self.counts,)

    @cached_property
    def _total(self) -> _Sum:
        """The sum of all terms, by binary exponentiation: n equal terms cost log n convolutions."""
        total: list[_Sum] = []
        for bit in reversed(range(self.k.bit_length())):
            added = _sum_in_batches(np.array([df for df, n in self.counts if n >> bit & 1]))
            parts = [_Convolution(part, part) for part in total] + added
            total = [_convolve_all(parts)] if parts else []
        return total[0]

    def log_density(self, t: Floats) -> Floats:
        with self._lock:
            return self._total.log_density(t + math.log(self.k))

    def log_odds(self, radius: Floats) -> Floats:
        with self._lock:
            u = 2 * np.log(radius)
            return np.concatenate([self._log_odds(u[part]) for part in split_blocks(len(u), 2000)])

    def _log_odds(self, u: Floats) -> Floats:
        total = self._total
        direction = np.where(u < total.mode, -1, 1)

        def integrand(i: Index, step: Floats) -> tuple[Floats, Floats]:
            return _attach_error(total.log_density(u[i] + direction[i] * step))

        scale = np.full(len(u), total.scale)
        axis = Axis(FLOAT64, Domain(0, TAIL_LENGTH, closed=True), np.zeros(len(u)), scale)
        return log_odds_from_tail(integrate(integrand, axis).log, direction < 0)

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        squares = np.zeros(size)
        for df, count in self.counts:
            for _ in range(count):
                squares += rng.standard_t(df, size) ** 2
        return np.sqrt(squares)


_get_cached = lru_cache(maxsize=16)(SumOfSquaredT)


def get_sum_of_squared_t(df: Floats) -> SumOfSquaredT:
    """Return the distribution for one `df` per mean. It is cached by the counts of each df."""
    counts = Counter(df.tolist())
    if len(counts) > MAX_DISTINCT:
        raise ValueError(
            f"the means have {len(counts):,} different degrees of freedom, and the limit is "
            f"{MAX_DISTINCT}. Round them down to fewer values, which is conservative"
        )
    return _get_cached(tuple(sorted(counts.items())))
