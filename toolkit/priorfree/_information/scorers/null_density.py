"""`normalise_null=False`: the denominator is the density of a point null, without weights.

    information = log ḡ_i(t_i; alternative) − log g_i(t_i; θ0)

Bickel's R package Statomica computes this ratio.
"""

import numpy as np

from ..._numerics.arithmetic import Floats, Index, Mask, Reals, to_floats
from .base import HypothesisName, Scorer
from .scalar import ScalarScorer

# A coordinate of the integration axis that lies in the tail, about 200 spreads from the centre.
_TAIL_COORDINATE = 6


class NullDensityScorer(Scorer):
    """Replaces the null of `normalised`, which must be a point, with the density g(t; θ0)."""

    def __init__(self, normalised: Scorer) -> None:
        self.normalised, self.problem = normalised, normalised.problem
        self.hypothesis_arguments = normalised.hypothesis_arguments
        self.null_point = normalised.null_point
        self.reports_default_conflicts = normalised.reports_default_conflicts

    def information(self) -> tuple[Reals, Floats]:
        alternative = self.observed_log_density("alternative")
        null = self.observed_log_density("null")
        nats, error = alternative[0] - null[0], alternative[1] + null[1]
        if (index := np.flatnonzero((abs(null[0]) == np.inf) & (nats != nats))).size:
            # Both densities are 0, or both infinite. Their ratio has the factor g^(w_ii − 1).
            exponent = self.problem.get_weights().focus[index] - 1
            nats[index], error[index] = (part[index] for part in self.normalised.information())
            nats[index] += np.where(exponent == 0, exponent, exponent * null[0][index])
        return nats, np.where(abs(nats) == np.inf, 0.0, error)

    def compute_log_e_values(self) -> Reals:
        """Return the information, with g^(w_ii − 1) held constant below a folded family's mode.

        There g vanishes as t approaches 0, so the factor diverges. Reducing it keeps E e ≤ 1.
        """
        problem, nats = self.problem, self.information()[0]
        if problem.densities.internals.folded:
            design, t = map(problem.take_requested, (problem.design, problem.t))
            designs = np.arange(len(problem.densities.n))
            mode = problem.densities.pseudo_statistic(designs, problem.ar.full(len(designs), 0))[
                design
            ]
            is_tempered = problem.get_weights().focus < 1
            if (index := np.flatnonzero((t < mode) & is_tempered)).size:
                factor = self.normalised.log_density("null", index, mode[index])[0]
                factor -= self.log_density("null", index, mode[index])[0]
                nats[index] = self.normalised.information()[0][index] + factor
        return nats

    def log_density(self, which: HypothesisName, indices: Index, t: Reals) -> tuple[Reals, Floats]:
        if which == "alternative":
            return self.normalised.log_density(which, indices, t)
        problem, theta = self.problem, self.get_null_points(indices)
        log = problem.densities.log_density(
            problem.take_requested(problem.design)[indices], t, theta
        )
        return log, 16 * problem.ar.eps * (1 + np.abs(to_floats(log)))

    def observed_log_density(self, which: HypothesisName) -> tuple[Reals, Floats]:
        if which == "alternative":
            return self.normalised.observed_log_density(which)
        return super().observed_log_density(which)

    def complexity(self, which: HypothesisName) -> tuple[Reals, Floats]:
        if which == "alternative":
            return self.normalised.complexity(which)
        count = len(self.problem.requested_indices)
        return self.problem.ar.full(count, 0), np.zeros(count)

    def theta_hat(self) -> Reals:
        return self.normalised.theta_hat()

    def ceiling(self) -> Reals:
        """The ratio is that of `normalised` times a constant multiple of g(t; θ0)^(w_ii − 1)."""
        problem, ceiling = self.problem, self.normalised.ceiling()
        weight, result = problem.get_weights().focus, super().ceiling()
        if isinstance(self.normalised, ScalarScorer):
            index = np.flatnonzero((weight < 1) & (ceiling == ceiling))
            if index.size:
                result[index] = self._compute_tempered_ceiling(self.normalised, index)
        else:
            result = np.where((weight < 1) & (ceiling == np.inf), ceiling, result)
        return np.where(weight == 1, ceiling, result)

    def _compute_tempered_ceiling(self, normalised: ScalarScorer, index: Index) -> Reals:
        """Return the ceiling of the comparisons at `index`, whose w_ii is below 1, or NaN."""
        problem, theta = self.problem, self.get_null_points(index)
        densities, design = problem.densities, problem.take_requested(problem.design)[index]
        if (bounds := densities.support_bounds(design)) is not None:
            # Counts with a log-concave distribution: the log-ratio is convex in t.
            low, high = (self._compute_log_ratio(index, theta * 0 + bound) for bound in bounds)
            return np.maximum(low, high) if problem.ar.is_mpmath else np.fmax(low, high)
        # In a tail where g vanishes, g^(w_ii − 1) diverges. The other factor is bounded below there
        # if the alternative reaches the null in that direction.
        alternative, domain = normalised.regions["alternative"], densities.domain
        axis, rows = densities.make_axis(design, theta), np.arange(len(index))
        low, centre, high = (
            densities.log_density(design, axis.point(rows, problem.ar.full(len(rows), y))[0], theta)
            for y in (-_TAIL_COORDINATE, 0, _TAIL_COORDINATE)
        )
        has_lower_tail = domain.low == -np.inf or not domain.closed
        diverges = has_lower_tail & (low <= centre) & (alternative.low <= theta)
        diverges |= (domain.high == np.inf) & (high <= centre) & (alternative.high >= theta)
        return problem.ar.array(np.where(diverges, np.inf, np.nan))

    def _compute_log_ratio(self, indices: Index, t: Reals) -> Reals:
        return (
            self.log_density("alternative", indices, t)[0] - self.log_density("null", indices, t)[0]
        )

    def find_extreme_statistics(self, candidates: Mask) -> Index:
        return self.normalised.find_extreme_statistics(candidates)

    def with_defaults(self, indices: Index) -> Scorer:
        return NullDensityScorer(self.normalised.with_defaults(indices))
