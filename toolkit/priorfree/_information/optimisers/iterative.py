"""The likelihood that Newton's method and the multistart search both extend."""

from abc import abstractmethod
from functools import reduce

import numpy as np

from ..._errors import AccuracyError
from ..._families.densities import Features, take_features
from ..._numerics.arithmetic import Index, Reals, to_floats
from ..._numerics.optimise.search import (
    MaximumResult,
    SearchResult,
    Status,
    ValueAndDerivatives,
    maximise_newton,
)
from ..._problem.hypotheses import Interval, Region
from ..likelihood import Optimiser, WeightedLikelihood
from ..side import Terms

_CAUSES = {
    Status.ITERATION_LIMIT: "the optimiser reached its iteration limit",
    Status.TOO_MANY_MODES: "the likelihood has too many local maxima, or too much rounding error",
}


class IterativeLikelihood(WeightedLikelihood):
    def __init__(self, optimiser: Optimiser, terms: Terms) -> None:
        super().__init__(optimiser, terms)
        self._sums = optimiser.sums if np.any(terms.side_weight != 0) else None
        self._extra = [(w, self.densities.features(terms.design, u)) for w, u in terms.extra]

    def side_term(self, index: Index, x: Reals) -> ValueAndDerivatives:
        parts = []
        if self._sums is not None:
            total = self._sums.kernel_derivatives(self.terms.row[index], x)
            parts.append(total.times(self.terms.side_weight[index]))
        for factor, features in self._extra:
            kernel = self.densities.kernel_derivatives(take_features(features, index), x)
            parts.append(kernel.times(factor[index]))
        if not parts:
            zero = self.ar.full(len(x), 0)
            return ValueAndDerivatives(zero, zero, zero, np.zeros(len(x)))
        return reduce(ValueAndDerivatives.plus, parts)

    def maximise_within(
        self, index: Index, t: Reals, region: Region, interval: Interval, precise: bool
    ) -> MaximumResult:
        if interval[0] < interval[1]:
            # The maximiser's error is about the square root of the maximum's.
            atol = self.ar.tolerance ** (1.5 if precise else 1)
            return self._require_convergence(t, self._find_max(index, t, interval, atol))
        x = self.ar.full(len(t), self.get_bounds(interval)[0])
        total = self.focus_term(index, t, x).plus(self.side_term(index, x))
        return MaximumResult(x, total.value, total.error)

    def _require_convergence(self, t: Reals, result: SearchResult) -> MaximumResult:
        """Raise AccuracyError if a search failed. Callers handle a value that is not finite."""
        failed = np.flatnonzero(result.status != Status.CONVERGED)
        for k in failed[np.isfinite(to_floats(result.value[failed]))]:
            statistic = float(self.densities.from_canonical(t[k, None])[0])
            theta = float(self.densities.from_search(result.position[k, None])[0])
            raise AccuracyError(
                f"the global maximum was not found for the statistic {statistic:.6g}: "
                f"{_CAUSES[Status(result.status[k])]}; last θ = {theta:.6g}. Narrow the range of θ"
            )
        return MaximumResult(*result[:3])

    @abstractmethod
    def _find_max(self, index: Index, t: Reals, interval: Interval, atol: float) -> SearchResult:
        """Return the global maximum of (5) within `interval`, to the absolute tolerance `atol`."""

    def estimate_information_ratio(self) -> Reals:
        terms = self.terms
        total = sum((factor for factor, _ in terms.extra), terms.weight * 0)
        if self._sums is not None:
            total = total + terms.side_weight * self._sums.total_weight[terms.row]
        return total / terms.weight

    def _maximise_locally(
        self, index: Index, focus: Features, start: Reals, bracket: tuple[Reals, Reals], atol: float
    ) -> SearchResult:
        """Return the local maxima of (5) by Newton's method, safeguarded by `bracket`."""

        def evaluate_objective(active: Index, x: Reals) -> ValueAndDerivatives:
            selected = index[active]
            kernel = self.densities.kernel_derivatives(take_features(focus, active), x)
            return kernel.times(self.terms.weight[selected]).plus(self.side_term(selected, x))

        concave = self.optimiser.unimodal
        scales = self.densities.curvature_scale, self.densities.shortest_scale
        return maximise_newton(self.ar, evaluate_objective, start, bracket, atol, concave, *scales)
