"""A count of successes, or the sequence of trials behind it."""

from __future__ import annotations

from typing import ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike

from ..._inputs import validate_integers
from ..._numerics.arithmetic import Arithmetic, Index, Reals, take_broadcast
from ..declaration import Checks, Declaration, Designs, Symbolic, validate_choice
from ..exponential import ExponentialDensities
from ..family import Family
from ..special.logarithms import log_ratio, poisson_deviance


class BinomialDensities(ExponentialDensities):
    def __init__(self, family: Declaration, ar: Arithmetic, parameters: Designs) -> None:
        super().__init__(family, ar, parameters)
        self.size, self._sequence = self.n, family.statistic == "the sequence"

    def per_statistic(self, design: Index) -> Reals:
        return take_broadcast(self.n, design)

    def _compute_saturated_logs(self, design: Index, t: Reals) -> tuple[Reals, Reals]:
        """Compute the log-probabilities of the count and of one sequence, under θ = t / n."""
        ar, n = self.ar, take_broadcast(self.n, design)
        count = ar.stirling(n) - ar.stirling(t) - ar.stirling(n - t)
        rarer = np.minimum(t, n - t)
        sequence = (n - rarer) * ar.log1p(-rarer / n)
        return count, sequence + np.where(rarer > 0, rarer * ar.log(rarer / n), 0)

    def base(self, design: Index, t: Reals) -> Reals:
        return self._compute_saturated_logs(design, t)[self._sequence]

    def log_measure(self, design: Index, t: Reals) -> Reals | float:
        if not self._sequence:
            return 0
        count, sequence = self._compute_saturated_logs(design, t)
        return count - sequence

    def deviance(self, y: Reals, theta: Reals) -> Reals:
        return poisson_deviance(self.ar, y, theta) + poisson_deviance(self.ar, 1 - y, 1 - theta)

    def variance(self, theta: Reals) -> Reals:
        return theta * (1 - theta)

    def natural_change(self, start: Reals, stop: Reals) -> Reals:
        rise = log_ratio(self.ar, stop, start, stop - start)
        return rise - log_ratio(self.ar, 1 - stop, 1 - start, start - stop)

    def describe_support(self, design: int) -> str:
        return f"counts from 0 to n = {self.n[design]:.0f}"

    def support_bounds(self, design: Index) -> tuple[Reals, Reals]:
        return self.ar.full(len(design), 0), self.n[design]


class Binomial(Family):
    """t successes in `n` trials, each with probability θ. The default null is θ = ½.

    g(t; θ) = C(n, t) θ^t (1 − θ)^(n − t)

    Parameters
    ----------
    n : array_like
        The number of trials.
    statistic : {"count", "sequence"}
        Whether the density is that of the count, or of the whole sequence of trials, which lacks
        the factor C(n, t). Either way, pass counts.
    """

    parameter_range = (0, 1)
    discrete = True
    no_effect = 0.5
    _checks: ClassVar[Checks] = {"n": validate_integers}
    _densities = BinomialDensities

    def __init__(self, n: ArrayLike, statistic: Literal["count", "sequence"] = "count") -> None:
        super().__init__(n=n)
        self.statistic = "the " + validate_choice("statistic", statistic, ("count", "sequence"))
        self.support = (0, float(np.nanmax(self.n, initial=0)))
        self._sequence = statistic == "sequence"

    def _get_options(self) -> dict[str, object]:
        return {"statistic": "sequence"} if self._sequence else {}

    def symbolic(self) -> Symbolic:
        import sympy as sp

        t = sp.Symbol("t", nonnegative=True)
        theta, n = sp.symbols("theta n", positive=True)
        factor, measure = (1, sp.binomial(n, t)) if self._sequence else (sp.binomial(n, t), 1)
        return Symbolic(factor * theta**t * (1 - theta) ** (n - t), t, theta, {n: "n"}, measure)
