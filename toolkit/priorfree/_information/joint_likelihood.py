"""Equation (5) for one comparison with several statistics or several parameters, in float64."""

from dataclasses import dataclass

import numpy as np

from .._families.joint import JointDensities
from .._numerics.arithmetic import Floats, split_blocks, to_floats
from .._numerics.integrate.cubature import UnitCube
from .._numerics.optimise.chart import Chart
from .._numerics.optimise.maxima import FINE, Maxima
from .._problem.problem import Luckiness

# The maxima at up to this many side statistics are starting points.
_MAX_SIDE_EXAMPLES = 16


@dataclass(frozen=True, eq=False)
class JointLikelihood:
    """Equation (5) for one comparison, times the measure that t is integrated against."""

    densities: JointDensities
    design: int
    weight: float
    # A row for each side statistic: its weight, its design and its coordinates.
    side: Floats
    luckiness: Luckiness | None

    def focus(self, t: Floats, theta: Floats) -> Floats:
        return self.densities.evaluate_log_density(self.design, t, theta)

    def side_term(self, t: Floats, theta: Floats) -> Floats:
        total = np.zeros(np.broadcast_shapes(t.shape[:-1], theta.shape[:-1]))
        for block in split_blocks(len(self.side), max(1, 50_000 // max(total.size, 1))):
            side = self.side[block]
            designs, thetas = side[:, 1].astype(np.intp), theta[..., None, :]
            total += self.densities.evaluate_log_density(designs, side[:, 2:], thetas) @ side[:, 0]
        if self.luckiness is not None:
            points = theta.reshape(-1, *self.densities.family.parameter_shape)
            values = to_floats(self.luckiness(points))
            if values.shape not in ((), points.shape[:1]):
                raise ValueError(
                    f"luckiness must return one value for each θ, whose coordinates are on the "
                    f"last axis: got shape {values.shape} for {points.shape}"
                )
            total += np.broadcast_to(values, len(points)).reshape(theta.shape[:-1])
        return np.where(total < np.inf, total, -np.inf)

    def __call__(self, t: Floats, theta: Floats) -> Floats:
        logs = self.weight * self.focus(t, theta)
        logs += self.densities.evaluate_log_measure(self.design, t)
        return logs + self.side_term(t, theta) if self.has_side_term else logs

    @property
    def has_side_term(self) -> bool:
        return bool(len(self.side)) or self.luckiness is not None

    def make_maxima(self, chart: Chart, example: Floats, tolerance: float = FINE) -> Maxima:
        """Set up the search over one box. `example` is a row with one value of the statistics."""
        examples = np.vstack([example, self.side[:_MAX_SIDE_EXAMPLES, 2:]])
        guides = [self.focus, self.side_term] if self.has_side_term else []
        return Maxima(self, chart, examples, guides, tolerance)

    def make_cube(self, chart: Chart) -> UnitCube:
        """Map the unit cube to the box, with any infinite range centred on the side term."""
        if not self.has_side_term or chart.is_linear.all():
            return UnitCube(chart.box)
        mode = Maxima(self.side_term, chart, np.zeros((1, 1)), []).first
        centre, edge = chart.points(np.vstack([mode.x, mode.x + np.minimum(mode.width, 1e100)]))[0]
        is_finite_mode = (np.abs(edge) < 1e8 * (1 + np.abs(centre))) & (np.abs(centre) < 1e50)
        default = np.clip(0, *chart.box.T)
        return UnitCube(
            chart.box,
            np.where(is_finite_mode, centre, default),
            np.where(is_finite_mode, abs(edge - centre), 1),
        )

    def compute_unit_information(self, cube: UnitCube, u: Floats) -> Floats:
        """Compute the focus statistic's Fisher information about the coordinates u of `cube`."""
        theta, slopes = cube.to_points(u)
        matrices = self.densities.compute_information(self.design, theta)
        return matrices[:, cube.free[:, None], cube.free] * slopes[:, None] * slopes[..., None]
