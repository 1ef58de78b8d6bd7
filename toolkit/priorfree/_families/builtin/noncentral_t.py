"""A noncentral t statistic with its sign."""

import numpy as np

from ..._numerics.arithmetic import Arithmetic, Index, Real, Reals, to_floats
from ..._numerics.optimise.search import ValueAndDerivatives
from ..declaration import Declaration, Designs
from ..densities import Features
from ..special.logarithms import log_gamma_ratio
from ..special.student_kernel import SignedKernel
from .student_base import StudentDensities, StudentFamily


class SignedDensities(StudentDensities):
    """The kernel K(aθ) − bθ² is concave in x = θ."""

    typical_cell_count = 7
    _signed = True

    def __init__(self, family: Declaration, ar: Arithmetic, parameters: Designs) -> None:
        super().__init__(family, ar, parameters)
        self._kernel = SignedKernel(ar, self.df + 1)

    def kernel_derivatives(self, features: Features, x: Reals) -> ValueAndDerivatives:
        row, a, b = features
        value, slope, curvature, error = self._kernel.derivatives(row, a * x)
        bx = b * x
        penalty = bx * x
        slope, curvature = slope * a - bx * 2, curvature * (a * a) - b * 2
        error = error + to_floats(penalty) * (8 * self.ar.eps)
        return ValueAndDerivatives(value - penalty, slope, curvature, error)

    def kernel(self, features: Features, x: Reals) -> Reals:
        row, a, b = features
        return self._kernel.values(row, a * x) - b * (x * x)

    def solve_for_statistic(self, design: Index, x: Real, slope: Reals) -> Reals | None:
        """Solve for the t whose kernel has this slope at x = 0. Return None for any other x."""
        if x != 0:
            return None
        # The slope is a K′(0), and K′(0) is the mean of a chi variable over √(ν + 1).
        ar = self.ar
        a = slope / ar.exp(log_gamma_ratio(ar, (self.df[design] + 1) / 2))
        return ar.divide(a, ar.sqrt(self._gain[design] - a * a * self._per_df[design]))

    def pseudo_statistic(self, design: Index, theta: Reals) -> Reals:
        # E T = δ √(ν/2) Γ((ν−1)/2) / Γ(ν/2), which exists for ν > 1.
        ar, per_df = self.ar, self._per_df[design]
        factor = ar.divide(ar.exp(log_gamma_ratio(ar, self.df[design] / 2)), 1 - per_df)
        return theta * self.scale[design] * np.where(per_df < 1, factor, 1)


class NoncentralT(StudentFamily):
    """A signed t statistic with noncentrality `scale` · θ, for hypotheses about a direction.

    The default null is θ = 0.

    Parameters
    ----------
    df : array_like
        The degrees of freedom. They may be fractional, or infinite for a normal statistic.
    scale : array_like
        The noncentrality divided by θ.
    n : array_like
        The number of independent units, samples or pairs, which sets the weights.
    """

    statistic = "the signed t statistic"
    _densities = SignedDensities
