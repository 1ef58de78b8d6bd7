"""Replace many points by a few weighted ones that give the same sums of smooth functions."""

import numpy as np

from ..arithmetic import BLOCK_SIZE, FLOAT64, Floats, Index, split_blocks, take_broadcast
from .chebyshev import lobatto_rule, series_to_powers


def condense(
    group: Index, x: Floats, weight: Floats | None, width: float, degree: int
) -> tuple[Index, Floats, Floats]:
    """Return groups, nodes and weights with the same moments up to `degree` in cells of `width`.

    The weight of a cell's Chebyshev-Lobatto node j is Σ_i weight_i L_j(x_i), where L_j is the
    Lagrange basis polynomial. `group` may be one value for all points, and `weight=None` means 1.
    A cell with no more points than nodes may keep its points.
    """
    first_cell = np.floor(x.min() * (1 / width))
    cell_count = int(x.max() / width - first_cell) + 2
    slot_count = (int(group.max()) + 1) * cell_count
    moments = np.zeros((degree + 1, slot_count))
    kept = np.zeros(0, dtype=np.intp)
    for block in split_blocks(len(x), max(2 * BLOCK_SIZE, slot_count)):
        local = x[block] * (1 / width)
        local -= first_cell
        slot = local.astype(np.intp)
        local -= slot
        local *= 2
        local -= 1
        slot += take_broadcast(group, block) * cell_count
        power = None if weight is None else weight[block]
        if len(slot) == len(x):
            kept = np.flatnonzero((np.bincount(slot) <= degree + 1).take(slot))
        for order in range(degree + 1):
            np.add.at(moments[order], slot, 1.0 if power is None else power)
            if order < degree:
                power = local if power is None else power * local
    moments[:, slot[kept]] = 0
    used = np.flatnonzero(moments.any(axis=0))
    rule = lobatto_rule(FLOAT64, degree)
    weights = (rule.to_series @ (series_to_powers(degree) @ moments[:, used])).T
    groups, cell = np.divmod(used, cell_count)
    nodes = ((cell + first_cell)[:, None] + (rule.nodes + 1) / 2) * width
    return (
        np.append(groups.repeat(degree + 1), np.broadcast_to(group, len(x))[kept]),
        np.append(nodes, x[kept]),
        np.append(weights, np.ones(len(kept)) if weight is None else weight[kept]),
    )
