"""The distribution of one statistic, partitioned into cells of known probability."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from .._numerics.arithmetic import FLOAT64, Floats, Mask
from .._numerics.interpolate.chebyshev import lobatto_rule

NEGLIGIBLE = 1e-30
MAX_CELLS = 20_000
_MAX_CELL_MASS = 1 / 128
# Over more integers than this, a smooth probability function's sum equals its integral.
_MAX_SUM_TERMS = 2048
_HALVINGS = 2.0 ** -np.arange(1, 331)
# Distances from the centre, in spreads: even steps at first, then doublings as far as 1e100.
_OFFSETS = np.concatenate([np.arange(0, 16, 0.25), 8 / _HALVINGS])


@dataclass(frozen=True)
class MassCells:
    """Each cell runs from `low` to `high`, inclusive. The cells are in no particular order.

    `log_density` is with respect to dt, or to counting measure if the statistic is `discrete`.
    """

    log_density: Callable[[Floats], Floats]
    discrete: bool
    low: Floats
    high: Floats
    mass: Floats
    error: Floats

    @classmethod
    def from_density(
        cls,
        log_density: Callable[[Floats], Floats],
        discrete: bool,
        support: tuple[float, float],
        centre: float,
        spread: float,
    ) -> Self:
        """Cover all but a negligible mass by adaptive subdivision.

        A missed mode appears as a deficit in the total mass.
        """
        lower, upper = support
        edges = [centre - spread * _OFFSETS, centre + spread * _OFFSETS]
        # A density may be singular at a bound, so the cells shrink towards it.
        edges += [bound + (centre - bound) * _HALVINGS for bound in support if np.isfinite(bound)]
        edges += [lower + spread * _HALVINGS, upper - spread * _HALVINGS]
        points = np.concatenate(edges)
        # Log-gamma differences of larger counts are dominated by rounding error.
        max_magnitude = abs(centre) + 100 * spread + 1e12 if discrete else 1e100
        points = points[(points > lower) & (points < upper) & (np.abs(points) < max_magnitude)]
        points = np.unique(np.append(points.round(), support) if discrete else points)
        points = points[np.isfinite(points)]
        widths = np.gradient(points)
        kept = np.flatnonzero(log_density(points) + np.log(widths) > np.log(NEGLIGIBLE))
        points = points[max(kept.min(initial=len(points)) - 1, 0) : kept.max(initial=0) + 2]
        if discrete:
            points = np.append(points, points[-1:] + 1)
        empty = cls(log_density, discrete, *[np.empty(0)] * 4)
        cells = empty._append(points[:-1], points[1:] - discrete)
        previous_error = np.inf
        for _ in range(20):
            inaccurate = cells.error > np.maximum(1e-11 * cells.mass, 1e-13)
            # If splitting many cells does not halve the error, it is the density's rounding error.
            if inaccurate.sum() > 100 and cells.error.sum() > previous_error / 2:
                inaccurate[:] = False
            previous_error = cells.error.sum()
            selected = (inaccurate | (cells.mass > _MAX_CELL_MASS)) & cells.divisible
            if not selected.any() or len(cells.low) > MAX_CELLS:
                break
            cells = cells.split(selected, 4)
        return cells.select(cells.mass > NEGLIGIBLE)

    def estimate_end_mass(self, support: tuple[float, float]) -> tuple[Floats, Floats]:
        """Extrapolate a power law to get the mass between each outermost cell and a finite bound.

        Also return, for each bound, that cell's edge and the point twice as far from the bound.
        """
        bounds = np.array(support, float)
        edges = np.array([self.low.min(initial=np.inf), self.high.max(initial=-np.inf)])
        distances = edges - bounds
        near = (np.abs(distances) < 1e-10 * np.ptp(edges)) & (distances != 0) & (not self.discrete)
        points = np.column_stack([edges, edges + distances])[near]
        logs = self.log_density(points.ravel()).reshape(-1, 2) if near.any() else points
        power = 1 + (logs[:, 1] - logs[:, 0]) / np.log(2)
        mass = np.exp(logs[:, 0]) * np.abs(distances[near]) / power
        return points[mass > 1e-12], mass[mass > 1e-12]

    @property
    def middle(self) -> Floats:
        middle = (self.low + self.high) / 2
        return np.floor(middle) if self.discrete else middle

    @property
    def divisible(self) -> Mask:
        min_width = 0 if self.discrete else 4 * np.spacing(np.abs(self.high))
        return np.asarray(self.high - self.low > min_width)

    def select(self, selected: Mask) -> Self:
        names = "low", "high", "mass", "error"
        return replace(self, **{name: getattr(self, name)[selected] for name in names})

    def split(self, selected: Mask, parts: int) -> Self:
        """Return the unselected cells, followed by `parts` subdivisions of each selected one."""
        low, high = self.low[selected], self.high[selected] + self.discrete
        edges = np.linspace(low, high, parts + 1, axis=1)
        edges = np.floor(edges) if self.discrete else edges
        low, high = edges[:, :-1].ravel(), edges[:, 1:].ravel()
        low, high = low[low < high], high[low < high] - self.discrete
        return self.select(~selected)._append(low, high)

    def _append(self, low: Floats, high: Floats) -> Self:
        mass, error = np.zeros((2, len(low)))
        short = self.discrete & (high - low < _MAX_SUM_TERMS)
        if short.any():
            mass[short] = self._sum_counts(low[short], high[short])
        if not short.all():
            mass[~short], error[~short] = self._integrate(low[~short], high[~short])
        new: dict[str, Any] = {"low": low, "high": high, "mass": mass, "error": error}
        new = {name: np.append(getattr(self, name), values) for name, values in new.items()}
        return replace(self, **new)

    def _evaluate_density(self, t: Floats) -> Floats:
        """Evaluate the density, with 0 for NaN and inf, so that lost mass appears in the total."""
        return np.nan_to_num(np.exp(self.log_density(t)), posinf=0.0)

    def _sum_counts(self, low: Floats, high: Floats) -> Floats:
        lengths = (high - low + 1).astype(np.intp)
        starts = np.cumsum(lengths) - lengths
        terms = self._evaluate_density(np.repeat(low - starts, lengths) + np.arange(lengths.sum()))
        return np.add.reduceat(terms, starts)

    def _integrate(self, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        """Integrate by Clenshaw-Curtis quadrature, with the last two coefficients as the error."""
        low, high = low - self.discrete / 2, high + self.discrete / 2  # Continuity correction.
        rule, half = lobatto_rule(FLOAT64, 16), (high - low) / 2
        t = ((low + half)[:, None] + half[:, None] * rule.nodes).clip(low[:, None], high[:, None])
        values = self._evaluate_density(t.ravel()).reshape(t.shape)
        last_terms = np.abs(values @ rule.to_series[:, -2:]).sum(axis=1)
        return values @ rule.weights * half, last_terms * half
