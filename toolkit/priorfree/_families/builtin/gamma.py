"""A gamma variable with a known shape: a mean waiting time, or a sample variance."""

from __future__ import annotations

import math
from typing import ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from ..._inputs import validate_integers, validate_positive, validate_sample_size
from ..._numerics.arithmetic import Arithmetic, Floats, Index, Mask, Reals, to_floats
from ..._numerics.integrate.axis import Domain
from ..declaration import Checks, Declaration, Designs, Symbolic, validate_choice
from ..exponential import ExponentialDensities
from ..family import Family
from ..special.logarithms import log_ratio_excess


class GammaDensities(ExponentialDensities):
    domain = Domain(0, math.inf, False)

    def __init__(self, family: Declaration, ar: Arithmetic, parameters: Designs) -> None:
        super().__init__(family, ar, parameters)
        self.size, self._log_scale = parameters["shape"], family.statistic != "the raw value"
        self._base = ar.log(self.size) - ar.stirling(self.size)

    def base(self, design: Index, t: Reals) -> Reals:
        return self._base[design] - (0 if self._log_scale else self.ar.log(t))

    def log_measure(self, design: Index, t: Reals) -> Reals | float:
        return -self.ar.log(t) if self._log_scale else 0

    def deviance(self, y: Reals, theta: Reals) -> Reals:
        return np.where(theta > 0, log_ratio_excess(self.ar, y, theta), self.ar.array(np.inf))

    def variance(self, theta: Reals) -> Reals:
        return theta * theta

    def natural_change(self, start: Reals, stop: Reals) -> Reals:
        return self.ar.divide(stop - start, start * stop)

    def locate(self, design: Index, theta: Reals) -> tuple[Reals, Reals]:
        return self.ar.log(theta), 1 / self.ar.sqrt(self.size[design])

    def outside_support(self, design: Index, t: Floats) -> Mask:
        return t <= 0

    def describe_support(self, design: int) -> str:
        return "positive values, not their logs"

    def pseudo_statistic(self, design: Index, theta: Reals) -> Reals:
        shape = self.size[design]
        return theta * self.ar.exp(self.ar.digamma(shape)) / shape if self._log_scale else theta


class Gamma(Family):
    """A positive value t that is gamma with a known shape k and mean θ. The default null is θ = 1.

    g(log t; θ) = (kt / θ)^k exp(−kt / θ) / Γ(k)

    Parameters
    ----------
    shape : array_like
        The shape k.
    n : array_like
        The sample size behind each value, which sets its weights.
    statistic : {"log", "raw"}
        Whether the density is that of log t or of t. Either way, pass the positive values
        themselves. On the raw scale the normaliser is infinite for a shape of 1 or less.
    """

    support = parameter_range = (0, math.inf)
    no_effect = 1
    _checks: ClassVar[Checks] = {"shape": validate_positive}
    _densities = GammaDensities

    def __init__(
        self, shape: ArrayLike, n: ArrayLike, statistic: Literal["log", "raw"] = "log"
    ) -> None:
        super().__init__(shape=shape, n=n)
        self._log_scale = validate_choice("statistic", statistic, ("log", "raw")) == "log"
        self.statistic = "the log of the value" if self._log_scale else "the raw value"

    @classmethod
    def exponential(cls, n: ArrayLike) -> Self:
        """The mean of exponential observations, whose expectation is θ.

        Parameters
        ----------
        n : array_like
            The number of observations.

        Returns
        -------
        Gamma
            With shape `n`.
        """
        return cls(validate_sample_size(n), n)

    @classmethod
    def variance(cls, n: ArrayLike) -> Self:
        """The unbiased sample variance of normal observations, whose variance is θ.

        Parameters
        ----------
        n : array_like
            The number of observations, at least 2.

        Returns
        -------
        Gamma
            With shape (`n` − 1) / 2.
        """
        return cls((to_floats(validate_integers("n", n, minimum=2)) - 1) / 2, n)

    def _get_options(self) -> dict[str, object]:
        return {} if self._log_scale else {"statistic": "raw"}

    def symbolic(self) -> Symbolic:
        import sympy as sp

        t, theta, k = sp.symbols("t theta k", positive=True)
        of_log = (k * t / theta) ** k * sp.exp(-k * t / theta) / sp.gamma(k)
        density, measure = (of_log, 1 / t) if self._log_scale else (of_log / t, 1)
        return Symbolic(density, t, theta, {k: "shape"}, measure)
