"""Interpolation within each group, across the comparisons' focus statistics.

For a fixed side sum, every result for a comparison is a piecewise smooth function of its statistic.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from ..._numerics.arithmetic import (
    BLOCK_SIZE,
    Floats,
    Index,
    Mask,
    Reals,
    split_blocks,
    take_broadcast,
)
from ..._numerics.grouping import get_group_bounds
from ..._numerics.integrate.axis import Axis
from ..._numerics.interpolate import interpolant
from ..._numerics.interpolate.interpolant import Accuracy, Interpolant, Nodes, find_missing
from ..._numerics.interpolate.partitions import even_partition
from ..request import Estimate, Request
from ..side import Grouping

# Near the centre, a side term varies over this fraction of the statistic's spread.
_SPREAD_FACTOR = 0.3
_MAX_CELL_WIDTH = 2.9
# With more points than this per node, fitting every cell costs less than finding the empty ones.
_MIN_POINTS_PER_NODE = 8


class Sampler:
    """Selects interpolation nodes within the range of each group's observed statistics `t`."""

    def __init__(self, grouping: Grouping, t: Reals, has_narrow_modes: bool) -> None:
        self.has_narrow_modes = has_narrow_modes
        self.grouping, self.t, self.densities = grouping, t, grouping.problem.densities
        self.sizes = np.bincount(grouping.group) if grouping.group.any() else np.array([len(t)])

    def make_table(self, accuracy: Accuracy, cell_count: int | None = None) -> Interpolant | None:
        """Return an unfitted table for `sample`, or None if direct evaluation is cheaper.

        The default `cell_count` depends on the range of the statistics.
        """
        is_small = self.sizes.max() <= accuracy.fit_threshold * (cell_count or 2)
        densities = self.densities
        if is_small or self.has_narrow_modes or densities.discrete or densities.ar.is_mpmath:
            return None
        cell_count = cell_count or int(np.clip(self._ranges[1].max() / _MAX_CELL_WIDTH + 1, 1, 6))
        return Interpolant(None, even_partition(0, 1, cell_count), accuracy)

    def sample(self, request: Request, table: Interpolant | None) -> Iterator[Request]:
        """Complete `request`. Yield the table's nodes, then the points that it does not cover."""
        if table is None:
            yield request
            return
        group, t, (values, errors) = request.group, request.t, request.result
        if table.has_pieces:
            nodes = None
        elif len(t) > _MIN_POINTS_PER_NODE * table.nodes_per_row * len(self.sizes):
            nodes = table.find_all_nodes(len(self.sizes))
        else:
            # A subsample identifies the populated cells. The points left over may need more cells.
            step = max(1, len(t) // (4 * BLOCK_SIZE))
            nodes = table.find_nodes(*self._locate(group[::step], t[::step])[:2])
        if nodes:
            yield from self._fit_nodes(nodes)
        for block in split_blocks(len(t)):
            values[block], errors[block] = self._look_up(table, group[block], t[block])
        i = find_missing(errors)
        while i.size and (nodes := table.find_nodes(*self._locate(group[i], t[i])[:2])):
            yield from self._fit_nodes(nodes)
            values[i], errors[i] = self._look_up(table, group[i], t[i])
            i = i[find_missing(errors[i])]
        if i.size:
            yield from request.select(i)

    def _locate(self, group: Index, t: Floats) -> tuple[Index, Floats, Mask | slice]:
        """Return each point's row, its fraction of that row's range, and the points outside it."""
        low, _, scale = self._ranges
        fraction = self._axis.coordinate(t[None, :])[0]
        fraction -= take_broadcast(low, group)
        fraction *= take_broadcast(scale, group)
        # A statistic at an open bound of the support has an infinite coordinate.
        infinite = ~np.isfinite(fraction) if any(self._axis.domain.open_ends) else slice(0)
        fraction[infinite] = 0
        # In a narrow range, the coordinates' rounding errors can exceed a cell.
        fraction.clip(0, 1, out=fraction)
        return group if len(low) > 1 else group[:1], fraction, infinite

    def _look_up(self, table: Interpolant, group: Index, t: Floats) -> Estimate:
        row, fraction, infinite = self._locate(group, t)
        values, errors = table.values(row, fraction)
        errors[infinite] = interpolant.NOT_APPROXIMATED
        return values, errors

    def _fit_nodes(self, nodes: Nodes) -> Iterator[Request]:
        low, width, _ = self._ranges
        y = low[nodes.row] + width[nodes.row] * nodes.x
        yield (request := Request(nodes.row, self._axis.point(np.zeros_like(nodes.row), y)[0]))
        nodes.fit(*request.result)

    @cached_property
    def _axis(self) -> Axis:
        """Centred on the first design's typical statistic under the null."""
        design, theta = self.grouping.numerators.design[:1], np.full(1, self.grouping.pseudo_theta)
        axis: Axis = self.densities.make_axis(design, theta, _SPREAD_FACTOR)
        is_valid = np.isfinite(axis.centre + axis.spread).all() and axis.spread[0] > 0
        return axis if is_valid else replace(axis, centre=np.zeros(1), spread=np.ones(1))

    @cached_property
    def _ranges(self) -> tuple[Floats, Floats, Floats]:
        """The minimum, width and reciprocal width of each group's coordinates on the axis."""
        group, count = self.grouping.group, len(self.sizes)
        bounds = np.sort(get_group_bounds(group, self.t, count), axis=0)
        low, high = self._axis.coordinate(bounds.reshape(1, -1)).reshape(2, -1)
        if np.isinf([low, high]).any():
            y = np.nan_to_num(self._axis.coordinate(self.t[None, :])[0], posinf=0, neginf=0)
            low, high = np.sort(get_group_bounds(group, y, count), axis=0)
        return low, high - low, np.where(high > low, 1 / (high - low), 0.0)
