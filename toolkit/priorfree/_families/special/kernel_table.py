"""A costly float64 kernel K(shape, u), tabulated in u as piecewise Chebyshev series.

Each distinct shape, such as a number of degrees of freedom, needs a separate table. Where an octave
holds many shapes, K is tabulated only at Chebyshev points of log(shape), and interpolated between
those tables. This is an accelerator. It is in this package because `Family.log_density` uses it.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.polynomial.polynomial import polyval

from ..._numerics.arithmetic import FLOAT64, Floats, Index, split_blocks
from ..._numerics.grouping import find_unique_rows
from ..._numerics.interpolate.chebyshev import lobatto_rule
from ..._numerics.interpolate.condense import condense
from ..._numerics.interpolate.interpolant import (
    NOT_APPROXIMATED,
    Accuracy,
    Interpolant,
    find_missing,
)
from ..._numerics.interpolate.partitions import Partition

# (a row of shape parameters for each u, u) -> (K, its absolute error)
KernelFunction = Callable[[Floats, Floats], tuple[Floats, Floats]]
# (row, u) -> (K, any derivatives, the absolute error of K)
_LookUp = Callable[[Index, Floats], tuple[Floats, ...]]
_Method = Callable[[Interpolant, Index, Floats], tuple[Floats, ...]]
# Each point's piece, its local coordinate, and d(local)/du.
_Location = tuple[Index, Floats, Floats]

_DEGREE = 12
_NODES = np.arange(_DEGREE + 1)
_LAST_TERM = lobatto_rule(FLOAT64, _DEGREE).to_series[:, -1]
_BLOCK_SIZE = 8000
# Interpolating across shapes makes a look-up slower, so it must save many tables.
_MIN_SHAPES_TO_INTERPOLATE = 64


class _Pieces(Interpolant):
    """The polynomials of one look-up, whose points have already been `located` in them."""

    def __init__(
        self, table: Interpolant, coefficients: Floats, error: Floats, located: _Location
    ) -> None:
        vars(self).update(vars(table), _coefficients=coefficients, _error=error, _child=None)
        self._located = located

    def _locate(self, row: Index, x: Floats) -> _Location:
        return self._located


class _CombinableInterpolant(Interpolant):
    def combine_rows(self, first: Index, basis: Floats, row: Index, u: Floats) -> Interpolant:
        """Combine the 13 rows from `first[row]` with the weights `basis[row]`, for the points `u`.

        The coefficients are combined once for each distinct row and cell, so that a point costs one
        polynomial and not 13. The error includes the last Chebyshev term in the shape.
        """
        cell, local, scale = self._cells.locate(u)
        point, inverse = find_unique_rows([row * self._cells.count + cell])
        nodes = (first[row[point], None] + _NODES).ravel()
        piece = self._locate(nodes, u[point].repeat(len(_NODES)))[0].reshape(len(point), -1)
        at_nodes = self._coefficients.T[piece]
        coefficients = (basis[row[point], None] @ at_nodes)[:, 0].T.copy()
        last_term = _LAST_TERM @ at_nodes
        error = 2 * self._error[piece].max(axis=1) + np.abs(
            polyval(local[point], last_term.T, False)
        )
        # A point outside every cell is located in the nearest one.
        inverse[~(np.abs(local) <= 1 + 1e-9)] = len(point)
        error = np.append(np.where(error == error, error, NOT_APPROXIMATED), NOT_APPROXIMATED)
        return _Pieces(self, coefficients, error, (inverse, local, scale))


class KernelTable:
    """`shapes` has a distinct row for each kernel. K must be analytic in the log of column 0.

    `row` arguments index `self.shapes`, which holds those rows and then the Chebyshev points.
    """

    def __init__(self, function: KernelFunction, shapes: Floats, cells: Partition) -> None:
        self._function, self.shapes, self._rule = function, shapes, lobatto_rule(FLOAT64, _DEGREE)
        self._tabulated = np.arange(len(shapes))
        self._first_node: Index | None = None
        accuracy = Accuracy(13, 1e-14, 1e-14, margin=2)
        self._table = table = _CombinableInterpolant(self._evaluate, cells, accuracy)
        self.values: _LookUp = table.values
        self.derivatives: _LookUp = table.derivatives
        if len(shapes) >= _MIN_SHAPES_TO_INTERPOLATE:
            self._add_shape_nodes()

    def _evaluate(self, row: Index, u: Floats) -> tuple[Floats, Floats]:
        return self._function(self.shapes[self._tabulated[row]], u)

    def _add_shape_nodes(self) -> None:
        """Append Chebyshev points to `shapes` in each dense octave, and look up through them."""
        shapes = self.shapes
        octave, fraction = np.divmod(np.log2(shapes[:, 0].clip(max=1e300)), 1)
        first, band = find_unique_rows([octave, *shapes.T[1:]])
        dense = np.bincount(band) >= _MIN_SHAPES_TO_INTERPOLATE
        if not dense.any():
            return
        nodes = shapes[first[dense]].repeat(len(_NODES), axis=0)
        nodes[:, 0] = 2 ** (octave[first[dense], None] + (self._rule.nodes + 1) / 2).ravel()
        self.shapes = np.vstack([shapes, nodes])
        # The index of each row's first Chebyshev point, or 0 if the row is tabulated directly.
        start = np.where(dense, len(shapes) + (np.cumsum(dense) - 1) * len(_NODES), 0)
        self._first_node = np.append(start[band], np.zeros(len(nodes), dtype=np.intp))
        self._tabulated = np.flatnonzero(self._first_node == 0)
        self._table_row = np.cumsum(self._first_node == 0) - 1
        self._basis = np.cos(np.arccos(2 * fraction - 1)[:, None] * _NODES) @ self._rule.to_series.T
        self._first_row = self._table_row[self._first_node]
        self.values = partial(self._interpolate_shapes, Interpolant.values)
        self.derivatives = partial(self._interpolate_shapes, Interpolant.derivatives)

    def _interpolate_shapes(self, method: _Method, row: Index, u: Floats) -> tuple[Floats, ...]:
        """Apply `method` to each row's own table, or to the combination of its nodes' tables."""
        assert self._first_node is not None
        row = np.broadcast_to(row, len(u))
        first = self._first_node[row]
        direct, interpolated = np.flatnonzero(first == 0), np.flatnonzero(first)
        direct_values = method(self._table, self._table_row[row[direct]], u[direct])
        outputs = np.empty((len(direct_values), len(u)))
        outputs[:, direct] = direct_values
        for block in split_blocks(len(interpolated), _BLOCK_SIZE):
            part = interpolated[block]
            points = row[part], u[part]
            pieces = self._table.combine_rows(self._first_row, self._basis, *points)
            outputs[:, part] = values = method(pieces, *points)
            if (part := part[find_missing(values[-1])]).size:
                # Some node's cell is subdivided, so combine the values and not the coefficients.
                nodes = self._first_row[row[part], None] + _NODES
                at_nodes = np.array(method(self._table, nodes.ravel(), u[part].repeat(len(_NODES))))
                at_nodes = at_nodes.reshape(len(outputs), len(part), -1)
                outputs[:-1, part] = np.einsum("kij,ij->ki", at_nodes[:-1], self._basis[row[part]])
                outputs[-1, part] = 2 * at_nodes[-1].max(axis=1) + np.abs(at_nodes[0] @ _LAST_TERM)
        return tuple(outputs)

    def condense_terms(self, row: Index, a: Floats, width: float) -> tuple[Index, Floats, Floats]:
        """Return a few rows, multipliers and weights with the same Σ K(row, a·x) for every x.

        K(a·x) is analytic in a strip around log |a|, so one grid of cells serves all x. `width`
        is that of a cell, and must suit the strip. `row` may be one value for all, and `a` is
        overwritten.
        """
        weights = None
        if self._first_node is not None:
            first = self._first_node[row]
            direct, interpolated = first == 0, first > 0
            weights = np.append(np.ones(np.count_nonzero(direct)), self._basis[row[interpolated]])
            a = np.append(a[direct], a[interpolated].repeat(len(_NODES)))
            row = self._table_row[np.append(row[direct], first[interpolated, None] + _NODES)]
        group, logs = row * 2 + (a < 0 if a.min() < 0 else 0), a
        for block in split_blocks(len(a)):
            np.log(np.abs(a[block]) + 1e-60, out=logs[block])
        # A first pass on narrow cells needs few moments of the many points.
        cells = (int(group.max()) + 1) * np.ptp(logs[:: 1 + len(a) // 1000]) / width
        for parts, degree in ((256, 3), (24, 5)):
            if len(a) > 32 * max(cells, 1) * parts:
                group, logs, weights = condense(group, logs, weights, width / parts, degree)
                break
        group, logs, weights = condense(group, logs, weights, width, 13)
        return self._tabulated[group // 2], np.exp(logs) * (1 - 2 * (group % 2)), weights

    def is_worth_condensing(self, term_count: int) -> bool:
        """Compare the look-ups for the terms with the 200 or so points that each table keeps."""
        look_ups = term_count * (1 if self._first_node is None else len(_NODES))
        return look_ups >= 200 * len(self._tabulated)
