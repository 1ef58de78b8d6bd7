"""The base class of the scorers for exponential families with a vector parameter."""

from abc import abstractmethod
from functools import cached_property, partial
from typing import Any

import numpy as np

from ..._numerics.arithmetic import Floats, Index, Reals, to_floats
from ..._problem.boxes import Boxes
from .base import HypothesisName
from .joint import JointScorer


class PooledScorer(JointScorer):
    """The side terms reduce to a pool of sufficient statistics, as in any exponential family.

    Numerators and denominators omit the side term's maximum, which would cancel, and for a point
    hypothesis they omit the entire side term. `shared` selects the side terms of the approximate
    method's normalisers.
    """

    @cached_property
    def _pools(self) -> tuple[Any, Any]:
        """The pools of the numerators and of the normalisers, so indexed by `shared`."""
        exact = self._make_pool(False)
        return exact, self._make_pool(True) if self.problem.weighting.approximate else exact

    @abstractmethod
    def _make_pool(self, shared: bool) -> Any: ...

    @abstractmethod
    def _get_pool_mean(self, pool: Any) -> Reals: ...

    @abstractmethod
    def _estimate_weighted(self, region: Boxes, rows: Index, t: Reals) -> Reals:
        """Maximise (5) within a region that is no point."""

    @abstractmethod
    def _relative_side_term(self, pool: Any, rows: Index, theta: Reals) -> Reals:
        """Return the side term at θ, minus its maximum."""

    @abstractmethod
    def _estimate_rounding(self, t: Reals, magnitude: Floats) -> Floats: ...

    def _move_to_interior(self, theta: Reals) -> Reals:
        return theta

    def _maximise_side_term(self, shared: bool) -> tuple[Reals, Floats]:
        """Compute the maximum as the side term minus `_relative_side_term`, at any one θ."""
        pool, problem, log_density = self._pools[shared], self.problem, self.densities.log_density
        means = self._get_pool_mean(pool)
        maximum, magnitude = self.ar.full(len(means), 0), np.zeros(len(means))
        # Among few comparisons the pool means may be far apart, so each is used as its own θ.
        for rows in np.array_split(self._all_rows, len(means) if len(problem.t) <= 64 else 1):
            theta = self._move_to_interior(means[rows].sum(axis=0) / len(rows))
            value = problem.sum_side_terms(partial(log_density, theta=theta), self._pseudo, shared)
            value, relative = value[rows], self._relative_side_term(pool, rows, theta)
            maximum[rows], magnitude[rows] = value - relative, to_floats(abs(value) + abs(relative))
        return maximum, 16 * self.ar.eps * magnitude

    def _maximise(
        self, which: HypothesisName, rows: Index, t: Reals
    ) -> tuple[Reals, Reals, Floats]:
        theta, side = self.regions[which].point, self.ar.full(1, 0)
        if theta is None:
            theta = self._estimate_weighted(self.regions[which], rows, t)
            side = self._relative_side_term(self._pools[0], rows, theta)
        elif self.problem.weighting.approximate:
            side = np.subtract(*(self._relative_side_term(p, rows, theta) for p in self._pools))
        focus = self.densities.log_density(self._design[rows], t, theta) * self.weight[rows]
        magnitude = 1 + np.abs(to_floats(focus)) + np.abs(to_floats(side))
        return t * 0 + theta, focus + side, self._estimate_rounding(t, magnitude)

    def log_density(self, which: HypothesisName, rows: Index, t: Reals) -> tuple[Reals, Floats]:
        log_density, error = super().log_density(which, rows, t)
        if not self.problem.weighting.approximate:
            return log_density, error
        exact, shared = self._maximise_side_term(False), self._maximise_side_term(True)
        return log_density + (exact[0] - shared[0])[rows], error + (exact[1] + shared[1])[rows]

    def complexity(self, which: HypothesisName) -> tuple[Reals, Floats]:
        (log, error), point = super().complexity(which), self.regions[which].point
        side, side_error = self._maximise_side_term(self.problem.weighting.approximate)
        if point is not None:
            side = side + self._relative_side_term(self._pools[1], self._all_rows, point)
        return log + side, error + side_error
