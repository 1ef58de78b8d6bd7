"""Maxima in closed form, for exponential families.

A weighted sum of their kernels is the kernel of one pooled statistic, plus a constant. So the
maximiser of equation (5) is a weighted mean, clipped to the hypothesis.
"""

from typing import NamedTuple

import numpy as np

from ..._families.densities import Features
from ..._families.exponential import ExponentialDensities
from ..._numerics.arithmetic import Floats, Index, Reals, clip, take_broadcast, to_floats
from ..._numerics.integrate.quadrature import Integral
from ..._numerics.optimise.search import MaximumResult, ValueAndDerivatives
from ..._numerics.sparse import SparseRows
from ..._problem.hypotheses import Interval, Region
from ..likelihood import Optimiser, WeightedLikelihood
from ..request import Estimate
from ..side import Terms


class Pool(NamedTuple):
    """Sums of kernels, each of which equals the kernel of (`size`, `mean`) plus `constant`.

    `magnitude` is the sum of |size · mean| over the terms, which bounds the mean's rounding error.
    """

    size: Reals
    mean: Reals
    constant: Reals
    magnitude: Floats


def _make_pool(size: Reals, y: Reals) -> Pool:
    size, y = np.broadcast_arrays(size, y)
    return Pool(size, y, size * 0, np.abs(to_floats(size * y)))


class ClosedFormOptimiser(Optimiser):
    densities: ExponentialDensities

    def __post_init__(self) -> None:
        self._side_pool = None
        if self.side is None:
            return
        (design, t), common = self.side.split()
        rows, count = self.side.weights, len(common[1])
        size, y = self.densities.features(design[rows.columns], t[rows.columns])
        self._side_pool = self._merge_pools([_make_pool(size * rows.entries, y)], rows)
        if count:
            one_row = SparseRows(np.array([count]), np.arange(0), y[:0], count)
            pool = self._merge_pools([_make_pool(*self.densities.features(*common))], one_row)
            self._side_pool = self._merge_pools([self._side_pool, pool])

    def _merge_pools(self, pools: list[Pool], rows: SparseRows | None = None) -> Pool:
        """Merge `pools` elementwise, or one pool within each of `rows`. Negative sizes subtract."""

        def add_terms(terms: list[Reals]) -> Reals:
            return sum(terms[1:], terms[0]) if rows is None else rows.sum_rows(terms[0])

        densities, size = self.densities, add_terms([p.size for p in pools])
        mean = densities.ar.divide(add_terms([p.size * p.mean for p in pools]), size)
        mean = clip(np.where(size > 0, mean, densities.ar.array(0.5)), *densities.search_range)
        x = mean if rows is None else rows.repeat_rows(mean)
        constants = [
            p.constant + densities.kernel((abs(p.size), p.mean), x) * np.sign(to_floats(p.size))
            for p in pools
        ]
        return Pool(size, mean, add_terms(constants), add_terms([p.magnitude for p in pools]))

    def make_likelihood(self, terms: Terms) -> "PooledLikelihood":
        pools, w = [], terms.side_weight
        if self._side_pool is not None and np.any(w != 0):
            size, mean, constant, magnitude = (field[terms.row] for field in self._side_pool)
            pools.append(Pool(size * w, mean, constant * w, magnitude * to_floats(w)))
        for factor, u in terms.extra:
            size, y = self.densities.features(terms.design, u)
            pools.append(_make_pool(size * factor, y))
        pool = self._merge_pools(pools or [_make_pool(terms.weight * 0, terms.weight)])
        return PooledLikelihood(self, terms, pool)


class PooledLikelihood(WeightedLikelihood):
    densities: ExponentialDensities

    def __init__(self, optimiser: ClosedFormOptimiser, terms: Terms, pool: Pool) -> None:
        super().__init__(optimiser, terms)
        self._size, self._mean, self.constant, magnitude = pool
        self._rounding = magnitude * (8 * self.ar.eps)

    def side_term(self, index: Index, x: Reals) -> ValueAndDerivatives:
        return self.densities.kernel_derivatives((self._size[index], self._mean[index]), x)

    def estimate_side_mode(self, interval: Interval) -> Reals:
        return clip(self._mean, *interval)

    def estimate_information_ratio(self) -> Reals:
        focus_size = take_broadcast(self.densities.size, self.terms.design)
        return self._size / (self.terms.weight * focus_size)

    def get_offset(self, region: Region) -> Reals:
        """Return the side term's maximum over the hull of `region`."""
        return self.evaluate_side(self.estimate_side_mode(region.hull)).value

    def subtract_offsets(self, first: Region, second: Region) -> Estimate:
        modes = map(self.estimate_side_mode, (first.hull, second.hull))
        return self.densities.subtract_kernels((self._size, self._mean), *modes)

    def maximise_within(
        self, index: Index, t: Reals, region: Region, interval: Interval, precise: bool
    ) -> MaximumResult:
        size, y = self._get_weighted_features(index, t)
        side_size = self._size[index]
        x = (size * y + side_size * self._mean[index]) / (size + side_size)
        x = clip(np.where(side_size > 0, x, y), *interval)
        focus = self.densities.kernel_derivatives((size, y), x)
        side, side_error = self._evaluate_relative_side(index, region, x)
        return MaximumResult(x, focus.value + side, focus.error + side_error)

    def subtract_maxima(self, t: Reals, first: Region, second: Region) -> Estimate:
        """Return the maximum over `first` minus that over `second`, without cancellation."""
        index = np.arange(self.count)
        maximisers = [self.maximise(index, t, region).position for region in (first, second)]
        value, error = self.densities.subtract_kernels(
            self._get_weighted_features(index, t), *maximisers
        )
        for region, x, sign in zip((first, second), maximisers, (1, -1), strict=True):
            if not region.is_point:
                side, side_error = self._evaluate_relative_side(index, region, x)
                value, error = value + side * sign, error + side_error
        return value, error

    def closed_form_normaliser(self, region: Region) -> Integral | None:
        design, weight = self.terms.design, self.terms.weight
        side, bounds = (self._size, self._mean), self.ar.array(region.intervals)
        return self.densities.log_normaliser(design, weight, side, self._rounding, bounds)

    def _get_weighted_features(self, index: Index, t: Reals) -> Features:
        size, y = self.densities.features(self.terms.design[index], t)
        return size * self.terms.weight[index], y

    def _evaluate_relative_side(self, index: Index, region: Region, x: Reals) -> Estimate:
        """Return the side term at `x` minus `get_offset(region)`."""
        mode = clip(self._mean[index], *region.hull)
        value, error = self.densities.compute_anchored_kernel(
            (self._size[index], self._mean[index]), mode, x
        )
        sensitivity = np.abs(to_floats(self.densities.natural_change(mode, x)))
        return value, error + self._rounding[index] * np.nan_to_num(sensitivity, posinf=0.0)
