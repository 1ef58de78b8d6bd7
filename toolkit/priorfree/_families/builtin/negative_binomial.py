"""A count that varies more than a Poisson count does."""

from __future__ import annotations

import math
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ..._inputs import validate_positive
from ..._numerics.arithmetic import Arithmetic, Floats, Index, Reals, take_broadcast, to_floats
from ..._numerics.grouping import find_dominant
from ..._numerics.interpolate.condense import condense
from ..._numerics.interpolate.partitions import LOGARITHMIC_CELLS, Partition
from ..._numerics.optimise.search import ValueAndDerivatives
from ..declaration import Checks, Declaration, Designs, Symbolic
from ..densities import ConcaveDensities, Features
from ..family import Family
from ..special.logarithms import poisson_deviance


class NegativeBinomialDensities(ConcaveDensities):
    """Features are (size, t, offset). The kernel is the offset plus that of a binomial count t.

    The natural parameter depends on the size, so different sizes have no common closed form. Every
    kernel is concave in x = log θ.
    """

    curvature_scale = 0.5

    def __init__(self, family: Declaration, ar: Arithmetic, parameters: Designs) -> None:
        super().__init__(family, ar, parameters)
        self._base = -ar.stirling(parameters["size"])

    def base(self, design: Index, t: Reals) -> Reals:
        ar, size = self.ar, take_broadcast(self.parameters["size"], design)
        log_coefficient = ar.stirling(t + size) - ar.stirling(t)
        return take_broadcast(self._base, design) + log_coefficient - ar.log1p(t / size)

    def features(self, design: Index, t: Reals) -> Features:
        return take_broadcast(self.parameters["size"], design), t, self.ar.full(1, 0)

    def kernel_derivatives(self, features: Features, x: Reals) -> ValueAndDerivatives:
        (size, t, offset), ar = features, self.ar
        odds, trials = ar.exp(x) / size, t + size
        success, failure = 1 / (1 + ar.divide(1, odds)), 1 / (1 + odds)
        loss = poisson_deviance(ar, t, trials * success)
        loss += poisson_deviance(ar, size, trials * failure)
        slope = t * failure - size * success
        rounding = np.nan_to_num(np.abs(to_floats(slope)) * (np.abs(to_floats(x)) + 8))
        error = (4 * to_floats(loss) + rounding) * ar.eps
        return ValueAndDerivatives(offset - loss, slope, -trials * success * failure, error)

    def to_search(self, theta: Reals) -> Reals:
        return self.ar.log(theta)

    def from_search(self, x: Reals) -> Reals:
        return self.ar.exp(x)

    def compute_guess_terms(self, features: Features) -> Floats:
        size, t, _ = np.broadcast_arrays(*features)
        return np.stack([np.ones(len(t)), t, size, size * t])

    def initial_guess(self, sums: Floats) -> Floats:
        """Approximate the mean with weights size / (size + θ), which run from equal to size."""
        weight, total, size, sized_total = sums
        mean, sized_mean, fraction = total / weight, sized_total / size, total / (total + size)
        return np.log(np.maximum(mean + (sized_mean - mean) * fraction, 1e-30))

    def find_dominant_terms(self, design: Index, t: Floats) -> list[int]:
        return find_dominant(t) + find_dominant(to_floats(self.parameters["size"])[design])

    def condense_terms(self, design: Index, t: Reals) -> tuple[Features, Floats] | None:
        """Replace all counts by the two extreme ones, since the kernel is affine in t."""
        if self.ar.is_mpmath or len(t) < 500:
            return None
        extremes, logs = np.array([t.min(), t.max()]), np.log(self.parameters["size"][design])
        fraction = (t - extremes[0]) / max(extremes[1] - extremes[0], 1)
        group, weights = np.arange(2).repeat(len(t)), np.append(1 - fraction, fraction)
        group, logs, weights = condense(group, np.tile(logs, 2), weights, 1, 13)
        x, features = np.log([t.mean() + 1]), (np.exp(logs), extremes[group], np.zeros(1))
        exact_sum = self.kernel(self.features(design, t), x).sum()
        offset = (exact_sum - self.kernel(features, x) @ weights) / len(t)
        return (*features[:2], offset[None]), weights

    def make_search_cells(self) -> Partition:
        return LOGARITHMIC_CELLS

    def locate(self, design: Index, theta: Reals) -> tuple[Reals, Reals]:
        return theta, self.ar.sqrt(self._compute_variance(design, theta)) + 1

    def _compute_variance(self, design: Index, theta: Reals) -> Reals:
        return theta * (1 + theta / take_broadcast(self.parameters["size"], design))

    def fisher_information(self, design: Index, theta: Reals) -> Reals:
        return self.ar.divide(1, self._compute_variance(design, theta))

    def pseudo_statistic(self, design: Index, theta: Reals) -> Reals:
        return theta

    def limit_statistics(self, design: Index) -> tuple[Reals, Reals]:
        return self.ar.full(len(design), 0), self.ar.full(len(design), np.nan)


class NegativeBinomial(Family):
    """A count t with mean θ and variance θ + θ²/`size`. The default null is θ = 1.

    g(t; θ) = Γ(t + size) / (Γ(size) t!) · size^size · θ^t / (size + θ)^(t + size)

    With a size of 1 or less, the normaliser is infinite unless the hypothesis bounds θ.

    Parameters
    ----------
    size : array_like
        The reciprocal of the dispersion. That of a total is the sum of its terms' sizes.
    n : array_like
        The sample size behind each count, which sets its weights.

    Examples
    --------
    >>> pf.information([4, 20], pf.NegativeBinomial(10, n=10), null=5).bits.round(2)
    array([-1.81,  6.76])
    """

    statistic = "the total count"
    support = parameter_range = (0, math.inf)
    discrete = True
    no_effect = 1
    _checks: ClassVar[Checks] = {"size": validate_positive}
    _densities = NegativeBinomialDensities

    def __init__(self, size: ArrayLike, n: ArrayLike) -> None:
        super().__init__(size=size, n=n)

    def symbolic(self) -> Symbolic:
        import sympy as sp

        t = sp.Symbol("t", nonnegative=True)
        theta, r = sp.symbols("theta r", positive=True)
        coefficient = sp.gamma(t + r) / (sp.gamma(r) * sp.gamma(t + 1))
        density = coefficient * r**r * theta**t * (r + theta) ** (-t - r)
        return Symbolic(density, t, theta, {r: "size"})
