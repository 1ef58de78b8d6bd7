"""The interface of a scorer. Its values are in nats, which `Evidence` converts to bits."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import numpy as np

from ..._errors import AccuracyError
from ..._numerics.arithmetic import Floats, Index, Mask, Real, Reals
from ..._problem.problem import Problem

HypothesisName: TypeAlias = Literal["null", "alternative"]
# The default names of the two hypotheses in error messages.
NAMES = ("null", "alternative")


class Scorer(ABC):
    """Equation (7) and related quantities, constructed from a `Problem`, a null and an alternative.

    Results have one entry for each requested comparison, or for each of `indices` among those. A
    returned pair is a value and an estimate of its absolute error.
    """

    problem: Problem
    # The null and the alternative as the caller passed them.
    hypothesis_arguments: tuple[Any, Any]
    # The null's θ, if it is a point of the alternative's family.
    null_point: Real | None = None
    # Whether each pseudo-statistic was fitted to its comparison's focus statistic.
    fits_pseudo = False
    # Whether a p-value conflict is reported even if the default weights also favour the null.
    reports_default_conflicts = True

    @abstractmethod
    def information(self) -> tuple[Reals, Floats]:
        """Return the log of (7) under the alternative minus its log under the null (section 2.3).

        The caller may overwrite the arrays.
        """

    @abstractmethod
    def log_density(
        self, which: HypothesisName, indices: Index, t: Reals, /
    ) -> tuple[Reals, Floats]:
        """Return the log of (7) at `t`, with the side statistics fixed at their observed values."""

    @abstractmethod
    def complexity(self, which: HypothesisName, /) -> tuple[Reals, Floats]:
        """Return the log of the denominator of (7)."""

    @abstractmethod
    def theta_hat(self) -> Reals:
        """Return the maximiser of (5) within the alternative."""

    def observed_log_density(self, which: HypothesisName, /) -> tuple[Reals, Floats]:
        """Return the log of (7) at the observed statistics."""
        t = self.problem.take_requested(self.problem.t)
        return self.log_density(which, np.arange(len(t)), t)

    def get_null_points(self, indices: Index) -> Reals:
        """Return the null's θ for each comparison at `indices`. The null must be a point."""
        shape = len(self.problem.requested_indices), *self.problem.family.parameter_shape
        return np.broadcast_to(self.problem.ar.array(self.null_point), shape)[indices]

    def ceiling(self) -> Reals:
        """Return the supremum of the information over the focus statistic, or NaN if unknown."""
        return self.problem.ar.full(len(self.problem.requested_indices), np.nan)

    def asymptotic_complexity(self) -> tuple[Reals, Floats]:
        """Return the first comparison's large-sample complexity under the alternative."""
        raise AccuracyError(f"{self.problem.family!r} has no asymptotic complexity")

    def find_extreme_statistics(self, candidates: Mask, /) -> Index:
        """Return the indices of the `candidates` whose p-values are below `EXTREME_P`."""
        return np.zeros(0, dtype=np.intp)

    def with_defaults(self, indices: Index) -> "Scorer":
        """Return a scorer of the comparisons at `indices`, with default weights, in float64."""
        constructor: Callable[..., Scorer] = type(self)
        return constructor(self.problem.with_defaults(indices), *self.hypothesis_arguments)
