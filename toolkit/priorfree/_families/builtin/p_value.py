"""A p-value alone, which is uniform under the null and beta under the alternatives."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike

from ..._numerics.arithmetic import Floats, Index, Mask, Real, Reals, to_floats
from ..._numerics.integrate.axis import Domain
from ..._numerics.interpolate.partitions import Partition, octave_partition
from ..._numerics.optimise.search import ValueAndDerivatives
from ..declaration import Symbolic
from ..densities import ConcaveDensities, Features
from ..family import Family


class PValueDensities(ConcaveDensities):
    """t is log p, since a normaliser reaches p = e^(−30n). The one feature is t."""

    domain = Domain(-math.inf, 0, True)
    zero_at = 1

    def to_canonical(self, t: Reals) -> Reals:
        return self.ar.log(t)

    def from_canonical(self, t: Reals) -> Reals:
        return self.ar.exp(t)

    def log_jacobian(self, t: Reals) -> Reals:
        return -t

    def log_measure(self, design: Index, t: Reals) -> Reals:
        return t

    def outside_support(self, design: Index, t: Floats) -> Mask:
        return (t <= 0) | (t > 1)

    def describe_support(self, design: int) -> str:
        return "p-values above 0 and at most 1"

    def base(self, design: Index, t: Reals) -> Reals:
        return self.ar.full(len(t), 0)

    def features(self, design: Index, t: Reals) -> Features:
        return (t,)

    def kernel_derivatives(self, features: Features, x: Reals) -> ValueAndDerivatives:
        (t,), ar = features, self.ar
        log, power, rate = ar.log(x), (x - 1) * t, ar.divide(1, x)
        return ValueAndDerivatives(
            log + power, rate + t, -rate * rate + t * 0, to_floats(power - log) * (2 * ar.eps)
        )

    def compute_guess_terms(self, features: Features) -> Floats:
        return np.stack([np.ones(len(features[0])), -features[0]])

    def initial_guess(self, sums: Floats) -> Floats:
        """Return the exact maximiser: the reciprocal of the weighted mean of −log p."""
        return np.where(sums[1] > sums[0], sums[0] / sums[1], 1.0)

    def condense_terms(self, design: Index, t: Reals) -> tuple[Features, Floats]:
        # The kernel is linear in t.
        return (t.sum(keepdims=True) / len(t),), to_floats([len(t)])

    def make_search_cells(self) -> Partition:
        return octave_partition(-400, 400, 1, False)

    def solve_for_statistic(self, design: Index, x: Real, slope: Reals) -> Reals:
        """Solve slope = 1 / x + t for t."""
        return slope - self.ar.divide(1, x)

    def locate(self, design: Index, theta: Reals) -> tuple[Reals, Reals]:
        # A hypothesis may have the bound θ = 0, where there is no density.
        spread = 1 / np.where(theta > 0, theta, theta + 1)
        return -spread, spread

    def limit_statistics(self, design: Index) -> tuple[Reals, Reals]:
        return self.ar.full(len(design), np.nan), self.ar.full(len(design), 0)

    def fisher_information(self, design: Index, theta: Reals) -> Reals:
        return self.ar.divide(1, theta * theta)

    def pseudo_statistic(self, design: Index, theta: Reals) -> Reals:
        return self.ar.log(theta / (theta + 1))

    def log_tempered_total(self, design: Index, weight: Reals, theta: Real) -> Reals:
        """Compute log ∫ g(p; θ)^weight dp in closed form."""
        return weight * self.ar.log(theta) - self.ar.log(1 - weight + weight * theta)


class PValue(Family):
    """A p-value with density θ p^(θ − 1), 0 < θ ≤ 1. The default null is θ = 1, the uniform.

    Smaller θ means smaller p-values. Use it when nothing else was reported: the family of the
    original statistic models the alternatives better.

    Parameters
    ----------
    n : array_like
        The sample size behind each p-value, which sets its weights.

    Examples
    --------
    >>> pf.information([0.4, 1e-5], pf.PValue(n=100)).bits.round(2)
    array([-1.1, 10.4])
    """

    statistic = "the p-value"
    support = parameter_range = (0, 1)
    no_effect = 1
    _densities = PValueDensities

    def __init__(self, n: ArrayLike) -> None:
        super().__init__(n=n)

    def _require_usable_point(self, name: str, theta: float) -> None:
        if theta == 0:
            raise ValueError(f"{name} must be above 0, where p-values have a density, got 0")

    def symbolic(self) -> Symbolic:
        import sympy as sp

        t, theta = sp.symbols("t theta", positive=True)
        return Symbolic(theta * t ** (theta - 1), t, theta, {})
