"""The distance to an affine subspace CM = a (Theorem 2)."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from ..._inputs import Array
from ..._numerics.arithmetic import split_blocks
from ..arithmetic import MpmathArithmetic
from .context import GeometryContext
from .extent import TOLERANCE, Extent, make_full_extent
from .linear_system import MAX_DENSE, LinearSystem, make_difference_matrix, parse_system
from .residuals import Residuals

# A row this close to the span of the others, relative to its length, is redundant.
RANK_TOLERANCE = 1e-12
# From this many rows, testing for a structure with a linear-time distance saves time.
MIN_STRUCTURED_ROWS = 32
INCONSISTENT = (
    "the hypothesis is empty: its equalities are inconsistent (row {} contradicts others)"
)
MAX_RANK = 4000
MAX_CONDITION = 1e6


class Groups(NamedTuple):
    """Means that are equal within each group. `indices` lists the groups consecutively."""

    indices: Array | slice
    starts: Array


class AffineSubspace:
    """CM = a. Its maximum distance is infinite even if it is a single point, as in Example 1."""

    def __init__(self, system: LinearSystem) -> None:
        nonzero = np.flatnonzero(system.nonzero_counts)
        if np.any(violated := (system.nonzero_counts == 0) & (system.rhs.values != 0)):
            raise ValueError(INCONSISTENT.format(violated.argmax()))
        self._rows = rows = system if len(nonzero) == len(system) else system[nonzero]
        self._groups = _find_groups(rows)
        self._fixes_means = len(rows) >= MIN_STRUCTURED_ROWS and np.all(rows.nonzero_counts == 1)
        if len(rows) and self._groups is None:
            reduce = _drop_repeated_rows if self._fixes_means else _select_independent_rows
            self._rows = reduce(rows, nonzero)

    @cached_property
    def independent(self) -> LinearSystem:
        """A minimal set of rows that defines the subspace."""
        if self._groups is None:
            return self._rows
        indices, starts = np.asarray(self._groups.indices), self._groups.starts
        linked = np.setdiff1d(np.arange(len(indices)), starts)
        k = self._rows.matrix.shape[1]
        return parse_system(make_difference_matrix(indices[linked - 1], indices[linked], k), 0)

    def extent(self, context: GeometryContext) -> Extent:
        if not len(self._rows):
            return make_full_extent(context)
        if context.covariance is None and self._groups is not None:
            return _make_extent(distance_to_groups(self._groups, context))
        if context.covariance is None and self._fixes_means:
            return _fixed_means_extent(self._rows, context)
        return _general_extent(self.independent, context)


def all_equal_extent(context: GeometryContext) -> Extent:
    if (k := context.k) == 1:
        return make_full_extent(context)
    if context.covariance is not None:
        matrix = make_difference_matrix(np.arange(k - 1), np.arange(1, k), k)
        return _general_extent(parse_system(matrix, 0), context)
    return _make_extent(distance_to_groups(Groups(slice(None), np.zeros(1, int)), context))


def _make_extent(near: Array, is_inaccurate: Array | bool = False) -> Extent:
    return Extent(np.zeros(len(near), bool), near, None, is_inaccurate)


def _find_groups(rows: LinearSystem) -> Groups | None:
    """If there are many rows and each equates two means, return their connected components."""
    if len(rows) < MIN_STRUCTURED_ROWS or not rows.has_two_term_rows:
        return None
    data = rows.entries.values if rows.entries.exact is None else rows.entries.exact
    from scipy.sparse.csgraph import connected_components

    k, pairs, data = rows.matrix.shape[1], rows.matrix.indices.reshape(-1, 2), data.reshape(-1, 2)
    group = np.arange(k)
    # Groups are new a block of rows at a time, since most rows of a large graph add nothing.
    for block in split_blocks(len(rows), max(2 * k, 20_000)):
        if np.any(data[block, 0] != -data[block, 1]):
            return None
        first, second = group[pairs[block, 0]], group[pairs[block, 1]]
        if len(new := np.flatnonzero(first != second)):
            graph = sparse.coo_array((np.ones(len(new)), (first[new], second[new])), shape=(k, k))
            group = connected_components(graph, directed=False)[1][group]
    indices = rows.support[np.argsort(group[rows.support], kind="stable")]
    return Groups(indices, np.flatnonzero(np.diff(group[indices], prepend=-1)))


def distance_to_groups(groups: Groups, context: GeometryContext) -> Array:
    """Return √t_y for uncorrelated errors: the root of the weighted within-group sum of squares."""
    context.ar.check_operations(10 * context.count * context.k)
    y, scale, starts = context.y[:, groups.indices], context.scale[groups.indices], groups.starts
    sizes = np.diff(starts, append=len(scale))

    def expand(per_group: Array) -> Array:
        return per_group if len(starts) == 1 else np.repeat(per_group, sizes, axis=-1)

    weights = (expand(np.minimum.reduceat(scale, starts)) / scale) ** 2
    # Subtracting each group's most precise estimate removes any common offset exactly.
    references = np.flatnonzero(weights == 1)
    deviations = y - expand(y[:, references[np.searchsorted(references, starts)]])
    if len(starts) == 1:
        sums = deviations @ weights[:, None]
    else:
        sums = np.add.reduceat(deviations * weights, starts, axis=1)
    deviations -= expand(sums / np.add.reduceat(weights, starts))
    deviations /= scale
    return context.ar.norm(deviations)


def _drop_repeated_rows(rows: LinearSystem, row_numbers: Array) -> LinearSystem:
    """Deduplicate rows that each fix one mean. `row_numbers` identify rows in error messages."""
    _, first, inverse = np.unique(rows.matrix.indices, return_index=True, return_inverse=True)
    with np.errstate(all="ignore"):
        values = rows.rhs.values / rows.entries.values
        violated = abs(values - values[first][inverse]) > RANK_TOLERANCE * abs(values)
    if violated.any():
        raise ValueError(INCONSISTENT.format(row_numbers[violated.argmax()]))
    return rows[first]


def _fixed_means_extent(rows: LinearSystem, context: GeometryContext) -> Extent:
    ar, means = context.ar, rows.matrix.indices
    ar.check_operations(6 * context.count * len(rows))
    values, scale = ar.convert(rows.rhs) / ar.convert(rows.entries), context.scale[means]
    near = ar.norm((context.y[:, means] - values) / scale)
    rounded = (values / scale)[None] * (abs(rows.entries.values) != 1)
    return _make_extent(near, near * TOLERANCE < ar.norm(rounded) * ar.eps)


def _select_independent_rows(rows: LinearSystem, row_numbers: Array) -> LinearSystem:
    """Select a row basis by pivoted QR, on one dense batch of rows at a time."""
    count, means = len(rows), len(rows.support)
    size = min(count, 2 * means)
    if min(count, means) > MAX_RANK or min(count, 3 * means) * means > MAX_DENSE:
        raise ValueError(
            f"C has {count:,} rows over {means:,} means; the limit is {MAX_RANK:,} for the smaller "
            f"of those and {MAX_DENSE:,} for their product, unless each row equates two means "
            "or each fixes one"
        )
    if count == 1:
        return rows
    matrix, rhs = rows.equilibrate()
    rng = np.random.default_rng(0)
    selected, pending = np.zeros(0, int), rng.permutation(count)
    while len(pending):
        batch, pending = np.append(selected, pending[:size]), pending[size:]
        dense = matrix[batch].toarray()
        basis, r_factor, order = linalg.qr(dense.T, mode="economic", pivoting=True)
        rank = np.count_nonzero(abs(np.diag(r_factor)) > RANK_TOLERANCE)
        selected, basis, r_factor = batch[order[:rank]], basis[:, :rank], r_factor[:rank, :rank]
        # A row outside the current span is almost surely not orthogonal to a random direction in
        # the span's orthogonal complement.
        probes = rng.normal(size=(means, 4))
        for _ in range(2):
            probes -= basis @ (basis.T @ probes)
        pending = pending[abs(matrix @ probes).max(axis=1)[pending] > RANK_TOLERANCE]
    if rank < count and rhs.any():
        point = np.zeros(means)
        for _ in range(2):
            residual = (rhs - matrix @ point)[selected]
            point += basis @ linalg.solve_triangular(r_factor, residual, trans="T")
        allowed = RANK_TOLERANCE * (abs(matrix) @ abs(point) + abs(point).max() / 100)
        if np.any(violated := abs(matrix @ point - rhs) > allowed):
            raise ValueError(INCONSISTENT.format(row_numbers[violated.argmax()]))
    return rows[np.sort(selected)]


def _general_extent(rows: LinearSystem, context: GeometryContext) -> Extent:
    """Compute the square root of Gong's t_y, for independent rows."""
    ar = context.ar
    ar.check_operations(len(rows) ** 2 * (4 * len(rows.support) + 2 * context.count))
    residuals = Residuals(rows, context)
    normals, errors = residuals.normals, residuals.errors
    if isinstance(ar, MpmathArithmetic):
        # The normal equations square the condition number, which unequal scales can make large.
        with ar.context.extraprec(2 * ar.exponent_range(context.scale)):
            form = ar.solve(normals @ normals.T, np.diag(1 / errors)) / errors[:, None]
            squares = residuals.reduce_rows(lambda block: (block * (form @ block)).sum(axis=0))
        return _make_extent(ar.sqrt(squares))
    inverse, singular = linalg.lapack.dtrtri(np.linalg.qr(normals.T, mode="r"))
    condition = np.inf if singular else ar.norm(inverse).max()
    if not condition < MAX_CONDITION:
        return _make_extent(ar.broadcast(context.count, 0), is_inaccurate=True)
    whitening = inverse.T / errors
    near = residuals.reduce_transformed(whitening, lambda whitened: ar.norm(whitened.T))
    cancelled = np.flatnonzero(near < condition * residuals.rounding_threshold())
    near[cancelled] = residuals.reduce_rows(lambda block: ar.norm(block.T @ whitening.T), cancelled)
    return _make_extent(near)
