"""The base class of the scorers for several statistics or several parameters."""

from abc import abstractmethod

import numpy as np
from scipy import special

from ..._numerics.arithmetic import Floats, Index, Mask, Reals, to_floats
from ..._problem.boxes import Boxes
from ..._problem.hypotheses import parse_hypotheses
from ..._problem.problem import Problem
from ..diagnostics import EXTREME_P
from .base import HypothesisName, Scorer


class JointScorer(Scorer):
    """Equation (7) over unions of boxes. θ always has an axis of coordinates here.

    A parameter that the null leaves free has no no-effect value. The default pseudo-statistic uses
    its estimate from the focus statistic, so that the bits do not depend on the parameter's units.
    """

    def __init__(
        self,
        problem: Problem,
        null: object,
        alternative: object,
        names: tuple[str, str] = ("null", "alternative"),
    ) -> None:
        self.problem, self.densities, self.ar = problem, problem.densities, problem.ar
        self.hypothesis_arguments, self._shape = (null, alternative), problem.family.parameter_shape
        self._design, self._t = map(problem.take_requested, (problem.design, problem.t))
        self._all_rows, self.weight = np.arange(len(self._t)), problem.get_weights().focus
        *boxes, pseudo_region = parse_hypotheses(self.ar, problem.family, null, alternative, names)
        self.regions: dict[HypothesisName, Boxes] = {"null": boxes[0], "alternative": boxes[1]}
        self._normalisers: dict[HypothesisName, tuple[Reals, Floats]] = {}
        if boxes[0].point is not None:
            self.null_point = boxes[0].point.reshape(self._shape)[()]
        self._pseudo = problem.pseudo_statistic
        if self._pseudo is not None:
            self._pseudo = problem.take_requested(self._pseudo)
        elif problem.weighting.uses_pseudo:
            self.fits_pseudo = pseudo_region.point is None
            self._pseudo = self.densities.pseudo_statistic(self._design, self._fit(pseudo_region))

    @abstractmethod
    def _estimate_unweighted(self, region: Boxes) -> Reals:
        """Find each focus statistic's maximum likelihood estimate in a region that is no point."""

    @abstractmethod
    def _maximise(
        self, which: HypothesisName, rows: Index, t: Reals
    ) -> tuple[Reals, Reals, Floats]:
        """Return the maximiser of (5), the log of the numerator of (7), and the log's error."""

    @abstractmethod
    def _compute_normaliser(self, which: HypothesisName) -> tuple[Reals, Floats]:
        """Compute the log of the denominator of (7), the shared one in the approximate method."""

    def _fit(self, region: Boxes) -> Reals:
        """Return each focus statistic's estimate in any region, in the family's shape of θ."""
        theta = self._estimate_unweighted(region) if region.point is None else region.point
        return np.broadcast_to(theta, (len(self._t), theta.shape[-1])).reshape(-1, *self._shape)

    def _get_normaliser(self, which: HypothesisName) -> tuple[Reals, Floats]:
        if which not in self._normalisers:
            self._normalisers[which] = self._compute_normaliser(which)
        return self._normalisers[which]

    def _log_ratio(self, which: HypothesisName, rows: Index, t: Reals) -> tuple[Reals, Floats]:
        """Compute the log of (7), up to a term that is common to both hypotheses."""
        # An infinite normaliser is reported first. A numerator's search may then invalidate it.
        self._get_normaliser(which)
        _, log_maximum, error = self._maximise(which, rows, t)
        log_normaliser, normaliser_error = self._get_normaliser(which)
        return log_maximum - log_normaliser[rows], error + normaliser_error[rows]

    def information(self) -> tuple[Reals, Floats]:
        alternative = self._log_ratio("alternative", self._all_rows, self._t)
        null = self._log_ratio("null", self._all_rows, self._t)
        nats = alternative[0] - null[0]
        return nats, np.where(abs(nats) == np.inf, 0.0, alternative[1] + null[1])

    def log_density(self, which: HypothesisName, rows: Index, t: Reals) -> tuple[Reals, Floats]:
        return self._log_ratio(which, rows, t)

    def complexity(self, which: HypothesisName) -> tuple[Reals, Floats]:
        return self._get_normaliser(which)

    def theta_hat(self) -> Reals:
        return self._maximise("alternative", self._all_rows, self._t)[0].reshape(-1, *self._shape)

    def find_extreme_statistics(self, candidates: Mask) -> Index:
        """Test only a null that fixes parameters, against all their other values."""
        null, alternative = self.regions.values()
        indices = np.flatnonzero(candidates)
        if not indices.size or alternative.restricted.any() or any(null.restricted != null.fixed):
            return indices[:0]
        scorer = self.with_defaults(indices)
        assert isinstance(scorer, JointScorer)
        return indices[scorer._compute_p_values() < EXTREME_P]

    def _compute_p_values(self) -> Floats:
        """Test each focus statistic by its likelihood ratio, with Wilks's χ² approximation."""
        null, design, t = self.regions["null"], self._design, self._t
        logs = [self.densities.log_density(design, t, self._fit(r)) for r in self.regions.values()]
        df = null.fixed.sum() if null.point is None else self.problem.family.dimension
        return to_floats(special.chdtrc(df, 2 * (logs[1] - logs[0])))
