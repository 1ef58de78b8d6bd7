"""A compressed sparse row matrix that, unlike SciPy's, can hold mpmath numbers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .arithmetic import Index, Reals
from .grouping import expand_ranges


@dataclass(frozen=True)
class SparseRows:
    """`columns` and `entries` are in row order, and row r has `lengths[r]` of them."""

    lengths: Index
    columns: Index
    entries: Reals
    width: int

    @classmethod
    def from_dense(cls, matrix: Reals) -> "SparseRows":
        nonzero = matrix != 0
        return cls(nonzero.sum(axis=1), nonzero.nonzero()[1], matrix[nonzero], matrix.shape[1])

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def starts(self) -> Index:
        return np.cumsum(self.lengths) - self.lengths

    def repeat_rows(self, per_row: Reals) -> Reals:
        """Repeat each row's value once for each entry of that row."""
        return per_row.repeat(self.lengths, axis=0)

    def sum_rows(self, per_entry: Reals) -> Reals:
        """Sum `per_entry` within each row."""
        total = np.zeros((len(self), *per_entry.shape[1:]), dtype=per_entry.dtype)
        if (nonempty := self.lengths > 0).any():
            total[nonempty] = np.add.reduceat(per_entry, self.starts[nonempty])
        return total

    def __matmul__(self, values: Reals) -> Reals:
        return self.sum_rows(
            values[self.columns] * self.entries.reshape(-1, *[1] * (values.ndim - 1))
        )

    def take(self, rows: Index) -> "SparseRows":
        entry = expand_ranges(self.starts[rows], self.lengths[rows])[0]
        return SparseRows(self.lengths[rows], self.columns[entry], self.entries[entry], self.width)

    def where(self, kept: Reals) -> "SparseRows":
        """Keep only the entries where the mask `kept` is true."""
        lengths = self.sum_rows(kept.astype(np.intp))
        return SparseRows(lengths, self.columns[kept], self.entries[kept], self.width)

    @cached_property
    def packed(self) -> tuple[Index, "SparseRows"]:
        """The indices of the nonempty columns, and the matrix restricted to them."""
        used = np.zeros(self.width, dtype=bool)
        used[self.columns] = True
        if used.all():
            return np.arange(self.width), self
        indices = np.flatnonzero(used)
        columns = indices.searchsorted(self.columns)
        return indices, SparseRows(self.lengths, columns, self.entries, len(indices))

    @cached_property
    def dense(self) -> Reals:
        matrix = np.zeros((len(self), self.width), dtype=self.entries.dtype)
        matrix[self.repeat_rows(np.arange(len(self))), self.columns] = self.entries
        return matrix
