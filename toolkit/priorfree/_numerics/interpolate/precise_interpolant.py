"""The counterpart of `Interpolant` in mpmath, for analytic functions.

Series are stored as fixed-point integers, which multiply ten times as fast as mpmath numbers.
"""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from ..arithmetic import (
    Index,
    MultiprecisionArithmetic,
    Reals,
    make_elementwise,
    set_rows,
    to_floats,
)
from ..optimise.search import Differentiable, ValueAndDerivatives
from .interpolant import NOT_APPROXIMATED, find_missing

# Cells have this width in s = asinh(x / unit), in which a log-likelihood is analytic in a strip.
_CELL_WIDTH = 3
_MAX_DOUBLINGS = 3


class _Piece(NamedTuple):
    """The Chebyshev series of a function and of its two derivatives, a column each."""

    series: Reals
    error: float


class PreciseInterpolant:
    """One function of x for each row. `unit` is the shortest length scale of any of them.

    A cell is fitted once the points requested in it outnumber the nodes of a fit. Until then, and
    if no series converges, `direct` is evaluated.
    """

    def __init__(self, ar: MultiprecisionArithmetic, direct: Differentiable, unit: float) -> None:
        self._ar, self._direct, self._unit = ar, direct, unit
        self._bits, self._first_degree = ar.context.prec, ar.digits * 3 // 4 + 6
        self._to_fixed = make_elementwise(lambda x: x.to_fixed(self._bits))
        self._from_fixed = make_elementwise(lambda n: ar.context.mpf((n, -self._bits)))
        self._pieces: dict[tuple[int, float], _Piece | None] = {}
        self._point_counts: Counter[tuple[int, float]] = Counter()

    def derivatives(self, row: Index, x: Reals) -> ValueAndDerivatives:
        value, slope, curvature = np.empty((3, len(x)), dtype=object)
        result = ValueAndDerivatives(value, slope, curvature, np.full(len(x), NOT_APPROXIMATED))
        cell = np.floor(np.arcsinh(to_floats(x) / self._unit) / _CELL_WIDTH)
        finite = np.isfinite(cell)
        for key in set(zip(row[finite].tolist(), cell[finite].tolist(), strict=True)):
            inside = np.flatnonzero((row == key[0]) & (cell == key[1]))
            self._point_counts[key] += len(inside)
            if key not in self._pieces and self._point_counts[key] > self._first_degree:
                self._pieces[key] = self._fit_cell(*key)
            if piece := self._pieces.get(key):
                set_rows(result, inside, self._evaluate(piece, key[1], x[inside]))
        if (missing := find_missing(result.error)).size:
            set_rows(result, missing, self._direct(row[missing], x[missing]))
        return result

    def _fit_cell(self, row: int, cell: float) -> _Piece | None:
        """Interpolate on Chebyshev-Lobatto nodes, doubling the degree until convergence."""
        ar, values, noise = self._ar, np.empty(0, dtype=object), 0.0
        for degree in (self._first_degree << doubling for doubling in range(_MAX_DOUBLINGS + 1)):
            order = np.arange(degree + 1)
            cosines = ar.cos(ar.array(order) * ar.pi / degree)
            new = cosines[1::2] if len(values) else cosines
            x = ar.sinh(((new + 1) / 2 + cell) * _CELL_WIDTH) * self._unit
            sampled = self._direct(np.full(len(x), row), x)
            if not np.isfinite(to_floats(sampled.value) + sampled.error).all():
                return None
            noise, fixed = max(noise, sampled.error.max()), self._to_fixed(sampled.value)
            values = np.insert(values, order[1 : len(values)], fixed) if len(values) else fixed
            doubled = np.where(order % degree, 2, 1).astype(object)
            angles = abs((np.outer(order, order) + degree) % (2 * degree) - degree)
            basis = self._to_fixed(cosines)[angles]
            series = (basis @ (values * doubled) * doubled >> self._bits) // (2 * degree)
            sizes = np.abs(to_floats(self._from_fixed(series)))
            # The factor 1e-4 is for the derivative, which determines the position of a maximum.
            tolerance = ar.tolerance * 1e-4 + noise
            if sizes[-4:].sum() <= tolerance:
                length = max(4, np.count_nonzero(np.cumsum(sizes[::-1]) > tolerance))
                slope = _differentiate(series[:length])
                columns = np.stack([series[:length], slope, _differentiate(slope)], axis=1)
                return _Piece(columns, 4 * tolerance + noise * math.log(degree))
        return None

    def _evaluate(self, piece: _Piece, cell: float, x: Reals) -> ValueAndDerivatives:
        """Sum the series by the three-term recurrence, and apply the chain rule from s to x."""
        ar, one = self._ar, 1 << self._bits
        cosh_squared = (sinh := x / self._unit) * sinh + 1
        cosh = ar.sqrt(cosh_squared)
        s = self._to_fixed(ar.log(cosh + sinh) if cell >= 0 else -ar.log(cosh - sinh))
        local = s * 2 // _CELL_WIDTH - one * (2 * int(cell) + 1)
        basis = [np.full(len(x), one, dtype=object), local]
        while len(basis) < len(piece.series):
            basis.append((local * basis[-1] >> self._bits - 1) - basis[-2])
        value, slope, curvature = self._from_fixed(piece.series.T @ np.array(basis) >> self._bits)
        scale = 2 / (cosh * (_CELL_WIDTH * self._unit))
        slope = slope * scale
        curvature = curvature * scale * scale - slope * sinh / (cosh_squared * self._unit)
        return ValueAndDerivatives(value, slope, curvature, np.full(len(x), piece.error))


def _differentiate(series: Reals) -> Reals:
    """Differentiate an integer Chebyshev series by the recurrence d_(k−1) = d_(k+1) + 2k c_k."""
    derivative = np.zeros(len(series) + 1, dtype=object)
    for k in range(len(series) - 1, 0, -1):
        derivative[k - 1] = derivative[k + 1] + 2 * k * series[k]
    derivative[0] //= 2
    return derivative[:-1]
