"""The sums of side kernels, condensed to few terms and tabulated once in the search coordinate."""

from typing import Any, Protocol, runtime_checkable

import numpy as np

from ..._families.densities import ConcaveDensities, Features
from ..._numerics.arithmetic import Floats, Index, Reals, set_rows, to_floats
from ..._numerics.grouping import find_unique_rows
from ..._numerics.interpolate.interpolant import Accuracy, Interpolant, fill_missing, find_missing
from ..._numerics.interpolate.partitions import Partition
from ..._numerics.interpolate.precise_interpolant import PreciseInterpolant
from ..._numerics.optimise.search import ValueAndDerivatives
from ..likelihood import Optimiser
from ..side import SideStatistics, SideSums

# A table is faster than a sum with more terms than this, in float64 and in mpmath.
_MAX_DIRECT_TERMS, _MAX_DIRECT_MPMATH_TERMS = 6, 2


@runtime_checkable
class Condensable(Protocol):
    """Densities that can replace a long sum of kernels by a short one."""

    def condense_terms(self, design: Index, t: Reals) -> tuple[Features, Floats] | None:
        """Return features and weights with the same sum of kernels as `t`, or None to decline."""


class TabulatedSums(SideSums):
    """Piecewise Chebyshev interpolants of the sums on `cells`, with direct summation elsewhere."""

    def __init__(self, optimiser: Optimiser, side: SideStatistics, cells: Partition) -> None:
        super().__init__(densities := optimiser.densities, side)
        self._cells, self._table, self._mpmath_table = cells, None, None
        ar: Any = densities.ar
        term_count = self.weights.lengths.mean()
        if ar.is_mpmath:
            if term_count > _MAX_DIRECT_MPMATH_TERMS and optimiser.unimodal:
                self._mpmath_table = PreciseInterpolant(ar, super().kernel_derivatives, cells.unit)
        elif term_count > _MAX_DIRECT_TERMS:
            tolerance = 1e-12 * float(self.total_weight[self.total_weight > 0].min())
            low, high = densities.to_search(to_floats(optimiser.span))
            margin = densities.typical_cell_count if isinstance(densities, ConcaveDensities) else 0
            accuracy = Accuracy(16, tolerance, 1e-13, span=(low, high), margin=margin)
            self._table = Interpolant(self._evaluate_nodes, cells, accuracy)

    def _get_common_terms(self, design: Index, t: Reals) -> tuple[Features, Floats]:
        densities = self.densities
        if isinstance(densities, Condensable) and (terms := densities.condense_terms(design, t)):
            return terms
        if not densities.ar.is_mpmath:
            return super()._get_common_terms(design, t)
        first, inverse = find_unique_rows([design, t])
        return densities.features(design[first], t[first]), to_floats(np.bincount(inverse))

    def tabulate(self, optimiser: Optimiser) -> None:
        """Fit the cells that `optimiser` is expected to visit. Others are fitted on first use."""
        if self._table is not None and (bounds := optimiser.estimate_search_range()):
            low, high = self._cells.locate(np.array(bounds))[0]
            rows, x = np.arange(len(self.weights)), self._cells.middle[low : high + 1]
            # A row's first request also fits its usual number of adjacent cells, later ones two.
            self._table.values(rows, x[:1].repeat(len(rows)))
            self._table.values(rows.repeat(len(x)), np.tile(x, len(rows)))

    def kernel_derivatives(self, row: Index, x: Reals) -> ValueAndDerivatives:
        if (table := self._mpmath_table or self._table) is None:
            return super().kernel_derivatives(row, x)
        result = table.derivatives(row, x)
        if table is self._table and (index := find_missing(result.error)).size:
            set_rows(result, index, super().kernel_derivatives(row[index], x[index]))
        return result

    def values(self, row: Index, x: Floats) -> tuple[Floats, Floats]:
        if self._table is None:
            return super().values(row, x)
        return fill_missing(*self._table.values(row, x), super().values, row, x)

    def _evaluate_nodes(self, row: Index, x: Floats) -> tuple[Floats, Floats]:
        values, errors = super().values(row, x)
        if not self.densities.regular:
            # Only `kernel_derivatives` estimates a custom formula's rounding error. A cell uses
            # the maximum over its nodes, so a subset suffices.
            errors[::8] = super().kernel_derivatives(row[::8], x[::8]).error
        return values, errors
