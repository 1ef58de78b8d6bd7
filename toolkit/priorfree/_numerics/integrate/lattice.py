"""Grids that cover the mass of a multivariate density, for enumeration and sampling."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..arithmetic import Floats
from ..grouping import make_product_grid
from ..optimise.chart import Chart
from .axis import Domain
from .profile import find_mode

LogDensity = Callable[[Floats], Floats]

# The spacing is nearly uniform within this many standard deviations, and grows beyond them.
_SCALE = 4
# The mass of a point outside the grid is at most this fraction of the largest.
_LOG_NEGLIGIBLE = math.log(1e-9)
_RADII = 5 * 1.3 ** np.arange(14)


def enumerate_integers(
    log_density: LogDensity, domains: Sequence[Domain], max_points: int
) -> Floats | None:
    """List the integer points with non-negligible mass, or return None if over `max_points`.

    A box around the mode is doubled on each side whose face still has mass.
    """
    bounds = np.array([d[:2] for d in domains], float)
    if np.prod(np.diff(bounds) + 1) <= min(max_points, 10_000):
        t = make_product_grid([np.arange(low, high + 1) for low, high in bounds])
        return t[log_density(t) > -np.inf]
    mode = find_mode(log_density, domains)
    radius = np.tile(np.ceil(8 * np.minimum(mode.width.T, 1e15)), 2)
    while True:
        box = (mode.x.T + radius * [-1, 1]).clip(bounds[:, :1], bounds[:, 1:])
        if np.prod(np.diff(box) + 1) > max_points:
            return None
        t = make_product_grid([np.arange(low, high + 1) for low, high in box])
        logs = log_density(t)
        significant = t[logs > logs.max() + 1.5 * _LOG_NEGLIGIBLE]
        truncated = (significant[..., None] == box).any(axis=0) & (box != bounds)
        if not truncated.any():
            return t[logs > -np.inf]
        radius[truncated] *= 2


@dataclass(frozen=True)
class Lattice:
    """A uniform grid in y, at chart coordinates x = centre + root · 4 sinh(y / 4).

    `root` is a square root of the covariance of the Laplace approximation at the mode.
    """

    chart: Chart
    centre: Floats
    root: Floats
    y: Floats
    step: float

    @classmethod
    def from_density(
        cls, log_density: LogDensity, domains: Sequence[Domain], max_points: int
    ) -> Self:
        """Widen a grid of about `max_points` points until its boundary has negligible mass."""
        chart, mode, size = Chart(domains), find_mode(log_density, domains), len(domains)
        centre = chart.coordinates(mode.x)[0]
        offsets = np.diag(chart.coordinates(mode.x + mode.width / 2)[0] - centre)

        def log_mass(x: Floats) -> Floats:
            t, log_jacobian = chart.points(x.reshape(-1, size))
            return np.reshape(log_density(t) + log_jacobian, x.shape[:-1])

        # The negative Hessian, by central differences.
        a, b = offsets[:, None] / 2, offsets[None] / 2
        hessian = sum(s * r * -log_mass(centre + s * a + r * b) for s in (1, -1) for r in (1, -1))
        curvatures, axes = np.linalg.eigh(np.nan_to_num(hessian, posinf=0, neginf=0))
        root = offsets @ axes / np.sqrt(np.maximum(curvatures, 1e-6))
        for radius in _RADII:
            steps = np.linspace(-radius, radius, int(max_points ** (1 / size) + 1e-9))
            lattice = cls(
                chart, centre, root, make_product_grid([steps] * size), steps[1] - steps[0]
            )
            t, log_volume = lattice.points(lattice.y)
            logs = np.nan_to_num(log_density(t) + log_volume, nan=-np.inf)
            if logs[(abs(lattice.y) == radius).any(axis=1)].max() < logs.max() + _LOG_NEGLIGIBLE:
                break
        return lattice

    def points(self, y: Floats) -> tuple[Floats, Floats]:
        """Return t at each y, and the log of the volume of the cell around it."""
        t, log_det = self.chart.points(self.centre + _SCALE * np.sinh(y / _SCALE) @ self.root.T)
        log_spacing = np.log(self.step * np.cosh(y / _SCALE)).sum(axis=1)
        return t, log_det + log_spacing + np.linalg.slogdet(self.root)[1]
