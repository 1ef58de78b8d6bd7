"""The multivariate normal, in closed form unless a hypothesis bounds θ."""

from functools import cached_property, partial
from typing import Any

import numpy as np

from ..._errors import InfiniteNormaliserError
from ..._families.builtin import multivariate_normal as mvn
from ..._families.densities import half_log_two_pi
from ..._numerics.arithmetic import Floats, Index, Reals, to_floats
from ..._problem.boxes import Boxes
from ..._problem.problem import Problem
from .base import HypothesisName, Scorer
from .generic import SeveralParametersScorer
from .linear import Restriction
from .pooled import PooledScorer


def multivariate_normal_scorer(problem: Problem, *hypotheses: Any) -> Scorer:
    """Use the closed forms, unless there is luckiness or a bounded region with no side term."""
    scorer = MultivariateNormalScorer(problem, *hypotheses)
    bounded = any(r.restricted.any() and r.point is None for r in scorer.regions.values())
    if problem.luckiness is None and (not bounded or scorer.has_side.all()):
        return scorer
    return SeveralParametersScorer(problem, *hypotheses)


class MultivariateNormalScorer(PooledScorer):
    """A pool is the side terms' precision A and mean μ."""

    def _make_pool(self, shared: bool) -> tuple[Reals, Reals]:
        precision, origin = self.densities.precision, self.regions["null"].point
        origin = self.problem.t[0] * 0 if origin is None else origin
        sum_terms = partial(self.problem.sum_side_terms, pseudo=self._pseudo, shared=shared)
        total = sum_terms(lambda design, t: precision[design])
        score = sum_terms(lambda design, t: mvn.multiply_batched(precision[design], t - origin))
        invertible = np.where(total[:, :1, :1] > 0, total, precision[self._design])
        return total, mvn.multiply_batched(self._invert(invertible)[0], score) + origin

    def _invert(self, matrices: Reals) -> tuple[Reals, Reals]:
        """Return the inverses and the log determinants."""
        return mvn.inverse_and_log_det(self.ar, matrices)

    def _get_pool_mean(self, pool: Any) -> Reals:
        return pool[1]

    @property
    def has_side(self) -> Reals:
        """Whether each comparison has side information."""
        return self._pools[1][0][:, 0, 0] > 0

    @cached_property
    def _focus_precision(self) -> Reals:
        return self.densities.precision[self._design] * self.weight[:, None, None]

    @cached_property
    def _side_magnitude(self) -> float:
        """The mean magnitude of the statistics in standard errors, which scales the rounding."""
        rates = to_floats(self.densities.precision).diagonal(axis1=1, axis2=2) ** 0.5
        return float(abs(to_floats(self.problem.t) * rates[self.problem.design]).sum(1).mean())

    @cached_property
    def _joint_covariance(self) -> Reals:
        return self._invert(self._focus_precision + self._pools[0][0])[0]

    def _relative_side_term(self, pool: Any, rows: Index, theta: Reals) -> Reals:
        return -mvn.half_square(pool[0][rows], pool[1][rows] - theta)

    def _estimate_unweighted(self, region: Boxes) -> Reals:
        covariance = self.densities.covariance[self._design]
        return Restriction.from_boxes(self.ar, region).project(self._t, covariance)

    def _estimate_weighted(self, region: Boxes, rows: Index, t: Reals) -> Reals:
        total, mean = (part[rows] for part in self._pools[0])
        covariance = self._joint_covariance[rows]
        theta = t + mvn.multiply_batched(covariance, mvn.multiply_batched(total, mean - t))
        return Restriction.from_boxes(self.ar, region).project(theta, covariance)

    def _compute_normaliser(self, which: HypothesisName) -> tuple[Reals, Floats]:
        """Compute w · base + (k log 2π − log|F|) / 2 + log(|F + A| / |A|) / 2.

        F is the weighted focus precision. The last term is absent for a point hypothesis.
        """
        ar, focus = self.ar, self._focus_precision
        log = self.densities.base[self._design] * self.weight
        log = log + half_log_two_pi(ar) * focus.shape[-1] - self._invert(focus)[1] / 2
        region, error = self.regions[which], np.zeros(len(log))
        if region.point is None:
            if not self.has_side.all():
                raise InfiniteNormaliserError(
                    "the normaliser is infinite: with no side information its integrand is constant"
                )
            side, centre = self._pools[1]
            joint, side_only = self._invert(focus + side), self._invert(side)
            log = log + (joint[1] - side_only[1]) / 2
            if region.restricted.any():
                restriction = Restriction.from_boxes(ar, region)
                log_ratio, error = restriction.log_normaliser_ratio(centre, side_only[0], joint[0])
                log = log + log_ratio
        return log, error + self._estimate_rounding(self._t * 0, 1 + np.abs(to_floats(log)))

    def _estimate_rounding(self, t: Reals, size: Floats) -> Floats:
        condition = self.densities.condition_number * t.shape[1]
        max_rates = to_floats(self.densities.precision).max(axis=0).diagonal() ** 0.5
        offset = (np.abs(to_floats(t)) @ max_rates + self._side_magnitude) * np.sqrt(size)
        return 8 * self.ar.eps * (condition * size + offset) * max(1, len(self.problem.t) / 32)

    def ceiling(self) -> Reals:
        alternative = self.regions["alternative"]
        unbounded = alternative.point is not None and self.null_point is not None
        unbounded |= not alternative.restricted.any()
        return self.ar.full(len(self._t), np.inf if unbounded else np.nan)

    def asymptotic_complexity(self) -> tuple[Reals, Floats]:
        if self.regions["alternative"].restricted.any():
            scorer = SeveralParametersScorer(self.problem, *self.hypothesis_arguments)
            return scorer.asymptotic_complexity()
        if not self.has_side.all():
            raise InfiniteNormaliserError(
                "the asymptotic complexity is infinite: with no side information its integrand is "
                "constant. Bound the parameters with region"
            )
        ar, side, side_maximum = self.ar, self._pools[0], self._maximise_side_term(False)[0]
        base, count = self.densities.base[self.problem.design[:1]], self.problem.family.dimension
        entropy = -base + ar.array(count) / 2
        volume = base - self._invert(side[0])[1] / 2 + half_log_two_pi(ar) * count
        log = volume + side_maximum + entropy * (1 - self.weight)
        return log, self._estimate_rounding(self._t * 0, 1 + np.abs(to_floats(log)))
