"""A Poisson count with a known exposure."""

from __future__ import annotations

import math
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ..._inputs import validate_positive
from ..._numerics.arithmetic import Arithmetic, Index, Reals, take_broadcast
from ..declaration import Checks, Declaration, Designs, Symbolic
from ..exponential import ExponentialDensities
from ..family import Family
from ..special.logarithms import log_ratio, poisson_deviance


class PoissonDensities(ExponentialDensities):
    def __init__(self, family: Declaration, ar: Arithmetic, parameters: Designs) -> None:
        super().__init__(family, ar, parameters)
        self.size = parameters["exposure"]

    def per_statistic(self, design: Index) -> Reals:
        return take_broadcast(self.size, design)

    def base(self, design: Index, t: Reals) -> Reals:
        return -self.ar.stirling(t)

    def deviance(self, y: Reals, theta: Reals) -> Reals:
        return poisson_deviance(self.ar, y, theta)

    def variance(self, theta: Reals) -> Reals:
        return theta

    def natural_change(self, start: Reals, stop: Reals) -> Reals:
        return log_ratio(self.ar, stop, start, stop - start)

    def limit_statistics(self, design: Index) -> tuple[Reals, Reals]:
        return self.ar.full(len(design), 0), self.ar.full(len(design), np.nan)


class Poisson(Family):
    """A count t with mean `exposure` · θ. The default null is θ = 1.

    g(t; θ) = (exposure · θ)^t exp(−exposure · θ) / t!

    Parameters
    ----------
    exposure : array_like
        The count expected when θ is 1.
    n : array_like
        The sample size behind each count, which sets its weights.
    """

    statistic = "the total count"
    support = parameter_range = (0, math.inf)
    discrete = True
    no_effect = 1
    _checks: ClassVar[Checks] = {"exposure": validate_positive}
    _densities = PoissonDensities

    def __init__(self, exposure: ArrayLike, n: ArrayLike) -> None:
        super().__init__(exposure=exposure, n=n)

    def symbolic(self) -> Symbolic:
        import sympy as sp

        t = sp.Symbol("t", nonnegative=True)
        theta, exposure = sp.symbols("theta e", positive=True)
        density = (exposure * theta) ** t * sp.exp(-exposure * theta) / sp.gamma(t + 1)
        return Symbolic(density, t, theta, {exposure: "exposure"})
