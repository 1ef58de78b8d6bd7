"""Partitions of the real line into cells, with fast lookup of a point's cell."""

import math
from functools import lru_cache

import numpy as np

from ..arithmetic import Floats, Index


class Partition:
    """Cells between arbitrary ascending edges, located by binary search.

    A cell's local coordinate, (x − `middle`) · `scale`, runs from −1 to 1. `is_exhaustive` says
    that callers pass no point outside the edges. `nonlinearity` is −local″ / local′², which the
    chain rule needs for second derivatives.
    """

    is_exhaustive = False
    nonlinearity = 0.0

    def __init__(self, edges: Floats) -> None:
        self.edges, self.count = edges, len(edges) - 1
        widths = np.diff(edges)
        self.middle, self.scale = edges[:-1] + widths / 2, 2 / widths

    @property
    def unit(self) -> float:
        """The shortest length scale near 0."""
        return float(self.edges[self.edges > 0][0])

    def locate(self, x: Floats) -> tuple[Index, Floats, Floats]:
        """Return each point's cell index, its local coordinate, and d(local)/dx."""
        cell = self._find_cell(x)
        scale = self.scale.take(cell, mode="clip")
        local = x - self.middle.take(cell, mode="clip")
        local *= scale
        return cell, local, scale

    def point(self, cell: Index, local: Floats) -> Floats:
        """Invert `locate`, exactly at the edges."""
        return self.edges[cell] * ((1 - local) / 2) + self.edges[cell + 1] * ((1 + local) / 2)

    def _find_cell(self, x: Floats) -> Index:
        return np.searchsorted(self.edges[1:-1], x)


class EvenPartition(Partition):
    """`count` cells of equal width. Points must lie between `low` and `high`."""

    is_exhaustive = True

    def __init__(self, low: float, high: float, count: int) -> None:
        super().__init__(np.linspace(low, high, count + 1))
        self._low, self._cells_per_unit = low, count / (high - low)

    def locate(self, x: Floats) -> tuple[Index, Floats, Floats]:
        local = x - self._low
        local *= self._cells_per_unit
        cell = np.minimum(np.trunc(local), self.count - 1)
        local -= cell
        local *= 2
        local -= 1
        return cell.astype(np.intp), local, self.scale[0]


class OctavePartition(Partition):
    """Geometric cells from 2^`lowest` up, and one below, looked up by a float's leading bits."""

    def __init__(self, lowest: int, octaves: int, per_octave: int, signed: bool) -> None:
        # A float64 shifted this far keeps its sign, its exponent, and perhaps four leading bits.
        self._shift = shift = 52 if per_octave == 1 else 48
        magnitudes = 2.0 ** (lowest + np.arange(octaves * per_octave + 1) / per_octave)
        leading = (magnitudes.view(np.int64) + (1 << (shift - 1))) >> shift
        magnitudes = (leading << shift).view(np.float64)
        super().__init__(np.concatenate([-magnitudes[::-1] if signed else [], [0.0], magnitudes]))
        spans = np.diff(leading[:-1], prepend=0, append=1 << (63 - shift))
        outward = np.arange(len(magnitudes)).repeat(spans)
        halves = (len(magnitudes) + outward, len(magnitudes) - 1 - outward)
        self._cell_of_bits = np.concatenate(halves if signed else (outward, outward * 0))

    def _find_cell(self, x: Floats) -> Index:
        leading = (x.view(np.uint64) >> self._shift).view(np.int64)
        cell: Index = self._cell_of_bits.take(leading, mode="clip")
        return cell


class ShiftedLogPartition(Partition):
    """Cells for x ≥ 0 that each span `octaves` of x + 2^`lowest`, and are linear in its log.

    A function whose singularities are at x ≤ −2^`lowest` is analytic in a strip of half-width π
    around that log, so it needs less than half as many nodes as on cells that are linear in x.
    """

    def __init__(self, lowest: int, count: int, octaves: int) -> None:
        self._shift, self._octaves = 2.0**lowest, octaves
        self.nonlinearity = octaves * math.log(2) / 2
        self._starts = 2.0 ** (lowest + octaves * np.arange(count + 1))
        super().__init__(self._starts - self._shift)
        # Indexed by a float64's sign and exponent bits, of which 1023 is the exponent of 1.
        cells = ((np.arange(2048) - 1023 - lowest) // octaves).clip(0, count - 1)
        self._cell_of_bits = np.append(cells, cells * 0)

    @property
    def unit(self) -> float:
        return self._shift

    def locate(self, x: Floats) -> tuple[Index, Floats, Floats]:
        shifted = x + self._shift
        cell = self._cell_of_bits.take((shifted.view(np.uint64) >> 52).view(np.int64), mode="clip")
        local = shifted / self._starts.take(cell, mode="clip")
        np.log(local, out=local)
        local *= 1 / self.nonlinearity
        local -= 1
        return cell, local, np.divide(1 / self.nonlinearity, shifted, out=shifted)

    def point(self, cell: Index, local: Floats) -> Floats:
        return self._starts[cell] * np.exp2((1 + local) * (self._octaves / 2)) - self._shift


# For searches on a log scale. A search towards a maximum at infinity may leave these cells.
LOGARITHMIC_CELLS = Partition(np.linspace(-256, 256, 257))
even_partition = lru_cache(maxsize=64)(EvenPartition)
octave_partition = lru_cache(maxsize=16)(OctavePartition)
shifted_log_partition = lru_cache(maxsize=16)(ShiftedLogPartition)
