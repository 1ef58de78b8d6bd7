"""Balls and ellipsoids. Where the scales differ, a ball is an ellipsoid in standard errors."""

import numpy as np

from ..._errors import AccuracyError
from ..._inputs import Array
from ..arithmetic import MatrixArithmetic, MpmathArithmetic
from .context import GeometryContext
from .extent import TOLERANCE, Extent


def axis_aligned_extent(
    center: Array, axes: Array, radius: Array, context: GeometryContext
) -> Extent:
    """Compute the extent of the ellipsoid with the semi-axes radius·axes along the coordinates."""
    if context.covariance is not None:
        return ellipsoid_extent(center, np.diag(axes * axes), 1, radius, context)
    offsets = context.whiten(context.y - center)
    return _canonical_extent(offsets, axes / context.scale * radius, context.ar)


def ellipsoid_extent(
    center: Array, shape: Array, condition: float, radius: Array, context: GeometryContext
) -> Extent:
    """Compute the extent of (M − center)ᵀ shape⁻¹ (M − center) ≤ radius².

    `condition` is the condition number of `shape`.
    """
    ar, covariance, k = context.ar, context.covariance, context.k
    offsets, shape = context.whiten(context.y - center), (shape + shape.T) / 2
    if covariance is not None:
        if np.array_equal(shape, covariance.get_matrix(ar)):
            return _canonical_extent(offsets, ar.broadcast(k, 1) * radius, ar)
        condition *= covariance.condition
    ar.check_operations(12 * k**3 + 2 * context.count * k**2)
    if isinstance(ar, MpmathArithmetic):
        shape = context.whiten(context.whiten(shape).T)
        with ar.context.extraprec(ar.exponent_range(shape.diagonal())):
            squares, rotation = ar.context.eigsy(ar.context.matrix(shape.tolist()))
        axes, rotation = ar.sqrt(np.array(list(squares))), np.array(rotation.tolist())
    else:
        # The SVD of a Cholesky factor has the square root of the matrix's condition number.
        rotation, axes, _ = np.linalg.svd(context.whiten(np.linalg.cholesky(shape).T).T)
    return _canonical_extent(offsets @ rotation, axes * radius, ar, 1 + condition**0.5)


def _canonical_extent(
    offsets: Array, axes: Array, ar: MatrixArithmetic, axis_error: float = 0
) -> Extent:
    """Compute the extent of an axis-aligned ellipsoid at the origin, by Lagrangian duality.

    Rounding in the axes has moved its surface by at most axis_error × eps × the longest axis.
    """
    longest = axes.max(keepdims=True)
    threshold = ar.eps / TOLERANCE
    if axes.min() == longest[0]:
        distance = ar.norm(offsets)
        near, width = abs(distance - longest), 2 * np.minimum(distance, longest)
        min_width = longest * threshold * axis_error
        is_inaccurate = (near < longest * threshold) | (width < min_width)
        return Extent(distance <= longest, near, width, is_inaccurate)

    ar.check_operations(200 * offsets.size)
    offsets, axes = abs(offsets) / longest, axes / longest
    squares = axes * axes
    min_square = squares.min(keepdims=True)
    level = ar.norm(offsets / axes)
    # Evaluate the dual function for the nearest and the farthest point. It is stationary at the
    # root, and stays valid where y lies on a plane of symmetry and the multiplier is at its pole.
    inner, inner_ratio = _solve_multiplier(axes * offsets, squares - min_square, ar)
    outer, outer_ratio = _solve_multiplier(axes * offsets, 1 - squares, ar)
    inner_terms, outer_terms = inner_ratio * offsets, outer_ratio * offsets
    near = ar.sqrt(abs(inner - min_square)) * ar.sqrt(abs((inner_terms / axes).sum(axis=1) - 1))
    far = ar.sqrt(outer + 1) * ar.sqrt((outer_terms / axes).sum(axis=1) + 1)
    # far² − near², as a sum of positive terms.
    difference = ((inner_terms + outer_terms) * axes).sum(axis=1) + inner + outer + (1 - min_square)
    is_inaccurate = (abs(level - 1) < threshold) | (difference < threshold)
    is_inaccurate |= ~(far < 1e150) | (min_square < 1e-200)
    if axis_error:
        # The surface moves most where the ellipsoid is thinnest along its normal.
        amplification = np.where(inner > 0, ar.norm(inner_ratio / axes), axis_error)
        is_inaccurate |= near < np.minimum(amplification, axis_error) * threshold / 4
    return Extent(level <= 1, near * longest, difference / (far + near) * longest, is_inaccurate)


def _solve_multiplier(numerators: Array, poles: Array, ar: MatrixArithmetic) -> tuple[Array, Array]:
    """Return the minimum μ ≥ 0 with |numerators / (poles + μ)| ≤ 1 per row, and that quotient.

    The reciprocal of the norm is concave in μ, so Newton's method converges monotonically from
    below (Moré and Sorensen 1983).
    """
    shift = np.maximum((numerators - poles).max(axis=1), 0)
    poles = np.where(numerators == 0, 1, poles)
    rows = np.arange(len(numerators))
    for _ in range(10_000):
        denominators = poles[rows] + shift[rows, None]
        squares = (numerators[rows] / denominators) ** 2
        total = squares.sum(axis=1)
        unconverged = total > 1 + 32 * ar.eps
        rows, total = rows[unconverged], total[unconverged]
        if not len(rows):
            return shift, numerators / (poles + shift[:, None])
        slope = (squares[unconverged] / denominators[unconverged]).sum(axis=1)
        shift[rows] += (ar.sqrt(total) - 1) * total / slope
    raise AccuracyError("the distance to the ellipsoid did not converge in 10,000 iterations")
