"""Section 2.3 for two models: the null is another family, with all its parameters free."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ..._numerics.arithmetic import Floats, Index, Reals, to_floats
from ..._problem.hypotheses import get_unrestricted
from ..._problem.problem import Problem
from ..._problem.weights import Weighting
from .base import HypothesisName, Scorer


class TwoModelsScorer(Scorer):
    """Each model is the alternative of a separate scorer. Both get the same side statistics.

    Statistics and densities are on the scales of the alternative's family.
    """

    def __init__(
        self,
        problem: Problem,
        null: Problem,
        alternative: Any,
        make_scorer: Callable[[Problem, Any, Any], Scorer],
    ) -> None:
        self.problem, self._null = problem, replace(null, luckiness=None)
        full_range, null_range = get_unrestricted(problem.family), get_unrestricted(null.family)
        if problem.weighting.uses_pseudo and problem.pseudo_statistic is None:
            # The pseudo-statistic is the expected statistic under the fitted null model.
            unweighted = replace(self._null, weighting=Weighting("none", problem.ar.full(1, 0)))
            theta = make_scorer(unweighted, null_range, null_range).theta_hat()
            t0, design = null.t.copy(), null.take_requested(null.design)
            t0[null.requested_indices] = null.densities.pseudo_statistic(design, theta)
            raw = null.densities.from_canonical(t0)
            if problem.float64_densities.outside_support(problem.design, to_floats(raw)).any():
                raise ValueError(
                    "the statistic expected under the null model is outside the family's support; "
                    "give pseudo_statistic"
                )
            self._null, self.fits_pseudo = replace(self._null, pseudo_statistic=t0), True
            problem = replace(problem, pseudo_statistic=problem.densities.to_canonical(raw))
        alternative = full_range if alternative is None else alternative
        self._scorers = {
            "alternative": make_scorer(problem, full_range, alternative),
            "null": make_scorer(self._null, null_range, null_range),
        }

    def information(self) -> tuple[Reals, Floats]:
        first, second = self.observed_log_density("alternative"), self.observed_log_density("null")
        return first[0] - second[0], first[1] + second[1]

    def observed_log_density(self, which: HypothesisName) -> tuple[Reals, Floats]:
        log, error = self._scorers[which].observed_log_density("alternative")
        t = self.problem.take_requested(self.problem.t)
        return log + (self._log_jacobian(np.arange(len(t)), t) if which == "null" else 0), error

    def log_density(self, which: HypothesisName, rows: Index, t: Reals) -> tuple[Reals, Floats]:
        scorer = self._scorers[which]
        if which == "alternative":
            return scorer.log_density("alternative", rows, t)
        null, raw = self._null, self.problem.densities.from_canonical(t)
        design = null.take_requested(null.design)[rows]
        inside = np.flatnonzero(~null.float64_densities.outside_support(design, to_floats(raw)))
        log, error = self.problem.ar.full(len(t), -np.inf), np.zeros(len(t))
        if inside.size:
            rows, null_t = rows[inside], null.densities.to_canonical(raw[inside])
            log[inside], error[inside] = scorer.log_density("alternative", rows, null_t)
            log[inside] += self._log_jacobian(rows, t[inside])
        return log, error

    def _log_jacobian(self, rows: Index, t: Reals) -> Reals:
        """Return the term that moves a log-density from the null's scale to the alternative's."""

        def log_measure(problem: Problem, t: Reals) -> Reals:
            densities, design = problem.densities, problem.take_requested(problem.design)[rows]
            return densities.log_measure(design, t) + densities.log_jacobian(t)

        null_t = self._null.densities.to_canonical(self.problem.densities.from_canonical(t))
        return log_measure(self._null, null_t) - log_measure(self.problem, t)

    def complexity(self, which: HypothesisName) -> tuple[Reals, Floats]:
        return self._scorers[which].complexity("alternative")

    def theta_hat(self) -> Reals:
        return self._scorers["alternative"].theta_hat()
