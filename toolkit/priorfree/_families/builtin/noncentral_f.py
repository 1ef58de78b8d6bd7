"""An F statistic, scored by the density of its root so that df1 = 1 is the folded t."""

from __future__ import annotations

import math
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ..._inputs import Array, validate_numbers, validate_positive
from ..._numerics.arithmetic import Floats, Index, Mask, Reals, take_broadcast
from ..._numerics.integrate.axis import Domain
from ..declaration import Checks, Symbolic
from ..densities import take_features
from ..family import Family
from .folded_t import FoldedDensities
from .student_base import validate_df


def validate_rank(name: str, value: object) -> Array:
    return validate_numbers(name, value, lambda v: (v >= 1) & (v <= 1e6), "from 1 to 1e6")


class RootDensities(FoldedDensities):
    """Users pass t², and the canonical statistic is its root."""

    # Weighting makes t^(d − 1) a fractional power, which is smooth only in log t.
    domain = Domain(0, math.inf, False)

    def _get_shape(self) -> tuple[Reals, Reals, Reals]:
        return self.parameters["df1"], self.parameters["df2"], self.parameters["df1"]

    def _compute_square(self, design: Index, t: Reals) -> Reals:
        return t * t * take_broadcast(self.multiplier, design)

    def to_canonical(self, t: Reals) -> Reals:
        return self.ar.sqrt(t)

    def from_canonical(self, t: Reals) -> Reals:
        return t * t

    def log_jacobian(self, t: Reals) -> Reals:
        return -self.ar.log(t * 2)

    def outside_support(self, design: Index, t: Floats) -> Mask:
        return t < 0

    def describe_support(self, design: int) -> str:
        return "0 or more"

    def to_common(self, design: Index, t: Floats) -> Floats:
        return np.arcsinh(t)

    def from_common(self, design: Index, y: Floats) -> Floats:
        return np.sinh(y)

    def locate(self, design: Index, theta: Reals) -> tuple[Reals, Reals]:
        columns = self.scale, self.rank, self._per_df, self.multiplier
        scale, rank, per_df, multiplier = take_features(columns, design)
        square = (theta * scale) ** 2 + rank
        return self.ar.log(square / multiplier) / 2, self.ar.sqrt(1 / square + per_df / 2)


class NoncentralF(Family):
    """An F statistic with noncentrality λ = (`scale` · θ)², θ ≥ 0. The default null is θ = 0.

    g(√F; θ) = g(√F; 0) · exp(−λ/2) · ₁F₁((df1 + df2)/2; df1/2; λx/2),  x = df1·F / (df1·F + df2)

    Pass F itself. The density is that of its root, so df1 = 1 gives the bits of `FoldedT`.

    Parameters
    ----------
    df1, df2 : array_like
        The degrees of freedom of the numerator, at least 1, and of the denominator. They may be
        fractional, and `df2` may be infinite.
    scale : array_like
        The root of the noncentrality, divided by θ. With √n, θ is Cohen's f.
    n : array_like
        The number of independent units, which sets the weights.

    Examples
    --------
    Four groups of five, in two experiments:

    >>> pf.information([0.8, 9.0], pf.NoncentralF(3, 16, np.sqrt(20), n=20)).bits.round(2)
    array([-1.22,  5.23])
    """

    statistic = "the root of the F statistic"
    support = parameter_range = (0, math.inf)
    _folded = True
    _checks: ClassVar[Checks] = {
        "df1": validate_rank,
        "df2": validate_df,
        "scale": validate_positive,
    }
    _densities = RootDensities

    def __init__(self, df1: ArrayLike, df2: ArrayLike, scale: ArrayLike, n: ArrayLike) -> None:
        super().__init__(df1=df1, df2=df2, scale=scale, n=n)

    def symbolic(self) -> Symbolic:
        import sympy as sp

        t, d, nu, scale = sp.symbols("t d nu s", positive=True)
        theta = sp.Symbol("theta", nonnegative=True)
        x, half = d * t / (nu + d * t), (scale * theta) ** 2 / 2
        central = 2 * x ** (d / 2) * (nu / (nu + d * t)) ** (nu / 2) / sp.sqrt(t)
        central *= sp.gamma((d + nu) / 2) / (sp.gamma(d / 2) * sp.gamma(nu / 2))
        density = central * sp.exp(-half) * sp.hyper([(d + nu) / 2], [d / 2], half * x)
        constants = {d: "df1", nu: "df2", scale: "scale"}
        return Symbolic(density, t, theta, constants, 1 / (2 * sp.sqrt(t)))
