"""A χ² statistic: an F whose denominator is known."""

from __future__ import annotations

import math
from typing import ClassVar

from numpy.typing import ArrayLike

from ..._inputs import validate_positive
from ..._numerics.arithmetic import Reals
from ..declaration import Checks, Symbolic
from ..family import Family
from .noncentral_f import RootDensities, validate_rank


class ChiDensities(RootDensities):
    def _get_shape(self) -> tuple[Reals, Reals, Reals]:
        count = len(self.n)
        return self.parameters["df"], self.ar.full(count, math.inf), self.ar.full(count, 1)


class NoncentralChiSquared(Family):
    """A χ² statistic t with noncentrality λ = (`scale` · θ)², θ ≥ 0. The default null is θ = 0.

    g(√t; θ) = g(√t; 0) · exp(−λ/2) · ₀F₁(; df/2; λt/4)

    Pass t itself. The density is that of its root, so df = 1 gives the bits of a folded normal.

    Parameters
    ----------
    df : array_like
        The degrees of freedom, at least 1. They may be fractional.
    scale : array_like
        The root of the noncentrality, divided by θ. With √n, θ is Cohen's w.
    n : array_like
        The number of independent units, which sets the weights.

    Examples
    --------
    >>> pf.information([3.1, 25.0], pf.NoncentralChiSquared(4, 10, n=100)).bits.round(2)
    array([-2.49,  8.1 ])
    """

    statistic = "the root of the χ² statistic"
    support = parameter_range = (0, math.inf)
    _folded = True
    _checks: ClassVar[Checks] = {"df": validate_rank, "scale": validate_positive}
    _densities = ChiDensities

    def __init__(self, df: ArrayLike, scale: ArrayLike, n: ArrayLike) -> None:
        super().__init__(df=df, scale=scale, n=n)

    def symbolic(self) -> Symbolic:
        import sympy as sp

        t, d, scale = sp.symbols("t d s", positive=True)
        theta = sp.Symbol("theta", nonnegative=True)
        half = (scale * theta) ** 2 / 2
        central = 2 * (t / 2) ** (d / 2) * sp.exp(-t / 2) / (sp.sqrt(t) * sp.gamma(d / 2))
        density = central * sp.exp(-half) * sp.hyper([], [d / 2], half * t / 2)
        return Symbolic(density, t, theta, {d: "df", scale: "scale"}, 1 / (2 * sp.sqrt(t)))
