"""A 2 × 2 table with fixed margins: Fisher's noncentral hypergeometric distribution.

The cells are independent Poisson counts given their margins, with any means whose odds ratio is
e^θ. Means that have those margins too lie at the mode of the distribution, so nothing cancels.
"""

from __future__ import annotations

import math
from functools import partial
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ..._inputs import require_values, validate_integers
from ..._numerics.arithmetic import Arithmetic, Floats, Index, Mask, Reals, clip, to_floats
from ..._numerics.grouping import find_dominant
from ..._numerics.integrate.axis import Domain
from ..._numerics.interpolate.partitions import LOGARITHMIC_CELLS, Partition
from ..._numerics.optimise.search import ValueAndDerivatives
from ..declaration import Checks, Declaration, Designs, Symbolic
from ..densities import ConcaveDensities, Features, take_features
from ..family import Family
from ..special.logarithms import poisson_deviance
from ..special.series import Factor, sum_series

_STEPS = (1, 1, -1, -1)


def _make_cells(rising: Reals, falling: Reals, c: Reals, e: Reals) -> tuple[Reals, ...]:
    """Return the two cells that rise with t and the two that fall, from each pair's smaller."""
    return rising, rising + c, falling, falling + e


def _fit_means(
    ar: Arithmetic, width: Reals, c: Reals, e: Reals, odds: Reals
) -> tuple[Reals, Reals]:
    """Solve rising (rising + c) = odds · falling (falling + e), with rising + falling = width."""

    def solve_quadratic(c: Reals, e: Reals, odds: Reals) -> Reals:
        linear, constant = (width * 2 + e) * odds, width * (width + e) * odds
        root = ar.sqrt(c * (c + linear * 2) + (odds * e) ** 2 + constant * 4)
        return np.where(width > 0, ar.divide(constant * 2, c + linear + root), 0)

    return solve_quadratic(c, e, odds), solve_quadratic(e, c, 1 / odds)


class TwoByTwoDensities(ConcaveDensities):
    """Features are the arguments of `_make_cells`. The kernel is concave in θ."""

    typical_cell_count = 10
    curvature_scale = 0.5

    def __init__(self, family: Declaration, ar: Arithmetic, parameters: Designs) -> None:
        super().__init__(family, ar, parameters)
        n1, n2, total = self._margins = tuple(parameters[name] for name in ("n1", "n2", "total"))
        self._low, self._high = np.maximum(total - n2, total * 0), np.minimum(n1, total)
        self._offsets = abs(n2 - total), abs(n1 - total)
        self.domain = Domain(self._low.min(), self._high.max(), True)

    def support_bounds(self, design: Index) -> tuple[Reals, Reals]:
        return self._low[design], self._high[design]

    def describe_support(self, design: int) -> str:
        low, high = int(self._low[design]), int(self._high[design])
        return f"counts that the margins allow, from {low} to {high}"

    def features(self, design: Index, t: Reals) -> Features:
        low, high, c, e = take_features((self._low, self._high, *self._offsets), design)
        return t - low, high - t, c, e

    def base(self, design: Index, t: Reals) -> Reals:
        return -self.ar.stirling(np.stack(_make_cells(*self.features(design, t)))).sum(axis=0)

    def kernel_derivatives(self, features: Features, x: Reals) -> ValueAndDerivatives:
        ar, (rising, falling, c, e, x) = self.ar, np.broadcast_arrays(*features, x)
        # Beyond this θ all the mass is on an extreme table, so the kernel is linear in θ.
        max_theta = 80 - math.log(ar.eps)
        theta = ar.array(clip(x, -max_theta, max_theta))
        width, odds = ar.floor(rising + falling + 0.5), ar.exp(theta)
        mean_pair = _fit_means(ar, width, c, e, odds)
        mode, means = ar.floor(mean_pair[0] + 0.5), _make_cells(*mean_pair, c, e)
        factors = map(Factor, _make_cells(mode, width - mode, c, e), means, _STEPS)
        series = sum_series(ar, list(factors), odds)
        loss = sum(map(partial(poisson_deviance, ar), _make_cells(rising, falling, c, e), means))
        beyond = np.where(x > theta, falling, rising)
        loss += np.where(beyond > 0, abs(x - theta) * beyond, 0)
        slope = rising - mode - series.mean
        error = to_floats(loss + abs(series.log) + abs(slope) * 2 + 4) * (4 * ar.eps)
        return ValueAndDerivatives(-loss - series.log, slope, -series.variance, error)

    def term_ratio(self, design: Index, t: Reals) -> Reals:
        """Compute g(t + 1) / g(t) at θ = 0."""
        n1, n2, total = take_features(self._margins, design)
        return (n1 - t) * (total - t) / ((t + 1) * (t + (n2 - total + 1)))

    def jumps_in_design(self, design: Index, t: Floats, theta: float) -> Mask:
        """Mark every design, since the support changes with the margins."""
        return np.ones(len(t), dtype=bool)

    def estimate_maximiser(self, features: Features) -> tuple[Floats, Floats]:
        """Return Haldane's log odds ratio and Woolf's information."""
        cells = np.stack(np.broadcast_arrays(*_make_cells(*features))) + 0.5
        return _STEPS @ np.log(cells), 1 / (1 / cells).sum(axis=0)

    def find_dominant_terms(self, design: Index, t: Floats) -> list[int]:
        return find_dominant(to_floats(self._high - self._low)[design])

    def make_search_cells(self) -> Partition:
        return LOGARITHMIC_CELLS

    def _evaluate_at_lowest(self, design: Index, theta: Reals) -> ValueAndDerivatives:
        return self.kernel_derivatives(self.features(design, self._low[design]), theta)

    def locate(self, design: Index, theta: Reals) -> tuple[Reals, Reals]:
        _, slope, curvature, _ = self._evaluate_at_lowest(design, theta)
        return self._low[design] - slope, self.ar.sqrt(abs(curvature)) + 1

    def pseudo_statistic(self, design: Index, theta: Reals) -> Reals:
        return self.locate(design, theta)[0]

    def fisher_information(self, design: Index, theta: Reals) -> Reals:
        return -self._evaluate_at_lowest(design, theta).curvature


class TwoByTwo(Family):
    """The successes t in the first of two groups, given the margins. The default null is θ = 0.

    g(t; θ) ∝ C(n1, t) · C(n2, total − t) · exp(θt)

    θ is the log odds ratio, and the null is that of Fisher's exact test. The sample size is
    `n1` + `n2`. If the margins allow only one table, the bits are 0.

    Parameters
    ----------
    n1, n2 : array_like
        The sizes of the two groups.
    total : array_like
        The successes in both together.

    Examples
    --------
    Nine of 12 treated patients recover, and two of 15 controls:

    >>> pf.information([9], pf.TwoByTwo(12, 15, total=11)).bits.round(2)
    array([5.21])
    """

    statistic = "the first cell, given the margins"
    discrete = True
    event_shape = ()
    _checks: ClassVar[Checks] = {
        "n1": validate_integers,
        "n2": validate_integers,
        "total": partial(validate_integers, minimum=0),
    }
    _densities = TwoByTwoDensities

    def __init__(self, n1: ArrayLike, n2: ArrayLike, total: ArrayLike) -> None:
        super().__init__(n1=n1, n2=n2, total=total, n=1)
        margins = self.parameters
        n = margins["n1"] + margins["n2"]
        require_values("n1 + n2", n, n <= 1e12, "at most 1e12")
        require_values("total", margins["total"], ~(margins["total"] > n), "at most n1 + n2")
        self._designs["n"] = np.ravel(n)

    @property
    def support(self) -> tuple[float, float]:
        """The range of the first cell over all the designs."""
        n1, n2, total = (self.parameters[name] for name in ("n1", "n2", "total"))
        low = np.fmin.reduce(total - n2, None, initial=math.inf)
        high = np.fmax.reduce(np.minimum(n1, total), None, initial=0)
        return float(np.clip(low, 0, high)), float(high)

    def symbolic(self) -> Symbolic:
        import sympy as sp

        t, k = sp.Symbol("t", nonnegative=True), sp.Symbol("k", integer=True)
        theta = sp.Symbol("theta", real=True)
        n1, n2, m = sp.symbols("n_1 n_2 m", nonnegative=True)
        term = sp.binomial(n1, k) * sp.binomial(n2, m - k) * sp.exp(k * theta)
        density = term.subs(k, t) / sp.Sum(term, (k, 0, m))
        return Symbolic(density, t, theta, {n1: "n1", n2: "n2", m: "total"})
