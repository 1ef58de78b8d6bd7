"""A normal sample whose mean and variance are both unknown."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ..._inputs import convert_numbers, validate_integers
from ..._numerics.arithmetic import Floats, Index, Mask, Reals
from ..declaration import Checks, Symbolic
from ..densities import half_log_two_pi
from ..family import Family
from ..internals import FamilyInternals
from ..joint import JointDensities, StatisticSampler
from ..special.logarithms import log_ratio_excess
from .folded_t import FoldedT
from .gamma import Gamma
from .noncentral_t import NoncentralT


class NormalSampleDensities(JointDensities):
    def base(self, design: Index) -> Reals:
        """Compute the log-density at t = θ, for a variance of 1."""
        ar, n = self.ar, self.n[design]
        shape = (n - 1) / 2
        return ar.log(n) / 2 - half_log_two_pi(ar) + ar.log(shape) - ar.stirling(shape)

    def log_density(self, design: Index, t: Reals, theta: Reals) -> Reals:
        ar, n, mean, variance = self.ar, self.n[design], theta[..., 0], theta[..., 1]
        deviance = ar.divide((t[..., 0] - mean) ** 2 * n, variance)
        deviance = deviance + log_ratio_excess(ar, t[..., 1], variance) * (n - 1) + ar.log(variance)
        base = self.base(np.arange(len(self.n)))[design]
        return np.where(variance > 0, base - deviance / 2, ar.array(-np.inf))

    def log_measure(self, design: Index, t: Reals) -> Reals:
        return -self.ar.log(t[..., 1])

    def outside_support(self, design: Index, t: Floats) -> Mask:
        return t[:, 1] <= 0

    def describe_support(self, design: int) -> str:
        return "rows of a mean and a positive variance"

    def fisher_information(self, design: Index, theta: Reals) -> Reals:
        n, variance = self.n[design], theta[:, 1]
        diagonal = np.stack([n / variance, n / (2 * variance * variance)], axis=1)
        return diagonal[:, None] * np.eye(2, dtype=int)

    def pseudo_statistic(self, design: Index, theta: Reals) -> Reals:
        shape = (self.n[design] - 1) / 2
        geometric_mean = theta[:, 1] * self.ar.exp(self.ar.digamma(shape)) / shape
        return np.stack([theta[:, 0], geometric_mean], axis=1)

    def make_sampler(self, design: int, theta: Floats) -> StatisticSampler:
        n, (mean, variance) = self.n[design], theta

        def draw_rows(rng: np.random.Generator, size: int) -> Floats:
            means = rng.normal(mean, math.sqrt(variance / n), size)
            return np.column_stack([means, variance * rng.chisquare(n - 1, size) / (n - 1)])

        return draw_rows


class NormalSample(Family):
    """The mean and unbiased variance of a normal sample, with θ = (mean, variance).

    Pass a row (x̄, s²) for each comparison. The density is that of x̄ and log s², where x̄ is
    normal with variance σ² / n, and (n − 1) s² / σ² is χ² on n − 1 degrees of freedom. The default
    null is `{"mean": 0}`, which leaves the variance free.

    Parameters
    ----------
    n : array_like
        The number of observations, at least 2.

    Examples
    --------
    >>> rows = [[0.2, 1.1], [1.3, 1.35]]
    >>> pf.information(rows, pf.NormalSample(10), null={"mean": 0}).bits.round(2)
    array([-1.49,  3.12])
    """

    statistic = "the mean and the log of the variance"
    support = {"mean": (-math.inf, math.inf), "variance": (0, math.inf)}  # noqa: RUF012
    parameter_range = {"mean": (-math.inf, math.inf), "variance": (0, math.inf)}  # noqa: RUF012
    no_effect = {"mean": 0}  # noqa: RUF012
    _checks: ClassVar[Checks] = {"n": partial(validate_integers, minimum=2)}
    _densities = NormalSampleDensities

    def __init__(self, n: ArrayLike) -> None:
        super().__init__(n=n)

    def _reduce_to_pivot(
        self, statistics: Floats, null: Any, alternative: Any
    ) -> tuple[Floats, Family, Any, Any] | None:
        """Reduce a point null on the mean or on the variance to a t statistic or a χ² variable."""
        constraints = self.no_effect if null is None else null
        if not isinstance(constraints, Mapping) or len(constraints) != 1:
            return None
        find_index = FamilyInternals(self).find_parameter_index
        [(key, null_value)] = constraints.items()
        index, value = find_index("null", key), convert_numbers("null", null_value)[1]
        target = None
        if alternative is not None:
            keys = alternative if isinstance(alternative, Mapping) else ()
            if [find_index("alternative", key) for key in keys] != [index]:
                return None
            [target] = alternative.values()
        (mean, variance), n = statistics.T, self.n
        if value.ndim:
            return None
        if index == 1:
            return variance, Gamma.variance(n), value, target
        t, design = (mean - value) * np.sqrt(n / variance), (n - 1, np.sqrt(n), n)
        if target is None:
            return np.abs(t), FoldedT(*design), None, None
        # The t statistic's parameter is (mean − value) / σ, of which only the sign is known.
        offsets = convert_numbers("alternative", target)[1] - value
        one_sided = offsets.shape == (2,) and sorted(np.abs(offsets)) == [0, np.inf]
        return (t, NoncentralT(*design), None, tuple(offsets)) if one_sided else None

    def symbolic(self) -> Symbolic:
        import sympy as sp

        x, mean = sp.symbols("xbar mean", real=True)
        v, variance, n = sp.symbols("s2 variance n", positive=True)
        shape = (n - 1) / 2
        of_mean = sp.exp(-n * (x - mean) ** 2 / (2 * variance))
        of_mean *= sp.sqrt(n / (2 * sp.pi * variance))
        of_log = (shape * v / variance) ** shape * sp.exp(-shape * v / variance) / sp.gamma(shape)
        return Symbolic(of_mean * of_log, (x, v), (mean, variance), {n: "n"}, 1 / v)
