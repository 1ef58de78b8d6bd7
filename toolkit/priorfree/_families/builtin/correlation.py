"""Pearson's r of normal pairs, by the exact density of z = atanh r (Hotelling 1953).

With ζ = atanh θ and u = log(2 / (1 − θr)) = log(2 cosh z cosh ζ / cosh(z − ζ)),

    g(z; θ) ∝ cosh(z − ζ)^−(n − 3/2) · √(cosh z / cosh ζ) · ₂F₁(½, ½; n − ½; 1 − e^−u).

Normalisers reach values of z whose r would round to 1, so nothing here is computed from r.
"""

from __future__ import annotations

import math
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ..._inputs import Array, validate_numbers
from ..._numerics.arithmetic import Arithmetic, Floats, Index, Mask, Reals, to_floats
from ..._numerics.grouping import find_dominant
from ..._numerics.integrate.axis import Domain
from ..._numerics.interpolate.partitions import Partition, octave_partition
from ..._numerics.optimise.search import ValueAndDerivatives
from ..declaration import Checks, Declaration, Designs, Symbolic
from ..densities import ConcaveDensities, Features, half_log_two_pi, take_features
from ..family import Family
from ..special.gauss_kernel import GaussKernel
from ..special.logarithms import log_cosh, log_cosh_derivatives, log_gamma_ratio


class CorrelationDensities(ConcaveDensities):
    """Features are (kernel row, n − 3/2, z, log 2 cosh z). The kernel is concave in x = ζ."""

    domain = Domain(-math.inf, math.inf, True)
    limits_are_attained = False
    curvature_scale = 0.25

    def __init__(self, family: Declaration, ar: Arithmetic, parameters: Designs) -> None:
        super().__init__(family, ar, parameters)
        self._kernel, self._power = GaussKernel(ar, self.n), self.n - 1.5
        self._base = ar.log(self.n - 2) - ar.log(self.n - 1) / 2 - half_log_two_pi(ar)
        self._base -= log_gamma_ratio(ar, self.n - 1)

    def to_canonical(self, t: Reals) -> Reals:
        return (self.ar.log1p(t) - self.ar.log1p(-t)) / 2

    def from_canonical(self, t: Reals) -> Reals:
        return log_cosh_derivatives(self.ar, t)[1]

    to_search, from_search = to_canonical, from_canonical  # type: ignore[assignment]

    def search_rate(self, theta: Reals) -> Reals:
        return self.ar.divide(1, (1 - theta) * (1 + theta))

    def log_jacobian(self, t: Reals) -> Reals:
        return log_cosh(self.ar, t) * 2

    def outside_support(self, design: Index, t: Floats) -> Mask:
        return np.abs(t) >= 1

    def describe_support(self, design: int) -> str:
        return "correlations strictly between -1 and 1"

    def base(self, design: Index, t: Reals) -> Reals:
        return self._base[design] + log_cosh(self.ar, t) / 2

    def features(self, design: Index, t: Reals) -> Features:
        row, power = take_features((self._kernel.row, self._power), design)
        return row, power, t, log_cosh(self.ar, t) + self.ar.log(self.ar.array(2))

    def kernel_derivatives(self, features: Features, x: Reals) -> ValueAndDerivatives:
        row, power, z, log_2cosh_z = features
        at_x, at_diff = log_cosh_derivatives(self.ar, x), log_cosh_derivatives(self.ar, x - z)
        u, u_slope, u_curvature = (a - b for a, b in zip(at_x, at_diff, strict=True))
        finite = abs(x) < np.inf
        series = self._kernel.derivatives(row, np.where(finite, np.maximum(u + log_2cosh_z, 0), 0))
        value, slope, curvature = (-power * b - a / 2 for a, b in zip(at_x, at_diff, strict=True))
        # z and ζ are each rounded, which moves the kernel by its slope.
        rounding = to_floats(abs(slope) * (abs(x) + abs(z)) - value)
        return ValueAndDerivatives(
            value + series.value,
            slope + series.slope * u_slope,
            curvature + series.slope * u_curvature + series.curvature * u_slope * u_slope,
            series.error + np.where(finite, rounding, 0) * (4 * self.ar.eps),
        )

    def kernel(self, features: Features, x: Reals) -> Reals:
        row, power, z, log_2cosh_z = features
        at_x, at_diff = log_cosh(self.ar, x), log_cosh(self.ar, x - z)
        u = np.where(abs(x) < np.inf, np.maximum(at_x - at_diff + log_2cosh_z, 0), 0)
        return self._kernel.values(row, u) - power * at_diff - at_x / 2

    def estimate_maximiser(self, features: Features) -> tuple[Floats, Floats]:
        return features[2], features[1]

    def make_search_cells(self) -> Partition:
        return octave_partition(0, 300, 1, True)

    def condense_terms(self, design: Index, t: Reals) -> tuple[Features, Floats] | None:
        if self.ar.is_mpmath or not self._kernel.table.is_worth_condensing(len(t)):
            return None
        # The kernel is analytic within π/2 of real z, and the table condenses in a logarithm.
        row = self._kernel.row[design]
        row, exp_z, weights = self._kernel.table.condense_terms(row, np.exp(t), 1)
        z = np.log(exp_z)
        return (row, self._kernel.shapes[row, 0] - 1.5, z, np.logaddexp(z, -z)), weights

    def find_dominant_terms(self, design: Index, t: Floats) -> list[int]:
        return find_dominant(to_floats(self.n)[design] * (np.abs(t) + 1))

    def limit_statistics(self, design: Index) -> tuple[Reals, Reals]:
        return self.ar.full(len(design), -600), self.ar.full(len(design), 600)

    def locate(self, design: Index, theta: Reals) -> tuple[Reals, Reals]:
        return self.to_search(theta), 1 / self.ar.sqrt(self.n[design] - 2)

    def to_common(self, design: Index, t: Floats) -> Floats:
        return t

    def from_common(self, design: Index, y: Floats) -> Floats:
        return y

    def pseudo_statistic(self, design: Index, theta: Reals) -> Reals:
        """Compute E z, which is about ζ + θ / 2(n − 1)."""
        mean = self.to_search(theta)
        if (biased := np.flatnonzero(theta != 0)).size:
            centre = mean[biased]
            mean[biased] += self.expectation(
                design[biased], theta[biased], lambda problem, z: z - centre[problem]
            )
        return mean


def _validate_pair_count(name: str, value: object) -> Array:
    return validate_numbers(name, value, lambda v: (v >= 3) & (v <= 1e12), "from 3 to 1e12")


class Correlation(Family):
    """Pearson's r of `n` normal pairs whose correlation is θ. The default null is θ = 0.

    Pass r itself. The density is the exact one of atanh r, Fisher's z.

    Parameters
    ----------
    n : array_like
        The number of pairs, at least 3. For a partial correlation, subtract the number of
        covariates.

    Examples
    --------
    >>> pf.information([0.1, -0.8], pf.Correlation(20)).bits.round(2)
    array([-2.38,  9.52])
    """

    statistic = "Fisher's z, atanh r"
    support = parameter_range = (-1, 1)
    _checks: ClassVar[Checks] = {"n": _validate_pair_count}
    _densities = CorrelationDensities

    def __init__(self, n: ArrayLike) -> None:
        super().__init__(n=n)

    def _require_usable_point(self, name: str, theta: float) -> None:
        if abs(theta) == 1:
            raise ValueError(f"{name} must be strictly between -1 and 1, got {theta:g}")

    def symbolic(self) -> Symbolic:
        import sympy as sp

        t, theta = sp.symbols("t theta", real=True)
        n, half = sp.Symbol("n", positive=True), sp.S.Half
        density = (n - 2) * sp.gamma(n - 1) / (sp.sqrt(2 * sp.pi) * sp.gamma(n - half))
        density *= (1 - theta**2) ** ((n - 1) / 2) * (1 - t**2) ** (n / 2 - 1)
        density *= (1 - theta * t) ** (3 * half - n)
        density *= sp.hyper([half, half], [n - half], (1 + theta * t) / 2)
        return Symbolic(density, t, theta, {n: "n"}, 1 / (1 - t**2))
