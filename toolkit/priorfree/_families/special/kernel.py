"""A special function K(shape, u): tabulated in float64, and evaluated directly in mpmath."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np

from ..._numerics import acceleration
from ..._numerics.arithmetic import Arithmetic, Floats, Index, Reals, to_floats
from ..._numerics.grouping import find_unique_rows
from ..._numerics.interpolate.partitions import Partition
from ..._numerics.optimise.search import ValueAndDerivatives
from .kernel_table import KernelTable


class Kernel(ABC):
    """`columns` give each design's shape parameters, and `row` indexes the distinct `shapes`.

    With `acceleration.ENABLED` off, float64 values and errors come from `evaluate_float64`. The
    derivatives still come from the table, since there is no other float64 formula for them.
    """

    # Cells in u on which K is close to a polynomial.
    cells: ClassVar[Partition]

    def __init__(self, ar: Arithmetic, *columns: Reals) -> None:
        first, self.row = find_unique_rows(list(columns))
        self.ar, self.shapes = ar, np.stack([column[first] for column in columns], axis=1)
        if not ar.is_mpmath:
            self.table = KernelTable(self.evaluate_float64, self.shapes, self.cells)
            self.shapes = self.table.shapes

    @staticmethod
    @abstractmethod
    def evaluate_float64(shapes: Floats, u: Floats) -> tuple[Floats, Floats]:
        """Compute K and its absolute error without a table. `shapes` has a row for each u."""

    @abstractmethod
    def evaluate_mpmath(self, context: Any, u: Any, *shape: Any) -> tuple[Any, Any, Any]:
        """Compute K and its two derivatives at one u."""

    def derivatives(self, row: Index, u: Reals) -> ValueAndDerivatives:
        if self.ar.is_mpmath:
            shape = self.shapes[row].T
            value, *derivatives = np.frompyfunc(self._evaluate_point, 1 + len(shape), 3)(u, *shape)
            error = 64 * self.ar.eps * (1 + np.abs(to_floats(value)))
            return ValueAndDerivatives._make((value, *derivatives, error))
        value, slope, curvature, error = self.table.derivatives(row, u)
        if not acceleration.ENABLED and (finite := np.isfinite(value)).any():
            shapes = self.shapes[np.broadcast_to(row, len(u))[finite]]
            value[finite], error[finite] = self.evaluate_float64(shapes, u[finite])
        return ValueAndDerivatives(value, slope, curvature, error)

    def values(self, row: Index, u: Reals) -> Reals:
        if self.ar.is_mpmath or not acceleration.ENABLED:
            return self.derivatives(row, u).value
        return self.table.values(row, u)[0]

    def _evaluate_point(self, u: Any, *shape: Any) -> tuple[Any, Any, Any]:
        context = self.ar.context  # type: ignore[attr-defined]
        if not context.isfinite(u):
            return (context.nan,) * 3
        # The extra bits cover the cancellation in the derivatives at very small and very large u.
        with context.extraprec(20 + 4 * abs(context.mag(u) if u else 0)):
            return self.evaluate_mpmath(context, u, *shape)
