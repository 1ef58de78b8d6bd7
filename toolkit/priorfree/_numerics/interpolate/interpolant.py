"""Piecewise Chebyshev interpolation of expensive float64 functions, fitted on demand."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arithmetic import FLOAT64, Floats, Index, clip, split_blocks
from ..optimise.search import ValueAndDerivatives
from .chebyshev import lobatto_rule, series_to_powers
from .partitions import Partition, even_partition

# (row, x) -> (value, absolute error)
Tabulated = Callable[[Index, Floats], tuple[Floats, Floats]]

# The error bound of a value that no approximation covers. See `find_missing`.
NOT_APPROXIMATED = np.inf
# The index of the placeholder piece of every cell that has not been fitted yet.
_UNBUILT = 0
_DERIVATIVE_BLOCK_SIZE = 1500
_MAX_LOCAL = 1 + 1e-9


class Accuracy(NamedTuple):
    """The degree and tolerances of the polynomials, and when they are worth fitting."""

    degree: int
    absolute: float
    relative: float
    fit_threshold: int = 0  # a cell is fitted only if a call has more points than this in it
    split_threshold: int = 0  # rejected cells are subdivided only for more points than this
    depth: int = 6  # the maximum number of subdivisions
    span: tuple[float, float] = (-np.inf, np.inf)  # no cell outside this range is prefetched
    margin: int = 0  # the number of cells prefetched on each side of a row's first cells


class Nodes(NamedTuple):
    """Points at which to evaluate the function. Pass its values and errors there to `fit`."""

    row: Index
    x: Floats
    fit: Callable[[Floats, Floats], None]


class Interpolant:
    """One function of x for each row, as a Chebyshev interpolant on each cell of a partition.

    A slot is a (row, cell) pair, and a piece is the polynomial fitted to a slot on first use. A
    piece is rejected, and its cell split in four, if its last two Chebyshev coefficients exceed the
    tolerance. Points that no accepted piece covers are `NOT_APPROXIMATED`.

    Without a `function`, the caller fits the cells, by looping over `find_nodes`.
    """

    def __init__(self, function: Tabulated | None, cells: Partition, accuracy: Accuracy) -> None:
        self._function, self._cells, self._accuracy = function, cells, accuracy
        self.nodes_per_row = cells.count * (accuracy.degree + 1)
        self._piece_of_slot = np.zeros(0, dtype=np.intp)
        self._rule, self._piece_count = lobatto_rule(FLOAT64, accuracy.degree), 1
        self._slot_of_piece, self._is_rejected = np.zeros(1, np.intp), np.zeros(1, bool)
        self._coefficients = np.zeros((accuracy.degree + 1, 1))
        self._error = np.array([NOT_APPROXIMATED])
        order = np.arange(2.0, accuracy.degree + 1)
        self._derivative_factors = np.array([order**0, order, order * (order - 1)])
        # Its rows are this one's pieces, each split in four cells. The first rejection creates it.
        self._child: Interpolant | None = None

    @property
    def has_pieces(self) -> bool:
        return self._piece_count > 1

    def values(self, row: Index, x: Floats) -> tuple[Floats, Floats]:
        """Evaluate by Horner's rule. Return the values and their absolute errors."""
        piece, local, _ = self._locate(row, x)
        value = self._coefficients[-1].take(piece, mode="clip")
        for coefficients in self._coefficients[-2::-1]:
            value *= local
            value += coefficients.take(piece, mode="clip")
        error = self._error.take(piece, mode="clip")
        if self._child and self._child.has_pieces and (redo := self._find_rejected(piece)).size:
            value[redo], error[redo] = self._child.values(piece[redo], local[redo])
        return value, error

    def derivatives(self, row: Index, x: Floats) -> ValueAndDerivatives:
        """Evaluate the polynomials and their first two derivatives."""
        piece, local, scale = self._locate(row, x)
        value, slope, curvature = stacked = np.empty((3, len(x)))
        for block in split_blocks(len(x), _DERIVATIVE_BLOCK_SIZE):
            terms, z = self._coefficients.take(piece[block], axis=1, mode="clip"), local[block]
            # f, f′ and f″ are sums of the same terms c_k z^(k−2), times 1, k and k(k − 1).
            terms[3:] *= _compute_powers(z, self._accuracy.degree - 2)
            stacked[:, block] = self._derivative_factors @ terms[2:]
            value[block] = terms[0] + z * (terms[1] + z * value[block])
            slope[block] = terms[1] + z * slope[block]
        error = self._error.take(piece, mode="clip")
        if self._child and self._child.has_pieces and (redo := self._find_rejected(piece)).size:
            refined = self._child.derivatives(piece[redo], local[redo])
            value[redo], slope[redo], curvature[redo], error[redo] = refined
        if self._cells.nonlinearity:
            curvature -= self._cells.nonlinearity * slope
        stacked[1:] *= scale
        curvature *= scale
        return ValueAndDerivatives(value, slope, curvature, error)

    def find_nodes(self, row: Index, x: Floats) -> Nodes | None:
        """Return the nodes of the next cells to fit for these points, or None if none is left."""
        slot, local, _ = self._find_slots(row, x)
        return self._find_next_nodes(slot, self._get_pieces(slot, local), local)

    def prefetch(self, row: Index, x: Floats) -> None:
        """Fit exactly the cells that contain these points, with one call of the function."""
        assert self._function is not None
        slot = np.unique(self._find_slots(row, x)[0])
        if (slot := slot[self._piece_of_slot[slot] == _UNBUILT]).size:
            nodes = self._make_nodes(slot)
            nodes.fit(*self._function(nodes.row, nodes.x))

    def find_all_nodes(self, row_count: int) -> Nodes:
        """Return the nodes of every cell of the first rows. No cell may have been fitted yet."""
        self._piece_of_slot = _reserve(self._piece_of_slot, row_count * self._cells.count)
        return self._make_nodes(np.arange(row_count * self._cells.count))

    def _make_nodes(self, slot: Index) -> Nodes:
        row, cell = np.divmod(slot, self._cells.count)
        x = self._cells.point(cell[:, None], self._rule.nodes)
        return Nodes(row.repeat(x.shape[1]), x.ravel(), partial(self._fit_slots, slot))

    def _locate(self, row: Index, x: Floats) -> tuple[Index, Floats, Floats]:
        """Fit the points' cells. Return each point's piece, local coordinate and d(local)/dx."""
        slot, local, scale = self._find_slots(row, x)
        piece = self._get_pieces(slot, local)
        while self._function and (nodes := self._find_next_nodes(slot, piece, local)):
            nodes.fit(*self._function(nodes.row, nodes.x))
            piece = self._get_pieces(slot, local)
        return piece, local, scale

    def _find_slots(self, row: Index, x: Floats) -> tuple[Index, Floats, Floats]:
        slot, local, scale = self._cells.locate(x)
        if last_row := int(row[0] if len(row) == 1 else row.max(initial=0)):
            slot += row * self._cells.count
        self._piece_of_slot = _reserve(self._piece_of_slot, (last_row + 1) * self._cells.count)
        return slot, local, scale

    def _get_pieces(self, slot: Index, local: Floats) -> Index:
        piece = self._piece_of_slot.take(slot, mode="clip")
        if not self._cells.is_exhaustive and not np.abs(local).max(initial=0) <= _MAX_LOCAL:
            piece[np.abs(local) > _MAX_LOCAL] = _UNBUILT
        return piece

    def _find_next_nodes(self, slot: Index, piece: Index, local: Floats) -> Nodes | None:
        """Look for unbuilt slots at this level, and then among the quarters of rejected pieces."""
        count, min_points = self._cells.count, self._accuracy.split_threshold
        if not piece.all() and (selected := self._select_slots(slot)).size:
            return self._make_nodes(selected)
        if self._child is None or len(rows := self._find_rejected(piece)) <= min_points:
            return None
        if (nodes := self._child.find_nodes(piece[rows], local[rows])) is None:
            return None
        row, cell = np.divmod(self._slot_of_piece[nodes.row], count)
        return Nodes(row, self._cells.point(cell, nodes.x), nodes.fit)

    def _find_rejected(self, piece: Index) -> Index:
        return np.flatnonzero(self._is_rejected.take(piece, mode="clip"))

    def _select_slots(self, slot: Index) -> Index:
        """Select the unbuilt slots that hold enough points, and their neighbours to prefetch."""
        count, margin = self._cells.count, self._accuracy.margin
        first, stop = slot.min() // count * count, (slot.max() // count + 1) * count
        unbuilt = (self._piece_of_slot[first:stop] == _UNBUILT).reshape(-1, count)
        point_counts = np.bincount(slot - first, minlength=stop - first).reshape(-1, count)
        selected = unbuilt & (point_counts > self._accuracy.fit_threshold)
        if margin:
            # A search will soon need the neighbours, and one large call costs less than two.
            row, cell = np.nonzero(selected)
            radius = np.where(unbuilt.all(axis=1), margin, 2)[row, None]
            offsets = clip(np.arange(-margin, margin + 1), -radius, radius)
            span = clip(self._cells.edges.searchsorted(self._accuracy.span) - [0, 1], 0, count - 1)
            selected[row[:, None], clip(cell[:, None] + offsets, *span)] = True
        return np.flatnonzero(selected & unbuilt) + int(first)

    def _fit_slots(self, slot: Index, values: Floats, errors: Floats) -> None:
        """Interpolate the values at each slot's Chebyshev-Lobatto nodes, and store the pieces."""
        accuracy, cell = self._accuracy, slot % self._cells.count
        values, noise = values.reshape(len(slot), -1), errors.reshape(len(slot), -1).max(axis=1)
        # Subtract the middle value, so that a large constant adds no rounding to the derivatives.
        offset = values[:, accuracy.degree // 2]
        series = (values - offset[:, None]) @ self._rule.to_series
        series[:, 0] += offset
        magnitude, tail = np.abs(values), np.abs(series[:, -2:]).sum(axis=1)
        # Both the values and the nodes are rounded.
        max_abs_x = 1 + np.abs(self._cells.middle * self._cells.scale)[cell]
        noise += FLOAT64.eps * (2 * magnitude.max(axis=1) + max_abs_x * np.ptp(values, axis=1))
        tolerance = accuracy.absolute + accuracy.relative * magnitude.min(axis=1)
        accepted = (tail <= tolerance + noise) & np.isfinite(noise)
        if accuracy.depth and not (self._child or accepted.all()):
            finer = accuracy._replace(depth=accuracy.depth - 1, margin=0)
            self._child = Interpolant(None, even_partition(-1, 1, 4), finer)
        coefficients = np.where(accepted[:, None], series, 0.0) @ series_to_powers(accuracy.degree)
        new = slice(self._piece_count, self._piece_count + len(slot))
        self._piece_count = new.stop
        self._slot_of_piece = _reserve(self._slot_of_piece, new.stop)
        self._coefficients = _reserve(self._coefficients, new.stop)
        self._error = _reserve(self._error, new.stop)
        self._is_rejected = _reserve(self._is_rejected, new.stop)
        self._piece_of_slot[slot] = np.arange(new.start, new.stop)
        self._is_rejected[new] = ~accepted
        self._slot_of_piece[new], self._coefficients[:, new] = slot, coefficients.T
        # If the coefficients decay slowly, the last two underestimate the truncation error.
        decay_ratio = np.fmin(tail / np.abs(series[:, -4:-2]).sum(axis=1), 1)
        truncation = tail + 8 * decay_ratio * np.maximum(tail - noise, 0)
        self._error[new] = np.where(accepted, truncation + 1.5 * noise, NOT_APPROXIMATED)


def find_missing(errors: Floats) -> Index:
    """Return the indices of the values that are `NOT_APPROXIMATED`."""
    return np.flatnonzero(errors == NOT_APPROXIMATED)


def fill_missing(
    values: Floats, errors: Floats, function: Tabulated, row: Index, x: Floats
) -> tuple[Floats, Floats]:
    """Evaluate `function` directly, in place, where `values` are `NOT_APPROXIMATED`."""
    if (missing := find_missing(errors)).size:
        values[missing], errors[missing] = function(row[missing], x[missing])
    return values, errors


def _compute_powers(x: Floats, count: int) -> Floats:
    """Return the rows x, x², …, x^count, doubling their number with each NumPy call."""
    powers = np.empty((count, len(x)))
    powers[0], n = x, 1
    while n < count:
        np.multiply(powers[: min(n, count - n)], powers[n - 1], out=powers[n : 2 * n])
        n *= 2
    return powers


def _reserve(array: NDArray[Any], length: int) -> NDArray[Any]:
    """Zero-pad the last axis to at least `length`, doubling it for amortised linear cost."""
    capacity = array.shape[-1]
    if length <= capacity:
        return array
    larger = np.zeros((*array.shape[:-1], max(length, 2 * capacity)), dtype=array.dtype)
    larger[..., :capacity] = array
    return larger
