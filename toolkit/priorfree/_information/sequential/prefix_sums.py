"""The side terms of a sequence: for each step, the sum of the kernels of the steps before it.

As a weight matrix this is triangular, with a quadratic number of entries. Running sums make the
cost linear: of the sufficient statistics in an exponential family, and otherwise of the kernels at
interpolation nodes that all steps share.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..._families.densities import Features, ScalarDensities, take_features
from ..._families.exponential import ExponentialDensities
from ..._numerics import acceleration
from ..._numerics.arithmetic import (
    Floats,
    Index,
    Real,
    Reals,
    clip,
    set_rows,
    split_blocks,
    to_floats,
)
from ..._numerics.grouping import find_unique_rows
from ..._numerics.interpolate.interpolant import Accuracy, Interpolant, fill_missing, find_missing
from ..._numerics.interpolate.partitions import Partition
from ..._numerics.optimise.search import ValueAndDerivatives
from ..optimisers.closed_form import Pool
from ..side import SideSums

# A table is faster than a direct sum for streams with more terms than this.
_MAX_DIRECT_TERMS = 8
# Each sum starts from a cached checkpoint at most this many terms earlier.
_CHECKPOINT_SPACING = 128
_MAX_CACHED_POINTS = 20_000
# A table covers this many consecutive rows, which bounds its memory.
_TABLE_ROWS = 4096
_BLOCK_SIZE = 50_000


class Streams(NamedTuple):
    """Matrices with a row of terms for each stream. A missing step has the weight 0.

    Sum r covers one stream's terms up to and including the term at the flat index r.
    """

    design: Index
    t: Reals
    weight: Reals

    def to_float64(self) -> "Streams":
        return Streams(self.design, to_floats(self.t), to_floats(self.weight))


def accumulate_pools(
    densities: ExponentialDensities, streams: Streams, with_constant: bool
) -> Pool:
    """Return every sum as one pooled kernel. Its `constant` is 0 unless `with_constant`."""
    ar, shape = densities.ar, streams.t.shape
    size, y = densities.features(streams.design.ravel(), streams.t.ravel())
    size, y = (size * streams.weight.ravel()).reshape(shape), y.reshape(shape)
    total = size.cumsum(axis=1)
    # Sum about a typical value, so that a large common offset adds no rounding error.
    origin = y[:, :1] if np.isinf(to_floats(densities.search_range)).all() else ar.array(0)
    moments = size * (y - origin)
    mean = np.where(total > 0, origin + ar.divide(moments.cumsum(axis=1), total), y)
    mean = clip(mean, *densities.search_range)
    magnitude = np.abs(to_floats(moments)).cumsum(axis=1) + np.abs(to_floats(total * origin))
    constant = ar.full(shape, 0)
    if with_constant:
        # Welford's update, with the deviance in place of the square.
        constant += densities.kernel((size, y), mean)
        constant[:, 1:] += densities.kernel((total[:, :-1], mean[:, :-1]), mean[:, 1:])
        constant = constant.cumsum(axis=1)
    return Pool(total.ravel(), mean.ravel(), constant.ravel(), magnitude.ravel())


class PrefixSums(SideSums):
    """Every sum as a function of the search coordinate x, tabulated on `cells` in long streams."""

    def __init__(self, densities: ScalarDensities, streams: Streams, cells: Partition) -> None:
        self.densities, self._cells, self._weight = densities, cells, streams.weight
        self._features = densities.features(streams.design.ravel(), streams.t.ravel())
        self.total_weight = to_floats(streams.weight).cumsum(axis=1).ravel()
        self._length = length = streams.t.shape[1]
        self._spacing = length if densities.ar.is_mpmath else min(length, _CHECKPOINT_SPACING)
        self._checkpoints: dict[tuple[int, Real, bool], Reals] = {}
        is_long = length > _MAX_DIRECT_TERMS
        self._uses_table = is_long and acceleration.ENABLED and not densities.ar.is_mpmath
        self._table: Interpolant | None = None
        self._first_row = 0

    def sum_features(self, function: Callable[[Features], Floats]) -> Floats:
        terms = function(self._features) * self._weight.ravel()
        return terms.reshape(len(terms), -1, self._length).cumsum(axis=2).reshape(terms.shape)

    def kernel_derivatives(self, row: Index, x: Reals) -> ValueAndDerivatives:
        if not (self._uses_table and row.size):
            return super().kernel_derivatives(row, x)
        table = self._get_table(row)
        means = table.derivatives(row - self._first_row, x)
        result = means.times(self.total_weight[row])
        if (index := find_missing(means.error)).size:
            set_rows(result, index, super().kernel_derivatives(row[index], x[index]))
        return result

    def values(self, row: Index, x: Floats) -> tuple[Floats, Floats]:
        if not (self._uses_table and row.size):
            return super().values(row, x)
        table, weight = self._get_table(row), self.total_weight[row]
        means, errors = table.values(row - self._first_row, x)
        errors *= np.where(weight > 0, weight, 1)
        return fill_missing(means * weight, errors, super().values, row, x)

    def _get_table(self, row: Index) -> Interpolant:
        """Return a table of each sum divided by its total weight, from `_first_row` on."""
        first, last = int(row.min()), int(row.max())
        is_covered = self._first_row <= first and last < self._first_row + _TABLE_ROWS
        if self._table is None or not (is_covered or first == self._first_row):
            self._first_row = first
            self._table = Interpolant(self._evaluate_nodes, self._cells, Accuracy(16, 1e-12, 1e-13))
        return self._table

    def _evaluate_nodes(self, table_row: Index, x: Floats) -> tuple[Floats, Floats]:
        row = table_row + self._first_row
        # Only `kernel_derivatives` estimates a custom formula's rounding error.
        values, *_, errors = self._sum_terms(row, x, derivatives=not self.densities.regular)
        weight = np.where(self.total_weight[row] > 0, self.total_weight[row], 1)
        return values / weight, errors / weight

    def _sum_terms(self, row: Index, x: Reals, derivatives: bool) -> list[Reals]:
        """Add a checkpoint to the running sum that starts there, once for each distinct x."""
        if not row.size:
            return [x] * (1 + 2 * derivatives) + [np.zeros(0)]
        stream, column = np.divmod(row, self._length)
        checkpoint, offset = np.divmod(column, self._spacing)
        first, inverse = find_unique_rows([row - offset, x])
        lengths = np.zeros(len(first), dtype=np.intp)
        np.maximum.at(lengths, inverse, offset + 1)
        totals = np.empty((2 + 2 * derivatives, len(row)), dtype=x.dtype)
        for block in split_blocks(len(first), 1 + _BLOCK_SIZE // self._spacing):
            k = first[block]
            sums = self._accumulate_terms(row[k] - offset[k], lengths[block], x[k], derivatives)
            if (later := np.flatnonzero(checkpoint[k])).size:
                k = k[later]
                starts = self._get_checkpoints(stream[k], checkpoint[k], x[k], derivatives)
                sums[:, later] += starts[:, :, None]
            index = np.flatnonzero((inverse >= block.start) & (inverse < block.stop))
            totals[:, index] = sums[:, inverse[index] - block.start, offset[index]]
        return [*totals[:-1], to_floats(totals[-1])]

    def _accumulate_terms(self, start: Index, lengths: Index, x: Reals, derivatives: bool) -> Reals:
        """Return the running sums of `lengths` terms from each `start`: (quantity, start, term)."""
        sum_index, offset = np.nonzero(np.arange(lengths.max()) < lengths[:, None])
        term = start[sum_index] + offset
        weight = self._weight.ravel()[term]
        sum_index, offset, term, weight = (
            a[weight != 0] for a in (sum_index, offset, term, weight)
        )
        terms = self.densities.ar.full((2 + 2 * derivatives, len(x), lengths.max()), 0)
        if term.size:
            evaluate = self.densities.kernel_derivatives if derivatives else self._evaluate_values
            parts = evaluate(take_features(self._features, term), x[sum_index])
            for table, part in zip(terms, parts, strict=True):
                table[sum_index, offset] = part * weight
        return terms.cumsum(axis=2)

    def _get_checkpoints(
        self, stream: Index, checkpoint: Index, x: Floats, derivatives: bool
    ) -> Floats:
        """Return the sums of the terms before each `checkpoint`, with a row for each quantity."""
        if len(cache := self._checkpoints) > _MAX_CACHED_POINTS:
            cache.clear()
        keys = [
            (k, point, derivatives) for k, point in zip(stream.tolist(), x.tolist(), strict=True)
        ]
        pending = list(dict.fromkeys(key for key in keys if key not in cache))
        offsets = np.arange(0, self._length - self._spacing, self._spacing)
        for block in split_blocks(len(pending), 1 + _BLOCK_SIZE // self._length):
            streams, points, _ = map(np.array, zip(*pending[block], strict=True))
            start = (streams[:, None] * self._length + offsets).ravel()
            lengths, points = np.full(len(start), self._spacing), points.repeat(len(offsets))
            totals = self._accumulate_terms(start, lengths, points, derivatives)[:, :, -1]
            totals = totals.reshape(len(totals), -1, len(offsets)).cumsum(axis=2)
            cache.update(zip(pending[block], totals.transpose(1, 2, 0), strict=True))
        return np.array([cache[key][k - 1] for key, k in zip(keys, checkpoint, strict=True)]).T
