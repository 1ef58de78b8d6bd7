"""The system CM = a or CM ≤ a, parsed from a dense or sparse matrix."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from ..._inputs import MAX_MAGNITUDE, Array, Labels, Numbers, parse_numbers

# Entries of the largest dense array built from a matrix.
MAX_DENSE = 20_000_000


@dataclass(frozen=True)
class LinearSystem:
    """C in CSR format with no stored zeros, and a. `entries` is C's data without rounding."""

    matrix: Any
    entries: Numbers
    rhs: Numbers
    labels: Labels | None = None

    def __len__(self) -> int:
        return int(self.matrix.shape[0])

    @cached_property
    def nonzero_counts(self) -> Array:
        """The number of means that each row involves."""
        return np.asarray(np.diff(self.matrix.indptr))

    @cached_property
    def support(self) -> Array:
        """The indices of the means that any row involves."""
        involved = np.zeros(self.matrix.shape[1], bool)
        involved[self.matrix.indices] = True
        return np.flatnonzero(involved)

    @property
    def has_two_term_rows(self) -> bool:
        """Whether every row involves two means and has a right-hand side of 0."""
        return bool(np.all(self.nonzero_counts == 2)) and not self.rhs.values.any()

    def __getitem__(self, selected: Array) -> "LinearSystem":
        layout = np.arange(self.matrix.nnz), self.matrix.indices, self.matrix.indptr
        entries = self.entries[sparse.csr_array(layout, self.matrix.shape)[selected].data]
        return LinearSystem(self.matrix[selected], entries, self.rhs[selected], self.labels)

    def to_dense(self, data: Array) -> Array:
        """Return the dense matrix over `support`, from its entries `data` in any arithmetic."""
        table = np.zeros((len(self), len(self.support)), data.dtype)
        columns = np.searchsorted(self.support, self.matrix.indices)
        table[np.repeat(np.arange(len(self)), self.nonzero_counts), columns] = data
        return table

    def equilibrate(self) -> tuple[Any, Array]:
        """Return C over `support` and a, after Ruiz equilibration and scaling to unit rows.

        No row may be zero.
        """
        matrix, rhs = self.matrix[:, self.support], self.rhs.values
        starts, counts = matrix.indptr[:-1], self.nonzero_counts
        for _ in range(8):
            column_max = np.zeros(matrix.shape[1])
            np.maximum.at(column_max, matrix.indices, abs(matrix.data))
            row_max = np.maximum.reduceat(abs(matrix.data), starts)
            if min(column_max.min(), row_max.min()) > 0.1 and row_max.max() < 10:
                break
            matrix.data /= np.sqrt(column_max)[matrix.indices] * np.repeat(row_max**0.5, counts)
            rhs = rhs / row_max**0.5
        lengths = np.hypot.reduceat(abs(matrix.data), starts)
        matrix.data /= np.repeat(lengths, counts)
        return matrix, rhs / lengths

    def to_numbers(self) -> Numbers:
        """Return C as a dense matrix over all the means."""
        values, exact = self.matrix.toarray(), None
        if self.entries.exact is not None:
            exact = np.full(values.shape, Fraction(0))
            exact[:, self.support] += self.to_dense(self.entries.exact)
        return Numbers("C", values, exact)


def parse_system(argument: Any, rhs: Any, name: str = "C") -> LinearSystem:
    if isinstance(argument, LinearSystem):
        return argument
    if sparse.issparse(argument):
        matrix, labels = _parse_sparse(argument, name), None
        entries = Numbers(name, matrix.data)
    else:
        table = parse_numbers(name, argument, (1, 2), copy=False)
        labels = table.labels
        table = table if table.values.ndim == 2 else table[None]
        matrix, entries = sparse.csr_array(table.values), table[table.values != 0]
    sides, count = parse_numbers("a", rhs, (0, 1)), matrix.shape[0]
    if sides.values.ndim and len(sides.values) != count:
        raise ValueError(
            f"a has {len(sides.values):,} entries but {name} has {count:,} rows; it takes one "
            "number, or one for each row"
        )
    exact = None if sides.exact is None else np.broadcast_to(sides.exact, count)
    sides = Numbers("a", np.broadcast_to(sides.values, count), exact)
    return LinearSystem(matrix, entries, sides, labels)


def make_difference_matrix(first: Array, second: Array, k: int) -> Any:
    """Build the sparse matrix with a row M[first] − M[second] for each pair, first < second."""
    count, columns = len(first), np.column_stack([first, second]).ravel()
    starts = np.arange(0, 2 * count + 1, 2, dtype=columns.dtype)
    return sparse.csr_array((np.tile([1.0, -1.0], count), columns, starts), shape=(count, k))


def _parse_sparse(array: Any, name: str) -> Any:
    if array.dtype.kind not in "fiub" or array.ndim > 2 or 0 in array.shape:
        raise ValueError(f"{name} takes a real matrix; got {array.dtype} of shape {array.shape}")
    matrix = sparse.csr_array(array.reshape(1, -1) if array.ndim == 1 else array).astype(float)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    if matrix.nnz and not Numbers(name, matrix.data).max_magnitude <= MAX_MAGNITUDE:
        invalid = matrix.data[~(abs(matrix.data) <= MAX_MAGNITUDE)][0]
        raise ValueError(
            f"{name} holds {invalid:g}; it takes numbers up to {MAX_MAGNITUDE:g} in size"
        )
    return matrix
