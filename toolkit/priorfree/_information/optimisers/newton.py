"""Maxima by Newton's method, for families whose kernels are concave in the search coordinate."""

from functools import cached_property

import numpy as np

from ..._families.densities import ConcaveDensities, Features
from ..._numerics.arithmetic import Floats, Index, Reals, clip, to_floats
from ..._numerics.optimise.search import SearchResult
from ..._problem.hypotheses import Interval
from ..likelihood import Optimiser
from ..side import Terms
from .iterative import IterativeLikelihood


class NewtonOptimiser(Optimiser):
    densities: ConcaveDensities

    def __post_init__(self) -> None:
        self.zero_at = self.densities.zero_at
        if self.side is not None:
            self.sums = self.make_sums(self, self.side, self.densities.make_search_cells())
            if self.float64 is None:
                self.guess_sums = self.sums.sum_features(self.densities.compute_guess_terms)

    def estimate_search_range(self) -> Interval | None:
        """Use the limits of the focus statistic, since the maximiser increases with it."""
        count = len(self.groups.row)
        terms = self.groups.get_terms(np.arange(0, count, 1 + count // 100))
        batch, design, index = self.make_likelihood(terms), terms.design, np.arange(len(terms.row))
        limits = self.densities.limit_statistics(design)
        x = [batch.guess_maximiser(index, self.densities.features(design, t)) for t in limits]
        return tuple(clip(np.array([np.min(x), np.max(x)]), *batch.get_bounds(self.span)))

    def make_likelihood(self, terms: Terms) -> "ConcaveLikelihood":
        return ConcaveLikelihood(self, terms)


class ConcaveLikelihood(IterativeLikelihood):
    densities: ConcaveDensities
    optimiser: NewtonOptimiser

    def __init__(self, optimiser: NewtonOptimiser, terms: Terms) -> None:
        super().__init__(optimiser, terms)
        float64 = optimiser.float64
        self._float64 = float64.make_likelihood(terms.to_float64()) if float64 else None

    @cached_property
    def _side_guess_terms(self) -> Floats | None:
        parts = [
            self.densities.compute_guess_terms(features) * factor
            for factor, features in self._extra
        ]
        if self._sums is not None:
            parts.append(self.optimiser.guess_sums[:, self.terms.row] * self.terms.side_weight)
        return sum(parts[1:], parts[0]) if parts else None

    def guess_maximiser(self, index: Index, focus: Features) -> Floats:
        """Return the family's initial guess at the unconstrained maximiser of (5)."""
        terms = self.densities.compute_guess_terms(focus) * self.terms.weight[index]
        side = self._side_guess_terms
        return self.densities.initial_guess(terms if side is None else terms + side[:, index])

    def estimate_side_mode(self, interval: Interval) -> Reals:
        if self._float64 is not None:
            mode = self.ar.array(self._float64.estimate_side_mode(tuple(to_floats(interval))))
        elif self._side_guess_terms is not None:
            mode = self.densities.initial_guess(self._side_guess_terms)
        else:
            mode = np.zeros(self.count)
        return clip(mode, *self.get_bounds(interval))

    def _find_max(self, index: Index, t: Reals, interval: Interval, atol: float) -> SearchResult:
        low, high = self.get_bounds(interval)
        focus = self.densities.features(self.terms.design[index], t)
        if self._float64 is None:
            start = self.guess_maximiser(index, focus)
        else:
            bounds = tuple(to_floats(interval))
            start = self.ar.array(self._float64._find_max(index, to_floats(t), bounds, 1e-17)[0])
        return self._maximise_locally(index, focus, clip(start, low, high), (low, high), atol)
