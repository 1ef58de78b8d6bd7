"""A normal estimate with a known standard error (Bickel's section 3.1)."""

from __future__ import annotations

from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ..._errors import InfiniteNormaliserError
from ..._inputs import validate_positive
from ..._numerics.arithmetic import Arithmetic, Floats, Index, Reals, to_floats
from ..._numerics.integrate.quadrature import Integral
from ..declaration import Checks, Declaration, Designs, Symbolic
from ..densities import Features, half_log_two_pi
from ..exponential import ExponentialDensities
from ..family import Family


class NormalDensities(ExponentialDensities):
    def __init__(self, family: Declaration, ar: Arithmetic, parameters: Designs) -> None:
        super().__init__(family, ar, parameters)
        self.size = parameters["se"] ** -2
        self._base = -ar.log(parameters["se"]) - half_log_two_pi(ar)

    def base(self, design: Index, t: Reals) -> Reals:
        return self._base[design]

    def deviance(self, y: Reals, theta: Reals) -> Reals:
        return (y - theta) ** 2 / 2

    def variance(self, theta: Reals) -> Reals:
        return theta * 0 + 1

    def natural_change(self, start: Reals, stop: Reals) -> Reals:
        return stop - start

    def entropy(self, design: Index, theta: Reals) -> Reals:
        return 0.5 - self._base[design]

    def log_normaliser(
        self, design: Index, weight: Reals, side: Features, rounding: Floats, intervals: Reals
    ) -> Integral | None:
        """Compute the denominator of (7) in closed form, or return None.

        `side` is one kernel, measured from its maximum within the hull of `intervals`. `rounding`
        is the error in the product of its size and y. At a point, and over the real line, the
        integrand is one Gaussian curve.
        """
        ar, precision = self.ar, weight * self.size[design]
        extent = intervals[-1, 1] - intervals[0, 0]
        if extent == np.inf and not (side[0] > 0).all():
            raise InfiniteNormaliserError("with no side information its integrand is constant")
        if extent == 0 or intervals.tolist() == [[-np.inf, np.inf]]:
            precision = 1 / (1 / precision + 1 / side[0]) if extent else precision
            width = Integral(ar.log(2 / precision * ar.pi) / 2, np.zeros(1))
        elif ar.is_mpmath:
            return None
        else:
            from ..special.normal_normaliser import integrate_pieces

            width = integrate_pieces(precision, side[0], side[1], rounding, intervals)
        base = weight * self._base[design]
        magnitude = 1 + np.abs(to_floats(base)) + np.abs(to_floats(width.log))
        return Integral(base + width.log, width.error + 8 * ar.eps * magnitude)


class Normal(Family):
    """An estimate t of θ that is normal with a known standard error. The default null is θ = 0.

    g(t; θ) = exp(−(t − θ)² / 2se²) / (se √2π)

    Parameters
    ----------
    se : array_like
        The standard error of each estimate.
    n : array_like
        The sample size behind each estimate, which sets its weights.

    Examples
    --------
    >>> pf.information([0.5, 3.0], pf.Normal(se=1, n=20)).bits.round(2)
    array([-2.03,  3.69])
    """

    statistic = "the estimate"
    _checks: ClassVar[Checks] = {"se": lambda _, se: validate_positive("the standard error se", se)}
    _densities = NormalDensities

    def __init__(self, se: ArrayLike, n: ArrayLike) -> None:
        super().__init__(se=se, n=n)

    def symbolic(self) -> Symbolic:
        import sympy as sp

        t, theta = sp.symbols("t theta", real=True)
        se = sp.Symbol("sigma", positive=True)
        density = sp.exp(-((t - theta) ** 2) / (2 * se**2)) / (se * sp.sqrt(2 * sp.pi))
        return Symbolic(density, t, theta, {se: "se"})
