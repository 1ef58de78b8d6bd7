"""Linear inequalities: a half-space (Theorem 3) or any polyhedron, with its exact geometry."""

from fractions import Fraction
from functools import cached_property

import numpy as np

from ..._inputs import Array
from ..arithmetic import split_rows
from .boxes import box_extent
from .context import GeometryContext
from .extent import TOLERANCE, Extent, make_full_extent
from .linear_system import MAX_DENSE, LinearSystem
from .orderings import find_ordering, ordering_extent
from .projection import EMPTY_MESSAGE, is_clearly_empty, is_clearly_unbounded, projection_distances
from .residuals import Residuals
from .vertices import enumerate_vertices

MAX_ENTRIES = 4_000_000
# Scales or coefficients further apart than this can make facets parallel to within rounding.
MAX_SCALE_RATIO = 1e8


class Polyhedron:
    """CM ≤ a in every row."""

    def __init__(self, system: LinearSystem) -> None:
        if np.any((system.nonzero_counts == 0) & (system.rhs.values < 0)):
            raise ValueError(EMPTY_MESSAGE)
        self._rows = rows = system[np.flatnonzero(system.nonzero_counts)]
        self._is_box = bool(np.all(rows.nonzero_counts == 1))
        if self._is_box:
            with np.errstate(all="ignore"):
                lower, upper = _compute_bounds(rows, rows.entries.values, rows.rhs.values)
                crossed = lower - upper > 1e-15 * abs(upper)
            if crossed.any():
                raise ValueError(EMPTY_MESSAGE)
        self._ordering = find_ordering(rows)
        if not self._is_box and self._ordering is None:
            _check_size(rows)
            if len(rows) > 1 and is_clearly_empty(*self._equilibrated):
                raise ValueError(EMPTY_MESSAGE)

    @cached_property
    def _equilibrated(self) -> tuple[Array, Array]:
        matrix, rhs = self._rows.equilibrate()
        return matrix.toarray(), rhs

    @cached_property
    def _vertices(self) -> Array | None:
        """The exact vertices, or None if the region is unbounded."""
        rows, k = self._rows, self._rows.matrix.shape[1]
        if len(rows) <= k or len(rows.support) < k:
            return None
        return None if is_clearly_unbounded(self._equilibrated[0]) else enumerate_vertices(rows)

    def contains(self, context: GeometryContext) -> Array:
        """Return whether each y is inside, without projecting those that are not."""
        if self._is_box or self._ordering is not None or not len(self._rows):
            return self.extent(context).inside
        return _compute_max_residual(Residuals(self._rows, context)) <= 0

    def extent(self, context: GeometryContext) -> Extent:
        if not len(self._rows):
            return make_full_extent(context)
        if self._is_box:
            return _box_rows_extent(self._rows, context)
        if self._ordering is not None:
            is_float64_diagonal = context.covariance is None and not context.ar.is_mpmath
            if is_float64_diagonal and _is_well_scaled(self._rows, context):
                return ordering_extent(self._ordering, context)
            _check_size(self._rows)
        vertices = self._vertices
        if vertices is not None and len(vertices) == 1:
            point = np.broadcast_to(context.ar.array(vertices), context.y.shape)
            return _rounded_box_extent(point, point, context)
        inside, near = _distance_to_boundary(self._rows, context)
        if vertices is None:
            return Extent(inside, near)
        far = _max_vertex_distance(vertices, context)
        width = np.maximum(far - near, 0)
        return Extent(inside, near, width, width < far * 1e-4)


def _check_size(rows: LinearSystem) -> None:
    if len(rows) * len(rows.support) > (MAX_ENTRIES if len(rows) > 1 else MAX_DENSE):
        raise ValueError(
            f"C has {len(rows):,} rows over {len(rows.support):,} means; the limit for their "
            f"product is {MAX_ENTRIES:,}, unless each row bounds a single mean, or the rows are "
            "one ordering of uncorrelated means"
        )


def _compute_bounds(rows: LinearSystem, entries: Array, rhs: Array) -> tuple[Array, Array]:
    """Return the bounds of the box defined by rows that each involve one mean."""
    k, means, ratios = rows.matrix.shape[1], rows.matrix.indices, rhs / entries
    lower, upper = np.full(k, -np.inf, ratios.dtype), np.full(k, np.inf, ratios.dtype)
    np.maximum.at(lower, means[entries < 0], ratios[entries < 0])
    np.minimum.at(upper, means[entries > 0], ratios[entries > 0])
    return lower, upper


def _box_rows_extent(rows: LinearSystem, context: GeometryContext) -> Extent:
    ar = context.ar
    lower, upper = _compute_bounds(rows, ar.convert(rows.entries), ar.convert(rows.rhs))
    lower, upper = ar.array(np.minimum(lower, upper)), ar.array(upper)
    exact = np.all((abs(rows.entries.values) == 1) | (rows.rhs.values == 0))
    return (box_extent if exact else _rounded_box_extent)(lower, upper, context)


def _rounded_box_extent(lower: Array, upper: Array, context: GeometryContext) -> Extent:
    """Compute a box's extent, marking it inaccurate where rounding of the bounds matters."""
    extent = box_extent(lower, upper, context)
    if context.ar.is_mpmath:
        return extent
    size = np.maximum(*(np.nan_to_num(abs(bound), posinf=0) for bound in (lower, upper)))
    threshold = (size / context.scale).max() * context.ar.eps / TOLERANCE
    small = False if extent.width is None else (extent.width > 0) & (extent.width < threshold)
    is_inaccurate = extent.is_inaccurate | small | (extent.near < threshold)
    return extent._replace(is_inaccurate=is_inaccurate)


def _compute_max_residual(residuals: Residuals) -> Array:
    """Return the maximum over rows of (Cy − a) / standard error, for each y."""

    def maximise_rows(residual: Array) -> Array:
        return np.asarray((residual / residuals.errors[:, None]).max(axis=0))

    signed = residuals.reduce_rows(maximise_rows)
    if not residuals.ar.is_mpmath:
        cancelled = np.flatnonzero(abs(signed) < residuals.rounding_threshold())
        signed[cancelled] = residuals.reduce_rows(maximise_rows, cancelled)
    return signed


def _distance_to_boundary(rows: LinearSystem, context: GeometryContext) -> tuple[Array, Array]:
    """Return whether each y is inside, and its distance, which is NaN where float64 fails."""
    ar, residuals = context.ar, Residuals(rows, context)
    normals = residuals.normals

    def project_rows(residual: Array) -> Array:
        return projection_distances(normals, (residual / residuals.errors[:, None]).T, ar)

    signed = _compute_max_residual(residuals)
    inside, near = signed <= 0, abs(signed)
    if len(rows) > 1:
        outside = np.flatnonzero(~inside)
        ar.check_operations(len(outside) * normals.size * min(normals.shape) ** 2)
        if ar.is_mpmath or _is_well_scaled(rows, context):
            near[outside] = residuals.reduce_rows(project_rows, outside)
        else:
            near[outside] = np.nan
    return inside, near


def _is_well_scaled(rows: LinearSystem, context: GeometryContext) -> bool:
    """Return whether the scales and coefficients keep the facets distinct in float64."""
    scale = context.scale[rows.support]
    anisotropy = 1 if context.covariance is None else context.covariance.condition**0.5
    if scale.max() * anisotropy >= MAX_SCALE_RATIO * scale.min():
        return False
    # A tiny float coefficient may be rounding error, but a tiny exact one is intended.
    if rows.entries.exact is None:
        return True
    sizes, starts = abs(rows.entries.values), rows.matrix.indptr[:-1]
    ratios = np.maximum.reduceat(sizes, starts) / np.minimum.reduceat(sizes, starts)
    return bool(ratios.max() < MAX_SCALE_RATIO)


def _max_vertex_distance(vertices: Array, context: GeometryContext) -> Array:
    """Return the distance to the farthest point, which is a vertex because the norm is convex."""
    ar = context.ar
    ar.check_operations(4 * context.count * vertices.size)
    # Subtracting a vertex exactly avoids cancellation for a region far from the origin.
    origin = vertices[0].astype(float)
    vertices = context.whiten(ar.array(vertices - [Fraction(value) for value in origin]))
    y = context.whiten(context.y - origin)
    lengths = (
        ar.norm((vertices - y[block, None]).reshape(-1, context.k))
        for block in split_rows(len(y), vertices.size)
    )
    return np.concatenate([block.reshape(-1, len(vertices)).max(axis=1) for block in lengths])
