"""The residuals Cy − a of linear hypotheses, in twice the precision where that is needed."""

import copy
from collections.abc import Callable
from functools import cached_property

import numpy as np

from ..._inputs import Array
from ..._progress import track_progress
from ..arithmetic import split_rows
from .context import GeometryContext
from .extent import TOLERANCE
from .linear_system import LinearSystem


class Residuals:
    """Cy − a for a stack of y, with each row's standard error and unit normal. No row is zero."""

    def __init__(self, rows: LinearSystem, context: GeometryContext) -> None:
        self.context, self.ar, self.support = context, context.ar, rows.support
        self.ar.check_operations(2 * (context.count + 2) * len(rows) * len(rows.support))
        self.matrix = rows.to_dense(self.ar.convert(rows.entries))
        self.rhs = self.ar.convert(rows.rhs)
        self.has_rhs = self.rhs.any()
        whitened = context.whiten_rows(self.matrix, rows.support)
        self.errors = self.ar.norm(whitened)
        self.normals = whitened / self.errors[:, None]

    def reduce_rows(
        self, reducer: Callable[[Array], Array], selected: Array | None = None
    ) -> Array:
        """Reduce blocks of residuals, which have a column for each y, to one number for each y.

        If `selected` is given, only those y are used, and float64 uses compensated arithmetic.
        """
        y, size = self.context.y, self.matrix.size
        if selected is None:
            # Blocks are too small for BLAS to start threads, or large enough to amortise them.
            shape = (max(size, 20), 250_000) if size < 2000 else (sum(self.matrix.shape), 10**6)
            parts = (self._compute_direct(y[block]) for block in split_rows(len(y), *shape))
        else:
            blocks = track_progress(split_rows(len(selected), size, 30_000), "measuring distances")
            compute = self._compute_direct if self.ar.is_mpmath else self._compute_compensated
            parts = (compute(y[selected[block]]) for block in blocks)
        return np.concatenate([self.errors[:0], *map(reducer, parts)])

    def reduce_transformed(self, transform: Array, reducer: Callable[[Array], Array]) -> Array:
        """Apply `reduce_rows` to transform @ (Cy − a), with one matrix product for each y."""
        combined = copy.copy(self)
        combined.matrix, combined.rhs = transform @ self.matrix, transform @ self.rhs
        return combined.reduce_rows(reducer)

    def _compute_direct(self, y: Array) -> Array:
        y = y[:, self.support] if len(self.support) < y.shape[1] else y
        # For a few long rows, BLAS spends longer packing a matrix product than computing it.
        is_wide = len(self.matrix) <= min(4, y.shape[1] // 16)
        residual = (y @ self.matrix[:, :, None])[:, :, 0] if is_wide else self.matrix @ y.T
        if self.has_rhs:
            residual -= self.rhs[:, None]
        return np.asarray(residual)

    def rounding_threshold(self) -> float:
        """Return the distance below which rounding in `_compute_direct` may exceed TOLERANCE."""
        gain = (abs(self.matrix).sum(axis=1) / self.errors).max()
        return float(self.context.data.max_magnitude * gain * self.ar.eps / TOLERANCE)

    def _compute_compensated(self, y: Array) -> Array:
        """Compute the residuals by the compensated dot product (Ogita, Rump and Oishi 2005)."""
        matrix, matrix_high, matrix_low = self._split_matrix
        y = np.vstack([y[:, self.support].T, np.ones(len(y))])[:, None, :]
        y_high, y_low = _split_veltkamp(y)
        terms = matrix * y
        error = matrix_high * y_high - terms + matrix_high * y_low + matrix_low * y_high
        error += matrix_low * y_low
        sums = np.cumsum(terms, axis=0)
        added = sums[1:] - sums[:-1]
        error[1:] += (sums[:-1] - (sums[1:] - added)) + (terms[1:] - added)
        return np.asarray(sums[-1] + error.sum(axis=0))

    @cached_property
    def _split_matrix(self) -> tuple[Array, Array, Array]:
        matrix = np.vstack([self.matrix.T, -self.rhs])[:, :, None]
        return matrix, *_split_veltkamp(matrix)


def _split_veltkamp(values: Array) -> tuple[Array, Array]:
    """Split values into a high and a low part whose pairwise products are exact (Veltkamp)."""
    scaled = values * (2.0**27 + 1)
    high = scaled - (scaled - values)
    return high, values - high
