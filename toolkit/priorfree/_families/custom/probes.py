"""Numerical checks of a user's density, for faults that would silently change the bits."""

import math

import numpy as np

from ..._errors import AccuracyError, InfiniteNormaliserError
from ..._numerics.arithmetic import Floats, Index, to_floats
from ..declaration import Declaration, Designs, choose_typical_parameters
from ..densities import ScalarDensities

_LOG_NEAR_UNDERFLOW = -500
# Log-densities that differ by less than this have the same limit.
LIMIT_TOLERANCE = 1e-3
_EXTREME_POSITIONS = (-4.0, 4.0)


def require_normalised(
    densities: ScalarDensities, design: Index, theta: Floats, remote: bool = False
) -> None:
    """Raise ValueError unless the density integrates to 1 at each θ.

    A missing constant, a wrong support, negative values or a missed mode all change the integral.
    At a `remote` θ, which no hypothesis names, the tolerance is wider and a failed integral is
    ignored.
    """
    x = densities.to_search(theta)

    def log_density(problem: Index, t: Floats) -> tuple[Floats, Floats]:
        kernel = densities.kernel_derivatives(densities.features(design[problem], t), x[problem])
        return densities.base(design[problem], t) + kernel.value, kernel.error

    try:
        axis = densities.make_axis(design, theta)
        mass = np.exp(densities.integrate_over_support(design, log_density, axis).log)
    except (InfiniteNormaliserError, AccuracyError) as error:
        if remote:
            return
        if isinstance(error, AccuracyError):
            raise
        mass = np.full(len(theta), np.inf)
    centre, spread = densities.locate_statistic(design, theta)
    resolution = np.minimum(np.spacing(np.abs(centre)) / spread, 1)
    excess = np.abs(mass - 1) - (1e-4 if remote else 1e-6) - 10 * resolution
    if (invalid := excess > 0 if remote else ~(excess < 0)).any():
        family = densities.family
        raise ValueError(
            f"the density must be positive and must total 1 over the support {family.support}, but "
            f"at θ = {theta[invalid][0]:g} it totals {mass[invalid][0]:.8g}; check its constant, "
            "support, discrete and parameter_range, and the formula's rounding error there. "
            "A peak in t that is hundreds of its widths from the highest is not counted"
        )


def find_extreme_designs(designs: Designs, names: tuple[str, ...]) -> Index:
    """Find the first complete design, and those that minimise or maximise a named constant."""
    columns = {name: to_floats(values) for name, values in designs.items()}
    complete = np.flatnonzero(~np.isnan(list(columns.values())).any(axis=0))
    indices = complete[:1].tolist()
    for values in (columns[name][complete] for name in names) if indices else ():
        indices += complete[[values.argmin(), values.argmax()]].tolist()
    return np.array(list(dict.fromkeys(indices)), dtype=np.intp)


def step_inside_bound(family: Declaration, bound: float) -> float:
    """Return a θ near a bound of its range, but well inside the bounds of searches."""
    inwards = 1 if bound == family.parameter_range[0] else -1
    return bound + inwards * max(1e-20, abs(bound) * 1e-14)


class Probes:
    """Checks the integral of every design on construction, and the first design's support.

    `degenerate` lists the bounds of the range that θ may approach but not equal.
    """

    @np.errstate(all="ignore")
    def __init__(self, densities: ScalarDensities) -> None:
        self._densities, family = densities, densities.family
        self._usable: set[float] = set()
        typical = choose_typical_parameters(family)
        t = self._choose_statistics(typical[1])
        self._require_fixed_support(t, typical[1])
        self._require_totals(typical)
        for theta in choose_typical_parameters(family, _EXTREME_POSITIONS):
            require_normalised(densities, np.zeros(1, np.intp), np.array([theta]), remote=True)
        bounds = filter(math.isfinite, family.parameter_range)
        self.degenerate = tuple(bound for bound in bounds if self._has_no_limit(t, bound))

    @np.errstate(all="ignore")
    def require_point(self, name: str, theta: float) -> None:
        """Raise ValueError if this θ is not valid as the point hypothesis `name`."""
        if theta in self.degenerate:
            raise ValueError(
                f"{name} cannot be the point {theta:g}, where the density degenerates; give a "
                "point inside the parameter's range, or an interval"
            )
        if theta not in self._usable:
            self._require_totals(np.array([theta]))
            self._usable.add(theta)

    def _require_totals(self, theta: Floats) -> None:
        designs = np.arange(len(self._densities.n))
        design, theta = designs.repeat(len(theta)), np.tile(theta, len(designs))
        require_normalised(self._densities, design, theta)

    def _evaluate(self, t: Floats, theta: Floats | float) -> Floats:
        t, theta = np.broadcast_arrays(t, theta)
        logs = self._densities.log_density(np.zeros(t.size, np.intp), t.ravel(), theta.ravel())
        return logs.reshape(t.shape)

    def _choose_statistics(self, theta: float) -> Floats:
        family = self._densities.family
        centre, spread = self._densities.locate_statistic(np.zeros(1, np.intp), np.array([theta]))
        t = centre + spread * np.array([-3, -1.5, -0.7, -0.2, 0, 0.2, 0.7, 1.5, 3])
        low, high = family.support
        t = np.round(t).clip(low, high) if family.discrete else t[(t > low) & (t < high)]
        return t[self._evaluate(t, theta) > -np.inf]

    def _require_fixed_support(self, t: Floats, typical: float) -> None:
        """Raise ValueError if the support depends on θ, locating its edge by bisection.

        Each comparison subtracts its term from a sum over all of them, which fails if a term is −∞.
        """
        extremes = choose_typical_parameters(self._densities.family, _EXTREME_POSITIONS)
        row, column = np.nonzero(self._evaluate(t[:, None], extremes) == -np.inf)
        if not len(row):
            return
        t, inside, outside = t[row], np.full(len(row), typical), extremes[column]
        for _ in range(30):
            middle = (inside + outside) / 2
            positive = self._evaluate(t, middle) > -np.inf
            inside = np.where(positive, middle, inside)
            outside = np.where(positive, outside, middle)
        # A density that only underflows is far smaller than this at the edge.
        if np.any(self._evaluate(t, inside) > _LOG_NEAR_UNDERFLOW):
            raise ValueError(
                "the density must be positive on the same support for every θ, but where it is "
                "zero depends on θ, as in a uniform on (0, θ) or a formula that cancels to 0"
            )

    def _has_no_limit(self, t: Floats, bound: float) -> bool:
        at_bound = self._evaluate(t, bound)
        near_bound = self._evaluate(t, step_inside_bound(self._densities.family, bound))
        converged = np.allclose(at_bound, near_bound, rtol=1e-6, atol=LIMIT_TOLERANCE)
        return not converged or bool(np.isinf(at_bound).any())
