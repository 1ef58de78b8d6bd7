"""The absolute value of a noncentral t statistic (Bickel's Example 1)."""

import math

import numpy as np

from ..._numerics.arithmetic import Arithmetic, Floats, Index, Mask, Real, Reals, to_floats
from ..._numerics.optimise.search import ValueAndDerivatives
from ..declaration import Declaration, Designs
from ..densities import Features
from ..special.confluent_kernel import ConfluentKernel
from .student_base import StudentDensities, StudentFamily


class FoldedDensities(StudentDensities):
    """Densities of any rank, which F and χ² also use. The kernel is concave in x = θ²."""

    typical_cell_count = 6
    _signed = False

    def __init__(self, family: Declaration, ar: Arithmetic, parameters: Designs) -> None:
        super().__init__(family, ar, parameters)
        self._kernel = ConfluentKernel(ar, self.df + self.rank, self.rank)

    def to_canonical(self, t: Reals) -> Reals:
        return abs(t)

    def outside_support(self, design: Index, t: Floats) -> Mask:
        return np.zeros(len(t), dtype=bool)

    def kernel_derivatives(self, features: Features, x: Reals) -> ValueAndDerivatives:
        row, a, b = features
        value, slope, curvature, error = self._kernel.derivatives(row, a * x)
        penalty = b * x
        error = error + to_floats(penalty) * (8 * self.ar.eps)
        return ValueAndDerivatives(value - penalty, slope * a - b, curvature * (a * a), error)

    def kernel(self, features: Features, x: Reals) -> Reals:
        row, a, b = features
        return self._kernel.values(row, a * x) - b * x

    def to_search(self, theta: Reals) -> Reals:
        return theta * theta

    def from_search(self, x: Reals) -> Reals:
        return self.ar.sqrt(x)

    def search_rate(self, theta: Reals) -> Reals | float:
        return theta * 2

    def initial_guess(self, sums: Floats) -> Floats:
        """Shrink the signed guess where the slope at 0, ½ (rise − penalty), is small."""
        weight, _, _, penalty, rise, per_rank = sums
        excess = np.maximum(rise / penalty - 1, 0)
        # The factor on θ² is a fitted curve for rank 1, and the moment estimate for a high rank.
        blend = per_rank / weight
        shrinkage = -np.expm1(-2.8 * excess) * blend + (1 - 1 / (1 + excess)) * (1 - blend)
        x = super().initial_guess(sums) ** 2 * shrinkage
        return np.where(np.isfinite(x), x, 0.0)

    def pseudo_statistic(self, design: Index, theta: Reals) -> Reals:
        """Return the mode of the central density, for every null."""
        mode = (self.rank - 1) / (self._per_df + 1) / self.multiplier
        return self.ar.sqrt(mode[design])

    def solve_for_statistic(self, design: Index, x: Real, slope: Reals) -> Reals | None:
        """Solve for the t whose kernel has this slope at x = 0. Return None for any other x."""
        if x != 0:
            return None
        excess = slope * 2 / self.scale[design] ** 2  # (q/d − 1) / (1 + q/ν)
        square = self.ar.divide(1 + excess, 1 / self.rank[design] - excess * self._per_df[design])
        return self.ar.sqrt(square / self.multiplier[design])


class FoldedT(StudentFamily):
    """An absolute t statistic with noncentrality δ = `scale` · θ, θ ≥ 0. The default null is 0.

    g(t; θ) = 2 student_ν(t) · exp(−δ²/2) · ₁F₁((ν + 1)/2; ½; δ²t² / 2(ν + t²))

    Signed statistics are folded for you. Its square is `NoncentralF` with df1 = 1.

    Parameters
    ----------
    df : array_like
        The degrees of freedom. They may be fractional, or infinite for a normal statistic.
    scale : array_like
        The noncentrality divided by θ.
    n : array_like
        The number of independent units, samples or pairs, which sets the weights.

    Examples
    --------
    >>> pf.information([0.3, -4.0], pf.FoldedT.two_sample(10, 12)).bits.round(2)
    array([-1.26,  5.59])
    """

    statistic = "the absolute t statistic"
    support = parameter_range = (0, math.inf)
    _folded = True
    _densities = FoldedDensities
