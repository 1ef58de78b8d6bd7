"""Integrals over a box of many dimensions, on the arcsine scale."""

import math

import numpy as np

from ..._errors import InfiniteNormaliserError
from ..arithmetic import Floats, split_blocks
from ..grouping import make_product_grid
from .lattice import LogDensity
from .quadrature import Integral

_REPLICATE_COUNT, _BLOCK_SIZE = 8, 2048
# The smallest and largest numbers of Sobol points, by whether the integrand is costly.
_POINT_COUNTS = {False: (2**13, 2**18), True: (2**8, 2**12)}
_GAUSS_ORDERS = 6, 9, 14, 21, 32
# Student's t on 7 degrees of freedom exceeds this in 0.5% of cases.
_STANDARD_ERRORS = 4
# Points closer to a face of the unit cube are moved to this distance, about 2e-9 of a finite range.
MIN_DISTANCE = 3e-5


class UnitCube:
    """Maps u in the unit cube to the free coordinates of a box.

    A finite range has sin²(πu / 2), which removes an inverse square root at each bound. A half-line
    has tan²(πu / 2), and the real line tan(π(u − ½)). For those two, `centre` is the point at
    u = ½, and `spread` scales the tangent.
    """

    def __init__(self, box: Floats, centre: Floats | None = None, spread: Floats | None = None):
        self.box, self.free = box, np.flatnonzero(box[:, 0] < box[:, 1])
        low, high = box[self.free].T
        self._is_finite = np.isfinite(low) & np.isfinite(high)
        self._is_line = np.isinf(low) & np.isinf(high)
        bound = np.where(np.isfinite(low), low, high)
        centre = np.where(self._is_line, 0, bound) if centre is None else centre[self.free]
        spread = np.ones(len(low)) if spread is None else spread[self.free]
        self._origin = np.where(self._is_line, centre, bound)
        scale = np.maximum(spread, np.abs(centre - self._origin)) * np.where(bound == low, 1, -1)
        self._scale = np.where(self._is_finite, high - low, scale)

    def to_points(self, u: Floats) -> tuple[Floats, Floats]:
        """Return the points of the box, and each free coordinate's absolute derivative in u."""
        angle = np.pi / 2 * u
        sine, cosine = np.sin(angle), np.cos(angle)
        x, slope = sine**2, 2 * sine * cosine
        if not self._is_finite.all():
            x, slope = (
                np.select([self._is_finite, self._is_line], [finite, line], half_line)
                for finite, line, half_line in (
                    (x, (2 * x - 1) / slope, x / cosine**2),
                    (slope, 2 / slope**2, slope / cosine**4),
                )
            )
        points = np.broadcast_to(self.box[:, 0], (*u.shape[:-1], len(self.box))).copy()
        points[..., self.free] = self._origin + self._scale * x
        return points.clip(*self.box.T), np.pi / 2 * np.abs(self._scale) * slope

    def to_unit(self, points: Floats) -> Floats:
        """Invert `to_points`."""
        x = (points[..., self.free] - self._origin) / self._scale
        root = np.sqrt(np.abs(x))
        angles = [np.arcsin(root.clip(0, 1)), np.pi / 4 + np.arctan(x) / 2]
        return 2 / np.pi * np.select([self._is_finite, self._is_line], angles, np.arctan(root))


def integrate_unit_cube(
    log_integrand: LogDensity, size: int, tolerance: float, is_costly: bool
) -> Integral:
    """Add points until the log's error is `tolerance`, with far fewer if each `is_costly`.

    The error includes the estimated mass within `MIN_DISTANCE` of the faces.
    """
    if not size:
        return Integral(log_integrand(np.empty((1, 0))), np.zeros(1))
    log_face_mass = _estimate_face_mass(log_integrand, size)
    if is_costly and size <= 2:
        log, error = _integrate_gauss(log_integrand, size, tolerance)
    else:
        log, error = _integrate_sobol(log_integrand, size, tolerance, _POINT_COUNTS[is_costly])
    return Integral(np.array([log]), np.array([error + np.exp(log_face_mass - log)]))


def _integrate_gauss(log_integrand: LogDensity, size: int, tolerance: float) -> tuple[float, float]:
    """Use product Gauss-Legendre rules. The error is twice the change from the previous one."""
    log = math.nan
    for order in _GAUSS_ORDERS:
        nodes, weights = np.polynomial.legendre.leggauss(order)
        logs = log_integrand(make_product_grid([(nodes + 1) / 2] * size))
        logs += np.log(make_product_grid([weights / 2] * size)).sum(axis=1)
        previous, log = log, np.logaddexp.reduce(logs)
        if (error := 2 * abs(log - previous)) <= tolerance:
            break
    return log, error


def _integrate_sobol(
    log_integrand: LogDensity, size: int, tolerance: float, point_counts: tuple[int, int]
) -> tuple[float, float]:
    """Use independently scrambled Sobol points (Owen, Annals of Statistics 25, 1997)."""
    from scipy.special import logsumexp
    from scipy.stats import qmc

    engines = [qmc.Sobol(size, rng=np.random.default_rng(seed)) for seed in range(_REPLICATE_COUNT)]
    sums, count = np.full(_REPLICATE_COUNT, -np.inf), 0
    while True:
        added = count or point_counts[0] // _REPLICATE_COUNT
        for _ in split_blocks(added, _BLOCK_SIZE):
            for index, engine in enumerate(engines):
                u = engine.random(min(added, _BLOCK_SIZE)).clip(MIN_DISTANCE, 1 - MIN_DISTANCE)
                sums[index] = np.logaddexp(sums[index], logsumexp(log_integrand(u)))
        count += added
        log_mean = logsumexp(sums) - math.log(_REPLICATE_COUNT)
        error = _STANDARD_ERRORS * np.exp(sums - log_mean).std(ddof=1) / _REPLICATE_COUNT**0.5
        if not error > tolerance or count * _REPLICATE_COUNT >= point_counts[1]:
            return log_mean - math.log(count), error


def _estimate_face_mass(log_integrand: LogDensity, size: int) -> float:
    """Fit a power of the distance at each face. Return the log of the mass that clipping omits."""
    base = np.random.default_rng(0).uniform(0.15, 0.85, (4, size))
    distances = MIN_DISTANCE * np.array([1, 10])
    u = np.tile(base, (size, 2, 2, 1, 1))
    for k in range(size):
        u[k, ..., k] = np.array([distances, 1 - distances])[..., None]
    logs = log_integrand(np.vstack([base, u.reshape(-1, size)]))
    means = np.logaddexp.reduce(logs.reshape(-1, len(base)), axis=1) - math.log(len(base))
    near, far = means[1:].reshape(-1, 2).T
    # Rounding errors dominate where the integrand is this small.
    is_significant = near + math.log(MIN_DISTANCE) > means[0] - 18
    order = np.where(is_significant, np.maximum((near - far) / math.log(10), 0), 0)
    if (order > 0.97).any():
        raise InfiniteNormaliserError("the integral diverges at a bound")
    return float(np.logaddexp.reduce(near + np.log(MIN_DISTANCE * order / (1 - order))))
