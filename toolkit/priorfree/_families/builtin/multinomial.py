"""Counts in several categories, or the sequence of trials behind them."""

from __future__ import annotations

import math
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike

from ..._inputs import validate_integers
from ..._numerics.arithmetic import Floats, Index, Mask, Reals, to_floats
from ..._numerics.integrate.lattice import LogDensity
from ..._numerics.integrate.outcomes import MultinomialOutcomes
from ..declaration import Checks, Symbolic, validate_choice
from ..family import Family
from ..joint import JointDensities, StatisticSampler
from ..special.logarithms import poisson_deviance

MAX_CATEGORIES = 10_000_000


class MultinomialDensities(JointDensities):
    """Written as independent Poisson counts given their total, so that nothing cancels."""

    @property
    def sequence(self) -> bool:
        return self.family.statistic == "the sequence"

    def outside_support(self, design: Index, t: Floats) -> Mask:
        n = to_floats(self.n[design])
        return (t < 0).any(axis=1) | (np.abs(t.sum(axis=1) - n) > 1e-13 * n)

    def describe_support(self, design: int) -> str:
        return f"rows of counts that total n = {self.n[design]:.0f}"

    def log_coefficient(self, n: Reals, t: Reals) -> Reals:
        """Compute the log of the multinomial coefficient."""
        log_terms = np.where(t > 0, t * self.ar.log(t / n[:, None]), 0)
        return self.ar.stirling(n) - (self.ar.stirling(t) + log_terms).sum(axis=1)

    def log_density(self, design: Index, t: Reals, theta: Reals) -> Reals:
        ar, n = self.ar, self.n[design]
        cells = ar.stirling(t) + poisson_deviance(ar, t, theta * n[:, None])
        return ar.stirling(n) - cells.sum(axis=1) - self.log_measure(design, t)

    def log_measure(self, design: Index, t: Reals) -> Reals | float:
        return self.log_coefficient(self.n[design], t) if self.sequence else 0

    def fisher_information(self, design: Index, theta: Reals) -> Reals:
        rates = self.ar.divide(self.n[design, None], theta)
        free = np.eye(theta.shape[1] - 1, dtype=bool)
        return np.where(free, rates[:, :-1, None], 0) + rates[:, -1, None, None]

    def pseudo_statistic(self, design: Index, theta: Reals) -> Reals:
        return theta * self.n[design, None]

    def find_valid_statistic(self, design: int) -> Floats:
        return np.eye(1, self.family.event_shape[0])[0] * self.n[design]

    def enumerate_outcomes(self, design: int, log_pdf: LogDensity, max_count: int) -> Floats | None:
        n, (k,) = int(self.n[design]), self.family.event_shape
        if math.lgamma(n + k) - math.lgamma(n + 1) - math.lgamma(k) > math.log(max_count) + 1e-9:
            return None
        outcomes = MultinomialOutcomes([n], [k])
        return outcomes.get_block(0, outcomes.count)

    def make_sampler(self, design: int, theta: Floats) -> StatisticSampler:
        return lambda rng, size: rng.multinomial(int(self.n[design]), theta, size).astype(float)


class Multinomial(Family):
    """The counts of `n` trials in `k` categories with probabilities θ.

    The default null is uniform. The Fisher information is for the first k − 1 probabilities.

    Parameters
    ----------
    n : array_like
        The number of trials.
    k : int
        The number of categories.
    statistic : {"count", "sequence"}
        Whether the density is that of the vector of counts or of the whole sequence of trials.
        Either way, pass counts.
    """

    parameter_range = (0, 1)
    _parameters_are_coordinates = _parameters_sum_to_one = True
    discrete = True
    _checks: ClassVar[Checks] = {"n": validate_integers}
    _densities = MultinomialDensities

    def __init__(
        self, n: ArrayLike, k: int, statistic: Literal["count", "sequence"] = "count"
    ) -> None:
        super().__init__(n=n)
        if np.ndim(k) or not 1 <= float(validate_integers("k", k)) <= MAX_CATEGORIES:
            raise ValueError(f"k must be one whole number from 1 to {MAX_CATEGORIES:,}, got {k!r}")
        self.k = int(k)
        self.dimension = self.k - 1
        self.event_shape = self.parameter_shape = (self.k,)
        self.no_effect = np.full(self.k, 1 / self.k)
        self.support = (0, float(np.nanmax(self.n, initial=1)))
        self.statistic = "the " + validate_choice("statistic", statistic, ("count", "sequence"))
        self._sequence = statistic == "sequence"

    def _get_options(self) -> dict[str, object]:
        return {"k": self.k} | ({"statistic": "sequence"} if self._sequence else {})

    def symbolic(self) -> Symbolic:
        import sympy as sp

        t = sp.symbols(f"t_1:{self.k + 1}", nonnegative=True)
        theta = sp.symbols(f"theta_1:{self.k + 1}", positive=True)
        n = sp.Symbol("n", positive=True)
        density = math.prod(p**count for p, count in zip(theta, t, strict=True))
        if not self._sequence:
            density *= sp.gamma(n + 1) / math.prod(sp.gamma(count + 1) for count in t)
        return Symbolic(density, t, theta, {n: "n"})
