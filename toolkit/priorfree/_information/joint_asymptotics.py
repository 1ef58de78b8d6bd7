"""Equation (10), corrected, for several parameters: log ∫ √det(I / 2π) dθ over a union of boxes."""

import math
from collections.abc import Callable, Mapping

import numpy as np

from .._errors import AccuracyError, InfiniteNormaliserError
from .._families.joint import JointDensities
from .._messages import format_names
from .._numerics.arithmetic import Floats
from .._numerics.integrate.cubature import UnitCube, integrate_unit_cube
from .._numerics.integrate.quadrature import Integral
from .._numerics.optimise.chart import Chart
from .._numerics.optimise.maxima import Maxima, format_point
from .joint_likelihood import JointLikelihood

# The target error in nats, and the error above which the integral is refused.
_TOLERANCE, _MAX_ERROR = 6e-4, 0.03
# The error in nats from the numerical derivatives.
_DERIVATIVE_ERROR = 1e-6
_TEST_POINT_COUNT = 16
# The ratio of the smallest eigenvalue to the largest, below which a matrix is singular.
_SINGULAR_RATIO = 1e-13
_ADVICE = "Fix a parameter or reparametrise, or use method='exact' or 'monte_carlo'"


def integrate_jeffreys(likelihood: JointLikelihood, charts: list[Chart]) -> Integral:
    """Integrate over the boxes of the highest dimension, since the others are of lower order in n.

    Weights multiply the integrand by exp(side term + (1 − w_ii) · entropy).
    """
    size = max(len(chart.free) for chart in charts)
    charts = [chart for chart in charts if len(chart.free) == size]
    domains = likelihood.densities.parameter_domains
    boxes = _make_disjoint([chart.box for chart in charts])
    parts = [_integrate_box(likelihood, Chart(domains, box, linear=True)) for box in boxes]
    logs, errors = np.hstack(parts)
    log = np.logaddexp.reduce(logs, keepdims=True)
    if not (error := np.exp(logs - log) @ errors) <= _MAX_ERROR:
        raise AccuracyError(
            f"the integral of √det I over θ did not converge: its error is "
            f"{error / math.log(2):.1g} bits. Bound the parameters more closely"
        )
    return Integral(log - size / 2 * math.log(2 * math.pi), np.array([error + _DERIVATIVE_ERROR]))


def _make_disjoint(boxes: list[Floats]) -> list[Floats]:
    """Cut from each box its intersections with the earlier ones that fix the same values."""
    disjoint: list[Floats] = []
    for box in boxes:
        pieces, is_free = [box], box[:, 0] < box[:, 1]
        for other in disjoint:
            if np.array_equal(box[~is_free], other[~is_free]):
                pieces = [part for piece in pieces for part in _subtract_box(piece, other)]
        disjoint += pieces
    return disjoint


def _subtract_box(box: Floats, other: Floats) -> list[Floats]:
    pieces, remainder = [], box.copy()
    for k in np.flatnonzero(box[:, 0] < box[:, 1]):
        low, high = other[k].clip(*remainder[k])
        for bounds in ((remainder[k, 0], low), (high, remainder[k, 1])):
            if bounds[0] < bounds[1]:
                pieces.append(remainder.copy())
                pieces[-1][k] = bounds
        if low == high:
            break
        remainder[k] = low, high
    return pieces


def _integrate_box(likelihood: JointLikelihood, chart: Chart) -> Integral:
    densities, design, cube = likelihood.densities, likelihood.design, likelihood.make_cube(chart)
    entropy_weight, size = 1 - likelihood.weight, len(chart.free)

    def log_integrand(u: Floats) -> Floats:
        theta = cube.to_points(u)[0]
        sign, log_det = np.linalg.slogdet(likelihood.compute_unit_information(cube, u))
        logs = np.where((sign > 0) & (log_det < np.inf), log_det / 2, -np.inf)
        logs += likelihood.side_term(theta, theta)
        if entropy_weight and (is_positive := logs > -np.inf).any():
            logs[is_positive] += entropy_weight * densities.compute_entropy(
                design, theta[is_positive]
            )
        return logs

    if size:
        u = np.random.default_rng(0).uniform(0.1, 0.9, (_TEST_POINT_COUNT, size))
        _require_full_rank(densities, cube, likelihood.compute_unit_information(cube, u))
        if signature := densities.make_signature(design):
            _require_one_to_one(signature, chart, cube.to_points(u)[0])
    is_costly = densities.is_costly(entropy_weight != 0)
    try:
        return integrate_unit_cube(log_integrand, size, _TOLERANCE, is_costly)
    except InfiniteNormaliserError:
        raise InfiniteNormaliserError(
            "the asymptotic complexity is infinite: the integral of √det I diverges at a bound of "
            "θ. Bound the parameters with region"
        ) from None


def _require_full_rank(densities: JointDensities, cube: UnitCube, information: Floats) -> None:
    """Raise if the Fisher information is singular at all the test points."""
    eigenvalues, vectors = np.linalg.eigh(np.nan_to_num(information, posinf=0, neginf=0))
    is_null = eigenvalues <= _SINGULAR_RATIO * eigenvalues[:, -1:]
    if is_null[:, 0].all():
        best, ranges = is_null.sum(axis=1).argmin(), densities.family.parameter_range
        involved = cube.free[np.abs(vectors[best][:, is_null[best]]).max(axis=1) > 1e-4]
        names = list(ranges) if isinstance(ranges, Mapping) else range(len(cube.box))
        raise AccuracyError(
            "the model is not identifiable, so it has no asymptotic complexity: its Fisher "
            f"information has rank {np.sum(~is_null[best])} for {len(cube.free)} free parameters, "
            f"and is singular in {format_names(names[k] for k in involved)}. {_ADVICE}"
        )


def _require_one_to_one(signature: Callable[[Floats], Floats], chart: Chart, theta: Floats) -> None:
    """Raise if a search finds a second θ with the distribution of one of `theta`.

    The integral would count that distribution twice, as it does when a mixture's labels can switch.
    """

    def closeness(target: Floats, theta: Floats) -> Floats:
        return np.asarray(-1e6 * ((signature(theta) - target) ** 2).sum(axis=-1))

    targets = signature(theta)
    maxima = Maxima(closeness, chart, targets[:1], [])
    modes = maxima.find_modes(targets)
    index = np.arange(len(theta)).repeat(len(modes.value) // len(theta))
    others = maxima.to_theta(modes.x)
    is_separate = closeness(targets[index], (others + theta[index]) / 2) < -1
    if (rows := np.flatnonzero((modes.value > -1e-7) & is_separate)).size:
        raise AccuracyError(
            "the model is not identifiable, so it has no asymptotic complexity: θ = "
            f"{format_point(theta[index[rows[0]]])} and θ = {format_point(others[rows[0]])} give "
            f"the same distribution. {_ADVICE}"
        )
