"""Boxes, whose distances have closed forms (Theorem 8 is the cube about y)."""

import numpy as np

from ..._inputs import Array
from ..._numerics.arithmetic import Real
from ..arithmetic import MatrixArithmetic, split_rows
from .context import GeometryContext
from .extent import TOLERANCE, Extent
from .projection import projection_distances

# Operations for each mean.
OPERATIONS_PER_MEAN = 20
# With a covariance, the farthest point of a bounded box is found by enumerating 2**k corners.
MAX_CORNER_MEANS = 20


def box_extent(lower: Array, upper: Array, context: GeometryContext) -> Extent:
    ar, y, scale = context.ar, context.y, context.scale
    ar.check_operations(OPERATIONS_PER_MEAN * y.size)
    if context.covariance is not None:
        return _correlated_box_extent(lower, upper, context)
    parts = [
        _summarise_sides(lower[..., block], upper[..., block], y[:, block], scale[block], ar)
        for block in split_rows(context.k, min(context.count, 100), 12_000)
    ]
    depths, *lengths = (np.column_stack(part) for part in zip(*parts, strict=True))
    depth = depths.min(axis=1)
    outside, far, root_difference = map(ar.norm, lengths)
    inside = depth >= 0
    near = np.where(inside, depth, outside)
    if np.all(far == np.inf):
        return Extent(inside, near)
    outside_width = root_difference * (root_difference / np.where(inside, 1, far + near))
    width = np.where(far == np.inf, far, np.where(inside, far - near, outside_width))
    # Only for k = 1 can far − near cancel, when y is near the centre. At the centre it is exact.
    is_inaccurate = inside & (width > 0) & (width * TOLERANCE < 4 * ar.eps * near)
    return Extent(inside, near, width, is_inaccurate)


def _summarise_sides(
    lower: Array, upper: Array, y: Array, scale: Array, ar: MatrixArithmetic
) -> tuple[Array, ...]:
    """Return the minimum slack, the near and far distances and √(far² − near²), over some means."""
    above, below = (y - lower) / scale, (upper - y) / scale
    slack, max_offset = np.minimum(above, below), np.maximum(above, below)
    outside = np.maximum(-slack, 0)
    # The difference of squares is factored for each mean, to avoid cancellation in a small box.
    span = np.minimum((upper - lower) / scale, max_offset)
    root_difference = ar.sqrt(span) * ar.sqrt(max_offset + outside)
    return slack.min(axis=1), *map(ar.norm, (outside, max_offset, root_difference))


def _correlated_box_extent(lower: Array, upper: Array, context: GeometryContext) -> Extent:
    """Compute the extent of the parallelepiped that the box becomes after whitening."""
    ar, y, scale = context.ar, context.y, context.scale
    below, above = lower - y, upper - y
    excess = np.hstack([below / scale, -above / scale])
    signed = excess.max(axis=1)
    inside, near = signed <= 0, abs(signed)
    if len(outside := np.flatnonzero(~inside)):
        sides = (excess[outside] > -np.inf).any(axis=0)
        normals = np.vstack([-context.cholesky, context.cholesky]) / np.tile(scale, 2)[:, None]
        normals = normals[sides]
        ar.check_operations(len(outside) * normals.size * min(normals.shape) ** 2)
        near[outside] = projection_distances(normals, excess[outside][:, sides], ar)
    if not len(bounded := np.flatnonzero((excess > -np.inf).all(axis=1))):
        return Extent(inside, near)
    far = ar.full(len(y), np.inf)
    far[bounded] = [max_corner_distance(below[i], above[i], context) for i in bounded]
    is_point = np.broadcast_to(lower == upper, y.shape).all(axis=1)
    width = np.where(is_point, ar.array(0), np.maximum(far - near, 0))
    return Extent(inside, near, width, (width < far * 1e-4) & ~is_point)


def max_corner_distance(below: Array, above: Array, context: GeometryContext) -> Real:
    """Return the maximum whitened norm of an error that lies between `below` and `above`."""
    ar, k = context.ar, context.k
    if k > MAX_CORNER_MEANS:
        raise ValueError(
            f"with a covariance, the farthest point of a bounded box needs all its corners, and "
            f"the limit is {MAX_CORNER_MEANS} means; there are {k:,}"
        )
    ar.check_operations(3 * k * 2**k * context.count)

    def enumerate_corners(means: range) -> Array:
        sums = ar.full((1, k), 0)
        for i in means:
            column = context.whitening[:, i]
            sums = np.vstack([sums + column * below[i], sums + column * above[i]])
        return np.asarray(sums)

    leading, trailing = enumerate_corners(range(min(k, 12))), enumerate_corners(range(12, k))
    return max(ar.norm(leading + corner).max() for corner in trailing)
