"""Extend the arithmetics of `_numerics` with the matrix operations that the geometry needs."""

from typing import Any

import numpy as np

from .._errors import AccuracyError
from .._inputs import Array, Numbers, validate_integer
from .._numerics import arithmetic as general

# The limit on mpmath operations in one call.
MAX_OPERATIONS = 20_000_000


class MatrixArithmetic(general.Arithmetic):
    """The float64 operations. `MpmathArithmetic` overrides them."""

    def convert(self, numbers: Numbers) -> Array:
        return numbers.values

    def broadcast(self, count: int, value: float) -> Array:
        """Return a read-only vector that repeats `value` without allocating it."""
        return np.broadcast_to(self.array(value), count)

    def norm(self, rows: Array) -> Array:
        """Return each row's Euclidean norm, even where its square overflows or underflows."""
        if rows.shape[1] == 1:
            return abs(rows[:, 0])
        lengths = np.asarray(np.sqrt(np.einsum("ij,ij->i", rows, rows)))
        if (extreme := (lengths < 1e-140) | (lengths > 1e140)).any():
            lengths[extreme] = np.hypot.reduce(rows[extreme], axis=1, initial=0.0)
        return lengths

    def check_operations(self, operations: float) -> None:
        """Raise AccuracyError if `operations` exceeds the limit. float64 has no limit."""


class MpmathArithmetic(general.MultiprecisionArithmetic, MatrixArithmetic):
    """Object arrays of mpmath numbers, in a context that no other call or thread shares."""

    eps: Any

    def __init__(self, dps: int, reason: str = "") -> None:
        self.dps = validate_integer("dps", dps, 1, general.MAX_DPS)
        self.reason = reason or f"dps={dps} asks for mpmath arithmetic"
        # Distances are differences, so the working precision includes digits for cancellation.
        super().__init__(2 * self.dps + 25)
        self.eps = +self.context.eps

    def convert(self, numbers: Numbers) -> Array:
        self.check_operations(numbers.values.size)
        with np.errstate(all="ignore"):
            return self.array(numbers.values if numbers.exact is None else numbers.exact)

    def norm(self, rows: Array) -> Array:
        return np.asarray(self.sqrt((rows * rows).sum(axis=1)))

    def check_operations(self, operations: float) -> None:
        if operations > MAX_OPERATIONS:
            raise AccuracyError(
                f"{self.reason}, and this problem would take about {operations:.1e} operations "
                f"in it; the limit is {MAX_OPERATIONS:.0e}. Use fewer means, rows or y vectors"
            )

    def export(self, values: Any) -> Any:
        with self.context.workdps(self.dps + 3):
            return super().export(values)

    def solve(self, matrix: Array, rhs: Array) -> Array:
        """Solve by Gauss-Jordan elimination. A positive definite matrix needs no pivoting."""
        size = len(matrix)
        augmented = np.concatenate([matrix, rhs], axis=1)
        for i in range(size):
            row = augmented[i, i:] / augmented[i, i]
            augmented[:, i:] -= np.outer(augmented[:, i], row)
            augmented[i, i:] = row
        return augmented[:, size:]

    def cholesky(self, matrix: Array) -> Array:
        """Return the lower triangular L with L Lᵀ = matrix."""
        factor = self.full(matrix.shape, 0)
        for j in range(len(matrix)):
            column = matrix[j:, j] - factor[j:, :j] @ factor[j, :j]
            factor[j:, j] = column / self.context.sqrt(column[0])
        return np.asarray(factor)

    def exponent_range(self, sizes: Array) -> int:
        """Return an upper bound on log₂(max / min) of the positive numbers `sizes`."""
        return int(self.context.mag(sizes.max() / sizes.min()))


FLOAT64 = MatrixArithmetic()


def split_rows(count: int, width: int, entries: int = 100_000) -> list[slice]:
    """Split `count` rows of `width` columns into blocks of about `entries`, to fit the cache."""
    return general.split_blocks(count, max(1, entries // max(1, width)))


def select_arithmetic(dps: int | None) -> MatrixArithmetic:
    return FLOAT64 if dps is None else MpmathArithmetic(dps)
